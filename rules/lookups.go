package rules

import (
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules/internal/expr"
)

// A Lookup is a place where a policy searches by a property, or reads a list of nodes.
type Lookup = expr.Lookup

// Lookups returns those of the versions that can still govern, in shadow or not.
func (s *PolicySet) Lookups(now value.Instant) (all []Lookup) {
	for _, action := range slices.Sorted(maps.Keys(s.plans)) {
		for _, p := range s.Plan(action).Policies {
			governing := p.History.CanStillGovern(now)
			for _, v := range p.Versions {
				if v != nil && slices.Contains(governing, v.Stored) {
					all = append(all, v.lookups...)
				}
			}
		}
	}
	if s.shadow != nil {
		all = append(all, s.shadow.Lookups(now)...)
	}
	return all
}
