package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A result is what came of deciding a request again.
type result struct {
	*record.Entry
	is       *storedv1.Decision // nil where the verdict stands
	unjudged bool
	view     graph.View
	terms    terms
	then     *schema.Schema // that the decision had
}

// judge finds whether the trial's change is what flips a decision. The redemption
// of a permit flips only where the permit's own decision does not, so that an action is listed once.
func (t *trial) judge(ctx context.Context, view graph.View, e *record.Entry) (result, error) {
	was := record.IfEnforced(e.GetDecision())
	if record.Erased(was.GetRequest().GetArgs()) {
		return result{Entry: e, unjudged: true}, nil
	}
	r, err := t.try(ctx, view, e)
	stands, doubts := r.is.GetVerdict() == was.GetVerdict() || !t.hindsight && approvedAlready(was, r.is), doubtsAnew(was, r.is)
	if err != nil || stands && !doubts {
		return result{Entry: e}, err
	}
	reader := view.At(e.GetRevision()-1).Reader(ctx, value.Instant(was.GetNow()))
	defer reader.Release()
	replayed, err := t.DecideAgain(ctx, reader, e)
	switch {
	case err != nil, doubts && (readErased(r.is) || len(differences(e.GetDecision(), replayed)) > 0): // an erased argument or property of an edge leaves no read
		return result{Entry: e, unjudged: true}, err
	case stands:
		return result{Entry: e}, nil
	case record.IfEnforced(replayed).GetVerdict() == r.is.GetVerdict():
		return result{Entry: e, unjudged: true}, nil
	}
	if id := was.GetRedemption().GetId(); id != "" {
		permit, err := t.Find(ctx, id)
		var its result
		if err == nil && permit.GetTime() >= t.since.AsTime().UnixMicro() { // else the report lacks it
			its, err = t.judge(ctx, view, permit)
		}
		if err != nil || its.is != nil {
			return result{Entry: e}, err
		}
	}
	return r, nil
}

// try decides a request again, whatever comes of it. Of an action that was observed it has the true verdicts, then and now.
func (t *trial) try(ctx context.Context, view graph.View, e *record.Entry) (r result, err error) {
	r = (result{Entry: e, view: view.At(e.GetRevision() - 1)})
	if e.GetDecision().GetObserved() != nil {
		r.Entry = withDecision(e, record.IfEnforced(e.GetDecision()))
	}
	r.then = r.view.Definitions().Schema
	if r.terms, err = t.termsFor(r.view.Definitions()); err != nil {
		return r, err
	} else if t.hindsight {
		r.view = view.WithDecisionsBefore(e.GetRevision())
	}
	r.view = r.view.WithSchema(r.terms.schema)
	reader := r.view.Reader(ctx, value.Instant(e.GetDecision().GetNow()))
	defer reader.Release()
	r.is, err = t.decideUnder(ctx, reader, r.terms.policies, e.GetDecision())
	r.is = record.IfEnforced(r.is)
	return r, err
}

// doubtsAnew reports whether a request is now held for something unknown that did not hold it then.
func doubtsAnew(was, is *storedv1.Decision) bool {
	return is.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && slices.ContainsFunc(unapproved(was, is.GetReasons()), func(r *storedv1.Reason) bool {
		return r.GetCode() != storedv1.Code_CODE_RULE_FAILED && !hasLike(was.GetReasons(), r)
	})
}

func hasLike(reasons []*storedv1.Reason, r *storedv1.Reason) bool {
	return slices.ContainsFunc(reasons, func(other *storedv1.Reason) bool { return other.GetCode() == r.GetCode() && nameOf(other) == nameOf(r) })
}

// approvedAlready reports whether a draft asks for a review that people did give. An approval is
// bound to its rules' versions, and so would never fit a draft.
func approvedAlready(was, is *storedv1.Decision) bool {
	return len(was.GetLifted()) > 0 && decide.Approvable(is) && len(unapproved(was, is.GetReasons())) == 0
}

// unapproved leaves out the reasons that a decision's approval lifted, and that the approval no longer fits.
func unapproved(was *storedv1.Decision, reasons []*storedv1.Reason) []*storedv1.Reason {
	return slices.DeleteFunc(slices.Clone(reasons), func(r *storedv1.Reason) bool {
		return r.GetCode() == storedv1.Code_CODE_APPROVAL_VOID || hasLike(was.GetLifted(), r)
	})
}

// list adds a flip to the report's page.
func (t *trial) list(ctx context.Context, to *report, r result) error {
	flip := &preceptv1.Flip{Decision: t.Summary(r.Entry), WouldBe: Verdict(r.is.GetVerdict()), Rules: r.causes()}
	if t.masked {
		flip.Decision = t.Summary(withDecision(r.Entry, t.mask(r.Entry)))
		r.is = t.mask(withDecision(r.Entry, r.is))
	}
	again, err := rerunOf(ctx, r)
	if err = cmp.Or(err, t.AddSequels(ctx, r.Entry, flip.GetDecision())); err != nil {
		return err
	}
	if t.masked && r.GetDecision().GetRequest().GetArgs().GetPersonal() && r.terms.schema != r.then { // another schema may not know what in them is personal
		for _, reason := range again.GetReasons() {
			reason.Message, reason.Remedy = masked, ""
		}
	}
	flip.Reasons, flip.Learnt, flip.AtStake = again.GetReasons(), again.GetLearnt(), r.stakes().list()
	to.flips = append(to.flips, flip)
	return nil
}

// causes returns the rules that a flip is due to: those that object now, or if it has become milder, those that did.
func (r result) causes() []string {
	was, reasons := r.GetDecision(), r.is.GetReasons()
	if r.is.GetVerdict() < was.GetVerdict() {
		reasons = was.GetReasons()
	}
	if fresh := unapproved(was, reasons); len(fresh) > 0 {
		reasons = fresh
	}
	return namesOf(reasons)
}
