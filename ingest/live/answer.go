package live

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/internal/base/input"
)

var (
	errTooManyRows = fmt.Errorf("the answer has over %d rows; read fewer, or read their total", MaxRows)
	errTooLarge    = fmt.Errorf("the answer is over %d MiB; read fewer rows or columns", MaxAnswerBytes>>20)
	errNotUTF8     = errors.New("a value is not valid UTF-8; convert it in the query")
)

// An answer collects the rows of one query, within the limits. The zero value has none.
type answer struct {
	rows [][]byte
	size int
}

// add keeps a row, which is a JSON object.
func (a *answer) add(row []byte) error {
	a.rows = append(a.rows, row)
	a.size += len(row) + 1
	if len(a.rows) > MaxRows {
		return errTooManyRows
	} else if a.size >= MaxAnswerBytes {
		return errTooLarge
	}
	return nil
}

// array returns the rows as a JSON array, in the order in which they came.
func (a *answer) array() []byte {
	out := append(make([]byte, 0, a.size+2), '[')
	for i, row := range a.rows {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, row...)
	}
	return append(out, ']')
}

func noRows() []byte { return []byte("[]") }

// A layout is how the rows of an SQL query are written.
type layout struct {
	columns []string
	keys    [][]byte // for each column, what goes before its value
	ordered bool
}

var orderBy = regexp.MustCompile(`(?i)\border\s+by\b`)

func newLayout(query string, columns []string) (*layout, error) {
	if len(columns) == 0 {
		return nil, errors.New("the query returns no columns; write a SELECT")
	}
	l := &layout{columns: columns, ordered: orderBy.MatchString(query)}
	for i, name := range columns {
		if slices.Contains(columns[:i], name) {
			return nil, fmt.Errorf("the query has two columns named %s; rename one with AS", input.Quote(name))
		}
		key := []byte(",")
		if i == 0 {
			key = []byte("{")
		}
		key, _ = jsontext.AppendQuote(key, name) // a name that is not UTF-8 matches no map's column
		l.keys = append(l.keys, append(key, ':'))
	}
	return l, nil
}

// addRow adds a row to an answer. appendValue writes the value of one column.
func (l *layout) addRow(a *answer, appendValue func(out []byte, column int) ([]byte, error)) (err error) {
	row := make([]byte, 0, 32*len(l.keys))
	for i, key := range l.keys {
		if row, err = appendValue(append(row, key...), i); err != nil {
			return fmt.Errorf("column %s: %w", input.Quote(l.columns[i]), err)
		}
	}
	return a.add(append(row, '}'))
}

// array sorts the rows unless the query does, so that the same rows give the same bytes whatever the server's plan.
func (l *layout) array(a *answer) []byte {
	if !l.ordered {
		slices.SortFunc(a.rows, bytes.Compare)
	}
	return a.array()
}

func appendString[T []byte | string](out []byte, text T) ([]byte, error) {
	out, err := jsontext.AppendQuote(out, text)
	if err != nil {
		return nil, errNotUTF8
	}
	return out, nil
}

// appendNumber writes a number with all its digits. NaN and the infinities become text, which no map reads as a number.
func appendNumber(out, text []byte) ([]byte, error) {
	if v := jsontext.Value(text); v.Kind() == '0' && v.IsValid() {
		return append(out, text...), nil
	}
	return appendString(out, text)
}

// appendJSON writes a JSON value with no spaces, and its keys in order. Numbers keep their digits.
func appendJSON(out, text []byte) ([]byte, error) {
	out, err := jsontext.AppendFormat(out, text, jsontext.ReorderRawObjects(true))
	if err != nil {
		return nil, errors.New("it is not valid JSON, or repeats a key")
	}
	return out, nil
}
