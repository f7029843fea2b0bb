package graph

import (
	"hash/maphash"
	"slices"

	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Basis is what a reader depended on, absences included. Every view overtakes the zero value.
type Basis struct {
	revision uint64
	stripes  []uint32
}

// touches holds the last revision that changed each part of the graph. Parts
// share stripes, which costs no more than a needless second decision.
type touches struct {
	seed    maphash.Seed
	all     uint64
	stripes [factStripes + attemptStripes + priorStripes]uint64
}

// Each kind has stripes of its own, since decisions mark thousands while others wait their turn, and read few of those.
const (
	factStripes    = 1 << 13
	attemptStripes = 1 << 16
	priorStripes   = 1 << 18
)

// stripe returns a key's stripe. Any goroutine may call it.
func (t *touches) stripe(k key) uint32 {
	switch sum := maphash.String(t.seed, k.target); k.kind {
	case priors:
		return factStripes + attemptStripes + uint32(sum^maphash.String(t.seed, k.name))%priorStripes
	case attempts:
		return factStripes + uint32(sum)%attemptStripes
	case arrivals:
		return uint32(sum^maphash.String(t.seed, k.name)) % factStripes
	default:
		return uint32(sum) % factStripes
	}
}

func touchKey(t *storedv1.Touch) key {
	if t.GetEdge() != "" {
		return key{arrivals, t.GetTarget(), t.GetEdge()}
	}
	return key{facts, t.GetTarget(), ""}
}

func (t *touches) add(e *record.Entry) {
	mark := func(k key) {
		last := &t.stripes[t.stripe(k)]
		*last = max(*last, e.GetRevision())
	}
	switch kind := e.GetKind().(type) {
	case *storedv1.Entry_Decision, *storedv1.Entry_Settlement:
		nodes, action, counts := subjectOf(e)
		for _, node := range nodes {
			if mark(key{attempts, node, ""}); counts {
				mark(key{priors, node, action})
			}
		}
		return
	case *storedv1.Entry_Token, *storedv1.Entry_Revocation, *storedv1.Entry_Switch, *storedv1.Entry_Issuer,
		*storedv1.Entry_Webhook, *storedv1.Entry_Key, *storedv1.Entry_Rotation, *storedv1.Entry_Vote:
		return // no reader sees them
	case *storedv1.Entry_Load:
		if load := kind.Load; !load.GetTouchesAll() && len(load.GetCovers()) == 0 && len(load.GetNewest()) == 0 {
			for _, touch := range load.GetTouched() {
				mark(touchKey(touch))
			}
			return
		}
	}
	t.all = max(t.all, e.GetRevision())
}

// A pending is an attempt or a settlement in the batch that the committer is building.
type pending struct {
	entry *record.Entry
	event // once a reader has needed it
}

// With returns the view after one more entry, which is not durable yet. Only the
// committer may call it, and only a decision or a settlement has any effect on reads.
func (v View) With(e *record.Entry) View {
	v.graph.touched.add(e)
	v.revision = e.GetRevision()
	if nodes, _, _ := subjectOf(e); len(nodes) > 0 {
		v.pending = append(v.pending, &pending{entry: e})
	}
	return v
}

// Overtakes reports whether the view may differ from b's in anything that b
// depended on. Only the committer may call it.
func (v View) Overtakes(b Basis) bool {
	t := &v.graph.touched
	return b.stripes == nil || t.all > b.revision || slices.ContainsFunc(b.stripes, func(s uint32) bool { return t.stripes[s] > b.revision })
}
