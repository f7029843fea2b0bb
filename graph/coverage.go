package graph

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A coverage holds covers lines, each list in the order in which they apply. A snapshot is in both maps.
type coverage struct {
	all, snapshots map[coverKey][]*Fact
}

// A coverKey is a source, and the name of a type, a property or an edge that it covers.
type coverKey struct{ source, name string }

// compareCovers orders covers lines as they apply: by recency, then by start, and a retraction last.
func compareCovers(a, b *Fact) int {
	order := cmp.Or(compareRecency(a, b), cmp.Compare(a.From, b.From))
	if order != 0 || a.retract == b.retract {
		return order
	} else if a.retract {
		return 1
	}
	return -1
}

func (c coverage) clone() coverage { return coverage{maps.Clone(c.all), maps.Clone(c.snapshots)} }

// size estimates the bytes.
func (c *coverage) size() (n int) {
	for _, keys := range []int{len(c.all), len(c.snapshots)} {
		n += 500*min(1, keys) + 100*keys
	}
	return n
}

func (c *coverage) get(k coverKey, onlySnapshots bool) []*Fact {
	if onlySnapshots {
		return c.snapshots[k]
	}
	return c.all[k]
}

func (c *coverage) add(f *Fact) { c.addExcept(f, nil) }

// addExcept adds a covers line for all that it covers but some fields. isIgnored may be nil.
func (c *coverage) addExcept(f *Fact, isIgnored func(qualifiedName string) bool) {
	insert := func(lists *map[coverKey][]*Fact, k coverKey) {
		if *lists == nil {
			*lists = map[coverKey][]*Fact{}
		}
		list := (*lists)[k]
		i := sort.Search(len(list), func(i int) bool { return compareCovers(list[i], f) > 0 })
		if i < len(list) {
			list = slices.Clip(list) // older views share the array, so only appending may be done in place
		}
		(*lists)[k] = slices.Insert(list, i, f)
	}
	for _, name := range f.Covers().GetQualifiedNames() {
		if isIgnored != nil && isIgnored(name) {
			continue
		}
		insert(&c.all, coverKey{f.Source, name})
		if f.Covers().GetSnapshot() {
			insert(&c.snapshots, coverKey{f.Source, name})
		}
	}
}

// CoveredAsOf returns the as_of of a source's last covers line, for each type, property and edge that it ever covered.
func (v View) CoveredAsOf(source string) map[string]value.Instant {
	latest := map[string]value.Instant{}
	for k, covers := range v.state.coverage.all {
		for _, f := range slices.Backward(covers) {
			if k.source == source && f.Revision <= v.revision && !f.retract {
				latest[k.name] = f.AsOf
				break
			}
		}
	}
	v.addRunDates(source, latest)
	return latest
}

// A coverScope is the covers lines that can bear on one field at one time: those of
// the whole graph, those of the field's node, and for an edge those of its other end.
type coverScope struct {
	reader           *Reader
	at               value.Instant
	field            *schema.Field
	node             *Node     // nil for a search
	ofNode, ofTarget *coverage // nil where there are none
	edgeProp         string    // the property of the edge that is being read, if any

	withoutUndatedExports bool
}

func (s *coverScope) skips(f *Fact) bool { return s.withoutUndatedExports && f.undatedExport }

// coverScope returns the scope of one of the node's fields. target is the other end of an edge, or nil.
func (n *Node) coverScope(f *schema.Field, target *Node) coverScope {
	s := coverScope{reader: n.reader, at: n.At, field: f, node: n, ofNode: n.facts().coverage}
	if target != nil {
		s.ofTarget = target.facts().coverage
	}
	return s
}

// globalCoverName returns a field's name in a covers line for all nodes, which covers an edge from both its ends.
func globalCoverName(f *schema.Field) string {
	if f.Edge != nil {
		return f.Edge.Name
	}
	return f.QualifiedName
}

// lists returns a source's covers lines in each of the scope's three parts, apart from heartbeats.
func (s *coverScope) lists(source string, onlySnapshots bool) (lists [3][]*Fact) {
	if !s.ignoresLoadedCovers(source) {
		lists[0] = s.reader.view.state.coverage.get(coverKey{source, globalCoverName(s.field)}, onlySnapshots)
	}
	if s.ofNode != nil {
		lists[1] = s.ofNode.get(coverKey{source, s.field.QualifiedName}, onlySnapshots)
	}
	if s.ofTarget != nil {
		lists[2] = s.ofTarget.get(coverKey{source, s.field.Edge.Inverse.QualifiedName}, onlySnapshots)
	}
	return lists
}

// lastCover returns the source's last covers line that the view has and that matches, or nil. It leaves out heartbeats.
func (s *coverScope) lastCover(source string, onlySnapshots bool, matches func(*Fact) bool) *Fact {
	var last *Fact
	for _, covers := range s.lists(source, onlySnapshots) {
		for _, f := range slices.Backward(covers) {
			if f.Revision <= s.reader.view.revision && matches(f) {
				if last == nil || compareCovers(f, last) > 0 {
					last = f
				}
				break
			}
		}
	}
	return last
}

// lastSnapshot returns a source's last snapshot by the scope's time, or nil.
func (s *coverScope) lastSnapshot(source string) *Fact {
	if s.ofNode == nil && s.ofTarget == nil && s.reader.view.state.coverage.snapshots == nil {
		return nil
	}
	return s.lastCover(source, true, func(c *Fact) bool { return c.AsOf <= s.at && !s.skips(c) })
}

// snapshotThatEnded returns the snapshot that left a fact out by the scope's time, or nil.
func (s *coverScope) snapshotThatEnded(f *Fact) *Fact {
	snapshot := s.lastSnapshot(f.Source)
	if snapshot == nil || compareRecency(snapshot, f) <= 0 {
		return nil
	}
	return snapshot
}

// retractionOf returns the later line that retracts a covers line, whole or for the scope's time, or nil.
func (s *coverScope) retractionOf(cover *Fact) *Fact {
	for _, covers := range s.lists(cover.Source, false) {
		for _, f := range slices.Backward(covers) {
			if compareCovers(f, cover) <= 0 {
				break
			}
			if f.retract && f.Revision <= s.reader.view.revision && (f.holdsAt(s.at) || f.From <= cover.From && cover.To <= f.To) {
				return f
			}
		}
	}
	return nil
}

// predatesSchema reports whether a covers line was loaded before the scope's edge could
// join the types that it now does, or had the property that is being read.
func (s *coverScope) predatesSchema(cover *Fact) bool {
	edge := s.field.Edge
	if edge == nil || s.node == nil {
		return false
	}
	then := s.reader.view.At(cover.Revision).Definitions().Schema.Edges[edge.Name]
	switch {
	case then == edge:
		return false
	case then == nil || s.edgeProp != "" && then.Props[s.edgeProp] == nil:
		return true
	case s.field == edge.Inverse:
		return !then.To.Admits(s.node.Type.Name) || then.From.Name != edge.From.Name
	}
	return !then.From.Admits(s.node.Type.Name) || then.To.Name != edge.To.Name
}

// lastCoverOrRetraction returns a source's last covers line for the scope's time, among those that are dated before some time.
// It may be a retraction of any date, or nil.
func (s *coverScope) lastCoverOrRetraction(source string, before value.Instant) *Fact {
	last := s.lastCover(source, false, func(c *Fact) bool { return c.holdsAt(s.at) && (c.retract || c.AsOf < before && !s.predatesSchema(c)) })
	return s.orLaterHeartbeat(last, source, func(r *run) *Fact { return s.lastHoldingBefore(r, before) })
}

// requireCovered marks out as unknown unless each of some sources has a fresh covers line for the scope's time. There must be a source.
func (s *coverScope) requireCovered(sources []*schema.Source, out *Reading) {
	if len(sources) == 0 {
		out.markUnknown(storedv1.State_STATE_UNCOVERED, "")
	}
	for _, source := range sources {
		cover := s.lastCoverOrRetraction(source.Name, value.Forever)
		if cover == nil || cover.retract {
			s.reader.noteHeartbeatMatters()
			out.cite(storedv1.Role_ROLE_INACTIVE, cover)
			out.markUnknown(storedv1.State_STATE_UNCOVERED, source.Name)
			continue
		}
		fresh, latest := s.isFresh(source, cover)
		out.cite(storedv1.Role_ROLE_COVER, cover)
		out.cite(storedv1.Role_ROLE_COVER, latest)
		if !fresh {
			out.markUnknown(storedv1.State_STATE_STALE, source.Name)
		}
	}
}
