package options

import (
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// Lint warns of each rule that can never hold or never fail, and of each threshold for review that two smaller
// requests get round. It looks at the versions that can govern from now on, and at no fact.
func Lint(s *schema.Schema, versions []*storedv1.Policy, now value.Instant) (warnings []string) {
	policies := rules.NewPolicySet(s, versions)
	if policies.Shadow() != nil {
		policies = policies.Shadow()
	}
	var problems input.Problems
	var all []*storedv1.Rule
	findings := map[*storedv1.Rule]*finding{} // over all the actions that a rule is for
	for _, name := range slices.Sorted(maps.Keys(s.Actions)) {
		plan := policies.Watching().Plan(name)
		for _, p := range plan.Policies {
			for _, v := range p.Versions {
				if v == nil || !slices.Contains(p.History.CanStillGovern(now), v.Stored) {
					continue
				}
				for _, r := range v.Rules {
					if findings[r.Stored] == nil {
						all, findings[r.Stored] = append(all, r.Stored), &finding{name: rules.VersionName(v.Stored) + " #" + r.Stored.GetId().GetText()}
					}
					f := findings[r.Stored]
					if amount := f.add(plan, r); amount != "" && policies.CountsEachRequestAlone(plan.Action, now) {
						problems.Warnf(r.Stored.GetRequire().GetPlace(), "%s asks for review of a large %s, but looks at one request alone, so two smaller "+
							`ones get round it; add the earlier ones, as in prior(node, %q).sum(d, d.%[2]s) + %[2]s`, f.name, amount, name)
					}
				}
			}
		}
	}
	for _, r := range all {
		f, at := findings[r], r.GetRequire().GetPlace()
		switch {
		case r.GetRequire().GetText() == "true" || r.GetRequire().GetText() == "false": // which is meant
		case !f.mayHold && !f.mayFail:
			problems.Warnf(r.GetWhen().GetPlace(), "%s never applies, since its guard is false whatever the request and the facts are; correct the guard", f.name)
		case !f.mayHold:
			problems.Warnf(at, `%s can never hold, whatever the request and the facts are; correct it, or write require: "false" if that is meant`, f.name)
		case !f.mayFail:
			problems.Warnf(at, `%s can never fail, whatever the request and the facts are; correct it, or write require: "true" if that is meant`, f.name)
		}
	}
	return problems.Warnings
}

// A finding is what exploring one rule has shown.
type finding struct {
	name             string
	mayHold, mayFail bool
}

// add explores a rule for one action. If it asks for review above some size of an argument that adds up, it returns that argument's path.
func (f *finding) add(plan *rules.ActionPlan, r *rules.Rule) (amount string) {
	x := &supposing{rule: r, action: plan.Action}
	cells, _ := x.explore(x.try) // which gives no error
	isPassed := false
	for _, c := range newSurvey(&x.space, cells).cells {
		isSure := c.tried != nil && len(c.opaque) == 0 && c.verdict != review
		isPassed = isPassed || c.verdict == allow || c.verdict == inapplicable
		f.mayHold, f.mayFail = f.mayHold || !isSure || c.verdict == allow, f.mayFail || !isSure || c.verdict == deny
	}
	if !r.Stored.GetReview() || r.Stored.GetConfirm() || plan.Action.Effect == "read" {
		return ""
	}
	for _, arg := range plan.Action.Args.Fields {
		if path := "args." + arg.Name; plan.AddsUp(arg) && slices.Contains(x.failsAbove, path) && isPassed {
			return path
		}
	}
	return ""
}

// inapplicable is the verdict of a trial in which a rule's guard is false.
const inapplicable = storedv1.Verdict_VERDICT_UNSPECIFIED

// supposing explores one rule, with a variable for each argument and each fact that it reads.
type supposing struct {
	space
	rule       *rules.Rule
	action     *schema.Action
	failsAbove []string // the variables that have made it fail by being too large
}

// try evaluates the rule at a point, to which it adds the variables that are new. Its verdict is ALLOW where
// the rule holds, DENY where it fails, REVIEW where it is unknown, or else [inapplicable].
func (x *supposing) try(p point) (*trial, error) {
	watch := &rules.Watch{Suppose: func(path string, f *schema.Field) any {
		arg := x.argument(path)
		if arg == nil {
			isArg := x.action.Args.Field(f.Name) == f
			arg = x.add(path, &schema.Field{Type: f.Type, Enum: f.Enum}, f.Signed || !isArg)
			x.pickFor(arg, nil, p)
		}
		v, _ := x.valueAt(arg, p)
		return v
	}}
	interpreter := rules.NewInterpreter(&graph.Reader{}, rules.Inputs{Watch: watch})
	t := &trial{verdict: inapplicable}
	applies, guardUnknown := true, (*storedv1.Value)(nil)
	if x.rule.When != nil {
		applies, guardUnknown = interpreter.EvalCondition(x.rule.When)
	}
	if applies || guardUnknown != nil {
		switch holds, whyUnknown := interpreter.EvalCondition(x.rule.Require); {
		case whyUnknown != nil:
			t.verdict = review
		case holds:
			t.verdict = allow
		default:
			t.verdict = deny
		}
	}
	t.conditions = slices.Concat(watch.Conditions[x.rule.When], watch.Conditions[x.rule.Require])
	for i, c := range t.conditions {
		t.conditions[i].IsHidden = false // nothing here is anyone's value
		if t.verdict == deny && c.Kind == rules.Sides && c.Above && !c.Below {
			x.failsAbove = append(x.failsAbove, c.Name)
		}
	}
	return t, nil
}
