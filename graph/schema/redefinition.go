package schema

import (
	"cmp"
	"fmt"
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Redefinition is a redefinition that stored facts may not survive.
type Redefinition struct {
	Place *storedv1.Place
	Types []*Node // whose facts it concerns
	What  string  // such as "Order.total changes from money to int"

	breaks func(*storedv1.Fact) bool
}

// Breaks reports whether a stored fact would be misread after the change.
func (c Redefinition) Breaks(f *storedv1.Fact) bool { return c.breaks(f) }

// Redefinitions lists what s redefines of the schema that it was merged onto.
func (s *Schema) Redefinitions(old *Schema) []Redefinition {
	var changes []Redefinition
	property := func(owner string, types []*Node, edge string, was, f *Field) {
		what, byValue := howNarrowed(was, f)
		if what == "" {
			return
		}
		changes = append(changes, Redefinition{f.Place, types, owner + "." + f.Name + " " + what, func(fact *storedv1.Fact) bool {
			return fact.GetEdge() == edge && slices.ContainsFunc(fact.GetProps(), func(p *storedv1.Prop) bool {
				if p.GetName() != f.Name || fact.GetRetract() {
					return false
				}
				_, err := s.ParseValue(f, []byte(p.GetJson()))
				return !byValue || err != nil
			})
		}})
	}
	for name, was := range old.Nodes {
		for _, f := range was.Fields {
			if f.Edge == nil {
				property(name, []*Node{was}, "", f, s.Nodes[name].Fields[f.Name])
			}
		}
	}
	for name, was := range old.Edges {
		e := s.Edges[name]
		for _, f := range was.Props {
			property(name, was.From.Nodes, name, f, e.Props[f.Name])
		}
		if e.One != was.One {
			changes = append(changes, Redefinition{e.Forward.Place, was.From.Nodes, name + " changes how many edges a node has",
				func(fact *storedv1.Fact) bool { return fact.GetEdge() == name }})
		} else if was.Forward.Optional && !e.Forward.Optional {
			changes = append(changes, Redefinition{e.Forward.Place, was.From.Nodes, name + " becomes required",
				func(fact *storedv1.Fact) bool {
					return fact.GetEdge() == name && fact.GetTo() == "" && !fact.GetRetract()
				}})
		}
	}
	slices.SortFunc(changes, func(a, b Redefinition) int { return cmp.Compare(a.What, b.What) })
	return changes
}

// howNarrowed says how a field no longer takes all that it took, or stores it another way.
// byValue is set where only the stored values that no longer parse are affected.
func howNarrowed(was, f *Field) (what string, byValue bool) {
	switch {
	case was.Type.Name != f.Type.Name:
		return fmt.Sprintf("changes from %s to %s", was.Type.Name, f.Type.Name), false
	case !was.HoldsPersonal() && f.HoldsPersonal():
		return "becomes personal", false
	case !was.Indexed && f.Indexed:
		return "becomes indexed", false
	case was.Nullable && !f.Nullable:
		return "stops being nullable", false
	case was.Optional && !f.Optional:
		what, byValue = "becomes required", true
	case len(f.Enum) > 0 && (len(was.Enum) == 0 || slices.ContainsFunc(was.Enum, func(v string) bool { return !slices.Contains(f.Enum, v) })):
		what, byValue = "loses values", true
	}
	for _, part := range f.Type.Leaf().Fields {
		old := was.Type.Leaf().Field(part.Name)
		if old == nil && !part.Optional {
			return "gains the required field " + part.Name, false
		} else if old != nil {
			if inner, _ := howNarrowed(old, part); inner != "" {
				return "has a field " + part.Name + " that " + inner, false
			}
		}
	}
	return what, byValue
}
