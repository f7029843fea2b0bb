package audit

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/internal/logread"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func describeSourceReads(reads []graph.SourceRead) (all []*preceptv1.SourceRead) {
	for _, read := range reads {
		out := &preceptv1.SourceRead{Source: read.GetSource(), BeganAt: timestampOf(value.Instant(read.GetBeganAt())), Failure: read.GetFailure()}
		for _, a := range read.Answers {
			if a != nil {
				out.Queries = append(out.Queries, &preceptv1.SourceQuery{Read: a.Read, Node: a.Node(), Query: a.Query()})
			}
		}
		all = append(all, out)
	}
	return all
}

func fieldsAndExistence(n *schema.Node) []*schema.Field {
	return append(slices.Collect(maps.Values(n.Fields)), n.Existence)
}

// liveSourcesOf returns the sources from which a view reads some of a type's fields live.
func liveSourcesOf(view graph.View, n *schema.Node) (names []string) {
	sources := view.LiveSources()
	if sources == nil || n == nil {
		return nil
	}
	for _, source := range sources.GetSources() {
		if slices.ContainsFunc(fieldsAndExistence(n), func(f *schema.Field) bool { return sources.IsLive(source.GetName(), n, f) }) {
			names = append(names, source.GetName())
		}
	}
	return names
}

// loadedFields returns the qualified names of the fields for which a source's loads count, and whether a view reads it live.
func loadedFields(view graph.View, source string) (names map[string]bool, isLive bool) {
	sources, s := view.LiveSources(), view.Definitions().Schema
	isLive = sources != nil && slices.ContainsFunc(sources.GetSources(), func(l *storedv1.LiveSource) bool { return l.GetName() == source })
	names = map[string]bool{}
	for _, n := range s.Nodes {
		for _, f := range fieldsAndExistence(n) {
			if f.Feeder(source) != nil && (!isLive || !sources.IsLive(source, n, f)) {
				names[f.QualifiedName] = true
			}
		}
	}
	return names, isLive
}

// withLastRead returns a view with the reads of [Auditor.lastReadOf], if there is such a decision.
func (a *Auditor) withLastRead(ctx context.Context, view graph.View, node string) (graph.View, *preceptv1.LastRead, error) {
	e, err := a.lastReadOf(ctx, view, node)
	if err != nil || e == nil {
		return view, nil, err
	}
	began := value.Forever
	for _, read := range e.GetDecision().GetSourceReads() {
		began = min(began, value.Instant(read.GetBeganAt()))
	}
	return view.WithReadsOf(e), &preceptv1.LastRead{DecisionId: e.ID(), At: timestampOf(began)}, nil
}

// lastReadOf returns the latest decision of a view that is known to have read a node live, or nil. Decisions are
// linked only to the nodes that they are about, so of the others it finds the one that first got the node's latest answer.
func (a *Auditor) lastReadOf(ctx context.Context, view graph.View, node string) (*record.Entry, error) {
	about, err := a.lastDecisionAboutThatRead(ctx, view.Revision(), node)
	if err != nil {
		return nil, err
	}
	load, revision, err := a.lastAnswerNaming(ctx, view.Revision(), node)
	if err != nil || load == nil || about != nil && about.GetRevision() > revision {
		return about, err
	}
	const maxAnswers = 10_000 // a decision follows its new answers directly
	for e, err := range record.ScanSummaries(ctx, a.Store, revision+1, min(view.Revision(), revision+maxAnswers)) {
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(answersOf(e), func(other []byte) bool { return bytes.Equal(other, load) }) {
			return e, nil
		}
	}
	return about, nil
}

// maxReadsSearched is how many decisions, and how many facts of answers, are tried for a node's last read.
const maxReadsSearched = 200

func (a *Auditor) lastDecisionAboutThatRead(ctx context.Context, upTo uint64, node string) (*record.Entry, error) {
	latest := store.Range{To: record.Order(upTo + 1), Reverse: true, Limit: maxReadsSearched}
	for e, err := range record.LinkedSummaries(ctx, a.Store, record.LinkAbout, record.NodeTarget(node), latest) {
		if err != nil {
			return nil, err
		}
		answers, err := a.Graph.StoredAnswers(ctx, answersOf(e)...)
		if err != nil || slices.ContainsFunc(answers, func(answer *graph.Answer) bool { return answer != nil && answer.Node() == node }) {
			return e, err
		}
	}
	return nil, nil
}

func answersOf(e *record.Entry) (loads [][]byte) {
	for _, read := range e.GetDecision().GetSourceReads() {
		loads = append(loads, read.GetAnswers()...)
	}
	return loads
}

// lastAnswerNaming returns the load of the last answer up to a revision that names a node, or nil.
func (a *Auditor) lastAnswerNaming(ctx context.Context, upTo uint64, node string) (load []byte, revision uint64, _ error) {
	recs, err := logread.Collect(a.Store.Linked(ctx, record.LinkAnswered, record.NodeTarget(node), store.Range{Reverse: true, Limit: maxReadsSearched}))
	if err != nil || len(recs) == 0 {
		return nil, 0, err
	}
	loads := map[string][]byte{} // by the key of its commit
	for _, rec := range recs {
		var f storedv1.Fact
		if err := record.Decode(rec, &f); err != nil {
			return nil, 0, err
		}
		loads[record.CommitKey(f.GetLoad())] = f.GetLoad()
	}
	commits, err := logread.Pointers(ctx, a.Store, slices.Collect(maps.Keys(loads))...)
	for key, at := range commits {
		if revision < at && at <= upTo {
			load, revision = loads[key], at
		}
	}
	return load, revision, err
}

// isNamedByAnswer reports whether a live source's answer has ever named a node.
func (a *Auditor) isNamedByAnswer(ctx context.Context, node string) (bool, error) {
	recs, err := logread.Collect(a.Store.Linked(ctx, record.LinkAnswered, record.NodeTarget(node), store.Range{Limit: 1}))
	return len(recs) > 0, err
}
