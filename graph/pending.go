package graph

import (
	"hash/maphash"
	"slices"

	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A ReadSet is what a reader depended on, absences included. Every view overtakes the zero value.
type ReadSet struct {
	revision uint64
	stripes  []uint32
}

// touches holds the last revision that changed each part of the graph. Parts
// share stripes, which costs no more than a needless second decision.
type touches struct {
	seed    maphash.Seed
	all     uint64
	stripes [factStripes + attemptStripes + priorStripes]uint64

	// A decision that reads very many nodes has every stripe of facts, and any load would overtake it.
	// So the parts that loads have changed since some revision are also kept by their hashes.
	loaded      map[uint32]uint64
	loadedSince uint64
}

const (
	// ofFacts marks a stripe that is given as a hash of its part. Its low bits are the stripe itself.
	ofFacts   = 1 << 31
	maxLoaded = 1 << 16
)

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
		return uint32(sum^maphash.String(t.seed, k.name)) | ofFacts
	default:
		return uint32(sum) | ofFacts
	}
}

func (t *touches) mark(stripe uint32, revision uint64) {
	if stripe&ofFacts != 0 {
		if t.loaded == nil || len(t.loaded) >= maxLoaded {
			t.loaded, t.loadedSince = map[uint32]uint64{}, slices.Max(t.stripes[:factStripes])
		}
		t.loaded[stripe] = max(t.loaded[stripe], revision)
		stripe %= factStripes
	}
	t.stripes[stripe] = max(t.stripes[stripe], revision)
}

// changed reports whether a stripe's part may have changed after a revision.
func (t *touches) changed(stripe uint32, revision uint64) bool {
	if stripe&ofFacts == 0 {
		return t.stripes[stripe] > revision
	}
	return t.stripes[stripe%factStripes] > revision && (revision < t.loadedSince || t.loaded[stripe] > revision)
}

func touchKey(t *storedv1.Touch) key {
	if t.GetEdge() != "" {
		return key{arrivals, t.GetTarget(), t.GetEdge()}
	}
	return key{facts, t.GetTarget(), ""}
}

func (t *touches) add(e *record.Entry) {
	mark := func(k key) { t.mark(t.stripe(k), e.GetRevision()) }
	switch kind := e.GetKind().(type) {
	case *storedv1.Entry_Decision, *storedv1.Entry_Settlement:
		nodes, action, counts := subjectOf(e)
		for _, node := range nodes {
			mark(key{attempts, node, ""})
			if counts {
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

// WithUncommitted returns the view after one more entry, which is not durable yet. Only the
// committer may call it, and only a decision or a settlement has any effect on reads.
func (v View) WithUncommitted(e *record.Entry) View {
	v.graph.touched.add(e)
	v.revision = e.GetRevision()
	if nodes, _, _ := subjectOf(e); len(nodes) > 0 {
		v.pending = append(v.pending, &pending{entry: e})
	}
	return v
}

// ConflictsWith reports whether the view may differ from b's in anything that b
// depended on. Only the committer may call it.
func (v View) ConflictsWith(b ReadSet) bool {
	t := &v.graph.touched
	return b.stripes == nil || t.all > b.revision || slices.ContainsFunc(b.stripes, func(s uint32) bool { return t.changed(s, b.revision) })
}
