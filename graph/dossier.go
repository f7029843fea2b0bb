package graph

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// A dossier is every fact about one node, arranged for reading. It is never modified.
type dossier struct {
	facts    []*Fact // in the order of loading
	slots    []slot  // in order of subject
	coverage coverage
}

// A subject is what a word is about, and whose word it is.
type subject struct {
	field   string // empty for the node itself, of which a line with no props speaks
	to, key string // of an edge in a list
	source  string
}

// A slot is all that one source has said of one property or edge.
type slot struct {
	subject
	property bool
	lines    []line // the last word first, and in each word the latest start first
}

// A line is a fact as it bears on one slot.
type line struct {
	*Fact
	value any // a property's value, or a "one" edge's far end
}

func newDossier(s *schema.Schema, facts []*Fact) *dossier {
	slices.SortFunc(facts, func(a, b *Fact) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Stored.GetSeq(), b.Stored.GetSeq()))
	})
	d, index := &dossier{facts: facts}, map[subject]int{}
	add := func(sub subject, property bool, l line) {
		i, seen := index[sub]
		if !seen {
			i, index[sub] = len(d.slots), len(d.slots)
			d.slots = append(d.slots, slot{subject: sub, property: property})
		}
		d.slots[i].lines = append(d.slots[i].lines, l)
	}
	var withdrawals []*Fact
	for _, f := range facts {
		stored := f.Stored
		sub := subject{field: stored.GetEdge(), source: stored.GetSource()}
		switch edge := s.Edges[stored.GetEdge()]; {
		case stored.GetCovers() != nil:
			d.coverage.add(f)
		case edge != nil && edge.One && stored.GetTo() == "":
			add(sub, false, line{f, value.Null{}})
		case edge != nil && edge.One:
			add(sub, false, line{f, value.Ref(stored.GetTo())})
		case edge != nil:
			sub.to, sub.key = stored.GetTo(), stored.GetKey()
			add(sub, false, line{f, value.Ref(sub.to)})
		case len(stored.GetProps()) == 0:
			if add(sub, false, line{Fact: f}); stored.GetRetract() {
				withdrawals = append(withdrawals, f)
			}
		default:
			for _, p := range stored.GetProps() {
				sub.field = p.GetName()
				add(sub, true, line{f, f.Value(sub.field)})
			}
		}
	}
	for i := range d.slots {
		d.slots[i].arrange(withdrawals)
	}
	slices.SortFunc(d.slots, func(a, b slot) int {
		return cmp.Or(strings.Compare(a.field, b.field), strings.Compare(a.to, b.to), strings.Compare(a.key, b.key), strings.Compare(a.source, b.source))
	})
	return d
}

// arrange sorts the slot's lines. A source that withdraws a node withdraws each property that it gave it.
func (s *slot) arrange(withdrawals []*Fact) {
	for _, w := range withdrawals {
		if s.property && w.Stored.GetSource() == s.source {
			s.lines = append(s.lines, line{Fact: w})
		}
	}
	slices.SortStableFunc(s.lines, func(a, b line) int {
		return cmp.Or(compareWords(b.Fact, a.Fact), cmp.Compare(b.From, a.From))
	})
}

// field returns the slots of one property or edge.
func (d *dossier) field(name string) []slot {
	return run(d.slots, name, func(s *slot) string { return s.field })
}

// run returns those of a sorted list of slots whose part equals want.
func run(slots []slot, want string, part func(*slot) string) []slot {
	slots = slots[sort.Search(len(slots), func(i int) bool { return part(&slots[i]) >= want }):]
	n := 0
	for n < len(slots) && part(&slots[n]) == want {
		n++
	}
	return slots[:n]
}

// A word is what a slot says for one time.
type word struct {
	*line      // the line that holds, or else the last that had begun, or else any; nil if the view has none
	holds bool // the line holds
	ends  bool // the line retracts or replaces whatever was said before it
}

// at finds the last word that speaks of t, among those that the revision has.
// ignore, where it is set, leaves lines out.
func (s *slot) at(revision uint64, t value.Instant, ignore func(*Fact) bool) word {
	var w word
	for i := range s.lines {
		l := &s.lines[i]
		if w.ends && compareWords(l.Fact, w.Fact) != 0 {
			break
		}
		switch retract := l.Stored.GetRetract(); {
		case l.Revision > revision || ignore != nil && ignore(l.Fact):
		case l.holdsAt(t):
			return word{line: l, holds: !retract, ends: retract}
		case w.ends:
		case l.From <= t && !retract && !l.Stored.GetCorrection():
			w = word{line: l, ends: true} // unless an earlier line of this same word still holds
		case retract:
		case w.line == nil || w.From > t && l.From <= t:
			w.line = l
		}
	}
	return w
}
