package graph_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const weighed = 500 // nodes or decisions

func liveHeap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only ages what is pooled
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

// weigh holds what a graph's cache takes to 1.5 times its weight, which a server has room for.
// renew must put an empty graph in its place.
func weigh(t *testing.T, what string, g **graph.Graph, renew func()) {
	t.Helper()
	weight, _ := (*g).CacheSize()
	full := liveHeap()
	renew()
	if taken := full - liveHeap(); taken > weight*3/2 || taken < weight/4 {
		t.Errorf("%s: the cache takes %d bytes, and weighs %d", what, taken, weight)
	}
	runtime.KeepAlive(g)
}

func follow(t *testing.T, s store.Store) *graph.Graph {
	g := graph.New(s, 1<<30)
	l, err := ledger.Open(t.Context(), s, g, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	l.Close()
	return g
}

// paying returns a new schema, and the measure of its one action's amounts.
func paying(t *testing.T) (*schema.Schema, graph.Measure) {
	s := schemaOf(t, `actions: {pay: {effect: read, args: {amount: money, items: "list<int>"}}}`)
	m, _ := graph.ArgMeasure(s, s.Actions["pay"], []string{"amount"})
	return s, m
}

// payAndSettle writes n ALLOWs with long arguments, and then their outcomes.
func (d *testLog) payAndSettle(n int) {
	p := d.begin()
	for range n {
		d.now = d.now.Add(time.Second)
		e := allowing(d.now, "pay", "A/1")
		e.GetDecision().GetRequest().GetArgs().Text = `{"amount":"1.00 EUR","items":[` + strings.Repeat("1000,", 99) + `1000]}`
		p.add(e)
	}
	for _, e := range p.log[:n] {
		p.add(settling(e, &storedv1.Settlement{Status: storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Cost: "1.00 USD"}))
	}
	p.commit()
}

func TestTheSizeOfAHistoryIsWhatItTakes(t *testing.T) {
	s, amounts := paying(t)
	d, _ := newTestLog(t, 1<<30)
	d.payAndSettle(weighed)
	const past, present = weighed, 2 * weighed
	list := func(revision uint64, window time.Duration) *graph.PriorList {
		return d.graph.Head().At(revision).Reader(t.Context(), d.now).Priors(graph.CountedAllows, "A/1", "pay", window)
	}
	parse := func(l *graph.PriorList) {
		for _, p := range l.All() {
			if _, err := p.(*graph.Prior).Args(s, s.Actions["pay"]); err != nil {
				t.Fatal(err)
			}
		}
	}
	for what, read := range map[string]func(){
		"a sum":                           func() { list(present, 0).Subtotals(amounts) },
		"a sum in the past":               func() { list(past, 0).Subtotals(amounts) },
		"arguments, past and present":     func() { parse(list(past, 0)); parse(list(present, 0)) },
		"arguments, then a longer window": func() { parse(list(present, weighed*time.Second*9/10)); list(present, 0) },
	} {
		read()
		weigh(t, what, &d.graph, func() { d.restart(1 << 30) })
	}
}

func TestTheSizeOfANodesFactsIsWhatTheyTake(t *testing.T) {
	for _, line := range []string{
		`{"node":"Order/#","source":"erp","valid_from":"always","props":{"score":1000,"state":"open"}}`,
		`{"covers":["*"],"of":"Order/#","source":"erp","valid_from":"always"}`,
		`{"covers":["*"],"of":"Order/#","source":"erp","snapshot":true}`,
	} {
		tt, lines := open(t), make([]string, weighed)
		for i := range lines {
			lines[i] = strings.ReplaceAll(line, "#", fmt.Sprint(100+i))
		}
		tt.Facts(lines...)
		g := follow(t, tt.Store)
		for i := range lines {
			r := g.Head().Reader(t.Context(), value.Forever)
			listed := fmt.Sprint("Order/", 100+i, strings.Repeat(" ", 10_000)) // an id may be part of a list, which must not be kept
			r.Node(value.Ref(strings.TrimSpace(listed))).History()
			r.Release()
		}
		weigh(t, line, &g, func() { g = follow(t, tt.Store) })
	}
}

func TestAReplayUnderADraftsSchemaLeavesNothingInTheLiveCache(t *testing.T) {
	d, _ := newTestLog(t, 1<<30)
	d.payAndSettle(2)
	d.count(graph.CountedAllows, 0)
	before, _ := d.graph.CacheSize()
	draft, amounts := paying(t)
	list := d.graph.Head().Replay(0, 1<<20).Advance(d.log).WithSchema(draft).Reader(t.Context(), d.now).Priors(graph.CountedAllows, "A/1", "pay", 0)
	list.Subtotals(amounts)
	if after, _ := d.graph.CacheSize(); list.Len() != 2 || after != before {
		t.Errorf("it listed %d, and the live cache's weight went from %d to %d", list.Len(), before, after)
	}
}

func TestAnOrdinaryNodeIsCachedInUnderAKilobyte(t *testing.T) {
	tt := tenanttest.New(t, "2026-03-01")
	tt.Pack(`
sources: {erp: {feeds: ["*"]}}
nodes: {Order: {a: string, b: bool, c: int, d: decimal, e: money, f: date, g: timestamp, h: duration}}
actions: {pay: {effect: read}}`, "{policy: p, version: 1, permits: [pay], rules: [{id: r, require: 'true'}]}")
	tt.Facts(`{"node":"Order/1","source":"erp","valid_from":"always",` +
		`"props":{"a":"x","b":true,"c":1,"d":"1.5","e":"1.00 EUR","f":"2026-01-01","g":"2026-01-01T10:00:00+02:00","h":"1h"}}`)
	g := follow(t, tt.Store)
	props := g.Head().Reader(t.Context(), value.Forever).Node("Order/1").History()[0].Props
	if size, _ := g.CacheSize(); size > 1000 || len(props) != 8 || value.Text(props[6].Value) != "2026-01-01T08:00:00Z" {
		t.Errorf("it takes %d bytes, and has %v", size, props)
	}
}
