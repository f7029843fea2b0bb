package backup_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	now = "2026-06-01"
	// twoPages is a number of orders that one page does not hold.
	twoPages = 2100
)

type page = preceptv1.ExportRecordsResponse

// A recorder remembers each record that its store holds, with the links that no read returns.
type recorder struct {
	store.Store
	mu   sync.Mutex
	held map[string]string
}

func recording(s store.Store) *recorder { return &recorder{Store: s, held: map[string]string{}} }

func (r *recorder) note(recs []store.Record, purged []string, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rec := range recs {
		r.held[rec.Key] = fmt.Sprintf("%s %x %q", rec.Label, rec.Body, rec.Links)
	}
	for _, key := range purged {
		delete(r.held, key)
	}
	return err
}

func (r *recorder) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	var recs []store.Record
	err := r.Store.Append(ctx, func(head uint64) (_ []store.Record, _ uint64, err error) {
		recs, head, err = build(head)
		return recs, head, err
	})
	return r.note(recs, nil, err)
}

func (r *recorder) Stage(ctx context.Context, recs []store.Record) error {
	return r.note(recs, nil, r.Store.Stage(ctx, recs))
}

func (r *recorder) Purge(ctx context.Context, keys []string) error {
	return r.note(nil, keys, r.Store.Purge(ctx, keys))
}

func orders(prefix string, n int) (lines []string) {
	for i := range n {
		lines = append(lines, Order(fmt.Sprint(prefix, i)))
	}
	return lines
}

// shop returns a tenant with every kind of record, where 60 EUR of order 1 were refunded.
func shop(t *testing.T, s store.Store, moreOrders int) *Tenant {
	tt := Open(t, s, now).Refunds(1, 2)
	tt.Pack(RefundSchema+`edges: {replaces: {from: Order, to: Order}}`, strings.Replace(RefundPolicy, "version: 1", "version: 2\nvalid_from: 2026-01-01", 1))
	tt.Facts(append(orders("more", moreOrders), `{"edge":"replaces","from":"Order/2","to":"Order/1","source":"erp"}`)...)
	tt.Facts(`{"node":"Order/3","props":{"total":"1.00 EUR"},"as_of":"2026-01-01","source":"erp"}`) // dated, so it gets a pointer
	keyed := Refund(1, 60)
	keyed.IdempotencyKey = "first"
	tt.Expect(keyed, Allow)
	tt.Expect(Refund(1, 60), Deny, "Buyer 1")
	return tt
}

// backUp returns a backup, and shows each page to a function, which may be nil, before it is written.
func backUp(t *testing.T, tt *Tenant, onPage func(*page)) ([]byte, *preceptv1.TreeHead) {
	t.Helper()
	var file bytes.Buffer
	head, err := backup.Write(&file, func(token string) (*page, error) {
		p, err := tt.ExportRecords(t.Context(), tenant.Admin(), &preceptv1.ExportRecordsRequest{PageToken: token})
		if err == nil && onPage != nil {
			onPage(p)
		}
		return p, err
	})
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), head
}

func restore(t *testing.T, s store.Store, file []byte, want *preceptv1.TreeHead) {
	t.Helper()
	if head, err := backup.Restore(t.Context(), s, "the file", bytes.NewReader(file), Time(t, now).AsTime()); err != nil || !proto.Equal(head, want) {
		t.Fatalf("restored %v, %v; want %v", head, err, want)
	}
}

// state returns a store's head and keys.
func state(t *testing.T, s store.Store) (head uint64, keys []string) {
	t.Helper()
	for rec, err := range s.Scan(t.Context(), store.Range{}) {
		keys = append(keys, rec.Key)
		if err != nil {
			t.Fatal(err)
		}
	}
	err := s.Append(t.Context(), func(h uint64) ([]store.Record, uint64, error) {
		head = h
		return nil, h, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return head, keys
}

func TestABackupIsOneStateWhateverIsWrittenBetweenItsPages(t *testing.T) {
	from, to := recording(NewStore(t)), recording(NewStore(t))
	tt := shop(t, from, twoPages)
	want, pages := maps.Clone(from.held), 0
	maps.DeleteFunc(want, func(key, _ string) bool { return strings.HasPrefix(key, record.TouchedPrefix) }) // only caches need them
	file, head := backUp(t, tt, func(*page) {
		// These add records both before and after the place that the backup has reached.
		pages++
		keyed := Refund(1, 1)
		keyed.IdempotencyKey = fmt.Sprint("later", pages)
		tt.Expect(keyed, Allow)
		tt.Facts(Hold(2), Order(fmt.Sprint("a", pages)), Order(fmt.Sprint("z", pages)))
		tt.Pack(RefundSchema, fmt.Sprintf("{policy: later%d, version: 1, permits: [note]}", pages))
		if _, err := tt.UploadChunk(t.Context(), tenant.Admin(), &preceptv1.UploadChunkRequest{Data: []byte("x")}); err != nil {
			t.Fatal(err)
		}
	})
	restore(t, to, file, head)
	delete(to.held, record.EntryKey(head.GetSize()+1))
	delete(to.held, record.EntryKey(head.GetSize()+2))
	if pages < 2 || !maps.Equal(to.held, want) {
		t.Errorf("%d pages gave %d records, which are not the %d that there were", pages, len(to.held), len(want))
	}
	restored := Open(t, to, now).Resume()
	restored.Expect(Refund(2, 100), Allow)
	restored.Expect(Refund(1, 41), Deny, "Buyer 1")
	restored.Expect(Refund(1, 40), Allow)
}

func TestAPageTokenMustBeOneThatWasGiven(t *testing.T) {
	tt := New(t, now).Refunds(1)
	for _, token := range []string{"x", "-1.", "1.!", "999."} {
		if _, err := tt.ExportRecords(t.Context(), tenant.Admin(), &preceptv1.ExportRecordsRequest{PageToken: token}); tenant.Code(err) != codes.InvalidArgument {
			t.Errorf("%q gave %v", token, err)
		}
	}
}

func TestABadFileIsRefusedAndLeavesNothing(t *testing.T) {
	tt := shop(t, InMemory(t), 0)
	good, head := backUp(t, tt, nil)
	edited := func(edit func(*page)) []byte {
		file, _ := backUp(t, tt, edit)
		return file
	}
	without := func(label string) []byte {
		return edited(func(p *page) {
			i := slices.IndexFunc(p.Records, func(r *preceptv1.StoredRecord) bool { return r.GetLabel() == label })
			p.Records = slices.Delete(p.Records, i, i+1)
		})
	}
	flipped := func(i int) []byte { return slices.Concat(good[:i], []byte{good[i] ^ 1}, good[i+1:]) }
	var foreign bytes.Buffer
	w := gzip.NewWriter(&foreign)
	if _, err := io.WriteString(w, "some other archive\n"); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	tt.Expect(Refund(2, 1), Allow) // so the edited files have an entry that the good one lacks

	s := NewStore(t)
	for _, bad := range []struct {
		name string
		file []byte
		want string
	}{
		{"empty", nil, "is not a backup"},
		{"text", []byte(Order(1)), "is not a backup"},
		{"another archive", foreign.Bytes(), "is not a backup"},
		{"cut in half", good[:len(good)/2], "damaged or cut short"},
		{"without its last byte", good[:len(good)-1], "damaged or cut short"},
		{"with a wrong checksum", flipped(len(good) - 6), "damaged or cut short"},
		{"with a flipped bit", flipped(len(good) / 2), "the file"},
		{"twice over", slices.Concat(good, good), "damaged or cut short"},
		{"of a newer format", edited(func(p *page) { p.Format = 99 }), "the file holds data in format version 99"},
		{"of an unreleased format", edited(func(p *page) { p.Format = 4 }), "format version 4, which was never released"},
		{"with another root", edited(func(p *page) { p.Head.Root = strings.Repeat("0", 64) }), "does not verify"},
		{"without an entry", without(record.LabelDecision), "does not verify"},
		{"without a fact", without(record.LabelFact), "does not verify"},
		{"with an entry past its head", edited(func(p *page) { p.Head = head }), "the file is damaged"},
		{"with an unknown label", edited(func(p *page) { p.Records[0].Label = "Other" }), "the file is damaged"},
	} {
		if _, err := backup.Restore(t.Context(), s, "the file", bytes.NewReader(bad.file), Time(t, now).AsTime()); err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("%s: got %v, want %q", bad.name, err, bad.want)
		}
		if head, keys := state(t, s); head != 0 || len(keys) > 0 {
			t.Fatalf("%s: it left %d records, and the head at %d", bad.name, len(keys), head)
		}
	}
	restore(t, s, good, head)
}

func TestARestoreReplacesNoLog(t *testing.T) {
	file, _ := backUp(t, shop(t, InMemory(t), 0), nil)
	tt := New(t, now).Refunds(7)
	head, keys := state(t, tt.Store)
	_, err := backup.Restore(t.Context(), tt.Store, "the file", bytes.NewReader(file), Time(t, now).AsTime())
	if headAfter, keysAfter := state(t, tt.Store); err == nil || !strings.Contains(err.Error(), "already has") || headAfter != head || !slices.Equal(keysAfter, keys) {
		t.Errorf("got %v, and the head moved from %d to %d", err, head, headAfter)
	}
	tt.Expect(Refund(7, 1), Allow)
}

// An interruptedStore calls a function before each Append or Stage. If that fails, so does the call.
type interruptedStore struct {
	store.Store
	before func() error
}

func (s interruptedStore) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	if err := s.before(); err != nil {
		return err
	}
	return s.Store.Append(ctx, build)
}

func (s interruptedStore) Stage(ctx context.Context, recs []store.Record) error {
	if err := s.before(); err != nil {
		return err
	}
	return s.Store.Stage(ctx, recs)
}

// at returns a function that runs another at its nth call, and from then on returns that one's error.
func at(n int, do func() error) func() error {
	var err error
	return func() error {
		n--
		if n == 0 {
			err = do()
		}
		return err
	}
}

func TestARestoreThatWasCutShortKeepsServersOffUntilItIsRunAgain(t *testing.T) {
	file, head := backUp(t, shop(t, InMemory(t), 300), nil)
	killed := errors.New("killed")
	for step, partial := 2, false; ; step++ {
		s := NewStore(t)
		_, err := backup.Restore(t.Context(), interruptedStore{s, at(step, func() error { return killed })}, "the file", bytes.NewReader(file), Time(t, now).AsTime())
		if err == nil && partial {
			return
		} else if !errors.Is(err, killed) {
			t.Fatalf("step %d: %v", step, err)
		}
		_, keys := state(t, s)
		partial = partial || len(keys) > 0
		if _, err := tenant.Open(t.Context(), s, tenant.Options{}); err == nil || !strings.Contains(err.Error(), "being restored") {
			t.Fatalf("step %d: opening the tenant gave %v", step, err)
		}
		restore(t, s, file, head)
		Open(t, s, now).Resume().Expect(Refund(1, 41), Deny, "Buyer 1")
	}
}

func TestARestoreThatWasTakenOverChangesNothingMore(t *testing.T) {
	slow, _ := backUp(t, shop(t, InMemory(t), 300), nil)
	other := recording(InMemory(t))
	file, head := backUp(t, Open(t, other, now).Refunds(7), nil)
	want := append(slices.Collect(maps.Keys(other.held)), record.EntryKey(head.GetSize()+1), record.EntryKey(head.GetSize()+2))
	slices.Sort(want)
	for step := 2; ; step++ {
		s, overtaken := NewStore(t), false
		_, err := backup.Restore(t.Context(), interruptedStore{s, at(step, func() error {
			overtaken = true
			restore(t, s, file, head)
			return nil
		})}, "the file", bytes.NewReader(slow), Time(t, now).AsTime())
		if !overtaken && step > 4 && err == nil {
			return
		} else if err == nil || !strings.Contains(err.Error(), "another restore") {
			t.Fatalf("step %d: got %v", step, err)
		}
		if size, keys := state(t, s); size != head.GetSize()+2 || !slices.Equal(keys, want) {
			t.Fatalf("step %d: the tenant has %d records and the head %d; want %d and %d", step, len(keys), size, len(want), head.GetSize()+2)
		}
	}
}
