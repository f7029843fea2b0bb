package rules_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const shop = `
sources:
  erp:  {rank: 10, feeds: ["*"]}
  risk: {rank: 5, feeds: [flags, Order.score]}
records:
  Person: {name: {type: string, personal: true}, age: {type: int, optional: true}}
nodes:
  Customer:
    name: {type: string, personal: true}
    born: {type: date, personal: true}
    country: {type: string, indexed: true}
    tier: {type: string, enum: [gold, basic]}
  Company: {country: string, seats: int}
  Order:
    total: money
    placed_at: timestamp
    delivered_on: date
    gift: {type: bool, optional: true}
    score: {type: int, optional: true}
    fares: map<decimal>
  Line: {sku: string, price: money}
  Flag: {level: int}
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  billed_to: {from: Order, to: [Customer, Company], one: true}
  sold_by: {from: Order, to: Company, one: true, optional: true}
  line_of: {from: Line, to: Order, one: true, inverse: lines}
  flags: {from: Order, to: Flag}
  owns: {from: Customer, to: Company, inverse: owners, props: {share: decimal, since: {type: date, optional: true}}}
principal: Customer
actions:
  act:
    effect: reversible
    args:
      order: Order
      amount: money
      n: int
      rate: decimal
      people: list<Person>
      note: {type: string, optional: true}
      owner: {type: Customer, nullable: true}
  other: {effect: read, args: {line: Line}}
`

const shopFacts = `
{"covers":["*"],"valid_from":"always","source":"erp"}
{"node":"Customer/7","props":{"name":"Ada","born":"1990-01-02","country":"DE"},"valid_from":"always","source":"erp"}
{"node":"Customer/7","props":{"tier":"gold"},"valid_from":"2026-01-01","source":"erp"}
{"node":"Customer/7","props":{"tier":"basic"},"valid_from":"2026-04-01","source":"erp"}
{"node":"Company/c","props":{"country":"FR","seats":3},"valid_from":"always","source":"erp"}
{"node":"Order/1","props":{"total":"100.00 EUR","placed_at":"2026-03-01T01:30:00Z","fares":{"b":"2.5","a":1}},"valid_from":"always","source":"erp","as_of":"2026-03-02"}
{"node":"Line/1","props":{"sku":"x","price":"10.00 EUR"},"valid_from":"always","source":"erp"}
{"node":"Line/2","props":{"sku":"x","price":"20.00 EUR"},"valid_from":"always","source":"erp"}
{"node":"Line/3","props":{"sku":"y","price":"70.00 EUR"},"valid_from":"always","source":"erp"}
{"node":"Flag/f","props":{"level":2},"valid_from":"always","source":"erp"}
{"edge":"line_of","from":"1","to":"1","valid_from":"always","source":"erp"}
{"edge":"line_of","from":"2","to":"1","valid_from":"always","source":"erp"}
{"edge":"line_of","from":"3","to":"1","valid_from":"always","source":"erp"}
{"edge":"placed_by","from":"Order/1","to":"Customer/7","valid_from":"always","source":"erp"}
{"edge":"billed_to","from":"Order/1","to":"Company/c","valid_from":"always","source":"erp"}
{"edge":"flags","from":"Order/1","to":"Flag/f","valid_from":"always","source":"risk"}
{"edge":"owns","from":"Customer/7","to":"Company/c","key":"a","props":{"share":"0.25"},"valid_from":"2025-01-01","source":"erp"}
{"edge":"owns","from":"Customer/7","to":"Company/c","key":"b","props":{"share":"0.30"},"valid_from":"2026-01-01","valid_to":"2027-01-01","source":"erp"}
`

func request() *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "act", Principal: "7", DryRun: true,
		ArgsJson: `{"order":"1","amount":"40.00 EUR","n":3,"rate":0.10,"people":[{"name":"Bo","age":4},{"name":"Cy"}],"owner":null}`}
}

// results gives each expression a rule of its own, and returns how each came out.
func results(t *testing.T, expressions []string) map[string]*preceptv1.RuleTrace {
	t.Helper()
	policy := "policy: p\nversion: 1\npermits: [act]\ntimezone: America/Sao_Paulo\nlet:\n  o: args.order\n  usd: money('1.00 USD')\n  eur: money('1.00 EUR')\nrules:\n"
	for i, e := range expressions {
		policy += fmt.Sprintf("  - {id: r%d, require: %s}\n", i, strconv.Quote(e))
	}
	tt := tenanttest.New(t, "2026-06-01T02:00:00Z")
	tt.Pack(shop, policy)
	tt.Facts(shopFacts)
	found := map[string]*preceptv1.RuleTrace{}
	for _, r := range tt.Ask(request()).GetTrace().GetPolicies()[0].GetRules() {
		found[r.GetRequire()] = r
	}
	return found
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestTrueExpressionsHoldAndTheirNegationsFail(t *testing.T) {
	var all []string
	for _, e := range lines(`
action.name == "act" && action.effect == "reversible" && agent.id == "admin" && principal.id == "7"
o.placed_by == principal && o.id == "1" && o in principal.orders && o.billed_to != principal
o.billed_to.is("Company") && o.billed_to.country == "FR" && has(o.billed_to.seats) && !has(o.billed_to.tier)
principal.tier == "basic" && principal.at(o.placed_at).tier == "gold" && principal.at(date("2026-04-01")).tier == "basic"
o.at(o.placed_at).placed_by.tier == "gold" && principal.at(o.placed_at) == principal
!has(o.gift) && o.?gift.orValue(true) && !has(o.sold_by) && o.?sold_by.seats.orValue(0) == 0 && has(o.lines) && has(o.flags)
!has(args.note) && has(args.owner) && args.owner == null && args.?note == optional.none() && args.people[0].age == 4 && !has(args.people[1].age)
o.lines.sum(l, l.price) == o.total && o.lines.count(l, l.sku == "x") == 2 && o.lines.exists_one(l, l.sku == "y")
o.lines.filter(l, false).sum(l, l.price) + usd == usd && o.lines.filter(l, false).sum(l, l.price) < eur
o.lines.pick(l, l.sku, ["x", "y", "x", "x"]).map(l, l.id) == ["1", "3", "2"]
o.lines.sortBy(l, -l.price).map(l, l.id) == ["3", "2", "1"] && o.lines.map(l, l.price).sort()[0] == money("10 EUR")
multisets.contains([1, 1, 2], [1, 1]) && !multisets.contains([1, 2], [1, 1]) && !multisets.equivalent([1, 2, 2], [1, 1, 2]) && sets.equivalent([1, 2, 2], [2, 1])
sets.contains(o.lines, [o.lines[0]]) && sets.intersects(["a"], ["b", "a"]) && [eur, eur].distinct().size() == 1
o.flags.exists(f, f.level == 2) && !o.flags.all(f, f.level == 3) && o.flags.map(f, f.level).exists(l, l == 2) && 2 in o.flags.map(f, f.level)
(o.flags + o.flags).exists(f, true) && !(o.flags + o.flags).exists_one(f, true)
o.score > 1 || true
!(o.score > 1 && false)
[1, 0].exists(n, 4 / (1 - n) == 4)
principal.owns.size() == 1 && principal.edges("owns").sum(e, e.share) == decimal("0.55") && principal.edges("owns").map(e, e.key) == ["a", "b"]
principal.edges("owns").all(e, e.from == principal && e.to.seats == 3 && e.source == "erp" && !has(e.since)) && principal.edges("owns").count(e, has(e.valid_to)) == 1
principal.owns[0].edges("owners").size() == 2 && o.edges("placed_by")[0].to == principal && o.edges("sold_by") == []
o.fact("total").source == "erp" && o.fact("total").as_of == timestamp("2026-03-02T00:00:00Z") && !has(principal.fact("tier").as_of) && o.fact("placed_by").valid_from < now
lookup("Order", "1").value() == o && !lookup("Order", "2").hasValue() && !lookup("Order", "Order/" + o.id).hasValue() && lookup("Line", "3").optMap(l, l.sku) == optional.of("y")
find("Customer", "country", "DE") == [principal] && find("Customer", "country", "FR").size() == 0
prior(o, "act") == [] && prior(agent, "other", duration("30d")).size() == 0
decimal("0.10") + decimal("0.20") == decimal("0.30") && args.rate * 3 == decimal("0.3") && 1 - args.rate > 0 && decimal("3.0") == args.n && args.n in [decimal("3")]
args.amount * args.rate == money("4.00 EUR") && 2 * args.amount - eur == money(79, "EUR") && args.amount.amount == 40 && args.amount.currency == "EUR"
o.total.div(3, 2) == money("33.33 EUR") && args.amount.div(o.total, 2) == decimal("0.4") && 7.div(2, 0) == 4 && 7.div(2, 0, "down") == 3 && (-7).div(2, 0, "floor") == -4
decimal("2.5").round(0) == 2 && decimal("2.5").round(0, "half_up") == 3 && decimal("0.001").round(0, "up") == 1 && (eur * decimal("0.125")).round() == money("0.12 EUR")
math.greatest(eur, args.amount) == args.amount && math.least([args.rate, decimal(1)]) == args.rate && math.greatest(1, 5, 3) == 5 && math.abs(-eur) == eur && math.abs(-2) == 2
math.round(decimal("-2.5")) == -3 && math.floor(args.rate) == 0 && math.ceil(args.rate) == 1 && math.sign(-args.rate) == -1 && math.least(duration("1h"), duration("2h")) == duration("60m")
int(decimal("4.00")) == 4 && int("12") == 12 && string(args.amount) == "40.00 EUR" && string(args.n) == "3" && 7 % 4 == 3 && 8 / 2 == 4 && math.sign(-3) == -1
today == date("2026-05-31") && now.date("UTC") == date("2026-06-01") && o.placed_at.date() == date("2026-02-28") && date(o.placed_at, "Asia/Tokyo").day == 1
date("2026-01-31").addMonths(1) == date("2026-02-28") && date("2024-02-29").addMonths(-12) == date("2023-02-28") && date("1969-12-31").addDays(1).year == 1970
today.weekday == 7 && today.daysUntil(today.addDays(9)) == 9 && today.start() == timestamp("2026-05-31T03:00:00Z") && date("2018-11-04").start() == timestamp("2018-11-04T03:00:00Z")
now - o.placed_at > duration("90d") && now.addDays(1) == now + duration("24h") && now.getHours() == 2 && now.getHours("Asia/Kolkata") == 7 && now.getHours("-01:00") == 1
o.fares.map(k, k) == ["a", "b"] && o.fares["b"] == decimal("2.5") && o.fares.a == 1 && "a" in o.fares && !has(o.fares.c) && o.fares[?"c"].orValue(decimal(0)) == 0
{"z": 1, "y": 2}.transformList(k, v, k) == ["y", "z"] && [5, 6].all(i, v, v == i + 5) && {"a": 1}.transformMap(k, v, v + 1) == {"a": 2} && ["a"].transformMapEntry(i, v, {v: i}) == {"a": 0}
"A-b".lowerAscii().split("-").join("+") == "a+b" && "abc".matches("^a.c$") && "abc".startsWith("ab") && "é".size() == 1 && "%s of %d".format([string(eur), 2]) == "1.00 EUR of 2"
[[eur], [eur]].flatten().reverse().slice(0, 1) == [eur] && o.lines.last().value().id == "3" && lists.range(3) == [0, 1, 2] && [?optional.none(), ?optional.of(1)] == [1]
cel.bind(x, o.total, [1, 2].all(n, cel.bind(y, x * n, [3].all(n, y * n >= o.total * 3)))) && [1].all(o, o == 1)
`) {
		all = append(all, e, "!("+e+")")
	}
	found := results(t, all)
	for i, e := range all {
		want := []preceptv1.RuleResult{preceptv1.RuleResult_RULE_RESULT_HELD, preceptv1.RuleResult_RULE_RESULT_FAILED}[i%2]
		if r := found[e]; r.GetResult() != want {
			t.Errorf("%s\n\tgave %s %s", e, r.GetResult(), r.GetCause())
		}
	}
}

func TestAnUnknownStaysUnknownAndNamesItsCause(t *testing.T) {
	causes := map[string]string{}
	var all []string
	for _, row := range lines(`
o.delivered_on < today | Order/1.delivered_on is unknown: no source has asserted it
has(o.delivered_on) | delivered_on is unknown
has(o.score) | no covers line from risk
o.?score.orValue(0) == 0 | no covers line from risk
o.?score.hasValue() | no covers line from risk
o.gift | Order/1.gift has no value; test it with has() first
has(o.sold_by.seats) | sold_by has no value
o.sold_by.?seats.hasValue() | sold_by has no value
args.note == "" | note has no value
args.owner.tier == "gold" | null
task.id == "" | the request has no task
prior(task, "act").size() == 0 | the request has no task
principal.at(date("2025-01-01")).tier == "gold" | Customer/7.tier at 2025-01-01 is unknown
o.flags.size() == 1 | Order/1.flags is unknown
o.flags.all(f, f.level == 2) | flags is unknown
o.flags.exists(f, f.level == 3) | flags is unknown
o.flags.exists_one(f, true) | flags is unknown
o.flags.exists(i, f, i == 0) | flags is unknown
o.flags.filter(f, false) == [] | flags is unknown
o.flags.sum(f, f.level) == 2 | flags is unknown
o.flags.count(f, true) == 1 | flags is unknown
3 in o.flags.map(f, f.level) | flags is unknown
o.flags[0].level == 2 | flags is unknown
o.flags[?1].hasValue() | flags is unknown
o.flags.first().hasValue() | flags is unknown
o.?flags.hasValue() | flags is unknown
[o.flags].size() == 1 | flags is unknown
[o].map(x, x.flags).flatten().size() == 1 | flags is unknown
o.edges("flags").size() == 1 | flags is unknown
sets.intersects(o.flags, []) | flags is unknown
(o.score > 1 ? true : true) | score is unknown
o.score in [] | score is unknown
[1].filter(n, o.score > n).size() < 5 | score is unknown
eur != usd | EUR and USD are different currencies
eur in [usd] | different currencies
eur in [eur, usd] | different currencies
[eur] == [usd] | different currencies
{"a": eur} != {"a": usd} | different currencies
optional.of(eur) == optional.of(usd) | different currencies
eur < usd | different currencies
eur + usd == eur | different currencies
[eur, usd].sum() == eur | different currencies
[eur, usd].distinct().size() == 2 | different currencies
[eur, usd].sort().size() == 2 | different currencies
math.greatest(eur, usd) == eur | different currencies
sets.contains([eur], [usd]) | different currencies
sets.intersects([eur], [usd]) | different currencies
multisets.equivalent([eur], [usd]) | different currencies
eur.div(usd, 2) == 1 | different currencies
args.n / 2 == 1 | 3 / 2 is not whole
args.n / 0 == 1 | division by zero
args.rate.div(0, 2) == 1 | division by zero
args.n * 9223372036854775807 > 0 | overflow
int(args.rate) == 0 | not a whole number
today.addDays(args.n * 1000000) > today | outside the years
o.lines[args.n].sku == "x" | a list of 3 has no item 3
o.fares["c"] == 1 | no key "c"
now.date(principal.country) == today | not a time zone
lookup("Order", " ").hasValue() | space
prior(o, "act", now - now).size() == 0 | above zero
`) {
		e, cause, _ := strings.Cut(row, " | ")
		all = append(all, e, "!("+e+")")
		causes[e], causes["!("+e+")"] = cause, cause
	}
	found := results(t, all)
	for _, e := range all {
		if r := found[e]; r.GetResult() != preceptv1.RuleResult_RULE_RESULT_UNKNOWN || !strings.Contains(r.GetCause(), causes[e]) {
			t.Errorf("%s\n\tgave %s %q, want %q", e, r.GetResult(), r.GetCause(), causes[e])
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	tenanttest.Slow(t)
	for _, e := range lines(`
lists.range(20000).distinct().size() > 0
lists.range(999999).all(a, lists.range(999999).all(b, a + b >= 0))
!lists.range(999999).exists(a, lists.range(999999).exists(b, a + b < 0))
cel.bind(s, lists.range(3000).map(n, "0123456789").join(), s.replace("", s).size() > 0)
cel.bind(s, lists.range(9999).map(n, "0123456789").join(), lists.range(99999).all(n, decimal(s) > n))
cel.bind(s, lists.range(9999).map(n, "0123456789").join(), lists.range(99999).all(n, !o.fares[?s].hasValue()))
cel.bind(a, lists.range(2000), cel.bind(b, a.map(x, a), cel.bind(c, a.map(x, b), c == c)))
`) {
		if r := results(t, []string{e})[e]; !strings.Contains(r.GetCause(), "the expression reached its limit") {
			t.Errorf("%s\n\tgave %s %q", e, r.GetResult(), r.GetCause())
		}
	}

	var many []string
	for i := range 8 {
		many = append(many, fmt.Sprintf("lists.range(999999).size() > %d", i))
	}
	if found := results(t, many); found[many[0]].GetCause() != "" || !strings.Contains(found[many[7]].GetCause(), "the decision reached its limit") {
		t.Errorf("got %v", found)
	}
	const repeated = `lists.range(999).all(n, prior(o, "act") == [] && find("Customer", "country", "FR") == [])`
	if r := results(t, []string{repeated})[repeated]; len(r.GetFacts()) != 2 {
		t.Errorf("a loop left %d readings", len(r.GetFacts()))
	}
}

func TestMessages(t *testing.T) {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(shop, `
policy: p
version: 1
permits: [act]
rules:
  - id: r
    require: "false"
    because: '${args.amount * 2} for ${args.order.lines} by ${ {"}": principal.name} } on ${args.order.delivered_on}, $${not} $5.'
    remedy: Wait until ${today.addDays(1)}.
  - {id: silent, require: args.n > 5}
`)
	tt.Facts(shopFacts)
	reasons := tt.Ask(request()).GetReasons()
	for i, want := range [][2]string{
		{"80.00 EUR for [Line/1, Line/2, Line/3] by {}: Ada} on (unknown), ${not} $5.", "Wait until 2026-06-02."},
		{"This does not hold: args.n > 5", ""},
	} {
		if got := [2]string{reasons[i].GetMessage(), reasons[i].GetRemedy()}; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
