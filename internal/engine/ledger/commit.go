package ledger

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/precept-graph/precept/graph/store"
)

const (
	// maxBatch is the number of proposals at which the committer stops gathering and writes.
	maxBatch = 512
	// maxBehind is how many entries of other processes the committer reads with the
	// head locked. It reads more without the lock, so that the others need not wait.
	maxBehind = 16 * maxBatch
)

// A Write is a wish to write to the log.
type Write struct {
	// Build runs under the log's lock, and may be rerun. It must fail, if at all, before it adds to the batch.
	Build func(*Batch) error
	// OnDurable, unless it is nil, runs once what Build added is, even if the caller has stopped waiting. It must not block.
	OnDurable func()
	// PointerKeys are the pointers that Build will ask for. They are read with those of the whole batch.
	PointerKeys []string
	// EndsBatch ends the batch. A proposal must set it if later ones could depend on what
	// it writes, unless that is a decision, a settlement or a pointer: a batch shows only those.
	EndsBatch bool
	// OwnBatch gives the proposals of one Commit a batch of their own, so that the store has every entry before them.
	OwnBatch bool
}

type job struct {
	ctx       context.Context
	proposals []Write
	errs      []error
	done      chan struct{}
}

var errClosed = fmt.Errorf("%w: the server is stopping", store.ErrUnavailable)

// Commit builds proposals in order, and returns an error for each: nil once what
// it added is durable. After an error from the store or from ctx, a proposal may
// yet have been written.
func (l *Ledger) Commit(ctx context.Context, proposals ...Write) []error {
	j := &job{ctx: ctx, proposals: proposals, errs: make([]error, len(proposals)), done: make(chan struct{})}
	err := errClosed
	select {
	case l.queue <- j:
		select {
		case <-j.done:
			return j.errs
		case <-ctx.Done():
			err = ctx.Err()
		case <-l.stopped:
		}
	case <-ctx.Done():
		err = ctx.Err()
	case <-l.stopped:
	}
	return slices.Repeat([]error{err}, len(proposals))
}

// run is the committer. Whatever arrives during one sync goes into the next.
func (l *Ledger) run(ctx context.Context) {
	defer close(l.stopped)
	var jobs []*job
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-l.queue:
			if len(jobs) > 1 && len(first.proposals) == 1 {
				// There are several callers. Those that are ready to run would miss this sync by a moment, and need another.
				runtime.Gosched()
			}
			jobs = l.gather(append(jobs[:0], first))
		}
		rest := jobs
		if last := len(jobs) - 1; last > 0 && slices.ContainsFunc(jobs[last].proposals, func(p Write) bool { return p.OwnBatch }) {
			l.answer(ctx, jobs[:last])
			rest = jobs[last:]
		}
		l.answer(ctx, rest)
		clear(jobs)
	}
}

// answer writes some jobs as one batch, and tells each how that went.
func (l *Ledger) answer(ctx context.Context, jobs []*job) {
	err := l.write(ctx, jobs)
	l.batch.reset()
	for _, j := range jobs {
		for i, p := range j.proposals {
			if j.errs[i] = cmp.Or(err, j.errs[i]); j.errs[i] == nil && p.OnDurable != nil {
				p.OnDurable()
			}
		}
		close(j.done)
	}
}

func (l *Ledger) gather(jobs []*job) []*job {
	for n := 0; ; {
		last := jobs[len(jobs)-1].proposals
		if n += len(last); n >= maxBatch || slices.ContainsFunc(last, func(p Write) bool { return p.EndsBatch || p.OwnBatch }) {
			return jobs
		}
		select {
		case j := <-l.queue:
			jobs = append(jobs, j)
		default:
			return jobs
		}
	}
}

func (l *Ledger) write(ctx context.Context, jobs []*job) error {
	for {
		var b *Batch
		var farHead uint64
		err := l.store.Append(ctx, func(head uint64) (_ []store.Record, _ uint64, err error) {
			b = nil
			if head > l.tree.Size()+maxBehind {
				farHead = head
				return nil, head, nil
			}
			if b, err = l.build(ctx, head, jobs); err != nil {
				return nil, 0, err
			}
			return b.sheaf.Records, b.tree.Size(), nil
		})
		if err == nil && b != nil {
			return l.publish(b.tree, b.entries)
		} else if err == nil {
			err = l.catchUp(ctx, farHead)
		}
		if err != nil {
			return err
		}
	}
}

func (l *Ledger) build(ctx context.Context, head uint64, jobs []*job) (*Batch, error) {
	if err := l.catchUp(ctx, head); err != nil {
		return nil, err
	}
	b, err := l.newBatch(ctx, jobs)
	if err != nil {
		return nil, err
	}
	for _, j := range jobs {
		for i, p := range j.proposals {
			if j.errs[i] = j.ctx.Err(); j.errs[i] == nil {
				j.errs[i] = p.Build(b)
			}
		}
	}
	return b, nil
}
