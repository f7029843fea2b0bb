package archive

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup/bucket"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Copy is one of an archive's copies, from its start to the point at which a restore ends.
type Copy struct {
	// Number is the copy's own, and Latest the highest in the archive.
	Number, Latest uint64
	// Size is the number of entries.
	Size uint64
	// Checkpoint is signed, and of the copy's last whole commit.
	Checkpoint string
	// Seen is the number of entries that the store was last known to have. It is more than Size if the copy was catching up.
	Seen uint64

	archive *Archive
	last    place
}

// Find returns the copy with a number, up to its end. For zero it returns the
// latest one, but passes over one that has not yet caught up with the restore that began it.
func (a *Archive) Find(ctx context.Context, number uint64) (*Copy, error) {
	if err := a.checkKey(ctx); errors.Is(err, bucket.ErrNotFound) {
		return nil, a.noSuchTenant(ctx)
	} else if err != nil {
		return nil, err
	}
	ends, err := a.ends(ctx)
	if err != nil {
		return nil, err
	}
	for i, p := range ends {
		if number != 0 && p.copy != number {
			continue
		}
		end, err := a.wholeEnd(ctx, p)
		if err != nil {
			return nil, err
		}
		size := end.checkpoint().Size
		if size > 0 && (size >= end.header.GetBeganAtSize() || number != 0 || i == len(ends)-1) {
			h := end.header
			return &Copy{Number: p.copy, Latest: ends[0].copy, Size: size, Checkpoint: h.GetCheckpoint(), Seen: h.GetStoreSize(), archive: a, last: end.place}, nil
		}
	}
	if number != 0 && len(ends) > 0 {
		return nil, fmt.Errorf("the tenant %s has no copy %d with entries; its latest is copy %d", a.tenant, number, ends[0].copy)
	}
	return nil, fmt.Errorf("the copy of the tenant %s has no entries yet", a.tenant)
}

func (a *Archive) noSuchTenant(ctx context.Context) error {
	tenants, err := Tenants(ctx, a.bucket)
	if err != nil {
		return err
	} else if len(tenants) == 0 {
		return errors.New("there is no copy there; give the URL that serve had as --backup")
	}
	return fmt.Errorf("there is no copy of the tenant %s there, only of %s; name one of those", a.tenant, strings.Join(tenants, ", "))
}

// wholeEnd returns a copy's last segment, or the one before if the writer died before it wrote the personal values.
func (a *Archive) wholeEnd(ctx context.Context, last place) (position, error) {
	end, err := a.readHeader(ctx, last)
	if err != nil {
		return end, err
	} else if lacks, err := a.lacksPersonal(ctx, end); err != nil || !lacks {
		return end, err
	} else if last.segment == 1 {
		return position{}, nil
	}
	return a.readHeader(ctx, last.at(last.segment-1))
}

// EndAt leaves out the entries that were written after a time.
func (c *Copy) EndAt(ctx context.Context, t time.Time) error {
	first, err := c.archive.search(ctx, c.last, func(h *storedv1.SegmentHeader) bool { return h.GetTime() > t.UnixMicro() })
	if err != nil {
		return err
	}
	s, err := c.archive.readSegment(ctx, first.place)
	if err != nil {
		return err
	}
	for _, r := range s.body.GetLog() {
		if !isEntry(r.GetLabel()) {
			continue
		}
		e, _, err := record.DecodeEntry(stored(r))
		switch {
		case err != nil:
			return err
		case e.GetTime() <= t.UnixMicro():
			continue
		case e.GetRevision() == 1:
			return fmt.Errorf("the log begins at %s; give a later time", time.UnixMicro(e.GetTime()).UTC().Format(time.RFC3339Nano))
		}
		c.Size, c.last = min(c.Size, e.GetRevision()-1), first.place
		return nil
	}
	return nil
}

// readAhead is how many segments are fetched at once.
const readAhead = 8

// segments yields the copy's segments with their personal values, and checks their entries against their checkpoints.
// It adds the first Size entries to tree, and leaves out what comes after them in a segment's log.
// Before a segment, it yields the parts that this names.
func (c *Copy) segments(ctx context.Context, tree *ledger.Tree) iter.Seq2[*segment, error] {
	return func(yield func(*segment, error) bool) {
		for s, err := range c.archive.readUpTo(ctx, c.last) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, load := range s.body.GetAhead() {
				if load.GetRevision() > c.Size {
					break
				}
				for part, err := range c.archive.readUpTo(ctx, place{c.Number, load.GetParts(), load.GetLoad()}) {
					if !yield(part, err) || err != nil {
						return
					}
				}
			}
			if err := c.follow(s, tree); !yield(s, err) || err != nil || tree.Size() == c.Size {
				return
			}
		}
		yield(nil, fmt.Errorf("the copy has %d entries, and should have %d", tree.Size(), c.Size))
	}
}

// readUpTo yields a copy's segments, or a load's parts, from the first on.
func (a *Archive) readUpTo(ctx context.Context, last place) iter.Seq2[*segment, error] {
	return func(yield func(*segment, error) bool) {
		for first := uint64(1); first <= last.segment; first += readAhead {
			some, err := a.fetch(ctx, last.at(first), min(readAhead, last.segment+1-first))
			if err != nil {
				yield(nil, err)
				return
			}
			for _, s := range some {
				if !yield(s, nil) {
					return
				}
			}
		}
	}
}

func (a *Archive) fetch(ctx context.Context, first place, count uint64) ([]*segment, error) {
	some := make([]*segment, count)
	reads, ctx := errgroup.WithContext(ctx)
	for i := range count {
		reads.Go(func() error {
			s, err := a.readSegment(ctx, first.at(first.segment+i))
			if err == nil && s.header.GetHasPersonal() {
				_, err = a.read(ctx, s.personalFile(), &s.personal)
			}
			some[i] = s
			return err
		})
	}
	err := reads.Wait()
	if errors.Is(err, bucket.ErrNotFound) || errors.Is(err, errUnreadable) {
		err = fmt.Errorf("the copy is damaged: %w; put that file back, or restore to a time before it with --at", err)
	}
	return some, err
}

func (c *Copy) follow(s *segment, tree *ledger.Tree) error {
	signed := s.checkpoint()
	for i, r := range s.body.GetLog() {
		if !isEntry(r.GetLabel()) {
			continue
		}
		hash, _, err := record.HashAndTime(stored(r))
		tree.Append(hash)
		if err != nil || r.GetKey() != record.EntryKey(tree.Size()) || tree.Size() == signed.Size && tree.Root() != signed.Root {
			return fmt.Errorf("the copy is damaged: %s does not follow from the segments before it", c.archive.path(s.segmentFile()))
		} else if tree.Size() == c.Size {
			s.body.Log = slices.Clip(s.body.Log[:i+1])
			break
		}
	}
	return nil
}

// Verify reads the whole copy, and fails if a file is missing or altered.
func (c *Copy) Verify(ctx context.Context) error {
	for _, err := range c.segments(ctx, &ledger.Tree{}) {
		if err != nil {
			return err
		}
	}
	_, err := c.archive.readWebhooks(ctx, c.last, c.Size)
	return err
}
