package e2e_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const ordersMap = `map: orders
source: erp
columns:
  order:
  total: {type: money, currency: EUR}
facts:
  - {node: {Order: row.order}, valid_from: always, props: {total: row.total}}
snapshot: [Order]
`

// cheapOrders is an export in which n orders, the shop's own among them, are of 1.00 EUR.
func cheapOrders(n int) string {
	var b strings.Builder
	b.WriteString("Order,Total\n")
	for i := range n {
		fmt.Fprintf(&b, "%d,1.00\n", i)
	}
	return b.String()
}

// expectUntouched checks that no order of cheapOrders has been loaded, and that the log is as it was.
func (s *server) expectUntouched(verified string) {
	s.t.Helper()
	if now := s.must("verify"); now != verified {
		s.t.Errorf("the log changed from\n%sto\n%s", verified, now)
	}
	s.expect(0, "100.00 EUR", allow)
	s.expect(shopOrders-1, "100.00 EUR", allow)
	s.expect(shopOrders, "0.50 EUR", deny)
	history, err := s.graph.GetNodeHistory(s.t.Context(), &preceptv1.GetNodeHistoryRequest{Node: "Order/0"})
	if err != nil || len(history.GetFacts()) != 1 {
		s.t.Errorf("Order/0 has the facts %v, %v; want only the pack's", history.GetFacts(), err)
	}
}

func TestAFileThatFailsOnItsLastRowLoadsNothing(t *testing.T) {
	tenanttest.Slow(t)
	t.Parallel()
	const n = 3500 // so that some of it has been staged by then
	s := start(t, newStorage(t), "--pack", shop(t, files{"maps/orders.yaml": ordersMap}))
	for last, want := range map[string]string{
		"x,twelve\n":   `orders.csv:3502: .*"twelve"`,
		"0,2.00\n":     `orders.csv:3502: this line and line 2 say two things`,
		"x,1.00,1\n":   `orders.csv:3502: `,
		"\"x,1.00\n":   `orders.csv:3502`,
		"x\xff,1.00\n": `orders.csv:3502: .*UTF-8`,
	} {
		file, verified := filepath.Join(files{"orders.csv": cheapOrders(n) + last}.write(t), "orders.csv"), s.must("verify")
		if o := s.try("load", file, "--map", "orders", "--snapshot", "--yes"); o.status != 1 || !regexp.MustCompile(want).MatchString(o.stderr) {
			t.Errorf("%q: got %+v, want exit status 1 and %s", last, o, want)
		}
		s.expectUntouched(verified)
	}
}

func TestAKillInMidLoadLoadsNothing(t *testing.T) {
	t.Parallel()
	where, pack := newStorage(t), shop(t, files{"maps/orders.yaml": ordersMap})
	s := start(t, where, "--pack", pack)
	ended := make(chan error, 1)
	go func() {
		_, err := s.graph.LoadFacts(t.Context(), &preceptv1.LoadFactsRequest{
			File: &preceptv1.File{Name: "orders.csv", Text: cheapOrders(1_000_000)}, Mapping: &preceptv1.Mapping{Name: "orders"}, ProgressId: "watched",
		})
		ended <- err
	}()
	for staged := uint64(0); staged < 3000; {
		progress, err := s.graph.GetLoadProgress(t.Context(), &preceptv1.GetLoadProgressRequest{ProgressId: "watched"})
		if err != nil || len(ended) > 0 {
			t.Fatalf("the load was not under way: %v", err)
		}
		staged = progress.GetFacts()
	}
	// A decision sees none of it, and its sync makes what has been staged durable.
	s.expect(0, "100.00 EUR", allow)
	verified := s.must("verify")
	s.kill()
	if err := <-ended; err == nil {
		t.Fatal("the load ended before the kill")
	}

	s = start(t, where, "--pack", pack)
	s.expectUntouched(verified)
	s.must("load", filepath.Join(files{"orders.csv": cheapOrders(50)}.write(t), "orders.csv"), "--map", "orders")
	s.expect(0, "100.00 EUR", deny)
	s.expect(49, "1.00 EUR", allow)
	s.expect(50, "1.00 EUR", deny)
}
