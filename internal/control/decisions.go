// Package control writes what governs and what was decided: tokens and
// decisions. A decision is made outside the log's lock, and made again inside it
// only if what it read was overtaken. Judging is left to package decide.
package control

import (
	"context"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/decide"
	"github.com/precept-graph/precept/internal/ledger"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// maxLag is how much older than its entry a decision's time may be. A long
// queue, or a clock behind another replica's, must not keep a window open.
const maxLag = time.Second

// Decisions makes and records one tenant's decisions.
type Decisions struct {
	Store   store.Store
	Graph   *graph.Graph
	Ledger  *ledger.Ledger
	Catalog *rules.Catalog
}

// A Request is a proposed action.
type Request struct {
	*storedv1.Request
	At *value.Instant // nil for the present
}

// An Outcome is a durable decision, or why there is none.
type Outcome struct {
	Entry *record.Entry
	Err   error
}

// An attempt is a request on its way into the log. Once it is proposed, only the committer touches it.
type attempt struct {
	Request
	caller *storedv1.Caller
	key    string // of its idempotency pointer; empty for none

	decision *storedv1.Decision
	draft    *record.Draft
	basis    graph.Basis

	entry *record.Entry
	first uint64 // the revision that its key was already bound to
}

// Decide decides requests in order. Each decision is the one that the entries before it give.
func (c *Decisions) Decide(ctx context.Context, caller *storedv1.Caller, requests []Request) []Outcome {
	attempts, proposals := make([]attempt, len(requests)), make([]ledger.Proposal, len(requests))
	for i, r := range requests {
		a := &attempts[i]
		a.Request, a.caller = r, caller
		if r.GetIdempotencyKey() != "" && !r.GetDryRun() {
			a.key = record.IdempotencyKey(caller.GetAgent(), r.GetIdempotencyKey())
			proposals[i].Keys = []string{a.key}
		}
		view := c.Graph.Head() // before the time, which is then no earlier than any entry in it
		err := c.try(ctx, a, view, c.Ledger.Now())
		proposals[i].Build = func(b *ledger.Batch) error {
			if err != nil {
				return err
			}
			return c.place(ctx, a, b)
		}
	}
	outcomes := make([]Outcome, len(requests))
	for i, err := range c.Ledger.Commit(ctx, proposals...) {
		switch a, out := &attempts[i], &outcomes[i]; {
		case err != nil:
			out.Err = err
		case a.first > 0:
			out.Entry, out.Err = c.repeat(ctx, a)
		default:
			out.Entry = a.entry
		}
	}
	return outcomes
}

func (c *Decisions) try(ctx context.Context, a *attempt, view graph.View, now value.Instant) error {
	if a.At != nil {
		now = *a.At
	}
	reader := view.Reader(ctx, now)
	defer reader.Release()
	d, err := decide.Decide(reader, c.Catalog.Of(view), a.Request.Request, a.caller)
	if err != nil {
		return err
	}
	a.decision, a.basis = d, reader.Basis()
	a.draft, err = record.NewDraft(&storedv1.Entry{Actor: a.caller.GetAgent(), Kind: &storedv1.Entry_Decision{Decision: d}})
	return err
}

// place adds an attempt's decision to the batch.
func (c *Decisions) place(ctx context.Context, a *attempt, b *ledger.Batch) error {
	if a.first = b.Pointer(a.key); a.first > 0 {
		return nil
	}
	late := a.At == nil && value.Instant(a.decision.GetNow()).Add(maxLag) < b.Now()
	if late || b.View().Overtakes(a.basis) {
		if err := c.try(ctx, a, b.View(), b.Now()); err != nil {
			return err
		}
		// If this batch is built again, the entries that the decision saw in it may be others.
		a.basis = graph.Basis{}
	}
	if a.entry = b.Add(a.draft); a.key != "" && binds(a.decision) {
		b.Point(a.key, a.entry)
	}
	return nil
}
