package expr

import (
	"slices"

	"cel.dev/cel-go/common/operators"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
)

// A reading in doubt has several possible values; see [graph.Doubt]. This file carries them through the functions for
// which that is simple, so that `balance >= 50` is known to be true of a balance between 70 and 100, in one evaluation.
// To every other function they are an unknown. That is safe: the decision then settles the doubt each way in turn.

// A possible is a value in doubt. It is never inside another value.
type possible struct {
	values  []any // at least two, each known in full
	isRange bool  // it may also be anything between the least and the greatest
	why     *unknown
}

// maxPossible is the most values that a function is applied to at once.
const maxPossible = 64

// possibleOf returns the value of a reading in doubt, if the doubt has one, or else nil.
func possibleOf(reading *graph.Reading) any {
	doubt := reading.Doubt()
	switch items, isList := reading.Value.([]any); {
	case doubt == nil:
	case doubt.Values != nil && reading.HasOnlyDoubt():
		return &possible{doubt.Values, doubt.IsRange, unknownReading(reading)}
	case doubt.Members != nil && isList && reading.HasOnlyDoubt():
		return listInDoubt(reading, items)
	}
	return nil
}

// anyOf returns the value that may be any of some results, which may be in doubt themselves.
func anyOf(results []any, isRange bool, why *unknown) any {
	var values []any
	for _, result := range results {
		inner := []any{result}
		if p, ok := result.(*possible); ok {
			inner, isRange = p.values, isRange || p.isRange
		} else if unknownIn(result) != nil {
			return why
		}
		for _, v := range inner {
			if !slices.ContainsFunc(values, func(old any) bool { return isSameValue(old, v) }) {
				values = append(values, v)
			}
		}
	}
	_, isBool := values[0].(bool)
	switch {
	case len(values) == 1:
		return values[0]
	case isRange && !isBool && len(values) > 2 && isAmount(values[0]):
		least, greatest, err := extremes(values)
		if err != nil {
			return why
		}
		values = []any{least, greatest}
	case len(values) > maxPossible:
		return why
	}
	return &possible{values, isRange && !isBool, why}
}

func isSameValue(a, b any) bool {
	switch a := a.(type) {
	case *graph.Node:
		return a == b
	case optional:
		b, ok := b.(optional)
		return ok && (a.value == nil && b.value == nil || isSameValue(a.value, b.value))
	}
	return value.Same(a, b)
}

func isAmount(v any) bool {
	_, err := value.Compare(v, value.Zero(v))
	return err == nil
}

// extremes returns the least and the greatest of some values.
func extremes(values []any) (least, greatest any, _ error) {
	least, greatest = values[0], values[0]
	for _, v := range values[1:] {
		below, err := value.Compare(v, least)
		if err != nil {
			return nil, nil, err
		} else if below < 0 {
			least = v
		}
		if above, err := value.Compare(v, greatest); err != nil {
			return nil, nil, err
		} else if above > 0 {
			greatest = v
		}
	}
	return least, greatest, nil
}

// apply returns what f gives for each of the values. If they are a range, f must keep or reverse their order.
func (p *possible) apply(f func(any) any) any {
	results := make([]any, len(p.values))
	for i, v := range p.values {
		results[i] = f(v)
	}
	return anyOf(results, p.isRange, p.why)
}

// rangeArguments returns the functions that take values in doubt, each with how many of its
// first arguments may be a range. In those it is monotonic, so the ends of the range give the ends of the result.
func rangeArguments() map[string]int {
	return map[string]int{
		operators.Less: 2, operators.LessEquals: 2, operators.Greater: 2, operators.GreaterEquals: 2, fnLeast: 2, fnGreatest: 2,
		operators.Add: 2, operators.Subtract: 2, operators.Multiply: 2, operators.Negate: 1, "div": 1, "round": 1,
		"math.round": 1, "math.floor": 1, "math.ceil": 1, "math.trunc": 1, "decimal": 1,
		operators.Index: 1, operators.OptIndex: 1, "orValue": 2, "value": 1, "hasValue": 1,
		fnEquals: 0, fnNotEquals: 0, fnIn: 0, operators.LogicalNot: 0, "startsWith": 0, "endsWith": 0, "contains": 0,
	}
}

// overPossible builds a call that is applied to each combination of its arguments' possible values.
func (c *call) overPossible(build builder, rangeArgs int) code {
	args, name := slices.Clone(c.args), c.name
	for i := range c.args {
		if c.args[i].constant == nil {
			c.args[i].eval = func(r *Interpreter) any { return r.operands[i] }
		}
	}
	out := build(c)
	eval := out.eval
	out.eval = func(r *Interpreter) any {
		operands := make([]any, len(args))
		for i, arg := range args {
			operands[i] = arg.eval(r)
		}
		if name == fnEquals || name == fnNotEquals {
			if equal, isRange := equalsRange(operands[0], operands[1]); isRange {
				return negateIf(equal, name == fnNotEquals)
			}
		}
		return r.applyToEach(eval, operands, 0, rangeArgs)
	}
	return out
}

// applyToEach evaluates a call on each possible value of its operands, from the one at first on.
func (r *Interpreter) applyToEach(eval func(*Interpreter) any, operands []any, first, rangeArgs int) any {
	for i := first; i < len(operands); i++ {
		p, isInDoubt := operands[i].(*possible)
		if !isInDoubt {
			continue
		} else if p.isRange && i >= rangeArgs {
			return p.why
		} else if why := r.spend(len(p.values)); why != nil {
			return why
		}
		defer func() { operands[i] = p }()
		return p.apply(func(v any) any {
			operands[i] = v
			return r.applyToEach(eval, operands, i+1, rangeArgs)
		})
	}
	r.operands = operands
	return eval(r)
}

// equalsRange tells whether two values are equal, where one of them is a range. They are not if one is wholly below the other.
func equalsRange(a, b any) (equal any, isRange bool) {
	var why *unknown
	valuesOf := func(v any) []any {
		p, ok := v.(*possible)
		if !ok {
			return []any{v}
		} else if p.isRange {
			why = p.why
		}
		return p.values
	}
	as, bs := valuesOf(a), valuesOf(b)
	if why == nil {
		return nil, false
	}
	orders := map[int]bool{}
	for _, x := range as {
		for _, y := range bs {
			order, err := value.Compare(x, y)
			if err != nil {
				return why, true
			}
			orders[order] = true
		}
	}
	if len(orders) == 1 && !orders[0] {
		return false, true
	}
	return &possible{values: []any{true, false}, why: why}, true
}

func negateIf(v any, negate bool) any {
	if b, isKnown := v.(bool); isKnown {
		return b != negate
	}
	return v
}
