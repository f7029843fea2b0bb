package rules

import (
	"regexp"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules/internal/expr"
)

// AddsUp reports whether two requests with half of an argument each do what one with all of it does.
// That is so of an amount that the action adds or subtracts, and is taken to be so of any money that it does not set.
func (p *ActionPlan) AddsUp(arg *schema.Field) bool {
	names := regexp.MustCompile(`\bargs\.` + regexp.QuoteMeta(arg.Name) + `\b`)
	uses := func(d *storedv1.Definition) bool { return names.MatchString(d.GetValue().GetText()) }
	isSet := false
	for _, c := range p.Action.Changes {
		if slices.ContainsFunc(slices.Concat(c.GetAdd(), c.GetSubtract()), uses) {
			return true
		}
		isSet = isSet || c.GetCreate() == nil && slices.ContainsFunc(c.GetSet(), uses)
	}
	return arg.Type.Kind == schema.Money && !isSet
}

// CountsEachRequestAlone reports whether an action's earlier ALLOWs can neither send a request to review nor rule out
// a second one. No rule that asks for review counts them or reads what they change, and no rule reads a field that they set.
func (s *PolicySet) CountsEachRequestAlone(a *schema.Action, now value.Instant) bool {
	plan := s.Plan(a.Name)
	for _, p := range plan.Policies {
		for _, version := range p.History.CanStillGovern(now) {
			if !ListsAction(version, a.Name) {
				continue
			}
			finder := expr.NewOriginFinder(s.compiler().Scope(a, version.GetDefinitions(), time.UTC))
			for _, r := range version.GetRules() {
				if plan.bearsOn(finder.Origins(r.GetWhen()), r) || plan.bearsOn(finder.Origins(r.GetRequire()), r) {
					return false
				}
			}
		}
	}
	return true
}

// bearsOn is [PolicySet.CountsEachRequestAlone], negated, for what one of a rule's expressions is computed from.
func (p *ActionPlan) bearsOn(reads expr.Origins, r *storedv1.Rule) bool {
	counts := slices.Contains(reads.Actions, p.Action.Name) || slices.Contains(reads.Actions, graph.AnyAction)
	for _, change := range p.Changes {
		counts = counts || alteredBy(change, reads) != ""
		if slices.ContainsFunc(reads.Fields, func(f *schema.Field) bool { return change.Fields()[f] == storedv1.Operation_OPERATION_SET }) {
			return true
		}
	}
	return counts && r.GetReview() && !r.GetConfirm()
}
