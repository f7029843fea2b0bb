package schema

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// HasAbout reports whether an expression is among those of the action's "about".
func (a *Action) HasAbout(expression *storedv1.Text) bool {
	return slices.ContainsFunc(a.About, func(t *storedv1.Text) bool { return t.GetText() == expression.GetText() })
}

// NewlyNamedTypes returns the types of node that the action's arguments name where those of an earlier form of it did not:
// in an argument that had another type, or in a new one that is required.
func (a *Action) NewlyNamedTypes(earlier *Action) []string {
	return newlyNamedTypes(earlier.Args, a.Args)
}

func newlyNamedTypes(was, is *Type) (types []string) {
	was, is = was.Leaf(), is.Leaf()
	for _, n := range is.Nodes {
		if was.Kind != NodeRef {
			types = append(types, n.Name)
		}
	}
	for _, f := range is.Fields {
		if old := was.Field(f.Name); old != nil {
			types = append(types, newlyNamedTypes(old.Type, f.Type)...)
		} else if !f.Optional {
			types = append(types, newlyNamedTypes(&Type{}, f.Type)...)
		}
	}
	return types
}

// Omits reports whether a stored value of the type lacks a required field that would name a type of node.
func (t *Type) Omits(v any, nodeType string) bool {
	items, isList := v.([]any)
	fields, isMap := v.(*value.Map)
	switch {
	case v == nil:
		return slices.ContainsFunc(t.NodeTypes(), func(n *Node) bool { return n.Name == nodeType })
	case isMap && t.Kind == Record:
		return slices.ContainsFunc(t.Fields, func(f *Field) bool {
			given := fields.Field(f.Name)
			return (given != nil || !f.Optional) && f.Type.Omits(given, nodeType)
		})
	case isMap:
		items = fields.Values
	case !isList:
		return false
	}
	return slices.ContainsFunc(items, func(item any) bool { return t.Elem.Omits(item, nodeType) })
}

// LinksLike reports whether two forms of an action link the same request to the same nodes.
func (a *Action) LinksLike(b *Action) bool {
	lacks := func(a, b *Action) bool {
		return len(b.NewlyNamedTypes(a)) > 0 || slices.ContainsFunc(b.About, func(t *storedv1.Text) bool { return !a.HasAbout(t) })
	}
	return !lacks(a, b) && !lacks(b, a)
}
