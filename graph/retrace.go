package graph

import (
	"maps"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// A Replay is a graph of its own for deciding recorded requests again, oldest first. It has
// all of a view's facts from the start, and takes in the decisions as they pass. So its windows
// slide as they did then. It borrows what the cache that serves today's requests has, and changes nothing there.
type Replay struct{ graph *Graph }

// Replay returns one that has passed a revision, and caches about cacheBytes.
func (v View) Replay(passed uint64, cacheBytes int) *Replay {
	g := New(v.graph.store, cacheBytes)
	g.head.Store(v.state)
	v.graph.mu.Lock()
	defer v.graph.mu.Unlock()
	g.anyTimes, g.covers, g.delivered, g.lender = v.graph.anyTimes, maps.Clone(v.graph.covers), passed, v.graph
	return &Replay{g}
}

// lend gives the parts for some keys, if they are all cached.
func (g *Graph) lend(keys []key, values []any) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, k := range keys {
		it := g.cache.peek(k)
		if it == nil || it.value == nil {
			clear(values[:i])
			return false
		}
		values[i] = it.value
	}
	return true
}

// tally returns the tally of a key, which may be borrowed. Under a draft's schema it never is: its totals would stay with the lender.
func (r *Reader) tally(k key) *tally {
	g := r.view.graph
	if g.lender != nil && r.schema == r.view.Definitions().Schema {
		if t := g.lender.lendTally(k); t != nil {
			return t
		}
	}
	return g.tally(k)
}

// lendTally returns a tally that is cached whole, or nil. A long one is not lent, since an old view must undo each later settlement in it.
func (g *Graph) lendTally(k key) *tally {
	const longest = 64
	var found [1]any
	if !g.lend([]key{k}, found[:]) {
		return nil
	}
	t := found[0].(*tally)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.whole || t.reach != value.Always || len(t.events) > longest {
		return nil
	}
	return t
}

// Advance takes in the next entries of the log. It returns a view that has every fact, and the decisions so far.
func (r *Replay) Advance(entries []*record.Entry) View {
	g := r.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, e := range entries {
		g.cache.deliver(e)
		g.delivered = e.GetRevision()
	}
	return g.Head().WithDecisionsBefore(g.delivered + 1)
}

// WithDecisionsBefore returns the view without the decisions and outcomes from a revision on. It keeps its facts.
func (v View) WithDecisionsBefore(revision uint64) View {
	if v.before == 0 || revision < v.before {
		v.before = revision
	}
	return v
}

// decided returns the last durable revision whose decision or outcome the view has.
func (v View) decided() uint64 {
	return min(v.revision, v.state.revision, v.before-1) // where before is unset, that wraps to the greatest
}

// WithSchema returns the view as readers would see it with another schema, which must fit the stored facts.
func (v View) WithSchema(s *schema.Schema) View {
	v.schema = s
	return v
}
