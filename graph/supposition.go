package graph

import (
	"iter"
	"slices"

	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A supposition is a what-if: another state that things may really be in, where the log cannot tell. It has up to three parts:
//
//   - LastKnown: stale values are still what they last were, rather than unknown.
//   - Late: each ALLOW's action ran as late as its permit allows, rather than at once.
//   - WithoutObserved: some ALLOWs that only observing gave were refused.

// noteStaleAndUseLastKnown notes that something stale was read, and reports whether the supposition takes it as it was last known.
func (r *Reader) noteStaleAndUseLastKnown() bool {
	r.sawStale = true
	r.noteHeartbeatMatters()
	return r.supposition.GetLastKnown()
}

// AnyStale reports whether the reader has met anything of which it has only the last known state.
func (r *Reader) AnyStale() bool { return r.sawStale }

// Suppositions yields each supposition that could change something that the reader has read. It takes
// in what is read meanwhile, since under one supposition a rule may go on to read other uncertain things.
func (r *Reader) Suppositions() iter.Seq[*storedv1.Supposition] {
	return func(yield func(*storedv1.Supposition) bool) {
		if r.ReplaysFirstRelease() || !r.sawStale && !r.uncertainty.Any() {
			return
		}
		for observed := range r.uncertainty.ObservedSets {
			for _, s := range []*storedv1.Supposition{{}, {Late: true}, {LastKnown: true}, {Late: true, LastKnown: true}} {
				s.WithoutObserved = observed
				supposesNothing := !s.GetLate() && !s.GetLastKnown() && len(observed) == 0
				needless := s.GetLate() && !r.uncertainty.LatePermit || s.GetLastKnown() && !r.sawStale
				if !supposesNothing && !needless && !yield(s) {
					return
				}
			}
		}
	}
}

// Suppose makes the reader answer under a supposition, until stop is called. Nodes
// from before must not be read meanwhile. A nil supposition changes nothing.
func (r *Reader) Suppose(s *storedv1.Supposition) (stop func()) {
	nodes, nodeIndex, queries, priorLists := r.nodes, r.nodeIndex, r.queries, r.priorLists
	r.supposition = s
	r.queries, r.priorLists = nil, nil
	if s.GetLastKnown() { // any fact may read otherwise
		r.nodes, r.nodeIndex = nil, nil
	} else { // only earlier decisions may, so searches stay as they are
		r.queries = slices.DeleteFunc(slices.Clone(queries), func(q *Reading) bool { return q.Field == nil })
	}
	return func() {
		if s.GetLastKnown() {
			r.nodes, r.nodeIndex = nodes, nodeIndex
		}
		r.supposedLists = append(r.supposedLists, r.priorLists...)
		r.supposition = nil
		r.queries, r.priorLists = queries, priorLists
	}
}

// lastKnown returns the supposition that stale values are still what they last were.
func lastKnown() *storedv1.Supposition { return &storedv1.Supposition{LastKnown: true} }
