package rules

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules/internal/expr"
)

type (
	// A Watch collects what one decision's expressions relied on of some open arguments.
	Watch = expr.Watch
	// A Condition is one such thing, such as that an amount is at most 70.
	Condition = expr.Condition
	// A Variable is one aspect of an open argument.
	Variable = expr.Variable
)

// The aspects of a [Variable].
const (
	Presence = expr.Presence
	Currency = expr.Currency
	Content  = expr.Content
)

// The kinds of [Condition].
const (
	Opaque    = expr.Opaque
	Sides     = expr.Sides
	IsText    = expr.IsText
	IsNotText = expr.IsNotText
)

// Watching returns the set of the enforced versions, with programs that report to a [Watch]. They give the same values, more slowly.
func (s *PolicySet) Watching() *PolicySet { return s.watching() }

func (s *PolicySet) newWatching() *PolicySet {
	watching := newPolicySet(s.schema, slices.Concat(s.histories...))
	watching.compiler = func() *expr.Compiler {
		c := expr.NewCompiler(s.schema)
		c.Watching = true
		return c
	}
	return watching
}

// Effects returns the programs of the action's "about" and its changes.
func (p *ActionPlan) Effects() []*Program {
	all := slices.Clone(p.About)
	for _, c := range p.Changes {
		all = append(all, c.Programs()...)
	}
	return all
}

// NodesIn returns the nodes that a value names, at any depth.
func NodesIn(v any) []value.Ref { return expr.NodesIn(v) }

// Neighbours returns the nodes of some type that are one edge from a node, in either direction. It may give others too.
func Neighbours(reader *graph.Reader, of value.Ref, wanted *schema.Type) []value.Ref {
	return expr.Neighbours(reader, of, wanted)
}
