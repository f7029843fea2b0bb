package ownership

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
)

// maxRefined is how many holders one question takes a second, closer look at.
const maxRefined = 32

// A stakes holds the effective shares of the target: for each holder, the sum over
// its paths of the products of their shares. Each party has one register at most.
//
// A cycle can be read in two ways, so it gives a range: from the paths that
// repeat no party, to all that go round it any number of times without coming back to the holder.
type stakes struct {
	*Graph
	components    []component
	componentOf   []int
	least, most   []Share // the bounds of each party's stake; most leaves out what it may hold unlisted
	unknownHolder Share   // the most that a holder who is not listed can have
	refined       int     // see maxRefined
	dirty         []bool  // the parties that iterateUpperBound must look at again
}

// computeStakes finds all the stakes in one pass from the target outward.
func (g *Graph) computeStakes() *stakes {
	s := &stakes{Graph: g, least: make([]Share, len(g.parties)), most: make([]Share, len(g.parties))}
	s.components, s.componentOf = g.components()
	s.dirty = make([]bool, len(g.parties))
	s.least[target], s.most[target] = whole, whole
	for at, comp := range s.components {
		if comp.innerHoldings > 0 {
			s.orderMembers(comp.members)
			s.simplePaths(comp)
			s.allPaths(comp)
		}
		for _, v := range comp.members {
			r := g.registerOf(v)
			g.spend(1 + 4*(r.end-r.first))
			for i := r.first; i < r.end; i++ {
				h := &g.holdings[i]
				if u := h.Holder; s.componentOf[u] != at {
					s.least[u] = s.least[u].plus(s.least[v].times(h.Least, down))
					s.most[u] = s.most[u].plus(s.most[v].times(h.Most, up))
				}
			}
		}
	}
	if slices.ContainsFunc(g.registers, func(r register) bool { return !r.unlisted.IsZero() }) {
		s.unknownHolder = s.upperBound(none)
	}
	return s
}

// allPaths turns what enters each member of a component into a bound on the sum over all paths within it.
func (s *stakes) allPaths(comp component) {
	entering := make(map[int]Share, len(comp.members))
	for _, v := range comp.members {
		entering[v], s.most[v] = s.most[v], Share{}
	}
	bounded := s.iterateUpperBound(comp.members, s.most, func(v int) Share {
		sum := entering[v]
		s.spend(1 + 2*len(s.parties[v].holds))
		for _, i := range s.parties[v].holds {
			if h := &s.holdings[i]; s.componentOf[h.held] == s.componentOf[v] {
				sum = sum.plus(s.most[h.held].times(h.Most, up))
			}
		}
		return sum
	}, func(v int, mark func(int)) {
		r := s.registerOf(v)
		for i := r.first; i < r.end; i++ {
			mark(s.holdings[i].Holder)
		}
	})
	for i := 0; !bounded && i < len(comp.members); i++ {
		s.most[comp.members[i]] = unbounded
	}
}

// upperBound bounds the stake of one holder, or for none that of an unlisted one, in a pass toward the
// target. It is tighter than the pass outward, since the holdings in one party have to fit in it together.
func (s *stakes) upperBound(holder int) Share {
	x := make([]Share, len(s.parties)) // the holder's share of each
	value := func(v int) Share {
		if v == holder {
			return whole
		}
		return s.maxShareOf(s.registerOf(v), x)
	}
	for _, comp := range slices.Backward(s.components) {
		if comp.innerHoldings == 0 {
			x[comp.members[0]] = value(comp.members[0])
			continue
		}
		members := slices.Clone(comp.members)
		slices.Reverse(members)
		if !s.iterateUpperBound(members, x, value, func(v int, mark func(int)) {
			for _, i := range s.parties[v].holds {
				mark(s.holdings[i].held)
			}
		}) {
			s.fallbackBound(comp, x, holder)
		}
	}
	return x[target]
}

// maxShareOf returns the most that the holder can have of a party, given the most that it has of each other.
func (s *stakes) maxShareOf(r *register, x []Share) (sum Share) {
	type option struct{ amount, worth Share }
	options := append(make([]option, 0, 4), option{r.unlisted, whole})
	s.spend(1 + 3*(r.end-r.first))
	for i := r.first; i < r.end; i++ {
		h := &s.holdings[i]
		if worth := x[h.Holder]; !worth.IsZero() {
			sum = sum.plus(h.Settled.times(worth, up))
			if unsettled := h.Most.minus(h.Settled); !unsettled.IsZero() {
				options = append(options, option{unsettled, worth})
			}
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return b.worth.Cmp(a.worth) })
	room := r.room
	for _, o := range options {
		amount := lesser(room, o.amount)
		sum = sum.plus(amount.times(o.worth, up))
		room = room.minus(amount)
	}
	return sum
}

// fallbackBound bounds x over a component that did not converge. If the holdings in each
// member fit in it, none can be worth more than the best that comes from outside.
func (s *stakes) fallbackBound(comp component, x []Share, holder int) {
	var best Share
	for _, v := range comp.members {
		r := s.registerOf(v)
		if v == holder || !r.unlisted.IsZero() {
			best = greater(best, whole)
		}
		if v != holder && r.room.unbounded {
			best = unbounded
		}
		for i := r.first; i < r.end; i++ {
			h := &s.holdings[i]
			if s.componentOf[h.Holder] != s.componentOf[v] {
				best = greater(best, x[h.Holder])
			}
		}
	}
	for _, v := range comp.members {
		if v != holder {
			x[v] = best
		}
	}
}

// stakeOf returns a holder's stake. It computes the tighter bound only if the first range does not settle the question.
func (s *stakes) stakeOf(v int, settled func(Range) bool) Stake {
	r := Range{s.least[v], s.most[v].plus(s.unknownHolder)}
	if !settled(r) && s.refined < maxRefined {
		s.refined++
		r.Most = lesser(r.Most, s.upperBound(v))
	}
	return Stake{v, r}
}

// Holders lists the wanted parties, other than the target, whose stake meets the
// threshold. The answer is Yes if there is one. Unless all is set, it stops at the first.
func (g *Graph) Holders(t Threshold, all bool) (a Answer) {
	s, wanted := g.computeStakes(), slices.DeleteFunc(g.wantedParties(value.Maybe), func(v int) bool { return v == target })
	settled := func(r Range) bool { return t.metBy(r.Least) || !t.metBy(r.Most) }
	var holders, others []int
	for _, v := range wanted {
		if g.parties[v].wanted != value.Yes || !t.metBy(s.least[v]) {
			others = append(others, v)
		} else if all || len(holders) == 0 {
			a.Truth = value.Yes
			a.Stakes = append(a.Stakes, s.stakeOf(v, settled))
			holders = append(holders, v)
		}
	}
	if a.Truth == value.Yes && !all {
		a.Proof = g.proofFrom(holders, nil)
		return a
	}

	nearest := Stake{Party: none}
	if t.metBy(s.unknownHolder) {
		a.Unknown = s.widestUnknown(none)
		holders = append(holders, g.registers[a.Unknown.Index].party)
	}
	for i := 0; i < len(others) && a.Unknown == nil; i++ {
		stake := s.stakeOf(others[i], settled)
		if nearest.Party == none || stake.Most.Cmp(nearest.Most) > 0 {
			nearest = stake
		}
		if t.metBy(stake.Least) {
			a.Unknown = &Unknown{WhetherWanted, stake.Party}
		} else if t.metBy(stake.Most) {
			a.Unknown = s.widestUnknown(stake.Party)
		}
	}
	if nearest.Party != none && (a.Unknown != nil || a.Truth == value.No) {
		holders = append(holders, nearest.Party)
		if a.Truth == value.No {
			a.Stakes = []Stake{nearest}
		}
	}
	if a.Unknown != nil {
		a.Truth = max(a.Truth, value.Maybe)
	}
	a.Proof = g.proofFrom(holders, a.Unknown)
	return a
}

// StakeOf returns the stake of the one party that is wanted, which may be in no
// register. The answer is Yes if the stake is exact. The target has none in itself.
func (g *Graph) StakeOf() Answer {
	s, wanted := g.computeStakes(), g.wantedParties(value.Yes)
	stake := Stake{none, Range{Most: s.unknownHolder}}
	if slices.Contains(wanted, target) {
		return Answer{Truth: value.Yes, Stakes: []Stake{{Party: target}}}
	}
	if len(wanted) > 0 {
		stake = s.stakeOf(wanted[0], Range.Exact)
	}
	a := Answer{Truth: value.Yes, Stakes: []Stake{stake}}
	if !stake.Exact() {
		a.Truth, a.Unknown = value.Maybe, s.widestUnknown(stake.Party)
		if len(wanted) == 0 {
			wanted = []int{g.registers[a.Unknown.Index].party}
		}
	}
	a.Proof = g.proofFrom(wanted, a.Unknown)
	return a
}

// widestUnknown returns the unknown that leaves the most of a holder's stake open. For none, that is an unlisted holder's.
func (s *stakes) widestUnknown(holder int) *Unknown {
	unknown, widest := &Unknown{Digits, holder}, Share{}
	weigh := func(u Unknown, party int, width Share) {
		if width = lesser(s.most[party], whole).times(width, up); width.Cmp(widest) > 0 {
			unknown, widest = &u, width
		}
	}
	for i, r := range s.registers {
		if r.party != holder {
			weigh(Unknown{OtherHolders, i}, r.party, r.unlisted)
		}
	}
	if holder == none {
		return unknown
	}
	below, cycle := s.heldBy([]int{holder}), none
	for i, h := range s.holdings {
		if _, reached := below[h.Holder]; !reached || h.held == holder {
			continue
		}
		u := Unknown{Size, i}
		if s.registers[h.register].joint == value.Maybe {
			u = Unknown{WhetherJoint, h.register}
		}
		weigh(u, h.held, h.Most.minus(h.Least))
		if cycle == none && s.componentOf[h.Holder] == s.componentOf[h.held] && below[h.held] != i {
			cycle = i
		}
	}
	// A cycle is to blame if no other unknown explains half of the range.
	if cycle != none && s.most[holder].minus(s.least[holder]).Cmp(widest.plus(widest)) >= 0 {
		return &Unknown{Cycle, cycle}
	}
	return unknown
}
