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

// An Outcome is a durable decision, or why there is none.
type Outcome struct {
	Entry    *record.Entry
	Repeated bool // the idempotency key has had this answer before
	Err      error

	observed *record.Entry // an earlier ALLOW of the key, which only observing gave
}

// FirstAttempt returns the attempt id of the request that first got the answer, or that ALLOW.
func (o Outcome) FirstAttempt() string {
	return cmp.Or(o.observed, o.Entry).GetDecision().GetRequest().GetAttemptId()
}

// An attempt is a request on its way into the log. Once it is proposed, only the committer touches it.
type attempt struct {
	Request
	judgement
	by     *access.Identity
	keys   []string         // of its idempotency pointers
	barred *storedv1.Reason // whatever the caller's standing; may be nil

	noPermit bool // an earlier ALLOW of its key may have run

	entry  *record.Entry // that it added, or the case that is still open
	first  uint64        // the revision that its key was already bound to
	found  premises      // what its case had come to
	putOff bool
}

// maxProposed is the most that the decisions of one commit may have spent, since they are all in memory until it ends.
const maxProposed = 10 * budget.Large

// Decide decides requests in order. Each decision is the one that the entries before it give.
func (c *Writer) Decide(ctx context.Context, by *access.Identity, requests []Request) []Outcome {
	attempts := make([]attempt, len(requests))
	for i, r := range requests {
		r.Principal = by.ActingFor(r.GetPrincipal())
		attempts[i] = attempt{Request: r, by: by, keys: keysOf(by, r)}
	}
	outcomes := make([]Outcome, 0, len(requests))
	for len(outcomes) < len(attempts) {
		rest := attempts[len(outcomes):]
		for i, err := range c.commitSome(ctx, rest) {
			if putOff(err) {
				outcomes = append(outcomes, c.answer(ctx, &rest[i], c.decideAgain(ctx, &rest[i], err)))
				break
			}
			outcomes = append(outcomes, c.answer(ctx, &rest[i], err))
		}
		for ctx.Err() != nil && len(outcomes) < len(attempts) {
			outcomes = append(outcomes, Outcome{Err: ctx.Err()})
		}
	}
	return outcomes
}

// commitSome commits the first of some attempts, at least one, and returns an error for each. All after one that is put off are too.
func (c *Writer) commitSome(ctx context.Context, attempts []attempt) []error {
	proposals := make([]ledger.Write, 0, len(attempts))
	var before *attempt
	for i, spent := 0, 0; i < len(attempts) && spent < maxProposed; i++ {
		a := &attempts[i]
		var err error
		if a.draft == nil && a.Case == nil { // a case turns on the votes, which only the committer sees whole
			err = c.judgeAttempt(ctx, a, nil)
		}
		proposals, before, spent = append(proposals, c.propose(ctx, a, before, nil, err)), a, spent+a.spent
		if putOff(err) {
			break
		}
	}
	return c.Ledger.Commit(ctx, proposals...)
}

func (c *Writer) decideAgain(ctx context.Context, a *attempt, cause error) error {
	return c.again(ctx, a.by.GetName(), cause, func(t *turn) error {
		return c.Ledger.Commit(ctx, c.propose(ctx, a, nil, t, c.judgeAttempt(ctx, a, t)))[0]
	})
}

func (c *Writer) decideOne(ctx context.Context, a *attempt) Outcome {
	one := []attempt{*a}
	err := c.commitSome(ctx, one)[0]
	if putOff(err) {
		err = c.decideAgain(ctx, &one[0], err)
	}
	return c.answer(ctx, &one[0], err)
}

// answer takes an attempt with the error of committing it.
func (c *Writer) answer(ctx context.Context, a *attempt, err error) Outcome {
	switch {
	case err != nil:
		return Outcome{Err: err}
	case a.first > 0:
		return c.repeat(ctx, a)
	}
	return Outcome{Entry: a.entry}
}

// judgeAttempt decides an attempt without the lock.
func (c *Writer) judgeAttempt(ctx context.Context, a *attempt, t *turn) (err error) {
	const largeCase = 256 << 10 // bytes
	if a.Case != nil && (t != nil || a.Case.EncodedSize() < largeCase) {
		if a.Case, err = a.Case.Full(); err != nil {
			return err
		}
	}
	a.judgement, err = c.judgeAhead(ctx, t, a.At, func(view graph.View, now value.Instant) question {
		q := c.questionOf(a, view, now)
		q.Approval, q.Reviewed, q.approvedAt = a.found.approval, a.found.approved, a.found.approvedAt
		q.caller.Refusal = cmp.Or(q.caller.GetRefusal(), a.found.barred)
		return q
	})
	return err
}

// propose takes an attempt with the one before it in its commit, or nil, and the error of judging it.
func (c *Writer) propose(ctx context.Context, a, before *attempt, t *turn, failure error) (p ledger.Write) {
	p.PointerKeys = slices.Clip(a.keys)
	if a.Case != nil {
		p.PointerKeys = append(p.PointerKeys, record.MilestoneKey(a.Case.GetRevision(), record.ApprovalUsed))
	}
	p.Build = func(b *ledger.Batch) error {
		a.entry, a.first = nil, 0
		err := cmp.Or(c.Access.Check(a.by, b.Now()), failure)
		if before != nil && before.putOff {
			err = errPutOff
		} else if err == nil {
			err = c.place(ctx, a, b, t)
		}
		a.putOff = putOff(err)
		return err
	}
	p.OnDurable = func() {
		if a.entry != a.Case {
			c.announce(a.entry)
		}
	}
	return p
}

func (c *Writer) questionOf(a *attempt, view graph.View, now value.Instant) question {
	q, s := question{request: a.Request.Request, actor: a.by.GetName(), epoch: c.epoch()}, view.Definitions().Schema
	q.caller = c.Access.Caller(a.by, q.request, s)
	q.caller.Refusal = cmp.Or(q.caller.GetRefusal(), a.barred)
	if action := s.Actions[a.GetAction()]; action != nil && !a.noPermit && (a.WantPermit || action.RedeemRequired) {
		q.permit = &storedv1.Permit{Expires: int64(min(now.Add(cmp.Or(a.PermitTTL, defaultPermit)), a.by.Until())), Lapses: action.RedeemRequired}
	}
	return q
}

// place adds an attempt's decision to the batch.
func (c *Writer) place(ctx context.Context, a *attempt, b *ledger.Batch, t *turn) (err error) {
	var status Status
	outdated := c.outdated(a.judgement, b, a.At == nil)
	if outdated || a.Case != nil || a.epoch != c.epoch() {
		now := *cmp.Or(a.At, new(b.Now()))
		q := c.questionOf(a, b.View(), now)
		if a.Case != nil {
			status, err = c.offer(ctx, b, a, &q)
			a.found = premisesOf(q)
		}
		if err == nil && (outdated || !a.premises.equal(premisesOf(q))) {
			a.judgement, err = c.judgeIn(b, t, now, q)
		}
		if err != nil {
			return err
		}
	}
	key, err := c.keyFor(ctx, b, a)
	if err != nil {
		return err
	}
	d, first := a.decision, b.Pointer(key)
	switch {
	case first > 0 && !lacksStanding(d):
		a.first = first
		return nil
	case status == Open && d.GetVerdict() == storedv1.Verdict_VERDICT_REVIEW && !a.GetDryRun():
		a.entry = a.Case
		return nil
	}
	a.entry = b.Add(a.draft)
	if key != "" && first == 0 && binds(d) {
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
