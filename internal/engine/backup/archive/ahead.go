package archive

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup/bucket"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Entries are copied in order, so those after a large load would wait for all its facts. Its chunks are therefore copied
// ahead, while they are only staged, into parts that have the form of segments. The segment that reaches the load names those.
// Until just before then a marker lists the load, so that its parts are deleted if it is never committed.

const (
	loadsFolder, aheadFolder = "loads", "ahead"
	// minChunksAhead is the size from which a load is copied ahead.
	minChunksAhead = 4
)

func (p place) markerFile() string { return fmt.Sprintf("%s/%d-%s", aheadFolder, p.copy, p.load) }

// CopyAhead copies the chunks of a staged load, but for the last, which is stored with its entry.
// It gives up if the copy cannot be reached, and what is left is then copied after the commit.
func (c *Copier) CopyAhead(ctx context.Context, load *storedv1.Load) {
	if load.GetChunks() < minChunksAhead || c.log.failing.Load() {
		return
	}
	defer c.hasErasures.Store(true) // one may have come between the reading and the writing of a part
	if err := c.writeParts(ctx, load); err != nil && ctx.Err() == nil {
		slog.Warn("a large load could not be copied ahead, so the copy at --backup will lag after it", "tenant", c.Archive.tenant, "error", err)
	}
}

func (c *Copier) writeParts(ctx context.Context, load *storedv1.Load) error {
	at := place{copy: c.end.Load().copy, load: hex.EncodeToString(load.GetId())}
	if err := c.Archive.create(ctx, at.markerFile()); err != nil {
		return err
	}
	for next, last := uint32(0), load.GetChunks()-1; next < last; {
		at = at.next()
		b := &builder{segment: segment{position: position{place: at}}, store: c.store, room: c.SegmentBytes}
		for ; next < last && b.room > 0; next++ {
			if err := b.addChunk(ctx, load, next); err != nil {
				return err
			}
		}
		b.header = &storedv1.SegmentHeader{Format: store.Format, Chunks: next, HasPersonal: len(b.personal.GetRecords()) > 0}
		if err := c.Archive.create(ctx, at.segmentFile(), b.header, &b.body); err != nil {
			return err
		} else if err := c.writePersonal(ctx, &b.segment); err != nil {
			return err
		}
	}
	return nil
}

// addAhead names the whole parts that a load has, and passes over their chunks.
func (b *builder) addAhead(ctx context.Context, e *record.Entry) error {
	if e.GetLoad().GetChunks() < minChunksAhead || b.header.GetChunks() > 0 {
		return nil
	}
	of := place{copy: b.copy, load: hex.EncodeToString(e.GetLoad().GetId())}
	if err := b.archive.bucket.Delete(ctx, b.archive.path(of.markerFile())); err != nil {
		return err
	}
	last, err := b.archive.last(ctx, of)
	if err != nil || last.segment == 0 {
		return err
	}
	whole, err := b.archive.wholeEnd(ctx, last)
	if err == nil && whole.segment > 0 {
		b.header.Chunks = whole.header.GetChunks()
		b.body.Ahead = append(b.body.Ahead, &storedv1.LoadAhead{Load: of.load, Revision: e.GetRevision(), Parts: whole.segment})
	}
	return err
}

// eraseFromParts removes some records from the parts in every copy. It reports whether one of their loads was still staged before that.
func (c *Copier) eraseFromParts(ctx context.Context, list *storedv1.ErasedRecords) (isStaged bool, _ error) {
	erased, loads := hashes{}, map[string]bool{}
	erased.add(list)
	var stagingKeys []string
	for _, r := range list.GetRecords() {
		if r.GetLoad() != "" && !loads[r.GetLoad()] {
			loads[r.GetLoad()] = true
			stagingKeys = append(stagingKeys, record.StagingPrefix+r.GetLoad())
		}
	}
	if len(loads) == 0 {
		return false, nil
	}
	staged, err := c.store.Get(ctx, stagingKeys)
	if err != nil {
		return false, err
	}
	copies, err := c.Archive.numbersIn(ctx, copiesFolder)
	for i := 0; err == nil && i < len(copies); i++ {
		err = c.Archive.rewriteParts(ctx, copies[i], func(load string) bool { return loads[load] }, erased.choose)
	}
	return len(staged) > 0, err
}

// rewriteParts is [Archive.rewritePersonal] for the parts of some of a copy's loads.
func (a *Archive) rewriteParts(ctx context.Context, number uint64, isWanted func(load string) bool, choose chooser) error {
	loads, err := a.bucket.List(ctx, a.path(place{copy: number}.folder(loadsFolder)))
	if err != nil {
		return err
	}
	for _, load := range slices.DeleteFunc(loads, func(load string) bool { return !isWanted(load) }) {
		last, err := a.last(ctx, place{copy: number, load: load})
		if err != nil {
			return err
		} else if err := a.rewriteUpTo(ctx, last, choose); err != nil {
			return err
		}
	}
	return nil
}

// deleteAbandonedParts deletes the parts that no segment will ever name.
func (c *Copier) deleteAbandonedParts(ctx context.Context) error {
	markers, err := c.Archive.bucket.List(ctx, c.Archive.path(aheadFolder))
	if err != nil {
		return err
	}
	for _, marker := range markers {
		var of place
		if _, err := fmt.Sscanf(marker, "%d-%s", &of.copy, &of.load); err != nil || strings.Trim(of.load, "0123456789abcdef") != "" {
			continue // it is not ours
		} else if abandoned, err := c.isAbandoned(ctx, of); err != nil {
			return err
		} else if !abandoned {
			continue
		} else if err := c.Archive.deleteParts(ctx, of); err != nil {
			return err
		}
	}
	return nil
}

// isAbandoned reports whether a load that has a marker is of an earlier copy, or is neither staged nor committed.
func (c *Copier) isAbandoned(ctx context.Context, of place) (bool, error) {
	end := c.end.Load()
	if of.copy != end.copy {
		return of.copy < end.copy && end.segment > 0, nil
	}
	for _, prefix := range []string{record.StagingPrefix, record.CommitPrefix} { // in this order, since a load stays staged until after its commit
		if found, err := c.store.Get(ctx, []string{prefix + of.load}); err != nil || len(found) > 0 {
			return false, err
		}
	}
	// Only the store that the copy is of can tell.
	_, err := c.compare(ctx, *end)
	if errors.Is(err, store.ErrLostEntries) {
		return false, nil
	}
	return err == nil && !c.log.failing.Load(), err
}

// deleteParts deletes the last part first, and the marker at the end, so that another try finds what is left.
func (a *Archive) deleteParts(ctx context.Context, of place) error {
	last, err := a.last(ctx, of)
	if err != nil {
		return err
	}
	var names []string
	for p := last; p.segment > 0; p.segment-- {
		names = append(names, p.personalFile(), p.segmentFile())
	}
	for _, name := range append(names, of.markerFile()) {
		if err := a.bucket.Delete(ctx, a.path(name)); err != nil && !errors.Is(err, bucket.ErrNotFound) {
			return err
		}
	}
	return nil
}
