package graph

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxLapsed is how many lines that do not hold a list cites, the last words first.
const maxLapsed = 5

// A listing gathers the members of one list.
type listing struct {
	out    *Reading
	nodes  []any
	lapses []lapse
}

// readList reads the edges from a node, or to it. The list is complete only where it is covered.
func (n *Node) readList(f *schema.Field, out *Reading) {
	l, edge := listing{out: out}, f.Edge
	if f == edge.Forward {
		slots := n.dossier().field(edge.Name)
		if !n.reader.Spend(unitsPerNode * len(slots)) {
			slots = nil
		}
		fars := make([]*Node, len(slots))
		for i := range slots {
			fars[i] = n.reader.node(value.Ref(slots[i].to), n.At)
		}
		n.reader.Prefetch(fars)
		l.addEdges(edge, n, slots, nil)
	} else {
		for _, from := range n.reader.arrivals(n, edge) {
			if edge.One {
				l.addIfSo(from, edge.Forward, from.dossier().field(edge.Name), n.Ref)
			} else {
				l.addEdges(edge, from, from.slotsTo(edge, n), from)
			}
		}
	}
	s := n.scope(f, nil)
	l.finish()
	covers := Reading{state: storedv1.State_STATE_KNOWN, Evidence: out.Evidence}
	s.complete(deciders(edge), &covers)
	out.Evidence = covers.Evidence
	if !covers.Known() {
		out.doubt(covers.state, covers.blame)
	}
	out.Covered = out.Known() || covers.Known() && !edge.One // a "one" edge that is in doubt is not kept in Unsure
}

// arrivals returns the nodes that have ever had an edge of one kind to a node.
func (r *Reader) arrivals(n *Node, edge *schema.Edge) []*Node {
	k := key{arrivals, string(n.Ref), edge.Name}
	return r.candidates(k, n.At, func(s store.Store) iter.Seq2[store.Record, error] {
		return s.Linked(r.ctx, record.LinkIncoming, record.NodeTarget(k.target), record.GroupRange(edge.Name))
	})
}

// slotsTo returns the slots of a node's edges to another, without going over those to the rest.
func (n *Node) slotsTo(edge *schema.Edge, to *Node) []slot {
	slots := n.dossier().slots
	against := func(i int) int {
		return cmp.Or(strings.Compare(slots[i].field, edge.Name), strings.Compare(slots[i].to, string(to.Ref)))
	}
	return slots[sort.Search(len(slots), func(i int) bool { return against(i) >= 0 }):sort.Search(len(slots), func(i int) bool { return against(i) > 0 })]
}

// deciders returns the sources that must cover a list for it to be complete.
func deciders(e *schema.Edge) []*schema.Source {
	all := e.Forward.Feeders
	if i := slices.IndexFunc(all, func(s *schema.Source) bool { return s.Rank < all[0].Rank }); e.MergeByRank && i >= 0 {
		return all[:i]
	}
	return all
}

// addEdges judges edges of a list from one node. The member is the far end, unless one is given.
func (l *listing) addEdges(edge *schema.Edge, from *Node, slots []slot, member *Node) {
	for len(slots) > 0 {
		n := 1
		for n < len(slots) && slots[n].to == slots[0].to && slots[n].key == slots[0].key {
			n++
		}
		h := from.hear(edge.Forward, slots[:n], nil)
		slots = slots[n:]
		l.lapses = append(l.lapses, h.lapses...)
		if len(h.voices) == 0 {
			continue
		}
		e := &Edge{Kind: edge, From: from, To: from.far(edge.Forward, h.voices[0].line), voices: h.voices}
		end := member
		if end == nil {
			end = e.To
		}
		if l.ended(end, h) || l.outranked(e) {
			continue
		}
		// A list is a union: every source that asserts an edge vouches for it.
		fresh := false
		for _, v := range h.voices {
			role := storedv1.Role_ROLE_WINNER
			if edge.MergeByRank && v.source.Rank < h.voices[0].source.Rank {
				role = storedv1.Role_ROLE_LOSER
			}
			l.out.cite(role, v.Fact)
			l.out.cite(storedv1.Role_ROLE_COVER, v.dating)
			fresh = fresh || v.fresh && role == storedv1.Role_ROLE_WINNER
		}
		if fresh {
			l.add(end, e)
		} else {
			h.voices[0].doubt(l.out)
			l.out.Uncertain = append(l.out.Uncertain, e)
		}
	}
}

// addIfSo adds a node whose property or "one" edge has the wanted value.
func (l *listing) addIfSo(n *Node, f *schema.Field, slots []slot, want any) {
	h := n.hear(f, slots, nil)
	l.lapses = append(l.lapses, h.lapses...)
	if !slices.ContainsFunc(h.voices, func(v voice) bool { return value.Same(v.value, want) }) {
		for _, v := range h.voices { // it has had the value, and now has another
			l.lapses = append(l.lapses, lapse{line: v.Fact})
		}
		return
	}
	var e *Edge
	if f.Edge != nil {
		e = &Edge{Kind: f.Edge, From: n, To: n.reader.node(want.(value.Ref), n.At), voices: h.voices}
	}
	if l.ended(n, h) || e != nil && l.outranked(e) {
		return
	}
	before := len(l.out.Evidence)
	single := Reading{state: storedv1.State_STATE_KNOWN, Evidence: l.out.Evidence}
	v := settle(h.voices, lineValue, &single)
	l.out.Evidence = single.Evidence
	if !single.Known() {
		l.out.doubt(single.state, single.blame)
		return
	} else if value.Same(v, want) {
		l.add(n, e)
		return
	}
	// A list's winners are its members. These say instead why the node is not one.
	for i, cited := range l.out.Evidence[before:] {
		if cited.Role == storedv1.Role_ROLE_WINNER {
			l.out.Evidence[before+i].Role = storedv1.Role_ROLE_LAPSED
		}
	}
	if far := n.far(f, h.voices[0].line); far != nil && !far.lingers() {
		// The winning edge has ended with its far end, so the one that it outranked may stand.
		l.out.doubt(storedv1.State_STATE_NO_NODE, string(far.Ref))
	}
}

// ended reports whether a node has ended, and so takes its edges with it.
func (l *listing) ended(n *Node, h hearing) bool {
	n.Existence()
	if n.presence == gone {
		l.lapses = append(l.lapses, lapse{line: h.voices[0].Fact})
	}
	return n.presence == gone
}

// outranked reports whether the highest rank has covered an edge's list and left the edge out.
func (l *listing) outranked(e *Edge) bool {
	top := deciders(e.Kind)
	if !e.Kind.MergeByRank || e.voices[0].source.Rank == top[0].Rank {
		return false
	}
	s, covered := e.From.scope(e.Kind.Forward, e.To), Reading{state: storedv1.State_STATE_KNOWN}
	for _, source := range top {
		one := Reading{state: storedv1.State_STATE_KNOWN, Evidence: covered.Evidence}
		s.complete([]*schema.Source{source}, &one)
		if one.state == storedv1.State_STATE_UNCOVERED {
			for _, retraction := range one.Evidence[len(covered.Evidence):] {
				l.out.cite(retraction.Role, retraction.Fact)
			}
			return false
		}
		covered.Evidence = one.Evidence
		if !one.Known() {
			covered.doubt(one.state, one.blame)
		}
	}
	for _, v := range e.voices {
		l.out.cite(storedv1.Role_ROLE_LOSER, v.Fact)
	}
	for _, c := range covered.Evidence {
		l.out.cite(c.Role, c.Fact)
	}
	if !covered.Known() { // a stale winner does not yield, but neither does it win
		l.out.doubt(covered.state, covered.blame)
		l.out.Uncertain = append(l.out.Uncertain, e)
	}
	return true
}

func (l *listing) add(n *Node, e *Edge) {
	if !n.Exists() {
		l.out.doubt(storedv1.State_STATE_NO_NODE, string(n.Ref))
		if e != nil {
			l.out.Uncertain = append(l.out.Uncertain, e)
		}
		return
	}
	if e != nil {
		l.out.Edges = append(l.out.Edges, e)
	}
	if len(l.nodes) == 0 || l.nodes[len(l.nodes)-1] != any(n) { // parallel edges lead to one node
		l.nodes = append(l.nodes, n)
	}
}

func (l *listing) finish() {
	l.out.Value = l.nodes
	slices.SortStableFunc(l.lapses, func(a, b lapse) int { return compareWords(b.line, a.line) })
	hearing{lapses: l.lapses[:min(len(l.lapses), maxLapsed)]}.citeLapses(l.out)
}

// Find lists the nodes of a type whose indexed property has a value, at the reader's time.
func (r *Reader) Find(t *schema.Node, f *schema.Field, want any) *Reading {
	query := "find(" + f.Topic + " = " + value.JSON(want) + ")"
	if out := r.asked(query); out != nil {
		return out
	}
	out := r.ask(query)
	out.Field = f
	l, target := listing{out: out}, record.IndexedValueTarget(f.Topic, value.JSON(want))
	having := func(s store.Store) iter.Seq2[store.Record, error] {
		return s.Linked(r.ctx, record.LinkIndexed, target, store.Range{})
	}
	for _, n := range r.candidates(key{arrivals, target, record.LinkIndexed}, r.now, having) {
		l.addIfSo(n, f, n.dossier().field(f.Name), want)
	}
	l.finish()
	for _, covered := range []*schema.Field{t.Existence, f} {
		s := scope{reader: r, at: r.now, field: covered}
		s.complete(covered.Feeders, out)
	}
	refs := make([]any, len(l.nodes))
	for i, n := range l.nodes {
		refs[i] = n.(*Node).Ref
	}
	out.result = value.JSON(refs)
	return out
}
