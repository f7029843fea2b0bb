package expr

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A term says how a value is computed from the open arguments. It is never modified.
type term struct {
	slopes   []slope    // for a number, a time or an amount: it is linear in these
	currency string     // for money: the argument whose currency it has
	text     *Variable  // for a text: the variable that it equals
	length   *slope     // for a list: its length
	holds    []Variable // for anything else, such as a list that was written out
	isArgs   bool       // it is the record of all the arguments
	isBare   bool       // it is one argument, unchanged
}

// A slope says by how much a value grows with an argument, and where that argument stands now.
type slope struct {
	name     string
	rate, at *big.Rat
	isWhole  bool // the argument is an int, or a list's length
}

func (w *Watch) variablesOf(t *term) []Variable {
	if t == nil {
		return nil
	}
	all := slices.Clone(t.holds)
	for _, s := range t.slopes {
		all = append(all, Variable{s.name, Content})
	}
	switch {
	case t.currency != "":
		all = append(all, Variable{t.currency, Currency})
	case t.text != nil:
		all = append(all, *t.text)
	case t.isArgs:
		for _, f := range w.Open {
			all = append(all, Variable{f.Name, Presence}, Variable{f.Name, Content})
		}
	}
	return all
}

// keepsPrecision is false for money that fits its currency's decimal places for only some values of the arguments.
func (o operand) keepsPrecision() bool {
	m, isMoney := unwrapIf(o.value, true).(value.Money)
	if o.term == nil || !isMoney {
		return true
	}
	perUnit := big.NewRat(int64(math.Pow10(int(m.Places()))), 1)
	return !slices.ContainsFunc(o.term.slopes, func(s slope) bool {
		if s.isWhole {
			return !new(big.Rat).Mul(s.rate, perUnit).IsInt()
		}
		return s.name != o.term.currency || !s.rate.IsInt()
	})
}

// argumentTerm returns the term of an open argument's value, which may be absent or null.
func (w *Watch) argumentTerm(name string, f *schema.Field, v any) *term {
	content := Variable{name, Content}
	if f.Optional && w.Suppose == nil {
		w.pending = append(w.pending, Condition{Variable: Variable{name, Presence}})
	}
	t := &term{isBare: true}
	switch v := v.(type) {
	case nil, value.Null:
		return nil
	case bool:
		w.pending = append(w.pending, Condition{Variable: content})
		return nil
	case string:
		t.text = &content
	case []any:
		t.holds, t.length = []Variable{content}, &slope{name, plusOne, big.NewRat(int64(len(v)), 1), true}
	case *value.Map, value.Ref:
		t.holds = []Variable{content}
	default:
		t.slopes = []slope{{name, plusOne, numberOf(v), f.Type.Kind == schema.Int}}
		if _, isMoney := v.(value.Money); isMoney {
			t.currency = name
		}
	}
	return t
}

// numberOf returns a value's place on its scale, or nil if it has none.
func numberOf(v any) *big.Rat {
	switch v := v.(type) {
	case int64:
		return new(big.Rat).SetInt64(v)
	case *value.Decimal:
		return v.Rat()
	case value.Money:
		return v.Amount.Rat()
	case value.Date:
		return big.NewRat(int64(v), 1)
	case time.Duration:
		return big.NewRat(int64(v), 1)
	case time.Time:
		nanoseconds := new(big.Int).Mul(big.NewInt(v.Unix()), big.NewInt(int64(time.Second)))
		return new(big.Rat).SetInt(nanoseconds.Add(nanoseconds, big.NewInt(int64(v.Nanosecond()))))
	}
	return nil
}

// termOf returns the term of a part that has been evaluated, given its own parts, and notes what it tested.
func (w *Watch) termOf(r *Interpreter, out operand, parts []operand) *term {
	s := out.site
	switch {
	case s.bound != nil:
		return find(w.stack, s.bound).term
	case s.kind == ast.SelectKind && s.name == "repeats" && len(parts) == 1:
		w.noteRepeats(r, parts[0].value)
	}
	if !slices.ContainsFunc(parts, func(o operand) bool { return o.term != nil }) {
		return nil
	}
	operands := make([]operand, len(s.operands))
	for i, site := range s.operands {
		operands[i] = find(parts, site)
	}
	isOfNoOperand := func(o operand) bool { return !slices.Contains(s.operands, o.site) } // size(prior(…)) skips its own
	switch {
	case s.kind == ast.IdentKind && len(parts) == 1: // a definition
		return parts[0].term
	case s.isBinding:
		return operands[1].term
	case s.kind == ast.ListKind, s.kind == ast.MapKind:
		return w.holding(parts)
	case s.kind == ast.SelectKind && len(parts) == 1:
		return w.termOfField(r, s, parts[0])
	case s.kind == ast.CallKind && !slices.ContainsFunc(parts, isOfNoOperand):
		if t, isKnown := w.termOfCall(out, operands); isKnown {
			return t
		}
	}
	return w.giveUp(parts...)
}

// holding returns the term of a value that only holds some others, and so cannot fail on any value of theirs.
func (w *Watch) holding(parts []operand) *term {
	t := &term{}
	for _, o := range parts {
		if !o.keepsPrecision() {
			w.giveUp(o)
		}
		t.holds = append(t.holds, w.variablesOf(o.term)...)
	}
	return t
}

func (w *Watch) termOfField(r *Interpreter, s *watchSite, of operand) *term {
	switch t := of.term; {
	case t.isArgs:
		i := slices.IndexFunc(w.Open, func(f *schema.Field) bool { return f.Name == s.name })
		if i < 0 {
			return nil
		} else if s.isHas {
			return w.argumentTerm(s.name, w.Open[i], nil)
		}
		return w.argumentTerm(s.name, w.Open[i], r.inputs.Args.Field(s.name))
	case t.currency != "" && s.isHas:
		return nil
	case t.currency != "" && s.name == "currency":
		return &term{text: &Variable{t.currency, Currency}, isBare: t.isBare}
	case len(t.slopes) > 0 && s.name == "amount":
		return &term{slopes: t.slopes, isBare: t.isBare}
	}
	return w.giveUp(of)
}

// termOfCall follows the functions that are linear, that only pass a value on, or that compare.
func (w *Watch) termOfCall(out operand, args []operand) (_ *term, isKnown bool) {
	isInDoubt := func(o operand) bool { _, is := o.value.(*possible); return is }
	switch name := out.site.name; name {
	case operators.Conditional:
		return latest(args[1:]).term, !isInDoubt(args[0])
	case "or", "orValue", "value", "optional.of":
		return latest(args).term, !isInDoubt(args[0])
	case "hasValue":
		return nil, true
	case "string":
		return w.holding(args), true
	case "size":
		if length := args[0].term.length; length != nil {
			return &term{slopes: []slope{*length}}, true
		}
	case "decimal":
		return args[0].term, len(args[0].term.slopes) > 0
	case fnIn:
		return nil, w.noteMembership(out, args[0], args[1])
	case operators.Index, operators.OptIndex:
		_, isMap := args[0].value.(*value.Map)
		return nil, isMap && w.noteMembership(operand{}, args[1], args[0])
	case fnEquals, fnNotEquals:
		return nil, w.noteComparison(out, args[0], args[1], func(order int) bool { return order == 0 })
	case operators.Less, operators.GreaterEquals:
		return nil, isOrdered(args) && w.noteComparison(out, args[0], args[1], func(order int) bool { return order < 0 })
	case operators.Greater, operators.LessEquals:
		return nil, isOrdered(args) && w.noteComparison(out, args[0], args[1], func(order int) bool { return order > 0 })
	case fnLeast, fnGreatest:
		if len(args) == 2 && isOrdered(args) && !slices.ContainsFunc(args, isInDoubt) {
			return w.termOfExtreme(out, args[0], args[1], name == fnLeast)
		}
	default:
		return w.termOfArithmetic(out, args)
	}
	return nil, false
}

// latest returns the last of some operands that was evaluated.
func latest(operands []operand) operand {
	for _, o := range slices.Backward(operands) {
		if o.site != nil {
			return o
		}
	}
	return operand{}
}

func isOrdered(args []operand) bool {
	return !slices.ContainsFunc(args, func(o operand) bool { return o.term != nil && len(o.term.slopes) == 0 })
}

// isUnusable reports whether an operand makes a strict function's result unknown, whatever the other operands are.
func isUnusable(o operand) bool {
	switch o.value.(type) {
	case nil, *unknown, value.Null, value.Erased:
		return true
	}
	return false
}

var (
	plusOne, minusOne = big.NewRat(1, 1), big.NewRat(-1, 1)

	// linearFunctions gives by how much each function's result grows with each of its operands.
	linearFunctions = map[string][]*big.Rat{
		operators.Add: {plusOne, plusOne}, operators.Subtract: {plusOne, minusOne}, operators.Negate: {minusOne}, "daysUntil": {minusOne, plusOne},
	}
)

func (w *Watch) termOfArithmetic(out operand, args []operand) (_ *term, isKnown bool) {
	rates := linearFunctions[out.site.name]
	_, isDate := args[0].value.(value.Date)
	_, isText := out.value.(string)
	switch name := out.site.name; {
	case name == operators.Add && isText:
		return w.holding(args), true
	case name == "addDays" && isDate:
		rates = linearFunctions[operators.Add]
	case name == operators.Multiply && (args[0].term == nil || args[1].term == nil):
		rates = []*big.Rat{numberOf(args[1].value), numberOf(args[0].value)}
	}
	if len(rates) != len(args) || !isOrdered(args) {
		return nil, false
	} else if slices.ContainsFunc(args, isUnusable) {
		return nil, true
	}
	t := &term{}
	for i, arg := range args {
		if arg.term != nil && rates[i] == nil {
			return nil, false
		} else if arg.term != nil {
			t.slopes, t.currency = addSlopes(t.slopes, arg.term.slopes, rates[i]), max(t.currency, arg.term.currency)
		}
	}
	if len(args) == 2 && !w.noteCurrencies(out, args[0], args[1]) {
		return nil, true
	}
	return t, !isUnusable(out) // otherwise it has overflowed
}

// addSlopes returns the slopes of a + rate × b.
func addSlopes(a, b []slope, rate *big.Rat) []slope {
	sum := slices.Clone(a)
	for _, s := range b {
		s.rate = new(big.Rat).Mul(s.rate, rate)
		if i := slices.IndexFunc(sum, func(old slope) bool { return old.name == s.name }); i >= 0 {
			sum[i].rate = s.rate.Add(s.rate, sum[i].rate)
		} else {
			sum = append(sum, s)
		}
	}
	return sum
}

func (w *Watch) termOfExtreme(out, a, b operand, wantsLeast bool) (_ *term, isKnown bool) {
	if !w.noteComparison(out, a, b, func(order int) bool { return order < 0 }) {
		return nil, false
	} else if isUnusable(out) {
		return nil, true
	}
	if order, _ := value.Compare(a.value, b.value); order < 0 != wantsLeast {
		a = b
	}
	if a.term == nil {
		return nil, true
	}
	return &term{slopes: a.term.slopes, currency: a.term.currency}, true
}

// valuesOf returns each value that an operand may have, without any optional around it.
func valuesOf(o operand) []any {
	values := []any{o.value}
	if p, isInDoubt := o.value.(*possible); isInDoubt {
		values = slices.Clone(p.values)
	}
	for i, v := range values {
		values[i] = unwrapIf(v, true)
	}
	return values
}

// noteCurrencies notes whether an argument's currency is that of the amount which it meets, and reports whether it is.
func (w *Watch) noteCurrencies(out, a, b operand) (agree bool) {
	if a.term == nil || a.term.currency == "" {
		a, b = b, a
	}
	if a.term == nil || a.term.currency == "" || b.term != nil && b.term.currency == a.term.currency {
		return true
	} else if b.term != nil && b.term.currency != "" {
		w.giveUp(a, b)
	}
	agree = true
	own, _ := valuesOf(a)[0].(value.Money)
	for _, v := range valuesOf(b) {
		if other, _ := v.(value.Money); other.Currency != "" {
			c := textCondition(Variable{a.term.currency, Currency}, own.Currency, other.Currency)
			c.IsHidden = anyPersonal(a, b)
			c.IsWritten, c.IsError = true, c.Kind == IsNotText && out.site != nil && isUnusable(out)
			w.pending, agree = append(w.pending, c), agree && c.Kind == IsText
		}
	}
	return agree
}

func textCondition(v Variable, own, other string) Condition {
	if own == other {
		return Condition{Variable: v, Kind: IsText, Text: other}
	}
	return Condition{Variable: v, Kind: IsNotText, Text: other}
}

// noteComparison notes what keeps the outcome of a comparison as it is, and reports whether it could.
// holds tells the outcome, or its negation, from the order of the two operands.
func (w *Watch) noteComparison(out, a, b operand, holds func(order int) bool) bool {
	if a.term == nil || b.term != nil && a.term.text == nil && len(a.term.slopes) == 0 {
		a, b = b, a
		original := holds
		holds = func(order int) bool { return original(-order) }
	}
	switch {
	case isUnusable(a) || isUnusable(b) || b.value == any(optional{}):
		return true
	case a.term.text != nil && b.term == nil:
		own, _ := valuesOf(a)[0].(string)
		for _, v := range valuesOf(b) {
			if other, isText := v.(string); isText {
				c := textCondition(*a.term.text, own, other)
				c.IsWritten, c.IsHidden = b.site != nil && b.site.isConstant, anyPersonal(a, b)
				w.pending = append(w.pending, c)
			}
		}
		return true
	case !isOrdered([]operand{a, b}):
		return false
	case !w.noteCurrencies(out, a, b):
		return true
	}
	slopes := a.term.slopes
	if b.term != nil {
		slopes = addSlopes(slopes, b.term.slopes, minusOne)
	}
	slopes = slices.DeleteFunc(slices.Clone(slopes), func(s slope) bool { return s.rate.Sign() == 0 })
	as, bs := valuesOf(a), valuesOf(b)
	for _, x := range as {
		for _, y := range bs {
			w.noteSides(slopes, numberOf(x), numberOf(y), anyPersonal(a, b), holds, len(as)*len(bs) > 1)
		}
	}
	return len(slopes) <= 1 // with more, each condition holds only while the other arguments stay as they are
}

// noteSides notes, for each argument, on which sides of the point where x meets y the comparison comes out as it has.
// For a value in doubt, which may lie between x or y and another, only the side that the argument is on will do.
func (w *Watch) noteSides(slopes []slope, x, y *big.Rat, isPersonal bool, holds func(order int) bool, isInDoubt bool) {
	if x == nil || y == nil {
		return
	}
	gap := new(big.Rat).Sub(x, y)
	for _, s := range slopes {
		isSame := func(side int) bool {
			order := side * s.rate.Sign()
			return order == gap.Sign() || !isInDoubt && holds(order) == holds(gap.Sign())
		}
		point := new(big.Rat).Quo(gap, s.rate)
		w.pending = append(w.pending, Condition{
			Variable: Variable{s.name, Content}, Kind: Sides, Point: point.Sub(s.at, point),
			Below: isSame(-1), At: isSame(0), Above: isSame(1), IsHidden: isPersonal,
		})
	}
}

// noteMembership notes how a value compares with each item of a list, or each key of a map, and reports whether it could.
func (w *Watch) noteMembership(out, needle, haystack operand) bool {
	if _, isInDoubt := haystack.value.(*possible); isInDoubt || haystack.term != nil {
		return false
	}
	items, _ := itemsOf(haystack.value)
	for _, item := range items {
		if !w.noteComparison(out, needle, operand{site: haystack.site, value: item}, func(order int) bool { return order == 0 }) {
			return false
		}
	}
	return true
}

// noteRepeats notes what keeps the request the same as an earlier one, or different from it.
func (w *Watch) noteRepeats(r *Interpreter, of any) {
	p, isDecision := unwrapIf(of, true).(*graph.Prior)
	if !isDecision {
		return
	}
	action := r.reader.Schema().Actions[p.Action]
	if action == nil || len(w.Open) == 0 || action.Args.Field(w.Open[0].Name) != w.Open[0] {
		return
	}
	earlier, err := p.Args(r.reader.Schema(), action)
	if errors.Is(err, graph.ErrInvalidArgs) {
		return
	} else if err != nil {
		w.giveUp(operand{term: &term{isArgs: true}})
		return
	}
	for _, f := range action.Args.Fields {
		was, is := earlier.Field(f.Name), r.inputs.Args.Field(f.Name)
		if !slices.Contains(w.Open, f) && (was != nil || is != nil) && !value.MayBeSame(was, is) {
			return
		}
	}
	for _, f := range w.Open {
		v := r.inputs.Args.Field(f.Name)
		own := operand{value: v, term: w.argumentTerm(f.Name, f, v)}
		other := operand{site: &watchSite{isPersonal: f.HoldsPersonal()}, value: earlier.Field(f.Name)}
		if own.term != nil && !w.noteComparison(operand{}, own, other, func(order int) bool { return order == 0 }) {
			w.giveUp(own, other)
		}
	}
}
