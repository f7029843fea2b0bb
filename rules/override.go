package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An override is one entry of a rule's "overrides".
type override struct {
	version *storedv1.Policy
	target  *storedv1.Text
}

// checkOverrides refuses an override that names no rule, names a floor, or is part of a cycle.
// If the amendment can still govern, so must the rule that it names.
func (c *checker) checkOverrides() {
	overrides := map[string][]override{}
	for _, h := range c.histories {
		for _, p := range h {
			live := c.isLive(p)
			if !live && !c.isAdded(p) {
				continue
			}
			for _, r := range p.GetRules() {
				for _, target := range r.GetOverrides() {
					if problem := c.targetProblem(p, target, live); problem != "" {
						c.report(p, input.At(target.GetPlace(), "%s", problem))
					} else if live {
						overrides[RuleName(p, r)] = append(overrides[RuleName(p, r)], override{p, target})
					}
				}
			}
		}
	}
	c.checkCycles(overrides)
}

// targetProblem says what is wrong with the rule that an amendment overrides, or returns "".
func (c *checker) targetProblem(amendment *storedv1.Policy, target *storedv1.Text, live bool) string {
	policy, id := splitOverride(target)
	history := c.History(policy)
	if history == nil {
		var policies []string
		for _, h := range c.histories {
			policies = append(policies, h.Name())
		}
		return fmt.Sprintf("cannot override %s: there is no policy %q%s", target.GetText(), policy, input.Hint(policy, policies))
	}
	var ids []string
	shared := false
	for _, p := range history {
		if live && !c.isLive(p) {
			continue
		}
		for _, r := range p.GetRules() {
			ids = append(ids, r.GetId().GetText())
		}
		rule := ruleOf(p, id)
		if rule.GetFloor() && live {
			return fmt.Sprintf("%s is a floor in %s, and nothing overrides a floor; remove the override", target.GetText(), VersionName(p))
		}
		shared = shared || rule != nil && sharesAction(amendment, p)
	}
	switch {
	case !slices.Contains(ids, id):
		return fmt.Sprintf("cannot override %s: no version of %s that can govern has a rule %q%s",
			target.GetText(), policy, id, input.Hint(id, ids))
	case !shared:
		return fmt.Sprintf("cannot override %s: it is about none of the actions that this policy amends", target.GetText())
	}
	return ""
}

// sharesAction reports whether v lists one of an amendment's actions.
func sharesAction(amendment, v *storedv1.Policy) bool {
	return slices.ContainsFunc(amendment.GetActions(), func(a *storedv1.Text) bool { return ListsAction(v, a.GetText()) })
}

func (c *checker) checkCycles(overrides map[string][]override) {
	done := map[string]bool{}
	var visit func(path []string)
	visit = func(path []string) {
		rule := path[len(path)-1]
		for _, o := range overrides[rule] {
			next := o.target.GetText()
			if i := slices.Index(path, next); i >= 0 {
				c.report(o.version, input.At(o.target.GetPlace(), "these overrides form a cycle: %s overrides %s; remove one",
					strings.Join(path[i:], " overrides "), next))
			} else if !done[next] {
				visit(append(slices.Clip(path), next))
			}
		}
		done[rule] = true
	}
	for _, rule := range slices.Sorted(maps.Keys(overrides)) {
		if !done[rule] {
			visit([]string{rule})
		}
	}
}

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
			VersionName(v), id, VersionName(amendment), amendment.GetName().GetText())
		return
	}
	for _, earlier := range c.History(amendment.GetName().GetText()) {
		for _, was := range earlier.GetRules() {
			if lost := overridden(was); lost != "" && earlier.GetVersion() < amendment.GetVersion() {
				c.Errorf(target.GetPlace(), "%s can still govern, and has no rule %q; override %s too, as %s does",
					VersionName(v), id, lost, VersionName(earlier))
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
	times := slices.Concat(c.History(amendment.GetName().GetText()).ChangeTimes(), c.History(v.GetName().GetText()).ChangeTimes())
	times = append(times, now)
	governs := func(p *storedv1.Policy, t value.Instant) bool {
		h := c.History(p.GetName().GetText())
		if oneClock || p.GetClock() == nil {
			return h.At(t) == p
		}
		return slices.ContainsFunc(times, func(earlier value.Instant) bool { return earlier <= t && h.At(earlier) == p })
	}
	return slices.ContainsFunc(times, func(t value.Instant) bool { return (oneClock || t >= now) && governs(amendment, t) && governs(v, t) })
}
