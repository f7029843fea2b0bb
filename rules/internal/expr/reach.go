package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
)

// buildReaches builds node.reaches("edge", other).
func buildReaches(c *call) code {
	rt := c.routeOf(c.expr.AsCall().Target())
	c.checkGoal(rt, c.args[1])
	return binary(func(r *Interpreter, from, to any) any {
		start, goal := r.node(from), refOf(to)
		if start == nil || goal == "" {
			return wrongType(from, to)
		}
		s := newSearch(r, rt, start)
		traced := graph.Traversal{Query: fmt.Sprintf("%s.reaches(%s, %s)", r.subjectText(start), rt.names[0], goal)}
		found, limit := s.run(goal)
		var decisive []uint32
		switch {
		case limit != nil:
			return s.recordLimit(traced.Query, limit)
		case found:
			traced.Result, traced.Paths = "true", s.paths(len(s.reached)-1)
		case s.firstUnknown != nil:
			traced.WhyUnknown, traced.Paths = s.firstUnknown.Problem(), s.paths(s.firstUnknownAt)
			decisive = indexIfSmall(s.firstUnknown)
		default:
			traced.Result, traced.Paths = "false", s.paths(s.leaves()...)
		}
		return orUnknown(found, s.recordResult(traced, decisive))
	})(c)
}

// buildReachable builds node.reachable("edge").
func buildReachable(c *call) code {
	rt := c.routeOf(c.expr.AsCall().Target())
	return unary(func(r *Interpreter, from any) any {
		start := r.node(from)
		if start == nil {
			return wrongType(from)
		}
		s := newSearch(r, rt, start)
		traced := graph.Traversal{Query: fmt.Sprintf("%s.reachable(%s)", r.subjectText(start), rt.names[0])}
		if _, limit := s.run(""); limit != nil {
			return s.recordLimit(traced.Query, limit)
		}
		nodes := make([]any, len(s.reached)-1)
		for i, v := range s.reached[1:] {
			nodes[i] = v.node
		}
		traced.Result, traced.Paths = show(sortByID(nodes)), s.paths(s.leaves()...)
		if s.firstUnknown != nil {
			traced.WhyUnknown = s.firstUnknown.Problem()
		}
		return listOf(nodes, s.recordResult(traced, indexIfSmall(s.firstUnknown)))
	})(c)
}

// sortByID sorts nodes in the order that every list of nodes has, and returns them.
func sortByID(nodes []any) []any {
	slices.SortFunc(nodes, func(a, b any) int { return strings.Compare(string(refOf(a)), string(refOf(b))) })
	return nodes
}

// A search goes breadth first, so that each path that it finds is a shortest one.
type search struct {
	*walk
	route          *route
	reached        []reachedNode  // the start, then each node as it is reached; a cycle may reach the start again
	firstUnknown   *graph.Reading // the first list of edges that was not known in full
	firstUnknownAt int            // in reached
}

type reachedNode struct {
	node   *graph.Node
	parent int         // in reached
	edge   *graph.Edge // from the parent
}

func newSearch(r *Interpreter, rt *route, start *graph.Node) *search {
	return &search{walk: r.startWalk(), route: rt, reached: []reachedNode{{node: start}}}
}

// run searches until it reaches the goal, which is then the last node, or there is nothing more to reach.
func (s *search) run(goal value.Ref) (found bool, limit *unknown) {
	seen, fetched := map[*graph.Node]bool{}, 1
	for i := 0; i < len(s.reached); i++ {
		if i == fetched {
			frontier := make([]*graph.Node, len(s.reached)-i)
			for j := range frontier {
				frontier[j] = s.reached[i+j].node
			}
			s.reader.PrefetchEdges(frontier, s.route.names)
			fetched = len(s.reached)
		}
		reading, limit := s.read(s.reached[i].node, s.route.names[0])
		if limit != nil {
			return false, limit
		}
		if reading == nil {
			continue
		}
		if s.firstUnknown == nil && !reading.KnownPresent() && !reading.KnownAbsent() {
			s.firstUnknown, s.firstUnknownAt = reading, i
		}
		for _, e := range knownEdges(reading) {
			if far := farEnd(reading, e); !seen[far] {
				seen[far] = true
				s.reached = append(s.reached, reachedNode{far, i, e})
				if far.Ref == goal {
					return true, nil
				}
			}
		}
	}
	return false, nil
}

// leaves returns the indexes of the first few nodes that led to no other.
func (s *search) leaves() (leaves []int) {
	inner := make([]bool, len(s.reached))
	for _, v := range s.reached {
		inner[v.parent] = true
	}
	for i := 0; i < len(inner) && len(leaves) < maxPaths; i++ {
		if !inner[i] {
			leaves = append(leaves, i)
		}
	}
	return leaves
}

// paths returns the path from the start to each of some nodes, which are given by index.
func (s *search) paths(ends ...int) (paths []graph.Path) {
	for _, end := range ends {
		var back []reachedNode
		for i := end; i > 0; i = s.reached[i].parent {
			back = append(back, s.reached[i])
		}
		if len(back) > 0 {
			paths = append(paths, pathOf(s.reached[0].node, len(back), func(i int) hop {
				v := back[len(back)-1-i]
				return hop{s.route.names[0], v.node, []*graph.Edge{v.edge}}
			}))
		}
	}
	return paths
}
