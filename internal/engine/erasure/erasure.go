// Package erasure deletes the personal values and the free text of some nodes and entries from a tenant's store.
// One entry records the request, the values are deleted, and a second entry makes every replica drop them from its caches.
// An admin asks for one, or the retention period of some decisions ends (retention.go).
// Any replica finishes an erasure that was interrupted. What an erased value means to a rule is left to package graph.
package erasure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	keysPerPurge        = 500  // records that are deleted each time that the log is locked
	maxEntriesUnderLock = 2000 // entries that may be left to search with the log locked
	maxPasses           = 8    // tries to get that close to the head
)

// An Eraser erases in one tenant.
type Eraser struct {
	Store     store.Store
	Graph     *graph.Graph
	Ledger    *ledger.Ledger
	Access    *access.State
	Retention *Retention

	busy sync.Mutex
}

// A Request says whose values to erase.
type Request struct {
	Nodes     []string
	Follow    []string // paths of edges from the nodes
	Decisions []uint64 // the revisions of decisions, and of other entries with a note
	Reason    string
	Shared    bool // a node may be one that several people share
	DryRun    bool
}

// Erase erases what a request names. If the store can scrub its files, the values are in none of them when it returns.
func (er *Eraser) Erase(ctx context.Context, by *access.Identity, req Request) (*preceptv1.EraseResponse, error) {
	if err := er.Ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	s, err := er.plan(ctx, req)
	if err != nil {
		return nil, err
	} else if req.DryRun {
		return s.report, nil
	}
	began, err := er.begin(ctx, by.GetName(), s.erasure, func(b *ledger.Batch) error { return er.Access.CheckInForce(by, b.Now()) })
	if err != nil {
		return nil, err
	}
	if err := er.finish(ctx, began, func() error { return er.complete(ctx, began, s) }); err != nil {
		return nil, fmt.Errorf("the erasure began at revision %d, and the server will go on with it: %w", began.GetRevision(), err)
	}
	s.report.Revision = began.GetRevision()
	return s.report, nil
}

// begin writes the first entry of an erasure, unless check fails under the log's lock.
func (er *Eraser) begin(ctx context.Context, actor string, what *storedv1.Erasure, check func(*ledger.Batch) error) (*record.Entry, error) {
	prepared, err := record.Prepare(&storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Erasure{Erasure: what}})
	if err != nil {
		return nil, err
	}
	var began *record.Entry
	err = er.Ledger.Commit(ctx, ledger.Write{EndsBatch: true, Build: func(b *ledger.Batch) error {
		if err := check(b); err != nil {
			return err
		}
		began = b.Add(prepared)
		b.SetPointer(record.ErasingKey(began.GetRevision()), began)
		return nil
	}})[0]
	if err != nil {
		return nil, err
	}
	return began, nil
}

// plan finds what a request would erase, and refuses one that looks like a mistake.
func (er *Eraser) plan(ctx context.Context, req Request) (*search, error) {
	view := er.Graph.Head()
	person, err := findPersonNodes(ctx, er.Store, view.Definitions().Schema, req.Nodes, req.Follow)
	if err != nil {
		return nil, err
	}
	s := newSearch(er.Store, &storedv1.Erasure{Nodes: slices.Sorted(maps.Keys(person.nodes)), Decisions: req.Decisions, Reason: req.Reason})
	if err := s.catchUp(ctx, view); err != nil {
		return nil, err
	} else if err := s.findUploads(ctx, int64(er.Ledger.Now())); err != nil {
		return nil, err
	} else if err := s.checkNamed(ctx, person.named, req.Shared); err != nil {
		return nil, err
	}
	notes, err := s.notes(ctx, view.Definitions())
	s.report.Notes = append(person.notes(), notes...)
	return s, err
}

// Resume finishes each erasure that has begun and not ended.
func (er *Eraser) Resume(ctx context.Context) error {
	var pending []uint64
	err := logread.Each(er.Store.Scan(ctx, store.Prefix(record.ErasingPrefix)), func(_ record.WithPersonal, p *storedv1.Pointer) error {
		pending = append(pending, p.GetRevision())
		return nil
	})
	if err != nil {
		return err
	}
	for _, revision := range pending {
		began, err := record.GetEntry(ctx, er.Store, revision)
		if err != nil {
			return err
		} else if began == nil || began.GetErasure() == nil {
			return fmt.Errorf("the log has no erasure at revision %d; run precept verify", revision)
		}
		if err := er.finish(ctx, began, func() error { return er.completeFromEntry(ctx, began) }); err != nil {
			return err
		}
	}
	return nil
}

// completeFromEntry completes an erasure of which nothing is known but its first entry.
func (er *Eraser) completeFromEntry(ctx context.Context, began *record.Entry) error {
	if began.GetErasure().GetLastExpired() > 0 {
		return er.completeExpiry(ctx, began)
	}
	s := newSearch(er.Store, began.GetErasure())
	if err := s.findUploads(ctx, began.GetTime()); err != nil {
		return err
	}
	return er.complete(ctx, began, s)
}

var errCompleted = errors.New("another process has completed the erasure")

// finish completes an erasure, unless it has ended, and rids the store's files of what it deleted.
func (er *Eraser) finish(ctx context.Context, began *record.Entry, complete func() error) error {
	er.busy.Lock()
	defer er.busy.Unlock()
	pending := []string{record.ErasingKey(began.GetRevision())}
	if recs, err := er.Store.Get(ctx, pending); err != nil || len(recs) == 0 {
		return err
	}
	if err := complete(); err != nil && !errors.Is(err, errCompleted) {
		return err
	}
	if files, canScrub := er.Store.(store.Scrubber); canScrub {
		if err := files.Scrub(ctx); err != nil {
			return err
		}
	}
	return er.Store.Purge(ctx, pending)
}

// complete deletes most of the values while the log moves on. Meanwhile a decision may copy a value from a cache,
// so the rest is found and deleted with the log locked, in the step that writes the second entry.
// Every decision after that entry is made again, with emptied caches.
func (er *Eraser) complete(ctx context.Context, began *record.Entry, s *search) error {
	for pass := 0; pass == 0 || pass < maxPasses && er.Graph.Head().Revision() > s.readTo+maxEntriesUnderLock; pass++ {
		if err := er.underLock(ctx, began, false, func(*ledger.Batch) error { return nil }); err != nil { // it also brings the graph up to date
			return err
		} else if err := s.catchUp(ctx, er.Graph.Head()); err != nil {
			return err
		}
		for keys := range slices.Chunk(s.markedKeys(), keysPerPurge) {
			if err := er.underLock(ctx, began, false, func(*ledger.Batch) error { return er.Store.Purge(ctx, keys) }); err != nil {
				return err
			}
		}
		s.clearMarked()
	}
	return er.end(ctx, began, func(b *ledger.Batch) error {
		if err := s.catchUp(ctx, b.View()); err != nil {
			return err
		}
		return er.Store.Purge(ctx, s.markedKeys())
	})
}

// end writes the second entry of an erasure, after a last step under the log's lock.
func (er *Eraser) end(ctx context.Context, began *record.Entry, last func(*ledger.Batch) error) error {
	second := proto.CloneOf(began.GetErasure())
	second.Reason, second.Completes = "", began.GetRevision()
	prepared, err := record.Prepare(&storedv1.Entry{Actor: began.GetActor(), Kind: &storedv1.Entry_Erasure{Erasure: second}})
	if err != nil {
		return err
	}
	return er.underLock(ctx, began, true, func(b *ledger.Batch) error {
		if err := last(b); err != nil {
			return err
		}
		b.SetPointer(record.MilestoneKey(began.GetRevision(), record.ErasureCompleted), b.Add(prepared))
		return nil
	})
}

// underLock runs a step of an erasure. It keeps a slow replica from deleting what was loaded after another had completed that.
func (er *Eraser) underLock(ctx context.Context, began *record.Entry, ownBatch bool, step func(*ledger.Batch) error) error {
	done := record.MilestoneKey(began.GetRevision(), record.ErasureCompleted)
	return er.Ledger.Commit(ctx, ledger.Write{PointerKeys: []string{done}, OwnBatch: ownBatch, Build: func(b *ledger.Batch) error {
		if b.Pointer(done) > 0 {
			return errCompleted
		}
		return step(b)
	}})[0]
}
