package audit

import (
	"context"
	"iter"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
)

// A searchIndex is one link that all the entries that a search wants have.
type searchIndex struct {
	link, to         string
	revisionsPer1000 uint64 // how many revisions it passed for each 1,000 entries, when it was last read
}

// A search goes down a span of the log. Since every match is in each of its indexes, any of them can
// take it a step further. It tries each, and then goes on with whichever takes the longest strides.
type search struct {
	store store.Store
	Span
	indexes []searchIndex // none for every entry
	read    int
}

// next returns the next entries that may match, newest first. It reads at least so many, and more as it goes on.
func (s *search) next(ctx context.Context, least int) (entries []*record.Entry, err error) {
	const longestStep = 500
	n := max(least, min(s.read/2, longestStep))
	if len(s.indexes) == 0 {
		first := max(s.First, s.Last-min(s.Last, uint64(n-1)))
		all := record.EntryRange(first, s.Last)
		all.Reverse, s.Last, s.read = true, first-1, s.read+n
		entries, cut, err := collectSome(record.OpenEntries(ctx, s.store, s.store.Scan(ctx, all)))
		if cut {
			s.Last = entries[len(entries)-1].GetRevision() - 1
		}
		return entries, err
	}
	best := &s.indexes[0]
	for i := range s.indexes {
		if other := &s.indexes[i]; best.revisionsPer1000 != 0 && (other.revisionsPer1000 == 0 || other.revisionsPer1000 > best.revisionsPer1000) {
			best = other
		}
	}
	orders := store.Range{From: record.Order(s.First), To: record.Order(s.Last + 1), Reverse: true, Limit: n}
	entries, cut, err := collectSome(record.LinkedEntries(ctx, s.store, best.link, best.to, orders))
	next := s.First - 1
	if cut || len(entries) == n {
		next = entries[len(entries)-1].GetRevision() - 1
	}
	best.revisionsPer1000, s.Last, s.read = 1000*(s.Last-next)/uint64(n), next, s.read+n
	return entries, err
}

// collectSome is collect, but is cut short once the decisions take much memory.
func collectSome(entries iter.Seq2[*record.Entry, error]) (some []*record.Entry, cut bool, _ error) {
	const mostReads = 50_000
	reads := 0
	for e, err := range entries {
		if err != nil {
			return nil, false, err
		}
		some, reads = append(some, e), reads+len(e.GetDecision().GetReads())+len(e.GetDecision().GetNodes())
		if reads > mostReads {
			return some, true, nil
		}
	}
	return some, false, nil
}

func collect(entries iter.Seq2[*record.Entry, error]) (all []*record.Entry, _ error) {
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}
