package seed_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func planCount() int {
	if tenanttest.FullRun() {
		return 40
	}
	return 8
}

// A plan gets the verdicts that running it gets, which are the model's too.
func TestAPlanOfToolCallsIsJudgedAsRunningItIs(t *testing.T) {
	for pack, newBackend := range map[string]func(*rand.Rand, string) backend{"retail": newShop, "airline": newAirline} {
		t.Run(pack, func(t *testing.T) {
			t.Parallel()
			tt, _ := load(t, pack, "2026-06-01")
			s := &story{T: t, tenant: tt, now: time.Date(2026, time.June, 1, 0, 0, 1, 0, time.UTC)}
			for seed := range planCount() {
				s.Rand, s.customer = rand.New(rand.NewPCG(uint64(seed), 1)), fmt.Sprint("c", seed)
				s.backend = newBackend(s.Rand, s.customer)
				s.load(2*time.Hour, true)
				s.plan()
				s.plan() // on top of the first one's changes, which no export holds
			}
		})
	}
}

func (s *story) plan() {
	var steps []*preceptv1.ValidateActionRequest
	var isRight []bool
	for range 8 {
		c := s.randomCall()
		steps = append(steps, &preceptv1.ValidateActionRequest{Action: c.action, ArgsJson: c.args, Principal: "User/" + s.customer})
		isRight = append(isRight, c.isRight)
		if c.isRight {
			c.run()
		}
	}
	for i, res := range s.tenant.PlanThenRun(steps...) {
		if res.GetVerdict() == tenanttest.Allow != isRight[i] {
			s.Fatalf("step %d of %v is right: %t; %v", i+1, steps, isRight[i], res.GetReasons())
		}
	}
}

func TestAPlanOfRefundsIsJudgedAsRunningItIs(t *testing.T) {
	verdicts := map[preceptv1.Verdict]int{}
	tt, _ := load(t, "refunds", "2026-03-08T12:00:00Z")
	for seed := range planCount() {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		customer := fmt.Sprint("Customer/p", seed)
		facts := []string{fmt.Sprintf(`"node":%q,"props":{"name":"P","country":"US"}`, customer)}
		for i, total := range []int{100, 1000} {
			order := fmt.Sprint(seed, "-", i)
			facts = append(facts, edge("placed_by", "Order/"+order, customer),
				node("Order", order, `"placed_at":"2026-03-01T12:00:00Z","delivered_on":"2026-03-03","total":"%d.00 EUR"`, total))
		}
		for i, fact := range facts {
			facts[i] = "{" + fact + `,"source":"erp","valid_from":"always"}`
		}
		tt.Facts(facts...)
		var steps []*preceptv1.ValidateActionRequest
		for range 10 {
			args := fmt.Sprintf(`{"order":"%d-%d","amount":"%d.00 EUR"}`, seed, r.IntN(2), pick(r, 10, 40, 60, 150, 400))
			steps = append(steps, &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: args, Principal: customer})
		}
		for _, res := range tt.PlanThenRun(steps...) {
			verdicts[res.GetVerdict()]++
		}
	}
	if len(verdicts) < 3 {
		t.Errorf("the only verdicts were %v", verdicts)
	}
}
