package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/backup/bucket"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Options say where and how a tenant is copied.
type Options struct {
	Archive *Archive
	// SegmentBytes is zero for [DefaultSegmentBytes].
	SegmentBytes int
	// Manual leaves the copying to calls of [Copier.Sync], and to [Copier.Close].
	Manual bool
}

// A Copier keeps an archive up to date with a [Journaled] store. Each replica may have one.
type Copier struct {
	Options
	store         store.Store
	checkpointKey []byte
	clock         func() time.Time
	halt          func(error)

	log, erasures job
	stop          context.CancelFunc
	running       sync.WaitGroup

	end         atomic.Pointer[position] // the last segment that is known to be whole, and to agree with the store
	conflicts   atomic.Uint64
	hasErasures atomic.Bool // the archive may list some that are still to be done

	// Only the job that copies the log uses these.
	lastConflict place
	webhooks     []byte // the hash of what was last written of them

	lookedForErasures time.Time // only the job that erases uses it
}

// What an operator can do with a store that the copy disagrees with. A restart alone does not help.
const (
	restoreAdvice = "restore the copy into a new store with precept restore URL, or, if the copy is another log's, give --backup a new URL"
	retireAdvice  = "retire this store, or, if the restore was a rehearsal, give --backup a new URL and resume the tenant"
)

var errReplaced = errors.New("a restored store has taken its place")

// Open finds the end of the copy, and fails unless the store has all that the copy has.
// For a store that has been restored since, it begins a new copy. It does not change the store.
func Open(ctx context.Context, s store.Store, o Options, checkpointKey []byte, clock func() time.Time) (*Copier, error) {
	o.SegmentBytes = cmp.Or(o.SegmentBytes, DefaultSegmentBytes)
	c := &Copier{Options: o, store: s, checkpointKey: checkpointKey, clock: clock}
	c.log.init(c.copyLog, clock)
	c.erasures.init(c.erase, clock)
	c.hasErasures.Store(true)
	if err := o.Archive.prepare(ctx); err != nil {
		return nil, fmt.Errorf("the copy at --backup cannot be used, so the store cannot be checked against it: %w", err)
	}
	end, err := c.findEnd(ctx)
	if errors.Is(err, store.ErrLostEntries) {
		return nil, fmt.Errorf("%w; %s", err, restoreAdvice)
	} else if err != nil {
		return nil, fmt.Errorf("checking the store against the copy at --backup: %w", err)
	}
	c.end.Store(&end)
	return c, nil
}

func (c *Copier) findEnd(ctx context.Context) (position, error) {
	ends, err := c.Archive.ends(ctx)
	if err != nil {
		return position{}, err
	} else if len(ends) == 0 {
		return c.beginCopy(ctx, 1)
	}
	end, err := c.Archive.readHeader(ctx, ends[0])
	if err != nil {
		return end, err
	}
	disagreement := c.adopt(ctx, end)
	if !errors.Is(disagreement, store.ErrLostEntries) {
		return end, disagreement
	}
	next, err := c.beginCopy(ctx, end.copy+1)
	if err != nil {
		return next, err
	} else if next.header.GetRestoredAt() <= end.header.GetRestoredAt() {
		return end, disagreement
	}
	slog.Info("the store was restored, so a new copy begins, and the old one stays", "tenant", c.Archive.tenant, "copy", next.copy)
	return next, nil
}

// beginCopy returns the position before a copy's first segment.
func (c *Copier) beginCopy(ctx context.Context, number uint64) (position, error) {
	head, err := c.head(ctx)
	start := position{place{copy: number}, &storedv1.SegmentHeader{BeganAtSize: head}}
	if err != nil {
		return start, err
	}
	for e, err := range record.LinkedSummaries(ctx, c.store, record.LinkConfig, record.TenantTarget, store.Range{Reverse: true}) {
		if err != nil {
			return start, err
		} else if backup.IsRestore(e) {
			start.header.RestoredAt = e.GetTime()
			break
		}
	}
	return start, nil
}

func (c *Copier) head(ctx context.Context) (uint64, error) {
	head, err := c.store.Head(ctx)
	if err == nil && head >= ledger.RestoreMarker {
		err = errors.New("the tenant is being restored; let precept restore finish, or run it again")
	}
	return head, err
}

// compare fails with [store.ErrLostEntries] unless the store's log begins with the one that a segment was copied from.
// It returns the store's head.
func (c *Copier) compare(ctx context.Context, at position) (uint64, error) {
	size := at.header.GetStoreSize()
	head, err := c.head(ctx)
	if err != nil || size == 0 {
		return head, err
	} else if head < size {
		return head, fmt.Errorf("%w: it is behind the copy at --backup, with %d entries where that has seen %d", store.ErrLostEntries, head, size)
	}
	tree, _, err := ledger.ReadTree(ctx, c.store, size)
	if root := tree.Root(); err == nil && !bytes.Equal(root[:], at.header.GetStoreRoot()) {
		err = fmt.Errorf("%w: it differs from the copy at --backup in its first %d entries", store.ErrLostEntries, size)
	}
	return head, err
}

// adopt checks a segment that this process may not have written, and adds its personal values if its writer has not yet.
func (c *Copier) adopt(ctx context.Context, at position) error {
	if _, err := c.compare(ctx, at); err != nil {
		return err
	} else if lacks, err := c.Archive.lacksPersonal(ctx, at); err != nil || !lacks {
		return err
	}
	s, err := c.Archive.readSegment(ctx, at.place)
	if err != nil {
		return err
	} else if err := s.readPersonal(ctx, c.store); err != nil {
		return err
	}
	return c.writePersonal(ctx, s)
}

// writePersonal comes after the segment is written, so a replica that lost the race leaves no personal values behind.
// It never writes over the file, so a slow replica cannot undo an erasure.
func (c *Copier) writePersonal(ctx context.Context, s *segment) error {
	if !s.header.GetHasPersonal() {
		return nil
	} else if err := c.Archive.create(ctx, s.personalFile(), &s.personal); !errors.Is(err, bucket.ErrChanged) {
		return err
	}
	return nil
}

// follow moves past the segments that other replicas have written, and reports whether there were any.
func (c *Copier) follow(ctx context.Context) (moved bool, _ error) {
	for {
		next, err := c.Archive.readHeader(ctx, c.end.Load().next())
		if errors.Is(err, bucket.ErrNotFound) {
			return moved, nil
		} else if err == nil {
			err = c.adopt(ctx, next)
		}
		if err != nil {
			return moved, c.noteConflict(next.place, err)
		}
		c.end.Store(&next)
		moved = true
	}
}

// noteConflict counts an error that says that a segment is not of this store's log, once for each segment. It returns the error.
func (c *Copier) noteConflict(at place, err error) error {
	if at != c.lastConflict && (errors.Is(err, store.ErrLostEntries) || errors.Is(err, errUnreadable)) {
		c.lastConflict = at
		c.conflicts.Add(1)
		slog.Error("the copy has a segment that is not of this store's log", "tenant", c.Archive.tenant, "file", at.segmentFile(), "error", err)
	}
	return err
}

// checkEnd fails if the copy no longer has the last segment that it had, or a restored store has begun another copy.
func (c *Copier) checkEnd(ctx context.Context) error {
	end := c.end.Load()
	if end.segment > 0 {
		if _, err := c.Archive.readHeader(ctx, end.place); err != nil {
			return c.noteConflict(end.place, fmt.Errorf("the copy's last segment cannot be read: %w", err))
		}
	}
	later, err := c.Archive.readHeader(ctx, place{copy: end.copy + 1, segment: 1})
	if errors.Is(err, bucket.ErrNotFound) {
		return nil
	} else if err == nil {
		err = fmt.Errorf("%w: %w, and has begun copy %d at --backup", store.ErrLostEntries, errReplaced, later.copy)
	}
	return c.noteConflict(later.place, err)
}

// copyLog returns once the copy has all that the store had when it was called.
func (c *Copier) copyLog(ctx context.Context) error {
	err := c.catchUp(ctx)
	if errors.Is(err, store.ErrLostEntries) {
		advice := restoreAdvice
		if errors.Is(err, errReplaced) {
			advice = retireAdvice
		}
		c.halt(fmt.Errorf("%w; %s", err, advice))
		c.stop() // the erasures too, since this store cannot tell when one is done
	}
	if err != nil {
		return err
	}
	copiedCommits := store.Range{From: record.CommitJournalPrefix, To: commitKey(c.end.Load().header.GetPointersUntil())}
	return errors.Join(drain(ctx, c.store, copiedCommits, func(store.Record) error { return nil }), c.copyWebhooks(ctx))
}

func (c *Copier) catchUp(ctx context.Context) error {
	if err := c.checkEnd(ctx); err != nil {
		return err
	}
	for target := uint64(0); ; {
		if _, err := c.follow(ctx); err != nil {
			return err
		}
		end := *c.end.Load()
		head, err := c.compare(ctx, end)
		if err != nil {
			return c.noteConflict(end.place, err)
		}
		// This comes after the head is read. So by the time that a segment says that an erasure is complete, a restore knows what to leave out.
		if err := c.sendErasures(ctx); err != nil {
			return err
		}
		target = cmp.Or(target, head)
		if end.header.GetRevision() >= target {
			return nil
		} else if err := c.writeSegment(ctx, end, head); err != nil {
			return err
		}
	}
}

// writeSegment writes the segment after end, unless another replica does so first.
func (c *Copier) writeSegment(ctx context.Context, end position, head uint64) error {
	tree, _, err := ledger.ReadTree(ctx, c.store, head)
	if err != nil {
		return err
	}
	b := newBuilder(c.Archive, c.store, end, tree, c.SegmentBytes)
	err = b.fill(ctx)
	if errors.Is(err, errGap) {
		if moved, err := c.follow(ctx); err != nil || moved {
			return err
		} else if err := c.eraseUnlisted(ctx, end); err != nil {
			return err
		}
		b.header.Search = &storedv1.PointerSearch{Until: head}
		err = b.fill(ctx)
	}
	if err != nil {
		return err
	} else if err := c.sign(ctx, b); err != nil {
		return err
	}
	if err := c.Archive.create(ctx, b.segmentFile(), b.header, &b.body); errors.Is(err, bucket.ErrChanged) {
		return nil // follow checks what the other has written
	} else if err != nil {
		return err
	} else if err := c.writePersonal(ctx, &b.segment); err != nil {
		return err
	}
	c.end.Store(&position{b.place, b.header})
	return nil
}

// sign moves a segment's checkpoint up to its last whole commit.
func (c *Copier) sign(ctx context.Context, b *builder) error {
	if b.whole.Size() == 0 {
		return nil
	}
	origin := b.checkpoint().Origin
	if origin == "" {
		first, _, err := ledger.ReadTree(ctx, c.store, 1)
		if err != nil {
			return err
		}
		origin = checkpoint.Origin(first.Root())
	}
	signer, err := checkpoint.NewSigner(c.checkpointKey, origin)
	if err == nil {
		b.header.Checkpoint, err = signer.Sign(checkpoint.Checkpoint{Origin: origin, Size: b.whole.Size(), Root: b.whole.Root()}.Text())
	}
	return err
}
