package expr

import (
	"cmp"
	"errors"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/value"
)

// unusedVariable marks a comprehension that only binds a name.
const unusedVariable = "#unused"

// A loop is a compiled comprehension, apart from what it makes of its turns.
type loop struct {
	collection            code
	firstSlot, secondSlot int // the variables' slots; second is -1 where there is one variable
	filter                *code
	body                  []code
	steps                 int // of one turn
}

// compileComprehension compiles what a macro expanded to. The macro is recognised by
// its step, since each treats an unknown and an incomplete list in its own way.
func (u *exprCompiler) compileComprehension(e ast.ComprehensionExpr) (code, error) {
	if e.IterVar() == unusedVariable {
		return u.compileBind(e)
	}
	var filter ast.Expr
	step := e.LoopStep().AsCall()
	if step.FunctionName() == operators.Conditional {
		filter, step = step.Args()[0], step.Args()[1].AsCall()
	}
	var finish func(*loop, *Run) any
	body := step.Args()[1:]
	switch name, init := step.FunctionName(), e.AccuInit().Kind(); {
	case name == operators.LogicalAnd || name == operators.LogicalOr:
		finish = func(l *loop, r *Run) any { return l.allOrExists(r, name == operators.LogicalOr) }
	case init == ast.ListKind:
		body, finish = body[0].AsList().Elements(), (*loop).collect
	case init == ast.MapKind:
		finish = (*loop).collectMap
	case init == ast.LiteralKind:
		body, finish = nil, (*loop).existsOne
	default:
		return code{}, errors.New("this macro is not supported")
	}
	l, err := u.compileLoop(e, filter, body)
	if err != nil {
		return code{}, err
	}
	c := combine(func(r *Run) any { return finish(l, r) }, append(l.body, l.collection)...)
	if l.filter != nil {
		c.taint = c.or(l.filter.taint)
	}
	if e.AccuInit().Kind() == ast.ListKind {
		c.alwaysLinked = l.body[0].alwaysLinked
		if l.body[0].path == itemPath(l.collection) { // a filter keeps its list's items
			c.path = l.collection.path
		}
		if m, ok := u.measureOf(l, e.IterVar(), body); ok {
			c.evalSubtotals = l.subtotalsEval(m)
		}
	}
	return c, nil
}

func (u *exprCompiler) compileLoop(e ast.ComprehensionExpr, filter ast.Expr, body []ast.Expr) (*loop, error) {
	over, err := u.compile(e.IterRange())
	if err != nil {
		return nil, err
	}
	defer func(outer []variable) { u.variables, u.loopDepth = outer, u.loopDepth-1 }(u.variables)
	u.loopDepth++
	item := code{taint: over.taint, path: itemPath(over), alwaysLinked: over.alwaysLinked}
	l := &loop{collection: over, firstSlot: u.declare(e.IterVar(), item), secondSlot: -1, steps: 1}
	if e.HasIterVar2() {
		l.secondSlot = u.declare(e.IterVar2(), item)
	}
	if filter != nil {
		test, err := u.compile(filter)
		if err != nil {
			return nil, err
		}
		l.filter, l.steps = &test, l.steps+test.steps
	}
	l.body, err = u.compileAll(body...)
	l.steps += combine(nil, l.body...).steps
	if k := over.typ.Kind(); err == nil && k != types.ListKind && k != types.MapKind {
		err = errors.New("only a list or a map can be looped over")
	}
	return l, err
}

func (u *exprCompiler) compileBind(e ast.ComprehensionExpr) (code, error) {
	bound, err := u.compile(e.AccuInit())
	if err != nil {
		return code{}, err
	}
	defer func(outer []variable) { u.variables = outer }(u.variables)
	slot := u.declare(e.AccuVar(), bound)
	body, err := u.compile(e.Result())
	return combine(func(r *Run) any {
		v := bound.eval(r)
		r.variables[r.base+slot] = v
		return body.eval(r)
	}, bound, body), err
}

// each calls turn for each item that passes the filter, until it returns false.
// failed is an unknown that ends the loop. rest is the doubt about items that
// it did not see.
func (l *loop) each(r *Run, turn func() bool) (failed, rest *unknown) {
	over := l.collection.eval(r)
	items, rest := itemsOf(over)
	m, isMap := over.(*value.Map)
	if _, incomplete := over.(*partialList); rest != nil && (!incomplete || l.secondSlot >= 0) {
		return rest, nil // an item's index in an incomplete list is unknown too
	}
	for i, item := range items {
		if doubt := r.spend(l.steps); doubt != nil {
			return doubt, nil
		}
		switch variables := r.variables[r.base:]; {
		case l.secondSlot < 0:
			variables[l.firstSlot] = item
		case isMap:
			variables[l.firstSlot], variables[l.secondSlot] = item, m.Values[i]
		default:
			variables[l.firstSlot], variables[l.secondSlot] = int64(i), item
		}
		passes := true
		if l.filter != nil {
			if passes, failed = asBool(l.filter.eval(r)); failed != nil {
				return failed.asCause(), nil
			}
		}
		if passes && !turn() {
			break
		}
	}
	return nil, rest
}

// allOrExists finishes "all" and "exists". One item that is decisive settles it, whatever is unknown.
func (l *loop) allOrExists(r *Run, decisive bool) any {
	var first *unknown
	settled := false
	failed, rest := l.each(r, func() bool {
		b, doubt := asBool(l.body[0].eval(r))
		settled, first = doubt == nil && b == decisive, cmp.Or(first, doubt)
		return !settled
	})
	if settled {
		return decisive
	}
	if doubt := cmp.Or(failed, first, rest); doubt != nil {
		return doubt
	}
	return !decisive
}

func (l *loop) existsOne(r *Run) any {
	n := 0
	failed, rest := l.each(r, func() bool { n++; return true })
	if doubt := cmp.Or(failed, rest); doubt != nil && n < 2 {
		return doubt
	} else if failed != nil && failed.reading == nil && r.reader.Evaluator() >= 4 { // as in CEL, an error in any turn counts
		return failed
	}
	return n == 1
}

// bodyValues returns what the body gives in every turn.
func (l *loop) bodyValues(r *Run) (values []any, failed, rest *unknown) {
	var doubt *unknown
	failed, rest = l.each(r, func() bool {
		for i := 0; i < len(l.body) && doubt == nil; i++ {
			v := l.body[i].eval(r)
			values, doubt = append(values, v), unknownIn(v)
		}
		return doubt == nil
	})
	if doubt != nil {
		failed = doubt.asCause()
	}
	return values, failed, rest
}

// collect finishes "map" and "filter". Of an incomplete list they give an incomplete list.
func (l *loop) collect(r *Run) any {
	items, failed, rest := l.bodyValues(r)
	if failed != nil {
		return failed
	}
	return listOf(items, rest)
}

// collectMap finishes "transformMap", whose body is a key and a value, and
// "transformMapEntry", whose body is a map.
func (l *loop) collectMap(r *Run) any {
	made, failed, rest := l.bodyValues(r)
	if doubt := cmp.Or(failed, rest); doubt != nil {
		return doubt
	}
	var keys, values []any
	for i := 0; i < len(made); i += len(l.body) {
		if len(l.body) == 2 {
			keys, values = append(keys, made[i]), append(values, made[i+1])
		} else if m, ok := made[i].(*value.Map); !ok {
			return wrongType(made[i])
		} else if doubt := r.spend(len(m.Keys)); doubt != nil {
			return doubt
		} else {
			keys, values = append(keys, m.Keys...), append(values, m.Values...)
		}
	}
	return valueOrUnknown(value.NewMap(keys, values))
}
