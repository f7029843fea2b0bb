package graph

import (
	"iter"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// NodesWithEdgeKey returns the nodes that have ever had an edge that may move, and has a key.
func (r *Reader) NodesWithEdgeKey(edgeKey string) []*Node {
	target := record.EdgeKey(edgeKey)
	return r.candidates(key{arrivals, target, record.LinkIndexed}, r.now, func(s store.Store) iter.Seq2[store.Record, error] {
		return s.Linked(r.ctx, record.LinkIndexed, target, store.Range{})
	})
}

// NodesWithEdgeTo returns the nodes that have ever had an edge of some name to a node.
func (r *Reader) NodesWithEdgeTo(to value.Ref, edge string) []*Node {
	if r.schema.Edges[edge] == nil {
		return nil
	}
	return r.arrivals(r.Node(to), r.schema.Edges[edge])
}
