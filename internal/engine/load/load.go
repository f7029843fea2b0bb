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
	"sync/atomic"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/engine/ledger"
)

// A Loader loads into one tenant.
type Loader struct {
	Store  store.Store
	Graph  *graph.Graph
	Ledger *ledger.Ledger

	maps      mapCache
	approvals atomic.Pointer[approvalState]
}

// An Actor is who loads.
type Actor struct {
	Name      string
	MayAssert func(source string) bool
	MayDefine bool // it may add to the schema

	Aliases   []string      // every name that it is known by, under any credential
	Grants    []uint64      // the revisions of the grants that its credential depends on
	Access    Access        // nil where no grant can end
	ExpiresAt value.Instant // when its credential runs out; zero for never
}

// Access knows which grants are in force.
type Access interface {
	AllInForce(grants []uint64, now value.Instant) bool
}

// ErrRevoked is the error of an actor whose credential has ended during its call.
var ErrRevoked = errors.New("the token was revoked, or has run out")

// allInForce reports whether some grants are in force in the actor's tenant.
func (a Actor) allInForce(grants []uint64, now value.Instant) bool {
	return a.Access == nil || a.Access.AllInForce(grants, now)
}

// checkInForce is called under the log's lock, so that no revocation can come between it and the write.
func (a Actor) checkInForce(now value.Instant) error {
	if !a.allInForce(a.Grants, now) || a.ExpiresAt != 0 && a.ExpiresAt <= now {
		return ErrRevoked
	}
	return nil
}

// ErrForbidden is wrapped by the error of a load that its actor may not make.
var ErrForbidden = errors.New("not allowed")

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
	}
	err := l.Ledger.Commit(ctx, ledger.Write{PointerKeys: keys, EndsBatch: true, Build: func(b *ledger.Batch) (err error) {
		for _, s := range loads {
			if b.Now() > s.began.Add(maxLoadTime) {
				return fmt.Errorf("%s took more than %v to load, and was abandoned; split it", s.load.GetFile(), maxLoadTime)
			}
			if err := s.checkHashKeys(b.Pointer); err != nil {
				return err
			}
			if s.moves.conflictsWith(b.View()) {
				return ErrConflict
			}
		}
		added, err = build(b)
		return err
	}})[0]
	// After any other error the entry may be in the log all the same, and only a later sweep can tell.
	refused := errors.Is(err, ErrConflict) || errors.Is(err, ErrNewKey) || errors.Is(err, ErrRevoked) || errors.Is(err, ErrApproval)
	if refused || err == nil && !added {
		l.discard(ctx, loads...)
	} else if err == nil {
		l.clearStaging(ctx, loads...)
	}
	return err
}
