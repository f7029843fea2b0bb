package ledger

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
)

// CatchUp returns once the graph has every entry that was durable when it was called. It does not wait for the store's lock.
func (l *Ledger) CatchUp(ctx context.Context) error {
	if err := l.Halted(); err != nil {
		return err
	}
	return cmp.Or(l.HaltOn(l.readToHead(ctx)), l.Halted()) // another caller may have been told of a loss meanwhile
}

func (l *Ledger) readToHead(ctx context.Context) error {
	known := l.known.Load() // first, since the head can only have grown since
	head, err := l.store.Head(ctx)
	switch {
	case err != nil:
		return err
	case head < known:
		return shrunk(known, head)
	case head <= l.known.Load():
		return nil
	}
	if err := l.takeTurn(ctx); err != nil {
		return err
	}
	defer l.endTurn()
	return l.readTo(ctx, head)
}

// followEvery is how often the head is read while the committer waits for the store's lock.
const followEvery = 3 * time.Millisecond

// followUntil keeps reading what other processes write, until stop is called. The less
// that the committer has left to read once it has the lock, the less they wait for it.
func (l *Ledger) followUntil(ctx context.Context) (stop func()) {
	stopped := make(chan struct{})
	l.followers.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(followEvery):
			}
			if l.CatchUp(ctx) != nil {
				return // the committer meets the same fault
			}
		}
	})
	return sync.OnceFunc(func() { close(stopped) })
}

func (l *Ledger) takeTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Ledger) endTurn() { <-l.turn }

func shrunk(known, head uint64) error {
	return fmt.Errorf("%w: it had %d, and now has %d", store.ErrLostEntries, known, head)
}

// readTo reads the entries that other processes have written, and any of this
// one's whose commit was reported as failed. Its caller has the turn.
func (l *Ledger) readTo(ctx context.Context, head uint64) error {
	if head >= RestoreMarker {
		return errRestoring
	}
	for l.tree.Size() < head {
		if err := l.readPage(ctx, min(head, l.tree.Size()+maxCatchUpUnderLock)); err != nil {
			return err
		}
	}
	return nil
}

// readPage starts at the last entry that is known. If that has changed, the store lost entries, and others were written in their place.
func (l *Ledger) readPage(ctx context.Context, last uint64) error {
	tree := l.tree
	var entries []*record.Entry
	for e, err := range record.ScanVerdicts(ctx, l.store, max(1, tree.Size()), last) {
		switch {
		case err != nil:
			return err
		case e.GetRevision() == l.tree.Size():
			if e.Hash != l.lastLeaf {
				return fmt.Errorf("%w: another entry has taken the place of revision %d", store.ErrLostEntries, e.GetRevision())
			}
		case e.GetKind() == nil:
			return fmt.Errorf("revision %d is a kind of entry that this release does not know; %w", e.GetRevision(), store.ErrNewerFormat)
		default:
			tree.Append(e.Hash)
			entries = append(entries, e)
		}
	}
	if tree.Size() != last {
		return fmt.Errorf("the log lacks an entry up to revision %d; run precept verify", last)
	}
	return l.publish(tree, entries)
}
