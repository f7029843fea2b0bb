package expr

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"cel.dev/cel-go/common/ast"

	"github.com/precept-graph/precept/graph/value"
)

// listFunctions returns the functions that compare a list's items. cel-go's own would
// swallow an error, such as two currencies, and count no steps.
func listFunctions() map[string]builder {
	bothWays := func(f func(r *Interpreter, a, b []any) any) builder {
		return binary(func(r *Interpreter, a, b []any) any {
			if v := f(r, a, b); v != any(true) {
				return v
			}
			return f(r, b, a)
		})
	}
	contains := func(r *Interpreter, a, b []any) any { return r.includes(a, b, false) }
	containsEach := func(r *Interpreter, a, b []any) any { return r.includes(a, b, true) }
	return map[string]builder{
		"size":                 buildSize,
		"distinct":             unary((*Interpreter).distinct),
		"sort":                 unary(func(r *Interpreter, items []any) any { return r.sort(items, items) }),
		fnSortBy:               binary((*Interpreter).sort),
		fnLeast:                leastOrGreatest(-1),
		fnGreatest:             leastOrGreatest(1),
		fnPick:                 strict(pick),
		"sets.contains":        binary(contains),
		"sets.equivalent":      bothWays(contains),
		"sets.intersects":      binary((*Interpreter).intersects),
		"multisets.contains":   binary(containsEach),
		"multisets.equivalent": bothWays(containsEach),
	}
}

// itemsOf returns the known items of a list, or a map's keys. If there may be others, it says why.
func itemsOf(v any) ([]any, *unknown) {
	switch v := v.(type) {
	case []any:
		return v, nil
	case *value.Map:
		return v.Keys, nil
	case *partialList:
		return v.items, v.whyIncomplete
	case *unknown:
		return nil, v
	}
	return nil, wrongType(v)
}

// listOf returns items as a list. That is a [partialList] if rest gives a reason why there may be more.
func listOf(items []any, rest *unknown) any {
	if rest != nil {
		return &partialList{items: items, whyIncomplete: rest.asCause()}
	}
	return items
}

func concatenation(c *call) code {
	left, right := c.args[0].eval, c.args[1].eval
	return combine(func(r *Interpreter) any {
		a, moreA := itemsOf(left(r))
		b, moreB := itemsOf(right(r))
		if why := r.spend(len(a) + len(b)); why != nil {
			return why
		}
		return listOf(slices.Concat(a, b), cmp.Or(moreA, moreB))
	}, c.args...)
}

func size(_ *Interpreter, v any) any {
	if s, ok := v.(string); ok {
		return int64(utf8.RuneCountInString(s))
	}
	items, why := itemsOf(v)
	return orUnknown(int64(len(items)), why)
}

// includes reports whether a has each item of b. If asOften is set, a must have it at least as often as b does.
func (r *Interpreter) includes(a, b []any, asOften bool) any {
	all := true
	for _, item := range b {
		have, why := r.occurrences(a, item)
		need := 1
		if asOften && why == nil {
			need, why = r.occurrences(b, item)
		}
		if why != nil {
			return why
		}
		all = all && have >= need
	}
	return all
}

func (r *Interpreter) intersects(a, b []any) any {
	shared := 0
	for _, item := range b {
		n, why := r.occurrences(a, item)
		if why != nil {
			return why
		}
		shared += n
	}
	return shared > 0
}

func (r *Interpreter) distinct(items []any) any {
	kept := []any{}
	for _, item := range items {
		n, why := r.occurrences(kept, item)
		if why != nil {
			return why
		}
		if n == 0 {
			kept = append(kept, item)
		}
	}
	return kept
}

func (r *Interpreter) sort(items, keys []any) any {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	var failed *unknown
	slices.SortStableFunc(order, func(i, j int) (c int) {
		if failed == nil {
			c, failed = r.compare(keys[i], keys[j])
			failed = cmp.Or(failed, r.spend(1))
		}
		return c
	})
	if failed = cmp.Or(failed, checkOneCurrency(keys)); failed != nil {
		return failed
	}
	sorted := make([]any, len(items))
	for to, from := range order {
		sorted[to] = items[from]
	}
	return sorted
}

// checkOneCurrency returns an unknown if the items are in two currencies. Comparing neighbours may not
// find that out, since an empty sum, which has no currency, may lie between them.
func checkOneCurrency(items []any) *unknown {
	var seen value.Money
	for _, item := range items {
		m, _ := item.(value.Money)
		var err error
		if seen.Currency, err = seen.CommonCurrency(m); err != nil {
			return &unknown{message: err.Error()}
		}
	}
	return nil
}

func leastOrGreatest(sign int) builder {
	return strict(func(r *Interpreter, items []any) any {
		if list, ok := items[0].([]any); ok {
			items = list
		}
		if len(items) == 0 {
			return unknownf("an empty list has no least or greatest item")
		}
		best := items[0]
		for _, item := range items {
			c, why := r.compare(item, best)
			if why = cmp.Or(why, r.spend(1)); why != nil {
				return why
			}
			if c == sign {
				best = item
			}
		}
		return orUnknown(best, checkOneCurrency(items))
	})
}

// pick takes, for each wanted key in turn, the first item with that key that is not yet taken.
func pick(r *Interpreter, args []any) any {
	items, _ := args[0].([]any)
	keys, _ := args[1].([]any)
	wanted, ok := args[2].([]any)
	if !ok {
		return wrongType(args...)
	}
	picked, taken := []any{}, make([]bool, len(items))
	for _, want := range wanted {
		found := false
		for i, key := range keys {
			same, why := r.equal(key, want) // even once it is found, so that no key can hide an error
			if why != nil {
				return why
			}
			if same && !taken[i] && !found {
				picked = append(picked, items[i])
				taken[i], found = true, true
			}
		}
	}
	return picked
}

// compileList compiles [a, ?b].
func (ec *exprCompiler) compileList(e ast.ListExpr) code {
	return strictOrConstant(ec.compileAll(e.Elements()...), func(_ *Interpreter, values []any) any {
		kept := values[:0]
		for i, v := range values {
			if v = unwrapIf(v, slices.Contains(e.OptionalIndices(), int32(i))); v != nil {
				kept = append(kept, v)
			}
		}
		return kept
	})
}

// compileMap compiles {k: v, ?l: w}.
func (ec *exprCompiler) compileMap(e ast.MapExpr) code {
	var parts []ast.Expr
	for _, entry := range e.Entries() {
		parts = append(parts, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
	}
	compiled := ec.compileAll(parts...)
	out := strictOrConstant(compiled, func(_ *Interpreter, pairs []any) any {
		var keys, values []any
		for i, entry := range e.Entries() {
			if v := unwrapIf(pairs[2*i+1], entry.AsMapEntry().IsOptional()); v != nil {
				keys, values = append(keys, keyOf(pairs[2*i])), append(values, v)
			}
		}
		return valueOrUnknown(value.NewMap(keys, values))
	})
	out.hasPlainKeys = true
	for pair := range slices.Chunk(compiled, 2) {
		out.hasPlainKeys = out.hasPlainKeys && !pair[0].fromFreeText
	}
	return out
}

// unwrapIf returns an optional's value, or nil for none, if the item was marked with "?".
func unwrapIf(v any, marked bool) any {
	if o, ok := v.(optional); ok && marked {
		return o.value
	}
	return v
}
