package graph

import (
	"sort"

	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/record"
)

// A View is the graph as it was known at one revision. Later entries do not change it.
type View struct {
	graph       *Graph
	state       *state
	revision    uint64
	uncommitted []*history.Uncommitted // after the state's revision; see [View.WithUncommitted] and [View.WithStep]
	step        *record.Entry          // a recorded step, whose earlier steps each reader fetches; see [View.WithInputsOf]

	decisionsBefore uint64         // zero for no such limit; see [View.WithDecisionsBefore]
	heartbeatsSeen  uint64         // zero for no such limit; see [View.withHeartbeatsOf]
	schema          *schema.Schema // nil for its own; see [View.WithSchema]
	reads           *viewReads     // nil for none; see [View.WithReads]
}

// Head returns the latest view.
func (g *Graph) Head() View {
	s := g.head.Load()
	return View{graph: g, state: s, revision: s.revision}
}

// At returns the view at an earlier revision, without the reads of live sources that it had.
// A later one gives v itself. Neither has the steps of a plan.
func (v View) At(revision uint64) View {
	if revision < v.revision {
		v.reads = nil
	}
	v.step = nil
	v.revision = min(v.revision, revision)
	v.uncommitted = upToRevision(v.uncommitted, revision, func(u *history.Uncommitted) uint64 { return u.Entry.GetRevision() })
	return v
}

// upToRevision returns those of some items, which are in order of revision, that a view at a revision has.
func upToRevision[T any](items []T, revision uint64, revisionOf func(T) uint64) []T {
	return items[:sort.Search(len(items), func(i int) bool { return revisionOf(items[i]) > revision })]
}

// Revision returns the last revision that the view sees.
func (v View) Revision() uint64 { return v.revision }

// LastLoad returns a number that changes whenever the head gains facts.
func (v View) LastLoad() uint64 { return v.state.lastLoad }

// Definitions returns the view's schema and policies.
func (v View) Definitions() *Definitions {
	all := upToRevision(v.state.definitions, v.revision, func(d *Definitions) uint64 { return d.Revision })
	return all[len(all)-1]
}

// WithUncommitted returns the view after one more entry, which is not durable yet. Only the
// committer may call it, and only a decision or an outcome has any effect on what is read.
func (v View) WithUncommitted(e *record.Entry) View {
	v.graph.changes.addOwn(e)
	v.revision = e.GetRevision()
	if history.ChangesHistory(e) {
		v.uncommitted = append(v.uncommitted, &history.Uncommitted{Entry: e})
	}
	return v
}

// WithDecisionsBefore returns the view without the decisions and outcomes from a revision on. It keeps its facts.
func (v View) WithDecisionsBefore(revision uint64) View {
	if v.decisionsBefore == 0 || revision < v.decisionsBefore {
		v.decisionsBefore = revision
	}
	return v
}

// lastDurableDecision returns the last durable revision whose decision or outcome the view has.
func (v View) lastDurableDecision() uint64 {
	last := min(v.revision, v.state.revision)
	if v.decisionsBefore > 0 {
		return min(last, v.decisionsBefore-1)
	}
	return last
}

// WithSchema returns the view as readers would see it with another schema, which must fit the stored facts.
func (v View) WithSchema(s *schema.Schema) View {
	v.schema = s
	return v
}
