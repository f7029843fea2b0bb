package load

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// Gaps warns of the times between a policy's versions, and of future times at which nothing permits an action.
// It assumes that the pack is all that its tenant has.
func Gaps(pack *ingest.Pack, now value.Instant) []string {
	var problems input.Problems
	histories := rules.GroupByPolicy(rules.Enforced(pack.Policies))
	for _, h := range histories {
		for _, g := range gaps(h, h.At) {
			if g.before != nil && g.after != nil {
				problems.Warnf(g.after.GetName().GetPlace(),
					`no version of %s is in force from %s, when v%d ends, until v%d starts on %s; make the dates meet, or fill the gap with a version that has "retired: true"`,
					h.Name(), g.from, g.before.GetVersion(), g.after.GetVersion(), g.to)
			}
		}
	}
	for _, action := range pack.Schema.GetActions() {
		name := action.GetName().GetText()
		permitting := func(t value.Instant) *storedv1.Policy {
			for _, h := range histories {
				if p := h.At(t); p.GetPower() == storedv1.Power_POWER_PERMITS && rules.ListsAction(p, name) {
					return p
				}
			}
			return nil
		}
		for _, g := range gaps(pack.Policies, permitting) {
			if g.to > now {
				at, when, fix := g.describeNoPolicy(action, now)
				problems.Warnf(at.GetPlace(), "nothing permits %s%s, so it is denied with NO_POLICY; %s", name, when, fix)
			}
		}
	}
	return problems.Warnings
}

// A gap is a period without a version. before and after are the versions on either side, or nil.
type gap struct {
	from, to      value.Instant
	before, after *storedv1.Policy
}

// gaps returns the longest periods in which at returns nil. at may change only where one of the versions starts or ends.
func gaps(versions rules.VersionHistory, at func(value.Instant) *storedv1.Policy) (all []gap) {
	times := append(versions.ChangeTimes(), value.Forever)
	slices.Sort(times)
	times = slices.Compact(times)
	g := gap{from: value.Always}
	for i, t := range times {
		g.to, g.after = t, at(t)
		if (g.after != nil || t == value.Forever) && g.from < g.to {
			all = append(all, g)
		}
		if g.after != nil && t != value.Forever {
			g = gap{from: times[i+1], before: g.after}
		}
	}
	return all
}

// describeNoPolicy returns the parts of the warning that nothing permits an action: its place, its period and its remedy.
func (g gap) describeNoPolicy(action *storedv1.Action, now value.Instant) (at *storedv1.Text, when, fix string) {
	switch {
	case g.before == nil && g.after == nil:
		return action.GetName(), "", `list it under a policy's "permits", or remove it from the schema`
	case g.after == nil:
		when = fmt.Sprintf(" from %s on, when %s stops", g.from, rules.VersionName(g.before))
		return g.before.GetName(), when, "add a version that permits it from then, or remove it from the schema"
	case g.from > now:
		when = " from " + g.from.String()
	}
	when += fmt.Sprintf(" until %s starts on %s", rules.VersionName(g.after), g.to)
	return g.after.GetName(), when, "start that earlier, or add a version that permits it until then"
}
