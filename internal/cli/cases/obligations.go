package cases

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/input"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// obligations are all that an ALLOW should come with.
type obligations struct {
	isChecked bool
	texts     []string // each "name: value", sorted
}

// parseObligations takes a mapping, or a list of them where a name repeats.
func parseObligations(list input.Node) obligations {
	o := obligations{isChecked: list.IsSet()}
	for _, n := range list.List() {
		for name, v := range n.Entries() {
			o.texts = append(o.texts, obligationText(name.String(), toJSON(v, nil)))
		}
	}
	slices.Sort(o.texts)
	return o
}

// mismatch says how a response's obligations differ from those expected, or returns "".
func (o obligations) mismatch(got []*preceptv1.Obligation) string {
	texts := make([]string, len(got))
	for i, g := range got {
		texts[i] = obligationText(g.GetName(), g.GetValueJson())
	}
	slices.Sort(texts)
	if !o.isChecked || slices.Equal(texts, o.texts) {
		return ""
	}
	return fmt.Sprintf("expected the obligations {%s}, got {%s}", strings.Join(o.texts, ", "), strings.Join(texts, ", "))
}

// obligationText writes an obligation with its keys sorted and each scalar as a string, since no schema gives the types of its value.
func obligationText(name, valueJSON string) string {
	var b strings.Builder
	in, out := jsontext.NewDecoder(strings.NewReader(valueJSON)), jsontext.NewEncoder(&b)
	for token, err := in.ReadToken(); err == nil; token, err = in.ReadToken() {
		if strings.ContainsRune("0tf", rune(token.Kind())) {
			token = jsontext.String(token.String())
		}
		if out.WriteToken(token) != nil {
			break
		}
	}
	text := jsontext.Value(b.String())
	if text.Canonicalize() != nil {
		return name + ": " + valueJSON
	}
	return name + ": " + string(text)
}
