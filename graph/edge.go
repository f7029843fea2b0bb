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

	voices []voice
}

// Edge returns the "one" edge that a known reading followed.
func (r *Reading) Edge() *Edge {
	h := r.Node.hear(r.Field, r.Node.dossier().field(r.Field.Name), nil)
	return &Edge{Kind: r.Field.Edge, From: r.Node, To: r.Value.(*Node), voices: h.voices}
}

// Fact returns the line of the highest-ranked source that asserts the edge.
func (e *Edge) Fact() *Fact { return e.voices[0].Fact }

// TopRankFacts returns the lines of the highest rank that asserts the edge, each whole,
// with no property filled in from a lower rank. fresh says whether any of them is.
func (e *Edge) TopRankFacts() (lines []*Fact, fresh bool) {
	for _, v := range e.voices {
		if v.source.Rank == e.voices[0].source.Rank {
			lines, fresh = append(lines, v.Fact), fresh || v.fresh
		}
	}
	return lines, fresh
}

// HasTopRank reports whether no source that feeds the edge could outrank those that assert it.
func (e *Edge) HasTopRank() bool { return e.voices[0].source.Rank == e.Kind.Forward.Feeders[0].Rank }

// Prop returns one of the edge's properties, ranked as a node's are: nil where it
// is known to have no value, and an error where it is unknown. The facts behind it
// are those that the edge's own reading cites.
func (e *Edge) Prop(f *schema.Field) (any, error) {
	out := Reading{state: storedv1.State_STATE_KNOWN}
	var v any
	voices := slices.DeleteFunc(slices.Clone(e.voices), func(v voice) bool {
		return v.Value(f.Name) == nil || v.value != any(e.To.Ref)
	})
	switch {
	case len(voices) > 0:
		v = settle(voices, func(v voice) any { return v.Value(f.Name) }, &out)
	case f.Optional:
		s := e.From.scope(e.Kind.Forward, e.To)
		s.prop = f.Name
		s.complete(deciders(e.Kind), &out)
	default:
		out.doubt(storedv1.State_STATE_UNASSERTED, "")
	}
	if !out.Known() {
		return nil, fmt.Errorf("the %s of %s %s %s is unknown: %s", f.Name, e.From.Ref, e.Kind.Name, e.To.Ref, Cause(out.state, out.blame))
	}
	if _, null := v.(value.Null); null {
		return nil, nil
	}
	return v, nil
}
