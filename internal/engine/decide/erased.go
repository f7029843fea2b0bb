package decide

import "slices"

// An erasure must not turn a DENY into something that can be approved, as it would for a cap on a value that is gone.

// mayDenyByErased reports whether a rule that denies is open because an erased value was read: for it, or for a rule that overrides it.
func (e *evaluation) mayDenyByErased(r *candidateRule) bool {
	mayNotMatch := func(r *candidateRule) bool {
		return e.mayNotGovernByErased(r.candidateVersion) || e.interpreter.IsDueToErasure(r.result.GetWhyGuardUnknown())
	}
	return !e.approvesPastErasure && !r.rule.Stored.GetReview() &&
		(e.interpreter.IsDueToErasure(r.result.GetWhyUnknown()) || mayNotMatch(r) || slices.ContainsFunc(r.overriders, mayNotMatch))
}

// mayNotGovernByErased reports whether a version's clock or scope is unknown because an erased value was read.
func (e *evaluation) mayNotGovernByErased(v candidateVersion) bool {
	return !e.approvesPastErasure && e.interpreter.IsDueToErasure(v.policyResult.GetWhyUnknown(), v.versionResult.GetWhyUnknown())
}
