package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An export with no date applies at the time of its load, but was made at some time before. A dated
// line that arrives afterwards may be the newer of the two, or may be old history. So where the source's
// last dated word contradicts the export, neither is taken. The export counts as what was last known.

// A position is what some of a source's facts come to, for one property or edge.
type position struct {
	fact  *Fact // the line or the snapshot that settles it; nil where nothing has begun
	holds *line // nil where there is no value
}

// position returns what a slot says at the node's time, with or without the undated exports.
func (n *Node) position(f *schema.Field, of *slot, withoutExports bool) position {
	s := n.scope(f, nil)
	s.withoutExports = withoutExports
	w := of.at(n.reader.view.revision, n.At, s.ignores)
	if w.holds {
		s = n.scope(f, n.far(f, w.line))
	} else if of.to != "" {
		s = n.scope(f, n.reader.node(value.Ref(of.to), n.At))
	}
	s.withoutExports = withoutExports
	switch snapshot := s.snapshot(of.source); {
	case w.holds && later(w.Fact, snapshot) == w.Fact:
		return position{w.Fact, w.line}
	case w.ends:
		return position{fact: later(w.Fact, snapshot)}
	default:
		return position{fact: snapshot}
	}
}

func (p position) agrees(other position) bool {
	empty := func(l *line) bool { return l == nil || l.value == any(value.Null{}) }
	if empty(p.holds) || empty(other.holds) {
		return empty(p.holds) == empty(other.holds)
	} else if _, isEdge := p.holds.value.(value.Ref); isEdge && !slices.EqualFunc(p.fact.Props, other.fact.Props, sameProp) {
		return false
	}
	return value.Same(p.holds.value, other.holds.value)
}

func sameProp(a, b Prop) bool { return a.Name == b.Name && value.Same(a.Value, b.Value) }

// contradiction returns what a slot's dated facts say, if that is not what an export said before they came.
// export is the fact that settles the slot.
func (n *Node) contradiction(f *schema.Field, of *slot, export *Fact) (dated position, found bool) {
	if export == nil || !export.undatedExport {
		return dated, false
	}
	dated = n.position(f, of, true)
	return dated, mayBeNewer(dated.fact, export) && !dated.agrees(n.position(f, of, false)) && n.reader.heedsContradiction()
}

// existenceContradiction returns the dated fact that came after an export, and contradicts it on whether the node exists, or nil.
func (n *Node) existenceContradiction(source *schema.Source, said testimony) *Fact {
	export := said.holds
	if said.holds == nil {
		export = later(said.line, said.cut)
	}
	if export == nil || !export.undatedExport {
		return nil
	}
	s := n.scope(n.Type.Existence, nil)
	s.withoutExports = true
	var other *Fact
	switch dated := n.testimony(source, &s); {
	case said.holds == nil:
		other = dated.holds
	case dated.holds == nil && dated.ending == cutOff:
		other = later(dated.line, dated.cut)
	case dated.holds == nil:
		other = s.snapshot(source.Name)
	}
	if mayBeNewer(other, export) && n.reader.heedsContradiction() {
		return other
	}
	return nil
}

// mayBeNewer reports whether a fact arrived after an export, with a date that the export's line is not known to follow.
func mayBeNewer(dated, export *Fact) bool {
	if dated == nil || !dated.Dated || dated.Revision <= export.Revision {
		return false
	}
	startsLater := export.From != export.AsOf && export.From > dated.AsOf
	if dated.Covers() != nil && startsLater { // an old snapshot could not have listed it
		return false
	}
	return dated.AsOf > export.SourceAsOf()
}

// heedsContradiction notes a doubt, and reports false where the request is being judged by what was last known.
func (r *Reader) heedsContradiction() bool { return !r.metStale() }

// doubtExport makes a reading unknown because a dated fact contradicts an export, and cites that fact.
func (r *Reading) doubtExport(dated *Fact) {
	role := storedv1.Role_ROLE_LOSER
	if dated.Covers() != nil {
		role = storedv1.Role_ROLE_COVER
	}
	if !slices.ContainsFunc(r.Evidence, func(e Evidence) bool { return e.Fact == dated }) {
		r.cite(role, dated)
	}
	r.doubt(storedv1.State_STATE_UNSETTLED, "what "+dated.Source+" said as of "+dated.AsOf.String()+
		" contradicts its export that has no date; load the right one again with --as-of now")
}
