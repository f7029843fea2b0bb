package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	racedOrders  = 4
	racers       = 8
	refundsEach  = 24
	keysPerOrder = racers * refundsEach
)

// A step is one call about one refund of an order: "ask", "redeem" or "fail". Its output is whether it was allowed.
type step struct {
	call              string
	order, key, euros int
}

// A keyState is how far one idempotency key's refund has come.
type keyState uint8

const (
	unasked keyState = iota
	denied
	allowed
	redeemed
	released
)

// An orderModel is the model of one order of 100 EUR.
type orderModel struct {
	refunded int
	keys     [keysPerOrder]keyState
}

func (m orderModel) after(s step) (_ orderModel, allows bool) {
	switch was := m.keys[s.key]; {
	case s.call == "ask" && was == unasked && m.refunded+s.euros <= 100:
		m.keys[s.key] = allowed
		m.refunded += s.euros
		return m, true
	case s.call == "ask" && was == unasked:
		m.keys[s.key] = denied
	case s.call == "ask":
		return m, was == allowed || was == redeemed
	case s.call == "redeem" && was == allowed:
		m.keys[s.key] = redeemed
		return m, true
	case s.call == "fail" && (was == allowed || was == redeemed):
		m.keys[s.key] = released
		m.refunded -= s.euros
	}
	return m, false
}

func keyedRefundModel() porcupine.Model {
	return porcupine.Model{
		Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
			byOrder := make([][]porcupine.Operation, racedOrders)
			for _, op := range history {
				byOrder[op.Input.(step).order] = append(byOrder[op.Input.(step).order], op)
			}
			return byOrder
		},
		Init: func() any { return orderModel{} },
		Step: func(state, input, output any) (bool, any) {
			next, allows := state.(orderModel).after(input.(step))
			return allows == output.(bool), next
		},
	}
}

// A race is callers who retry until they have an answer, from whichever server is up.
type race struct {
	t       *testing.T
	servers []atomic.Pointer[server]
	clock   atomic.Int64
	mu      sync.Mutex
	history []porcupine.Operation
	paid    [racedOrders]int
	retries atomic.Int64
}

func (r *race) do(s step, call func(*server) (allows bool, _ error)) bool {
	op := porcupine.Operation{Input: s, Call: r.clock.Add(1)}
	for try := s.key; !r.t.Failed(); try++ {
		allows, err := call(r.servers[try%len(r.servers)].Load())
		if status.Code(err) == codes.Unavailable {
			r.retries.Add(1)
			time.Sleep(5 * time.Millisecond)
			continue
		}
		if err != nil {
			r.t.Errorf("%+v: %v", s, err)
		}
		op.Output, op.Return = allows, r.clock.Add(1)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.history = append(r.history, op)
		return allows
	}
	return false
}

// refund asks twice at once under one key, redeems what is allowed twice, and mostly fails to pay.
func (r *race) refund(key int, random *rand.Rand) {
	order, euros, fails := random.IntN(racedOrders), 5+random.IntN(40), random.IntN(8) > 0
	req := refund(order, fmt.Sprintf("%d.00 EUR", euros))
	req.IdempotencyKey, req.WantPermit, req.OmitTrace = fmt.Sprint(key), true, true
	var answer atomic.Pointer[preceptv1.ValidateActionResponse]
	ask := func() bool {
		return r.do(step{"ask", order, key, euros}, func(s *server) (bool, error) {
			res, err := s.ValidateAction(r.t.Context(), req)
			if res.GetVerdict() == allow {
				answer.Store(res)
			}
			return res.GetVerdict() == allow, err
		})
	}
	var duplicate sync.WaitGroup
	duplicate.Go(func() { ask() })
	defer duplicate.Wait()
	if !ask() {
		return
	}
	for run := range 2 {
		spent := r.do(step{"redeem", order, key, euros}, func(s *server) (bool, error) {
			res, err := s.Redeem(r.t.Context(), &preceptv1.RedeemRequest{
				Permit: answer.Load().GetPermit(), Action: req.GetAction(), ArgsJson: req.GetArgsJson(), IdempotencyKey: fmt.Sprint(run), OmitTrace: true,
			})
			return res.GetVerdict() == allow, err
		})
		r.mu.Lock()
		if spent && !fails {
			r.paid[order] += euros
		}
		r.mu.Unlock()
	}
	if fails {
		r.do(step{"fail", order, key, euros}, func(s *server) (bool, error) {
			_, err := s.ReportOutcome(r.t.Context(), &preceptv1.ReportOutcomeRequest{
				DecisionId: answer.Load().GetDecisionId(), Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED,
			})
			return false, err
		})
	}
	ask()
}

func TestRefundsRetriesFailuresAndKillsAreLinearizable(t *testing.T) {
	t.Parallel()
	raceWithKills(t, newStorage(t), 1)
}

func TestSharedRefundsRetriesFailuresAndKillsAreLinearizableOnTwoReplicas(t *testing.T) {
	t.Parallel()
	raceWithKills(t, onShared(t), 2)
}

func raceWithKills(t *testing.T, where storage, replicas int) {
	pack := shop(t, nil)
	r := &race{t: t, servers: make([]atomic.Pointer[server], replicas)}
	for i, s := range startTogether(t, replicas, where, "--pack", pack) {
		r.servers[i].Store(s)
	}
	begun := make(chan struct{})
	var callers sync.WaitGroup
	for racer := range racers {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(5, uint64(racer)))
			for i := range refundsEach {
				begun <- struct{}{}
				r.refund(racer*refundsEach+i, random)
			}
		})
	}
	for n := 1; n <= keysPerOrder; n++ {
		<-begun
		if n%40 == 0 {
			victim := &r.servers[n/40%replicas]
			victim.Load().kill()
			victim.Store(start(t, where, "--pack", pack))
		}
	}
	callers.Wait()

	if result := porcupine.CheckOperationsTimeout(keyedRefundModel(), r.history, 2*time.Minute); result != porcupine.Ok {
		t.Errorf("the history of %d calls is %s", len(r.history), result)
	}
	calls, last := map[string]int{}, r.servers[0].Load()
	for _, op := range r.history {
		calls[fmt.Sprint(op.Input.(step).call, op.Output)]++
	}
	if len(calls) != 5 || r.retries.Load() == 0 {
		t.Errorf("the mix is %v, with %d retries; it needs every kind of answer, and a kill in mid-call", calls, r.retries.Load())
	}
	for order, paid := range r.paid {
		if paid > 100 {
			t.Fatalf("%d EUR of order %d were paid", paid, order)
		}
		last.expect(order, fmt.Sprintf("%d.00 EUR", 100-paid), allow)
		last.expect(order, fmt.Sprintf("%d.01 EUR", 100-paid), deny)
	}
	last.head()
}

func TestSharedATokenMadeOrRevokedOnOneReplicaIsSoOnTheNextCallToAnother(t *testing.T) {
	t.Parallel()
	replicas := startTogether(t, 2, onShared(t), "--pack", shop(t, nil))
	for round := range 6 {
		maker, other := replicas[round%2], replicas[(round+1)%2]
		made, err := maker.access.CreateGrant(t.Context(), &preceptv1.CreateGrantRequest{
			Grant: &preceptv1.Grant{Name: "bot", Roles: []string{"agent"}, Actions: []string{"refund.issue"}},
		})
		if err != nil {
			t.Fatal(err)
		}
		// A decision is checked under the log's lock, and any other call before it starts.
		call := func() error {
			ctx := as(t.Context(), made.GetToken())
			if round < 3 {
				_, err := other.ValidateAction(ctx, refund(0, "1.00 EUR"))
				return err
			}
			_, err := other.access.WhoAmI(ctx, &preceptv1.WhoAmIRequest{})
			return err
		}
		if err := call(); err != nil {
			t.Errorf("the new token: %v", err)
		}
		if _, err := maker.access.RevokeGrant(t.Context(), &preceptv1.RevokeGrantRequest{Name: "bot"}); err != nil {
			t.Fatal(err)
		}
		if err := call(); status.Code(err) != codes.Unauthenticated {
			t.Errorf("the revoked token: %v", err)
		}
	}
}
