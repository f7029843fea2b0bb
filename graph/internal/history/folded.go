package history

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/graph/internal/totals"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Most caps only count or sum all of a node's ALLOWs. A history that is read in no other way folds its older events into
// those totals, and so stays one size however many there are. Anything else needs the decisions themselves: a loop, a window,
// an earlier view, or a late report that one of them failed. The history then fetches them again, and keeps them from then on.

// idsInTrace is how many of a list's last decisions a trace names.
const idsInTrace = 3

// foldedAllows is what a history keeps of all its events up to some revision. It is never modified.
type foldedAllows struct {
	through     uint64 // the revision of the last event
	count       int    // of the ALLOWs that still count
	lastIDs     [idsInTrace]record.ID
	hasReleased bool // some ALLOW no longer counts, and would again if it were reported done

	measures []Measure
	sums     []totals.Sum // one for each measure
}

// size estimates the bytes. f may be nil.
func (f *foldedAllows) size() int {
	if f == nil {
		return 0
	}
	return 128 + 96*len(f.sums)
}

// holds reports whether the decision at a revision is among the folded ones. f may be nil.
func (f *foldedAllows) holds(revision uint64) bool { return f != nil && revision <= f.through }

// isChangedBy reports whether an update could change which of the folded ALLOWs count. f may be nil.
func (f *foldedAllows) isChangedBy(u *update) bool {
	isDone := u.report.Status == storedv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED
	return f.holds(u.allow) && (record.ReleasesAllow(u.report.Status) || isDone && f.hasReleased || u.trueVerdict != 0)
}

func (f *foldedAllows) isChangedByAny(events []event) bool {
	return slices.ContainsFunc(events, func(v event) bool { return v.update != nil && f.isChangedBy(v.update) })
}

// addTo adds the folded ALLOWs' measure to s. It must be one that they were summed by, or else only count.
func (f *foldedAllows) addTo(s totals.Sum, m Measure) totals.Sum {
	if m == (Measure{}) {
		return s.PlusCount(f.count)
	}
	return s.PlusSum(f.sums[slices.Index(f.measures, m)])
}

// with returns the totals with some later events. It returns nil if one is an ALLOW that only observing gave. f may be nil.
func (f *foldedAllows) with(events []event, measures []Measure) *foldedAllows {
	next := &foldedAllows{}
	if f != nil {
		*next = *f
	}
	next.through, next.measures, next.sums = events[len(events)-1].revision, measures, make([]totals.Sum, len(measures))
	for i := 0; f != nil && i < len(measures); i++ {
		next.sums[i] = slices.Clone(f.sums[i])
	}
	for _, d := range latestStates(make([]*Decision, 0, 4), events) {
		if d.OnlyObserved() {
			return nil
		} else if record.ReleasesAllow(d.Report().Status) {
			next.hasReleased = true
			continue
		}
		next.count++
		copy(next.lastIDs[:], next.lastIDs[1:])
		next.lastIDs[idsInTrace-1] = d.id
		for i := range measures {
			next.sums[i] = next.sums[i].Plus(totals.Of(measures[i].amountOf(d, (*Decision).argsOnce)))
		}
	}
	return next
}

// latestStates appends the decisions among some events, each as the updates among them leave it.
func latestStates(decisions []*Decision, events []event) []*Decision {
	byRevision := func(d *Decision, revision uint64) int { return cmp.Compare(d.id.Revision, revision) }
	for _, v := range events {
		if v.update == nil {
			decisions = append(decisions, v.decision)
		} else if i, found := slices.BinarySearchFunc(decisions, v.update.allow, byRevision); found {
			decisions[i] = decisions[i].after(v.update)
		}
	}
	return decisions
}

// mayFold reports whether the history has all its events, and no reader has needed more than their totals.
func (h *historyCache) mayFold() bool {
	return !h.keepsDecisions && h.wasCounted && (h.decidedFrom == value.Always || h.totals.folded != nil)
}

// fold folds the events that every reader has seen by now, once they are the greater part. It reports whether it did.
// revision is that of the reader at hand, and latest the time of the log's last entry.
func (h *historyCache) fold(revision uint64, latest value.Instant) bool {
	isRecent := func(v event) bool { return v.revision > revision || v.time > latest.Add(-margin) }
	if !h.mayFold() || len(h.events) == 0 || isRecent(h.events[len(h.events)/2]) {
		return false
	}
	n := len(h.events) / 2
	for n < len(h.events) && !isRecent(h.events[n]) {
		n++
	}
	folded := h.totals.folded.with(h.events[:n], h.measures)
	if folded == nil || folded.isChangedByAny(h.events[n:]) {
		h.keepsDecisions = true
		return false
	}
	h.dropOldest(n, folded)
	return true
}

// unfold drops the folded totals, so that the next read fetches their decisions again.
func (h *historyCache) unfold() {
	if h.totals.folded != nil {
		h.rebuild(h.events, nil)
	}
}

// sumBy has the history keep the sum of a measure from now on. It forgets those of other schemas.
func (h *historyCache) sumBy(m Measure) {
	switch {
	case slices.Contains(h.measures, m):
		return
	case m.cost: // which any report may change
		h.keepsDecisions = true
	}
	others := slices.DeleteFunc(slices.Clone(h.measures), func(other Measure) bool { return other.schema != m.schema })
	h.measures = append(others, m)
	h.unfold()
}

// takesFolded reports whether a list can do with some folded totals, which may be nil, in place of their decisions.
func (l *List) takesFolded(f *foldedAllows) bool {
	q := &l.query
	if q.Kind != CountedAllows || q.Action == AnyAction || q.Window.Length > 0 || l.needsDecisions {
		return false
	} else if f == nil {
		return true
	}
	for _, updates := range l.uncommittedUpdates {
		if slices.ContainsFunc(updates, f.isChangedBy) {
			return false
		}
	}
	return f.through <= q.LastDurable && !slices.ContainsFunc(q.Excluded, f.holds)
}
