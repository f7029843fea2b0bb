package fuzz

import (
	"errors"
	"strings"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// A small pack that has every type, and something of each part of each format.
const (
	schemaText = `sources:
  erp: {rank: 10, feeds: ["*"]}
  carrier: {rank: 20, feeds: [Order.on], fresh_for: 24h}
records:
  Line: {sku: string, n: {type: int, optional: true}, gift: {type: string, personal: true, optional: true}}
nodes:
  Customer: {name: {type: string, personal: true}, tier: {type: string, enum: [plus, basic], optional: true}}
  Order: {total: money, on: date, at: timestamp, rate: decimal, n: int, held: bool, term: duration, lines: list<Line>}
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  owns: {from: Customer, to: Customer, inverse: owners, props: {share: decimal}}
principal: Customer
actions:
  refund:
    effect: irreversible
    about: [args.order.placed_by]
    args:
      order: Order
      amount: money
      n: {type: int, optional: true}
      rate: {type: decimal, signed: true, optional: true}
      note: {type: string, personal: true, nullable: true, optional: true}
      on: {type: date, optional: true}
      at: {type: timestamp, optional: true}
      term: {type: duration, optional: true}
      lines: {type: list<Line>, optional: true}
      flags: {type: map<bool>, optional: true}
`
	policyText = `policy: refunds
version: 1
valid_from: 2026-01-01
permits: [refund]
scope: args.order.placed_by.name != "x"
clock: args.order.at
let: {deadline: args.order.on.addDays(300)}
rules:
  - id: window
    require: today <= deadline
    else: review
    because: It closed on ${deadline}.
    remedy: Offer $${credit}.
---
policy: refunds.plus
version: 1
amends: [refund]
rules:
  - {id: total, require: args.amount <= args.order.total}
`
	factsText = `{"covers":["*"],"valid_from":"always","source":"erp"}
{"node":"Customer/7","props":{"name":"Ada","tier":null},"valid_from":"always","source":"erp"}
{"node":"Order/1","props":{"total":"100.00 EUR","on":"2026-03-03","at":"2026-03-01T10:00:00Z","rate":0.2,"n":3,"held":false,"term":"30d","lines":[{"sku":"a","n":1}]},"valid_from":"always","source":"erp"}
{"edge":"placed_by","from":"Order/1","to":"Customer/7","valid_from":"2026-01-01","valid_to":"2027-01-01","source":"erp","ref":"r"}
`
	someArgs = `{"order":"1","amount":"40.00 EUR","n":2,"rate":"-0.5","note":"é","on":"2026-01-31","at":"2026-03-01T10:00:00+01:00","term":"90m",` +
		`"lines":[{"sku":"a","n":1,"gift":"g"}],"flags":{"b":true,"a":false}}`
	today = "2026-06-01"
)

func seeds(f *testing.F, texts ...string) {
	for _, text := range texts {
		f.Add(text)
	}
}

// stores returns a maker of empty stores. They share a database, which costs more to open than most inputs do to run.
func stores(f *testing.F) func() store.Store {
	db := must(embedded.InMemory())
	tenanttest.CloseAfter(f, db)
	return func() store.Store { return db.Tenant(tenanttest.NewName()) }
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// refused reports whether there is an error. It must be the user's, name the file, and be at no line past the text's end.
func refused(t *testing.T, err error, file, text string) bool {
	t.Helper()
	if err == nil {
		return false
	}
	t.Log("refused:", err) // so that -v shows a seed that does not get past the first check
	ends := strings.Count(text, "\n") + strings.Count(text, "\r")
	if e, ok := errors.AsType[*input.Error](err); !ok || e.File != file || e.Message == "" || e.Line > ends+2 {
		t.Fatalf("%q gave %T: %v", text, err, err)
	}
	return true
}
