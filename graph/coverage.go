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

// A coverage holds covers lines, each list in the order in which they apply.
type coverage struct {
	lines, snapshots map[topic][]*Fact
}

type topic struct{ source, name string }

// compareCovers orders covers lines as they apply: by word, then by start, and a retraction last.
func compareCovers(a, b *Fact) int {
	order := cmp.Or(compareWords(a, b), cmp.Compare(a.From, b.From))
	if order != 0 || a.retract == b.retract {
		return order
	} else if a.retract {
		return 1
	}
	return -1
}

func (c coverage) clone() coverage {
	return coverage{maps.Clone(c.lines), maps.Clone(c.snapshots)}
}

func (c *coverage) weight() (n int) {
	for _, topics := range []int{len(c.lines), len(c.snapshots)} {
		n += 500*min(1, topics) + 100*topics
	}
	return n
}

func (c *coverage) of(t topic, snapshots bool) []*Fact {
	if snapshots {
		return c.snapshots[t]
	}
	return c.lines[t]
}

func (c *coverage) add(f *Fact) {
	insert := func(lists *map[topic][]*Fact, t topic) {
		if *lists == nil {
			*lists = map[topic][]*Fact{}
		}
		list := (*lists)[t]
		i := sort.Search(len(list), func(i int) bool { return compareCovers(list[i], f) > 0 })
		if i < len(list) {
			list = slices.Clip(list) // older views share the list; they are blind only to its end
		}
		(*lists)[t] = slices.Insert(list, i, f)
	}
	for _, name := range f.Covers().GetTopics() {
		t := topic{f.Source, name}
		insert(&c.lines, t)
		if f.Covers().GetSnapshot() {
			insert(&c.snapshots, t)
		}
	}
}

// A scope is the covers lines that can speak of something: those of the whole
// graph, those of the node, and for an edge those of its other end.
type scope struct {
	reader    *Reader
	at        value.Instant
	field     *schema.Field
	owner     *Node     // nil for a search
	near, far *coverage // of that node and of the other end, where they have any
	prop      string    // the one of an edge's properties that is asked for, if any

	withoutExports bool // the facts of undated exports are left out
}

func (s *scope) ignores(f *Fact) bool { return s.withoutExports && f.undatedExport }

// scope returns the scope of a node's field. far, for an edge, may be nil.
func (n *Node) scope(f *schema.Field, far *Node) scope {
	s := scope{reader: n.reader, at: n.At, field: f, owner: n, near: n.dossier().coverage}
	if far != nil {
		s.far = far.dossier().coverage
	}
	return s
}

// lines returns a source's lines in each part of the scope, or only its snapshots.
func (s *scope) lines(source string, snapshots bool) (lists [3][]*Fact) {
	name := s.field.Topic
	if s.field.Edge != nil {
		name = s.field.Edge.Name
	}
	lists[0] = s.reader.view.state.coverage.of(topic{source, name}, snapshots)
	if s.near != nil {
		lists[1] = s.near.of(topic{source, s.field.Topic}, snapshots)
	}
	if s.far != nil {
		lists[2] = s.far.of(topic{source, s.field.Edge.Inverse.Topic}, snapshots)
	}
	return lists
}

// last returns the source's last line that the view has and that matches.
func (s *scope) last(source string, snapshots bool, match func(*Fact) bool) *Fact {
	var last *Fact
	for _, lines := range s.lines(source, snapshots) {
		for _, f := range slices.Backward(lines) {
			if f.Revision <= s.reader.view.revision && match(f) {
				if last == nil || compareCovers(f, last) > 0 {
					last = f
				}
				break
			}
		}
	}
	return last
}

// snapshot returns a source's last snapshot by the scope's time, or nil.
func (s *scope) snapshot(source string) *Fact {
	if s.near == nil && s.far == nil && s.reader.view.state.coverage.snapshots == nil {
		return nil
	}
	return s.last(source, true, func(c *Fact) bool { return c.AsOf <= s.at && !s.ignores(c) })
}

// cut returns the snapshot that ended a fact by the scope's time, or nil.
func (s *scope) cut(f *Fact) *Fact {
	snapshot := s.snapshot(f.Source)
	if snapshot == nil || compareWords(snapshot, f) <= 0 {
		return nil
	}
	return snapshot
}

// fresh reports whether a source's word is recent enough, by its own date or by
// the source's latest covers. It returns that covers line where it needed one, or
// the retraction but for which the word would be fresh. Taken as last known, every word is.
func (s *scope) fresh(source *schema.Source, word *Fact) (bool, *Fact) {
	recent := func(f *Fact) bool { return f != nil && f.AsOf.Add(source.FreshFor) >= s.reader.now }
	if s.reader.silent(source) {
		return s.reader.metStale(), nil
	} else if source.FreshFor == 0 || recent(word) {
		return true, nil
	}
	var retraction *Fact
	latest := s.last(source.Name, false, func(c *Fact) bool {
		if c.retract {
			return false
		}
		w := s.withdrawal(c)
		if recent(c) {
			retraction = later(retraction, w)
		}
		return w == nil
	})
	if recent(latest) {
		return true, latest
	}
	return s.reader.metStale(), cmp.Or(retraction, latest)
}

// withdrawal returns the line that has since retracted a covers line, whole or for the scope's time, or nil.
func (s *scope) withdrawal(c *Fact) *Fact {
	for _, lines := range s.lines(c.Source, false) {
		for _, f := range slices.Backward(lines) {
			if compareCovers(f, c) <= 0 {
				break
			}
			if f.retract && f.Revision <= s.reader.view.revision && (f.holdsAt(s.at) || f.From <= c.From && c.To <= f.To) {
				return f
			}
		}
	}
	return nil
}

// predates reports whether a covers line was loaded before the scope's edge could
// join the types that it now does, or had the property that is asked for.
func (s *scope) predates(c *Fact) bool {
	edge := s.field.Edge
	if edge == nil || s.owner == nil {
		return false
	}
	then, owner := s.reader.view.At(c.Revision).Definitions().Schema.Edges[edge.Name], s.owner.Type.Name
	switch {
	case then == edge:
		return false
	case then == nil || s.prop != "" && then.Props[s.prop] == nil:
		return true
	case s.field == edge.Inverse:
		return !then.To.Admits(owner) || then.From.Name != edge.From.Name
	}
	return !then.From.Admits(owner) || then.To.Name != edge.To.Name
}

// complete notes on out unless each of the sources has lately told all it knows
// of the scope's time. There must be one.
func (s *scope) complete(sources []*schema.Source, out *Reading) {
	if len(sources) == 0 {
		out.doubt(storedv1.State_STATE_UNCOVERED, "")
	}
	for _, source := range sources {
		cover := s.last(source.Name, false, func(c *Fact) bool { return c.holdsAt(s.at) && (c.retract || !s.predates(c)) })
		if cover == nil || cover.retract {
			out.cite(storedv1.Role_ROLE_LAPSED, cover)
			out.doubt(storedv1.State_STATE_UNCOVERED, source.Name)
			continue
		}
		fresh, latest := s.fresh(source, cover)
		out.cite(storedv1.Role_ROLE_COVER, cover)
		out.cite(storedv1.Role_ROLE_COVER, latest)
		if !fresh {
			out.doubt(storedv1.State_STATE_STALE, source.Name)
		}
	}
}
