// Package ledger gives one tenant's log its single order, and makes its entries durable. What the entries say is left to those who write them.
//
// The log is append-only. An entry's position is its revision, and the last revision is the head. One goroutine, the committer, does all the writing:
//
//  1. Callers pass a [Write] to [Ledger.Commit], and wait. The committer gathers all that arrived during its last sync.
//  2. It locks the head in the store, and reads any entries that other processes have written, if it has not just done so.
//  3. It runs each write's Build, which adds entries to a [Batch], and so to the log's Merkle [Tree].
//  4. It stores the whole batch with one sync, applies it to the graph, and only then answers the callers.
//
// A decision takes that path by way of internal/engine/commit. It is made beforehand, in parallel and without the lock. Its Build
// asks [Batch.View] whether anything that it read has changed since, and if so decides again on that view, which has the
// batch's earlier entries too. So each decision is the one that the entries before it give, and no verdict leaves before it is durable.
//
// A read takes no lock in the store: [Ledger.CatchUp] reads the head, and then any entries that are new.
//
// The doc comment of package graph explains the terms pack, load, covers line, as_of and outcome.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// RestoreMarker is added to a tenant's head while a backup is being restored into it. Nothing may serve such a tenant.
const RestoreMarker = 1 << 62

var errRestoring = errors.New("the tenant is being restored, or a restore of it was cut short; let precept restore finish, or run it again")

// A Listener is told of the config entries when the ledger opens, and of every entry from then on, in order, once it is durable.
// Config entries are those that every process must know: packs, grants, kill switches, keys, and the
// loads that cover all nodes or advance a source's latest as_of. Of a run of heartbeats, only the first is one.
type Listener func(*record.Entry)

// A Ledger is one tenant's log.
type Ledger struct {
	store     store.Store
	graph     *graph.Graph
	clock     clock
	listeners []Listener

	queue     chan *submission
	stop      context.CancelFunc
	stopped   chan struct{}
	followers sync.WaitGroup // see followUntil

	// turn is a lock that a waiting caller can give up on. It is held to read new entries, and from a batch's
	// first Build to its last OnDurable, but not while the committer waits for the store's lock.
	turn     chan struct{}
	tree     Tree
	lastLeaf tlog.Hash     // the hash of the tree's last entry
	known    atomic.Uint64 // the tree's size, once the listeners too have had its entries

	halted  atomic.Pointer[error]
	halting chan struct{} // closed once halted is set

	// Only the committer uses these.
	batch       Batch
	hasTurn     bool
	lastWritten uint64 // the head after its last batch
	othersWrite bool   // another process wrote between its last two batches
}

// Open brings a new graph and the listeners up to the head of the log, and starts the committer.
func Open(ctx context.Context, s store.Store, g *graph.Graph, hostClock func() time.Time, listeners ...Listener) (*Ledger, error) {
	l := &Ledger{
		store: s, graph: g, clock: clock{host: hostClock}, listeners: listeners,
		queue: make(chan *submission, maxBatchWrites), stopped: make(chan struct{}), batch: Batch{pointers: map[string]uint64{}},
		turn: make(chan struct{}, 1), halting: make(chan struct{}),
	}
	head, err := s.Head(ctx)
	if err == nil && head >= RestoreMarker {
		err = errRestoring
	} else if err == nil {
		err = l.loadState(ctx, head)
	}
	if err != nil {
		return nil, err
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go l.runCommitter(ctx)
	return l, nil
}

// loadState reads the tree, the config entries that have not expired, and the last heartbeat of each run. It reads no other entry.
func (l *Ledger) loadState(ctx context.Context, head uint64) (err error) {
	var last *record.Entry
	if l.tree, last, err = ReadTree(ctx, l.store, head); err != nil {
		return err
	}
	if last != nil {
		l.clock.advanceTo(value.Instant(last.GetTime()))
	}
	var config []*record.Entry
	// The store's secondary indexes are called links. These two list the config entries.
	links := map[string]store.Range{record.LinkConfig: {}, record.LinkExpiringConfig: record.ExpiringAfter(int64(l.clock.latest))}
	for link, r := range links {
		for e, err := range record.LinkedEntries(ctx, l.store, link, record.TenantTarget, r) {
			if err != nil {
				return err
			} else if e.GetRevision() <= head {
				config = append(config, e)
			}
		}
	}
	heartbeats, err := record.LastHeartbeats(ctx, l.store, config, head)
	if err != nil {
		return err
	}
	config = append(config, heartbeats...)
	slices.SortFunc(config, func(a, b *record.Entry) int { return cmp.Compare(a.GetRevision(), b.GetRevision()) })
	err = l.publish(l.tree, config)
	l.lastWritten = head
	if last != nil {
		l.lastLeaf = last.Hash
	}
	return err
}

// publish applies durable entries to the clock, the graph and the listeners.
func (l *Ledger) publish(tree Tree, entries []*record.Entry) error {
	if len(entries) > 0 {
		l.clock.advanceTo(value.Instant(entries[len(entries)-1].GetTime())) // first, so that whoever sees the entries has their time
	}
	if err := l.graph.Apply(tree.Size(), entries); err != nil {
		return err
	}
	l.tree = tree
	for _, e := range entries {
		for _, listen := range l.listeners {
			listen(e)
		}
		l.lastLeaf = e.Hash
	}
	l.known.Store(tree.Size())
	return nil
}

// Now returns the time. It is never before an entry's or an earlier answer, whatever the host's clock does.
func (l *Ledger) Now() value.Instant { return l.clock.now() }

// Close stops the committer. Writes that it has not taken up fail.
func (l *Ledger) Close() {
	l.stop()
	<-l.stopped
	l.followers.Wait()
}
