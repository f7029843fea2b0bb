package history

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Two kinds of decision may or may not belong in a list. One is an ALLOW from before the window, whose permit may
// have been used inside it. The other is an ALLOW that only observing gave: it must count against a cap, and must
// not satisfy a rule such as "was verified before". So a request is evaluated under each supposition about them.

// allObserved is the name, in a supposition, for every ALLOW that only observing gave.
const allObserved = "*"

const (
	// maxCombined is how many observed ALLOWs, or lists of them, are left out in every combination.
	maxCombined = 4
	// maxSingly is how many lists are left out one at a time, where there are more than maxCombined.
	maxSingly = 16
)

// An Uncertainty is what the lists of one decision have met that a supposition could change.
type Uncertainty struct {
	LatePermit bool // an ALLOW whose permit may have been used later than its own time

	// The ids of the ALLOWs that only observing gave, and the names of the lists that have one, in the
	// order in which they were met. Each stops growing once more would make no difference.
	observedIDs, observedLists []string
}

// Any reports whether anything was met.
func (u *Uncertainty) Any() bool { return u.LatePermit || len(u.observedIDs) > 0 }

// ObservedSets yields the sets of observed ALLOWs to leave out: none, all, and then each combination of them.
// Where they are too many, it combines whole lists instead, and where those are too many, it yields each alone.
// Evaluating under one set may meet more observed ALLOWs, so each loop looks at the lengths anew.
func (u *Uncertainty) ObservedSets(yield func([]string) bool) {
	if !yield(nil) || len(u.observedIDs) == 0 || !yield([]string{allObserved}) {
		return
	}
	for _, names := range []*[]string{&u.observedIDs, &u.observedLists} {
		for bits := 1; 1 < len(*names) && len(*names) <= maxCombined && bits < 1<<len(*names); bits++ {
			var set []string
			for i, name := range *names {
				if bits>>i&1 == 1 {
					set = append(set, name)
				}
			}
			if !yield(set) {
				return
			}
		}
		if len(*names) <= maxCombined {
			return
		}
	}
	for i := 0; i < len(u.observedLists); i++ {
		if !yield([]string{u.observedLists[i]}) {
			return
		}
	}
}

// Init starts a list under a supposition, which may be nil. What the list meets is noted in u.
func (l *List) Init(q Query, s *storedv1.Supposition, u *Uncertainty) {
	l.query, l.uncertainty = q, u
	l.filter = filter{kind: q.Kind, action: q.Action}
	l.latePermits = s.GetLate()
	for _, name := range s.GetWithoutObserved() {
		if name == allObserved || name == l.name() {
			l.filter.withoutObserved = true
		} else if revision, isID := record.AssumedRevisionOf(name); isID {
			l.refused = append(l.refused, revision)
		}
	}
}

// name is what a supposition calls the list.
func (l *List) name() string { return string(l.query.Node) + " " + l.query.Action }

// WithObserved returns the list with its observed ALLOWs back in, yet to be loaded. It is nil unless they are all left out.
func (l *List) WithObserved() *List {
	if !l.filter.withoutObserved {
		return nil
	}
	other := l.ForNode(l.query.Node)
	other.filter.withoutObserved = false
	return other
}

// addLatePermits looks at the decisions before the window whose permits may have been used in it. The history must be locked.
func (l *List) addLatePermits() {
	if !l.query.Window.MayHaveLatePermits || len(l.totals.latestStarts) == 0 {
		return
	}
	// The totals have the latest state of each permit, from which the view's may differ.
	rows := l.totals.mayStartSince(l.query.Window.Start, l.first)
	for _, u := range l.totals.updatesAfter(l.query.LastDurable) {
		rows = append(rows, u.row)
	}
	for revision := range l.uncommittedUpdates {
		if i, found := l.totals.find(revision); found {
			rows = append(rows, i)
		}
	}
	slices.Sort(rows)
	for _, i := range slices.Compact(rows) {
		if i >= l.first {
			break
		} else if d := l.rowInView(i); d != nil {
			l.Add(d)
		}
	}
}

// noteObserved notes the list's ALLOWs that only observing gave, the latest first. The history must be locked.
func (l *List) noteObserved() {
	observedRows := l.totals.observed
	if l.filter.withoutObserved || len(observedRows)+len(l.uncommitted)+len(l.uncommittedUpdates)+len(l.extra) == 0 {
		return
	}
	var ids []record.ID
	addIfObserved := func(d *Decision) {
		if d != nil && d.OnlyObserved() && !slices.Contains(ids, d.id) {
			ids = append(ids, d.id)
		}
	}
	for _, d := range l.uncommitted {
		addIfObserved(l.inView(d))
	}
	for _, d := range l.extra {
		addIfObserved(d)
	}
	for revision := range l.uncommittedUpdates {
		if i, found := l.totals.find(revision); found && i < l.end {
			addIfObserved(l.rowInView(i))
		}
	}
	// Past maxCombined it matters only that there are more, so which of them are found does not.
	end, _ := slices.BinarySearch(observedRows, l.end)
	for n := end - 1; n >= 0 && observedRows[n] >= l.first && len(ids) <= maxCombined; n-- {
		addIfObserved(l.rowInView(observedRows[n]))
	}
	slices.SortFunc(ids, func(a, b record.ID) int { return cmp.Compare(b.Revision, a.Revision) })
	for _, id := range ids {
		l.uncertainty.observedIDs = appendOnce(l.uncertainty.observedIDs, id.String(), maxCombined+1)
		l.uncertainty.observedLists = appendOnce(l.uncertainty.observedLists, l.name(), maxSingly)
	}
}

func appendOnce(names []string, name string, maxNames int) []string {
	if len(names) >= maxNames || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
