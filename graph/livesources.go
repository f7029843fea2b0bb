package graph

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// LiveSources say which sources are read live from one revision on, and which fields their reads give.
//
// Of such a field, a source's loaded facts and covers lines are ignored. They may be out of date, and only a read is not.
type LiveSources struct {
	*storedv1.LiveSources
	revision uint64
	reads    map[[2]string]bool // by source and name
	fields   map[[3]string]bool // by source, and the two parts of a [LiveName]
}

// NewLiveSources returns those that an entry describes.
func NewLiveSources(stored *storedv1.LiveSources, revision uint64) *LiveSources {
	l := &LiveSources{LiveSources: stored, revision: revision, reads: map[[2]string]bool{}, fields: map[[3]string]bool{}}
	for _, source := range stored.GetSources() {
		for _, read := range source.GetReads() {
			l.reads[[2]string{source.GetName(), read.GetName()}] = true
		}
		for _, field := range source.GetFields() {
			typ, name, _ := strings.Cut(field, ".")
			l.fields[[3]string{source.GetName(), typ, name}] = true
		}
	}
	return l
}

// LiveSources returns those that a view has, or nil if it reads no source live.
func (v View) LiveSources() *LiveSources {
	revision := v.revision
	if v.reads != nil && v.reads.decidedAt > 0 {
		revision = v.reads.decidedAt
	}
	all := upToRevision(v.state.liveSources, revision, func(l *LiveSources) uint64 { return l.revision })
	if len(all) == 0 || len(all[len(all)-1].GetSources()) == 0 {
		return nil
	}
	return all[len(all)-1]
}

// HasEverReadLive reports whether any source has been live.
func (v View) HasEverReadLive() bool { return len(v.state.liveSources) > 0 }

// WasEverLive reports whether a source has been live.
func (v View) WasEverLive(source string) bool {
	for _, l := range v.state.liveSources {
		for _, s := range l.GetSources() {
			if s.GetName() == source {
				return true
			}
		}
	}
	return false
}

// LiveName returns the name by which the log says that a field of some type is live.
func LiveName(owner *schema.Node, f *schema.Field) string {
	typ, name := liveNameParts(owner, f)
	return strings.TrimSuffix(typ+"."+name, ".")
}

// liveNameParts needs the owner only for an edge that leads from it, since several types may share such an edge.
func liveNameParts(owner *schema.Node, f *schema.Field) (typ, name string) {
	if f.Edge != nil && f.QualifiedName == f.Edge.Name {
		return owner.Name, f.Name
	}
	typ, name, _ = strings.Cut(f.QualifiedName, ".")
	return typ, name
}

// IsLive reports whether a source gives a field of some type only by reads.
func (l *LiveSources) IsLive(source string, owner *schema.Node, f *schema.Field) bool {
	typ, name := liveNameParts(owner, f)
	return l.fields[[3]string{source, typ, name}]
}

// HasRead reports whether a source has a read of some name, such as "Order.refunds".
func (l *LiveSources) HasRead(source, read string) bool { return l.reads[[2]string{source, read}] }

// liveSourceOf returns the highest-ranked source that gives a field only by reads, or nil.
func (r *Reader) liveSourceOf(owner *schema.Node, f *schema.Field) *schema.Source {
	if r.live == nil {
		return nil
	}
	if i := slices.IndexFunc(f.Feeders, func(s *schema.Source) bool { return r.live.IsLive(s.Name, owner, f) }); i >= 0 {
		return f.Feeders[i]
	}
	return nil
}

// ignoresLoadedCovers reports whether a source gives the scope's field only by reads.
func (s *coverScope) ignoresLoadedCovers(source string) bool {
	if s.reader.live == nil {
		return false
	} else if s.node == nil {
		return s.reader.live.IsLive(source, nil, s.field)
	}
	return s.node.Type != nil && s.reader.live.IsLive(source, s.node.Type, s.field)
}
