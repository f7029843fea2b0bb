// Package ledger gives one tenant's log its single order. One committer writes
// many entries with one sync, grows the Merkle tree over them, and keeps the
// graph in step. What the entries say is left to those who propose them.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// RestoreMarker is the least of the heads that mark a tenant as being restored. Nothing may serve such a tenant.
const RestoreMarker = 1 << 62

var errRestoring = errors.New("the tenant is being restored, or a restore of it was cut short; let precept restore finish, or run it again")

// A Listener is told of each standing or live entry when the ledger opens, and of every
// entry from then on, in order, once it is durable.
type Listener func(*record.Entry)

// A Ledger is one tenant's log.
type Ledger struct {
	store     store.Store
	graph     *graph.Graph
	clock     clock
	followers []Listener

	queue   chan *job
	stop    context.CancelFunc
	stopped chan struct{}

	// Only the committer uses these.
	tree  Tree
	batch Batch
}

// Open brings a new graph and the followers up to the head of the log, and starts the committer.
func Open(ctx context.Context, s store.Store, g *graph.Graph, host func() time.Time, followers ...Listener) (*Ledger, error) {
	l := &Ledger{store: s, graph: g, clock: clock{host: host}, followers: followers, queue: make(chan *job, maxBatch), stopped: make(chan struct{})}
	var head uint64
	err := s.Append(ctx, func(h uint64) ([]store.Record, uint64, error) {
		head = h
		return nil, h, nil
	})
	if err == nil && head >= RestoreMarker {
		err = errRestoring
	} else if err == nil {
		err = l.resume(ctx, head)
	}
	if err != nil {
		return nil, err
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go l.run(ctx)
	return l, nil
}

// resume reads what the log's first head entries leave behind, without reading them all.
func (l *Ledger) resume(ctx context.Context, head uint64) (err error) {
	var last *record.Entry
	if l.tree, last, err = ReadTree(ctx, l.store, head); err != nil {
		return err
	}
	if last != nil {
		l.clock.reach(value.Instant(last.GetTime()))
	}
	var standing []*record.Entry
	for link, r := range map[string]store.Range{record.LinkConfig: {}, record.LinkExpiringConfig: record.ExpiringAfter(int64(l.clock.latest))} {
		for e, err := range record.LinkedEntries(ctx, l.store, link, record.TenantTarget, r) {
			if err != nil {
				return err
			} else if e.GetRevision() <= head {
				standing = append(standing, e)
			}
		}
	}
	slices.SortFunc(standing, func(a, b *record.Entry) int { return cmp.Compare(a.GetRevision(), b.GetRevision()) })
	return l.publish(l.tree, standing)
}

// publish makes durable entries known to this process.
func (l *Ledger) publish(tree Tree, entries []*record.Entry) error {
	if len(entries) > 0 {
		l.clock.reach(value.Instant(entries[len(entries)-1].GetTime())) // first, so that whoever sees the entries has their time
	}
	if err := l.graph.Apply(tree.Size(), entries); err != nil {
		return err
	}
	l.tree = tree
	for _, e := range entries {
		for _, follow := range l.followers {
			follow(e)
		}
	}
	return nil
}

// catchUp reads the entries that other processes have written, and any of this
// one's whose commit was reported as failed.
func (l *Ledger) catchUp(ctx context.Context, head uint64) error {
	if head >= RestoreMarker {
		return errRestoring
	} else if head < l.tree.Size() {
		return fmt.Errorf("%w: its log has shrunk from %d entries to %d; restart the server", store.ErrUnavailable, l.tree.Size(), head)
	}
	for l.tree.Size() < head {
		tree, last := l.tree, min(head, l.tree.Size()+maxBehind)
		var entries []*record.Entry
		for e, err := range record.ScanSummaries(ctx, l.store, tree.Size()+1, last) {
			if err != nil {
				return err
			}
			tree.Append(e.Hash)
			entries = append(entries, e)
		}
		if tree.Size() != last {
			return fmt.Errorf("the log lacks an entry up to revision %d; run precept verify", last)
		}
		if err := l.publish(tree, entries); err != nil {
			return err
		}
	}
	return nil
}

// Now returns the time. It is never before an entry's or an earlier answer, whatever the host's clock does.
func (l *Ledger) Now() value.Instant { return l.clock.now() }

// CatchUp returns once the graph has every entry that was durable when it was called.
func (l *Ledger) CatchUp(ctx context.Context) error {
	return l.Commit(ctx, Write{Build: func(*Batch) error { return nil }})[0]
}

// Close stops the committer. Proposals that it has not taken up fail.
func (l *Ledger) Close() {
	l.stop()
	<-l.stopped
}
