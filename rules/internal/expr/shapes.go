package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// typeNames is a hidden variable with a field for each type, so that a call such
// as lookup("Order", id) can be given the type that its text names.
const typeNames = "@types"

// An objectType is a type that has fields.
type objectType struct {
	makeMembers func() map[string]*member // made on first use, since types refer to each other
	members     map[string]*member

	nodes    *schema.Type   // for a node
	action   *schema.Action // for an earlier decision on one action
	personal bool           // showing a value of it would show something personal
}

// A member is a field of a shape. get returns an absent unknown where it has no value.
type member struct {
	typ       *types.Type
	get       func(r *Run, of any) any
	field     *schema.Field      // where the schema declares it
	checkText func(string) error // refuses a text that it never is; may be nil
	// getForAction stands in for get where the member compares its owner with the request, which is on this action.
	getForAction func(*schema.Action) getter
	route        *route // where it stands for the start of a traversal
}

// schemaTypes describes a schema to the type checker.
type schemaTypes struct {
	types.Provider
	schema      *schema.Schema
	byName      map[string]*objectType
	fieldErrors []error // for each field that the checker asked for in vain
}

func newSchemaTypes(s *schema.Schema) (*schemaTypes, error) {
	registry, err := types.NewRegistry()
	sh := &schemaTypes{Provider: registry, schema: s, byName: map[string]*objectType{}}
	sh.define(moneyType.TypeName(), &objectType{makeMembers: moneyMembers})
	sh.define(dateType.TypeName(), &objectType{makeMembers: dateMembers})
	sh.define(typeNames, &objectType{makeMembers: func() map[string]*member {
		names := map[string]*member{}
		for name, n := range s.Nodes {
			names["node:"+name] = &member{typ: sh.typeOf(schema.Union(n))}
		}
		for name, a := range s.Actions {
			names["decision:"+name] = &member{typ: sh.decisionType(name, a)}
		}
		names["decision:"+graph.AnyAction] = &member{typ: sh.decisionType(graph.AnyAction, nil)}
		return names
	}})
	return sh, err
}

func (sh *schemaTypes) define(name string, s *objectType) *types.Type {
	if sh.byName[name] == nil {
		sh.byName[name] = s
	}
	return cel.ObjectType(name)
}

// of returns the shape of a type, which is empty for one that has no fields.
func (sh *schemaTypes) of(t *types.Type) *objectType {
	if s := sh.byName[t.TypeName()]; s != nil {
		return s
	}
	return &objectType{members: map[string]*member{}}
}

func (s *objectType) member(name string) *member {
	if s.members == nil {
		s.members = s.makeMembers()
	}
	return s.members[name]
}

func (sh *schemaTypes) FindStructType(name string) (*types.Type, bool) {
	return types.NewTypeTypeWithParam(cel.ObjectType(name)), sh.byName[name] != nil
}

func (sh *schemaTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	s := sh.byName[name]
	if m := s.member(field); m != nil {
		return &types.FieldType{Type: m.typ}, true
	}
	if strings.HasPrefix(field, routePrefix) {
		m, err := sh.routeMember(name, field)
		if err != nil {
			sh.fieldErrors = append(sh.fieldErrors, err)
			return nil, false
		}
		s.members[field] = m
		return &types.FieldType{Type: m.typ}, true
	}
	kind, prefix := "field", ""
	for _, k := range []string{edgesPrefix, factPrefix, knownPrefix} {
		if strings.HasPrefix(field, k) {
			kind, prefix = map[string]string{edgesPrefix: "edge", factPrefix: `property or "one" edge`, knownPrefix: "list of edges"}[k], k
		}
	}
	var known []string
	for other := range maps.Keys(s.members) {
		if rest, ok := strings.CutPrefix(other, prefix); ok && !strings.HasPrefix(rest, "@") {
			known = append(known, rest)
		}
	}
	owner := readableTypes(name)
	if action, ok := strings.CutPrefix(name, "args:"); ok {
		owner, kind = action, "argument"
	}
	if field = strings.TrimPrefix(field, prefix); name == "decision:"+graph.AnyAction && field == "args" {
		sh.fieldErrors = append(sh.fieldErrors, errors.New(`the decisions on "*" have no args, since each action has its own; name one action`))
		return nil, false
	}
	sh.fieldErrors = append(sh.fieldErrors, fmt.Errorf("%s has no %s %q%s", owner, kind, field, input.Hint(field, known)))
	return nil, false
}

// readableTypes returns a text without the marks that make types' names unspellable.
func readableTypes(text string) string {
	return strings.NewReplacer("node:", "", "value:", "", "record:", "", "input:", "", "args:", "args of ", "decision:", "decision on ",
		"edge:", "edge ", "google.protobuf.Timestamp", "timestamp", "google.protobuf.Duration", "duration",
		"optional_type", "optional", "null_type", "null").Replace(text)
}

func (sh *schemaTypes) typeOf(t *schema.Type) *types.Type {
	switch t.Kind {
	case schema.List:
		return cel.ListType(sh.typeOf(t.Elem))
	case schema.Map:
		return cel.MapType(cel.StringType, sh.typeOf(t.Elem))
	case schema.Record:
		return sh.recordType("record:"+t.Name, t)
	case schema.NodeRef:
		return sh.define("node:"+t.Name, &objectType{nodes: t, makeMembers: func() map[string]*member { return sh.nodeMembers(t) }})
	default:
		return map[schema.Kind]*types.Type{
			schema.String: cel.StringType, schema.Bool: cel.BoolType, schema.Int: cel.IntType, schema.Decimal: decimalType,
			schema.Money: moneyType, schema.Date: dateType, schema.Timestamp: cel.TimestampType, schema.Duration: cel.DurationType,
		}[t.Kind]
	}
}

// holdsPersonal reports whether showing a value of the type could show something personal.
func (sh *schemaTypes) holdsPersonal(t *types.Type) bool {
	return sh.of(t).personal || slices.ContainsFunc(t.Parameters(), sh.holdsPersonal)
}

// nodesIn returns the types of node that a node, or a list or an optional of nodes, can be.
func (sh *schemaTypes) nodesIn(t *types.Type) *schema.Type {
	if t.Kind() == types.ListKind || isOptional(t) {
		return sh.nodesIn(t.Parameters()[0])
	}
	return sh.of(t).nodes
}

func isOptional(t *types.Type) bool { return t.TypeName() == types.OptionalType.TypeName() }
