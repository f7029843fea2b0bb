package options_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var morePacks = flag.Int("packs", 0, "how many random packs to try")

// A randomArg is an argument that a random pack may have, with the tests that rules may make of it, and the values to try.
// In a test, # is a small number, and ~ a comparison.
type randomArg struct {
	declaration, tests string
	values             []string // as JSON; empty for leaving it out
}

func numbers(format string, from, to, per int) (all []string) {
	for i := from; i <= to; i++ {
		all = append(all, fmt.Sprintf(format, float64(i)/float64(per)))
	}
	return all
}

var randomArgs = map[string]randomArg{
	"amount": {"money", `args.amount ~ money("# EUR"); args.amount + args.order.refunded ~ args.order.total; spent ~ money("# EUR");
		args.amount * 3 ~ args.order.total; args.order.total - args.amount ~ args.amount; args.amount.amount ~ #; args.amount.currency == "EUR";
		math.least(args.amount, args.order.total) ~ money("# EUR"); cel.bind(a, args.amount + args.amount, a ~ args.order.total);
		(args.order.vip ? args.amount : -args.amount) ~ money("# EUR"); args.amount.round(0) ~ money("# EUR"); args.amount ~ args.order.limit;
		{"EUR": #, "USD": #}[?args.amount.currency].orValue(0) ~ args.amount.amount; args.amount ~ principal.salary;
		[args.amount, args.order.total].sum() ~ money("# EUR"); prior(args.order, "act").all(d, d.args.amount ~ args.amount);
		args.amount ~ money("# USD"); args.amount.amount.round(0) ~ #; args.amount in [money("# EUR"), args.order.total];
		[#, #].exists(n, cel.bind(a, args.amount * n, a ~ args.order.total)); math.greatest(args.amount, args.order.refunded) ~ args.order.total;
		args.order.?limit.orValue(args.amount) ~ money("# EUR"); (args.order.refunded > money("1 EUR") ? args.amount : args.order.total) ~ money("# EUR")`,
		append(numbers(`"%.2f EUR"`, 0, 26, 2), `"0.01 EUR"`, `"900.00 EUR"`, `"2.00 USD"`, `"2 JPY"`, `"0 JPY"`, `"0.00 USD"`, `"900.00 USD"`)},
	"qty": {"int", `args.qty ~ #; 2 * args.qty - # ~ args.order.units; args.qty in [#, #]; # - args.qty ~ #; args.qty % 2 == 0;
		math.greatest(args.qty, #) ~ args.order.units; args.qty * args.qty ~ #; args.order.due.addDays(args.qty) ~ today`, numbers("%.0f", -8, 9, 1)},
	"hold": {"duration", `args.hold ~ duration("#h"); now + args.hold ~ now + duration("#h"); size(prior(args.order, "act", args.hold)) ~ #;
		args.hold - duration("#h") ~ args.hold + args.hold; prior(args.order, "act", args.hold).sum(d, 1) ~ #`, append(numbers(`"%.0fh"`, 1, 8, 1), `"0s"`, `"-1h"`)},
	"at": {"timestamp", `args.at ~ now; args.at - now ~ duration("#h"); args.at.addDays(1) ~ now; args.at + duration("#h") ~ now`,
		slices.Concat(numbers(`"2026-06-13T%02.0f:00:00Z"`, 0, 8, 1), numbers(`"2026-06-12T%02.0f:00:00Z"`, 18, 23, 1),
			[]string{`"1970-01-01T00:00:00Z"`, `"2026-06-12T00:00:00Z"`, `"2027-01-01T00:00:00Z"`})},
	"delta": {"{type: money, signed: true, nullable: true}", `args.delta ~ money("-# KWD"); args.delta * 3 ~ money("# KWD"); args.delta == null;
		args.?delta.orValue(money("# KWD")) ~ money("# KWD"); math.abs(args.delta) ~ money("# KWD")`, append(numbers(`"%.3f KWD"`, -14, 14, 2), "null", "")},
	"rate": {"{type: decimal, optional: true}", `has(args.rate); args.?rate.orValue(decimal(#)) ~ #; args.rate * 3 ~ #; args.rate * args.order.units ~ #`,
		append(numbers(`"%.2f"`, 0, 14, 2), `"0.1"`, "")},
	"kind": {"{type: string, enum: [a, b, c]}", `args.kind == "a"; args.kind in ["b", "c"]; args.kind.startsWith("c"); args.kind != args.order.kind`,
		[]string{`"a"`, `"b"`, `"c"`}},
	"rush": {"{type: bool, nullable: true}", `args.rush; has(args.rush) && args.rush != null; args.rush == args.order.vip`, []string{"true", "false", "null", ""}},
	"note": {"string", `args.note == "x"; args.note in ["x", "y"]; args.note == args.order.kind; size(args.note) ~ #; args.note + "!" != "y!"`,
		[]string{`"x"`, `"y"`, `"a"`, `"b"`, `"example"`, `""`}},
	"day": {"date", `args.day ~ args.order.due; today.daysUntil(args.day) ~ #; args.day.addDays(#) ~ today; args.day.weekday ~ #`,
		append(numbers(`"2026-06-%02.0f"`, 3, 23, 1), `"1970-01-01"`)},
	"tags": {"list<string>", `size(args.tags) ~ #; "x" in args.tags`, append([]string{`[]`, `["x"]`}, listsOfExamples(7)...)},
}

// randomChanges are what an action may do to its order, by its first argument.
var randomChanges = map[string][]string{
	"amount": {
		"add: {refunded: args.amount}", "add: {refunded: args.amount}", "set: {refunded: args.order.total - args.amount}",
		`add: {refunded: args.amount * decimal("0.5")}`, `when: args.amount > money("2 EUR"), add: {refunded: args.order.limit}`,
		`each: "[args.amount, args.order.total]", add: {refunded: item}`,
	},
	"qty":  {"subtract: {units: args.qty}", "add: {refunded: args.order.total * args.qty}", `add: {refunded: 'money("1 EUR") * decimal("0.125") * args.qty'}`},
	"rate": {"set: {vip: has(args.rate)}", `add: {refunded: 'money("0.01 EUR") * args.?rate.orValue(decimal(0))'}`},
}

func listsOfExamples(longest int) (all []string) {
	for n := range longest {
		all = append(all, "["+strings.Repeat(`"example",`, n)+`"example"]`)
	}
	return all
}

type drawer struct {
	*rand.Rand
	args []string
}

func (d drawer) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d drawer) condition(depth int) string {
	if depth > 0 && d.IntN(2) == 0 {
		return fmt.Sprintf(d.pick("(%s) && (%s)", "(%s) || (%s)", "(%s) || !(%s)"), d.condition(depth-1), d.condition(depth-1))
	}
	tests := randomArgs[d.pick(d.args...)].tests
	if d.IntN(5) == 0 {
		tests = `args.order.vip; args.order.units ~ #; args.order.limit ~ money("# EUR"); !prior(args.order, "act").exists(d, d.repeats)`
	} else if d.IntN(12) == 0 && slices.Contains(d.args, "qty") && slices.Contains(d.args, "amount") {
		tests = "args.qty ~ args.amount.amount"
	}
	test := strings.Replace(strings.TrimSpace(d.pick(strings.Split(tests, ";")...)), "~", d.pick("<", "<=", "<=", ">", ">=", "!=", "=="), 1)
	for strings.Contains(test, "#") {
		test = strings.Replace(test, "#", fmt.Sprint(d.IntN(7)), 1)
	}
	return test
}

func (d drawer) pack() (schema, policies string) {
	var declared, changes, let string
	for _, name := range d.args {
		declared += ", " + name + ": " + randomArgs[name].declaration
	}
	if slices.Contains(d.args, "amount") {
		let = `let: {spent: 'args.amount + prior(args.order, "act").sum(d, d.args.amount)'}`
	}
	if choices := randomChanges[d.args[0]]; choices != nil {
		changes = "changes: [{node: args.order, " + d.pick(choices...) + "}]"
	}
	schema = fmt.Sprintf(`
sources: {erp: {feeds: ["*"], lag: 1h, fresh_for: 30d}}
principal: Customer
nodes:
  Customer: {salary: {type: money, personal: true}}
  Order: {total: money, refunded: money, limit: money, units: int, vip: bool, kind: string, due: date}
edges: {placed_by: {from: Order, to: Customer, one: true, inverse: orders}}
actions: {act: {effect: irreversible, args: {order: Order%s}, %s}}`, declared, changes)
	for i, power := range []string{"permits", d.pick("restricts", "permits", "amends")} {
		policies += fmt.Sprintf("---\npolicy: p%d\nversion: 1\n%s: [act]\n%s\n", i, power, let)
		if d.IntN(6) == 0 {
			policies += fmt.Sprintf("scope: '%s'\n", d.condition(0))
		}
		policies += "rules:\n"
		for j := range 1 + d.IntN(2) {
			policies += fmt.Sprintf("  - id: r%d\n    require: '%s'\n", j, d.condition(1))
			if d.IntN(4) == 0 {
				policies += fmt.Sprintf("    when: '%s'\n", d.condition(0))
			}
			kind := d.pick("else: deny", "else: deny", "else: review", "else: review\n    approvers: finance", "floor: true", "confidential: true")
			if d.IntN(10) == 0 {
				kind = "else: confirm\n    because: Sure?"
			}
			if power == "amends" && j == 0 {
				kind = "overrides: [p0#r0]"
			} else if j == 0 && kind == "floor: true" {
				kind = "else: review"
			}
			policies += "    " + kind + "\n"
		}
	}
	return schema, policies
}

func (d drawer) facts() []string {
	lines := []string{`{"covers":["*"],"source":"erp"}`, `{"node":"Customer/7","props":{"salary":"4.00 EUR"},"source":"erp"}`}
	for id := range 2 {
		lines = append(lines, fmt.Sprintf(`{"edge":"placed_by","from":"Order/%d","to":"Customer/7","source":"erp"}
{"node":"Order/%[1]d","source":"erp","props":{"total":"%d EUR","refunded":"%d EUR",%s"units":%d,"vip":%s,"kind":"%s","due":"2026-06-%d"}}`,
			id, 3*d.IntN(4), d.IntN(3), d.pick(`"limit":"3.00 EUR",`, `"limit":"5.00 EUR",`, ""), d.IntN(6), d.pick("true", "false"), d.pick("a", "b"), 10+d.IntN(6)))
	}
	return lines
}

// requests returns each combination of the arguments' values, among which are the end of each range and the values beside it.
func (d drawer) requests(o *preceptv1.Option) []map[string]string {
	all := []map[string]string{{"order": value.JSON(o.GetArgs().AsMap()["order"])}}
	for _, name := range d.args {
		values := slices.Clone(randomArgs[name].values)
		for _, r := range o.GetRanges() {
			if r.GetArg() == name && r.GetUpTo() != "" {
				values = append(values, beside(name, r.GetUpTo())...)
			}
		}
		var longer []map[string]string
		for _, v := range slices.Compact(slices.Sorted(slices.Values(values))) {
			for _, args := range all {
				longer = append(longer, maps.Clone(args))
				longer[len(longer)-1][name] = v
			}
		}
		all = longer
	}
	return all
}

func beside(name, edge string) (all []string) {
	for _, by := range []int64{-1, 0, 1} {
		var v any
		switch at := parse(name, edge).(type) {
		case value.Date:
			v = at + value.Date(by)
		case int64:
			v = at + by
		case time.Duration:
			v = at + time.Duration(by)
		case time.Time:
			v = at.Add(time.Duration(by))
		case value.Money:
			v, _ = value.Add(at, value.Money{Amount: scaled(by, "0."+strings.Repeat("0", int(at.Places())-1)+"1")})
		default:
			v, _ = value.Add(at, scaled(by, "0.000000000000000001"))
		}
		if name != "amount" && name != "rate" || !value.IsNegative(v) {
			all = append(all, value.JSON(v))
		}
	}
	return all
}

func scaled(n int64, unit string) *value.Decimal {
	d, _ := value.ParseDecimal(unit)
	d, _ = d.Mul(value.FromInt(n))
	return d
}

func parse(name, text string) (v any) {
	switch name {
	case "amount", "delta":
		v, _ = value.ParseMoney(text)
	case "hold":
		v, _ = value.ParseDuration(text)
	case "at":
		v, _ = value.ParseTimestamp(text)
	case "day":
		v, _ = value.ParseDate(text)
	case "qty":
		d, _ := value.ParseDecimal(text)
		v, _ = d.Int()
	default:
		v, _ = value.ParseDecimal(text)
	}
	return v
}

func jsonOf(args map[string]string) string {
	var members []string
	for name, v := range args {
		if v != "" {
			members = append(members, `"`+name+`":`+v)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

var strictness = map[preceptv1.Verdict]int{tenanttest.Allow: 0, tenanttest.Review: 1, tenanttest.Deny: 2}

var bestOf = map[preceptv1.Outlook]int{preceptv1.Outlook_OUTLOOK_NEEDS_REVIEW: 1, preceptv1.Outlook_OUTLOOK_CLOSED: 2}

// promised returns the strictness that an option promises for a request. isCovered is false if it is in another currency than the ranges.
func promised(o *preceptv1.Option, args map[string]string) (level int, isCovered bool) {
	level = bestOf[o.GetOutlook()]
	for name, json := range args {
		text, of := strings.Trim(json, `"`), 2
		ranges := slices.DeleteFunc(slices.Clone(o.GetRanges()), func(r *preceptv1.Range) bool { return r.GetArg() != name })
		if len(ranges) == 0 || json == "" || json == "null" {
			continue
		}
		for _, r := range slices.Backward(ranges) {
			holds := r.GetUpTo() == "" && r.GetValues() == nil || slices.Contains(r.GetValues(), text)
			if r.GetUpTo() != "" {
				order, err := value.Compare(parse(name, text), parse(name, r.GetUpTo()))
				if err != nil {
					return level, false
				}
				holds = order <= 0
			}
			if holds {
				of = strictness[r.GetVerdict()]
			}
		}
		level = max(level, of)
	}
	return level, true
}

func TestEveryPromiseHoldsOfRealDecisions(t *testing.T) {
	packs, outlooks, ranged := 30, map[preceptv1.Outlook]int{}, 0
	if tenanttest.FullRun() {
		packs = 250
	}
	if *morePacks > 0 {
		packs = *morePacks
	}
	for seed := range uint64(packs) {
		d := drawer{Rand: rand.New(rand.NewPCG(seed, 18))}
		d.args = slices.Compact([]string{d.pick("amount", "amount", "amount", "qty", "rate", "day", "hold", "at", "delta"), d.pick("kind", "rush", "note", "tags", "qty", "kind")})
		schema, policies := d.pack()
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tt := tenanttest.New(t, "2026-06-13")
			tt.Pack(schema, policies)
			tt.Facts(d.facts()...)
			d.makeHistory(t, tt)
			for _, o := range list(t, tt, tenant.Admin(), &preceptv1.ListOptionsRequest{Principal: "7"}) {
				if problem := d.check(t, tt, o); problem != "" {
					t.Errorf("%s\n%s\n%s", problem, o.GetText(), policies)
				}
				outlooks[o.GetOutlook()]++
				ranged += min(1, len(o.GetRanges()))
			}
		})
	}
	t.Log(outlooks, ranged, "with ranges")
	if len(outlooks) < 4 || ranged < packs/3 {
		t.Errorf("the packs show too little: %v, and %d options with ranges", outlooks, ranged)
	}
}

// makeHistory leaves some ALLOWs pending, some of them only observed, and may let the facts go stale.
func (d drawer) makeHistory(t *testing.T, tt *tenanttest.Tenant) {
	tt.Observe(true, "act")
	for range d.IntN(3) {
		args := map[string]string{"order": d.pick(`"0"`, `"1"`)}
		for _, name := range d.args {
			args[name] = d.pick(randomArgs[name].values[:2]...)
		}
		if _, err := tt.ValidateAction(t.Context(), tenant.Admin(), &preceptv1.ValidateActionRequest{Action: "act", ArgsJson: jsonOf(args), Principal: "7"}); err != nil {
			t.Fatal(err)
		}
	}
	if d.IntN(10) > 0 {
		tt.Observe(false, "act")
	}
	if d.IntN(10) == 0 {
		tt.SetClock("2026-08-13")
	}
}

// check returns the first of an option's promises that real decisions break.
func (d drawer) check(t *testing.T, tt *tenanttest.Tenant, o *preceptv1.Option) string {
	if o.GetOutlook() == preceptv1.Outlook_OUTLOOK_DEPENDS {
		if len(o.GetDependsOn()) == 0 {
			return "it names no argument"
		}
		return ""
	}
	all, best := d.requests(o), 2
	for chunk := range slices.Chunk(all, tenant.MaxBatch) {
		batch := &preceptv1.ValidateActionsRequest{}
		for _, args := range chunk {
			batch.Requests = append(batch.Requests, &preceptv1.ValidateActionRequest{Action: "act", ArgsJson: jsonOf(args), Principal: "7", DryRun: true, OmitTrace: true})
		}
		res, err := tt.ValidateActions(t.Context(), tenant.Admin(), batch)
		if err != nil {
			t.Fatal(err)
		}
		for i, args := range chunk {
			got := res.GetResults()[i].GetResponse()
			actual := strictness[got.GetVerdict()]
			level, isCovered := promised(o, args)
			isForeign := args["amount"] != "" && !strings.Contains(args["amount"], "EUR")
			best = min(best, actual)
			if isForeign && actual == 1 { // a currency that the rules cannot compare
				continue
			}
			if actual < level || actual > level && isCovered && !isForeign && len(o.GetDependsOn()) == 0 {
				return fmt.Sprintf("%s gets %v: %v", jsonOf(args), got.GetVerdict(), got.GetReasons())
			}
		}
	}
	if best > bestOf[o.GetOutlook()] {
		return "no request gets what the outlook promises"
	}
	return ""
}
