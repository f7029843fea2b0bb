package neo4j_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/boltproxy"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	now   = "2026-06-01"
	tries = 3
)

// trips returns the round trips of a batch that must be allowed. It takes the
// least of some tries, since a new connection or a tenant's first sweep adds its own.
func trips(t *testing.T, proxy *boltproxy.Proxy, tt *tenanttest.Tenant, batch func(try int) []*preceptv1.ValidateActionRequest) int {
	t.Helper()
	least := math.MaxInt
	for try := range tries {
		req := &preceptv1.ValidateActionsRequest{Requests: batch(try)}
		before := proxy.RoundTrips()
		res, err := tt.ValidateActions(t.Context(), tenant.Admin(), req)
		least = min(least, proxy.RoundTrips()-before)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range res.GetResults() {
			if r.GetResponse().GetVerdict() != tenanttest.Allow {
				t.Fatal(r)
			}
		}
	}
	return least
}

// A directHead reads the head past the proxy. How often that is read depends on how long the lock takes to get.
type directHead struct {
	store.Store
	direct store.Store
}

func (s directHead) Head(ctx context.Context) (uint64, error) { return s.direct.Head(ctx) }

func TestNeo4jWarmBatchCostsTheSameRoundTripsAtAnySize(t *testing.T) {
	db, proxy := proxied(t)
	name, ids := tenanttest.NewName(), make([]any, 200)
	for i := range ids {
		ids[i] = i
	}
	other := tenanttest.Open(t, tenanttest.Neo4j(t).Tenant(name), now).Refunds(ids...)
	tt := tenanttest.Open(t, directHead{db.Tenant(name), other.Store}, now)
	for _, c := range []struct {
		keys, others bool
		want         int
	}{{false, false, 4}, {true, false, 5}, {false, true, 5}, {true, true, 6}} {
		for _, size := range []int{200, 1} { // the first try of the first warms the cache
			got := trips(t, proxy, tt, func(int) (batch []*preceptv1.ValidateActionRequest) {
				if c.others {
					other.Expect(tenanttest.Refund(0, 1), tenanttest.Allow)
				}
				for id := range size {
					batch = append(batch, tenanttest.Refund(id, 1))
					if c.keys {
						batch[id].IdempotencyKey = tenanttest.NewName()
					}
				}
				return batch
			})
			if got != c.want {
				t.Errorf("%d decisions took %d round trips; want %+v", size, got, c)
			}
		}
	}
}

func TestNeo4jColdDecisionReadsFactsAndMembersTogether(t *testing.T) {
	db, proxy := proxied(t)
	name, sizes := tenanttest.NewName(), []int{1, 100}
	loader := tenanttest.Open(t, tenanttest.Neo4j(t).Tenant(name), now)
	loader.Pack(`
sources: {erp: {feeds: ["*"]}}
nodes: {Order: {lines_due: int}, Line: {quantity: int}}
edges: {line_of: {from: Line, to: Order, one: true, inverse: lines}}
actions: {ship: {effect: reversible, args: {order: Order}}}
`, `{policy: shipping, version: 1, permits: [ship], rules: [{id: whole, require: "args.order.lines.sum(l, l.quantity) == args.order.lines_due"}]}`)
	facts := []string{tenanttest.CoverAll}
	for _, size := range sizes {
		for try := range tries {
			for i := range size { // so an order has as many facts of its own as it has lines
				facts = append(facts,
					fmt.Sprintf(`{"node":"Order/%d-%d","props":{"lines_due":%d},"valid_from":"%d-01-01","source":"erp"}`, size, try, i+1, 1900+i),
					fmt.Sprintf(`{"node":"Line/%d-%d-%d","props":{"quantity":1},"source":"erp"}`, size, try, i),
					fmt.Sprintf(`{"edge":"line_of","from":"Line/%d-%d-%d","to":"Order/%[1]d-%[2]d","source":"erp"}`, size, try, i))
			}
		}
	}
	loader.Facts(facts...)
	tt := tenanttest.Open(t, db.Tenant(name), now)
	for _, size := range sizes {
		got := trips(t, proxy, tt, func(try int) []*preceptv1.ValidateActionRequest {
			return []*preceptv1.ValidateActionRequest{{Action: "ship", ArgsJson: fmt.Sprintf(`{"order":"%d-%d"}`, size, try)}}
		})
		// The order's facts, the edges that arrive at it, and its lines' facts; then the commit.
		if want := 3 + 4; got != want {
			t.Errorf("an order of %d lines took %d round trips, want %d", size, got, want)
		}
	}
}
