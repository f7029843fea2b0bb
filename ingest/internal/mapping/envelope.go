package mapping

import (
	"slices"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
)

// A map with an envelope reads change events. Each holds a row of some table, which the map reads as it would an export's.
// The envelope dates the row's facts, and says whether the row was deleted.

// checkEnvelope checks the keys that go with an envelope, and finds the facts that end with a deleted row.
func (p *parser) checkEnvelope(m *Map, keys map[string]input.Node) {
	if !m.readsChanges() {
		for _, t := range m.facts {
			if t.table != nil {
				p.problems.Errorf(t.table.GetPlace(), `only a change event names its table; add "envelope: debezium" to the map, or remove this`)
			}
		}
		if slices.ContainsFunc(m.columns, func(c rows.Column) bool { return c.Encoded != "" }) {
			keys["columns"].Errorf(`only a change event's columns are "encoded"; add "envelope: debezium" to the map, or remove that key`)
		}
		return
	}
	if keys["snapshot"].IsSet() {
		keys["snapshot"].Errorf("change events are no full export; remove this")
	}
	for _, t := range m.facts {
		if t.asOf != nil || t.sequence != nil {
			keys["envelope"].Errorf(`the envelope dates and orders each fact; remove "as_of" and "sequence" from the map`)
		} else if t.table == nil {
			keys["envelope"].Errorf(`events of every table come to one map; give the map, or each fact, the "table" that it is from`)
			return
		}
		first := m.facts[slices.IndexFunc(m.facts, func(other *template) bool { return other.table.GetText() == t.table.GetText() })]
		t.endsWithRow = t.endsWith(first)
		if t == first && t.each != nil {
			p.problems.Errorf(t.each.Place, `a table's first fact is the row itself, which a delete ends; put one without "each" first`)
		}
	}
}

func (m *Map) readsChanges() bool { return m.options.Envelope != "" }

// endsWith reports whether a deleted row takes a fact with it, given the first fact of the row's table.
// Another node, such as an order's customer, stays. An edge of the row's own node is hidden once that is gone.
func (t *template) endsWith(first *template) bool {
	isOwn := func(n *nodeTemplate) bool { return first.edge == nil && n.idText == first.node.idText }
	switch {
	case t.covers != nil:
		return false
	case t.edge != nil:
		return !isOwn(t.node) && !isOwn(t.to)
	}
	return isOwn(t.node)
}

// parseEncoded reads a column's "encoded".
func parseEncoded(n input.Node) string {
	encoding, scale, hasScale := strings.Cut(n.String(), " ")
	_, err := strconv.Atoi(scale)
	if n.IsSet() && (!slices.Contains(rows.Encodings(), encoding) || hasScale != (encoding == "base64") || hasScale && err != nil) {
		n.Errorf(`write base64 with the column's scale, as in "base64 2", or one of %s`, strings.Join(rows.Encodings()[1:], ", "))
	}
	return n.String()
}

// applies reports whether a fact is from the current row's table.
func (c *converter) applies(t *template) bool {
	return c.change == nil || c.change.IsOf(t.table.GetText())
}

// convertRemoval emits what a delete gives. Conditions are not evaluated, since the row may have no true value but its key.
func (c *converter) convertRemoval() error {
	for _, t := range c.facts {
		switch {
		case !c.applies(t):
		case c.change.Op == rows.Truncated:
			return c.row.Errorf("the table %s was truncated, which does not say what its rows were; "+
				"load an export of it with --snapshot, and have the sender pass over this event", t.table.GetText())
		case t.endsWithRow:
			c.emitTemplate(&template{
				each: t.each, node: t.node, edge: t.edge, to: t.to, key: t.key, moves: t.moves, isEnding: true,
			})
		}
	}
	if c.err == nil && len(c.rowUnsaid) > 0 {
		return c.row.Errorf("the delete lacks a column that names what it ends; give the table REPLICA IDENTITY FULL")
	}
	return c.err
}
