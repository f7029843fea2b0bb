package graph_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// packsAtOnce is a size of cache in which each read of a history first packs all that can be packed.
const packsAtOnce = 60_000

func (d *testLog) paying(euros int) *storedv1.Entry {
	e := allowing(d.now, "pay", "A/1")
	e.GetDecision().GetRequest().GetArgs().Text = fmt.Sprintf(`{"amount":"%d.00 EUR","items":[]}`, euros)
	return e
}

// capOn returns what a cap reads: the list's text in a trace, and its sum.
func (d *testLog) capOn(view graph.View, m graph.Measure, loops bool, excluded ...uint64) string {
	reader := view.Reader(d.t.Context(), d.now)
	defer reader.Release()
	reader.ExcludeDecisions(excluded...)
	list := reader.Priors(graph.CountedAllows, "A/1", "pay", 0)
	if loops && len(list.All()) != list.Len() {
		d.t.Fatal("the list has another length than it says")
	}
	subtotals, _ := list.Subtotals(m)
	var amounts []string
	for _, amount := range subtotals {
		amounts = append(amounts, asText(amount))
	}
	var trace storedv1.Decision
	if err := errors.Join(reader.Err(), reader.RecordReads(&trace, &record.Arena{})); err != nil {
		d.t.Fatal(err)
	}
	return fmt.Sprint(trace.GetReads()[0].GetResult(), amounts, len(slices.Collect(reader.Suppositions())))
}

func TestACapStaysOneSizeAndReadsNothingAgain(t *testing.T) {
	_, amounts := paying(t)
	d, w := newTestLog(t, 1<<24)
	for range 300 {
		d.now = d.now.Add(time.Second)
		d.capOn(d.graph.Head(), amounts, false)
		allow := d.write(d.paying(2))
		d.write(settling(d.log[max(0, int(allow.GetRevision())-21)/2*2], &storedv1.Settlement{Status: storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED}))
	}
	if size, _ := d.graph.CacheSize(); size > 8000 || w.yielded.Load() > 0 {
		t.Errorf("the history takes %d bytes, and %d records were fetched", size, w.yielded.Load())
	}

	w.hook = func() error { return store.ErrUnavailable }
	reader := d.graph.Head().Reader(t.Context(), d.now)
	reader.Priors(graph.CountedAllows, "A/1", "pay", 0).All()
	if !errors.Is(reader.Err(), store.ErrUnavailable) {
		t.Errorf("a loop whose decisions cannot be fetched gives the error %v", reader.Err())
	}
}

func TestAPackedHistoryIsSmallAndMissesNoLaterAllow(t *testing.T) {
	_, amounts := paying(t)
	d, w := newTestLog(t, packsAtOnce)
	readAnother := func() { d.graph.Head().Reader(t.Context(), d.now).Priors(graph.CountedAllows, "A/2", "pay", 0) }
	for n := range 40 {
		if got, want := d.capOn(d.graph.Head(), amounts, false), fmt.Sprintf("[%d.00 EUR]", 2*n); n > 0 && !strings.Contains(got, want) {
			t.Fatalf("after %d ALLOWs the cap reads %s, want %s", n, got, want)
		}
		readAnother()
		d.write(d.paying(2))
	}
	readAnother()
	if size, _ := d.graph.CacheSize(); size > 800 || w.yielded.Load() > 0 {
		t.Errorf("the two histories take %d bytes, and %d records were fetched", size, w.yielded.Load())
	}
}

func TestFoldedTotalsAreThoseOfTheDecisions(t *testing.T) {
	statuses := []storedv1.OutcomeStatus{
		storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, storedv1.OutcomeStatus_OUTCOME_STATUS_FAILED, storedv1.OutcomeStatus_OUTCOME_STATUS_UNDONE,
	}
	db, err := embedded.InMemory()
	if err != nil {
		t.Fatal(err)
	}
	tenanttest.CloseAfter(t, db)
	var measures [3]graph.Measure // each of another schema
	for i := range measures {
		_, measures[i] = paying(t)
	}
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		rarely := func() bool { return random.IntN(25) == 0 }
		amounts := measures[0]
		d := &testLog{t: t, store: db.Tenant(fmt.Sprint("seed", seed)), now: 1e15}
		d.restart([]int{1 << 24, packsAtOnce}[seed%2])
		var allows []*record.Entry
		// check compares a view of the graph that has followed the log with the same of one that never folds.
		check := func(view graph.View, unfolded func(graph.View) graph.View, excluded ...uint64) {
			t.Helper()
			fresh := graph.New(d.store, 1<<24)
			if err := fresh.Apply(uint64(len(d.log)), nil); err != nil {
				t.Fatal(err)
			}
			got, want := d.capOn(view, amounts, rarely(), excluded...), d.capOn(unfolded(fresh.Head()), amounts, true, excluded...)
			if got != want {
				t.Fatalf("seed %d, revision %d: got %s, want %s", seed, view.Revision(), got, want)
			}
		}
		for range 25 {
			d.now = d.now.Add(time.Duration(random.IntN(4)) * time.Second)
			p := d.begin()
			for range 1 + random.IntN(2) {
				next := d.paying(1 + random.IntN(90))
				if random.IntN(600) == 0 {
					next.GetDecision().Observed = &storedv1.Unenforced{Verdict: storedv1.Verdict_VERDICT_DENY}
				}
				allows = append(allows, p.add(next))
			}
			settled := allows[len(allows)-1]
			if random.IntN(6) == 0 {
				settled = allows[random.IntN(len(allows))]
			}
			if random.IntN(2) == 0 {
				p.add(settling(settled, &storedv1.Settlement{Status: statuses[max(0, random.IntN(5)-2)]}))
			}
			if random.IntN(3) == 0 {
				check(p.view, func(v graph.View) graph.View {
					for _, e := range p.log[len(d.log):] {
						v = v.WithUncommitted(e)
					}
					return v
				})
			}
			p.commit()
			same := func(v graph.View) graph.View { return v }
			switch {
			case rarely():
				past := 1 + random.Uint64N(uint64(len(d.log)))
				check(d.graph.Head().At(past), func(v graph.View) graph.View { return v.At(past) })
			case rarely():
				check(d.graph.Head(), same, allows[random.IntN(len(allows))].GetRevision())
			case rarely():
				amounts = measures[random.IntN(len(measures))] // as after a new schema
			default:
				check(d.graph.Head(), same)
			}
		}
	}
}
