package graph

import (
	"cmp"
	"slices"
	"sort"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A Node is a node at one valid time, as one reader sees it. It need not exist.
type Node struct {
	Ref  value.Ref
	Type *schema.Node // nil where the schema has no such type
	At   value.Instant

	reader       *Reader
	fetched      *nodeFacts   // nil until it is needed
	existence    *Reading     // likewise
	presence     presence     // set with existence
	created      *createdNode // nil unless only an earlier ALLOW's change created it
	firstReading *Reading     // of its fields; the others follow through Reading.nextOfNode
}

type nodeAt struct {
	ref value.Ref
	at  value.Instant
}

// Node returns a node at the reader's time.
func (r *Reader) Node(ref value.Ref) *Node { return r.nodeAt(ref, r.now) }

// AtTime returns the same node at another valid time. All that is reached from it is at that time too.
func (n *Node) AtTime(at value.Instant) *Node {
	other := n.reader.nodeAt(n.Ref, at)
	other.fetched = cmp.Or(other.fetched, n.fetched)
	other.created = n.created
	return other
}

// maxLinearSearch is the number of items up to which going over them is faster than a map or a binary search.
const maxLinearSearch = 16

func (r *Reader) nodeAt(ref value.Ref, at value.Instant) *Node {
	if r.nodeIndex != nil {
		if n := r.nodeIndex[nodeAt{ref, at}]; n != nil {
			return n
		}
	} else if i := slices.IndexFunc(r.nodes, func(n *Node) bool { return n.At == at && n.Ref == ref }); i >= 0 {
		return r.nodes[i]
	}
	n := r.arena.nodes.New()
	n.Ref, n.Type, n.At, n.reader = ref, r.schema.Nodes[ref.Type()], at, r
	if r.nodeIndex == nil && len(r.nodes) < maxLinearSearch {
		r.nodes = append(r.nodes, n)
		return n
	}
	if r.nodeIndex == nil {
		r.nodeIndex = map[nodeAt]*Node{}
		for _, old := range r.nodes {
			r.nodeIndex[nodeAt{old.Ref, old.At}] = old
		}
	}
	r.nodeIndex[nodeAt{ref, at}] = n
	return n
}

// facts returns the facts about the node, of every revision.
func (n *Node) facts() *nodeFacts {
	if n.fetched == nil {
		n.reader.Prefetch([]*Node{n})
	}
	return n.fetched
}

// History returns the view's facts about the node, in the order of loading.
func (n *Node) History() []Fact {
	all := n.facts().all
	return all[:sort.Search(len(all), func(i int) bool { return all[i].Revision > n.reader.view.revision })]
}

// Read reads one of the fields of the node's type. Nothing is known of a node that does not exist.
// After [Reader.ApplyChanges], the answer has what earlier ALLOWs change of it.
func (n *Node) Read(f *schema.Field) *Reading {
	for r := n.firstReading; r != nil; r = r.nextOfNode {
		if r.Field == f {
			return r.underAssumptions()
		}
	}
	exists := n.Exists()
	out := n.reader.newReading(n, f)
	out.nextOfNode, n.firstReading = n.firstReading, out
	mayExist := exists || n.existence.IsUnanswered() // so a node and its lists are asked for together
	switch {
	case mayExist && !n.isAnswered(f, out):
	case !exists:
		out.markMissing(n)
	case n.created != nil:
		n.readCreated(f, out)
	case f.Edge == nil || f.Type.Kind != schema.List:
		n.readSingle(f, out)
		if f.MayChange && n.reader.deriver != nil {
			n.changesOn(f, out).applyTo(out)
		}
	default:
		n.readList(f, out)
		if f.MayChange && n.reader.deriver != nil {
			n.incomingChanges(f.Edge, out).applyTo(out)
		}
	}
	return out.underAssumptions()
}
