package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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
			return fmt.Sprintf("%s is a floor in %s, and nothing overrides a floor; remove the override", target.GetText(), Title(p))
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
	return slices.ContainsFunc(amendment.GetActions(), func(a *storedv1.Text) bool { return Lists(v, a.GetText()) })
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
