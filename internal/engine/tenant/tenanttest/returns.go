package tenanttest

import (
	"fmt"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// ReturnsSchema is a shop whose orders have a delivery date and a personal buyer.
const ReturnsSchema = `
sources: {erp: {feeds: ["*"]}}
nodes:
  Order:
    total: money
    delivered_on: date
    buyer: {type: string, personal: true, optional: true}
actions:
  refund: {effect: irreversible, args: {order: Order, amount: money}}
`

// Returns is a policy with a return window, and a cap.
func Returns(version int, from string, days int) string {
	return fmt.Sprintf(`
policy: returns
version: %d
valid_from: %s
permits: [refund]
rules:
  - {id: window, require: "today <= args.order.delivered_on.addDays(%d)", because: "It is too late for ${args.order.buyer}."}
  - {id: cap, require: 'prior(args.order, "refund").sum(d, d.args.amount) + args.amount <= args.order.total'}
`, version, from, days)
}

// Delivered is the line of an order of 100.00 EUR that was delivered on a date.
func Delivered(id any, on string) string {
	return fmt.Sprintf(`{"node":"Order/%v","props":{"total":"100.00 EUR","delivered_on":%q,"buyer":"Buyer %[1]v"},"valid_from":"always","source":"erp"}`, id, on)
}

// HeldFrom is the line that holds an order from a time on.
func HeldFrom(order, from string) string {
	return `{"node":"Order/` + order + `","props":{"held":true},"valid_from":"` + from + `","source":"erp"}`
}

// ListAll returns the decisions of every page.
func ListAll(t *testing.T, tt *Tenant, req *preceptv1.ListDecisionsRequest) (all []*preceptv1.Decision) {
	t.Helper()
	for more := true; more; more = req.GetPageToken() != "" {
		res, err := tt.ListDecisions(t.Context(), tenant.Admin(), req)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, res.GetDecisions()...)
		req.PageToken = res.GetNextPageToken()
	}
	return all
}
