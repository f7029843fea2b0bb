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

	"github.com/cockroachdb/pebble/v2"

	"github.com/precept-graph/precept/graph/store"
)

type tenant struct {
	db     *pebble.DB
	folder *folder
	prefix string
	head   sync.Mutex
}

// errStop ends a walk early, and is no failure.
var errStop = errors.New("stop")

func failure(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}

func (t *tenant) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	recs, err := t.get(ctx, keys, false)
	return recs, failure(err)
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
	return t.walk(ctx, t.appendRecordKey(nil, ""), ranges, func(key, value []byte) ([]store.Record, error) {
		rec, err := decode(string(key), value, false)
		return []store.Record{rec}, err
	})
}

func (t *tenant) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	space := t.appendLinkKey(nil, store.Link{Type: typ, To: to})
	return t.walk(ctx, space, []store.Range{r}, func(_, key []byte) ([]store.Record, error) {
		return t.get(ctx, []string{string(key)}, false) // none, if it was purged meanwhile
	})
}

// walk yields what read makes of each pair in the ranges, which are relative to space.
func (t *tenant) walk(ctx context.Context, space []byte, ranges []store.Range,
	read func(key, value []byte) ([]store.Record, error),
) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		it, err := t.db.NewIter(nil)
		if err != nil {
			yield(store.Record{}, failure(err))
			return
		}
		for i := 0; i < len(ranges) && err == nil; i++ {
			err = visit(ctx, it, space, ranges[i], func(key, value []byte) error {
				recs, err := read(key, value)
				if err == nil && len(recs) > 0 && !yield(recs[0], nil) {
					return errStop
				}
				return err
			})
		}
		if err = errors.Join(err, it.Close()); err != nil && !errors.Is(err, errStop) {
			yield(store.Record{}, failure(err))
		}
	}
}

func visit(ctx context.Context, it *pebble.Iterator, space []byte, r store.Range, f func(key, value []byte) error) error {
	if r.To == "" {
		r.To = "\xff" // past all UTF-8
	}
	if r.From >= r.To {
		return nil
	}
	it.SetBounds(append(slices.Clip(space), r.From...), append(slices.Clip(space), r.To...))
	first, next := it.First, it.Next
	if r.Reverse {
		first, next = it.Last, it.Prev
	}
	for n, ok := 0, first(); ok && (r.Limit == 0 || n < r.Limit); n, ok = n+1, next() {
		if err := ctx.Err(); err != nil {
			return err
		}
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

func (t *tenant) Append(ctx context.Context, build func(head uint64) ([]store.Record, uint64, error)) error {
	t.head.Lock()
	defer t.head.Unlock()
	// While the disk is in trouble, the head may be one that is not durable.
	if err := cmp.Or(ctx.Err(), t.folder.check()); err != nil {
		return failure(err)
	}
	head, err := readNumber(t.db, t.headKey())
	if err != nil {
		return failure(err)
	}
	recs, newHead, err := build(head)
	if err != nil || len(recs) == 0 && newHead == head {
		return err
	}
	return t.write(pebble.Sync, func(b *pebble.Batch) error {
		return errors.Join(t.put(b, recs), b.Set(t.headKey(), strconv.AppendUint(nil, newHead, 10), nil))
	})
}

// Stage needs no sync of its own: the write-ahead log is one sequence, so the
// sync of a later Append covers it.
func (t *tenant) Stage(ctx context.Context, recs []store.Record) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return t.write(pebble.NoSync, func(b *pebble.Batch) error { return t.put(b, recs) })
}

func (t *tenant) Purge(ctx context.Context, keys []string) error {
	recs, err := t.get(ctx, keys, true)
	if err != nil || len(recs) == 0 {
		return failure(err)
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
	b := t.db.NewBatch()
	if err := fill(b); err != nil {
		return failure(errors.Join(err, b.Close()))
	}
	return failure(t.folder.await(func() error { return errors.Join(b.Commit(opts), b.Close()) }))
}

// put sets the records, then each one's first link, and so on. Like records have like links in the same
// place, and Pebble need not search for the place of a key that comes straight after the last.
func (t *tenant) put(b *pebble.Batch, recs []store.Record) error {
	key, value := make([]byte, 0, 128), make([]byte, 0, 2048)
	var linked []*store.Record
	for i, r := range recs {
		key, value = t.appendRecordKey(key[:0], r.Key), appendValue(value[:0], r)
		if err := b.Set(key, value, nil); err != nil {
			return err
		}
		linked = append(linked, &recs[i])
	}
	for place := 0; len(linked) > 0; place++ {
		linked = slices.DeleteFunc(linked, func(r *store.Record) bool { return len(r.Links) == place })
		for _, r := range linked {
			key, value = t.appendLinkKey(key[:0], r.Links[place]), append(value[:0], r.Key...)
			if err := b.Set(key, value, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
