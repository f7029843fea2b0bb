// Package history answers "which earlier decisions are about this node, and what do they add up to?". That is what a cap
// asks, through the rule functions prior, completed and attempts. Recording what a decision read is left to package graph.
//
// An [Index] caches the recent events of each node: decisions, and their outcomes. Running totals over those
// make a count or a sum take logarithmic time. A [List] is one query on them, as one view sees it.
// It keeps the ALLOWs that change one field in the same way; what their changes come to is left to package graph.
package history

import (
	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// An Index finds the earlier decisions on any node, in a cache or else in the store.
type Index struct {
	Store store.Store
	Cache *cache.Cache
	// Revision is that of the last entry that was applied. The cache's lock guards it.
	Revision uint64
	latest   value.Instant // that entry's time
	// FutureDecisions says that a decision may be dated after its entry, so that no window bounds what must be fetched.
	FutureDecisions bool
	// Live is, for the index of a replay, the one that serves today's requests. Its cache may be read, and is never changed.
	Live *Index

	// The cache's lock guards these; see packed.go.
	unpacked []cache.Key // oldest first; some may have left the cache
	measures []Measure   // those that packed histories name by their places; it only grows
	packing  []byte      // reusable memory
}

// Apply hands a durable entry to the cached histories of its nodes. The cache must be locked.
func (x *Index) Apply(e *record.Entry) {
	x.latest = value.Instant(e.GetTime())
	var v event
	ForEachKey(e, func(k cache.Key) {
		h := x.cached(k)
		if h == nil {
			return
		} else if v == (event{}) {
			v = newEvent(e)
		}
		h.inbox = append(h.inbox, v)
		x.Cache.Grow(h.item, v.size())
	})
}

// ForEachKey calls visit with the key of each history that an entry changes.
func ForEachKey(e *record.Entry, visit func(cache.Key)) {
	nodes, action, changesAllows := affectedBy(e)
	for _, node := range nodes {
		visit(cache.Key{Kind: cache.Attempts, Target: node})
		if changesAllows {
			visit(cache.Key{Kind: cache.Allows, Target: node, Name: action})
		}
	}
	for _, f := range record.FieldsChangedIn(e.Entry) {
		visit(cache.Key{Kind: cache.Changes, Target: f.GetTarget(), Name: f.GetName()})
	}
}

// historyOf returns the cached history of a key. A new one is empty, and is filled as it is read.
// Of one that is packed it returns a copy that is in no cache, if that is enough for the caller.
func (x *Index) historyOf(k cache.Key, isEnough func(*historyCache) bool) *historyCache {
	x.Cache.Lock()
	defer x.Cache.Unlock()
	x.packOldest()
	var h *historyCache
	if it := x.Cache.Get(k); it != nil {
		h = it.Value.(*historyCache)
	} else if packed, isPacked := x.Cache.GetPacked(k); !isPacked {
		h = &historyCache{
			index: x, totals: &decisionTotals{}, upTo: x.Revision, reach: reach{x.Revision, value.Forever, value.Forever},
			keepsDecisions: x.Live != nil, // a replay reads many views at once
		}
		x.add(k, h)
	} else if h = x.unpack(packed); !isEnough(h) {
		x.add(k, h)
	}
	h.reads++
	return h
}

// peekComplete returns a history if it is cached from its start, or nil. A long one is
// not worth sharing with a replay, since an old view must undo each later outcome in it.
func (x *Index) peekComplete(k cache.Key) *historyCache {
	const maxEvents = 64
	var h *historyCache
	x.Cache.Lock()
	if it := x.Cache.Peek(k); it != nil {
		h = it.Value.(*historyCache)
	} else if packed, isPacked := x.Cache.PeekPacked(k); isPacked {
		h = x.unpack(packed)
	}
	x.Cache.Unlock()
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.readWithoutWindow || h.decidedFrom != value.Always || len(h.events) > maxEvents {
		return nil
	}
	return h
}
