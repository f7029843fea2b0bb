package graph_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

func TestMain(m *testing.M) {
	tenanttest.SeedProperties(20, 80)
	m.Run()
}

// A question is one read of a list.
type question struct {
	kind         graph.HistoryKind
	node, action string
	now          value.Instant
	window       time.Duration
	leftOut      []uint64
}

// A listed is a decision as the model has it. An amount is a number and maybe a currency, or "?" where there is none.
type listed struct {
	id, record string
	doneAt     int64
	amounts    map[string][]string // by measure; they add up
}

// listByLoop answers a question by going over the whole log for each decision.
func listByLoop(log []*record.Entry, q question) (list []listed) {
	for _, e := range log {
		d := e.GetDecision()
		switch {
		case d == nil || d.GetRequest().GetDryRun() || d.GetRedemption() != nil:
			continue
		case !slices.Contains(d.GetAbout(), q.node) || q.action != "*" && q.action != d.GetRequest().GetAction():
			continue
		case slices.Contains(q.leftOut, e.GetRevision()) || q.window > 0 && d.GetNow() < int64(q.now)-q.window.Microseconds():
			continue
		}
		l, last := listed{id: e.ID(), amounts: map[string][]string{}}, storedv1.OutcomeStatus_OUTCOME_STATUS_UNSPECIFIED
		for _, later := range log {
			s := later.GetSettlement()
			if s.GetDecision() != e.GetRevision() {
				continue
			}
			if s.GetStatus() == last && s.GetCost() == "" && s.GetRecord() != "" && l.record == "" { // it only adds a record
				l.record = s.GetRecord()
				continue
			}
			last, l.doneAt = s.GetStatus(), 0
			if last == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED {
				l.doneAt = s.GetAt()
			}
			if s.GetRecord() != "" {
				l.record = s.GetRecord()
			}
			if s.GetCost() != "" {
				l.amounts["cost"] = append(l.amounts["cost"], s.GetCost())
			} else if last == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED {
				l.amounts["cost"] = append(l.amounts["cost"], "?")
			}
		}
		for _, name := range []string{"amount", "rate", "n"} {
			l.amounts[name] = []string{"?"}
			if _, rest, found := strings.Cut(d.GetRequest().GetArgs().GetText(), `"`+name+`":`); found && len(d.GetReasons()) == 0 {
				l.amounts[name][0] = strings.Trim(rest[:strings.IndexAny(rest, ",}")], `"`)
			}
		}
		allowed, done := d.GetVerdict() == storedv1.Verdict_VERDICT_ALLOW, last == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
		if q.kind == graph.AllAttempts || allowed && (done || q.kind == graph.CountedAllows && last == storedv1.OutcomeStatus_OUTCOME_STATUS_UNSPECIFIED) {
			list = append(list, l)
		}
	}
	return list
}

// added returns the sum of amounts with as many places as the longest has, or "?" where they have none.
func added(amounts []string) string {
	sum, places, currency := new(big.Rat), 0, ""
	for _, a := range amounts {
		number, code, _ := strings.Cut(a, " ")
		x, ok := new(big.Rat).SetString(number)
		if !ok || code != "" && currency != "" && code != currency {
			return "?"
		} else if code != "" {
			currency = code
		}
		_, fraction, _ := strings.Cut(number, ".")
		sum, places = sum.Add(sum, x), max(places, len(fraction))
	}
	return strings.TrimSpace(sum.FloatString(places) + " " + currency)
}

func asText(v any) string {
	if m, ok := v.(value.Money); ok {
		return strings.TrimSpace(m.Amount.String() + " " + m.Currency)
	}
	return value.Text(v)
}

func summary(list []listed) string {
	if len(list) == 0 {
		return "none"
	}
	text := fmt.Sprint(len(list), ":")
	if len(list) > 3 {
		text += " …"
	}
	for _, l := range list[max(0, len(list)-3):] {
		text += " " + l.id
	}
	return text
}

// A simulation is a testLog that is written and read at random.
type simulation struct {
	*testLog
	t      *rapid.T
	schema *schema.Schema
	untidy bool // some amounts are missing, very long, or in a second currency
	held   []func()
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func (sim *simulation) amount(label string, tidy []string, untidy ...string) string {
	if sim.untidy && rapid.IntRange(0, 15).Draw(sim.t, "odd") == 7 {
		return pick(sim.t, label, untidy...)
	}
	return pick(sim.t, label, tidy...)
}

func (sim *simulation) entry(log []*record.Entry) *storedv1.Entry {
	t := sim.t
	allows := slices.DeleteFunc(slices.Clone(log), func(e *record.Entry) bool { return !record.IsCountedAllow(e.GetDecision()) })
	if len(allows) > 0 && rapid.IntRange(0, 4).Draw(t, "kind") < 2 {
		slices.Reverse(allows)
		return settling(pick(t, "allow", allows...), &storedv1.Settlement{
			Status: storedv1.OutcomeStatus(pick(t, "status", 1, 2, 1, 3, 4, 5)), At: int64(sim.now) + 1, Record: pick(t, "record", "", "r1", "r2"),
			Cost: sim.amount("cost", []string{"1.50 USD", "0.000042 USD", "3 USD", "0.9000000000000000001 USD"}, "", "1.00 EUR"),
		})
	}
	at := sim.now.Add(-time.Duration(rapid.IntRange(0, 4).Draw(t, "lag")) * 250 * time.Millisecond)
	if sim.futureDecisions {
		at = sim.now.Add(time.Duration(rapid.IntRange(-60, 60).Draw(t, "skew")) * time.Second)
	}
	e := allowing(at, pick(t, "action", "pay", "pay", "pay", "pay.out"), pick(t, "about", []string{"A/1"}, []string{"A/1", "A/2"})...)
	d := e.GetDecision()
	d.Request.Args.Text = fmt.Sprintf(`{"amount":%q,"n":%s%s}`,
		sim.amount("amount", []string{"1.00 EUR", "20 EUR", "0.05 EUR", "-3.5 EUR"}, "1.00 USD", "123456789012345678901234 EUR"),
		sim.amount("n", []string{"1", "-7", "1000"}, fmt.Sprint(math.MaxInt64), fmt.Sprint(math.MinInt64)),
		sim.amount("rate", []string{`,"rate":"1"`, `,"rate":"-0.250"`, `,"rate":"18446744073709551615"`}, ""))
	switch rapid.IntRange(0, 11).Draw(t, "sort") {
	case 5, 6:
		d.Verdict = storedv1.Verdict_VERDICT_DENY
		if sim.untidy && rapid.Bool().Draw(t, "invalid") {
			d.Reasons = []*storedv1.Reason{{Code: storedv1.Code_CODE_INVALID_ARGUMENTS}}
		}
	case 7:
		d.Verdict = storedv1.Verdict_VERDICT_REVIEW
	case 8:
		d.Request.DryRun = true
	case 9:
		d.Redemption = &storedv1.Redemption{Revision: 1}
	}
	return e
}

// batch builds a batch, reads what is pending in it, and commits or abandons it.
func (sim *simulation) batch() {
	t := sim.t
	sim.now = sim.now.Add(pick(t, "pause", time.Second, 0, 300*time.Millisecond, 10*time.Second))
	b := sim.begin()
	for range rapid.IntRange(1, 8).Draw(t, "entries") {
		b.add(sim.entry(b.log))
		if rapid.IntRange(0, 3).Draw(t, "read pending") == 0 {
			sim.read(b.view, b.log)()
		}
	}
	if rapid.IntRange(0, 9).Draw(t, "abandon") != 5 {
		b.commit()
	}
}

// read reads a list, and returns the check of it, which must hold however much later it is made.
func (sim *simulation) read(view graph.View, log []*record.Entry) (check func()) {
	t := sim.t
	q := question{
		kind: pick(t, "kind", graph.CountedAllows, graph.AllAttempts, graph.CompletedAllows), node: pick(t, "node", "A/1", "A/1", "A/2"),
		action: pick(t, "of", "pay", "*", "pay", "pay.out"), now: sim.now, window: pick(t, "window", sim.windows()...),
	}
	if len(log) > 0 && rapid.IntRange(0, 3).Draw(t, "replay") == 2 {
		log = log[:rapid.IntRange(1, len(log)).Draw(t, "revision")]
		view, q.now = view.At(uint64(len(log))), value.Instant(log[len(log)-1].GetTime())
		if len(log) <= len(sim.log) && rapid.Bool().Draw(t, "retrace") { // which may borrow from the live cache
			passed := rapid.IntRange(0, len(log)).Draw(t, "passed")
			view = sim.graph.Head().Replay(uint64(passed), 1<<20).Advance(log[passed:])
		}
	}
	for _, back := range rapid.SliceOfN(rapid.IntRange(0, len(log)), 0, 2).Draw(t, "left out") {
		q.leftOut = append(q.leftOut, uint64(len(log)-back))
	}
	reader := view.Reader(t.Context(), q.now)
	reader.ExcludeDecisions(q.leftOut...)
	got, want := reader.Priors(q.kind, value.Ref(q.node), q.action, q.window), listByLoop(log, q)
	return func() {
		defer reader.Release()
		var d storedv1.Decision
		if reader.RecordReads(&d, &record.Arena{}) != nil || reader.Err() != nil || got.Len() != len(want) || d.GetReads()[0].GetResult() != summary(want) {
			t.Fatalf("%+v gave %d, %v, %v; want %s", q, got.Len(), d.GetReads(), reader.Err(), summary(want))
		}
		sim.checkTotals(q, got, want)
		sim.checkItems(q, got.All(), want)
	}
}

func (sim *simulation) windows() []time.Duration {
	windows := []time.Duration{20 * time.Second, 5 * time.Second, 1500 * time.Millisecond}
	if len(sim.log) > 60 || sim.untidy { // until then, tallies have cause to be trimmed
		windows = append(windows, time.Minute, 0)
	}
	return windows
}

func (sim *simulation) checkTotals(q question, got *graph.PriorList, want []listed) {
	for _, name := range []string{"cost", "amount", "rate", "n"} {
		m := graph.CostMeasure()
		if name != "cost" && q.action == "*" {
			continue
		} else if name != "cost" {
			m, _ = graph.ArgMeasure(sim.schema, sim.schema.Actions[q.action], []string{name})
		}
		var amounts, parts []string
		for _, l := range want {
			amounts = append(amounts, l.amounts[name]...)
		}
		subtotals, ok := got.Subtotals(m)
		for _, v := range subtotals {
			parts = append(parts, asText(v))
		}
		long := slices.ContainsFunc(want, func(l listed) bool { return len(added(l.amounts[name])) > 18 && (sim.untidy || name == "cost") })
		if sum := added(amounts); ok && (added(parts) != sum || (len(parts) == 0) != (len(want) == 0)) || !ok && sum != "?" && !long {
			sim.t.Fatalf("%+v: the subtotals of %s are %v, %t; want %s", q, name, parts, ok, sum)
		}
	}
}

func (sim *simulation) checkItems(q question, got []any, want []listed) {
	if len(got) != len(want) {
		sim.t.Fatalf("%+v has %d items, want %d", q, len(got), len(want))
	}
	for i, w := range want {
		p, cost := got[i].(*graph.Prior), "?"
		if m, err := p.Cost(); err == nil {
			cost = asText(m)
		}
		at, done := p.CompletedAt()
		if p.ID() != w.id || p.ProducedID() != w.record || done != (w.doneAt != 0) || done && int64(at) != w.doneAt || cost != added(w.amounts["cost"]) {
			sim.t.Fatalf("%+v: item %d is %+v, which cost %s; want %+v", q, i, p, cost, w)
		}
	}
}

// schemaOf returns a new schema, which must have the action "pay".
func schemaOf(t *testing.T, text string) *schema.Schema {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(text, "{policy: p, version: 1, permits: [pay]}")
	return follow(t, tt.Store).Head().Definitions().Schema
}

func paymentSchema(t *testing.T) *schema.Schema {
	return schemaOf(t, `
actions:
  pay:     {effect: read, args: {amount: {type: money, signed: true}, n: int, rate: {type: decimal, signed: true, optional: true}}}
  pay.out: {effect: read, args: {amount: {type: money, signed: true}, n: int, rate: {type: decimal, signed: true, optional: true}}}
`)
}

func TestListsAndTotalsAreThoseOfPlainIteration(t *testing.T) {
	s := paymentSchema(t)
	db, err := embedded.InMemory()
	if err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, db)
	rapid.Check(t, func(t *rapid.T) {
		d := &testLog{t: t, store: db.Tenant(tenanttest.NewName()), now: 1e15, futureDecisions: rapid.IntRange(0, 4).Draw(t, "any times") == 3}
		sim := &simulation{testLog: d, t: t, schema: s, untidy: rapid.Bool().Draw(t, "untidy")}
		d.restart(pick(t, "first cache", 1<<24, packsAtOnce))
		for range pick(t, "steps", 90, 40, 150, 10) {
			switch step := rapid.IntRange(0, 40).Draw(t, "step"); {
			case step == 21:
				d.restart(pick(t, "cache", 1<<24, 1, 20_000, packsAtOnce))
			case step%3 == 0:
				sim.batch()
			case step%5 == 0:
				sim.held = append(sim.held, sim.read(d.graph.Head(), d.log))
			default:
				sim.read(d.graph.Head(), d.log)()
			}
		}
		for _, check := range sim.held {
			check()
		}
	})
}
