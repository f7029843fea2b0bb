package graph

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A reader never calls a live source. It is given one read of each, with the answers so far. Where it needs
// another answer, it reads "unknown" and notes the question. The engine then asks that, and decides again.

// A SourceRead is one read of one live source. Its answers are those that the stored message names.
type SourceRead struct {
	*storedv1.SourceRead
	Answers []*Answer // nil where they have yet to be fetched from the store
}

// viewReads are the reads that a view has.
type viewReads struct {
	all       []SourceRead
	decidedAt uint64 // the revision of the recorded decision that they are from; else zero
}

// WithReads returns the view with the answers of some live sources.
func (v View) WithReads(reads []SourceRead) View {
	v.reads = nil
	if len(reads) > 0 {
		v.reads = &viewReads{all: reads}
	}
	return v
}

// WithReadsOf returns the view with a recorded decision's reads, with the sources that were live then, and with the heartbeats that it saw.
func (v View) WithReadsOf(e *record.Entry) View {
	return v.withReadsOf(e.GetDecision(), e.GetRevision())
}

func (v View) withReadsOf(d *storedv1.Decision, revision uint64) View {
	if v.HasEverReadLive() {
		v.reads = &viewReads{all: readsOf(d), decidedAt: revision}
	}
	return v.withHeartbeatsOf(d, revision)
}

func readsOf(d *storedv1.Decision) (reads []SourceRead) {
	for _, stored := range d.GetSourceReads() {
		reads = append(reads, SourceRead{SourceRead: stored})
	}
	return reads
}

// Outdates reports whether answers that were made into facts at a revision must be made again:
// the schema, a map or the reads may have changed since, or one of their values may have been erased.
func (v View) Outdates(revision uint64) bool {
	live := v.LiveSources()
	return revision < max(v.Definitions().Revision, v.state.lastErasure) || live == nil || revision < live.revision
}

// A liveReader is the part of a [Reader] that reads live sources.
type liveReader struct {
	*LiveSources
	reads []SourceRead

	answered map[Question]readAnswer
	byNode   map[string][]readFact
	members  map[[2]string]bool     // by source and node: a list or a search has the node's row
	pointing map[[2]string][]string // the nodes with an edge to a node, by that and the edge; or with an indexed value, by its target

	unanswered []Unanswered // in the order of asking
	isListed   map[Question]bool
	gaps       []Gap
}

// A readAnswer is an answer within one read, and a readFact one of its facts.
type (
	readAnswer struct {
		*Answer
		read *storedv1.SourceRead
	}
	readFact struct {
		*answeredFact
		read *storedv1.SourceRead
	}
)

// startLive gives the reader its view's reads.
func (r *Reader) startLive(sources *LiveSources) {
	r.live = &liveReader{LiveSources: sources}
	if r.view.reads == nil {
		return
	}
	l := r.live
	l.reads = r.withAnswers(r.view.reads.all)
	l.answered, l.byNode, l.members, l.pointing = map[Question]readAnswer{}, map[string][]readFact{}, map[[2]string]bool{}, map[[2]string][]string{}
	for _, read := range l.reads {
		for _, a := range read.Answers {
			if a != nil {
				l.add(readAnswer{a, read.SourceRead})
			}
		}
	}
}

// withAnswers returns some reads, each with its answers.
func (r *Reader) withAnswers(reads []SourceRead) []SourceRead {
	reads = slices.Clone(reads)
	for i, read := range reads {
		if read.Answers == nil && len(read.GetAnswers()) > 0 && r.err == nil {
			reads[i].Answers, r.err = r.view.graph.StoredAnswers(r.ctx, read.GetAnswers()...)
		}
	}
	return reads
}

func (l *liveReader) add(a readAnswer) {
	l.answered[a.Question] = a
	for _, node := range a.members {
		l.members[[2]string{a.Source, node}] = true
	}
	for i := range a.facts {
		f := &a.facts[i]
		l.byNode[f.Node] = append(l.byNode[f.Node], readFact{f, a.read})
		for _, target := range f.indexed {
			key := [2]string{target, record.LinkIndexed}
			l.pointing[key] = append(l.pointing[key], f.Node)
		}
		for _, v := range f.values {
			if to, isEdge := v.value.(value.Ref); isEdge {
				key := [2]string{string(to), v.key.field}
				l.pointing[key] = append(l.pointing[key], f.Node)
			}
		}
	}
}

// ReadsLive reports whether any source is live for the reader.
func (r *Reader) ReadsLive() bool { return r.live != nil }

// SourceReads returns the reads that the reader was given, as a decision stores them.
func (r *Reader) SourceReads() (stored []*storedv1.SourceRead) {
	if r.view.reads != nil {
		for _, read := range r.view.reads.all {
			stored = append(stored, read.SourceRead)
		}
	}
	return stored
}

// withAnswered adds to some nodes, which are in order of id, those that an answer gives an edge or an indexed value.
func (r *Reader) withAnswered(nodes []*Node, key [2]string, at value.Instant) []*Node {
	if r.live == nil || len(r.live.pointing[key]) == 0 || !r.Spend(unitsPerNode*len(r.live.pointing[key])) {
		return nodes
	}
	for _, ref := range r.live.pointing[key] {
		nodes = append(nodes, r.nodeAt(value.Ref(ref), at))
	}
	slices.SortFunc(nodes, compareNodes)
	return slices.Compact(nodes)
}

// answeredFactOf returns a fact of one of some reads, or nil.
func answeredFactOf(reads []SourceRead, id factID) *Fact {
	for _, read := range reads {
		for _, a := range read.Answers {
			if a == nil || string(a.Load) != id.load {
				continue
			}
			if i, found := slices.BinarySearchFunc(a.facts, id.seq, func(f answeredFact, seq uint32) int { return cmp.Compare(f.Seq, seq) }); found {
				return new(a.facts[i].datedBy(read.SourceRead))
			}
		}
	}
	return nil
}

// ReadsOf returns a decision's reads with their answers. The decision is the reader's own, or is in the log.
func (r *Reader) ReadsOf(d *storedv1.Decision) []SourceRead {
	if r.live != nil && slices.Equal(r.SourceReads(), d.GetSourceReads()) {
		return r.live.reads
	}
	return r.withAnswers(readsOf(d))
}
