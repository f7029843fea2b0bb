package graph

// Listed returns the revisions of the earlier decisions in the lists that the reader remembers having read.
func (r *Reader) Listed() (revisions []uint64) {
	for _, list := range r.lists {
		for _, p := range list.All() {
			revisions = append(revisions, p.(*Prior).id.Revision)
		}
	}
	return revisions
}
