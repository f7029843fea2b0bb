package load

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	maxChunkFacts = 1000
	maxChunkBytes = 2 << 20
	maxTouched    = 500  // nodes that an entry lists; past that, pages beside it do
	maxCovers     = 1000 // covers lines without "of" in one load
)

// A stagedLoad is a load whose facts are ready to be committed. All but its last
// chunk are in the store, so a small load costs one write.
type stagedLoad struct {
	load        *storedv1.Load
	prepared    *record.PreparedEntry
	began       value.Instant
	arrived     value.Instant  // the time that its lines were checked against; only an offline tenant sets it apart from began
	allDated    bool           // no line took the time of the load as its as_of
	spilled     bool           // some of it is in the store
	unwritten   []store.Record // the rest
	chunkFacts  []store.Record // of the chunk that is being filled
	chunkBytes  int
	chunkHashes []tlog.Hash
	touched     map[[2]string]bool // those in load.Touched
	undated     undatedLines
	moves       moves
	latest      latestAsOf
	ignored     ignoredLines

	hashKeyMarks []string // of the keys that hashed its ids
	acceptNewKey bool     // those keys need not be the tenant's
	progress     *Progress
	pacer        *pacer
}

// stage reads a file into the store. After an error it leaves nothing there.
func (l *Loader) stage(
	ctx context.Context, by *access.Identity, file *ingest.FactFile, s *schema.Schema, times ingest.Times, progress *Progress,
) (*stagedLoad, error) {
	now := l.Ledger.Now()
	st := &stagedLoad{
		load: &storedv1.Load{Id: newID(now), File: file.Name}, began: now, arrived: times.Now, allDated: true,
		touched: map[[2]string]bool{}, progress: progress, pacer: newPacer(l.Graph),
		latest: latestAsOf{}, ignored: ignoredLines{schema: s, live: l.Graph.Head().LiveSources()},
	}
	err := st.fill(ctx, l.Store, by, file.Facts(s, times))
	if err == nil {
		err = st.fill(ctx, l.Store, by, st.moves.endings(ctx, l.Graph.Head(), file.Name))
	}
	if err == nil {
		err = st.finish(by.GetName())
	}
	if err != nil {
		l.discard(ctx, st)
		return nil, err
	}
	return st, nil
}

// finish encodes the load's entry, once it has all its facts.
func (st *stagedLoad) finish(actor string) (err error) {
	st.closeChunk()
	root := record.Root(st.chunkHashes)
	st.load.Root, st.load.Chunks = root[:], uint32(len(st.chunkHashes))
	st.prepared, err = record.Prepare(&storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Load{Load: st.load}})
	return err
}

// markHeartbeat says in the load's entry whether it is a heartbeat. That depends on the entries just before it, so view is that of its batch.
func (st *stagedLoad) markHeartbeat(view graph.View, actor string) (err error) {
	runs, startsRun := view.RunsOf(st.load)
	if runs == nil && !record.IsHeartbeat(st.load) { // a batch may be built more than once
		return nil
	}
	st.load.Runs, st.load.StartsRun = runs, startsRun
	st.prepared, err = record.Prepare(&storedv1.Entry{Actor: actor, Kind: &storedv1.Entry_Load{Load: st.load}})
	return err
}

func (st *stagedLoad) fill(ctx context.Context, to store.Store, by *access.Identity, facts iter.Seq2[ingest.Fact, error]) error {
	for f, err := range facts {
		if err == nil && !by.MayAssert(f.GetSource()) {
			err = fmt.Errorf("%s:%d: %w: %s is no ingester of the source %s; grant it that source",
				st.load.GetFile(), f.GetLine(), access.ErrForbidden, by.GetName(), f.GetSource())
		}
		if err == nil && (len(st.chunkFacts) == maxChunkFacts || st.chunkBytes > maxChunkBytes) {
			err = st.spill(ctx, to)
		}
		if err != nil {
			return err
		}
		st.add(f)
		st.pacer.step()
		if len(st.load.GetCovers()) > maxCovers {
			const message = `the file has more than 1,000 covers lines without "of"; keep each source's last`
			return &input.Error{File: st.load.GetFile(), Line: int(f.GetLine()), Message: message}
		}
	}
	return nil
}

func (st *stagedLoad) add(f ingest.Fact) {
	if value.Instant(f.GetAsOf()) > st.arrived { // the source's clock is ahead, and must not book what was done after the load
		f.LoadedAt = st.arrived.Stored()
	}
	st.addRecord(f)
	st.noteSource(f.Fact)
	st.allDated = st.allDated && f.GetDated()
	st.undated.add(f.Fact)
	st.moves.add(f.Fact)
	st.latest.add(f.Fact)
	st.ignored.add(f.Fact)
	if f.GetNode() == "" {
		st.load.Covers = append(st.load.Covers, f.Fact)
		return
	}
	st.touch(f.GetNode(), "")
	if f.GetTo() != "" {
		st.touch(f.GetTo(), f.GetEdge())
	}
	for _, v := range record.IndexedValues(f.Fact) {
		st.touch(v, record.LinkIndexed)
	}
}

// addRecord gives a fact its place in the load, and returns its record.
func (st *stagedLoad) addRecord(f ingest.Fact) store.Record {
	f.Load, f.Seq = st.load.GetId(), st.load.GetFacts()
	st.load.Facts++
	rec := record.Fact(f.Fact)
	st.chunkFacts = append(st.chunkFacts, rec)
	st.chunkBytes += len(rec.Body)
	if f.Personal != nil {
		personal := record.Personal(rec, f.Personal)
		st.unwritten = append(st.unwritten, personal)
		st.chunkBytes += len(personal.Body)
	}
	st.noteHashKey(f.GetNode())
	st.noteHashKey(f.GetTo())
	return rec
}

func (st *stagedLoad) touch(target, edge string) {
	if k := [2]string{target, edge}; !st.touched[k] {
		st.touched[k] = true
		st.load.Touched = append(st.load.Touched, &storedv1.Touch{Target: target, Edge: edge})
	}
}

// closeTouchedPage moves what a large load has touched so far from its entry to a page. A small load has no pages.
func (st *stagedLoad) closeTouchedPage() {
	if len(st.touched) > maxTouched || len(st.touched) > 0 && st.load.GetTouchesTooManyToList() {
		st.unwritten = append(st.unwritten, record.TouchedPage(st.load.GetId(), st.load.GetTouchedPages(), st.load.GetTouched()))
		st.load.TouchedPages++
		st.load.Touched, st.load.TouchesTooManyToList = nil, true
		clear(st.touched)
	}
}

// noteSource extends the span of a fact's source to that fact.
func (st *stagedLoad) noteSource(f *storedv1.Fact) {
	if span := record.SpanOf(st.load, f.GetSource()); span != nil {
		span.Last = f.GetSeq()
		return
	}
	st.load.Sources = append(st.load.Sources, &storedv1.SourceSpan{Source: f.GetSource(), First: f.GetSeq(), Last: f.GetSeq()})
}

// closeChunk puts a chunk's record before its facts, so that a sweep finds them even if only a part was staged.
func (st *stagedLoad) closeChunk() {
	st.closeTouchedPage()
	if len(st.chunkFacts) > 0 {
		chunk := record.Chunk(st.load.GetId(), uint32(len(st.chunkHashes)), st.chunkFacts)
		st.chunkHashes = append(st.chunkHashes, tlog.RecordHash(chunk.Body))
		st.unwritten = slices.Concat([]store.Record{chunk}, st.chunkFacts, st.unwritten)
		st.chunkFacts, st.chunkBytes = st.chunkFacts[:0], 0
	}
}

func (st *stagedLoad) spill(ctx context.Context, to store.Store) error {
	st.closeChunk()
	if !st.spilled {
		st.spilled = true
		st.unwritten = slices.Insert(st.unwritten, 0, store.Record{Key: stagingKey(st.load.GetId()), Label: record.LabelScratch})
	}
	st.progress.facts.Store(uint64(st.load.GetFacts()))
	recs := st.unwritten
	st.unwritten = nil
	return to.Stage(ctx, recs)
}

func stagingKey(load []byte) string { return record.StagingPrefix + hex.EncodeToString(load) }

// addTo commits the load, and fills in its report. A load of nothing gets no entry.
func (st *stagedLoad) addTo(b *ledger.Batch, report *preceptv1.Load) (e *record.Entry) {
	if st.load.GetFacts() > 0 {
		e = st.commit(b)
	}
	report.Facts, report.Revision = uint64(st.load.GetFacts()), b.View().Revision()
	return e
}

func (st *stagedLoad) commit(b *ledger.Batch) *record.Entry {
	e := b.Add(st.prepared)
	b.Put(st.unwritten...)
	b.PutCommit(e)
	st.putHashKeys(b, e)
	return e
}

// ErrNewKey is the error of a load whose ids were hashed with a key that the tenant has not seen.
// Each person in it would get a second node, which has none of the holds or the history of the first.
var ErrNewKey = errors.New("its ids were hashed with another key than this tenant's earlier ones")

// noteHashKey notes the mark of the key that hashed a node's id, if one did.
func (st *stagedLoad) noteHashKey(node string) {
	const maxMarks = 16
	mark := ingest.KeyFingerprint(value.Ref(node).ID())
	if mark != "" && len(st.hashKeyMarks) < maxMarks && !slices.Contains(st.hashKeyMarks, mark) {
		st.hashKeyMarks = append(st.hashKeyMarks, mark)
	}
}

// hashKeyPointers returns the keys of the pointers that checkHashKeys and putHashKeys read. That of "" stands for any hash key.
func (st *stagedLoad) hashKeyPointers() (keys []string) {
	for _, mark := range st.hashKeyMarks {
		keys = append(keys, record.HashKeyKey(mark))
	}
	if len(keys) > 0 {
		keys = append(keys, record.HashKeyKey(""))
	}
	return keys
}

func (st *stagedLoad) checkHashKeys(pointer func(key string) uint64) error {
	for i, mark := range st.hashKeyMarks {
		if !st.acceptNewKey && pointer(record.HashKeyKey(mark)) == 0 && (i > 0 || pointer(record.HashKeyKey("")) > 0) {
			return fmt.Errorf("%s: %w, so the same people would get new ids; set PRECEPT_HASH_KEY to the earlier key wherever the map runs, "+
				"or load with --accept-new-key", st.load.GetFile(), ErrNewKey)
		}
	}
	return nil
}

func (st *stagedLoad) putHashKeys(b *ledger.Batch, e *record.Entry) {
	for _, key := range st.hashKeyPointers() {
		if b.Pointer(key) == 0 { // these pointers reveal nothing about anyone, so they name no load by which an erasure would find them
			b.SetPointer(key, &record.Entry{Entry: &storedv1.Entry{Revision: e.GetRevision()}})
		}
	}
}
