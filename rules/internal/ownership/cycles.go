package ownership

import (
	"container/heap"
	"slices"
)

// maxEnumerated is the most members of a component whose paths are listed one by one, which bounds the recursion.
const maxEnumerated = 100

// registerOf returns a party's one register, which is empty where it has none.
func (g *Graph) registerOf(v int) *register {
	if len(g.parties[v].registers) == 0 {
		return &g.emptyRegister
	}
	return &g.registers[g.parties[v].registers[0]]
}

// A component is a strongly connected one: parties that all hold each other, directly or not, or else one party.
type component struct {
	members       []int // each before its holders, except where a cycle closes
	innerHoldings int   // how many holdings there are among them
}

// components returns the components, each before those that hold it, and the index
// of each party's component. It is Tarjan's algorithm, with no recursion.
func (g *Graph) components() (components []component, componentOf []int) {
	n := len(g.parties)
	order, low := make([]int, n), make([]int, n) // order counts from 1
	componentOf = slices.Repeat([]int{none}, n)
	type frame struct{ party, holding int }
	var frames []frame
	var finished []int // but not yet in a component
	entered := 0
	enter := func(v int) {
		entered++
		order[v], low[v] = entered, entered
		frames = append(frames, frame{v, g.registerOf(v).first})
	}
	for enter(target); len(frames) > 0; {
		f := &frames[len(frames)-1]
		v := f.party
		if f.holding < g.registerOf(v).end {
			u := g.holdings[f.holding].Holder
			if order[u] == 0 {
				enter(u) // and come back to this holding
				continue
			}
			f.holding++
			if componentOf[u] == none {
				low[v] = min(low[v], low[u])
			}
			continue
		}
		frames = frames[:len(frames)-1]
		finished = append(finished, v)
		if low[v] < order[v] {
			continue
		}
		var members []int
		for len(finished) > 0 && order[finished[len(finished)-1]] >= order[v] {
			u := finished[len(finished)-1]
			finished = finished[:len(finished)-1]
			members = append(members, u)
			componentOf[u] = len(components)
		}
		components = append(components, component{members: members})
	}
	slices.Reverse(components)
	for v := range componentOf {
		componentOf[v] = len(components) - 1 - componentOf[v]
	}
	for _, h := range g.holdings {
		if componentOf[h.Holder] == componentOf[h.held] {
			components[componentOf[h.held]].innerHoldings++
		}
	}
	return components, componentOf
}

// iterateUpperBound raises x over a component's members until value gives no more than x for any
// of them. That makes x an upper bound on the least solution of x = value(x). It reports
// false if it gives up, as it must if a cycle loses nothing on the way round.
//
// users calls its second argument with each party whose value depends on the first.
func (s *stakes) iterateUpperBound(members []int, x []Share, value func(int) Share, users func(int, func(int))) bool {
	const (
		firstSweeps = 4 // have no slack, so that what no cycle feeds is exact
		places      = 12
	)
	slack := Share{small: 1, places: 9} // overshooting by this is what ends an endless series
	for _, v := range members {
		s.dirty[v] = true
	}
	mark := func(v int) { s.dirty[v] = true }
	for sweep := range min(max(20_000/len(members), 300), 3000) {
		settled := true
		for _, v := range members {
			if !s.dirty[v] {
				continue
			}
			s.dirty[v] = false
			next := value(v)
			if next.Cmp(x[v]) <= 0 {
				continue
			}
			if sweep >= firstSweeps {
				next = next.round(places, up).plus(slack)
			} else if len(members) > maxEnumerated {
				next = next.round(places, up)
			}
			x[v], settled = next, false
			users(v, mark)
		}
		if settled || !s.spend(len(members)/16) {
			return settled
		}
	}
	return false
}

// simplePaths turns what enters each member of a component into the sum over the
// paths within it that repeat no party. Where they are too many to list, it
// counts only those that follow the members' order, which gives a lower bound.
func (s *stakes) simplePaths(comp component) {
	const stepsPerHolding = 100
	inside := make(map[int][]*holding, len(comp.members))
	for _, v := range comp.members {
		r := s.registerOf(v)
		for i := r.first; i < r.end; i++ {
			if h := &s.holdings[i]; s.componentOf[h.Holder] == s.componentOf[v] {
				inside[v] = append(inside[v], h)
			}
		}
	}
	passed := make(map[int]bool, len(comp.members))
	if len(comp.members) <= maxEnumerated {
		sums, steps := map[int]Share{}, stepsPerHolding*comp.innerHoldings
		var extend func(v int, product Share)
		extend = func(v int, product Share) {
			sums[v] = sums[v].plus(product)
			passed[v] = true
			for _, h := range inside[v] {
				steps--
				if steps >= 0 && s.spend(1) && !passed[h.Holder] && !product.IsZero() {
					extend(h.Holder, product.times(h.Least, down))
				}
			}
			passed[v] = false
		}
		for _, v := range comp.members {
			extend(v, s.least[v])
		}
		if steps >= 0 {
			for v, sum := range sums {
				s.least[v] = sum
			}
			return
		}
	}
	s.spend(2 * comp.innerHoldings)
	for _, v := range comp.members {
		passed[v] = true
		for _, h := range inside[v] {
			if !passed[h.Holder] {
				s.least[h.Holder] = s.least[h.Holder].plus(s.least[v].times(h.Least, down))
			}
		}
	}
}

// orderMembers orders a component's members so that little flows against the order. The
// next is always the one that has the largest part of its stake through those before it.
//
// Any order is sound; a good one makes the bounds close and quick to find. So it
// may use floats. Each product is converted, which keeps a processor from fusing
// it with a sum, so every host finds the same order.
func (s *stakes) orderMembers(members []int) {
	const sweeps, maxAmount = 32, 1e12
	if len(members) <= 2 {
		return
	}
	type link struct {
		holder int
		share  float64
	}
	n, places := len(members), make(map[int]int, len(members))
	for i, v := range members {
		places[v] = i
	}
	links, before := make([][]link, n), make([]float64, n)
	for i, v := range members {
		before[i] = s.least[v].estimate()
		r := s.registerOf(v)
		s.spend(4 * (r.end - r.first))
		for j := r.first; j < r.end; j++ {
			if holder, inside := places[s.holdings[j].Holder]; inside && holder != i {
				links[i] = append(links[i], link{holder, s.holdings[j].Least.estimate()})
			}
		}
	}

	stake, moving := make([]float64, n), slices.Clone(before)
	for range sweeps {
		for i := range n {
			amount := min(moving[i], maxAmount)
			stake[i] += amount
			moving[i] = 0
			for _, l := range links[i] {
				moving[l.holder] += float64(amount * l.share)
			}
		}
	}

	all := slices.Clone(before)
	for i := range n {
		for _, l := range links[i] {
			all[l.holder] += float64(stake[i] * l.share)
		}
	}
	queue, placed, order := &candidates{}, make([]bool, n), make([]int, 0, n)
	offer := func(i int) {
		c := candidate{member: i}
		if all[i] > 0 {
			c.part = before[i] / all[i]
		}
		heap.Push(queue, c)
	}
	for i := range n {
		offer(i)
	}
	for len(order) < n {
		i := heap.Pop(queue).(candidate).member
		if placed[i] {
			continue
		}
		placed[i] = true
		order = append(order, members[i])
		for _, l := range links[i] {
			if !placed[l.holder] {
				before[l.holder] += float64(stake[i] * l.share)
				offer(l.holder)
			}
		}
	}
	copy(members, order)
}

type candidate struct {
	member int
	part   float64
}

// candidates is a heap with the largest part on top.
type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *candidates) Push(x any)   { *c = append(*c, x.(candidate)) }

func (c candidates) Less(i, j int) bool {
	return c[i].part > c[j].part || c[i].part == c[j].part && c[i].member < c[j].member
}

func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}
