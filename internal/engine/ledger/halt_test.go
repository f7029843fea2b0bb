package ledger_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A failoverStore is an address behind which one store can take the place of another.
type failoverStore struct{ current atomic.Pointer[store.Store] }

func (f *failoverStore) now() store.Store { return *f.current.Load() }

func (f *failoverStore) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	return f.now().Get(ctx, keys)
}

func (f *failoverStore) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	return f.now().Scan(ctx, ranges...)
}

func (f *failoverStore) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	return f.now().Linked(ctx, typ, to, r)
}

func (f *failoverStore) Head(ctx context.Context) (uint64, error)  { return f.now().Head(ctx) }
func (f *failoverStore) Append(ctx context.Context, b build) error { return f.now().Append(ctx, b) }

func (f *failoverStore) Stage(ctx context.Context, recs []store.Record) error {
	return f.now().Stage(ctx, recs)
}

func (f *failoverStore) Purge(ctx context.Context, keys []string) error {
	return f.now().Purge(ctx, keys)
}

func storeOn(t *testing.T, fs vfs.FS) store.Store {
	db, err := embedded.OpenFS(fs, "data")
	if err != nil {
		t.Fatal(err)
	}
	CloseAfter(t, db)
	return db.Tenant("t")
}

func expectHalted(t *testing.T, tt *Tenant, cause error) {
	t.Helper()
	_, writeErr := tt.ValidateAction(t.Context(), tenant.Admin(), Refund(1, 1))
	_, readErr := tt.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{})
	for _, err := range []error{writeErr, readErr, tt.Ready(t.Context())} {
		if !errors.Is(err, cause) || tenant.Code(err) != codes.Unavailable {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
}

func TestAReplicaThatKnewLostEntriesStopsTheTenantForAll(t *testing.T) {
	for name, c := range map[string]struct {
		othersWrite int
		readsFirst  bool
	}{"shorter, on a write": {0, false}, "shorter, on a read": {0, true}, "longer, on a write": {3, false}, "longer, on a read": {3, true}} {
		t.Run(name, func(t *testing.T) {
			fs, address := vfs.NewCrashableMem(), &failoverStore{}
			primary := storeOn(t, fs)
			address.current.Store(&primary)
			knowing := Open(t, address, now).Refunds(1, 2)
			standby := storeOn(t, fs.CrashClone(vfs.CrashCloneCfg{}))
			knowing.Expect(Refund(1, 100), Allow)

			unaware := Open(t, standby, now)
			for range c.othersWrite {
				unaware.Expect(Refund(2, 1), Allow)
			}
			address.current.Store(&standby)
			if c.readsFirst && knowing.Ready(t.Context()) == nil {
				t.Error("it is ready")
			}
			expectHalted(t, knowing, store.ErrLostEntries)

			for deadline := time.Now().Add(time.Minute); unaware.RestoreNotice() == ""; time.Sleep(time.Millisecond) {
				if err := unaware.Ready(t.Context()); err != nil || time.Now().After(deadline) {
					t.Fatal("no stop was written", err)
				}
			}
			if res := unaware.Expect(Refund(1, 100), Deny); !strings.Contains(res.String(), "had lost entries") {
				t.Errorf("the verdict does not say why: %v", res)
			}
			decisions(t, unaware)
			expectHalted(t, knowing, store.ErrLostEntries) // though the log is now longer than the one that it knew
		})
	}
}

func TestAReplicaStopsServingAtAnEntryThatItCannotRead(t *testing.T) {
	tt := New(t, now).Refunds(1)
	err := tt.Store.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		tree, last, err := ledger.ReadTree(t.Context(), tt.Store, head)
		if err != nil {
			return nil, 0, err
		}
		unknown := &storedv1.Entry{Actor: "admin"}
		unknown.ProtoReflect().SetUnknown([]byte{0xfa, 0x07, 0x00}) // an empty message in field 127
		prepared, err := record.Prepare(unknown)
		var batch record.WriteBatch
		if err == nil {
			prepared.AppendTo(&batch, head+1, last.GetTime(), tree.Append)
		}
		return batch.Records, head + 1, err
	})
	if err != nil {
		t.Fatal(err)
	}
	expectHalted(t, tt, store.ErrNewerFormat)
}

func TestAReadDoesNotWaitForTheLock(t *testing.T) {
	reader := New(t, now).Refunds(1)
	id := Open(t, reader.Store, now).Expect(Refund(1, 10), Allow).GetDecisionId()
	err := reader.Store.Append(t.Context(), func(head uint64) ([]store.Record, uint64, error) {
		reader.Replays(id)
		if n := decisions(t, reader); n != 1 {
			t.Errorf("it found %d decisions", n)
		}
		return nil, head, nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A lockLosingStore runs something after it has read the head for an Append, as if the lock had been taken from a frozen process.
type lockLosingStore struct {
	store.Store
	meanwhile atomic.Pointer[func()]
}

func (s *lockLosingStore) Append(ctx context.Context, b build) error {
	if meanwhile := s.meanwhile.Swap(nil); meanwhile != nil {
		head, err := s.Head(ctx)
		if err != nil {
			return err
		}
		(*meanwhile)()
		if recs, _, err := b(head); err != nil || len(recs) == 0 { // otherwise the commit fails, and is tried again
			return err
		}
	}
	return s.Store.Append(ctx, b)
}

func TestLosingTheLockIsNoLossOfEntries(t *testing.T) {
	shared := NewStore(t)
	s := &lockLosingStore{Store: shared}
	frozen := Open(t, s, now).Refunds(1)
	other := Open(t, shared, now)
	s.meanwhile.Store(new(func() {
		_, err := other.ValidateAction(t.Context(), tenant.Admin(), Refund(1, 100))
		if err := errors.Join(err, frozen.Ready(t.Context())); err != nil {
			t.Error(err)
		}
	}))
	frozen.Expect(Refund(1, 100), Deny, "Buyer 1")
}
