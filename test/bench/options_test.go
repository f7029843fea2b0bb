package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
)

// newCustomer returns seed/refunds with one more customer, all of whose orders can be refunded, and in part only with a supervisor.
func newCustomer(b *testing.B, s store.Store, orders int) *tenanttest.Tenant {
	t := tenanttest.Open(b, s, "2026-03-08")
	must(t.OfferPack(b.Context(), must(ingest.PackFiles(seed.Pack("refunds")))(b)))(b)
	lines := []string{`{"node":"Customer/big","props":{"country":"US"},"valid_from":"always","source":"erp"}`}
	for id := range orders {
		lines = append(lines, strings.ReplaceAll(`{"node":"Order/oID","props":{"total":"900.00 EUR","placed_at":"2026-03-01T10:00:00Z"},"valid_from":"always","source":"erp"}
{"node":"Order/oID","props":{"delivered_on":"2026-03-03"},"valid_from":"always","source":"carrier"}
{"edge":"placed_by","from":"Order/oID","to":"Customer/big","valid_from":"always","source":"erp"}`, "ID", fmt.Sprint(id)))
	}
	t.Facts(append(lines, `{"covers":["*"],"valid_from":"always","source":"erp"}`)...)
	return t
}

func listOptions(b *testing.B, t *tenanttest.Tenant, pageToken string, want int) *preceptv1.ListOptionsResponse {
	res := must(t.ListOptions(b.Context(), tenant.Admin(), &preceptv1.ListOptionsRequest{Principal: "big", PageToken: pageToken}))(b)
	if len(res.GetOptions()) != want || len(res.GetOptions()[0].GetRanges()) != 2 {
		b.Fatal(res)
	}
	return res
}

// BenchmarkOptions sets the options of a customer with 20 orders against one caller's decision on one of them, as a dry run.
func BenchmarkOptions(b *testing.B) {
	for name, s := range map[string]store.Store{"on-disk": onDisk(b), "in-memory": tenanttest.InMemory(b)} {
		b.Run(name, func(b *testing.B) {
			t := newCustomer(b, s, 20)
			req := &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: `{"order":"o1","amount":"40.00 EUR"}`, Principal: "big", DryRun: true, OmitTrace: true}
			took := medians(b.Loop, func(int) { listOptions(b, t, "", 20) }, func(int) {
				for range 10 {
					must(t.ValidateAction(b.Context(), tenant.Admin(), req))(b)
				}
			})
			b.ReportMetric(took[0], "options-µs")
			b.ReportMetric(took[1]/10, "decision-µs")
			b.ReportMetric(took[0]/took[1]*10, "decisions")
		})
	}
}

// BenchmarkOptionsPage is a page of 100 options, for a customer with -orders orders.
func BenchmarkOptionsPage(b *testing.B) {
	t := newCustomer(b, onDisk(b), *orders)
	began := time.Now()
	token := listOptions(b, t, "", 100).GetNextPageToken()
	first := time.Since(began)
	for b.Loop() {
		listOptions(b, t, token, 100)
	}
	b.ReportMetric(float64(first.Milliseconds()), "first-ms")
}
