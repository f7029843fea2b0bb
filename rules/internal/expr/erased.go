package expr

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An unknown names only its first cause. So the interpreter counts the erased values that an expression meets on its way.

// countErased returns a member's value, and counts it if it was erased, or if its items were.
func (r *Interpreter) countErased(v any) any {
	if isErased(v) {
		r.erasedMet++
	}
	return v
}

func isErased(v any) bool {
	switch v := v.(type) {
	case *unknown:
		return v.erased
	case []any:
		return len(v) > 0 && isErased(v[0]) // they have one type, so they go together
	case value.Erased:
		return true
	}
	return false
}

// noteErasureSince returns why an expression is unknown, or nil. It notes that if the count of erased values has grown.
func (r *Interpreter) noteErasureSince(count int, whyUnknown *storedv1.Value) *storedv1.Value {
	if whyUnknown != nil && r.erasedMet > count {
		r.dueToErasure = append(r.dueToErasure, whyUnknown)
	}
	return whyUnknown
}

// IsDueToErasure reports whether the condition or the clock that gave one of some reasons for being unknown met an erased value.
func (r *Interpreter) IsDueToErasure(whyUnknown ...*storedv1.Value) bool {
	return slices.ContainsFunc(r.dueToErasure, func(why *storedv1.Value) bool { return slices.Contains(whyUnknown, why) })
}
