package decide

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A hearing evaluates the policies on one request. Where a clock, a scope or a
// guard is unknown it evaluates every side, and notes which way each belongs to.
type hearing struct {
	run     rules.Run
	form    form
	now     value.Instant
	results []*storedv1.PolicyResult

	about    []value.Ref
	unlinked []*storedv1.Reason // why some of those are unknown

	doubts  ways
	permits []standing // of the permitting versions that may govern
	demands []demand
}

// A standing is a policy version that may govern.
type standing struct {
	clock, scope condition
	policy       *storedv1.PolicyResult
	version      *storedv1.VersionResult
}

// A demand is a rule that may apply.
type demand struct {
	standing
	guard      condition
	rule       *rules.Rule
	result     *storedv1.RuleResult
	overriders []*demand
	verdict    storedv1.Verdict // if it does apply
	least      storedv1.Verdict // see mildest
	duties     []*storedv1.Obligation
	needsFacts bool // one of its obligations is unknown
}

// hear evaluates a plan, in place of whatever h evaluated before.
func (h *hearing) hear(reader *graph.Reader, inputs rules.Inputs, plan *rules.Plan) *hearing {
	h.run.Reset(reader, inputs)
	h.form.reset()
	h.now, h.results, h.doubts, h.permits, h.demands = reader.Now(), h.form.policies.start(len(plan.Policies)), nil, h.permits[:0], h.demands[:0]
	h.about, h.unlinked = link(&h.run, plan)
	for _, p := range plan.Policies {
		result := h.form.policies.add(&h.results)
		result.Policy = p.History.Name()
		h.govern(p, result)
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

// govern considers each version of a policy that its clock may pick.
func (h *hearing) govern(p *rules.Policy, result *storedv1.PolicyResult) {
	current := p.History.InForce(h.now)
	if current >= 0 && p.History[current].GetRetired() {
		return
	}
	picked := []int{current}
	if p.Clock != nil {
		clock, doubt := h.run.Time(p.Clock)
		result.WhyUnknown, result.Reads = doubt, h.run.Reads()
		if doubt != nil {
			picked = p.Possible
		} else {
			picked[0], result.Clock = p.History.InForce(clock), h.form.clocks.New()
			*result.Clock = int64(clock)
		}
	}

	clock := h.doubts.add(len(picked))
	result.Versions = h.form.versions.start(len(picked))
	for way, i := range picked {
		if i >= 0 && p.Versions[i] != nil {
			h.consider(p.Versions[i], result, &condition{clock, way}, i == current)
		}
	}
	if current >= 0 && p.Versions[current] != nil && !slices.Contains(picked, current) && hasFloor(p.Versions[current]) {
		h.consider(p.Versions[current], result, nil, true)
	}
}

func hasFloor(v *rules.Version) bool {
	return slices.ContainsFunc(v.Rules, func(r *rules.Rule) bool { return r.Decl.GetFloor() })
}

// consider evaluates a version's scope and guards. picked is the condition on
// which the clock picks it, or nil if it does not. The floors of the version in
// force now apply whatever the clock says.
func (h *hearing) consider(v *rules.Version, policy *storedv1.PolicyResult, picked *condition, current bool) {
	version := h.form.versions.add(&policy.Versions)
	version.Version, version.FloorsOnly = v.Decl.GetVersion(), picked == nil
	if v.Scope != nil {
		in, doubt := h.run.Test(v.Scope)
		version.WhyUnknown, version.Reads = doubt, h.run.Reads()
		if !in && doubt == nil {
			version.OutOfScope = true
			return
		}
	}
	s := standing{clock: condition{doubt: certain}, scope: h.doubts.unless(version.GetWhyUnknown()), policy: policy, version: version}
	floors := s
	if picked != nil {
		s.clock = *picked
		if !current {
			floors = s
		}
		if v.Decl.GetPower() == storedv1.Power_POWER_PERMITS {
			h.permits = append(h.permits, s)
		}
	}

	version.Rules = h.form.rules.start(len(v.Rules))
	for i, rule := range v.Rules {
		d := demand{standing: s, rule: rule}
		if rule.Decl.GetFloor() {
			d.standing = floors
		} else if picked == nil {
			continue
		}
		d.result = h.form.rules.add(&version.Rules)
		d.result.Rule = uint32(i)
		if rule.When != nil {
			applies, doubt := h.run.Test(rule.When)
			d.result.WhyGuardUnknown, d.result.Reads = doubt, h.run.Reads()
			if !applies && doubt == nil {
				d.result.Result = storedv1.Result_RESULT_NOT_APPLICABLE
				continue
			}
		}
		d.guard = h.doubts.unless(d.result.GetWhyGuardUnknown())
		h.demands = append(h.demands, d)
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
		d.verdict, d.result.Result, d.result.WhyUnknown = review, storedv1.Result_RESULT_UNKNOWN, doubt
	case holds:
		d.result.Result = storedv1.Result_RESULT_HELD
	default:
		d.verdict, d.result.Result = deny, storedv1.Result_RESULT_FAILED
		if d.rule.Decl.GetReview() {
			d.verdict = review
		}
		for _, placeholder := range d.rule.Values {
			d.result.Values = append(d.result.Values, h.run.Show(placeholder))
		}
	}
	h.weighDuties(d)
	if reads := h.run.Reads(); len(d.result.GetReads()) == 0 {
		d.result.Reads = reads
	} else {
		d.result.Reads = slices.Compact(slices.Sorted(slices.Values(append(d.result.Reads, reads...))))
	}
}
