package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// idempotencyKeys returns the keys of a request's idempotency pointers, or none: that of its
// first answer, and where it offers an approval, that of the answer which ends its review.
func idempotencyKeys(by *access.Identity, r Request) []string {
	if r.GetIdempotencyKey() == "" || r.GetDryRun() {
		return nil
	}
	keys := []string{record.IdempotencyKey(by.GetName(), r.GetIdempotencyKey())}
	if r.Case != nil {
		keys = append(keys, record.FollowUpKey(by.GetName(), r.GetIdempotencyKey(), 0))
	}
	return keys
}

// idempotencyKeyFor returns the key that an attempt is answered under, or none. A key whose first answer
// was this request's REVIEW may come again with approvals, until one answer that is no REVIEW.
func (c *Writer) idempotencyKeyFor(ctx context.Context, b *ledger.Batch, a *attempt) (string, error) {
	if len(a.idempotencyKeys) == 0 {
		return "", nil
	}
	first := b.Pointer(a.idempotencyKeys[0])
	if len(a.idempotencyKeys) == 1 || first == 0 || first > c.Graph.Head().Revision() { // nobody has yet been told of a REVIEW in this batch
		return a.idempotencyKeys[0], nil
	}
	e, err := c.entrySummary(ctx, first)
	if err != nil || !IsCase(e.GetDecision()) || !a.isSameRequest(e.GetDecision()) {
		return a.idempotencyKeys[0], err
	} else if IsCase(a.decision) && b.Pointer(a.idempotencyKeys[1]) == 0 {
		return "", nil
	}
	return a.idempotencyKeys[1], nil
}

func hasReason(d *storedv1.Decision, codes ...storedv1.Code) bool {
	return slices.ContainsFunc(d.GetReasons(), func(r *storedv1.Reason) bool { return slices.Contains(codes, r.GetCode()) })
}

// refusesCaller reports whether a decision refused its caller rather than its request. Such a caller gets no earlier answer.
func refusesCaller(d *storedv1.Decision) bool {
	return hasReason(d, storedv1.Code_CODE_STOPPED, storedv1.Code_CODE_NOT_GRANTED)
}

// isFinalAnswer reports whether a decision is the answer to its key for good. A record that
// has not arrived may be there by the retry, and a kill switch may have been lifted.
func isFinalAnswer(d *storedv1.Decision) bool {
	return !hasReason(d, storedv1.Code_CODE_UNKNOWN_ENTITY, storedv1.Code_CODE_STOPPED)
}

// sameCall reports whether a request has a recorded one's action and arguments.
func sameCall(recorded, r *storedv1.Request) bool {
	return recorded.GetAction() == r.GetAction() && !record.Erased(recorded.GetArgs()) &&
		record.CanonicalJSON(recorded.GetArgs().GetText()) == record.CanonicalJSON(r.GetArgs().GetText())
}

// isSameRequest reports whether an attempt is a decision's request, for the same principal and task.
func (a *attempt) isSameRequest(d *storedv1.Decision) bool {
	return sameCall(d.GetRequest(), a.Request.Request) && d.GetRequest().GetPrincipal() == a.GetPrincipal() &&
		d.GetCaller().GetAgent() == a.by.GetName() && d.GetCaller().GetTask() == a.by.GetTask()
}

// answerRetry answers an attempt whose key is bound: mostly with the first answer. An ALLOW is not given
// again if its action is done, if it no longer counts, since acting on it would escape every cap, or
// if its permit or its approval has been withdrawn. Nor is a REVIEW that was rejected. The answer is then a new DENY.
func (c *Writer) answerRetry(ctx context.Context, a *attempt) Result {
	e, err := c.entrySummary(ctx, a.earlierAnswer)
	if err != nil {
		return Result{Err: err}
	}
	d := e.GetDecision()
	if record.Erased(d.GetRequest().GetArgs()) || record.LacksObligations(d) {
		return Result{Err: fmt.Errorf("%w: the idempotency key was used for decision %s, whose text has been erased; use a new key", ErrConflict, e.ID())}
	} else if !a.isSameRequest(d) {
		return Result{Err: fmt.Errorf("%w: the idempotency key was used for another request, decision %s; use a new key", ErrConflict, e.ID())}
	}
	refused := &attempt{Request: a.Request, by: a.by}
	refused.Case = nil
	if IsCase(d) && hasReason(a.decision, storedv1.Code_CODE_REJECTED) {
		refused.forcedRefusal = a.decision.GetCaller().GetRefusal()
		return c.decideOne(ctx, refused)
	} else if !record.IsCountedAllow(d) {
		return Result{Entry: e, Repeated: true}
	}
	if refused.forcedRefusal, err = c.whyApprovalEnded(ctx, e, c.Ledger.Now()); err != nil {
		return Result{Err: err}
	}
	switch fate, err := c.outcomeStatus(ctx, e); {
	case err != nil:
		return Result{Err: err}
	case fate == succeeded:
		refused.forcedRefusal = access.Refusal(storedv1.Code_CODE_ALREADY_DONE, "The key's action has been done, under %s. Do not run it again.", e.ID())
	case record.ReleasesAllow(fate):
		refused.forcedRefusal = access.Refusal(storedv1.Code_CODE_RELEASED, "The key's ALLOW, %s, no longer counts: %s. Ask again with a new key.", e.ID(), describeStatus(fate))
	case c.Access.BeforeRestore(a.earlierAnswer):
		refused.forcedRefusal = access.Refusal(storedv1.Code_CODE_ALREADY_DONE,
			"The key's action may have been done, under %s: the tenant has since been restored from a backup. Find out before you ask with a new key.", e.ID())
	case d.GetObserved() != nil && !c.Access.Observes(a.GetAction()):
		return c.decideNowEnforced(ctx, a, e)
	case d.GetPermit() != nil && c.whyPermitWithdrawn(e, c.Ledger.Now()) != nil:
		refused.forcedRefusal = refusePermit("of the key's ALLOW, %s, has been withdrawn", e.ID())
	case refused.forcedRefusal == nil:
		return Result{Entry: e, Repeated: true}
	}
	return c.decideOne(ctx, refused)
}

// decideNowEnforced answers a key whose ALLOW only observing gave, now that its action is enforced. That ALLOW may have been
// acted on, so it still counts, and another one is marked as repeated. The new decision ends the old permit, and is not
// given out if that was spent first. It has a permit only if the old one had to be redeemed, since only that shows that nothing has run.
func (c *Writer) decideNowEnforced(ctx context.Context, a *attempt, observed *record.Entry) Result {
	if o, spent := c.refuseIfSpent(ctx, a, observed); spent {
		return o
	}
	anew := &attempt{Request: a.Request, by: a.by, noPermit: !observed.GetDecision().GetPermit().GetLapses()}
	for i := range a.idempotencyKeys {
		anew.idempotencyKeys = append(anew.idempotencyKeys, record.RetryKey(observed.GetRevision(), i > 0))
	}
	o := c.decideOne(ctx, anew)
	if o.Err != nil || !record.IsCountedAllow(o.Entry.GetDecision()) {
		return o
	} else if refusal, spent := c.refuseIfSpent(ctx, a, observed); spent {
		return refusal
	}
	o.Repeated = true
	if observed.GetDecision().GetRequest().GetAttemptId() != a.GetAttemptId() {
		o.observedAllow = observed
	}
	return o
}

// refuseIfSpent answers an attempt with a DENY if the permit of its key's ALLOW has been spent, or may have been.
func (c *Writer) refuseIfSpent(ctx context.Context, a *attempt, allow *record.Entry) (_ Result, spent bool) {
	pointers, err := c.Store.Get(ctx, []string{record.MilestoneKey(allow.GetRevision(), record.PermitRedeemed)})
	if err != nil || len(pointers) == 0 {
		return Result{Err: err}, err != nil
	}
	refused := &attempt{Request: a.Request, by: a.by, forcedRefusal: refusePermit("of the key's ALLOW, %s, was already redeemed", allow.ID())}
	refused.Case = nil
	return c.decideOne(ctx, refused), true
}
