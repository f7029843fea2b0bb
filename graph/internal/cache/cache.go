// Package cache keeps parts of the graph in memory, within a size. Fetching a
// part, and telling when it is out of date, are left to package graph.
//
// A part is kept in one of two ways, and never in both. An [Item] holds any value. A [Packed] part is plain bytes in a large
// block, which the garbage collector need not look into; with items alone, it would take a fifth of a busy server's time.
package cache

import (
	"hash/maphash"
	"math/rand/v2"
	"strings"
	"sync"
)

// A Kind is a kind of part of the graph.
type Kind uint8

// The kinds, each with what its [Key] names.
const (
	Facts          Kind = iota // the facts about a node
	ReverseIndex               // the nodes that have an edge of some name to a node, or that have an indexed value
	Allows                     // the earlier ALLOWs of one action on a node
	Attempts                   // the earlier decisions on a node, whatever their action and verdict
	LoadCommit                 // the revision at which a load was committed
	MissingLinks               // the links to one type of node that an action's earlier decisions lack
	Changes                    // the earlier ALLOWs that change one field
	DerivedChanges             // the changes of the ALLOWs from before their actions had them
	Answer                     // the facts of one stored answer of a live source
	Heartbeat                  // one line of a run of covers lines
	Memo                       // something that the engine remembers of a live source
)

// A Key names a part of the graph that is fetched, cached and invalidated as one.
type Key struct {
	Kind   Kind
	Target string // mostly a node's id
	Name   string // of an edge or an action, where the kind needs one
}

// A Packed is a part as bytes. The cache keeps a copy, and hands out copies.
type Packed string

// An Item is one cached part. It holds every version up to the head of the log, so it serves every view.
type Item struct {
	Key
	Value any // nil while it is being fetched

	size         int
	secondChance uint8 // how many more times eviction skips it, because it was used
	sameTarget   *Item // the next in the list of the items of its target
	older, newer *Item // nil once it has been removed
}

// ItemSize is the bytes that any item takes, beside its value and its key.
const ItemSize = 128

const (
	// Of the items that have no second chance, one in evictOneIn is evicted. If all were, a
	// scan over a little more than the cache holds would find nothing, however often it ran.
	evictOneIn = 4
	// skipsAfterUse is how many second chances a hit gives an item.
	skipsAfterUse = 4
	// maxSkipped bounds how many items in a row eviction skips, since every reader waits meanwhile.
	maxSkipped = 1024
)

// A Cache evicts by CLOCK, with some randomness, so that one scan does not empty it. A hit moves nothing.
//
// The caller must hold its lock for every method. That lets the graph change
// several items and its own head as one step.
type Cache struct {
	sync.Mutex
	byTarget      map[string]*Item // a decision asks for several parts of a node, so they share one lookup
	ring          Item             // a sentinel: its newer is the oldest item
	items         int
	packed        blocks
	size, maxSize int // the first is that of the items
	random        rand.PCG
}

// New returns a cache of about maxBytes.
func New(maxBytes int) *Cache {
	c := &Cache{byTarget: map[string]*Item{}, maxSize: maxBytes}
	c.ring.older, c.ring.newer = &c.ring, &c.ring
	c.packed = blocks{seed: maphash.MakeSeed(), index: map[uint64]place{}}
	return c
}

// Size returns about how many bytes the cache holds, and how many it may.
func (c *Cache) Size() (bytes, maxBytes int) { return c.size + c.packed.size(), c.maxSize }

// Peek returns an item or nil, and does not count as a use.
func (c *Cache) Peek(k Key) *Item {
	it := c.byTarget[k.Target]
	for it != nil && (it.Kind != k.Kind || it.Name != k.Name) {
		it = it.sameTarget
	}
	return it
}

// Get returns an item or nil, and keeps it in the cache for longer.
func (c *Cache) Get(k Key) *Item {
	it := c.Peek(k)
	if it != nil {
		it.secondChance = skipsAfterUse
	}
	return it
}

// PeekPacked is [Cache.Peek] for a packed part.
func (c *Cache) PeekPacked(k Key) (_ Packed, found bool) {
	if r := c.packed.find(k); r != nil {
		return Packed(r.part()), true
	}
	return "", false
}

// GetPacked is [Cache.Get] for a packed part.
func (c *Cache) GetPacked(k Key) (_ Packed, found bool) {
	if r := c.packed.find(k); r != nil {
		r[stateAt] = skipsAfterUse + 1
		return Packed(r.part()), true
	}
	return "", false
}

// Pack puts a packed part in the place of an item that is cached. Where that is too large, it reports false and changes nothing.
func (c *Cache) Pack(it *Item, part Packed) bool {
	if !c.packed.put(it.Key, part, it.secondChance) {
		return false
	}
	c.Remove(it)
	c.evict()
	return true
}

// Add adds an item for a key that has none, in the place of any packed part. It has no size until [Cache.Grow] gives it one.
func (c *Cache) Add(k Key, value any) *Item {
	c.items++
	it := &Item{Key: k, Value: value, sameTarget: c.byTarget[k.Target]}
	if r := c.packed.find(k); r != nil {
		it.secondChance = r[stateAt] - 1
		c.packed.remove(r)
	}
	if it.sameTarget != nil {
		it.Target = it.sameTarget.Target
	} else {
		it.Target = strings.Clone(k.Target) // it may be part of a larger text, such as another node's facts
	}
	c.byTarget[it.Target] = it
	c.pushNewest(it)
	return it
}

func (c *Cache) pushNewest(it *Item) {
	it.older, it.newer = c.ring.older, &c.ring
	it.older.newer, c.ring.older = it, it
}

func (it *Item) unlink() {
	it.older.newer, it.newer.older = it.newer, it.older
	it.older, it.newer = nil, nil
}

// IsCached reports whether an item, which may be nil, is still in the cache.
func (it *Item) IsCached() bool { return it != nil && it.newer != nil }

// Remove removes an item, unless it is nil or has been removed.
func (c *Cache) Remove(it *Item) {
	if !it.IsCached() {
		return
	}
	first := c.byTarget[it.Target]
	link := &first
	for *link != it {
		link = &(*link).sameTarget
	}
	*link, it.sameTarget = it.sameTarget, nil
	if first == nil {
		delete(c.byTarget, it.Target)
	} else {
		c.byTarget[it.Target] = first
	}
	it.unlink()
	c.size -= it.size
	c.items--
}

// RemoveKey removes a key's item or its packed part, if it has either.
func (c *Cache) RemoveKey(k Key) {
	c.Remove(c.Peek(k))
	c.packed.remove(c.packed.find(k))
}

// RemoveKinds removes every part whose kind matches.
func (c *Cache) RemoveKinds(matches func(Kind) bool) {
	c.packed.removeKinds(matches)
	for it := c.ring.newer; it != &c.ring; {
		next := it.newer
		if matches(it.Kind) {
			c.Remove(it)
		}
		it = next
	}
}

// Grow adds bytes to an item's size, and evicts until the cache fits. That may evict the item itself.
func (c *Cache) Grow(it *Item, bytes int) {
	if !it.IsCached() {
		return
	}
	it.size += bytes
	c.size += bytes
	c.evict()
}

// evict evicts until the cache fits. It goes through the items and the packed parts at rates that get round both in the same time.
func (c *Cache) evict() {
	for step := 1; c.size+c.packed.size() > c.maxSize && c.items+c.packed.count > 0; step++ {
		isEvicted := func(secondChance uint8) bool {
			return step%maxSkipped == 0 || secondChance == 0 && c.random.Uint64()%evictOneIn == 0
		}
		if c.random.Uint64()%uint64(c.items+c.packed.count) >= uint64(c.items) {
			if r := c.packed.oldest(); r[stateAt] != removed && isEvicted(r[stateAt]-1) {
				c.packed.remove(r)
			} else if r[stateAt] > 1 {
				r[stateAt]--
			}
			c.packed.passOldest()
		} else if oldest := c.ring.newer; isEvicted(oldest.secondChance) {
			c.Remove(oldest)
		} else {
			oldest.secondChance = max(oldest.secondChance, 1) - 1
			oldest.unlink()
			c.pushNewest(oldest)
		}
	}
}
