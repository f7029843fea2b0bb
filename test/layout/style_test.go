package layout

import (
	"go/ast"
	"go/token"
	"go/types"
	"testing"
)

// An if or a switch may set what it tests, and nothing more. A call that returns
// several values, of which one is tested, is one job.
func TestAConditionSetsOnlyWhatItTests(t *testing.T) {
	positions := token.NewFileSet()
	for _, file := range parseProject(t, positions) {
		for node := range ast.Preorder(file) {
			var init ast.Stmt
			var tested []ast.Expr
			switch s := node.(type) {
			case *ast.IfStmt:
				init = s.Init
				for ; s != nil; s, _ = s.Else.(*ast.IfStmt) {
					tested = append(tested, s.Cond)
				}
			case *ast.SwitchStmt:
				init, tested = s.Init, []ast.Expr{s.Tag}
				for _, clause := range s.Body.List {
					tested = append(tested, clause.(*ast.CaseClause).List...)
				}
			}
			if init != nil && !setsOnly(init, tested) {
				t.Errorf("%s: this does more than set what it tests; give that a line of its own", positions.Position(init.Pos()))
			}
		}
	}
}

func setsOnly(init ast.Stmt, tested []ast.Expr) bool {
	assignment, ok := init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	mentioned := map[string]bool{}
	for _, condition := range tested {
		if condition == nil {
			continue
		}
		for node := range ast.Preorder(condition) {
			if e, ok := node.(ast.Expr); ok {
				mentioned[types.ExprString(e)] = true
			}
		}
	}
	n := 0
	for _, target := range assignment.Lhs {
		if mentioned[types.ExprString(target)] {
			n++
		}
	}
	return n >= len(assignment.Rhs)
}
