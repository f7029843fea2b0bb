package cases_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/cli/cases"
)

func TestOutcomesAndLoadsBetweenRequests(t *testing.T) {
	const (
		first  = "{name: first, args: {order: 0012}}, "
		closed = "facts: [{node: Order/0012, props: {open: false}, source: erp}]"
		opened = "facts: [{node: Order/0012, props: {open: true}, source: erp}]"
	)
	for _, keys := range []string{
		"after: [" + first + "{args: {order: 0012}, expect: deny}, {outcome_of: first, status: failed}], expect: allow",
		"after: [" + first + "{outcome_of: first, status: succeeded}], expect: deny, reasons: shipping#once",
		"after: [{given: allow, name: g, " + ship + ", at: 2022-01-01, about: Order/0012}, {outcome_of: g, status: undone}], expect: allow",
		"after: [{as_of: 2021-06-01, " + closed + "}], expect: deny, reasons: shipping#open",
		"after: [{facts: [{node: Order/0012, props: {open: false}, as_of: 2021-06-01, source: erp}]}], expect: allow",
		closed + ", after: [{as_of: 2021-06-01, " + opened + "}], expect: allow",
		"after: [{as_of: 2021-06-02, " + opened + "}, {as_of: 2021-06-01, " + closed + "}, {as_of: 2021-06-03, " + opened + "}], expect: allow",
		"after: [{as_of: 2021-06-01, " + opened + "}, {" + closed + "}], expect: deny, reasons: shipping#open",
	} {
		if got := run(t, fmt.Sprintf("{name: n, %s, at: 2022-01-01, %s}", ship, keys))[0].Problem; got != "" {
			t.Errorf("%s: %s", keys, got)
		}
	}
}

func TestMistakesInASequence(t *testing.T) {
	for after, want := range map[string]string{
		"{name: first}, {outcome_of: frist, status: failed}":                     `no request before this is named "frist"; did you mean "first"`,
		"{outcome_of: first, status: failed}, {name: first}":                     `no request before this is named "first"`,
		"{name: first}, {outcome_of: first}":                                     `needs the key "status"`,
		"{name: first, expect: deny}, {outcome_of: first, status: failed}":       "the request on line 1 gets DENY",
		"{name: first}, {name: first}":                                           `the request on line 1 is also named "first"`,
		"{facts: [{node: Order/1, decision: 6-8c41aa02, source: erp}]}":          `no request before this is named "6-8c41aa02"`,
		"{name: first}, {outcome: succeeded}":                                    "this outcome has no request",
		"{outcome_of: first, status: failed}":                                    `named "first"; give the request that "name"`,
		"{as_of: 2021-01-01}":                                                    "as_of is the time of a load",
		"{name: first, outcome: undone}, {outcome_of: first, status: succeeded}": "was undone, which is final",
	} {
		after = strings.ReplaceAll(after, "name: first", "name: first, args: {order: 0012}")
		_, err := cases.Run(t.Context(), pack(map[string]string{"cases/c.yaml": "{name: n, " + ship + ", expect: allow, after: [" + after + "]}"}), "*")
		if err == nil || !strings.HasPrefix(err.Error(), "cases/c.yaml:1:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", after, err, want)
		}
	}
}

func TestTheChangesOfAGivenDecision(t *testing.T) {
	files := map[string]string{
		"schema.yaml": strings.NewReplacer(`["*"]`, `["*"], lag: 1h`,
			"args: {order: Order}}", "args: {order: Order}, changes: [{node: args.order, subtract: {units: size(args.order.country) - 1}}]}").Replace(shopSchema),
		"policies/p.yaml": "{policy: p, version: 1, permits: [ship], rules: [{id: stock, require: args.order.units > 0}]}",
	}
	for keys, want := range map[string]string{
		ship:                   "expected ALLOW, got DENY",
		ship + ", changes: []": "",
		ship + ", changes: [{node: Order/0012, add: {units: -1}}]":   "expected ALLOW, got DENY",
		ship + ", changes: [{node: Order/0012, set: {units: 5}}]":    "",
		"action: ship, args: {order: 9}":                             `what this decision changes is unknown`,
		ship + ", changes: [{node: Order/0012, add: {unit: -1}}]":    `did you mean "units"`,
		ship + ", changes: [{node: Order/0012, add: {open: true}}]":  "Order.open is no amount",
		ship + ", changes: [{node: Order/0012, set: {open: false}}]": "no action of the schema changes Order.open",
		ship + ", changes: [{node: Order/0012, set: {units: many}}]": "cases/c.yaml:1:",
		ship + ", changes: [{create: Order, add: {units: 1}}]":       `or {create: Type} with "set"`,
	} {
		files["cases/c.yaml"] = "{name: n, " + ship + ", expect: allow, after: [{given: allow, at: 2021-01-01, about: Order/0012, " + keys + "}]}"
		results, err := cases.Run(t.Context(), pack(files), "*")
		got := fmt.Sprint(err)
		if err == nil {
			got = results[0].Problem
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s:\n got %q\nwant %q", keys, got, want)
		}
	}
}
