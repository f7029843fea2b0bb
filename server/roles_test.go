package server_test

import (
	"crypto/rand"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const everyRole = "agent executor confirmer ingester author reviewer analyst admin"

// A fixture is two tenants behind one server, each with a token of every role. All that is the first's has "ours" in it.
type fixture struct {
	*shop
	*client
	t                *testing.T
	theirs, replica  *shop
	tokens, outsider map[string]string
}

func newFixture(t *testing.T) *fixture {
	ours, theirs := twoShops(t)
	s := &fixture{shop: ours, t: t, theirs: theirs, tokens: map[string]string{}, outsider: map[string]string{}}
	for role := range strings.FieldsSeq(everyRole) {
		s.tokens[role], s.outsider[role] = ours.grantRole("ours-"+role, role), theirs.grantRole(role, role)
	}
	s.replica = openShop(t, ours.store, ours.Name())
	s.client = serve(t, ours, theirs)
	return s
}

func (s *fixture) allowed() *v1.ValidateActionResponse { return s.refund(s.tokens["agent"], 1) }

func (s *fixture) opened() string { return s.refund(s.tokens["agent"], 60).GetReviewId() }

// approved returns an ALLOW that rests on the reviewer's approval.
func (s *fixture) approved() string {
	req := tenanttest.Refund("ours", 60)
	req.ReviewId = s.opened()
	must(s.t, s.AnswerReview, s.Recognise(s.tokens["reviewer"]), &v1.AnswerReviewRequest{ReviewId: req.GetReviewId(), Approve: true})
	return must(s.t, s.shop.ValidateAction, s.Recognise(s.tokens["agent"]), req).GetDecisionId()
}

// asksPrincipal returns a caller's case that a rule with "else: confirm" opened.
func (s *fixture) asksPrincipal(by *tenant.Caller, principal string) string {
	const policy = `{policy: ask, version: 1, restricts: [refund], rules: [{id: r, require: "false", else: confirm, because: Agreed}]}`
	pack := shopPack(&v1.File{Name: "policies/ask.yaml", Text: policy})
	pack.Files[0].Text += "principal: Order\n"
	must(s.t, s.LoadPack, tenant.Admin(), pack)
	req := tenanttest.Refund("ours", 1)
	req.Principal = principal
	return must(s.t, s.shop.ValidateAction, by, req).GetReviewId()
}

func (s *fixture) uploaded(name, text string) *v1.File {
	id := must(s.t, s.UploadChunk, tenant.Admin(), &v1.UploadChunkRequest{Data: []byte(text)}).GetChunkId()
	return &v1.File{Name: name, ChunkIds: []string{id}}
}

// A rule says who may make a call, and what another tenant gets for it.
type rule struct {
	roles string
	// outside is the status for those roles in another tenant. With OK, they get their own tenant's answer.
	outside codes.Code
	// request returns one that succeeds for those roles, with real ids of the first tenant.
	request func(*fixture) proto.Message
}

func always(req proto.Message) func(*fixture) proto.Message {
	return func(*fixture) proto.Message { return req }
}

// rules is the specification of who may call what. It is written out, and not taken from the code.
func rules() map[string]rule {
	refund := tenanttest.Refund("ours", 1)
	afterARefund := func(req proto.Message) func(*fixture) proto.Message {
		return func(s *fixture) proto.Message { s.allowed(); return req }
	}
	const draft = `{policy: never, version: 1, restricts: [refund], rules: [{id: r, require: "false"}]}`
	return map[string]rule{
		"ValidateAction": {"agent admin", codes.NotFound, func(s *fixture) proto.Message {
			return &v1.ValidateActionRequest{Action: "refund", ArgsJson: refund.GetArgsJson(), ReviewId: s.opened()}
		}},
		"ValidateActions": {"agent admin", codes.OK, always(&v1.ValidateActionsRequest{Requests: []*v1.ValidateActionRequest{refund}})},
		"ValidatePlan":    {"agent admin", codes.OK, always(&v1.ValidatePlanRequest{Requests: []*v1.ValidateActionRequest{refund}})},
		"ListOptions":     {"analyst admin", codes.OK, always(&v1.ListOptionsRequest{})}, // and an agent that was granted options
		"Redeem": {"executor admin", codes.InvalidArgument, func(s *fixture) proto.Message {
			return &v1.RedeemRequest{Permit: s.allowed().GetPermit(), Action: "refund", ArgsJson: refund.GetArgsJson()}
		}},
		"ReportOutcome": {"executor reviewer admin", codes.NotFound, func(s *fixture) proto.Message {
			return &v1.ReportOutcomeRequest{DecisionId: s.approved(), Status: v1.OutcomeStatus_OUTCOME_STATUS_FAILED}
		}},

		"UploadChunk": {"ingester author admin", codes.OK, always(&v1.UploadChunkRequest{Data: []byte("text")})},
		"LoadFacts": {"ingester admin", codes.InvalidArgument, func(s *fixture) proto.Message {
			return &v1.LoadFactsRequest{File: s.uploaded("a.jsonl", orderLine("ours", "erp"))}
		}},
		"GetLoadProgress": {"ingester admin", codes.OK, always(&v1.GetLoadProgressRequest{ProgressId: "1"})},
		"LoadEvent":       {"ingester admin", codes.OK, always(&v1.LoadEventRequest{Map: "orders", PayloadJson: orderEvent})},
		"GetNodeHistory":  {"analyst admin", codes.NotFound, always(&v1.GetNodeHistoryRequest{Node: "Order/ours"})},
		"LoadPack": {"author admin", codes.InvalidArgument, func(s *fixture) proto.Message {
			req := shopPack()
			req.Files[0] = s.uploaded("schema.yaml", shopSchema)
			return req
		}},

		"GetDecision":    {"agent reviewer analyst admin", codes.NotFound, func(s *fixture) proto.Message { return &v1.GetDecisionRequest{DecisionId: s.opened()} }},
		"ListDecisions":  {"analyst admin", codes.OK, func(s *fixture) proto.Message { s.allowed(); return &v1.ListDecisionsRequest{Node: "Order/ours"} }},
		"ListUnsettled":  {"analyst admin", codes.OK, always(&v1.ListUnsettledRequest{})},
		"ReplayDecision": {"analyst admin", codes.NotFound, func(s *fixture) proto.Message { return &v1.ReplayDecisionRequest{DecisionId: s.opened()} }},
		"VerifyLog":      {"analyst admin", codes.OK, always(&v1.VerifyLogRequest{})},
		"ExportRecords":  {"admin", codes.OK, always(&v1.ExportRecordsRequest{})},
		"ListLooks":      {"admin", codes.OK, always(&v1.ListLooksRequest{})},
		"ListChanges":    {"analyst admin", codes.OK, always(&v1.ListChangesRequest{})},
		"GetBlastRadius": {"analyst admin", codes.NotFound, always(&v1.GetBlastRadiusRequest{Agent: "ours-agent"})},

		"ListReviews": {"reviewer analyst admin", codes.OK, func(s *fixture) proto.Message { s.opened(); return &v1.ListReviewsRequest{} }},
		"GetReview": {"agent confirmer reviewer analyst admin", codes.NotFound, func(s *fixture) proto.Message {
			return &v1.GetReviewRequest{ReviewId: s.asksPrincipal(s.Recognise(s.tokens["agent"]), "")}
		}},
		"ConfirmReview": {"confirmer", codes.NotFound, func(s *fixture) proto.Message {
			return &v1.ConfirmReviewRequest{ReviewId: s.asksPrincipal(tenant.Admin(), "ours"), Principal: "ours"}
		}},
		"AnswerReview": {"reviewer admin", codes.NotFound, func(s *fixture) proto.Message { return &v1.AnswerReviewRequest{ReviewId: s.opened(), Approve: true} }},

		"CreateGrant": {"admin", codes.OK, always(&v1.CreateGrantRequest{Grant: &v1.Grant{Name: "new", Roles: []string{"admin"}}, Replace: true})},
		"CreateTaskCredential": {"agent admin", codes.OK, func(*fixture) proto.Message {
			return &v1.CreateTaskCredentialRequest{Task: rand.Text(), Actions: []string{"refund"}}
		}},
		"RevokeGrant": {"agent admin", codes.InvalidArgument, func(s *fixture) proto.Message {
			task := must(s.t, s.CreateTaskCredential, s.Recognise(s.tokens["agent"]), &v1.CreateTaskCredentialRequest{Actions: []string{"refund"}})
			return &v1.RevokeGrantRequest{Id: task.GetGrant().GetId()}
		}},
		"StartSession": {strings.TrimPrefix(everyRole, "agent "), codes.OK, always(&v1.StartSessionRequest{})},
		"EndSession":   {strings.TrimPrefix(everyRole, "agent "), codes.OK, always(&v1.EndSessionRequest{})},

		"GetAccess":  {"admin", codes.OK, always(&v1.GetAccessRequest{})},
		"WhoAmI":     {everyRole, codes.OK, always(&v1.WhoAmIRequest{})},
		"SetSwitch":  {"admin", codes.InvalidArgument, always(&v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "agent", Target: "ours-agent", Stop: true}})},
		"SetMode":    {"admin", codes.OK, always(&v1.SetModeRequest{Actions: []string{"refund"}, Observe: true})},
		"SetIssuer":  {"admin", codes.OK, always(&v1.SetIssuerRequest{Issuer: &v1.Issuer{Issuer: "idp", JwksUrl: "https://idp.invalid", Audience: "shop"}})},
		"SetWebhook": {"admin", codes.OK, always(&v1.SetWebhookRequest{Webhook: &v1.Webhook{Name: "ops", Url: "https://ops.invalid"}})},
		"GetKeys":    {everyRole, codes.OK, func(s *fixture) proto.Message { s.allowed(); return &v1.GetKeysRequest{} }},
		"RotateKeys": {"admin", codes.OK, always(&v1.RotateKeysRequest{VoidPermits: true})},

		"Backtest":        {"author analyst admin", codes.OK, afterARefund(&v1.BacktestRequest{Files: []*v1.File{{Name: "policies/d.yaml", Text: draft}}})},
		"LookBack":        {"analyst admin", codes.OK, afterARefund(&v1.LookBackRequest{})},
		"ExplainDecision": {"reviewer analyst admin", codes.NotFound, func(s *fixture) proto.Message { return &v1.ExplainDecisionRequest{DecisionId: s.opened()} }},
		"GetOverview":     {"analyst admin", codes.OK, afterARefund(&v1.GetOverviewRequest{})},
		"ListNames":       {"analyst admin", codes.OK, afterARefund(&v1.ListNamesRequest{})},
		"FindNodes":       {"analyst admin", codes.OK, afterARefund(&v1.FindNodesRequest{Query: "ours-agent"})},

		"ListPolicies": {"author analyst admin", codes.OK, func(s *fixture) proto.Message { s.proposed(); return &v1.ListPoliciesRequest{} }},
		"DiffPolicy": {"author analyst admin", codes.NotFound, func(s *fixture) proto.Message {
			req, name := packWithNewPolicy()
			must(s.t, s.LoadPack, tenant.Admin(), req)
			return &v1.DiffPolicyRequest{Policy: name}
		}},
		"SetPolicyApproval": {"admin", codes.OK, always(&v1.SetPolicyApprovalRequest{Required: true})},
		"DescribeSchema":    {"author analyst admin", codes.OK, always(&v1.DescribeSchemaRequest{})},
		"CheckDraft":        {"author analyst admin", codes.OK, always(&v1.CheckDraftRequest{Files: []*v1.File{{Name: "policies/a.yaml", Text: draft}}})},
		"ProposeDraft":      {"author admin", codes.OK, always(&v1.ProposeDraftRequest{Files: []*v1.File{{Name: "policies/a.yaml", Text: draft}}})},
		"AnswerProposal": {"author admin", codes.NotFound, func(s *fixture) proto.Message {
			return &v1.AnswerProposalRequest{ProposalId: s.proposed(), Approve: true}
		}},

		"GetCheckpoint":  {"analyst admin", codes.OK, always(&v1.GetCheckpointRequest{EarlierSize: 1})},
		"ExportDecision": {"analyst admin", codes.NotFound, func(s *fixture) proto.Message { return &v1.ExportDecisionRequest{DecisionId: s.opened()} }},
		"Erase":          {"admin", codes.InvalidArgument, always(&v1.EraseRequest{Node: "Order/ours"})},
		"SetRetention":   {"admin", codes.OK, always(&v1.SetRetentionRequest{Period: "90d", DryRun: true})},
		"GetRetention":   {"analyst admin", codes.OK, always(&v1.GetRetentionRequest{})},
	}
}

func TestEveryMethodAsEveryCaller(t *testing.T) {
	table := rules()
	for _, method := range apiMethods(t) {
		r, listed := table[path.Base(method)]
		delete(table, path.Base(method))
		if !listed {
			t.Errorf("the table lacks %s; say who may call it", method)
			continue
		}
		t.Run(path.Base(method), func(t *testing.T) {
			s := newFixture(t)
			if called, _ := methodOf(t, r.request(s)); called != method {
				t.Fatalf("its request is one for %s", called)
			}
			s.tryAll("gRPC", r, s.byGRPC)
			s.tryAll("HTTP", r, s.byHTTP)
		})
	}
	for name := range table {
		t.Errorf("the table has %s, and the API does not", name)
	}
}

func TestEventsAsEveryCaller(t *testing.T) {
	s := newFixture(t)
	s.tryAll("/events/", rule{"ingester admin", codes.OK, always(nil)}, func(token string, _ proto.Message) answer {
		return s.route(token, http.MethodPost, "/events/orders", orderEvent)
	})
}

func TestAuthZENAsEveryCaller(t *testing.T) {
	for _, path := range []string{"/access/v1/evaluation", "/access/v1/evaluations"} {
		s := newFixture(t)
		s.tryAll(path, rule{"agent admin", codes.OK, always(nil)}, func(token string, _ proto.Message) answer {
			return s.route(token, http.MethodPost, path,
				`{"subject":{"type":"user","id":"7"},"action":{"name":"refund","properties":{"amount":"1.00 EUR"}},"resource":{"type":"Order","id":"ours"}}`)
		})
	}
}

func (s *fixture) tryAll(how string, r rule, call func(token string, req proto.Message) answer) {
	// expectNoAccess checks a call that must neither change the first tenant nor learn of it.
	expectNoAccess := func(who, token string, req proto.Message, want codes.Code) {
		before := s.records()
		got := call(token, req)
		got.is(s.t, how+" "+who, want)
		if s.records() != before {
			s.t.Errorf("%s %s: it changed the tenant's records", how, who)
		}
		if got.code == codes.OK {
			s.checkNothingOfOurs(how+" "+who, got.text)
		}
	}
	expectNoAccess("with no token", "", r.request(s), codes.Unauthenticated)
	for role := range strings.FieldsSeq(everyRole) {
		if slices.Contains(strings.Fields(r.roles), role) {
			req := r.request(s)
			expectNoAccess("as another tenant's "+role, s.outsider[role], req, r.outside)
			call(s.tokens[role], req).is(s.t, how+" as "+role, codes.OK) // so the request was a real one, and is not used up
		} else {
			expectNoAccess("as another tenant's "+role, s.outsider[role], r.request(s), codes.PermissionDenied)
			expectNoAccess("as "+role, s.tokens[role], r.request(s), codes.PermissionDenied)
		}
		req := r.request(s)
		token := s.grantRole("gone", role)
		must(s.t, s.replica.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "gone"})
		expectNoAccess("as "+role+", just revoked on another replica", token, req, codes.Unauthenticated)
		expectNoAccess("as "+role+", revoked", token, req, codes.Unauthenticated)
	}
}

// checkNothingOfOurs looks in a response for the first tenant's grants, facts, verdicts, keys and log.
func (s *fixture) checkNothingOfOurs(what, text string) {
	head := must(s.t, s.VerifyLog, tenant.Admin(), &v1.VerifyLogRequest{}).GetHead().GetRoot()
	for _, mark := range append(s.keyIDs(), "ours-", "100.00", "VERDICT_ALLOW", "VERDICT_REVIEW", `"tenant":"shop"`, head) {
		if strings.Contains(text, mark) {
			s.t.Errorf("%s: the response has %s: %.400s", what, mark, text)
		}
	}
}

func (s *shop) keyIDs() (ids []string) {
	for _, rest := range strings.Split(must(s.t, s.GetKeys, nil, nil).GetJwksJson(), `"kid":"`)[1:] {
		id, _, _ := strings.Cut(rest, `"`)
		ids = append(ids, id)
	}
	return ids
}

func TestOpenRoutesAsEveryCaller(t *testing.T) {
	s := newFixture(t)
	s.allowed()
	tokens := []string{"", "made-up", s.grantRole("gone", "admin")}
	must(t, s.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "gone"})
	for role := range s.tokens {
		tokens = append(tokens, s.tokens[role], s.outsider[role])
	}
	for _, token := range tokens {
		s.route(token, http.MethodGet, "/healthz", "").is(t, "/healthz", codes.OK, "SERVING")
		s.route(token, http.MethodGet, "/jwks/shop2", "").is(t, "the other's keys", codes.OK, `{"keys":[]}`)
		s.route(token, http.MethodGet, "/.well-known/authzen-configuration", "").is(t, "AuthZEN", codes.OK, `"policy_decision_point":"http://`+s.address+`"`)
		keys := s.route(token, http.MethodGet, "/jwks/shop", "")
		keys.is(t, "the keys", codes.OK, s.keyIDs()[0])
		if strings.Contains(keys.text, `"d":`) {
			t.Errorf("a private key is published: %s", keys.text)
		}
		for _, path := range []string{"/jwks/", "/jwks/sho", "/jwks/shop/x"} {
			s.route(token, http.MethodGet, path, "").is(t, path, codes.NotFound)
		}
	}
}

func TestABackupHoldsOneTenant(t *testing.T) {
	s := newFixture(t)
	s.allowed()
	for holder, page := range map[bool]*v1.ExportRecordsResponse{
		true:  must(t, s.ExportRecords, tenant.Admin(), nil),
		false: must(t, s.theirs.ExportRecords, tenant.Admin(), nil),
	} {
		has := func(text string) bool {
			return slices.ContainsFunc(page.GetRecords(), func(r *v1.StoredRecord) bool { return strings.Contains(r.GetKey()+string(r.GetBody()), text) })
		}
		if has("Order/ours") != holder || has("Order/theirs") == holder {
			t.Errorf("the first tenant's: %v; it has that one's order: %v, and the other's: %v", holder, has("Order/ours"), has("Order/theirs"))
		}
	}
}
