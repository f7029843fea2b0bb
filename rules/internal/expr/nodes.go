package expr

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// n.edges("owns"), n.fact("total") and n.known("refunds") are checked as fields with these prefixes.
const (
	edgesPrefix = "@edges:"
	factPrefix  = "@fact:"
	knownPrefix = "@known:"
)

// refOf returns a node's id, or "" if v is not a node.
func refOf(v any) value.Ref {
	switch v := v.(type) {
	case *graph.Node:
		return v.Ref
	case value.Ref:
		return v
	}
	return ""
}

// node returns the node that a value is or names, or nil.
func (r *Run) node(v any) *graph.Node {
	switch v := v.(type) {
	case *graph.Node:
		return v
	case value.Ref:
		return r.reader.Node(v)
	}
	return nil
}

// bareIDCheck returns a check that refuses an id that was written with its type, as in "Order/1".
func bareIDCheck(t *schema.Type) func(string) error {
	return func(id string) error {
		if ref := value.Ref(id); ref.ID() != "" && t.Admits(ref.Type()) {
			return fmt.Errorf("an id has no type here; write %q", ref.ID())
		}
		return nil
	}
}

// An ownedField is a field of one of the types that a node may have.
type ownedField struct {
	owner *schema.Node
	field *schema.Field
}

// nodeMembers returns the fields that any of a node's possible types has, where
// those that have it agree on its type.
func (st *schemaTypes) nodeMembers(t *schema.Type) map[string]*member {
	members := map[string]*member{"id": {typ: cel.StringType, checkText: bareIDCheck(t), get: func(_ *Run, of any) any {
		if ref := refOf(of); ref != "" {
			return ref.ID()
		}
		return wrongType(of)
	}}}
	byName := map[string][]ownedField{}
	for _, n := range t.Nodes {
		for name, f := range n.Fields {
			byName[name] = append(byName[name], ownedField{n, f})
		}
	}
	for name, fields := range byName {
		f := *fields[0].field
		if slices.ContainsFunc(fields, func(o ownedField) bool { return o.field.Type.Name != f.Type.Name }) {
			continue
		}
		for _, o := range fields[1:] {
			f.Personal = f.Personal || o.field.Personal
			if !slices.Equal(f.Enum, o.field.Enum) {
				f.Enum = nil
			}
		}
		members[name] = fieldMember(st.typeOf(f.Type), fields, valueOf)
		members[name].field = &f
		if f.Edge == nil || f.Type.Kind != schema.List {
			members[factPrefix+name] = fieldMember(st.factType(), fields, factOf)
		} else {
			members[knownPrefix+name] = fieldMember(st.typeOf(f.Type), fields, knownItemsOf)
			members[knownPrefix+name].field = &f
		}
		if f.Edge != nil && !slices.ContainsFunc(fields, func(o ownedField) bool { return o.field.Edge != f.Edge }) {
			members[edgesPrefix+name] = fieldMember(cel.ListType(st.edgeType(f.Edge)), fields, edgesOf)
		}
	}
	return members
}

// fieldMember returns a member that reads a field of a node. convert makes a value of the reading.
func fieldMember(t *types.Type, fields []ownedField, convert func(*graph.Reading) any) *member {
	return &member{typ: t, get: func(r *Run, of any) any {
		n := r.node(of)
		if n == nil {
			return wrongType(of)
		}
		for _, o := range fields {
			if o.owner == n.Type {
				reading := n.Read(o.field)
				if u := r.recordRead(reading); u != nil {
					return u
				}
				return convert(reading)
			}
		}
		return absent("the " + fields[0].field.Name + " of " + string(n.Ref))
	}}
}

func unknownReading(reading *graph.Reading) *unknown {
	return &unknown{reading: reading, absent: reading.Absent()}
}

func valueOf(reading *graph.Reading) any {
	if reading.Known() {
		return reading.Value
	}
	if items, ok := reading.Value.([]any); ok {
		return &partialList{items, unknownReading(reading)}
	}
	return unknownReading(reading)
}

// knownItemsOf takes the known items of a list that no source has covered to be all of them. Any other unknown stays unknown.
func knownItemsOf(reading *graph.Reading) any {
	if reading.Uncovered() {
		return reading.Value
	}
	return valueOf(reading)
}

func factOf(reading *graph.Reading) any {
	if reading.Known() {
		return reading
	}
	return unknownReading(reading)
}

func edgesOf(reading *graph.Reading) any {
	edges := make([]any, len(reading.Edges))
	for i, e := range reading.Edges {
		edges[i] = e
	}
	switch {
	case !reading.Known() && !reading.Absent():
		return &partialList{edges, unknownReading(reading)}
	case reading.Known() && reading.Field.Type.Kind != schema.List:
		return []any{reading.Edge()}
	}
	return edges
}
