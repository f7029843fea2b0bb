package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A sourceValue is the value that one source gives a property or an edge at one time.
type sourceValue struct {
	*fieldValue
	source         *schema.Source
	fresh          bool
	freshnessCover *Fact // the covers line that it was found fresh or stale by, if any
	contradictedBy *Fact // the dated fact that contradicts the source's undated export, if one does
}

// sourceValues is what all the sources say of one property or edge at one time.
type sourceValues struct {
	values   []sourceValue  // from the highest rank down
	inactive []inactiveFact // of the sources that could have won, and give no value
}

// An inactiveFact is a source's last fact on a field, which does not hold at the time. A trace shows it to explain why there is no value.
type inactiveFact struct {
	fact    *Fact
	endedBy *Fact // the snapshot that ended it, if one did
}

func (r *Reading) citeInactive(facts []inactiveFact) {
	for _, f := range facts {
		r.cite(storedv1.Role_ROLE_INACTIVE, f.fact)
		r.cite(storedv1.Role_ROLE_COVER, f.endedBy)
	}
}

// sourceValues gathers what the histories of one of n's properties, or of one edge from n, say at n's time.
// It appends the values to buffer, which may be nil.
func (n *Node) sourceValues(f *schema.Field, histories []fieldHistory, buffer []sourceValue) sourceValues {
	all := sourceValues{values: buffer}
	for _, source := range f.Feeders {
		for i := range histories {
			if histories[i].source != source.Name {
				continue
			}
			a := histories[i].assertionAt(n.reader.view.revision, n.At, nil)
			if a.fieldValue == nil {
				continue
			}
			var scope coverScope
			var endedBy *Fact
			if a.holds {
				scope = n.coverScope(f, n.target(f, a.fieldValue))
				endedBy = scope.snapshotThatEnded(a.Fact)
			}
			holds := a.holds && endedBy == nil
			dated, contradicted := n.contradiction(f, &histories[i], newer(a.Fact, endedBy))
			switch {
			case holds && contradicted:
				all.values = append(all.values, sourceValue{fieldValue: a.fieldValue, source: source, contradictedBy: dated.fact})
			case holds:
				fresh, cover := scope.isFresh(source, a.Fact)
				all.values = append(all.values, sourceValue{fieldValue: a.fieldValue, source: source, fresh: fresh, freshnessCover: cover})
			case contradicted || len(all.values) == 0 || all.values[0].source.Rank == source.Rank:
				all.inactive = append(all.inactive, inactiveFact{a.Fact, endedBy})
			}
			if contradicted && dated.value != nil {
				all.values = append(all.values, sourceValue{fieldValue: dated.value, source: source, contradictedBy: dated.fact})
			}
		}
	}
	return all
}

// target returns the node that an edge leads to. It is nil for a property, and for an edge with no end.
func (n *Node) target(f *schema.Field, v *fieldValue) *Node {
	if ref, ok := v.value.(value.Ref); ok && f.Edge != nil {
		return n.reader.nodeAt(ref, n.At)
	}
	return nil
}

// pickByRank returns the value that the highest rank gives, and cites every source. There must be one. It marks out as
// unknown where sources of that rank disagree, or are all stale: a stale value does not give way to a lower rank.
func pickByRank(values []sourceValue, valueOf func(sourceValue) any, out *Reading) any {
	first := values[0]
	winner := valueOf(first)
	anyFresh := false
	var contradictedBy *Fact
	for i, v := range values {
		if v.source.Rank < first.source.Rank {
			out.cite(storedv1.Role_ROLE_LOSER, v.Fact)
			continue
		}
		out.cite(storedv1.Role_ROLE_WINNER, v.Fact)
		out.cite(storedv1.Role_ROLE_COVER, v.freshnessCover)
		if v.contradictedBy != nil {
			contradictedBy = v.contradictedBy
		} else if _, erased := valueOf(v).(value.Erased); erased {
			out.markUnknown(storedv1.State_STATE_ERASED, "")
		} else if i > 0 && !value.Same(winner, valueOf(v)) {
			out.markUnknown(storedv1.State_STATE_DISPUTED, first.source.Name+" and "+v.source.Name)
		}
		anyFresh = anyFresh || v.fresh
	}
	if contradictedBy != nil {
		out.markContradicted(contradictedBy)
	} else if !anyFresh {
		out.markUnknown(storedv1.State_STATE_STALE, first.source.Name)
	}
	return winner
}

func ownValue(v sourceValue) any { return v.value }

// readSingle reads a property or a "one" edge.
func (n *Node) readSingle(f *schema.Field, out *Reading) {
	all := n.sourceValues(f, n.facts().field(f.Name), make([]sourceValue, 0, 4))
	if len(all.values) == 0 {
		out.citeInactive(all.inactive)
		n.readUnasserted(f, out)
		return
	}
	winner := pickByRank(all.values, ownValue, out)
	out.citeInactive(all.inactive)
	if !out.KnownPresent() {
		return
	}
	target := n.target(f, all.values[0].fieldValue)
	switch _, null := winner.(value.Null); {
	case null:
		out.state = storedv1.State_STATE_ABSENT
	case target == nil:
		out.Value = winner
	case target.Exists():
		out.Value = target
	case f.Optional && !slices.ContainsFunc(all.values, func(v sourceValue) bool { return !n.target(f, v.fieldValue).isGone() }):
		n.readUnasserted(f, out) // every edge that is asserted has ended with its target
	default:
		out.markMissing(target)
	}
}

// readUnasserted reads a field that no source gives a value. It is known to
// have none only if it is optional, and every source that feeds it has covered it.
func (n *Node) readUnasserted(f *schema.Field, out *Reading) {
	if !f.Optional {
		out.markUnknown(storedv1.State_STATE_UNASSERTED, "")
		return
	}
	out.state = storedv1.State_STATE_ABSENT
	scope := n.coverScope(f, nil)
	scope.requireCovered(f.Feeders, out)
}
