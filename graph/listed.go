package graph

import "slices"

// Listed returns the revisions of the earlier decisions in the lists that the reader remembers having read.
func (r *Reader) Listed() (revisions []uint64) {
	for _, list := range slices.Concat(r.lists, r.supposedLists) {
		for _, p := range list.All() {
			revisions = append(revisions, p.(*Prior).id.Revision)
		}
	}
	return revisions
}
