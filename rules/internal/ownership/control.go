package ownership

import (
	"slices"

	"github.com/precept-graph/precept/graph/value"
)

// Control reports whether the target is in the least set that has the wanted
// parties, and each party in one of whose registers the set's members together
// meet the threshold. Unless pooled is set, each wanted party starts a set of its own.
//
// Pooled, it visits each holding at most twice. Otherwise it does so for each wanted
// party that is not in another's set, and only if the pooled answer is not No.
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
		unknown, lead := possible.findUnknown(sure)
		return Answer{Truth: value.Maybe, Unknown: unknown, Proof: g.layOutPaths(possible.joinedThrough, lead)}
	}
	return Answer{Proof: g.proofFrom(g.wantedParties(value.Maybe), nil)}
}

// A controlSet is a set of parties that grows as control spreads. With the direction down it has
// those that surely are controlled, and with up those that may be.
type controlSet struct {
	*Graph
	threshold Threshold
	direction direction

	members   []int // in the order of joining
	counted   int   // how many of them have had their holdings added to totals
	joinOrder []int // of each party, from 1; zero for one that is no member
	joinedBy  []int // the register by which each member joined; none for a seed
	totals    []registerTotal
	undoLog   []undoEntry
}

// A registerTotal is what the members have in one register. The unsettled part has to fit in the register's room.
type registerTotal struct{ settled, unsettled Share }

type undoEntry struct {
	register int
	was      registerTotal
}

func (g *Graph) newControlSet(t Threshold, d direction) *controlSet {
	n := len(g.parties)
	g.spend(n + len(g.registers))
	return &controlSet{
		Graph: g, threshold: t, direction: d,
		joinOrder: make([]int, n), joinedBy: make([]int, n), totals: make([]registerTotal, len(g.registers)),
	}
}

// controlSets grows both sets from some seeds. The possible one starts as the sure one, so any unknown that it rests on matters.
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

func (set *controlSet) has(v int) bool { return set.joinOrder[v] > 0 }

func (set *controlSet) add(v, by int) {
	if !set.has(v) {
		set.members = append(set.members, v)
		set.joinOrder[v], set.joinedBy[v] = len(set.members), by
	}
}

// addOpenParties adds the parties that unlisted holders could control by themselves.
func (set *controlSet) addOpenParties() {
	for i, r := range set.registers {
		if set.direction == up && set.threshold.metBy(r.unlisted) {
			set.add(r.party, i)
		}
	}
}

// grow adds parties until the target has joined, or no more can.
func (set *controlSet) grow() {
	for ; set.counted < len(set.members) && !set.has(target); set.counted++ {
		holds := set.parties[set.members[set.counted]].holds
		set.spend(1 + 2*len(holds))
		for _, i := range holds {
			if h := &set.holdings[i]; !set.has(h.held) && set.threshold.metBy(set.count(h)) {
				set.add(h.held, h.register)
			}
		}
	}
}

// count adds a member's holding to its register's total, and returns what the members now have there.
func (set *controlSet) count(h *holding) Share {
	t, r := &set.totals[h.register], &set.registers[h.register]
	set.undoLog = append(set.undoLog, undoEntry{h.register, *t})
	if set.direction == down {
		t.settled = t.settled.plus(h.Least)
		return t.settled
	}
	t.settled = t.settled.plus(h.Settled)
	t.unsettled = t.unsettled.plus(h.Most.minus(h.Settled))
	return t.settled.plus(lesser(r.room, t.unsettled.plus(r.unlisted)))
}

// findSoleController returns a seed that controls the target by itself, or none if unlisted holders could.
func (set *controlSet) findSoleController(seeds []int) (seed int, found bool) {
	set.addOpenParties()
	set.grow()
	if set.has(target) {
		return none, true
	}
	base := len(set.members)
	failed := slices.Repeat([]int{none}, len(set.parties)) // for each party, the last seed that failed with it in its set
	// A seed need not be tried if a set that failed had it, or had everything that it holds.
	hopeless := func(seed int) bool {
		holds := set.parties[seed].holds
		return failed[seed] != none || len(holds) > 0 && seed != target && !slices.ContainsFunc(holds, func(i int) bool {
			by := failed[set.holdings[i].held]
			return by == none || by != failed[set.holdings[holds[0]].held]
		})
	}
	for _, seed := range slices.Backward(seeds) { // the farthest first, since its set may take in the nearer ones
		if hopeless(seed) || set.Budget < 0 {
			continue
		}
		set.undoLog = set.undoLog[:0]
		set.add(seed, none)
		set.grow()
		if set.has(target) {
			return seed, true
		}
		for _, v := range set.members[base:] {
			set.joinOrder[v], failed[v] = 0, seed
		}
		for _, c := range slices.Backward(set.undoLog) {
			set.totals[c.register] = c.was
		}
		set.members, set.counted = set.members[:base], base
	}
	return none, false
}

// joinedThrough returns the holdings by which a member joined.
func (set *controlSet) joinedThrough(v int) (holdings []int) {
	if set.joinedBy[v] == none {
		return nil
	}
	r := &set.registers[set.joinedBy[v]]
	for i := r.first; i < r.end; i++ {
		h := &set.holdings[i]
		if set.has(h.Holder) && set.joinOrder[h.Holder] < set.joinOrder[v] && (set.direction == up || !h.Least.IsZero()) {
			holdings = append(holdings, i)
		}
	}
	return set.largestFirst(holdings)
}

// findUnknown follows the holdings by which the target joined to an unknown that they rest on. It also
// returns, for each party on the way, the holding that it took.
func (set *controlSet) findUnknown(sure *controlSet) (*Unknown, map[int]int) {
	lead := map[int]int{}
	for v := target; ; v = set.holdings[lead[v]].Holder {
		if set.joinedBy[v] == none {
			return &Unknown{WhetherWanted, v}, lead
		}
		through := set.joinedThrough(v)
		var sum Range
		for _, i := range through {
			sum = sum.Plus(set.holdings[i].Range)
		}
		switch {
		case set.threshold.metBy(sum.Least): // so not all of those holders are sure
			lead[v] = through[slices.IndexFunc(through, func(i int) bool { return !sure.has(set.holdings[i].Holder) })]
		case !set.threshold.metBy(sum.Most):
			return &Unknown{OtherHolders, set.joinedBy[v]}, lead
		case set.registers[set.joinedBy[v]].joint == value.Maybe:
			return &Unknown{WhetherJoint, set.joinedBy[v]}, lead
		default:
			lead[v] = through[slices.IndexFunc(through, func(i int) bool { return !set.holdings[i].Exact() })]
			return &Unknown{Size, lead[v]}, lead
		}
	}
}
