package expr

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
)

// This file carries a list in doubt through loops, sums and sizes, as possible.go does a single value.

// A doubtfulItem is an item that a list may lack, or whose value is a [*possible], or both.
type doubtfulItem struct {
	value     any
	mayBeGone bool
}

// listInDoubt returns the list of a reading that has some members for sure, and no others but those of its doubt.
func listInDoubt(reading *graph.Reading, members []any) *partialList {
	list := &partialList{items: members, whyIncomplete: unknownReading(reading)}
	for _, member := range reading.Doubt().Members {
		list.doubtful = append(list.doubtful, doubtfulItem{member, true})
	}
	return list
}

// possibleItems returns all that a list may have, or reports false if that is not known.
func possibleItems(v any) (items []doubtfulItem, why *unknown, ok bool) {
	sure, isKnown := v.([]any)
	partial, _ := v.(*partialList)
	if !isKnown && (partial == nil || partial.doubtful == nil) {
		return nil, nil, false
	} else if !isKnown {
		sure, why = partial.items, partial.whyIncomplete
	}
	for _, item := range sure {
		items = append(items, doubtfulItem{value: item})
	}
	if !isKnown {
		items = append(items, partial.doubtful...)
	}
	return items, why, true
}

// overPossible returns a loop's finish that calls inDoubt where all that its list may have is known, and else finish.
func (l *loop) overPossible(finish func(*loop, *Interpreter) any, inDoubt func(*Interpreter, []doubtfulItem, *unknown) any) func(*loop, *Interpreter) any {
	return func(_ *loop, r *Interpreter) any {
		collection := l.collection.eval(r)
		if items, why, ok := possibleItems(collection); ok && l.secondSlot < 0 {
			return inDoubt(r, items, why)
		}
		plain := *l
		plain.collection.eval = func(*Interpreter) any { return collection }
		return finish(&plain, r)
	}
}

// collectPossible finishes "map" and "filter". why is that of the list's doubt, if it has one.
func (l *loop) collectPossible(r *Interpreter, items []doubtfulItem, why *unknown) any {
	out := &partialList{items: []any{}}
	for _, item := range items {
		if limit := r.spend(l.steps); limit != nil {
			return limit
		}
		r.variables[r.base+l.firstSlot] = item.value
		if l.filter != nil {
			test := l.filter.eval(r)
			if p, isInDoubt := test.(*possible); isInDoubt {
				item.mayBeGone, why = true, cmp.Or(why, p.why)
			} else if passes, failed := asBool(test); failed != nil {
				return failed.asCause()
			} else if !passes {
				continue
			}
		}
		item.value = l.body[0].eval(r)
		p, isInDoubt := item.value.(*possible)
		switch failed := unknownIn(item.value); {
		case isInDoubt:
			why = cmp.Or(why, p.why)
			out.doubtful = append(out.doubtful, item)
		case failed != nil:
			return failed.asCause()
		case item.mayBeGone:
			out.doubtful = append(out.doubtful, item)
		default:
			out.items = append(out.items, item.value)
		}
	}
	if out.doubtful == nil {
		return out.items
	}
	out.whyIncomplete = why.asCause()
	return out
}

// allOrExistsPossible finishes "all" and "exists". An item that the list may lack settles nothing.
func (l *loop) allOrExistsPossible(r *Interpreter, items []doubtfulItem, why *unknown, decisive bool) any {
	var open undecided
	for _, item := range items {
		if limit := r.spend(l.steps); limit != nil {
			return limit
		}
		r.variables[r.base+l.firstSlot] = item.value
		switch test := l.body[0].eval(r); {
		case test == any(decisive) && !item.mayBeGone:
			return decisive
		case test == any(decisive):
			open.add(&possible{values: []any{true, false}, why: why})
		default:
			open.add(test)
		}
	}
	return open.or(!decisive)
}

// undecided gathers the operands of an "and" or an "or" that are neither true nor false.
type undecided struct {
	first   *unknown
	inDoubt *possible // the first, so long as all are only in doubt
}

func (u *undecided) add(v any) {
	_, why := asBool(v)
	p, _ := v.(*possible)
	if why != nil && (u.first == nil || p == nil) {
		u.inDoubt = p
	}
	u.first = cmp.Or(u.first, why)
}

// or returns the result, given what it is if no operand was undecided.
func (u *undecided) or(known bool) any {
	if u.inDoubt != nil {
		return u.inDoubt
	}
	return orUnknown(known, u.first)
}

// sumOfPossible returns the range of the sum of a list in doubt.
func (r *Interpreter) sumOfPossible(items []doubtfulItem, why *unknown, zero any) any {
	if limit := r.spend(2 * len(items)); limit != nil {
		return limit
	}
	least, greatest := zero, zero
	for _, item := range items {
		values := []any{item.value}
		if p, isInDoubt := item.value.(*possible); isInDoubt {
			values = slices.Clone(p.values)
		}
		if item.mayBeGone {
			values = append(values, value.Zero(values[0]))
		}
		low, high, err := extremes(values)
		if err != nil {
			return why
		}
		least, greatest = add(least, low), add(greatest, high)
		if unknownIn(least) != nil || unknownIn(greatest) != nil {
			return why
		}
	}
	return anyOf([]any{least, greatest}, true, why)
}

// withListInDoubt returns a call of one argument that gives what f does where that is a list in doubt.
func (c *call) withListInDoubt(build builder, f func(r *Interpreter, items []doubtfulItem, why *unknown) any) code {
	if !c.args[0].mayBeInDoubt {
		return build(c)
	}
	list := c.args[0].eval
	c.args[0].eval = func(r *Interpreter) any { return r.operands[0] }
	out := build(c)
	eval := out.eval
	out.eval = func(r *Interpreter) any {
		v := list(r)
		if _, isPartial := v.(*partialList); isPartial {
			if items, why, ok := possibleItems(v); ok {
				return f(r, items, why)
			}
		}
		r.operands = []any{v}
		return eval(r)
	}
	return out
}

func sizeOfPossible(_ *Interpreter, items []doubtfulItem, why *unknown) any {
	sure := slices.DeleteFunc(slices.Clone(items), func(item doubtfulItem) bool { return item.mayBeGone })
	return anyOf([]any{int64(len(sure)), int64(len(items))}, true, why)
}
