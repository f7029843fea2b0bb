package ownership

import "slices"

// maxEnumerated is the most members of a group whose paths are listed one by one, which bounds the recursion.
const maxEnumerated = 100

// registerOf returns a party's one register, which is empty where it has none.
func (g *Graph) registerOf(v int) *register {
	if len(g.parties[v].registers) == 0 {
		return &g.emptyRegister
	}
	return &g.registers[g.parties[v].registers[0]]
}

// A component is parties that all hold each other at some remove, or else one party.
type component struct {
	members       []int // each before its holders, but where a circle closes
	innerHoldings int   // the holdings among them
}

// components returns the strongly connected components, each before those that hold
// it, and each party's place among them. It is Tarjan's algorithm, with no recursion.
func (g *Graph) components() (groups []component, groupOf []int) {
	n := len(g.parties)
	order, low := make([]int, n), make([]int, n) // order is from 1
	groupOf = slices.Repeat([]int{none}, n)
	type frame struct{ party, holding int }
	var frames []frame
	var finished []int // but not yet in a group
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
			if u := g.holdings[f.holding].Holder; order[u] == 0 {
				enter(u) // and come back to this holding
			} else if f.holding++; groupOf[u] == none {
				low[v] = min(low[v], low[u])
			}
			continue
		}
		frames, finished = frames[:len(frames)-1], append(finished, v)
		if low[v] < order[v] {
			continue
		}
		var members []int
		for len(finished) > 0 && order[finished[len(finished)-1]] >= order[v] {
			u := finished[len(finished)-1]
			members, finished, groupOf[u] = append(members, u), finished[:len(finished)-1], len(groups)
		}
		groups = append(groups, component{members: members})
	}
	slices.Reverse(groups)
	for v := range groupOf {
		groupOf[v] = len(groups) - 1 - groupOf[v]
	}
	for _, h := range g.holdings {
		if groupOf[h.Holder] == groupOf[h.held] {
			groups[groupOf[h.held]].innerHoldings++
		}
	}
	return groups, groupOf
}

// iterateUpperBound raises x over a group's members until value gives no more than x for any
// of them. That makes x an upper bound on the least solution of x = value(x). It
// reports false if it gives up, as it must where a circle loses nothing on the way round.
//
// users calls its second argument with each party whose value depends on the first.
func (s *stakes) iterateUpperBound(members []int, x []Share, value func(int) Share, users func(int, func(int))) bool {
	const (
		firstSweeps = 4 // have no slack, so that what no circle feeds is exact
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

// simplePaths turns what enters each member of a group into the sum over the
// paths within it that repeat no party. Where they are too many to list, it
// counts only those that follow the members' order, which gives a lower bound.
func (s *stakes) simplePaths(gr component) {
	const stepsPerHolding = 100
	inside := make(map[int][]*holding, len(gr.members))
	for _, v := range gr.members {
		r := s.registerOf(v)
		for i := r.first; i < r.end; i++ {
			if h := &s.holdings[i]; s.componentOf[h.Holder] == s.componentOf[v] {
				inside[v] = append(inside[v], h)
			}
		}
	}
	passed := make(map[int]bool, len(gr.members))
	if len(gr.members) <= maxEnumerated {
		sums, steps := map[int]Share{}, stepsPerHolding*gr.innerHoldings
		var extend func(v int, product Share)
		extend = func(v int, product Share) {
			sums[v], passed[v] = sums[v].plus(product), true
			for _, h := range inside[v] {
				steps--
				if steps >= 0 && s.spend(1) && !passed[h.Holder] && !product.IsZero() {
					extend(h.Holder, product.times(h.Least, down))
				}
			}
			passed[v] = false
		}
		for _, v := range gr.members {
			extend(v, s.least[v])
		}
		if steps >= 0 {
			for v, sum := range sums {
				s.least[v] = sum
			}
			return
		}
	}
	s.spend(2 * gr.innerHoldings)
	for _, v := range gr.members {
		passed[v] = true
		for _, h := range inside[v] {
			if !passed[h.Holder] {
				s.least[h.Holder] = s.least[h.Holder].plus(s.least[v].times(h.Least, down))
			}
		}
	}
}
