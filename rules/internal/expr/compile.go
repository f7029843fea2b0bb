package expr

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A source is an expression within a text.
type source struct {
	text   *storedv1.Text
	code   string
	offset int // of code in text, in code points
}

func wholeText(t *storedv1.Text) source { return source{t, t.GetText(), 0} }

// place returns where in its file the expression's code point at offset is.
func (s source) place(offset int32) *storedv1.Place {
	return input.PlaceInText(s.text, s.offset+max(0, int(offset)))
}

// placeOfByte is [source.place] for an offset in bytes.
func (s source) placeOfByte(i int) *storedv1.Place {
	return s.place(int32(utf8.RuneCountInString(s.code[:i])))
}

// checkComments refuses a comment that YAML has folded the next line into.
func (s source) checkComments() {
	for _, at := range stringOrComment.FindAllStringIndex(s.code, -1) {
		comment := strings.TrimSpace(s.code[at[0]:at[1]])
		_, lastSize := utf8.DecodeLastRuneInString(comment)
		if comment[0] == '/' && s.placeOfByte(at[0]).GetLine() != s.placeOfByte(at[0]+len(comment)-lastSize).GetLine() {
			failIf(input.At(s.placeOfByte(at[0]), `YAML joins the next line to this comment, so it would not count; `+
				`start the value with "|", which keeps lines apart`))
		}
	}
}

// compile parses and type-checks an expression, and turns it into closures.
func (s *Scope) compile(src source) (_ *Program, err error) {
	parsed, issues := s.env.Parse(src.code)
	if issues.Err() != nil {
		return nil, src.syntaxError(issues)
	}
	ec := &exprCompiler{Scope: s, source: src, ast: parsed.NativeRep(), current: parsed.NativeRep().Expr()}
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case compileError:
			err = failure.error
			if _, hasPlace := errors.AsType[*input.Error](err); !hasPlace {
				err = input.At(ec.placeOf(ec.current), "%v", err)
			}
		default:
			panic(failure)
		}
	}()
	src.checkComments()
	if s.Probing {
		ec.findSites()
	}
	env := s.envWithDefinitions(freeNames(ec.ast))
	ec.rewrite()
	s.objects.fieldErrors = nil
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, s.typeError(src, issues)
	}
	ec.ast = checked.NativeRep()
	root := ec.compile(ec.ast.Expr())
	return &Program{code: root, variableCount: ec.maxVariables}, nil
}

// envWithDefinitions compiles the definitions among some names, and returns an environment that has their types.
func (s *Scope) envWithDefinitions(names []string) *cel.Env {
	var used []cel.EnvOption
	for _, name := range names {
		if d := s.definitions[name]; d != nil {
			failIf(s.Define(name))
			used = append(used, cel.Variable(name, d.program.typ))
		}
	}
	if len(used) == 0 {
		return s.env.Env
	}
	return must(s.env.Extend(used...))
}

// schemalessCompiler only ever parses, which is safe for concurrent use.
var schemalessCompiler = sync.OnceValue(func() *Compiler { return NewCompiler(&schema.Schema{}) })

// FreeNames returns the names that an expression takes from outside itself. It needs no schema.
// It returns none for an expression that does not parse, which compiling it will report.
func FreeNames(code string) []string {
	parsed, issues := schemalessCompiler().language.Parse(code)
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
