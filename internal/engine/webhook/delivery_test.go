package webhook_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// sendAt sets the clock, and waits until all that can be sent by then has been.
func sendAt(t *testing.T, tt *tenanttest.Tenant, now string) {
	t.Helper()
	tt.SetClock(now)
	rig.Check(t, tt.SendEvents(t.Context()))
}

// listenWithStatus is [listen] for a receiver whose answer the test can change.
func listenWithStatus(t *testing.T, tt *tenanttest.Tenant, hook *preceptv1.Webhook, first int32) (*receiver, *atomic.Int32) {
	status := &atomic.Int32{}
	status.Store(first)
	return listen(t, tt, hook, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }), status
}

func (r *receiver) expectNoMore() {
	r.t.Helper()
	if len(r.arrived) > 0 {
		r.t.Errorf("it also got %s", r.next().body)
	}
}

func (r *receiver) skipAll() (count int) {
	for ; len(r.arrived) > 0; count++ {
		r.next()
	}
	return count
}

func openCases(t *testing.T, tt *tenanttest.Tenant, count int) (ids []string) {
	batch := &preceptv1.ValidateActionsRequest{Requests: slices.Repeat([]*preceptv1.ValidateActionRequest{tenanttest.Refund(1, 60)}, count)}
	res, err := tt.ValidateActions(t.Context(), tenant.Admin(), batch)
	rig.Check(t, err)
	for _, one := range res.GetResults() {
		ids = append(ids, one.GetResponse().GetDecisionId())
	}
	return ids
}

func (r *receiver) expectReviews(ids []string) {
	r.t.Helper()
	for _, id := range ids {
		r.expect("review", id)
	}
	r.expectNoMore()
}

func deliveryOf(t *testing.T, tt *tenanttest.Tenant) *preceptv1.WebhookDelivery {
	res, err := tt.GetAccess(t.Context(), tenant.Admin(), nil)
	rig.Check(t, err)
	return res.GetWebhooks()[0].GetDelivery()
}

func deliveryKeys(t *testing.T, s store.Store) (keys []string) {
	for rec, err := range s.Scan(t.Context(), store.Prefix(record.DeliveryPrefix)) {
		rig.Check(t, err)
		keys = append(keys, rec.Key)
	}
	return keys
}

func TestAReceiversDayOff(t *testing.T) {
	tt := newShop(t)
	r, status := listenWithStatus(t, tt, &preceptv1.Webhook{Name: "ops"}, http.StatusBadGateway)
	ids := openCases(t, tt, 300)
	for hour := range 24 {
		sendAt(t, tt, fmt.Sprintf("%sT%02d:00:00Z", today, hour))
		sendAt(t, tt, fmt.Sprintf("%sT%02d:00:00.5Z", today, hour))
		r.expectReviews(ids[:1])
	}
	d := deliveryOf(t, tenanttest.Open(t, tt.Store, today+"T23:00:00Z"))
	if !d.GetFailing() || d.GetLag().AsDuration() != 23*time.Hour || !strings.Contains(d.GetLastError(), "502") {
		t.Errorf("another replica shows %v", d)
	}
	status.Store(http.StatusNoContent)
	sendAt(t, tt, "2026-03-02")
	r.expectReviews(ids)
	if d := deliveryOf(t, tt); d.GetFailing() || d.GetLag().AsDuration() != 0 {
		t.Errorf("afterwards it shows %v", d)
	}
}

// A oneWriterStore makes one write at a time, as a store with few connections may.
type oneWriterStore struct {
	store.Store
	turn chan struct{}
}

func (s oneWriterStore) inTurn(write func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return write()
	case <-time.After(10 * time.Second):
		return store.ErrUnavailable
	}
}

func (s oneWriterStore) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	return s.inTurn(func() error { return s.Store.Append(ctx, build) })
}

func (s oneWriterStore) Stage(ctx context.Context, recs []store.Record) error {
	return s.inTurn(func() error { return s.Store.Stage(ctx, recs) })
}

func TestNoWriteWaitsForAnotherWithinIt(t *testing.T) {
	tt := withCases(tenanttest.Open(t, oneWriterStore{tenanttest.NewStore(t), make(chan struct{}, 1)}, today))
	r, _ := listenWithStatus(t, tt, &preceptv1.Webhook{Name: "ops"}, http.StatusNoContent)
	ids := openCases(t, tt, 2)
	sendAt(t, tt, today)
	r.expectReviews(ids)
}

// A cutStore is a replica's way to the store, which can be cut for good.
type cutStore struct {
	store.Store
	isCut *atomic.Bool
}

func (s cutStore) Head(ctx context.Context) (uint64, error) {
	if s.isCut.Load() {
		return 0, store.ErrUnavailable
	}
	return s.Store.Head(ctx)
}

func (s cutStore) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	if s.isCut.Load() {
		return store.ErrUnavailable
	}
	return s.Store.Append(ctx, build)
}

func (s cutStore) Stage(ctx context.Context, recs []store.Record) error {
	if s.isCut.Load() {
		return store.ErrUnavailable
	}
	return s.Store.Stage(ctx, recs)
}

func TestAnotherReplicaTakesOverFromADeadOne(t *testing.T) {
	shared, isDead := tenanttest.NewStore(t), &atomic.Bool{}
	a := withCases(tenanttest.Open(t, cutStore{shared, isDead}, today))
	var count atomic.Int32
	died := make(chan struct{})
	r := listen(t, a, &preceptv1.Webhook{Name: "ops"}, func(http.ResponseWriter, *http.Request) {
		if count.Add(1) == 3 { // with the lease in hand, and before it can note the delivery
			isDead.Store(true)
			close(died)
		}
	})
	ids := openCases(t, a, 5)
	<-died
	b := tenanttest.Open(t, shared, today)
	sendAt(t, b, today+"T00:00:14Z")
	r.expectReviews(ids[:3])
	sendAt(t, b, today+"T00:00:15Z")
	r.expectReviews(ids[2:])
	if keys := deliveryKeys(t, shared); len(keys) != 1 {
		t.Errorf("these records are left: %v", keys)
	}
}

func TestReplicasSendEachEventOnceAndInOrder(t *testing.T) {
	a := newShop(t)
	r := listen(t, a, &preceptv1.Webhook{Name: "ops"}, nil)
	replicas := []*tenanttest.Tenant{a, tenanttest.Open(t, a.Store, today), tenanttest.Open(t, a.Store, today)}
	var ids []string
	var sending sync.WaitGroup
	for i := range 30 {
		ids = append(ids, openCases(t, replicas[i%3], 2)...)
		sending.Go(func() { _ = replicas[i%3].SendEvents(t.Context()) }) // a failure would show as a missing event
	}
	sending.Wait()
	r.expectReviews(ids)
}

func TestAPoisonedEventIsSetAsideAndKept(t *testing.T) {
	for status, triesAt := range map[int][]string{
		http.StatusBadRequest:          {today + "T00:00:01Z", today + "T00:00:03Z"},
		http.StatusInternalServerError: {"2026-03-03", "2026-03-05"},
	} {
		tt := newShop(t)
		var failures atomic.Int32
		r := listen(t, tt, &preceptv1.Webhook{Name: "ops"}, func(w http.ResponseWriter, _ *http.Request) {
			if failures.Add(1) <= 3 {
				w.WriteHeader(status)
			}
		})
		ids := openCases(t, tt, 3)
		for _, now := range append([]string{today}, triesAt...) {
			sendAt(t, tt, now)
		}
		r.expectReviews([]string{ids[0], ids[0], ids[0], ids[1], ids[2]})
		if d := deliveryOf(t, tt); d.GetSetAside() != 1 || !strings.Contains(d.GetLastError(), ids[0]) {
			t.Errorf("%d: it shows %v", status, d)
		}
		sendAt(t, tt, "2026-03-06")
		r.expectReviews(ids[:1])
		if d := deliveryOf(t, tt); d.GetSetAside() != 0 {
			t.Errorf("%d: it shows %v", status, d)
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	tt := newShop(t)
	r := listen(t, tt, &preceptv1.Webhook{Name: "ops"}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	ids := openCases(t, tt, 1)
	for _, now := range []string{today, today + "T00:09:59Z", today + "T00:10:00Z"} {
		sendAt(t, tt, now)
	}
	r.expectReviews([]string{ids[0], ids[0]})
}

func TestChangingAndRemovingAWebhook(t *testing.T) {
	tt := newShop(t)
	old, _ := listenWithStatus(t, tt, &preceptv1.Webhook{Name: "ops", Events: []string{"review"}}, http.StatusNotFound)
	ids := openCases(t, tt, 2)
	tt.Ask(tenanttest.Refund(2, 10)) // a floor, from before they were asked for
	sendAt(t, tt, today)
	old.expectReviews(ids[:1])
	moved, status := listenWithStatus(t, tt, &preceptv1.Webhook{Name: "ops"}, http.StatusOK)
	sendAt(t, tt, today)
	moved.expectReviews(ids)

	status.Store(http.StatusNotFound)
	openCases(t, tt, 1)
	set(t, tt, &preceptv1.Webhook{Name: "ops"})
	anew := listen(t, tt, &preceptv1.Webhook{Name: "ops"}, nil)
	sendAt(t, tt, "2026-03-02")
	anew.expectNoMore()
	if keys := deliveryKeys(t, tt.Store); len(keys) > 0 {
		t.Errorf("these records are left: %v", keys)
	}
}

func TestAllowsAndIdlenessWriteNothing(t *testing.T) {
	tt := newShop(t)
	listen(t, tt, &preceptv1.Webhook{Name: "ops", Events: []string{"review", "floor", "denials", "answer", "policy"}}, nil)
	openCases(t, tt, 1)
	sendAt(t, tt, today)
	before := deliveryKeys(t, tt.Store)
	tt.Expect(tenanttest.Refund(1, 10), tenanttest.Allow)
	sendAt(t, tt, "2026-03-02")
	sendAt(t, tenanttest.Open(t, tt.Store, today), "2026-03-03")
	if after := deliveryKeys(t, tt.Store); len(before) != 1 || !slices.Equal(before, after) {
		t.Errorf("the records were %v, and are %v", before, after)
	}
}

func TestARestoredTenantGoesOnWhereItsBackupWas(t *testing.T) {
	tt := newShop(t)
	r, status := listenWithStatus(t, tt, &preceptv1.Webhook{Name: "ops"}, http.StatusOK)
	openCases(t, tt, 2)
	sendAt(t, tt, today)
	status.Store(http.StatusBadGateway)
	unsent := openCases(t, tt, 2)
	sendAt(t, tt, today)
	r.skipAll()
	status.Store(http.StatusOK)
	copied := tenanttest.NewStore(t)
	_, err := backup.Copy(t.Context(), copied, "the store", tt.Store, tenanttest.Time(t, today).AsTime())
	rig.Check(t, err)
	sendAt(t, tenanttest.Open(t, copied, today), "2026-03-02")
	r.expectReviews(unsent)
}

func TestAWebhookOfFormat5GetsNoHistory(t *testing.T) {
	tt := newShop(t)
	r := listen(t, tenanttest.New(t, today), &preceptv1.Webhook{Name: "elsewhere"}, nil)
	rig.Check(t, tt.Close()) // as for an upgrade
	hook := &storedv1.Webhook{Name: "ops", Url: r.url, Events: []string{"review"}, Burst: 10, BurstWindow: time.Minute.Microseconds()}
	entries := []*storedv1.Entry{
		{Actor: "admin", Kind: &storedv1.Entry_Webhook{Webhook: hook}},
		{Actor: "bot", Kind: &storedv1.Entry_Decision{Decision: &storedv1.Decision{
			Request: &storedv1.Request{Action: "refund"}, Verdict: storedv1.Verdict_VERDICT_REVIEW,
			Reasons: []*storedv1.Reason{{Code: storedv1.Code_CODE_ABOUT_UNKNOWN}},
		}}},
	}
	rig.Check(t, tt.Store.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		tree, last, err := ledger.ReadTree(t.Context(), tt.Store, head)
		rig.Check(t, err)
		var batch record.WriteBatch
		for _, e := range entries {
			prepared, err := record.Prepare(e)
			rig.Check(t, err)
			prepared.AppendTo(&batch, tree.Size()+1, last.GetTime(), tree.Append)
		}
		return batch.Records, tree.Size(), nil
	}))
	upgraded := tenanttest.Open(t, tt.Store, today)
	r.expectReviews(openCases(t, upgraded, 1))
}
