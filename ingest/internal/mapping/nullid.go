package mapping

import (
	"errors"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/rules"
)

const nullAdvice = "if it stands for a blank, list it under nulls in the map, and if it is a real value, under not_nulls"

// isNullMark reports whether a text is one that exports write for "no value". As an id,
// it would make one node of all the rows that have none.
func (m *Map) isNullMark(text string) bool {
	return rows.IsNullMark(text) && !slices.ContainsFunc(m.notNulls, func(real string) bool { return strings.EqualFold(real, text) })
}

// refusingNulls returns a hash function that makes no id of a null mark.
func (m *Map) refusingNulls(hash func(string) (string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		if m.isNullMark(strings.TrimSpace(text)) {
			return "", errors.New("hash() was given a mark for no value, such as NULL or N/A; " + nullAdvice)
		}
		return hash(text)
	}
}

// checkNotNull refuses an id or a key that was made of a null mark in the row.
func (c *converter) checkNotNull(formula *rules.Formula, id any) {
	text, _ := id.(string)
	if mark := c.nullMarkIn(formula, text); mark != "" {
		c.failf(formula, "%s is no id; %s", input.Quote(mark), nullAdvice)
	}
}

// nullMarkIn returns the null mark that an id is, or that a cell put in it, as in "customer-NULL".
func (c *converter) nullMarkIn(formula *rules.Formula, id string) string {
	if c.isNullMark(id) && mentions(c.cells, id) {
		return id
	}
	for i, cell := range c.cells.Values {
		mark, _ := cell.(string)
		if c.isNullMark(mark) && containsFold(id, mark) && c.dependsOn(formula, id, i) {
			return mark
		}
	}
	return ""
}

// dependsOn reports whether a formula gives another id if one cell of the row is changed.
func (c *converter) dependsOn(formula *rules.Formula, id string, column int) bool {
	cell := c.cells.Values[column].(string)
	c.cells.Values[column] = cell + "'"
	c.interpreter.SetItem(c.item)
	other, err := c.interpreter.Eval(formula)
	c.cells.Values[column] = cell
	c.interpreter.SetItem(c.item) // to forget the definitions that were computed from the changed cell
	text, _ := other.(string)
	return err == nil && text != id && containsFold(text, cell+"'")
}

// mentions reports whether a text is in some cell, and so is no constant of the map.
func mentions(cell any, text string) bool {
	within := func(cell any) bool { return mentions(cell, text) }
	switch cell := cell.(type) {
	case string:
		return containsFold(cell, text)
	case []any:
		return slices.ContainsFunc(cell, within)
	case *value.Map:
		return slices.ContainsFunc(cell.Values, within)
	}
	return false
}

func containsFold(s, part string) bool {
	return strings.Contains(strings.ToLower(s), strings.ToLower(part))
}
