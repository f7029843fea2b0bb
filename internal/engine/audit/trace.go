package audit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// A tracer joins one decision to the policies and the facts that it refers to.
type tracer struct {
	decision *storedv1.Decision
	versions []graph.Version
	readings []*preceptv1.Reading
	used     []bool
}

// addTraces gives a decision its trace, and its shadow's. It evaluates nothing, so it shows what was recorded.
func (a *Auditor) addTraces(ctx context.Context, e *record.Entry, to *preceptv1.Decision) error {
	d, view := e.GetDecision(), a.viewOf(e)
	reader := view.Reader(ctx, value.Instant(d.GetNow()))
	defer reader.Release()
	readings, err := Readings(reader, d)
	if err != nil {
		return err
	}
	markSufficientParts(d, readings)
	t := &tracer{versions: view.Definitions().Versions, readings: readings, used: make([]bool, len(readings))}
	policies := a.PolicySets.Of(view)
	to.Trace = t.trace(record.IfEnforced(d), policies)
	to.Trace.SourceReads = describeSourceReads(reader.ReadsOf(d))
	if to.GetShadow() != nil {
		to.Shadow.Trace = t.trace(inShadow(d), policies.Shadow())
	}
	for i, reading := range readings {
		if !t.used[i] {
			to.Trace.Readings = append(to.Trace.Readings, reading)
		}
	}
	return reader.Err()
}

// markSufficientParts marks the incomplete lists that a rule or a scope read, and that left none of them unknown.
func markSufficientParts(d *storedv1.Decision, readings []*preceptv1.Reading) {
	sufficed := map[uint32]bool{}
	note := func(reads []uint32, isKnown bool) {
		for _, i := range reads {
			if soFar, isNoted := sufficed[i]; soFar || !isNoted {
				sufficed[i] = isKnown
			}
		}
	}
	for _, p := range slices.Concat(d.GetPolicies(), d.GetShadow().GetPolicies()) {
		for _, v := range p.GetVersions() {
			note(v.GetReads(), v.GetWhyUnknown() == nil)
			for _, r := range v.GetRules() {
				note(r.GetReads(), causeOf(r) == "")
			}
		}
	}
	for i, r := range readings {
		isPartOfList := d.GetReads()[i].GetState() == storedv1.State_STATE_UNCOVERED && r.GetQuery() == "" && strings.HasPrefix(r.GetValue(), "[")
		r.KnownPartSufficed = isPartOfList && sufficed[uint32(i)]
	}
}

func (t *tracer) trace(d *storedv1.Decision, policies *rules.PolicySet) *preceptv1.Trace {
	t.decision = d
	trace := &preceptv1.Trace{
		Action: d.GetRequest().GetAction(), Claims: claimsOf(record.Args(d.GetRequest())), Principal: d.GetRequest().GetPrincipal(),
		Now: timestampOf(value.Instant(d.GetNow())), About: d.GetAbout(), Suppositions: describeSuppositions(d),
		Plan: describeStep(d.GetRequest().GetStep()),
	}
	for _, p := range d.GetPolicies() {
		trace.Policies = append(trace.Policies, t.policy(policies.History(p.GetPolicy()), p)...)
	}
	slices.SortStableFunc(trace.Policies, func(a, b *preceptv1.PolicyTrace) int { return trueFirst(a.GetDecisive(), b.GetDecisive()) })
	return trace
}

func trueFirst(a, b bool) int {
	rank := map[bool]int{false: 1}
	return cmp.Compare(rank[a], rank[b])
}

// claimsOf lists a request's arguments as they were sent. Text that is not a JSON object is one claim with no name.
func claimsOf(args string) (claims []*preceptv1.Claim) {
	unparsed := []*preceptv1.Claim{{Value: args}}
	d := jsontext.NewDecoder(bytes.NewBufferString(args), jsontext.AllowDuplicateNames(true))
	if t, err := d.ReadToken(); err != nil || t.Kind() != '{' {
		return unparsed
	}
	for d.PeekKind() != '}' {
		name, err := d.ReadToken()
		if err != nil {
			return unparsed
		}
		claim := &preceptv1.Claim{Name: name.String()}
		raw, err := d.ReadValue()
		if err != nil {
			return unparsed
		}
		if text, err := jsontext.AppendUnquote(nil, raw); err == nil {
			raw = text
		}
		claim.Value = string(raw)
		claims = append(claims, claim)
	}
	return claims
}

func (t *tracer) facts(reads []uint32) (facts []*preceptv1.Reading) {
	for _, i := range reads {
		if int(i) < len(t.readings) {
			facts = append(facts, t.readings[i])
			t.used[i] = true
		}
	}
	unknown := func(r *preceptv1.Reading) bool {
		return r.GetState() == preceptv1.ReadingState_READING_STATE_UNKNOWN && !r.GetKnownPartSufficed()
	}
	traversal := func(r *preceptv1.Reading) bool { return len(r.GetPaths()) > 0 || r.GetOmitted() > 0 }
	slices.SortStableFunc(facts, func(a, b *preceptv1.Reading) int {
		return cmp.Or(trueFirst(traversal(a), traversal(b)), trueFirst(unknown(a), unknown(b)))
	})
	return facts
}

// policy traces each version of a policy: those that were evaluated, then the rest.
func (t *tracer) policy(h rules.VersionHistory, result *storedv1.PolicyResult) []*preceptv1.PolicyTrace {
	var evaluated, others []*preceptv1.PolicyTrace
	for i, decl := range h {
		p := &preceptv1.PolicyTrace{Policy: h.Name(), Version: decl.GetVersion(), Cites: decl.GetCites()}
		if j := slices.IndexFunc(t.versions, func(v graph.Version) bool { return v.Policy == decl }); j >= 0 {
			p.Revision = t.versions[j].Revision
		}
		if result.GetWhyUnknown() == nil {
			p.Clock = timestampOf(t.clock(result))
		}
		v := versionResult(result, decl.GetVersion())
		if v == nil {
			p.Status, p.Explanation = t.skippedStatus(h, i, result)
			others = append(others, p)
			continue
		}
		p.Status, p.Explanation = evaluatedStatus(result, v)
		p.Facts = t.facts(slices.Compact(slices.Sorted(slices.Values(slices.Concat(result.GetReads(), v.GetReads())))))
		p.Decisive = slices.ContainsFunc(t.decision.GetReasons(), func(r *storedv1.Reason) bool {
			return r.GetPolicy() == h.Name() && (r.GetVersion() == 0 || r.GetVersion() == decl.GetVersion())
		})
		for _, r := range v.GetRules() {
			p.Rules = append(p.Rules, t.rule(decl, r))
		}
		slices.SortStableFunc(p.Rules, func(a, b *preceptv1.RuleTrace) int { return trueFirst(a.GetDecisive(), b.GetDecisive()) })
		evaluated = append(evaluated, p)
	}
	if len(evaluated) == 0 && len(others) > 0 {
		others[0].Facts = t.facts(result.GetReads())
	}
	return append(evaluated, others...)
}

func (t *tracer) clock(result *storedv1.PolicyResult) value.Instant {
	return value.InstantOr(result.Clock, value.Instant(t.decision.GetNow()))
}

// evaluatedStatus returns the status of a version that was evaluated, and its explanation.
func evaluatedStatus(p *storedv1.PolicyResult, v *storedv1.VersionResult) (preceptv1.PolicyStatus, string) {
	switch {
	case v.GetOutOfScope():
		return preceptv1.PolicyStatus_POLICY_STATUS_OUT_OF_SCOPE, "out of scope"
	case v.GetWhyUnknown() != nil:
		return preceptv1.PolicyStatus_POLICY_STATUS_IN_DOUBT, "its scope is unknown: " + textOf(v.GetWhyUnknown())
	case v.GetFloorsOnly():
		return preceptv1.PolicyStatus_POLICY_STATUS_FLOORS_ONLY,
			"only its floors apply: it is in force now, but was not at " + value.Instant(p.GetClock()).String()
	case p.GetWhyUnknown() != nil:
		return preceptv1.PolicyStatus_POLICY_STATUS_IN_DOUBT, "its clock is unknown: " + textOf(p.GetWhyUnknown())
	}
	return preceptv1.PolicyStatus_POLICY_STATUS_GOVERNED, "in force and in scope"
}

// skippedStatus says why the version at index i was not evaluated.
func (t *tracer) skippedStatus(h rules.VersionHistory, i int, result *storedv1.PolicyResult) (preceptv1.PolicyStatus, string) {
	clock := t.clock(result)
	from, to := rules.Validity(h[i])
	current, picked := h.IndexInForce(value.Instant(t.decision.GetNow())), h.IndexInForce(clock)
	switch {
	case current >= 0 && h[current].GetRetired():
		return preceptv1.PolicyStatus_POLICY_STATUS_ENDED, fmt.Sprintf("the policy was retired by v%d", h[current].GetVersion())
	case !h[i].GetRetired() && !rules.ListsAction(h[i], t.decision.GetRequest().GetAction()):
		return preceptv1.PolicyStatus_POLICY_STATUS_OUT_OF_SCOPE, "it does not list this action"
	case h[i].GetRetired() && (picked == i || result.GetWhyUnknown() != nil):
		return preceptv1.PolicyStatus_POLICY_STATUS_ENDED, "the policy was retired from " + from.String()
	case result.GetWhyUnknown() != nil:
		return preceptv1.PolicyStatus_POLICY_STATUS_SUPERSEDED, "superseded at all times"
	case clock < from:
		return preceptv1.PolicyStatus_POLICY_STATUS_NOT_YET_IN_FORCE, fmt.Sprintf("not yet in force at %s; it starts %s", clock, from)
	case to <= clock:
		return preceptv1.PolicyStatus_POLICY_STATUS_ENDED, "it ended " + to.String()
	}
	return preceptv1.PolicyStatus_POLICY_STATUS_SUPERSEDED, fmt.Sprintf("superseded by v%d", h[picked].GetVersion())
}

func (t *tracer) rule(policy *storedv1.Policy, result *storedv1.RuleResult) *preceptv1.RuleTrace {
	decl := ruleAt(policy, result.GetRule())
	r := &preceptv1.RuleTrace{
		Rule: rules.RuleName(policy, decl), Result: preceptv1.RuleResult(result.GetResult()),
		Cites: cmp.Or(decl.GetCites(), policy.GetCites()), Require: decl.GetRequire().GetText(),
		Cause: causeOf(result), OverriddenBy: result.GetOverriddenBy(), Floor: decl.GetFloor(), Confidential: decl.GetConfidential(),
		Facts: t.facts(result.GetReads()),
	}
	namesRule := func(r *storedv1.Reason) bool {
		return r.GetPolicy() == policy.GetName().GetText() && r.GetVersion() == policy.GetVersion() &&
			r.Rule != nil && r.GetRule() == result.GetRule()
	}
	r.Decisive = slices.ContainsFunc(t.decision.GetReasons(), namesRule)
	isLifted := slices.ContainsFunc(t.decision.GetLifted(), namesRule)
	r.Approved, r.Confirmed = isLifted && !decl.GetConfirm(), isLifted && decl.GetConfirm()
	if result.GetResult() == storedv1.Result_RESULT_FAILED {
		r.Message, r.Remedy = renderMessages(decl, result)
		r.Remedy = withUnreported(r.GetRemedy(), firstMatch(t.decision.GetReasons(), namesRule))
	}
	return r
}

// describeSuppositions says what was supposed in finding a decision's reasons.
func describeSuppositions(d *storedv1.Decision) (sentences []string) {
	add := func(applies bool, sentence string) {
		if applies && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	for _, r := range slices.Concat(d.GetReasons(), d.GetLifted()) {
		s := r.GetSupposition()
		add(s.GetLastKnown(), "Some facts are stale, and are taken as they were last known.")
		add(s.GetLate(), "An earlier ALLOW counts from the latest time at which its permit may have run.")
		add(len(s.GetWithoutObserved()) > 0, "An earlier ALLOW that only observing gave is left out, since it satisfies no rule.")
	}
	return sentences
}
