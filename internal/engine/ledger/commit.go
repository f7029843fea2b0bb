package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/precept-graph/precept/graph/store"
)

const (
	// maxBatchWrites is the number of writes at which the committer stops gathering.
	maxBatchWrites = 512
	// maxCatchUpUnderLock is how many entries of other processes the committer reads with the
	// head locked. A longer backlog is read without the lock, so that the others need not wait.
	maxCatchUpUnderLock = 16 * maxBatchWrites
)

// A Write is something to add to the log.
type Write struct {
	// Build adds it to a batch. It runs under the log's lock, and is rerun if the store
	// retries. It must fail, if at all, before it adds anything.
	Build func(*Batch) error
	// OnDurable may be nil. It runs once what Build added is known to be durable, even if the caller has stopped waiting. It must not block.
	OnDurable func()
	// PointerKeys are the keys that Build will look up, so that a whole batch's are read in one round trip.
	// A pointer is a stored record that maps a key, such as an idempotency key, to a revision.
	PointerKeys []string
	// EndsBatch makes this call of Commit the last of its batch. Set it for anything but a decision or a report of its outcome,
	// such as a load or a grant. Those take effect only once their batch is durable, so no decision may follow them in it.
	EndsBatch bool
	// OwnBatch gives the writes of one Commit a batch to themselves, so that the store already has every entry before them.
	OwnBatch bool
}

// A submission is one call of [Ledger.Commit].
type submission struct {
	ctx    context.Context
	writes []Write
	errs   []error // one for each write
	done   chan struct{}
}

var errClosed = fmt.Errorf("%w: the server is stopping", store.ErrUnavailable)

// Commit builds some writes in order, and returns an error for each: nil once what it added
// is durable. After an error from the store or from ctx, a write may yet have been stored.
func (l *Ledger) Commit(ctx context.Context, writes ...Write) []error {
	s := &submission{ctx: ctx, writes: writes, errs: make([]error, len(writes)), done: make(chan struct{})}
	for queue := l.queue; ; queue = nil { // send once, and then wait
		select {
		case queue <- s:
		case <-s.done:
			return s.errs
		case <-ctx.Done():
			return slices.Repeat([]error{ctx.Err()}, len(writes))
		case <-l.halting:
			return slices.Repeat([]error{l.Halted()}, len(writes))
		case <-l.stopped:
			return slices.Repeat([]error{cmp.Or(l.Halted(), errClosed)}, len(writes))
		}
	}
}

func (l *Ledger) runCommitter(ctx context.Context) {
	defer close(l.stopped)
	l.commitUntilHalted(ctx)
	if errors.Is(l.Halted(), store.ErrLostEntries) {
		l.stopForAll(ctx)
	}
}

// commitUntilHalted is the committer's loop. Whatever arrives during one sync goes into the next.
func (l *Ledger) commitUntilHalted(ctx context.Context) {
	var gathered []*submission
	hadSeveralCallers := false // in the last round
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.halting:
			return
		case first := <-l.queue:
			if hadSeveralCallers && len(first.writes) == 1 {
				// Other callers that are ready to run would miss this sync by a moment, and need another.
				runtime.Gosched()
			}
			gathered = l.gather(append(gathered[:0], first))
		}
		hadSeveralCallers = len(gathered) > 1
		rest := gathered
		if last := len(gathered) - 1; last > 0 && slices.ContainsFunc(gathered[last].writes, func(w Write) bool { return w.OwnBatch }) {
			l.commitBatch(ctx, gathered[:last])
			rest = gathered[last:]
		}
		l.commitBatch(ctx, rest)
		clear(gathered)
	}
}

// gather adds the submissions that are waiting, until the batch is full or one of them ends it.
func (l *Ledger) gather(gathered []*submission) []*submission {
	for count := 0; ; {
		writes := gathered[len(gathered)-1].writes
		count += len(writes)
		if count >= maxBatchWrites || slices.ContainsFunc(writes, func(w Write) bool { return w.EndsBatch || w.OwnBatch }) {
			return gathered
		}
		select {
		case s := <-l.queue:
			gathered = append(gathered, s)
		default:
			return gathered
		}
	}
}

// commitBatch stores some submissions as one batch, and tells each how that went.
func (l *Ledger) commitBatch(ctx context.Context, submissions []*submission) {
	err := l.HaltOn(l.storeBatch(ctx, submissions))
	defer l.releaseTurn()
	l.batch.reset()
	for _, s := range submissions {
		for i, w := range s.writes {
			if s.errs[i] = cmp.Or(err, s.errs[i]); s.errs[i] == nil && w.OnDurable != nil {
				w.OnDurable()
			}
		}
		close(s.done)
	}
}

func (l *Ledger) storeBatch(ctx context.Context, submissions []*submission) error {
	for mayBeBehind := l.othersWrite; ; mayBeBehind = true {
		if mayBeBehind {
			l.releaseTurn()
			if err := l.readToHead(ctx); err != nil {
				return err
			}
		}
		var b *Batch // nil where this process was too far behind, or had lost the lock
		known, stopFollowing := l.known.Load(), func() {}
		if mayBeBehind {
			stopFollowing = l.followUntil(ctx)
		}
		err := l.store.Append(ctx, func(head uint64) (_ []store.Record, newHead uint64, err error) {
			stopFollowing()
			b, l.othersWrite = nil, head != l.lastWritten
			if head > l.known.Load()+maxCatchUpUnderLock {
				return nil, head, nil
			} else if head < known {
				return nil, 0, shrunk(known, head)
			}
			if b, err = l.buildBatch(ctx, head, submissions); b == nil {
				return nil, head, err
			}
			return b.records.Records, b.tree.Size(), nil
		})
		stopFollowing()
		if err != nil {
			return err
		} else if b != nil {
			l.lastWritten = b.tree.Size()
			return cmp.Or(l.publish(b.tree, b.entries), l.Halted())
		}
	}
}

// releaseTurn ends the committer's turn, if it has one.
func (l *Ledger) releaseTurn() {
	if l.hasTurn {
		l.hasTurn = false
		l.endTurn()
	}
}

// buildBatch runs under the log's lock. It returns no batch if a reader has meanwhile got past the head, which
// means that the store has given the lock to another process, as it does when this one is frozen or cut off.
func (l *Ledger) buildBatch(ctx context.Context, head uint64, submissions []*submission) (*Batch, error) {
	if !l.hasTurn {
		if err := l.takeTurn(ctx); err != nil {
			return nil, err
		}
		l.hasTurn = true
	}
	if head < l.tree.Size() {
		return nil, nil
	} else if err := cmp.Or(l.Halted(), l.readTo(ctx, head)); err != nil {
		return nil, err
	}
	b, err := l.newBatch(ctx, submissions)
	if err != nil {
		return nil, err
	}
	for _, s := range submissions {
		for i, w := range s.writes {
			if s.errs[i] = s.ctx.Err(); s.errs[i] == nil {
				s.errs[i] = w.Build(b)
			}
		}
	}
	return b, nil
}
