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

// HasCoversLineOf reports whether the map can say that something of a node of some type is complete.
func (m *Map) HasCoversLineOf(nodeType string) bool {
	return slices.ContainsFunc(m.facts, func(t *template) bool { return t.covers != nil && t.node.typ.GetText() == nodeType })
}
