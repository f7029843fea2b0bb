package graph

import (
	"math"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

type kind uint8

const (
	facts    kind = iota // of a node
	arrivals             // the nodes with an edge of one name to a node, or with an indexed value
	priors               // the tally of the ALLOWs of one action on a node
	attempts             // the tally of every verdict on a node
	commits              // the revision of a load
)

// A key names a part of the graph that is fetched, cached and outdated as one.
type key struct {
	kind         kind
	target, name string
}

// An item holds all of its part up to the graph's head, so it serves every view.
// An entry that changes the part drops the item, or is delivered to its [tally].
type item struct {
	value  any // nil while it is being fetched
	weight int
	used   bool // since it last came up to be dropped
}

const itemWeight = 200

// A cache drops its oldest items to stay within its weight, which estimates bytes, but passes over
// those that have been used. That is nearly as good as keeping them in order of use, and a hit moves nothing.
type cache struct {
	items        *simplelru.LRU[key, *item]
	weight, most int
}

func newCache(most int) *cache {
	c := &cache{most: most}
	c.items, _ = simplelru.NewLRU(math.MaxInt, func(_ key, it *item) { c.weight -= it.weight }) // only a size below 1 fails
	return c
}

// use returns an item, or nil.
func (c *cache) use(k key) *item {
	it, _ := c.items.Peek(k)
	if it != nil {
		it.used = true
	}
	return it
}

func (c *cache) drop(k key) { c.items.Remove(k) }

func (c *cache) dropFacts() {
	for _, k := range c.items.Keys() {
		if k.kind == facts || k.kind == arrivals {
			c.drop(k)
		}
	}
}

func (c *cache) grow(it *item, weight int) {
	it.weight += weight
	for c.weight += weight; c.weight > c.most && c.items.Len() > 0; {
		if k, oldest, _ := c.items.GetOldest(); oldest.used {
			oldest.used = false
			c.items.Get(k)
		} else {
			c.drop(k)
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
			it = &item{}
			g.cache.items.Add(k, it)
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
		switch it, _ := g.cache.items.Peek(k); {
		case it == nil || it != mine[i]:
		case err != nil || fetched[i] == nil:
			g.cache.drop(k)
		default:
			it.value = fetched[i]
			g.cache.grow(it, itemWeight+len(k.target)+weights[i])
		}
	}
	return err
}
