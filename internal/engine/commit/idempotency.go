package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// idempotencyKeys returns the keys of a request's idempotency pointers, or none. The first points to the key's first
// answer. A request that offers an approval has a second, which points to the answer that ends its review.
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

// idempotencyKeyFor returns the pointer key under which an attempt is answered, or "". If a key's first answer was
// this request's REVIEW, the key may be used again with approvals, until it gets an answer that is not REVIEW.
func (w *Writer) idempotencyKeyFor(ctx context.Context, b *ledger.Batch, a *attempt) (string, error) {
	if len(a.idempotencyKeys) == 0 {
		return "", nil
	}
	first := b.Pointer(a.idempotencyKeys[0])
	notYetTold := first > w.Graph.Head().Revision() // the first answer is in this batch, so nobody can be following it up
	if len(a.idempotencyKeys) == 1 || first == 0 || notYetTold {
		return a.idempotencyKeys[0], nil
	}
	e, err := w.entrySummary(ctx, first)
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

// refusesCaller reports whether a decision refused the caller, and not the request. Such a caller is not given an earlier answer.
func refusesCaller(d *storedv1.Decision) bool {
	return hasReason(d, storedv1.Code_CODE_STOPPED, storedv1.Code_CODE_NOT_GRANTED)
}

// isFinalAnswer reports whether a decision answers its idempotency key for good. Three do not: by the time
// of the retry a missing node may have been loaded, a live source may be back, and a kill switch may have been lifted.
func isFinalAnswer(d *storedv1.Decision) bool {
	return !hasReason(d, storedv1.Code_CODE_UNKNOWN_ENTITY, storedv1.Code_CODE_SOURCE_UNAVAILABLE, storedv1.Code_CODE_STOPPED)
}

// sameCall reports whether a request has a recorded one's action and arguments.
func sameCall(recorded, r *storedv1.Request) bool {
	return recorded.GetAction() == r.GetAction() && !record.Erased(recorded.GetArgs()) &&
		record.CanonicalJSON(recorded.GetArgs().GetText()) == record.CanonicalJSON(r.GetArgs().GetText())
}

// isSameRequest reports whether an attempt repeats a decision's request, for the same agent, principal and task.
func (a *attempt) isSameRequest(d *storedv1.Decision) bool {
	return sameCall(d.GetRequest(), a.Request.Request) && d.GetRequest().GetPrincipal() == a.GetPrincipal() &&
		d.GetCaller().GetAgent() == a.by.GetName() && d.GetCaller().GetTask() == a.by.GetTask()
}

// answerRetry answers an attempt whose idempotency key already has an answer. Mostly it returns that answer.
// It writes a new DENY instead if the answer was:
//   - an ALLOW whose action is done, or may be, or is past its runs_within;
//   - an ALLOW that no longer counts, since acting on it would escape every cap;
//   - an ALLOW whose permit or approval has been withdrawn;
//   - a REVIEW that has been rejected.
func (w *Writer) answerRetry(ctx context.Context, a *attempt) Result {
	e, err := w.entrySummary(ctx, a.earlierAnswer)
	if err != nil {
		return Result{Err: err}
	}
	d := e.GetDecision()
	if record.Erased(d.GetRequest().GetArgs()) || record.LacksObligations(d) {
		return Result{Err: fmt.Errorf("%w: the idempotency key was used for decision %s, whose text has been erased; use a new key", ErrConflict, e.ID())}
	} else if !a.isSameRequest(d) {
		return Result{Err: fmt.Errorf("%w: the idempotency key was used for another request, decision %s; use a new key", ErrConflict, e.ID())}
	}
	if IsCase(d) && hasReason(a.decision, storedv1.Code_CODE_REJECTED) {
		return w.refuse(ctx, a, a.decision.GetCaller().GetRefusal())
	} else if !record.IsCountedAllow(d) {
		return Result{Entry: e, Repeated: true}
	}
	refusal, err := w.whyApprovalEnded(ctx, e, w.Ledger.Now())
	if err != nil {
		return Result{Err: err}
	}
	switch status, err := w.outcomeStatus(ctx, e); {
	case err != nil:
		return Result{Err: err}
	case status == succeeded:
		refusal = access.Refusal(storedv1.Code_CODE_ALREADY_DONE, "The key's action has been done, under %s. Do not run it again.", e.ID())
	case record.ReleasesAllow(status):
		refusal = access.Refusal(storedv1.Code_CODE_RELEASED,
			"The key's ALLOW, %s, no longer counts: %s. Ask again with a new key.", e.ID(), describeStatus(status))
	case w.Access.BeforeRestore(a.earlierAnswer):
		refusal = access.Refusal(storedv1.Code_CODE_ALREADY_DONE,
			"The key's action may have been done, under %s: the tenant has since been restored from a backup. Find out before you ask with a new key.", e.ID())
	case d.RunsBy != nil && value.Instant(d.GetRunsBy()) <= w.Ledger.Now():
		refusal = access.Refusal(storedv1.Code_CODE_ALREADY_DONE,
			"The key's action may have been done, under %s, and the time to run it is over. Find out before you ask with a new key.", e.ID())
	case d.GetObserved() != nil && !w.Access.Observes(a.GetAction()):
		return w.decideNowEnforced(ctx, a, e)
	case d.GetPermit() != nil && w.whyPermitWithdrawn(e, w.Ledger.Now()) != nil:
		refusal = refusePermit("of the key's ALLOW, %s, has been withdrawn", e.ID())
	case refusal == nil:
		return Result{Entry: e, Repeated: true}
	}
	return w.refuse(ctx, a, refusal)
}

// refuse writes a new DENY of an attempt's request, which takes no notice of its idempotency key or its case.
func (w *Writer) refuse(ctx context.Context, a *attempt, refusal *storedv1.Reason) Result {
	refused := &attempt{Request: a.Request, by: a.by, forcedRefusal: refusal}
	refused.Case = nil
	return w.decideOne(ctx, refused)
}

// decideNowEnforced answers a key whose ALLOW was given only because the action was observed, now that it is enforced.
//
// The old ALLOW may have been acted on, so it still counts, and a new ALLOW is marked as repeated. The new decision ends
// the old permit, and is withheld if that permit was spent first. It gets a permit only if the old one had to be
// redeemed, since only then is it certain that nothing has run.
func (w *Writer) decideNowEnforced(ctx context.Context, a *attempt, observed *record.Entry) Result {
	if result, spent := w.refuseIfSpent(ctx, a, observed); spent {
		return result
	}
	retry := &attempt{Request: a.Request, by: a.by, noPermit: !observed.GetDecision().GetPermit().GetLapses()}
	for i := range a.idempotencyKeys {
		retry.idempotencyKeys = append(retry.idempotencyKeys, record.RetryKey(observed.GetRevision(), i > 0))
	}
	result := w.decideOne(ctx, retry)
	if result.Err != nil || !record.IsCountedAllow(result.Entry.GetDecision()) {
		return result
	} else if refusal, spent := w.refuseIfSpent(ctx, a, observed); spent {
		return refusal
	}
	result.Repeated = true
	if observed.GetDecision().GetRequest().GetAttemptId() != a.GetAttemptId() {
		result.observedAllow = observed
	}
	return result
}

// refuseIfSpent answers an attempt with a DENY if the permit of its key's ALLOW has been spent, or may have been.
func (w *Writer) refuseIfSpent(ctx context.Context, a *attempt, allow *record.Entry) (_ Result, spent bool) {
	pointers, err := w.Store.Get(ctx, []string{record.MilestoneKey(allow.GetRevision(), record.PermitRedeemed)})
	if err != nil || len(pointers) == 0 {
		return Result{Err: err}, err != nil
	}
	return w.refuse(ctx, a, refusePermit("of the key's ALLOW, %s, was already redeemed", allow.ID())), true
}
