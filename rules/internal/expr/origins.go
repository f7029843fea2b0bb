package expr

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Origins say what a value is computed from, as far as its expression shows. Only warnings rest on them.
type Origins struct {
	Actions  []string        // those whose ALLOWs it counts, through prior or completed. One may be [graph.AnyAction].
	Fields   []*schema.Field // the properties and edges of nodes that it reads, at the present
	Searched []*schema.Node  // the types that it searches with find

	isPast bool // it was reached from node.at(time)
}

func (o Origins) with(p Origins) Origins {
	return Origins{union(o.Actions, p.Actions), union(o.Fields, p.Fields), union(o.Searched, p.Searched), o.isPast || p.isPast}
}

func union[T comparable](a, b []T) []T {
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(slices.Clip(a), item)
		}
	}
	return a
}

// A Combination is an addition, a subtraction or a comparison of two amounts, or the joining of two lists.
type Combination struct {
	Place       *storedv1.Place
	Left, Right Origins
}

// An OriginFinder follows the values in the expressions of one scope back to their origins.
type OriginFinder struct {
	// Combinations are those in the expressions so far, and in the definitions that they use.
	Combinations []Combination

	scope       *Scope
	definitions map[string]Origins
}

// NewOriginFinder returns a finder for a scope.
func NewOriginFinder(s *Scope) *OriginFinder {
	return &OriginFinder{scope: s, definitions: map[string]Origins{}}
}

// Origins returns the origins of an expression's value. One that does not compile has none.
func (f *OriginFinder) Origins(t *storedv1.Text) Origins {
	if _, err := f.scope.compile(wholeText(t)); err != nil {
		return Origins{}
	}
	// It compiles, so none of these steps can fail.
	parsed, _ := f.scope.env.Parse(t.GetText())
	ec := &exprCompiler{Scope: f.scope, source: wholeText(t), ast: parsed.NativeRep()}
	env := f.scope.envWithDefinitions(freeNames(ec.ast))
	ec.rewrite()
	checked, _ := env.Check(parsed)
	ec.ast = checked.NativeRep()
	return originWalk{finder: f, compiler: ec}.of(ec.ast.Expr())
}

// An originWalk is a position in one checked expression.
type originWalk struct {
	finder   *OriginFinder
	compiler *exprCompiler
	bound    []boundOrigins // of the variables in scope, innermost last
}

type boundOrigins struct {
	name string
	Origins
}

func (w originWalk) binding(o Origins, names ...string) originWalk {
	for _, name := range names {
		w.bound = append(slices.Clip(w.bound), boundOrigins{name, o})
	}
	return w
}

func (w originWalk) typeOf(e ast.Expr) *types.Type { return w.compiler.ast.GetType(e.ID()) }

func (w originWalk) of(exprs ...ast.Expr) (all Origins) {
	for _, e := range exprs {
		all = all.with(w.ofOne(e))
	}
	return all
}

func (w originWalk) ofOne(e ast.Expr) (o Origins) {
	switch e.Kind() {
	case ast.IdentKind:
		return w.ofName(e.AsIdent())
	case ast.SelectKind:
		return w.ofField(e.AsSelect().Operand(), e.AsSelect().FieldName())
	case ast.CallKind:
		return w.ofCall(e)
	case ast.ComprehensionKind:
		return w.ofLoop(e.AsComprehension())
	case ast.ListKind:
		return w.of(e.AsList().Elements()...)
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			o = o.with(w.of(entry.AsMapEntry().Value()))
		}
	default:
	}
	return o
}

func (w originWalk) ofName(name string) Origins {
	for _, b := range slices.Backward(w.bound) {
		if b.name == name {
			return b.Origins
		}
	}
	f := w.finder
	if _, isFound := f.definitions[name]; !isFound && f.scope.definitions[name] != nil {
		f.definitions[name] = f.Origins(f.scope.definitions[name].text)
	}
	return f.definitions[name]
}

func (w originWalk) ofField(operand ast.Expr, name string) Origins {
	o := w.of(operand)
	nodes := w.compiler.objects.nodesIn(w.typeOf(operand))
	if nodes == nil || o.isPast {
		return o
	}
	o = Origins{} // how the node was reached is no part of its field's value
	name = strings.TrimPrefix(strings.TrimPrefix(name, knownPrefix), edgesPrefix)
	for _, n := range nodes.Nodes {
		if f := n.Fields[name]; f != nil {
			o = o.with(Origins{Fields: []*schema.Field{f}})
		}
	}
	return o
}

func (w originWalk) ofCall(e ast.Expr) Origins {
	call := e.AsCall()
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	switch call.FunctionName() {
	case string(graph.CountedAllows), string(graph.CompletedAllows):
		return Origins{Actions: []string{strings.TrimPrefix(w.typeOf(args[1]).TypeName(), "decision:")}}
	case "find":
		return Origins{Searched: w.compiler.objects.nodesIn(w.typeOf(e)).Nodes}
	case "at":
		return Origins{isPast: true}
	case operators.OptSelect:
		return w.ofField(args[0], fmt.Sprint(args[1].AsLiteral()))
	case operators.Conditional:
		w.of(args[0]) // it picks the value, and is no part of it
		return w.of(args[1:]...)
	case operators.Add, operators.Subtract, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		left, right := w.of(args[0]), w.of(args[1])
		if isAmountOrList(w.typeOf(args[0])) {
			w.finder.Combinations = append(w.finder.Combinations, Combination{w.compiler.placeOf(e), left, right})
		}
		return left.with(right)
	}
	return w.of(args...)
}

func isAmountOrList(t *types.Type) bool {
	isKind := slices.Contains([]types.Kind{types.IntKind, types.DurationKind, types.ListKind}, t.Kind())
	return isKind || t.IsExactType(decimalType) || t.IsExactType(moneyType)
}

// ofLoop takes a filter's condition to be part of its list, since that decides what is counted.
func (w originWalk) ofLoop(loop ast.ComprehensionExpr) Origins {
	if loop.IterVar() == unusedVariable {
		return w.binding(w.of(loop.AccuInit()), loop.AccuVar()).of(loop.Result())
	}
	items := w.of(loop.IterRange())
	body := []ast.Expr{loop.LoopStep()}
	if step := loop.LoopStep().AsCall(); step.FunctionName() == operators.Conditional {
		body = step.Args()
	}
	return items.with(w.binding(items, loop.IterVar(), loop.IterVar2()).binding(Origins{}, loop.AccuVar()).of(body...))
}
