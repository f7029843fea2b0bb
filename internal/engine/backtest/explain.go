package backtest

import (
	"context"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A Decider decides a recorded caller's request with the stops, the grants and the rejections of the present.
type Decider func(context.Context, *graph.Reader, decide.Input) (*storedv1.Decision, error)

// Explain says what would change a decision, and what it would be in hindsight and today. It leaves the precedents out.
func (r *Runner) Explain(ctx context.Context, e *record.Entry, now value.Instant, decideNow Decider) (*preceptv1.ExplainDecisionResponse, error) {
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
	res.Today, err = r.decideToday(ctx, e, now, decideNow)
	return res, err
}

// decideToday decides a recorded request as a new one, which does not count against itself.
func (r *Runner) decideToday(ctx context.Context, e *record.Entry, now value.Instant, decideNow Decider) (*preceptv1.Rerun, error) {
	was := e.GetDecision()
	head := r.auditor.Graph.Head()
	reader := head.Reader(ctx, now)
	defer reader.Release()
	reader.ExcludeDecisions(e.GetRevision(), was.GetRedemption().GetRevision())
	for later, err := range record.FollowUps(ctx, r.auditor.Store, e.GetRevision()) { // the ALLOW that its approval gave
		if err != nil {
			return nil, err
		}
		reader.ExcludeDecisions(later.GetRevision())
	}
	policies := r.auditor.PolicySets.Of(head)
	d, err := decideNow(ctx, reader, decide.Input{Policies: policies, Request: was.GetRequest(), Caller: was.GetCaller()})
	if err != nil || len(reader.Unanswered()) > 0 { // an explanation reads no live source
		return nil, err
	}
	return describeRerun(ctx, rerun{Entry: e, decision: d, view: head, ruleset: ruleset{reader.Schema(), policies}})
}

// decisiveReads returns the indexes of a rerun's reads that are behind its reasons, or that ask
// again what was behind the recorded ones. A fact that took a reason away is among the latter.
func (r rerun) decisiveReads() []uint32 {
	type question struct{ node, field, query string }
	questionOf := func(d *storedv1.Decision, read *storedv1.Read) question {
		return question{d.GetNodes()[read.GetNode()], read.GetField(), read.GetQuery()}
	}
	was, is := record.IfEnforced(r.GetDecision()), r.decision
	gone := slices.DeleteFunc(slices.Clone(was.GetReasons()), func(old *storedv1.Reason) bool { return hasSameReason(is.GetReasons(), old) })
	asked := map[question]bool{}
	for _, i := range audit.ReadsBehind(was, gone...) {
		asked[questionOf(was, was.GetReads()[i])] = true
	}
	reads := audit.ReadsBehind(is, is.GetReasons()...)
	for i, read := range is.GetReads() {
		if asked[questionOf(is, read)] {
			reads = append(reads, uint32(i))
		}
	}
	return reads
}
