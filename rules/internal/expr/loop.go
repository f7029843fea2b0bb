package expr

import (
	"cmp"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/value"
)

// unusedVariable marks a comprehension that only binds a name.
const unusedVariable = "#unused"

// A loop is a compiled comprehension, apart from how it combines its iterations.
type loop struct {
	collection            code
	firstSlot, secondSlot int // of the variables; secondSlot is -1 if there is only one
	filter                *code
	body                  []code
	steps                 int // of one iteration
}

// compileComprehension compiles what a macro such as all or map expanded to. It tells the macro
// by the loop's step, since each treats an unknown and an incomplete list in its own way.
func (ec *exprCompiler) compileComprehension(e ast.ComprehensionExpr) code {
	if e.IterVar() == unusedVariable {
		return ec.compileBind(e)
	}
	var filter ast.Expr
	step := e.LoopStep().AsCall()
	if step.FunctionName() == operators.Conditional {
		filter = step.Args()[0]
		step = step.Args()[1].AsCall()
	}
	var finish func(*loop, *Interpreter) any
	body := step.Args()[1:]
	switch name, init := step.FunctionName(), e.AccuInit().Kind(); {
	case name == operators.LogicalAnd || name == operators.LogicalOr:
		finish = func(l *loop, r *Interpreter) any { return l.allOrExists(r, name == operators.LogicalOr) }
	case init == ast.ListKind:
		body, finish = body[0].AsList().Elements(), (*loop).collect
	case init == ast.MapKind:
		finish = (*loop).collectMap
	case init == ast.LiteralKind:
		body, finish = nil, (*loop).existsOne
	default:
		failf("this macro is not supported")
	}
	l := ec.compileLoop(e, filter, body)
	if l.mayMeetDoubt() && e.AccuInit().Kind() == ast.ListKind {
		finish = l.overPossible(finish, l.collectPossible)
	} else if name := step.FunctionName(); l.mayMeetDoubt() && (name == operators.LogicalAnd || name == operators.LogicalOr) {
		finish = l.overPossible(finish, func(r *Interpreter, items []doubtfulItem, why *unknown) any {
			return l.allOrExistsPossible(r, items, why, name == operators.LogicalOr)
		})
	}
	c := combine(func(r *Interpreter) any { return finish(l, r) }, append(l.body, l.collection)...)
	if l.filter != nil {
		c.taint = c.or(l.filter.taint)
	}
	if e.AccuInit().Kind() == ast.ListKind {
		c.alwaysLinked = l.body[0].alwaysLinked
		if l.body[0].path == itemPath(l.collection) { // a filter keeps its list's items
			c.path = l.collection.path
		}
		if m, ok := ec.measureOf(l, e.IterVar(), body); ok {
			c.evalSubtotals = l.subtotalsEval(m)
		}
	}
	return c
}

func (ec *exprCompiler) compileLoop(e ast.ComprehensionExpr, filter ast.Expr, body []ast.Expr) *loop {
	collection := ec.compile(e.IterRange())
	defer ec.enterLoop()()
	item := code{taint: collection.taint, path: itemPath(collection), alwaysLinked: collection.alwaysLinked}
	l := &loop{collection: collection, firstSlot: ec.declare(e.IterVar(), item), secondSlot: -1, steps: 1}
	if e.HasIterVar2() {
		l.secondSlot = ec.declare(e.IterVar2(), item)
	}
	if filter != nil {
		l.filter = new(ec.compile(filter))
		l.steps += l.filter.steps
	}
	l.body = ec.compileAll(body...)
	l.steps += combine(nil, l.body...).steps
	if k := collection.typ.Kind(); k != types.ListKind && k != types.MapKind {
		failf("only a list or a map can be looped over")
	}
	return l
}

func (l *loop) mayMeetDoubt() bool {
	return l.collection.mayBeInDoubt || combine(nil, l.body...).mayBeInDoubt || l.filter != nil && l.filter.mayBeInDoubt
}

// enterLoop notes that a loop's body is being compiled. Calling leave takes the loop's variables out of scope.
func (ec *exprCompiler) enterLoop() (leave func()) {
	outer := ec.variables
	ec.loopDepth++
	return func() { ec.variables, ec.loopDepth = outer, ec.loopDepth-1 }
}

// compileBind compiles cel.bind(name, value, body).
func (ec *exprCompiler) compileBind(e ast.ComprehensionExpr) code {
	bound := ec.compile(e.AccuInit())
	defer func(outer []variable) { ec.variables = outer }(ec.variables)
	slot := ec.declare(e.AccuVar(), bound)
	ec.variables[slot].boundAt = ec.watchSites[e.AccuInit().ID()]
	body := ec.compile(e.Result())
	return combine(func(r *Interpreter) any {
		v := bound.eval(r)
		r.variables[r.base+slot] = v
		return body.eval(r)
	}, bound, body)
}

// each calls visit for each item that passes the filter, until it returns false.
// failed is an unknown that ended the loop. rest says why the list may have more items.
func (l *loop) each(r *Interpreter, visit func() bool) (failed, rest *unknown) {
	collection := l.collection.eval(r)
	items, rest := itemsOf(collection)
	m, isMap := collection.(*value.Map)
	if _, incomplete := collection.(*partialList); rest != nil && (!incomplete || l.secondSlot >= 0) {
		return rest, nil // an item's index in an incomplete list is unknown too
	}
	for i, item := range items {
		if why := r.spend(l.steps); why != nil {
			return why, nil
		}
		variables := r.variables[r.base:]
		switch {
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
		if passes && !visit() {
			break
		}
	}
	return nil, rest
}

// allOrExists finishes "all" and "exists". One item that gives decisive settles it, whatever else is unknown.
func (l *loop) allOrExists(r *Interpreter, decisive bool) any {
	var first *unknown
	settled := false
	failed, rest := l.each(r, func() bool {
		b, why := asBool(l.body[0].eval(r))
		settled = why == nil && b == decisive
		first = cmp.Or(first, why)
		return !settled
	})
	if settled {
		return decisive
	}
	return orUnknown(!decisive, cmp.Or(failed, first, rest))
}

func (l *loop) existsOne(r *Interpreter) any {
	n := 0
	failed, rest := l.each(r, func() bool { n++; return true })
	if why := cmp.Or(failed, rest); why != nil && n < 2 {
		return why
	}
	if failed != nil && failed.reading == nil && !r.reader.ReplaysFirstRelease() { // as in CEL, an error in any iteration counts
		return failed
	}
	return n == 1
}

// bodyValues returns what the body gives in every iteration.
func (l *loop) bodyValues(r *Interpreter) (values []any, failed, rest *unknown) {
	var why *unknown
	failed, rest = l.each(r, func() bool {
		for i := 0; i < len(l.body) && why == nil; i++ {
			v := l.body[i].eval(r)
			values = append(values, v)
			why = unknownIn(v)
		}
		return why == nil
	})
	if why != nil {
		failed = why.asCause()
	}
	return values, failed, rest
}

// collect finishes "map" and "filter". Of an incomplete list they give an incomplete list.
func (l *loop) collect(r *Interpreter) any {
	items, failed, rest := l.bodyValues(r)
	return orUnknown(listOf(items, rest), failed)
}

// collectMap finishes "transformMap", whose body is a key and a value, and
// "transformMapEntry", whose body is a map.
func (l *loop) collectMap(r *Interpreter) any {
	made, failed, rest := l.bodyValues(r)
	if why := cmp.Or(failed, rest); why != nil {
		return why
	}
	var keys, values []any
	for i := 0; i < len(made); i += len(l.body) {
		if len(l.body) == 2 {
			keys, values = append(keys, made[i]), append(values, made[i+1])
			continue
		}
		m, ok := made[i].(*value.Map)
		if !ok {
			return wrongType(made[i])
		}
		if why := r.spend(len(m.Keys)); why != nil {
			return why
		}
		keys, values = append(keys, m.Keys...), append(values, m.Values...)
	}
	return valueOrUnknown(value.NewMap(keys, values))
}
