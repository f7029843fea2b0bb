package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const maxMissing = 20

// A ruleInspector evaluates the parts of one decision's rules again, to show which of them failed.
type ruleInspector struct {
	decision *storedv1.Decision
	policies *rules.PolicySet
	plan     *rules.ActionPlan // nil if the rules cannot be evaluated again
	reader   func() *graph.Reader
}

// Explain sums a decision up in a sentence, and says for each rule that objected which of its comparisons
// failed, and which facts it lacked. view is that of [Auditor.GraphFor].
func (a *Auditor) Explain(ctx context.Context, view graph.View, e *record.Entry) (_ *preceptv1.ExplainDecisionResponse, err error) {
	res := &preceptv1.ExplainDecisionResponse{Sentence: a.sentence(e)}
	view = view.At(e.GetRevision() - 1).WithInputsOf(e)
	d := record.IfEnforced(e.GetDecision())
	in := ruleInspector{decision: d, reader: func() *graph.Reader { return view.Reader(ctx, value.Instant(d.GetNow())) }}
	if len(d.GetReasons()) > 0 && !record.Erased(d.GetRequest().GetArgs()) {
		in.policies = a.PolicySets.Of(view).WithProbes()
		in.plan = in.policies.Plan(d.GetRequest().GetAction())
	}
	for _, r := range slices.Concat(briefReasons(d.GetReasons()), in.outOfScope()) {
		o := &preceptv1.Obstacle{Missing: missingFacts(view.Definitions().Schema, d, r)}
		if r.GetPolicy() != "" {
			o.Rule = ReasonName(r)
		}
		if o.Comparisons, err = in.comparisons(r); err != nil {
			return nil, err
		}
		bothUnnamed := func(other *preceptv1.Obstacle) bool { return other.GetRule() == "" && o.GetRule() == "" }
		if (o.GetRule() != "" || len(o.GetMissing()) > 0) && !slices.ContainsFunc(res.GetObstacles(), bothUnnamed) {
			res.Obstacles = append(res.Obstacles, o)
		}
	}
	return res, nil
}

// briefReasons is [record.BriefReasons] for stored ones. It returns a new slice.
func briefReasons(all []*storedv1.Reason) []*storedv1.Reason {
	return slices.DeleteFunc(slices.Clone(all), func(r *storedv1.Reason) bool {
		return record.SaysUnknown(preceptv1.ReasonCode(r.GetCode())) &&
			slices.ContainsFunc(all, func(r *storedv1.Reason) bool { return r.GetCode() == storedv1.Code_CODE_SOURCE_UNAVAILABLE })
	})
}

// outOfScope returns a reason for each version that would have permitted the action if it had been in scope.
// It returns none unless the decision was denied because nothing permitted it.
func (in ruleInspector) outOfScope() (reasons []*storedv1.Reason) {
	noPolicy := firstMatch(in.decision.GetReasons(), func(r *storedv1.Reason) bool { return r.GetCode() == storedv1.Code_CODE_NO_POLICY })
	if noPolicy == nil {
		return nil
	}
	for _, p := range in.decision.GetPolicies() {
		for _, v := range p.GetVersions() {
			r := &storedv1.Reason{Policy: p.GetPolicy(), Version: v.GetVersion(), Supposition: noPolicy.GetSupposition()}
			r.Assumptions = noPolicy.GetAssumptions()
			if compiled := in.version(r); v.GetOutOfScope() && compiled != nil && compiled.Stored.GetPower() == storedv1.Power_POWER_PERMITS {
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
	return firstMatch(p.Versions, func(v *rules.Version) bool { return v != nil && v.Stored.GetVersion() == r.GetVersion() })
}

// comparisons returns those that failed in the scope or the rule that a reason names. If none of a rule's did, its guard's are shown.
func (in ruleInspector) comparisons(r *storedv1.Reason) (failed []*preceptv1.Comparison, _ error) {
	v := in.version(r)
	if v == nil {
		return nil, nil
	}
	reader := in.reader()
	defer reader.Release()
	switch interpreter := decide.Rerun(reader, in.policies, in.decision, r); {
	case interpreter == nil:
	case r.Rule == nil && v.Scope != nil:
		failed = interpreter.Probe(v.Scope, true)
	case r.Rule != nil && int(r.GetRule()) < len(v.Rules):
		rule := v.Rules[r.GetRule()]
		failed = interpreter.Probe(rule.Require, true)
		if rule.When != nil {
			guard := interpreter.Probe(rule.When, false)
			if len(failed) > 0 {
				guard = slices.DeleteFunc(guard, func(c *preceptv1.Comparison) bool { return c.GetResult() != "unknown" })
			}
			failed = append(failed, guard...)
		}
	}
	return failed, reader.Err()
}

// missingFacts lists what a reason needed, and the graph did not know.
func missingFacts(s *schema.Schema, d *storedv1.Decision, r *storedv1.Reason) (facts []*preceptv1.MissingFact) {
	noNode := r.GetCode() == storedv1.Code_CODE_UNKNOWN_ENTITY
	if r.GetPolicy() == "" && !noNode && r.GetCode() != storedv1.Code_CODE_ABOUT_UNKNOWN && r.GetCode() != storedv1.Code_CODE_CHANGE_UNKNOWN {
		return nil
	}
	for _, i := range ReadsBehind(d, r) {
		read := d.GetReads()[i]
		if read.GetState() == storedv1.State_STATE_UNANSWERED { // no load would help
			continue
		}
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
			m.Sources = sourcesOf(s, m)
			facts = append(facts, m)
		}
	}
	return facts
}

// ReadsBehind returns the indexes of the reads that some of a decision's reasons rest on. One that names no policy may rest on any.
func ReadsBehind(d *storedv1.Decision, reasons ...*storedv1.Reason) (reads []uint32) {
	for _, r := range reasons {
		if r.GetPolicy() != "" {
			reads = append(reads, decide.ReadsOf(d, r)...)
		} else if r.GetCode() != storedv1.Code_CODE_APPROVAL_VOID {
			for i := range d.GetReads() {
				reads = append(reads, uint32(i))
			}
		}
	}
	return reads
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

// Earlier returns the latest decisions before a revision to which a rule objected.
func (a *Auditor) Earlier(ctx context.Context, rule string, before uint64, limit int) ([]*record.Entry, error) {
	latest := store.Range{To: record.Order(before), Reverse: true, Limit: limit}
	return logread.Collect(record.LinkedSummaries(ctx, a.Store, record.LinkRule, record.RuleTarget(rule), latest))
}

// sentence says who asked for what, what came of it, and why.
func (a *Auditor) sentence(e *record.Entry) string {
	d := record.IfEnforced(e.GetDecision())
	was, outcome := "was", "denied"
	if d.GetRequest().GetDryRun() {
		was = "would have been"
	} else if d.GetRedemption() != nil {
		was = "was, on redeeming its permit,"
	}
	if d.GetObserved() != nil {
		was += " allowed only because the action was being observed, and would have been"
	}
	var because string
	reasons := a.reasons(e, briefReasons(d.GetReasons()))
	switch len(reasons) {
	case 0:
		outcome, because = "allowed", a.whyAllowed(e)
	case 1:
		because = shortMessage(reasons[0])
	default:
		because = fmt.Sprintf("%s (and %s).", strings.TrimSuffix(shortMessage(reasons[0]), "."), plural(len(reasons)-1, "more reason"))
	}
	if d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW {
		outcome = "held for review"
	}
	return fmt.Sprintf("%s’s %s %s %s: %s", d.GetCaller().GetAgent(), a.describeRequest(e), was, outcome, because)
}

// shortMessage returns a reason's message. For something unknown it keeps only the cause, which says enough.
func shortMessage(r *preceptv1.Reason) string {
	isUnknown := record.SaysUnknown(r.GetCode()) || r.GetCode() == preceptv1.ReasonCode_REASON_CODE_STALE_ENTITY
	if _, cause, found := strings.Cut(r.GetMessage(), ": "); found && isUnknown {
		return strings.ReplaceAll(cause, " is unknown: ", " is unknown, since ")
	}
	return r.GetMessage()
}

// describeRequest names a request's action, with its amount if it has one, and its nodes if it has one or two.
func (a *Auditor) describeRequest(e *record.Entry) string {
	request, s := e.GetDecision().GetRequest(), a.viewOf(e).Definitions().Schema
	action := s.Actions[request.GetAction()]
	if action == nil {
		return fmt.Sprintf("request for %q", request.GetAction())
	}
	text := action.Name
	if amounts := AmountsOf(s, request).List(); len(amounts) == 1 {
		text += " of " + amounts[0].GetAmount()
	}
	var nodes []string
	if args, err := s.ParseStoredArgs(action, record.Args(request), record.Erased(request.GetArgs())); err == nil {
		for _, v := range args.Values {
			if ref, ok := v.(value.Ref); ok {
				nodes = append(nodes, string(ref))
			}
		}
	}
	if len(nodes) == 1 || len(nodes) == 2 {
		text += " on " + strings.Join(nodes, " and ")
	}
	return text
}

// whyAllowed says which policies permitted an ALLOW, or who approved it.
func (a *Auditor) whyAllowed(e *record.Entry) string {
	d, policies := e.GetDecision(), a.policiesOf(e)
	approvers := strings.Join(d.GetApproval().GetApprovers(), " and ")
	switch confirmer := confirmerOf(d); {
	case confirmer != "" && approvers != "":
		return fmt.Sprintf("it needed a review and the principal's yes; %s approved it, and %s relayed the yes.", approvers, confirmer)
	case confirmer != "":
		return fmt.Sprintf("it needed the principal's yes, and %s relayed it.", confirmer)
	case len(d.GetLifted()) > 0:
		return fmt.Sprintf("it needed a review, and %s approved it.", approvers)
	}
	var permits []string
	held := 0
	for _, p := range d.GetPolicies() {
		for _, v := range p.GetVersions() {
			decl := declaredVersion(policies, p.GetPolicy(), v.GetVersion())
			if decl.GetPower() == storedv1.Power_POWER_PERMITS && !v.GetOutOfScope() && !v.GetFloorsOnly() {
				permits = append(permits, rules.VersionName(decl))
			}
			for _, r := range v.GetRules() {
				if r.GetResult() == storedv1.Result_RESULT_HELD {
					held++
				}
			}
		}
	}
	if held == 0 {
		return fmt.Sprintf("%s permitted it.", strings.Join(permits, " and "))
	}
	return fmt.Sprintf("%s permitted it, and %s held.", strings.Join(permits, " and "), plural(held, "rule"))
}

func plural(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
