package graph

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/slab"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Reader reads one view on behalf of one decision, and remembers what it read.
// It is not safe for concurrent use.
//
// Where the store fails, or its context's budget is spent, a reader goes on as if nothing were known, and [Reader.Err] says so.
type Reader struct {
	ctx    context.Context
	view   View
	schema *schema.Schema
	now    value.Instant
	err    error
	owed   int // units that the budget has not been told of

	evaluator     uint32                // zero for the latest
	supposing     *storedv1.Supposition // nil for the graph as it stands
	supposedLists []*PriorList          // those that were read under a supposition
	doubts        doubts
	newest        []uint64 // see [Reader.FreshnessLoads]

	nodes    []*Node
	index    map[nodeAt]*Node // once there are too many nodes to search
	readings []*Reading
	queries  []*Reading
	lists    []*PriorList // those among the queries
	stripes  []uint32
	skimmed  [][2]int      // spans of readings
	whole    bool          // none of those is left out
	leftOut  []uint64      // revisions of decisions
	window   time.Duration // the shortest that a list of ALLOWs was read with
	scout    bool          // it only finds which nodes there are, and fetches no facts

	stock
}

// A stock is the memory of what a reader hands out.
type stock struct {
	nodeSlab    slab.Of[Node]
	readingSlab slab.Of[Reading]
	listSlab    slab.Of[PriorList]
}

type nodeAt struct {
	ref value.Ref
	at  value.Instant
}

// Reader returns a reader whose valid time is now, by which it also judges freshness.
func (v View) Reader(ctx context.Context, now value.Instant) *Reader {
	r, reused := v.graph.readers.Get().(*Reader)
	if !reused {
		r = &Reader{}
	}
	r.ctx, r.view, r.schema, r.now = ctx, v, cmp.Or(v.schema, v.Definitions().Schema), now
	return r
}

// Release lets another reader have this one's memory. Its nodes and readings may
// not be used afterwards; its [ReadSet], and what it recorded, may. Calling it is optional.
func (r *Reader) Release() {
	pool := &r.view.graph.readers
	clear(r.nodes)
	clear(r.readings)
	clear(r.queries)
	clear(r.lists)
	r.nodeSlab.Reset()
	r.readingSlab.Reset()
	r.listSlab.Reset()
	*r = Reader{nodes: r.nodes[:0], readings: r.readings[:0], queries: r.queries[:0], lists: r.lists[:0], stripes: r.stripes[:0], newest: r.newest[:0], stock: r.stock}
	pool.Put(r)
}

// Schema returns the view's schema.
func (r *Reader) Schema() *schema.Schema { return r.schema }

// Now returns the reader's time.
func (r *Reader) Now() value.Instant { return r.now }

// Err returns the first failure of the store. No reading can be trusted after one.
func (r *Reader) Err() error { return r.err }

// unitsPerNode is about what a node in a list costs to read, in the units of package budget.
const unitsPerNode = 3

// Spend counts work against the budget of the reader's context, and reports whether the work may go on.
// The zero Reader, on which a map's formulas run, has no budget.
func (r *Reader) Spend(units int) bool {
	const worthTelling = 128
	r.owed += units
	if r.owed >= worthTelling && r.err == nil && r.ctx != nil {
		r.err, r.owed = budget.Spend(r.ctx, r.owed), 0
	}
	return r.err == nil
}

// ReadSet returns what the reader has depended on so far.
func (r *Reader) ReadSet() ReadSet {
	return ReadSet{r.view.revision, append(make([]uint32, 0, len(r.stripes)), r.stripes...)}
}

func (r *Reader) getAll(keys []key, values []any, fetch fetcher) {
	for _, k := range keys {
		r.stripes = append(r.stripes, r.view.graph.touched.stripe(k))
	}
	if r.err == nil {
		r.err = r.view.graph.get(keys, values, fetch)
	}
}

func (r *Reader) get(k key, fetch fetcher) any {
	var values [1]any
	r.getAll([]key{k}, values[:], fetch)
	return values[0]
}

// A Node is a node at one valid time. It need not exist.
type Node struct {
	Ref  value.Ref
	Type *schema.Node // nil where the schema has no such type
	At   value.Instant

	reader    *Reader
	facts     *dossier
	existence *Reading
	presence  presence
	readings  *Reading // a list, through Reading.next
}

// Node returns a node at the reader's time.
func (r *Reader) Node(ref value.Ref) *Node { return r.node(ref, r.now) }

// AtTime returns the same node at another valid time. All that is reached from it is at that time too.
func (n *Node) AtTime(at value.Instant) *Node {
	other := n.reader.node(n.Ref, at)
	other.facts = cmp.Or(other.facts, n.facts)
	return other
}

func (r *Reader) node(ref value.Ref, at value.Instant) *Node {
	const searchable = 16
	if r.index != nil {
		if n := r.index[nodeAt{ref, at}]; n != nil {
			return n
		}
	} else if i := slices.IndexFunc(r.nodes, func(n *Node) bool { return n.At == at && n.Ref == ref }); i >= 0 {
		return r.nodes[i]
	}
	n := r.nodeSlab.New()
	n.Ref, n.Type, n.At, n.reader = ref, r.schema.Nodes[ref.Type()], at, r
	if r.index == nil && len(r.nodes) < searchable {
		r.nodes = append(r.nodes, n)
		return n
	}
	if r.index == nil {
		r.index = map[nodeAt]*Node{}
		for _, old := range r.nodes {
			r.index[nodeAt{old.Ref, old.At}] = old
		}
	}
	r.index[nodeAt{ref, at}] = n
	return n
}

// Prefetch reads the facts of several nodes in one round trip.
func (r *Reader) Prefetch(nodes []*Node) {
	const few = 4
	if r.scout {
		return
	}
	keys, wanting := make([]key, 0, few), make([]*Node, 0, few)
	for _, n := range nodes {
		if n.facts == nil {
			n.facts = &noFacts
			keys, wanting = append(keys, key{facts, string(n.Ref), ""}), append(wanting, n)
		}
	}
	if len(keys) == 0 {
		return
	}
	values := append(make([]any, 0, few), make([]any, len(keys))...)
	r.getAll(keys, values, r.fetchDossiers)
	for i, n := range wanting {
		if d, ok := values[i].(*dossier); ok {
			n.facts = d
		}
	}
}

// PrefetchEdges fetches what it takes to read the edges of some names on several
// nodes. The facts of all the far ends come in one round trip.
func (r *Reader) PrefetchEdges(nodes []*Node, names []string) {
	r.Prefetch(nodes)
	var fars []*Node
	var inverses []inverse
	for _, n := range nodes {
		for _, name := range names {
			switch f := n.Type.Fields[name]; {
			case f == nil:
			case f != f.Edge.Forward:
				inverses = append(inverses, inverse{n, f.Edge})
			default:
				slots := n.dossier().field(name)
				if !r.Spend(len(slots)) {
					return
				}
				for _, s := range slots {
					for i := range s.lines {
						if far := n.far(f, &s.lines[i]); far != nil {
							fars = append(fars, far)
						}
					}
				}
			}
		}
	}
	if len(inverses) > 1 {
		fars = append(fars, r.sendScouts(inverses)...)
	}
	r.Prefetch(fars)
}

// An inverse is the list of the edges of one kind that lead to a node.
type inverse struct {
	node *Node
	edge *schema.Edge
}

// sendScouts returns the nodes that may be in some inverse lists, and leaves the
// lists in the cache. A store answers for one list at a time, so several are asked at once.
func (r *Reader) sendScouts(lists []inverse) (nodes []*Node) {
	const most = 8
	scouts, found := make([]Reader, min(most, len(lists))), make([][]*Node, len(lists))
	var all sync.WaitGroup
	for first := range scouts {
		scout := &scouts[first]
		*scout = Reader{ctx: r.ctx, view: r.view, schema: r.schema, err: r.err, scout: true}
		all.Go(func() {
			for i := first; i < len(lists); i += len(scouts) {
				found[i] = scout.arrivals(lists[i].node, lists[i].edge)
			}
		})
	}
	all.Wait()
	for i := range scouts {
		r.err = cmp.Or(r.err, scouts[i].err)
	}
	for _, n := range slices.Concat(found...) {
		nodes = append(nodes, r.node(n.Ref, n.At))
	}
	return nodes
}

// noFacts is the dossier of a node that the store failed to read.
var noFacts dossier

func (n *Node) dossier() *dossier {
	if n.facts == nil {
		n.reader.Prefetch([]*Node{n})
	}
	return n.facts
}

// History returns the view's facts about the node, in the order of loading.
func (n *Node) History() []Fact {
	all := n.dossier().facts
	return all[:sort.Search(len(all), func(i int) bool { return all[i].Revision > n.reader.view.revision })]
}

// Read reads one of the fields of the node's type. Nothing is known of a node that does not exist.
func (n *Node) Read(f *schema.Field) *Reading {
	for r := n.readings; r != nil; r = r.next {
		if r.Field == f {
			return r
		}
	}
	exists := n.Exists()
	out := n.reader.newReading(n, f)
	out.next, n.readings = n.readings, out
	switch {
	case !exists:
		out.doubt(storedv1.State_STATE_NO_NODE, string(n.Ref))
	case f.Edge == nil || f.Type.Kind != schema.List:
		n.readSingle(f, out)
	default:
		n.readList(f, out)
	}
	return out
}
