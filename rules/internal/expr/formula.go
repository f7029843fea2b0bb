package expr

import (
	"errors"
	"maps"
	"strings"
	"time"
	"unicode"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Formulas compiles the expressions of a map. They are in the language of rules,
// but see one row of a file in place of a request, the graph and the time.
type Formulas struct{ scope *Scope }

// A Formula is a compiled expression of a map. It is safe for concurrent use.
type Formula struct {
	program *Program
	Place   *storedv1.Place
}

// NewFormulas returns a compiler for rows of a record type. Dates are those of zone.
func NewFormulas(row *schema.Type, zone *time.Location) *Formulas {
	c := NewCompiler(&schema.Schema{})
	var opts []cel.EnvOption
	declare := declareInto(&opts)
	declare("said", cel.BoolType, cel.DynType)
	declare("readable", cel.BoolType, cel.DynType)
	declare("hash", cel.StringType, cel.StringType)
	declare("salesforceId", cel.StringType, cel.StringType)
	c.language = must(c.language.Extend(opts...))
	maps.Copy(c.builders, map[string]builder{"said": buildSaid, "readable": buildReadable, "hash": buildHash, "salesforceId": unary(salesforceID)})
	scope := &Scope{Compiler: c, env: &actionEnv{Env: c.language, inputs: map[string]code{}}, zone: zone, definitions: map[string]*definition{}}
	root := &Formulas{scope}
	return root.withInputs(map[string]code{
		"row":      {typ: c.objects.rowType("row", row), path: "row", eval: func(r *Interpreter) any { return rowInterpreterOf(r).row }},
		"position": {typ: cel.IntType, eval: func(r *Interpreter) any { return rowInterpreterOf(r).position }},
	})
}

// withInputs returns a copy of the compiler that has some more variables.
func (f *Formulas) withInputs(inputs map[string]code) *Formulas {
	scope := *f.scope
	scope.env = &actionEnv{Env: withVariables(scope.env.Env, inputs), inputs: maps.Clone(scope.env.inputs)}
	maps.Copy(scope.env.inputs, inputs)
	scope.definitions = maps.Clone(scope.definitions)
	return &Formulas{&scope}
}

// Each returns a compiler that also has "item", for the items of a list.
func (f *Formulas) Each(list *Formula) (*Formulas, error) {
	t := list.program.typ
	if t.Kind() != types.ListKind {
		return nil, input.At(list.Place, "each takes a list, and the type of this is %s", typeName(t))
	}
	return f.withInputs(map[string]code{
		"item": {typ: t.Parameters()[0], taint: list.program.taint, path: "item", eval: func(r *Interpreter) any { return rowInterpreterOf(r).item }},
	}), nil
}

// Let returns a compiler that also has some definitions.
func (f *Formulas) Let(definitions []*storedv1.Definition) (*Formulas, error) {
	inner := f.withInputs(nil)
	var problems input.Problems
	for _, d := range definitions {
		name := d.GetName().GetText()
		if _, isInput := inner.scope.env.inputs[name]; isInput || name == "item" || inner.scope.definitions[name] != nil {
			problems.Errorf(d.GetName().GetPlace(), "the name %s is taken; choose another", name)
		}
		inner.scope.definitions[name] = &definition{text: d.GetValue()}
	}
	for _, d := range definitions {
		problems.Add(inner.scope.Define(d.GetName().GetText()))
	}
	return inner, problems.Err()
}

// Compile compiles an expression.
func (f *Formulas) Compile(t *storedv1.Text) (*Formula, error) {
	p, err := f.scope.compileShown(wholeText(t))
	if err != nil {
		return nil, err
	}
	return &Formula{p, t.GetPlace()}, nil
}

// Personal reports whether the formula's value may be made from a personal one.
func (f *Formula) Personal() bool { return f.program.personal }

// Type returns the type of the formula's value as a schema spells it, whether or
// not it is optional. An object is "record", and the literal null is "null".
func (f *Formula) Type() string { return schemaTypeName(f.program.typ) }

func schemaTypeName(t *types.Type) string {
	switch {
	case isOptional(t):
		return schemaTypeName(t.Parameters()[0])
	case t.Kind() == types.ListKind:
		return "list<" + schemaTypeName(t.Parameters()[0]) + ">"
	case t.Kind() == types.MapKind:
		return "map<" + schemaTypeName(t.Parameters()[1]) + ">"
	case t.Kind() == types.StructKind && !t.IsExactType(moneyType) && !t.IsExactType(dateType):
		return "record"
	}
	return typeName(t)
}

// rowType is the type of a row, or of an object within one. Its value is a
// [*value.Map] with a value for each field: nil for a blank, or an error.
func (st *schemaTypes) rowType(name string, t *schema.Type) *types.Type {
	switch t.Kind {
	case schema.List:
		return cel.ListType(st.rowType(name, t.Elem))
	case schema.Record:
	default:
		return st.typeOf(t)
	}
	return st.define("record:"+name, &objectType{personal: t.HoldsPersonal(), makeMembers: func() map[string]*member {
		members := map[string]*member{}
		for i, f := range t.Fields {
			blank := &unknown{message: name + "." + f.Name + blankAdvice, absent: true}
			members[f.Name] = &member{typ: st.rowType(name+"."+f.Name, f.Type), field: f, get: func(r *Interpreter, of any) any {
				switch v := of.(*value.Map).Values[i].(type) {
				case nil:
					return blank
				case error:
					return rowInterpreterOf(r).unknownFor(v)
				default:
					return v
				}
			}}
		}
		return members
	}})
}

// A RowInterpreter evaluates formulas on one row after another. It is not safe for concurrent use.
type RowInterpreter struct {
	interpreter Interpreter
	hash        func(string) (string, error)

	row      *value.Map
	position int64
	item     any
	errs     []error // that the row's formulas have met
}

// NewRowInterpreter returns an interpreter whose hash() calls hash.
func NewRowInterpreter(hash func(string) (string, error)) *RowInterpreter {
	r := &RowInterpreter{hash: hash}
	r.interpreter.Reset(&graph.Reader{}, Inputs{Args: &value.Map{Values: []any{r}}})
	return r
}

// rowInterpreterOf returns the RowInterpreter that r belongs to. It is kept where a request's arguments would be.
func rowInterpreterOf(r *Interpreter) *RowInterpreter {
	return r.inputs.Args.Values[0].(*RowInterpreter)
}

// SetRow moves to the next row.
func (r *RowInterpreter) SetRow(row *value.Map, position int64) {
	r.row, r.position = row, position
	r.errs = r.errs[:0]
	*r.interpreter.reader = graph.Reader{}
	r.interpreter.reads, r.interpreter.finishedSteps = r.interpreter.reads[:0], 0
	r.SetItem(nil)
}

// SetItem gives "item" its next value, and forgets the values of the definitions.
func (r *RowInterpreter) SetItem(item any) {
	r.item = item
	r.interpreter.memos = r.interpreter.memos[:0]
}

// unknownFor turns an error into an unknown, and keeps it for [RowInterpreter.errorFor] to give back.
func (r *RowInterpreter) unknownFor(err error) *unknown {
	if len(r.errs) == 0 || !errors.Is(r.errs[len(r.errs)-1], err) {
		r.errs = append(r.errs, err)
	}
	return &unknown{message: err.Error()}
}

// Eval returns a formula's value. That is nil for null, for an optional that has
// none, and for a blank column that is the whole formula: what is computed from a
// blank is an error, so that it never passes for "there is none".
func (r *RowInterpreter) Eval(f *Formula) (any, error) {
	v, why := evalAs[any](&r.interpreter, f.program)
	if o, ok := v.(optional); ok {
		v = o.value
	}
	switch {
	case v == any(value.Null{}) || why != nil && why.absent && f.program.path != "":
		return nil, nil
	case why == nil:
		return v, nil
	}
	return nil, r.errorFor(why, f.Personal())
}

// blankAdvice follows a column's name in the error of reading it where it is blank.
const blankAdvice = " is blank; test it with has() first"

// errorFor returns the error behind an unknown. It quotes no personal value.
func (r *RowInterpreter) errorFor(why *unknown, personal bool) error {
	for _, err := range r.errs {
		if err.Error() == why.message {
			return err
		}
	}
	if personal && (!why.absent || !strings.HasSuffix(why.message, blankAdvice)) {
		return errors.New("it cannot be computed from the row's personal values")
	}
	return errors.New(shorten(why.message))
}

// ErrUnsaid is the value of a column that a file lacks, and the error of whatever is computed from it.
var ErrUnsaid = errors.New("the file does not say")

// buildSaid builds said(x), which is false where x needs a column that the file lacks.
func buildSaid(c *call) code {
	arg := c.args[0]
	return code{steps: arg.steps, eval: func(r *Interpreter) any {
		why := unknownIn(arg.eval(r))
		return why == nil || why.message != ErrUnsaid.Error()
	}}
}

// buildReadable builds readable(x), which is false where x needs a cell that is missing, is blank or cannot be read.
func buildReadable(c *call) code {
	arg := c.args[0]
	return code{steps: arg.steps, eval: func(r *Interpreter) any {
		why := unknownIn(arg.eval(r))
		return why == nil
	}}
}

// buildHash builds hash(text), whose result is not personal.
func buildHash(c *call) code {
	out := unary(func(r *Interpreter, text string) any {
		rows := rowInterpreterOf(r)
		id, err := rows.hash(text)
		if err != nil {
			return rows.unknownFor(err)
		}
		return id
	})(c)
	if !out.personal {
		return out
	}
	hash := out.eval
	out.personal = false
	out.eval = func(r *Interpreter) any {
		id := hash(r)
		if why := unknownIn(id); why != nil { // its message may quote the personal value
			return &unknown{message: rowInterpreterOf(r).errorFor(why, true).Error()}
		}
		return id
	}
	return out
}

// salesforceID returns the 18-character form of an id that a Salesforce report gives
// in 15. The last three record the letter case of five characters each. Any other text stays as it is.
func salesforceID(_ *Interpreter, id string) any {
	const shortLength, suffixes = 15, "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
	isForeign := func(c rune) bool { return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	if len(id) != shortLength || strings.ContainsFunc(id, isForeign) {
		return id
	}
	var capitals [3]int
	for i, c := range []byte(id) {
		if 'A' <= c && c <= 'Z' {
			capitals[i/5] |= 1 << (i % 5)
		}
	}
	return id + string([]byte{suffixes[capitals[0]], suffixes[capitals[1]], suffixes[capitals[2]]})
}
