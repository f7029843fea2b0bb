package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The shop's rules, which the model knows too.
const (
	orderCap     = 100 // the most that is refunded of an order
	financeAbove = 30  // a larger refund needs finance
	legalAbove   = 45  // and a larger one than this, legal too
	guardedOrder = 1   // needs an earlier "inspect"
	exceptedBy   = 0   // the customer whose closed orders the exception lets be refunded

	orders     = 6
	spareOrder = orders // one more order, of a customer of its own, that only dry runs ask about
	customers  = 2
)

func customerOf(order int) int {
	if order == spareOrder {
		return customers
	}
	return order % customers
}

// A pack is what the shop's folder holds.
type pack struct {
	hourlyCaps []int // for each customer; one for each version of that policy, which needs the action's "about"
	redeems    bool  // permits must be redeemed
	exception  exception
	welcome    map[int]bool // the customers in the pack's own list of those who may be refunded
}

// An exception is the state of the policy that lets closed orders be refunded.
type exception int

const (
	absent exception = iota
	inForce
	retired
)

func (p pack) clone() pack {
	p.hourlyCaps, p.welcome = slices.Clone(p.hourlyCaps), maps.Clone(p.welcome)
	return p
}

// hourlyCap returns zero for none.
func (p pack) hourlyCap() int {
	if len(p.hourlyCaps) == 0 {
		return 0
	}
	return p.hourlyCaps[len(p.hourlyCaps)-1]
}

func (p pack) files() map[string]string {
	more := map[bool]string{true: ", redeem: required"}[p.redeems]
	if p.hourlyCap() > 0 {
		more += ", about: [args.order.placed_by]"
	}
	files := map[string]string{
		"schema.yaml": `
sources:
  erp: {feeds: [Order, Customer, placed_by], fresh_for: 6h}
  desk: {feeds: [Welcome]}
nodes: {Order: {open: bool, guarded: bool}, Customer: {excepted: bool}, Welcome: {}}
edges: {placed_by: {from: Order, to: Customer, one: true}}
actions:
  inspect: {effect: reversible, args: {order: Order}}
  refund: {effect: irreversible, args: {order: Order, amount: int}` + more + "}\n",
		"policies/inspecting.yaml": `{policy: inspecting, version: 1, permits: [inspect], rules: [{id: open, require: args.order.open}]}`,
		"policies/refunds.yaml": fmt.Sprintf(`
policy: refunds
version: 1
permits: [refund]
rules:
  - {id: open, require: args.order.open}
  - {id: welcome, require: 'lookup("Welcome", args.order.placed_by.id).hasValue()'}
  - {id: total, require: 'prior(args.order, "refund").sum(d, d.args.amount) + args.amount <= %d'}
  - {id: inspected, when: args.order.guarded, require: 'size(prior(args.order, "inspect")) > 0'}
  - {id: finance, require: args.amount <= %d, else: review, approvers: finance}
  - {id: legal, require: args.amount <= %d, else: review, approvers: legal}
`, orderCap, financeAbove, legalAbove),
	}
	for i, limit := range p.hourlyCaps {
		files[fmt.Sprintf("policies/hourly%d.yaml", i+1)] = fmt.Sprintf(`{policy: hourly, version: %d, valid_from: always, restricts: [refund], rules: [
  {id: cap, require: 'prior(args.order.placed_by, "refund", duration("1h")).sum(d, d.args.amount) + args.amount <= %d'}]}`, i+1, limit)
	}
	if p.exception != absent {
		files["policies/exception.yaml"] = `{policy: exception, version: 1, amends: [refund], scope: args.order.placed_by.excepted,
  rules: [{id: closed, require: "true", overrides: ["refunds#open"]}]}`
	}
	if p.exception == retired {
		files["policies/exception.yaml"] += "\n---\n{policy: exception, version: 2, valid_from: always, retired: true}"
	}
	lines := []string{`{"covers":["Welcome"],"source":"desk","valid_from":"always"}`}
	for _, customer := range slices.Sorted(maps.Keys(p.welcome)) {
		lines = append(lines, fmt.Sprintf(`{"node":"Welcome/%d","source":"desk","valid_from":"always"}`, customer))
	}
	files["facts/welcome.jsonl"] = strings.Join(lines, "\n")
	return files
}

// erpLines returns all that the ERP knows.
func erpLines(closed map[int]bool) (lines []string) {
	for customer := range customers + 1 {
		lines = append(lines, fmt.Sprintf(`{"node":"Customer/%d","props":{"excepted":%t},"source":"erp"}`, customer, customer == exceptedBy || customer == customers))
	}
	for order := range spareOrder + 1 {
		lines = append(lines,
			fmt.Sprintf(`{"node":"Order/%d","props":{"open":%t,"guarded":%t},"source":"erp"}`, order, !closed[order], order == guardedOrder),
			fmt.Sprintf(`{"edge":"placed_by","from":"Order/%d","to":"Customer/%d","source":"erp"}`, order, customerOf(order)))
	}
	return lines
}
