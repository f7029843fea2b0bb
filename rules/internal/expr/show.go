package expr

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxShownBytes is the length in bytes past which a value in a message is cut short.
const maxShownBytes = 2000

// Show evaluates a placeholder of a message.
func (r *Run) Show(p *Program) *storedv1.Value {
	v, u := evalAs[any](r, p)
	if u != nil {
		return &storedv1.Value{Text: "(unknown)"}
	}
	return &storedv1.Value{Text: show(v), Personal: p.personal, Erasable: p.mayHoldFreeText(v)}
}

// mayHoldFreeText reports whether v may hold free text from the arguments. A record always may, since it has all its fields.
func (p *Program) mayHoldFreeText(v any) bool {
	switch v := v.(type) {
	case string:
		return p.fromFreeText
	case optional:
		return p.mayHoldFreeText(v.value)
	case []any:
		return slices.ContainsFunc(v, p.mayHoldFreeText)
	case *value.Map:
		return true
	}
	return false
}

func show(v any) string {
	var b strings.Builder
	writeValue(&b, v)
	return shorten(b.String())
}

func shorten(s string) string {
	if len(s) > maxShownBytes {
		s = s[:maxShownBytes] + "…"
	}
	return strings.ToValidUTF8(s, "")
}

func writeValue(b *strings.Builder, v any) {
	each := func(open, end string, n int, item func(int)) {
		b.WriteString(open)
		for i := 0; i < n && b.Len() <= maxShownBytes; i++ {
			if i > 0 {
				b.WriteString(", ")
			}
			item(i)
		}
		b.WriteString(end)
	}
	switch v := v.(type) {
	case nil:
		b.WriteString("none")
	case string:
		b.WriteString(v[:min(len(v), maxShownBytes+1)])
	case optional:
		writeValue(b, v.value)
	case []any:
		each("[", "]", len(v), func(i int) { writeValue(b, v[i]) })
	case *value.Map:
		each("{", "}", len(v.Keys), func(i int) {
			writeValue(b, v.Keys[i])
			b.WriteString(": ")
			writeValue(b, v.Values[i])
		})
	case *graph.Node:
		b.WriteString(string(v.Ref))
	case *graph.Edge:
		b.WriteString(string(v.From.Ref) + " " + v.Kind.Name + " " + string(v.To.Ref))
	case *graph.Prior:
		b.WriteString(v.ID())
	case *graph.Reading:
		b.WriteString(string(v.Node.Ref) + "." + v.Field.Name)
	default:
		b.WriteString(value.Text(v))
	}
}

// whyUnusable finishes "it is …" for a value that an operation cannot take. After type
// checking, that is nearly always a null or an erased value.
func whyUnusable(v any) string {
	switch v.(type) {
	case value.Null:
		return "null; compare it with null first"
	case value.Erased:
		return "erased"
	}
	return "of the wrong type"
}

func wrongType(values ...any) *unknown {
	for _, v := range values {
		if v == any(value.Null{}) || v == any(value.Erased{}) {
			return unknownf("a value is %s", whyUnusable(v))
		}
	}
	return unknownf("a value is %s", whyUnusable(nil))
}
