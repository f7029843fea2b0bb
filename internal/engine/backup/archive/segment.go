package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// DefaultSegmentBytes is the size at which a segment is full. It may pass that by one entry, or by one chunk of facts.
const DefaultSegmentBytes = 4 << 20

// A segment is a segment's file together with its personal values.
type segment struct {
	position
	body     storedv1.Segment
	personal storedv1.CopiedRecords
}

func (a *Archive) readSegment(ctx context.Context, p place) (*segment, error) {
	s := &segment{position: position{p, &storedv1.SegmentHeader{}}}
	_, err := a.read(ctx, p.segmentFile(), s.header, &s.body)
	return s, err
}

// A builder fills the segment after another from the store, until it is full or has reached the head.
type builder struct {
	segment
	archive *Archive
	store   store.Store
	room    int         // in bytes
	whole   ledger.Tree // as of the last whole commit that it has added, if any
}

func newBuilder(a *Archive, s store.Store, after position, head ledger.Tree, room int) *builder {
	h, root := proto.CloneOf(after.header), head.Root()
	h.Format, h.StoreSize, h.StoreRoot = store.Format, head.Size(), root[:]
	return &builder{segment: segment{position: position{after.next(), h}}, archive: a, store: s, room: room}
}

func (b *builder) add(list *[]*storedv1.CopiedRecord, rec store.Record) {
	if record.IsErasable(rec.Key) {
		list = &b.personal.Records
	}
	*list = append(*list, copied(rec))
	b.room -= len(rec.Key) + len(rec.Body)
}

// errGap says that the journal lacks the next commit: it was written without a copy, or another replica has just copied it.
var errGap = errors.New("the journal has a gap")

// fill adds pointers first, and then entries only as far as those reach. So no restore has an entry without its pointers.
func (b *builder) fill(ctx context.Context) error {
	addPointers := b.addJournal
	if b.header.GetSearch() != nil {
		addPointers = b.searchPointers
	}
	if err := addPointers(ctx); err != nil {
		return err
	}
	err := b.addEntries(ctx)
	b.header.HasPersonal = len(b.personal.GetRecords()) > 0
	return err
}

func (b *builder) addJournal(ctx context.Context) error {
	h, leave := b.header, b.room/2
	for rec, err := range b.store.Scan(ctx, store.Range{From: commitKey(h.GetPointersUntil()), To: commitKey(h.GetStoreSize())}) {
		var pointers storedv1.CopiedRecords
		if err != nil {
			return err
		} else if err := record.Decode(rec, &pointers); err != nil {
			return err
		}
		before, after := headsIn(rec.Key)
		if before != h.GetPointersUntil() {
			break
		}
		for _, p := range pointers.GetRecords() {
			b.add(&b.body.Pointers, stored(p))
		}
		h.PointersUntil = after
		if b.room < leave && after > before {
			break
		}
	}
	if h.GetPointersUntil() == h.GetRevision() {
		return errGap
	}
	return nil
}

func (b *builder) searchPointers(ctx context.Context) error {
	h := b.header
	for rec, err := range b.store.Scan(ctx, backup.RangesFrom(h.GetSearch().GetFromKey(), record.PointerRanges())...) {
		var p storedv1.Pointer
		if err != nil {
			return err
		} else if !isLastingPointer(rec) {
			continue
		} else if b.room <= 0 {
			h.Search.FromKey = rec.Key
			return nil
		} else if err := record.Decode(rec, &p); err != nil {
			return err
		}
		if p.GetRevision() > h.GetPointersUntil() && p.GetRevision() <= h.GetSearch().GetUntil() {
			b.add(&b.body.Pointers, rec)
		}
	}
	h.PointersUntil, h.Search = h.GetSearch().GetUntil(), nil
	return nil
}

func (b *builder) addEntries(ctx context.Context) error {
	h := b.header
	tree, _, err := ledger.ReadTree(ctx, b.store, h.GetRevision())
	if err != nil {
		return err
	}
	for rec, err := range b.store.Scan(ctx, record.EntryRange(h.GetRevision()+1, h.GetPointersUntil())) {
		if err != nil {
			return err
		} else if rec.Label == record.LabelPersonal {
			b.add(&b.personal.Records, rec)
			continue
		}
		hash, time, err := record.HashAndTime(rec)
		if err != nil {
			return err
		} else if time != h.GetTime() { // the entries of one commit have one time
			b.whole = tree
		}
		if hasRoom, err := b.addLoad(ctx, rec); err != nil || !hasRoom {
			return b.check(ctx, tree, err)
		}
		b.add(&b.body.Log, rec)
		tree.Append(hash)
		h.Revision, h.Time, h.Chunks = tree.Size(), time, 0
	}
	if tree.Size() != h.GetPointersUntil() {
		return fmt.Errorf("the log lacks an entry up to revision %d; run precept verify", h.GetPointersUntil())
	}
	b.whole = tree
	return b.check(ctx, tree, nil)
}

// check returns err, or else an error if the entries that were added do not hash to the store's tree. So no damage is copied.
func (b *builder) check(ctx context.Context, added ledger.Tree, err error) error {
	if err != nil {
		return err
	}
	tree, _, err := ledger.ReadTree(ctx, b.store, added.Size())
	if err == nil && tree.Root() != added.Root() {
		return fmt.Errorf("an entry up to revision %d is missing or altered; run precept verify", added.Size())
	}
	return err
}

// addLoad adds what must come before an entry, as far as there is room. It reports whether there is room for the entry too.
func (b *builder) addLoad(ctx context.Context, rec store.Record) (hasRoom bool, _ error) {
	if b.room <= 0 || rec.Label == record.LabelDecision {
		return b.room > 0, nil
	}
	e, _, err := record.DecodeEntry(rec)
	if err != nil {
		return false, err
	} else if backup.IsRestore(e) {
		b.header.RestoredAt = max(b.header.GetRestoredAt(), e.GetTime())
	}
	load := e.GetLoad()
	if load == nil {
		return true, nil
	} else if err := b.addAhead(ctx, e); err != nil {
		return false, err
	}
	for ; b.header.GetChunks() < load.GetChunks(); b.header.Chunks++ {
		if b.room <= 0 {
			return false, nil
		} else if err := b.addChunk(ctx, load, b.header.GetChunks()); err != nil {
			return false, err
		}
	}
	commit := record.Commit(load, e.GetRevision())
	digests, err := digestsOf(ctx, b.store, commit.Key)
	for _, rec := range append(digests, commit) {
		b.add(&b.body.Log, rec)
	}
	return true, err
}

func (b *builder) addChunk(ctx context.Context, load *storedv1.Load, n uint32) error {
	damaged := fmt.Errorf("a fact of the load %x is missing or altered; run precept verify", load.GetId())
	var chunk storedv1.Chunk
	found, err := b.store.Get(ctx, []string{record.ChunkKey(load.GetId(), n)})
	if err != nil {
		return err
	} else if len(found) == 0 || record.Decode(found[0], &chunk) != nil {
		return damaged
	}
	facts, err := b.store.Get(ctx, chunk.GetKeys())
	if err != nil {
		return err
	} else if !slices.Equal(record.Chunk(load.GetId(), n, facts).Body, found[0].Body) {
		return damaged
	}
	var sealed []string
	for _, rec := range facts {
		var f storedv1.Fact
		if err := record.Decode(rec, &f); err != nil {
			return err
		}
		for _, p := range f.GetProps() {
			if p.GetSeal() != nil {
				sealed = append(sealed, record.PersonalKey(rec.Key))
				break
			}
		}
	}
	personal, err := b.store.Get(ctx, sealed)
	for _, rec := range slices.Concat(found, facts, personal) {
		b.add(&b.body.Log, rec)
	}
	return err
}

func digestsOf(ctx context.Context, s store.Store, commitKey string) ([]store.Record, error) {
	return logread.Collect(s.Linked(ctx, record.LinkDigest, commitKey, store.Range{}))
}

// readPersonal reads from the store the personal values of a segment that another process has built.
func (s *segment) readPersonal(ctx context.Context, from store.Store) error {
	for owners := range slices.Chunk(s.body.GetLog(), keysPerCall) {
		var keys []string
		var digests []store.Record
		for _, owner := range owners {
			keys = append(keys, record.PersonalKey(owner.GetKey()))
			if owner.GetLabel() == record.LabelLoad {
				found, err := digestsOf(ctx, from, owner.GetKey())
				if err != nil {
					return err
				}
				digests = append(digests, found...)
			}
		}
		personal, err := from.Get(ctx, keys)
		if err != nil {
			return err
		}
		for _, rec := range append(personal, digests...) {
			s.personal.Records = append(s.personal.Records, copied(rec))
		}
	}
	return nil
}
