package cases

import (
	"regexp"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// toJSON writes a YAML value as the JSON that a type calls for, keeping each
// scalar's text. What does not fit, or has no type (t is nil), is written as
// strings, so that it is the tenant that refuses it.
func toJSON(n input.Node, t *schema.Type) string {
	switch {
	case n.IsMap():
		return object(members(n, func(key string, v input.Node) string { return toJSON(v, elementType(t, key)) }))
	case n.IsList():
		var items []string
		for _, item := range n.List() {
			items = append(items, toJSON(item, elementType(t, "")))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	text := n.String()
	switch lower := strings.ToLower(text); {
	case !n.IsSet() && text == "":
		n.Errorf(`this has no value; write null for none, and quote a value that starts with "#"`)
		return "null"
	case !n.IsSet():
		return "null"
	case t == nil || n.Quoted():
	case t.Kind == schema.Bool && (lower == "true" || lower == "false"):
		return lower
	case (t.Kind == schema.Int || t.Kind == schema.Decimal) && jsonNumber.MatchString(text):
		return text
	}
	return value.JSON(text)
}

// elementType returns the type of a record's field, or of a list's or a map's items, or nil.
func elementType(t *schema.Type, key string) *schema.Type {
	if t == nil {
		return nil
	}
	if f := t.Field(key); f != nil {
		return f.Type
	}
	return t.Elem
}

// members returns a mapping's entries as those of a JSON object.
func members(n input.Node, write func(key string, v input.Node) string) []string {
	var all []string
	for key, v := range n.Entries() {
		all = append(all, value.JSON(key.String())+":"+write(key.String(), v))
	}
	return all
}

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }
