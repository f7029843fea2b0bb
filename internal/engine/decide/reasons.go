package decide

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// reasonf returns a list of one reason that comes from no policy.
func reasonf(code storedv1.Code, format string, args ...any) []*storedv1.Reason {
	return []*storedv1.Reason{{Code: code, Message: &storedv1.Value{Text: fmt.Sprintf(format, args...)}}}
}

// reasons lists what a verdict depends on.
func (e *evaluation) reasons(v storedv1.Verdict) []*storedv1.Reason {
	switch v {
	case deny:
		if sure := e.denyReasons(value.Yes); len(sure) > 0 {
			return sure
		}
		return e.denyReasons(value.Maybe) // one of these applies, however the unknowns turn out
	case review:
		return e.reviewReasons()
	default:
		return nil
	}
}

// denyReasons lists the grounds for DENY that apply with at least some certainty.
func (e *evaluation) denyReasons(certainty value.Truth) (reasons []*storedv1.Reason) {
	if e.permitted(e.branches).Not() >= certainty {
		reasons = append(reasons, &storedv1.Reason{Code: storedv1.Code_CODE_NO_POLICY})
	}
	for i := range e.rules {
		if r := &e.rules[i]; r.verdict == deny && e.branches.applies(r) >= certainty {
			reasons = append(reasons, r.reason(storedv1.Code_CODE_RULE_FAILED))
		}
	}
	return reasons
}

// reviewReasons lists the rules that ask for review, and the unknowns that could change the verdict.
func (e *evaluation) reviewReasons() (reasons []*storedv1.Reason) {
	// add lists each reason once. One that bears on a rule which nobody can approve cannot be approved either.
	add := func(bearsOn *candidateRule, found ...*storedv1.Reason) {
		for _, reason := range found {
			i := slices.IndexFunc(reasons, func(old *storedv1.Reason) bool {
				return old.GetCode() == reason.GetCode() && old.GetPolicy() == reason.GetPolicy() &&
					old.GetVersion() == reason.GetVersion() && old.GetRule() == reason.GetRule()
			})
			if i < 0 {
				i, reasons = len(reasons), append(reasons, reason)
			}
			if bearsOn != nil {
				markUnapprovable(reasons[i], bearsOn.rule.Stored.GetFloor(), bearsOn.unknownObligation)
			}
		}
	}
	for i := range e.rules {
		r := &e.rules[i]
		if r.verdict == allow || e.branches.applies(r) == value.No {
			continue
		}
		if r.result.GetResult() == storedv1.Result_RESULT_UNKNOWN {
			add(r, r.reason(storedv1.Code_CODE_RULE_UNKNOWN))
		} else if r.verdict == review {
			add(r, r.reason(storedv1.Code_CODE_RULE_FAILED))
		}
		for _, related := range append([]*candidateRule{r}, r.overriders...) {
			add(r, related.unknownClockOrScope()...)
			if related.guard != always {
				add(r, related.reason(storedv1.Code_CODE_RULE_UNKNOWN))
			}
		}
	}
	if e.permitted(e.branches) == value.Maybe {
		for _, version := range e.permitting {
			add(nil, version.unknownClockOrScope()...)
		}
	}
	return reasons
}

// markUnapprovable adds to a reason that it bears on a floor, or on an unknown obligation.
func markUnapprovable(r *storedv1.Reason, floor, obligationUnknown bool) {
	r.Floor = r.GetFloor() || floor
	r.ObligationUnknown = r.GetObligationUnknown() || obligationUnknown
}

func (r *candidateRule) reason(code storedv1.Code) *storedv1.Reason {
	return &storedv1.Reason{
		Code: code, Policy: r.policyResult.GetPolicy(), Version: r.versionResult.GetVersion(),
		Rule: new(r.result.GetRule()), RuleId: r.rule.Stored.GetId().GetText(), Floor: r.rule.Stored.GetFloor(),
		Confirm: r.rule.Stored.GetConfirm(), Unconfirmable: r.isUnconfirmable(),
	}
}

// unknownClockOrScope returns a reason for each of the two that keeps a version from governing for certain.
func (v candidateVersion) unknownClockOrScope() (reasons []*storedv1.Reason) {
	const code = storedv1.Code_CODE_POLICY_UNKNOWN
	if v.clock.unknown != noUnknown {
		reasons = append(reasons, &storedv1.Reason{Code: code, Policy: v.policyResult.GetPolicy()})
	}
	if v.scope.unknown != noUnknown {
		reasons = append(reasons, &storedv1.Reason{Code: code, Policy: v.policyResult.GetPolicy(), Version: v.versionResult.GetVersion()})
	}
	return reasons
}
