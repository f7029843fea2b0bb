package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const now = "2026-06-01"

type build = func(head uint64) ([]store.Record, uint64, error)

// A hookedStore store lets a test step into the next Append.
type hookedStore struct {
	store.Store
	next atomic.Pointer[func(context.Context, build) error]
}

func (h *hookedStore) Append(ctx context.Context, b build) error {
	if hook := h.next.Swap(nil); hook != nil {
		return (*hook)(ctx, b)
	}
	return h.Store.Append(ctx, b)
}

func (h *hookedStore) once(hook func(context.Context, build) error) { h.next.Store(&hook) }

func newHooked(t *testing.T) (*hookedStore, *Tenant) {
	h := &hookedStore{Store: NewStore(t)}
	return h, Open(t, h, now).Refunds(1)
}

func decisions(t *testing.T, tt *Tenant) int {
	t.Helper()
	list, err := tt.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{PageSize: 1000})
	if err != nil {
		t.Fatal(err)
	}
	if res, err := tt.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{}); err != nil || len(res.GetFaults()) > 0 {
		t.Errorf("verify: %v %v", res.GetFaults(), err)
	}
	return len(list.GetDecisions())
}

func TestAFailedAppendGivesNoVerdictAndCountsNothing(t *testing.T) {
	h, tt := newHooked(t)
	h.once(func(ctx context.Context, b build) error {
		return h.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
			_, _, err := b(head)
			return nil, 0, errors.Join(err, store.ErrUnavailable)
		})
	})
	if res, err := tt.ValidateAction(t.Context(), tenant.Admin(), Refund(1, 100)); res != nil || tenant.Code(err) != codes.Unavailable {
		t.Fatalf("got %v, %v", res, err)
	}
	tt.Expect(Refund(1, 100), Allow)
	if n := decisions(t, tt); n != 1 {
		t.Errorf("the log has %d decisions", n)
	}
}

func TestACommitWhoseReplyWasLostCountsOnce(t *testing.T) {
	h, tt := newHooked(t)
	h.once(func(ctx context.Context, b build) error {
		return errors.Join(h.Store.Append(ctx, b), store.ErrUnavailable)
	})
	req := Refund(1, 60)
	req.IdempotencyKey = "k"
	if res, err := tt.ValidateAction(t.Context(), tenant.Admin(), req); res != nil || err == nil {
		t.Fatalf("got %v, %v", res, err)
	}
	tt.Expect(Refund(1, 60), Deny)
	tt.Expect(req, Allow)
	if n := decisions(t, tt); n != 2 {
		t.Errorf("the log has %d decisions", n)
	}
}

func TestACallerWhoCancelsInMidCommitAndRetriesHasOneEntry(t *testing.T) {
	h, tt := newHooked(t)
	ctx, cancel := context.WithCancel(t.Context())
	gone := make(chan struct{})
	h.once(func(ctx context.Context, b build) error {
		return h.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
			defer func() { cancel(); <-gone }()
			return b(head)
		})
	})
	req := Refund(1, 60)
	req.IdempotencyKey = "k"
	res, err := tt.ValidateAction(ctx, tenant.Admin(), req)
	close(gone)
	if res != nil || tenant.Code(err) != codes.Canceled {
		t.Fatalf("got %v, %v", res, err)
	}
	tt.Expect(req, Allow)
	if decisions(t, tt) != 1 {
		t.Error("the retry has an entry of its own")
	}
}

func TestAProposalHearsThatItIsDurableAfterItsCallerHasGone(t *testing.T) {
	s := NewStore(t)
	l, err := ledger.Open(t.Context(), s, graph.New(s, 1<<20), time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	ctx, cancel := context.WithCancel(t.Context())
	gone, durable := make(chan struct{}), make(chan string, 2)
	errs := l.Commit(ctx,
		ledger.Write{Build: func(*ledger.Batch) error { return errors.New("no") }, OnDurable: func() { durable <- "the one that failed" }},
		ledger.Write{Build: func(*ledger.Batch) error { cancel(); <-gone; return nil }, OnDurable: func() { durable <- "the sound one" }})
	close(gone)
	if !errors.Is(errs[1], context.Canceled) || <-durable != "the sound one" {
		t.Errorf("got %v", errs)
	}
}

// Another replica writes between a decision and its commit, and between two builds of one batch.
func TestADecisionWhoseReadsWereOvertakenIsMadeAgain(t *testing.T) {
	for name, overtake := range map[string]func(*Tenant){
		"by a decision": func(other *Tenant) { other.Expect(Refund(1, 60), Allow) },
		"by a fact":     func(other *Tenant) { other.Facts(Hold(1)) },
		"by a large load": func(other *Tenant) {
			lines := []string{Hold(1)}
			for i := range 1500 {
				lines = append(lines, Order(i+2))
			}
			other.Facts(lines...)
		},
		"by a snapshot": func(other *Tenant) { other.Facts(`{"covers":["Order"],"snapshot":true,"source":"erp"}`) },
		"by a policy": func(other *Tenant) {
			other.Pack(RefundSchema, "{policy: stop, version: 1, restricts: ['*'], rules: [{id: all, require: 'false'}]}")
		},
		"by the time of a replica whose clock is ahead": func(other *Tenant) {
			other.SetClock("2026-06-03")
			other.Expect(Refund("unrelated", 1), Deny)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h, tt := newHooked(t)
			tt.Facts(`{"node":"Order/1","props":{"held":true},"valid_from":"2026-06-02","source":"erp"}`)
			other := Open(t, h.Store, now)
			h.once(func(ctx context.Context, b build) error {
				_ = h.Store.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
					_, _, err := b(head)
					return nil, 0, errors.Join(err, errors.New("rolled back"))
				})
				overtake(other)
				return h.Store.Append(ctx, b)
			})
			tt.Expect(Refund(1, 60), Deny)
		})
	}
}

func TestReplicasKeepOneOrder(t *testing.T) {
	s := NewStore(t)
	replicas := []*Tenant{Open(t, s, now).Refunds(1), Open(t, s, "2026-06-01T00:10:00Z"), Open(t, s, "2026-05-31T23:00:00Z")}
	var allowed atomic.Int32
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() {
			res, err := replicas[i%3].ValidateAction(t.Context(), tenant.Admin(), Refund(1, 10))
			if err != nil {
				t.Error(err)
				return
			}
			replicas[(i+1)%3].Replays(res.GetDecisionId())
			if res.GetVerdict() == Allow {
				allowed.Add(1)
			}
		})
	}
	wg.Wait()
	if allowed.Load() != 10 || decisions(t, replicas[2]) != 200 {
		t.Errorf("%d were allowed", allowed.Load())
	}
}

func TestEachOfABatchSeesThoseBeforeIt(t *testing.T) {
	tt, keyed, bad := New(t, now).Refunds(1), Refund(1, 60), Refund(1, 1)
	keyed.IdempotencyKey, bad.At = "k", Time(t, now)
	res, err := tt.ValidateActions(t.Context(), tenant.Admin(), &preceptv1.ValidateActionsRequest{
		Requests: []*preceptv1.ValidateActionRequest{keyed, bad, keyed, Refund(1, 60), Refund(1, 40)},
	})
	var got string
	for _, r := range res.GetResults() {
		got += fmt.Sprint(r.GetResponse().GetRevision(), ":", r.GetResponse().GetVerdict(), ":", codes.Code(r.GetFailure().GetCode()), " ")
	}
	const want = "3:VERDICT_ALLOW:OK 0:VERDICT_UNSPECIFIED:InvalidArgument 3:VERDICT_ALLOW:OK 4:VERDICT_DENY:OK 5:VERDICT_ALLOW:OK "
	if err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func openOn(t *testing.T, fs vfs.FS) *Tenant { return Open(t, storeOn(t, fs), now) }

func TestNoVerdictIsLostWhenUnsyncedWritesAre(t *testing.T) {
	const orders, callers, each = 2500, 8, 40
	fs := vfs.NewCrashableMem()
	ids := make([]any, orders) // enough to be staged in chunks
	for i := range ids {
		ids[i] = i
	}
	tt := openOn(t, fs).Refunds(ids...)

	type crash struct {
		fs       vfs.FS
		received []*preceptv1.ValidateActionResponse
	}
	var mu sync.Mutex
	var received []*preceptv1.ValidateActionResponse
	var crashes []crash
	var wg sync.WaitGroup
	for c := range callers {
		wg.Go(func() {
			for i := range each {
				res, err := tt.ValidateAction(t.Context(), tenant.Admin(), Refund((c*i)%20*100, 30))
				if err != nil {
					t.Error(err)
					return
				}
				mu.Lock()
				if received = append(received, res); len(received)%50 == 1 {
					n := uint64(len(crashes))
					clone := fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: int(n % 2 * 50), RNG: rand.New(rand.NewPCG(n, 1))})
					crashes = append(crashes, crash{clone, received})
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()

	for _, c := range crashes {
		after := openOn(t, c.fs)
		after.SetClock("2026-07-01")
		after.Facts(`{"covers":["Order"],"snapshot":true,"source":"erp"}`, `{"node":"Order/0","props":{"total":"1.00 EUR"},"valid_from":"always","source":"erp"}`)
		after.Pack(RefundSchema, "{policy: refunds, version: 2, valid_from: always, retired: true}")
		for _, res := range c.received {
			got, err := after.GetDecision(t.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: res.GetDecisionId()})
			if err != nil || got.GetDecision().GetVerdict() != res.GetVerdict() {
				t.Fatalf("decision %s came back as %v, %v", res.GetDecisionId(), got, err)
			}
			after.Replays(res.GetDecisionId())
		}
		if n := decisions(t, after); n < len(c.received) {
			t.Errorf("the log has %d decisions, of %d received", n, len(c.received))
		}
	}
}
