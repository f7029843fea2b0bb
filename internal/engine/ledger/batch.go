package ledger

import (
	"context"
	"time"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Batch is the entries that are written with one sync. It is good only while a proposal builds on it.
type Batch struct {
	view     graph.View
	now      value.Instant
	tree     Tree
	pointers map[string]uint64
	sheaf    record.WriteBatch
	entries  []*record.Entry

	deadline context.Context // nil until a proposal asks for it
	cancel   context.CancelFunc
}

// workTime is how long all of a batch's proposals may take for work that they could also do without the lock.
const workTime = 100 * time.Millisecond

// Deadline returns a context that ends once that time is up.
func (b *Batch) Deadline() context.Context {
	if b.deadline == nil {
		b.deadline, b.cancel = context.WithTimeout(context.Background(), workTime)
	}
	return b.deadline
}

func (l *Ledger) newBatch(ctx context.Context, jobs []*job) (*Batch, error) {
	b := &l.batch
	b.reset()
	b.view, b.now, b.tree = l.graph.Head(), l.Now(), l.tree
	var keys []string
	for _, j := range jobs {
		for _, p := range j.proposals {
			keys = append(keys, p.PointerKeys...)
		}
	}
	if len(keys) == 0 {
		return b, nil
	}
	recs, err := l.store.Get(ctx, keys)
	for i := 0; err == nil && i < len(recs); i++ {
		var p storedv1.Pointer
		err = record.Decode(recs[i], &p)
		b.pointers[recs[i].Key] = p.GetRevision()
	}
	return b, err
}

// reset lets go of what the batch holds, and keeps its memory for the next.
func (b *Batch) reset() {
	if b.deadline != nil {
		b.cancel()
		b.deadline = nil
	}
	b.sheaf.Reset()
	clear(b.entries)
	b.view, b.entries = graph.View{}, b.entries[:0]
	clear(b.pointers)
	if b.pointers == nil {
		b.pointers = map[string]uint64{}
	}
}

// View returns the graph as the entries so far leave it.
func (b *Batch) View() graph.View { return b.view }

// Now returns the time of the batch's entries.
func (b *Batch) Now() value.Instant { return b.now }

// Add appends an entry to the log.
func (b *Batch) Add(draft *record.PreparedEntry) *record.Entry {
	e := draft.AppendTo(&b.sheaf, b.tree.Size()+1, int64(b.now), b.tree.Append)
	b.entries, b.view = append(b.entries, e), b.view.WithUncommitted(e)
	return e
}

// Put writes records along with the entries.
func (b *Batch) Put(recs ...store.Record) { b.sheaf.Records = append(b.sheaf.Records, recs...) }

// SetPointer writes a pointer from a key to an entry. No key may be given two.
func (b *Batch) SetPointer(key string, e *record.Entry) {
	b.pointers[key] = e.GetRevision()
	b.Put(record.Pointer(key, &storedv1.Pointer{Revision: e.GetRevision(), Load: e.GetLoad().GetId()}))
}

// Pointer returns the revision that one of a proposal's keys leads to, or zero.
func (b *Batch) Pointer(key string) uint64 { return b.pointers[key] }
