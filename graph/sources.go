package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
)

// CoveredAsOf returns when a source last said that it had told all it knows, of each type, property and edge of which it ever did.
func (v View) CoveredAsOf(source string) map[string]value.Instant {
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
