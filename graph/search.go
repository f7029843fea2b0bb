package graph

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// The store has a reverse index from the target of an edge, and from an indexed value, to the facts
// that have it. That gives the nodes that have ever had it; their facts then say which still do.

// Find lists the nodes of a type whose indexed property has a value, at the reader's time.
func (r *Reader) Find(t *schema.Node, f *schema.Field, want any) *Reading {
	query := "find(" + f.QualifiedName + " = " + value.JSON(want) + ")"
	if out := r.findQuery(query); out != nil {
		return out.underAssumptions()
	}
	out := r.newQuery(query)
	out.Field = f
	list, target := listBuilder{out: out}, record.IndexedValueTarget(f.QualifiedName, value.JSON(want))
	answered := r.answeredSearch(t, f, want, target, out)
	for _, n := range r.nodesWithIndexed(target) {
		list.addIfValueIs(n, f, want)
	}
	list.finish()
	scopes := []coverScope{{reader: r, at: r.now, field: t.Existence, ofNode: answered}, {reader: r, at: r.now, field: f, ofNode: answered}}
	for _, scope := range scopes {
		scope.requireCovered(scope.field.Feeders, out)
	}
	refs := make([]any, len(list.nodes))
	for i, n := range list.nodes {
		refs[i] = n.(*Node).Ref
	}
	out.result = value.JSON(refs)
	if f.SearchMayChange && r.deriver != nil {
		r.searchChanges(f, want, scopes, out).applyTo(out)
	}
	return out.underAssumptions()
}

// NodesWithEdgeKey returns the nodes that have ever had an edge with this [Fact.Key]. Some edges, such as a
// shareholding in a register, keep their key when their ends change. A load uses this to retract the old ends.
func (r *Reader) NodesWithEdgeKey(edgeKey string) []*Node {
	return r.nodesWithIndexed(record.EdgeKey(edgeKey))
}

// NodesWithEdgeTo returns the nodes that have ever had an edge of some name to a node.
func (r *Reader) NodesWithEdgeTo(to value.Ref, edge string) []*Node {
	if r.schema.Edges[edge] == nil {
		return nil
	}
	return r.nodesWithEdgeTo(r.Node(to), r.schema.Edges[edge])
}

func (r *Reader) nodesWithEdgeTo(n *Node, edge *schema.Edge) []*Node {
	k := cache.Key{Kind: cache.ReverseIndex, Target: string(n.Ref), Name: edge.Name}
	return r.readReverseIndex(k, n.At, func(s store.Store) iter.Seq2[store.Record, error] {
		return s.Linked(r.ctx, record.LinkIncoming, record.NodeTarget(k.Target), record.OrdersWithPrefix(edge.Name))
	})
}

func (r *Reader) nodesWithIndexed(target string) []*Node {
	k := cache.Key{Kind: cache.ReverseIndex, Target: target, Name: record.LinkIndexed}
	return r.readReverseIndex(k, r.now, func(s store.Store) iter.Seq2[store.Record, error] {
		return s.Linked(r.ctx, record.LinkIndexed, target, store.Range{})
	})
}

// packIndexed counts and lists the nodes of some facts in order of id, each after the first revision at which it had one of them.
func packIndexed(facts []committedFact) cache.Packed {
	slices.SortFunc(facts, func(a, b committedFact) int {
		return cmp.Or(cmp.Compare(a.GetNode(), b.GetNode()), cmp.Compare(a.load.revision, b.load.revision))
	})
	facts = slices.CompactFunc(facts, func(a, b committedFact) bool { return a.GetNode() == b.GetNode() })
	var p value.Packer
	p.Int(int64(len(facts)))
	for _, f := range facts {
		p.Int(int64(f.load.revision))
		p.LongText(f.GetNode())
	}
	return cache.Packed(p.Bytes)
}

// readReverseIndex returns the nodes under a key that the view has, in order of id, with their facts fetched.
func (r *Reader) readReverseIndex(k cache.Key, at value.Instant, scan func(store.Store) iter.Seq2[store.Record, error]) []*Node {
	var cached [1]any
	r.getParts([]cache.Key{k}, cached[:], func(_ []cache.Key, upTo *state) ([]any, []int, error) {
		g := r.view.graph
		facts, err := g.committedFacts(r.ctx, scan(g.store), upTo)
		packed := packIndexed(facts)
		return []any{packed}, []int{len(packed)}, err
	})
	packed, _ := cached[0].(cache.Packed)
	if r.err != nil {
		return nil
	}
	u := value.Unpacker(packed)
	count := int(u.Int())
	if !r.Spend(unitsPerNode * count) {
		return nil
	}
	nodes := make([]*Node, 0, count)
	for range count {
		since, ref := uint64(u.Int()), value.Ref(u.LongText())
		if since <= r.view.revision {
			nodes = append(nodes, r.nodeAt(ref, at))
		}
	}
	nodes = r.withAnswered(nodes, [2]string{k.Target, k.Name}, at)
	r.Prefetch(nodes)
	return nodes
}

// PrefetchEdges fetches what it takes to read the edges of some names on several
// nodes. The facts of all the nodes at their other ends come in one round trip. No name may be a property of those nodes.
func (r *Reader) PrefetchEdges(nodes []*Node, names []string) {
	r.Prefetch(nodes)
	var otherEnds []*Node
	var incoming []incomingEdges
	for _, n := range nodes {
		for _, name := range names {
			switch f := n.Type.Fields[name]; {
			case f == nil:
			case f != f.Edge.Forward:
				incoming = append(incoming, incomingEdges{n, f.Edge})
			default:
				edges := n.facts().field(name)
				if !r.Spend(len(edges)) {
					return
				}
				for _, edge := range edges {
					for i := range edge.values {
						if target := n.target(f, &edge.values[i]); target != nil {
							otherEnds = append(otherEnds, target)
						}
					}
				}
			}
		}
	}
	if len(incoming) > 1 {
		otherEnds = append(otherEnds, r.prefetchIncoming(incoming)...)
	}
	r.Prefetch(otherEnds)
}

// incomingEdges names the edges of one kind that lead to a node.
type incomingEdges struct {
	to   *Node
	kind *schema.Edge
}

// prefetchIncoming returns the nodes that some incoming edges may come from, and leaves their reverse
// indexes in the cache. A store answers for one index at a time, so several are asked for in parallel.
func (r *Reader) prefetchIncoming(lists []incomingEdges) (nodes []*Node) {
	const maxParallel = 8
	workers, found := make([]Reader, min(maxParallel, len(lists))), make([][]*Node, len(lists))
	var wg sync.WaitGroup
	for first := range workers {
		worker := &workers[first]
		*worker = Reader{ctx: r.ctx, view: r.view, schema: r.schema, err: r.err, idsOnly: true}
		wg.Go(func() {
			for i := first; i < len(lists); i += len(workers) {
				found[i] = worker.nodesWithEdgeTo(lists[i].to, lists[i].kind)
			}
		})
	}
	wg.Wait()
	for i := range workers {
		r.err = cmp.Or(r.err, workers[i].err)
	}
	for _, n := range slices.Concat(found...) {
		nodes = append(nodes, r.nodeAt(n.Ref, n.At))
	}
	return nodes
}
