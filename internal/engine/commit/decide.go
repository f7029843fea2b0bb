package commit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Request is a proposed action.
type Request struct {
	*storedv1.Request
	At         *value.Instant // nil for the present
	WantPermit bool
	PermitTTL  time.Duration // zero for the default
	Case       *record.Entry // the REVIEW whose approval is offered; may be nil
}

// A Result is a durable decision, or the error that prevented one.
type Result struct {
	Entry    *record.Entry
	Repeated bool // the idempotency key has had this answer before
	Err      error

	observedAllow *record.Entry // an earlier ALLOW of the same key, given only because the action was observed
}

// FirstAttempt returns the attempt id of the first request that got this answer, or that got the key's observed ALLOW.
func (r Result) FirstAttempt() string {
	return cmp.Or(r.observedAllow, r.Entry).GetDecision().GetRequest().GetAttemptId()
}

// An attempt is a request on its way into the log. While it is in a commit, only the ledger's goroutine touches it.
type attempt struct {
	Request
	pendingDecision
	by              *access.Identity
	idempotencyKeys []string
	forcedRefusal   *storedv1.Reason // denies it even if the caller's grant would not; may be nil
	reads           sources.Reads
	noPermit        bool // an earlier ALLOW of its key may have run

	// What was found under the lock.
	entry          *record.Entry // the one that it added, or its case if that is still open
	earlierAnswer  uint64        // the revision of the decision that its idempotency key already had
	foundUnderLock assumptions   // what to assume if it is decided again without the lock
	wasPutOff      bool
}

// maxCommitBudget bounds the budget that the decisions of one commit spend, since all are in memory until it ends.
const maxCommitBudget = 10 * budget.MaxWithoutTurn

// Decide decides requests in order, and makes each durable. Each decision is the one that the entries before it give.
func (w *Writer) Decide(ctx context.Context, by *access.Identity, requests []Request) []Result {
	attempts := make([]attempt, len(requests))
	var timedOut map[string]string
	if len(requests) > 1 {
		timedOut = map[string]string{}
	}
	for i, r := range requests {
		r.Principal = by.ActingFor(r.GetPrincipal())
		attempts[i] = attempt{Request: r, by: by, idempotencyKeys: idempotencyKeys(by, r)}
		attempts[i].reads.TimedOut = timedOut
		if w.AnyTime {
			attempts[i].reads.DatedAt = r.At
		}
	}
	results := make([]Result, 0, len(requests))
	for len(results) < len(attempts) {
		rest := attempts[len(results):]
		for i, err := range w.commitSome(ctx, rest) {
			results = append(results, w.finish(ctx, &rest[i], err))
			if isPutOff(err) { // so were all after it, which the next round commits
				break
			}
		}
		for ctx.Err() != nil && len(results) < len(attempts) {
			results = append(results, Result{Err: ctx.Err()})
		}
	}
	return results
}

// commitSome decides some attempts without the lock, commits them together, and returns an error for each.
// It takes as many from the start as fit in one commit, and at least one.
func (w *Writer) commitSome(ctx context.Context, attempts []attempt) []error {
	writes := make([]ledger.Write, 0, len(attempts))
	var previous *attempt
	for i, spent := 0, 0; i < len(attempts) && spent < maxCommitBudget; i++ {
		a := &attempts[i]
		var err error
		if a.prepared == nil && a.Case == nil { // a case depends on its votes, which are certain only under the lock
			err = w.prepareAttempt(ctx, a, nil)
		}
		writes = append(writes, w.writeFor(ctx, a, previous, nil, err))
		if isPutOff(err) {
			break
		}
		previous = a
		spent += a.budgetSpent
	}
	return w.Ledger.Commit(ctx, writes...)
}

func (w *Writer) decideOne(ctx context.Context, a *attempt) Result {
	one := []attempt{*a}
	return w.finish(ctx, &one[0], w.commitSome(ctx, one)[0])
}

// finish returns an attempt's result, given the error of its first commit. It first retries an attempt that was put off.
func (w *Writer) finish(ctx context.Context, a *attempt, err error) Result {
	if isPutOff(err) {
		err = w.retryPutOff(ctx, a.by.GetName(), err, func(turn *slowTurn) error {
			prepareErr := w.prepareAttempt(ctx, a, turn)
			return w.Ledger.Commit(ctx, w.writeFor(ctx, a, nil, turn, prepareErr))[0]
		})
	}
	switch {
	case err != nil:
		return Result{Err: err}
	case a.earlierAnswer > 0:
		return w.answerRetry(ctx, a)
	}
	return Result{Entry: a.entry}
}

// prepareAttempt decides an attempt without the lock.
func (w *Writer) prepareAttempt(ctx context.Context, a *attempt, turn *slowTurn) (err error) {
	const largeCase = 256 << 10 // bytes
	if a.Case != nil && (turn != nil || a.Case.EncodedSize() < largeCase) {
		if a.Case, err = a.Case.Full(); err != nil {
			return err
		}
	}
	a.pendingDecision, err = w.decideUnlocked(ctx, turn, a.At, &a.reads, func(view graph.View, now value.Instant) decisionInput {
		in := w.inputFor(a, view, now)
		in.Approval, in.Reviewed, in.answeredAt = a.foundUnderLock.approval, a.foundUnderLock.reviewed, a.foundUnderLock.answeredAt
		in.caller.Refusal = cmp.Or(in.caller.GetRefusal(), a.foundUnderLock.refusal)
		return in
	})
	return err
}

// writeFor returns the write that appends an attempt. previous is the attempt before it in the same commit, or nil.
// If that one is put off, so is this one, which keeps a caller's decisions in order.
func (w *Writer) writeFor(ctx context.Context, a, previous *attempt, turn *slowTurn, prepareErr error) (write ledger.Write) {
	write.PointerKeys = append(slices.Clip(a.idempotencyKeys), a.reads.PointerKeys()...)
	if a.Case != nil {
		write.PointerKeys = append(write.PointerKeys, record.MilestoneKey(a.Case.GetRevision(), record.ApprovalUsed))
	}
	write.Build = func(b *ledger.Batch) error {
		a.entry, a.earlierAnswer = nil, 0 // a batch may be built more than once
		err := cmp.Or(w.Access.CheckInForce(a.by, b.Now()), prepareErr)
		if previous != nil && previous.wasPutOff {
			err = errPutOff
		} else if err == nil {
			err = w.appendAttempt(ctx, a, b, turn)
		}
		a.wasPutOff = isPutOff(err)
		return err
	}
	write.OnDurable = func() {
		if a.entry != nil && a.entry != a.Case {
			a.answers.SetLogged()
			w.notify(a.entry)
		}
	}
	return write
}

func (w *Writer) inputFor(a *attempt, view graph.View, now value.Instant) decisionInput {
	in := decisionInput{request: a.Request.Request, actor: a.by.GetName(), epoch: w.epoch(), reads: &a.reads}
	s := view.Definitions().Schema
	in.caller = w.Access.Caller(a.by, in.request, s)
	in.caller.Refusal = cmp.Or(in.caller.GetRefusal(), a.forcedRefusal)
	if action := s.Actions[a.GetAction()]; action != nil && !a.noPermit && (a.WantPermit || action.RedeemRequired) {
		expires := min(now.Add(cmp.Or(a.PermitTTL, defaultPermitTTL)), a.by.ExpiresAt())
		in.permit = &storedv1.Permit{Expires: int64(expires), Lapses: action.RedeemRequired}
	}
	return in
}

// revalidate runs under the lock, and decides an attempt again unless its pending decision is still right.
// It returns the status of the attempt's case, as [Writer.addApproval] does.
func (w *Writer) revalidate(ctx context.Context, a *attempt, b *ledger.Batch, turn *slowTurn) (status Status, err error) {
	outdated := w.isOutdated(a.pendingDecision, b, a.At == nil)
	if !outdated && a.Case == nil && a.epoch == w.epoch() {
		return 0, nil
	}
	now := *cmp.Or(a.At, new(b.Now()))
	in := w.inputFor(a, b.View(), now)
	if a.Case != nil {
		status, err = w.addApproval(ctx, b, a, &in)
		a.foundUnderLock = assumptionsOf(in)
	}
	if err == nil && (outdated || !a.assumptions.equal(assumptionsOf(in))) {
		a.pendingDecision, err = w.decideLocked(b, turn, now, in)
	}
	return status, err
}

// appendAttempt adds an attempt's decision to the batch, with its pointers. It adds nothing
// if the idempotency key already has an answer, or if the attempt's case is still open.
func (w *Writer) appendAttempt(ctx context.Context, a *attempt, b *ledger.Batch, turn *slowTurn) error {
	status, err := w.revalidate(ctx, a, b, turn)
	if err != nil {
		return err
	}
	key, err := w.idempotencyKeyFor(ctx, b, a)
	if err != nil {
		return err
	}
	d := a.decision
	earlier := b.Pointer(key)
	switch {
	case earlier > 0 && !refusesCaller(d):
		a.earlierAnswer = earlier
		return nil
	case status == Open && d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && !a.GetDryRun():
		a.entry = a.Case
		return nil
	}
	if a.entry, err = a.addTo(b); err != nil {
		return err
	}
	if key != "" && earlier == 0 && isFinalAnswer(d) {
		b.SetPointer(key, a.entry)
	}
	if status == Approved && record.IsCountedAllow(d) {
		b.SetPointer(record.MilestoneKey(a.Case.GetRevision(), record.ApprovalUsed), a.entry)
	}
	if d.GetPermit().GetLapses() {
		b.SetPointer(record.DueKey(d.GetPermit().GetExpires(), a.entry.GetRevision()), a.entry)
	}
	return nil
}
