package audit

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const maxFound = 20

// FindNodes finds the nodes, of any type or of the one named, whose id is a text or starts with it.
func (a *Auditor) FindNodes(ctx context.Context, query string) (*preceptv1.FindNodesResponse, error) {
	reader := a.Graph.Head().Reader(ctx, value.Always)
	defer reader.Release()
	types := slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(reader.Schema().Nodes)), "Agent", "Task"))))
	id := strings.TrimSpace(query)
	named, rest, typed := strings.Cut(id, "/")
	if i := slices.IndexFunc(types, func(typ string) bool { return strings.EqualFold(typ, named) }); typed && i >= 0 {
		types, id = types[i:i+1], rest
	} else if id == "" {
		types = nil
	}
	res := &preceptv1.FindNodesResponse{}
	if id != "" && schema.CheckID(id) != nil {
		return res, nil
	}
	for _, typ := range types {
		ref := typ + "/" + id
		found, err := a.startingWith(ctx, reader, ref)
		if err != nil {
			return nil, err
		}
		decided, err := collect(record.LinkedEntries(ctx, a.Store, record.LinkAbout, record.NodeTarget(ref), store.Range{Limit: 1}))
		if err != nil {
			return nil, err
		} else if len(decided) > 0 || slices.Contains(found, ref) {
			res.Exact = append(res.Exact, ref)
		}
		res.Similar = append(res.Similar, slices.DeleteFunc(found, func(node string) bool { return node == ref })...)
	}
	res.Similar = res.GetSimilar()[:min(len(res.GetSimilar()), max(0, maxFound-len(res.GetExact())))]
	return res, nil
}

// startingWith returns the first nodes whose ref starts so, and that a committed load speaks of.
func (a *Auditor) startingWith(ctx context.Context, reader *graph.Reader, start string) (refs []string, _ error) {
	const factsEach = 10
	var nodes []*graph.Node
	for rec, err := range a.Store.Scan(ctx, store.Range{From: record.FactPrefix + start, To: record.FactPrefix + start + string(utf8.MaxRune), Limit: factsEach * maxFound}) {
		if err != nil {
			return nil, err
		}
		ref, _ := record.FactOf(rec.Key)
		if n := reader.Node(value.Ref(ref)); len(nodes) < maxFound && !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	reader.Prefetch(nodes)
	for _, n := range nodes {
		if len(n.History()) > 0 {
			refs = append(refs, string(n.Ref))
		}
	}
	return refs, reader.Err()
}
