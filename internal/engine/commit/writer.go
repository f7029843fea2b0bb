// Package commit writes what governs and what was decided: grants, decisions,
// permits, reviews and outcomes. A decision is made outside the log's lock, and made
// again inside it only if what it read was overtaken, and it is quick. Judging is left to package decide.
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
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

var (
	// ErrConflict is wrapped by the error of giving another meaning to a key, a name or a report that has one.
	ErrConflict = errors.New("conflict")
	// ErrState is wrapped by the error of a step that a decision is not at.
	ErrState = errors.New("not possible")
)

// A Writer writes one tenant's log.
type Writer struct {
	Tenant  string // its name
	Store   store.Store
	Graph   *graph.Graph
	Ledger  *ledger.Ledger
	Catalog *rules.Catalog
	Access  *access.State
	Keys    *signing.Keys
	// OnDecision is told of each new decision that this process has made durable. It may be nil, and must not block.
	OnDecision func(*record.Entry)
	// AnyTime takes the times in outcomes as they are. It is for a tenant that guards nothing.
	AnyTime bool

	lapseCursor   string // only LapsePermits uses it
	scratches     sync.Pool
	slowDecisions budget.Pool

	rejections rejectionIndex
}

func addEntry(b *ledger.Batch, actor string, e *storedv1.Entry) (*record.Entry, error) {
	e.Actor = actor
	draft, err := record.Prepare(e)
	if err != nil {
		return nil, err
	}
	return b.Add(draft), nil
}

// commitAndEndBatch runs build under the log's lock, for a caller that is still in force then. It ends the batch.
func (c *Writer) commitAndEndBatch(ctx context.Context, by *access.Identity, keys []string, build func(*ledger.Batch) (*record.Entry, error)) (*record.Entry, error) {
	return c.commit(ctx, by, ledger.Write{PointerKeys: keys, EndsBatch: true}, build)
}

func (c *Writer) commit(ctx context.Context, by *access.Identity, p ledger.Write, build func(*ledger.Batch) (*record.Entry, error)) (*record.Entry, error) {
	var e *record.Entry
	p.Build = func(b *ledger.Batch) (err error) {
		e, err = nil, c.Access.CheckInForce(by, b.Now())
		if err == nil {
			e, err = build(b)
		}
		return err
	}
	p.OnDurable = func() {
		if e != nil && e.GetDecision() != nil {
			c.notify(e)
		}
	}
	if err := c.Ledger.Commit(ctx, p)[0]; err != nil {
		return nil, err
	}
	return e, nil
}

// fullEntry returns the entry at a revision that the log itself has named.
func (c *Writer) fullEntry(ctx context.Context, revision uint64) (*record.Entry, error) {
	e, err := c.entrySummary(ctx, revision)
	if err == nil {
		err = budget.SpendBytes(ctx, e.EncodedSize())
	}
	if err != nil {
		return nil, err
	}
	return e.Full()
}

// entrySummary is [Writer.fullEntry] for those who need no decision's nodes or reads.
func (c *Writer) entrySummary(ctx context.Context, revision uint64) (*record.Entry, error) {
	e, err := record.GetSummary(ctx, c.Store, revision)
	if e == nil && err == nil {
		err = fmt.Errorf("the log lacks revision %d; run precept verify", revision)
	}
	return e, err
}
