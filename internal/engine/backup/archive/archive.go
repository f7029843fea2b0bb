// Package archive keeps a running, encrypted copy of one tenant in a bucket, and restores from it.
// How a restore fills a store is left to package backup.
//
// A copy is a chain of numbered segments, which never change. The header of each says how far it has got, so any replica can write
// the next one: the first to create it wins, and the others check it against the store. What an erasure may delete is in a file
// of personal values beside each segment, which is rewritten. A restore that forks the log begins another copy, with the next number.
//
//	TENANT/format                               checks the key
//	TENANT/copies/1/segments/000/000/000/001    a header, and a Segment
//	TENANT/copies/1/personal/000/000/000/001    that segment's personal values
//	TENANT/copies/1/loads/ID/                   the parts of a large load, and their personal values (ahead.go)
//	TENANT/ahead/1-ID                           says that no segment names those parts yet
//	TENANT/copies/1/webhooks                    how far the webhooks have got
//	TENANT/erased/ID                            what has still to be erased from the personal values
package archive

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/backup/bucket"
	"github.com/precept-graph/precept/internal/engine/ledger/checkpoint"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// KeyVariable is the environment variable that holds the secret of the encryption.
const KeyVariable = "PRECEPT_BACKUP_KEY"

// An Archive is one tenant's copies in a bucket.
type Archive struct {
	bucket bucket.Bucket
	tenant string
	secret []byte
}

// New returns the archive of a tenant. It reads and writes nothing yet.
func New(b bucket.Bucket, tenant string, secret []byte) *Archive {
	return &Archive{bucket: b, tenant: tenant, secret: secret}
}

const formatFile, copiesFolder, erasedFolder = "format", "copies", "erased"

// Tenants returns the tenants that have an archive in a bucket.
func Tenants(ctx context.Context, b bucket.Bucket) (tenants []string, _ error) {
	names, err := b.List(ctx, "")
	for _, name := range names {
		if _, err := b.ReadStart(ctx, path.Join(name, formatFile), 1); err == nil {
			tenants = append(tenants, name)
		}
	}
	return tenants, err
}

// A place is a segment's number in one copy. Both count from 1.
type place struct {
	copy, segment uint64
	load          string // for a part of a load that was copied ahead, its id; segment is then the part's number
}

func (p place) at(segment uint64) place { return place{p.copy, segment, p.load} }

func (p place) next() place { return p.at(p.segment + 1) }

func (p place) folder(kind string) string {
	if p.load != "" {
		kind = path.Join(loadsFolder, p.load, kind)
	}
	return fmt.Sprintf("%s/%d/%s", copiesFolder, p.copy, kind)
}

// segmentKind names parts apart from segments, since an operator may forbid deleting those.
func (p place) segmentKind() string {
	if p.load != "" {
		return "parts"
	}
	return "segments"
}

// segmentLevels is how many parts a segment's number is cut into, so that no folder has over 1,000 names.
const segmentLevels = 4

func (p place) file(kind string) string {
	n := p.segment
	return fmt.Sprintf("%s/%03d/%03d/%03d/%03d", p.folder(kind), n/1e9, n/1e6%1000, n/1000%1000, n%1000)
}

func (p place) segmentFile() string  { return p.file(p.segmentKind()) }
func (p place) personalFile() string { return p.file("personal") }
func (p place) webhooksFile() string { return p.folder("webhooks") }

// A position is a segment's place and header. Before a copy's first segment, the number is zero.
type position struct {
	place
	header *storedv1.SegmentHeader
}

// checkpoint returns where a restore up to this segment ends. Its size is zero if there is nothing to restore yet.
func (p position) checkpoint() checkpoint.Checkpoint {
	c, _ := checkpoint.Parse(p.header.GetCheckpoint()) // the encryption vouches for it, so it fails only if it is empty
	return c
}

func (a *Archive) path(name string) string { return a.tenant + "/" + name }

// numbersIn returns the names in a folder that are numbers, the highest first.
func (a *Archive) numbersIn(ctx context.Context, folder string) (numbers []uint64, _ error) {
	names, err := a.bucket.List(ctx, a.path(folder))
	for _, name := range names {
		if n, err := strconv.ParseUint(name, 10, 32); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return numbers, err
}

// lastSegment returns the highest number under a folder, or zero. above is the part of the number that the folder's name has.
func (a *Archive) lastSegment(ctx context.Context, folder string, above uint64, levels int) (uint64, error) {
	if levels == 0 {
		return above, nil
	}
	numbers, err := a.numbersIn(ctx, folder)
	for _, n := range numbers { // a crash may have left the last folder empty
		if last, err := a.lastSegment(ctx, fmt.Sprintf("%s/%03d", folder, n), above*1000+n, levels-1); err != nil || last > 0 {
			return last, err
		}
	}
	return 0, err
}

// last returns the place of the last segment of a copy, or the last part of a load. With none, its number is zero.
func (a *Archive) last(ctx context.Context, of place) (place, error) {
	n, err := a.lastSegment(ctx, of.folder(of.segmentKind()), 0, segmentLevels)
	return of.at(n), err
}

// ends returns the place of each copy's last segment, the latest copy first. It takes a few listings for each, however long.
func (a *Archive) ends(ctx context.Context) (ends []place, _ error) {
	copies, err := a.numbersIn(ctx, copiesFolder)
	for _, n := range copies {
		last, err := a.last(ctx, place{copy: n})
		if err != nil {
			return nil, err
		} else if last.segment > 0 {
			ends = append(ends, last)
		}
	}
	return ends, err
}

// readHeader reads only the start of a segment.
func (a *Archive) readHeader(ctx context.Context, p place) (position, error) {
	const maxHeaderBytes = 4096
	at := position{p, &storedv1.SegmentHeader{}}
	data, err := a.bucket.ReadStart(ctx, a.path(p.segmentFile()), maxHeaderBytes)
	if err != nil {
		return at, err
	} else if err := a.decrypt(p.segmentFile(), data, at.header); err != nil {
		return at, err
	}
	return at, store.CheckFormat("the copy", uint64(at.header.GetFormat()))
}

// search returns the first segment, up to last, whose header passes a test that all later ones pass too. If none does, it returns last.
func (a *Archive) search(ctx context.Context, last place, passes func(*storedv1.SegmentHeader) bool) (position, error) {
	low, high := uint64(1), last.segment
	for low < high {
		middle, err := a.readHeader(ctx, last.at(low+(high-low)/2))
		if err != nil {
			return middle, err
		} else if passes(middle.header) {
			high = middle.segment
		} else {
			low = middle.segment + 1
		}
	}
	return a.readHeader(ctx, last.at(high))
}

// lacksPersonal reports whether a segment's personal values have still to be written. Only a copy's last segment may lack them.
func (a *Archive) lacksPersonal(ctx context.Context, at position) (bool, error) {
	if !at.header.GetHasPersonal() {
		return false, nil
	}
	_, err := a.bucket.ReadStart(ctx, a.path(at.personalFile()), 1)
	if errors.Is(err, bucket.ErrNotFound) {
		return true, nil
	}
	return false, err
}

// checkKey fails if the archive was written with another key.
func (a *Archive) checkKey(ctx context.Context) error {
	_, err := a.read(ctx, formatFile, &storedv1.CopiedRecords{})
	if errors.Is(err, errUnreadable) {
		return fmt.Errorf("%s is not the key that the copy was made with; set that key, or start another copy at a new URL", KeyVariable)
	}
	return err
}

// prepare makes sure that the bucket can be written, that its writes are conditional, and that the key is the archive's.
func (a *Archive) prepare(ctx context.Context) error {
	data := a.encrypt(formatFile, &storedv1.CopiedRecords{})
	if err := a.bucket.Create(ctx, a.path(formatFile), data); err != nil && !errors.Is(err, bucket.ErrChanged) {
		return err
	} else if err := a.checkKey(ctx); err != nil {
		return err
	}
	const noSuchVersion = "00000000000000000000000000000000"
	for _, err := range []error{a.bucket.Create(ctx, a.path(formatFile), data), a.bucket.Replace(ctx, a.path(formatFile), data, noSuchVersion)} {
		if err == nil {
			return errors.New("the S3 server ignores If-None-Match or If-Match, so a segment could be overwritten; use one with conditional writes")
		} else if !errors.Is(err, bucket.ErrChanged) {
			return err
		}
	}
	return nil
}
