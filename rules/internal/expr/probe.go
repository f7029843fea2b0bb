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
	maxTests      = 10 // that a probe returns
	maxOperands   = 8  // of one test, or terms of one sum
	maxIterations = 3  // of one loop, for each result
)

// A role is what a part of an expression does with its own parts.
type role uint8

const (
	roleOpaque      role = iota // they say nothing of why it came out as it did
	roleTest                    // it is a test of them
	roleSum                     // it is their sum or difference
	roleName                    // it is a definition or a binding, and has the value of the last
	roleAndOr                   // && or ||
	roleNot                     // !
	roleConditional             // ?:
	roleAllOrExists             // all or exists: a list, then its body in each turn
)

// A probeSite is a part of an expression that a probe watches.
type probeSite struct {
	text, operator string
	role           role
	constant       bool
}

// A probeNode is one evaluation of a site.
type probeNode struct {
	*probeSite
	value any
	parts []*probeNode
}

// findSites notes the text and the role of each part of the expression, before it is rewritten.
func (u *exprCompiler) findSites() {
	u.sites = map[int64]*probeSite{}
	ast.PostOrderVisit(u.ast.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if text, err := parser.Unparse(e, u.ast.SourceInfo(), parser.WrapOnColumn(maxLength)); err == nil {
			s := &probeSite{text: shorten(text), role: roleOf(e), constant: e.Kind() == ast.LiteralKind}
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
		return roleOpaque
	case e.Kind() == ast.IdentKind || loops && loop.IterVar() == unusedVariable:
		return roleName
	case loops && (loop.AccuInit().AsLiteral() == types.True || loop.AccuInit().AsLiteral() == types.False):
		return roleAllOrExists
	case name == operators.LogicalAnd || name == operators.LogicalOr:
		return roleAndOr
	case name == operators.LogicalNot:
		return roleNot
	case name == operators.Conditional:
		return roleConditional
	case name == operators.Add || name == operators.Subtract:
		return roleSum
	case name != "":
		return roleTest
	}
	return roleOpaque
}

// watch returns code that tells a probe what it gives.
func (s *probeSite) watch(c code) code {
	eval := c.eval
	c.eval = func(r *Run) any {
		whole := r.probeNode
		if whole == nil || whole.role == roleOpaque {
			r.probeNode = nil
			defer func() { r.probeNode = whole }()
			return eval(r)
		}
		part := &probeNode{probeSite: s}
		r.probeNode = part
		part.value = eval(r)
		r.probeNode = whole
		whole.addPart(part)
		return part.value
	}
	return c
}

// addPart adds a part. Of a loop's turns, a few with each result are enough.
func (s *probeNode) addPart(part *probeNode) {
	alike := 0
	for _, other := range s.parts {
		if other.probeSite == part.probeSite && resultText(other.value) == resultText(part.value) {
			alike++
		}
	}
	if alike < maxIterations {
		s.parts = append(s.parts, part)
	}
}

func resultText(v any) string {
	if b, doubt := asBool(v); doubt == nil {
		return show(b)
	}
	return "unknown"
}

// Probe evaluates a condition that a probing compiler made, and returns the tests that kept it from being as wanted.
func (r *Run) Probe(p *Program, want bool) (tests []*preceptv1.Comparison) {
	root := &probeNode{probeSite: &probeSite{role: roleAndOr}}
	r.probeNode = root
	r.Test(p)
	r.probeNode = nil
	for _, s := range root.causes(want) {
		if len(tests) < maxTests && !s.constant {
			tests = append(tests, s.comparison())
		}
	}
	return tests
}

func (s *probeNode) causes(want bool) (found []*probeNode) {
	if s.value == any(want) {
		return nil
	}
	parts := s.parts
	switch last := len(parts) - 1; {
	case last < 0 || s.role == roleTest:
		parts = nil
	case s.role == roleNot:
		want = !want
	case s.role == roleAllOrExists:
		parts = parts[1:]
	case s.role == roleConditional && parts[last].constant: // only its test could have given another value
		parts, want = parts[:1], parts[0].value != any(true)
	case s.role == roleConditional || s.role == roleName:
		parts = parts[last:]
	}
	for _, part := range parts {
		found = append(found, part.causes(want)...)
	}
	if len(found) == 0 && s.text != "" {
		return []*probeNode{s}
	}
	return found
}

func (s *probeNode) comparison() *preceptv1.Comparison {
	c := &preceptv1.Comparison{Text: s.text, Result: resultText(s.value), Operator: s.operator}
	parts := s.parts
	if s.role == roleAllOrExists {
		parts = parts[:min(1, len(parts))]
	}
	for _, part := range parts[:min(len(parts), maxOperands)] {
		c.Operands = append(c.Operands, part.operand())
	}
	return c
}

func (s *probeNode) operand() *preceptv1.Operand {
	o := &preceptv1.Operand{Text: s.text, Unknown: unknownIn(s.value) != nil}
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
func (s *probeNode) terms() []*probeNode {
	switch {
	case s.role == roleSum && len(s.parts) == 2:
		return append(s.parts[0].terms(), s.parts[1])
	case s.role == roleName && slices.ContainsFunc(s.parts, func(part *probeNode) bool { return part.role == roleSum }):
		return s.parts[len(s.parts)-1].terms()
	}
	return []*probeNode{s}
}
