package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph/value"
)

// MentionedNodes returns the first nodes that some arguments may name, as far as they are JSON, whether or not they fit the action.
// A value in a personal field, or in one of another type, names none. The action is nil where the schema lacks it.
func (s *Schema) MentionedNodes(a *Action, json string, limit int) (nodes []value.Ref) {
	actions := []*Action{a}
	if a == nil {
		actions = nil
		for _, name := range slices.Sorted(maps.Keys(s.Actions)) {
			actions = append(actions, s.Actions[name])
		}
	}
	in := jsontext.NewDecoder(strings.NewReader(json), jsontext.AllowDuplicateNames(true))
	for len(nodes) < limit {
		token, err := in.ReadToken()
		if err != nil {
			break
		}
		within, read := in.StackIndex(in.StackDepth())
		if isName := within == '{' && read%2 == 1; isName || token.Kind() != '"' && token.Kind() != '0' || in.StackDepth() > maxMentionDepth {
			continue
		}
		text := strings.TrimSpace(token.String())
		for _, n := range typesAt(actions, in.StackPointer(), token.Kind() == '"') {
			ref, err := s.ParseRef(text, nil)
			if err != nil { // it has no type of its own
				ref, err = s.ParseRef(n.Name+"/"+text, nil)
			}
			if err == nil && len(nodes) < limit && !slices.Contains(nodes, ref) {
				nodes = append(nodes, ref)
			}
		}
	}
	return nodes
}

// maxMentionDepth bounds the work on arguments that are nested without end.
const maxMentionDepth = 32

// typesAt returns the types of node that some actions take at a place in their arguments. Where none
// declares the place, as for a misspelt name, a string may be of any type that they take.
func typesAt(actions []*Action, at jsontext.Pointer, isString bool) (types []*Node) {
	isDeclared := false
	for _, a := range actions {
		t, isPersonal := a.Args.at(at)
		if isPersonal {
			return nil
		} else if t != nil {
			isDeclared = true
			types = append(types, t.Leaf().Nodes...)
		}
	}
	for i := 0; !isDeclared && isString && i < len(actions); i++ {
		types = append(types, actions[i].Args.NodeTypes()...)
	}
	return types
}

// at returns the type of a place in a value, or nil if it has none, and whether the place is within a personal field.
func (t *Type) at(place jsontext.Pointer) (_ *Type, isPersonal bool) {
	for name := range place.Tokens() {
		switch f := t.Field(name); {
		case t.Elem != nil:
			t = t.Elem
		case f == nil || f.Personal:
			return nil, f != nil
		default:
			t = f.Type
		}
	}
	return t, false
}

// IsPersonalAt reports whether a place in a value of the type is, or is within, a personal field.
func (t *Type) IsPersonalAt(place jsontext.Pointer) bool {
	_, isPersonal := t.at(place)
	return isPersonal
}
