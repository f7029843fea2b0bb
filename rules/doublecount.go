package rules

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules/internal/expr"
)

var listsAllows = regexp.MustCompile(`\b(prior|completed)\b`)

// checkDoubleCounts warns of each rule that adds up or compares two amounts, of which one counts
// an action's ALLOWs, and the other is read from a field that already shows those ALLOWs' changes.
func (c *checker) checkDoubleCounts(a *schema.Action, p *storedv1.Policy) {
	if !c.mayCountTwice(p) {
		return
	}
	scope := c.compiler().Scope(a, p.GetDefinitions(), time.UTC)
	for _, r := range p.GetRules() {
		finder := expr.NewOriginFinder(scope)
		finder.Origins(r.GetWhen())
		finder.Origins(r.GetRequire())
		for _, at := range finder.Combinations {
			action, field := c.countedByBoth(at.Left, at.Right)
			if action == "" {
				action, field = c.countedByBoth(at.Right, at.Left)
			}
			if action != "" {
				c.compiler().Warnings.Warnf(at.Place, "%s #%s counts %s twice: as earlier decisions, and in %s, which shows that action's changes; "+
					"read %[4]s alone, in a new version if this one is loaded", VersionName(p), r.GetId().GetText(), action, field)
				break
			}
		}
	}
}

// mayCountTwice is a quick test that saves compiling most versions again.
func (c *checker) mayCountTwice(p *storedv1.Policy) bool {
	lists := func(t *storedv1.Text) bool { return listsAllows.MatchString(t.GetText()) }
	return slices.ContainsFunc(c.schema.Decl.GetActions(), func(a *storedv1.Action) bool { return len(a.GetChanges()) > 0 }) &&
		(slices.ContainsFunc(p.GetDefinitions(), func(d *storedv1.Definition) bool { return lists(d.GetValue()) }) ||
			slices.ContainsFunc(p.GetRules(), func(r *storedv1.Rule) bool { return lists(r.GetWhen()) || lists(r.GetRequire()) }))
}

// countedByBoth returns an action whose ALLOWs one amount counts, and what the other amount reads of its changes. There may be none.
func (c *checker) countedByBoth(counts, reads expr.Origins) (action, field string) {
	actions := counts.Actions
	if slices.Contains(actions, graph.AnyAction) {
		actions = slices.Sorted(maps.Keys(c.plans))
	}
	for _, action := range actions {
		for _, change := range c.Plan(action).Changes {
			if field := alteredBy(change, reads); field != "" {
				return action, field
			}
		}
	}
	return "", ""
}

// alteredBy names a field, a list or a search among a value's origins that a change alters, or returns "".
func alteredBy(change *Change, reads expr.Origins) string {
	changed, created := change.Fields(), change.Creates()
	for _, f := range reads.Fields {
		_, isChanged := changed[f]
		if isChanged && created == nil {
			return f.QualifiedName
		}
		if f.Edge != nil && f == f.Edge.Inverse && changed[f.Edge.Forward] != 0 {
			return f.Edge.To.Name + "." + f.Name
		}
	}
	for _, n := range reads.Searched {
		for f := range changed {
			if f.Indexed && n.Fields[f.Name] == f {
				return "the search for " + n.Name
			}
		}
	}
	return ""
}

// checkRunningTotals warns of an amount that is set from its own value. While an earlier change of it is
// pending, the new value differs between the readings, and so every further request is held up.
func (c *checker) checkRunningTotals(plan *ActionPlan) {
	for i, change := range plan.Changes {
		for _, set := range plan.Action.Changes[i].GetSet() {
			isOwn := func(f *schema.Field) bool {
				return f.Name == set.GetName().GetText() && f.Type.IsAmount() && change.Fields()[f] == storedv1.Operation_OPERATION_SET
			}
			if !slices.ContainsFunc(slices.Collect(maps.Keys(change.Fields())), isOwn) {
				continue
			}
			finder := expr.NewOriginFinder(c.compiler().Scope(plan.Action, nil, time.UTC))
			if slices.ContainsFunc(finder.Origins(set.GetValue()).Fields, isOwn) && len(finder.Combinations) > 0 {
				c.compiler().Warnings.Warnf(set.GetName().GetPlace(), `%s is set from its own value, which is in doubt while an earlier change `+
					`is pending, so a second request would be held up; use "add" or "subtract"`, set.GetName().GetText())
			}
		}
	}
}
