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
	checked bool
	duties  []string // each "name: value", sorted
}

// parseObligations takes a mapping, or a list of them where a name repeats.
func parseObligations(list input.Node) obligations {
	o := obligations{checked: list.Set()}
	for _, n := range list.List() {
		for name, v := range n.Entries() {
			o.duties = append(o.duties, duty(name.String(), toJSON(v, nil)))
		}
	}
	slices.Sort(o.duties)
	return o
}

// judge says how an answer's obligations differ, or returns "".
func (o obligations) judge(got []*preceptv1.Obligation) string {
	duties := make([]string, len(got))
	for i, g := range got {
		duties[i] = duty(g.GetName(), g.GetValueJson())
	}
	slices.Sort(duties)
	if !o.checked || slices.Equal(duties, o.duties) {
		return ""
	}
	return fmt.Sprintf("expected the obligations {%s}, got {%s}", strings.Join(o.duties, ", "), strings.Join(duties, ", "))
}

// duty writes an obligation with its keys in order and each scalar as a string, since no schema says what a case's scalars are.
func duty(name, valueJSON string) string {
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
