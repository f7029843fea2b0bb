package archive_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/backup/archive"
	"github.com/precept-graph/precept/internal/engine/backup/bucket"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	monday, tuesday, wednesday, thursday = "2026-06-01", "2026-06-02", "2026-06-03", "2026-06-04"

	key = "a key for copies that only tests use"
	// small makes a few decisions fill a segment.
	small = 2000
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// A site is where copies are kept. Writes to it can be made to fail.
type site struct {
	bucket.Bucket
	t       *testing.T
	dir     string                                  // for a folder
	onWrite atomic.Pointer[func(name string) error] // it runs first, and its error is the write's
}

func newSite(t *testing.T) *site {
	dir := t.TempDir()
	s := siteAt(t, dir)
	s.dir = dir
	return s
}

func siteAt(t *testing.T, location string) *site {
	b, err := bucket.Open(location)
	must(t, err)
	s := &site{Bucket: b, t: t}
	s.failWrites("no file has this name")
	return s
}

var errWrite = errors.New("the write failed")

// failWrites makes the writes fail of files with a text in their names.
func (s *site) failWrites(text string) {
	s.beforeWrite(func(name string) error {
		if strings.Contains(name, text) {
			return errWrite
		}
		return nil
	})
}

func (s *site) beforeWrite(do func(name string) error) { s.onWrite.Store(&do) }

func (s *site) mend() { s.beforeWrite(func(string) error { return nil }) }

func (s *site) Create(ctx context.Context, name string, data []byte) error {
	if err := (*s.onWrite.Load())(name); err != nil {
		return err
	}
	return s.Bucket.Create(ctx, name, data)
}

func (s *site) Replace(ctx context.Context, name string, data []byte, version string) error {
	if err := (*s.onWrite.Load())("replace " + name); err != nil {
		return err
	}
	return s.Bucket.Replace(ctx, name, data, version)
}

func (s *site) archive() *archive.Archive { return archive.New(s, "default", []byte(key)) }

func (s *site) options() archive.Options {
	return archive.Options{Archive: s.archive(), SegmentBytes: small, Manual: true}
}

// serve opens a tenant that is copied here.
func (s *site) serve(st store.Store, now string) *Tenant {
	s.t.Helper()
	return OpenWith(s.t, st, now, func(o *tenant.Options) { o.Backup = s.options() })
}

// refuses checks that a store cannot be served with this copy.
func (s *site) refuses(st store.Store, text string) {
	s.t.Helper()
	_, err := tenant.Open(s.t.Context(), st, tenant.Options{Backup: s.options()})
	wantError(s.t, err, text)
}

func (s *site) find(number uint64) *archive.Copy {
	s.t.Helper()
	found, err := s.archive().Find(s.t.Context(), number)
	must(s.t, err)
	return found
}

// restore restores a copy into a new store. until may be empty, for its end.
func (s *site) restore(number uint64, until, now string) (store.Store, uint64) {
	s.t.Helper()
	found, to := s.find(number), NewStore(s.t)
	if until != "" {
		must(s.t, found.EndAt(s.t.Context(), at(s.t, until)))
	}
	head, err := found.Restore(s.t.Context(), to, at(s.t, now))
	must(s.t, err)
	return to, head.GetSize()
}

// restoresAs checks that the latest copy gives what a backup of a store does.
func (s *site) restoresAs(original store.Store) {
	s.t.Helper()
	restored, size := s.restore(0, "", thursday)
	wantSame(s.t, contents(s.t, restored, size), contents(s.t, original, headOf(s.t, original)))
}

func wantSame(t *testing.T, got, want map[string]string) {
	t.Helper()
	all := maps.Clone(got)
	maps.Copy(all, want)
	for key := range all {
		if got[key] != want[key] {
			t.Fatalf("the record %q is %q, and should be %q", key, got[key], want[key])
		}
	}
}

func at(t *testing.T, text string) time.Time { return Time(t, text).AsTime() }

func headOf(t *testing.T, s store.Store) uint64 {
	head, err := s.Head(t.Context())
	must(t, err)
	return head
}

// contents returns what a backup of a log's first entries holds, but for the times at which permits lapse.
func contents(t *testing.T, s store.Store, size uint64) map[string]string {
	all := map[string]string{}
	for token, more := "", true; more; more = token != "" {
		page, err := backup.Page(t.Context(), s, size, token)
		must(t, err)
		for _, r := range page.GetRecords() {
			if !strings.HasPrefix(r.GetKey(), record.DuePrefix) {
				all[r.GetKey()] = r.GetLabel() + " " + string(r.GetBody())
			}
		}
		token = page.GetNextPageToken()
	}
	return all
}

// holds reports whether any record of a store has a text.
func holds(t *testing.T, s store.Store, text string) bool {
	for rec, err := range s.Scan(t.Context(), store.Range{}) {
		must(t, err)
		if strings.Contains(string(rec.Body), text) {
			return true
		}
	}
	return false
}

func sync(t *testing.T, tenants ...*Tenant) {
	t.Helper()
	for _, tt := range tenants {
		must(t, tt.SyncCopy(t.Context()))
	}
}

// refund makes some refunds of one euro, each with an idempotency key.
func refund(tt *Tenant, order any, name string, n int) {
	for i := range n {
		req := Refund(order, 1)
		req.IdempotencyKey = fmt.Sprint(name, i)
		tt.Expect(req, Allow)
	}
}

// trade gives a tenant every kind of record. The name of the buyer of order 7 is in a fact, a dated load and a decision.
func trade(tt *Tenant, moreOrders int) *Tenant {
	tt.Refunds(1, 2)
	lines := []string{`{"node":"Order/7","props":{"total":"1.00 EUR","buyer":"Ada Quill"},"valid_from":"always","as_of":"2026-01-01","source":"erp"}`}
	tt.Facts(lines...)
	for i := range moreOrders {
		lines = append(lines, Order(fmt.Sprint("more", i)))
	}
	tt.Facts(lines...)
	tt.Expect(Refund(7, 2), Deny, "Ada Quill")
	refund(tt, 1, "first", 20)
	return tt
}

func eraseAda(t *testing.T, tt *Tenant) {
	t.Helper()
	_, err := tt.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Node: "Order/7"})
	must(t, err)
}

func metric(t *testing.T, tt *Tenant, name string) float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(tt.Metrics()...)
	families, err := registry.Gather()
	must(t, err)
	for _, f := range families {
		if f.GetName() == name {
			return f.GetMetric()[0].GetGauge().GetValue() + f.GetMetric()[0].GetCounter().GetValue()
		}
	}
	t.Fatalf("there is no metric %s", name)
	return 0
}

// dump copies a store as a database's own tools would, with no stop.
func dump(t *testing.T, from store.Store) store.Store {
	to := NewStore(t)
	var recs []store.Record
	for key, content := range contents(t, from, headOf(t, from)) {
		label, body, _ := strings.Cut(content, " ")
		rec, err := record.Relink(store.Record{Key: key, Label: label, Body: []byte(body)})
		must(t, err)
		recs = append(recs, rec)
	}
	size := headOf(t, from)
	must(t, to.Append(t.Context(), func(uint64) ([]store.Record, uint64, error) { return recs, size, nil }))
	return to
}
