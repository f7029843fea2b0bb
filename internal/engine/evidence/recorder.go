package evidence

import (
	"context"
	"iter"
	"sync"

	"github.com/precept-graph/precept/graph/store"
)

// maxReadBytes is how many bytes a replay may read for its export.
const maxReadBytes = 4 * maxBundle

// A recorder is a store that keeps each record that is read from it.
type recorder struct {
	store.Store

	mu    sync.Mutex
	read  map[string]store.Record
	bytes int
}

func (r *recorder) keep(recs ...store.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, rec := range recs {
		r.bytes += len(rec.Body) - len(r.read[rec.Key].Body)
		r.read[rec.Key] = rec
	}
	if r.bytes > maxReadBytes {
		return ErrTooLarge
	}
	return nil
}

func (r *recorder) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	recs, err := r.Store.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	return recs, r.keep(recs...)
}

func (r *recorder) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	return r.keepAll(r.Store.Scan(ctx, ranges...))
}

func (r *recorder) Linked(ctx context.Context, typ, to string, within store.Range) iter.Seq2[store.Record, error] {
	return r.keepAll(r.Store.Linked(ctx, typ, to, within))
}

func (r *recorder) keepAll(recs iter.Seq2[store.Record, error]) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		for rec, err := range recs {
			if err == nil {
				err = r.keep(rec)
			}
			if !yield(rec, err) || err != nil {
				return
			}
		}
	}
}
