package expr

import (
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/traits"

	"github.com/precept-graph/precept/graph/value"
)

func arithmeticFunctions() map[string]builder {
	return map[string]builder{
		operators.Add:      buildPlus,
		operators.Subtract: binary(func(_ *Interpreter, a, b any) any { return subtract(a, b) }),
		operators.Multiply: binary(func(_ *Interpreter, a, b any) any { return multiply(a, b) }),
		operators.Negate:   unary(func(_ *Interpreter, v any) any { return negate(v) }),
		operators.Divide: binary(func(_ *Interpreter, a, b int64) any {
			if b != 0 && a%b != 0 {
				return unknownf("%d / %d is not whole; name the scale and the rounding, as in x.div(y, 0, \"down\")", a, b)
			}
			return fromCEL(types.Int(a).Divide(types.Int(b)))
		}),
		"math.abs": unary(func(_ *Interpreter, v any) any {
			if x, _, ok := amountOf(v); ok && x.Sign() >= 0 {
				return v
			}
			return negate(v)
		}),
		"math.sign": overloaded(unary(func(_ *Interpreter, v any) any {
			if x, ok := asDecimal(v); ok {
				return int64(x.Sign())
			}
			return wrongType(v)
		}), decimalType),
		"math.round": roundToWhole("half_up"),
		"math.floor": roundToWhole("floor"),
		"math.ceil":  roundToWhole("ceiling"),
		"math.trunc": roundToWhole("down"),
		"div":        withRounding(3, divide),
		"round":      withRounding(2, round),
		"sum":        buildSum,

		"money": folded(strict(func(_ *Interpreter, args []any) any {
			text := value.Text(args[0])
			if len(args) == 2 {
				text += " " + value.Text(args[1])
			}
			return valueOrUnknown(value.ParseMoney(text))
		})),
		"decimal": folded(unary(func(_ *Interpreter, v any) any {
			if x, ok := asDecimal(v); ok {
				return x
			}
			return valueOrUnknown(value.ParseDecimal(value.Text(v)))
		})),
		"int": overloaded(unary(func(_ *Interpreter, v any) any {
			if x, ok := asDecimal(v); ok {
				if i, isWhole := x.Int(); isWhole {
					return i
				}
			}
			return unknownf("%s is not a whole number that fits 64 bits; round it first", show(v))
		}), decimalType),
	}
}

func asDecimal(v any) (*value.Decimal, bool) {
	if i, ok := v.(int64); ok {
		return value.FromInt(i), true
	}
	x, ok := v.(*value.Decimal)
	return x, ok
}

// amountOf returns a number as a decimal, or the amount of some money.
func amountOf(v any) (x *value.Decimal, isMoney, ok bool) {
	if m, isMoney := v.(value.Money); isMoney {
		return m.Amount, true, true
	}
	x, ok = asDecimal(v)
	return x, false, ok
}

// applyToDecimals applies op to two numbers or amounts, of which at least one is a decimal or money.
// It returns nil for any other pair, which is left to cel-go.
func applyToDecimals(op func(x, y *value.Decimal) (*value.Decimal, error), a, b any) any {
	_, aIsInt := a.(int64)
	_, bIsInt := b.(int64)
	if aIsInt && bIsInt {
		return nil
	}
	x, aIsMoney, aOK := amountOf(a)
	y, bIsMoney, bOK := amountOf(b)
	if !aOK || !bOK {
		return nil
	}
	z, err := op(x, y)
	if err != nil || !aIsMoney && !bIsMoney {
		return valueOrUnknown(z, err)
	}
	m, _ := a.(value.Money)
	n, _ := b.(value.Money)
	currency, err := m.CommonCurrency(n)
	money := value.Money{Amount: z, Currency: currency}
	switch { // zero is often added, and returning the other operand spares an allocation
	case err == nil && money == m:
		return a
	case err == nil && money == n:
		return b
	}
	return valueOrUnknown(money, err)
}

func add(a, b any) any {
	if v := applyToDecimals((*value.Decimal).Add, a, b); v != nil {
		return v
	}
	if x, ok := scalarToCEL(a).(traits.Adder); ok {
		return fromCEL(x.Add(scalarToCEL(b)))
	}
	return wrongType(a, b)
}

func subtract(a, b any) any {
	if v := applyToDecimals((*value.Decimal).Sub, a, b); v != nil {
		return v
	}
	if x, ok := scalarToCEL(a).(traits.Subtractor); ok {
		return fromCEL(x.Subtract(scalarToCEL(b)))
	}
	return wrongType(a, b)
}

func multiply(a, b any) any {
	if v := applyToDecimals((*value.Decimal).Mul, a, b); v != nil {
		return v
	}
	if x, ok := scalarToCEL(a).(traits.Multiplier); ok {
		return fromCEL(x.Multiply(scalarToCEL(b)))
	}
	return wrongType(a, b)
}

func negate(v any) any {
	if d, ok := v.(time.Duration); ok {
		return subtract(time.Duration(0), d)
	}
	return multiply(v, int64(-1))
}

func buildPlus(c *call) code {
	if c.result.Kind() == types.ListKind {
		return concatenation(c)
	}
	return binary(func(r *Interpreter, a, b any) any {
		if why := r.spend(0); why != nil { // before two texts become a longer one
			return why
		}
		return add(a, b)
	})(c)
}

// withRounding builds a function whose optional argument at index modeArg says how to round.
func withRounding(modeArg int, f func(args []any, rounding string) any) builder {
	return func(c *call) code {
		how := value.Roundings()[0]
		if len(c.args) > modeArg {
			how, _ = c.args[modeArg].constant.(string)
		}
		if !slices.Contains(value.Roundings(), how) {
			failf("write the rounding in quotes, as one of %s", strings.Join(value.Roundings(), ", "))
		}
		return c.strict(func(r *Interpreter, args []any) any {
			r.steps += 20
			return f(args, how)
		})
	}
}

func roundToWhole(rounding string) builder {
	return unary(func(_ *Interpreter, v any) any { return round([]any{v, int64(0)}, rounding) })
}

func divide(args []any, rounding string) any {
	scale, ok := args[2].(int64)
	a := args[0]
	if i, isInt := a.(int64); isInt {
		a = value.FromInt(i)
	}
	v := applyToDecimals(func(x, y *value.Decimal) (*value.Decimal, error) { return x.Div(y, scale, rounding) }, a, args[1])
	if v == nil || !ok {
		return wrongType(args...)
	}
	if _, ratio := args[1].(value.Money); ratio && unknownIn(v) == nil {
		return v.(value.Money).Amount
	}
	return v
}

func round(args []any, rounding string) any {
	if len(args) > 1 {
		return divide([]any{args[0], int64(1), args[1]}, rounding)
	}
	if m, ok := args[0].(value.Money); ok {
		return divide([]any{m, int64(1), m.Places()}, rounding)
	}
	return wrongType(args...)
}

// buildSum builds xs.sum(). Outside a loop it puts its text and its result in the trace.
func buildSum(c *call) code {
	var zero any = int64(0)
	switch {
	case c.result.IsExactType(moneyType):
		zero = value.Money{Amount: value.FromInt(0)}
	case c.result.IsExactType(decimalType):
		zero = value.FromInt(0)
	case c.result.Kind() == types.DurationKind:
		zero = time.Duration(0)
	}
	query := c.sumTexts[c.expr.ID()]
	traced := c.loopDepth == 0 && !c.args[0].personal
	if c.args[0].evalSubtotals != nil {
		c.args[0].eval = c.args[0].evalSubtotals
	}
	sum := unary(func(r *Interpreter, v any) any {
		var items []any
		switch v := v.(type) {
		case subtotals:
			items = v
		case []any:
			if why := r.spend(len(v)); why != nil {
				return why
			}
			items = v
		default:
			return wrongType(v)
		}
		total := zero
		for _, item := range items {
			if total = add(total, item); unknownIn(total) != nil {
				return total
			}
		}
		if traced && len(items) > 0 {
			r.reads = append(r.reads, r.reader.RecordAggregate(query, value.Text(total)).Index)
		}
		return total
	})
	return c.withListInDoubt(sum, func(r *Interpreter, items []doubtfulItem, why *unknown) any {
		total := r.sumOfPossible(items, why, zero)
		if p, isRange := total.(*possible); isRange && traced {
			r.reads = append(r.reads, r.reader.RecordAggregate(query, value.Text(p.values[0])+" to "+value.Text(p.values[1])).Index)
		}
		return total
	})
}
