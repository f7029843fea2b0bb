package seed_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A backend is a plain model of a business. It has one customer, and its ids all start with that customer's.
type backend interface {
	// randomCall returns a call that is well formed.
	randomCall() toolCall
	// export returns its state as facts, each without its source and its date.
	export(now string) []string
}

type toolCall struct {
	action, args string
	isRight      bool // the policy allows it on the backend's true state
	run          func()
}

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

// Where every outcome is reported and every export is dated, the verdicts are exactly the model's.
// Where they are not, a call may be refused in doubt, but none that is wrong is allowed.
func TestNoSequenceOfCallsSpendsAnythingTwice(t *testing.T) {
	stories := 10
	if tenanttest.FullRun() {
		stories = 60
	}
	for pack, newBackend := range map[string]func(*rand.Rand, string) backend{"retail": newShop, "airline": newAirline} {
		t.Run(pack, func(t *testing.T) {
			t.Parallel()
			tt, _ := load(t, pack, "2026-06-01")
			s := &story{T: t, tenant: tt, now: time.Date(2026, time.June, 1, 0, 0, 1, 0, time.UTC), allowed: map[string]int{}, denied: map[string]int{}}
			for seed := range stories {
				s.Rand, s.customer, s.isTidy = rand.New(rand.NewPCG(uint64(seed), 0)), fmt.Sprint("c", seed), seed%2 == 0
				s.backend = newBackend(s.Rand, s.customer)
				s.run()
			}
			if !slices.Equal(slices.Sorted(maps.Keys(s.allowed)), slices.Sorted(maps.Keys(s.denied))) {
				t.Errorf("some action was not both allowed (%v) and refused (%v)", s.allowed, s.denied)
			}
		})
	}
}

// A story is a random sequence of calls for one customer.
type story struct {
	*testing.T
	*rand.Rand
	backend
	tenant          *tenanttest.Tenant
	now             time.Time
	customer        string
	isTidy          bool
	log             []string
	allowed, denied map[string]int // by action, over all stories
}

func (s *story) run() {
	s.log = nil
	s.load(2*time.Hour, true)
	for range 24 {
		switch roll := s.IntN(12); {
		case roll == 0:
			s.load(2*time.Hour, true) // past the source's lag
		case roll == 1 && !s.isTidy:
			s.load(time.Minute, s.IntN(2) == 0)
		default:
			s.call(s.randomCall())
		}
	}
}

func (s *story) load(after time.Duration, isDated bool) {
	s.now = s.now.Add(after)
	now, keys := s.now.Format(time.RFC3339), `"source":"backend","valid_from":"always"`
	s.tenant.SetClock(now)
	if isDated {
		keys += fmt.Sprintf(`,"as_of":%q`, now)
	}
	var lines []string
	for _, line := range append(s.export(now), `"covers":["*"]`) {
		lines = append(lines, "{"+line+","+keys+"}")
	}
	s.tenant.Facts(lines...)
	s.log = append(s.log, fmt.Sprintf("an export after %s, dated: %t", after, isDated))
}

func (s *story) call(c toolCall) {
	s.now = s.now.Add(time.Second)
	s.tenant.SetClock(s.now.Format(time.RFC3339))
	res := s.tenant.Ask(&preceptv1.ValidateActionRequest{Action: c.action, ArgsJson: c.args, Principal: "User/" + s.customer})
	s.log = append(s.log, fmt.Sprint(res.GetVerdict(), " ", c.action, " ", c.args))
	isAllowed := res.GetVerdict() == tenanttest.Allow
	if isAllowed && !c.isRight || s.isTidy && isAllowed != c.isRight {
		s.Fatalf("the last call is right: %t; %v\n%s", c.isRight, res.GetReasons(), strings.Join(s.log, "\n"))
	}
	if !isAllowed {
		s.denied[c.action]++
		return
	}
	s.allowed[c.action]++
	status := preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED
	if s.IntN(5) > 0 {
		status = preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
		c.run()
	}
	isReported := s.isTidy || s.IntN(2) == 0
	s.log = append(s.log, fmt.Sprintf("  %s, reported: %t", status, isReported))
	if isReported {
		if _, err := s.tenant.ReportOutcome(s.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: res.GetDecisionId(), Status: status}); err != nil {
			s.Fatal(err)
		}
	}
}

// A wallet is a customer's payment methods. One with no balance is a credit card.
type wallet struct {
	customer string
	balances map[string]int // by the id's end, which for a gift card starts with "gift"
}

func (w wallet) id(name string) string { return w.customer + "_" + name }

func (w wallet) covers(method string, amount int) bool {
	balance, isLimited := w.balances[method]
	return !isLimited || balance >= amount
}

func (w wallet) charge(method string, amount int) {
	if _, isLimited := w.balances[method]; isLimited {
		w.balances[method] -= amount
	}
}

func (w wallet) facts() []string {
	lines := []string{node("PaymentMethod", w.id("visa"), `"kind":"credit_card"`), edge("held_by", w.id("visa"), w.customer)}
	for method, balance := range w.balances {
		kind := method
		if strings.HasPrefix(method, "gift") {
			kind = "gift_card"
		}
		lines = append(lines, node("PaymentMethod", w.id(method), `"kind":%q,"balance":%d`, kind, balance), edge("held_by", w.id(method), w.customer))
	}
	return lines
}

func node(typ, id, props string, values ...any) string {
	return fmt.Sprintf(`"node":"%s/%s","props":{%s}`, typ, id, fmt.Sprintf(props, values...))
}

func edge(name, from, to string) string {
	return fmt.Sprintf(`"edge":%q,"from":%q,"to":%q`, name, from, to)
}
