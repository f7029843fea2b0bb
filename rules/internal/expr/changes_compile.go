package expr

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Change is one entry of an action's "changes", compiled.
type Change struct {
	each, when, node *Program     // each may be nil
	creates          *schema.Node // nil unless it creates one
	assignments      []assignment
}

// An assignment is what a change does to one field.
type assignment struct {
	fields    []ownedField // of each type that the node may have
	operation storedv1.Operation
	subtracts bool
	value     *Program
}

// Changes compiles an action's "changes".
func (c *Compiler) Changes(a *schema.Action) ([]*Change, error) {
	var all []*Change
	var problems input.Problems
	for _, decl := range a.Changes {
		s := c.Scope(a, nil, time.UTC)
		s.schemaKey = "changes"
		change, err := s.compileChange(decl)
		problems.Add(err)
		all = append(all, change)
	}
	return all, problems.Err()
}

// Creates returns the type of node that the change creates, or nil.
func (c *Change) Creates() *schema.Node { return c.creates }

// Programs returns all of the change's expressions. Some may be nil.
func (c *Change) Programs() []*Program {
	all := []*Program{c.each, c.when, c.node}
	for _, a := range c.assignments {
		all = append(all, a.value)
	}
	return all
}

// Fields returns the fields that the change gives a value, or adds to, with its operation on each.
func (c *Change) Fields() map[*schema.Field]storedv1.Operation {
	fields := map[*schema.Field]storedv1.Operation{}
	for _, a := range c.assignments {
		for _, o := range a.fields {
			fields[o.field] = a.operation
		}
	}
	return fields
}

func (s *Scope) compileChange(decl *storedv1.ChangeRule) (c *Change, err error) {
	c = &Change{}
	if decl.GetEach() != nil {
		if c.each, err = s.declareItem(decl.GetEach()); err != nil {
			return nil, err
		}
	}
	if decl.GetWhen() != nil {
		if c.when, err = s.Condition(decl.GetWhen()); err != nil {
			return nil, err
		}
	}
	owners, err := s.compileSubject(c, decl)
	if err != nil {
		return nil, err
	}
	set := storedv1.Operation_OPERATION_SET
	if c.creates != nil {
		set = storedv1.Operation_OPERATION_CREATE
	}
	var problems input.Problems
	for _, group := range []struct {
		decls []*storedv1.Definition
		assignment
	}{
		{decl.GetSet(), assignment{operation: set}},
		{decl.GetAdd(), assignment{operation: storedv1.Operation_OPERATION_ADD}},
		{decl.GetSubtract(), assignment{operation: storedv1.Operation_OPERATION_ADD, subtracts: true}},
	} {
		for _, d := range group.decls {
			a := group.assignment
			problems.Add(s.compileAssignment(&a, owners, d))
			c.assignments = append(c.assignments, a)
		}
	}
	return c, problems.Err()
}

// declareItem compiles an "each", and brings "item" into the scope.
func (s *Scope) declareItem(each *storedv1.Text) (*Program, error) {
	list, err := s.compile(wholeText(each))
	if err != nil {
		return nil, err
	} else if list.typ.Kind() != types.ListKind {
		return nil, input.At(each.GetPlace(), "each takes a list, and the type of this is %s", typeName(list.typ))
	}
	item := map[string]code{"item": {
		typ: list.typ.Parameters()[0], taint: list.taint, path: itemPath(list.code), eval: func(r *Interpreter) any { return r.item },
	}}
	env := &actionEnv{Env: withVariables(s.env.Env, item), action: s.env.action, inputs: maps.Clone(s.env.inputs)}
	maps.Copy(env.inputs, item)
	s.env = env
	return list, nil
}

// compileSubject compiles the "node" or the "create" of a change, and returns the types that its node may have.
func (s *Scope) compileSubject(c *Change, decl *storedv1.ChangeRule) (_ []*schema.Node, err error) {
	if name := decl.GetCreate(); name != nil {
		nodes := s.objects.schema.Nodes
		c.creates = nodes[name.GetText()]
		if c.creates == nil {
			return nil, input.At(name.GetPlace(), "there is no node type %s%s", input.Quote(name.GetText()), input.HintFromKeys(name.GetText(), nodes))
		}
		return []*schema.Node{c.creates}, nil
	}
	if c.node, err = s.compile(wholeText(decl.GetNode())); err != nil {
		return nil, err
	}
	t := c.node.typ
	if isOptional(t) {
		t = t.Parameters()[0]
	}
	at := decl.GetNode().GetPlace()
	switch {
	case t.Kind() == types.ListKind:
		return nil, input.At(at, `this is a list; to change each of its nodes, put it under "each", and write node: item`)
	case s.objects.of(t).nodes == nil:
		return nil, input.At(at, "node must give a node, such as args.order; this is %s", typeName(c.node.typ))
	}
	return s.objects.of(t).nodes.Nodes, nil
}

func (s *Scope) compileAssignment(a *assignment, owners []*schema.Node, decl *storedv1.Definition) (err error) {
	for _, owner := range owners {
		f := owner.Fields[decl.GetName().GetText()]
		if f == nil {
			return input.At(decl.GetName().GetPlace(), "%v", owner.NoField(decl.GetName().GetText()))
		} else if err := checkChangeable(f, a.operation, decl.GetName().GetPlace()); err != nil {
			return err
		}
		a.fields = append(a.fields, ownedField{owner, f})
	}
	text := decl.GetValue()
	if a.value, err = s.compileShown(wholeText(text)); err != nil {
		if a.fields[0].field.Type.Kind == schema.String && s.isProse(text.GetText()) {
			return input.At(text.GetPlace(), `a change's value is an expression, so text needs quotes of its own; write '%s'`, input.Quote(text.GetText()))
		}
		return err
	}
	a.value.takesAnyValue = !slices.ContainsFunc(a.fields, func(o ownedField) bool { return len(o.field.Enum) > 0 })
	for _, o := range a.fields {
		if err := s.checkAssignable(a, o.field, text.GetPlace()); err != nil {
			return err
		}
	}
	return nil
}

// checkChangeable refuses a field that an operation does not fit, or whose changes could never be booked.
func checkChangeable(f *schema.Field, operation storedv1.Operation, at *storedv1.Place) error {
	amount := f.Type
	if amount.Kind == schema.Map {
		amount = amount.Elem
	}
	switch {
	case f.Edge != nil && f.Type.Kind == schema.List:
		return input.At(at, `%s is a list, and a change takes only a property or a "one" edge; set the edge from its other end, or create a node`, f.Name)
	case operation == storedv1.Operation_OPERATION_ADD && !amount.IsAmount():
		return input.At(at, `%s is of type %s; only an int, a decimal, money, a duration or a map of them can be added to, so use "set"`,
			f.QualifiedName, f.Type.Name)
	}
	for _, source := range f.Feeders {
		if source.Lag == nil {
			return input.At(source.Place, `the source %s feeds a field that an action changes, so it must state its lag: how long after an action is done `+
				`its facts may not show it; add "lag: 1h" to it, or "lag: 0s" if they show it at once`, source.Name)
		}
	}
	return nil
}

// checkAssignable refuses a value that a field cannot take.
func (s *Scope) checkAssignable(a *assignment, f *schema.Field, at *storedv1.Place) error {
	t, mayBeNone := a.value.typ, a.value.typ.Kind() == types.NullTypeKind
	if isOptional(t) {
		t, mayBeNone = t.Parameters()[0], true
	}
	switch {
	case a.leavesUnknown(f):
	case mayBeNone && (!f.Optional || a.operation == storedv1.Operation_OPERATION_ADD):
		return input.At(at, `%s needs a value, and this may have none; use .orValue(…), or give the change a "when"`, f.QualifiedName)
	case t.Kind() != types.NullTypeKind && !s.fits(t, f.Type):
		return input.At(at, "%s is of type %s, and this is %s%s", f.QualifiedName, f.Type.Name, typeName(t),
			conversionAdvice("", f.Type.Name+" "+typeName(t)))
	case a.value.personal && !f.HoldsPersonal():
		return input.At(at, `this is made from a personal value, and %s is not personal; mark that field "personal: true", or use another value`,
			f.QualifiedName)
	case a.value.constant != nil && a.operation != storedv1.Operation_OPERATION_ADD:
		if _, err := s.objects.schema.ParseValue(f, []byte(jsonOf(a.value.constant))); err != nil {
			return input.At(at, "%v", err)
		}
	}
	return nil
}

// checkSetByCreates refuses to look for nodes by a field that an action creates them without, since that would miss them.
func checkSetByCreates(f *schema.Field) error {
	if f.LeftOutBy == "" {
		return nil
	}
	name := f.Name
	if f.Edge != nil {
		name = f.Edge.Name
	}
	return fmt.Errorf("this looks for nodes by %s, and would miss those that %s creates without it; "+
		"set %[1]s in that change, to 'null' if no rule should find them by it", name, f.LeftOutBy)
}

// fits reports whether every value of an expression's type is one of a field's type. An int is also a decimal.
func (s *Scope) fits(t *types.Type, want *schema.Type) bool {
	switch want.Kind {
	case schema.NodeRef:
		nodes := s.objects.of(t).nodes
		return nodes != nil && !slices.ContainsFunc(nodes.Nodes, func(n *schema.Node) bool { return !want.Admits(n.Name) })
	case schema.List:
		return t.Kind() == types.ListKind && s.fits(t.Parameters()[0], want.Elem)
	case schema.Map:
		return t.Kind() == types.MapKind && t.Parameters()[0].Kind() == types.StringKind && s.fits(t.Parameters()[1], want.Elem)
	default:
		return t.IsExactType(s.objects.typeOf(want)) || want.Kind == schema.Decimal && t.Kind() == types.IntKind
	}
}
