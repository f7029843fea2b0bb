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
	Edges []*Edge
	// Uncertain has the edges that a list leaves out because of a doubt about them.
	Uncertain []*Edge
	// Covered says that a list has no edge but those in Edges and Unsure.
	Covered bool

	Node     *Node         // nil for a query
	Field    *schema.Field // nil for a query that is no search
	Evidence []Evidence

	state         storedv1.State
	blame         string
	query, result string
	paths         []*storedv1.Path
	omitted       uint32
	next          *Reading
	room          [2]Evidence // for the evidence, which is seldom more
}

// Evidence is a fact with its part in a reading. The first winner gave the answer.
type Evidence struct {
	Role storedv1.Role
	Fact *Fact
}

func (r *Reader) newReading(n *Node, f *schema.Field) *Reading {
	out := r.readingSlab.New()
	out.Index, out.state, out.Node, out.Field, out.Evidence = uint32(len(r.readings)), storedv1.State_STATE_KNOWN, n, f, out.room[:0]
	r.readings = append(r.readings, out)
	return out
}

// RecordAggregate records an aggregate as its query and its result.
func (r *Reader) RecordAggregate(query, result string) *Reading {
	out := r.newReading(nil, nil)
	out.query, out.result = query, result
	return out
}

// A Traversal is what a traversal came to.
type Traversal struct {
	Query, Result string
	WhyUnknown    string // why the result is unknown, if it is
	Paths         []Path
	Omitted       int // how many of the facts that it read are not recorded
}

// A Path is a chain of edges, with its text.
type Path struct {
	Text  string
	Edges []*Edge
}

// RecordTraversal records a traversal as its query, its result, and the facts along its paths.
func (r *Reader) RecordTraversal(f Traversal) *Reading {
	out := r.RecordAggregate(f.Query, f.Result)
	out.omitted = uint32(f.Omitted)
	if f.WhyUnknown != "" {
		out.doubt(storedv1.State_STATE_UNSETTLED, f.WhyUnknown)
	}
	for _, p := range f.Paths {
		path := &storedv1.Path{Text: p.Text}
		for _, e := range p.Edges {
			for _, v := range e.voices {
				role := storedv1.Role_ROLE_WINNER
				if v.source.Rank < e.voices[0].source.Rank {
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

// OmitUnreferenced lets [Reader.Record] leave out the readings from an index up to now, but for those that a result refers to.
func (r *Reader) OmitUnreferenced(from int) {
	r.skimmed = append(r.skimmed, [2]int{from, len(r.readings)})
}

// OmitNothing makes [Reader.Record] leave out nothing.
func (r *Reader) OmitNothing() { r.whole = true }

// asked returns the reading of a query that was made before, or nil.
func (r *Reader) asked(query string) *Reading {
	if i := slices.IndexFunc(r.queries, func(q *Reading) bool { return q.query == query }); i >= 0 {
		return r.queries[i]
	}
	return nil
}

// ask starts the reading of a query. The first few are remembered, which serves one that is repeated in a loop.
func (r *Reader) ask(query string) *Reading {
	const remembered = 64
	out := r.RecordAggregate(query, "")
	if len(r.queries) < remembered {
		r.queries = append(r.queries, out)
	}
	return out
}

// Known reports whether the reading has a value, or is a complete list.
func (r *Reading) Known() bool { return r.state == storedv1.State_STATE_KNOWN }

// Absent reports whether there is known to be no value.
func (r *Reading) Absent() bool { return r.state == storedv1.State_STATE_ABSENT }

// Uncovered reports whether the first cause of doubt is that some source has not covered what was read.
// For a list, there is then no doubt about any member.
func (r *Reading) Uncovered() bool { return r.state == storedv1.State_STATE_UNCOVERED }

// doubt makes the reading unknown. The first cause stands.
func (r *Reading) doubt(state storedv1.State, blame string) {
	if r.Known() || r.Absent() {
		r.state, r.blame = state, blame
	}
}

// cite adds a fact, which may be nil, to the evidence. A covers line is cited once.
func (r *Reading) cite(role storedv1.Role, f *Fact) {
	if e := (Evidence{role, f}); f != nil && (role != storedv1.Role_ROLE_COVER || !slices.Contains(r.Evidence[max(0, len(r.Evidence)-64):], e)) {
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
	if r.Absent() {
		return what + " has no value; test it with has() first"
	}
	return what + " is unknown: " + r.Cause()
}

// Cause says why the reading is unknown, or else nothing.
func (r *Reading) Cause() string { return Cause(r.state, r.blame) }

// Cause says why a state is unknown. It is empty for one that is not.
func Cause(state storedv1.State, blame string) string {
	switch state {
	case storedv1.State_STATE_UNASSERTED:
		return "no source has asserted it for that time"
	case storedv1.State_STATE_UNCOVERED:
		if blame == "" {
			return "no source feeds it"
		}
		return fmt.Sprintf("no covers line from %s says that it has told all it knows of that time", blame)
	case storedv1.State_STATE_STALE:
		return fmt.Sprintf("the last word from %s is stale", blame)
	case storedv1.State_STATE_DISPUTED:
		return fmt.Sprintf("%s have equal rank and disagree", blame)
	case storedv1.State_STATE_ERASED:
		return "it was erased"
	case storedv1.State_STATE_NO_NODE:
		return fmt.Sprintf("%s is not in the graph at that time", blame)
	case storedv1.State_STATE_UNSETTLED:
		return blame
	default:
		return ""
	}
}
