package graph

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

const (
	tallyWeight = 272
	// margin is how far past a window's edge a tally reaches, since readers come a little out of order.
	margin = 2 * time.Second
	// fewestTrimmed is the number of events below which a tally keeps them all.
	fewestTrimmed = 16
)

// A tally is the cached events of one key, from some revision up to the head.
// It starts empty, at the head, and is fetched backwards as far as readers ask.
// So an entry is either handed to it by the committer, or was durable before it
// began, and no fetch can miss one.
//
// The committer only fills the inbox, and so does not wait for a reader's work
// when it publishes. A tally that has left the cache still serves the views of those who hold it.
type tally struct {
	graph *Graph
	item  *item
	inbox []event // guarded by the graph's lock

	mu      sync.Mutex    // taken before the graph's
	fetched chan struct{} // nil but during a fetch, at whose end it is closed
	events  []event
	roll    *roll         // of the events
	floor   uint64        // the events are those after this revision,
	ceiling uint64        // up to this one
	reach   value.Instant // no decision at or below the floor is dated this late
	running value.Instant // nor may the permit of one run this late
	longest time.Duration // of the windows that were read
	whole   bool          // it was read without one
	trimAt  int           // the number of events at which to look for ones that no window needs
	owed    int           // weight that the cache has not been told of
}

// tally returns the tally of a key.
func (g *Graph) tally(k key) *tally {
	g.mu.Lock()
	defer g.mu.Unlock()
	if it := g.cache.use(k); it != nil {
		return it.value.(*tally)
	}
	t := &tally{graph: g, roll: &roll{}, floor: g.delivered, ceiling: g.delivered, reach: value.Forever, running: value.Forever}
	t.item = g.cache.add(k, t)
	g.cache.grow(t.item, itemWeight+tallyWeight+len(k.target))
	return t
}

// deliver hands a durable entry to the tallies that are cached.
func (c *cache) deliver(e *record.Entry) {
	var v event
	nodes, action, counts := subjectOf(e)
	for _, node := range nodes {
		first := c.byTarget[node]
		tallies := [2]*item{first.among(attempts, "")}
		if counts {
			tallies[1] = first.among(priors, action)
		}
		for _, it := range tallies {
			if !it.cached() {
				continue
			} else if v == (event{}) {
				v = newEvent(e)
			}
			t := it.value.(*tally)
			t.inbox = append(t.inbox, v)
			c.grow(it, v.weight())
		}
	}
}

// unlock releases the tally, and settles its weight with the cache.
func (t *tally) unlock() {
	defer t.mu.Unlock()
	if t.owed += t.roll.reweigh(); t.owed == 0 {
		return
	}
	g := t.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cache.grow(t.item, t.owed)
	t.owed = 0
}

// A stretch is the decisions that a reader wants of a tally.
type stretch struct {
	edge    value.Instant // those that are dated at or after it
	window  time.Duration // zero where all are wanted
	permits bool          // and those whose permits may run at or after the edge
}

// has reports whether the tally reaches back far enough.
func (t *tally) has(s stretch) bool {
	return s.edge >= t.reach && (!s.permits || s.edge >= t.running)
}

// read returns a roll that has a stretch of decisions, up to a revision.
func (t *tally) read(ctx context.Context, upTo uint64, s stretch) (*roll, error) {
	for {
		if r := t.ready(upTo, s); r != nil {
			return r, nil
		}
		if err := t.extend(ctx, s); err != nil {
			return nil, err
		}
	}
}

// ready is [tally.read] without the store. It returns nil where that is needed.
func (t *tally) ready(upTo uint64, s stretch) *roll {
	t.mu.Lock()
	defer t.unlock()
	t.longest, t.whole = max(t.longest, s.window), t.whole || s.window == 0
	if !t.has(s) {
		return nil
	}
	if t.ceiling < upTo {
		for _, v := range t.collect() {
			t.events = append(t.events, v)
			t.roll.add(v)
		}
		t.trim(s.edge)
	}
	return t.roll
}

func (t *tally) collect() (events []event) {
	t.graph.mu.Lock()
	defer t.graph.mu.Unlock()
	events, t.inbox, t.ceiling = t.inbox, nil, t.graph.delivered
	return events
}

// trim drops the events that every window has slid past, once they are the
// greater part. Otherwise one busy agent's tally would come to fill the cache.
func (t *tally) trim(edge value.Instant) {
	if t.whole || len(t.events) < max(t.trimAt, fewestTrimmed) {
		return
	}
	keep := min(edge, t.events[len(t.events)-1].time.Add(-t.longest)).Add(-margin)
	if cut := slices.IndexFunc(t.events, func(v event) bool { return v.lastsUntil() >= keep }); cut > len(t.events)/2 {
		for _, v := range t.events[:cut] {
			t.owed, t.running = t.owed-v.weight(), max(t.running, v.lastsUntil()+1)
		}
		t.floor, t.reach = t.events[cut-1].revision, t.events[cut-1].time+1
		t.replace(slices.Clone(t.events[cut:]))
	}
	t.trimAt = 2 * len(t.events)
}

// replace starts a new roll. The old one stays as it is, for the lists that were read from it.
func (t *tally) replace(events []event) {
	t.owed -= t.roll.weighed
	spread := t.roll.rows[:t.roll.spread]
	t.events, t.roll = events, &roll{rows: make([]row, 0, len(events))}
	for _, v := range events {
		t.roll.add(v)
	}
	if n := len(spread); n > 0 { // their arguments stay parsed
		end, _ := t.roll.find(spread[n-1].id.Revision + 1)
		t.roll.spreadTo(end)
	}
}

// extend fetches back to the start of a stretch, or else waits for the fetch that is under way. Meanwhile
// the tally serves those for whom it reaches far enough.
func (t *tally) extend(ctx context.Context, s stretch) error {
	edge := s.edge
	t.mu.Lock()
	from, held, enough, other := t.floor, len(t.events), t.has(s), t.fetched
	if !enough && other == nil {
		t.fetched = make(chan struct{})
		defer t.endFetch()
	}
	t.mu.Unlock()
	switch {
	case enough:
		return nil
	case other != nil:
		select {
		case <-other:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	case edge != value.Always && s.permits:
		edge = edge.Add(-margin - record.MaxPermitTTL)
	case edge != value.Always:
		edge = edge.Add(-margin)
	}

	var older []event
	floor, reach, running, weight := uint64(0), value.Always, value.Always, 0
	for e, err := range t.entriesFrom(ctx, from) {
		if err != nil {
			return err
		}
		// No decision is dated after its entry, and entries' times never decrease. Growing
		// by half keeps a run of ever older readers from rebuilding the roll for each.
		if at := value.Instant(e.GetTime()); at < edge && len(older) >= held/2 {
			floor, reach, running = e.GetRevision(), at+1, at.Add(record.MaxPermitTTL)+1
			break
		}
		if nodes, _, _ := subjectOf(e); len(nodes) > 0 {
			v := newEvent(e)
			older, weight = append(older, v), weight+v.weight()
		}
	}
	slices.Reverse(older)

	t.mu.Lock()
	defer t.unlock()
	if t.floor == from { // else it was trimmed, and the two no longer meet
		t.floor, t.reach, t.running, t.owed = floor, reach, running, t.owed+weight
		if len(older) > 0 {
			t.replace(append(older, t.events...))
		}
		t.trimAt = 2 * len(t.events)
	}
	return nil
}

func (t *tally) endFetch() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.fetched)
	t.fetched = nil
}

// entriesFrom yields the key's entries from a revision back to the first.
func (t *tally) entriesFrom(ctx context.Context, revision uint64) iter.Seq2[*record.Entry, error] {
	link, orders := record.LinkAbout, store.Range{}
	if t.item.kind == priors {
		link, orders = record.LinkCounts, record.GroupRange(t.item.name)
	}
	orders.To, orders.Reverse = orders.From+record.Order(revision+1), true
	return record.LinkedSummaries(ctx, t.graph.store, link, record.NodeTarget(t.item.target), orders)
}
