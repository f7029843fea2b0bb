package expr

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxShownBytes is the length in bytes past which a value in a message is cut short.
const maxShownBytes = 2000

// EvalPlaceholder evaluates a placeholder of a message. The text is not whole if the value is unknown, erased in part, or cut short.
func (r *Interpreter) EvalPlaceholder(p *Program) (_ *storedv1.Value, isWhole bool) {
	v, why := evalAs[any](r, p)
	if why != nil {
		return &storedv1.Value{Text: "(unknown)"}, false
	}
	text := show(v)
	isWhole = len(text) < maxShownBytes && !strings.Contains(text, value.Text(value.Erased{}))
	return &storedv1.Value{Text: text, Personal: p.personal, FreeText: p.mayHoldFreeText(v)}, isWhole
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

// maxObligationBytes is the most bytes of JSON in an obligation's value.
const maxObligationBytes = 16 << 10

// Obligation compiles the value of an obligation.
func (s *Scope) Obligation(t *storedv1.Text) (*Program, error) {
	p, err := s.compileShown(wholeText(t))
	switch {
	case err != nil && s.isProse(t.GetText()):
		return nil, input.At(t.GetPlace(), `an obligation's value is an expression, so text needs quotes of its own; write '%s'`,
			strings.ReplaceAll(strconv.Quote(t.GetText()), "'", "''"))
	case err != nil:
		return nil, err
	case p.personal:
		return nil, input.At(t.GetPlace(),
			"an obligation may not be made from a personal value, since agents see it; name the field or the node instead")
	case !s.hasJSON(p.typ):
		return nil, input.At(t.GetPlace(), "an obligation's value cannot be of type %s; take one of its fields", typeName(p.typ))
	}
	p.takesAnyValue = true
	return p, nil
}

// isProse reports whether a text is plain words, and does not start with a name that an expression could use.
func (s *Scope) isProse(text string) bool {
	first := tokenPattern.FindString(text)
	_, issues := s.env.Parse(text)
	return !slices.Contains(s.names(), first) && (first == text || issues.Err() != nil && prosePattern.MatchString(text))
}

func (s *Scope) hasJSON(t *types.Type) bool {
	if t.Kind() == types.StructKind {
		return s.objects.of(t).nodes != nil || t.IsExactType(moneyType) || t.IsExactType(dateType) ||
			strings.HasPrefix(t.TypeName(), "record:") || strings.HasPrefix(t.TypeName(), "args:")
	}
	return !slices.ContainsFunc(t.Parameters(), func(inner *types.Type) bool { return !s.hasJSON(inner) })
}

// EvalObligation evaluates an obligation's value, as JSON, or says why it is unknown.
func (r *Interpreter) EvalObligation(p *Program) (result, whyUnknown *storedv1.Value) {
	v, why := evalAs[any](r, p)
	if why = cmp.Or(why, checkBooked(v)); why != nil {
		return nil, why.toStored(p)
	}
	room := maxObligationBytes
	json := value.JSON(plainValue(v, &room))
	if room < 0 || len(json) > maxObligationBytes {
		return nil, unknownf("an obligation's value is larger than %d bytes", maxObligationBytes).toStored(p)
	}
	return &storedv1.Value{Text: json, FreeText: p.mayHoldFreeText(v)}, nil
}

// plainValue returns a value with ids in place of its nodes, and null for none. It stops once it has used up room, in bytes.
func plainValue(v any, room *int) any {
	all := func(items []any) []any {
		plain := make([]any, len(items))
		for i, item := range items {
			plain[i] = plainValue(item, room)
		}
		return plain
	}
	*room -= 1 + len(refOf(v))
	if *room < 0 || v == nil {
		return value.Null{}
	}
	switch v := v.(type) {
	case string:
		*room -= len(v)
	case optional:
		return plainValue(v.value, room)
	case []any:
		return all(v)
	case *value.Map:
		return &value.Map{Keys: all(v.Keys), Values: all(v.Values)}
	}
	return keyOf(v)
}
