package record

import (
	"iter"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/store"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Fact returns the record of a fact whose personal values are sealed.
func Fact(f *storedv1.Fact) store.Record {
	key := FactKey(f.GetNode(), f.GetLoad(), f.GetSeq())
	return store.Record{Key: key, Label: LabelFact, Body: Encode(f), Links: factLinks(key, f)}
}

func factLinks(key string, f *storedv1.Fact) (links []store.Link) {
	if IsAnswer(f.GetLoad()) {
		return answerLinks(key, f)
	}
	if f.GetTo() != "" {
		links = append(links, store.Link{Type: LinkIncoming, To: NodeTarget(f.GetTo()), Order: f.GetEdge() + sep + key})
	}
	for _, value := range IndexedValues(f) {
		links = append(links, store.Link{Type: LinkIndexed, To: value, Order: key})
	}
	return links
}

// IndexedValues returns the link targets of a fact's indexed values.
func IndexedValues(f *storedv1.Fact) []string {
	var values []string
	typ, _, _ := strings.Cut(f.GetNode(), "/")
	for _, p := range f.GetProps() {
		if p.GetIndexed() {
			values = append(values, IndexedValueTarget(typ+"."+p.GetName(), p.GetJson()))
		}
	}
	if f.GetMoves() {
		values = append(values, EdgeKey(f.GetKey()))
	}
	return values
}

// EdgeKey returns the link target of the edges that have one key, and that "move" between ends.
func EdgeKey(key string) string { return IndexedValueTarget("key", key) }

// CitedFactKeys yields each of a decision's reads with the key of each fact that it refers to.
func CitedFactKeys(d *storedv1.Decision) iter.Seq2[*storedv1.Read, string] {
	return func(yield func(*storedv1.Read, string) bool) {
		for _, read := range d.GetReads() {
			for ref := range slices.Chunk(read.GetEvidence(), 4) {
				if len(ref) == 4 && int(ref[1]) < len(d.GetNodes()) && int(ref[2]) < len(d.GetLoads()) &&
					!yield(read, FactKey(d.GetNodes()[ref[1]], d.GetLoads()[ref[2]], ref[3])) {
					return
				}
			}
		}
	}
}

// Personal returns the record of a fact's personal values.
func Personal(fact store.Record, p *storedv1.Personal) store.Record {
	return store.Record{Key: PersonalKey(fact.Key), Label: LabelPersonal, Body: Encode(p)}
}

// Chunk returns the record that lists the nth run of a load's facts, and pins their content.
func Chunk(load []byte, n uint32, facts []store.Record) store.Record {
	c := &storedv1.Chunk{}
	hashes := make([]tlog.Hash, len(facts))
	for i, f := range facts {
		c.Keys, hashes[i] = append(c.Keys, f.Key), tlog.RecordHash(f.Body)
	}
	root := Root(hashes)
	c.Root = root[:]
	return store.Record{Key: ChunkKey(load, n), Label: LabelChunk, Body: Encode(c)}
}

// SpanOf returns the part of a load that holds a source's facts, or nil if it lists none.
func SpanOf(l *storedv1.Load, source string) *storedv1.SourceSpan {
	for _, span := range l.GetSources() {
		if span.GetSource() == source {
			return span
		}
	}
	return nil
}

// TouchedPage returns the nth record that lists what a large load changes.
func TouchedPage(load []byte, n uint32, touched []*storedv1.Touch) store.Record {
	return store.Record{Key: TouchedKey(load, n), Label: LabelScratch, Body: Encode(&storedv1.TouchedPage{Touched: touched})}
}

// Commit returns the record that makes a load's facts visible.
func Commit(l *storedv1.Load, revision uint64) store.Record {
	return store.Record{Key: CommitKey(l.GetId()), Label: LabelLoad, Body: Encode(&storedv1.Commit{Revision: revision, File: l.GetFile()})}
}

// Root returns the RFC 6962 root of a list of leaf hashes, or zero for none.
func Root(leaves []tlog.Hash) tlog.Hash {
	switch len(leaves) {
	case 0:
		return tlog.Hash{}
	case 1:
		return leaves[0]
	}
	split := 1
	for 2*split < len(leaves) {
		split *= 2
	}
	return tlog.NodeHash(Root(leaves[:split]), Root(leaves[split:]))
}
