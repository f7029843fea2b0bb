package graph

import (
	"context"
	"iter"
	"strings"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A fetcher reads parts of the graph from the store, up to a state's revision, with the size of each in bytes.
type fetcher func(keys []cache.Key, upTo *state) (values []any, sizes []int, err error)

// getParts sets the value for each key, and fetches those that are not cached in one go.
//
// A missing item is put in the cache, empty, before it is fetched. An entry that
// lands during the fetch then removes it, so nothing out of date is ever cached.
func (g *Graph) getParts(keys []cache.Key, values []any, fetch fetcher) error {
	if g.live != nil && g.live.peekParts(keys, values) {
		return nil
	}
	var missing []cache.Key
	var positions []int      // of those among the keys
	var toFill []*cache.Item // for each of those; nil where another fetch will fill it, or it is not to be cached
	g.cache.Lock()
	upTo := g.head.Load()
	for i, k := range keys {
		var it *cache.Item
		if !g.mayBeOutdated(k) {
			if packed, isPacked := g.cache.GetPacked(k); isPacked {
				values[i] = packed
				continue
			} else if cached := g.cache.Get(k); cached == nil {
				it = g.cache.Add(k, nil)
			} else if cached.Value != nil {
				values[i] = cached.Value
				continue
			}
		}
		missing, positions, toFill = append(missing, k), append(positions, i), append(toFill, it)
	}
	g.cache.Unlock()
	if len(missing) == 0 {
		return nil
	}

	fetched, sizes, err := fetch(missing, upTo)
	g.cache.Lock()
	defer g.cache.Unlock()
	for i, k := range missing {
		if err == nil {
			values[positions[i]] = fetched[i]
		}
		if it := toFill[i]; err != nil || fetched[i] == nil {
			g.cache.Remove(it)
		} else if packed, isPacked := fetched[i].(cache.Packed); it.IsCached() && (!isPacked || !g.cache.Pack(it, packed)) {
			it.Value = fetched[i]
			g.cache.Grow(it, cache.ItemSize+len(k.Target)+sizes[i])
		}
	}
	return err
}

// peekParts sets the value for each key if they are all cached, and reports whether they are.
func (g *Graph) peekParts(keys []cache.Key, values []any) bool {
	g.cache.Lock()
	defer g.cache.Unlock()
	for i, k := range keys {
		if packed, isPacked := g.cache.PeekPacked(k); isPacked {
			values[i] = packed
		} else if it := g.cache.Peek(k); it != nil {
			values[i] = it.Value
		}
		if values[i] == nil || g.mayBeOutdated(k) {
			clear(values)
			return false
		}
	}
	return true
}

// getParts is [Graph.getParts], and adds the keys to the reader's read set.
func (r *Reader) getParts(keys []cache.Key, values []any, fetch fetcher) {
	for _, k := range keys {
		r.addToReadSet(k)
	}
	if r.err == nil {
		r.view.graph.helpInvalidate(r.ctx)
		r.err = r.view.graph.getParts(keys, values, fetch)
	}
}

// noFacts is in the place of the facts of a node that the store failed to read.
var noFacts nodeFacts

// Prefetch reads the facts of several nodes in one round trip.
func (r *Reader) Prefetch(nodes []*Node) {
	const onStack = 4
	if r.idsOnly {
		return
	}
	keys, unfetched := make([]cache.Key, 0, onStack), make([]*Node, 0, onStack)
	for _, n := range nodes {
		if n.fetched == nil {
			n.fetched = &noFacts
			keys, unfetched = append(keys, cache.Key{Kind: cache.Facts, Target: string(n.Ref)}), append(unfetched, n)
		}
	}
	if len(keys) == 0 {
		return
	}
	values := append(make([]any, 0, onStack), make([]any, len(keys))...)
	r.getParts(keys, values, r.fetchNodeFacts)
	for i, n := range unfetched {
		switch facts := values[i].(type) {
		case cache.Packed:
			n.fetched = unpackFacts(facts, string(n.Ref), r.view.graph.fieldKeys, &r.arena.facts)
		case *nodeFacts:
			n.fetched = facts
		default:
			continue
		}
		if r.live != nil {
			n.fetched = r.live.merge(n, n.fetched, r.view.graph.fieldKeys)
		}
	}
}

// fetchNodeFacts reads several nodes' facts in one scan.
func (r *Reader) fetchNodeFacts(keys []cache.Key, upTo *state) ([]any, []int, error) {
	var ranges []store.Range
	byNode := make(map[string][]committedFact, len(keys))
	for _, k := range keys {
		if _, listed := byNode[k.Target]; !listed {
			byNode[k.Target] = nil
			ranges = append(ranges, record.NodeRange(k.Target))
		}
	}
	g := r.view.graph
	all, err := g.committedFacts(r.ctx, g.store.Scan(r.ctx, ranges...), upTo)
	for start, i := 0, 1; i <= len(all); i++ { // a node's facts come together
		if i == len(all) || all[i].GetNode() != all[start].GetNode() {
			byNode[all[start].GetNode()] = all[start:i]
			start = i
		}
	}
	values, sizes := make([]any, len(keys)), make([]int, len(keys))
	for i := 0; err == nil && i < len(keys); i++ {
		var facts *nodeFacts
		node := strings.Clone(keys[i].Target) // it may be part of a whole reverse index, which the cache must not keep alive
		if facts, err = newNodeFacts(upTo.latestDefinitions().Schema, g.fieldKeys, node, byNode[node]); err == nil {
			values[i], sizes[i] = facts.cached(g.fieldKeys)
		}
	}
	return values, sizes, err
}

// A committedFact is a stored fact whose load has been committed.
type committedFact struct {
	record.WithPersonal
	*storedv1.Fact
	load *committedLoad
}

// committedFacts decodes the facts of a scan. A load writes its facts before it commits, so
// this leaves out those whose loads are not committed by a state's revision.
func (g *Graph) committedFacts(ctx context.Context, scan iter.Seq2[store.Record, error], upTo *state) ([]committedFact, error) {
	var all []committedFact
	var loadKeys []cache.Key
	loadIndex := map[string]int{}
	for rec, err := range record.JoinPersonal(scan) {
		stored := &storedv1.Fact{}
		if err == nil {
			err = record.Decode(rec.Record, stored)
		}
		if err != nil {
			return nil, err
		}
		if _, seen := loadIndex[string(stored.GetLoad())]; !seen {
			loadIndex[string(stored.GetLoad())] = len(loadKeys)
			loadKeys = append(loadKeys, cache.Key{Kind: cache.LoadCommit, Target: string(stored.GetLoad())})
		}
		all = append(all, committedFact{WithPersonal: rec, Fact: stored})
	}
	loads := make([]any, len(loadKeys))
	if err := g.getParts(loadKeys, loads, g.loadFetcher(ctx)); err != nil {
		return nil, err
	}
	committed := all[:0]
	for _, f := range all {
		if f.load, _ = loads[loadIndex[string(f.GetLoad())]].(*committedLoad); f.load != nil && f.load.revision <= upTo.revision {
			committed = append(committed, f)
		}
	}
	return committed, nil
}

// loadFetcher fetches each load's [committedLoad], or nil for one that is not committed.
func (g *Graph) loadFetcher(ctx context.Context) fetcher {
	return func(keys []cache.Key, _ *state) ([]any, []int, error) {
		storeKeys := make([]string, len(keys))
		for i, k := range keys {
			storeKeys[i] = record.CommitKey([]byte(k.Target))
		}
		recs, err := g.store.Get(ctx, storeKeys)
		values := make([]any, len(keys))
		for i := 0; err == nil && len(recs) > 0; i++ {
			if storeKeys[i] == recs[0].Key {
				var commit storedv1.Commit
				err = record.Decode(recs[0], &commit)
				values[i] = &committedLoad{keys[i].Target, commit.GetFile(), commit.GetRevision()}
				recs = recs[1:]
			}
		}
		return values, make([]int, len(keys)), err
	}
}
