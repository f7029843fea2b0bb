package audit

import (
	"context"
	"iter"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
)

// A searchIndex is a link that every match of a search has.
type searchIndex struct {
	link, to         string
	revisionsPer1000 uint64 // how far back 1,000 of its entries reached when it was last read; zero until then
}

// A search reads a span of the log backwards. Every match is in each of its indexes, so any of them can
// serve the next step. It tries each once, and then goes on with the sparsest.
type search struct {
	store store.Store
	Span
	indexes []searchIndex // none for every entry
	read    int           // about how many entries it has read
}

// next returns the next entries that may match, newest first. It reads at least minEntries, and more as the search goes on.
func (s *search) next(ctx context.Context, minEntries int) ([]*record.Entry, error) {
	const longestStep = 500
	n := max(minEntries, min(s.read/2, longestStep))
	s.read += n
	if len(s.indexes) == 0 {
		first := max(s.First, s.Last-min(s.Last, uint64(n-1)))
		all := record.EntryRange(first, s.Last)
		all.Reverse = true
		entries, isCut, err := CollectBounded(record.OpenEntries(ctx, s.store, s.store.Scan(ctx, all)))
		if isCut {
			first = entries[len(entries)-1].GetRevision()
		}
		s.Last = first - 1
		return entries, err
	}
	best := &s.indexes[0]
	for i, other := range s.indexes {
		if best.revisionsPer1000 != 0 && (other.revisionsPer1000 == 0 || other.revisionsPer1000 > best.revisionsPer1000) {
			best = &s.indexes[i]
		}
	}
	orders := store.Range{From: record.Order(s.First), To: record.Order(s.Last + 1), Reverse: true, Limit: n}
	entries, isCut, err := CollectBounded(record.LinkedEntries(ctx, s.store, best.link, best.to, orders))
	next := s.First - 1
	if isCut || len(entries) == n {
		next = entries[len(entries)-1].GetRevision() - 1
	}
	best.revisionsPer1000 = 1000 * (s.Last - next) / uint64(n)
	s.Last = next
	return entries, err
}

// CollectBounded collects entries, and stops early once their decisions take much memory.
func CollectBounded(entries iter.Seq2[*record.Entry, error]) (collected []*record.Entry, isCut bool, _ error) {
	const maxReads = 50_000
	reads := 0
	for e, err := range entries {
		if err != nil {
			return nil, false, err
		}
		collected = append(collected, e)
		reads += len(e.GetDecision().GetReads()) + len(e.GetDecision().GetNodes())
		if reads > maxReads {
			return collected, true, nil
		}
	}
	return collected, false, nil
}
