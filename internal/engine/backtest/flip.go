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

// A rerun is what came of deciding a request again.
type rerun struct {
	*record.Entry
	decision       *storedv1.Decision // nil where the verdict stands
	isInconclusive bool
	view           graph.View
	ruleset        ruleset
	originalSchema *schema.Schema // that the decision had
}

// findFlip finds whether the trial's change is what flips a decision. The redemption
// of a permit flips only where the permit's own decision does not, so that an action is listed once.
func (t *run) findFlip(ctx context.Context, view graph.View, e *record.Entry) (rerun, error) {
	was := record.IfEnforced(e.GetDecision())
	if record.Erased(was.GetRequest().GetArgs()) {
		return rerun{Entry: e, isInconclusive: true}, nil
	}
	r, err := t.rerun(ctx, view, e)
	stands, doubts := r.decision.GetVerdict() == was.GetVerdict() || !t.isLookBack && approvedAlready(was, r.decision), hasNewUnknown(was, r.decision)
	if err != nil || stands && !doubts {
		return rerun{Entry: e}, err
	}
	reader := view.At(e.GetRevision()-1).Reader(ctx, value.Instant(was.GetNow()))
	defer reader.Release()
	replayed, err := t.DecideAsRecorded(ctx, reader, e)
	switch {
	case err != nil, doubts && (ReadErased(r.decision) || len(Differences(e.GetDecision(), replayed)) > 0): // an erased argument or property of an edge leaves no read
		return rerun{Entry: e, isInconclusive: true}, err
	case stands:
		return rerun{Entry: e}, nil
	case record.IfEnforced(replayed).GetVerdict() == r.decision.GetVerdict():
		return rerun{Entry: e, isInconclusive: true}, nil
	}
	if id := was.GetRedemption().GetId(); id != "" {
		permit, err := t.Find(ctx, id)
		var its rerun
		if err == nil && permit.GetTime() >= t.since.AsTime().UnixMicro() { // else the report lacks it
			its, err = t.findFlip(ctx, view, permit)
		}
		if err != nil || its.decision != nil {
			return rerun{Entry: e}, err
		}
	}
	return r, nil
}

// rerun decides a request again, whatever comes of it. Of an action that was observed it has the true verdicts, then and now.
func (t *run) rerun(ctx context.Context, view graph.View, e *record.Entry) (r rerun, err error) {
	r = (rerun{Entry: e, view: view.At(e.GetRevision() - 1)})
	if e.GetDecision().GetObserved() != nil {
		r.Entry = WithDecision(e, record.IfEnforced(e.GetDecision()))
	}
	r.originalSchema = r.view.Definitions().Schema
	if r.ruleset, err = t.rulesetFor(r.view.Definitions()); err != nil {
		return r, err
	} else if t.isLookBack {
		r.view = view.WithDecisionsBefore(e.GetRevision())
	}
	r.view = r.view.WithSchema(r.ruleset.schema)
	reader := r.view.Reader(ctx, value.Instant(e.GetDecision().GetNow()))
	defer reader.Release()
	r.decision, err = t.DecideWith(ctx, reader, r.ruleset.policies, e.GetDecision())
	r.decision = record.IfEnforced(r.decision)
	return r, err
}

// hasNewUnknown reports whether a request is now held for something unknown that did not hold it then.
func hasNewUnknown(was, is *storedv1.Decision) bool {
	return is.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && slices.ContainsFunc(unapproved(was, is.GetReasons()), func(r *storedv1.Reason) bool {
		return r.GetCode() != storedv1.Code_CODE_RULE_FAILED && !hasSameReason(was.GetReasons(), r)
	})
}

func hasSameReason(reasons []*storedv1.Reason, r *storedv1.Reason) bool {
	return slices.ContainsFunc(reasons, func(other *storedv1.Reason) bool {
		return other.GetCode() == r.GetCode() && ReasonName(other) == ReasonName(r)
	})
}

// approvedAlready reports whether a draft asks for a review that people did give. An approval is
// bound to its rules' versions, and so would never fit a draft.
func approvedAlready(was, is *storedv1.Decision) bool {
	return len(was.GetLifted()) > 0 && decide.Approvable(is) && len(unapproved(was, is.GetReasons())) == 0
}

// unapproved leaves out the reasons that a decision's approval lifted, and that the approval no longer fits.
func unapproved(was *storedv1.Decision, reasons []*storedv1.Reason) []*storedv1.Reason {
	return slices.DeleteFunc(slices.Clone(reasons), func(r *storedv1.Reason) bool {
		return r.GetCode() == storedv1.Code_CODE_APPROVAL_VOID || hasSameReason(was.GetLifted(), r)
	})
}

// addFlip adds a flip to the report's page.
func (t *run) addFlip(ctx context.Context, to *flipReport, r rerun) error {
	flip := &preceptv1.Flip{Decision: t.Summary(r.Entry), WouldBe: Verdict(r.decision.GetVerdict()), Rules: r.causes()}
	if t.masked {
		flip.Decision = t.Summary(WithDecision(r.Entry, t.Mask(r.Entry)))
		r.decision = t.Mask(WithDecision(r.Entry, r.decision))
	}
	again, err := describeRerun(ctx, r)
	if err = cmp.Or(err, t.AddFollowUps(ctx, r.Entry, flip.GetDecision())); err != nil {
		return err
	}
	if t.masked && r.GetDecision().GetRequest().GetArgs().GetPersonal() && r.ruleset.schema != r.originalSchema { // another schema may not know what in them is personal
		for _, reason := range again.GetReasons() {
			reason.Message, reason.Remedy = Masked, ""
		}
	}
	flip.Reasons, flip.Learnt, flip.AtStake = again.GetReasons(), again.GetLearnt(), r.amounts().List()
	to.flips = append(to.flips, flip)
	return nil
}

// causes returns the rules that a flip is due to: those that object now, or if it has become milder, those that did.
func (r rerun) causes() []string {
	was, reasons := r.GetDecision(), r.decision.GetReasons()
	if r.decision.GetVerdict() < was.GetVerdict() {
		reasons = was.GetReasons()
	}
	if fresh := unapproved(was, reasons); len(fresh) > 0 {
		reasons = fresh
	}
	return ReasonNames(reasons)
}
