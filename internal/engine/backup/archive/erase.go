package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup/bucket"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An erasure reaches the copy in two steps. The list of what was erased moves from the store's journal to the archive, which is
// quick, and from then on no restore brings those records back. Then the files of personal values are rewritten, and the list is deleted.

// lookEvery is how often a replica looks for lists that another has left undone.
const lookEvery = time.Minute

// hashes is a set of records, by the hashes of their bodies.
type hashes map[[sha256.Size]byte]bool

func (h hashes) add(list *storedv1.ErasedRecords) {
	for _, r := range list.GetRecords() {
		h[[sha256.Size]byte(r.GetHash())] = true
	}
}

func (h hashes) has(r *storedv1.CopiedRecord) bool {
	return len(h) > 0 && h[sha256.Sum256(r.GetBody())]
}

// choose is the [chooser] of the set.
func (h hashes) choose(place, []*storedv1.CopiedRecord) (hashes, error) { return h, nil }

func (c *Copier) sendErasures(ctx context.Context) error {
	return drain(ctx, c.store, store.Prefix(record.ErasureJournalPrefix), func(rec store.Record) error {
		defer c.hasErasures.Store(true)
		var list storedv1.ErasedRecords
		if err := record.Decode(rec, &list); err != nil {
			return err
		}
		err := c.Archive.create(ctx, path.Join(erasedFolder, strings.TrimPrefix(rec.Key, record.ErasureJournalPrefix)), &list)
		if errors.Is(err, bucket.ErrChanged) {
			return nil
		}
		return err
	})
}

// eachErasure visits the archive's lists of what is still to be erased.
func (a *Archive) eachErasure(ctx context.Context, visit func(name string, list *storedv1.ErasedRecords) error) error {
	ids, err := a.bucket.List(ctx, a.path(erasedFolder))
	for i := 0; err == nil && i < len(ids); i++ {
		name, list := path.Join(erasedFolder, ids[i]), &storedv1.ErasedRecords{}
		if _, err = a.read(ctx, name, list); err == nil {
			err = visit(name, list)
		} else if errors.Is(err, bucket.ErrNotFound) { // a replica has just done it
			err = nil
		}
	}
	return err
}

// erase does the erasures that the archive lists, in this copy and in the earlier ones.
func (c *Copier) erase(ctx context.Context) error {
	if !c.hasErasures.Swap(false) && c.clock().Sub(c.lookedForErasures) < lookEvery {
		return nil
	}
	c.lookedForErasures = c.clock()
	err := c.Archive.eachErasure(ctx, func(name string, list *storedv1.ErasedRecords) error {
		end := c.end.Load()
		head, err := c.head(ctx)
		if err != nil {
			return err
		}
		isStaged, err := c.eraseFromParts(ctx, list)
		if err != nil {
			return err
		}
		ends, err := c.Archive.ends(ctx)
		for i := 0; err == nil && i < len(ends); i++ {
			err = c.Archive.eraseFrom(ctx, ends[i], list)
		}
		// A replica may have read a record before it was erased, and be about to write it.
		isUncopied := func(r *storedv1.ErasedRecord) bool {
			return r.GetRevision() > end.header.GetRevision() && r.GetRevision() <= head
		}
		if err != nil || slices.ContainsFunc(list.GetRecords(), isUncopied) {
			c.hasErasures.Store(true)
			return err
		} else if isStaged { // so too for a load that is being copied ahead, but that may have crashed, so there is no hurry
			return nil
		}
		return c.Archive.bucket.Delete(ctx, c.Archive.path(name))
	})
	err = errors.Join(err, c.deleteAbandonedParts(ctx))
	if err != nil {
		c.hasErasures.Store(true)
	}
	return err
}

// eraseFrom removes some records from the copy that ends at last.
func (a *Archive) eraseFrom(ctx context.Context, last place, list *storedv1.ErasedRecords) error {
	erased := hashes{}
	erased.add(list)
	var revisions []uint64
	for _, r := range list.GetRecords() {
		revisions = append(revisions, r.GetRevision())
	}
	slices.Sort(revisions)
	at := position{place: place{copy: last.copy}} // the last segment that is done
	for _, revision := range slices.Compact(revisions) {
		// A revision's records are in the segments from the first that has a chunk of it to the one that has its entry.
		reaches := func(h *storedv1.SegmentHeader) bool {
			return h.GetRevision() >= revision || h.GetRevision()+1 == revision && h.GetChunks() > 0
		}
		for at.header.GetRevision() < revision && at.segment < last.segment {
			next, err := a.readHeader(ctx, at.next())
			if err == nil && !reaches(next.header) {
				next, err = a.search(ctx, last, reaches)
			}
			if err != nil {
				return err
			}
			at = next
			if err := a.rewritePersonal(ctx, at.place, erased.choose); err != nil {
				return err
			}
		}
	}
	return nil
}

// A chooser returns those of some personal values that are to be removed.
type chooser func(place, []*storedv1.CopiedRecord) (hashes, error)

// rewritePersonal removes from a segment's personal values those that choose returns.
func (a *Archive) rewritePersonal(ctx context.Context, p place, choose chooser) error {
	for {
		var personal storedv1.CopiedRecords
		version, err := a.read(ctx, p.personalFile(), &personal)
		if errors.Is(err, bucket.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		erased, err := choose(p, personal.GetRecords())
		if err == nil && slices.ContainsFunc(personal.GetRecords(), erased.has) {
			personal.Records = slices.DeleteFunc(personal.Records, erased.has)
			err = a.replace(ctx, p.personalFile(), version, &personal)
		}
		if err == nil { // also if nothing has changed, since an earlier try may have been cut short here
			return a.bucket.DropOldVersions(ctx, a.path(p.personalFile()))
		} else if !errors.Is(err, bucket.ErrChanged) {
			return err
		}
	}
}

// rewriteUpTo is [Archive.rewritePersonal] for all of a copy's segments, or of a load's parts.
func (a *Archive) rewriteUpTo(ctx context.Context, last place, choose chooser) (err error) {
	for p := last.at(1); err == nil && p.segment <= last.segment; p = p.next() {
		err = a.rewritePersonal(ctx, p, choose)
	}
	return err
}
