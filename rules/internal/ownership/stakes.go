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
// A circle can be read in two ways, so it gives a range: from the paths that
// repeat no party, to all that go round it any number of times without coming back to the holder.
type stakes struct {
	*Graph
	groups      []group
	groupOf     []int
	least, most []Share // most leaves out what a party may hold unseen
	stranger    Share   // the most for a holder that is not known
	refined     int
	stale       []bool // for bound
}

// stakes finds all the stakes in one pass from the target outward.
func (g *Graph) stakes() *stakes {
	s := &stakes{Graph: g, least: make([]Share, len(g.parties)), most: make([]Share, len(g.parties))}
	s.groups, s.groupOf = g.groups()
	s.stale = make([]bool, len(g.parties))
	s.least[target], s.most[target] = whole, whole
	for at, gr := range s.groups {
		if gr.inner > 0 {
			s.arrange(gr.members)
			s.simplePaths(gr)
			s.allPaths(gr)
		}
		for _, v := range gr.members {
			r := g.registerOf(v)
			g.spend(1 + 4*(r.past-r.first))
			for i := r.first; i < r.past; i++ {
				h := &g.holdings[i]
				if u := h.Holder; s.groupOf[u] != at {
					s.least[u] = s.least[u].plus(s.least[v].times(h.Least, down))
					s.most[u] = s.most[u].plus(s.most[v].times(h.Most, up))
				}
			}
		}
	}
	if slices.ContainsFunc(g.registers, func(r register) bool { return !r.rest.IsZero() }) {
		s.stranger = s.utmost(none)
	}
	return s
}

// allPaths turns what enters each member of a group into a bound on the sum over all paths within it.
func (s *stakes) allPaths(gr group) {
	entering := make(map[int]Share, len(gr.members))
	for _, v := range gr.members {
		entering[v], s.most[v] = s.most[v], Share{}
	}
	bounded := s.bound(gr.members, s.most, func(v int) Share {
		sum := entering[v]
		s.spend(1 + 2*len(s.parties[v].holds))
		for _, i := range s.parties[v].holds {
			if h := &s.holdings[i]; s.groupOf[h.held] == s.groupOf[v] {
				sum = sum.plus(s.most[h.held].times(h.Most, up))
			}
		}
		return sum
	}, func(v int, mark func(int)) {
		r := s.registerOf(v)
		for i := r.first; i < r.past; i++ {
			mark(s.holdings[i].Holder)
		}
	})
	for i := 0; !bounded && i < len(gr.members); i++ {
		s.most[gr.members[i]] = unbounded
	}
}

// utmost bounds the stake of one holder, or of a stranger, in a pass toward the
// target. It is closer than the pass outward, since the holdings in one party have to fit in it together.
func (s *stakes) utmost(holder int) Share {
	x := make([]Share, len(s.parties)) // the holder's share of each
	value := func(v int) Share {
		if v == holder {
			return whole
		}
		return s.richest(s.registerOf(v), x)
	}
	for _, gr := range slices.Backward(s.groups) {
		if gr.inner == 0 {
			x[gr.members[0]] = value(gr.members[0])
			continue
		}
		members := slices.Clone(gr.members)
		slices.Reverse(members)
		if !s.bound(members, x, value, func(v int, mark func(int)) {
			for _, i := range s.parties[v].holds {
				mark(s.holdings[i].held)
			}
		}) {
			s.ceil(gr, x, holder)
		}
	}
	return x[target]
}

// richest returns the most that the holder can have of a party, given the most that it has of each other.
func (s *stakes) richest(r *register, x []Share) (sum Share) {
	type option struct{ amount, worth Share }
	options := append(make([]option, 0, 4), option{r.rest, whole})
	s.spend(1 + 3*(r.past-r.first))
	for i := r.first; i < r.past; i++ {
		h := &s.holdings[i]
		if worth := x[h.Holder]; !worth.IsZero() {
			sum = sum.plus(h.Settled.times(worth, up))
			if loose := h.Most.minus(h.Settled); !loose.IsZero() {
				options = append(options, option{loose, worth})
			}
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return b.worth.Cmp(a.worth) })
	room := r.room
	for _, o := range options {
		amount := lesser(room, o.amount)
		sum, room = sum.plus(amount.times(o.worth, up)), room.minus(amount)
	}
	return sum
}

// ceil bounds x over a group that would not settle. Where the holdings in each
// member fit in it, none can be worth more than the best that comes from outside.
func (s *stakes) ceil(gr group, x []Share, holder int) {
	var best Share
	for _, v := range gr.members {
		r := s.registerOf(v)
		if v == holder || !r.rest.IsZero() {
			best = greater(best, whole)
		}
		if v != holder && r.room.unbounded {
			best = unbounded
		}
		for i := r.first; i < r.past; i++ {
			h := &s.holdings[i]
			if s.groupOf[h.Holder] != s.groupOf[v] {
				best = greater(best, x[h.Holder])
			}
		}
	}
	for _, v := range gr.members {
		if v != holder {
			x[v] = best
		}
	}
}

// of returns a holder's stake. It looks closer only where that may settle something.
func (s *stakes) of(v int, settled func(Range) bool) Stake {
	r := Range{s.least[v], s.most[v].plus(s.stranger)}
	if !settled(r) && s.refined < maxRefined {
		s.refined++
		r.Most = lesser(r.Most, s.utmost(v))
	}
	return Stake{v, r}
}

// Holders lists the wanted parties, other than the target, whose stake meets the
// threshold. The answer is Yes if there is one. Unless all is set, it stops at the first.
func (g *Graph) Holders(t Threshold, all bool) (a Answer) {
	s, wanted := g.stakes(), slices.DeleteFunc(g.those(value.Maybe), func(v int) bool { return v == target })
	settled := func(r Range) bool { return t.metBy(r.Least) || !t.metBy(r.Most) }
	var holders, others []int
	for _, v := range wanted {
		if g.parties[v].wanted != value.Yes || !t.metBy(s.least[v]) {
			others = append(others, v)
		} else if all || len(holders) == 0 {
			a.Truth, a.Stakes, holders = value.Yes, append(a.Stakes, s.of(v, settled)), append(holders, v)
		}
	}
	if a.Truth == value.Yes && !all {
		a.Proof = g.downstream(holders, nil)
		return a
	}

	nearest := Stake{Party: none}
	if t.metBy(s.stranger) {
		a.Doubt = s.doubt(none)
		holders = append(holders, g.registers[a.Doubt.Of].party)
	}
	for i := 0; i < len(others) && a.Doubt == nil; i++ {
		stake := s.of(others[i], settled)
		if nearest.Party == none || stake.Most.Cmp(nearest.Most) > 0 {
			nearest = stake
		}
		if t.metBy(stake.Least) {
			a.Doubt = &Doubt{WhetherWanted, stake.Party}
		} else if t.metBy(stake.Most) {
			a.Doubt = s.doubt(stake.Party)
		}
	}
	if nearest.Party != none && (a.Doubt != nil || a.Truth == value.No) {
		holders = append(holders, nearest.Party)
		if a.Truth == value.No {
			a.Stakes = []Stake{nearest}
		}
	}
	if a.Doubt != nil {
		a.Truth = max(a.Truth, value.Maybe)
	}
	a.Proof = g.downstream(holders, a.Doubt)
	return a
}

// StakeOf returns the stake of the one party that is wanted, which may be in no
// register. The answer is Yes if the stake is exact. The target has none in itself.
func (g *Graph) StakeOf() Answer {
	s, wanted := g.stakes(), g.those(value.Yes)
	stake := Stake{none, Range{Most: s.stranger}}
	if slices.Contains(wanted, target) {
		return Answer{Truth: value.Yes, Stakes: []Stake{{Party: target}}}
	} else if len(wanted) > 0 {
		stake = s.of(wanted[0], Range.Exact)
	}
	a := Answer{Truth: value.Yes, Stakes: []Stake{stake}}
	if !stake.Exact() {
		a.Truth, a.Doubt = value.Maybe, s.doubt(stake.Party)
		if len(wanted) == 0 {
			wanted = []int{g.registers[a.Doubt.Of].party}
		}
	}
	a.Proof = g.downstream(wanted, a.Doubt)
	return a
}

// doubt returns the unknown that leaves most of a holder's stake open, or of a stranger's.
func (s *stakes) doubt(holder int) *Doubt {
	doubt, widest := &Doubt{Digits, holder}, Share{}
	weigh := func(d Doubt, party int, width Share) {
		if width = lesser(s.most[party], whole).times(width, up); width.Cmp(widest) > 0 {
			doubt, widest = &d, width
		}
	}
	for i, r := range s.registers {
		if r.party != holder {
			weigh(Doubt{OtherHolders, i}, r.party, r.rest)
		}
	}
	if holder == none {
		return doubt
	}
	below, circle := s.below([]int{holder}), none
	for i, h := range s.holdings {
		if _, reached := below[h.Holder]; !reached || h.held == holder {
			continue
		}
		d := Doubt{Size, i}
		if s.registers[h.register].joint == value.Maybe {
			d = Doubt{WhetherJoint, h.register}
		}
		weigh(d, h.held, h.Most.minus(h.Least))
		if circle == none && s.groupOf[h.Holder] == s.groupOf[h.held] && below[h.held] != i {
			circle = i
		}
	}
	// A circle is to blame where no other doubt explains half of the range.
	if circle != none && s.most[holder].minus(s.least[holder]).Cmp(widest.plus(widest)) >= 0 {
		return &Doubt{Circle, circle}
	}
	return doubt
}
