package graph

import (
	"hash/fnv"
	"slices"

	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Basis is what a reader depended on, absences included. Every view overtakes the zero value.
type Basis struct {
	revision uint64
	stripes  []uint16
}

// touches holds the last revision that changed each part of the graph. Parts
// share stripes, which costs no more than a needless second decision.
type touches struct {
	all     uint64
	stripes [1 << 14]uint64
}

func (k key) stripe() uint16 {
	h := fnv.New32a()
	h.Write([]byte(k.target))
	h.Write([]byte(k.name))
	return uint16((h.Sum32() + uint32(k.kind)) % uint32(len(touches{}.stripes)))
}

func touchKey(t *storedv1.Touch) key {
	if t.GetEdge() != "" {
		return key{arrivals, t.GetTarget(), t.GetEdge()}
	}
	return key{facts, t.GetTarget(), ""}
}

func (t *touches) add(e *record.Entry) {
	mark := func(k key) { t.stripes[k.stripe()] = max(t.stripes[k.stripe()], e.GetRevision()) }
	switch d, load := e.GetDecision(), e.GetLoad(); {
	case d != nil:
		if record.Counts(d) {
			for _, node := range d.GetAbout() {
				mark(key{priors, node, d.GetRequest().GetAction()})
			}
		}
	case load != nil && !load.GetTouchesAll() && len(load.GetCovers()) == 0:
		for _, touch := range load.GetTouched() {
			mark(touchKey(touch))
		}
	default:
		t.all = max(t.all, e.GetRevision())
	}
}

// With returns the view after one more entry, which is not durable yet. Only
// the committer may call it, and only a decision has any effect on reads.
func (v View) With(e *record.Entry) View {
	v.graph.touched.add(e)
	v.revision = e.GetRevision()
	if d := e.GetDecision(); record.Counts(d) {
		v.pending = append(v.pending, &counted{entry: e})
	}
	return v
}

// Overtakes reports whether the view may differ from b's in anything that b
// depended on. Only the committer may call it.
func (v View) Overtakes(b Basis) bool {
	t := &v.graph.touched
	return b.stripes == nil || t.all > b.revision || slices.ContainsFunc(b.stripes, func(s uint16) bool { return t.stripes[s] > b.revision })
}
