package graph_test

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestReadersThatRaceWithLoadsSeeTheirOwnRevision(t *testing.T) {
	for _, cacheBytes := range []int{1, 30_000, 1 << 24} {
		t.Run(fmt.Sprint("a cache of ", cacheBytes), func(t *testing.T) {
			tt, at := open(t), tenanttest.Time(t, now).AsTime()
			g := graph.New(tt.Store, cacheBytes)
			follower, err := ledger.Open(t.Context(), tt.Store, g, func() time.Time { return at })
			if err != nil {
				t.Fatal(err)
			}
			defer follower.Close()

			// Load n sets order 1's score to n, and has one more order frozen by case 1.
			start := g.Head().Revision()
			check := func() {
				view := g.Head()
				reader, n := view.Reader(t.Context(), value.InstantOf(at)), int64(view.Revision()-start)
				order, hold := reader.Node("Order/1"), reader.Node("Case/1")
				score, _ := order.Read(order.Type.Fields["score"]).Value.(int64)
				frozen, _ := hold.Read(hold.Type.Fields["freezes"]).Value.([]any)
				if score != n || int64(len(frozen)) != n || reader.Err() != nil {
					t.Errorf("after load %d the score is %d and %d orders are frozen; error: %v", n, score, len(frozen), reader.Err())
				}
			}
			var done atomic.Bool
			var readers sync.WaitGroup
			defer readers.Wait()
			defer done.Store(true)
			for range 3 {
				readers.Go(func() {
					for !done.Load() && !t.Failed() {
						check()
						runtime.Gosched()
					}
				})
			}
			for n := 1; n <= 40; n++ {
				tt.Facts(fmt.Sprintf(`{"node":"Order/1","props":{"score":%d},"source":"erp"}
					{"node":"Order/n%[1]d","source":"erp"}
					{"edge":"frozen_by","from":"n%[1]d","to":"1","source":"erp"}`, n))
				if err := follower.CatchUp(t.Context()); err != nil {
					t.Fatal(err)
				}
				check()
			}
		})
	}
}
