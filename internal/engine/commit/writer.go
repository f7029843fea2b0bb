// Package commit writes decisions to the log, and what goes with them: grants, permits, votes and outcomes.
// The verdict itself is left to package decide, and the order of entries to package ledger.
//
// A decision must be the one that the entries before it give. Making each under the log's lock would be right, but slow.
// So [Writer.Decide] is optimistic:
//
//  1. Decide without the lock, on the latest view, and keep the read set (decideUnlocked).
//     Where that needs a live source, ask it and decide again, until nothing is lacking.
//  2. Under the lock, check that no entry since then conflicts with the read set (isOutdated), and that the
//     caller's rights and the case's approvals are as they were assumed to be.
//  3. If so, append the decision, after any new answers that it rests on. If not, decide again under the lock (decideLocked), and append that.
//  4. If that is too slow for the lock, or needs a live source, put the decision off: release the lock, and start again at 1 (retryPutOff).
//
// decide.go has that path, and pending.go its steps. [Writer.Redeem] takes the same steps.
// [Writer.DecidePlan] needs no second look at what it read, since a plan counts for nothing.
package commit

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/access/signing"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/sources"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

var (
	// ErrConflict is wrapped by the error of reusing an idempotency key, a name or a report for something else.
	ErrConflict = errors.New("conflict")
	// ErrState is wrapped by the error of a step that a decision's state does not allow, such as approving a rejected case.
	ErrState = errors.New("not possible")
)

// A Writer writes one tenant's log.
type Writer struct {
	Tenant     string // its name
	Store      store.Store
	Graph      *graph.Graph
	Ledger     *ledger.Ledger
	PolicySets *rules.SetCache
	Access     *access.State
	Keys       *signing.Keys
	Sources    *sources.Set
	// OnDecision is called with each new decision that this process has made durable. It may be nil, and must not block.
	OnDecision func(*record.Entry)
	// AnyTime accepts outcomes that are dated in the future. It is for an offline tenant, which guards nothing.
	AnyTime bool

	lapseCursor   string // the key at which LapsePermits goes on
	scratches     sync.Pool
	slowDecisions budget.Pool
	rejections    rejectionIndex
	runSearches   runSearches
}

func addEntry(b *ledger.Batch, actor string, e *storedv1.Entry) (*record.Entry, error) {
	e.Actor = actor
	prepared, err := record.Prepare(e)
	if err != nil {
		return nil, err
	}
	return b.Add(prepared), nil
}

// A buildFunc adds to a batch under the log's lock. It returns the entry that it added, or nil.
type buildFunc func(*ledger.Batch) (*record.Entry, error)

// commitAndEndBatch is [Writer.commit] for an entry that later writes must see in the store, such as a grant or a vote.
func (w *Writer) commitAndEndBatch(ctx context.Context, by *access.Identity, pointerKeys []string, build buildFunc) (*record.Entry, error) {
	return w.commit(ctx, by, ledger.Write{PointerKeys: pointerKeys, EndsBatch: true}, build)
}

// commit runs build under the log's lock, if the caller is still in force then.
func (w *Writer) commit(ctx context.Context, by *access.Identity, write ledger.Write, build buildFunc) (*record.Entry, error) {
	var e *record.Entry
	write.Build = func(b *ledger.Batch) (err error) {
		e = nil // a batch may be built more than once
		if err = w.Access.CheckInForce(by, b.Now()); err == nil {
			e, err = build(b)
		}
		return err
	}
	write.OnDurable = func() { w.notify(e) }
	if err := w.Ledger.Commit(ctx, write)[0]; err != nil {
		return nil, err
	}
	return e, nil
}

// notify calls OnDecision if e, which may be nil, is a decision.
func (w *Writer) notify(e *record.Entry) {
	if w.OnDecision != nil && e != nil && e.GetDecision() != nil {
		w.OnDecision(e)
	}
}

// fullEntry is [Writer.entrySummary] with a decision's nodes and reads.
func (w *Writer) fullEntry(ctx context.Context, revision uint64) (*record.Entry, error) {
	e, err := w.entrySummary(ctx, revision)
	if err != nil {
		return nil, err
	}
	return logread.Full(ctx, e)
}

// entrySummary returns the entry at a revision that another entry or a pointer names, and so must exist.
func (w *Writer) entrySummary(ctx context.Context, revision uint64) (*record.Entry, error) {
	e, err := record.GetSummary(ctx, w.Store, revision)
	if e == nil && err == nil {
		err = fmt.Errorf("the log lacks revision %d; run precept verify", revision)
	}
	return e, err
}
