package expr

import (
	"regexp"

	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/value"
)

func textFunctions() map[string]builder {
	text := unary(func(_ *Run, v any) any {
		if _, null := v.(value.Null); null {
			return wrongType(v)
		}
		return value.Text(v)
	})
	return map[string]builder{
		"matches": buildMatches,
		"string": func(c *call) (code, error) {
			if t := c.args[0].typ; t.IsExactType(decimalType) || t.IsExactType(moneyType) || t.IsExactType(dateType) {
				return text(c)
			}
			return c.library()
		},
	}
}

// overloaded uses build if the first argument is of type t, and otherwise cel-go's function.
func overloaded(t *types.Type, build builder) builder {
	return func(c *call) (code, error) {
		if c.args[0].typ.IsExactType(t) {
			return build(c)
		}
		return c.library()
	}
}

// buildMatches compiles a constant pattern once.
func buildMatches(c *call) (code, error) {
	const compileSteps = 50 // for each byte of a pattern
	pattern, err := strictOrConstant(c.args[1:], func(r *Run, args []any) any {
		text := value.Text(args[0])
		if why := r.spend(compileSteps * len(text)); why != nil {
			return why
		}
		return valueOrUnknown(regexp.Compile(text))
	})
	if err != nil {
		return code{}, err
	}
	return binary(func(r *Run, s string, re *regexp.Regexp) any {
		if why := r.spend(len(s) * len(re.String()) / bytesPerStep); why != nil {
			return why
		}
		return re.MatchString(s)
	})(&call{args: []code{c.args[0], pattern}})
}
