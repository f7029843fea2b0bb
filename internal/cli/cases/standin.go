package cases

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/load/render"
)

// standIns are what a case has in place of personal values. Equal values get the same stand-in, and different
// values get different ones where the type has enough. So a rule that compares two values comes out as it did.
type standIns struct {
	keepPersonal bool
	numbers      map[string]int // by the real value, from 1
}

// yaml writes a JSON value as a case has it. f may be nil. personal says that some
// part of the value is; all of it is then replaced, unless f tells which part.
func (s *standIns) yaml(json string, f *schema.Field, personal bool) (*yaml.Node, error) {
	var t *schema.Type
	if f != nil {
		t = f.Type
		personal = f.Personal || personal && !f.HoldsPersonal()
	}
	return s.value(jsontext.NewDecoder(strings.NewReader(json)), f, t, personal)
}

func (s *standIns) value(in *jsontext.Decoder, f *schema.Field, t *schema.Type, personal bool) (*yaml.Node, error) {
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	n := render.FlowList(nil)
	switch token.Kind() {
	case 'n':
		return null(), nil
	case '{':
		n = render.Flow().Node
	case '[':
	default:
		return render.Scalar(s.text(token.String(), f, t, personal)), nil
	}
	for in.PeekKind() != '}' && in.PeekKind() != ']' {
		itemField, key := f, ""
		if n.Kind == yaml.MappingNode {
			if token, err = in.ReadToken(); err != nil {
				return nil, err
			}
			key = token.String()
			declared := t != nil && t.Field(key) != nil
			if declared {
				itemField = t.Field(key)
			}
			n.Content = append(n.Content, render.Scalar(s.text(key, nil, nil, personal && !declared)))
		}
		item, err := s.value(in, itemField, elementType(t, key), personal || itemField != nil && itemField.Personal)
		if err != nil {
			return nil, err
		}
		n.Content = append(n.Content, item)
	}
	_, err = in.ReadToken()
	return n, err
}

func (s *standIns) text(actual string, f *schema.Field, t *schema.Type, personal bool) string {
	if !personal || s.keepPersonal {
		return actual
	}
	if s.numbers[actual] == 0 {
		s.numbers[actual] = len(s.numbers) + 1
	}
	n, kind := s.numbers[actual], schema.String
	if t != nil {
		kind = t.Kind
	}
	switch kind {
	case schema.Bool:
		return "false"
	case schema.Int, schema.Decimal:
		return fmt.Sprint(n)
	case schema.Money:
		return fmt.Sprint(n, " ", actual[strings.LastIndex(actual, " ")+1:])
	case schema.Date:
		return value.Date(n).String()
	case schema.Timestamp:
		return value.Date(n).String() + "T00:00:00Z"
	case schema.Duration:
		return fmt.Sprint(n, "s")
	case schema.NodeRef: // ids are never personal
		return actual
	default:
		if f != nil && len(f.Enum) > 0 {
			return f.Enum[(n-1)%len(f.Enum)]
		}
		return fmt.Sprint("personal-", n)
	}
}
