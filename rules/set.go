package rules

import (
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules/internal/expr"
)

// A PolicySet is a schema with policies. It compiles them once for each action, when that is first asked for.
type PolicySet struct {
	schema    *schema.Schema
	histories []VersionHistory
	plans     map[string]func() *ActionPlan
	shadow    *PolicySet
	watching  func() *PolicySet

	mu       sync.Mutex
	compiler func() *expr.Compiler
}

// NewPolicySet returns the set of a schema and every version of its policies. Those in shadow are only in its [PolicySet.Shadow].
func NewPolicySet(s *schema.Schema, versions []*storedv1.Policy) *PolicySet {
	enforced := Enforced(versions)
	set := newPolicySet(s, enforced)
	if len(enforced) < len(versions) {
		set.shadow = newPolicySet(s, versions)
	}
	return set
}

func newPolicySet(s *schema.Schema, versions []*storedv1.Policy) *PolicySet {
	set := &PolicySet{schema: s, histories: GroupByPolicy(versions), plans: map[string]func() *ActionPlan{}}
	set.compiler = sync.OnceValue(func() *expr.Compiler { return expr.NewCompiler(s) })
	set.watching = sync.OnceValue(set.newWatching)
	for name, a := range s.Actions {
		set.plans[name] = sync.OnceValue(func() *ActionPlan { return set.compile(a) })
	}
	return set
}

// Plan returns an action's plan, or nil if the schema lacks the action. An
// expression that does not compile, which only a version that no longer governs
// can have, is in it as one that is always unknown.
func (s *PolicySet) Plan(action string) *ActionPlan {
	if plan := s.plans[action]; plan != nil {
		return plan()
	}
	return nil
}

// History returns a policy's versions, or nil.
func (s *PolicySet) History(policy string) VersionHistory {
	byName := func(h VersionHistory, name string) int { return strings.Compare(h.Name(), name) }
	if i, found := slices.BinarySearchFunc(s.histories, policy, byName); found {
		return s.histories[i]
	}
	return nil
}

// Compiles reports whether the given versions, which are in the set, compile for each of their actions that its schema has.
func (s *PolicySet) Compiles(versions []*storedv1.Policy) bool {
	isBroken := func(v *Version) bool { return v != nil && len(v.errs) > 0 && slices.Contains(versions, v.Stored) }
	for _, plan := range s.plans {
		for _, p := range plan().Policies {
			if slices.ContainsFunc(p.Versions, isBroken) {
				return false
			}
		}
	}
	return true
}

// WithProbes returns the set with programs that [Interpreter.Probe] can search for the values in their tests.
// They are slower, so no request is decided with them.
func (s *PolicySet) WithProbes() *PolicySet {
	probing := NewPolicySet(s.schema, slices.Concat(s.histories...))
	probing.compiler = func() *expr.Compiler {
		c := expr.NewCompiler(s.schema)
		c.Probing = true
		return c
	}
	return probing
}

// Enforced returns the versions that are not in shadow.
func Enforced(versions []*storedv1.Policy) []*storedv1.Policy {
	return slices.DeleteFunc(slices.Clone(versions), (*storedv1.Policy).GetShadow)
}

// Shadow returns the set in which the versions in shadow govern like any other, or nil if there are none.
func (s *PolicySet) Shadow() *PolicySet { return s.shadow }

// ShadowPlan returns an action's plan in [PolicySet.Shadow], or nil unless a version in shadow may govern the action now.
func (s *PolicySet) ShadowPlan(action string, now value.Instant) *ActionPlan {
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
func (h VersionHistory) mayPickShadow(now value.Instant) bool {
	inShadow := func(i int) bool { return i >= 0 && h[i].GetShadow() }
	current := h.IndexInForce(now)
	if inShadow(current) || current >= 0 && h[current].GetRetired() {
		return inShadow(current)
	}
	return h.hasClock() && slices.ContainsFunc(h.IndexesInForceFrom(value.Always), inShadow)
}

// A SetCache keeps the compiled policies of the views that were used last.
type SetCache struct {
	sets *lru.Cache[*graph.Definitions, *PolicySet]
}

// NewSetCache returns an empty cache.
func NewSetCache() *SetCache {
	sets, _ := lru.New[*graph.Definitions, *PolicySet](8) // only a size below 1 fails
	return &SetCache{sets: sets}
}

// Of returns the policies that a view has.
func (c *SetCache) Of(v graph.View) *PolicySet {
	d := v.Definitions()
	if set, ok := c.sets.Get(d); ok {
		return set
	}
	set := NewPolicySet(d.Schema, d.Policies())
	if other, raced, _ := c.sets.PeekOrAdd(d, set); raced {
		return other
	}
	return set
}

// RulesBehind returns the rules behind a reason. That is its own rule or, if it is unknown whether
// a whole policy applies, each of that policy's rules, since any of them may be the one that fails.
func (s *PolicySet) RulesBehind(r *storedv1.Reason) (rules []*storedv1.Rule) {
	for _, version := range s.History(r.GetPolicy()) {
		for i, rule := range version.GetRules() {
			if (r.GetVersion() == 0 || r.GetVersion() == version.GetVersion()) && (r.Rule == nil || int(r.GetRule()) == i) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}
