package expr

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/precept-graph/precept/graph/value"
)

// library compiles a call of one of cel-go's own functions. They count no steps,
// so the call is charged for the size of its arguments beforehand.
func (c *call) library() code {
	bindings, err := c.language.Functions()[c.name].Bindings()
	i := slices.IndexFunc(bindings, func(o *functions.Overload) bool { return o.Operator == c.name })
	if err != nil || i < 0 {
		failf("the function %s is not supported", c.name)
	}
	name, f := c.name, bindings[i]
	return c.strict(func(r *Interpreter, values []any) any {
		if slices.Contains(values, any(value.Null{})) {
			return wrongType(values...)
		}
		args := make([]ref.Val, len(values))
		for i, v := range values {
			args[i] = r.toCEL(v)
		}
		if why := cmp.Or(r.spend(extraSteps(name, values)), checkOffset(r, name, values)); why != nil {
			return why
		}
		switch {
		case len(args) == 1 && f.Unary != nil:
			return fromCEL(f.Unary(args[0]))
		case len(args) == 2 && f.Binary != nil:
			return fromCEL(f.Binary(args[0], args[1]))
		}
		return fromCEL(f.Function(args...))
	})
}

// checkOffset makes it an error to search from past a text's end, as CEL's specification has it.
// cel-go gives -1, and so did evaluators before version 4.
func checkOffset(r *Interpreter, name string, args []any) *unknown {
	if len(args) != 3 || name != "indexOf" && name != "lastIndexOf" || r.reader.ReplaysFirstRelease() {
		return nil
	}
	text, _ := args[0].(string)
	if offset, _ := args[2].(int64); offset > int64(utf8.RuneCountInString(text)) {
		return unknownf("index out of range: %d", offset)
	}
	return nil
}

// extraSteps is the cost of the functions that can do more work than their arguments' size.
func extraSteps(name string, args []any) int {
	length := func(i int) int {
		if i >= len(args) {
			return 0
		}
		items, _ := args[i].([]any)
		text, _ := args[i].(string)
		return len(items) + len(text)
	}
	switch name {
	case "lists.range":
		n, _ := args[0].(int64)
		return int(min(max(n, 0), maxSteps+1))
	case "replace":
		return length(0) * length(2) / bytesPerStep
	case "join", "indexOf", "lastIndexOf":
		return length(0) * length(1) / bytesPerStep
	case "split":
		return length(0)
	}
	return 0
}

// toCEL converts a value, and counts its size as steps. Past the step limit, the result is of no use.
func (r *Interpreter) toCEL(v any) ref.Val {
	r.steps++
	if r.steps > maxSteps {
		return types.NullValue
	}
	switch v := v.(type) {
	case string:
		r.countText(v)
	case []any:
		items := make([]ref.Val, 0, len(v))
		for i := 0; i < len(v) && r.steps <= maxSteps; i++ {
			items = append(items, r.toCEL(v[i]))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case optional:
		if v.value == nil {
			return types.OptionalNone
		}
		return types.OptionalOf(r.toCEL(v.value))
	}
	return scalarToCEL(v)
}

func scalarToCEL(v any) ref.Val {
	switch v := v.(type) {
	case string:
		return types.String(v)
	case bool:
		return types.Bool(v)
	case int64:
		return types.Int(v)
	case time.Time:
		return types.Timestamp{Time: v}
	case time.Duration:
		return types.Duration{Duration: v}
	}
	return opaque{v}
}

func fromCEL(v ref.Val) any {
	switch v := v.(type) {
	case opaque:
		return v.value
	case types.String, types.Bool, types.Int, types.Duration:
		return v.Value()
	case types.Timestamp:
		return v.UTC()
	case types.Null:
		return value.Null{}
	case *types.Optional:
		if !v.HasValue() {
			return optional{}
		}
		return optional{fromCEL(v.GetValue())}
	case traits.Lister:
		items := []any{}
		for it := v.Iterator(); it.HasNext() == types.True; {
			items = append(items, fromCEL(it.Next()))
		}
		return items
	case *types.Err:
		return &unknown{message: v.Error()}
	}
	return wrongType()
}

// An opaque carries one of our values through a function that only moves it about.
type opaque struct{ value any }

var errOpaque = errors.New("this function cannot take a value of this type")

func (opaque) ConvertToNative(reflect.Type) (any, error) { return nil, errOpaque }
func (opaque) ConvertToType(ref.Type) ref.Val            { return types.WrapErr(errOpaque) }
func (opaque) Equal(ref.Val) ref.Val                     { return types.WrapErr(errOpaque) }
func (opaque) Type() ref.Type                            { return types.NewOpaqueType("opaque") }
func (o opaque) Value() any                              { return o.value }

// IsZeroValue is for optional.ofNonZeroValue.
func (o opaque) IsZeroValue() bool {
	if m, ok := o.value.(*value.Map); ok {
		return len(m.Keys) == 0
	}
	x, _, ok := amountOf(o.value)
	return ok && x.Sign() == 0
}

func textFunctions() map[string]builder {
	text := unary(func(_ *Interpreter, v any) any {
		if _, null := v.(value.Null); null {
			return wrongType(v)
		}
		return value.Text(v)
	})
	return map[string]builder{"matches": buildMatches, "string": overloaded(text, decimalType, moneyType, dateType)}
}

// overloaded uses build if the first argument has one of some types, and otherwise cel-go's function.
func overloaded(build builder, firstArg ...*types.Type) builder {
	return func(c *call) code {
		if slices.ContainsFunc(firstArg, c.args[0].typ.IsExactType) {
			return build(c)
		}
		return c.library()
	}
}

// buildMatches compiles a constant pattern once.
func buildMatches(c *call) code {
	const compileSteps = 50 // for each byte of a pattern
	pattern := strictOrConstant(c.args[1:], func(r *Interpreter, args []any) any {
		text := value.Text(args[0])
		if why := r.spend(compileSteps * len(text)); why != nil {
			return why
		}
		return valueOrUnknown(regexp.Compile(text))
	})
	return binary(func(r *Interpreter, s string, re *regexp.Regexp) any {
		if why := r.spend(len(s) * len(re.String()) / bytesPerStep); why != nil {
			return why
		}
		return re.MatchString(s)
	})(&call{args: []code{c.args[0], pattern}})
}
