package expr

import (
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/parser"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/base/input"
)

// rewrite turns what CEL's checker cannot type into what it can. A call whose
// type depends on a name in quotes becomes a selection, and equality becomes a
// function of any two values.
func (ec *exprCompiler) rewrite() {
	ec.sumTexts = sumTexts(ec.ast)
	r := rewriter{exprCompiler: ec, ExprFactory: ast.NewExprFactory(), lastID: ast.MaxID(ec.ast)}
	ast.PostOrderVisit(ec.ast.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.CallKind {
			ec.current = e
			r.call(e)
		}
	}))
}

// unparse returns an expression as text, on one line.
func unparse(e ast.Expr, in *ast.AST) (string, error) {
	return parser.Unparse(e, in.SourceInfo(), parser.WrapOnColumn(maxLength), parser.EscapeIdentifiers(true))
}

// sumTexts returns the text of each call of sum, by its id. A trace stores that text, so it must never change.
// Stored traces have -(-x) as --x, where cel-go keeps the brackets. So in a copy of the tree, each such
// operand gets a dummy field, which makes it need no brackets, and that field is then cut from the text.
func sumTexts(original *ast.AST) map[int64]string {
	const mark = "\x00"
	tree, factory := ast.Copy(original), ast.NewExprFactory()
	isUnary := func(e ast.Expr) bool {
		return e.AsCall().FunctionName() == operators.Negate || e.AsCall().FunctionName() == operators.LogicalNot
	}
	wrap := ast.NewExprVisitor(func(e ast.Expr) {
		if !isUnary(e) {
			return
		}
		args := e.AsCall().Args()
		if n, _ := args[0].AsLiteral().(types.Int); n < 0 || isUnary(args[0]) {
			args[0] = factory.NewSelect(0, args[0], mark)
		}
	})
	ast.PostOrderVisit(tree.Expr(), wrap)
	for _, macro := range tree.SourceInfo().MacroCalls() {
		ast.PostOrderVisit(macro, wrap)
	}
	texts := map[int64]string{}
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.FunctionMatcher("sum")) {
		text, err := unparse(e, tree)
		if err != nil {
			text = "sum"
		}
		texts[e.ID()] = strings.ReplaceAll(text, ".`"+mark+"`", "")
	}
	return texts
}

type rewriter struct {
	*exprCompiler
	ast.ExprFactory
	lastID int64 // the highest id in use
}

func (r *rewriter) call(e ast.Expr) {
	call, s := e.AsCall(), r.objects.schema
	args, isMethod := call.Args(), call.IsMemberFunction()
	hidden := map[string]string{operators.Equals: fnEquals, operators.NotEquals: fnNotEquals, operators.In: fnIn}
	switch name := call.FunctionName(); {
	case hidden[name] != "":
		e.SetKindCase(r.NewCall(e.ID(), hidden[name], args...))
	case isMethod && len(args) == 1 && (name == "edges" || name == "fact" || name == "known"):
		e.SetKindCase(r.NewSelect(e.ID(), call.Target(), "@"+name+":"+quotedName(name, args[0])))
	case isMethod && (name == "reaches" && len(args) == 2 || name == "reachable" && len(args) == 1):
		route := r.NewSelect(args[0].ID(), call.Target(), routeField(quotedName(name, args[0])))
		e.SetKindCase(r.NewMemberCall(e.ID(), name, route, args[1:]...))
	case name == "reaches" || name == "reachable":
		failf(`write node.reaches("edge", other), or node.reachable("edge")`)
	case !isMethod && len(args) >= 2 && (name == "lookup" || name == "find"):
		r.nameType(name, args[0], "node", "node type", slices.Collect(maps.Keys(s.Nodes)))
	case !isMethod && len(args) >= 2 && historyFunctions()[name] != nil:
		if r.isOwnAction(args[1]) {
			args[1].SetKindCase(r.NewLiteral(args[1].ID(), types.String(r.env.action.Name)))
		}
		r.nameType(name, args[1], "decision", "action", append(slices.Collect(maps.Keys(s.Actions)), graph.AnyAction))
	}
}

// isOwnAction reports whether e is action.name, in an expression where no variable hides "action".
func (r *rewriter) isOwnAction(e ast.Expr) bool {
	const name = "action"
	hides := func(e ast.NavigableExpr) bool {
		loop := e.AsComprehension()
		return e.Kind() == ast.ComprehensionKind && (loop.IterVar() == name || loop.IterVar2() == name || loop.AccuVar() == name)
	}
	return slices.Equal(fieldsFrom(name, e), []string{"name"}) && len(ast.MatchDescendants(ast.NavigateAST(r.ast), hides)) == 0
}

// nameType replaces a name in quotes with an expression of the type that it names.
func (r *rewriter) nameType(function string, arg ast.Expr, kind, what string, known []string) {
	name := quotedName(function, arg)
	if !slices.Contains(known, name) {
		r.current = arg
		failf("there is no %s %s%s", what, input.Quote(name), input.Hint(name, known))
	}
	r.lastID++
	arg.SetKindCase(r.NewSelect(arg.ID(), r.NewIdent(r.lastID, typeNames), kind+":"+name))
}

const needsQuotedName = " needs its name written out in quotes, so that it can be checked"

// quotedName returns the text of an argument that must be a string literal.
func quotedName(function string, e ast.Expr) string {
	name, ok := e.AsLiteral().(types.String)
	if !ok {
		failf("%s%s", function, needsQuotedName)
	}
	return string(name)
}
