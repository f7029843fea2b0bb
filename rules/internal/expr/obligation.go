package expr

import (
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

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

// Obligation evaluates an obligation's value, as JSON, or says why it is unknown.
func (r *Run) Obligation(p *Program) (result, whyUnknown *storedv1.Value) {
	v, u := evalAs[any](r, p)
	if u != nil {
		return nil, u.toStored(p)
	}
	room := maxObligationBytes
	json := value.JSON(plainValue(v, &room))
	if room < 0 || len(json) > maxObligationBytes {
		return nil, unknownf("an obligation's value is larger than %d bytes", maxObligationBytes).toStored(p)
	}
	return &storedv1.Value{Text: json, Erasable: p.mayHoldFreeText(v)}, nil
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
