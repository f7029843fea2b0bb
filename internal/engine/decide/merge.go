package decide

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// merge takes in what the policies give under another supposition or assumption. It keeps the stricter verdict, the obligations
// of both, and for a REVIEW the reasons of both. It reports whether the trace needs any of the other's results.
func (p *combinedVerdict) merge(other combinedVerdict) (mattered bool) {
	if p.verdict == storedv1.Verdict_VERDICT_UNSPECIFIED { // it is the first
		*p = other
		return true
	}
	if !sameChanges(p.changes, other.changes) && !p.hasUnknownChange() {
		other.markChangesDiffer()
	}
	p.addObligations(other.obligations)
	p.extraNodes = append(p.extraNodes, other.extraNodes...)
	p.anyRuleReadProvenance = p.anyRuleReadProvenance || other.anyRuleReadProvenance

	if other.verdict > p.verdict { // swap the two, so that from here on p is at least as strict as other
		other.obligations, other.extraNodes, other.anyRuleReadProvenance = p.obligations, p.extraNodes, p.anyRuleReadProvenance
		*p, other = other, *p
		mattered = true
	}
	if other.stopsObserved && !p.stopsObserved { // keep the reasons for which other would stop an observed action
		p.stopsObserved, p.whyStopsObserved = true, other.whyStopsObserved
		mattered = true
		if other.verdict == deny { // both deny, and other's reasons may name the floor
			p.reasons, p.results = other.reasons, other.results
		} else if p.verdict == deny {
			for _, reason := range other.whyStopsObserved {
				p.copyResult(other.results, reason)
			}
		}
	}
	if p.verdict != review {
		return mattered
	}
	// Whoever is asked under either supposition must approve.
	for _, reason := range other.reasons {
		if i := slices.IndexFunc(p.reasons, func(old *storedv1.Reason) bool { return sameOrigin(old, reason) }); i >= 0 {
			markUnapprovable(p.reasons[i], reason.GetFloor(), reason.GetObligationUnknown())
			p.reasons[i].MayDeny = p.reasons[i].GetMayDeny() || reason.GetMayDeny()
			if p.mayTellOtherwise(other, reason) {
				p.reasons[i].Unconfirmable = true
			}
			continue
		}
		p.reasons = append(p.reasons, reason)
		p.copyResult(other.results, reason)
		mattered = true
	}
	return mattered
}

func (p *combinedVerdict) addObligations(others []*storedv1.Obligation) {
	for _, o := range others {
		same := func(old *storedv1.Obligation) bool {
			return old.GetName() == o.GetName() && old.GetJson() == o.GetJson() && old.GetRule() == o.GetRule()
		}
		if !slices.ContainsFunc(p.obligations, same) {
			p.obligations = append(p.obligations, o)
		}
	}
}

// sameChanges reports whether two lists have the same changes. A value that was erased is like no other.
func sameChanges(a, b []*storedv1.Change) bool {
	return slices.EqualFunc(a, b, func(x, y *storedv1.Change) bool {
		return x.GetNode() == y.GetNode() && x.GetField() == y.GetField() && x.GetOperation() == y.GetOperation() &&
			x.GetValue().GetText() == y.GetValue().GetText()
	})
}

func (p *combinedVerdict) hasUnknownChange() bool {
	return slices.ContainsFunc(slices.Concat(p.reasons, p.whyStopsObserved), func(r *storedv1.Reason) bool {
		return r.GetCode() == storedv1.Code_CODE_CHANGE_UNKNOWN
	})
}

// markChangesDiffer makes the action's changes unknown, since they turn on what is supposed or assumed.
func (p *combinedVerdict) markChangesDiffer() {
	if p.hasUnknownChange() {
		return
	}
	reason := reasonf(storedv1.Code_CODE_CHANGE_UNKNOWN, "that turns on earlier changes which may or may not have happened")
	if p.verdict != deny {
		p.verdict, p.reasons = review, slices.Concat(p.reasons, reason)
	}
	if p.isObserved {
		p.stopsObserved, p.whyStopsObserved = true, slices.Concat(p.whyStopsObserved, reason)
	}
}

// sameOrigin reports whether two reasons come from the same rule, version or policy.
func sameOrigin(a, b *storedv1.Reason) bool {
	if a.GetPolicy() == "" {
		return a.GetCode() == b.GetCode()
	}
	return a.GetPolicy() == b.GetPolicy() && a.GetVersion() == b.GetVersion() && (a.Rule == nil) == (b.Rule == nil) && a.GetRule() == b.GetRule()
}

// copyResult copies the result that a reason names from another supposition's results, so that the trace explains the reason.
func (p *combinedVerdict) copyResult(results []*storedv1.PolicyResult, r *storedv1.Reason) {
	i := slices.IndexFunc(results, func(policy *storedv1.PolicyResult) bool { return policy.GetPolicy() == r.GetPolicy() })
	if i < 0 {
		return
	}
	from, to := results[i], p.results[i] // both are in the plan's order

	if r.GetVersion() == 0 { // the reason is the policy's clock
		to.Clock, to.WhyUnknown, to.Reads = from.Clock, from.GetWhyUnknown(), slices.Clone(from.GetReads())
		return
	}
	isNamed := func(v *storedv1.VersionResult) bool { return v.GetVersion() == r.GetVersion() }
	theirs := from.GetVersions()[slices.IndexFunc(from.GetVersions(), isNamed)]
	j := slices.IndexFunc(to.GetVersions(), isNamed)
	if j < 0 {
		to.Versions = append(slices.Clip(to.Versions), theirs)
		return
	}
	switch ours := to.GetVersions()[j]; {
	case ours.GetOutOfScope() || ours.GetFloorsOnly() && !theirs.GetFloorsOnly():
		to.Versions[j] = theirs
	case r.Rule == nil: // the reason is the version's scope
		ours.WhyUnknown, ours.Reads = theirs.GetWhyUnknown(), slices.Clone(theirs.GetReads())
	default:
		isRule := func(result *storedv1.RuleResult) bool { return result.GetRule() == r.GetRule() }
		ours.Rules[slices.IndexFunc(ours.GetRules(), isRule)] = theirs.GetRules()[slices.IndexFunc(theirs.GetRules(), isRule)]
	}
}
