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

// A Result is a durable decision, or why there is none.
type Result struct {
	Entry    *record.Entry
	Repeated bool // the idempotency key has had this answer before
	Err      error

	observedAllow *record.Entry // an earlier ALLOW of the key, which only observing gave
}

// FirstAttempt returns the attempt id of the request that first got the answer, or that ALLOW.
func (o Result) FirstAttempt() string {
	return cmp.Or(o.observedAllow, o.Entry).GetDecision().GetRequest().GetAttemptId()
}

// An attempt is a request on its way into the log. Once it is proposed, only the committer touches it.
type attempt struct {
	Request
	pendingDecision
	by              *access.Identity
	idempotencyKeys []string         // of its idempotency pointers
	forcedRefusal   *storedv1.Reason // whatever the caller's standing; may be nil

	noPermit bool // an earlier ALLOW of its key may have run

	entry          *record.Entry // that it added, or the case that is still open
	earlierAnswer  uint64        // the revision that its key was already bound to
	foundUnderLock assumptions   // what its case had come to
	wasPutOff      bool
}

// maxCommitBudget is the most that the decisions of one commit may have spent, since they are all in memory until it ends.
const maxCommitBudget = 10 * budget.Large

// Decide decides requests in order. Each decision is the one that the entries before it give.
func (c *Writer) Decide(ctx context.Context, by *access.Identity, requests []Request) []Result {
	attempts := make([]attempt, len(requests))
	for i, r := range requests {
		r.Principal = by.ActingFor(r.GetPrincipal())
		attempts[i] = attempt{Request: r, by: by, idempotencyKeys: idempotencyKeys(by, r)}
	}
	outcomes := make([]Result, 0, len(requests))
	for len(outcomes) < len(attempts) {
		rest := attempts[len(outcomes):]
		for i, err := range c.commitSome(ctx, rest) {
			if isPutOff(err) {
				outcomes = append(outcomes, c.resultOf(ctx, &rest[i], c.retryAttempt(ctx, &rest[i], err)))
				break
			}
			outcomes = append(outcomes, c.resultOf(ctx, &rest[i], err))
		}
		for ctx.Err() != nil && len(outcomes) < len(attempts) {
			outcomes = append(outcomes, Result{Err: ctx.Err()})
		}
	}
	return outcomes
}

// commitSome commits the first of some attempts, at least one, and returns an error for each. All after one that is put off are too.
func (c *Writer) commitSome(ctx context.Context, attempts []attempt) []error {
	proposals := make([]ledger.Write, 0, len(attempts))
	var before *attempt
	for i, spent := 0, 0; i < len(attempts) && spent < maxCommitBudget; i++ {
		a := &attempts[i]
		var err error
		if a.prepared == nil && a.Case == nil { // a case turns on the votes, which only the committer sees whole
			err = c.prepareAttempt(ctx, a, nil)
		}
		proposals, before, spent = append(proposals, c.writeFor(ctx, a, before, nil, err)), a, spent+a.budgetSpent
		if isPutOff(err) {
			break
		}
	}
	return c.Ledger.Commit(ctx, proposals...)
}

func (c *Writer) retryAttempt(ctx context.Context, a *attempt, cause error) error {
	return c.retryPutOff(ctx, a.by.GetName(), cause, func(t *slowTurn) error {
		return c.Ledger.Commit(ctx, c.writeFor(ctx, a, nil, t, c.prepareAttempt(ctx, a, t)))[0]
	})
}

func (c *Writer) decideOne(ctx context.Context, a *attempt) Result {
	one := []attempt{*a}
	err := c.commitSome(ctx, one)[0]
	if isPutOff(err) {
		err = c.retryAttempt(ctx, &one[0], err)
	}
	return c.resultOf(ctx, &one[0], err)
}

// resultOf takes an attempt with the error of committing it.
func (c *Writer) resultOf(ctx context.Context, a *attempt, err error) Result {
	switch {
	case err != nil:
		return Result{Err: err}
	case a.earlierAnswer > 0:
		return c.answerRetry(ctx, a)
	}
	return Result{Entry: a.entry}
}

// prepareAttempt decides an attempt without the lock.
func (c *Writer) prepareAttempt(ctx context.Context, a *attempt, t *slowTurn) (err error) {
	const largeCase = 256 << 10 // bytes
	if a.Case != nil && (t != nil || a.Case.EncodedSize() < largeCase) {
		if a.Case, err = a.Case.Full(); err != nil {
			return err
		}
	}
	a.pendingDecision, err = c.decideUnlocked(ctx, t, a.At, func(view graph.View, now value.Instant) decisionInput {
		q := c.inputFor(a, view, now)
		q.Approval, q.Reviewed, q.approvedAt = a.foundUnderLock.approval, a.foundUnderLock.reviewed, a.foundUnderLock.approvedAt
		q.caller.Refusal = cmp.Or(q.caller.GetRefusal(), a.foundUnderLock.refusal)
		return q
	})
	return err
}

// writeFor takes an attempt with the one before it in its commit, or nil, and the error of judging it.
func (c *Writer) writeFor(ctx context.Context, a, before *attempt, t *slowTurn, failure error) (p ledger.Write) {
	p.PointerKeys = slices.Clip(a.idempotencyKeys)
	if a.Case != nil {
		p.PointerKeys = append(p.PointerKeys, record.MilestoneKey(a.Case.GetRevision(), record.ApprovalUsed))
	}
	p.Build = func(b *ledger.Batch) error {
		a.entry, a.earlierAnswer = nil, 0
		err := cmp.Or(c.Access.CheckInForce(a.by, b.Now()), failure)
		if before != nil && before.wasPutOff {
			err = errPutOff
		} else if err == nil {
			err = c.appendAttempt(ctx, a, b, t)
		}
		a.wasPutOff = isPutOff(err)
		return err
	}
	p.OnDurable = func() {
		if a.entry != a.Case {
			c.notify(a.entry)
		}
	}
	return p
}

func (c *Writer) inputFor(a *attempt, view graph.View, now value.Instant) decisionInput {
	q, s := decisionInput{request: a.Request.Request, actor: a.by.GetName(), epoch: c.epoch()}, view.Definitions().Schema
	q.caller = c.Access.Caller(a.by, q.request, s)
	q.caller.Refusal = cmp.Or(q.caller.GetRefusal(), a.forcedRefusal)
	if action := s.Actions[a.GetAction()]; action != nil && !a.noPermit && (a.WantPermit || action.RedeemRequired) {
		q.permit = &storedv1.Permit{Expires: int64(min(now.Add(cmp.Or(a.PermitTTL, defaultPermitTTL)), a.by.ExpiresAt())), Lapses: action.RedeemRequired}
	}
	return q
}

// appendAttempt adds an attempt's decision to the batch.
func (c *Writer) appendAttempt(ctx context.Context, a *attempt, b *ledger.Batch, t *slowTurn) (err error) {
	var status Status
	outdated := c.isOutdated(a.pendingDecision, b, a.At == nil)
	if outdated || a.Case != nil || a.epoch != c.epoch() {
		now := *cmp.Or(a.At, new(b.Now()))
		q := c.inputFor(a, b.View(), now)
		if a.Case != nil {
			status, err = c.addApproval(ctx, b, a, &q)
			a.foundUnderLock = assumptionsOf(q)
		}
		if err == nil && (outdated || !a.assumptions.equal(assumptionsOf(q))) {
			a.pendingDecision, err = c.decideLocked(b, t, now, q)
		}
		if err != nil {
			return err
		}
	}
	key, err := c.idempotencyKeyFor(ctx, b, a)
	if err != nil {
		return err
	}
	d, first := a.decision, b.Pointer(key)
	switch {
	case first > 0 && !refusesCaller(d):
		a.earlierAnswer = first
		return nil
	case status == Open && d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && !a.GetDryRun():
		a.entry = a.Case
		return nil
	}
	a.entry = b.Add(a.prepared)
	if key != "" && first == 0 && isFinalAnswer(d) {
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
