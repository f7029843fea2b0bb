package cases_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/cli/cases"
)

const echoPolicy = `
policy: echo
version: 1
permits: [echo]
let:
  done: completed(agent, "echo")
rules:
  - {id: many, when: has(args.count), require: args.count < 10, else: review, approvers: legal, quorum: 2}
  - {id: flagged, require: '!has(args.flag)', else: review}
  - {id: held, floor: true, when: has(args.order), require: args.order.units > 0}
  - {id: budget, require: 'done.sum(d, d.cost) < money("1.00 EUR")'}
  - {id: record, require: '!done.exists(d, d.record == "007" && d.task == "t" && d.completed_at == timestamp("2021-01-02T00:00:00Z"))'}
  - {id: duties, when: has(args.text), obligations: {redact: '[args.text]', limits: '{"rows": 10, "days": 2}'}}
`

func TestOutcomesReviewsAndObligations(t *testing.T) {
	const (
		many    = "args: {count: 10}, expect: review"
		offered = "action: echo, args: {count: 10}, with_approval: true, "
		unknown = "facts: [{node: Order/9, source: erp}], "
		earlier = "the earlier request on line 1: "
	)
	for _, c := range []struct{ keys, problem string }{
		{"after: [{args: {order: 0012}, outcome: failed}], " + ship + ", expect: allow", ""},
		{"after: [{args: {order: 0012}, outcome: succeeded}], " + ship + ", expect: deny, reasons: shipping#once", ""},
		{"after: [{args: {order: 0012}, outcome: [succeeded, undone]}], " + ship + ", expect: allow", ""},
		{"after: [{args: {order: 0012}, outcome: failed}, {facts: [{node: Order/0012, props: {open: false}, source: erp}]}], " + ship + ", expect: deny, reasons: shipping#open", ""},
		{"after: [{outcome: {status: succeeded, cost: 1.00 EUR}}], action: echo, agent: a, expect: deny, reasons: echo#budget", ""},
		{"after: [{outcome: {status: succeeded, cost: 1.00 EUR}, agent: b}], action: echo, agent: a, expect: allow", ""},
		{"after: [{at: 2021-01-01, outcome: {status: succeeded, cost: 0 EUR, record: 007, at: 2021-01-02}}], action: echo, task: t, expect: deny, reasons: echo#record", ""},
		{"after: [{at: 2021-01-02, outcome: {status: succeeded, cost: 0 EUR, record: 007}}], action: echo, task: t, expect: deny, reasons: echo#record", ""},

		{"action: echo, " + many + ", approvers: {legal: 2}, review: open", ""},
		{"action: echo, " + many + ", approvers: legal", "expected the approvers [legal], got [legal legal]"},
		{"action: echo, args: {count: 10, flag: true}, expect: review, approvers: [legal, anyone, legal]", ""},
		{"after: [{" + many + ", approved_by: [legal, legal]}], " + offered + "expect: allow", ""},
		{"after: [{" + many + ", approved_by: {legal: 2}}], action: echo, " + many, ""},
		{"after: [{" + many + ", approved_by: legal}], " + offered + "expect: review", earlier + "expected the review to be approved, got open"},
		{"after: [{" + many + ", approved_by: finance}], " + offered + "expect: review", earlier + "expected the review to be approved, got open [finance was refused: "},
		{"after: [{" + many + ", approved_by: legal, review: open}], " + offered + "expect: review", ""},
		{"after: [{" + many + ", approved_by: legal, rejected_by: legal}], " + offered + "expect: deny, reasons: REJECTED", ""},
		{unknown + "action: echo, args: {order: 9}, expect: review, review: needs-facts", ""},
		{unknown + "action: echo, args: {order: 9}, expect: review, approvers: anyone", "expected the approvers [anyone], but nobody can approve it"},
		{"action: echo, " + many + ", review: needs-facts", "expected the review to be needs-facts, got open"},

		{"action: echo, args: {text: a}, expect: allow, obligations: {redact: [a], limits: {rows: 10, days: 2}}", ""},
		{"action: echo, args: {text: a}, expect: allow, obligations: [{limits: {days: 2, rows: 10}}, {redact: [a]}]", ""},
		{"action: echo, args: {text: a}, expect: allow, obligations: {redact: [a], limits: {rows: 11, days: 2}}", "expected the obligations {limits: "},
		{"action: echo, args: {text: a}, expect: allow", `expected the obligations {}, got {limits: {"days":"2","rows":"10"}, redact: ["a"]}`},
		{"action: echo, expect: allow, obligations: {redact: [a]}", `expected the obligations {redact: ["a"]}, got {}`},
		{"after: [{args: {text: a}}], action: echo, expect: allow", ""},
		{"after: [{args: {text: a}, obligations: {}}], action: echo, expect: allow", earlier + "expected the obligations {}"},
	} {
		results, err := cases.Run(t.Context(), pack(map[string]string{"policies/echo.yaml": echoPolicy, "cases/c.yaml": fmt.Sprintf("{name: n, %s}", c.keys)}), "*")
		if err != nil {
			t.Errorf("%s: %v", c.keys, err)
		} else if got := results[0].Problem; !strings.HasPrefix(got, c.problem) || c.problem == "" && got != "" {
			t.Errorf("%s:\n got %q\nwant %q", c.keys, got, c.problem)
		}
	}
}
