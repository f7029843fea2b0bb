package mapping

import (
	"cmp"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A schemaChecker checks a map against a schema.
type schemaChecker struct {
	input.Problems
	schema *schema.Schema
	source string
}

// CheckSchema returns the ways in which the map's facts, from a source, could not fit a schema.
func (m *Map) CheckSchema(s *schema.Schema, source string) error {
	c := &schemaChecker{schema: s, source: source}
	if s.Sources[source] == nil {
		return input.At(m.Source.GetPlace(), "the schema has no source %s%s", input.Quote(source),
			cmp.Or(input.HintFromKeys(source, s.Sources), "; load the pack that declares it first"))
	}
	for _, t := range m.facts {
		switch node := c.node(t.node); {
		case node == nil:
		case t.edge != nil:
			c.checkEdge(t, node)
		case t.covers != nil:
			for _, name := range t.covers {
				if _, err := s.NodeFieldsNamed(node, name.GetText()); err != nil {
					c.Errorf(name.GetPlace(), "%v", err)
				}
			}
		case len(t.props) == 0 && t.retract == nil:
			c.checkFed(t.node.typ, node.Existence)
		default:
			for _, p := range t.props {
				c.checkFed(p.name, c.checkProp(p, node.Name, node.Fields))
			}
		}
	}
	return c.Err()
}

func (c *schemaChecker) node(e *nodeTemplate) *schema.Node {
	name := e.typ.GetText()
	if c.schema.Nodes[name] == nil {
		c.Errorf(e.typ.GetPlace(), "the schema has no node type %s%s", input.Quote(name), input.HintFromKeys(name, c.schema.Nodes))
	}
	return c.schema.Nodes[name]
}

func (c *schemaChecker) checkFed(at *storedv1.Text, field *schema.Field) {
	if field != nil && field.Feeder(c.source) == nil {
		c.Errorf(at.GetPlace(), "%s does not feed %s; add that to its feeds in the schema, or name another source", c.source, field.QualifiedName)
	}
}

func (c *schemaChecker) checkEdge(t *template, from *schema.Node) {
	name := t.edge.GetText()
	e, to := c.schema.Edges[name], c.node(t.to)
	switch {
	case e == nil:
		c.Errorf(t.edge.GetPlace(), "the schema has no edge %s%s", input.Quote(name), input.HintFromKeys(name, c.schema.Edges))
		return
	case to != nil && (!e.From.Admits(from.Name) || !e.To.Admits(to.Name)):
		c.Errorf(t.edge.GetPlace(), "%s goes from %s to %s, and here from %s to %s", name, e.From.Name, e.To.Name, from.Name, to.Name)
	case e.One && t.key != nil:
		c.Errorf(t.key.Place, `%s is a "one" edge, so it has no parallel edges; remove the key`, name)
	}
	c.checkFed(t.edge, e.Forward)
	for _, p := range t.props {
		c.checkProp(p, name, e.Props)
	}
}

// checkProp returns the field that a property fills, or nil after an error.
func (c *schemaChecker) checkProp(p prop, owner string, fields map[string]*schema.Field) *schema.Field {
	name := p.name.GetText()
	field := fields[name]
	switch {
	case field == nil || field.Edge != nil:
		c.Errorf(p.name.GetPlace(), "%s has no property %s%s", owner, input.Quote(name), input.HintFromKeys(name, fields))
		return nil
	case !fits(p.value.Type(), field.Type) && (p.value.Type() != "null" || !field.Optional):
		c.Errorf(p.value.Place, "%s.%s is of type %s, and this gives %s; set the column's type, or convert it",
			owner, name, field.Type.Name, p.value.Type())
	case p.value.Personal() && !field.HoldsPersonal() && field.Type.Kind != schema.Bool && len(field.Enum) == 0:
		c.Errorf(p.value.Place, `this is made from a personal column, so mark %s.%s "personal: true" in the schema, or use hash(…)`, owner, name)
	}
	return field
}

// fits reports whether a formula's type, given by its name, suits a field. A record's fields are checked later, in each fact.
func fits(typeName string, t *schema.Type) bool {
	outer, inner, _ := strings.Cut(strings.TrimSuffix(typeName, ">"), "<")
	switch t.Kind {
	case schema.Record:
		return outer == "record" || outer == "map"
	case schema.List, schema.Map:
		return strings.HasPrefix(t.Name, outer+"<") && (inner == "dyn" || fits(inner, t.Elem))
	default:
		return typeName == t.Name || typeName == "int" && t.Kind == schema.Decimal
	}
}
