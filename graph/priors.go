package graph

import (
	"maps"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/value"
)

// These are the names by which rules know the parts of internal/history, which keeps the earlier decisions.
type (
	// A Prior is an earlier decision, with what had become of it at some revision.
	Prior = history.Decision
	// A HistoryKind says which earlier decisions a list has.
	HistoryKind = history.Kind
	// A Measure is an amount that each decision has, and that can be summed over a list.
	Measure = history.Measure
)

// The kinds of list, and the name that stands for all actions.
const (
	CountedAllows   = history.CountedAllows   // those that no outcome says failed, were undone or never ran
	CompletedAllows = history.CompletedAllows // those that were reported done
	AllAttempts     = history.AllAttempts     // every verdict
	AnyAction       = history.AnyAction
)

// The errors of reading a [Prior], and the makers of a [Measure].
var (
	ErrInvalidArgs = history.ErrInvalidArgs
	ErrNoCost      = history.ErrNoCost
	CostMeasure    = history.CostMeasure
	ArgMeasure     = history.ArgMeasure
)

// A PriorList is a list of earlier decisions as one reader sees it. Its length
// and its sums take logarithmic time, and only [PriorList.All] loops over it.
type PriorList struct {
	Reading *Reading

	reader       *Reader
	list         history.List
	withObserved *PriorList // where a supposition leaves out all its observed ALLOWs, the list with them
}

// Priors reads the decisions on an action that are linked to a node, or would have been under today's schema. A window
// above zero leaves out those that are older than that. One dated after the reader's time counts, so no clock can hide it.
func (r *Reader) Priors(kind HistoryKind, node value.Ref, action string, window time.Duration, relinkers ...Relinker) *PriorList {
	within, text := history.Window{Start: value.Always}, ")"
	if window > 0 {
		within = history.Window{Start: r.now.Add(-window), Length: window, MayHaveLatePermits: kind != AllAttempts && !r.ReplaysFirstRelease()}
		text = ", " + window.String() + ")"
		if kind == CountedAllows && (r.shortestWindow == 0 || window < r.shortestWindow) {
			r.shortestWindow = window
		}
	}
	text = string(kind) + "(" + string(node) + ", " + action + text
	if i := slices.IndexFunc(r.priorLists, func(l *PriorList) bool { return l.Reading.query == text }); i >= 0 {
		return r.priorLists[i]
	}

	l := r.arena.priorLists.New()
	l.Reading = r.newQuery(text)
	isCached := r.findQuery(text) != nil // only a reader's first few queries are
	if isCached {
		r.priorLists = append(r.priorLists, l)
	}
	query := history.Query{
		Kind: kind, Node: node, Action: action, Window: within, Excluded: r.excluded,
		LastDurable: r.view.lastDurableDecision(), Uncommitted: r.view.uncommitted,
		UseLiveCache: r.view.graph.live != nil && r.schema == r.view.Definitions().Schema,
	}
	l.list.Init(query, r.supposition, &r.uncertainty)
	if other := l.list.WithObserved(); other != nil {
		// Read the list with its observed ALLOWs too, so that the reader learns of them. Take the rule `size(a) > 0 || size(b) < 3`:
		// it reads b only once a's observed ALLOWs are left out, and b's own must then be tried as well.
		l.withObserved = &PriorList{Reading: &Reading{}, list: *other}
		r.readPriors(l.withObserved, relinkers)
		if isCached {
			r.supposedLists = append(r.supposedLists, l.withObserved)
		}
	}
	r.readPriors(l, relinkers)
	return l
}

func (r *Reader) readPriors(l *PriorList, relinkers []Relinker) {
	l.reader = r
	r.loadHistory(&l.list)
	for _, relinker := range relinkers {
		r.addUnlinked(l, relinker)
	}
	l.Reading.result = l.list.Finish()
}

func (r *Reader) loadHistory(l *history.List) {
	r.addToReadSet(l.Key())
	r.loadInto(l, func() error { return l.Load(r.ctx, &r.view.graph.history) })
}

// loadInto runs one of a list's loads, unless the reader has failed. If it then has, the list is left empty.
func (r *Reader) loadInto(l *history.List, load func() error) {
	if r.err == nil {
		r.err = load()
	}
	if r.err != nil {
		l.SetEmpty()
	}
}

// Len returns the number of decisions.
func (l *PriorList) Len() int { return l.list.Len() }

// Subtotals returns a few values that add up, in any order, to the sum of a measure over the list.
// It reports false where that takes a loop: one of the decisions has no such amount, or one with too many digits for 64 bits.
func (l *PriorList) Subtotals(m Measure) ([]any, bool) {
	l.reader.loadInto(&l.list, func() error { return l.list.LoadMeasure(l.reader.ctx, m) })
	return l.list.Subtotals(m)
}

// All returns each [*Prior] in the order of the log, and keeps them as the reading's value.
func (l *PriorList) All() []any {
	if all, made := l.Reading.Value.([]any); made {
		return all
	} else if l.withObserved != nil && l.list.Query().Kind == AllAttempts {
		l.withObserved.All() // which tells the reader of the observed ones
	}
	l.reader.loadInto(&l.list, func() error { return l.list.LoadDecisions(l.reader.ctx) })
	all := l.list.All()
	l.Reading.Value = all
	return all
}

// TimeOf returns when an earlier decision was made or, under the supposition of late permits, when its action may have started.
func (r *Reader) TimeOf(p *Prior) value.Instant {
	latest := min(p.LatestStart(), r.now)
	if latest <= p.Time {
		return p.Time
	}
	r.uncertainty.LatePermit = true
	if r.supposition.GetLate() {
		return latest
	}
	return p.Time
}

// ExcludeDecisions hides the decisions at some revisions from the lists that the reader has not yet read.
func (r *Reader) ExcludeDecisions(revisions ...uint64) { r.excluded = append(r.excluded, revisions...) }

// ShortestWindow returns the shortest window within which the reader has counted ALLOWs, or zero. A permit must not outlast it.
func (r *Reader) ShortestWindow() time.Duration { return r.shortestWindow }

// WithoutChangingShortestWindow runs read, whose readings are recorded like any other, but do not change [Reader.ShortestWindow].
func (r *Reader) WithoutChangingShortestWindow(read func()) {
	window := r.shortestWindow
	read()
	r.shortestWindow = window
}

// ListedDecisions returns the revisions of the earlier decisions in the lists that the reader has read,
// as far as it has kept them: see [Reader.newQuery]. It has those with unbooked changes to what it read too.
func (r *Reader) ListedDecisions() (revisions []uint64) {
	for _, list := range slices.Concat(r.priorLists, r.supposedLists) {
		for _, p := range list.All() {
			revisions = append(revisions, p.(*Prior).Revision())
		}
	}
	for _, reading := range r.changedReadings {
		revisions = slices.AppendSeq(revisions, maps.Keys(reading.changed.states()))
	}
	return append(revisions, r.unplacedRead...)
}
