package ownership

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
)

// Control reports whether the target is in the least set that has the wanted
// parties, and each party in one of whose registers the set's members together
// meet the threshold. Unless pooled is set, each wanted party starts a set of its own.
//
// Pooled, it goes over each holding at most twice. Singly, it does so for each
// wanted party that another's set does not take in, and only if the pooled answer is not No.
func (g *Graph) Control(t Threshold, pooled bool) Answer {
	sure, possible := g.fronts(t, g.those(value.Maybe))
	if !pooled && possible.has(target) {
		seed, found := none, false
		if sure.has(target) {
			seed, found = g.newFront(t, down).alone(g.those(value.Yes))
		}
		if !found {
			seed, found = g.newFront(t, up).alone(g.those(value.Maybe))
		}
		if !found {
			return Answer{Proof: g.downstream(g.those(value.Maybe), nil)}
		}
		sure, possible = g.fronts(t, slices.DeleteFunc([]int{seed}, func(v int) bool { return v == none }))
	}
	switch {
	case sure.has(target):
		return Answer{Truth: value.Yes, Proof: g.cover(sure.grounds, nil)}
	case possible.has(target):
		doubt, lead := possible.doubt(sure)
		return Answer{Truth: value.Maybe, Doubt: doubt, Proof: g.cover(possible.grounds, lead)}
	}
	return Answer{Proof: g.downstream(g.those(value.Maybe), nil)}
}

// A front is a set of parties that grows as control spreads. Going down it has
// those that surely are in the set, and going up those that may be.
type front struct {
	*Graph
	threshold Threshold
	direction direction

	members []int // in the order of joining
	spread  int   // how many of them have been counted in what they hold
	rank    []int // of each party among the members, from 1
	by      []int // the register by which each member joined; none for a seed
	tallies []tally
	trail   []change
}

// A tally is what the members have in one register. The loose part has to fit in its room.
type tally struct{ firm, loose Share }

type change struct {
	register int
	was      tally
}

func (g *Graph) newFront(t Threshold, d direction) *front {
	n := len(g.parties)
	g.spend(n + len(g.registers))
	return &front{Graph: g, threshold: t, direction: d, rank: make([]int, n), by: make([]int, n), tallies: make([]tally, len(g.registers))}
}

// fronts spreads from some seeds. The second front starts with all of the first, so its doubts are ones that matter.
func (g *Graph) fronts(t Threshold, seeds []int) (sure, possible *front) {
	sure = g.newFront(t, down)
	for _, v := range seeds {
		if g.parties[v].wanted == value.Yes {
			sure.admit(v, none)
		}
	}
	sure.advance()
	if sure.has(target) {
		return sure, sure
	}
	possible = g.newFront(t, up)
	for _, v := range sure.members {
		possible.admit(v, sure.by[v])
	}
	for _, v := range seeds {
		possible.admit(v, none)
	}
	possible.admitOpen()
	possible.advance()
	return sure, possible
}

func (f *front) has(v int) bool { return f.rank[v] > 0 }

func (f *front) admit(v, by int) {
	if !f.has(v) {
		f.members = append(f.members, v)
		f.rank[v], f.by[v] = len(f.members), by
	}
}

// admitOpen admits the parties that holders who are not known could control by themselves.
func (f *front) admitOpen() {
	for i, r := range f.registers {
		if f.direction == up && f.threshold.metBy(r.rest) {
			f.admit(r.party, i)
		}
	}
}

// advance spreads until the target has joined, or no more can.
func (f *front) advance() {
	for ; f.spread < len(f.members) && !f.has(target); f.spread++ {
		holds := f.parties[f.members[f.spread]].holds
		f.spend(1 + 2*len(holds))
		for _, i := range holds {
			if h := &f.holdings[i]; !f.has(h.held) && f.threshold.metBy(f.count(h)) {
				f.admit(h.held, h.register)
			}
		}
	}
}

// count adds a member's holding to its register's tally, and returns what the members now have there.
func (f *front) count(h *holding) Share {
	t, r := &f.tallies[h.register], &f.registers[h.register]
	f.trail = append(f.trail, change{h.register, *t})
	if f.direction == down {
		t.firm = t.firm.plus(h.Least)
		return t.firm
	}
	t.firm, t.loose = t.firm.plus(h.Settled), t.loose.plus(h.Most.minus(h.Settled))
	return t.firm.plus(lesser(r.room, t.loose.plus(r.rest)))
}

// alone returns a seed that reaches the target by itself, or none if holders who are not known could.
func (f *front) alone(seeds []int) (seed int, found bool) {
	f.admitOpen()
	f.advance()
	if f.has(target) {
		return none, true
	}
	base, failed := len(f.members), slices.Repeat([]int{none}, len(f.parties)) // the last seed whose set had each party
	// A seed is spent if a set that failed had it, or had everything that it holds.
	spent := func(seed int) bool {
		holds := f.parties[seed].holds
		return failed[seed] != none || len(holds) > 0 && seed != target && !slices.ContainsFunc(holds, func(i int) bool {
			by := failed[f.holdings[i].held]
			return by == none || by != failed[f.holdings[holds[0]].held]
		})
	}
	for _, seed := range slices.Backward(seeds) { // the farthest first, since its set may take in the nearer ones
		if spent(seed) || f.Budget < 0 {
			continue
		}
		f.trail = f.trail[:0]
		f.admit(seed, none)
		f.advance()
		if f.has(target) {
			return seed, true
		}
		for _, v := range f.members[base:] {
			f.rank[v], failed[v] = 0, seed
		}
		for _, c := range slices.Backward(f.trail) {
			f.tallies[c.register] = c.was
		}
		f.members, f.spread = f.members[:base], base
	}
	return none, false
}

// grounds returns the holdings by which a member joined.
func (f *front) grounds(v int) (holdings []int) {
	if f.by[v] == none {
		return nil
	}
	r := &f.registers[f.by[v]]
	for i := r.first; i < r.past; i++ {
		h := &f.holdings[i]
		if f.has(h.Holder) && f.rank[h.Holder] < f.rank[v] && (f.direction == up || !h.Least.IsZero()) {
			holdings = append(holdings, i)
		}
	}
	return f.largestFirst(holdings)
}

// doubt follows the target's grounds to an unknown that they rest on. It also
// returns, for each party on the way, the holding that it took.
func (f *front) doubt(sure *front) (*Doubt, map[int]int) {
	lead := map[int]int{}
	for v := target; ; v = f.holdings[lead[v]].Holder {
		if f.by[v] == none {
			return &Doubt{WhetherWanted, v}, lead
		}
		grounds := f.grounds(v)
		var sum Range
		for _, i := range grounds {
			sum = sum.Plus(f.holdings[i].Range)
		}
		switch {
		case f.threshold.metBy(sum.Least): // so not all of those holders are sure
			lead[v] = grounds[slices.IndexFunc(grounds, func(i int) bool { return !sure.has(f.holdings[i].Holder) })]
		case !f.threshold.metBy(sum.Most):
			return &Doubt{OtherHolders, f.by[v]}, lead
		case f.registers[f.by[v]].joint == value.Maybe:
			return &Doubt{WhetherJoint, f.by[v]}, lead
		default:
			lead[v] = grounds[slices.IndexFunc(grounds, func(i int) bool { return !f.holdings[i].Exact() })]
			return &Doubt{Size, lead[v]}, lead
		}
	}
}
