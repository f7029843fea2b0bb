package embedded

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/precept-graph/precept/graph/store"
)

const (
	// minToMerge is the staged bytes below which a load adds too few tables to slow a read.
	minToMerge = 32 << 20
	// mergeAfter is how long nothing must have been staged, for a load to count as over.
	mergeAfter = 250 * time.Millisecond
)

// A merger compacts what a large load has written, once that is over. Pebble lets the overlapping tables of a load pile up,
// which keeps the load quick, but each read of a fact then has to look in all of them.
type merger struct {
	pebble *pebble.DB
	folder *folder
	ctx    context.Context
	cancel context.CancelFunc
	jobs   sync.WaitGroup // the merges of loads
	mover  sync.WaitGroup

	mu        sync.Mutex
	staged    map[string]uint64 // the bytes since the last merge, by the start of their kind of key
	lastStage time.Time
	isRunning bool
}

func newMerger(p *pebble.DB, f *folder, flushed <-chan struct{}) *merger {
	m := &merger{pebble: p, folder: f, staged: map[string]uint64{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.mover.Go(func() { m.moveDownAfterFlushes(flushed) })
	return m
}

// note counts some records that a tenant has staged.
func (m *merger) note(t *tenant, recs []store.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var key []byte
	for _, r := range recs {
		key = t.appendRecordKey(key[:0], r.Key)
		m.staged[string(kindOf(key))] += uint64(len(key) + len(r.Body))
		for _, l := range r.Links {
			key = t.appendLinkKey(key[:0], l)
			m.staged[string(kindOf(key))] += uint64(len(key) + len(r.Key))
		}
	}
	m.lastStage = time.Now()
	var total uint64
	for _, bytes := range m.staged {
		total += bytes
	}
	if total >= minToMerge && !m.isRunning {
		m.isRunning = true
		m.jobs.Go(m.run)
	}
}

func (m *merger) run() {
	var staged map[string]uint64
	for staged == nil {
		select {
		case <-m.ctx.Done():
			return
		case <-time.After(mergeAfter):
			staged = m.takeIfOver()
		}
	}
	for kind, bytes := range staged {
		if err := m.folder.run(func() error { return m.merge(kind, bytes) }); err != nil && m.ctx.Err() == nil {
			slog.Warn("the tables of a load were not merged, so reading its facts is slower for now", "error", err)
		}
	}
}

// takeIfOver returns what has been staged, or nil while a load goes on.
func (m *merger) takeIfOver() (staged map[string]uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.lastStage) >= mergeAfter {
		staged, m.staged, m.isRunning = m.staged, map[string]uint64{}, false
	}
	return staged
}

// merge compacts one kind of key, unless what was staged is so small a part of it that this would mostly rewrite old tables.
func (m *merger) merge(kind string, stagedBytes uint64) error {
	start, end := []byte(kind), []byte(kind+afterAllText)
	onDisk, err := m.pebble.EstimateDiskUsage(start, end)
	if err != nil || stagedBytes < onDisk/2 {
		return err
	}
	return compact(m.ctx, m.pebble, start, end)
}

// stop returns once no merge is under way. m may be nil.
func (m *merger) stop() {
	if m != nil {
		m.cancel()
		m.jobs.Wait()
		m.mover.Wait()
	}
}
