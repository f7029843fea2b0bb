package properties

import (
	"fmt"
	"slices"
)

// This is a naive model of ownership. It knows no bounds: it lists every way in
// which the unknowns could turn out, and in each of them lists every path.

// A stake is one edge. Shares are in tenths, and a missing one is from 0 to 10.
type stake struct {
	holder, held int
	least, most  int
	control      bool // it gives control, and has no share
}

// A company is what is known of one party. Party 0 is the one that is asked about.
type company struct {
	listed, mayBeListed bool
	open                bool // it may have other holders
	joint               bool
}

type structure struct {
	parties []company
	stakes  []stake
}

// A completion is a structure with no unknowns. Its last party is a listed stranger.
type completion struct {
	listed []bool
	shares [][]int  // by the party held, then by its holder
	rules  [][]bool // plain control, likewise
	taker  int      // who has what the open lists leave out
}

// completions returns each way for the unknowns to turn out. Shares fit in the whole unless they are stated not to.
func (s structure) completions() (all []completion) {
	n := len(s.parties)
	var choose func(shares []int, listed []bool)
	choose = func(shares []int, listed []bool) {
		switch {
		case len(shares) < len(s.stakes):
			for share := s.stakes[len(shares)].least; share <= s.stakes[len(shares)].most; share++ {
				choose(append(slices.Clip(shares), share), listed)
			}
		case len(listed) < n:
			p := s.parties[len(listed)]
			choose(shares, append(slices.Clip(listed), p.listed))
			if p.mayBeListed {
				choose(shares, append(slices.Clip(listed), true))
			}
		default:
			for taker := -1; taker <= n; taker++ {
				if c, fits := s.complete(shares, append(slices.Clip(listed), true), taker); fits {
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

func (s structure) complete(shares []int, listed []bool, taker int) (c completion, fits bool) {
	c = completion{listed: listed, taker: taker}
	for v, p := range s.parties {
		row, rules, stated, total := make([]int, len(listed)), make([]bool, len(listed)), 0, 0
		for i, e := range s.stakes {
			switch {
			case e.held != v:
			case e.control:
				rules[e.holder] = true
			case p.joint:
				row[e.holder] = 10
			default:
				row[e.holder], stated, total = row[e.holder]+shares[i], stated+e.least, total+shares[i]
			}
		}
		if stated <= 10 && total > 10 {
			return c, false
		}
		if p.open && taker >= 0 {
			row[taker], rules[taker] = row[taker]+10, true
			if stated <= 10 {
				row[taker] -= total
			}
		}
		c.shares, c.rules = append(c.shares, row), append(c.rules, rules)
	}
	return c, true
}

// A bar is a threshold.
type bar struct {
	percent int
	strict  bool
}

func (b bar) String() string {
	return fmt.Sprintf("%s: %d", map[bool]string{false: "at_least", true: "more_than"}[b.strict], b.percent)
}

func (b bar) passed(share, whole int64) bool {
	bar := whole / 100 * int64(b.percent)
	return share > bar || share == bar && !b.strict
}

func (c completion) controlled(seeds []bool, b bar, byRule bool) bool {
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

func (c completion) controlledSingly(b bar, byRule bool) bool {
	for v, listed := range c.listed {
		alone := make([]bool, len(c.listed))
		alone[v] = true
		if listed && c.controlled(alone, b, byRule) {
			return true
		}
	}
	return false
}

// The whole, in a unit in which a product of up to longest tenths is exact.
const (
	longest = 10
	entire  = int64(1e12)
)

// simple sums the paths from a holder to a party that repeat no party.
func (c completion) simple(holder, v int, weight int64, passed []int) (sum int64) {
	if v == holder {
		return weight
	} else if v >= len(c.shares) {
		return 0
	}
	for u, share := range c.shares[v] {
		if passed := append(slices.Clip(passed), v); share > 0 && !slices.Contains(passed, u) {
			sum += c.simple(holder, u, weight*int64(share)/10, passed)
		}
	}
	return sum
}

// roundabout sums the paths of up to longest edges that do not come back to the holder.
func (c completion) roundabout(holder int) int64 {
	of := make([]int64, len(c.listed))
	of[holder] = entire
	for range longest {
		next := slices.Clone(of)
		for v, row := range c.shares {
			if v != holder {
				next[v] = 0
				for u, share := range row {
					next[v] = min(next[v]+of[u]*int64(share)/10, 1000*entire)
				}
			}
		}
		of = next
	}
	return of[0]
}

// owns reports whether a listed party passes the bar, by each way to read a circle.
func (c completion) owns(holder int, b bar) []bool {
	if holder == 0 || !c.listed[holder] {
		return []bool{false, false}
	}
	return []bool{b.passed(c.simple(holder, 0, entire, nil), entire), b.passed(c.roundabout(holder), entire)}
}

// above returns the parties that hold v at any remove.
func (s structure) above(v int) (found []int) {
	for queue := []int{v}; len(queue) > 0; queue = queue[1:] {
		for _, e := range s.stakes {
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
