package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/databases"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var liveReads = flag.Int("reads", 10_000, "how many queries BenchmarkLiveUnchanged sends")

const (
	liveOrders   = 1000
	orderQuery   = "select id, status, total from orders where id = $1"
	refundsQuery = "select id, order_id, amount from refunds where order_id = $1"
)

var livePack = map[string]string{
	"schema.yaml": `
sources: {erp: {feeds: ["*"], fresh_for: ever}}
nodes: {Order: {status: string, total: money}, Refund: {amount: money}}
edges: {refund_of: {from: Refund, to: Order, one: true, inverse: refunds}}
actions: {refund.issue: {effect: irreversible, args: {order: Order, amount: money}}}`,
	"policies/p.yaml": `
policy: refunds
version: 1
permits: [refund.issue]
rules:
  - {id: paid, require: args.order.status == "paid"}
  - {id: cap, require: "args.order.refunds.sum(r, r.amount) + args.amount <= args.order.total"}`,
	"maps/orders.yaml": `
map: orders
source: erp
columns: {id: {type: int}, status: , total: {type: money, currency: EUR}}
facts: [{node: {Order: row.id}, props: {status: row.status, total: row.total}}]`,
	"maps/refunds.yaml": `
map: refunds
source: erp
columns: {id: {type: int}, order_id: {type: int}, amount: {type: money, currency: EUR}}
facts:
  - {node: {Refund: row.id}, props: {amount: row.amount}}
  - {edge: refund_of, from: {Refund: row.id}, to: {Order: row.order_id}}`,
}

// newLiveShop returns a database of orders with one refund each, and a tenant on disk that reads it live.
func newLiveShop(b *testing.B) (*databases.DB, *tenanttest.Tenant) {
	db := databases.Postgres(b)
	db.Exec(fmt.Sprintf(`
		create table orders (id int primary key, status text, total numeric(12, 2));
		create table refunds (id int primary key, order_id int, amount numeric(12, 2));
		create index on refunds (order_id);
		insert into orders select i, 'paid', 100 from generate_series(1, %[1]d) i;
		insert into refunds select i, i, 10 from generate_series(1, %[1]d) i;
		analyze`, liveOrders))
	file := fmt.Sprintf("erp: {postgres: %q, read: {Order: {query: %q, map: orders}, Order.refunds: {query: %q, map: refunds}}}", db.URL, orderQuery, refundsQuery)
	t := openLivePack(b, must(live.ParseFile(input.File{Name: "sources.yaml", Text: file}, nil))(b))
	must(t.StartSources(b.Context()))(b)
	return db, t
}

func openLivePack(b *testing.B, sources []*live.Source) *tenanttest.Tenant {
	t := tenanttest.OpenWith(b, onDisk(b), "2026-06-01", func(o *tenant.Options) { o.Clock, o.Sources = time.Now, sources })
	must(t.TryPack(livePack))(b)
	return t
}

func allowRefund(b *testing.B, t *tenanttest.Tenant, order int) {
	req := &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: fmt.Sprintf(`{"order":"%d","amount":"40.00 EUR"}`, order), OmitTrace: true}
	if res, err := t.ValidateAction(b.Context(), tenant.Admin(), req); res.GetVerdict() != tenanttest.Allow {
		b.Error(res, err)
	}
}

// medians runs some jobs in turn for as long as next says, and returns the median microseconds of each.
func medians(next func() bool, jobs ...func(order int)) (all []float64) {
	times := make([][]time.Duration, len(jobs))
	for next() {
		order := 1 + rand.IntN(liveOrders)
		for i, job := range jobs {
			began := time.Now()
			job(order)
			times[i] = append(times[i], time.Since(began))
		}
	}
	for _, of := range times {
		slices.Sort(of)
		all = append(all, float64(of[len(of)/2].Nanoseconds())/1000)
	}
	return all
}

// BenchmarkLive sets one caller's durable decision on PostgreSQL's rows against its two queries run directly,
// plus the same decision on loaded facts. In "changed", the order's row has changed since its last read.
func BenchmarkLive(b *testing.B) {
	db, liveShop := newLiveShop(b)
	loaded, facts := openLivePack(b, nil), []string{`{"covers":["*"],"source":"erp"}`}
	for id := 1; id <= liveOrders; id++ {
		facts = append(facts, strings.ReplaceAll(`{"node":"Order/ID","props":{"status":"paid","total":"100.00 EUR"},"source":"erp"}
{"node":"Refund/ID","props":{"amount":"10.00 EUR"},"source":"erp"}
{"edge":"refund_of","from":"Refund/ID","to":"Order/ID","source":"erp"}`, "ID", fmt.Sprint(id)))
	}
	loaded.Facts(facts...)
	for id := 1; id <= liveOrders; id++ {
		allowRefund(b, liveShop, id)
		allowRefund(b, loaded, id)
	}
	conn := must(pgx.Connect(b.Context(), db.URL))(b)
	defer func() { must(0, conn.Close(b.Context()))(b) }()
	direct := func(order int) {
		for _, query := range []string{orderQuery, refundsQuery} {
			must(pgx.CollectRows(must(conn.Query(b.Context(), query, order))(b), pgx.RowToMap))(b)
		}
	}
	for _, name := range []string{"unchanged", "changed"} {
		b.Run(name, func(b *testing.B) {
			change := func(order int) {
				if name == "changed" {
					must(conn.Exec(b.Context(), "update orders set total = total + 1 where id = $1", order))(b)
				}
			}
			took := medians(b.Loop, change, direct, func(order int) { allowRefund(b, loaded, order) }, func(order int) { allowRefund(b, liveShop, order) })
			b.ReportMetric(took[1], "queries-µs")
			b.ReportMetric(took[2], "ordinary-µs")
			b.ReportMetric(took[3], "live-µs")
			b.ReportMetric(took[3]/(took[1]+took[2]), "ratio")
		})
	}
}

// BenchmarkLiveUnchanged gives the heap and one caller's latency before and after -reads queries of rows that do not change.
func BenchmarkLiveUnchanged(b *testing.B) {
	_, t := newLiveShop(b)
	measure := func(when string) {
		left := 2 * liveOrders
		took := medians(func() bool { left--; return left >= 0 }, func(order int) { allowRefund(b, t, order) })
		runtime.GC()
		runtime.GC() // the first only moves pooled memory aside
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(took[0], when+"-µs")
		b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), when+"-MiB")
	}
	flood := func(queries int) {
		const callers = 16
		var all sync.WaitGroup
		for caller := range callers {
			all.Go(func() {
				for i := caller; i < queries/2; i += callers {
					allowRefund(b, t, 1+i%liveOrders)
				}
			})
		}
		all.Wait()
	}
	for b.Loop() {
		flood(2 * liveOrders)
		measure("before")
		flood(*liveReads)
		measure("after")
	}
}
