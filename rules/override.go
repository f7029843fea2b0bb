package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An override is one rule's claim to replace another.
type override struct {
	version *storedv1.Policy
	target  *storedv1.Text
}

// checkOverrides refuses an override that dangles, names a floor, or is part of a cycle.
// That of a live amendment must name a rule that is live too.
func (c *checker) checkOverrides() {
	claims := map[string][]override{}
	for _, h := range c.histories {
		for _, p := range h {
			live := slices.Contains(c.live, p)
			if !live && !slices.Contains(c.added, p) {
				continue
			}
			for _, r := range p.GetRules() {
				for _, target := range r.GetOverrides() {
					if problem := c.targetProblem(p, target, live); problem != "" {
						c.report(p, input.At(target.GetPlace(), "%s", problem))
					} else if live {
						claims[RuleName(p, r)] = append(claims[RuleName(p, r)], override{p, target})
					}
				}
			}
		}
	}
	c.checkCycles(claims)
}

func (c *checker) targetProblem(amendment *storedv1.Policy, target *storedv1.Text, live bool) string {
	policy, id := splitOverride(target)
	var policies, ids []string
	found, shared := false, false
	for _, h := range c.histories {
		policies = append(policies, h.Name())
		if h.Name() != policy {
			continue
		}
		for _, p := range h {
			if live && !slices.Contains(c.live, p) {
				continue
			}
			for _, r := range p.GetRules() {
				ids = append(ids, r.GetId().GetText())
			}
			rule := ruleOf(p, id)
			if rule.GetFloor() && live {
				return fmt.Sprintf("%s is a floor in %s, and nothing overrides a floor; remove the override", target.GetText(), Title(p))
			}
			found = found || rule != nil
			shared = shared || rule != nil && slices.ContainsFunc(amendment.GetActions(), func(a *storedv1.Text) bool { return Lists(p, a.GetText()) })
		}
	}
	switch {
	case !slices.Contains(policies, policy):
		return fmt.Sprintf("cannot override %s: there is no policy %q%s", target.GetText(), policy, input.Hint(policy, policies))
	case !found:
		return fmt.Sprintf("cannot override %s: no version of %s that can govern has a rule %q%s", target.GetText(), policy, id, input.Hint(id, ids))
	case !shared:
		return fmt.Sprintf("cannot override %s: it is about none of the actions that this policy amends", target.GetText())
	}
	return ""
}

func (c *checker) checkCycles(claims map[string][]override) {
	done := map[string]bool{}
	var visit func(path []string)
	visit = func(path []string) {
		rule := path[len(path)-1]
		for _, o := range claims[rule] {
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
	for _, rule := range slices.Sorted(maps.Keys(claims)) {
		if !done[rule] {
			visit([]string{rule})
		}
	}
}
