package properties

import (
	"fmt"
	"slices"
)

// This is a naive model of ownership. It knows no bounds: it lists every way in
// which the unknowns could turn out, and in each of them lists every path.

// A holding is one edge. Shares are in tenths, and a missing one is from 0 to 10.
type holding struct {
	holder, held       int
	minShare, maxShare int
	control            bool // it gives control, and has no share
}

// A company is what is known of one party. Party 0 is the one that is asked about.
type company struct {
	listed, mayBeListed bool
	open                bool // it may have other holders
	joint               bool
}

type structure struct {
	parties  []company
	holdings []holding
}

// A completion is a structure with no unknowns. Its last party is a listed party from outside it.
type completion struct {
	listed          []bool
	shares          [][]int  // by the party held, then by its holder
	rules           [][]bool // plain control, likewise
	remainderHolder int      // who has what the open lists leave out
}

// completions returns each way for the unknowns to turn out. Shares fit in the whole unless they are stated not to.
func (s structure) completions() (all []completion) {
	n := len(s.parties)
	var choose func(shares []int, listed []bool)
	choose = func(shares []int, listed []bool) {
		switch {
		case len(shares) < len(s.holdings):
			for share := s.holdings[len(shares)].minShare; share <= s.holdings[len(shares)].maxShare; share++ {
				choose(append(slices.Clip(shares), share), listed)
			}
		case len(listed) < n:
			p := s.parties[len(listed)]
			choose(shares, append(slices.Clip(listed), p.listed))
			if p.mayBeListed {
				choose(shares, append(slices.Clip(listed), true))
			}
		default:
			for remainderHolder := -1; remainderHolder <= n; remainderHolder++ {
				if c, fits := s.complete(shares, append(slices.Clip(listed), true), remainderHolder); fits {
					all = append(all, c)
				}
				if !slices.ContainsFunc(s.parties, func(p company) bool { return p.open }) {
					break
				}
			}
		}
	}
	choose(nil, nil)
	return all
}

func (s structure) complete(shares []int, listed []bool, remainderHolder int) (c completion, fits bool) {
	c = completion{listed: listed, remainderHolder: remainderHolder}
	for v, p := range s.parties {
		row, rules, stated, total := make([]int, len(listed)), make([]bool, len(listed)), 0, 0
		for i, e := range s.holdings {
			switch {
			case e.held != v:
			case e.control:
				rules[e.holder] = true
			case p.joint:
				row[e.holder] = 10
			default:
				row[e.holder] += shares[i]
				stated += e.minShare
				total += shares[i]
			}
		}
		if stated <= 10 && total > 10 {
			return c, false
		}
		if p.open && remainderHolder >= 0 {
			row[remainderHolder] += 10
			rules[remainderHolder] = true
			if stated <= 10 {
				row[remainderHolder] -= total
			}
		}
		c.shares, c.rules = append(c.shares, row), append(c.rules, rules)
	}
	return c, true
}

// A threshold is the share that a holder must reach, or exceed if it is strict.
type threshold struct {
	percent int
	strict  bool
}

func (b threshold) String() string {
	return fmt.Sprintf("%s: %d", map[bool]string{false: "at_least", true: "more_than"}[b.strict], b.percent)
}

func (b threshold) passed(share, whole int64) bool {
	needed := whole / 100 * int64(b.percent)
	return share > needed || share == needed && !b.strict
}

func (c completion) controlled(seeds []bool, b threshold, byRule bool) bool {
	in := slices.Clone(seeds)
	for range c.shares {
		for v, row := range c.shares {
			var sum int64
			for holder, share := range row {
				if in[holder] {
					sum += int64(share) * 10
					in[v] = in[v] || byRule && c.rules[v][holder]
				}
			}
			in[v] = in[v] || b.passed(sum, 100)
		}
	}
	return in[0]
}

func (c completion) controlledSingly(b threshold, byRule bool) bool {
	for v, listed := range c.listed {
		alone := make([]bool, len(c.listed))
		alone[v] = true
		if listed && c.controlled(alone, b, byRule) {
			return true
		}
	}
	return false
}

// fullShare is 100%, in a unit in which a product of up to maxPathLength tenths is exact.
const (
	maxPathLength = 10
	fullShare     = int64(1e12)
)

// sumSimplePaths sums the paths from a holder to a party that repeat no party.
func (c completion) sumSimplePaths(holder, v int, weight int64, passed []int) (sum int64) {
	if v == holder {
		return weight
	} else if v >= len(c.shares) {
		return 0
	}
	for u, share := range c.shares[v] {
		if passed := append(slices.Clip(passed), v); share > 0 && !slices.Contains(passed, u) {
			sum += c.sumSimplePaths(holder, u, weight*int64(share)/10, passed)
		}
	}
	return sum
}

// sumWithCircles sums the paths of up to maxPathLength edges that do not come back to the holder.
func (c completion) sumWithCircles(holder int) int64 {
	of := make([]int64, len(c.listed))
	of[holder] = fullShare
	for range maxPathLength {
		next := slices.Clone(of)
		for v, row := range c.shares {
			if v != holder {
				next[v] = 0
				for u, share := range row {
					next[v] = min(next[v]+of[u]*int64(share)/10, 1000*fullShare)
				}
			}
		}
		of = next
	}
	return of[0]
}

// owns reports whether a listed party passes the threshold, by each way to read a circle.
func (c completion) owns(holder int, b threshold) []bool {
	if holder == 0 || !c.listed[holder] {
		return []bool{false, false}
	}
	return []bool{b.passed(c.sumSimplePaths(holder, 0, fullShare, nil), fullShare), b.passed(c.sumWithCircles(holder), fullShare)}
}

// above returns the parties that hold v at any remove.
func (s structure) above(v int) (found []int) {
	for queue := []int{v}; len(queue) > 0; queue = queue[1:] {
		for _, e := range s.holdings {
			if e.held == queue[0] && !e.control && !slices.Contains(found, e.holder) {
				found, queue = append(found, e.holder), append(queue, e.holder)
			}
		}
	}
	return found
}

func (s structure) circular() bool {
	return slices.ContainsFunc(append(s.above(0), 0), func(v int) bool { return slices.Contains(s.above(v), v) })
}
