package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/precept-graph/precept/graph/store"
)

type tenant struct {
	db     *pebble.DB
	folder *folder
	writer *writer
	merger *merger
	prefix string

	mu       sync.Mutex             // locks the head
	head     atomic.Pointer[uint64] // the durable one; nil where it must be read: at first, and after a write that failed
	linkRuns linkRuns
}

// afterAllText sorts after all UTF-8.
const afterAllText = "\xff"

// errStop ends a walk early, and is no failure.
var errStop = errors.New("stop")

func asUnavailable(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}

func (t *tenant) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	recs, err := t.get(ctx, keys, false)
	return recs, asUnavailable(err)
}

func (t *tenant) get(ctx context.Context, keys []string, withLinks bool) ([]store.Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	recs := make([]store.Record, 0, len(keys))
	for _, key := range keys {
		value, closer, err := t.db.Get(t.appendRecordKey(nil, key))
		if errors.Is(err, pebble.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		rec, err := decode(key, value, withLinks)
		if err := errors.Join(err, closer.Close()); err != nil {
			return nil, err
		}
		recs = append(recs, rec)
	}
	return recs, nil
}

func (t *tenant) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	space := t.appendRecordKey(nil, "")
	return t.walk(ranges, func(it *pebble.Iterator, r store.Range, emit func(store.Record) error) error {
		return visit(it, space, r, func(key, value []byte) error {
			rec, err := decode(string(key), value, false)
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return err
			}
			return emit(rec)
		})
	})
}

func (t *tenant) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	space := t.appendLinkKey(nil, store.Link{Type: typ, To: to})
	return t.walk([]store.Range{r}, func(it *pebble.Iterator, r store.Range, emit func(store.Record) error) error {
		return visitLinked(it, space, r, func(key string) error {
			recs, err := t.get(ctx, []string{key}, false)
			if len(recs) == 0 { // unless that failed, it was purged meanwhile
				return err
			}
			return emit(recs[0])
		})
	})
}

// walk yields what read emits for each of the ranges. It passes read none that is empty or has no end.
func (t *tenant) walk(ranges []store.Range, read func(*pebble.Iterator, store.Range, func(store.Record) error) error) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		it, err := t.db.NewIter(nil)
		if err != nil {
			yield(store.Record{}, asUnavailable(err))
			return
		}
		emit := func(rec store.Record) error {
			if !yield(rec, nil) {
				return errStop
			}
			return nil
		}
		for _, r := range ranges {
			if r.To = cmp.Or(r.To, afterAllText); err == nil && r.From < r.To {
				err = read(it, r, emit)
			}
		}
		if err = errors.Join(err, it.Close()); err != nil && !errors.Is(err, errStop) {
			yield(store.Record{}, asUnavailable(err))
		}
	}
}

// visit calls f with each pair in a range, which is relative to space.
func visit(it *pebble.Iterator, space []byte, r store.Range, f func(key, value []byte) error) error {
	it.SetBounds(append(slices.Clip(space), r.From...), append(slices.Clip(space), r.To...))
	first, next := it.First, it.Next
	if r.Reverse {
		first, next = it.Last, it.Prev
	}
	for n, ok := 0, first(); ok && (r.Limit == 0 || n < r.Limit); n, ok = n+1, next() {
		value, err := it.ValueAndErr()
		if err != nil {
			return err
		}
		if err := f(it.Key()[len(space):], value); err != nil {
			return err
		}
	}
	return it.Error()
}

func (t *tenant) Head(ctx context.Context) (uint64, error) {
	if head := t.head.Load(); head != nil && ctx.Err() == nil && t.folder.outageError() == nil {
		return *head, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lockedHead(ctx)
}

func (t *tenant) lockedHead(ctx context.Context) (uint64, error) {
	// During an outage of the disk, the head may be one that is not durable.
	if err := cmp.Or(ctx.Err(), t.folder.outageError()); err != nil {
		return 0, asUnavailable(err)
	}
	if t.head.Load() == nil {
		head, err := readNumber(t.db, t.headKey())
		if err != nil {
			return 0, asUnavailable(err)
		}
		t.head.Store(&head)
	}
	return *t.head.Load(), nil
}

func (t *tenant) Append(ctx context.Context, build func(head uint64) ([]store.Record, uint64, error)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	head, err := t.lockedHead(ctx)
	if err != nil {
		return err
	}
	recs, newHead, err := build(head)
	if err != nil || len(recs) == 0 && newHead == head {
		return err
	}
	err = t.write(pebble.Sync, func(b *pebble.Batch) error {
		return errors.Join(t.put(b, recs, &t.linkRuns), b.Set(t.headKey(), strconv.AppendUint(nil, newHead, 10), nil))
	})
	if err != nil {
		t.head.Store(nil)
		return err
	}
	t.head.Store(&newHead)
	return nil
}

// Stage needs no sync of its own: the write-ahead log is one sequence, so the
// sync of a later Append covers it. It writes a few records at a time, in order,
// since an Append must wait for all of each write that began before it.
func (t *tenant) Stage(ctx context.Context, recs []store.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	const maxRecords = 128
	var runs linkRuns
	for some := range slices.Chunk(recs, maxRecords) {
		if err := t.write(pebble.NoSync, func(b *pebble.Batch) error { return t.put(b, some, &runs) }); err != nil {
			return err
		}
		t.merger.note(t, some)
	}
	return nil
}

func (t *tenant) Purge(ctx context.Context, keys []string) error {
	recs, err := t.get(ctx, keys, true)
	if err != nil || len(recs) == 0 {
		return asUnavailable(err)
	}
	return t.write(pebble.Sync, func(b *pebble.Batch) (err error) {
		for _, r := range recs {
			err = errors.Join(err, b.Delete(t.appendRecordKey(nil, r.Key), nil))
			for _, l := range r.Links {
				err = errors.Join(err, b.Delete(t.appendLinkKey(nil, l), nil))
			}
		}
		return err
	})
}

func (t *tenant) write(opts *pebble.WriteOptions, fill func(*pebble.Batch) error) error {
	if t.writer == nil {
		return asUnavailable(pebble.ErrReadOnly)
	}
	b := t.db.NewBatch()
	if err := fill(b); err != nil {
		return asUnavailable(errors.Join(err, b.Close()))
	}
	return asUnavailable(t.folder.run(func() error { return errors.Join(t.writer.commit(b, opts), b.Close()) }))
}

// put sets the records, then the runs, and then each other record's first link, and so on. Similar records have similar
// links at the same index, and Pebble need not search for a key that comes straight after the last.
func (t *tenant) put(b *pebble.Batch, recs []store.Record, runs *linkRuns) (err error) {
	key, value := make([]byte, 0, 128), make([]byte, 0, 2048)
	var linked []*store.Record
	runs.reset()
	for i := 0; i < len(recs) && err == nil; i++ {
		r := &recs[i]
		key, value = t.appendRecordKey(key[:0], r.Key), appendValue(value[:0], *r)
		if err = b.Set(key, value, nil); !r.Serial {
			linked = append(linked, r)
		} else if err == nil {
			err = runs.add(r)
		}
	}
	for i := 0; i < len(runs.all) && err == nil; i++ {
		key, value = t.appendLinkKey(key[:0], *runs.all[i].link), runs.all[i].appendValue(value[:0])
		err = b.Set(key, value, nil)
	}
	for index := 0; len(linked) > 0; index++ {
		linked = slices.DeleteFunc(linked, func(r *store.Record) bool { return len(r.Links) == index })
		for i := 0; i < len(linked) && err == nil; i++ {
			key, value = t.appendLinkKey(key[:0], linked[i].Links[index]), append(value[:0], linked[i].Key...)
			err = b.Set(key, value, nil)
		}
	}
	return err
}
