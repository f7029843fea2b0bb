package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// An Overwrite is something that a source said earlier, and that a staged fact with no as_of would replace.
type Overwrite struct {
	What    string // a node, a value or an edge
	Earlier *Fact
	Staged  *Fact
}

// OverwrittenDatedFact returns something of the node that its source dated, and that the load changes
// without showing that it is newer, or nil. The load is known to be no older than since.
func (np NodePreview) OverwrittenDatedFact(since value.Instant) *Overwrite {
	overwrites := func(staged, earlier *Fact) bool {
		if staged == nil || earlier == nil || !np.isStaged(staged) || staged.AsOfFromSource {
			return false
		}
		if asOf := staged.SourceAsOf(); asOf != value.Always {
			return earlier.SourceAsOf() > asOf
		}
		return earlier.SourceAsOf() > since
	}
	if np.after.Type == nil || len(np.before.History()) == 0 {
		return nil
	}
	histories := np.after.facts().fields
	if overwrite := np.overwrittenExistence(overwrites); overwrite != nil {
		return overwrite
	}
	for i := range histories {
		f, one := np.after.Type.Fields[histories[i].field], histories[i:i+1]
		if f == nil {
			continue
		}
		for _, at := range np.timesToCompare(f, one) {
			before, after := np.before.AtTime(at), np.after.AtTime(at)
			if before.valuesAsText(f, one) == after.valuesAsText(f, one) {
				continue
			}
			if dated, found := before.contradiction(f, &one[0], before.decidingFact(f, &one[0])); found {
				if staged := after.fieldState(f, &one[0], false); !dated.agrees(staged) && overwrites(staged.fact, dated.fact) {
					return &Overwrite{np.fieldName(f, one[0]), dated.fact, staged.fact}
				}
				continue
			}
			if staged, earlier := after.decidingFact(f, &one[0]), before.datedDecidingFact(f, &one[0]); overwrites(staged, earlier) {
				return &Overwrite{np.fieldName(f, one[0]), earlier, staged}
			}
		}
	}
	return nil
}

// overwrittenExistence looks for a dated end of the node that the load takes back, or a dated fact about it that the load ends.
func (np NodePreview) overwrittenExistence(overwrites func(staged, earlier *Fact) bool) *Overwrite {
	f := np.after.Type.Existence
	properties := slices.DeleteFunc(slices.Clone(np.after.facts().fields), func(h fieldHistory) bool { return h.isEdge() })
	for _, at := range np.timesToCompare(f, properties) {
		for _, source := range f.Feeders {
			before, after := np.before.AtTime(at), np.after.AtTime(at)
			was := before.existenceClaim(source, new(before.coverScope(f, nil)))
			is := after.existenceClaim(source, new(after.coverScope(f, nil)))
			var overwrite Overwrite
			switch dated := before.existenceContradiction(source, was); {
			case dated != nil && (was.asserts == nil) == (is.asserts == nil): // it would hide the contradiction
				overwrite = Overwrite{string(np.Ref), dated, newer(is.asserts, is.lastEnd())}
			case dated != nil:
			case was.asserts == nil && was.whyInactive == terminated:
				overwrite = Overwrite{string(np.Ref), was.lastEnd(), is.asserts}
			case was.asserts != nil && is.asserts == nil:
				overwrite = Overwrite{string(np.Ref), np.lastDated(properties, source.Name), is.lastEnd()}
			}
			if overwrites(overwrite.Staged, overwrite.Earlier) {
				return &overwrite
			}
		}
	}
	return nil
}

// lastDated returns the earlier fact of some histories to which a source gave the latest date, or nil.
func (np NodePreview) lastDated(histories []fieldHistory, source string) (last *Fact) {
	latest := value.Always
	for _, h := range histories {
		for _, v := range h.values {
			if v.Source == source && !np.isStaged(v.Fact) && v.SourceAsOf() > latest {
				last, latest = v.Fact, v.SourceAsOf()
			}
		}
	}
	return last
}

// decidingFact returns the fact that decides what a history says at the node's time: the
// one that holds, or the fact or the snapshot that ended it. It is nil where nothing has begun.
func (n *Node) decidingFact(f *schema.Field, h *fieldHistory) *Fact {
	a := h.assertionAt(n.reader.view.revision, n.At, nil)
	switch {
	case a.holds:
		scope := n.coverScope(f, n.target(f, a.fieldValue))
		return newer(a.Fact, scope.snapshotThatEnded(a.Fact))
	case a.endsOlderFacts:
		return a.Fact
	}
	return nil
}

// datedDecidingFact is [Node.decidingFact], but where that fact only repeats one that has a date, it returns that one.
func (n *Node) datedDecidingFact(f *schema.Field, h *fieldHistory) *Fact {
	last, revision := n.decidingFact(f, h), n.reader.view.revision
	current := h.assertionAt(revision, n.At, nil)
	dated := h.assertionAt(revision, n.At, func(f *Fact) bool { return f.SourceAsOf() == value.Always })
	repeatsValue := current.holds && last == current.Fact && dated.holds && value.Same(dated.value, current.value)
	if repeatsValue || current.endsOlderFacts && dated.endsOlderFacts {
		return dated.Fact
	}
	return last
}

// DroppedPeriod returns an earlier period that the load would drop only because a fact
// about another period has a valid_to, and no as_of from its source, or nil.
func (np NodePreview) DroppedPeriod() *Overwrite {
	if np.after.Type == nil || len(np.before.History()) == 0 {
		return nil
	}
	histories := np.after.facts().fields
	for i := range histories {
		h, f, what := &histories[i], np.after.Type.Existence, string(np.Ref)
		if field := np.after.Type.Fields[h.field]; field != nil {
			f, what = field, np.fieldName(field, *h)
		}
		if np.stagedSnapshot(f, h) != nil { // a snapshot does mean to list every period
			continue
		}
		for _, at := range np.timesToCompare(f, histories[i:i+1]) {
			was, is := h.assertionAt(np.before.reader.view.revision, at, nil), h.assertionAt(np.after.reader.view.revision, at, nil)
			if was.holds && is.endsOlderFacts && !is.retract && !is.AsOfFromSource && np.isStaged(is.Fact) &&
				isAnotherPeriod(was.Fact, is.Fact) && np.before.AtTime(at).decidingFact(f, h) == was.Fact {
				return &Overwrite{what, was.Fact, is.Fact}
			}
		}
	}
	return nil
}

// isAnotherPeriod tells a contract for January that is loaded after one for March (true) from a fact
// that only gives the March contract an end date (false). ending is the new fact, which has a valid_to.
func isAnotherPeriod(earlier, ending *Fact) bool {
	hasOwnValidFrom := func(f *Fact) bool { return f.From != value.Always && f.From != f.AsOf }
	switch {
	case earlier.From == ending.From, !hasOwnValidFrom(earlier) && earlier.To == value.Forever: // the same start, or none to compare
		return false
	case ending.To <= earlier.From: // it is over before the other begins
		return true
	}
	return hasOwnValidFrom(ending) && (ending.From < earlier.From || earlier.To < value.Forever)
}
