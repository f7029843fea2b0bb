package graph

import "math/rand/v2"

type kind uint8

const (
	facts    kind = iota // of a node
	arrivals             // the nodes with an edge of one name to a node, or with an indexed value
	priors               // the tally of the ALLOWs of one action on a node
	attempts             // the tally of every verdict on a node
	commits              // the revision of a load
	relinked             // the links that an action's earlier decisions lack
)

// A key names a part of the graph that is fetched, cached and outdated as one.
type key struct {
	kind         kind
	target, name string
}

// An item holds all of its part up to the graph's head, so it serves every view.
// An entry that changes the part drops the item, or is delivered to its [tally].
type item struct {
	key
	spared  uint8 // how many more times it is passed over, for having been used
	value   any   // nil while it is being fetched
	sibling *item
	weight  int

	older, newer *item // nil once it has been dropped
}

const itemWeight = 128

// One in odds of the items that come up, and are not spared, is dropped. If all were, a sweep over a little
// more than the cache holds would find nothing, however often it came round.
const odds = 4

// longestPass bounds how many items in a row are passed over, since every reader waits meanwhile.
const longestPass = 1024

// A cache drops its oldest items to stay within its weight, which estimates bytes, but passes over those that have
// been used. A decision asks for several parts of each node, so those hang together, and a hit moves nothing.
type cache struct {
	byTarget     map[string]*item
	ring         item // its newer is the oldest
	weight, most int
	luck         rand.PCG
}

func newCache(most int) *cache {
	c := &cache{byTarget: map[string]*item{}, most: most}
	c.ring.older, c.ring.newer = &c.ring, &c.ring
	return c
}

// CacheSize returns about how many bytes the cache holds, and how many it may.
func (g *Graph) CacheSize() (held, most int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.cache.weight, g.cache.most
}

// peek returns an item, or nil.
func (c *cache) peek(k key) *item { return c.byTarget[k.target].among(k.kind, k.name) }

func (it *item) among(kind kind, name string) *item {
	for it != nil && (it.kind != kind || it.name != name) {
		it = it.sibling
	}
	return it
}

// use is peek for a reader.
func (c *cache) use(k key) *item {
	it := c.peek(k)
	if it != nil {
		it.spared = odds
	}
	return it
}

// add takes a key that the cache lacks.
func (c *cache) add(k key, value any) *item {
	it := &item{key: k, value: value, sibling: c.byTarget[k.target]}
	c.byTarget[k.target] = it
	c.enqueue(it)
	return it
}

func (c *cache) enqueue(it *item) {
	it.older, it.newer = c.ring.older, &c.ring
	it.older.newer, c.ring.older = it, it
}

func (it *item) dequeue() {
	it.older.newer, it.newer.older, it.older, it.newer = it.newer, it.older, nil, nil
}

func (it *item) cached() bool { return it != nil && it.newer != nil }

// drop takes an item that may be nil, or dropped.
func (c *cache) drop(it *item) {
	if !it.cached() {
		return
	}
	first := c.byTarget[it.target]
	link := &first
	for *link != it {
		link = &(*link).sibling
	}
	*link, it.sibling = it.sibling, nil
	if first == nil {
		delete(c.byTarget, it.target)
	} else {
		c.byTarget[it.target] = first
	}
	it.dequeue()
	c.weight -= it.weight
}

func (c *cache) dropWhere(outdated func(kind) bool) {
	for it := c.ring.newer; it != &c.ring; {
		next := it.newer
		if outdated(it.kind) {
			c.drop(it)
		}
		it = next
	}
}

func (c *cache) grow(it *item, weight int) {
	if !it.cached() {
		return
	}
	it.weight += weight
	c.weight += weight
	for turn := 1; c.weight > c.most && c.ring.newer != &c.ring; turn++ {
		if oldest := c.ring.newer; turn%longestPass > 0 && (oldest.spared > 0 || c.luck.Uint64()%odds > 0) {
			oldest.spared = max(oldest.spared, 1) - 1
			oldest.dequeue()
			c.enqueue(oldest)
		} else {
			c.drop(oldest)
		}
	}
}

// A fetcher reads parts from the store, up to a revision, with the weight of each.
type fetcher func(keys []key, upTo *state) (values []any, weights []int, err error)

// get returns the part for each key, and fetches those that are not cached in one go.
//
// A missing item is put in the cache before it is fetched. An entry that lands
// during the fetch then finds it, so a fill can never be out of date.
func (g *Graph) get(keys []key, values []any, fetch fetcher) error {
	if g.lender != nil && g.lender.lend(keys, values) {
		return nil
	}
	var missing []key
	var places []int
	var mine []*item // nil where another fetch is under way
	g.mu.Lock()
	upTo := g.head.Load()
	for i, k := range keys {
		it := g.cache.use(k)
		switch {
		case it == nil:
			it = g.cache.add(k, nil)
		case it.value != nil:
			values[i] = it.value
			continue
		default:
			it = nil
		}
		missing, places, mine = append(missing, k), append(places, i), append(mine, it)
	}
	g.mu.Unlock()
	if len(missing) == 0 {
		return nil
	}

	fetched, weights, err := fetch(missing, upTo)
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, k := range missing {
		if err == nil {
			values[places[i]] = fetched[i]
		}
		switch it := mine[i]; {
		case !it.cached():
		case err != nil || fetched[i] == nil:
			g.cache.drop(it)
		default:
			it.value = fetched[i]
			g.cache.grow(it, itemWeight+len(k.target)+weights[i])
		}
	}
	return err
}
