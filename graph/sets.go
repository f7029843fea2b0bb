package graph

import (
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// settleSets books the sets that the source has shown, and those that a later set has replaced.
func (c *fieldChanges) settleSets(all []fieldChange) {
	var last *fieldChange // the last set that is known to have happened
	for i := range all {
		set := &all[i]
		if set.isSet() && set.isUndone() && set.state == released && !c.isAfterRead(*set) && c.overlapsAnother(*set, all) {
			set.state = unclear // undoing it may have taken back the other too
		}
		if !set.isSet() || set.isUndone() || set.state == released {
			continue
		}
		isShown := c.node.namesDecision(c.field, c.sources.Evidence, set.Prior) || isUnbooked(set.state) && c.sourceMovedTo(*set, all)
		if isShown {
			set.state = booked
		}
		if isShown || set.Report().Status == succeeded && set.state != pending && (set.state == booked || !set.OnlyObserved()) {
			last = set
		}
	}
	for i := range all {
		if set := &all[i]; set.isSet() && isUnbooked(set.state) && last != nil && c.endedBefore(*set, *last) {
			set.state = booked
		}
	}
	if slices.ContainsFunc(all, func(other fieldChange) bool { return other.state == done || !other.isSet() && isUnbooked(other.state) }) {
		return // the field may have moved on from the source's value, so that stands for no set
	}
	for i := range all {
		set := &all[i]
		isLater := c.books.revision > set.Revision() && c.books.datedAt >= set.Time
		if set.isSet() && isUnbooked(set.state) && !set.isUndone() && isLater && value.Same(set.value, c.sources.plainValue()) {
			set.state = booked
		}
	}
}

// isAfterRead reports whether a change was allowed after the time that is being read.
func (c *fieldChanges) isAfterRead(change fieldChange) bool {
	return c.node.At < min(change.Time, c.node.reader.now)
}

// overlapsAnother reports whether another change may have happened between one's ALLOW and its last report.
func (c *fieldChanges) overlapsAnother(change fieldChange, all []fieldChange) bool {
	return slices.ContainsFunc(all, func(other fieldChange) bool {
		return other.Prior != change.Prior && !c.endedBefore(other, change) && !c.endedBefore(change, other)
	})
}

// endedBefore reports whether one change was over before another was allowed.
func (c *fieldChanges) endedBefore(earlier, later fieldChange) bool {
	if report := earlier.Report(); report.Revision > 0 {
		return report.Revision < later.Revision()
	}
	return earlier.Revision() < later.Revision() && earlier.RunsBy(c.node.reader.schema) < later.Time
}

// sourceMovedTo reports whether the winning source's value became a set's after its ALLOW, and no other set could be the cause.
// Showing the value is not enough: a source that lags may still show it from before, and then show what came between.
func (c *fieldChanges) sourceMovedTo(set fieldChange, all []fieldChange) bool {
	n, winner := c.node, c.sources.Winner()
	histories := n.facts().field(c.field.Name)
	i := slices.IndexFunc(histories, func(h fieldHistory) bool { return winner != nil && h.source == winner.Source })
	if i < 0 || !set.hasValue() {
		return false
	}
	var shown *Fact // the oldest in a run of facts that show the value
	for _, v := range histories[i].values {
		switch {
		case v.Revision > n.reader.view.revision || v.From > n.At || v.retract:
		case value.Same(set.value, v.value):
			shown = v.Fact
		case shown != nil:
			return c.isOnlyCause(set, all, v.Fact, shown)
		case v.AsOf < set.Time:
			return false
		}
	}
	return false // it may always have had the value
}

// isOnlyCause reports whether no ALLOW but a set's can have taken its field from one fact's value to the next's.
func (c *fieldChanges) isOnlyCause(set fieldChange, all []fieldChange, before, shown *Fact) bool {
	if shown.Revision < set.Revision() || shown.earliestAsOf() < set.Time || !shown.isSurelyAfter(before) || !c.sources.Winner().isSurelyAfter(shown) {
		return false
	}
	earlier := noBooks()
	earlier.revision = before.Revision
	earlier.setDates(map[*schema.Source]value.Instant{c.field.Feeder(before.Source): before.earliestAsOf()})
	return !slices.ContainsFunc(all, func(other fieldChange) bool {
		mayGiveValue := !other.hasValue() || !other.isSet() || other.isUndone() || value.Same(other.value, set.value)
		return other.Prior != set.Prior && other.Revision() < shown.Revision && mayGiveValue &&
			c.node.reader.stateAt(c.node.reader.now, earlier, other.Prior) != booked
	})
}

// startsOf returns what a field may be, given its unbooked sets, newest first. The second start is
// the sources' answer, unless a set is done. Even then it stays if it is unknown: a change makes no value fresh.
func (c *fieldChanges) startsOf(sets []fieldChange) (starts []start) {
	hasAdds := slices.ContainsFunc(c.all(), func(change fieldChange) bool { return !change.isSet() })
	for _, set := range sets {
		values := []any{set.value}
		if set.isReversed() {
			if values = c.valuesBefore(set.Prior); values == nil || hasAdds {
				c.whyUnknown = "decision " + set.ID() + " was undone, and nothing tells what it was before"
			}
			values = append(slices.Clip(values), c.valuesDuring(set)...)
		}
		for _, v := range values {
			isListed := slices.ContainsFunc(starts, func(old start) bool { return value.Same(old.value, v) })
			if len(starts) <= maxChoices && (hasAdds || !isListed) {
				starts = append(starts, start{v, c.sumsAfter(set, hasAdds)})
			}
		}
	}
	if c.sources.plainValue() != nil && slices.ContainsFunc(sets, func(set fieldChange) bool { return set.state == done }) {
		return starts
	}
	return slices.Insert(starts, min(1, len(starts)), start{})
}

// sumsAfter adds up the amounts that may come on top of a set's value. The source's books do not matter to those.
func (c *fieldChanges) sumsAfter(set fieldChange, hasAdds bool) []*keySum {
	var groups [groupCount]changeGroup
	for i := 0; hasAdds && i < len(c.all()); i++ {
		add := c.all()[i]
		if add.isSet() || c.isAfterRead(add) || c.endedBefore(add, set) {
			continue
		} else if !add.hasValue() {
			c.whyUnknown = whyNoValue(add.Prior, add.value)
			continue
		}
		isSure := add.Report().Status == succeeded && add.state != pending && !add.OnlyObserved() && c.endedBefore(set, add)
		if isSure {
			add.state = done
		} else if add.state != pending {
			add.state = unclear
		}
		groups[groupOf(add)].add(add)
	}
	return c.sumsOf(groups, nil)
}

// valuesDuring returns what other sets gave the field between an ALLOW and its undoing. Its action may have run after any of them.
func (c *fieldChanges) valuesDuring(undone fieldChange) (values []any) {
	for _, other := range c.all() {
		if other.Revision() <= undone.Revision() || other.Revision() > undone.Report().Revision || !other.isSet() {
			continue
		} else if !other.hasValue() {
			c.whyUnknown = whyNoValue(other.Prior, other.value)
			continue
		}
		values = append(values, other.value)
	}
	return values
}

type earlierValueKey struct {
	node     value.Ref
	revision uint64
	field    *schema.Field
}

// valuesBefore returns what the field may have been just before an ALLOW, or nil if that is unknown.
func (c *fieldChanges) valuesBefore(d *Prior) (values []any) {
	r, key := c.node.reader, earlierValueKey{c.node.Ref, d.Revision(), c.field}
	if known, isCached := r.earlierValues[key]; isCached {
		return known
	} else if r.earlierValues == nil {
		r.earlierValues = map[earlierValueKey][]any{}
	}
	then := r.view.At(d.Revision()-1).WithSchema(r.schema).Reader(r.ctx, d.Time)
	defer then.Release()
	then.deriver, then.deriving, then.earlierValues, then.err = r.deriver, r.deriving, r.earlierValues, r.err
	then.supposition = lastKnown()

	n := then.Node(c.node.Ref)
	sources := n.readUntraced(c.field)
	starts := []start{{}}
	if changes := n.changesOn(c.field, sources); changes != nil && changes.whyUnknown != "" {
		starts = nil
	} else if changes != nil && len(changes.starts) > 0 {
		starts = changes.starts
	}
	for _, from := range starts {
		values = append(values, from.value)
		if from.value == nil {
			values[len(values)-1] = sources.plainValue()
		}
	}
	if slices.Contains(values, nil) {
		values = nil
	}
	r.readParts, r.err = append(r.readParts, then.readParts...), then.err
	r.earlierValues[key] = values
	return values
}

// describeSet returns a set's effect for a trace, which keeps it for ever.
func (c *fieldChanges) describeSet(set fieldChange) string {
	switch {
	case set.isReversed():
		return "set back"
	case record.NeedsSeal(set.change.GetValue()) || c.field.HoldsPersonal():
		return "set anew"
	case set.value == any(value.Null{}):
		return "cleared"
	}
	return "set to " + value.Text(set.value)
}
