package record

import (
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// brief copies all of a decision but its nodes and its reads, and of its results only those that hold a
// text. That is enough to count it and to word its answer, and shares no memory with a docket.
func brief(to, d *storedv1.Decision) {
	*to = storedv1.Decision{
		Request: d.GetRequest(), Caller: d.GetCaller(), Now: d.GetNow(), Evaluator: d.GetEvaluator(), Verdict: d.GetVerdict(), Reasons: d.GetReasons(),
		Policies: worded(d.GetPolicies()), About: slices.Clone(d.GetAbout()), Obligations: d.GetObligations(), Approval: d.GetApproval(), Lifted: d.GetLifted(),
		Redemption: d.GetRedemption(), Permit: d.GetPermit(), Observed: d.GetObserved(),
	}
	if s := d.GetShadow(); s != nil {
		to.Shadow = &storedv1.Unenforced{Verdict: s.GetVerdict(), Reasons: s.GetReasons(), Policies: worded(s.GetPolicies()), Differs: s.GetDiffers()}
	}
}

func worded(all []*storedv1.PolicyResult) (policies []*storedv1.PolicyResult) {
	for _, p := range all {
		var versions []*storedv1.VersionResult
		for _, v := range p.GetVersions() {
			var rules []*storedv1.RuleResult
			for _, r := range v.GetRules() {
				if r.GetCause() != nil || r.GetDoubt() != nil || len(r.GetValues()) > 0 {
					rules = append(rules, &storedv1.RuleResult{Rule: r.GetRule(), Result: r.GetResult(), Cause: r.GetCause(), Doubt: r.GetDoubt(), Values: r.GetValues()})
				}
			}
			if rules != nil || v.GetDoubt() != nil {
				versions = append(versions, &storedv1.VersionResult{Version: v.GetVersion(), Doubt: v.GetDoubt(), Rules: rules})
			}
		}
		if versions != nil || p.GetDoubt() != nil {
			policies = append(policies, &storedv1.PolicyResult{Policy: p.GetPolicy(), Doubt: p.GetDoubt(), Versions: versions})
		}
	}
	return policies
}
