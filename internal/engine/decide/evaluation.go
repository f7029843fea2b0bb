package decide

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// An evaluation is one pass over the policies for one request. Where a clock, a scope or a guard is
// unknown, it evaluates every rule that may apply, and notes the [branch], or outcome of that unknown, on which each does.
type evaluation struct {
	interpreter rules.Interpreter // of expressions
	arena       *record.Arena     // memory for the results
	now         value.Instant

	results    []*storedv1.PolicyResult // for the trace
	branches   openBranches
	permitting []candidateVersion // the versions that permit the action, if they govern
	rules      []candidateRule

	extraNodes     []value.Ref        // the nodes that the action's "about" gives, and those that it changes
	changes        []*storedv1.Change // nil unless all are known
	unknownEffects []*storedv1.Reason // why some of those nodes or changes are unknown

	doubt *graph.Doubt // one that left something unknown, or nil
}

// A candidateVersion is a policy version that may govern the request.
type candidateVersion struct {
	clock, scope  branch // the outcomes that it needs of its clock and its scope, where those are unknown
	policyResult  *storedv1.PolicyResult
	versionResult *storedv1.VersionResult
}

// A candidateRule is a rule that may apply to the request.
type candidateRule struct {
	candidateVersion
	guard      branch // likewise of its guard
	rule       *rules.Rule
	result     *storedv1.RuleResult
	overriders []*candidateRule // the rules that take its place, where they match the request

	verdict           storedv1.Verdict // that it gives if it applies
	mildest           storedv1.Verdict // a cache of the mildest of its own verdict and its overriders'; unspecified until computed
	obligations       []*storedv1.Obligation
	unknownObligation bool
	hasWholeMessage   bool // it failed, and each placeholder of its message is shown in full
}

// evaluate evaluates the policies of a plan, in place of whatever was evaluated before.
func (e *evaluation) evaluate(reader *graph.Reader, request *parsedRequest, plan *rules.ActionPlan) {
	e.interpreter.Reset(reader, request.inputs)
	e.now = reader.Now()
	e.results = e.arena.Policies.Empty(len(plan.Policies))
	e.branches, e.permitting, e.rules = nil, e.permitting[:0], e.rules[:0]

	e.evaluateAbout(plan)
	e.evaluateChanges(plan, request.allowedAt)
	for _, policy := range plan.Policies {
		e.pickVersions(policy)
	}
	e.findOverriders()
	e.doubt = e.interpreter.TakeDoubt()
	var ofReviewRule *graph.Doubt // it comes last, since such a rule needs to fail only once
	for i := range e.rules {
		e.evaluateRule(&e.rules[i])
		doubt := e.interpreter.TakeDoubt()
		if e.rules[i].rule.Stored.GetReview() {
			ofReviewRule = cmp.Or(ofReviewRule, doubt)
		} else {
			e.doubt = cmp.Or(e.doubt, doubt)
		}
	}
	e.doubt = cmp.Or(e.doubt, ofReviewRule)
}

func (e *evaluation) evaluateAbout(plan *rules.ActionPlan) {
	e.extraNodes, e.unknownEffects = nil, nil
	for _, expression := range plan.About {
		var whyUnknown *storedv1.Value
		if e.extraNodes, whyUnknown = e.interpreter.AppendAboutNodes(expression, e.extraNodes); whyUnknown != nil {
			e.unknownEffects = append(e.unknownEffects, &storedv1.Reason{Code: storedv1.Code_CODE_ABOUT_UNKNOWN, Message: whyUnknown})
		}
	}
	e.interpreter.TakeReads() // drop them, since they belong to no rule
}

func (e *evaluation) evaluateChanges(plan *rules.ActionPlan, allowedAt value.Instant) {
	e.changes = nil
	if len(plan.Changes) == 0 {
		return
	}
	changes, whyUnknown := e.interpreter.EvalChanges(plan.Changes, allowedAt)
	e.interpreter.TakeReads() // they too belong to no rule
	if whyUnknown != nil {
		e.unknownEffects = append(e.unknownEffects, &storedv1.Reason{Code: storedv1.Code_CODE_CHANGE_UNKNOWN, Message: whyUnknown})
		return
	}
	e.changes = changes
	for _, c := range changes {
		if c.GetOperation() != storedv1.Operation_OPERATION_CREATE {
			e.extraNodes = append(e.extraNodes, value.Ref(c.GetNode()))
		}
		if c.GetTo() != "" {
			e.extraNodes = append(e.extraNodes, value.Ref(c.GetTo()))
		}
	}
}

// pickVersions adds the version of a policy that its clock picks or, where the clock is unknown, each that it may pick.
func (e *evaluation) pickVersions(p *rules.Policy) {
	result := e.arena.Policies.AppendNew(&e.results)
	result.Policy = p.History.Name()
	current := p.History.IndexInForce(e.now) // an index, or -1
	if current >= 0 && p.History[current].GetRetired() {
		return
	}
	picked := []int{current}
	if p.Clock != nil {
		time, whyUnknown := e.interpreter.EvalClock(p.Clock)
		result.WhyUnknown, result.Reads = whyUnknown, e.interpreter.TakeReads()
		if whyUnknown != nil {
			picked = p.EverInForce
		} else {
			picked[0] = p.History.IndexInForce(time)
			result.Clock = e.arena.Times.New()
			*result.Clock = int64(time)
		}
	}

	clockUnknownIndex := e.branches.addUnknown(len(picked))
	result.Versions = e.arena.Versions.Empty(len(picked))
	for outcome, i := range picked {
		if i >= 0 && p.Versions[i] != nil { // a version is nil if it does not list this action
			e.addVersion(p.Versions[i], result, versionUse{picked: true, pickedOn: branch{clockUnknownIndex, outcome}, inForceNow: i == current})
		}
	}
	if current >= 0 && p.Versions[current] != nil && !slices.Contains(picked, current) && hasFloor(p.Versions[current]) {
		e.addVersion(p.Versions[current], result, versionUse{inForceNow: true})
	}
}

func hasFloor(v *rules.Version) bool {
	return slices.ContainsFunc(v.Rules, func(r *rules.Rule) bool { return r.Stored.GetFloor() })
}

// A versionUse says why a version is evaluated.
type versionUse struct {
	picked     bool // the clock picks it, on the branch pickedOn, so all its rules apply
	pickedOn   branch
	inForceNow bool // its floors apply, whatever the clock picks
}

// addVersion evaluates a version's scope, and adds its rules unless that is false.
func (e *evaluation) addVersion(v *rules.Version, policy *storedv1.PolicyResult, use versionUse) {
	result := e.arena.Versions.AppendNew(&policy.Versions)
	result.Version, result.FloorsOnly = v.Stored.GetVersion(), !use.picked
	if v.Scope != nil {
		inScope, whyUnknown := e.interpreter.EvalCondition(v.Scope)
		result.WhyUnknown, result.Reads = whyUnknown, e.interpreter.TakeReads()
		if !inScope && whyUnknown == nil {
			result.OutOfScope = true
			return
		}
	}
	onAnyClock := candidateVersion{always, e.branches.addCondition(result.GetWhyUnknown()), policy, result}
	ifPicked := onAnyClock
	if use.picked {
		ifPicked.clock = use.pickedOn
		if v.Stored.GetPower() == storedv1.Power_POWER_PERMITS {
			e.permitting = append(e.permitting, ifPicked)
		}
	}

	result.Rules = e.arena.Rules.Empty(len(v.Rules))
	for i, rule := range v.Rules {
		if rule.Stored.GetFloor() && use.inForceNow {
			e.addRule(onAnyClock, i, rule)
		} else if use.picked {
			e.addRule(ifPicked, i, rule)
		}
	}
}

// addRule evaluates a rule's guard, and adds the rule unless that is false.
func (e *evaluation) addRule(version candidateVersion, index int, rule *rules.Rule) {
	result := e.arena.Rules.AppendNew(&version.versionResult.Rules)
	result.Rule = uint32(index)
	if rule.When != nil {
		guardHolds, whyUnknown := e.interpreter.EvalCondition(rule.When)
		result.WhyGuardUnknown, result.Reads = whyUnknown, e.interpreter.TakeReads()
		if !guardHolds && whyUnknown == nil {
			result.Result = storedv1.Result_RESULT_NOT_APPLICABLE
			return
		}
	}
	guard := e.branches.addCondition(result.GetWhyGuardUnknown())
	e.rules = append(e.rules, candidateRule{candidateVersion: version, guard: guard, rule: rule, result: result})
}

// findOverriders tells each rule which others override it. A rule that is overridden
// still overrides others, so this does not depend on any rule's result.
func (e *evaluation) findOverriders() {
	for i := range e.rules {
		for _, name := range e.rules[i].rule.Overrides {
			for j := range e.rules {
				if target := &e.rules[j]; target.rule.Name == name && !target.rule.Stored.GetFloor() {
					target.overriders = append(target.overriders, &e.rules[i])
				}
			}
		}
	}
}

// evaluateRule finds the verdict that a rule gives if it applies.
func (e *evaluation) evaluateRule(r *candidateRule) {
	r.verdict = allow
	for _, other := range r.overriders {
		if e.branches.matches(other) == value.Yes {
			r.result.Result, r.result.OverriddenBy = storedv1.Result_RESULT_OVERRIDDEN, other.rule.Name
			return
		}
	}
	switch holds, whyUnknown := e.interpreter.EvalCondition(r.rule.Require); {
	case whyUnknown != nil:
		r.setUnknown(whyUnknown)
	case holds:
		r.result.Result = storedv1.Result_RESULT_HELD
	default:
		r.verdict, r.result.Result = deny, storedv1.Result_RESULT_FAILED
		if r.rule.Stored.GetReview() {
			r.verdict = review
		}
		r.hasWholeMessage = true
		for _, placeholder := range r.rule.Placeholders {
			shown, isWhole := e.interpreter.EvalPlaceholder(placeholder)
			r.result.Values = append(r.result.Values, shown)
			r.hasWholeMessage = r.hasWholeMessage && isWhole
		}
	}
	e.evaluateObligations(r)
	if guardReads := r.result.GetReads(); len(guardReads) > 0 {
		r.result.Reads = slices.Compact(slices.Sorted(slices.Values(append(guardReads, e.interpreter.TakeReads()...))))
	} else {
		r.result.Reads = e.interpreter.TakeReads()
	}
}

// setUnknown gives a rule that is neither true nor false its verdict, which is REVIEW.
func (r *candidateRule) setUnknown(why *storedv1.Value) {
	r.verdict = review
	r.result.Result, r.result.WhyUnknown = storedv1.Result_RESULT_UNKNOWN, why
}
