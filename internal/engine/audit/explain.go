package audit

import (
	"context"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const maxMissing = 20

// A ruleInspector looks into the expressions of one decision.
type ruleInspector struct {
	decision *storedv1.Decision
	plan     *rules.Plan // nil where they cannot be evaluated again
	reader   func() *graph.Reader
}

// Obstacles says, for each rule that stood against a decision, which of its tests did, and which facts it lacked.
func (a *Auditor) Obstacles(ctx context.Context, view graph.View, e *record.Entry) (all []*preceptv1.Obstacle, err error) {
	d := record.IfEnforced(e.GetDecision())
	in := ruleInspector{decision: d, reader: func() *graph.Reader { return view.Reader(ctx, value.Instant(d.GetNow())) }}
	if len(d.GetReasons()) > 0 && !record.Erased(d.GetRequest().GetArgs()) {
		in.plan = a.Catalog.Of(view).Probing().Plan(d.GetRequest().GetAction())
	}
	for _, r := range slices.Concat(d.GetReasons(), in.outOfScope()) {
		o := &preceptv1.Obstacle{Missing: missingFacts(view.Definitions().Schema, d, r)}
		if r.GetPolicy() != "" {
			o.Rule = ReasonName(r)
		}
		if o.Comparisons, err = in.comparisons(r); err != nil {
			return nil, err
		}
		repeats := func(old *preceptv1.Obstacle) bool { return old.GetRule() == "" && o.GetRule() == "" }
		if (o.GetRule() != "" || len(o.GetMissing()) > 0) && !slices.ContainsFunc(all, repeats) {
			all = append(all, o)
		}
	}
	return all, nil
}

// outOfScope returns, where nothing permitted the action, a reason for each version that would have, but for its scope.
func (in ruleInspector) outOfScope() (reasons []*storedv1.Reason) {
	noPolicy := firstMatch(in.decision.GetReasons(), func(r *storedv1.Reason) bool { return r.GetCode() == storedv1.Code_CODE_NO_POLICY })
	if noPolicy == nil {
		return nil
	}
	for _, p := range in.decision.GetPolicies() {
		for _, v := range p.GetVersions() {
			r := &storedv1.Reason{Policy: p.GetPolicy(), Version: v.GetVersion(), Supposition: noPolicy.GetSupposition()}
			if compiled := in.version(r); v.GetOutOfScope() && compiled != nil && compiled.Decl.GetPower() == storedv1.Power_POWER_PERMITS {
				reasons = append(reasons, r)
			}
		}
	}
	return reasons
}

func (in ruleInspector) version(r *storedv1.Reason) *rules.Version {
	if in.plan == nil {
		return nil
	}
	p := firstMatch(in.plan.Policies, func(p *rules.Policy) bool { return p.History.Name() == r.GetPolicy() })
	if p == nil {
		return nil
	}
	return firstMatch(p.Versions, func(v *rules.Version) bool { return v != nil && v.Decl.GetVersion() == r.GetVersion() })
}

// comparisons probes what a reason names: a scope, or a rule. Where the rule itself has no test to blame, its guard does.
func (in ruleInspector) comparisons(r *storedv1.Reason) (tests []*preceptv1.Comparison, _ error) {
	v := in.version(r)
	if v == nil {
		return nil, nil
	}
	reader := in.reader()
	defer reader.Release()
	switch run := decide.Rerun(reader, in.plan, in.decision, r); {
	case run == nil:
	case r.Rule == nil && v.Scope != nil:
		tests = run.Probe(v.Scope, true)
	case r.Rule != nil && int(r.GetRule()) < len(v.Rules):
		rule := v.Rules[r.GetRule()]
		tests = run.Probe(rule.Require, true)
		if rule.When != nil {
			guard := run.Probe(rule.When, false)
			if len(tests) > 0 {
				guard = slices.DeleteFunc(guard, func(c *preceptv1.Comparison) bool { return c.GetResult() != "unknown" })
			}
			tests = append(tests, guard...)
		}
	}
	return tests, reader.Err()
}

// missingFacts lists what a reason needed, and the graph could not tell.
func missingFacts(s *schema.Schema, d *storedv1.Decision, r *storedv1.Reason) (facts []*preceptv1.MissingFact) {
	noNode := r.GetCode() == storedv1.Code_CODE_UNKNOWN_ENTITY
	if r.GetPolicy() == "" && !noNode && r.GetCode() != storedv1.Code_CODE_ABOUT_UNKNOWN {
		return nil
	}
	for _, i := range ReadsBehind(d, r) {
		read := d.GetReads()[i]
		m := &preceptv1.MissingFact{Node: d.GetNodes()[read.GetNode()], Field: read.GetField(), Cause: graph.Cause(read.GetState(), read.GetDueTo())}
		if noNode && read.GetField() == "" && read.GetState() != storedv1.State_STATE_KNOWN {
			m.Cause = graph.Cause(storedv1.State_STATE_NO_NODE, m.GetNode())
		}
		if read.GetQuery() != "" {
			m.Field = read.GetQuery()
		}
		same := func(old *preceptv1.MissingFact) bool {
			return old.GetNode() == m.GetNode() && old.GetField() == m.GetField()
		}
		if m.GetCause() != "" && len(facts) < maxMissing && !slices.ContainsFunc(facts, same) {
			m.Sources, facts = sourcesOf(s, m), append(facts, m)
		}
	}
	return facts
}

func sourcesOf(s *schema.Schema, m *preceptv1.MissingFact) (names []string) {
	n := s.Nodes[value.Ref(m.GetNode()).Type()]
	if n == nil {
		return nil
	}
	field := n.Existence
	if f := n.Fields[m.GetField()]; f != nil {
		field = f
	}
	for _, source := range field.Feeders {
		names = append(names, source.Name)
	}
	return names
}

// Earlier returns up to so many of the last decisions before a revision that a rule stood against.
func (a *Auditor) Earlier(ctx context.Context, rule string, before uint64, most int) ([]*record.Entry, error) {
	return collect(record.LinkedSummaries(ctx, a.Store, record.LinkRule, record.RuleTarget(rule), store.Range{To: record.Order(before), Reverse: true, Limit: most}))
}
