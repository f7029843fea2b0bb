// Package ownership works out who controls a party, and who owns how much of it,
// from holdings that may be known only in part. A definite answer holds however
// the unknowns turn out. Reading the holdings, and putting an answer into words,
// are left to package expr.
package ownership

import "github.com/precept-graph/precept/graph/value"

// A Graph is a target, which is party 0, and all its direct and indirect holders.
// Parties, registers and holdings are each numbered in the order of adding.
type Graph struct {
	// Budget is the steps that are left. Once it is negative, no answer is of use.
	Budget int

	parties       []party
	registers     []register
	holdings      []holding
	emptyRegister register
}

const target = 0

// none is in place of a party, a register or a holding.
const none = -1

type party struct {
	wanted    value.Truth // whether it is one of those that the question asks about
	registers []int       // of its holders
	holds     []int       // its holdings in others; the first is the one by which it was found
}

// A Holding is all that one holder has of a party, by one measure.
type Holding struct {
	Holder int
	Range
	// Certain says that the holder surely has some holding, of whatever size.
	Certain bool
	// Settled is the part that no further fact could give to another holder.
	Settled Share
	// Claimed is the highest lower bound that any source gives.
	Claimed Share
}

// Add adds a parallel holding.
func (h *Holding) Add(o Holding) {
	h.Range = h.Plus(o.Range)
	h.Certain = h.Certain || o.Certain
	h.Settled, h.Claimed = h.Settled.plus(o.Settled), h.Claimed.plus(o.Claimed)
}

type holding struct {
	Holding
	held, register int
}

// A Register is the holdings in one party by one measure, such as shares or votes.
type Register struct {
	Party    int
	Holdings []Holding
	// Open says that there may be other holders.
	Open bool
	// Joint says that each holder has the whole.
	Joint value.Truth
}

type register struct {
	party      int
	first, end int // the range of its holdings
	joint      value.Truth
	room       Share // what is not settled; unbounded where the holdings need not fit in the whole
	unlisted   Share // the most that other holders can have
}

// AddParty adds a party, and returns its index. wanted says whether the question asks about it.
func (g *Graph) AddParty(wanted value.Truth) int {
	g.parties = append(g.parties, party{wanted: wanted})
	return len(g.parties) - 1
}

// AddRegister adds a register, whose holders must have been added. Its holdings are
// taken to add up to at most 100%, unless the sources claim more.
func (g *Graph) AddRegister(r Register) {
	var settled, claimed Share
	for _, h := range r.Holdings {
		settled, claimed = settled.plus(h.Settled), claimed.plus(h.Claimed)
	}
	reg := register{party: r.Party, first: len(g.holdings), end: len(g.holdings) + len(r.Holdings), joint: r.Joint, room: unbounded}
	if r.Joint == value.No && claimed.Cmp(whole) <= 0 {
		reg.room = whole.minus(settled)
	}
	if r.Open {
		reg.unlisted = lesser(reg.room, whole)
	}
	for _, h := range r.Holdings {
		switch {
		case r.Joint == value.No:
			h.Most = lesser(h.Most, h.Settled.plus(reg.room))
		case r.Joint == value.Yes && h.Certain:
			h.Range = Range{whole, whole}
		default:
			h.Range = h.Or(Range{whole, whole})
		}
		h.Settled = lesser(h.Settled, h.Least)
		g.parties[h.Holder].holds = append(g.parties[h.Holder].holds, len(g.holdings))
		g.holdings = append(g.holdings, holding{h, r.Party, len(g.registers)})
	}
	g.parties[r.Party].registers = append(g.parties[r.Party].registers, len(g.registers))
	g.registers = append(g.registers, reg)
}

// spend counts some operations on shares, and reports whether any budget is left.
func (g *Graph) spend(operations int) bool {
	const steps = 4
	g.Budget -= steps * operations
	return g.Budget >= 0
}

// wantedParties returns those that are surely wanted, for Yes, or that may be, for Maybe.
func (g *Graph) wantedParties(least value.Truth) (parties []int) {
	for v, p := range g.parties {
		if p.wanted >= least {
			parties = append(parties, v)
		}
	}
	return parties
}

// An Answer is the result of a question, with what it rests on.
type Answer struct {
	Truth value.Truth
	// Stakes are the holders that the answer is about: those that meet the threshold, or else the nearest to it.
	Stakes []Stake
	Proof
	// Unknown is set where the answer is Maybe, or where more holders may meet the threshold.
	Unknown *Unknown
}

// A Stake is a party's effective share of the target.
type Stake struct {
	Party int
	Range
}

// An Unknown is one thing that is not known, and that an answer depends on.
type Unknown struct {
	Kind  UnknownKind
	Index int // of a party, a register or a holding, as the kind says
}

// An UnknownKind is what is unknown.
type UnknownKind uint8

// The kinds of unknown.
const (
	WhetherWanted UnknownKind = iota // of a party
	WhetherJoint                     // of a register
	OtherHolders                     // of a register
	Size                             // of a holding
	Cycle                            // of a holding, which is part of one
	Digits                           // of a party, whose share has more than are kept
)
