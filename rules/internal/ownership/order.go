package ownership

import (
	"container/heap"
	"slices"
)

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
