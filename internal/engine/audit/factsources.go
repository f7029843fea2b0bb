package audit

import (
	"context"
	"slices"
	"sync"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// loadAt returns the entry at a revision, if it is a load.
func (a *Auditor) loadAt(ctx context.Context, revision uint64) ([]*record.Entry, error) {
	e, err := record.GetSummary(ctx, a.Store, revision)
	if e == nil || e.GetLoad() == nil {
		return nil, err
	}
	return []*record.Entry{e}, nil
}

// firstLoadsOf returns the first few loads that have facts of a source, and whether they are all. It
// returns none where links cannot tell: a live source's answers have none, nor have loads from before format 6.
func (a *Auditor) firstLoadsOf(ctx context.Context, source string) (loads []*record.Entry, areAll bool, _ error) {
	const few = 32
	if a.Graph.Head().WasEverLive(source) {
		return nil, false, nil
	}
	if linked, err := a.allLoadsAreLinked(ctx); !linked {
		return nil, false, err
	}
	loads, err := logread.Collect(record.LinkedEntries(ctx, a.Store, record.LinkHasFactsOf, record.SourceTarget(source), store.Range{Limit: few}))
	return loads, len(loads) < few, err
}

// allLoadsAreLinked reports whether every load is known to list its sources. If the log's first does, so do all the later ones.
func (a *Auditor) allLoadsAreLinked(ctx context.Context) (bool, error) {
	const maxBeforeFirstLoad = 1000
	if known := a.loadsAreLinked.Load(); known != nil {
		return *known, nil
	}
	last := min(a.Graph.Head().Revision(), maxBeforeFirstLoad)
	for e, err := range record.ScanSummaries(ctx, a.Store, 1, last) {
		if err != nil {
			return false, err
		} else if load := e.GetLoad(); load != nil && !record.IsAnswer(load.GetId()) {
			linked := len(load.GetSources()) > 0
			a.loadsAreLinked.Store(&linked)
			return linked, nil
		}
	}
	if last == maxBeforeFirstLoad {
		a.loadsAreLinked.Store(new(false))
	}
	return false, nil
}

// factSources remembers the sources of the facts that searches have met, so that the pages of a search read each fact once.
type factSources struct {
	mu     sync.RWMutex
	blocks map[factBlock]*[factsInBlock]uint32 // for each fact, its source's position in names plus one, or zero
	names  []string
}

// A factBlock is some neighbouring facts of one load.
type factBlock struct {
	load [13]byte // no id is longer
	n    uint32
}

const (
	factsInBlock = 16
	maxBlocks    = 1 << 18 // which take some 25 MB; past that it starts anew
)

func blockOf(load []byte, seq uint32) factBlock {
	block := factBlock{n: seq / factsInBlock}
	copy(block.load[:], load)
	return block
}

// of returns a fact's source, if it has been fetched.
func (f *factSources) of(load []byte, seq uint32) (source string, isKnown bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if block := f.blocks[blockOf(load, seq)]; block != nil && block[seq%factsInBlock] > 0 {
		return f.names[block[seq%factsInBlock]-1], true
	}
	return "", false
}

// fetch returns the sources of some facts, by key. It leaves out those that the store lacks.
func (f *factSources) fetch(ctx context.Context, s store.Store, keys []string) (map[string]string, error) {
	sources := make(map[string]string, len(keys))
	for some := range slices.Chunk(keys, 5000) {
		recs, err := s.Get(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, rec := range recs {
			var fact storedv1.Fact
			if err := record.Decode(rec, &fact); err != nil {
				return nil, err
			}
			sources[rec.Key] = fact.GetSource()
			f.remember(&fact)
		}
	}
	return sources, nil
}

func (f *factSources) remember(fact *storedv1.Fact) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blocks == nil || len(f.blocks) == maxBlocks {
		f.blocks = map[factBlock]*[factsInBlock]uint32{}
	}
	if !slices.Contains(f.names, fact.GetSource()) {
		f.names = append(f.names, fact.GetSource())
	}
	block := blockOf(fact.GetLoad(), fact.GetSeq())
	if f.blocks[block] == nil {
		f.blocks[block] = new([factsInBlock]uint32)
	}
	f.blocks[block][fact.GetSeq()%factsInBlock] = uint32(slices.Index(f.names, fact.GetSource()) + 1)
}
