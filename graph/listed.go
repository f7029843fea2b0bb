package graph

import "slices"

// ListedDecisions returns the revisions of the earlier decisions in the lists that the reader remembers having read.
func (r *Reader) ListedDecisions() (revisions []uint64) {
	for _, list := range slices.Concat(r.lists, r.supposedLists) {
		for _, p := range list.All() {
			revisions = append(revisions, p.(*Prior).id.Revision)
		}
	}
	return revisions
}
