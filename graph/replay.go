package graph

import (
	"maps"

	"github.com/precept-graph/precept/internal/base/record"
)

// A Replay is a separate graph on which stored requests are decided again, oldest first. It has all of a view's
// facts from the start, and gains the decisions as it advances, so its windows of time slide as they did then.
// It reads the cache that serves today's requests, and changes nothing there.
type Replay struct{ graph *Graph }

// Replay returns one that has advanced to a revision, and caches about cacheBytes.
func (v View) Replay(revision uint64, cacheBytes int) *Replay {
	live, g := v.graph, New(v.graph.store, cacheBytes)
	g.head.Store(v.state)
	g.live, g.history.Live, g.fieldKeys = live, &live.history, live.fieldKeys
	g.history.Revision, g.history.FutureDecisions = revision, live.history.FutureDecisions
	live.cache.Lock()
	defer live.cache.Unlock()
	g.globalCovers = maps.Clone(live.globalCovers)
	return &Replay{g}
}

// Advance takes in the next entries of the log. It returns a view that has every fact, and the decisions so far.
func (r *Replay) Advance(entries []*record.Entry) View {
	g := r.graph
	g.cache.Lock()
	defer g.cache.Unlock()
	for _, e := range entries {
		g.history.Apply(e)
		g.history.Revision = e.GetRevision()
	}
	return g.Head().WithDecisionsBefore(g.history.Revision + 1)
}
