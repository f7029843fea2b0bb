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
	Text   string   // what changes or ends, without personal values; it may be empty
	Lost   []string // each further period of which the sources no longer say what they did
}

// Differences returns what the load does to the subject and to the edges from it.
// A property has one only while its node exists, both before and after, or where it loses a period.
func (s NodePreview) Differences() (all []Difference) {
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
		if found && (f.Edge != nil || was && is || len(d.Lost) > 0) {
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

// moments returns, in order, the times at which some lines are compared: now, and
// those at which one starts or ends, as far back as the load reaches.
func (s NodePreview) moments(f *schema.Field, slots []slot) []value.Instant {
	times := []value.Instant{s.after.At}
	for _, staged := range s.stagedIn(slots) {
		times = append(times, staged.From)
	}
	for i := range slots {
		if snapshot := s.snapshotOver(f, &slots[i]); snapshot != nil {
			times = append(times, snapshot.AsOf)
		}
	}
	reach := slices.Min(times)
	for _, slot := range slots {
		for _, l := range slot.lines {
			for _, at := range [...]value.Instant{l.From, l.To} {
				if reach < at && at < value.Forever {
					times = append(times, at)
				}
			}
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

// snapshotOver returns the load's snapshot that covers a slot, or nil.
func (s NodePreview) snapshotOver(f *schema.Field, of *slot) *Fact {
	scope := s.after.scope(f, s.after.far(f, &of.lines[0]))
	return scope.last(of.source, true, s.isStaged)
}

func (s NodePreview) isStaged(f *Fact) bool { return f.Revision > s.before.reader.view.revision }

// A period is a time in which the sources say one thing before the load, and one after it.
// Each is empty where none speaks.
type period struct {
	from, to value.Instant
	was, is  string
}

// periods divides the time that the load reaches by what is said of it. It returns the index of the present one too.
func (s NodePreview) periods(f *schema.Field, slots []slot, says func(*Node) string) (all []period, present int) {
	for _, at := range s.moments(f, slots) {
		p := period{at, value.Forever, says(s.before.AtTime(at)), says(s.after.AtTime(at))}
		if last := len(all) - 1; last < 0 {
			all = append(all, p)
		} else if all[last].was != p.was || all[last].is != p.is {
			all[last].to = at
			all = append(all, p)
		}
		if at == s.after.At {
			present = len(all) - 1
		}
	}
	return all, present
}

func (p period) differs() bool { return p.was != p.is }

func (p period) isLost() bool { return p.was != "" && p.is == "" }

func (p period) String() string {
	if p.to == value.Forever {
		return "from " + p.from.String() + " on"
	}
	return "from " + p.from.String() + " to " + p.to.String()
}

// telling returns the period that a difference is judged by: the present if it differs, or else the first that does, or -1.
func telling(all []period, present int) int {
	if all[present].differs() {
		return present
	}
	return slices.IndexFunc(all, period.differs)
}

// compareExistence judges whether the node is there.
func (s NodePreview) compareExistence(slots []slot) Difference {
	d, staged := Difference{Name: s.after.Type.Name}, len(s.stagedIn(slots))
	all, present := s.periods(s.after.Type.Existence, slots, func(n *Node) string {
		if n.Exists() {
			return "exists"
		}
		return ""
	})
	told := telling(all, present)
	if told < 0 {
		return d
	}
	for i, p := range all {
		if p.isLost() && (i != told || p.to < value.Forever) {
			d.Lost = append(d.Lost, fmt.Sprintf("%s is lost %s", s.Ref, p))
		}
	}
	switch p := all[told]; {
	case p.isLost() && (told == present || staged == 0 && told > present):
		d.Effect, d.Text = Ended, string(s.Ref)+" ends"
	case p.isLost() && p.to == value.Forever:
		d.Effect, d.Text = Changed, string(s.Ref)+" ends at "+p.from.String()
	case len(d.Lost) > 0:
		d.Effect = Changed
	case told == present || !s.everSpoken(slots, staged):
		d.Effect = Added
	default:
		d.Effect, d.Text = Changed, string(s.Ref)+" exists at "+p.from.String()+" too"
	}
	return d
}

func (s NodePreview) stagedIn(slots []slot) (staged []*Fact) {
	for _, slot := range slots {
		for _, l := range slot.lines {
			if s.isStaged(l.Fact) {
				staged = append(staged, l.Fact)
			}
		}
	}
	return staged
}

// compare judges one property or edge.
func (s NodePreview) compare(f *schema.Field, slots []slot) (d Difference, found bool) {
	d.Name = f.Topic
	staged := len(s.stagedIn(slots))
	all, present := s.periods(f, slots, func(n *Node) string { return n.says(f, slots) })
	told := telling(all, present)
	if told < 0 {
		return d, staged > 0 && slices.ContainsFunc(all, func(p period) bool { return p.was != "" })
	}
	title := s.title(f, slots[0])
	for i, p := range all {
		switch {
		case p.was == "" || !p.differs() || i == told && (!p.isLost() || p.to == value.Forever):
		case f.Edge == nil && !s.after.AtTime(p.from).Exists(): // the node's own difference tells of that
		case p.isLost():
			d.Lost = append(d.Lost, fmt.Sprintf("%s is lost %s", title, p))
		default:
			d.Lost = append(d.Lost, fmt.Sprintf("%s %s%s", title, p, change(f, p.was, p.is)))
		}
	}
	switch p := all[told]; {
	case p.isLost() && (told == present || staged == 0 && told > present): // a snapshot also ends what has yet to begin
		d.Effect, d.Text = Ended, title+" ends"
	case len(d.Lost) > 0 && (p.was == "" || p.isLost() && p.to < value.Forever):
		d.Effect = Changed
	case p.was == "" && all[present].was == "" && f.Edge != nil && p.is == value.Text(value.Null{}):
		return d, false
	case p.was == "" && (told == present || !s.everSpoken(slots, staged)):
		d.Effect = Added
	case told == present:
		d.Effect, d.Text = Changed, title+change(f, p.was, p.is)
	default:
		d.Effect, d.Text = Changed, title+" at "+p.from.String()+change(f, p.was, p.is)
	}
	return d, true
}

func (NodePreview) everSpoken(slots []slot, staged int) bool {
	for _, slot := range slots {
		staged -= len(slot.lines)
	}
	return staged < 0
}

func (s NodePreview) title(f *schema.Field, of slot) string {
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
		if v.contradicted != nil {
			word += " (in doubt)"
		}
		erased := false
		for _, p := range v.Props {
			erased = erased || p.Value == any(value.Erased{})
			if f.Edge != nil && p.Value != any(value.Null{}) {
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
