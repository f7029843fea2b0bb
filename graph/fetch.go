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
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const factWeight = 600

// A found is a stored fact whose load has been committed.
type found struct {
	*Fact
	personal *storedv1.Personal
	size     int
}

// committed reads facts, and leaves out those whose loads the state lacks.
func (g *Graph) committed(ctx context.Context, scan iter.Seq2[store.Record, error], upTo *state) ([]found, error) {
	var all []found
	var loads []key
	index := map[string]int{}
	for owner, err := range record.Owners(scan) {
		stored := &storedv1.Fact{}
		if err == nil {
			err = record.Decode(owner.Record, stored)
		}
		if err != nil {
			return nil, err
		}
		if _, seen := index[string(stored.GetLoad())]; !seen {
			index[string(stored.GetLoad())] = len(loads)
			loads = append(loads, key{commits, record.CommitKey(stored.GetLoad()), ""})
		}
		all = append(all, found{&Fact{Stored: stored}, owner.Personal, len(owner.Body)})
	}
	commitOf := make([]any, len(loads))
	if err := g.get(loads, commitOf, g.commitFetcher(ctx)); err != nil {
		return nil, err
	}
	kept := all[:0]
	for _, f := range all {
		if commit, ok := commitOf[index[string(f.Stored.GetLoad())]].(*storedv1.Commit); ok && commit.GetRevision() <= upTo.revision {
			*f.Fact = *newFact(f.Stored, commit)
			kept = append(kept, f)
		}
	}
	return kept, nil
}

func (g *Graph) commitFetcher(ctx context.Context) fetcher {
	return func(keys []key, _ *state) ([]any, []int, error) {
		names := make([]string, len(keys))
		for i, k := range keys {
			names[i] = k.target
		}
		recs, err := g.store.Get(ctx, names)
		values := make([]any, len(keys))
		for i := 0; err == nil && len(recs) > 0; i++ {
			if names[i] == recs[0].Key {
				commit := &storedv1.Commit{}
				values[i], err, recs = commit, record.Decode(recs[0], commit), recs[1:]
			}
		}
		return values, make([]int, len(keys)), err
	}
}

// fetchDossiers reads several nodes' facts in one scan.
func (r *Reader) fetchDossiers(keys []key, upTo *state) ([]any, []int, error) {
	var ranges []store.Range
	byNode, weightOf := make(map[string][]*Fact, len(keys)), make(map[string]int, len(keys))
	for _, k := range keys {
		if _, asked := byNode[k.target]; !asked {
			ranges, byNode[k.target] = append(ranges, record.NodeRange(k.target)), nil
		}
	}
	g, s := r.view.graph, upTo.latest().Schema
	all, err := g.committed(r.ctx, g.store.Scan(r.ctx, ranges...), upTo)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range all {
		if err := f.parseValues(s, f.personal); err != nil {
			return nil, nil, err
		}
		node := f.Stored.GetNode()
		byNode[node], weightOf[node] = append(byNode[node], f.Fact), weightOf[node]+factWeight+6*f.size
	}
	dossiers, weights := make([]any, len(keys)), make([]int, len(keys))
	for i, k := range keys {
		dossiers[i], weights[i] = newDossier(s, byNode[k.target]), weightOf[k.target]
	}
	return dossiers, weights, nil
}

// A candidate is a node that has had some edge or value at some time.
type candidate struct {
	node  value.Ref
	since uint64 // the first revision that says so
}

// candidates returns, in order of id, the nodes whose facts link to a target.
func (r *Reader) candidates(k key, typ, to string, within store.Range, at value.Instant) []*Node {
	list, _ := r.get(k, func(_ []key, upTo *state) ([]any, []int, error) {
		g := r.view.graph
		all, err := g.committed(r.ctx, g.store.Linked(r.ctx, typ, to, within), upTo)
		first, weight := map[value.Ref]candidate{}, 0
		for _, f := range all {
			node := value.Ref(f.Stored.GetNode())
			first[node] = candidate{node, min(f.Revision, cmp.Or(first[node].since, f.Revision))}
			weight += 32 + len(node)
		}
		list := slices.SortedFunc(maps.Values(first), func(a, b candidate) int { return strings.Compare(string(a.node), string(b.node)) })
		return []any{list}, []int{weight}, err
	}).([]candidate)
	nodes := make([]*Node, 0, len(list))
	for _, c := range list {
		if c.since <= r.view.revision {
			nodes = append(nodes, r.node(c.node, at))
		}
	}
	r.Prefetch(nodes)
	return nodes
}
