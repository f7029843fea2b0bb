package graph

import "github.com/precept-graph/precept/graph/value"

// Unchanged reports whether the sources say the same of a node's properties, and of
// the edges from it, as they did at an earlier revision and time. It adds no reading.
func (r *Reader) Unchanged(node value.Ref, revision uint64, then value.Instant) bool {
	earlier := r.view.At(revision).Reader(r.ctx, then)
	defer earlier.Release()
	earlier.evaluator = r.evaluator
	is, was := r.Node(node), earlier.Node(node)
	if was.facts = is.dossier(); is.Type == nil {
		return true
	}
	same := true
	for i, slot := range is.dossier().slots {
		if f := is.Type.Fields[slot.field]; same && f != nil {
			one := is.dossier().slots[i : i+1]
			same = was.says(f, one) == is.says(f, one)
		}
	}
	if r.err == nil {
		r.err = earlier.err
	}
	return same
}
