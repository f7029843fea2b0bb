package graph

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const previewCacheBytes = 16 << 20

// A Preview is a separate graph in which a staged load is committed. No decision sees it.
type Preview struct {
	before, after View
	at            value.Instant
}

// Preview returns the view as a load would leave it, under a schema that may add to the view's.
// All of the load must be in the store.
func (v View) Preview(load *storedv1.Load, s *schema.Schema, now value.Instant) *Preview {
	schemaRevision, loadRevision := v.revision+1, v.revision+2
	g := New(previewStore{v.graph.store, v.revision, record.Commit(load, loadRevision)}, previewCacheBytes)
	next := &state{revision: loadRevision, coverage: v.state.coverage.clone(), heartbeats: v.state.heartbeats}
	next.definitions = append(slices.Clip(v.state.definitions), &Definitions{Revision: schemaRevision, Schema: s})
	for _, lists := range []map[coverKey][]*Fact{next.coverage.all, next.coverage.snapshots} {
		for k, list := range maps.Clone(lists) {
			lists[k] = slices.Clip(list) // the real graph may append to it
		}
	}
	g.applyLoad(next, loadRevision, load)
	g.head.Store(next)
	for _, covers := range load.GetCovers() { // one that is dated a little ahead would otherwise seem to end nothing
		now = max(now, value.Instant(covers.GetAsOf()))
	}
	return &Preview{before: g.Head().At(schemaRevision), after: g.Head(), at: now}
}

// A previewStore is a store in which one more load is committed, and none after a revision.
type previewStore struct {
	store.Store
	revision uint64
	commit   store.Record
}

func (s previewStore) Get(ctx context.Context, keys []string) ([]store.Record, error) {
	found, err := s.Store.Get(ctx, keys)
	var recs []store.Record
	for i := 0; err == nil && i < len(keys); i++ {
		var commit storedv1.Commit
		if keys[i] == s.commit.Key {
			recs = append(recs, s.commit)
		} else if len(found) > 0 && found[0].Key == keys[i] {
			err = record.Decode(found[0], &commit)
			if commit.GetRevision() <= s.revision {
				recs = append(recs, found[0])
			}
			found = found[1:]
		}
	}
	return recs, err
}

// A NodePreview is a node before and after a load.
type NodePreview struct {
	Ref    value.Ref
	Staged []Fact // the load's facts about it, in order

	before, after *Node
}

// Visit calls visit with each of some nodes, which it reads in one go.
func (p *Preview) Visit(ctx context.Context, refs []value.Ref, visit func(NodePreview)) error {
	before, after := p.before.Reader(ctx, p.at), p.after.Reader(ctx, p.at)
	nodes := make([]*Node, len(refs))
	for i, ref := range refs {
		nodes[i] = after.Node(ref)
	}
	after.Prefetch(nodes)
	for _, n := range nodes {
		was := before.Node(n.Ref)
		was.fetched = n.fetched
		visit(NodePreview{Ref: n.Ref, Staged: n.History()[len(was.History()):], before: was, after: n})
	}
	return cmp.Or(before.err, after.err)
}

// IncomingNodes returns the nodes that have ever had an edge of one kind to the node.
func (np NodePreview) IncomingNodes(edge *schema.Edge) (refs []value.Ref) {
	for _, n := range np.before.reader.nodesWithEdgeTo(np.before, edge) {
		refs = append(refs, n.Ref)
	}
	return refs
}
