package record

import (
	"slices"

	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// IsSourceUnavailable reports whether a reason is that a live source gave no answer.
func IsSourceUnavailable(r *preceptv1.Reason) bool {
	return r.GetCode() == preceptv1.ReasonCode_REASON_CODE_SOURCE_UNAVAILABLE
}

// BriefReasons returns the reasons that are worth a person's attention. Where a live source gave no answer, it leaves out
// those that only say that something is unknown: nearly every rule is then, and the request must be asked again anyway.
func BriefReasons(all []*preceptv1.Reason) []*preceptv1.Reason {
	if !slices.ContainsFunc(all, IsSourceUnavailable) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(r *preceptv1.Reason) bool { return SaysUnknown(r.GetCode()) })
}

// SaysUnknown reports whether a code is that of a rule, a policy, or an action's nodes or changes, that could not be worked out.
func SaysUnknown(code preceptv1.ReasonCode) bool {
	return slices.Contains([]preceptv1.ReasonCode{
		preceptv1.ReasonCode_REASON_CODE_RULE_UNKNOWN, preceptv1.ReasonCode_REASON_CODE_POLICY_UNKNOWN,
		preceptv1.ReasonCode_REASON_CODE_ABOUT_UNKNOWN, preceptv1.ReasonCode_REASON_CODE_CHANGE_UNKNOWN,
	}, code)
}

// HoldsFromRead reports whether a fact's valid_from is only the time at which a live source was read.
func HoldsFromRead(f *preceptv1.Fact) bool {
	return f.GetLive() && f.GetValidFrom().AsTime().Equal(f.GetAsOf().AsTime())
}
