package expr

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// The rewriter turns a traversal's start and its edges' names into the selection of a field with this prefix.
// The checker takes it for a list of the nodes that can be reached, but its value is just the start.
const routePrefix = "@route:"

func routeField(names ...string) string { return routePrefix + strings.Join(names, "\x00") }

// A route is the edges that a traversal follows. A node whose type has none of them ends it.
type route struct {
	names  []string
	fields []*schema.Field // that it may read
	nodes  *schema.Type    // that it can reach
}

// routeMember resolves a route from a type of node.
func (st *schemaTypes) routeMember(owner, field string) (*member, error) {
	start := st.byName[owner].nodes
	if start == nil {
		return nil, fmt.Errorf("a traversal starts at a node, not at %s", readableTypes(owner))
	}
	rt := &route{names: strings.Split(strings.TrimPrefix(field, routePrefix), "\x00")}
	var edges []string
	for _, n := range start.Nodes {
		for name, f := range n.Fields {
			if f.Edge != nil {
				edges = append(edges, name)
			}
		}
	}
	for _, name := range rt.names {
		if !slices.Contains(edges, name) {
			return nil, fmt.Errorf("%s has no edge %q%s", start.Name, name, input.Hint(name, edges))
		}
	}
	var reached []*schema.Node
	for queue := slices.Clone(start.Nodes); len(queue) > 0; queue = queue[1:] {
		for _, name := range rt.names {
			f := queue[0].Fields[name]
			if f == nil {
				continue
			}
			if f.Edge == nil {
				return nil, fmt.Errorf("this can reach a %s, whose %q is a property and no edge; rename one of the two", queue[0].Name, name)
			}
			rt.fields = append(rt.fields, f)
			for _, n := range f.Type.Leaf().Nodes {
				if !slices.Contains(reached, n) {
					reached = append(reached, n)
					queue = append(queue, n)
				}
			}
		}
	}
	rt.nodes = schema.Union(reached...)
	return &member{typ: cel.ListType(st.typeOf(rt.nodes)), route: rt, get: func(_ *Run, of any) any { return of }}, nil
}

// routeOf returns the route that a checked expression selects.
func (u *exprCompiler) routeOf(e ast.Expr) (*route, error) {
	from := u.ast.GetType(e.AsSelect().Operand().ID())
	if m := u.objects.of(from).member(e.AsSelect().FieldName()); m != nil {
		return m.route, nil
	}
	return nil, fmt.Errorf("a traversal starts at a node, not at %s", typeName(from))
}

// checkGoal refuses a node that the route could never come to.
func (u *exprCompiler) checkGoal(rt *route, goal code) error {
	nodes := u.objects.of(goal.typ).nodes
	switch {
	case nodes == nil:
		return fmt.Errorf("this needs a node to look for, not %s", typeName(goal.typ))
	case !slices.ContainsFunc(nodes.Nodes, func(n *schema.Node) bool { return rt.nodes.Admits(n.Name) }):
		return fmt.Errorf("%q leads to %s, never to %s; name another edge, or its inverse", rt.names[0], rt.nodes.Name, nodes.Name)
	}
	return nil
}
