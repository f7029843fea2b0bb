package audit

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Explain says what would change a decision, and what it would be in hindsight and now. It leaves the precedents out.
func (a *Auditor) Explain(ctx context.Context, e *record.Entry, now value.Instant) (res *preceptv1.ExplainDecisionResponse, err error) {
	res = &preceptv1.ExplainDecisionResponse{Sentence: a.Sentence(e)}
	view := a.GraphFor(e)
	if res.Obstacles, err = a.Obstacles(ctx, view.At(e.GetRevision()-1), e); err != nil || record.Erased(e.GetDecision().GetRequest().GetArgs()) {
		return res, err
	}
	r, err := a.lookBackRun(view).rerun(ctx, view, e)
	if err == nil {
		res.InHindsight, err = describeRerun(ctx, r)
	}
	if err == nil {
		res.Today, err = a.decideToday(ctx, e, now)
	}
	return res, err
}

// decideToday decides a recorded request as a new one, which does not count against itself. Who
// may ask is taken as it was, but what was only stopped, spent or rejected then is heard.
func (a *Auditor) decideToday(ctx context.Context, e *record.Entry, now value.Instant) (_ *preceptv1.Rerun, err error) {
	was, head := e.GetDecision(), a.Graph.Head()
	caller := proto.CloneOf(was.GetCaller())
	if caller.GetRefusal().GetCode() != storedv1.Code_CODE_NOT_GRANTED {
		caller.Refusal = nil
	}
	caller.Observed = false
	reader := head.Reader(ctx, now)
	defer reader.Release()
	reader.ExcludeDecisions(e.GetRevision(), was.GetRedemption().GetRevision())
	for later, err := range record.FollowUps(ctx, a.Store, e.GetRevision()) { // the ALLOW that its approval gave
		if err != nil {
			return nil, err
		}
		reader.ExcludeDecisions(later.GetRevision())
	}
	r := rerun{Entry: e, view: head, ruleset: ruleset{reader.Schema(), a.Catalog.Of(head)}}
	if r.decision, err = decide.Decide(reader, decide.Input{Policies: r.ruleset.policies, Request: was.GetRequest(), Caller: caller}); err != nil {
		return nil, err
	}
	return describeRerun(ctx, r)
}
