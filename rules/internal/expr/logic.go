package expr

import (
	"cmp"

	"cel.dev/cel-go/common/operators"
)

func logic() map[string]builder {
	return map[string]builder{
		operators.LogicalAnd:  junction(false),
		operators.LogicalOr:   junction(true),
		operators.LogicalNot:  unary(func(_ *Run, b bool) any { return !b }),
		operators.Conditional: conditional,

		"optional.none": strict(func(*Run, []any) any { return optional{} }),
		"optional.of":   unary(func(_ *Run, v any) any { return optional{v} }),
		"hasValue":      unary(func(_ *Run, o optional) any { return o.value != nil }),
		"value": unary(func(_ *Run, o optional) any {
			if o.value == nil {
				return failf("an optional has no value; test it with hasValue() first")
			}
			return o.value
		}),
		"or":      fallback(func(o optional) any { return o }),
		"orValue": fallback(func(o optional) any { return o.value }),
	}
}

// truth returns a condition's value, or why it has none.
func truth(v any) (bool, *unknown) {
	if b, ok := v.(bool); ok {
		return b, nil
	}
	if doubt := doubtOf(v); doubt != nil {
		return false, doubt
	}
	return false, misfit(v)
}

// junction builds && and ||. One term that is decisive settles it, whatever is unknown.
func junction(decisive bool) builder {
	return func(c *call) (code, error) {
		terms := c.args
		return from(func(r *Run) any {
			var first *unknown
			for i := range terms {
				b, doubt := truth(terms[i].eval(r))
				if doubt == nil && b == decisive {
					return decisive
				}
				first = cmp.Or(first, doubt)
			}
			if first != nil {
				return first
			}
			return !decisive
		}, terms...), nil
	}
}

func conditional(c *call) (code, error) {
	test, then, otherwise := c.args[0].eval, c.args[1].eval, c.args[2].eval
	return from(func(r *Run) any {
		switch b, doubt := truth(test(r)); {
		case doubt != nil:
			return doubt.indirect()
		case b:
			return then(r)
		}
		return otherwise(r)
	}, c.args...), nil
}

// indirect returns the unknown as the cause of another value, which is then not itself absent.
func (u *unknown) indirect() *unknown { return &unknown{reading: u.reading, message: u.message} }

func fallback(take func(optional) any) builder {
	return func(c *call) (code, error) {
		first, second := c.args[0].eval, c.args[1].eval
		return from(func(r *Run) any {
			switch v := first(r).(type) {
			case optional:
				if v.value == nil {
					return second(r)
				}
				return take(v)
			case *unknown:
				return v
			default:
				return misfit(v)
			}
		}, c.args...), nil
	}
}
