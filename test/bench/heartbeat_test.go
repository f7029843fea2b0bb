package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

const (
	heartbeatSchema = `
sources: {erp: {feeds: ["*"], fresh_for: 1m}}
nodes: {Order: {total: money, status: string, held_on: {type: date, optional: true}}, Customer: {country: string}}
edges: {placed_by: {from: Order, to: Customer, one: true, inverse: orders}}
actions: {ship: {effect: reversible, args: {order: Order}}}
`
	heartbeatPolicy = `{policy: p, version: 1, permits: [ship], rules: [{id: r, require: 'args.order.status == "paid" && !has(args.order.held_on)'}]}`
)

// BenchmarkHeartbeats is a start and a warm decision after a minute and after a day of heartbeats, one a second. The heap is
// what a process gains by following them. Heartbeats of one node are among its facts, so an hour of those is measured too.
func BenchmarkHeartbeats(b *testing.B) {
	for _, c := range []struct {
		name, of string
		seconds  int
	}{{"minute", "", 60}, {"day", "", 86_400}, {"hour-of-one-node", `"of":"Order/1",`, 3600}} {
		b.Run(c.name, func(b *testing.B) {
			now := time.Date(2026, 6, 1, 10, 0, 0, 0, time.UTC)
			s := tenanttest.InMemory(b)
			open := func() (*graph.Graph, *ledger.Ledger) {
				g := graph.New(s, cacheBytes)
				return g, must(ledger.Open(b.Context(), s, g, func() time.Time { return now }))(b)
			}
			t := tenanttest.Open(b, s, now.Format(time.RFC3339))
			t.Pack(heartbeatSchema, heartbeatPolicy)
			t.Facts(`{"node":"Order/1","source":"erp","props":{"total":"5 EUR","status":"paid"}}`)
			g, follower := open()
			defer follower.Close()
			for range c.seconds {
				now = now.Add(time.Second)
				t.SetClock(now.Format(time.RFC3339))
				t.Facts(fmt.Sprintf(`{"covers":"*",%s"source":"erp","valid_from":"always","as_of":%q}`, c.of, now.Format(time.RFC3339)))
			}
			in := decide.Input{
				Caller:  &storedv1.Caller{Agent: "bot", Actions: []string{"*"}},
				Request: &storedv1.Request{Action: "ship", Args: &storedv1.Value{Text: `{"order":"1"}`}}, Policies: rules.NewSetCache().Of(g.Head()),
			}
			ship := func(b *testing.B, g *graph.Graph) {
				reader := g.Head().Reader(b.Context(), follower.Now())
				defer reader.Release()
				if d, err := decide.Decide(reader, in); err != nil || d.GetVerdict() != storedv1.Verdict_VERDICT_ALLOW {
					b.Fatal(d, err)
				}
			}
			before := liveHeap()
			if err := follower.CatchUp(b.Context()); err != nil {
				b.Fatal(err)
			}
			ship(b, g)
			gained := liveHeap() - before
			b.Run("decide", func(b *testing.B) {
				for b.Loop() {
					ship(b, g)
				}
				b.ReportMetric(gained/1e3, "heap-kB")
			})
			b.Run("start-and-decide", func(b *testing.B) {
				for b.Loop() {
					started, l := open()
					in.Policies = rules.NewSetCache().Of(started.Head())
					ship(b, started)
					l.Close()
				}
			})
		})
	}
}
