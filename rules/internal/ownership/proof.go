package ownership

import (
	"maps"
	"slices"
)

// maxPaths is how many paths a proof has at most.
const maxPaths = 25

// A Proof is some holdings, laid out as paths. The first ends at the target, and
// each other at a party that is on an earlier one, so no holding comes twice.
type Proof struct {
	Paths     [][]int // each from a holder toward the target
	Truncated bool    // there are more paths
}

func (g *Graph) largestFirst(holdings []int) []int {
	slices.SortStableFunc(holdings, func(a, b int) int { return g.holdings[b].Most.Cmp(g.holdings[a].Most) })
	return holdings
}

// layOutPaths makes a proof of the holdings that into gives for the target, for their holders, and so on.
// lead names, for some parties, the holding to take first.
func (g *Graph) layOutPaths(into func(party int) []int, lead map[int]int) (proof Proof) {
	left, shown := map[int][]int{}, []int{}
	show := func(v int) {
		holdings := into(v)
		if first, led := lead[v]; led && slices.Contains(holdings, first) {
			holdings = append([]int{first}, slices.DeleteFunc(holdings, func(i int) bool { return i == first })...)
		}
		left[v] = holdings
		shown = append(shown, v)
	}
	for show(target); len(shown) > 0; {
		v := shown[0]
		if len(left[v]) == 0 {
			shown = shown[1:]
			continue
		}
		if len(proof.Paths) == maxPaths {
			proof.Truncated = true
			break
		}
		var path []int
		for len(left[v]) > 0 {
			i := left[v][0]
			left[v] = left[v][1:]
			path = append(path, i)
			v = g.holdings[i].Holder
			if _, seen := left[v]; seen {
				break
			}
			show(v)
		}
		slices.Reverse(path)
		proof.Paths = append(proof.Paths, path)
	}
	return proof
}

// heldBy returns, for each party that some sources hold directly or not, the last
// holding of a shortest path to it. A source has none.
func (g *Graph) heldBy(sources []int) map[int]int {
	by := map[int]int{}
	for _, v := range sources {
		by[v] = none
	}
	for queue := slices.Clone(sources); len(queue) > 0; queue = queue[1:] {
		for _, i := range g.parties[queue[0]].holds {
			held := g.holdings[i].held
			if _, seen := by[held]; !seen {
				by[held] = i
				queue = append(queue, held)
			}
		}
	}
	return by
}

// proofFrom lays out the holdings by which some sources reach the target, with the path through the unknown first.
func (g *Graph) proofFrom(sources []int, unknown *Unknown) Proof {
	by := g.heldBy(sources)
	lead := maps.Clone(by)
	if unknown != nil && (unknown.Kind == Size || unknown.Kind == Cycle) {
		for i := unknown.Index; ; i = g.parties[g.holdings[i].held].holds[0] {
			lead[g.holdings[i].held] = i
			if g.holdings[i].held == target {
				break
			}
		}
		if unknown.Kind == Cycle { // the way in comes first, and then the cycle
			lead[g.holdings[unknown.Index].held] = by[g.holdings[unknown.Index].held]
		}
	}
	return g.layOutPaths(func(v int) (holdings []int) {
		if len(sources) == 1 && v == sources[0] {
			return nil
		}
		for _, r := range g.parties[v].registers {
			for i := g.registers[r].first; i < g.registers[r].end; i++ {
				if _, reached := by[g.holdings[i].Holder]; reached {
					holdings = append(holdings, i)
				}
			}
		}
		return g.largestFirst(holdings)
	}, lead)
}
