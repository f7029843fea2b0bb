package schema

import "github.com/precept-graph/precept/graph/value"

// Public returns arguments as JSON, with null in place of each personal part.
func (a *Action) Public(args *value.Map) string { return value.JSON(redact(a.Args, args)) }

func redact(t *Type, v any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = redact(t.Elem, item)
		}
		return items
	case *value.Map:
		m := &value.Map{Keys: v.Keys, Values: make([]any, len(v.Values))}
		for i, key := range v.Keys {
			if t.Kind == Map {
				m.Values[i] = redact(t.Elem, v.Values[i])
			} else if f := t.Field(value.Text(key)); f.Personal {
				m.Values[i] = value.Erased{}
			} else {
				m.Values[i] = redact(f.Type, v.Values[i])
			}
		}
		return m
	}
	return v
}
