package archive

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Restore is [backup.Restore] from a copy. It does not change the archive.
func (c *Copy) Restore(ctx context.Context, to store.Store, now time.Time) (*preceptv1.TreeHead, error) {
	r := &restorer{Copy: c, to: to, erased: hashes{}}
	return backup.RestorePages(ctx, to, "the copy", now, func(yield func(*preceptv1.ExportRecordsResponse, error) bool) {
		if err := r.writePages(ctx, func(page *preceptv1.ExportRecordsResponse) bool { return yield(page, nil) }); err != nil {
			yield(nil, err)
		}
	})
}

// A restorer turns a copy into the pages of a backup.
type restorer struct {
	*Copy
	to      store.Store
	erased  hashes
	erasing []*storedv1.CopiedRecord // the pointers to erasures, which a store deletes once those have ended
}

func (r *restorer) writePages(ctx context.Context, write func(*preceptv1.ExportRecordsResponse) bool) error {
	// The lists are read first, since each is deleted only after the personal values have been rewritten.
	err := r.archive.eachErasure(ctx, func(_ string, list *storedv1.ErasedRecords) error {
		r.erased.add(list)
		return nil
	})
	if err != nil {
		return err
	}
	var tree ledger.Tree
	for s, err := range r.segments(ctx, &tree) {
		if err != nil {
			return err
		}
		recs, err := r.recordsOf(ctx, s)
		if err != nil || !write(pageOf(recs, tree)) {
			return err
		}
	}
	recs, err := r.archive.readWebhooks(ctx, r.last, r.Size)
	if err != nil {
		return err
	}
	unfinished, err := r.unfinishedErasures(ctx)
	if err == nil {
		write(pageOf(append(recs, unfinished...), tree))
	}
	return err
}

func pageOf(recs []*storedv1.CopiedRecord, tree ledger.Tree) *preceptv1.ExportRecordsResponse {
	page := &preceptv1.ExportRecordsResponse{Head: tree.Head()}
	for _, r := range recs {
		page.Records = append(page.Records, &preceptv1.StoredRecord{Key: r.GetKey(), Label: r.GetLabel(), Body: r.GetBody()})
	}
	return page
}

// recordsOf returns those of a segment's records that belong to the restored log.
func (r *restorer) recordsOf(ctx context.Context, s *segment) (recs []*storedv1.CopiedRecord, _ error) {
	personal, pointers := map[string]*storedv1.CopiedRecord{}, s.body.GetPointers()
	for _, rec := range slices.DeleteFunc(s.personal.GetRecords(), r.erased.has) {
		if rec.GetLabel() == record.LabelPointer {
			pointers = append(pointers, rec)
		} else {
			personal[rec.GetKey()] = rec
		}
	}
	for _, owner := range s.body.GetLog() {
		recs = append(recs, owner)
		if values := personal[record.PersonalKey(owner.GetKey())]; values != nil {
			recs = append(recs, values)
		}
	}
	pointers, err := r.newPointers(ctx, pointers)
	return append(recs, pointers...), err
}

// newPointers leaves out the pointers to later revisions, and any that a copy has twice: a search and the journal may both have found it.
func (r *restorer) newPointers(ctx context.Context, all []*storedv1.CopiedRecord) (pointers []*storedv1.CopiedRecord, _ error) {
	isWritten := map[string]bool{}
	for some := range slices.Chunk(all, keysPerCall) {
		var keys []string
		for _, rec := range some {
			keys = append(keys, rec.GetKey())
		}
		written, err := r.to.Get(ctx, keys)
		if err != nil {
			return nil, err
		}
		for _, rec := range written {
			isWritten[rec.Key] = true
		}
		for _, rec := range some {
			var p storedv1.Pointer
			switch err := record.Decode(stored(rec), &p); {
			case err != nil:
				return nil, err
			case p.GetRevision() > r.Size || isWritten[rec.GetKey()]:
			case strings.HasPrefix(rec.GetKey(), record.ErasingPrefix):
				r.erasing = append(r.erasing, rec)
			default:
				pointers = append(pointers, rec)
				isWritten[rec.GetKey()] = true
			}
		}
	}
	return pointers, nil
}

// unfinishedErasures returns the pointers to the erasures that the restored log begins and does not complete, so that a server finishes them.
func (r *restorer) unfinishedErasures(ctx context.Context) (unfinished []*storedv1.CopiedRecord, _ error) {
	for _, rec := range r.erasing {
		var began storedv1.Pointer
		if err := record.Decode(stored(rec), &began); err != nil {
			return nil, err
		}
		done := record.MilestoneKey(began.GetRevision(), record.ErasureCompleted)
		if found, err := logread.Pointers(ctx, r.to, done); err != nil {
			return nil, err
		} else if found[done] == 0 {
			unfinished = append(unfinished, rec)
		}
	}
	return unfinished, nil
}
