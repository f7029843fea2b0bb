package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// eventually waits for a condition, far longer than it should take.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// keepDoing has some workers repeat a step until the returned function is called, or the test ends.
func keepDoing(t *testing.T, workers int, step func(worker int)) (stop func()) {
	var stopped atomic.Bool
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			for !stopped.Load() && !t.Failed() {
				step(worker)
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		working.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// head returns the head of a log that must verify.
func (s *server) head() *preceptv1.TreeHead {
	s.t.Helper()
	res, err := s.VerifyLog(s.t.Context(), &preceptv1.VerifyLogRequest{})
	if err != nil || len(res.GetFaults()) > 0 {
		s.t.Fatal(res, err)
	}
	return res.GetHead()
}

func TestSharedNoReplicaStarves(t *testing.T) {
	t.Parallel()
	const busyCallers, quietCalls = 32, 40
	replicas := startTogether(t, 3, onShared(t), "--pack", shop(t, nil))
	var mu sync.Mutex
	var latencies [3][]time.Duration
	ask := func(replica int) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		if _, err := replicas[replica].ValidateAction(ctx, refund(0, "1.00 EUR")); err != nil {
			t.Errorf("replica %d: %v", replica, err)
		}
		mu.Lock()
		defer mu.Unlock()
		latencies[replica] = append(latencies[replica], time.Since(began))
	}
	stop := keepDoing(t, busyCallers, func(worker int) { ask(worker % 2) })
	for i := 0; i < quietCalls && !t.Failed(); i++ {
		ask(2)
	}
	stop()
	for replica, all := range latencies {
		if len(all) < quietCalls {
			t.Fatalf("replica %d made only %d decisions", replica, len(all))
		}
		slices.Sort(all)
		t.Logf("replica %d: %d decisions, median %v, worst %v", replica, len(all), all[len(all)/2], all[len(all)-1])
	}
}

func TestSharedWhatOneReplicaAcknowledgedGovernsTheOthers(t *testing.T) {
	t.Parallel()
	replicas := startTogether(t, 3, onShared(t), "--pack", shop(t, nil))
	for round, writer := range replicas {
		// Each answer also leaves the order in that replica's cache for the next change.
		expect := func(maxEuros int) {
			t.Helper()
			for i := range replicas {
				s := replicas[(round+1+i)%len(replicas)]
				s.expect(0, fmt.Sprintf("%d.01 EUR", maxEuros), deny)
				s.expect(0, fmt.Sprintf("%d.00 EUR", maxEuros), allow)
			}
		}
		maxEuros := 100 - 20*round
		expect(maxEuros)
		writer.must("load", factsFile(t, orders(1, fmt.Sprintf("%d.00 EUR", maxEuros-10))))
		expect(maxEuros - 10)
		limit := strings.NewReplacer("version: 1", fmt.Sprint("version: ", round+1), "2020-01-01", fmt.Sprint(2020+round, "-01-01"), "5.00", fmt.Sprint(maxEuros-20, ".00"))
		writer.must("load", files{"schema.yaml": shopSchema, "policies/cap.yaml": limit.Replace(capPolicy)}.write(t))
		expect(maxEuros - 20)
	}
}

func TestSharedReplicasWhoseClocksDifferFollowEachOther(t *testing.T) {
	t.Parallel()
	for name, clock := range map[string]string{"behind": "2026-06-01T11:00:00Z", "ahead": "2026-06-01T13:00:00Z"} {
		t.Run(name, func(t *testing.T) {
			tenant := tenanttest.NewName()
			open := func(now string) *tenanttest.Tenant {
				return tenanttest.Open(t, tenanttest.Connect(t, sharedURL(t)).Tenant(tenant), now)
			}
			writer, reader := open("2026-06-01T12:00:00Z").Refunds(1, 2), open(clock)
			// Before each change both clocks move on, so the log's time is never already that of the change.
			tick := func(minute int) {
				writer.SetClock(fmt.Sprintf("2026-06-01T12:%02d:00Z", minute))
				reader.SetClock(strings.Replace(clock, ":00:", fmt.Sprintf(":%02d:", minute), 1))
			}
			reader.Expect(tenanttest.Refund(1, 10), allow)
			tick(1)
			writer.Facts(tenanttest.Hold(1))
			reader.Expect(tenanttest.Refund(1, 10), deny, "refunds#hold")

			reader.Expect(tenanttest.Refund(2, 10), allow)
			tick(2)
			writer.Expect(tenanttest.Refund(2, 80), allow)
			reader.Expect(tenanttest.Refund(2, 11), deny, "refunds#within-total")

			tick(3)
			writer.Pack(tenanttest.RefundSchema,
				`{policy: freeze, version: 1, valid_from: "2026-06-01T12:03:00Z", restricts: [refund], rules: [{id: all, require: "false"}]}`)
			reader.Expect(tenanttest.Refund(2, 1), deny, "freeze#all")
		})
	}
}

func TestSharedReplicasThatStartTogetherLoadTheirPackOnce(t *testing.T) {
	t.Parallel()
	const facts = 2500 // enough to be staged, so that the replicas that lose must purge theirs
	pack := shop(t, files{"facts/orders.jsonl": orders(facts, "100.00 EUR")})
	want := start(t, embedded(t), "--pack", pack).head().GetSize()
	replicas := startTogether(t, 3, onShared(t), "--pack", pack)
	res, err := replicas[0].VerifyLog(t.Context(), &preceptv1.VerifyLogRequest{})
	if err != nil || len(res.GetFaults()) > 0 || res.GetHead().GetSize() != want || res.GetFacts() != facts {
		t.Errorf("got %v, %v; want %d revisions and %d facts", res, err, want, facts)
	}
	for _, s := range replicas {
		s.expect(facts-1, "100.00 EUR", allow)
	}
}
