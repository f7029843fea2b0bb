package rows

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// A column is a [Column] with what one pass over a file knows of it.
type column struct {
	Column
	fields []*column

	currency      int // the index of the column CurrencyFrom, or -1
	currencyLabel string
	label         string // as messages name it
	blankMessage  string // made once, because some files have many blanks

	position int        // in a table, or -1
	paths    []jsonPath // in JSON

	hasDateCells, hasDateTexts bool // so far, in a workbook
}

func newColumns(columns []Column, personal bool) ([]*column, error) {
	compiled := make([]*column, len(columns))
	for i, declared := range columns {
		c := &column{Column: declared, currency: -1, position: -1}
		c.Personal = c.Personal || personal
		if len(c.From) == 0 {
			c.From = []string{c.Name}
		}
		if c.Kind > schema.Duration && c.Kind != schema.Record {
			return nil, fmt.Errorf("column %s is of a kind that no file holds", c.Name)
		}
		if c.Kind == schema.Money && c.CurrencyFrom != "" {
			c.currency = slices.IndexFunc(columns, func(o Column) bool { return o.Name == c.CurrencyFrom && o.Kind == schema.String && !o.List })
			if c.currency < 0 {
				return nil, fmt.Errorf("column %s has no string column %s beside it", c.Name, c.CurrencyFrom)
			}
			c.currencyLabel = input.Quote(slices.Concat(columns[c.currency].From, []string{c.CurrencyFrom})[0])
		}
		var err error
		if c.fields, err = newColumns(c.Fields, c.Personal); err != nil {
			return nil, err
		}
		compiled[i] = c
	}
	return compiled, nil
}

func (c *column) setLabel(label string) {
	c.label = label
	c.blankMessage = label + " is blank, and the map needs a value there"
}

// makeRecord makes a record of the values that get returns. Money comes last, and is
// given the value of the column that holds its currency.
func makeRecord(columns []*column, get func(c *column, currency any) any) Record {
	values := make(Record, len(columns))
	for i, c := range columns {
		if c.currency < 0 {
			values[i] = get(c, nil)
		}
	}
	for i, c := range columns {
		if c.currency >= 0 {
			values[i] = get(c, values[c.currency])
		}
	}
	return values
}

func (r *reader) blankValue(c *column, line int) any {
	if c.Optional {
		return nil
	}
	return &input.Error{File: r.file.Name, Line: line, Message: c.blankMessage}
}

func (r *reader) missingValue(c *column, line int) any {
	switch c.Missing {
	case MissingIsBlank:
		return r.blankValue(c, line)
	case MissingSaysNothing:
		return Unsaid{}
	}
	return r.errorf(line, "%s is missing", c.label)
}
