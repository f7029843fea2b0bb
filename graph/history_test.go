package graph_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A testLog is a log that a test writes as the committer would, with a graph that follows it.
type testLog struct {
	t interface {
		Context() context.Context
		Fatal(...any)
	}
	store           store.Store
	graph           *graph.Graph
	log             []*record.Entry
	now             value.Instant
	futureDecisions bool
}

func (d *testLog) restart(cacheBytes int) {
	d.graph = graph.New(d.store, cacheBytes)
	if d.futureDecisions {
		d.graph.AllowFutureDecisions()
	}
	if err := d.graph.Apply(uint64(len(d.log)), nil); err != nil {
		d.t.Fatal(err)
	}
}

// A testBatch is a batch of a testLog.
type testBatch struct {
	testLog *testLog
	view    graph.View
	log     []*record.Entry
	records record.WriteBatch
}

func (d *testLog) begin() *testBatch {
	return &testBatch{testLog: d, view: d.graph.Head(), log: slices.Clip(d.log)}
}

func (p *testBatch) add(e *storedv1.Entry) *record.Entry {
	prepared, err := record.Prepare(e)
	if err != nil {
		p.testLog.t.Fatal(err)
	}
	appended := prepared.AppendTo(&p.records, uint64(len(p.log)+1), int64(p.testLog.now), func(tlog.Hash) []byte { return nil })
	p.log, p.view = append(p.log, appended), p.view.WithUncommitted(appended)
	return appended
}

func (p *testBatch) commit() {
	d, head := p.testLog, uint64(len(p.log))
	err := d.store.Append(d.t.Context(), func(uint64) ([]store.Record, uint64, error) { return p.records.Records, head, nil })
	if err = errors.Join(err, d.graph.Apply(head, p.log[len(d.log):])); err != nil {
		d.t.Fatal(err)
	}
	d.log = p.log
}

func (d *testLog) write(e *storedv1.Entry) *record.Entry {
	p := d.begin()
	defer p.commit()
	return p.add(e)
}

// pay writes n ALLOWs, a second apart.
func (d *testLog) pay(n int) {
	p := d.begin()
	for range n {
		d.now = d.now.Add(time.Second)
		p.add(allowing(d.now, "pay", "A/1"))
	}
	p.commit()
}

func (d *testLog) count(kind graph.HistoryKind, window time.Duration) int {
	reader := d.graph.Head().Reader(d.t.Context(), d.now)
	defer reader.Release()
	n := reader.Priors(kind, "A/1", "pay", window).Len()
	if reader.Err() != nil {
		d.t.Fatal(reader.Err())
	}
	return n
}

func allowing(at value.Instant, action string, about ...string) *storedv1.Entry {
	return &storedv1.Entry{Kind: &storedv1.Entry_Decision{Decision: &storedv1.Decision{
		Verdict: storedv1.Verdict_VERDICT_ALLOW, Now: int64(at), About: about,
		Request: &storedv1.Request{Action: action, Args: &storedv1.Value{Text: "{}"}},
	}}}
}

func settling(allow *record.Entry, s *storedv1.Settlement) *storedv1.Entry {
	s.Decision, s.Action, s.About = allow.GetRevision(), allow.GetDecision().GetRequest().GetAction(), allow.GetDecision().GetAbout()
	return &storedv1.Entry{Kind: &storedv1.Entry_Settlement{Settlement: s}}
}

func failure() *storedv1.Settlement {
	return &storedv1.Settlement{Status: storedv1.OutcomeStatus_OUTCOME_STATUS_FAILED}
}

// A watchedStore counts the records that it yields by link, and calls a hook once before it does.
type watchedStore struct {
	store.Store
	yielded atomic.Int64
	hook    func() error
}

func (w *watchedStore) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		if hook := w.hook; hook != nil {
			w.hook = nil
			if err := hook(); err != nil {
				yield(store.Record{}, err)
				return
			}
		}
		for rec, err := range w.Store.Linked(ctx, typ, to, r) {
			w.yielded.Add(1)
			if !yield(rec, err) {
				return
			}
		}
	}
}

func newTestLog(t *testing.T, cacheBytes int) (*testLog, *watchedStore) {
	w := &watchedStore{Store: tenanttest.NewStore(t)}
	d := &testLog{t: t, store: w, now: 1e15}
	d.restart(cacheBytes)
	return d, w
}

func TestAColdWindowIsFetchedOnlyToItsEdge(t *testing.T) {
	d, w := newTestLog(t, 1<<24)
	d.pay(6000)
	// A list of ALLOWs reaches an hour further, for their permits.
	for kind, further := range map[graph.HistoryKind]int{graph.CountedAllows: 3600, graph.AllAttempts: 0} {
		for _, step := range []struct {
			window        time.Duration
			want, fetches int // at most
		}{{time.Minute, 61, 300 + further}, {time.Minute, 61, 0}, {time.Second, 2, 0}, {10 * time.Minute, 601, 800 + further/2}, {0, 6000, 5400 - further}, {2 * time.Hour, 6000, 0}} {
			got := d.count(kind, step.window)
			if fetched := int(w.yielded.Swap(0)); got != step.want || fetched > step.fetches {
				t.Errorf("%s over %s: %d, from %d records; want %d, from at most %d", kind, step.window, got, fetched, step.want, step.fetches)
			}
		}
	}
}

func TestASlidingWindowDoesNotOutgrowTheCache(t *testing.T) {
	d, w := newTestLog(t, 150_000) // room for about 250 decisions
	for i := range 40 {
		d.pay(20)
		if d.count(graph.CountedAllows, 10*time.Second) != 11 {
			t.Fatalf("round %d has the wrong count", i)
		}
	}
	if fetched := w.yielded.Load(); fetched > 20 {
		t.Errorf("%d records were fetched, so the tally left the cache", fetched)
	}
	if got := d.count(graph.CountedAllows, 0); got != 800 {
		t.Errorf("the whole list has %d, want 800", got)
	}
}

func TestEntriesThatLandDuringAFetchCountOnce(t *testing.T) {
	for _, window := range []time.Duration{0, time.Minute} {
		d, w := newTestLog(t, 1<<24)
		d.pay(3)
		w.hook = func() error {
			d.pay(2)
			d.write(settling(d.log[0], failure()))
			return nil
		}
		if during, after := d.count(graph.CountedAllows, window), d.count(graph.CountedAllows, window); during != 3 || after != 4 {
			t.Errorf("over %s: %d during the fetch and %d after it, want 3 and 4", window, during, after)
		}
	}
}

func TestAFailedFetchIsNoEmptyList(t *testing.T) {
	d, w := newTestLog(t, 1<<24)
	d.pay(3)
	w.hook = func() error { return store.ErrUnavailable }
	reader := d.graph.Head().Reader(t.Context(), d.now)
	reader.Priors(graph.CountedAllows, "A/1", "pay", 0)
	if !errors.Is(reader.Err(), store.ErrUnavailable) {
		t.Errorf("got the error %v", reader.Err())
	}
	if got := d.graph.Head().Reader(t.Context(), d.now).Priors(graph.CountedAllows, "A/1", "pay", 0).All(); len(got) != 3 {
		t.Errorf("once the store is back there are %d, want 3", len(got))
	}
}

func TestWhatConflictsWithAList(t *testing.T) {
	d, _ := newTestLog(t, 1<<24)
	first := d.write(allowing(d.now, "pay", "A/1"))
	changed := func(change func(*storedv1.Decision)) *storedv1.Entry {
		e := allowing(d.now, "pay", "A/1")
		change(e.GetDecision())
		return e
	}
	for name, c := range map[string]struct {
		entry            *storedv1.Entry
		counts, attempts bool
	}{
		"an ALLOW":       {allowing(d.now, "pay", "A/1"), true, true},
		"a settlement":   {settling(first, failure()), true, true},
		"a DENY":         {changed(func(d *storedv1.Decision) { d.Verdict = storedv1.Verdict_VERDICT_DENY }), false, true},
		"another action": {allowing(d.now, "other", "A/1"), false, true},
		"another node":   {entry: allowing(d.now, "pay", "A/2")},
		"a dry run":      {entry: changed(func(d *storedv1.Decision) { d.Request.DryRun = true })},
		"a redemption":   {entry: changed(func(d *storedv1.Decision) { d.Redemption = &storedv1.Redemption{Revision: 1} })},
		"a token":        {entry: &storedv1.Entry{Kind: &storedv1.Entry_Token{Token: &storedv1.Token{}}}},
		"a vote":         {entry: &storedv1.Entry{Kind: &storedv1.Entry_Vote{Vote: &storedv1.Vote{Decision: 1}}}},
	} {
		readSet := func(kind graph.HistoryKind, action string) graph.ReadSet {
			reader := d.graph.Head().Reader(t.Context(), d.now)
			reader.Priors(kind, "A/1", action, time.Hour)
			return reader.ReadSet()
		}
		bases := []graph.ReadSet{readSet(graph.CountedAllows, "pay"), readSet(graph.CompletedAllows, "pay"), readSet(graph.AllAttempts, "*"), readSet(graph.CountedAllows, "*")}
		p := d.begin()
		p.add(c.entry)
		for i, want := range []bool{c.counts, c.counts, c.attempts, c.attempts} {
			if got := p.view.ConflictsWith(bases[i]); got != want {
				t.Errorf("%s overtakes list %d: %t", name, i, got)
			}
		}
		p.commit()
	}
}

func TestReadersThatRaceWithSettlementsSeeTheirOwnRevision(t *testing.T) {
	for _, cacheBytes := range []int{1, 30_000, packsAtOnce, 1 << 24} {
		t.Run(fmt.Sprint("a cache of ", cacheBytes), func(t *testing.T) {
			d, _ := newTestLog(t, cacheBytes)
			g, start := d.graph, d.now
			// Round n, at second n, has two ALLOWs, and the first of them fails at a cost of one dollar.
			check := func(seconds int) {
				view := g.Head()
				rounds := int(view.Revision() / 3)
				reader, want := view.Reader(t.Context(), start.Add(time.Duration(rounds)*time.Second)), min(rounds, seconds+1)
				defer reader.Release()
				window := time.Duration(seconds) * time.Second
				counted, tried := reader.Priors(graph.CountedAllows, "A/1", "pay", window), reader.Priors(graph.AllAttempts, "A/1", "*", window)
				costs, _ := tried.Subtotals(graph.CostMeasure())
				var amounts []string
				for _, cost := range costs {
					amounts = append(amounts, asText(cost))
				}
				if counted.Len() != want || len(counted.All()) != want || tried.Len() != 2*want || want > 0 && added(amounts) != fmt.Sprint(want, " USD") {
					t.Errorf("after round %d, over %s: %d count, of %d that cost %v; error: %v", rounds, window, counted.Len(), tried.Len(), costs, reader.Err())
				}
			}
			var done atomic.Bool
			var readers sync.WaitGroup
			defer readers.Wait()
			defer done.Store(true)
			for _, seconds := range []int{2, 5, 12} {
				readers.Go(func() {
					for !done.Load() && !t.Failed() {
						check(seconds)
						runtime.Gosched()
					}
				})
			}
			for range 80 {
				d.now = d.now.Add(time.Second)
				p := d.begin()
				first := p.add(allowing(d.now, "pay", "A/1"))
				p.add(allowing(d.now, "pay", "A/1"))
				p.add(settling(first, &storedv1.Settlement{Status: storedv1.OutcomeStatus_OUTCOME_STATUS_FAILED, Cost: "1 USD"}))
				p.commit()
				check(3)
			}
			check(1000)
		})
	}
}
