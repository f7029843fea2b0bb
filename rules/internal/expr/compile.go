package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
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
	if s.Watching {
		ec.watchSites = map[int64]*watchSite{}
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

// A code is a compiled part of an expression, with what is known of it before it runs.
type code struct {
	eval func(*Interpreter) any
	typ  *types.Type
	taint
	steps int // what one evaluation costs, apart from its loops and reads

	constant     any           // its value, if that is fixed
	field        *schema.Field // the field that it selects
	checkText    func(string)  // as in [member]
	path         string        // the chain of fields that it is, such as "args.order.placed_by"
	readTime     string        // the time in node.at(time), which is part of its fields' paths
	alwaysLinked bool          // it is the caller or an argument, to which every decision is linked
	hasPlainKeys bool          // it is a map that is written out, with no key made from free text

	isArgs  bool       // it is the name "args"
	boundAt *watchSite // for a name that cel.bind gave, if the compiler is watching

	// These replace eval where only the length or the sum of a list of earlier decisions is wanted. See history.go.
	evalPriorList func(*Interpreter) any // gives the list as a [*graph.PriorList]
	evalSubtotals func(*Interpreter) any // for a list of their amounts; may give it as [subtotals]
}

// A taint says what a value may have been made from.
type taint struct {
	personal     bool
	fromArgs     bool // the arguments, but not the facts of a node in them
	fromClaim    bool // an argument that is not a node, and so is only the caller's claim
	fromFreeText bool // free text in the arguments of this request or an earlier one
	mayBeInDoubt bool // a field that actions change; see possible.go
}

func (t taint) or(u taint) taint {
	return taint{
		t.personal || u.personal, t.fromArgs || u.fromArgs, t.fromClaim || u.fromClaim, t.fromFreeText || u.fromFreeText,
		t.mayBeInDoubt || u.mayBeInDoubt,
	}
}

func constant(t *types.Type, v any) code {
	return code{typ: t, constant: v, eval: func(*Interpreter) any { return v }}
}

// combine returns code that has the taint and the steps of all its parts.
func combine(eval func(*Interpreter) any, parts ...code) code {
	c := code{eval: eval}
	for _, p := range parts {
		c.taint = c.or(p.taint)
		c.steps += p.steps
	}
	return c
}

// An exprCompiler compiles one checked expression.
type exprCompiler struct {
	*Scope
	source       source
	current      ast.Expr // the part that is being compiled, which an error points to
	ast          *ast.AST
	sumTexts     map[int64]string     // the text of each sum
	sites        map[int64]*probeSite // if the compiler is probing
	watchSites   map[int64]*watchSite // if it is watching
	variables    []variable           // those in scope, innermost last
	maxVariables int                  // that are ever in scope at once
	loopDepth    int                  // how many loops enclose what is being compiled
}

type variable struct {
	name string
	code
}

func (ec *exprCompiler) placeOf(e ast.Expr) *storedv1.Place {
	at, _ := ec.ast.SourceInfo().GetOffsetRange(e.ID())
	return ec.source.place(at.Start)
}

func (ec *exprCompiler) compile(e ast.Expr) code {
	outer, t := ec.current, ec.ast.GetType(e.ID())
	ec.current = e
	switch t.Kind() {
	case types.DoubleKind:
		failf("this is a double" + noFloats)
	case types.UintKind, types.BytesKind, types.TypeKind:
		failf("values of type %s are not supported; use int, decimal or string", t.TypeName())
	}
	c := ec.compileByKind(e, t)
	if s := ec.sites[e.ID()]; s != nil && c.eval != nil {
		c = s.watch(c)
	}
	if ec.watchSites != nil && c.eval != nil {
		c = ec.watched(e, c)
	}
	if f := c.field; f != nil && f.Edge != nil && f.Type.Kind == schema.List && e.Kind() == ast.SelectKind {
		ec.Lookups = append(ec.Lookups, Lookup{f, ec.placeOf(e)})
	}
	c.typ = t
	c.steps++
	ec.current = outer
	return c
}

func (ec *exprCompiler) compileAll(exprs ...ast.Expr) (all []code) {
	for _, e := range exprs {
		all = append(all, ec.compile(e))
	}
	return all
}

func (ec *exprCompiler) compileByKind(e ast.Expr, t *types.Type) code {
	switch e.Kind() {
	case ast.LiteralKind:
		return constant(t, fromCEL(e.AsLiteral()))
	case ast.IdentKind:
		return ec.compileName(e.AsIdent())
	case ast.SelectKind:
		sel := e.AsSelect()
		if sel.IsTestOnly() {
			return ec.compileHas(ec.compile(sel.Operand()), sel.FieldName())
		}
		return ec.compileSelect(ec.compile(sel.Operand()), sel.FieldName(), false)
	case ast.CallKind:
		return ec.compileCall(e, t)
	case ast.ListKind:
		return ec.compileList(e.AsList())
	case ast.MapKind:
		return ec.compileMap(e.AsMap())
	case ast.ComprehensionKind:
		return ec.compileComprehension(e.AsComprehension())
	}
	panic(compileError{errors.New("a rule cannot construct an object; use a map")})
}

func (ec *exprCompiler) compileName(name string) code {
	for _, v := range slices.Backward(ec.variables) {
		if v.name == name {
			return v.code
		}
	}
	name = strings.TrimPrefix(name, ".")
	if d := ec.definitions[name]; d != nil {
		p := d.program
		c := p.code
		c.steps, c.evalSubtotals = 0, nil
		if c.evalPriorList != nil {
			c.evalPriorList = d.evalPriorList()
			c.eval = expandingPriors(c.evalPriorList)
		} else if c.constant == nil {
			c.eval = func(r *Interpreter) any { return r.evalDefinition(p) }
		}
		return c
	}
	now := func(r *Interpreter) value.Instant { return r.reader.Now() }
	if ec.schemaKey == "changes" {
		now = func(r *Interpreter) value.Instant { return r.allowedAt }
	}
	if c, ok := ec.env.inputs[name]; ok && name == "now" {
		c.eval = func(r *Interpreter) any { return now(r).Time() }
		return c
	} else if ok {
		return c
	}
	zone := ec.zone
	switch name {
	case "today":
		return code{eval: func(r *Interpreter) any { return value.DateOf(now(r).Time().In(zone)) }}
	case typeNames:
		return code{}
	}
	panic(compileError{fmt.Errorf("there is no name %q", name)})
}

// declare brings a variable into scope, and returns its slot. like says what its values are made from.
func (ec *exprCompiler) declare(name string, like code) int {
	slot := len(ec.variables)
	ec.variables = append(ec.variables, variable{name, code{
		taint: like.taint, path: like.path, readTime: like.readTime, alwaysLinked: like.alwaysLinked,
		eval: func(r *Interpreter) any { return r.variables[r.base+slot] },
	}})
	ec.maxVariables = max(ec.maxVariables, len(ec.variables))
	return slot
}

// checkNotPersonal refuses a personal value where the trace would keep it in the clear.
func (t taint) checkNotPersonal(what string) {
	if t.personal {
		failf("%s may not be made from a personal value, since the trace keeps it for ever; use an id or a keyed hash", what)
	}
}
