package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
)

// An Overwrite is something that a source said earlier, and that a staged fact with no date would replace.
type Overwrite struct {
	What    string // a node, a value or an edge
	Earlier *Fact
	Staged  *Fact
}

// SourceAsOf returns the as_of that the fact's source gave, or [value.Always] where it gave none.
func (f *Fact) SourceAsOf() value.Instant {
	if f.Dated {
		return f.AsOf
	}
	return value.InstantOr(f.Stored().OwnAsOf, value.Always)
}

// OverwrittenDatedFact returns something of the subject that its source dated, and that the load changes
// without showing that it is newer, or nil. The load is known to be no older than since.
func (s NodePreview) OverwrittenDatedFact(since value.Instant) *Overwrite {
	undoes := func(staged, earlier *Fact) bool {
		if staged == nil || earlier == nil || !s.isStaged(staged) || staged.Dated {
			return false
		}
		if own := staged.SourceAsOf(); own != value.Always {
			return earlier.SourceAsOf() > own
		}
		return earlier.SourceAsOf() > since
	}
	if s.after.Type == nil || len(s.before.History()) == 0 {
		return nil
	}
	slots := s.after.dossier().slots
	if loss := s.existenceUndone(undoes); loss != nil {
		return loss
	}
	for i := range slots {
		f, one := s.after.Type.Fields[slots[i].field], slots[i:i+1]
		if f == nil {
			continue
		}
		for _, at := range s.moments(f, one) {
			before, after := s.before.AtTime(at), s.after.AtTime(at)
			if before.says(f, one) == after.says(f, one) {
				continue
			}
			if dated, found := before.contradiction(f, &one[0], before.deciding(f, &one[0])); found {
				if staged := after.position(f, &one[0], false); !dated.agrees(staged) && undoes(staged.fact, dated.fact) {
					return &Overwrite{s.title(f, one[0]), dated.fact, staged.fact}
				}
				continue
			}
			if staged, earlier := after.deciding(f, &one[0]), before.datedLike(f, &one[0]); undoes(staged, earlier) {
				return &Overwrite{s.title(f, one[0]), earlier, staged}
			}
		}
	}
	return nil
}

// existenceUndone looks for a dated end of the node that the load takes back, or a dated line about it that the load ends.
func (s NodePreview) existenceUndone(undoes func(staged, earlier *Fact) bool) *Overwrite {
	f := s.after.Type.Existence
	own := slices.DeleteFunc(slices.Clone(s.after.dossier().slots), func(of slot) bool { return !of.property && of.field != "" })
	for _, at := range s.moments(f, own) {
		for _, source := range f.Feeders {
			before, after := s.before.AtTime(at), s.after.AtTime(at)
			was, is := before.testimony(source, new(before.scope(f, nil))), after.testimony(source, new(after.scope(f, nil)))
			var loss Overwrite
			switch dated := before.existenceContradiction(source, was); {
			case dated != nil && (was.holds == nil) == (is.holds == nil): // it would hide the contradiction
				loss = Overwrite{string(s.Ref), dated, later(is.holds, later(is.line, is.cut))}
			case dated != nil:
			case was.holds == nil && was.ending == cutOff:
				loss = Overwrite{string(s.Ref), later(was.line, was.cut), is.holds}
			case was.holds != nil && is.holds == nil:
				loss = Overwrite{string(s.Ref), s.lastDated(own, source.Name), later(is.line, is.cut)}
			}
			if undoes(loss.Staged, loss.Earlier) {
				return &loss
			}
		}
	}
	return nil
}

// lastDated returns the earlier line of some slots to which a source gave the latest date, or nil.
func (s NodePreview) lastDated(slots []slot, source string) (last *Fact) {
	latest := value.Always
	for _, slot := range slots {
		for _, l := range slot.lines {
			if l.Source == source && !s.isStaged(l.Fact) && l.SourceAsOf() > latest {
				last, latest = l.Fact, l.SourceAsOf()
			}
		}
	}
	return last
}

// deciding returns the fact that settles what a slot says at the node's time: the line
// that holds, or the line or the snapshot that ended it. It is nil where nothing has begun.
func (n *Node) deciding(f *schema.Field, of *slot) *Fact {
	w := of.at(n.reader.view.revision, n.At, nil)
	switch {
	case w.holds:
		scope := n.scope(f, n.far(f, w.line))
		return later(w.Fact, scope.cut(w.Fact))
	case w.ends:
		return w.Fact
	}
	return nil
}

// datedLike is [Node.deciding], but where that fact only repeats one that has a date, it returns that one.
func (n *Node) datedLike(f *schema.Field, of *slot) *Fact {
	last, revision := n.deciding(f, of), n.reader.view.revision
	current := of.at(revision, n.At, nil)
	dated := of.at(revision, n.At, func(f *Fact) bool { return f.SourceAsOf() == value.Always })
	if current.holds && last == current.Fact && dated.holds && value.Same(dated.value, current.value) || current.ends && dated.ends {
		return dated.Fact
	}
	return last
}

// DroppedPeriod returns an earlier period that the load would drop only because a line
// about another period has an end and no date, or nil.
func (s NodePreview) DroppedPeriod() *Overwrite {
	if s.after.Type == nil || len(s.before.History()) == 0 {
		return nil
	}
	slots := s.after.dossier().slots
	for i := range slots {
		of, f, what := &slots[i], s.after.Type.Existence, string(s.Ref)
		if field := s.after.Type.Fields[of.field]; field != nil {
			f, what = field, s.title(field, *of)
		}
		if s.snapshotOver(f, of) != nil { // a snapshot does mean to list every period
			continue
		}
		for _, at := range s.moments(f, slots[i:i+1]) {
			was, is := of.at(s.before.reader.view.revision, at, nil), of.at(s.after.reader.view.revision, at, nil)
			if was.holds && is.ends && !is.retract && !is.Dated && s.isStaged(is.Fact) &&
				isAnotherPeriod(was.Fact, is.Fact) && s.before.AtTime(at).deciding(f, of) == was.Fact {
				return &Overwrite{what, was.Fact, is.Fact}
			}
		}
	}
	return nil
}

// isAnotherPeriod reports whether a line that ends is about another period than an earlier line, and is not just its end.
func isAnotherPeriod(earlier, ending *Fact) bool {
	startsOnADate := func(f *Fact) bool { return f.From != value.Always && f.From != f.AsOf }
	switch {
	case earlier.From == ending.From, !startsOnADate(earlier) && earlier.To == value.Forever:
		return false
	case ending.To <= earlier.From:
		return true
	}
	return startsOnADate(ending) && (ending.From < earlier.From || earlier.To < value.Forever)
}
