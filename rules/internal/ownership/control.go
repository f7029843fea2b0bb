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
	sure, possible := g.controlSets(t, g.wantedParties(value.Maybe))
	if !pooled && possible.has(target) {
		seed, found := none, false
		if sure.has(target) {
			seed, found = g.newControlSet(t, down).findSoleController(g.wantedParties(value.Yes))
		}
		if !found {
			seed, found = g.newControlSet(t, up).findSoleController(g.wantedParties(value.Maybe))
		}
		if !found {
			return Answer{Proof: g.proofFrom(g.wantedParties(value.Maybe), nil)}
		}
		sure, possible = g.controlSets(t, slices.DeleteFunc([]int{seed}, func(v int) bool { return v == none }))
	}
	switch {
	case sure.has(target):
		return Answer{Truth: value.Yes, Proof: g.layOutPaths(sure.joinedThrough, nil)}
	case possible.has(target):
		doubt, lead := possible.findUnknown(sure)
		return Answer{Truth: value.Maybe, Unknown: doubt, Proof: g.layOutPaths(possible.joinedThrough, lead)}
	}
	return Answer{Proof: g.proofFrom(g.wantedParties(value.Maybe), nil)}
}

// A controlSet is a set of parties that grows as control spreads. Going down it has
// those that surely are in the set, and going up those that may be.
type controlSet struct {
	*Graph
	threshold Threshold
	direction direction

	members   []int // in the order of joining
	counted   int   // how many of them have been counted in what they hold
	joinOrder []int // of each party among the members, from 1
	joinedBy  []int // the register by which each member joined; none for a seed
	totals    []registerTotal
	undoLog   []undoEntry
}

// A registerTotal is what the members have in one register. The loose part has to fit in its room.
type registerTotal struct{ settled, unsettled Share }

type undoEntry struct {
	register int
	was      registerTotal
}

func (g *Graph) newControlSet(t Threshold, d direction) *controlSet {
	n := len(g.parties)
	g.spend(n + len(g.registers))
	return &controlSet{Graph: g, threshold: t, direction: d, joinOrder: make([]int, n), joinedBy: make([]int, n), totals: make([]registerTotal, len(g.registers))}
}

// controlSets spreads from some seeds. The second front starts with all of the first, so its doubts are ones that matter.
func (g *Graph) controlSets(t Threshold, seeds []int) (sure, possible *controlSet) {
	sure = g.newControlSet(t, down)
	for _, v := range seeds {
		if g.parties[v].wanted == value.Yes {
			sure.add(v, none)
		}
	}
	sure.grow()
	if sure.has(target) {
		return sure, sure
	}
	possible = g.newControlSet(t, up)
	for _, v := range sure.members {
		possible.add(v, sure.joinedBy[v])
	}
	for _, v := range seeds {
		possible.add(v, none)
	}
	possible.addOpenParties()
	possible.grow()
	return sure, possible
}

func (f *controlSet) has(v int) bool { return f.joinOrder[v] > 0 }

func (f *controlSet) add(v, by int) {
	if !f.has(v) {
		f.members = append(f.members, v)
		f.joinOrder[v], f.joinedBy[v] = len(f.members), by
	}
}

// addOpenParties admits the parties that holders who are not known could control by themselves.
func (f *controlSet) addOpenParties() {
	for i, r := range f.registers {
		if f.direction == up && f.threshold.metBy(r.unlisted) {
			f.add(r.party, i)
		}
	}
}

// grow spreads until the target has joined, or no more can.
func (f *controlSet) grow() {
	for ; f.counted < len(f.members) && !f.has(target); f.counted++ {
		holds := f.parties[f.members[f.counted]].holds
		f.spend(1 + 2*len(holds))
		for _, i := range holds {
			if h := &f.holdings[i]; !f.has(h.held) && f.threshold.metBy(f.count(h)) {
				f.add(h.held, h.register)
			}
		}
	}
}

// count adds a member's holding to its register's tally, and returns what the members now have there.
func (f *controlSet) count(h *holding) Share {
	t, r := &f.totals[h.register], &f.registers[h.register]
	f.undoLog = append(f.undoLog, undoEntry{h.register, *t})
	if f.direction == down {
		t.settled = t.settled.plus(h.Least)
		return t.settled
	}
	t.settled, t.unsettled = t.settled.plus(h.Settled), t.unsettled.plus(h.Most.minus(h.Settled))
	return t.settled.plus(lesser(r.room, t.unsettled.plus(r.unlisted)))
}

// findSoleController returns a seed that reaches the target by itself, or none if holders who are not known could.
func (f *controlSet) findSoleController(seeds []int) (seed int, found bool) {
	f.addOpenParties()
	f.grow()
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
		f.undoLog = f.undoLog[:0]
		f.add(seed, none)
		f.grow()
		if f.has(target) {
			return seed, true
		}
		for _, v := range f.members[base:] {
			f.joinOrder[v], failed[v] = 0, seed
		}
		for _, c := range slices.Backward(f.undoLog) {
			f.totals[c.register] = c.was
		}
		f.members, f.counted = f.members[:base], base
	}
	return none, false
}

// joinedThrough returns the holdings by which a member joined.
func (f *controlSet) joinedThrough(v int) (holdings []int) {
	if f.joinedBy[v] == none {
		return nil
	}
	r := &f.registers[f.joinedBy[v]]
	for i := r.first; i < r.end; i++ {
		h := &f.holdings[i]
		if f.has(h.Holder) && f.joinOrder[h.Holder] < f.joinOrder[v] && (f.direction == up || !h.Least.IsZero()) {
			holdings = append(holdings, i)
		}
	}
	return f.largestFirst(holdings)
}

// findUnknown follows the target's grounds to an unknown that they rest on. It also
// returns, for each party on the way, the holding that it took.
func (f *controlSet) findUnknown(sure *controlSet) (*Unknown, map[int]int) {
	lead := map[int]int{}
	for v := target; ; v = f.holdings[lead[v]].Holder {
		if f.joinedBy[v] == none {
			return &Unknown{WhetherWanted, v}, lead
		}
		grounds := f.joinedThrough(v)
		var sum Range
		for _, i := range grounds {
			sum = sum.Plus(f.holdings[i].Range)
		}
		switch {
		case f.threshold.metBy(sum.Least): // so not all of those holders are sure
			lead[v] = grounds[slices.IndexFunc(grounds, func(i int) bool { return !sure.has(f.holdings[i].Holder) })]
		case !f.threshold.metBy(sum.Most):
			return &Unknown{OtherHolders, f.joinedBy[v]}, lead
		case f.registers[f.joinedBy[v]].joint == value.Maybe:
			return &Unknown{WhetherJoint, f.joinedBy[v]}, lead
		default:
			lead[v] = grounds[slices.IndexFunc(grounds, func(i int) bool { return !f.holdings[i].Exact() })]
			return &Unknown{Size, lead[v]}, lead
		}
	}
}
