package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow  = tenanttest.Allow
	deny   = tenanttest.Deny
	review = tenanttest.Review

	now = "2026-08-15T12:00:00Z"
)

const schema = `
sources:
  erp:     {rank: 10, feeds: [Customer, Order, Plan, Screening, placed_by, holds], fresh_for: ever}
  legal:   {rank: 10, feeds: [Order.hold, Customer.country, placed_by], fresh_for: ever}
  carrier: {rank: 20, feeds: [Order.delivered_on], fresh_for: 24h}
  bank:    {rank: 10, feeds: [Dispute, disputes, screenings], fresh_for: 24h}
nodes:
  Customer: {country: string}
  Plan: {}
  Screening: {clear: bool}
  Dispute: {status: {type: string, indexed: true}}
  Order:
    total: money
    placed_on: date
    delivered_on: date
    hold: {type: bool, optional: true}
edges:
  placed_by:  {from: Order, to: Customer, one: true, inverse: orders}
  holds:      {from: Customer, to: Plan, inverse: holders}
  disputes:   {from: Dispute, to: Order, one: true, inverse: disputed_in}
  screenings: {from: Customer, to: Screening}
records:
  Part: {amount: money}
principal: Customer
actions:
  refund:
    effect: irreversible
    args:
      order: Order
      amount: money
      count: {type: int, optional: true}
      rate: {type: decimal, optional: true}
      flagged: {type: bool, optional: true}
      parts: {type: list<Part>, optional: true}
      fees: {type: map<money>, optional: true}
      groups: {type: list<list<string>>, optional: true}
`

// The ERP asserts a customer, two orders of theirs, and a plan, and covers nothing.
const basics = `
{"node":"Customer/7","source":"erp","valid_from":"always","as_of":"2026-01-01"}
{"node":"Plan/plus","source":"erp","valid_from":"always","as_of":"2026-01-01"}
{"node":"Order/1","props":{"total":"100.00 EUR","placed_on":"2026-02-01"},"source":"erp","valid_from":"always","as_of":"2026-01-01"}
{"node":"Order/2","props":{"total":"100.00 EUR"},"source":"erp","valid_from":"always","as_of":"2026-01-01"}
{"edge":"placed_by","from":"Order/1","to":"Customer/7","source":"erp","valid_from":"always","as_of":"2026-01-01"}
{"edge":"placed_by","from":"Order/2","to":"Customer/7","source":"erp","valid_from":"always","as_of":"2026-01-01"}`

const (
	permitAll = "policy: open\nversion: 1\npermits: [refund]\n"
	isMember  = `args.order.placed_by.holds.exists(p, p.id == "plus")`
	withinCap = `prior(args.order, "refund").sum(d, d.args.amount) + args.amount <= args.order.total`
)

// rule returns a policy's "rules", with one that denies.
func rule(require string) string {
	return fmt.Sprintf("rules:\n  - id: r\n    require: '%s'\n    else: deny\n", require)
}

// requiring returns a policy that permits a refund on one condition.
func requiring(require string) string {
	return "policy: p\nversion: 1\npermits: [refund]\n" + rule(require)
}

// shop returns a tenant with the basics, and then each further load.
func shop(t *testing.T, policies string, loads ...string) *tenanttest.Tenant {
	t.Helper()
	tt := tenanttest.New(t, now)
	tt.Pack(schema, policies)
	for _, load := range append([]string{basics}, loads...) {
		tt.Facts(load)
	}
	return tt
}

func withArgs(json string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "refund", ArgsJson: json, Principal: "Customer/7"}
}

// refund asks to refund an amount of order 1. more are further members of the arguments.
func refund(amount string, more ...string) *preceptv1.ValidateActionRequest {
	return withArgs("{" + strings.Join(append([]string{`"order":"1"`, `"amount":"` + amount + `"`}, more...), ",") + "}")
}

// refundAt asks for a small refund, as a dry run at a time.
func refundAt(t *testing.T, at string) *preceptv1.ValidateActionRequest {
	t.Helper()
	req := refund("1.00 EUR")
	req.DryRun, req.At = true, tenanttest.Time(t, at)
	return req
}

func lines(all ...string) string { return strings.Join(all, "\n") }

// expectRefusal checks that an error mentions each of some texts.
func expectRefusal(t *testing.T, err error, mentions ...string) {
	t.Helper()
	for _, m := range mentions {
		if err == nil || !strings.Contains(err.Error(), m) {
			t.Errorf("got the error %v, want one that mentions %q", err, m)
		}
	}
}

func tryPolicies(t *testing.T, policies string) (*preceptv1.LoadPackResponse, error) {
	t.Helper()
	return tenanttest.New(t, now).TryPack(map[string]string{"schema.yaml": schema, "policies/p.yaml": policies})
}

// expectEach checks that each condition, alone in a policy, gives a verdict after some loads.
func expectEach(t *testing.T, want preceptv1.Verdict, mention string, loads []string, conditions ...string) {
	t.Helper()
	for _, c := range conditions {
		t.Run(c, func(t *testing.T) { shop(t, requiring(c), loads...).Expect(refund("1.00 EUR"), want, mention) })
	}
}
