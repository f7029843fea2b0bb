package options

import (
	"maps"
	"math/big"
	"slices"
)

// A span is the whole numbers from low to high. Its numbers are never modified.
type span struct{ low, high *big.Int }

// A set is some spans that do not overlap, in rising order. It is never modified.
type set []span

var (
	one      = big.NewInt(1)
	infinity = new(big.Int).Lsh(one, 256) // past the end of every axis
	lowest   = new(big.Int).Neg(infinity)
)

func between(low, high *big.Int) set {
	if low.Cmp(high) > 0 {
		return nil
	}
	return set{{low, high}}
}

func only(n int) set { return between(big.NewInt(int64(n)), big.NewInt(int64(n))) }

func next(n *big.Int) *big.Int     { return new(big.Int).Add(n, one) }
func previous(n *big.Int) *big.Int { return new(big.Int).Sub(n, one) }

func (s set) intersect(t set) (both set) {
	for _, a := range s {
		for _, b := range t {
			if a.low.Cmp(b.low) > 0 {
				b.low = a.low
			}
			if a.high.Cmp(b.high) < 0 {
				b.high = a.high
			}
			if b.low.Cmp(b.high) <= 0 {
				both = append(both, b)
			}
		}
	}
	return both
}

func (s set) without(t set) set {
	var gaps set
	from := lowest
	for _, a := range t {
		gaps, from = append(gaps, between(from, previous(a.low))...), next(a.high)
	}
	return s.intersect(append(gaps, between(from, infinity)...))
}

// single returns the set's number, if it has just one.
func (s set) single() (n int, isSingle bool) {
	if len(s) != 1 || s[0].low.Cmp(s[0].high) != 0 {
		return 0, false
	}
	return int(s[0].low.Int64()), true
}

// nearest returns the multiple of step in the set that is nearest to zero, or nil if it has none.
func (s set) nearest(step *big.Int) (best *big.Int) {
	for _, a := range s {
		n := new(big.Int)
		if a.low.Sign() > 0 {
			n = n.Neg(roundDown(n.Neg(a.low), step))
		} else if a.high.Sign() < 0 {
			n = roundDown(a.high, step)
		}
		if a.low.Cmp(n) <= 0 && n.Cmp(a.high) <= 0 && (best == nil || n.CmpAbs(best) <= 0) {
			best = n
		}
	}
	return best
}

func roundDown(n, step *big.Int) *big.Int {
	rounded := new(big.Int).Div(n, step)
	return rounded.Mul(rounded, step)
}

// A region is the requests whose open arguments lie in some sets. An axis that it leaves out may have any value. It is never modified.
type region map[*axis]set

func (r region) on(a *axis) set {
	if s, isBound := r[a]; isBound {
		return s
	}
	return a.all
}

// with returns the region narrowed to a set on one axis.
func (r region) with(a *axis, s set) region {
	narrowed := make(region, len(r)+1)
	maps.Copy(narrowed, r)
	narrowed[a] = r.on(a).intersect(s)
	return narrowed
}

func (r region) intersect(other region) region {
	for a, s := range other {
		r = r.with(a, s)
	}
	return r
}

func (r region) overlaps(other region) bool {
	for a, s := range other {
		if len(r.on(a).intersect(s)) == 0 {
			return false
		}
	}
	return true
}

// without returns the rest of the region, as several.
func (r region) without(other region) (rest []region) {
	for _, a := range slices.SortedFunc(maps.Keys(other), func(a, b *axis) int { return a.order - b.order }) {
		if outside := r.on(a).without(other[a]); len(outside) > 0 {
			rest, r = append(rest, r.with(a, outside)), r.with(a, other[a])
		}
	}
	return rest
}
