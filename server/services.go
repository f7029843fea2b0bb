package server

import (
	"context"

	"google.golang.org/grpc"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Tenant knows its own tokens, and answers the API's methods for their callers.
type Tenant = tenant.Service

// services hands each method to the tenant that the guard found.
type services struct {
	preceptv1.UnimplementedDecisionServiceServer
	preceptv1.UnimplementedGraphServiceServer
	preceptv1.UnimplementedPolicyServiceServer
	preceptv1.UnimplementedAuditServiceServer
	preceptv1.UnimplementedReviewServiceServer
	preceptv1.UnimplementedAccessServiceServer
	preceptv1.UnimplementedAnalysisServiceServer
	preceptv1.UnimplementedProofServiceServer
}

func register(r grpc.ServiceRegistrar) {
	preceptv1.RegisterDecisionServiceServer(r, services{})
	preceptv1.RegisterGraphServiceServer(r, services{})
	preceptv1.RegisterPolicyServiceServer(r, services{})
	preceptv1.RegisterAuditServiceServer(r, services{})
	preceptv1.RegisterReviewServiceServer(r, services{})
	preceptv1.RegisterAccessServiceServer(r, services{})
	preceptv1.RegisterAnalysisServiceServer(r, services{})
	preceptv1.RegisterProofServiceServer(r, services{})
}

func forward[Req, Res any](ctx context.Context, method func(Tenant, context.Context, *tenant.Caller, Req) (Res, error), req Req) (Res, error) {
	c := ctx.Value(callKey{}).(*call)
	return method(c.tenant, ctx, c.caller, req)
}

func (services) ValidateAction(ctx context.Context, req *preceptv1.ValidateActionRequest) (*preceptv1.ValidateActionResponse, error) {
	return forward(ctx, Tenant.ValidateAction, req)
}

func (services) ValidateActions(ctx context.Context, req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
	return forward(ctx, Tenant.ValidateActions, req)
}

func (services) UploadChunk(ctx context.Context, req *preceptv1.UploadChunkRequest) (*preceptv1.UploadChunkResponse, error) {
	return forward(ctx, Tenant.UploadChunk, req)
}

func (services) LoadFacts(ctx context.Context, req *preceptv1.LoadFactsRequest) (*preceptv1.LoadFactsResponse, error) {
	return forward(ctx, Tenant.LoadFacts, req)
}

func (services) GetLoadProgress(ctx context.Context, req *preceptv1.GetLoadProgressRequest) (*preceptv1.GetLoadProgressResponse, error) {
	return forward(ctx, Tenant.GetLoadProgress, req)
}

func (services) LoadEvent(ctx context.Context, req *preceptv1.LoadEventRequest) (*preceptv1.LoadEventResponse, error) {
	return forward(ctx, Tenant.LoadEvent, req)
}

func (services) GetNodeHistory(ctx context.Context, req *preceptv1.GetNodeHistoryRequest) (*preceptv1.GetNodeHistoryResponse, error) {
	return forward(ctx, Tenant.GetNodeHistory, req)
}

func (services) LoadPack(ctx context.Context, req *preceptv1.LoadPackRequest) (*preceptv1.LoadPackResponse, error) {
	return forward(ctx, Tenant.LoadPack, req)
}

func (services) GetDecision(ctx context.Context, req *preceptv1.GetDecisionRequest) (*preceptv1.GetDecisionResponse, error) {
	return forward(ctx, Tenant.GetDecision, req)
}

func (services) ListDecisions(ctx context.Context, req *preceptv1.ListDecisionsRequest) (*preceptv1.ListDecisionsResponse, error) {
	return forward(ctx, Tenant.ListDecisions, req)
}

func (services) ReplayDecision(ctx context.Context, req *preceptv1.ReplayDecisionRequest) (*preceptv1.ReplayDecisionResponse, error) {
	return forward(ctx, Tenant.ReplayDecision, req)
}

func (services) VerifyLog(ctx context.Context, req *preceptv1.VerifyLogRequest) (*preceptv1.VerifyLogResponse, error) {
	return forward(ctx, Tenant.VerifyLog, req)
}

func (services) ExportRecords(ctx context.Context, req *preceptv1.ExportRecordsRequest) (*preceptv1.ExportRecordsResponse, error) {
	return forward(ctx, Tenant.ExportRecords, req)
}

func (services) ListChanges(ctx context.Context, req *preceptv1.ListChangesRequest) (*preceptv1.ListChangesResponse, error) {
	return forward(ctx, Tenant.ListChanges, req)
}

func (services) GetBlastRadius(ctx context.Context, req *preceptv1.GetBlastRadiusRequest) (*preceptv1.GetBlastRadiusResponse, error) {
	return forward(ctx, Tenant.GetBlastRadius, req)
}

func (services) Redeem(ctx context.Context, req *preceptv1.RedeemRequest) (*preceptv1.RedeemResponse, error) {
	return forward(ctx, Tenant.Redeem, req)
}

func (services) ReportOutcome(ctx context.Context, req *preceptv1.ReportOutcomeRequest) (*preceptv1.ReportOutcomeResponse, error) {
	return forward(ctx, Tenant.ReportOutcome, req)
}

func (services) ListReviews(ctx context.Context, req *preceptv1.ListReviewsRequest) (*preceptv1.ListReviewsResponse, error) {
	return forward(ctx, Tenant.ListReviews, req)
}

func (services) GetReview(ctx context.Context, req *preceptv1.GetReviewRequest) (*preceptv1.GetReviewResponse, error) {
	return forward(ctx, Tenant.GetReview, req)
}

func (services) AnswerReview(ctx context.Context, req *preceptv1.AnswerReviewRequest) (*preceptv1.AnswerReviewResponse, error) {
	return forward(ctx, Tenant.AnswerReview, req)
}

func (services) CreateGrant(ctx context.Context, req *preceptv1.CreateGrantRequest) (*preceptv1.CreateGrantResponse, error) {
	return forward(ctx, Tenant.CreateGrant, req)
}

func (services) CreateTaskCredential(ctx context.Context, req *preceptv1.CreateTaskCredentialRequest) (*preceptv1.CreateTaskCredentialResponse, error) {
	return forward(ctx, Tenant.CreateTaskCredential, req)
}

func (services) RevokeGrant(ctx context.Context, req *preceptv1.RevokeGrantRequest) (*preceptv1.RevokeGrantResponse, error) {
	return forward(ctx, Tenant.RevokeGrant, req)
}

func (services) GetAccess(ctx context.Context, req *preceptv1.GetAccessRequest) (*preceptv1.GetAccessResponse, error) {
	return forward(ctx, Tenant.GetAccess, req)
}

func (services) WhoAmI(ctx context.Context, req *preceptv1.WhoAmIRequest) (*preceptv1.WhoAmIResponse, error) {
	return forward(ctx, Tenant.WhoAmI, req)
}

func (services) SetMode(ctx context.Context, req *preceptv1.SetModeRequest) (*preceptv1.SetModeResponse, error) {
	return forward(ctx, Tenant.SetMode, req)
}

func (services) SetSwitch(ctx context.Context, req *preceptv1.SetSwitchRequest) (*preceptv1.SetSwitchResponse, error) {
	return forward(ctx, Tenant.SetSwitch, req)
}

func (services) SetIssuer(ctx context.Context, req *preceptv1.SetIssuerRequest) (*preceptv1.SetIssuerResponse, error) {
	return forward(ctx, Tenant.SetIssuer, req)
}

func (services) SetWebhook(ctx context.Context, req *preceptv1.SetWebhookRequest) (*preceptv1.SetWebhookResponse, error) {
	return forward(ctx, Tenant.SetWebhook, req)
}

func (services) GetKeys(ctx context.Context, req *preceptv1.GetKeysRequest) (*preceptv1.GetKeysResponse, error) {
	return forward(ctx, Tenant.GetKeys, req)
}

func (services) RotateKeys(ctx context.Context, req *preceptv1.RotateKeysRequest) (*preceptv1.RotateKeysResponse, error) {
	return forward(ctx, Tenant.RotateKeys, req)
}
