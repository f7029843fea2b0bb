package audit_test

import (
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// rollingOut has refunds observed, and a limit of 50.00 in shadow. It returns a refund that both pass, one that only the shadow would stop, and one that both would.
func rollingOut(t *testing.T) (tt *tenanttest.Tenant, plain, large, over string) {
	tt = tenanttest.New(t, "2026-06-01").Refunds(1)
	tt.Pack(tenanttest.RefundSchema, `{policy: limit, version: 1, shadow: true, restricts: [refund],
  rules: [{id: most, require: args.amount <= money("50.00 EUR"), else: review, because: "Too much for ${args.order.buyer}."}]}`)
	tt.Observe(true, "refund")
	ask := func(euros int) string {
		return tt.Expect(tenanttest.Refund(1, euros), tenanttest.Allow).GetDecisionId()
	}
	return tt, ask(10), ask(60), ask(40)
}

func TestVerdictsThatWereNotEnforcedAreListedAndCounted(t *testing.T) {
	tt, _, large, over := rollingOut(t)
	admin := tenant.Admin()
	for want, req := range map[string]*preceptv1.ListDecisionsRequest{
		over:  {Rollout: preceptv1.Rollout_ROLLOUT_OBSERVED, Verdict: tenanttest.Deny, Rule: "refunds#within-total"},
		large: {Rollout: preceptv1.Rollout_ROLLOUT_SHADOW, Verdict: tenanttest.Review, Rule: "limit#most", Node: "Order/1"},
		"":    {Rollout: preceptv1.Rollout_ROLLOUT_SHADOW, Verdict: tenanttest.Deny},
	} {
		got := ""
		for _, d := range call(t, tt.ListDecisions, admin, req).GetDecisions() {
			got += d.GetDecisionId()
		}
		if got != want {
			t.Errorf("%v found %q, not %q", req, got, want)
		}
	}
	o := call(t, tt.GetOverview, admin, &preceptv1.GetOverviewRequest{})
	if o.GetObserved().GetTotal().GetDeny() != 1 || o.GetObserved().GetRules()[0].GetName() != "refunds#within-total" ||
		o.GetShadow().GetActions()[0].GetReview() != 1 || o.GetObservedActions()[0].GetAction() != "refund" || o.GetActions()[0].GetAllow() != 3 {
		t.Errorf("the overview is %v", o)
	}
	explained := call(t, tt.ExplainDecision, admin, &preceptv1.ExplainDecisionRequest{DecisionId: over})
	if !strings.Contains(explained.GetSentence(), "allowed only because the action was being observed, and would have been denied: Refunds to") ||
		len(explained.GetObstacles()) != 1 || explained.GetToday().GetVerdict() != tenanttest.Deny || explained.GetInHindsight().GetVerdict() != tenanttest.Deny {
		t.Errorf("it is explained as %v", explained)
	}
}

func TestABacktestComparesTrueVerdicts(t *testing.T) {
	tt, plain, large, over := rollingOut(t)
	flips := func(req *preceptv1.BacktestRequest) (all string) {
		for _, f := range call(t, tt.Backtest, tenant.Admin(), req).GetReport().GetFlips() {
			all += f.GetDecision().GetDecisionId() + " " + f.GetDecision().GetVerdict().String() + " " + f.GetWouldBe().String()
		}
		return all
	}
	if got := flips(&preceptv1.BacktestRequest{Versions: []string{"limit"}}); got != large+" VERDICT_ALLOW VERDICT_REVIEW" {
		t.Errorf("the version in shadow flips %s", got)
	}
	if got := flips(&preceptv1.BacktestRequest{Files: []*preceptv1.File{{Name: "policies/p.yaml", Text: `{policy: refunds, version: 1, permits: [refund]}`}}}); got != over+" VERDICT_DENY VERDICT_ALLOW" {
		t.Errorf("a policy with no rules flips %s", got)
	}
	if got := flips(&preceptv1.BacktestRequest{Files: []*preceptv1.File{
		{Name: "policies/p.yaml", Text: `{policy: refunds, version: 2, valid_from: always, permits: [refund]}`},
		{Name: "policies/q.yaml", Text: `{policy: refunds, version: 3, valid_from: always, shadow: true, permits: [refund], rules: [{id: odd, require: args.amount != money("40.00 EUR")}]}`},
	}}); got != over+" VERDICT_DENY VERDICT_ALLOW" {
		t.Errorf("a policy with no rules, under a version in shadow, flips %q", got)
	}
	tt.Facts(`{"node":"Order/1","props":{"held":true},"valid_from":"always","source":"erp"}`)
	if got := call(t, tt.LookBack, tenant.Admin(), &preceptv1.LookBackRequest{}).GetReport().GetFlips(); len(got) != 2 || got[0].GetDecision().GetDecisionId() != plain {
		t.Errorf("a look-back gave %v", got)
	}
}

func TestAnEnforcedVersionIsComparedWithTheOneThatItReplaces(t *testing.T) {
	tt := tenanttest.New(t, "2026-06-01").Refunds(1)
	tt.Pack(tenanttest.RefundSchema, `{policy: refunds, version: 2, valid_from: always, shadow: true, permits: [refund]}`)
	tt.Pack(tenanttest.RefundSchema, `{policy: refunds, version: 3, valid_from: always, permits: [refund]}`)
	if d := call(t, tt.DiffPolicy, tenant.Admin(), &preceptv1.DiffPolicyRequest{Policy: "refunds"}); d.GetFrom() != 1 || !strings.Contains(d.GetDiff(), "within-total") {
		t.Errorf("the diff does not show the rules that are gone: %v", d)
	}
}

func TestPersonalValuesInShadowAreSealed(t *testing.T) {
	tt, _, _, _ := rollingOut(t)
	for rec, err := range tt.Store.Scan(t.Context(), store.Range{}) {
		if err != nil || rec.Label != record.LabelPersonal && strings.Contains(string(rec.Body), "Buyer 1") {
			t.Errorf("%s has the buyer's name: %v", rec.Key, err)
		}
	}
}
