package graph

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A found is a stored fact whose load has been committed.
type found struct {
	record.WithPersonal
	*storedv1.Fact
	load *load
}

// committed reads facts, and leaves out those whose loads the state lacks.
func (g *Graph) committed(ctx context.Context, scan iter.Seq2[store.Record, error], upTo *state) ([]found, error) {
	var all []found
	var loads []key
	index := map[string]int{}
	for owner, err := range record.JoinPersonal(scan) {
		stored := &storedv1.Fact{}
		if err == nil {
			err = record.Decode(owner.Record, stored)
		}
		if err != nil {
			return nil, err
		}
		if _, seen := index[string(stored.GetLoad())]; !seen {
			index[string(stored.GetLoad())] = len(loads)
			loads = append(loads, key{commits, string(stored.GetLoad()), ""})
		}
		all = append(all, found{WithPersonal: owner, Fact: stored})
	}
	commitOf := make([]any, len(loads))
	if err := g.get(loads, commitOf, g.commitFetcher(ctx)); err != nil {
		return nil, err
	}
	kept := all[:0]
	for _, f := range all {
		if f.load, _ = commitOf[index[string(f.GetLoad())]].(*load); f.load != nil && f.load.revision <= upTo.revision {
			kept = append(kept, f)
		}
	}
	return kept, nil
}

func (g *Graph) commitFetcher(ctx context.Context) fetcher {
	return func(keys []key, _ *state) ([]any, []int, error) {
		names := make([]string, len(keys))
		for i, k := range keys {
			names[i] = record.CommitKey([]byte(k.target))
		}
		recs, err := g.store.Get(ctx, names)
		values := make([]any, len(keys))
		for i := 0; err == nil && len(recs) > 0; i++ {
			if names[i] == recs[0].Key {
				var commit storedv1.Commit
				err, recs = record.Decode(recs[0], &commit), recs[1:]
				values[i] = &load{keys[i].target, commit.GetFile(), commit.GetRevision()}
			}
		}
		return values, make([]int, len(keys)), err
	}
}

// fetchDossiers reads several nodes' facts in one scan.
func (r *Reader) fetchDossiers(keys []key, upTo *state) ([]any, []int, error) {
	var ranges []store.Range
	byNode := make(map[string][]found, len(keys))
	for _, k := range keys {
		if _, asked := byNode[k.target]; !asked {
			ranges, byNode[k.target] = append(ranges, record.NodeRange(k.target)), nil
		}
	}
	g := r.view.graph
	all, err := g.committed(r.ctx, g.store.Scan(r.ctx, ranges...), upTo)
	for start, i := 0, 1; i <= len(all); i++ { // a node's facts come together
		if i == len(all) || all[i].GetNode() != all[start].GetNode() {
			byNode[all[start].GetNode()], start = all[start:i], i
		}
	}
	dossiers, weights := make([]any, len(keys)), make([]int, len(keys))
	for i := 0; err == nil && i < len(keys); i++ {
		var d *dossier
		if d, err = newDossier(upTo.latest().Schema, &g.subjects, keys[i].target, byNode[keys[i].target]); err == nil {
			dossiers[i], weights[i] = d, d.weight()
		}
	}
	return dossiers, weights, err
}

// A candidate is a node that has had some edge or value at some time.
type candidate struct {
	node  value.Ref
	since uint64 // the first revision that says so
}

// candidates returns, in order of id, the nodes of the facts that a scan gives.
func (r *Reader) candidates(k key, at value.Instant, scan func(store.Store) iter.Seq2[store.Record, error]) []*Node {
	list, _ := r.get(k, func(_ []key, upTo *state) ([]any, []int, error) {
		g := r.view.graph
		all, err := g.committed(r.ctx, scan(g.store), upTo)
		first, weight := map[value.Ref]candidate{}, 0
		for _, f := range all {
			node := value.Ref(f.GetNode())
			first[node] = candidate{node, min(f.load.revision, cmp.Or(first[node].since, f.load.revision))}
			weight += 32 + len(node)
		}
		list := slices.SortedFunc(maps.Values(first), func(a, b candidate) int { return strings.Compare(string(a.node), string(b.node)) })
		return []any{list}, []int{weight}, err
	}).([]candidate)
	if !r.Spend(unitsPerNode * len(list)) {
		return nil
	}
	nodes := make([]*Node, 0, len(list))
	for _, c := range list {
		if c.since <= r.view.revision {
			nodes = append(nodes, r.node(c.node, at))
		}
	}
	r.Prefetch(nodes)
	return nodes
}
