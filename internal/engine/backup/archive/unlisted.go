package archive

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// eraseUnlisted is for entries after end that were written with no journal. If one is an erasure,
// nothing lists what it deleted, so the personal values in all the copies are compared with the store's.
func (c *Copier) eraseUnlisted(ctx context.Context, end position) error {
	after := store.Range{From: record.Order(end.header.GetRevision() + 1), Limit: 1}
	erasures, err := logread.Collect(c.store.Linked(ctx, record.LinkErases, record.TenantTarget, after))
	if err != nil || len(erasures) == 0 {
		return err
	}
	erased := func(p place, recs []*storedv1.CopiedRecord) (hashes, error) {
		missing, err := c.notInStore(ctx, recs)
		if err != nil || len(missing) == 0 || p.copy == end.copy {
			return missing, err
		}
		return c.ofSharedEntries(ctx, p, slices.DeleteFunc(slices.Clone(recs), func(r *storedv1.CopiedRecord) bool { return !missing.has(r) }))
	}
	for number := end.copy; number > 0; number-- {
		last := end.place
		if number < end.copy {
			last, err = c.Archive.last(ctx, place{copy: number})
		}
		if err != nil {
			return err
		} else if err := c.Archive.rewriteUpTo(ctx, last, erased); err != nil {
			return err
		} else if err := c.Archive.rewriteParts(ctx, number, func(string) bool { return true }, erased); err != nil {
			return err
		}
	}
	return nil
}

// ofSharedEntries returns those of an old copy's personal values that belong to an entry, a fact or a load that the store has too.
// The store lacks the others because a restore left them out.
func (c *Copier) ofSharedEntries(ctx context.Context, p place, recs []*storedv1.CopiedRecord) (hashes, error) {
	s, err := c.Archive.readSegment(ctx, p)
	if err != nil {
		return nil, err
	}
	leftOut, err := c.notInStore(ctx, s.body.GetLog())
	if err != nil {
		return nil, err
	}
	isShared := map[string]bool{} // by the key that its personal values would have
	for _, owner := range s.body.GetLog() {
		isShared[record.PersonalKey(owner.GetKey())] = !leftOut.has(owner)
	}
	shared := hashes{}
	for _, r := range recs {
		key := r.GetKey()
		if r.GetLabel() == record.LabelPointer {
			var digest storedv1.Pointer
			if err := record.Decode(stored(r), &digest); err != nil {
				return nil, err
			}
			key = record.PersonalKey(record.CommitKey(digest.GetLoad()))
		}
		if isShared[key] {
			shared[sha256.Sum256(r.GetBody())] = true
		}
	}
	return shared, nil
}

func (c *Copier) notInStore(ctx context.Context, all []*storedv1.CopiedRecord) (hashes, error) {
	missing := hashes{}
	for recs := range slices.Chunk(all, keysPerCall) {
		var keys []string
		for _, r := range recs {
			keys = append(keys, r.GetKey())
			missing[sha256.Sum256(r.GetBody())] = true
		}
		found, err := c.store.Get(ctx, keys)
		if err != nil {
			return nil, err
		}
		for _, rec := range found {
			delete(missing, sha256.Sum256(rec.Body))
		}
	}
	return missing, nil
}
