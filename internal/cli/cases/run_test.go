package cases_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/cases"
)

const (
	shopSchema = `
sources: {erp: {feeds: ["*"]}}
records:
  Part: {code: string, count: int}
nodes:
  Order: {open: bool, country: string, units: int}
edges:
  follows: {from: Order, to: Order, props: {days: int}}
actions:
  ship: {effect: irreversible, args: {order: Order}}
  echo:
    effect: read
    args:
      text: {type: string, optional: true, nullable: true}
      order: {type: Order, optional: true}
      amount: {type: decimal, optional: true}
      count: {type: int, optional: true}
      flag: {type: bool, optional: true}
      parts: {type: list<Part>, optional: true}
      sizes: {type: map<int>, optional: true}
`
	shopPolicies = `
policy: shipping
version: 1
permits: [ship]
rules:
  - {id: open, require: args.order.open, because: It is closed.}
  - {id: once, require: 'prior(args.order, "ship", duration("48h")).size() == 0', because: It has left.}
  - {id: abroad, require: args.order.country != "NO", else: review, because: It needs papers.}
  - {id: gap, require: 'args.order.edges("follows").all(e, e.days > 1)', because: It is too soon.}
`
	shopFacts = `{"covers":["*"],"valid_from":"always","source":"erp"}
{"node":"Order/0012","props":{"open":true,"country":"SE","units":1},"valid_from":"2020-01-01","source":"erp"}`

	ship = "action: ship, args: {order: 0012}"
)

func pack(files map[string]string) fstest.MapFS {
	p := fstest.MapFS{
		"schema.yaml": {Data: []byte(shopSchema)}, "policies/p.yaml": {Data: []byte(shopPolicies)}, "facts/f.jsonl": {Data: []byte(shopFacts)},
	}
	for name, text := range files {
		p[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return p
}

func run(t *testing.T, text string) []cases.Result {
	t.Helper()
	results, err := cases.Run(t.Context(), pack(map[string]string{"cases/c.yaml": text}), "*")
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// TestJudging runs its cases from one file, so it also shows that none sees another's facts or decisions.
func TestJudging(t *testing.T) {
	const closed = "facts: [{node: Order/0012, props: {open: false}, source: erp}], "
	table := []struct{ keys, problem string }{
		{ship + ", expect: allow", ""},
		{ship + ", expect: ALLOW", ""},
		{ship + ", expect: Deny", "expected DENY, got ALLOW"},
		{ship + ", expect: allow, reasons: shipping", "expected shipping among the reasons, got ALLOW"},
		{closed + ship + ", expect: allow", "expected ALLOW, got DENY [shipping#open: It is closed.]"},
		{closed + ship + ", expect: deny, reasons: [shipping#open, shipping, RULE_FAILED, REASON_CODE_RULE_FAILED]", ""},
		{closed + ship + ", expect: deny, reasons: [ship, shipping, shipping#once]", "expected ship and shipping#once among the reasons, got DENY [shipping#open: It is closed.]"},
		{closed + ship + ", at: 2021-01-01, expect: deny, reasons: shipping#open", ""},
		{"facts: [{node: Order/0012, props: {open: false}, valid_from: 2022-01-01, source: erp}], " + ship + ", at: 2021-01-01, expect: allow", ""},
		{"facts: [{node: Order/0012, props: {country: NO, units: 2}, source: erp}], " + ship + ", expect: review", ""},
		{"facts: [{node: Order/0012, retract: true, source: erp}], " + ship + ", expect: deny, reasons: UNKNOWN_ENTITY", ""},
		{"facts: [{edge: follows, from: Order/0012, to: 0012, props: {days: 1}, source: erp}], " + ship + ", expect: deny, reasons: shipping#gap", ""},
		{ship + ", at: 2019-12-31, expect: deny, reasons: UNKNOWN_ENTITY", ""},
		{"after: [{args: {order: 0012}}], " + ship + ", at: 2021-01-05, expect: deny, reasons: shipping#once", ""},
		{"after: [{args: {order: 0012}, at: 2021-01-01}], " + ship + ", at: 2021-01-05, expect: allow", ""},
		{"after: [{action: echo, expect: deny, reasons: NO_POLICY}], " + ship + ", expect: allow", ""},
		{"after: [{args: {order: 12}}], " + ship + ", expect: allow", "the earlier request on line 17: expected ALLOW, got DENY [UNKNOWN_ENTITY: "},
		{"action: sink, args: {n: 1}, expect: deny, reasons: UNKNOWN_ACTION", ""},
		{"action: ship, args: {order: 0012, rush: true}, expect: deny, reasons: INVALID_ARGUMENTS", ""},
		{`action: ship, args_json: '{"order":"0012","order":"0012"}', expect: deny, reasons: INVALID_ARGUMENTS`, ""},
		{`action: ship, args_json: '{"order":"0012"}', expect: allow`, ""},
		{`action: echo, args: {count: "3"}, expect: deny, reasons: INVALID_ARGUMENTS`, ""},
		{`action: echo, args: {count: 0x10}, expect: deny, reasons: INVALID_ARGUMENTS`, ""},
		{`action: echo, args: {flag: yes}, expect: deny, reasons: INVALID_ARGUMENTS`, ""},
		{ship + ", expect: allow", ""},
	}
	var text strings.Builder
	for i, c := range table {
		fmt.Fprintf(&text, "- {name: case %d, %s}\n", i, c.keys)
	}
	results := run(t, text.String())
	if len(results) != len(table) {
		t.Fatalf("got %d results, want %d", len(results), len(table))
	}
	for i, r := range results {
		if want := table[i].problem; !strings.HasPrefix(r.Problem, want) || want == "" && r.Problem != "" {
			t.Errorf("%s:\n got %q\nwant %q", table[i].keys, r.Problem, want)
		}
		if r.Name != fmt.Sprint("case ", i) || r.File != "cases/c.yaml" || r.Line != i+1 || r.Response.GetTrace() == nil {
			t.Errorf("result %d is %s at %s:%d, with the response %v", i, r.Name, r.File, r.Line, r.Response)
		}
	}
}

func TestScalarsFollowTheSchema(t *testing.T) {
	for _, c := range []struct{ arg, want string }{
		{"text: NO", "NO"},
		{"text: 1e3", "1e3"},
		{"text: null", "null"},
		{`text: "a \"b\"\n"`, "a \"b\"\n"},
		{"order: 0012", "0012"},
		{"amount: 0.10", "0.10"},
		{"amount: 12345678901234567.89", "12345678901234567.89"},
		{"count: -3", "-3"},
		{"flag: True", "true"},
		{"parts: [{code: 007, count: 2}]", `[{"code":"007","count":2}]`},
		{"sizes: {10: 4}", `{"10":4}`},
	} {
		r := run(t, "{name: n, action: echo, args: {"+c.arg+"}, expect: deny, reasons: NO_POLICY}")[0]
		if claims := r.Response.GetTrace().GetClaims(); r.Problem != "" || len(claims) != 1 || claims[0].GetValue() != c.want {
			t.Errorf("%s: got %v, want %s; %s", c.arg, claims, c.want, r.Problem)
		}
	}
}

func TestPatternsPickFiles(t *testing.T) {
	one := func(name string) string { return "{name: " + name + ", " + ship + ", expect: allow}\n" }
	p := pack(map[string]string{
		"cases/a.yaml": one("a1") + "---\n- " + one("a2") + "- " + one("a3"), "cases/demo.yml": one("d"), "cases/more/b.YAML": one("b"),
		"cases/empty.yaml": "# nothing yet\n", "cases/README.md": "not: [yaml", "cases/.a.yaml": "not: [yaml",
	})
	for pattern, want := range map[string][]string{
		"*": {"a1", "a2", "a3", "d", "b"}, "demo": {"d"}, "demo.*": {"d"}, "[bd]*": {"d", "b"}, "a.yaml": {"a1", "a2", "a3"}, "z": nil,
	} {
		results, err := cases.Run(t.Context(), p, pattern)
		var got []string
		for _, r := range results {
			got = append(got, r.Name)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", pattern, got, err, want)
		}
	}
	if _, err := cases.Run(t.Context(), p, "["); err == nil {
		t.Error("a broken pattern is no error")
	}
	if results, err := cases.Run(t.Context(), pack(nil), "*"); len(results) > 0 || err != nil {
		t.Errorf("a pack with no cases gives %v, %v", results, err)
	}
}

func TestMistakesSayWhere(t *testing.T) {
	const head = "- name: n\n  action: ship\n  expect: deny\n"
	for text, want := range map[string]string{
		head + "  reason: x":                       `4:3: a case has no key "reason"; did you mean "reasons"?`,
		"- {name: n, action: ship}":                `1:3: a case needs the key "expect"`,
		"- {name: n, action: ship, expect: no}":    `1:35: "no" is not allowed here`,
		`- {name: "", action: ship, expect: deny}`: `1:10: this is blank`,
		"- just text":                              `1:3: expected "key: value" lines`,
		"- [":                                      `1: this is not YAML`,
		head + head:                                `4:3: the case on line 1 is also named "n"`,
		head + "  at: noon":                        `4:7: "noon" is not a time`,
		head + "  at: always":                      `4:7: "always" is not a time`,
		head + `  reasons: [""]`:                   `4:13: this is blank`,
		head + "  reasons: shipping #open":         `4:12: YAML reads "#open" as a comment`,
		head + "  args: [1]":                       `4:9: expected "key: value" lines`,
		head + "  args: {}\n  args_json: x":        `5:14: give args or args_json, not both`,
		head + "  args:\n    order: #W1":           `5:11: this has no value`,
		head + "  after: [{nme: x}]":               `4:12: an earlier request has no key "nme"`,
		head + "  after: [null]":                   `4:11: expected a request`,
		head + "  with_approval: true":             `4:18: with_approval needs an earlier request with "expect: review"`,
		head + "  after: [{with_approval: true, expect: review}]":                                           `4:11: with_approval needs an earlier request`,
		head + "  approvers: legal":                                                                         `4:14: approvers goes only with "expect: review"`,
		head + "  obligations: {}":                                                                          `4:16: obligations goes only with "expect: allow"`,
		head + "  outcome: failed":                                                                          `4:3: a case has no key "outcome"`,
		head + "  after: [{approved_by: legal}]":                                                            `4:25: approved_by goes only with "expect: review"`,
		head + "  after: [{expect: review, approved_by: []}]":                                               `4:41: this names no group`,
		head + "  after: [{expect: review, approved_by: {a: 0}}]":                                           `4:45: give a number of people`,
		head + "  after: [{outcome: done, name: a}]":                                                        `4:21: "done" is not allowed here`,
		head + "  after: [{facts: [], at: 2021-01-01}]":                                                     `4:19: facts come before or after a request`,
		head + "  after: [{args: {order: 0012}, outcome: {status: failed, cost: free}}]":                    `4:42: cost: `,
		head + "  after: [{args: {order: 0012}, outcome: [succeeded, failed]}]":                             `4:54: `,
		head + "  facts: [text]":                                                                            `4:11: expected "key: value" lines`,
		head + "  facts: [{node: Order/1, source: erp}, {node: Order/2, props: {opne: true}, source: erp}]": `4:41: Order has no property "opne"`,
		head + "  principal: " + strings.Repeat("x", 1000):                                                  `1:3: principal: it has 1000 bytes`,
	} {
		results, err := cases.Run(t.Context(), pack(map[string]string{"cases/c.yaml": text}), "*")
		if _, usersFault := errors.AsType[*input.Error](err); !usersFault || results != nil || !strings.HasPrefix(err.Error(), "cases/c.yaml:"+want) {
			t.Errorf("%.200s\n got %v\nwant cases/c.yaml:%s", text, err, want)
		}
	}
}

func TestABrokenPackIsAnError(t *testing.T) {
	_, err := cases.Run(t.Context(), pack(map[string]string{"policies/p.yaml": strings.Replace(shopPolicies, "order.open", "order.opne", 1)}), "*")
	if err == nil || !strings.HasPrefix(err.Error(), "policies/p.yaml:6:") {
		t.Errorf("got %v", err)
	}
}

func TestACancelledRunGivesNoResults(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	results, err := cases.Run(ctx, pack(map[string]string{"cases/c.yaml": "{name: n, " + ship + ", expect: allow}"}), "*")
	if !errors.Is(err, context.Canceled) || results != nil {
		t.Errorf("got %v, %v", results, err)
	}
}
