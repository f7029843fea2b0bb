package plans

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow  = tenanttest.Allow
	deny   = tenanttest.Deny
	review = tenanttest.Review
	today  = "2026-03-01T12:00:00Z"
)

type steps = []*v1.ValidateActionRequest

func TestEachStepSeesThoseBeforeIt(t *testing.T) {
	refunds := tenanttest.New(t, today).Refunds(1)
	refund := tenanttest.Refund(1, 60)
	refunds.ExpectPlan(steps{refund, refund, refund, tenanttest.Refund(1, 40)}, allow, deny, deny, allow)
	refunds.Expect(tenanttest.Refund(1, 100), allow)

	wallets := tenanttest.New(t, today).Wallets(1)
	pay := tenanttest.Pay(1, 60)
	wallets.ExpectPlan(steps{pay, pay, tenanttest.Reward(1, 30), tenanttest.Reward(1, 5)}, allow, deny, allow, deny)
	wallets.Expect(tenanttest.Pay(1, 100), allow)
}

func must[T any](res T, err error) T {
	if err != nil {
		panic(err)
	}
	return res
}

func planAs(t *testing.T, tt *tenanttest.Tenant, caller *tenant.Caller, plan ...*v1.ValidateActionRequest) []*v1.ValidateActionResult {
	return must(tt.ValidatePlan(t.Context(), caller, &v1.ValidatePlanRequest{Requests: plan})).GetResults()
}

func TestAStepAllowsNothing(t *testing.T) {
	tt := tenanttest.New(t, today).Wallets(1)
	pay := tenanttest.Pay(1, 60)
	pay.WantPermit, pay.IdempotencyKey = true, "k"
	step := tt.ExpectPlan(steps{pay, pay}, allow, deny)[0]
	if step.GetPermit() != "" || step.GetExecution() != nil {
		t.Errorf("the step got %v", step)
	}
	outcome := &v1.ReportOutcomeRequest{DecisionId: step.GetDecisionId(), Status: v1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED}
	for _, outcome.DecisionId = range []string{step.GetDecisionId(), "step-1"} {
		if _, err := tt.ReportOutcome(t.Context(), tenant.Admin(), outcome); err == nil {
			t.Errorf("%s took an outcome", outcome.GetDecisionId())
		}
	}
	if real := tt.Expect(pay, allow); real.GetRepeated() || real.GetDryRun() {
		t.Errorf("the request itself got %v", real)
	}
}

func TestAStepOpensNoCaseAndIsNotDoneUntilApproved(t *testing.T) {
	tt := tenanttest.New(t, today)
	tt.Pack(tenanttest.RefundSchema, tenanttest.RefundPolicy+`  - {id: large, require: args.amount <= money("70.00 EUR"), else: review}`)
	tt.Facts(tenanttest.CoverAll, tenanttest.Order(1))
	step := tt.ExpectPlan(steps{tenanttest.Refund(1, 80), tenanttest.Refund(1, 60)}, review, allow)[0]
	open := must(tt.ListReviews(t.Context(), tenant.Admin(), &v1.ListReviewsRequest{})).GetReviews()
	if step.GetReviewId() != "" || len(open) > 0 {
		t.Errorf("it opened %q: %v", step.GetReviewId(), open)
	}
}

func TestAnInvalidStepKeepsItsPlace(t *testing.T) {
	tt := tenanttest.New(t, today).Refunds(1)
	refund := tenanttest.Refund(1, 60)
	results := planAs(t, tt, tenant.Admin(),
		&v1.ValidateActionRequest{Action: strings.Repeat("x", 300)}, refund, &v1.ValidateActionRequest{ReviewId: "1-00000000"}, nil, refund)
	for _, i := range []int{0, 2} {
		if results[i].GetFailure().GetCode() != uint32(codes.InvalidArgument) {
			t.Errorf("step %d got %v", i+1, results[i])
		}
	}
	last := results[4].GetResponse()
	if want := "Step 5 of a plan, judged on revision 2 as if step 2 was done and step 4 was refused."; last.GetVerdict() != deny || last.GetTrace().GetPlan() != want {
		t.Errorf("the last step got %s: %s", last.GetVerdict(), last.GetTrace().GetPlan())
	}
	tt.Replays(last.GetDecisionId())
}

func TestAPlanHasAtMost100Steps(t *testing.T) {
	tt := tenanttest.New(t, today).Refunds(1)
	plan := slices.Repeat(steps{tenanttest.Refund(1, 1)}, 101)
	_, err := tt.ValidatePlan(t.Context(), tenant.Admin(), &v1.ValidatePlanRequest{Requests: plan})
	if tenant.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "at most 100 steps") {
		t.Errorf("got %v", err)
	}
	last := tt.Plan(plan[:100]...)[99]
	if last.GetVerdict() != allow || last.GetRevision() != 102 || !strings.Contains(last.GetTrace().GetPlan(), "steps 1-99 were done") {
		t.Errorf("the last step got %s at revision %d: %s", last.GetVerdict(), last.GetRevision(), last.GetTrace().GetPlan())
	}
	if results := planAs(t, tt, tenant.Admin()); len(results) > 0 {
		t.Errorf("an empty plan got %v", results)
	}
}

func TestAPlanNeedsTheRightToDryRuns(t *testing.T) {
	tt := tenanttest.New(t, today).Refunds(1)
	refund := tenanttest.Refund(1, 60)
	if res := planAs(t, tt, tt.Agent("plain", "refund"), refund)[0].GetResponse(); !strings.Contains(tenanttest.Gist(res), "DENY, REASON_CODE_NOT_GRANTED") {
		t.Errorf("without it, got %v", res)
	}
	planner := tt.Grant(&v1.Grant{Name: "planner", Roles: []string{"agent"}, Actions: []string{"refund"}, DryRun: true})
	results := planAs(t, tt, planner, refund, refund)
	if results[0].GetResponse().GetVerdict() != allow || results[1].GetResponse().GetVerdict() != deny || strings.Contains(fmt.Sprint(results), "Buyer") {
		t.Errorf("with it, got %v", results)
	}
	must(tt.SetSwitch(t.Context(), tenant.Admin(), &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "tenant", Stop: true}}))
	if res := planAs(t, tt, planner, refund)[0].GetResponse(); !strings.Contains(tenanttest.Gist(res), "DENY, REASON_CODE_STOPPED") {
		t.Errorf("once stopped, got %v", res)
	}
}

func TestAStepMayBeAtALaterTime(t *testing.T) {
	tt := tenanttest.New(t, today)
	tt.Pack(tenanttest.RefundSchema, `{policy: p, version: 1, permits: [refund], rules: [{id: daily, require: 'size(prior(args.order, "refund", duration("24h"))) < 1'}]}`)
	tt.Facts(tenanttest.CoverAll, tenanttest.Order(1))
	later := tenanttest.Refund(1, 1)
	later.At = tenanttest.Time(t, "2026-03-03")
	tt.ExpectPlan(steps{tenanttest.Refund(1, 1), tenanttest.Refund(1, 1), later, later}, allow, deny, allow, deny)
}

func TestALaterExportDoesNotBookAStep(t *testing.T) {
	tt := tenanttest.New(t, today).Wallets(1)
	early := tenanttest.Pay(1, 60)
	early.At = tenanttest.Time(t, "2026-02-01")
	tt.Facts(`{"node":"Wallet/1","props":{"balance":"100.00 EUR"},"source":"bank","as_of":"2026-03-01T11:00:00Z","valid_from":"always"}`)
	tt.ExpectPlan(steps{early, tenanttest.Pay(1, 60)}, allow, deny)
}

// While two replicas spend a balance to its last euro, each plan sees one balance, and takes none of it.
func TestPlansBesideOtherWriters(t *testing.T) {
	first := tenanttest.OpenWith(t, tenanttest.NewStore(t), today, func(o *tenant.Options) { o.Clock = time.Now }).Wallets(1)
	second := tenanttest.OpenWith(t, first.Store, today, func(o *tenant.Options) { o.Clock = time.Now })
	var writers sync.WaitGroup
	for _, tt := range []*tenanttest.Tenant{first, second} {
		writers.Go(func() {
			for range 50 {
				tt.Expect(tenanttest.Pay(1, 1), allow)
			}
		})
		writers.Go(func() {
			for range 10 {
				pending := map[uint32]bool{}
				for _, res := range tt.Plan(slices.Repeat(steps{tenanttest.Pay(1, 7)}, 5)...) {
					pending[pendingIn(res)] = true
				}
				if len(pending) != 1 {
					t.Errorf("one plan's steps saw %v payments", pending)
				}
			}
		})
	}
	writers.Wait()
	second.ExpectPlan(steps{tenanttest.Pay(1, 1)}, deny)
}

// pendingIn returns how many pending changes a payment's rule read.
func pendingIn(res *v1.ValidateActionResponse) uint32 {
	for _, reading := range res.GetTrace().GetPolicies()[0].GetRules()[0].GetFacts() {
		for _, s := range reading.GetChanges() {
			if s.GetState() == v1.ChangeState_CHANGE_STATE_PENDING {
				return s.GetCount()
			}
		}
	}
	return 0
}
