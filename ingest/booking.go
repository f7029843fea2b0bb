package ingest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// BookingWarnings warns of the changes that a source's facts would be counted on top of, since nothing tells that
// those facts hold them. It judges a source by the pack's maps. set is the pack's policies with the tenant's schema.
func (p *Pack) BookingWarnings(set *rules.PolicySet) []string {
	var problems input.Problems
	for _, action := range p.Schema.GetActions() {
		plan := set.Plan(action.GetName().GetText())
		if plan == nil || len(plan.Changes) != len(action.GetChanges()) { // a later load has replaced it
			continue
		}
		for i, change := range plan.Changes {
			decl := plan.Action.Changes[i]
			if created := change.Creates(); created != nil && plan.Action.RecordPath == "" && !p.namesDecision(created) {
				problems.Warnf(decl.GetCreate().GetPlace(), `%s has no "record", so the new %s counts twice when its source lists it; `+
					`say where the tool's result has its id, as in "record: id", or have its map give "decision"`, plan.Action.Name, created.Name)
			}
			for _, amount := range slices.Concat(decl.GetAdd(), decl.GetSubtract()) {
				p.checkBookedByTime(amount.GetName(), change, &problems)
			}
		}
	}
	return problems.Warnings
}

// namesDecision reports whether a map says which decision a node of the type came from.
func (p *Pack) namesDecision(n *schema.Node) bool {
	return slices.ContainsFunc(p.Maps, func(m *Map) bool { return m.parsed.NamesDecision(n.Name + ".id") })
}

// checkBookedByTime warns if a change adds to a field that some source sends only in events that name no decision.
// An event is dated before the report of the action that caused it, and so is never "lag" after it.
func (p *Pack) checkBookedByTime(name *storedv1.Text, change *rules.Change, problems *input.Problems) {
	byName := func(a, b *schema.Field) int { return cmp.Compare(a.QualifiedName, b.QualifiedName) }
	for _, f := range slices.SortedFunc(maps.Keys(change.Fields()), byName) {
		if f.Name != name.GetText() {
			continue
		}
		for _, source := range f.Feeders {
			writers := slices.DeleteFunc(slices.Clone(p.Maps), func(m *Map) bool {
				return m.parsed.Source.GetText() != source.Name || !m.parsed.Writes(f.QualifiedName)
			})
			canBook := func(m *Map) bool {
				return m.parsed.DatesByLoad(f.QualifiedName) || m.parsed.NamesDecision(f.QualifiedName)
			}
			if len(writers) > 0 && !slices.ContainsFunc(writers, canBook) {
				problems.Warnf(name.GetPlace(), `%s sends %s only in events (the map %s), each dated before the action is reported, so time never `+
					`books this change and it counts twice; use "create" with a "record", or have the map name the "decision"`,
					source.Name, f.QualifiedName, writers[0].Name())
			}
		}
	}
}
