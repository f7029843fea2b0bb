package expr

import (
	"maps"
	"slices"
	"sync"

	"cel.dev/cel-go/common/ast"

	"github.com/precept-graph/precept/graph/schema"
)

// schemalessCompiler only ever parses, which is safe for concurrent use.
var schemalessCompiler = sync.OnceValues(func() (*Compiler, error) { return NewCompiler(&schema.Schema{}) })

// FreeNames returns the names that an expression takes from outside itself. It needs no schema.
// It returns none for an expression that does not parse, which compiling it will report.
func FreeNames(code string) []string {
	c, err := schemalessCompiler()
	if err != nil {
		return nil
	}
	parsed, issues := c.language.Parse(code)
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
			inner, loop := bound, e.AsComprehension()
			if e.Kind() == ast.ComprehensionKind && child.ID() != loop.IterRange().ID() && child.ID() != loop.AccuInit().ID() {
				inner = append(slices.Clip(bound), loop.IterVar(), loop.IterVar2(), loop.AccuVar())
			}
			walk(child, inner)
		}
	}
	walk(ast.NavigateAST(a), nil)
	return slices.Sorted(maps.Keys(free))
}
