package graph

import (
	"iter"
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// allObserved names every ALLOW that only observing gave.
const allObserved = "*"

const (
	// maxVaried is how many observed ALLOWs, or lists of them, are tried in every combination.
	maxVaried = 4
	// maxAlone is how many lists are left out one at a time, where they are too many for that.
	maxAlone = 16
)

// doubts are what a reader has met that a supposition could read otherwise.
type doubts struct {
	stale bool // a value that is no longer fresh
	late  bool // an ALLOW whose permit may have run later than its own time

	// The ALLOWs that only observing gave, and the lists that have one, in the order
	// in which they were met. Each stops growing once more would make no difference.
	observed, observedLists []string
}

func addName(names []string, name string, most int) []string {
	if len(names) >= most || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// metStale notes that something is stale, and reports whether to take it as it was last known.
func (r *Reader) metStale() bool {
	r.doubts.stale = true
	return r.supposing.GetLastKnown()
}

// AnyStale reports whether anything that the reader has read was stale.
func (r *Reader) AnyStale() bool { return r.doubts.stale }

// Suppositions yields each other way in which what the reader has read may really be. It
// takes in what is read meanwhile, since one supposition may lead a rule to further doubts.
func (r *Reader) Suppositions() iter.Seq[*storedv1.Supposition] {
	return func(yield func(*storedv1.Supposition) bool) {
		if r.Evaluator() < 4 || !r.doubts.stale && !r.doubts.late && len(r.doubts.observed) == 0 {
			return
		}
		for without := range r.observedSets {
			for _, s := range []*storedv1.Supposition{{}, {Late: true}, {LastKnown: true}, {Late: true, LastKnown: true}} {
				s.WithoutObserved = without
				plain := !s.GetLate() && !s.GetLastKnown() && len(without) == 0
				needless := s.GetLate() && !r.doubts.late || s.GetLastKnown() && !r.doubts.stale
				if !plain && !needless && !yield(s) {
					return
				}
			}
		}
	}
}

// observedSets yields the sets of observed ALLOWs to leave out: none, all, and then
// each combination of them. Where they are too many, it combines whole lists instead,
// and where those are too many, it yields each alone.
func (r *Reader) observedSets(yield func([]string) bool) {
	if !yield(nil) || len(r.doubts.observed) == 0 || !yield([]string{allObserved}) {
		return
	}
	for _, names := range []*[]string{&r.doubts.observed, &r.doubts.observedLists} {
		for bits := 1; 1 < len(*names) && len(*names) <= maxVaried && bits < 1<<len(*names); bits++ {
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
		if len(*names) <= maxVaried {
			return
		}
	}
	for i := 0; i < len(r.doubts.observedLists); i++ { // it may grow meanwhile
		if !yield([]string{r.doubts.observedLists[i]}) {
			return
		}
	}
}

// Suppose makes the reader answer under a supposition, until the function that it returns
// is called. Nodes from before that must not be read meanwhile. A nil supposition changes nothing.
func (r *Reader) Suppose(s *storedv1.Supposition) (end func()) {
	nodes, index, queries, lists := r.nodes, r.index, r.queries, r.lists
	r.supposing, r.queries, r.lists = s, nil, nil
	if s.GetLastKnown() {
		r.nodes, r.index = nil, nil
	} else {
		r.queries = slices.DeleteFunc(slices.Clone(queries), func(q *Reading) bool { return q.Field == nil }) // searches stay as they are
	}
	return func() {
		if s.GetLastKnown() {
			r.nodes, r.index = nodes, index
		}
		r.supposedLists = append(r.supposedLists, r.lists...)
		r.supposing, r.queries, r.lists = nil, queries, lists
	}
}
