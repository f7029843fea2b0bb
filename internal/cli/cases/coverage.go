package cases

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// A ruleResult is how one rule of one version came out in one request.
type ruleResult struct {
	rule    string
	version uint32
	result  preceptv1.RuleResult
}

func ruleResults(trace *preceptv1.Trace) (all []ruleResult) {
	for _, p := range trace.GetPolicies() {
		for _, r := range p.GetRules() {
			all = append(all, ruleResult{r.GetRule(), p.GetVersion(), r.GetResult()})
		}
	}
	return all
}

// A RuleCoverage says in how many requests one rule of one version came out each way.
type RuleCoverage struct {
	Version *storedv1.Policy
	Rule    *storedv1.Rule
	// Live says that the version can still govern.
	Live                  bool
	Held, Failed, Unknown int
}

// Lacks returns what no case showed: "never evaluated", "never held", "never failed", both of those, or "".
// A rule that requires a constant need only be seen the one way that it can be.
func (c RuleCoverage) Lacks() string {
	holds, fails := c.Held > 0 || c.Rule.GetRequire().GetText() == "false", c.Failed > 0 || c.Rule.GetRequire().GetText() == "true"
	switch {
	case c.Held+c.Failed+c.Unknown == 0:
		return "never evaluated"
	case !holds && !fails:
		return "never held or failed"
	case !holds:
		return "never held"
	case !fails:
		return "never failed"
	}
	return ""
}

// Coverage returns each rule of some versions, by policy and from the highest version down. Only the cases that passed count.
func Coverage(versions []*storedv1.Policy, results []Result, now value.Instant) (all []RuleCoverage) {
	counts := map[ruleResult]int{}
	for _, r := range results {
		for i := 0; r.Problem == "" && i < len(r.ruleResults); i++ {
			counts[r.ruleResults[i]]++
		}
	}
	for _, h := range rules.GroupByPolicy(rules.Enforced(versions)) {
		live := h.CanStillGovern(now)
		for _, p := range h {
			for _, r := range p.GetRules() {
				count := func(result preceptv1.RuleResult) int {
					return counts[ruleResult{rules.RuleName(p, r), p.GetVersion(), result}]
				}
				all = append(all, RuleCoverage{
					Version: p, Rule: r, Live: slices.Contains(live, p), Held: count(preceptv1.RuleResult_RULE_RESULT_HELD),
					Failed: count(preceptv1.RuleResult_RULE_RESULT_FAILED), Unknown: count(preceptv1.RuleResult_RULE_RESULT_UNKNOWN),
				})
			}
		}
	}
	return all
}
