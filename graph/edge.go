package graph

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An Edge is one edge that holds.
type Edge struct {
	Kind     *schema.Edge
	From, To *Node

	sources []sourceValue // that assert it, from the highest rank down; none if only an earlier ALLOW's change gives it
}

// Edge returns the "one" edge that a known reading followed.
func (r *Reading) Edge() *Edge {
	if from := r.ForProvenance(); !from.KnownPresent() || from.Value != r.Value {
		return &Edge{Kind: r.Field.Edge, From: r.Node, To: r.Value.(*Node)}
	}
	all := r.Node.sourceValues(r.Field, r.Node.facts().field(r.Field.Name), nil)
	return &Edge{Kind: r.Field.Edge, From: r.Node, To: r.Value.(*Node), sources: all.values}
}

// Fact returns the fact of the highest-ranked source that asserts the edge, or nil if no source has booked it.
func (e *Edge) Fact() *Fact {
	if len(e.sources) == 0 {
		return nil
	}
	return e.sources[0].Fact
}

// Key returns the edge's [Fact.Key].
func (e *Edge) Key() string {
	if len(e.sources) == 0 {
		return ""
	}
	return e.Fact().Key()
}

// TopRankFacts returns the facts of the highest rank that asserts the edge, with no
// property filled in from a lower rank. fresh says whether at least one of those facts is fresh.
func (e *Edge) TopRankFacts() (facts []*Fact, fresh bool) {
	for _, v := range e.sources {
		if v.source.Rank == e.sources[0].source.Rank {
			facts = append(facts, v.Fact)
			fresh = fresh || v.fresh
		}
	}
	return facts, fresh
}

// HasTopRank reports whether no source that feeds the edge could outrank those that assert it.
func (e *Edge) HasTopRank() bool {
	return len(e.sources) > 0 && e.sources[0].source.Rank == e.Kind.Forward.Feeders[0].Rank
}

// Prop returns one of the edge's properties, ranked as a node's are: nil where it is known to have
// no value, and an error where it is unknown. The facts behind it are those that the edge's own reading cites.
func (e *Edge) Prop(f *schema.Field) (any, error) {
	out := Reading{state: storedv1.State_STATE_KNOWN}
	var winner any
	withProp := slices.DeleteFunc(slices.Clone(e.sources), func(v sourceValue) bool {
		return v.Value(f.Name) == nil || v.value != any(e.To.Ref)
	})
	switch {
	case len(e.sources) == 0:
		out.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, notBooked)
	case len(withProp) > 0:
		winner = pickByRank(withProp, func(v sourceValue) any { return v.Value(f.Name) }, &out)
	case f.Optional:
		scope := e.From.coverScope(e.Kind.Forward, e.To)
		scope.edgeProp = f.Name
		scope.requireCovered(sourcesToCover(e.Kind), &out)
	default:
		out.markUnknown(storedv1.State_STATE_UNASSERTED, "")
	}
	if !out.KnownPresent() {
		return nil, fmt.Errorf("the %s of %s %s %s is unknown: %s", f.Name, e.From.Ref, e.Kind.Name, e.To.Ref, out.Cause())
	}
	if _, null := winner.(value.Null); null {
		return nil, nil
	}
	return winner, nil
}
