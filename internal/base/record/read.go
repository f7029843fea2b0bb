package record

import (
	"context"
	"iter"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A WithPersonal is a fact's or an entry's record, with its personal values if it has any.
type WithPersonal struct {
	store.Record
	Personal *storedv1.Personal
}

// JoinPersonal pairs the records of a forward scan with their personal values.
func JoinPersonal(scan iter.Seq2[store.Record, error]) iter.Seq2[WithPersonal, error] {
	return func(yield func(WithPersonal, error) bool) {
		var last WithPersonal // not yet yielded
		for rec, err := range scan {
			switch {
			case err != nil:
			case rec.Label != LabelPersonal:
				if last.Key != "" && !yield(last, nil) {
					return
				}
				last = WithPersonal{Record: rec}
			case rec.Key == PersonalKey(last.Key):
				last.Personal = &storedv1.Personal{}
				err = Decode(rec, last.Personal)
			}
			if err != nil {
				yield(WithPersonal{}, err)
				return
			}
		}
		if last.Key != "" {
			yield(last, nil)
		}
	}
}

// DecodeEntry decodes an entry's record, and leaves its personal values sealed.
func DecodeEntry(rec store.Record) (*Entry, *storedv1.Leaf, error) {
	leaf, e := &storedv1.Leaf{}, &Entry{Entry: &storedv1.Entry{}}
	if err := Decode(rec, leaf); err != nil {
		return nil, nil, err
	}
	e.Hash = tlog.RecordHash(leaf.GetEntry())
	return e, leaf, Decode(store.Record{Key: rec.Key, Body: leaf.GetEntry()}, e.Entry)
}

// Unseal puts an entry's personal values and free text in the clear, where p still has them.
func (e *Entry) Unseal(p *storedv1.Personal) {
	if e.leaf != nil && p != nil {
		e.personal = Encode(p)
	}
	for v := range SealedValues(e.GetDecision()) {
		if text, ok := Unseal(p, v.GetSeal()); ok {
			v.Text, v.Seal = text, nil
		}
	}
	e.unsealTexts(p)
}

// ScanEntries yields the entries from one revision to another, both included.
func ScanEntries(ctx context.Context, s store.Store, first, last uint64) iter.Seq2[*Entry, error] {
	return scanEntries(ctx, s, first, last, DecodeEntry)
}

// ScanSummaries is [ScanEntries] without a decision's nodes and reads. See [Entry.Full].
func ScanSummaries(ctx context.Context, s store.Store, first, last uint64) iter.Seq2[*Entry, error] {
	return scanEntries(ctx, s, first, last, decodeSummary)
}

// ScanVerdicts is [ScanSummaries] without the results of a decision's rules. That is enough to count it.
func ScanVerdicts(ctx context.Context, s store.Store, first, last uint64) iter.Seq2[*Entry, error] {
	return scanEntries(ctx, s, first, last, decodeVerdict)
}

type entryDecoder func(store.Record) (*Entry, *storedv1.Leaf, error)

func scanEntries(ctx context.Context, s store.Store, first, last uint64, decode entryDecoder) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for owner, err := range JoinPersonal(s.Scan(ctx, EntryRange(first, last))) {
			var e *Entry
			if err == nil {
				e, _, err = decode(owner.Record)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			e.Unseal(owner.Personal)
			if !yield(e, nil) {
				return
			}
		}
	}
}

// GetEntry returns the entry at a revision, or nil.
func GetEntry(ctx context.Context, s store.Store, revision uint64) (*Entry, error) {
	for e, err := range ScanEntries(ctx, s, revision, revision) {
		return e, err
	}
	return nil, nil
}

// GetSummary is [GetEntry] without a decision's nodes and reads.
func GetSummary(ctx context.Context, s store.Store, revision uint64) (*Entry, error) {
	for e, err := range ScanSummaries(ctx, s, revision, revision) {
		return e, err
	}
	return nil, nil
}

// LinkedSummaries is [LinkedEntries] without a decision's nodes and reads.
func LinkedSummaries(ctx context.Context, s store.Store, typ, to string, r store.Range) iter.Seq2[*Entry, error] {
	return unsealEntries(ctx, s, s.Linked(ctx, typ, to, r), decodeSummary)
}

// LinkedEntries yields the entries that link to a target.
func LinkedEntries(ctx context.Context, s store.Store, typ, to string, r store.Range) iter.Seq2[*Entry, error] {
	return OpenEntries(ctx, s, s.Linked(ctx, typ, to, r))
}

// FollowUps yields, oldest first, the summaries of the entries that follow a decision: see [linkFollows].
func FollowUps(ctx context.Context, s store.Store, decision uint64) iter.Seq2[*Entry, error] {
	return LinkedSummaries(ctx, s, linkFollows, EntryKey(decision), store.Range{})
}

// OpenEntries yields the entries among some records, and reads their personal values a page at a time.
func OpenEntries(ctx context.Context, s store.Store, recs iter.Seq2[store.Record, error]) iter.Seq2[*Entry, error] {
	return unsealEntries(ctx, s, recs, DecodeEntry)
}

func unsealEntries(ctx context.Context, s store.Store, recs iter.Seq2[store.Record, error], decode entryDecoder) iter.Seq2[*Entry, error] {
	const pageSize, pageBytes = 256, 1 << 20
	return func(yield func(*Entry, error) bool) {
		var page []*Entry
		var bytes int
		flush := func(err error) bool {
			if err == nil {
				err = unsealPage(ctx, s, page)
			}
			if err != nil {
				yield(nil, err)
				return false
			}
			for _, e := range page {
				if !yield(e, nil) {
					return false
				}
			}
			clear(page)
			page, bytes = page[:0], 0
			return true
		}
		for rec, err := range recs {
			var e *Entry
			if rec.Label == LabelPersonal {
				continue
			} else if err == nil {
				e, _, err = decode(rec)
			}
			page, bytes = append(page, e), bytes+len(rec.Body)
			if (err != nil || len(page) == pageSize || bytes > pageBytes) && !flush(err) {
				return
			}
		}
		flush(nil)
	}
}

func unsealPage(ctx context.Context, s store.Store, entries []*Entry) error {
	var keys []string
	owners := map[string]*Entry{}
	for _, e := range entries {
		if len(SealsOf(e)) > 0 {
			key := PersonalKey(EntryKey(e.GetRevision()))
			keys, owners[key] = append(keys, key), e
		}
	}
	if len(keys) == 0 {
		return nil
	}
	recs, err := s.Get(ctx, keys)
	if err != nil {
		return err
	}
	for _, rec := range recs {
		p := &storedv1.Personal{}
		if err := Decode(rec, p); err != nil {
			return err
		}
		owners[rec.Key].Unseal(p)
	}
	return nil
}

// InLogOrder merges lists of entries that are each in the order of the log. It ends at the first error.
func InLogOrder(lists []iter.Seq2[*Entry, error]) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		heads, nexts := make([]*Entry, len(lists)), make([]func() (*Entry, error, bool), len(lists))
		advance := func(i int) (ok bool) {
			var err error
			if heads[i], err, _ = nexts[i](); err != nil {
				yield(nil, err)
			}
			return err == nil
		}
		for i, list := range lists {
			next, stop := iter.Pull2(list)
			defer stop()
			nexts[i] = next
			if !advance(i) {
				return
			}
		}
		for {
			first := -1
			for i, e := range heads {
				if e != nil && (first < 0 || e.GetRevision() < heads[first].GetRevision()) {
					first = i
				}
			}
			if first < 0 || !yield(heads[first], nil) || !advance(first) {
				return
			}
		}
	}
}
