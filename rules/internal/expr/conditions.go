package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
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
			var open undecided
			for i := range terms {
				v := terms[i].eval(r)
				if b, isKnown := v.(bool); !isKnown {
					open.add(v)
				} else if b == decisive {
					return decisive
				}
			}
			return open.or(!decisive)
		}, terms...)
	}
}

func buildConditional(c *call) code {
	test, then, otherwise := c.args[0].eval, c.args[1].eval, c.args[2].eval
	return combine(func(r *Interpreter) any {
		v := test(r)
		_, isInDoubt := v.(*possible)
		switch b, why := asBool(v); {
		case isInDoubt:
			return anyOf([]any{then(r), otherwise(r)}, false, why)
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

func comparisonFunctions() map[string]builder {
	ordering := func(holds func(int) bool) builder {
		return binary(func(r *Interpreter, a, b any) any {
			c, why := r.compare(a, b)
			return orUnknown(holds(c), why)
		})
	}
	return map[string]builder{
		operators.Less:          ordering(func(c int) bool { return c < 0 }),
		operators.LessEquals:    ordering(func(c int) bool { return c <= 0 }),
		operators.Greater:       ordering(func(c int) bool { return c > 0 }),
		operators.GreaterEquals: ordering(func(c int) bool { return c >= 0 }),
		fnEquals:                buildEquals(true),
		fnNotEquals:             buildEquals(false),
		fnIn:                    buildIn,
	}
}

// compare returns -1, 0 or 1 as a is less than, equal to or greater than b. Nodes compare by id.
func (r *Interpreter) compare(a, b any) (int, *unknown) {
	r.countText(a)
	if ref := refOf(a); ref != "" && refOf(b) != "" {
		return cmp.Compare(ref, refOf(b)), nil
	}
	c, err := value.Compare(a, b)
	if errors.Is(err, value.ErrUnordered) {
		return 0, wrongType(a, b)
	} else if err != nil {
		return 0, &unknown{message: err.Error()}
	}
	return c, nil
}

// equal compares two values. An error in any part, such as two currencies, is the result of the whole.
func (r *Interpreter) equal(a, b any) (bool, *unknown) {
	if why := r.spend(1); why != nil {
		return false, why
	}
	if erased := any(value.Erased{}); a == erased || b == erased {
		return false, wrongType(erased)
	}
	if null := any(value.Null{}); a == nil || b == nil || a == null || b == null {
		return a == b, nil
	}
	switch a := a.(type) {
	case optional:
		if b, ok := b.(optional); ok {
			return r.equal(a.value, b.value)
		}
	case []any:
		if b, ok := b.([]any); ok {
			return r.equalItems(a, b)
		}
	case *value.Map:
		if b, ok := b.(*value.Map); ok {
			if same, why := r.equalItems(a.Keys, b.Keys); !same || why != nil {
				return false, why
			}
			return r.equalItems(a.Values, b.Values)
		}
	case *graph.Prior:
		if b, ok := b.(*graph.Prior); ok {
			return a.ID() == b.ID(), nil
		}
	case *graph.Edge:
		if b, ok := b.(*graph.Edge); ok {
			return a.From.Ref == b.From.Ref && a.To.Ref == b.To.Ref && a.Key() == b.Key(), nil
		}
	}
	c, why := r.compare(a, b)
	return c == 0 && why == nil, why
}

func (r *Interpreter) equalItems(a, b []any) (bool, *unknown) {
	all := len(a) == len(b)
	for i := range min(len(a), len(b)) {
		same, why := r.equal(a[i], b[i])
		if why != nil {
			return false, why
		}
		all = all && same
	}
	return all, nil
}

// occurrences counts the items that equal v. It looks at all, so that none can hide an error.
func (r *Interpreter) occurrences(items []any, v any) (int, *unknown) {
	n := 0
	for _, item := range items {
		same, why := r.equal(v, item)
		if why != nil {
			return 0, why
		}
		if same {
			n++
		}
	}
	return n, nil
}

func buildEquals(want bool) builder {
	build := binary(func(r *Interpreter, a, b any) any {
		same, why := r.equal(a, b)
		return orUnknown(same == want, why)
	})
	return func(c *call) code {
		a, b := c.args[0], c.args[1]
		c.checkComparable(a, b)
		checkPossibleText(a, b.constant)
		checkPossibleText(b, a.constant)
		return build(c)
	}
}

// buildIn builds "in". An item that is known to be in an incomplete list is in it.
func buildIn(c *call) code {
	needle, haystack := c.args[0], c.args[1]
	if k := haystack.typ.Kind(); k != types.ListKind && k != types.MapKind {
		failf(`"in" needs a list or a map on its right, not %s; for text, use contains`, typeName(haystack.typ))
	}
	c.checkComparable(needle, code{typ: haystack.typ.Parameters()[0]})
	checkPossibleText(needle, haystack.constant)
	if haystack.typ.Kind() == types.ListKind {
		checkPossibleText(haystack, needle.constant)
	}
	return combine(func(r *Interpreter) any {
		v := needle.eval(r)
		if why := unknownIn(v); why != nil {
			return why
		}
		items, rest := itemsOf(haystack.eval(r))
		n, why := r.occurrences(items, v)
		if why == nil && n == 0 {
			why = rest
		}
		return orUnknown(n > 0, why)
	}, c.args...)
}

// checkComparable refuses a comparison that could never be true.
func (c *call) checkComparable(a, b code) {
	if b.typ.Kind() == types.NullTypeKind {
		a, b = b, a
	}
	switch null := a.typ.Kind() == types.NullTypeKind; {
	case null && (b.field == nil || !b.field.Nullable || isOptional(b.typ)):
		failf("only a nullable argument is ever null; test an optional field with has(), and an optional with .hasValue()")
	case null || c.comparable(a.typ, b.typ):
		return
	}
	written := fmt.Sprintf("%s and %s", typeName(a.typ), typeName(b.typ))
	hint := conversionAdvice(fnEquals, written)
	if (c.objects.of(a.typ).nodes == nil) != (c.objects.of(b.typ).nodes == nil) && hint == "" {
		hint = "; compare the node's .id"
	}
	failf("%s cannot be compared%s", written, hint)
}

func (c *call) comparable(a, b *types.Type) bool {
	numeric := func(t *types.Type) bool { return t.Kind() == types.IntKind || t.IsExactType(decimalType) }
	x, y := c.objects.of(a).nodes, c.objects.of(b).nodes
	switch {
	case a.Kind() == types.DynKind || b.Kind() == types.DynKind || numeric(a) && numeric(b):
		return true
	case x != nil && y != nil:
		return slices.ContainsFunc(x.Nodes, func(n *schema.Node) bool { return y.Admits(n.Name) })
	}
	return a.TypeName() == b.TypeName() && slices.EqualFunc(a.Parameters(), b.Parameters(), c.comparable)
}

// checkPossibleText refuses a constant text that c can never equal, since a misspelt one would make "!=" always true.
func checkPossibleText(c code, written any) {
	switch written := written.(type) {
	case string:
		if c.checkText != nil {
			c.checkText(written)
		} else if c.field != nil && len(c.field.Enum) > 0 {
			enumCheck(c.field.Name, c.field.Enum)(written)
		}
	case []any:
		for _, item := range written {
			checkPossibleText(c, item)
		}
	}
}

// enumCheck returns a check that refuses any text but those listed.
func enumCheck(name string, texts []string) func(string) {
	return func(text string) {
		if !slices.Contains(texts, text) {
			failf("%s is never %s%s", name, input.Quote(text), input.Hint(text, texts))
		}
	}
}
