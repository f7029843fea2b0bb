package mapping

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/ingest/internal/rows"
)

// MissingColumns returns the first name of each column that the map needs, and that a query's rows would lack.
func (m *Map) MissingColumns(names []string) (missing []string) {
	for _, c := range m.columns {
		isFound := slices.ContainsFunc(c.From, func(path string) bool {
			first, _, _ := strings.Cut(path, ".")
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, path) || strings.EqualFold(name, first) })
		})
		if !isFound && c.Missing == rows.MissingFails {
			missing = append(missing, c.From[0])
		}
	}
	return missing
}

// WritesEdge reports whether the map gives an edge from one type to another. An empty type stands for any.
func (m *Map) WritesEdge(name, from, to string) bool {
	return slices.ContainsFunc(m.facts, func(t *template) bool {
		return t.edge.GetText() == name && (from == "" || t.node.typ.GetText() == from) && (to == "" || t.to.typ.GetText() == to)
	})
}

// CoveredOf returns the names in the map's covers lines of a type's nodes.
func (m *Map) CoveredOf(nodeType string) (names []string) {
	for _, t := range m.facts {
		for _, name := range t.covers {
			if t.node.typ.GetText() == nodeType {
				names = append(names, name.GetText())
			}
		}
	}
	return names
}

// MovesEdges reports whether one of the map's edges has "moves".
func (m *Map) MovesEdges() bool {
	return slices.ContainsFunc(m.facts, func(t *template) bool { return t.moves })
}
