package graph

import (
	"hash/maphash"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Decisions are made in parallel, with optimistic concurrency control. Each reader notes the parts of the graph that it
// read. Under the log's lock, the committer checks whether a later entry changed any of them, and if so decides again.

// A ReadSet is the parts of the graph that a reader depended on, those that it found empty included.
// A part is, for example, one node's facts, or the ALLOWs of one action on one node.
// The zero value conflicts with every view.
type ReadSet struct {
	revision uint64   // of the reader's view
	parts    []uint32 // see [changeTracker.hash]
}

// ReadSet returns what the reader has depended on so far.
func (r *Reader) ReadSet() ReadSet {
	return ReadSet{r.view.revision, append(make([]uint32, 0, len(r.readParts)), r.readParts...)}
}

// EmptyReadSet returns one that conflicts only with an entry that may change any part, such as a pack or an erasure.
func (v View) EmptyReadSet() ReadSet { return ReadSet{v.revision, []uint32{}} }

func (r *Reader) addToReadSet(k cache.Key) {
	r.readParts = append(r.readParts, r.view.graph.changes.hash(k))
}

// ConflictsWith reports whether anything in a read set may have changed between its view and this one.
// Only the committer may call it.
func (v View) ConflictsWith(reads ReadSet) bool {
	changes := &v.graph.changes
	return reads.parts == nil || changes.everything > reads.revision ||
		slices.ContainsFunc(reads.parts, func(part uint32) bool { return changes.changedAfter(part, reads.revision) })
}

// A changeTracker holds the last revision that changed each part of the graph. Parts are hashed into buckets,
// and a collision costs no more than a needless second decision. Only the committer may use it, apart from its hash.
type changeTracker struct {
	seed       maphash.Seed
	everything uint64 // the last revision that may have changed any part, as a pack does
	buckets    [factBuckets + attemptBuckets + allowBuckets]uint64

	// A read set of very many nodes touches every bucket of facts, and any load would conflict with it.
	// So the facts that loads have changed since some revision are also kept by their full hashes.
	recentFacts      map[uint32]uint64
	recentFactsSince uint64

	ownHeartbeat tlog.Hash // of the last heartbeat that this process wrote
}

// Each kind of part has its own buckets. Lists of earlier decisions need far more than facts do: thousands of
// them change while one decision waits for the committer, and it should seldom collide with any.
const (
	factBuckets    = 1 << 13
	attemptBuckets = 1 << 16
	allowBuckets   = 1 << 18

	isFactHash     = 1 << 31 // a bit that marks the full hash of some facts; its low bits are the bucket
	maxRecentFacts = 1 << 16
)

// hash returns the number that stands for a part: its bucket or, for facts, its full hash.
func (t *changeTracker) hash(k cache.Key) uint32 {
	sum := maphash.String(t.seed, k.Target)
	switch k.Kind {
	case cache.Allows, cache.Changes:
		return factBuckets + attemptBuckets + uint32(sum^maphash.String(t.seed, k.Name))%allowBuckets
	case cache.Attempts:
		return factBuckets + uint32(sum)%attemptBuckets
	case cache.ReverseIndex:
		return uint32(sum^maphash.String(t.seed, k.Name)) | isFactHash
	default:
		return uint32(sum) | isFactHash
	}
}

func (t *changeTracker) markChanged(k cache.Key, revision uint64) {
	part := t.hash(k)
	if part&isFactHash != 0 {
		if t.recentFacts == nil || len(t.recentFacts) >= maxRecentFacts {
			t.recentFacts, t.recentFactsSince = map[uint32]uint64{}, slices.Max(t.buckets[:factBuckets])
		}
		t.recentFacts[part] = max(t.recentFacts[part], revision)
		part %= factBuckets
	}
	t.buckets[part] = max(t.buckets[part], revision)
}

// changedAfter reports whether a part may have changed after a revision.
func (t *changeTracker) changedAfter(part uint32, revision uint64) bool {
	if part&isFactHash == 0 {
		return t.buckets[part] > revision
	}
	return t.buckets[part%factBuckets] > revision && (revision < t.recentFactsSince || t.recentFacts[part] > revision)
}

// addOwn takes in an entry that this process is writing.
func (t *changeTracker) addOwn(e *record.Entry) {
	if record.IsHeartbeat(e.GetLoad()) {
		t.ownHeartbeat = e.Hash
	}
	t.add(e)
}

// addDurable takes in an entry that is in the log.
//
// A heartbeat of this process is acknowledged only once the head has it. So a decision that lacks one began before that, and may
// count as the earlier of the two. Another replica's may have been acknowledged before the decision began, so it
// conflicts with those that it could change: the ones that found something stale or not covered, or read a change.
func (t *changeTracker) addDurable(e *record.Entry) {
	if record.IsHeartbeat(e.GetLoad()) && e.Hash != t.ownHeartbeat {
		t.markChanged(cache.Key{Kind: cache.Heartbeat}, e.GetRevision())
	}
	t.add(e)
}

// add marks the parts that an entry changes. One of a kind that it does not know changes everything.
func (t *changeTracker) add(e *record.Entry) {
	switch kind := e.GetKind().(type) {
	case *storedv1.Entry_Decision, *storedv1.Entry_Settlement:
		history.ForEachKey(e, func(k cache.Key) { t.markChanged(k, e.GetRevision()) })
		return
	case *storedv1.Entry_Token, *storedv1.Entry_Revocation, *storedv1.Entry_Switch, *storedv1.Entry_Issuer,
		*storedv1.Entry_Webhook, *storedv1.Entry_Key, *storedv1.Entry_Rotation, *storedv1.Entry_Vote, *storedv1.Entry_Options, *storedv1.Entry_Look:
		return // no reader sees them
	case *storedv1.Entry_Load:
		load := kind.Load
		isAboutSources := len(load.GetCovers())+len(load.GetLatestAsOf()) > 0
		if !load.GetTouchesTooManyToList() && (!isAboutSources || record.IsHeartbeat(load)) { // see [View.HeartbeatsSeen]
			for _, touched := range load.GetTouched() {
				t.markChanged(touchedKey(touched), e.GetRevision())
			}
			return
		}
	}
	t.everything = max(t.everything, e.GetRevision())
}

// touchedKey returns the part that a load says it has changed.
func touchedKey(t *storedv1.Touch) cache.Key {
	if t.GetEdge() != "" {
		return cache.Key{Kind: cache.ReverseIndex, Target: t.GetTarget(), Name: t.GetEdge()}
	}
	return cache.Key{Kind: cache.Facts, Target: t.GetTarget()}
}
