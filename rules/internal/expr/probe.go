package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/parser"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	maxTests    = 10 // that a probe returns
	maxOperands = 8  // of one test, or terms of one sum
	maxTurns    = 3  // of one loop, for each result
)

// A role is what a part of an expression does with its own parts.
type role uint8

const (
	sealed     role = iota // they say nothing of why it came out as it did
	comparing              // it is a test of them
	adding                 // it is their sum or difference
	naming                 // it is a definition or a binding, and has the value of the last
	joining                // && or ||
	negating               // !
	choosing               // ?:
	quantified             // all or exists: a list, then its body in each turn
)

// A site is a part of an expression that a probe watches.
type site struct {
	text, operator string
	role           role
	constant       bool
}

// A sighting is one evaluation of a site.
type sighting struct {
	*site
	value any
	parts []*sighting
}

// findSites notes the text and the role of each part of the expression, before it is rewritten.
func (u *unit) findSites() {
	u.sites = map[int64]*site{}
	ast.PostOrderVisit(u.ast.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if text, err := parser.Unparse(e, u.ast.SourceInfo(), parser.WrapOnColumn(maxLength)); err == nil {
			s := &site{text: shorten(text), role: roleOf(e), constant: e.Kind() == ast.LiteralKind}
			s.operator, _ = operators.FindReverseBinaryOperator(e.AsCall().FunctionName())
			u.sites[e.ID()] = s
		}
	}))
}

func roleOf(e ast.Expr) role {
	name, loops := e.AsCall().FunctionName(), e.Kind() == ast.ComprehensionKind
	_, traverses := questionOf(name)
	switch loop := e.AsComprehension(); {
	case traverses: // the trace has its paths
		return sealed
	case e.Kind() == ast.IdentKind || loops && loop.IterVar() == unusedVariable:
		return naming
	case loops && (loop.AccuInit().AsLiteral() == types.True || loop.AccuInit().AsLiteral() == types.False):
		return quantified
	case name == operators.LogicalAnd || name == operators.LogicalOr:
		return joining
	case name == operators.LogicalNot:
		return negating
	case name == operators.Conditional:
		return choosing
	case name == operators.Add || name == operators.Subtract:
		return adding
	case name != "":
		return comparing
	}
	return sealed
}

// watch returns code that tells a probe what it gives.
func (s *site) watch(c code) code {
	eval := c.eval
	c.eval = func(r *Run) any {
		whole := r.sighting
		if whole == nil || whole.role == sealed {
			r.sighting = nil
			defer func() { r.sighting = whole }()
			return eval(r)
		}
		part := &sighting{site: s}
		r.sighting = part
		part.value = eval(r)
		r.sighting = whole
		whole.keep(part)
		return part.value
	}
	return c
}

// keep adds a part. Of a loop's turns, a few with each result are enough.
func (s *sighting) keep(part *sighting) {
	alike := 0
	for _, other := range s.parts {
		if other.site == part.site && resultOf(other.value) == resultOf(part.value) {
			alike++
		}
	}
	if alike < maxTurns {
		s.parts = append(s.parts, part)
	}
}

func resultOf(v any) string {
	if b, doubt := truth(v); doubt == nil {
		return show(b)
	}
	return "unknown"
}

// Probe evaluates a condition that a probing compiler made, and returns the tests that kept it from being as wanted.
func (r *Run) Probe(p *Program, want bool) (tests []*preceptv1.Comparison) {
	root := &sighting{site: &site{role: joining}}
	r.sighting = root
	r.Test(p)
	r.sighting = nil
	for _, s := range root.culprits(want) {
		if len(tests) < maxTests && !s.constant {
			tests = append(tests, s.comparison())
		}
	}
	return tests
}

func (s *sighting) culprits(want bool) (found []*sighting) {
	if s.value == any(want) {
		return nil
	}
	parts := s.parts
	switch last := len(parts) - 1; {
	case last < 0 || s.role == comparing:
		parts = nil
	case s.role == negating:
		want = !want
	case s.role == quantified:
		parts = parts[1:]
	case s.role == choosing && parts[last].constant: // only its test could have given another value
		parts, want = parts[:1], parts[0].value != any(true)
	case s.role == choosing || s.role == naming:
		parts = parts[last:]
	}
	for _, part := range parts {
		found = append(found, part.culprits(want)...)
	}
	if len(found) == 0 && s.text != "" {
		return []*sighting{s}
	}
	return found
}

func (s *sighting) comparison() *preceptv1.Comparison {
	c := &preceptv1.Comparison{Text: s.text, Result: resultOf(s.value), Operator: s.operator}
	parts := s.parts
	if s.role == quantified {
		parts = parts[:min(1, len(parts))]
	}
	for _, part := range parts[:min(len(parts), maxOperands)] {
		c.Operands = append(c.Operands, part.operand())
	}
	return c
}

func (s *sighting) operand() *preceptv1.Operand {
	o := &preceptv1.Operand{Text: s.text, Unknown: doubtOf(s.value) != nil}
	if !o.GetUnknown() {
		o.Value = show(s.value)
	}
	if terms := s.terms(); len(terms) > 1 && len(terms) <= maxOperands {
		for _, term := range terms {
			o.Terms = append(o.Terms, term.operand())
		}
	}
	return o
}

// terms returns what a chain of + and - is made of, or else the sighting itself.
func (s *sighting) terms() []*sighting {
	switch {
	case s.role == adding && len(s.parts) == 2:
		return append(s.parts[0].terms(), s.parts[1])
	case s.role == naming && slices.ContainsFunc(s.parts, func(part *sighting) bool { return part.role == adding }):
		return s.parts[len(s.parts)-1].terms()
	}
	return []*sighting{s}
}
