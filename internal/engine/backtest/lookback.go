package backtest

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const (
	lookBackMethod = "Each ALLOW is judged at its own time, by the policies of that time and the earlier decisions as they really " +
		"came out, with all the facts that have been loaded since. A fact bears on it only if it is valid at that time."
	maxLaterFacts = 10
)

// LookBack decides recorded ALLOWs again with all that is now known about their time.
func (r *Runner) LookBack(ctx context.Context, req Request) (*preceptv1.LookBackResponse, error) {
	report, err := r.lookBackRun(r.auditor.Graph.Head()).report(ctx, req, lookBackMethod)
	return &preceptv1.LookBackResponse{Report: report}, err
}

// lookBackRun returns a run with today's facts. It needs today's schema too, for their sources.
func (r *Runner) lookBackRun(head graph.View) *run {
	today := head.Definitions().Schema
	return &run{Runner: r, head: head, isLookBack: true, substitute: func(then *graph.Definitions) (ruleset, error) {
		if then.Schema == today {
			return ruleset{today, r.auditor.Catalog.Of(head.At(then.Revision))}, nil
		}
		return laterRuleset(today, today, then.Schema, rules.Enforced(then.Policies()))
	}}
}

// describeRerun returns a rerun as the API gives it. If its view has later facts, it lists those that its reasons read.
func describeRerun(ctx context.Context, r rerun) (*preceptv1.Rerun, error) {
	d := r.decision
	out := &preceptv1.Rerun{Verdict: audit.Verdict(d.GetVerdict()), Reasons: audit.DescribeReasons(r.ruleset.policies, d, d.GetReasons())}
	if r.view.Revision() < r.GetRevision() || len(out.GetReasons()) == 0 {
		return out, nil
	}
	reader := r.view.Reader(ctx, value.Instant(d.GetNow()))
	defer reader.Release()
	readings, err := audit.Readings(reader, d)
	if err != nil {
		return nil, err
	}
	var covers []*preceptv1.Fact
	for _, i := range audit.ReadsBehind(d, d.GetReasons()...) {
		for _, e := range readings[i].GetEvidence() {
			list := &out.Learnt
			if e.GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_COVER {
				list = &covers
			}
			isLater := e.GetFact().GetRevision() > r.GetRevision() && e.GetRole() != preceptv1.EvidenceRole_EVIDENCE_ROLE_LOSER
			same := func(other *preceptv1.Fact) bool { return proto.Equal(other, e.GetFact()) }
			if isLater && len(*list) < maxLaterFacts && !slices.ContainsFunc(*list, same) {
				*list = append(*list, e.GetFact())
			}
		}
	}
	if len(out.GetLearnt()) == 0 { // every export has covers lines, so they are news only if nothing else is
		out.Learnt = covers
	}
	return out, nil
}

// Explain says what would change a decision, and what it would be in hindsight and today. It leaves the precedents out.
func (r *Runner) Explain(ctx context.Context, e *record.Entry, now value.Instant) (*preceptv1.ExplainDecisionResponse, error) {
	view := r.auditor.GraphFor(e)
	res, err := r.auditor.Explain(ctx, view, e)
	if err != nil || record.Erased(e.GetDecision().GetRequest().GetArgs()) {
		return res, err
	}
	inHindsight, err := r.lookBackRun(view).rerun(ctx, view, e)
	if err != nil {
		return nil, err
	}
	if res.InHindsight, err = describeRerun(ctx, inHindsight); err != nil {
		return nil, err
	}
	res.Today, err = r.decideToday(ctx, e, now)
	return res, err
}

// decideToday decides a recorded request as a new one, which does not count against itself. The caller's
// grant is taken as it was, but a kill switch, a spent permit or a rejection of that time is ignored.
func (r *Runner) decideToday(ctx context.Context, e *record.Entry, now value.Instant) (*preceptv1.Rerun, error) {
	was := e.GetDecision()
	head := r.auditor.Graph.Head()
	caller := proto.CloneOf(was.GetCaller())
	if caller.GetRefusal().GetCode() != storedv1.Code_CODE_NOT_GRANTED {
		caller.Refusal = nil
	}
	caller.ActionIsObserved = false
	reader := head.Reader(ctx, now)
	defer reader.Release()
	reader.ExcludeDecisions(e.GetRevision(), was.GetRedemption().GetRevision())
	for later, err := range record.FollowUps(ctx, r.auditor.Store, e.GetRevision()) { // the ALLOW that its approval gave
		if err != nil {
			return nil, err
		}
		reader.ExcludeDecisions(later.GetRevision())
	}
	policies := r.auditor.Catalog.Of(head)
	d, err := decide.Decide(reader, decide.Input{Policies: policies, Request: was.GetRequest(), Caller: caller})
	if err != nil {
		return nil, err
	}
	return describeRerun(ctx, rerun{Entry: e, decision: d, view: head, ruleset: ruleset{reader.Schema(), policies}})
}
