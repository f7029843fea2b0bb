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
	Lost   []string // the periods that the load removes or changes, apart from the one in Text
}

// Differences returns what the load does to the node and to the edges from it.
// Where the node itself is added or ended, its properties are not listed too, unless one of them loses a period.
func (np NodePreview) Differences() (all []Difference) {
	t := np.after.Type
	if t == nil {
		return nil
	}
	existed, exists := np.before.Exists(), np.after.Exists()
	var properties []fieldHistory // with the history of the node as a whole
	mentioned, changed := false, false
	for histories := np.after.facts().fields; len(histories) > 0; {
		var oneField []fieldHistory
		oneField, histories = firstField(histories)
		f := t.Fields[oneField[0].field]
		if f == nil || f.Edge == nil {
			properties = append(properties, oneField...)
		}
		if f == nil { // the facts about the node as a whole
			mentioned = mentioned || len(np.stagedIn(oneField)) > 0
			continue
		}
		d, found := np.compareField(f, oneField)
		if found && f.Edge == nil {
			mentioned, changed = true, changed || d.Effect != Unchanged
		}
		if found && (f.Edge != nil || existed && exists || len(d.Lost) > 0) {
			all = append(all, d)
		}
	}
	node := np.compareExistence(properties)
	if node.Effect == Unchanged && changed {
		node.Effect = Changed
	} else if node.Effect == Unchanged && !mentioned {
		return all
	}
	return append(all, node)
}

// timesToCompare returns, in order, the times at which some histories are compared: now, and
// those at which a fact starts or ends, as far back as the load reaches.
func (np NodePreview) timesToCompare(f *schema.Field, histories []fieldHistory) []value.Instant {
	times := []value.Instant{np.after.At}
	for _, staged := range np.stagedIn(histories) {
		times = append(times, staged.From)
	}
	for i := range histories {
		if snapshot := np.stagedSnapshot(f, &histories[i]); snapshot != nil {
			times = append(times, snapshot.AsOf)
		}
	}
	earliest := slices.Min(times)
	for _, h := range histories {
		for _, v := range h.values {
			for _, at := range [...]value.Instant{v.From, v.To} {
				if earliest < at && at < value.Forever {
					times = append(times, at)
				}
			}
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

// stagedSnapshot returns the load's snapshot that covers a history, or nil.
func (np NodePreview) stagedSnapshot(f *schema.Field, h *fieldHistory) *Fact {
	scope := np.after.coverScope(f, np.after.target(f, &h.values[0]))
	return scope.lastCover(h.source, true, np.isStaged)
}

func (np NodePreview) isStaged(f *Fact) bool { return f.Revision > np.before.reader.view.revision }

// A period is a time in which the sources say one thing before the load, and one after it.
// Each is empty where none says anything.
type period struct {
	from, to value.Instant
	was, is  string
}

// periods divides the time that the load reaches by what is said of it. It returns the index of the present one too.
func (np NodePreview) periods(f *schema.Field, histories []fieldHistory, describe func(*Node) string) (all []period, present int) {
	for _, at := range np.timesToCompare(f, histories) {
		p := period{at, value.Forever, describe(np.before.AtTime(at)), describe(np.after.AtTime(at))}
		if last := len(all) - 1; last < 0 {
			all = append(all, p)
		} else if all[last].was != p.was || all[last].is != p.is {
			all[last].to = at
			all = append(all, p)
		}
		if at == np.after.At {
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

// mainPeriod returns the index of the period that a difference is reported by: the present if it differs, or else the first that does, or -1.
func mainPeriod(all []period, present int) int {
	if all[present].differs() {
		return present
	}
	return slices.IndexFunc(all, period.differs)
}

// compareExistence compares whether the node is there.
func (np NodePreview) compareExistence(histories []fieldHistory) Difference {
	d, staged := Difference{Name: np.after.Type.Name}, len(np.stagedIn(histories))
	all, present := np.periods(np.after.Type.Existence, histories, func(n *Node) string {
		if n.Exists() {
			return "exists"
		}
		return ""
	})
	main := mainPeriod(all, present)
	if main < 0 {
		return d
	}
	for i, p := range all {
		if p.isLost() && (i != main || p.to < value.Forever) {
			d.Lost = append(d.Lost, fmt.Sprintf("%s is lost %s", np.Ref, p))
		}
	}
	switch p := all[main]; {
	case p.isLost() && (main == present || staged == 0 && main > present):
		d.Effect, d.Text = Ended, string(np.Ref)+" ends"
	case p.isLost() && p.to == value.Forever:
		d.Effect, d.Text = Changed, string(np.Ref)+" ends at "+p.from.String()
	case len(d.Lost) > 0:
		d.Effect = Changed
	case main == present || !np.hasEarlierFacts(histories):
		d.Effect = Added
	default:
		d.Effect, d.Text = Changed, string(np.Ref)+" exists at "+p.from.String()+" too"
	}
	return d
}

func (np NodePreview) stagedIn(histories []fieldHistory) (staged []*Fact) {
	for _, h := range histories {
		for _, v := range h.values {
			if np.isStaged(v.Fact) {
				staged = append(staged, v.Fact)
			}
		}
	}
	return staged
}

// compareField compares one property or edge.
func (np NodePreview) compareField(f *schema.Field, histories []fieldHistory) (d Difference, found bool) {
	d.Name = f.QualifiedName
	staged := len(np.stagedIn(histories))
	all, present := np.periods(f, histories, func(n *Node) string { return n.valuesAsText(f, histories) })
	main := mainPeriod(all, present)
	if main < 0 {
		return d, staged > 0 && slices.ContainsFunc(all, func(p period) bool { return p.was != "" })
	}
	name := np.fieldName(f, histories[0])
	for i, p := range all {
		switch {
		case p.was == "" || !p.differs(): // nothing is lost
		case i == main && (!p.isLost() || p.to == value.Forever): // the text below tells of it
		case f.Edge == nil && !np.after.AtTime(p.from).Exists(): // the node's own difference tells of that
		case p.isLost():
			d.Lost = append(d.Lost, fmt.Sprintf("%s is lost %s", name, p))
		default:
			d.Lost = append(d.Lost, fmt.Sprintf("%s %s%s", name, p, describeChange(f, p.was, p.is)))
		}
	}
	switch p := all[main]; {
	case p.isLost() && (main == present || staged == 0 && main > present): // a snapshot also ends what has yet to begin
		d.Effect, d.Text = Ended, name+" ends"
	case len(d.Lost) > 0 && (p.was == "" || p.isLost() && p.to < value.Forever):
		d.Effect = Changed
	case p.was == "" && all[present].was == "" && f.Edge != nil && p.is == value.Text(value.Null{}):
		return d, false
	case p.was == "" && (main == present || !np.hasEarlierFacts(histories)):
		d.Effect = Added
	case main == present:
		d.Effect, d.Text = Changed, name+describeChange(f, p.was, p.is)
	default:
		d.Effect, d.Text = Changed, name+" at "+p.from.String()+describeChange(f, p.was, p.is)
	}
	return d, true
}

// hasEarlierFacts reports whether some histories have a fact from before the load.
func (np NodePreview) hasEarlierFacts(histories []fieldHistory) bool {
	return slices.ContainsFunc(histories, func(h fieldHistory) bool {
		return slices.ContainsFunc(h.values, func(v fieldValue) bool { return !np.isStaged(v.Fact) })
	})
}

func (np NodePreview) fieldName(f *schema.Field, h fieldHistory) string {
	if h.to != "" {
		return string(np.Ref) + " " + f.Name + " " + h.to
	}
	return string(np.Ref) + "." + f.Name
}

func describeChange(f *schema.Field, was, is string) string {
	personal := f.HoldsPersonal()
	if f.Edge != nil {
		for _, p := range f.Edge.Props {
			personal = personal || p.HoldsPersonal()
		}
	}
	if personal {
		return " changes"
	}
	const maxRunes = 100
	shorten := func(text string) string {
		if runes := []rune(text); len(runes) > maxRunes {
			return string(runes[:maxRunes]) + "…"
		} else if text == "" {
			return "nothing"
		}
		return text
	}
	return ": " + shorten(was) + " → " + shorten(is)
}

// valuesAsText returns, as text, the values that the sources give one property or edge, from the highest rank down.
// It is empty where there is none. Two states of a field are compared by this text, also to tell whether an approval still holds.
func (n *Node) valuesAsText(f *schema.Field, histories []fieldHistory) string {
	var texts []string
	for _, v := range n.sourceValues(f, histories, nil).values {
		text := value.Text(v.value)
		if text == "" {
			text = `""`
		}
		if v.contradictedBy != nil {
			text += " (in doubt)"
		}
		erased := false
		for _, p := range v.Props {
			erased = erased || p.Value == any(value.Erased{})
			if f.Edge != nil && p.Value != any(value.Null{}) {
				text += ", " + p.Name + " " + value.Text(p.Value)
			}
		}
		if erased && strings.Contains(text, value.Text(value.Erased{})) { // two erased values may have differed
			text += fmt.Sprintf(" in fact %d of revision %d", v.Seq, v.Revision)
		}
		texts = append(texts, text)
	}
	return strings.Join(slices.Compact(texts), " / ")
}
