package audit

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sort"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
)

// A searchIndex is some types of link to one target. Every match of a search has one of them.
type searchIndex struct {
	links            []string
	to               string
	revisionsPer1000 uint64 // how far back 1,000 of its entries reached when it was last read; zero until then
}

// nodeIndex has the decisions about a node, and the refused requests that named it.
func nodeIndex(node string) searchIndex {
	return searchIndex{links: []string{record.LinkAbout, record.LinkNamed}, to: record.NodeTarget(node)}
}

// read returns the index's entries in a reversed range that has a limit. It has left none out that is newer than unread, which is zero if it has them all.
func (index searchIndex) read(ctx context.Context, s *search, orders store.Range) (all []*record.Entry, unread uint64, _ error) {
	for _, link := range index.links {
		entries, left, err := s.open(ctx, s.store.Linked(ctx, link, index.to, orders), orders.Limit)
		if err != nil {
			return nil, 0, err
		}
		all, unread = append(all, entries...), max(unread, left)
	}
	slices.SortFunc(all, func(a, b *record.Entry) int { return cmp.Compare(b.GetRevision(), a.GetRevision()) })
	return slices.DeleteFunc(all, func(e *record.Entry) bool { return e.GetRevision() <= unread }), unread, nil
}

// A search reads a span of the log backwards. Every match is in each of its indexes, so any of them can
// serve the next step. It tries each once, and then goes on with the sparsest.
type search struct {
	store store.Store
	Span
	indexes   []searchIndex // none for every entry
	prefilter *prefilter    // nil for none
	read      int           // about how many entries it has read
	ruledOut  int           // how many of those the prefilter ruled out
}

// work returns what the search has cost so far, in entries that are decoded. One that is ruled out counts as an eighth.
func (s *search) work() int {
	ruledOut := min(s.ruledOut, s.read)
	return s.read - ruledOut + ruledOut/8
}

// open returns the entries among some records, which come newest first, unless the prefilter rules them out. If it
// stops early, or gets as many as the limit, unread is the revision before the last that it dealt with. Else that is zero.
func (s *search) open(ctx context.Context, scan iter.Seq2[store.Record, error], limit int) (_ []*record.Entry, unread uint64, err error) {
	recs, unread, err := collectRecords(scan, limit)
	if err == nil && s.prefilter != nil {
		n := len(recs)
		recs, err = s.prefilter.apply(ctx, recs)
		s.ruledOut += n - len(recs)
	}
	if err != nil {
		return nil, 0, err
	}
	entries, isCut, err := CollectBounded(record.OpenEntries(ctx, s.store, func(yield func(store.Record, error) bool) {
		for _, rec := range recs {
			if !yield(rec, nil) {
				return
			}
		}
	}))
	if isCut {
		unread = entries[len(entries)-1].GetRevision() - 1
	}
	return entries, unread, err
}

// collectRecords collects entries' records for [search.open], and stops early once they take much memory.
func collectRecords(scan iter.Seq2[store.Record, error], limit int) (recs []store.Record, unread uint64, _ error) {
	const maxBytes = 2 << 20
	bytes := 0
	for rec, err := range scan {
		if err != nil {
			return nil, 0, err
		} else if rec.Label == record.LabelPersonal {
			continue
		}
		recs, bytes = append(recs, rec), bytes+len(rec.Body)
		if len(recs) == limit || bytes > maxBytes {
			last, err := record.RevisionIn(rec.Key)
			return recs, last - 1, err
		}
	}
	return recs, 0, nil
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
		entries, unread, err := s.open(ctx, s.store.Scan(ctx, all), 0)
		s.Last = max(first-1, unread)
		return entries, err
	}
	best := &s.indexes[0]
	for i, other := range s.indexes {
		if best.revisionsPer1000 != 0 && (other.revisionsPer1000 == 0 || other.revisionsPer1000 > best.revisionsPer1000) {
			best = &s.indexes[i]
		}
	}
	orders := store.Range{From: record.Order(s.First), To: record.Order(s.Last + 1), Reverse: true, Limit: n}
	entries, unread, err := best.read(ctx, s, orders)
	next := max(s.First-1, unread)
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

// A Span is the revisions from First to Last, both included.
type Span struct{ First, Last uint64 }

// IsEmpty reports whether the span has no revision.
func (s Span) IsEmpty() bool { return s.First > s.Last }

// SpanOf returns the revisions, up to last, that were written from one time up to another. Either may be nil.
func (a *Auditor) SpanOf(ctx context.Context, since, until *timestamppb.Timestamp, last uint64) (s Span, err error) {
	s = Span{1, last}
	switch {
	case since != nil && !since.IsValid() || until != nil && !until.IsValid():
		return s, input.Errorf("since and until must be times in the years 1 to 9999")
	case since != nil && until != nil && until.AsTime().Before(since.AsTime()):
		return s, input.Errorf("until is before since; swap them")
	}
	if since != nil {
		s.First, err = a.firstRevisionAt(ctx, value.InstantOf(since.AsTime()), last)
	}
	if until != nil && err == nil {
		s.Last, err = a.firstRevisionAt(ctx, value.InstantOf(until.AsTime()), last)
		s.Last--
	}
	return s, err
}

// firstRevisionAt returns the first revision up to last that was written at or after a time, or else last+1.
func (a *Auditor) firstRevisionAt(ctx context.Context, t value.Instant, last uint64) (_ uint64, err error) {
	before := sort.Search(int(last), func(i int) bool { // the log's times never decrease
		var times map[uint64]*timestamppb.Timestamp
		if err == nil {
			times, err = a.timesOf(ctx, uint64(i)+1)
		}
		return err != nil || value.InstantOf(times[uint64(i)+1].AsTime()) >= t
	})
	return uint64(before) + 1, err
}

// timesOf returns when some revisions were written. None may be given twice.
func (a *Auditor) timesOf(ctx context.Context, revisions ...uint64) (map[uint64]*timestamppb.Timestamp, error) {
	entries, err := a.entriesAt(ctx, revisions...)
	if err == nil && len(entries) < len(revisions) {
		err = errors.New("the log lacks an entry; run precept verify")
	}
	times := map[uint64]*timestamppb.Timestamp{}
	for revision, e := range entries {
		times[revision] = timestampOf(value.Instant(e.GetTime()))
	}
	return times, err
}

// entriesAt reads some entries in one round trip, and leaves their personal values sealed. It omits those that the log lacks.
func (a *Auditor) entriesAt(ctx context.Context, revisions ...uint64) (map[uint64]*record.Entry, error) {
	if len(revisions) == 0 {
		return nil, nil
	}
	var keys []string
	for _, revision := range revisions {
		keys = append(keys, record.EntryKey(revision))
	}
	recs, err := a.Store.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	entries := map[uint64]*record.Entry{}
	for _, rec := range recs {
		e, _, err := record.DecodeEntry(rec)
		if err != nil {
			return nil, err
		}
		entries[e.GetRevision()] = e
	}
	return entries, nil
}
