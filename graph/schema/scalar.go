package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

func (d *decoder) number(t *Type, f *Field, text string) (any, error) {
	n, err := value.ParseNumber(text)
	if err != nil {
		return nil, err
	}
	if t.Kind == Decimal {
		return n, d.checkSign(f, n)
	}
	i, ok := n.Int()
	if !ok {
		return nil, fmt.Errorf("%s is not a whole number that fits 64 bits", text)
	}
	return i, nil
}

func (d *decoder) text(t *Type, f *Field, text string) (any, error) {
	switch t.Kind {
	case Decimal:
		n, err := value.ParseDecimal(text)
		if err != nil {
			return nil, err
		}
		return n, d.checkSign(f, n)
	case Money:
		if d.origin >= fromStore {
			return value.ParseStoredMoney(text)
		}
		m, err := value.ParseMoney(text)
		if err != nil {
			return nil, err
		}
		return m, d.checkSign(f, m.Amount)
	case Date:
		return value.ParseDate(text)
	case Timestamp:
		return value.ParseTimestamp(text)
	case Duration:
		return value.ParseDuration(text)
	case NodeRef:
		ref, err := d.schema.ParseRef(text, t)
		if err == nil && d.origin == fromFact {
			err = CheckNoInvisibleChars(text)
		}
		if d.origin == fromArgument {
			d.refs = append(d.refs, ref)
		}
		return ref, err
	default:
		if len(f.Enum) > 0 && d.origin < fromStore && !slices.Contains(f.Enum, text) {
			return nil, fmt.Errorf("%s is not in its enum%s", input.Quote(text), input.Hint(text, f.Enum))
		}
		return text, nil
	}
}

func (d *decoder) checkSign(f *Field, n *value.Decimal) error {
	if d.origin == fromArgument && !f.Signed && n.Sign() < 0 {
		return errors.New("it may not be negative")
	}
	return nil
}

// describe says how to write a value of a type.
func describe(t *Type) string {
	switch t.Kind {
	case Bool:
		return "true or false"
	case Int:
		return "a whole number, without quotes"
	case Decimal:
		return `a decimal, such as "1234.50"`
	case Money:
		return `money, such as "1234.50 EUR"`
	case Date:
		return `a date, such as "2026-01-31"`
	case Timestamp:
		return `a timestamp with its offset, such as "2026-03-01T10:00:00Z"`
	case Duration:
		return `a duration, such as "24h"`
	case List, Map:
		return "a " + t.Name
	case Record:
		return "an object with the fields " + strings.Join(t.fieldNames(), ", ")
	case NodeRef:
		return "the id of a node of type " + t.Name + ", in quotes"
	default:
		return "a string"
	}
}
