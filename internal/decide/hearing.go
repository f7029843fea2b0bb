package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A hearing evaluates the policies on one request. Where a clock, a scope or a
// guard is unknown it evaluates every side, and notes which way each belongs to.
type hearing struct {
	run     *rules.Run
	now     value.Instant
	results []*storedv1.PolicyResult

	doubts  ways
	permits []standing // of the permitting versions that may govern
	demands []demand
}

// A standing is a policy version that may govern.
type standing struct {
	when    condition
	policy  *storedv1.PolicyResult
	version *storedv1.VersionResult
}

// A demand is a rule that may apply.
type demand struct {
	standing
	guard      condition
	rule       *rules.Rule
	result     *storedv1.RuleResult
	overriders []*demand
	verdict    storedv1.Verdict // if it does apply
}

func newHearing(run *rules.Run, plan *rules.Plan, now value.Instant) *hearing {
	h := &hearing{run: run, now: now, results: make([]*storedv1.PolicyResult, len(plan.Policies)), demands: make([]demand, 0, 8)}
	results := make([]storedv1.PolicyResult, len(plan.Policies))
	for i, p := range plan.Policies {
		h.results[i], results[i].Policy = &results[i], p.History.Name()
		h.govern(p, &results[i])
	}
	// An overridden rule still overrides, so no rule's result bears on another's place.
	for i := range h.demands {
		for _, name := range h.demands[i].rule.Overrides {
			for j := range h.demands {
				if target := &h.demands[j]; target.rule.Name == name && !target.rule.Decl.GetFloor() {
					target.overriders = append(target.overriders, &h.demands[i])
				}
			}
		}
	}
	for i := range h.demands {
		h.evaluate(&h.demands[i])
	}
	return h
}

// govern finds the versions of a policy that may govern, and their rules that may apply.
func (h *hearing) govern(p *rules.Policy, result *storedv1.PolicyResult) {
	current := p.History.InForce(h.now)
	if current >= 0 && p.History[current].GetRetired() {
		return
	}
	picked := []int{current}
	if p.Clock != nil {
		clock, doubt := h.run.Time(p.Clock)
		if result.Doubt, result.Reads = doubt, h.run.Reads(); doubt != nil {
			picked = p.Possible
		} else {
			picked[0], result.Clock = p.History.InForce(clock), new(int64(clock))
		}
	}

	// The policy is one doubt. Its ways are the picked versions, and that none governs.
	type candidate struct {
		version *rules.Version
		result  *storedv1.VersionResult
	}
	candidates, none := make([]candidate, 0, 1), false
	for _, i := range picked {
		if i < 0 || p.Versions[i] == nil {
			none = true
			continue
		}
		v := h.scope(p.Versions[i], result)
		if none = none || v.GetOutOfScope() || v.GetDoubt() != nil; !v.GetOutOfScope() {
			candidates = append(candidates, candidate{p.Versions[i], v})
		}
	}
	doubt := h.doubts.add(len(candidates), none)
	for way, c := range candidates {
		s := standing{condition{doubt, way}, result, c.result}
		if c.version.Decl.GetPower() == storedv1.Power_POWER_PERMITS {
			h.permits = append(h.permits, s)
		}
		floors := s
		if len(picked) > 1 && current >= 0 && c.version == p.Versions[current] {
			floors.when = h.doubts.unless(c.result.GetDoubt())
		}
		h.guard(c.version, &s, floors)
	}

	// The floors of the version in force now apply whatever the clock says.
	if current >= 0 && p.Versions[current] != nil && !slices.Contains(picked, current) && hasFloor(p.Versions[current]) {
		v := h.scope(p.Versions[current], result)
		if v.FloorsOnly = true; !v.GetOutOfScope() {
			h.guard(p.Versions[current], nil, standing{h.doubts.unless(v.GetDoubt()), result, v})
		}
	}
}

func hasFloor(v *rules.Version) bool {
	return slices.ContainsFunc(v.Rules, func(r *rules.Rule) bool { return r.Decl.GetFloor() })
}

func (h *hearing) scope(v *rules.Version, policy *storedv1.PolicyResult) *storedv1.VersionResult {
	result := &storedv1.VersionResult{Version: v.Decl.GetVersion()}
	policy.Versions = append(policy.Versions, result)
	if v.Scope != nil {
		in, doubt := h.run.Test(v.Scope)
		result.OutOfScope, result.Doubt, result.Reads = !in && doubt == nil, doubt, h.run.Reads()
	}
	return result
}

// guard adds a version's rules whose guards are not false: its floors with one
// standing, and the others with another, or not at all if that is nil.
func (h *hearing) guard(v *rules.Version, others *standing, floors standing) {
	results := make([]storedv1.RuleResult, len(v.Rules))
	floors.version.Rules = make([]*storedv1.RuleResult, 0, len(v.Rules))
	for i, rule := range v.Rules {
		s, result := others, &results[i]
		if rule.Decl.GetFloor() {
			s = &floors
		} else if s == nil {
			continue
		}
		result.Rule, s.version.Rules = uint32(i), append(s.version.Rules, result)
		if rule.When != nil {
			applies, doubt := h.run.Test(rule.When)
			if result.Doubt, result.Reads = doubt, h.run.Reads(); !applies && doubt == nil {
				result.Result = storedv1.Result_RESULT_NOT_APPLICABLE
				continue
			}
		}
		h.demands = append(h.demands, demand{standing: *s, guard: h.doubts.unless(result.GetDoubt()), rule: rule, result: result})
	}
}

// evaluate finds the verdict that a rule gives if it applies.
func (h *hearing) evaluate(d *demand) {
	d.verdict = allow
	for _, o := range d.overriders {
		if h.doubts.reaches(o) == yes {
			d.result.Result, d.result.OverriddenBy = storedv1.Result_RESULT_OVERRIDDEN, o.rule.Name
			return
		}
	}
	switch holds, doubt := h.run.Test(d.rule.Require); {
	case doubt != nil:
		d.verdict, d.result.Result, d.result.Cause = review, storedv1.Result_RESULT_UNKNOWN, doubt
	case holds:
		d.result.Result = storedv1.Result_RESULT_HELD
	default:
		if d.verdict, d.result.Result = deny, storedv1.Result_RESULT_FAILED; d.rule.Decl.GetReview() {
			d.verdict = review
		}
		for _, placeholder := range d.rule.Values {
			d.result.Values = append(d.result.Values, h.run.Show(placeholder))
		}
	}
	if reads := h.run.Reads(); len(d.result.GetReads()) == 0 {
		d.result.Reads = reads
	} else {
		d.result.Reads = slices.Compact(slices.Sorted(slices.Values(append(d.result.Reads, reads...))))
	}
}
