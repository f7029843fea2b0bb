package expr

import (
	"slices"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/rules/internal/ownership"
)

// An ownershipWalk reads a node's direct and indirect holders into an ownership graph.
// Its parties, registers and holdings have the same indexes as that graph's.
type ownershipWalk struct {
	*walk
	*ownershipQuery
	holder value.Ref // that shareOf asks about

	graph        ownership.Graph
	partyIndexes map[*graph.Node]int
	parties      []party
	registers    []register
	holdings     []holding
}

type party struct {
	node   *graph.Node
	wanted conditionResult // whether it meets the question's condition
}

type register struct {
	party   int
	reading *graph.Reading
	joint   conditionResult
}

type holding struct {
	holder, register int
	edges            []*graph.Edge
	uncertain        bool // one of the edges may not exist
}

// A conditionResult is how a condition on a party came out.
type conditionResult struct {
	truth              value.Truth
	whyUnknown         *unknown
	firstRead, endRead int // its part of the interpreter's reads
}

// readHolders reads breadth first, and prefetches each level. It returns the limit that it reached, if any.
func (w *ownershipWalk) readHolders(target *graph.Node) *unknown {
	w.partyIndexes = map[*graph.Node]int{}
	w.partyIndex(target)
	for v, fetched := 0, 1; v < len(w.parties); v++ {
		if v == fetched {
			var frontier []*graph.Node
			for u := v; u < len(w.parties); u++ {
				if !w.holdersCannotMatter(u) {
					frontier = append(frontier, w.parties[u].node)
				}
			}
			w.reader.PrefetchEdges(frontier, w.route.names)
			fetched = len(w.parties)
		}
		if w.holdersCannotMatter(v) {
			continue
		}
		for _, name := range w.route.names {
			reading, limit := w.read(w.parties[v].node, name)
			if limit != nil {
				return limit
			}
			if reading != nil {
				w.addRegister(v, reading)
			}
		}
	}
	return w.charge(0)
}

// holdersCannotMatter reports whether the answer is the same whoever holds party v.
func (w *ownershipWalk) holdersCannotMatter(v int) bool {
	return w.parties[v].wanted.truth == value.Yes && (w.pooled || v == 0 && w.question == controlledBy || w.question == shareOf)
}

// partyIndex returns a node's index among the parties, and adds it if it is new.
func (w *ownershipWalk) partyIndex(n *graph.Node) int {
	v, seen := w.partyIndexes[n]
	if seen {
		return v
	}
	var wanted conditionResult
	switch {
	case w.question == shareOf && n.Ref == w.holder:
		wanted.truth = value.Yes
	case len(w.parties) > 0 || w.question == controlledBy:
		wanted = w.evalCondition(&w.wanted, n)
	}
	w.partyIndexes[n] = len(w.parties)
	w.parties = append(w.parties, party{n, wanted})
	return w.graph.AddParty(wanted.truth)
}

// evalCondition evaluates a condition on a party. It gets an expression's whole step limit, and the traversal is charged.
func (w *ownershipWalk) evalCondition(c *code, n *graph.Node) conditionResult {
	if w.charge(c.steps) != nil {
		return conditionResult{truth: value.Maybe}
	}
	outerSteps, first := w.steps, len(w.reads)
	w.steps = 0
	w.variables[w.base+w.slot] = n
	holds, why := asBool(c.eval(w.Interpreter))
	w.charge(w.steps)
	w.facts += max(len(w.reads)-first, w.steps/(2*readSteps))
	w.steps = outerSteps
	result := conditionResult{whyUnknown: why, firstRead: first, endRead: len(w.reads)}
	if why != nil {
		result.truth = value.Maybe
	} else if holds {
		result.truth = value.Yes
	}
	return result
}

// addRegister adds the holdings in party v that a reading of its edges gives.
func (w *ownershipWalk) addRegister(v int, reading *graph.Reading) {
	n, known := w.parties[v].node, knownEdges(reading)
	edges := slices.Concat(known, reading.Uncertain)
	open := !reading.KnownPresent() && !reading.KnownAbsent() && !reading.NoOtherEdges
	if len(edges) == 0 && v > 0 { // the trace shows an empty list only if the answer turns on it
		w.reads = w.reads[:len(w.reads)-1]
	}
	if open && w.evalCondition(&w.ultimate, n).truth == value.Yes {
		open = false
	}
	if len(edges) == 0 && !open {
		return
	}
	reg := register{party: v, reading: reading, joint: conditionResult{truth: value.Yes}}
	if !w.isControl(reading.Field.Name) {
		reg.joint = w.evalCondition(&w.joint, n)
	}

	first, positions := len(w.holdings), map[int]int{} // by holder, so that parallel edges make one holding
	var holdings []ownership.Holding
	for i, e := range edges {
		holder := w.partyIndex(farEnd(reading, e))
		at, seen := positions[holder]
		if !seen {
			at = len(holdings)
			positions[holder] = at
			holdings = append(holdings, ownership.Holding{Holder: holder})
			w.holdings = append(w.holdings, holding{holder: holder, register: len(w.registers)})
		}
		one, h := statedHolding(e), &w.holdings[first+at]
		one.Certain = i < len(known)
		if !one.Certain {
			one.Least = ownership.Share{}
			h.uncertain = true
		}
		if !open || e.HasTopRank() { // what a customer says of itself cannot stand in for the registry
			one.Settled = one.Least
		}
		holdings[at].Add(one)
		h.edges = append(h.edges, e)
	}
	w.registers = append(w.registers, reg)
	w.graph.AddRegister(ownership.Register{Party: v, Holdings: holdings, Open: open, Joint: reg.joint.truth})
}

// statedHolding returns the share that an edge's highest-ranked sources give it. If they disagree, either may be right.
// A stale share could now be of any size, but still counts as claimed.
func statedHolding(e *graph.Edge) ownership.Holding {
	h := ownership.Holding{Range: ownership.Range{Most: ownership.Whole()}}
	facts, fresh := e.TopRankFacts()
	for i, fact := range facts {
		r, claimed := shareIn(fact)
		if i == 0 && fresh {
			h.Range = r
		}
		h.Range = h.Or(r)
		if claimed.Cmp(h.Claimed) > 0 {
			h.Claimed = claimed
		}
	}
	return h
}

// shareIn returns the share that one fact gives, and the least that it claims. A fact
// that makes no sense could mean any share, so it claims the whole.
func shareIn(fact *graph.Fact) (r ownership.Range, claimed ownership.Share) {
	r.Most = ownership.Whole()
	anything := r
	for _, name := range []string{propShare, propLeast, propMost} {
		v := fact.Value(name)
		if v == nil || v == any(value.Null{}) {
			continue
		}
		share, ok := percentOf(v)
		if !ok {
			return anything, anything.Most
		}
		if name != propMost && share.Cmp(r.Least) > 0 {
			r.Least = share
		}
		if name != propLeast && share.Cmp(r.Most) < 0 {
			r.Most = share
		}
	}
	if r.Least.Cmp(r.Most) > 0 {
		return anything, anything.Most
	}
	return r, r.Least
}
