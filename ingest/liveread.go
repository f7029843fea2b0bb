package ingest

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
)

// A LiveRead is a read of a sources file, with its names resolved.
type LiveRead struct {
	*live.Read
	Conversion
	Type  *schema.Node
	Field *schema.Field // the list or the indexed property; nil where it reads a node

	schema *schema.Schema
}

// ResolveRead checks a read against a schema, and against the map in its conversion.
func ResolveRead(s *schema.Schema, read *live.Read, c Conversion) (*LiveRead, error) {
	typ, name, isOfField := strings.Cut(read.Name, ".")
	r := &LiveRead{Read: read, Conversion: c, Type: s.Nodes[typ], schema: s}
	if r.Type == nil {
		return nil, input.At(read.Place, "the schema has no node type %s%s", input.Quote(typ), input.HintFromKeys(typ, s.Nodes))
	}
	gives, topic := r.Type.Existence, typ+".id"
	if isOfField {
		r.Field = r.Type.Fields[name]
		switch f := r.Field; {
		case f == nil:
			return nil, input.At(read.Place, "%v", r.Type.NoField(name))
		case f.Indexed:
			gives, topic = f, f.QualifiedName
		case f.IsList():
			gives, topic = f, f.Edge.Name
		default:
			return nil, input.At(read.Place, "%s is neither a list nor an indexed property; have the read %s give it", read.Name, typ)
		}
	}
	switch {
	case gives.Feeder(c.source()) == nil:
		return nil, input.At(read.Place, "%s does not feed %s; add that to its feeds in the schema", c.source(), strings.TrimSuffix(topic, ".id"))
	case c.Map.parsed.MovesEdges():
		return nil, input.At(read.Map.GetPlace(), `the map %s has "moves", which works only in a load; have the query return only the rows that hold, and remove it`, c.Map.Name())
	case !c.Map.parsed.Writes(topic):
		return nil, input.At(read.Map.GetPlace(), "the map %s gives no %s, which this read is for; add that to its facts, or name another map",
			c.Map.Name(), strings.TrimSuffix(topic, ".id"))
	}
	return r, c.CheckSchema(s)
}

// CheckColumns fails if a query with some columns lacks one that the read's map needs.
func (r *LiveRead) CheckColumns(names []string) error {
	missing := r.Conversion.Map.parsed.MissingColumns(names)
	if len(missing) == 0 {
		return nil
	}
	return input.At(r.Place, "the map %s needs the column %s, and the query of %s has none; select it%s",
		r.Conversion.Map.Name(), input.Quote(missing[0]), r.Name, input.Hint(missing[0], names))
}

func (r *LiveRead) isSearch() bool { return r.Field != nil && r.Field.Indexed }

// rowTypes returns the types of the nodes that the read's rows stand for. A row of a list of edges from a node stands for no node.
func (r *LiveRead) rowTypes() []*schema.Node {
	switch {
	case r.Field == nil || r.isSearch():
		return []*schema.Node{r.Type}
	case r.Field == r.Field.Edge.Inverse:
		return r.Field.Edge.From.Nodes
	}
	return nil
}

// writes reports whether the read's map gives a field of some type.
func (r *LiveRead) writes(t *schema.Node, f *schema.Field) bool {
	m := r.Conversion.Map.parsed
	switch {
	case f == t.Existence:
		return m.Writes(t.Name + ".id")
	case f.Edge == nil:
		return m.Writes(f.QualifiedName)
	case f == f.Edge.Forward:
		return m.WritesEdge(f.Edge.Name, t.Name, "")
	default:
		return m.WritesEdge(f.Edge.Name, "", t.Name)
	}
}

// Covers reports whether the read's map can say that a list of a row's node is complete.
func (r *LiveRead) Covers(t *schema.Node, list *schema.Field) bool {
	return slices.Contains(r.rowTypes(), t) && slices.ContainsFunc(r.Conversion.Map.parsed.CoveredOf(t.Name), func(name string) bool {
		fields, _ := r.schema.NodeFieldsNamed(t, name) // the map has been checked
		return slices.ContainsFunc(fields, func(f *schema.Field) bool { return f.QualifiedName == list.QualifiedName })
	})
}

// Gives returns the [graph.LiveName] of each field that the read gives: its list, and what its map says of its rows' nodes.
func (r *LiveRead) Gives() (names []string) {
	add := func(t *schema.Node, f *schema.Field) {
		names = append(names, graph.LiveName(t, f))
		switch {
		case f.Edge == nil:
		case f == f.Edge.Forward:
			names = append(names, graph.LiveName(nil, f.Edge.Inverse))
		default:
			for _, from := range f.Edge.From.Nodes {
				names = append(names, graph.LiveName(from, f.Edge.Forward))
			}
		}
	}
	if r.Field != nil {
		add(r.Type, r.Field)
	}
	for _, t := range r.rowTypes() {
		if r.writes(t, t.Existence) && t.Existence.Feeder(r.source()) != nil {
			add(t, t.Existence)
		}
		for _, f := range t.Fields {
			if f.Feeder(r.source()) != nil && (r.writes(t, f) || r.Covers(t, f)) {
				add(t, f)
			}
		}
	}
	return names
}
