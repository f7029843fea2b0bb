// Package bench measures a whole decision: in process, durable, and served.
package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/tenant"
	"github.com/precept-graph/precept/internal/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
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

// newShop loads the pack and n orders. They were delivered over the last 45
// days; one in ten was a final sale, and one customer in four is a member.
func newShop(tb testing.TB, s store.Store, n int) *tenant.Tenant {
	t := open(tb, s)
	must(t.OfferPack(tb.Context(), must(ingest.PackFiles(os.DirFS("testdata")))(tb)))(tb)
	var facts strings.Builder
	line := func(source, format string, args ...any) {
		fmt.Fprintf(&facts, `{"source":%q,"valid_from":"always",%s}`+"\n", source, fmt.Sprintf(format, args...))
	}
	line("erp", `"covers":["*"]`)
	line("erp", `"node":"Entitlement/plus","props":{"kind":"plus"}`)
	for c := range n / 5 {
		if line("erp", `"node":"Customer/%d","props":{"country":"DE"}`, c); c%4 == 0 {
			line("erp", `"edge":"holds","from":"%d","to":"plus"`, c)
		}
	}
	for o := range n {
		delivered := time.Now().UTC().AddDate(0, 0, -o%45)
		line("erp", `"node":"Order/%d","props":{"total":"100.00 EUR","placed_at":%q,"final_sale":%t}`, o, delivered.AddDate(0, 0, -3).Format(time.RFC3339), o%10 == 9)
		line("erp", `"edge":"placed_by","from":"%d","to":"%d"`, o, o/5)
		line("carrier", `"node":"Order/%d","props":{"delivered_on":%q}`, o, delivered.Format(time.DateOnly))
	}
	must(t.LoadFile(tb.Context(), ingest.Text("facts.jsonl", facts.String()), nil))(tb)
	return t
}

// requests returns a refund of each of n orders, in a random order.
func requests(n int) []*preceptv1.ValidateActionRequest {
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]*preceptv1.ValidateActionRequest, n)
	for i, o := range random.Perm(n) {
		all[i] = &preceptv1.ValidateActionRequest{
			Action: "refund.issue", Principal: fmt.Sprint("Customer/", o/5), OmitTrace: true,
			ArgsJson: fmt.Sprintf(`{"order":"%d","amount":"%d.00 EUR"}`, o, 1+random.IntN(90)),
		}
	}
	return all
}

func TestTheMixHasEveryVerdict(t *testing.T) {
	const n = 500
	res := must(newShop(t, onDisk(t), n).ValidateActions(t.Context(), tenant.Admin(), &preceptv1.ValidateActionsRequest{Requests: requests(n)}))(t)
	verdicts := map[preceptv1.Verdict]int{}
	for _, r := range res.GetResults() {
		verdicts[r.GetResponse().GetVerdict()]++
		for _, reason := range r.GetResponse().GetReasons() {
			if reason.GetCode() != preceptv1.ReasonCode_REASON_CODE_RULE_FAILED {
				t.Errorf("a request ended before its rules did: %v", reason)
			}
		}
	}
	if len(verdicts) != 3 || verdicts[preceptv1.Verdict_VERDICT_ALLOW] < n/2 {
		t.Errorf("the verdicts are %v", verdicts)
	}
}
