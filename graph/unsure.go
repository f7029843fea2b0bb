package graph

import (
	"cmp"
	"slices"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// This file has the members of a list of earlier decisions that a supposition may add or take
// away: an ALLOW whose permit may have run late, and one that only observing gave.

func (l *PriorList) name() string { return string(l.node) + " " + l.action }

// suppose takes a supposition that may be nil.
func (l *PriorList) suppose(s *storedv1.Supposition) {
	l.late = s.GetLate()
	for _, name := range s.GetWithoutObserved() {
		if name == allObserved || name == l.name() {
			l.enforced = true
		} else if revision, isID := record.RevisionOf(name); isID {
			l.refused = append(l.refused, revision)
		}
	}
}

// asGiven reads the list with its observed ALLOWs too, so that the reader learns of them. A rule
// may come to a cap only once an observed ALLOW is left out, and those under the cap must still count.
func (l *PriorList) asGiven(linkers []Linker) *PriorList {
	given := *l
	given.Reading, given.enforced = &Reading{}, false
	given.open()
	given.relink(linkers)
	given.survey()
	if r := l.reader; slices.Contains(r.lists, l) {
		r.supposedLists = append(r.supposedLists, &given)
	}
	return &given
}

// takeLate looks at the decisions before the window whose permits may have run in it. The tally must be locked.
func (l *PriorList) takeLate() {
	if !l.permits || len(l.roll.permits) == 0 {
		return
	}
	// The roll has the latest word on each permit, from which the view's may differ.
	positions := l.roll.runningSince(nil, l.edge, l.first)
	for _, c := range l.roll.changedAfter(l.upTo) {
		positions = append(positions, c.position)
	}
	for revision := range l.settled {
		if i, found := l.roll.find(revision); found {
			positions = append(positions, i)
		}
	}
	slices.Sort(positions)
	for _, i := range slices.Compact(positions) {
		if i >= l.first {
			break
		} else if p := l.seen(l.roll.rows[i].Prior); p != nil {
			l.others = append(l.others, p)
		}
	}
}

// noteObserved tells the reader of the list's ALLOWs that only observing gave, the latest first. The tally must be locked.
func (l *PriorList) noteObserved() {
	if l.enforced || len(l.roll.observed) == 0 && len(l.pending) == 0 && len(l.settled) == 0 && len(l.others) == 0 {
		return
	}
	var found []record.ID
	note := func(p *Prior) {
		if p != nil && p.onlyObserved() && !slices.Contains(found, p.id) {
			found = append(found, p.id)
		}
	}
	for _, p := range l.pending {
		note(l.seen(p))
	}
	for _, p := range l.others {
		note(p)
	}
	for revision := range l.settled {
		if i, held := l.roll.find(revision); held && i < l.end {
			note(l.seen(l.roll.rows[i].Prior))
		}
	}
	end, _ := slices.BinarySearch(l.roll.observed, l.end)
	for n := end - 1; n >= 0 && l.roll.observed[n] >= l.first && len(found) <= maxVaried; n-- {
		note(l.seen(l.roll.rows[l.roll.observed[n]].Prior))
	}
	// Past maxVaried it matters only that there are more, so which of them were found does not.
	slices.SortFunc(found, func(a, b record.ID) int { return cmp.Compare(b.Revision, a.Revision) })
	doubts := &l.reader.doubts
	for _, id := range found {
		doubts.observed = addName(doubts.observed, id.String(), maxVaried+1)
		doubts.observedLists = addName(doubts.observedLists, l.name(), maxAlone)
	}
}
