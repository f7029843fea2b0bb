package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// A call is a call that is being compiled. A method's receiver is its first argument.
type call struct {
	*exprCompiler
	expr   ast.Expr
	name   string
	args   []code
	result *types.Type
}

// A builder compiles the calls of one function. It calls [failf] to refuse one.
type builder func(*call) code

// allBuilders returns, by name, the functions that this package implements. The rest are cel-go's: see [call.library].
func allBuilders() map[string]builder {
	all := map[string]builder{
		operators.Index:    buildIndex(false),
		operators.OptIndex: buildIndex(true),
		"dyn": func(*call) code {
			panic(compileError{errors.New("dyn would hide this from the type checker; remove it")})
		},
	}
	for _, more := range []map[string]builder{
		logicFunctions(), comparisonFunctions(), arithmeticFunctions(), listFunctions(), dateFunctions(), businessDayFunctions(),
		nodeFunctions(), historyFunctions(), textFunctions(),
	} {
		maps.Copy(all, more)
	}
	return all
}

func (ec *exprCompiler) compileCall(e ast.Expr, t *types.Type) code {
	node := e.AsCall()
	if q, ok := questionOf(node.FunctionName()); ok {
		return ec.compileOwnership(q, node.Args())
	}
	args := node.Args()
	if node.IsMemberFunction() {
		args = append([]ast.Expr{node.Target()}, args...)
	}
	if node.FunctionName() == operators.OptSelect {
		return ec.compileSelect(ec.compile(args[0]), fmt.Sprint(args[1].AsLiteral()), true)
	}
	c := &call{exprCompiler: ec, expr: e, name: node.FunctionName(), args: ec.compileAll(args...), result: t}
	build := ec.builders[c.name]
	if build == nil {
		build = (*call).library
	}
	if combine(nil, c.args...).mayBeInDoubt {
		if rangeArgs, takesDoubt := rangeArguments()[c.name]; takesDoubt {
			return c.overPossible(build, rangeArgs)
		}
	}
	return build(c)
}

// strict returns code that applies f to the arguments. If any is unknown, even in part, so is the result.
func (c *call) strict(f func(r *Interpreter, args []any) any) code {
	args := c.args
	return combine(func(r *Interpreter) any {
		values := make([]any, len(args))
		for i, arg := range args {
			values[i] = arg.eval(r)
			r.countText(values[i])
			if why := unknownIn(values[i]); why != nil {
				return why
			}
		}
		return f(r, values)
	}, args...)
}

// strict builds a function that needs all its arguments to be known.
func strict(f func(r *Interpreter, args []any) any) builder {
	return func(c *call) code { return c.strict(f) }
}

// unary is [strict] for one argument of type T.
func unary[T any](f func(r *Interpreter, v T) any) builder {
	return func(c *call) code {
		arg := c.args[0].eval
		return combine(func(r *Interpreter) any {
			v := arg(r)
			r.countText(v)
			if why := unknownIn(v); why != nil {
				return why
			}
			if v, ok := v.(T); ok {
				return f(r, v)
			}
			return wrongType(v)
		}, c.args...)
	}
}

// binary is [strict] for two arguments of types T and U.
func binary[T, U any](f func(r *Interpreter, a T, b U) any) builder {
	return func(c *call) code {
		left, right := c.args[0].eval, c.args[1].eval
		return combine(func(r *Interpreter) any {
			a := left(r)
			if why := unknownIn(a); why != nil {
				return why
			}
			b := right(r)
			if why := unknownIn(b); why != nil {
				return why
			}
			r.countText(a)
			r.countText(b)
			x, aOK := a.(T)
			y, bOK := b.(U)
			if aOK && bOK {
				return f(r, x, y)
			}
			return wrongType(a, b)
		}, c.args...)
	}
}

// folded makes a builder evaluate a call of constants at once, so that a
// misspelt date or amount is an error when the policy is loaded.
func folded(build builder) builder {
	return func(c *call) code { return fold(build(c), c.args) }
}

// strictOrConstant is [call.strict] for any arguments, folded if they are all constants.
func strictOrConstant(args []code, f func(r *Interpreter, args []any) any) code {
	return fold((&call{args: args}).strict(f), args)
}

// fold evaluates c now if all its parts are constants. An unknown result is then a compile error.
func fold(c code, parts []code) code {
	if slices.ContainsFunc(parts, func(p code) bool { return p.constant == nil }) {
		return c
	}
	v := c.eval(&Interpreter{})
	if why := unknownIn(v); why != nil {
		failf("%s", why.message)
	}
	return constant(nil, v)
}
