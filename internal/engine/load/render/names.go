package render

import (
	"cmp"
	"maps"
	"slices"

	schemas "github.com/precept-graph/precept/graph/schema"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// Names returns the names that a policy may use under a schema.
func Names(s *schemas.Schema) *preceptv1.DescribeSchemaResponse {
	res := &preceptv1.DescribeSchemaResponse{Functions: rules.Functions(s), PolicyKeys: rules.PolicyKeys(), RuleKeys: rules.RuleKeys()}
	types := typeDescriptions{}
	for name, n := range s.Nodes {
		types[name] = types.describe(name, slices.Collect(maps.Values(n.Fields)))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Actions)) {
		res.Actions = append(res.Actions, types.describe(name, s.Actions[name].Args.Fields))
	}
	if s.Principal != nil {
		res.PrincipalTypes = types.leadsTo(s.Principal)
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		res.Types = append(res.Types, types[name])
	}
	return res
}

// typeDescriptions holds the types of node, and the records that fields lead to, by name.
type typeDescriptions map[string]*preceptv1.NamedFields

func (all typeDescriptions) describe(name string, fields []*schemas.Field) *preceptv1.NamedFields {
	out := &preceptv1.NamedFields{Name: name}
	for _, f := range fields {
		out.Fields = append(out.Fields, &preceptv1.FieldDescription{
			Name: f.Name, Type: f.Type.Name, LeadsTo: all.leadsTo(f.Type), Many: f.Type.Elem != nil, Values: f.Enum,
		})
	}
	slices.SortFunc(out.GetFields(), func(a, b *preceptv1.FieldDescription) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return out
}

func (all typeDescriptions) leadsTo(t *schemas.Type) (names []string) {
	leaf := t.Leaf()
	if leaf.Kind == schemas.Record {
		if all[leaf.Name] == nil {
			all[leaf.Name] = all.describe(leaf.Name, leaf.Fields)
		}
		return []string{leaf.Name}
	}
	for _, n := range leaf.Nodes {
		names = append(names, n.Name)
	}
	return names
}
