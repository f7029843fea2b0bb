package graph

import (
	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// presence is how a node bears on the edges that lead to it.
type presence uint8

const (
	missing presence = iota // it has not arrived, so its edges lead to an unknown
	present
	gone // it has ended, or is known not to have begun, and its edges with it
)

// Exists reports whether a source that feeds the node's whole type asserts it.
func (n *Node) Exists() bool {
	n.Existence()
	return n.presence == present
}

// lingers reports whether edges to the node still stand. A nil node has none.
func (n *Node) lingers() bool { return n != nil && (n.Exists() || n.presence != gone) }

// Existence reads whether the node exists. It is known only on a fresh word, and
// absent only where its type is covered.
func (n *Node) Existence() *Reading {
	if n.existence != nil {
		return n.existence
	}
	var field *schema.Field
	if n.Type != nil {
		field = n.Type.Existence
	} else {
		field = &schema.Field{}
	}
	out := n.reader.newReading(n, field)
	n.existence = out
	s := n.scope(field, nil)

	var stale, staleDating, contradicted *Fact
	var silent hearing
	ended, endIsFresh := false, true
	for _, source := range field.Feeders {
		t := n.testimony(source, &s)
		if dated := n.existenceContradiction(source, t); dated != nil {
			if t.holds != nil {
				n.presence, stale = present, t.holds
			} else {
				silent.lapses = append(silent.lapses, t.lapse)
			}
			contradicted = dated
		} else if t.holds != nil {
			n.presence = present
			fresh, dating := s.fresh(source, t.holds)
			if fresh {
				out.cite(storedv1.Role_ROLE_WINNER, t.holds)
				out.cite(storedv1.Role_ROLE_COVER, dating)
				return out
			}
			stale, staleDating = t.holds, dating
		} else if t.line != nil {
			silent.lapses = append(silent.lapses, t.lapse)
			if t.ending != notBegun {
				fresh, dating := s.fresh(source, later(t.line, t.cut))
				out.cite(storedv1.Role_ROLE_COVER, dating)
				ended, endIsFresh = true, endIsFresh && fresh
			}
		}
	}
	if contradicted != nil {
		out.cite(storedv1.Role_ROLE_WINNER, stale)
		silent.citeLapses(out)
		out.doubtExport(contradicted)
		return out
	} else if stale != nil {
		out.cite(storedv1.Role_ROLE_WINNER, stale)
		out.cite(storedv1.Role_ROLE_COVER, staleDating)
		out.doubt(storedv1.State_STATE_STALE, stale.Source)
		return out
	}
	silent.citeLapses(out)
	out.state = storedv1.State_STATE_ABSENT
	s.complete(field.Feeders, out)
	if ended && endIsFresh || !ended && len(silent.lapses) > 0 && out.Absent() {
		n.presence = gone
	}
	return out
}

// A testimony is what one source says of a node's existence at one time.
type testimony struct {
	holds  *Fact // the latest line that asserts it
	lapse        // otherwise, one that does not
	ending ending
}

// An ending is the way in which a line does not hold. A later one tells more.
type ending uint8

const (
	notBegun ending = iota + 1
	passed          // its own interval is over, and it says nothing of what came after
	cutOff          // it, or a snapshot, ends what was said before
)

// note keeps the line that tells most of why the node does not exist, and of those the last word.
func (t *testimony) note(e ending, line, cut *Fact) {
	if e > t.ending || e == t.ending && compareWords(later(line, cut), later(t.line, t.cut)) > 0 {
		t.ending, t.lapse = e, lapse{line, cut}
	}
}

// testimony finds a line of the source that asserts the node. Any line about it
// does, until its interval ends or a later word replaces it. So a short-lived
// property does not end its node, and retracting a property does not withdraw
// it. A line with no props speaks of the node as a whole, and ends all before it.
func (n *Node) testimony(source *schema.Source, s *scope) testimony {
	var t testimony
	var end *Fact
	ignored := func(f *Fact) bool { return f.retract && f.hasProps || s.ignores(f) }
	slots := n.dossier().slots
	for i := range slots { // the node's own slot comes first
		slot := &slots[i]
		if slot.source != source.Name || !slot.property && slot.field != "" {
			continue
		}
		w := slot.at(n.reader.view.revision, n.At, ignored)
		switch {
		case w.line == nil:
		case w.ends:
			t.note(cutOff, w.Fact, nil)
			if !slot.property {
				end = w.Fact
			}
		case !w.holds && w.From <= n.At:
			t.note(passed, w.Fact, nil)
		case !w.holds:
			t.note(notBegun, w.Fact, nil)
		case end != nil && compareWords(w.Fact, end) < 0:
		case s.cut(w.Fact) != nil:
			t.note(cutOff, w.Fact, s.cut(w.Fact))
		case source.FreshFor == 0 && !s.withoutExports:
			return testimony{holds: w.Fact}
		default:
			t.holds = later(t.holds, w.Fact)
		}
	}
	return t
}
