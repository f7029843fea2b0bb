package graph

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Reading is one question put to the graph, with its answer and the facts behind it.
type Reading struct {
	Index uint32 // among its reader's readings
	// Value is a property's value, a "one" edge's [*Node], or a list's nodes as
	// []any. An incomplete list has those that are known.
	Value any
	Edges []*Edge // of a list
	// Uncertain has the edges that a list leaves out because they may not hold.
	Uncertain []*Edge
	// NoOtherEdges says that a list has no edge but those in Edges and Uncertain. A list is KnownPresent only if none is uncertain too.
	NoOtherEdges bool

	Node     *Node         // nil for a query
	Field    *schema.Field // nil for a query, other than a search by that field
	Evidence []Evidence

	state          storedv1.State
	dueTo          string // the source or the node that an unknown state is due to; for UNKNOWN_OTHER, the whole cause
	query, result  string // as text, where it is a search, an aggregate or a traversal
	paths          []*storedv1.Path
	omitted        uint32          // how many facts a traversal read, and does not cite
	changed        *changedReading // nil unless earlier ALLOWs have unbooked changes to it
	nextOfNode     *Reading
	evidenceBuffer [2]Evidence // Evidence is seldom longer
}

// Evidence is a fact with its part in a reading: a winner, of which the first gave the answer; a loser, which was
// outranked; a covers line; or an inactive fact, which explains why there is no value, or why a node is not in a list.
type Evidence struct {
	Role storedv1.Role
	Fact *Fact
}

func (r *Reader) newReading(n *Node, f *schema.Field) *Reading {
	out := r.arena.readings.New()
	out.Index, out.Node, out.Field = uint32(len(r.readings)), n, f
	out.state, out.Evidence = storedv1.State_STATE_KNOWN, out.evidenceBuffer[:0]
	r.readings = append(r.readings, out)
	return out
}

// RecordAggregate records an aggregate as its query and its result.
func (r *Reader) RecordAggregate(query, result string) *Reading {
	out := r.newReading(nil, nil)
	out.query, out.result = query, result
	return out
}

// A Traversal is the result of a walk over edges, such as a search for a company's owners.
type Traversal struct {
	Query, Result string
	WhyUnknown    string // empty where the result is known
	Paths         []Path
	Omitted       int // how many of the facts that it read are not recorded
}

// A Path is a chain of edges, with its text.
type Path struct {
	Text  string
	Edges []*Edge
}

// RecordTraversal records a traversal as its query, its result, and the facts along its paths.
func (r *Reader) RecordTraversal(t Traversal) *Reading {
	out := r.RecordAggregate(t.Query, t.Result)
	out.omitted = uint32(t.Omitted)
	if t.WhyUnknown != "" {
		out.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, t.WhyUnknown)
	}
	for _, p := range t.Paths {
		path := &storedv1.Path{Text: p.Text}
		for _, e := range p.Edges {
			for _, v := range e.sources {
				role := storedv1.Role_ROLE_WINNER
				if v.source.Rank < e.sources[0].source.Rank {
					role = storedv1.Role_ROLE_LOSER
				}
				path.Evidence = append(path.Evidence, uint32(len(out.Evidence)))
				out.cite(role, v.Fact)
			}
		}
		out.paths = append(out.paths, path)
	}
	return out
}

// ReadingCount returns how many readings have been made, which is the index of the next.
func (r *Reader) ReadingCount() int { return len(r.readings) }

// DropFromTraceUnlessCited keeps the readings from an index up to now out of the trace, except those that a rule's result refers to.
func (r *Reader) DropFromTraceUnlessCited(from int) {
	r.droppable = append(r.droppable, [2]int{from, len(r.readings)})
}

// KeepAllInTrace keeps every reading in the trace, whatever [Reader.DropFromTraceUnlessCited] was told.
func (r *Reader) KeepAllInTrace() { r.keepAllInTrace = true }

// findQuery returns the reading of a query that was made before, or nil.
func (r *Reader) findQuery(query string) *Reading {
	if i := slices.IndexFunc(r.queries, func(q *Reading) bool { return q.query == query }); i >= 0 {
		return r.queries[i]
	}
	return nil
}

// newQuery starts the reading of a query. The first few are remembered, which serves one that is repeated in a loop.
func (r *Reader) newQuery(query string) *Reading {
	const maxRemembered = 64
	out := r.RecordAggregate(query, "")
	if len(r.queries) < maxRemembered {
		r.queries = append(r.queries, out)
	}
	return out
}

// KnownPresent reports whether the reading has a value, or is a complete list.
func (r *Reading) KnownPresent() bool { return r.state == storedv1.State_STATE_KNOWN }

// KnownAbsent reports whether there is known to be no value.
func (r *Reading) KnownAbsent() bool { return r.state == storedv1.State_STATE_ABSENT }

// LacksCover reports whether the first reason that the reading is unknown is that some source has not covered it.
// For a list, every member that it has is then certain.
func (r *Reading) LacksCover() bool { return r.state == storedv1.State_STATE_UNCOVERED }

// markUnknown makes the reading unknown. Only the first cause is kept.
func (r *Reading) markUnknown(state storedv1.State, dueTo string) {
	if r.KnownPresent() || r.KnownAbsent() {
		r.state, r.dueTo = state, dueTo
	}
}

// subReading starts a part of the reading that has a state of its own, and adds to the same evidence.
func (r *Reading) subReading() Reading {
	return Reading{state: storedv1.State_STATE_KNOWN, Evidence: r.Evidence}
}

// mergeSubReading takes in such a part. If that is unknown, so is the whole.
func (r *Reading) mergeSubReading(part *Reading) {
	r.Evidence = part.Evidence
	if !part.KnownPresent() {
		r.markUnknown(part.state, part.dueTo)
	}
}

// cite adds a fact, which may be nil, to the evidence. A covers line is cited once.
func (r *Reading) cite(role storedv1.Role, f *Fact) {
	e, recent := Evidence{role, f}, r.Evidence[max(0, len(r.Evidence)-64):]
	if f != nil && (role != storedv1.Role_ROLE_COVER || !slices.Contains(recent, e)) {
		r.Evidence = append(r.Evidence, e)
	}
}

// Winner returns the fact that gave the answer, or nil.
func (r *Reading) Winner() *Fact {
	if i := slices.IndexFunc(r.Evidence, func(e Evidence) bool { return e.Role == storedv1.Role_ROLE_WINNER }); i >= 0 {
		return r.Evidence[i].Fact
	}
	return nil
}

// Problem says what was read, and why it has no value.
func (r *Reading) Problem() string {
	what := r.query
	if r.Node != nil {
		what = string(r.Node.Ref)
		if r.Field.Name != "" {
			what += "." + r.Field.Name
		}
		if r.Node.At != r.Node.reader.now {
			what += " at " + r.Node.At.String()
		}
	}
	if r.KnownAbsent() {
		return what + " has no value; test it with has() first"
	}
	return what + " is unknown: " + r.Cause()
}

// Cause says why the reading is unknown, or else nothing.
func (r *Reading) Cause() string { return Cause(r.state, r.dueTo) }

// Cause says why a state is unknown. It is empty for one that is not.
func Cause(state storedv1.State, dueTo string) string {
	switch state {
	case storedv1.State_STATE_UNASSERTED:
		return "no source has asserted it for that time"
	case storedv1.State_STATE_UNCOVERED:
		if dueTo == "" {
			return "no source feeds it"
		}
		return fmt.Sprintf("no covers line from %s says that it has told all it knows of that time", dueTo)
	case storedv1.State_STATE_STALE:
		return fmt.Sprintf("the last word from %s is stale", dueTo)
	case storedv1.State_STATE_DISPUTED:
		return fmt.Sprintf("%s have equal rank and disagree", dueTo)
	case storedv1.State_STATE_ERASED:
		return "it was erased"
	case storedv1.State_STATE_NO_NODE:
		return fmt.Sprintf("%s is not in the graph at that time", dueTo)
	case storedv1.State_STATE_UNANSWERED:
		return fmt.Sprintf("%s is read live, and gave this decision no answer on it", dueTo)
	case storedv1.State_STATE_UNKNOWN_OTHER:
		return dueTo
	default:
		return ""
	}
}
