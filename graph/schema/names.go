package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// MaxID is the length of the longest id, in bytes.
const MaxID = 512

// FieldsNamed returns the fields that a name in feeds or covers stands for: "*", a type
// (which nodes exist, and their properties, but not their edges), "Type.id" (only
// which nodes exist), "Type.field", or an edge.
func (s *Schema) FieldsNamed(name string) ([]*Field, error) {
	var fields []*Field
	var known []string
	match := func(f *Field, names ...string) {
		known = append(known, names...)
		if name == "*" || slices.Contains(names, name) {
			fields = append(fields, f)
		}
	}
	for _, n := range s.Nodes {
		match(n.Existence, n.Name, n.Name+".id")
		for _, f := range n.Fields {
			if f.Edge == nil {
				match(f, n.Name, f.QualifiedName)
			} else if len(f.Edge.From.Nodes) == 1 && f == f.Edge.Forward {
				match(f, n.Name+"."+f.Name)
			}
		}
	}
	for _, e := range s.Edges {
		match(e.Forward, e.Name)
	}
	if len(fields) == 0 && name != "*" {
		return nil, fmt.Errorf("there is no type, property or edge %s%s", input.Quote(name), input.Hint(name, known))
	}
	return fields, nil
}

// NodeFieldsNamed is [Schema.FieldsNamed] for the fields of one node, inverse edges too.
func (s *Schema) NodeFieldsNamed(n *Node, name string) ([]*Field, error) {
	if f := n.Fields[strings.TrimPrefix(name, n.Name+".")]; f != nil {
		return []*Field{f}, nil
	}
	if e := s.Edges[name]; e != nil && e.To.Admits(n.Name) {
		return []*Field{e.Inverse}, nil
	}
	if name != "*" && name != n.Name {
		return nil, n.NoField(name)
	}
	fields := []*Field{n.Existence}
	for _, f := range n.Fields {
		if name == "*" || f.Edge == nil {
			fields = append(fields, f)
		}
	}
	return fields, nil
}

// NoField returns the error for a field that the type lacks.
func (n *Node) NoField(name string) error {
	return fmt.Errorf("%s has no field %s%s", n.Name, input.Quote(name), input.HintFromKeys(name, n.Fields))
}

// ParseRef reads a node's id. It may leave out its type where want is a single
// type. A nil want admits any type.
func (s *Schema) ParseRef(text string, want *Type) (value.Ref, error) {
	typ, id, _ := strings.Cut(text, "/")
	switch typed := s.Nodes[typ] != nil && len(typ) < len(text); {
	case typed && want != nil && !want.Admits(typ):
		return "", fmt.Errorf("%s is of type %s; expected %s", input.Quote(text), typ, strings.ReplaceAll(want.Name, "|", " or "))
	case typed:
	case want != nil && len(want.Nodes) == 1:
		id, text = text, want.Name+"/"+text
	case len(typ) < len(text):
		return "", fmt.Errorf("there is no node type %s%s", input.Quote(typ), input.HintFromKeys(typ, s.Nodes))
	default:
		return "", fmt.Errorf(`%s has no type; write it as "Type/id"`, input.Quote(text))
	}
	return value.Ref(text), CheckID(id)
}

// CheckID reports why a text cannot be an id.
func CheckID(id string) error {
	switch {
	case id == "":
		return errors.New("the id is empty")
	case len(id) > MaxID:
		return fmt.Errorf("the id %s is longer than %d bytes", input.Quote(id), MaxID)
	case strings.ContainsFunc(id, unicode.IsControl) || strings.TrimSpace(id) != id:
		return fmt.Errorf("the id %s has a control character, or a space at one end; remove it", input.Quote(id))
	}
	return nil
}
