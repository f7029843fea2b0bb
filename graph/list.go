package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxInactiveCited is how many facts that do not hold a list cites, the most recent first.
const maxInactiveCited = 5

// A listBuilder gathers the members of one list of nodes.
type listBuilder struct {
	out      *Reading
	nodes    []any
	inactive []inactiveFact
}

// readList reads the edges from a node, or to it. The list is complete only where it is covered.
func (n *Node) readList(f *schema.Field, out *Reading) {
	list, edge := listBuilder{out: out}, f.Edge
	if f == edge.Forward {
		histories := n.facts().field(edge.Name)
		if !n.reader.Spend(unitsPerNode * len(histories)) {
			histories = nil
		}
		targets := make([]*Node, len(histories))
		for i := range histories {
			targets[i] = n.reader.nodeAt(value.Ref(histories[i].to), n.At)
		}
		n.reader.Prefetch(targets)
		list.addEdges(edge, n, histories, false)
	} else {
		for _, from := range n.reader.nodesWithEdgeTo(n, edge) {
			if edge.One {
				list.addIfValueIs(from, edge.Forward, n.Ref)
			} else {
				list.addEdges(edge, from, from.facts().edgesTo(edge.Name, n.Ref), true)
			}
		}
	}
	scope := n.coverScope(f, nil)
	list.finish()
	covered := out.subReading()
	scope.requireCovered(sourcesToCover(edge), &covered)
	out.mergeSubReading(&covered)
	out.NoOtherEdges = out.KnownPresent() || covered.KnownPresent() && !edge.One // a "one" edge that is uncertain is not kept in Uncertain
}

// sourcesToCover returns the sources that must cover a list for it to be complete. Under "merge: rank" only the highest rank must.
func sourcesToCover(e *schema.Edge) []*schema.Source {
	all := e.Forward.Feeders
	if i := slices.IndexFunc(all, func(s *schema.Source) bool { return s.Rank < all[0].Rank }); e.MergeByRank && i >= 0 {
		return all[:i]
	}
	return all
}

// addEdges adds those of some edges from one node that hold. The list has their targets or, if it is of incoming edges, that node.
func (l *listBuilder) addEdges(kind *schema.Edge, from *Node, histories []fieldHistory, incoming bool) {
	for len(histories) > 0 {
		var oneEdge []fieldHistory
		oneEdge, histories = firstField(histories)
		all := from.sourceValues(kind.Forward, oneEdge, nil)
		l.inactive = append(l.inactive, all.inactive...)
		if len(all.values) == 0 {
			continue
		}
		top := all.values[0]
		e := &Edge{Kind: kind, From: from, To: from.target(kind.Forward, top.fieldValue), sources: all.values}
		member := e.To
		if incoming {
			member = from
		}
		if l.dropIfGone(member, top.Fact) || l.dropIfOutranked(e) {
			continue
		}
		// A list is a union: it is enough that one source's assertion of the edge is fresh.
		fresh := false
		for _, v := range all.values {
			role := storedv1.Role_ROLE_WINNER
			if kind.MergeByRank && v.source.Rank < top.source.Rank {
				role = storedv1.Role_ROLE_LOSER
			}
			l.out.cite(role, v.Fact)
			l.out.cite(storedv1.Role_ROLE_COVER, v.freshnessCover)
			fresh = fresh || v.fresh && role == storedv1.Role_ROLE_WINNER
		}
		if fresh {
			l.add(member, e)
			continue
		} else if top.contradictedBy != nil {
			l.out.markContradicted(top.contradictedBy)
		}
		l.out.markUnknown(storedv1.State_STATE_STALE, top.source.Name)
		l.out.Uncertain = append(l.out.Uncertain, e)
	}
}

// addIfValueIs adds a node if its property or "one" edge has the wanted value.
func (l *listBuilder) addIfValueIs(n *Node, f *schema.Field, want any) {
	if n.reader.live != nil && len(n.facts().field(f.Name)) == 0 { // only a live source's loads, which are ignored, gave it the value
		return
	} else if !n.isAnswered(f, l.out) {
		return
	}
	all := n.sourceValues(f, n.facts().field(f.Name), nil)
	l.inactive = append(l.inactive, all.inactive...)
	if !slices.ContainsFunc(all.values, func(v sourceValue) bool { return value.Same(v.value, want) }) {
		for _, v := range all.values { // it has had the value, and now has another
			l.inactive = append(l.inactive, inactiveFact{fact: v.Fact})
		}
		return
	}
	var e *Edge
	if f.Edge != nil {
		e = &Edge{Kind: f.Edge, From: n, To: n.reader.nodeAt(want.(value.Ref), n.At), sources: all.values}
	}
	if l.dropIfGone(n, all.values[0].Fact) || e != nil && l.dropIfOutranked(e) {
		return
	}
	citedBefore := len(l.out.Evidence)
	single := l.out.subReading()
	winner := pickByRank(all.values, ownValue, &single)
	l.out.mergeSubReading(&single)
	if !single.KnownPresent() {
		return
	} else if value.Same(winner, want) {
		l.add(n, e)
		return
	}
	// A list's winners are its members. These facts say instead why the node is not one.
	for i := citedBefore; i < len(l.out.Evidence); i++ {
		if cited := &l.out.Evidence[i]; cited.Role == storedv1.Role_ROLE_WINNER {
			cited.Role = storedv1.Role_ROLE_INACTIVE
		}
	}
	if target := n.target(f, all.values[0].fieldValue); target != nil && target.isGone() {
		// The winning edge has ended with its target, so the one that it outranked may hold.
		l.out.markUnknown(storedv1.State_STATE_NO_NODE, string(target.Ref))
	}
}

// dropIfGone reports whether a would-be member has ended, and if so keeps the fact that named it as inactive.
func (l *listBuilder) dropIfGone(member *Node, fact *Fact) bool {
	if !member.isGone() {
		return false
	}
	l.inactive = append(l.inactive, inactiveFact{fact: fact})
	return true
}

// dropIfOutranked reports whether, under "merge: rank", the highest rank has covered an edge's list and left the edge out.
func (l *listBuilder) dropIfOutranked(e *Edge) bool {
	topRank := sourcesToCover(e.Kind)
	if !e.Kind.MergeByRank || e.sources[0].source.Rank == topRank[0].Rank {
		return false
	}
	scope := e.From.coverScope(e.Kind.Forward, e.To)
	covered := Reading{state: storedv1.State_STATE_KNOWN}
	for _, source := range topRank {
		bySource := covered.subReading()
		scope.requireCovered([]*schema.Source{source}, &bySource)
		if bySource.LacksCover() {
			for _, retraction := range bySource.Evidence[len(covered.Evidence):] {
				l.out.cite(retraction.Role, retraction.Fact)
			}
			return false
		}
		covered.mergeSubReading(&bySource)
	}
	for _, v := range e.sources {
		l.out.cite(storedv1.Role_ROLE_LOSER, v.Fact)
	}
	for _, c := range covered.Evidence {
		l.out.cite(c.Role, c.Fact)
	}
	if !covered.KnownPresent() { // a stale cover neither removes the edge nor lets it stand
		l.out.markUnknown(covered.state, covered.dueTo)
		l.out.Uncertain = append(l.out.Uncertain, e)
	}
	return true
}

// add adds a member with its edge, which is nil in a search by a property.
func (l *listBuilder) add(member *Node, e *Edge) {
	if !member.Exists() {
		l.out.markMissing(member)
		if e != nil {
			l.out.Uncertain = append(l.out.Uncertain, e)
		}
		return
	}
	if e != nil {
		l.out.Edges = append(l.out.Edges, e)
	}
	if len(l.nodes) == 0 || l.nodes[len(l.nodes)-1] != any(member) { // parallel edges lead to one node
		l.nodes = append(l.nodes, member)
	}
}

func (l *listBuilder) finish() {
	l.out.Value = l.nodes
	slices.SortStableFunc(l.inactive, func(a, b inactiveFact) int { return compareRecency(b.fact, a.fact) })
	l.out.citeInactive(l.inactive[:min(len(l.inactive), maxInactiveCited)])
}
