package rules

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Enforced returns the versions that are not in shadow.
func Enforced(versions []*storedv1.Policy) []*storedv1.Policy {
	return slices.DeleteFunc(slices.Clone(versions), (*storedv1.Policy).GetShadow)
}

// Shadow returns the set in which the versions in shadow govern like any other, or nil if there are none.
func (s *Set) Shadow() *Set { return s.shadow }

// ShadowPlan returns an action's plan in [Set.Shadow], or nil unless a version in shadow may govern the action now.
func (s *Set) ShadowPlan(action string, now value.Instant) *Plan {
	if s.shadow == nil {
		return nil
	}
	plan := s.shadow.Plan(action)
	if plan == nil || !slices.ContainsFunc(plan.Policies, func(p *Policy) bool { return p.History.mayPickShadow(now) }) {
		return nil
	}
	return plan
}

// mayPickShadow reports whether a version in shadow is in force now, or can be picked by the policy's clock.
func (h History) mayPickShadow(now value.Instant) bool {
	inShadow := func(i int) bool { return i >= 0 && h[i].GetShadow() }
	current := h.InForce(now)
	if inShadow(current) || current >= 0 && h[current].GetRetired() {
		return inShadow(current)
	}
	return h.hasClock() && slices.ContainsFunc(h.InForceFrom(value.Always), inShadow)
}
