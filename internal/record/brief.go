package record

import storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"

// brief cuts a decision that has been encoded down to what its answer is worded from:
// no nodes and no reads, and copies of those results that hold a text.
func brief(d *storedv1.Decision) {
	if d.Policies, d.Nodes, d.Reads, d.Loads = worded(d.GetPolicies()), nil, nil, nil; d.GetShadow() != nil {
		d.Shadow.Policies = worded(d.GetShadow().GetPolicies())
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
