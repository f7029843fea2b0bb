package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// An Effect is what a load does to a node, a value or an edge.
type Effect uint8

// The effects.
const (
	Unchanged Effect = iota // the load repeats it
	Added
	Changed
	Ended
)

// A Difference is a load's effect on one node, value or edge.
type Difference struct {
	Name   string // of the type, the property or the edge, as a covers line has it
	Effect Effect
	Text   string // what changes or ends, without personal values; it may be empty
}

// Differences returns what the load does to the subject and to the edges from it.
// A property has one only while its node exists, both before and after.
func (s Subject) Differences() (all []Difference) {
	t := s.after.Type
	if t == nil {
		return nil
	}
	was, is := s.before.Exists(), s.after.Exists()
	var own []slot // all but the edges
	spoken, changed := false, false
	for slots := s.after.dossier().slots; len(slots) > 0; {
		n := 1
		for n < len(slots) && slots[n].field == slots[0].field && slots[n].to == slots[0].to && slots[n].key == slots[0].key {
			n++
		}
		f, some := t.Fields[slots[0].field], slots[:n]
		slots = slots[n:]
		if f == nil || f.Edge == nil {
			own = append(own, some...)
		}
		if f == nil { // the lines about the node as a whole
			spoken = spoken || len(s.stagedIn(some)) > 0
			continue
		}
		d, found := s.compare(f, some)
		if found && f.Edge == nil {
			spoken, changed = true, changed || d.Effect != Unchanged
		}
		if found && (f.Edge != nil || was && is) {
			all = append(all, d)
		}
	}
	node := s.compareExistence(own)
	if node.Effect == Unchanged && changed {
		node.Effect = Changed
	} else if node.Effect == Unchanged && !spoken {
		return all
	}
	return append(all, node)
}

// moments returns the times at which some lines are compared: now, and then in order
// those at which one starts or ends, as far back as the load reaches.
func (s Subject) moments(slots []slot) []value.Instant {
	const most = 64
	times, reach := []value.Instant{s.after.At}, s.after.At
	add := func(f *Fact) {
		for _, at := range [...]value.Instant{f.From, f.To} {
			if at >= reach && at < value.Forever && len(times) < most && !slices.Contains(times, at) {
				times = append(times, at)
			}
		}
	}
	for _, f := range s.stagedIn(slots) {
		reach = min(reach, f.From)
		add(f)
	}
	for _, slot := range slots {
		for _, l := range slot.lines {
			add(l.Fact)
		}
	}
	slices.Sort(times[1:])
	return times
}

// compareExistence judges whether the node is there.
func (s Subject) compareExistence(slots []slot) Difference {
	d, staged := Difference{Name: s.after.Type.Name}, len(s.stagedIn(slots))
	for i, at := range s.moments(slots) {
		switch was, is := s.before.When(at).Exists(), s.after.When(at).Exists(); {
		case was == is:
			continue
		case is && (i == 0 || !s.everSpoken(slots, staged)):
			d.Effect = Added
		case is:
			d.Effect, d.Text = Changed, string(s.Ref)+" exists at "+at.String()+" too"
		case i == 0 || staged == 0:
			d.Effect, d.Text = Ended, string(s.Ref)+" ends"
		default:
			d.Effect, d.Text = Changed, string(s.Ref)+" ends at "+at.String()
		}
		break
	}
	return d
}

func (s Subject) stagedIn(slots []slot) (staged []*Fact) {
	for _, slot := range slots {
		for _, l := range slot.lines {
			if l.Revision > s.before.reader.view.revision {
				staged = append(staged, l.Fact)
			}
		}
	}
	return staged
}

// compare judges one property or edge, by the first moment at which it differs.
func (s Subject) compare(f *schema.Field, slots []slot) (d Difference, found bool) {
	staged := s.stagedIn(slots)
	d.Name = f.Topic
	held := false
	for i, at := range s.moments(slots) {
		was, is := s.before.When(at).says(f, slots), s.after.When(at).says(f, slots)
		if held = held || was != ""; was == is {
			continue
		}
		switch {
		case !held && f.Edge != nil && is == value.Text(value.Null{}):
			return d, false
		case !held && !s.everSpoken(slots, len(staged)) || was == "" && i == 0:
			d.Effect = Added
		case is == "" && (i == 0 || len(staged) == 0): // a snapshot also ends what has yet to begin
			d.Effect, d.Text = Ended, s.title(f, slots[0])+" ends"
		default:
			if d.Effect, d.Text = Changed, s.title(f, slots[0]); i > 0 {
				d.Text += " at " + at.String()
			}
			d.Text += change(f, was, is)
		}
		return d, true
	}
	return d, held && len(staged) > 0
}

func (Subject) everSpoken(slots []slot, staged int) bool {
	for _, slot := range slots {
		staged -= len(slot.lines)
	}
	return staged < 0
}

func (s Subject) title(f *schema.Field, of slot) string {
	if of.to != "" {
		return string(s.Ref) + " " + f.Name + " " + of.to
	}
	return string(s.Ref) + "." + f.Name
}

func change(f *schema.Field, was, is string) string {
	personal := f.HoldsPersonal()
	if f.Edge != nil {
		for _, p := range f.Edge.Props {
			personal = personal || p.HoldsPersonal()
		}
	}
	if personal {
		return " changes"
	}
	const most = 100
	short := func(text string) string {
		if runes := []rune(text); len(runes) > most {
			return string(runes[:most]) + "…"
		} else if text == "" {
			return "nothing"
		}
		return text
	}
	return ": " + short(was) + " → " + short(is)
}

// says returns what the sources say of one property or edge, from the highest rank down. It is empty where none speaks.
func (n *Node) says(f *schema.Field, slots []slot) string {
	var words []string
	for _, v := range n.hear(f, slots, nil).voices {
		word := value.Text(v.value)
		if word == "" {
			word = `""`
		}
		erased := false
		for _, p := range v.Props {
			if erased = erased || p.Value == any(value.Erased{}); f.Edge != nil && p.Value != any(value.Null{}) {
				word += ", " + p.Name + " " + value.Text(p.Value)
			}
		}
		if erased && strings.Contains(word, value.Text(value.Erased{})) { // two erased values may have differed
			word += fmt.Sprintf(" in fact %d of revision %d", v.Seq, v.Revision)
		}
		words = append(words, word)
	}
	return strings.Join(slices.Compact(words), " / ")
}
