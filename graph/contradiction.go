package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An export with no date applies at the time of its load, but was made at some time before. A dated fact that
// arrives afterwards may be the newer of the two, or may be old history. So where the source's last dated fact
// contradicts the export, the field is unknown. Like a stale value, the export counts as what was last known.

// A fieldState is what one source's facts come to, for one field at one time.
type fieldState struct {
	fact  *Fact       // the fact or the snapshot that decides it; nil where nothing has begun
	value *fieldValue // nil where there is none
}

// fieldState returns what a history says at the node's time, with or without the undated exports.
func (n *Node) fieldState(f *schema.Field, h *fieldHistory, withoutUndatedExports bool) fieldState {
	scope := n.coverScope(f, nil)
	scope.withoutUndatedExports = withoutUndatedExports
	a := h.assertionAt(n.reader.view.revision, n.At, scope.skips)
	if a.holds {
		scope = n.coverScope(f, n.target(f, a.fieldValue))
	} else if h.to != "" {
		scope = n.coverScope(f, n.reader.nodeAt(value.Ref(h.to), n.At))
	}
	scope.withoutUndatedExports = withoutUndatedExports
	switch snapshot := scope.lastSnapshot(h.source); {
	case a.holds && newer(a.Fact, snapshot) == a.Fact:
		return fieldState{a.Fact, a.fieldValue}
	case a.endsOlderFacts:
		return fieldState{fact: newer(a.Fact, snapshot)}
	default:
		return fieldState{fact: snapshot}
	}
}

func (s fieldState) agrees(other fieldState) bool {
	isEmpty := func(v *fieldValue) bool { return v == nil || v.value == any(value.Null{}) }
	if isEmpty(s.value) || isEmpty(other.value) {
		return isEmpty(s.value) == isEmpty(other.value)
	} else if _, isEdge := s.value.value.(value.Ref); isEdge && !slices.EqualFunc(s.fact.Props, other.fact.Props, sameProp) {
		return false
	}
	return value.Same(s.value.value, other.value.value)
}

func sameProp(a, b Prop) bool { return a.Name == b.Name && value.Same(a.Value, b.Value) }

// contradiction returns what a history's dated facts say, and whether that contradicts
// an undated export from before them. winner is the fact that would otherwise decide the field.
func (n *Node) contradiction(f *schema.Field, h *fieldHistory, winner *Fact) (dated fieldState, found bool) {
	if winner == nil || !winner.undatedExport {
		return dated, false
	}
	dated = n.fieldState(f, h, true)
	if !mayBeNewer(dated.fact, winner) || dated.agrees(n.fieldState(f, h, false)) {
		return dated, false
	}
	return dated, !n.reader.noteStaleAndUseLastKnown()
}

// existenceContradiction returns the dated fact that came after an undated export, and contradicts it on whether the node exists, or nil.
func (n *Node) existenceContradiction(source *schema.Source, claim existenceClaim) *Fact {
	export := claim.asserts
	if export == nil {
		export = claim.lastEnd()
	}
	if export == nil || !export.undatedExport {
		return nil
	}
	scope := n.coverScope(n.Type.Existence, nil)
	scope.withoutUndatedExports = true
	var opposite *Fact
	switch dated := n.existenceClaim(source, &scope); {
	case claim.asserts == nil:
		opposite = dated.asserts
	case dated.asserts == nil && dated.whyInactive == terminated:
		opposite = dated.lastEnd()
	case dated.asserts == nil:
		opposite = scope.lastSnapshot(source.Name)
	}
	if mayBeNewer(opposite, export) && !n.reader.noteStaleAndUseLastKnown() {
		return opposite
	}
	return nil
}

// mayBeNewer reports whether a fact arrived after an undated export, and may also have been written after it.
func mayBeNewer(dated, export *Fact) bool {
	if dated == nil || !dated.AsOfFromSource || dated.Revision <= export.Revision {
		return false
	}
	hasOwnValidFrom := export.From != export.AsOf
	if dated.Covers() != nil && hasOwnValidFrom && export.From > dated.AsOf { // it began after that snapshot, which so could not list it
		return false
	}
	return dated.AsOf > export.SourceAsOf()
}

// markContradicted makes a reading unknown because a dated fact contradicts an export, and cites that fact.
func (r *Reading) markContradicted(dated *Fact) {
	role := storedv1.Role_ROLE_LOSER
	if dated.Covers() != nil {
		role = storedv1.Role_ROLE_COVER
	}
	if !slices.ContainsFunc(r.Evidence, func(e Evidence) bool { return e.Fact == dated }) {
		r.cite(role, dated)
	}
	r.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, "what "+dated.Source+" said as of "+dated.AsOf.String()+
		" contradicts its export that has no date; load the right one again with --as-of now")
}
