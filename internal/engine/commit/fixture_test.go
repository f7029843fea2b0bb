package commit_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow  = tenanttest.Allow
	deny   = tenanttest.Deny
	review = tenanttest.Review
	noon   = "2026-06-01T12:00:00Z"

	succeeded = preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
	failed    = preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED
	undone    = preceptv1.OutcomeStatus_OUTCOME_STATUS_UNDONE
)

type (
	request  = preceptv1.ValidateActionRequest
	response = preceptv1.ValidateActionResponse
)

// A fixture is a tenant with an agent and an executor. Each decision that it is asked for must replay.
type fixture struct {
	*tenanttest.Tenant
	t             *testing.T
	bot, executor *tenant.Caller
}

func fixtureOf(t *testing.T, tt *tenanttest.Tenant) *fixture {
	return &fixture{tt, t, tt.Agent("bot", "*"), tt.Grant(&preceptv1.Grant{Name: "payments", Roles: []string{"executor"}})}
}

func refundFixture(t *testing.T) *fixture { return fixtureOf(t, tenanttest.New(t, noon).Refunds(1, 2)) }

// reopened returns the fixture on another process: a replica, or a restart.
func (d *fixture) reopened(now string) *fixture {
	return &fixture{tenanttest.Open(d.t, d.Store, now), d.t, d.bot, d.executor}
}

func (d *fixture) check(id string, got preceptv1.Verdict, reasons []*preceptv1.Reason, err error, want preceptv1.Verdict, mentions []string) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
	var text string
	for _, r := range reasons {
		text += "\n\t" + r.GetCode().String() + " " + r.GetRule() + ": " + r.GetMessage()
	}
	for _, m := range mentions {
		if !strings.Contains(text, m) {
			d.t.Errorf("the reasons do not mention %q:%s", m, text)
		}
	}
	d.Replays(id)
	if got != want {
		d.t.Errorf("got %s, want %s%s", got, want, text)
	}
}

func (d *fixture) ask(by *tenant.Caller, req *request, want preceptv1.Verdict, mentions ...string) *response {
	d.t.Helper()
	res, err := d.ValidateAction(d.t.Context(), by, req)
	d.check(res.GetDecisionId(), res.GetVerdict(), res.GetReasons(), err, want, mentions)
	return res
}

// permit has the agent get an ALLOW with a permit, and returns the request that redeems it.
func (d *fixture) permit(by *tenant.Caller, req *request) (*response, *preceptv1.RedeemRequest) {
	d.t.Helper()
	req.WantPermit = true
	res := d.ask(by, req, allow)
	return res, &preceptv1.RedeemRequest{Permit: res.GetPermit(), Action: req.GetAction(), ArgsJson: req.GetArgsJson()}
}

func (d *fixture) redeem(req *preceptv1.RedeemRequest, want preceptv1.Verdict, mentions ...string) *preceptv1.RedeemResponse {
	d.t.Helper()
	res, err := d.Redeem(d.t.Context(), d.executor, req)
	d.check(res.GetDecisionId(), res.GetVerdict(), res.GetReasons(), err, want, mentions)
	return res
}

func (d *fixture) report(id string, status preceptv1.OutcomeStatus) error {
	_, err := d.ReportOutcome(d.t.Context(), d.executor, &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: status})
	return err
}

// expectLeft checks how many euros of order 1 are left to refund.
func (d *fixture) expectLeft(euros int) {
	d.t.Helper()
	for amount, want := range map[int]preceptv1.Verdict{euros: allow, euros + 1: deny} {
		req := tenanttest.Refund(1, amount)
		req.DryRun = true
		d.Expect(req, want)
	}
}

func (d *fixture) setSwitch(kind, target string, stop bool) {
	d.t.Helper()
	_, err := d.SetSwitch(d.t.Context(), tenant.Admin(), &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: kind, Target: target, Stop: stop}})
	d.expectError(err, codes.OK, "")
}

func (d *fixture) revoke(name string) {
	d.t.Helper()
	_, err := d.RevokeGrant(d.t.Context(), tenant.Admin(), &preceptv1.RevokeGrantRequest{Name: name})
	d.expectError(err, codes.OK, "")
}

func (d *fixture) expectError(err error, want codes.Code, mention string) {
	d.t.Helper()
	if tenant.Code(err) != want || err != nil && !strings.Contains(err.Error(), mention) {
		d.t.Errorf("got %s, %v; want %s mentioning %q", tenant.Code(err), err, want, mention)
	}
}

func (d *fixture) recorded(id string) *preceptv1.Decision {
	d.t.Helper()
	res, err := d.GetDecision(d.t.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: id})
	if err != nil {
		d.t.Fatal(err)
	}
	return res.GetDecision()
}

func keyed(req *request, key string) *request {
	req.IdempotencyKey = key
	return req
}
