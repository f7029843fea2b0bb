package postgres

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/precept-graph/precept/graph/store"
)

// A query returns a page, and no connection is held while its records are yielded.
const (
	pageSize  = 1000    // of records that one query returns, or of keys or ranges that it is given
	pageBytes = 8 << 20 // of bodies, after which a query ends
)

// A found is a record, with its position in what was asked for. Its Key is empty where a link has outlived it.
type found struct {
	store.Record
	rangeIndex int
	at         []byte // its place in that range
}

// readPage calls one of the functions that return the type found, and reports whether that ended for lack of room.
func (t *tenant) readPage(ctx context.Context, call string, args ...any) (page []found, isFull bool, _ error) {
	err := t.db.retry(ctx, t.db.pool, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, "select * from precept_store."+call, args...) // rows has the error too
		defer rows.Close()
		size := 0
		for page = nil; rows.Next(); {
			columns := rows.RawValues() // binary, which for these types is their bytes
			f := found{rangeIndex: int(binary.BigEndian.Uint32(columns[0])), at: bytes.Clone(columns[1])}
			if key := columns[2]; key != nil {
				f.Record = store.Record{Key: string(key[len(t.prefix):]), Label: string(columns[3]), Body: bytes.Clone(columns[4])}
			}
			page, size = append(page, f), size+len(f.Body)
		}
		isFull = len(page) == pageSize || size >= pageBytes
		return rows.Err()
	})
	return page, isFull, err
}

func (t *tenant) Get(ctx context.Context, keys []string) (recs []store.Record, _ error) {
	for some := range slices.Chunk(keys, pageSize) {
		page, _, err := t.readPage(ctx, "get($1)", t.fullKeys(some))
		if err != nil {
			return nil, err
		}
		byKey := make(map[string]store.Record, len(page))
		for _, f := range page {
			byKey[f.Key] = f.Record
		}
		for _, key := range some {
			if rec, ok := byKey[key]; ok {
				recs = append(recs, rec)
			}
		}
	}
	return recs, nil
}

// within returns a range of the keys that start with a prefix, which ends with the separator.
func within(prefix string, r store.Range) store.Range {
	r.From, r.To = prefix+r.From, prefix+cmp.Or(r.To, "\xff") // which is after all UTF-8
	return r
}

// after returns what is left of a range past a place in it.
func after(r store.Range, at []byte) store.Range {
	if r.Reverse {
		r.To = string(at)
	} else {
		r.From = string(at) + "\x00"
	}
	return r
}

// rowLimit returns how many rows of a range one query may give.
func rowLimit(r store.Range) int { return min(cmp.Or(r.Limit, pageSize), pageSize) }

func (t *tenant) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		rest := make([]store.Range, len(ranges))
		for i, r := range ranges {
			rest[i] = within(t.prefix, r)
		}
		for len(rest) > 0 {
			asked := rest[:min(len(rest), pageSize)]
			page, isFull, err := t.scanPage(ctx, asked)
			if err != nil {
				yield(store.Record{}, err)
				return
			}
			for _, f := range page {
				if !yield(f.Record, nil) {
					return
				}
			}
			if isFull {
				rest = t.rangesAfter(rest, page)
			} else {
				rest = rest[len(asked):]
			}
		}
	}
}

func (t *tenant) scanPage(ctx context.Context, ranges []store.Range) (page []found, isFull bool, _ error) {
	n := len(ranges)
	lows, highs, reversed, limits := make([][]byte, n), make([][]byte, n), make([]bool, n), make([]int32, n)
	for i, r := range ranges {
		lows[i], highs[i], reversed[i], limits[i] = []byte(r.From), []byte(r.To), r.Reverse, int32(rowLimit(r))
	}
	return t.readPage(ctx, "scan($1, $2, $3, $4, $5, $6)", lows, highs, reversed, limits, pageSize, pageBytes)
}

// rangesAfter returns what is left of some ranges after a full page of them. It reuses their memory.
func (t *tenant) rangesAfter(ranges []store.Range, page []found) []store.Range {
	last := page[len(page)-1]
	ranges = ranges[last.rangeIndex:]
	ranges[0] = after(ranges[0], t.fullKey(last.Key))
	if ranges[0].Limit == 0 {
		return ranges
	}
	ranges[0].Limit -= len(page) - slices.IndexFunc(page, func(f found) bool { return f.rangeIndex == last.rangeIndex })
	if ranges[0].Limit == 0 {
		return ranges[1:]
	}
	return ranges
}

func (t *tenant) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		list := t.appendList(nil, typ, to)
		for rest := within(string(list), r); ; {
			limit := rowLimit(rest)
			page, isFull, err := t.readPage(ctx, "linked($1, $2, $3, $4, $5, $6)", list, []byte(rest.From), []byte(rest.To), rest.Reverse, limit, pageBytes)
			if err != nil {
				yield(store.Record{}, err)
				return
			}
			for _, f := range page {
				if f.Key == "" {
					continue
				} else if !yield(f.Record, nil) || rest.Limit == 1 {
					return
				}
				rest.Limit = max(0, rest.Limit-1)
			}
			if !isFull && len(page) < limit {
				return
			}
			rest = after(rest, page[len(page)-1].at)
		}
	}
}
