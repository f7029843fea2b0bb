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

// A Batch is the entries that are written with one sync. It is valid only during a [Write]'s Build.
type Batch struct {
	view     graph.View
	now      value.Instant
	tree     Tree
	pointers map[string]uint64 // see [Batch.SetPointer]
	records  record.WriteBatch
	entries  []*record.Entry

	deadline context.Context // nil until a write asks for it
	cancel   context.CancelFunc
}

// maxWorkUnderLock is how long all of a batch's writes together may spend deciding again.
// One that runs out of time fails, and its caller decides again without the lock.
const maxWorkUnderLock = 100 * time.Millisecond

// Deadline returns a context that ends once the batch has used its time for work under the lock.
func (b *Batch) Deadline() context.Context {
	if b.deadline == nil {
		b.deadline, b.cancel = context.WithTimeout(context.Background(), maxWorkUnderLock)
	}
	return b.deadline
}

func (l *Ledger) newBatch(ctx context.Context, submissions []*submission) (*Batch, error) {
	b := &l.batch
	b.reset()
	b.view, b.now, b.tree = l.graph.Head(), l.Now(), l.tree
	var keys []string
	for _, s := range submissions {
		for _, w := range s.writes {
			keys = append(keys, w.PointerKeys...)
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
	b.records.Reset()
	clear(b.entries)
	b.view, b.entries = graph.View{}, b.entries[:0]
	clear(b.pointers)
}

// View returns the graph with all the entries so far, the batch's own included.
func (b *Batch) View() graph.View { return b.view }

// Now returns the time of the batch's entries.
func (b *Batch) Now() value.Instant { return b.now }

// Add appends an entry to the log.
func (b *Batch) Add(prepared *record.PreparedEntry) *record.Entry {
	e := prepared.AppendTo(&b.records, b.tree.Size()+1, int64(b.now), b.tree.Append)
	b.entries = append(b.entries, e)
	b.view = b.view.WithUncommitted(e)
	return e
}

// Put writes records along with the entries.
func (b *Batch) Put(recs ...store.Record) { b.records.Records = append(b.records.Records, recs...) }

// SetPointer stores a pointer: a record that leads from a key, such as an idempotency key, to an entry. A key may be set only once.
func (b *Batch) SetPointer(key string, e *record.Entry) {
	b.pointers[key] = e.GetRevision()
	b.Put(record.Pointer(key, &storedv1.Pointer{Revision: e.GetRevision(), Load: e.GetLoad().GetId()}))
}

// PutCommit stores the record that makes the facts of a load's entry visible. It also serves as a pointer to that entry.
func (b *Batch) PutCommit(e *record.Entry) {
	commit := record.Commit(e.GetLoad(), e.GetRevision())
	b.pointers[commit.Key] = e.GetRevision()
	b.Put(commit)
}

// Pointer returns the revision that one of a write's PointerKeys leads to, or zero.
func (b *Batch) Pointer(key string) uint64 { return b.pointers[key] }
