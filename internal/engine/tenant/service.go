package tenant

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/precept-graph/precept/graph/schema"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Service is what a server needs of a [Tenant]. It gains a method with each of
// the API's, so nothing else may implement it.
type Service interface {
	Name() string
	// Recognise returns whom a token identifies in this tenant, or nil. It does no I/O, and may be behind.
	Recognise(token string) *Caller
	// Authenticate is Recognise for any token, with all that any replica has acknowledged.
	Authenticate(ctx context.Context, token string) (*Caller, error)
	// Authorize fails unless a caller may call a method. The methods rely on it having been asked.
	Authorize(ctx context.Context, caller *Caller, method string) error
	// Refusal returns the error to give a caller whose call of a method has failed.
	Refusal(ctx context.Context, caller *Caller, method string, failure error) error
	// Ready fails while the tenant cannot answer.
	Ready(context.Context) error
	// Metrics returns the tenant's metrics. They do not name it.
	Metrics() []prometheus.Collector
	// Schema returns the schema, with all that any replica has acknowledged.
	Schema(context.Context) (*schema.Schema, error)

	ValidateAction(context.Context, *Caller, *preceptv1.ValidateActionRequest) (*preceptv1.ValidateActionResponse, error)
	ValidateActions(context.Context, *Caller, *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error)
	UploadChunk(context.Context, *Caller, *preceptv1.UploadChunkRequest) (*preceptv1.UploadChunkResponse, error)
	LoadFacts(context.Context, *Caller, *preceptv1.LoadFactsRequest) (*preceptv1.LoadFactsResponse, error)
	GetLoadProgress(context.Context, *Caller, *preceptv1.GetLoadProgressRequest) (*preceptv1.GetLoadProgressResponse, error)
	LoadEvent(context.Context, *Caller, *preceptv1.LoadEventRequest) (*preceptv1.LoadEventResponse, error)
	GetNodeHistory(context.Context, *Caller, *preceptv1.GetNodeHistoryRequest) (*preceptv1.GetNodeHistoryResponse, error)
	LoadPack(context.Context, *Caller, *preceptv1.LoadPackRequest) (*preceptv1.LoadPackResponse, error)
	GetDecision(context.Context, *Caller, *preceptv1.GetDecisionRequest) (*preceptv1.GetDecisionResponse, error)
	ListDecisions(context.Context, *Caller, *preceptv1.ListDecisionsRequest) (*preceptv1.ListDecisionsResponse, error)
	ReplayDecision(context.Context, *Caller, *preceptv1.ReplayDecisionRequest) (*preceptv1.ReplayDecisionResponse, error)
	VerifyLog(context.Context, *Caller, *preceptv1.VerifyLogRequest) (*preceptv1.VerifyLogResponse, error)
	ExportRecords(context.Context, *Caller, *preceptv1.ExportRecordsRequest) (*preceptv1.ExportRecordsResponse, error)
	ListChanges(context.Context, *Caller, *preceptv1.ListChangesRequest) (*preceptv1.ListChangesResponse, error)
	GetBlastRadius(context.Context, *Caller, *preceptv1.GetBlastRadiusRequest) (*preceptv1.GetBlastRadiusResponse, error)
	Redeem(context.Context, *Caller, *preceptv1.RedeemRequest) (*preceptv1.RedeemResponse, error)
	ReportOutcome(context.Context, *Caller, *preceptv1.ReportOutcomeRequest) (*preceptv1.ReportOutcomeResponse, error)
	ListReviews(context.Context, *Caller, *preceptv1.ListReviewsRequest) (*preceptv1.ListReviewsResponse, error)
	GetReview(context.Context, *Caller, *preceptv1.GetReviewRequest) (*preceptv1.GetReviewResponse, error)
	AnswerReview(context.Context, *Caller, *preceptv1.AnswerReviewRequest) (*preceptv1.AnswerReviewResponse, error)
	CreateGrant(context.Context, *Caller, *preceptv1.CreateGrantRequest) (*preceptv1.CreateGrantResponse, error)
	CreateTaskCredential(context.Context, *Caller, *preceptv1.CreateTaskCredentialRequest) (*preceptv1.CreateTaskCredentialResponse, error)
	RevokeGrant(context.Context, *Caller, *preceptv1.RevokeGrantRequest) (*preceptv1.RevokeGrantResponse, error)
	GetAccess(context.Context, *Caller, *preceptv1.GetAccessRequest) (*preceptv1.GetAccessResponse, error)
	WhoAmI(context.Context, *Caller, *preceptv1.WhoAmIRequest) (*preceptv1.WhoAmIResponse, error)
	SetMode(context.Context, *Caller, *preceptv1.SetModeRequest) (*preceptv1.SetModeResponse, error)
	SetSwitch(context.Context, *Caller, *preceptv1.SetSwitchRequest) (*preceptv1.SetSwitchResponse, error)
	SetIssuer(context.Context, *Caller, *preceptv1.SetIssuerRequest) (*preceptv1.SetIssuerResponse, error)
	SetWebhook(context.Context, *Caller, *preceptv1.SetWebhookRequest) (*preceptv1.SetWebhookResponse, error)
	GetKeys(context.Context, *Caller, *preceptv1.GetKeysRequest) (*preceptv1.GetKeysResponse, error)
	RotateKeys(context.Context, *Caller, *preceptv1.RotateKeysRequest) (*preceptv1.RotateKeysResponse, error)

	analysisService
	policyService
	proofService

	isTenant()
}

func (*Tenant) isTenant() {}
