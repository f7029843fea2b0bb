package neo4j

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"

	"github.com/precept-graph/precept/graph/store"
)

// A record's node has the label Record, and a key that starts with its tenant's
// name. A link's target that is no record is such a node without a body. A link
// is found by its "at", which is the target's key and then its order.
type tenant struct {
	db           *DB
	name, prefix string

	mu    sync.Mutex
	known stampedHead
}

const (
	separator = "\x00"
	pageSize  = 1000 // of records that one query returns, or of keys or ranges that it is given
)

// A row is a record, with its position in what was asked for.
type row struct {
	store.Record
	queryIndex int64  // the index of its key or its range
	at         string // its place in that range
}

func (t *tenant) decode(from *neo4j.Record, r *row) error {
	err := scanRow(from, &r.queryIndex, &r.at, &r.Key, &r.Label, &r.Body)
	r.Key = strings.TrimPrefix(r.Key, t.prefix)
	return err
}

func (t *tenant) fullKeys(keys []string) []string {
	full := make([]string, len(keys))
	for i, key := range keys {
		full[i] = t.prefix + key
	}
	return full
}

func (t *tenant) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	var recs []store.Record
	for some := range slices.Chunk(keys, pageSize) {
		found, err := t.db.query(ctx, `
			UNWIND range(0, size($keys) - 1) AS i
			MATCH (n:Record {key: $keys[i]}) USING INDEX n:Record(key) WHERE n.body IS NOT NULL
			RETURN i, '', n.key, n.label, n.body ORDER BY i`, map[string]any{"keys": t.fullKeys(some)})
		for i := 0; err == nil && i < len(found); i++ {
			var r row
			err = t.decode(found[i], &r)
			recs = append(recs, r.Record)
		}
		if err != nil {
			return nil, err
		}
	}
	return recs, nil
}

// inKeySpace returns a range in a space of keys, which ends with the separator.
func inKeySpace(space string, r store.Range) store.Range {
	r.From, r.To = space+r.From, space+r.To
	if r.To == space {
		r.To = store.Prefix(space).To
	}
	return r
}

func direction(r store.Range) string {
	if r.Reverse {
		return "DESC"
	}
	return "ASC"
}

func (t *tenant) Scan(ctx context.Context, ranges ...store.Range) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		for rest := ranges; len(rest) > 0; {
			// Plain ranges are read together; one with a limit or a direction is read by itself.
			n := 1
			for n < min(len(rest), pageSize) && isPlainRange(rest[0]) && isPlainRange(rest[n]) {
				n++
			}
			group := make([]store.Range, n)
			for i := range group {
				group[i] = inKeySpace(t.prefix, rest[i])
			}
			rest = rest[n:]
			if !t.yieldPages(ctx, fmt.Sprintf(`
				UNWIND range(0, size($ranges) - 1) AS i
				WITH i, $ranges[i][0] AS low, $ranges[i][1] AS high
				CALL (low, high) {
					MATCH (n:Record) USING INDEX n:Record(key) WHERE n.key >= low AND n.key < high AND n.body IS NOT NULL
					RETURN n, n.key AS at ORDER BY at %s LIMIT $limit
				}
				WITH i, at, n ORDER BY i, at %[1]s LIMIT $limit
				RETURN i, at, at AS key, n.label, n.body`, direction(group[0])), group, yield) {
				return
			}
		}
	}
}

func isPlainRange(r store.Range) bool { return !r.Reverse && r.Limit == 0 }

func (t *tenant) Linked(ctx context.Context, typ, to string, r store.Range) iter.Seq2[store.Record, error] {
	return func(yield func(store.Record, error) bool) {
		if err := t.db.checkLink(typ); err != nil {
			yield(store.Record{}, err)
			return
		}
		t.yieldPages(ctx, fmt.Sprintf(`
			WITH $ranges[0][0] AS low, $ranges[0][1] AS high
			MATCH (n)-[l:%s]->() USING INDEX l:%[1]s(at) WHERE l.at >= low AND l.at < high
			WITH l.at AS at, n ORDER BY at %s LIMIT $limit
			RETURN 0, at, n.key, n.label, n.body`, "`"+typ+"`", direction(r)), []store.Range{inKeySpace(t.prefix+to+separator, r)}, yield)
	}
}

// checkLink admits only the model's types, which are the only text that a statement is ever made from.
func (db *DB) checkLink(typ string) error {
	if !slices.Contains(db.model.Links, typ) {
		return fmt.Errorf("the model has no link %q", typ)
	}
	return nil
}

// yieldPages yields what a query finds in some ranges, a page at a time, and reports whether to go on.
func (t *tenant) yieldPages(ctx context.Context, cypher string, ranges []store.Range, yield func(store.Record, error) bool) bool {
	for {
		bounds := make([]any, len(ranges))
		for i, r := range ranges {
			bounds[i] = []string{r.From, r.To}
		}
		limit := min(cmp.Or(ranges[0].Limit, pageSize), pageSize)
		found, err := t.db.query(ctx, cypher, map[string]any{"ranges": bounds, "limit": limit})
		var last row
		for i := 0; err == nil && i < len(found); i++ {
			var r row
			// The index may give an entry twice while others are being written beside it.
			if err = t.decode(found[i], &r); err != nil || i > 0 && r.queryIndex == last.queryIndex && r.at == last.at {
				continue
			}
			last = r
			if !yield(r.Record, nil) {
				return false
			}
			if ranges[0].Limit == 1 {
				return true
			}
			ranges[0].Limit = max(0, ranges[0].Limit-1)
		}
		if err != nil {
			yield(store.Record{}, err)
			return false
		} else if len(found) < limit {
			return true
		}
		if ranges = ranges[last.queryIndex:]; ranges[0].Reverse {
			ranges[0].To = last.at
		} else {
			ranges[0].From = last.at + "\x00"
		}
	}
}
