package archive_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// A tellsOnce is a store that reports a loss to one call of Head, as PostgreSQL's does.
type tellsOnce struct {
	store.Store
	inHeads atomic.Int64 // which call, from now
}

func (s *tellsOnce) Head(ctx context.Context) (uint64, error) {
	if s.inHeads.Add(-1) == 0 {
		return 0, store.ErrLostEntries
	}
	return s.Store.Head(ctx)
}

func TestWhicheverJobOfTheCopyHearsOfALossTheTenantIsStopped(t *testing.T) {
	for call := int64(1); ; call++ {
		s, st := newSite(t), &tellsOnce{Store: NewStore(t)}
		tt := trade(s.serve(st, monday), 0)
		sync(t, tt)
		eraseAda(t, tt)
		st.inHeads.Store(call)
		err := tt.SyncCopy(t.Context())
		if st.inHeads.Swap(0) > 0 { // it makes fewer calls
			must(t, err)
			return
		} else if err := tt.Ready(t.Context()); !errors.Is(err, store.ErrLostEntries) {
			t.Fatalf("after call %d was told: %v", call, err)
		}
		must(t, tt.Close())
		Open(t, st.Store, monday).Expect(Refund(1, 1), Deny, "had lost entries")
	}
}
