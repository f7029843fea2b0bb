package rules

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// checkRenames refuses a new version after which an override would stop working, because the amendment
// can govern together with a version in which the overridden rule has another id.
func (c *checker) checkRenames(now value.Instant) {
	for _, amendment := range c.live {
		for _, r := range amendment.GetRules() {
			for _, target := range r.GetOverrides() {
				policy, _ := splitOverride(target)
				for _, v := range c.History(policy) {
					isNew := c.isAdded(v) || c.isAdded(amendment)
					if isNew && c.isLive(v) && c.canGovernTogether(amendment, v, now) {
						c.checkRename(amendment, r, target, v)
					}
				}
			}
		}
	}
}

// checkRename checks one override, target, of the amendment's rule r against version v of the policy that it names.
func (c *checker) checkRename(amendment *storedv1.Policy, r *storedv1.Rule, target *storedv1.Text, v *storedv1.Policy) {
	policy, id := splitOverride(target)
	if ruleOf(v, id) != nil {
		return
	}
	h := c.History(policy)
	has := func(p *storedv1.Policy) bool { return ruleOf(p, id) != nil }
	at := slices.Index(h, v)
	lower := slices.IndexFunc(h[at:], has)
	other := h[slices.IndexFunc(h, has)]
	if lower >= 0 {
		other = h[at+lower]
	}
	// overridden returns a rule that v has and the other version lacks, which some rule overrides.
	overridden := func(by *storedv1.Rule) string {
		for _, t := range by.GetOverrides() {
			if name, id := splitOverride(t); name == policy && ruleOf(v, id) != nil && ruleOf(other, id) == nil {
				return t.GetText()
			}
		}
		return ""
	}
	if overridden(r) != "" {
		return
	}
	if lower >= 0 {
		place := target.GetPlace()
		if c.isAdded(v) {
			place = v.GetName().GetPlace()
		}
		c.Errorf(place, "%s has no rule %q, which %s overrides; keep that id, or add a version of %s that overrides the new one too",
			Title(v), id, Title(amendment), amendment.GetName().GetText())
		return
	}
	for _, earlier := range c.History(amendment.GetName().GetText()) {
		for _, was := range earlier.GetRules() {
			if lost := overridden(was); lost != "" && earlier.GetVersion() < amendment.GetVersion() {
				c.Errorf(target.GetPlace(), "%s can still govern, and has no rule %q; override %s too, as %s does", Title(v), id, lost, Title(earlier))
				return
			}
		}
	}
}

// canGovernTogether reports whether two live versions can govern one request from now on.
func (c *checker) canGovernTogether(amendment, v *storedv1.Policy, now value.Instant) bool {
	if !sharesAction(amendment, v) {
		return false
	}
	oneClock := v.GetClock() != nil && clockText(v) == clockText(amendment)
	times := slices.Concat(c.History(amendment.GetName().GetText()).changeTimes(), c.History(v.GetName().GetText()).changeTimes())
	times = append(times, now)
	governs := func(p *storedv1.Policy, t value.Instant) bool {
		h := c.History(p.GetName().GetText())
		if oneClock || p.GetClock() == nil {
			return h.at(t) == p
		}
		return slices.ContainsFunc(times, func(earlier value.Instant) bool { return earlier <= t && h.at(earlier) == p })
	}
	return slices.ContainsFunc(times, func(t value.Instant) bool { return (oneClock || t >= now) && governs(amendment, t) && governs(v, t) })
}
