package expr

import (
	"errors"
	"fmt"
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

// An objectType is a type that has fields, such as a node, a record or money.
type objectType struct {
	makeMembers func() map[string]*member // called on first use, since types refer to each other
	members     map[string]*member

	nodes    *schema.Type   // for a node
	action   *schema.Action // for an earlier decision on one action
	personal bool           // showing a value of it would show something personal
}

// A member is a field of an [objectType].
type member struct {
	typ       *types.Type
	get       getter
	field     *schema.Field // if the schema declares it
	reads     []ownedField  // the fields of a node that it reads
	checkText func(string)  // refuses a text that it can never be; may be nil
	route     *route        // if it stands for the start of a traversal

	// getForAction replaces get in a member that compares its owner with the request, given the request's action.
	getForAction func(*schema.Action) getter
}

// schemaTypes describes a schema to the type checker.
type schemaTypes struct {
	types.Provider
	schema      *schema.Schema
	byName      map[string]*objectType
	fieldErrors []error // for each field that the checker asked for, and that does not exist
}

func newSchemaTypes(s *schema.Schema) *schemaTypes {
	st := &schemaTypes{Provider: must(types.NewRegistry()), schema: s, byName: map[string]*objectType{}}
	st.define(moneyType.TypeName(), &objectType{makeMembers: moneyMembers})
	st.define(dateType.TypeName(), &objectType{makeMembers: dateMembers})
	st.define(typeNames, &objectType{makeMembers: func() map[string]*member {
		names := map[string]*member{}
		for name, n := range s.Nodes {
			names["node:"+name] = &member{typ: st.typeOf(schema.Union(n))}
		}
		for name, a := range s.Actions {
			names["decision:"+name] = &member{typ: st.decisionType(name, a)}
		}
		names["decision:"+graph.AnyAction] = &member{typ: st.decisionType(graph.AnyAction, nil)}
		return names
	}})
	return st
}

func (st *schemaTypes) define(name string, o *objectType) *types.Type {
	if st.byName[name] == nil {
		st.byName[name] = o
	}
	return cel.ObjectType(name)
}

// of returns a type's fields, of which there are none unless it is an object type.
func (st *schemaTypes) of(t *types.Type) *objectType {
	if o := st.byName[t.TypeName()]; o != nil {
		return o
	}
	return &objectType{members: map[string]*member{}}
}

func (o *objectType) member(name string) *member {
	if o.members == nil {
		o.members = o.makeMembers()
	}
	return o.members[name]
}

func (st *schemaTypes) FindStructType(name string) (*types.Type, bool) {
	return types.NewTypeTypeWithParam(cel.ObjectType(name)), st.byName[name] != nil
}

// FindStructFieldType is how the checker looks up a field. It keeps a better error than the checker's in fieldErrors.
func (st *schemaTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	object := st.byName[name]
	m := object.member(field)
	var err error
	switch {
	case m != nil:
	case strings.HasPrefix(field, routePrefix):
		m, err = st.routeMember(name, field)
	default:
		err = noFieldError(name, field, object.members)
	}
	if err != nil {
		st.fieldErrors = append(st.fieldErrors, err)
		return nil, false
	}
	object.members[field] = m
	return &types.FieldType{Type: m.typ}, true
}

func noFieldError(owner, field string, members map[string]*member) error {
	kind, prefix := "field", ""
	for p, what := range map[string]string{edgesPrefix: "edge", factPrefix: `property or "one" edge`, knownPrefix: "list of edges"} {
		if strings.HasPrefix(field, p) {
			kind, prefix = what, p
		}
	}
	field = strings.TrimPrefix(field, prefix)
	if owner == "decision:"+graph.AnyAction && field == "args" {
		return errors.New(`the decisions on "*" have no args, since each action has its own; name one action`)
	}
	var known []string
	for other := range members {
		if rest, ok := strings.CutPrefix(other, prefix); ok && !strings.HasPrefix(rest, "@") {
			known = append(known, rest)
		}
	}
	if action, ok := strings.CutPrefix(owner, "args:"); ok {
		return fmt.Errorf("%s has no argument %q%s", action, field, input.Hint(field, known))
	}
	return fmt.Errorf("%s has no %s %q%s", readableTypes(owner), kind, field, input.Hint(field, known))
}

// readableTypes gives the types in a text the names that users know, without prefixes such as "node:".
func readableTypes(text string) string {
	return strings.NewReplacer("node:", "", "value:", "", "record:", "", "input:", "", "args:", "args of ", "decision:", "decision on ",
		"edge:", "edge ", "google.protobuf.Timestamp", "timestamp", "google.protobuf.Duration", "duration",
		"optional_type", "optional", "null_type", "null").Replace(text)
}

func (st *schemaTypes) typeOf(t *schema.Type) *types.Type {
	switch t.Kind {
	case schema.List:
		return cel.ListType(st.typeOf(t.Elem))
	case schema.Map:
		return cel.MapType(cel.StringType, st.typeOf(t.Elem))
	case schema.Record:
		return st.recordType("record:"+t.Name, t)
	case schema.NodeRef:
		return st.define("node:"+t.Name, &objectType{nodes: t, makeMembers: func() map[string]*member { return st.nodeMembers(t) }})
	default:
		return map[schema.Kind]*types.Type{
			schema.String: cel.StringType, schema.Bool: cel.BoolType, schema.Int: cel.IntType, schema.Decimal: decimalType,
			schema.Money: moneyType, schema.Date: dateType, schema.Timestamp: cel.TimestampType, schema.Duration: cel.DurationType,
		}[t.Kind]
	}
}

// holdsPersonal reports whether showing a value of the type could show something personal.
func (st *schemaTypes) holdsPersonal(t *types.Type) bool {
	return st.of(t).personal || slices.ContainsFunc(t.Parameters(), st.holdsPersonal)
}

// nodesIn returns the types of node that a node, or a list or an optional of nodes, can be.
func (st *schemaTypes) nodesIn(t *types.Type) *schema.Type {
	if t.Kind() == types.ListKind || isOptional(t) {
		return st.nodesIn(t.Parameters()[0])
	}
	return st.of(t).nodes
}

func isOptional(t *types.Type) bool { return t.TypeName() == types.OptionalType.TypeName() }
