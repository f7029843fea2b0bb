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

// A shape is a type that has fields.
type shape struct {
	members func() map[string]*member // made on first use, since types refer to each other
	made    map[string]*member

	nodes    *schema.Type   // for a node
	action   *schema.Action // for an earlier decision on one action
	personal bool           // showing a value of it would show something personal
}

// A member is a field of a shape. get returns an absent unknown where it has no value.
type member struct {
	typ   *types.Type
	get   func(r *Run, of any) any
	field *schema.Field      // where the schema declares it
	vet   func(string) error // refuses a text that it never is; may be nil
	// versus stands in for get where the member compares its owner with the request, which is on this action.
	versus func(*schema.Action) getter
	route  *route // where it stands for the start of a traversal
}

// shapes describes a schema to the type checker.
type shapes struct {
	types.Provider
	schema  *schema.Schema
	byName  map[string]*shape
	missing []error // for each field that the checker asked for in vain
}

func newShapes(s *schema.Schema) (*shapes, error) {
	registry, err := types.NewRegistry()
	sh := &shapes{Provider: registry, schema: s, byName: map[string]*shape{}}
	sh.define(moneyType.TypeName(), &shape{members: moneyMembers})
	sh.define(dateType.TypeName(), &shape{members: dateMembers})
	sh.define(typeNames, &shape{members: func() map[string]*member {
		names := map[string]*member{}
		for name, n := range s.Nodes {
			names["node:"+name] = &member{typ: sh.typeOf(schema.Union(n))}
		}
		for name, a := range s.Actions {
			names["decision:"+name] = &member{typ: sh.decision(name, a)}
		}
		names["decision:"+graph.AnyAction] = &member{typ: sh.decision(graph.AnyAction, nil)}
		return names
	}})
	return sh, err
}

func (sh *shapes) define(name string, s *shape) *types.Type {
	if sh.byName[name] == nil {
		sh.byName[name] = s
	}
	return cel.ObjectType(name)
}

// of returns the shape of a type, which is empty for one that has no fields.
func (sh *shapes) of(t *types.Type) *shape {
	if s := sh.byName[t.TypeName()]; s != nil {
		return s
	}
	return &shape{made: map[string]*member{}}
}

func (s *shape) member(name string) *member {
	if s.made == nil {
		s.made = s.members()
	}
	return s.made[name]
}

func (sh *shapes) FindStructType(name string) (*types.Type, bool) {
	return types.NewTypeTypeWithParam(cel.ObjectType(name)), sh.byName[name] != nil
}

func (sh *shapes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	s := sh.byName[name]
	if m := s.member(field); m != nil {
		return &types.FieldType{Type: m.typ}, true
	}
	if strings.HasPrefix(field, routePrefix) {
		m, err := sh.routeMember(name, field)
		if err != nil {
			sh.missing = append(sh.missing, err)
			return nil, false
		}
		s.made[field] = m
		return &types.FieldType{Type: m.typ}, true
	}
	kind, prefix := "field", ""
	for _, k := range []string{edgesPrefix, factPrefix, knownPrefix} {
		if strings.HasPrefix(field, k) {
			kind, prefix = map[string]string{edgesPrefix: "edge", factPrefix: `property or "one" edge`, knownPrefix: "list of edges"}[k], k
		}
	}
	var known []string
	for other := range maps.Keys(s.made) {
		if rest, ok := strings.CutPrefix(other, prefix); ok && !strings.HasPrefix(rest, "@") {
			known = append(known, rest)
		}
	}
	owner := plain(name)
	if action, ok := strings.CutPrefix(name, "args:"); ok {
		owner, kind = action, "argument"
	}
	if field = strings.TrimPrefix(field, prefix); name == "decision:"+graph.AnyAction && field == "args" {
		sh.missing = append(sh.missing, errors.New(`the decisions on "*" have no args, since each action has its own; name one action`))
		return nil, false
	}
	sh.missing = append(sh.missing, fmt.Errorf("%s has no %s %q%s", owner, kind, field, input.Hint(field, known)))
	return nil, false
}

// plain returns a text without the marks that make types' names unspellable.
func plain(text string) string {
	return strings.NewReplacer("node:", "", "value:", "", "record:", "", "input:", "", "args:", "args of ", "decision:", "decision on ",
		"edge:", "edge ", "google.protobuf.Timestamp", "timestamp", "google.protobuf.Duration", "duration",
		"optional_type", "optional", "null_type", "null").Replace(text)
}

func (sh *shapes) typeOf(t *schema.Type) *types.Type {
	switch t.Kind {
	case schema.List:
		return cel.ListType(sh.typeOf(t.Elem))
	case schema.Map:
		return cel.MapType(cel.StringType, sh.typeOf(t.Elem))
	case schema.Record:
		return sh.record("record:"+t.Name, t)
	case schema.NodeRef:
		return sh.define("node:"+t.Name, &shape{nodes: t, members: func() map[string]*member { return sh.nodeMembers(t) }})
	default:
		return map[schema.Kind]*types.Type{
			schema.String: cel.StringType, schema.Bool: cel.BoolType, schema.Int: cel.IntType, schema.Decimal: decimalType,
			schema.Money: moneyType, schema.Date: dateType, schema.Timestamp: cel.TimestampType, schema.Duration: cel.DurationType,
		}[t.Kind]
	}
}

// holdsPersonal reports whether showing a value of the type could show something personal.
func (sh *shapes) holdsPersonal(t *types.Type) bool {
	return sh.of(t).personal || slices.ContainsFunc(t.Parameters(), sh.holdsPersonal)
}

// nodesIn returns the types of node that a node, or a list or an optional of nodes, can be.
func (sh *shapes) nodesIn(t *types.Type) *schema.Type {
	if t.Kind() == types.ListKind || isOptional(t) {
		return sh.nodesIn(t.Parameters()[0])
	}
	return sh.of(t).nodes
}

func isOptional(t *types.Type) bool { return t.TypeName() == types.OptionalType.TypeName() }
