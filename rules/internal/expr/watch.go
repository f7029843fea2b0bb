package expr

import (
	"math/big"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A watch tells for which other values of some open arguments an evaluation would have gone the same way. The
// evaluation itself is the ordinary one, on one value of each argument. Beside each value that is computed from an
// open argument, the watch carries a [term] that says how; and each test of such a value leaves a [Condition].
// So `refunded + args.amount <= total`, with 30 refunded of 100 and an amount of 5, leaves "amount is at most 70".
// Any use that watch_terms.go does not know leaves an [Opaque] condition, so that nothing is ever taken to be irrelevant.

// A Variable is one aspect of an open argument.
type Variable struct {
	Name   string
	Aspect Aspect
}

// An Aspect is something about an argument that can vary.
type Aspect uint8

// The aspects.
const (
	Presence Aspect = iota // whether it is given, left out or null
	Currency               // of money
	Content                // its value; of money the amount, and of a list the length
)

// A Condition is something that an evaluation relied on. It holds for the values that were evaluated.
type Condition struct {
	Variable
	Kind ConditionKind

	// For [Sides]. The point is a number of units, days or nanoseconds.
	Point            *big.Rat
	Below, At, Above bool

	// For [IsText] and [IsNotText].
	Text      string
	IsWritten bool // the text stands in the policy, and is no fact's

	IsHidden bool // agents may not learn it, since it rests on a personal value
	IsError  bool // the expression failed because of it: two currencies met
}

// A ConditionKind is what a condition says of its variable.
type ConditionKind uint8

// The kinds.
const (
	Opaque    ConditionKind = iota // it was used in some way that only its very value is sure to repeat
	Sides                          // it lies on certain sides of a point
	IsText                         // it is a certain text
	IsNotText                      // it is not that text
)

// A Watch collects the conditions of one decision's evaluations, if their programs come from a watching compiler.
type Watch struct {
	// Open are the arguments to watch.
	Open []*schema.Field
	// Suppose, if it is set, stands in for the graph. It gives the value of each scalar that has a path, such as
	// "args.order.total", and each of those is watched under that name. Every node and every other fact is then unknown.
	Suppose func(path string, f *schema.Field) any

	// Conditions has those of each program that was evaluated.
	Conditions map[*Program][]Condition

	pending []Condition // of the program that is running
	stack   []operand   // the finished parts of each expression that is running
}

// An operand is one evaluation of a part of an expression.
type operand struct {
	site  *watchSite
	value any
	term  *term // nil unless the value is computed from an open argument

	madeFrom []Variable // those that went into the value by a way that the watch could not follow
}

// A watchSite is a part of an expression, as a watch needs to know it.
type watchSite struct {
	kind     ast.ExprKind
	name     string       // of its function, its field or its variable
	operands []*watchSite // of a call or a selection; for a binding, its value and its body
	bound    *watchSite   // for a name that cel.bind gave, its value

	isHas, isBinding, isConstant, isPersonal bool
}

// watchSiteOf describes a part that has been compiled, as have its own parts.
func (ec *exprCompiler) watchSiteOf(e ast.Expr, c code) *watchSite {
	s := &watchSite{kind: e.Kind(), bound: c.boundAt, isConstant: c.constant != nil, isPersonal: c.personal}
	var operands []ast.Expr
	call, loop := e.AsCall(), e.AsComprehension()
	switch e.Kind() {
	case ast.IdentKind:
		s.name = e.AsIdent()
	case ast.SelectKind:
		s.name, s.isHas, operands = e.AsSelect().FieldName(), e.AsSelect().IsTestOnly(), []ast.Expr{e.AsSelect().Operand()}
	case ast.CallKind:
		s.name, operands = call.FunctionName(), call.Args()
		if call.IsMemberFunction() {
			operands = append([]ast.Expr{call.Target()}, operands...)
		}
		if s.name == operators.OptSelect {
			s.kind, s.name, operands = ast.SelectKind, value.Text(fromCEL(operands[1].AsLiteral())), operands[:1]
		}
	case ast.ComprehensionKind:
		if loop.IterVar() == unusedVariable {
			s.isBinding, operands = true, []ast.Expr{loop.AccuInit(), loop.Result()}
		}
	default:
	}
	for _, operand := range operands {
		s.operands = append(s.operands, ec.watchSites[operand.ID()])
	}
	ec.watchSites[e.ID()] = s
	return s
}

// watched returns c with an eval that also tells the interpreter's watch of its value.
func (ec *exprCompiler) watched(e ast.Expr, c code) code {
	s, eval, standIn := ec.watchSiteOf(e, c), c.eval, ec.standInFor(e, c)
	isArgs := e.Kind() == ast.IdentKind && c.isArgs
	c.boundAt, c.isArgs = nil, false
	c.eval = func(r *Interpreter) any {
		w := r.inputs.Watch
		if w == nil {
			return eval(r)
		}
		start, out := len(w.stack), operand{site: s}
		switch {
		case w.Suppose != nil && standIn != nil:
			out.value, out.term = standIn(w)
		case isArgs:
			out.value, out.term = eval(r), &term{isArgs: true}
		default:
			out.value = eval(r)
			noted := len(w.pending)
			out.term = w.termOf(r, out, w.stack[start:])
			out.madeFrom = w.madeFrom(out, w.stack[start:], w.pending[noted:])
		}
		w.stack = append(w.stack[:start], out)
		return out.value
	}
	return c
}

// madeFrom returns an [operand]'s madeFrom, given its parts and the conditions that it has just left. Where such a
// value meets a personal one, as in `args.pin.trim() == principal.pin`, it notes that agents may not learn the outcome.
func (w *Watch) madeFrom(out operand, parts []operand, noted []Condition) (all []Variable) {
	s := out.site
	if s.bound != nil {
		return find(w.stack, s.bound).madeFrom
	} else if s.name == operators.LogicalAnd || s.name == operators.LogicalOr {
		return nil
	}
	add := func(v Variable) {
		if v.Aspect == Content && !slices.Contains(all, v) {
			all = append(all, v)
		}
	}
	for _, c := range noted {
		if c.Kind == Opaque {
			add(c.Variable)
		}
	}
	meetsPersonal := false
	for _, o := range parts {
		for _, v := range o.madeFrom {
			add(v)
		}
		meetsPersonal = meetsPersonal || o.site.isPersonal && o.term == nil && o.madeFrom == nil
	}
	for i := 0; meetsPersonal && i < len(all); i++ {
		w.pending = append(w.pending, Condition{Variable: all[i], IsHidden: true})
	}
	if _, isTest := out.value.(bool); isTest && s.kind != ast.SelectKind && s.kind != ast.IdentKind {
		return nil
	}
	return all
}

// standInFor returns what [Watch.Suppose] puts in the place of a part, or nil for a part that is evaluated as usual.
func (ec *exprCompiler) standInFor(e ast.Expr, c code) func(*Watch) (any, *term) {
	name, f := c.path, c.field
	isSelection := e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() && !isOptional(ec.ast.GetType(e.ID()))
	switch {
	case e.AsIdent() == "now" && ec.ast.GetType(e.ID()).TypeName() == "google.protobuf.Timestamp":
		name, f = "now", &schema.Field{Type: &schema.Type{Kind: schema.Timestamp}}
	case e.AsIdent() == "today" && ec.ast.GetType(e.ID()).IsExactType(dateType):
		name, f = "today", &schema.Field{Type: &schema.Type{Kind: schema.Date}}
	case isSelection && name != "" && !strings.Contains(name, "[]") && ec.loopDepth == 0 && f != nil && !f.Nullable && f.Type.Kind < schema.List:
	case c.isArgs || ec.objects.nodesIn(ec.ast.GetType(e.ID())) != nil:
		return func(*Watch) (any, *term) { return unknownf("it is not supposed"), nil }
	default:
		return nil
	}
	return func(w *Watch) (any, *term) {
		v := w.Suppose(name, f)
		return v, w.argumentTerm(name, f, v)
	}
}

// find returns the latest evaluation of a site among some operands. Its site is nil if there is none.
func find(operands []operand, s *watchSite) operand {
	for _, o := range slices.Backward(operands) {
		if o.site == s {
			return o
		}
	}
	return operand{}
}

// A watchMark is how far a watch had come. What it has seen since then is a watchRecord.
type (
	watchMark   struct{ pending, stack int }
	watchRecord struct {
		conditions []Condition
		operands   []operand
	}
)

func (w *Watch) mark() watchMark {
	if w == nil {
		return watchMark{}
	}
	return watchMark{len(w.pending), len(w.stack)}
}

// since returns what a definition's evaluation showed, or nil for no watch.
func (w *Watch) since(m watchMark) *watchRecord {
	if w == nil {
		return nil
	}
	return &watchRecord{slices.Clone(w.pending[m.pending:]), slices.Clone(w.stack[m.stack:])}
}

// repeat shows the watch a definition that is used again without being evaluated.
func (w *Watch) repeat(seen *watchRecord) {
	if w != nil {
		w.pending, w.stack = append(w.pending, seen.conditions...), append(w.stack, seen.operands...)
	}
}

// maxTextTests is the most conditions that a program may leave and still have its tests of a text followed.
const maxTextTests = 1000

// finish files the conditions of a program that has ended.
func (w *Watch) finish(p *Program) {
	for _, result := range w.stack {
		if !p.takesAnyValue || !result.keepsPrecision() {
			w.giveUp(result)
		}
	}
	hasFailed := slices.ContainsFunc(w.stack, isUnusable) // or else another operand of && or || made up for any error
	for i, c := range w.pending {
		w.pending[i].IsError = c.IsError && hasFailed
		if len(w.pending) > maxTextTests && c.Aspect == Content && c.Kind != Sides {
			w.pending[i].Kind = Opaque
		}
	}
	if len(w.pending) > 0 {
		if w.Conditions == nil {
			w.Conditions = map[*Program][]Condition{}
		}
		w.Conditions[p] = append(w.Conditions[p], w.pending...)
	}
	w.pending, w.stack = w.pending[:0], w.stack[:0]
}

// giveUp notes that some operands were used in a way that the watch cannot follow.
func (w *Watch) giveUp(operands ...operand) *term {
	isPersonal := anyPersonal(operands...)
	for _, o := range operands {
		for _, v := range w.variablesOf(o.term) {
			w.pending = append(w.pending, Condition{Variable: v, IsHidden: isPersonal})
		}
	}
	return nil
}

// anyPersonal reports whether an operand is made from a personal value, other than an open argument itself.
func anyPersonal(operands ...operand) bool {
	return slices.ContainsFunc(operands, func(o operand) bool {
		return o.site != nil && o.site.isPersonal && (o.term == nil || !o.term.isBare)
	})
}
