package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
)

// Covered returns when a source last said that it had told all it knows, of each type, property and edge of which it ever did.
func (v View) Covered(source string) map[string]value.Instant {
	latest := map[string]value.Instant{}
	for t, lines := range v.state.coverage.lines {
		for _, f := range slices.Backward(lines) {
			if t.source == source && f.Revision <= v.revision && !f.retract {
				latest[t.name] = f.AsOf
				break
			}
		}
	}
	return latest
}
