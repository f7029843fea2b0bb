package expr

import (
	"cmp"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A probe explains why a condition came out as it did. It evaluates the condition
// once more, and keeps the value of each part of it in a tree of [probeNode].

const (
	maxTests      = 10 // that a probe returns
	maxOperands   = 8  // of one test, or terms of one sum
	maxIterations = 3  // of one loop, for each result
)

// A role is what a part of an expression does with its operands.
type role uint8

const (
	roleOpaque      role = iota // they do not explain its result
	roleTest                    // any other call, such as a < b
	roleSum                     // + or -
	roleName                    // a definition or a binding, which has the value of the last
	roleAndOr                   // && or ||
	roleNot                     // !
	roleConditional             // ?:
	roleAllOrExists             // a list, then the body in each iteration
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
func (ec *exprCompiler) findSites() {
	ec.sites = map[int64]*probeSite{}
	ast.PostOrderVisit(ec.ast.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if text, err := unparse(e, ec.ast); err == nil {
			s := &probeSite{text: shorten(text), role: roleOf(e), constant: e.Kind() == ast.LiteralKind}
			s.operator, _ = operators.FindReverseBinaryOperator(e.AsCall().FunctionName())
			ec.sites[e.ID()] = s
		}
	}))
}

func roleOf(e ast.Expr) role {
	name, loop := e.AsCall().FunctionName(), e.AsComprehension()
	isLoop := e.Kind() == ast.ComprehensionKind
	_, isOwnership := questionOf(name)
	operatorRoles := map[string]role{
		operators.LogicalAnd: roleAndOr, operators.LogicalOr: roleAndOr, operators.LogicalNot: roleNot,
		operators.Conditional: roleConditional, operators.Add: roleSum, operators.Subtract: roleSum,
	}
	switch {
	case isOwnership: // the trace has its paths
		return roleOpaque
	case e.Kind() == ast.IdentKind || isLoop && loop.IterVar() == unusedVariable:
		return roleName
	case isLoop && (loop.AccuInit().AsLiteral() == types.True || loop.AccuInit().AsLiteral() == types.False):
		return roleAllOrExists
	case name != "":
		return cmp.Or(operatorRoles[name], roleTest)
	}
	return roleOpaque
}

// watch returns c with an eval that also adds its value to the probe's tree.
func (s *probeSite) watch(c code) code {
	eval := c.eval
	c.eval = func(r *Interpreter) any {
		parent := r.probeNode
		if parent == nil || parent.role == roleOpaque {
			r.probeNode = nil
			defer func() { r.probeNode = parent }()
			return eval(r)
		}
		part := &probeNode{probeSite: s}
		r.probeNode = part
		part.value = eval(r)
		r.probeNode = parent
		parent.addPart(part)
		return part.value
	}
	return c
}

// addPart adds an operand's node. Of a loop's iterations, a few with each result are enough.
func (s *probeNode) addPart(part *probeNode) {
	similar := 0
	for _, other := range s.parts {
		if other.probeSite == part.probeSite && resultText(other.value) == resultText(part.value) {
			similar++
		}
	}
	if similar < maxIterations {
		s.parts = append(s.parts, part)
	}
}

func resultText(v any) string {
	if b, why := asBool(v); why == nil {
		return show(b)
	}
	return "unknown"
}

// Probe evaluates a condition that a probing compiler made. It returns the tests that kept the result from being want.
func (r *Interpreter) Probe(p *Program, want bool) (tests []*preceptv1.Comparison) {
	root := &probeNode{probeSite: &probeSite{role: roleAndOr}}
	r.probeNode = root
	r.EvalCondition(p)
	r.probeNode = nil
	for _, s := range root.causes(want) {
		if len(tests) < maxTests && !s.constant {
			tests = append(tests, s.comparison())
		}
	}
	return tests
}

// causes returns the innermost nodes that kept this one's value from being want.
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

// terms returns what a chain of + and - is made of, or else the node itself.
func (s *probeNode) terms() []*probeNode {
	switch {
	case s.role == roleSum && len(s.parts) == 2:
		return append(s.parts[0].terms(), s.parts[1])
	case s.role == roleName && slices.ContainsFunc(s.parts, func(part *probeNode) bool { return part.role == roleSum }):
		return s.parts[len(s.parts)-1].terms()
	}
	return []*probeNode{s}
}
