package expr

import (
	"maps"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/precept-graph/precept/graph/schema"
)

// Names finds the names in expressions, without a schema. The zero value is ready to use.
type Names struct{ language *cel.Env }

// Free returns the names that an expression takes from outside itself. It
// returns none for one that does not parse, which compiling it will report.
func (n *Names) Free(code string) []string {
	if n.language == nil {
		c, err := NewCompiler(&schema.Schema{})
		if err != nil {
			return nil
		}
		n.language = c.language
	}
	parsed, issues := n.language.Parse(code)
	if issues.Err() != nil {
		return nil
	}
	return freeNames(parsed.NativeRep())
}

func freeNames(a *ast.AST) []string {
	free := map[string]bool{}
	var walk func(e ast.NavigableExpr, bound []string)
	walk = func(e ast.NavigableExpr, bound []string) {
		if e.Kind() == ast.IdentKind && !slices.Contains(bound, e.AsIdent()) {
			free[e.AsIdent()] = true
		}
		for _, child := range e.Children() {
			inner := bound
			if loop := e.AsComprehension(); e.Kind() == ast.ComprehensionKind && child.ID() != loop.IterRange().ID() && child.ID() != loop.AccuInit().ID() {
				inner = append(slices.Clip(bound), loop.IterVar(), loop.IterVar2(), loop.AccuVar())
			}
			walk(child, inner)
		}
	}
	walk(ast.NavigateAST(a), nil)
	return slices.Sorted(maps.Keys(free))
}
