package live

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// metric returns the sum of a counter's series.
func (s *shop) metric(name string) (sum float64) {
	s.t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(s.Metrics()...)
	families, err := registry.Gather()
	s.must(err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == name {
				sum += m.GetCounter().GetValue()
			}
		}
	}
	return sum
}

// verdict decides a request from any goroutine.
func (s *shop) verdict(req *preceptv1.ValidateActionRequest) preceptv1.Verdict {
	req.OmitTrace = true
	res, err := s.ValidateAction(s.t.Context(), tenant.Admin(), req)
	if err != nil {
		s.t.Error(err)
	}
	return res.GetVerdict()
}

// meanwhile repeats some jobs, each on its own, until stop is called.
func meanwhile(jobs ...func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() {
			for ctx.Err() == nil {
				job()
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (s *shop) exec(statement string) {
	if _, err := s.db.SQL.ExecContext(s.t.Context(), statement); err != nil {
		s.t.Error(err)
	}
}

func TestNoVerdictRestsOnARowFromBeforeItsRequest(t *testing.T) {
	rounds := 20
	if tenanttest.FullRun() && !tenanttest.OnSharedStore() {
		rounds = 500
	}
	onEachDatabase(t, func(s *shop) {
		// Other callers ask about the same orders, so that there are reads under way to be wrongly shared.
		defer meanwhile(func() { s.verdict(dry(refund(1, 1))) }, func() { s.verdict(dry(refund(3, 1))) })()
		var writers sync.WaitGroup
		for _, order := range []int{1, 3} {
			writers.Go(func() {
				for i := range rounds {
					status, want := "cancelled", deny
					if i%2 == 1 {
						status, want = "paid", allow
					}
					s.exec(fmt.Sprintf("update orders set status = '%s' where id = %d", status, order))
					if got := s.verdict(dry(refund(order, 1))); got != want {
						s.t.Errorf("round %d: a %s order got %v", i, status, got)
					}
				}
			})
		}
		writers.Wait()
	})
}

func TestAllOfADecisionsQueriesSeeOneSnapshot(t *testing.T) {
	onEachDatabase(t, func(s *shop) {
		s.db.Exec("update customers set boss = 8 where id = 7")
		s.rule("o.placed_by.balance + o.placed_by.reports_to.balance == 100", allow) // in three rounds
		defer meanwhile(func() { s.exec("update customers set balance = balance + (case id when 7 then -1 else 1 end)") })()
		for range 50 {
			s.Expect(check(1), allow)
		}
	})
}

func TestDecisionsShareReadsThatBeganAfterTheyArrived(t *testing.T) {
	const callers = 1000
	var calls, underWay, most atomic.Int64
	s := withScores(t, "", func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		most.Store(max(most.Load(), underWay.Add(1)))
		defer underWay.Add(-1)
		time.Sleep(20 * time.Millisecond)
		_, _ = fmt.Fprintf(w, `{"id":%q,"points":1}`, r.URL.Path[1:])
	})
	_, err := s.TryPack(map[string]string{
		"schema.yaml": "{pack: scores, actions: {rate: {effect: read, args: {score: Score}}}}", "policies/p.yaml": "{policy: rate, version: 1, permits: [rate]}",
	})
	s.must(err)
	flood := func(n int, id func(int) int) {
		calls.Store(0)
		var all sync.WaitGroup
		for i := range n {
			all.Go(func() {
				if got := s.verdict(&preceptv1.ValidateActionRequest{Action: "rate", ArgsJson: fmt.Sprintf(`{"score":"%d"}`, id(i))}); got != allow {
					t.Errorf("got %v", got)
				}
			})
		}
		all.Wait()
	}
	flood(callers, func(int) int { return 7 })
	if calls.Load() > callers/4 {
		t.Errorf("%d decisions on one node made %d calls", callers, calls.Load())
	}
	flood(64, func(i int) int { return i })
	if most.Load() > 8 {
		t.Errorf("%d calls were under way at once", most.Load())
	}
	s.verifies()
}

func TestRacingToolsNeverOverdraw(t *testing.T) {
	s := newShop(t, "")
	replicas := []*shop{s, s.replica(s.file), s.replica(s.file)}
	var allows atomic.Int64
	var all sync.WaitGroup
	for i := range 90 {
		all.Go(func() {
			res, err := replicas[i%3].ValidateAction(t.Context(), tenant.Admin(), withdraw(10))
			if err != nil {
				t.Error(err)
				return
			}
			if res.GetVerdict() == allow {
				allows.Add(1)
				s.exec("update customers set balance = balance - 10 where id = 7")
				replicas[(i+1)%3].succeeded(res, "")
			}
			replicas[i%3].Replays(res.GetDecisionId())
		})
	}
	all.Wait()
	if left := 100 - 10*int(allows.Load()); left < 0 {
		t.Errorf("%d withdrawals were allowed", allows.Load())
	} else {
		s.Expect(dry(withdraw(left)), allow)
		s.Expect(dry(withdraw(left+1)), deny)
	}
}
