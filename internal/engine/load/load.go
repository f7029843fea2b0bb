// Package load brings packs and facts into a tenant, all or nothing. A large load is staged in chunks
// that nobody sees, and one entry then commits them. Reading the files is left to package ingest.
//
// [Loader.Facts] loads a file of facts. [Loader.Pack] loads a pack: it finds the pack's earlier editions (editions.go),
// checks its schema and policies (packchange.go), and works out which facts to load or retract (packfacts.go).
// If the tenant requires approval, the pack is only proposed, and [Loader.Answer] loads it.
package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Loader loads into one tenant.
type Loader struct {
	Store  store.Store
	Graph  *graph.Graph
	Ledger *ledger.Ledger
	Access *access.State
	// Sources is this process's sources file, or nil if it has none. A pack must fit it.
	Sources []*live.Source
	// BeforeCommit may be nil. It is given each load whose facts have been staged, and the commit waits for it.
	BeforeCommit func(context.Context, *storedv1.Load)

	maps      sync.Map // of each cachedMap that has been used, by name, since compiling one costs more than loading an event
	approvals atomic.Pointer[approvalState]
}

// ErrConflict is the error of a load that conflicted with other loads on each try.
var ErrConflict = errors.New("the schema or the policies changed during the load, and nothing was loaded; try again")

// retryOnConflict runs a load on the latest view, and again if another load conflicts with it.
func retryOnConflict[T any](ctx context.Context, l *Loader, try func(graph.View) (T, error)) (result T, err error) {
	const attempts = 5
	for range attempts {
		if err = l.Ledger.CatchUp(ctx); err != nil {
			break
		}
		if result, err = try(l.Graph.Head()); !errors.Is(err, ErrConflict) {
			break
		}
	}
	return result, err
}

// commit runs build under the log's lock, and then clears away what the staged
// loads no longer need. build reports whether it added them to the batch.
func (l *Loader) commit(ctx context.Context, loads []*stagedLoad, keys []string, build func(*ledger.Batch) (bool, error)) error {
	var added bool
	for _, s := range loads {
		keys = append(keys, s.hashKeyPointers()...)
		if s.spilled && l.BeforeCommit != nil {
			l.BeforeCommit(ctx, s.load)
		}
	}
	err := l.Ledger.Commit(ctx, ledger.Write{PointerKeys: keys, EndsBatch: true, Build: func(b *ledger.Batch) (err error) {
		for _, s := range loads {
			if b.Now() > s.began.Add(maxLoadTime) {
				return fmt.Errorf("%s took more than %v to load, and was abandoned; split it", s.load.GetFile(), maxLoadTime)
			}
			if err := s.checkHashKeys(b.Pointer); err != nil {
				return err
			}
			if slices.ContainsFunc(s.moves.readSets, b.View().ConflictsWith) {
				return ErrConflict
			}
		}
		added, err = build(b)
		return err
	}})[0]
	// After any other error the entry may be in the log all the same, and only a later sweep can tell.
	refused := errors.Is(err, ErrConflict) || errors.Is(err, ErrNewKey) || errors.Is(err, access.ErrRevoked) || errors.Is(err, ErrApproval)
	if refused || err == nil && !added {
		l.discard(ctx, loads...)
	} else if err == nil {
		l.clearStaging(ctx, loads...)
		l.Graph.FinishInvalidating(ctx, newPacer(l.Graph).rest)
	}
	return err
}
