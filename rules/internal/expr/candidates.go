package expr

import (
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// Candidates compiles the expression for the nodes that a list of options tries as an argument.
func (c *Compiler) Candidates(a *schema.Action, arg *schema.Field) (*Program, error) {
	s := c.Scope(a, nil, time.UTC)
	s.schemaKey = "candidates"
	p, err := s.compile(wholeText(arg.Candidates))
	if err != nil {
		return nil, err
	}
	at, wanted := arg.Candidates.GetPlace(), arg.Type.Leaf()
	switch found := c.objects.nodesIn(p.typ); {
	case wanted.Kind != schema.NodeRef:
		return nil, input.At(at, "only an argument that names nodes has candidates; for a choice of texts, write enum")
	case found == nil || !slices.ContainsFunc(found.Nodes, func(n *schema.Node) bool { return wanted.Admits(n.Name) }):
		return nil, input.At(at, "the candidates of %s must be a list of %s; this is %s", arg.Name, wanted.Name, typeName(p.typ))
	case p.personal:
		return nil, input.At(at, "candidates may not be picked by a personal value, since agents see them; use another fact")
	}
	return p, nil
}

// EvalCandidates returns the nodes that are known to be among an argument's candidates.
func (r *Interpreter) EvalCandidates(p *Program) []value.Ref {
	known := &Program{variableCount: p.variableCount, code: code{eval: func(r *Interpreter) any {
		v := p.eval(r)
		if list, isPartial := v.(*partialList); isPartial {
			return list.items
		}
		return v
	}}}
	v, _ := evalAs[any](r, known)
	return appendRefs(nil, v)
}

// NodesIn returns the nodes that a value names, at any depth.
func NodesIn(v any) []value.Ref { return appendRefs(nil, v) }

// Neighbours returns the nodes of some type that are known to be one edge from a node, in either direction, or may be.
func Neighbours(reader *graph.Reader, of value.Ref, wanted *schema.Type) (refs []value.Ref) {
	isWanted := func(n *schema.Node) bool { return wanted.Admits(n.Name) }
	add := func(f *schema.Field) {
		reading := reader.Node(of).Read(f)
		refs = appendRefs(refs, reading.Value)
		for _, e := range reading.Uncertain {
			refs = append(refs, e.From.Ref, e.To.Ref)
		}
	}
	for _, e := range reader.Schema().Edges {
		if e.From.Admits(of.Type()) && slices.ContainsFunc(e.To.Nodes, isWanted) {
			add(e.Forward)
		}
		if e.To.Admits(of.Type()) && slices.ContainsFunc(e.From.Nodes, isWanted) {
			add(e.Inverse)
		}
	}
	return refs
}
