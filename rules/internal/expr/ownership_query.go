package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/parser"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules/internal/ownership"
)

// A question is one of the macros that ask about ownership.
type question string

const (
	controlledBy question = "controlledBy"
	ownedBy      question = "ownedBy"
	holders      question = "holders"
	shareOf      question = "shareOf"
)

// Such a macro expands to a call of "@" and its name, with these arguments.
const (
	argParties = iota // route.map(p, fnTests(…))
	argOperand        // the threshold, or the holder of shareOf
	argStrict
	argPooled
	argControl // whether the route's last edge is one of plain control
)

// fnTests holds a party and the three conditions on it (wanted, ultimate and joint), so that they are type-checked.
const fnTests = "@tests"

// The properties of an edge that give its share, in percent.
const (
	propShare = "share"
	propLeast = "share_min"
	propMost  = "share_max"
)

func questionOf(function string) (question, bool) {
	name, hidden := strings.CutPrefix(function, "@")
	return question(name), hidden && slices.Contains([]question{controlledBy, ownedBy, holders, shareOf}, question(name))
}

func declareOwnership(declare declarer) {
	a, dyn := cel.TypeParamType("A"), cel.DynType
	declare(fnTests, a, a, dyn, dyn, dyn)
	results := map[question]*cel.Type{controlledBy: cel.BoolType, ownedBy: cel.BoolType, holders: cel.ListType(a), shareOf: decimalType}
	for q, result := range results {
		declare("@"+string(q), result, cel.ListType(a), dyn, cel.BoolType, cel.BoolType, cel.BoolType)
	}
}

func ownershipMacros() []cel.Macro {
	macros := []cel.Macro{cel.ReceiverMacro(string(shareOf), 2, shareOf.expand)}
	for _, q := range []question{controlledBy, ownedBy, holders, shareOf} {
		macros = append(macros, cel.ReceiverMacro(string(q), 3, q.expand))
	}
	return macros
}

// keys lists the terms that the question takes.
func (q question) keys() []string {
	keys := []string{"shares", "ultimate", "joint"}
	if q != shareOf {
		keys = append(keys, "at_least", "more_than")
	}
	if q == controlledBy {
		keys = append(keys, "pooled", "control")
	}
	return keys
}

// terms reads a mapping whose keys are bare or quoted names.
func (q question) terms(f cel.MacroExprFactory, e ast.Expr) (map[string]ast.Expr, *cel.Error) {
	if e.Kind() != ast.MapKind {
		return nil, f.NewError(e.ID(), fmt.Sprintf(`%s needs its terms written out, as in {shares: "owners"}, so that they can be checked`, q))
	}
	terms := map[string]ast.Expr{}
	for _, entry := range e.AsMap().Entries() {
		key := entry.AsMapEntry().Key()
		literal, _ := key.AsLiteral().(types.String)
		name := string(literal)
		if key.Kind() == ast.IdentKind {
			name = key.AsIdent()
		}
		switch {
		case !slices.Contains(q.keys(), name) || entry.AsMapEntry().IsOptional():
			return nil, f.NewError(key.ID(), fmt.Sprintf("%s has no term %q; it takes %s", q, name, strings.Join(q.keys(), ", ")))
		case terms[name] != nil:
			return nil, f.NewError(key.ID(), fmt.Sprintf("%s is given twice; remove one", name))
		}
		terms[name] = entry.AsMapEntry().Value()
	}
	var missing string
	switch pooled := terms["pooled"]; {
	case terms["shares"] == nil:
		missing = `the edge that leads to a party's holders, as in shares: "owners"`
	case q != shareOf && (terms["at_least"] == nil) == (terms["more_than"] == nil):
		missing = "one threshold in percent, as in at_least: 50 or more_than: 50"
	case q == controlledBy && (pooled == nil || pooled.AsLiteral() != types.True && pooled.AsLiteral() != types.False):
		missing = "pooled: true, to add up the shares of different holders, or pooled: false"
	default:
		return terms, nil
	}
	return nil, f.NewError(e.ID(), fmt.Sprintf("%s needs %s", q, missing))
}

// edgeNames returns the edges that the terms name, with that of control last.
func (q question) edgeNames(f cel.MacroExprFactory, terms map[string]ast.Expr) (names []string, _ *cel.Error) {
	written := []ast.Expr{terms["shares"]}
	if list := terms["shares"]; list.Kind() == ast.ListKind {
		if written = slices.Clone(list.AsList().Elements()); len(written) == 0 || q != controlledBy && len(written) > 1 {
			return nil, f.NewError(list.ID(), fmt.Sprintf("name one edge here; only %s takes several", controlledBy))
		}
	}
	if terms["control"] != nil {
		written = append(written, terms["control"])
	}
	for _, e := range written {
		literal, ok := e.AsLiteral().(types.String)
		name := string(literal)
		if !ok {
			return nil, f.NewError(e.ID(), "an edge"+needsQuotedName)
		}
		if slices.Contains(names, name) {
			return nil, f.NewError(e.ID(), fmt.Sprintf("%q is named twice; remove one", name))
		}
		names = append(names, name)
	}
	return names, nil
}

// expand reads n.q(p, wanted, {terms}), n.shareOf(holder, p, {terms}) and n.shareOf(holder, {terms}).
func (q question) expand(f cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	terms, err := q.terms(f, args[len(args)-1])
	if err != nil {
		return nil, err
	}
	names, err := q.edgeNames(f, terms)
	if err != nil {
		return nil, err
	}
	flag := func(set bool) ast.Expr { return f.NewLiteral(types.Bool(set)) }
	orFalse := func(term string) ast.Expr { return cmp.Or(terms[term], flag(false)) }
	variable, wanted, operand := args[0], args[1], cmp.Or(terms["at_least"], terms["more_than"])
	if q == shareOf {
		variable, wanted, operand = args[1], flag(false), args[0]
		if len(args) == 2 {
			variable = f.NewIdent("@party")
		}
	}
	if variable.Kind() != ast.IdentKind {
		return nil, f.NewError(variable.ID(), "this must be a name that stands for each holder, such as p")
	}
	tests := f.NewCall(fnTests, f.NewIdent(variable.AsIdent()), wanted, orFalse("ultimate"), orFalse("joint"))
	parties, err := parser.MakeMap(f, f.NewSelect(target, routeField(names...)), []ast.Expr{variable, tests})
	if err != nil {
		return nil, err
	}
	return f.NewCall("@"+string(q), parties, operand, flag(terms["more_than"] != nil), orFalse("pooled"), flag(terms["control"] != nil)), nil
}

// An ownershipQuery is a compiled question.
type ownershipQuery struct {
	question
	route                   *route
	target, operand         code
	slot                    int // of the variable that the tests see
	wanted, ultimate, joint code
	strict, pooled, control bool
}

// compileOwnership compiles what a question expanded to.
func (ec *exprCompiler) compileOwnership(q question, args []ast.Expr) code {
	parties := args[argParties].AsComprehension()
	set := func(arg int) bool { return args[arg].AsLiteral() == types.True }
	oq := &ownershipQuery{question: q, strict: set(argStrict), pooled: set(argPooled), control: set(argControl)}
	oq.target, oq.operand = ec.compile(parties.IterRange()), ec.compile(args[argOperand])
	oq.route = ec.routeOf(parties.IterRange())
	oq.checkShares()
	ec.current = args[argOperand]
	ec.checkOperand(oq)

	defer ec.enterLoop()()
	oq.slot = ec.declare(parties.IterVar(), code{taint: taint{personal: oq.target.personal}})
	written := parties.LoopStep().AsCall().Args()[1].AsList().Elements()[0].AsCall().Args()[1:]
	for i, test := range []*code{&oq.wanted, &oq.ultimate, &oq.joint} {
		*test = ec.compile(written[i])
		ec.current = written[i]
		if test.typ.Kind() != types.BoolKind {
			failIf(notBoolError(ec.placeOf(written[i]), test.typ))
		}
		test.checkNotPersonal("a test of a holder") // a path would show of whom it is true
	}
	return combine(oq.eval, oq.target, oq.operand, oq.wanted, oq.ultimate, oq.joint)
}

// isControl reports whether the edges of a name give control, and no share.
func (oq *ownershipQuery) isControl(name string) bool {
	return oq.control && name == oq.route.names[len(oq.route.names)-1]
}

// checkShares refuses an edge whose shares could never be read, or may not be shown.
func (oq *ownershipQuery) checkShares() {
	for _, f := range oq.route.fields {
		found := oq.isControl(f.Name)
		for _, name := range []string{propShare, propLeast, propMost} {
			switch prop := f.Edge.Props[name]; {
			case prop == nil || oq.isControl(f.Name):
			case prop.Type.Kind != schema.Decimal && prop.Type.Kind != schema.Int:
				failf("the %s of the edge %s is of type %s; make it a decimal, in percent", name, f.Edge.Name, prop.Type.Name)
			case prop.Personal:
				failf("the %s of the edge %s is personal, and a path in the trace would keep it for ever; "+
					"use an edge whose shares are not", name, f.Edge.Name)
			default:
				found = true
			}
		}
		if !found {
			failf("the edge %s has no %s, %s or %s; add one to its props, as a decimal in percent", f.Edge.Name, propShare, propLeast, propMost)
		}
	}
}

func (ec *exprCompiler) checkOperand(oq *ownershipQuery) {
	oq.operand.checkNotPersonal("a threshold or a holder")
	switch t := oq.operand.typ; {
	case oq.question == shareOf:
		ec.checkGoal(oq.route, oq.operand)
	case t.Kind() != types.IntKind && !t.IsExactType(decimalType):
		failf("a threshold is an int or a decimal, in percent, not %s", typeName(t))
	case oq.operand.constant != nil:
		_, err := oq.threshold(oq.operand.constant)
		failIf(err)
	}
}

func (oq *ownershipQuery) threshold(v any) (ownership.Threshold, error) {
	share, ok := percentOf(v)
	t := ownership.Threshold{Share: share, Strict: oq.strict}
	if !ok || !t.Valid() {
		return t, errors.New("a threshold is a percentage: at_least above 0 and up to 100, or more_than from 0 and below 100")
	}
	return t, nil
}

// percentOf reads a number from 0 to 100.
func percentOf(v any) (ownership.Share, bool) {
	switch v.(type) {
	case int64, *value.Decimal:
		return ownership.ParsePercent(value.Text(v))
	}
	return ownership.Share{}, false
}
