package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// reasons describes some of a decision's reasons. It reads no fact.
func (a *Auditor) reasons(e *record.Entry, all []*storedv1.Reason) []*preceptv1.Reason {
	if len(all) == 0 {
		return nil
	}
	return DescribeReasons(a.policiesOf(e), e.GetDecision(), all)
}

// DescribeReasons returns some of a decision's reasons as the API gives them. policies are those that it was made with.
func DescribeReasons(policies *rules.PolicySet, d *storedv1.Decision, all []*storedv1.Reason) []*preceptv1.Reason {
	reasons := make([]*preceptv1.Reason, len(all))
	for i, stored := range all {
		r := &preceptv1.Reason{
			Code: preceptv1.ReasonCode(stored.GetCode()), Rule: stored.GetPolicy(), Message: textOf(stored.GetMessage()), Floor: stored.GetFloor(),
			NeedsFacts: d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && decide.NeedsFacts(stored), Confirm: stored.GetConfirm(),
		}
		policy := firstMatch(d.GetPolicies(), func(p *storedv1.PolicyResult) bool { return p.GetPolicy() == stored.GetPolicy() })
		version := versionResult(policy, stored.GetVersion())
		switch stored.GetCode() {
		case storedv1.Code_CODE_UNKNOWN_ENTITY, storedv1.Code_CODE_SOURCE_UNAVAILABLE:
			r.Retryable = true
		case storedv1.Code_CODE_NO_POLICY:
			r.Message = fmt.Sprintf("No policy that permits %s is in force for this request.", d.GetRequest().GetAction())
		case storedv1.Code_CODE_ABOUT_UNKNOWN:
			r.Message = "Cannot tell what this action is about: " + r.GetMessage() + "."
		case storedv1.Code_CODE_CHANGE_UNKNOWN:
			r.Message = "Cannot tell what this action would change: " + r.GetMessage() + "."
		case storedv1.Code_CODE_POLICY_UNKNOWN:
			r.Message = "Cannot tell whether this policy applies: " + textOf(version.GetWhyUnknown()) + "."
			if version == nil {
				r.Message = "Cannot tell which version of this policy governs: " + textOf(policy.GetWhyUnknown()) + "."
			}
		case storedv1.Code_CODE_RULE_FAILED, storedv1.Code_CODE_RULE_UNKNOWN:
			decl := declaredVersion(policies, stored.GetPolicy(), stored.GetVersion())
			result := firstMatch(version.GetRules(), func(r *storedv1.RuleResult) bool { return r.GetRule() == stored.GetRule() })
			rule := ruleAt(decl, stored.GetRule())
			if d.GetVerdict() != storedv1.Verdict_VERDICT_DENY {
				r.Approvers = rule.GetApprovers()
			}
			r.Rule = rules.RuleName(decl, rule)
			if stored.GetCode() == storedv1.Code_CODE_RULE_FAILED {
				r.Message, r.Remedy = renderMessages(rule, result)
				r.Remedy = withUnreported(withWhyUnconfirmable(r.GetRemedy(), d, stored), stored)
			} else if result.GetWhyUnknown() != nil {
				r.Message = "Cannot tell whether this rule holds: " + causeOf(result) + "."
			} else {
				r.Message = "Cannot tell whether this rule applies: " + causeOf(result) + "."
			}
		default:
		}
		reasons[i] = r
	}
	return reasons
}

// withUnreported adds to a remedy, where a reason rests on changes that nobody reported or that may count twice, that it does and what settles that.
func withUnreported(remedy string, r *storedv1.Reason) string {
	sentences := []string{strings.TrimSpace(remedy)}
	if ids := r.GetUnreported(); len(ids) == 1 {
		sentences = append(sentences, "This rests on decision "+ids[0]+", whose outcome nobody has reported. Reporting whether it succeeded or failed settles that.")
	} else if len(ids) > 1 {
		sentences = append(sentences, "This rests on decisions whose outcomes nobody has reported, such as "+strings.Join(ids, ", ")+
			". Reporting whether each succeeded or failed settles that.")
	}
	if ids := r.GetUnclear(); len(ids) > 0 {
		sentences = append(sentences, "Nothing tells whether the source's facts already hold decision "+strings.Join(ids, ", ")+
			". Facts that are dated at least the source's lag after its outcome settle that; an export needs --as-of.")
	}
	if len(sentences) == 1 {
		return remedy
	}
	return strings.TrimSpace(strings.Join(sentences, " "))
}

// firstMatch returns the first item that matches, or nil.
func firstMatch[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

func declaredVersion(policies *rules.PolicySet, name string, version uint32) *storedv1.Policy {
	return firstMatch(policies.History(name), func(p *storedv1.Policy) bool { return p.GetVersion() == version })
}

func versionResult(p *storedv1.PolicyResult, version uint32) *storedv1.VersionResult {
	return firstMatch(p.GetVersions(), func(v *storedv1.VersionResult) bool { return v.GetVersion() == version })
}

// ruleAt returns nil for an index that only a damaged entry could hold.
func ruleAt(p *storedv1.Policy, index uint32) *storedv1.Rule {
	if int(index) < len(p.GetRules()) {
		return p.GetRules()[index]
	}
	return nil
}

func renderMessages(rule *storedv1.Rule, result *storedv1.RuleResult) (because, remedy string) {
	values := make([]string, len(result.GetValues()))
	for i, v := range result.GetValues() {
		values[i] = textOf(v)
	}
	return rules.RenderMessage(rule, values)
}

func causeOf(r *storedv1.RuleResult) string {
	cause, guardCause := textOf(r.GetWhyUnknown()), textOf(r.GetWhyGuardUnknown())
	if cause != "" && guardCause != "" && cause != guardCause {
		return cause + "; and " + guardCause
	}
	return cmp.Or(cause, guardCause)
}

// inShadow returns a decision with its shadow's verdict and results in place of its own. It has no reads, and shares the rest.
func inShadow(d *storedv1.Decision) *storedv1.Decision {
	s := d.GetShadow()
	return &storedv1.Decision{
		Request: d.GetRequest(), Now: d.GetNow(), About: d.GetAbout(), Verdict: s.GetVerdict(), Reasons: s.GetReasons(), Policies: s.GetPolicies(),
	}
}

// unenforced returns the verdict of one kind that a decision has beside its own, or nil.
func unenforced(d *storedv1.Decision, kind preceptv1.Rollout) *storedv1.Unenforced {
	if kind == preceptv1.Rollout_ROLLOUT_OBSERVED {
		return d.GetObserved()
	} else if d.GetShadow().GetDiffers() {
		return d.GetShadow()
	}
	return nil
}

// addUnenforced describes the verdicts that a decision recorded, and did not give.
func (a *Auditor) addUnenforced(e *record.Entry, to *preceptv1.Decision) {
	d := e.GetDecision()
	if o := d.GetObserved(); o != nil {
		reasons := DescribeReasons(a.policiesOf(e), record.IfEnforced(d), o.GetReasons())
		to.Observed = &preceptv1.Unenforced{Verdict: Verdict(o.GetVerdict()), Reasons: reasons}
	}
	if s, policies := d.GetShadow(), a.policiesOf(e).Shadow(); s != nil && policies != nil {
		reasons := DescribeReasons(policies, inShadow(d), s.GetReasons())
		to.Shadow = &preceptv1.Unenforced{Verdict: Verdict(s.GetVerdict()), Reasons: reasons, Differs: s.GetDiffers()}
	}
}
