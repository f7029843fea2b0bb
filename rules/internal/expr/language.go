// Package expr compiles and evaluates the expressions of policies and maps. What a result means for a verdict is left to others.
//
// An expression goes from text to a value in five steps, of which [Scope.compile] runs the first four:
//
//  1. cel-go parses it, and expands its macros (language.go).
//  2. What CEL's checker could not type is rewritten into what it can (rewrite.go).
//  3. cel-go type-checks it against the functions (language.go) and the schema (types.go, members.go).
//  4. Each node of the tree is compiled to a closure, a [code] (compile.go, call.go, select.go, loop.go).
//  5. The [Interpreter] calls the closures, counts their steps, and records what they read (interpreter.go).
//
// We do not use cel-go's interpreter, because Precept needs an unknown that no operator swallows, lists that
// are known only in part, fields that are bound when compiling, a record of each read, and a bound on the work.
//
// To add a function, declare its types in [declarations], and add a [builder] for it to the table of its topic,
// such as [dateFunctions]. [allBuilders] lists the tables. A function with no builder is cel-go's own (library.go).
package expr

import (
	"slices"
	"strings"
	"unicode"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/parser"
)

// The types that CEL lacks. A colon keeps a name from being spelt in an expression.
var (
	decimalType = cel.OpaqueType("decimal")
	moneyType   = cel.ObjectType("value:money")
	dateType    = cel.ObjectType("value:date")
)

// Hidden functions, which a macro or the rewriter calls.
const (
	fnEquals    = "@equals"
	fnNotEquals = "@differs"
	fnIn        = "@member"
	fnPick      = "@pick"
	fnSortBy    = "@sortByAssociatedKeys"
	fnLeast     = "math.@min"
	fnGreatest  = "math.@max"
)

// newLanguage returns the environment that every expression starts from. The
// extensions' versions are pinned, so that a newer cel-go adds no function unseen.
func newLanguage(objects *schemaTypes) *cel.Env {
	// From version 4 on, optMap and optFlatMap evaluate their target once, as stored decisions did. Before it
	// they copy the target, which doubles its steps and its trace. We take these macros without that version's functions.
	optionals := must(cel.NewCustomEnv(cel.OptionalTypes(cel.OptionalTypesVersion(4))))
	return must(cel.NewEnv(append(declarations(),
		cel.HomogeneousAggregateLiterals(), cel.EnableMacroCallTracking(), cel.EnableIdentifierEscapeSyntax(),
		cel.ParserExpressionSizeLimit(maxLength), cel.ParserRecursionLimit(maxDepth),
		cel.Macros(cel.ReceiverMacro("sum", 2, thenCall(parser.MakeMap, "sum")), cel.ReceiverMacro("count", 2, thenCall(parser.MakeFilter, "size"))),
		cel.Macros(cel.ReceiverMacro("pick", 3, expandPick)),
		cel.Macros(ownershipMacros()...), cel.Macros(optionals.Macros()...),
		cel.Variable(typeNames, cel.ObjectType(typeNames)),
		cel.CustomTypeProvider(objects),
	)...))
}

// Functions lists the functions and macros that an expression can call, in order. A method starts with a dot.
func (c *Compiler) Functions() (names []string) {
	add := func(name string, isMethod bool) {
		if !unicode.IsLetter(rune(name[0])) || strings.Contains(name, "@") || name == "in" { // an operator, or hidden
			return
		} else if isMethod {
			name = "." + name
		}
		names = append(names, name)
	}
	for name, function := range c.language.Functions() {
		for _, overload := range function.OverloadDecls() {
			add(name, overload.IsMemberFunction())
		}
	}
	for _, macro := range c.language.Macros() {
		add(macro.Function(), macro.IsReceiverStyle())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// must is for setting up cel-go. That fails only if our own declarations are wrong, and never for a user's text.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A declarer declares a function by its result and then its arguments. A name that starts with a dot is a method.
type declarer func(name string, result *cel.Type, args ...*cel.Type)

func declareInto(opts *[]cel.EnvOption) declarer {
	return func(name string, result *cel.Type, args ...*cel.Type) {
		overload, id := cel.Overload, name
		for _, a := range args {
			id += " " + a.String()
		}
		if method, ok := strings.CutPrefix(name, "."); ok {
			overload, name = cel.MemberOverload, method
		}
		*opts = append(*opts, cel.Function(name, overload(id, args, result)))
	}
}

// declarations gives the type checker each function's signatures.
func declarations() []cel.EnvOption {
	opts := []cel.EnvOption{
		cel.OptionalTypes(cel.OptionalTypesVersion(2)), ext.Strings(ext.StringsVersion(4)), ext.Lists(ext.ListsVersion(3)),
		ext.Sets(), ext.Math(ext.MathVersion(2)), ext.TwoVarComprehensions(), ext.Bindings(ext.BindingsVersion(0)),
	}
	declare := declareInto(&opts)
	var (
		boolean, integer, text = cel.BoolType, cel.IntType, cel.StringType
		timestamp, dyn, list   = cel.TimestampType, cel.DynType, cel.ListType
		a, b                   = cel.TypeParamType("A"), cel.TypeParamType("B")
		numbers                = [][2]*cel.Type{{decimalType, decimalType}, {decimalType, integer}, {integer, decimalType}}
	)

	// CEL cannot declare decimal == int, so the compiler checks these itself.
	for _, name := range []string{fnEquals, fnNotEquals, fnIn} {
		declare(name, boolean, dyn, dyn)
	}
	for _, pair := range append(numbers, [2]*cel.Type{moneyType, moneyType}, [2]*cel.Type{dateType, dateType}) {
		for _, op := range []string{operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals} {
			declare(op, boolean, pair[0], pair[1])
		}
		result := pair[0]
		if result == integer {
			result = decimalType
		}
		declare(fnLeast, result, pair[0], pair[1])
		declare(fnGreatest, result, pair[0], pair[1])
		if result != dateType {
			declare(operators.Add, result, pair[0], pair[1])
			declare(operators.Subtract, result, pair[0], pair[1])
		}
	}
	for _, pair := range numbers {
		declare(operators.Multiply, decimalType, pair[0], pair[1])
	}
	for _, t := range []*cel.Type{decimalType, moneyType, dateType} {
		declare("string", text, t)
		declare(".sort", list(t), list(t))
		declare("."+fnSortBy, list(a), list(a), list(t))
		declare(fnLeast, t, list(t))
		declare(fnGreatest, t, list(t))
	}
	for _, name := range []string{fnLeast, fnGreatest} {
		for _, t := range []*cel.Type{timestamp, cel.DurationType} {
			declare(name, t, t, t)
			declare(name, t, list(t))
		}
	}
	for _, name := range []string{"math.round", "math.floor", "math.ceil", "math.trunc"} {
		declare(name, decimalType, decimalType)
	}
	declare("math.sign", integer, decimalType)

	division := func(result, x, y *cel.Type) {
		declare(".div", result, x, y, integer)
		declare(".div", result, x, y, integer, text)
	}
	for _, number := range []*cel.Type{integer, decimalType} {
		declare(operators.Multiply, moneyType, moneyType, number)
		declare(operators.Multiply, moneyType, number, moneyType)
		declare("money", moneyType, number, text)
		declare("decimal", decimalType, number)
		division(decimalType, integer, number)
		division(decimalType, decimalType, number)
		division(moneyType, moneyType, number)
	}
	division(decimalType, moneyType, moneyType)
	for _, t := range []*cel.Type{decimalType, moneyType} {
		declare(operators.Negate, t, t)
		declare("math.abs", t, t)
		declare(".round", t, t, integer)
		declare(".round", t, t, integer, text)
	}
	declare(".round", moneyType, moneyType)
	declare("money", moneyType, text)
	declare("decimal", decimalType, text)
	declare("int", integer, decimalType)

	declare("date", dateType, text)
	declare("date", dateType, timestamp)
	declare("date", dateType, timestamp, text)
	declare(".date", dateType, timestamp)
	declare(".date", dateType, timestamp, text)
	declare(".start", timestamp, dateType)
	declare(".start", timestamp, dateType, text)
	declare(".daysUntil", integer, dateType, dateType)
	for _, t := range []*cel.Type{dateType, timestamp} {
		declare(".addDays", t, t, integer)
		declare(".addMonths", t, t, integer)
		declare(".at", a, a, t)
	}

	for _, t := range []*cel.Type{integer, decimalType, moneyType, cel.DurationType} {
		declare(".sum", t, list(t))
	}
	declare("multisets.contains", boolean, list(a), list(a))
	declare("multisets.equivalent", boolean, list(a), list(a))
	declare(fnPick, list(a), list(a), list(b), list(b))

	declare(".is", boolean, dyn, text)
	declare("lookup", cel.OptionalType(a), a, text)
	declare("find", list(a), a, text, dyn)
	for name := range historyFunctions() {
		declare(name, list(a), dyn, a)
		declare(name, list(a), dyn, a, cel.DurationType)
	}
	declare(".reaches", boolean, list(a), dyn) // as they are once the edge's name has become a route; see walk.go
	declare(".reachable", list(a), list(a))
	declareOwnership(declare)
	declareBusinessDays(declare)
	return opts
}

// thenCall returns a macro that expands another, and calls a method on the result.
// So xs.sum(x, f) is xs.map(x, f).sum(), and xs.count(x, p) is xs.filter(x, p).size().
func thenCall(expand cel.MacroFactory, method string) cel.MacroFactory {
	return func(f cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
		list, err := expand(f, target, args)
		if err != nil {
			return nil, err
		}
		return f.NewMemberCall(method, list), nil
	}
}

// expandPick reads xs.pick(x, key, wanted) as a call with xs, their keys, and wanted.
func expandPick(f cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	const input = "@input"
	keys, err := parser.MakeMap(f, f.NewIdent(input), args[:2])
	if err != nil {
		return nil, err
	}
	call := f.NewCall(fnPick, f.NewIdent(input), keys, args[2])
	return f.NewComprehension(f.NewList(), unusedVariable, input, target, f.NewLiteral(types.False), f.NewIdent(input), call), nil
}
