package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/control/access"
	"github.com/precept-graph/precept/internal/ledger"
	"github.com/precept-graph/precept/internal/record"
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

	entry *record.Entry // that it added, or the case that is still open
	first uint64        // the revision that its key was already bound to
}

// Decide decides requests in order. Each decision is the one that the entries before it give.
func (c *Control) Decide(ctx context.Context, by *access.Identity, requests []Request) []Outcome {
	attempts, proposals := make([]attempt, len(requests)), make([]ledger.Proposal, len(requests))
	for i, r := range requests {
		r.Principal = by.ActingFor(r.GetPrincipal())
		attempts[i] = attempt{Request: r, by: by, keys: keysOf(by, r)}
		proposals[i] = c.propose(ctx, &attempts[i])
	}
	outcomes := make([]Outcome, len(requests))
	for i, err := range c.Ledger.Commit(ctx, proposals...) {
		outcomes[i] = c.answer(ctx, &attempts[i], err)
	}
	return outcomes
}

func (c *Control) decideOne(ctx context.Context, a *attempt) Outcome {
	return c.answer(ctx, a, c.Ledger.Commit(ctx, c.propose(ctx, a))[0])
}

// answer takes an attempt with the error of committing it.
func (c *Control) answer(ctx context.Context, a *attempt, err error) Outcome {
	switch {
	case err != nil:
		return Outcome{Err: err}
	case a.first > 0:
		return c.repeat(ctx, a)
	}
	return Outcome{Entry: a.entry}
}

func (c *Control) propose(ctx context.Context, a *attempt) (p ledger.Proposal) {
	p.Keys = slices.Clip(a.keys)
	var err error
	if a.Case != nil { // it turns on the votes, which only the committer sees whole
		p.Keys = append(p.Keys, record.StageKey(a.Case.GetRevision(), record.Used))
	} else {
		view := c.Graph.Head() // before the time, which is then no earlier than any entry in it
		now := *cmp.Or(a.At, new(c.Ledger.Now()))
		a.judgement, err = c.judge(ctx, view, now, c.questionOf(a, view, now))
	}
	p.Build = func(b *ledger.Batch) error {
		a.entry, a.first = nil, 0
		if err := cmp.Or(c.Access.Check(a.by, b.Now()), err); err != nil {
			return err
		}
		return c.place(ctx, a, b)
	}
	p.Durable = func() {
		if a.entry != a.Case {
			c.announce(a.entry)
		}
	}
	return p
}

func (c *Control) questionOf(a *attempt, view graph.View, now value.Instant) question {
	q, s := question{request: a.Request.Request, actor: a.by.GetName(), epoch: c.epoch()}, view.Definitions().Schema
	q.caller = c.Access.Caller(a.by, q.request, s)
	q.caller.Barred = cmp.Or(q.caller.GetBarred(), a.barred)
	if action := s.Actions[a.GetAction()]; action != nil && (a.WantPermit || action.RedeemRequired) {
		q.permit = &storedv1.Permit{Expires: int64(min(now.Add(cmp.Or(a.PermitTTL, defaultPermit)), a.by.Until())), Lapses: action.RedeemRequired}
	}
	return q
}

// place adds an attempt's decision to the batch.
func (c *Control) place(ctx context.Context, a *attempt, b *ledger.Batch) (err error) {
	var status Status
	if c.outdated(a.judgement, b, a.At == nil) {
		now := *cmp.Or(a.At, new(b.Now()))
		q := c.questionOf(a, b.View(), now)
		if a.Case != nil {
			status, err = c.offer(ctx, b, a, &q)
		}
		if err == nil {
			a.judgement, err = c.judgeIn(ctx, b, now, q)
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
	if a.entry = b.Add(a.draft); key != "" && first == 0 && binds(d) {
		b.Point(key, a.entry)
	}
	if status == Approved && record.Counts(d) {
		b.Point(record.StageKey(a.Case.GetRevision(), record.Used), a.entry)
	}
	if d.GetPermit().GetLapses() {
		b.Point(record.DueKey(d.GetPermit().GetExpires(), a.entry.GetRevision()), a.entry)
	}
	return nil
}
