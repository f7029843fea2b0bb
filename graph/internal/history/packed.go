package history

import (
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/internal/totals"
	"github.com/precept-graph/precept/graph/value"
)

// Most histories are empty, or can be folded whole. As objects they would be most of the garbage collector's work.
// So once such a history is no longer among the latest to be used, it is packed, until it has to change.

const (
	// maxUnpacked is how many of the latest histories stay unpacked, in a cache that has bytesPerUnpacked for each.
	maxUnpacked      = 1024
	bytesPerUnpacked = 64 << 10
	// maxEventsToPack bounds the work of packing one history, which is done under the cache's lock.
	maxEventsToPack = 32
	// maxMeasures bounds [Index.measures], which keeps their schemas in memory.
	maxMeasures = 1024
)

// cached returns a key's history, which it unpacks if need be, or nil. The cache must be locked.
func (x *Index) cached(k cache.Key) *historyCache {
	if it := x.Cache.Peek(k); it != nil {
		return it.Value.(*historyCache)
	}
	packed, isPacked := x.Cache.PeekPacked(k)
	if !isPacked {
		return nil
	}
	h := x.unpack(packed)
	x.add(k, h)
	return h
}

// add puts a history in the cache, in the place of its packed form. The cache must be locked.
func (x *Index) add(k cache.Key, h *historyCache) {
	h.item = x.Cache.Add(k, h)
	x.unpacked = append(x.unpacked, h.item.Key)
	x.Cache.Grow(h.item, cache.ItemSize+historyCacheSize+len(k.Target)+h.totals.size)
}

// packOldest tries to pack a few of the histories that have been unpacked for longest. The cache must be locked.
func (x *Index) packOldest() {
	_, maxBytes := x.Cache.Size()
	for range 4 {
		if len(x.unpacked) <= min(maxUnpacked, maxBytes/bytesPerUnpacked) {
			return
		}
		k := x.unpacked[0]
		x.unpacked = x.unpacked[1:]
		it := x.Cache.Peek(k)
		if it == nil {
			continue
		}
		h := it.Value.(*historyCache)
		if h.reads > 1 || !h.mu.TryLock() { // it is in demand; to wait for its lock would invert the order of the two
			h.reads, x.unpacked = 1, append(x.unpacked, k)
			continue
		}
		if packed, fits := h.pack(); fits {
			x.Cache.Pack(it, packed)
		}
		h.mu.Unlock()
	}
}

// pack returns the history with all its events folded, if it can be. The history itself stays as it is,
// for the lists that hold it. Both it and the cache must be locked.
func (h *historyCache) pack() (_ cache.Packed, fits bool) {
	reach, folded := h.reach, h.totals.folded
	if h.fetchDone != nil || len(h.events)+len(h.inbox) > maxEventsToPack {
		return "", false
	} else if events := append(slices.Clip(h.events), h.inbox...); len(events) > 0 {
		if !h.mayFold() || folded.isChangedByAny(events) {
			return "", false
		} else if folded = folded.with(events, h.measures); folded == nil {
			return "", false
		}
		reach.leaveOut(events)
	}

	x := h.index
	p := &value.Packer{Bytes: x.packing[:0]}
	for _, n := range []int64{int64(reach.after), int64(reach.decidedFrom), int64(reach.permitsFrom), int64(h.longestWindow)} {
		p.Int(n)
	}
	p.Flags(h.readWithoutWindow, h.keepsDecisions, h.wasCounted, folded != nil, folded != nil && folded.hasReleased)
	p.Small(len(h.measures))
	for _, m := range h.measures {
		p.Small(x.numberOf(m))
	}
	if folded != nil {
		folded.pack(p)
	}
	x.packing = p.Bytes
	return cache.Packed(p.Bytes), !p.Failed
}

// The flags of a packed history.
const (
	packedReadWithoutWindow = 1 << iota
	packedKeepsDecisions
	packedWasCounted
	packedIsFolded
	packedHasReleased
)

// numberOf returns a measure's place in [Index.measures], or -1 if there are too many.
func (x *Index) numberOf(m Measure) int {
	i := slices.Index(x.measures, m)
	if i < 0 && len(x.measures) < maxMeasures {
		i, x.measures = len(x.measures), append(x.measures, m)
	}
	return i
}

func (f *foldedAllows) pack(p *value.Packer) {
	p.Int(int64(f.through))
	p.Int(int64(f.count))
	for _, id := range f.lastIDs {
		p.Int(int64(id.Revision))
		p.Text(string(id.HashPrefix[:]))
	}
	for _, sum := range f.sums {
		sum.Pack(p)
	}
}

// unpack returns a history that is not in the cache yet. The cache must be locked.
func (x *Index) unpack(packed cache.Packed) *historyCache {
	u := value.Unpacker(packed)
	h := &historyCache{index: x, totals: &decisionTotals{}, upTo: x.Revision}
	h.after, h.decidedFrom, h.permitsFrom = uint64(u.Int()), value.Instant(u.Int()), value.Instant(u.Int())
	h.longestWindow = time.Duration(u.Int())
	flags := u.Small()
	h.readWithoutWindow, h.keepsDecisions, h.wasCounted = flags&packedReadWithoutWindow != 0, flags&packedKeepsDecisions != 0, flags&packedWasCounted != 0
	for i := range u.Small() {
		n := u.Small()
		if i == 0 {
			h.measures = x.measures[n : n+1 : n+1] // which are never modified
		} else {
			h.measures = append(h.measures, x.measures[n])
		}
	}
	if flags&packedIsFolded == 0 {
		return h
	}

	f := &foldedAllows{through: uint64(u.Int()), count: int(u.Int()), hasReleased: flags&packedHasReleased != 0, measures: h.measures}
	for i := range f.lastIDs {
		f.lastIDs[i].Revision = uint64(u.Int())
		copy(f.lastIDs[i].HashPrefix[:], u.Text())
	}
	f.sums = make([]totals.Sum, len(f.measures))
	for i := range f.sums {
		f.sums[i] = totals.Unpack(&u)
	}
	h.totals.folded, h.totals.size = f, f.size()
	h.totals.reportedSize = h.totals.size
	return h
}
