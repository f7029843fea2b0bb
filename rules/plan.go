package rules

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules/internal/expr"
)

// An ActionPlan is everything that is evaluated for one action.
type ActionPlan struct {
	Action   *schema.Action
	About    []*Program // give the nodes that a decision is linked to
	Changes  []*Change  // what it does to the graph
	Policies []*Policy  // those with a version that lists the action, in order of name

	Candidates map[string]*Program // of each argument that names its own

	err error
}

// A Policy is a policy's versions, compiled for one action.
type Policy struct {
	History     VersionHistory
	Clock       *Program   // gives the time that picks the version; nil for now
	Versions    []*Version // in the order of History; nil for one that does not list the action
	EverInForce []int      // the index of each version that is in force at some time, and -1 if at some time none is
}

// A Version is a policy version, compiled for one action.
type Version struct {
	Stored *storedv1.Policy // as it was written
	Scope  *Program         // nil for every request
	Rules  []*Rule

	clock         *Program
	errs          []error
	lookups       []expr.Lookup
	escapableCaps []error // see [expr.Scope.EscapableCaps]
}

// A Rule is a compiled rule.
type Rule struct {
	Stored       *storedv1.Rule // as it was written
	Name         string         // "policy#rule"
	When         *Program       // nil for always
	Require      *Program
	Placeholders []*Program // of each ${…} in its message and its remedy; see [RenderMessage]
	Overrides    []string   // the names of the rules that it replaces
	Obligations  []*Program // the value of each
}

func (s *PolicySet) compile(a *schema.Action) *ActionPlan {
	s.mu.Lock()
	defer s.mu.Unlock()
	compiler := s.compiler()
	about, err := compiler.About(a)
	changes, changesErr := compiler.Changes(a)
	if err = errors.Join(err, changesErr); err != nil {
		return &ActionPlan{Action: a, About: []*Program{expr.AlwaysUnknown(err)}, err: err}
	}
	plan := &ActionPlan{Action: a, About: about, Changes: changes, Candidates: map[string]*Program{}}
	for _, arg := range a.Args.Fields {
		if arg.Candidates != nil {
			plan.Candidates[arg.Name], err = compiler.Candidates(a, arg)
			plan.err = errors.Join(plan.err, err)
		}
	}
	for _, h := range s.histories {
		if !slices.ContainsFunc(h, func(p *storedv1.Policy) bool { return ListsAction(p, a.Name) }) {
			continue
		}
		p := &Policy{History: h, Versions: make([]*Version, len(h)), EverInForce: h.IndexesInForceFrom(value.Always)}
		for i, decl := range slices.Backward(h) {
			if ListsAction(decl, a.Name) {
				p.Versions[i] = compileVersion(compiler, a, decl)
				p.Clock = p.Versions[i].clock
			}
		}
		plan.Policies = append(plan.Policies, p)
	}
	return plan
}

func compileVersion(compiler *expr.Compiler, a *schema.Action, decl *storedv1.Policy) *Version {
	v := &Version{Stored: decl}
	zone, zoneErr := zoneOf(decl)
	scope := compiler.Scope(a, decl.GetDefinitions(), zone)
	// compile returns nil for a text that was left out, and a program that is always unknown for one that does not compile.
	compile := func(f func(*expr.Scope, *storedv1.Text) (*Program, error), t *storedv1.Text) (p *Program) {
		if t == nil {
			return nil
		}
		err := zoneErr
		if err == nil {
			p, err = f(scope, t)
		}
		if err != nil {
			v.errs = append(v.errs, err)
			return expr.AlwaysUnknown(err)
		}
		return p
	}
	for _, d := range decl.GetDefinitions() {
		compile(func(s *expr.Scope, name *storedv1.Text) (*Program, error) { return nil, s.Define(name.GetText()) }, d.GetName())
	}
	v.Scope = compile((*expr.Scope).Condition, decl.GetScope())
	v.clock = compile((*expr.Scope).Clock, decl.GetClock())
	for _, r := range decl.GetRules() {
		rule := &Rule{
			Stored: r, Name: RuleName(decl, r),
			When: compile((*expr.Scope).Condition, r.GetWhen()), Require: compile((*expr.Scope).Condition, r.GetRequire()),
		}
		for _, template := range []*storedv1.Text{r.GetBecause(), r.GetRemedy()} {
			spans, _ := placeholders(template.GetText())
			for _, at := range spans {
				rule.Placeholders = append(rule.Placeholders, compile(func(s *expr.Scope, t *storedv1.Text) (*Program, error) {
					return s.Placeholder(t, at.start, at.end)
				}, template))
			}
		}
		for _, obligation := range r.GetObligations() {
			rule.Obligations = append(rule.Obligations, compile((*expr.Scope).Obligation, obligation.GetValue()))
		}
		for _, o := range r.GetOverrides() {
			rule.Overrides = append(rule.Overrides, o.GetText())
		}
		v.Rules = append(v.Rules, rule)
	}
	v.escapableCaps, v.lookups = scope.EscapableCaps, scope.Lookups
	return v
}

type (
	// A Program is a compiled expression.
	Program = expr.Program
	// A Change is one entry of an action's "changes", compiled.
	Change = expr.Change
	// An Interpreter evaluates programs for one decision.
	Interpreter = expr.Interpreter
	// Inputs are what a request gives its expressions.
	Inputs = expr.Inputs

	// Formulas compiles the expressions of a map, which see one row of a file.
	Formulas = expr.Formulas
	// A Formula is a compiled expression of a map.
	Formula = expr.Formula
	// A RowInterpreter evaluates formulas on one row after another.
	RowInterpreter = expr.RowInterpreter
)

// NewInterpreter returns an interpreter that reads the graph through reader.
func NewInterpreter(reader *graph.Reader, inputs Inputs) *Interpreter {
	return expr.NewInterpreter(reader, inputs)
}

// ErrUnsaid is the value of a column that a file lacks, and the error of whatever is computed from it.
var ErrUnsaid = expr.ErrUnsaid

// NewFormulas returns a compiler for rows of a record type. Dates are those of zone.
func NewFormulas(row *schema.Type, zone *time.Location) *Formulas { return expr.NewFormulas(row, zone) }

// NewRowInterpreter returns an interpreter whose hash() calls hash.
func NewRowInterpreter(hash func(string) (string, error)) *RowInterpreter {
	return expr.NewRowInterpreter(hash)
}

// A span is the expression between a placeholder's braces, by its bytes.
type span struct{ start, end int }

// placeholders finds each ${…} of a template, and reports whether the last is left open.
func placeholders(template string) (spans []span, open bool) {
	for i := 0; i < len(template); i++ {
		if strings.HasPrefix(template[i:], "$${") {
			i += 2
		} else if strings.HasPrefix(template[i:], "${") {
			start := i + 2
			if i = closingBrace(template, start); i < 0 {
				return spans, true
			}
			spans = append(spans, span{start, i})
		}
	}
	return spans, false
}

func closingBrace(s string, start int) int {
	depth, quote := 0, byte(0)
	for i := start; i < len(s); i++ {
		switch c := s[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

// RenderMessage returns a rule's message and its remedy, with values for their placeholders in that order.
func RenderMessage(r *storedv1.Rule, values []string) (because, remedy string) {
	fill := func(template string) string {
		var b strings.Builder
		spans, _ := placeholders(template)
		done := 0
		for _, s := range spans {
			b.WriteString(strings.ReplaceAll(template[done:s.start-2], "$${", "${"))
			done = s.end + 1
			if len(values) > 0 {
				b.WriteString(values[0])
				values = values[1:]
			}
		}
		return b.String() + strings.ReplaceAll(template[done:], "$${", "${")
	}
	if because = fill(r.GetBecause().GetText()); because == "" {
		because = "This does not hold: " + r.GetRequire().GetText()
	}
	return because, fill(r.GetRemedy().GetText())
}
