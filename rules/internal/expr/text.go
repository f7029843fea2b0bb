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

// overloaded uses build where the first argument has a type, and cel-go's function otherwise.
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
	pattern, err := fold((&call{args: c.args[1:]}).strict(func(r *Run, args []any) any {
		text := value.Text(args[0])
		if doubt := r.spend(compileSteps * len(text)); doubt != nil {
			return doubt
		}
		return valueOrUnknown(regexp.Compile(text))
	}), c.args[1:])
	if err != nil {
		return code{}, err
	}
	return binary(func(r *Run, s string, re *regexp.Regexp) any {
		if doubt := r.spend(len(s) * len(re.String()) / bytesPerStep); doubt != nil {
			return doubt
		}
		return re.MatchString(s)
	})(&call{args: []code{c.args[0], pattern}})
}
