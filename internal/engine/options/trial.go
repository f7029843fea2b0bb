package options

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A watchedDecision is a decision with the conditions of each of its expressions.
type watchedDecision struct {
	*storedv1.Decision
	plan  *rules.ActionPlan
	watch *rules.Watch
}

// toTrial finds how far a decision speaks for other values. In general that is wherever all its expressions go the same
// way. But one rule that surely denies is enough, wherever its own expressions do; and one that surely asks for review rules out ALLOW.
func (d watchedDecision) toTrial() (t *trial, reasons []*storedv1.Reason) {
	t = &trial{verdict: d.GetVerdict(), mildest: allow}
	var narrowest []rules.Condition
	for _, reason := range d.GetReasons() {
		conditions, isSure := d.conditionsOf(reason)
		switch {
		case !isSure || d.GetCaller().GetActionIsObserved() || slices.ContainsFunc(conditions, isUnfollowed):
		case t.mildest == allow || len(conditions) < len(narrowest):
			t.mildest, narrowest, reasons = t.verdict, conditions, []*storedv1.Reason{reason}
		case len(conditions) == 0:
			reasons = append(reasons, reason)
		}
	}
	if t.mildest == deny {
		t.conditions = narrowest
		return t, reasons
	}
	t.conditions = d.allConditions()
	return t, d.GetReasons()
}

func isUnfollowed(c rules.Condition) bool {
	return c.IsHidden || c.Kind == rules.Opaque && c.Aspect == rules.Content
}

// of returns the conditions of some programs, any of which may be nil. Those of a confidential rule are hidden.
func (d watchedDecision) of(isConfidential bool, programs ...*rules.Program) (all []rules.Condition) {
	for _, p := range programs {
		all = append(all, d.watch.Conditions[p]...)
	}
	for i := range all {
		all[i].IsHidden = all[i].IsHidden || isConfidential
	}
	return all
}

func (d watchedDecision) ofScope(p *rules.Policy, v *rules.Version) []rules.Condition {
	return d.of(slices.ContainsFunc(v.Rules, func(r *rules.Rule) bool { return r.Stored.GetConfidential() }), p.Clock, v.Scope)
}

// versions calls visit with each version that lists the action, and its result, which is nil if it was not evaluated.
func (d watchedDecision) versions(visit func(p *rules.Policy, v *rules.Version, result *storedv1.VersionResult, isKnown bool)) {
	for i, p := range d.plan.Policies[:len(d.GetPolicies())] { // a request that was refused has no results
		for _, v := range p.Versions {
			if v == nil {
				continue
			}
			var result *storedv1.VersionResult
			for _, r := range d.GetPolicies()[i].GetVersions() {
				if r.GetVersion() == v.Stored.GetVersion() {
					result = r
				}
			}
			visit(p, v, result, d.GetPolicies()[i].GetWhyUnknown() == nil && result.GetWhyUnknown() == nil)
		}
	}
}

func resultOf(version *storedv1.VersionResult, rule int) *storedv1.RuleResult {
	for _, r := range version.GetRules() {
		if int(r.GetRule()) == rule {
			return r
		}
	}
	return nil
}

// allConditions returns those of every expression but the messages', which have no bearing on a verdict.
func (d watchedDecision) allConditions() (all []rules.Condition) {
	if len(d.watch.Conditions) == 0 {
		return nil
	}
	all = d.of(false, d.plan.Effects()...)
	d.versions(func(p *rules.Policy, v *rules.Version, _ *storedv1.VersionResult, _ bool) {
		all = append(all, d.ofScope(p, v)...)
		for _, r := range v.Rules {
			all = append(all, d.of(r.Stored.GetConfidential(), r.When, r.Require)...)
			all = append(all, d.of(r.Stored.GetConfidential(), r.Obligations...)...)
		}
	})
	return all
}

// conditionsOf returns the conditions under which a reason stands: those of its rule, and of whatever could take that
// rule's place. isSure is false if the reason is of another kind, or if it is unknown whether its rule applies.
func (d watchedDecision) conditionsOf(reason *storedv1.Reason) (all []rules.Condition, isSure bool) {
	lacksPolicy := reason.GetCode() == storedv1.Code_CODE_NO_POLICY
	isSure = lacksPolicy || reason.GetCode() == storedv1.Code_CODE_RULE_FAILED || reason.GetCode() == storedv1.Code_CODE_RULE_UNKNOWN
	name := reason.GetPolicy() + "#" + reason.GetRuleId()
	d.versions(func(p *rules.Policy, v *rules.Version, version *storedv1.VersionResult, isKnown bool) {
		if lacksPolicy && v.Stored.GetPower() == storedv1.Power_POWER_PERMITS {
			all, isSure = append(all, d.ofScope(p, v)...), isSure && isKnown
		}
		for i, r := range v.Rules {
			isOwn := r.Name == name && v.Stored.GetVersion() == reason.GetVersion()
			if !isOwn && !slices.Contains(r.Overrides, name) {
				continue
			}
			all = slices.Concat(all, d.ofScope(p, v), d.of(r.Stored.GetConfidential(), r.When))
			result := resultOf(version, i)
			isSure = isSure && isKnown && result.GetWhyGuardUnknown() == nil
			if isOwn {
				all = append(all, d.of(r.Stored.GetConfidential(), r.Require)...)
				isSure = isSure && (len(r.Obligations) == 0 || result.GetResult() == storedv1.Result_RESULT_FAILED)
			}
		}
	})
	return all, isSure
}

// blankTriedValues takes out of the rules' messages each value that was made from a value which was only tried.
func (d watchedDecision) blankTriedValues() {
	isShown := func(c rules.Condition) bool { return c.Aspect != rules.Presence && c.Kind == rules.Opaque }
	d.versions(func(_ *rules.Policy, v *rules.Version, version *storedv1.VersionResult, _ bool) {
		for _, result := range version.GetRules() {
			for i, shown := range result.GetValues() {
				if slices.ContainsFunc(d.watch.Conditions[v.Rules[result.GetRule()].Placeholders[i]], isShown) {
					shown.Text = "…"
				}
			}
		}
	})
}
