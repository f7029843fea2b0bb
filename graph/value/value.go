// Package value holds the values that facts, arguments and rules share. There
// are no binary floats among them. Which value a field may hold is left to the schema.
//
// A value is a string, bool, int64, [*Decimal], [Money], [Date], [time.Time] in
// UTC, [time.Duration], [Ref], []any, [*Map], [Null] or [Erased]. None is ever modified.
package value

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A Ref names a node, as in "Order/1001".
type Ref string

// Type returns the node's type.
func (r Ref) Type() string {
	if i := strings.IndexByte(string(r), '/'); i >= 0 {
		return string(r[:i])
	}
	return string(r)
}

// ID returns the node's id without its type.
func (r Ref) ID() string {
	_, id, _ := strings.Cut(string(r), "/")
	return id
}

// Null is the statement that there is no value.
type Null struct{}

// Erased is in the place where a personal value was.
type Erased struct{}

// A Map is a map or a record. Its keys are sorted, so that it reads the same every time.
type Map struct{ Keys, Values []any }

// NewMap sorts keys, which must all compare, along with their values. A repeated key is an error.
func NewMap(keys, values []any) (*Map, error) {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	var err error
	slices.SortFunc(order, func(i, j int) int {
		c, e := Compare(keys[i], keys[j])
		if e == nil && c == 0 && i != j {
			e = errors.New("a map cannot have the same key twice")
		}
		err = cmp.Or(err, e)
		return c
	})
	m := &Map{Keys: make([]any, len(keys)), Values: make([]any, len(keys))}
	for to, from := range order {
		m.Keys[to], m.Values[to] = keys[from], values[from]
	}
	return m, err
}

// Get returns the value of a key, or nil.
func (m *Map) Get(key any) (any, error) {
	var err error
	i, found := slices.BinarySearchFunc(m.Keys, key, func(a, b any) int {
		c, e := Compare(a, b)
		err = cmp.Or(err, e)
		return c
	})
	if !found || err != nil {
		return nil, err
	}
	return m.Values[i], nil
}

// Field returns the value of a record's field, or nil.
func (m *Map) Field(name string) any {
	for i, key := range m.Keys {
		if key == name {
			return m.Values[i]
		}
	}
	return nil
}

// ErrUnordered is the error of comparing values that have no order between them.
var ErrUnordered = errors.New("these values cannot be compared")

// Compare orders two values of one type. Ints compare with decimals; two currencies are an error.
func Compare(a, b any) (int, error) {
	switch a := a.(type) {
	case string:
		return compareAs(a, b, strings.Compare)
	case Ref:
		return compareAs(a, b, cmp.Compare[Ref])
	case Date:
		return compareAs(a, b, cmp.Compare[Date])
	case time.Duration:
		return compareAs(a, b, cmp.Compare[time.Duration])
	case time.Time:
		return compareAs(a, b, time.Time.Compare)
	case bool:
		return compareAs(a, b, func(x, y bool) int { return strings.Compare(strconv.FormatBool(x), strconv.FormatBool(y)) })
	case int64:
		if b, ok := b.(*Decimal); ok {
			return FromInt(a).Cmp(b), nil
		}
		return compareAs(a, b, cmp.Compare[int64])
	case *Decimal:
		if b, ok := b.(int64); ok {
			return a.Cmp(FromInt(b)), nil
		}
		return compareAs(a, b, (*Decimal).Cmp)
	case Money:
		if b, ok := b.(Money); ok {
			_, err := a.CommonCurrency(b)
			return a.Amount.Cmp(b.Amount), err
		}
	}
	return 0, ErrUnordered
}

func compareAs[T any](a T, b any, compare func(T, T) int) (int, error) {
	if b, ok := b.(T); ok {
		return compare(a, b), nil
	}
	return 0, ErrUnordered
}

// Same reports whether two sources say the same thing. Amounts in two currencies do not.
func Same(a, b any) bool {
	switch a := a.(type) {
	case Null:
		return b == Null{}
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Same)
	case *Map:
		b, ok := b.(*Map)
		return ok && Same(a.Keys, b.Keys) && Same(a.Values, b.Values)
	}
	c, err := Compare(a, b)
	return c == 0 && err == nil
}

// MayBeSame is [Same], where any part of a that was erased is taken to be as in b.
func MayBeSame(a, b any) bool {
	switch a := a.(type) {
	case Erased:
		return true
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, MayBeSame)
	case *Map:
		b, ok := b.(*Map)
		return ok && Same(a.Keys, b.Keys) && MayBeSame(a.Values, b.Values)
	}
	return Same(a, b)
}

// Text returns a value as people read it: a list or a map as JSON, and anything else bare.
func Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case Ref:
		return string(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case Money, Date, *Decimal:
		return v.(fmt.Stringer).String()
	case Null:
		return "null"
	case Erased:
		return "(erased)"
	case []any, *Map:
		return JSON(v)
	}
	return fmt.Sprint(v)
}

// JSON returns a value in the form that facts and arguments give it.
func JSON(v any) string { return string(AppendJSON(nil, v)) }

// AppendJSON appends what [JSON] returns.
func AppendJSON(b []byte, v any) []byte {
	switch v := v.(type) {
	case bool, int64, Null:
		return append(b, Text(v)...)
	case Erased:
		return append(b, "null"...)
	case []any:
		b = append(b, '[')
		for i, item := range v {
			if i > 0 {
				b = append(b, ',')
			}
			b = AppendJSON(b, item)
		}
		return append(b, ']')
	case *Map:
		b = append(b, '{')
		for i, key := range v.Keys {
			if i > 0 {
				b = append(b, ',')
			}
			b = AppendJSON(append(AppendJSON(b, Text(key)), ':'), v.Values[i])
		}
		return append(b, '}')
	}
	b, _ = jsontext.AppendQuote(b, Text(v)) // it replaces text that is not UTF-8
	return b
}
