package graph

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A dossier is every fact about one node, arranged for reading. It is never modified.
type dossier struct {
	facts    []Fact    // in the order of loading
	slots    []slot    // in order of subject
	coverage *coverage // nil for most
}

// A subject is what a word is about, and whose word it is.
type subject struct {
	field    string // empty for the node itself, of which a line with no props speaks
	to, key  string // of an edge in a list
	source   string
	property bool
}

// subjects lets dossiers share those that name no other node, of which a schema has few.
type subjects struct{ shared sync.Map }

func (all *subjects) of(s subject) *subject {
	if s.to != "" {
		return new(s)
	}
	shared, found := all.shared.Load(s)
	if !found {
		shared, _ = all.shared.LoadOrStore(s, new(s))
	}
	return shared.(*subject)
}

// A slot is all that one source has said of one property or edge.
type slot struct {
	*subject
	lines []line // the last word first, and in each word the latest start first
}

// A line is a fact as it bears on one slot.
type line struct {
	*Fact
	value any // a property's value, or a "one" edge's far end
}

// newDossier puts each kind of part in one array, since both reading and collecting them is mostly waiting for memory.
func newDossier(s *schema.Schema, subjects *subjects, node string, all []found) (*dossier, error) {
	slices.SortFunc(all, func(a, b found) int {
		return cmp.Or(cmp.Compare(a.load.revision, b.load.revision), cmp.Compare(a.GetSeq(), b.GetSeq()))
	})
	d := &dossier{facts: make([]Fact, len(all))}
	said := make([]remark, 0, 8)
	var withdrawals []*Fact
	bodies, props := roomFor(all)
	for i, stored := range all {
		f := &d.facts[i]
		bodies = append(bodies, stored.Body...)
		*f = newFact(stored.Fact, bodies[len(bodies)-len(stored.Body):], stored.load)
		if n := len(stored.GetProps()); n > 0 && !f.retract {
			f.Props, props = props[:n:n], props[n:]
		}
		f.Node = node
		if err := f.parseProps(s, stored.Fact, stored.Personal); err != nil {
			return nil, err
		}
		said = f.appendRemarks(said, s, stored.Fact)
		if f.Covers() != nil {
			d.coverage = cmp.Or(d.coverage, &coverage{})
			d.coverage.add(f)
		} else if f.retract && !f.hasProps && stored.GetEdge() == "" {
			withdrawals = append(withdrawals, f)
		}
	}
	slices.SortStableFunc(said, func(a, b remark) int {
		return cmp.Or(strings.Compare(a.field, b.field), strings.Compare(a.to, b.to), strings.Compare(a.key, b.key), strings.Compare(a.source, b.source))
	})
	lines, slots, start := make([]line, len(said)), make([]slot, 0, 16), 0
	for i, r := range said {
		lines[i] = r.line
		if i+1 == len(said) || said[i+1].subject != r.subject {
			slots, start = append(slots, slot{subjects.of(r.subject), lines[start : i+1 : i+1]}), i+1
			slots[len(slots)-1].arrange(withdrawals)
		}
	}
	d.slots = append(make([]slot, 0, len(slots)), slots...)
	return d, nil
}

// roomFor returns room for the bytes of some facts, and a prop for each of theirs.
func roomFor(all []found) ([]byte, []Prop) {
	var bytes, props int
	for _, f := range all {
		bytes, props = bytes+len(f.Body), props+len(f.GetProps())
	}
	return make([]byte, 0, bytes), make([]Prop, props)
}

// A remark is a line, with the slot that it belongs in.
type remark struct {
	subject
	line line
}

func (f *Fact) appendRemarks(said []remark, s *schema.Schema, stored *storedv1.Fact) []remark {
	sub := subject{field: stored.GetEdge(), source: f.Source}
	edge := s.Edges[sub.field]
	if edge != nil {
		sub.field = edge.Name
	}
	switch {
	case f.Covers() != nil:
		return said
	case edge != nil && edge.One && stored.GetTo() == "":
		return append(said, remark{sub, line{f, value.Null{}}})
	case edge != nil && !edge.One:
		sub.to, sub.key = stored.GetTo(), f.Key()
		fallthrough
	case edge != nil:
		return append(said, remark{sub, line{f, value.Ref(stored.GetTo())}})
	case !f.hasProps:
		return append(said, remark{sub, line{Fact: f}})
	}
	for i, p := range stored.GetProps() {
		prop := Prop{Name: p.GetName()}
		if !f.retract {
			prop = f.Props[i]
		}
		sub.field, sub.property = prop.Name, true
		said = append(said, remark{sub, line{f, prop.Value}})
	}
	return said
}

// weight estimates the dossier's bytes. A value is taken to be as large as its text.
func (d *dossier) weight() (n int) {
	for i := range d.facts {
		n += 160 + 2*len(d.facts[i].encoded) + 64*len(d.facts[i].Props)
	}
	if c := d.coverage; c != nil {
		n += c.weight()
	}
	for i := range d.slots {
		n += 32 + 24*len(d.slots[i].lines)
		if d.slots[i].to != "" {
			n += 80
		}
	}
	return n
}

// arrange sorts the slot's lines. A source that withdraws a node withdraws each property that it gave it.
func (s *slot) arrange(withdrawals []*Fact) {
	for _, w := range withdrawals {
		if s.property && w.Source == s.source {
			s.lines = append(s.lines, line{Fact: w})
		}
	}
	slices.SortStableFunc(s.lines, func(a, b line) int {
		return cmp.Or(compareWords(b.Fact, a.Fact), cmp.Compare(b.From, a.From))
	})
}

// field returns the slots of one property or edge.
func (d *dossier) field(name string) []slot {
	const searchable = 16
	slots := d.slots
	if len(slots) > searchable {
		slots = slots[sort.Search(len(slots), func(i int) bool { return slots[i].field >= name }):]
	} else {
		for len(slots) > 0 && slots[0].field != name {
			slots = slots[1:]
		}
	}
	n := 0
	for n < len(slots) && slots[n].field == name {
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
		switch retract := l.retract; {
		case l.Revision > revision || ignore != nil && ignore(l.Fact):
		case l.holdsAt(t):
			return word{line: l, holds: !retract, ends: retract}
		case w.ends:
		case l.From <= t && !retract && !l.correction:
			w = word{line: l, ends: true} // unless an earlier line of this same word still holds
		case retract:
		case w.line == nil || w.From > t && l.From <= t:
			w.line = l
		}
	}
	return w
}
