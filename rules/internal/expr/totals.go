package expr

import (
	"cel.dev/cel-go/common/ast"

	"github.com/precept-graph/precept/graph"
)

// This file lets size and sum use the running totals of a list of earlier decisions, in place of
// iterating over it. The result and the readings are the same. Whether the totals can be used
// depends only on what is in the list, never on the cache, so a replay takes the same steps.

// subtotals stand for a list of amounts, and add up to the same. There are none only for an empty list.
type subtotals []any

// expandingPriors turns an evalPriorList into an eval that gives the list's items.
func expandingPriors(listed func(*Interpreter) any) func(*Interpreter) any {
	return func(r *Interpreter) any { return r.expandPriors(listed(r)) }
}

// expandPriors turns a list of earlier decisions into its items. It passes an unknown on.
func (r *Interpreter) expandPriors(v any) any {
	list, ok := v.(*graph.PriorList)
	if !ok {
		return v
	}
	if list.Reading.Value == nil {
		if why := r.spend(list.Len()); why != nil {
			return why
		}
	}
	return list.All()
}

// evalPriorList returns the evalPriorList of a definition that is a list of earlier decisions. It evaluates it once.
func (d *definition) evalPriorList() func(*Interpreter) any {
	if d.priorList == nil {
		d.priorList = &Program{code: code{eval: d.program.evalPriorList}, variableCount: d.program.variableCount}
	}
	p := d.priorList
	return func(r *Interpreter) any { return r.evalDefinition(p) }
}

func buildSize(c *call) code {
	if c.args[0].evalPriorList == nil {
		return unary(size)(c)
	}
	c.args[0].eval = c.args[0].evalPriorList
	return unary(func(_ *Interpreter, list *graph.PriorList) any { return int64(list.Len()) })(c)
}

// measureOf returns what a loop maps each of a list of earlier decisions to, if that is its cost or one of its arguments.
func (ec *exprCompiler) measureOf(l *loop, variable string, body []ast.Expr) (graph.Measure, bool) {
	if l.collection.evalPriorList == nil || l.filter != nil || l.secondSlot >= 0 || len(body) != 1 {
		return graph.Measure{}, false
	}
	switch path := fieldsFrom(variable, body[0]); {
	case len(path) == 1 && path[0] == "cost":
		return graph.CostMeasure(), true
	case len(path) > 1 && path[0] == "args":
		return graph.ArgMeasure(ec.objects.schema, ec.objects.of(l.collection.typ.Parameters()[0]).action, path[1:])
	}
	return graph.Measure{}, false
}

// fieldsFrom returns the names in e if it is a chain of fields that starts at a variable, and else none.
func fieldsFrom(variable string, e ast.Expr) (path []string) {
	for ; e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly(); e = e.AsSelect().Operand() {
		path = append([]string{e.AsSelect().FieldName()}, path...)
	}
	if e.Kind() != ast.IdentKind || e.AsIdent() != variable {
		return nil
	}
	return path
}

// subtotalsEval returns the evalSubtotals of a loop that has a measure. If the sum would fail,
// it runs the loop after all, so that the error is that of the first item at fault.
func (l *loop) subtotalsEval(m graph.Measure) func(*Interpreter) any {
	return func(r *Interpreter) any {
		over := l.collection.evalPriorList(r)
		if list, ok := over.(*graph.PriorList); ok {
			if amounts, ok := list.Subtotals(m); ok && checkOneCurrency(amounts) == nil {
				return subtotals(amounts)
			}
		}
		plain := *l
		plain.collection.eval = func(r *Interpreter) any { return r.expandPriors(over) }
		return plain.collect(r)
	}
}
