package expr

import (
	"cmp"

	"cel.dev/cel-go/common/operators"
)

func logicFunctions() map[string]builder {
	return map[string]builder{
		operators.LogicalAnd:  andOr(false),
		operators.LogicalOr:   andOr(true),
		operators.LogicalNot:  unary(func(_ *Interpreter, b bool) any { return !b }),
		operators.Conditional: buildConditional,

		"optional.none": strict(func(*Interpreter, []any) any { return optional{} }),
		"optional.of":   unary(func(_ *Interpreter, v any) any { return optional{v} }),
		"hasValue":      unary(func(_ *Interpreter, o optional) any { return o.value != nil }),
		"value": unary(func(_ *Interpreter, o optional) any {
			if o.value == nil {
				return unknownf("an optional has no value; test it with hasValue() first")
			}
			return o.value
		}),
		"or":      orElse(func(o optional) any { return o }),
		"orValue": orElse(func(o optional) any { return o.value }),
	}
}

// asBool returns a condition's value, or why it has none.
func asBool(v any) (bool, *unknown) {
	if b, ok := v.(bool); ok {
		return b, nil
	}
	if why := unknownIn(v); why != nil {
		return false, why
	}
	return false, wrongType(v)
}

// andOr builds && and ||. One operand that equals decisive (false for &&, true for ||) settles it, whatever else is unknown.
func andOr(decisive bool) builder {
	return func(c *call) code {
		terms := c.args
		return combine(func(r *Interpreter) any {
			var first *unknown
			for i := range terms {
				b, why := asBool(terms[i].eval(r))
				if why == nil && b == decisive {
					return decisive
				}
				first = cmp.Or(first, why)
			}
			return orUnknown(!decisive, first)
		}, terms...)
	}
}

func buildConditional(c *call) code {
	test, then, otherwise := c.args[0].eval, c.args[1].eval, c.args[2].eval
	return combine(func(r *Interpreter) any {
		switch b, why := asBool(test(r)); {
		case why != nil:
			return why.asCause()
		case b:
			return then(r)
		}
		return otherwise(r)
	}, c.args...)
}

// orElse builds or and orValue. take gives the result where the first operand has a value.
func orElse(take func(optional) any) builder {
	return func(c *call) code {
		first, second := c.args[0].eval, c.args[1].eval
		return combine(func(r *Interpreter) any {
			switch v := first(r).(type) {
			case optional:
				if v.value == nil {
					return second(r)
				}
				return take(v)
			case *unknown:
				return v
			default:
				return wrongType(v)
			}
		}, c.args...)
	}
}
