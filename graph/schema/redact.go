package schema

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
)

// erasedText stands for free text in what outlives an erasure. Null would not do, since an argument may be null.
const erasedText = "(erased)"

// Public returns arguments as JSON, with null in place of each personal part.
func (a *Action) Public(args *value.Map) string {
	var r redactor
	return value.JSON(r.redact(a.Args, args))
}

// AfterErasure returns what outlives the erasure of some arguments: [Action.Public] without
// the free text. It reports whether there was any.
func (a *Action) AfterErasure(args *value.Map) (json string, hadText bool) {
	r := redactor{dropsText: true}
	return value.JSON(r.redact(a.Args, args)), r.droppedText
}

// HoldsText reports whether the field's value, or any part of it, is free text.
func (f *Field) HoldsText() bool { return f.isText() || f.Type.HoldsText() }

// HoldsText reports whether some field within a value of the type is free text.
func (t *Type) HoldsText() bool { return slices.ContainsFunc(t.Leaf().Fields, (*Field).HoldsText) }

// isText reports whether a field is free text: strings that no enum limits, or a map, whose keys can be anything.
func (f *Field) isText() bool {
	t := f.Type
	for t.Kind == List {
		t = t.Elem
	}
	return t.Kind == Map || t.Kind == String && len(f.Enum) == 0
}

type redactor struct{ dropsText, droppedText bool }

func (r *redactor) redact(t *Type, v any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = r.redact(t.Elem, item)
		}
		return items
	case *value.Map:
		m := &value.Map{Keys: v.Keys, Values: make([]any, len(v.Values))}
		for i, key := range v.Keys {
			if t.Kind == Map {
				m.Values[i] = r.redact(t.Elem, v.Values[i])
			} else {
				m.Values[i] = r.field(t.Field(value.Text(key)), v.Values[i])
			}
		}
		return m
	}
	return v
}

func (r *redactor) field(f *Field, v any) any {
	switch {
	case f.Personal:
		return value.Erased{}
	case r.dropsText && f.isText() && !isEmpty(v):
		r.droppedText = true
		return erasedText
	}
	return r.redact(f.Type, v)
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case string:
		return v == ""
	case []any:
		return len(v) == 0
	case *value.Map:
		return len(v.Keys) == 0
	}
	return true // null, or erased
}
