// Package bench has the benchmarks of Precept alone. test/bench.sh sets it beside its peers.
package bench

import (
	"cmp"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/test/internal/shop"
)

var orders = flag.Int("orders", 100_000, "the number of orders; there is a customer for every five")

// cacheBytes holds all of the graph, so that the benchmarks are of warm decisions.
const cacheBytes = 2 << 30

func must[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return v
	}
}

// onDisk returns an empty store that syncs to the disk.
func onDisk(tb testing.TB) store.Store {
	db := must(embedded.Open(tb.TempDir()))(tb)
	tenanttest.CloseAfter(tb, db)
	return db.Tenant("bench")
}

func open(tb testing.TB, s store.Store) *tenant.Tenant {
	t := must(tenant.Open(tb.Context(), s, tenant.Options{CacheBytes: cacheBytes}))(tb)
	tenanttest.CloseAfter(tb, t)
	return t
}

// newShop loads the pack and n orders.
func newShop(tb testing.TB, s store.Store, n int) *tenant.Tenant {
	t := open(tb, s)
	must(t.OfferPack(tb.Context(), must(ingest.PackFiles(os.DirFS("testdata")))(tb)))(tb)
	var facts strings.Builder
	must(shop.WriteFacts(&facts, n, 1))(tb)
	must(t.LoadFile(tb.Context(), ingest.TextFile("facts.jsonl", facts.String()), nil))(tb)
	return t
}

// requests returns a refund of each of n orders, in a random order.
func requests(n int) (all []*preceptv1.ValidateActionRequest) {
	for _, r := range shop.Requests(n) {
		all = append(all, r.Message())
	}
	return all
}

// The peers must give the shop's verdicts. That shows that they have our rules only if each rule decides some request alone.
func TestEachRuleAloneDecidesSomeOfTheMix(t *testing.T) {
	const n = 1000
	tn, mix := newShop(t, onDisk(t), n), shop.Requests(n)
	for range 2 { // the first pass's ALLOWs must change nothing
		alone := map[string]int{}
		for i, r := range must(tn.ValidateActions(t.Context(), tenant.Admin(), &preceptv1.ValidateActionsRequest{Requests: requests(n)}))(t).GetResults() {
			switch res := r.GetResponse(); {
			case res.GetVerdict() != mix[i].Verdict():
				t.Fatalf("%+v got %v, want %s", mix[i], r, mix[i].Verdict())
			case len(res.GetReasons()) == 0:
				alone["ALLOW"]++
			case len(res.GetReasons()) == 1:
				alone[cmp.Or(res.GetReasons()[0].GetRule(), res.GetReasons()[0].GetCode().String())]++
			}
		}
		want := []string{
			"ALLOW", "REASON_CODE_NO_POLICY", "refunds.cap#own-order", "refunds.cap#within-total", "refunds.plus#window",
			"refunds.standard#final-sale", "refunds.standard#large", "refunds.standard#window",
		}
		if !slices.Equal(slices.Sorted(maps.Keys(alone)), want) || alone["ALLOW"] < n/2 {
			t.Errorf("what decided alone was %v", alone)
		}
	}
}
