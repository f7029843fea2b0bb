package tenanttest

import (
	"fmt"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A small pack in which refunds may not pass an order's total.
const (
	RefundSchema = `
sources: {erp: {feeds: ["*"]}}
nodes:
  Order:
    total: money
    held: {type: bool, optional: true}
    buyer: {type: string, personal: true, optional: true}
actions:
  refund: {effect: irreversible, args: {order: Order, amount: money}}
  note: {effect: reversible, args: {order: Order, text: {type: string, personal: true}, n: int}}
`
	RefundPolicy = `
policy: refunds
version: 1
permits: [refund]
rules:
  - id: within-total
    require: prior(args.order, "refund").sum(d, d.args.amount) + args.amount <= args.order.total
    because: Refunds to ${args.order.buyer} would pass ${args.order.total}.
  - id: hold
    require: '!args.order.?held.orValue(false)'
`
	// CoverAll is a covers line: the ERP has told all that it knows, so what it has not asserted is absent.
	CoverAll = `{"covers":["*"],"valid_from":"always","source":"erp"}`
)

// Order returns the line of an order of 100.00 EUR.
func Order(id any) string {
	return fmt.Sprintf(`{"node":"Order/%v","props":{"total":"100.00 EUR","buyer":"Buyer %[1]v"},"valid_from":"always","source":"erp"}`, id)
}

// Hold returns the line that puts an order on hold.
func Hold(id any) string {
	return fmt.Sprintf(`{"node":"Order/%v","props":{"held":true},"source":"erp"}`, id)
}

// Refund returns a request to refund whole euros of an order.
func Refund(id any, euros int) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "refund", ArgsJson: fmt.Sprintf(`{"order":"%v","amount":"%d.00 EUR"}`, id, euros)}
}

// Refunds loads the pack, and the orders with these ids.
func (tt *Tenant) Refunds(ids ...any) *Tenant {
	tt.t.Helper()
	tt.Pack(RefundSchema, RefundPolicy)
	lines := []string{CoverAll}
	for _, id := range ids {
		lines = append(lines, Order(id))
	}
	tt.Facts(lines...)
	return tt
}
