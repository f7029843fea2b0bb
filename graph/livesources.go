package graph

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/precept-graph/precept/graph/schema"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// LiveSources say which sources are read live from one revision on, and with which reads.
type LiveSources struct {
	*storedv1.LiveSources
	revision uint64
	resolved atomic.Pointer[LiveFields] // for the schema that was last asked for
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

// LiveFields tell which fields of a schema come from live sources.
//
// Of such a field, a source's loaded facts and covers lines are ignored. They may be out of date, and only a read is not.
type LiveFields struct {
	schema *schema.Schema
	fields map[coverKey]bool // by qualified name
	reads  map[coverKey]bool // by the read's name
}

// In resolves the reads' names in a schema. It passes over those that the schema lacks.
func (l *LiveSources) In(s *schema.Schema) *LiveFields {
	if last := l.resolved.Load(); last != nil && last.schema == s {
		return last
	}
	live := &LiveFields{schema: s, fields: map[coverKey]bool{}, reads: map[coverKey]bool{}}
	for _, source := range l.GetSources() {
		for _, read := range source.GetReads() {
			live.addRead(source.GetName(), read)
		}
	}
	l.resolved.Store(live)
	return live
}

// addRead marks what a read gives: a list, and the nodes of which it returns rows.
func (l *LiveFields) addRead(source, read string) {
	l.reads[coverKey{source, read}] = true
	typ, name, _ := strings.Cut(read, ".")
	t := l.schema.Nodes[typ]
	if t == nil {
		return
	}
	rowTypes := []*schema.Node{t}
	if f := t.Fields[name]; f != nil && f.Edge != nil {
		l.addField(source, f)
		rowTypes = nil
		if f == f.Edge.Inverse {
			rowTypes = f.Edge.From.Nodes
		}
	}
	for _, t := range rowTypes {
		l.addField(source, t.Existence)
		for _, f := range t.Fields {
			if f.Edge == nil || f == f.Edge.Forward {
				l.addField(source, f)
			}
		}
	}
}

func (l *LiveFields) addField(source string, f *schema.Field) {
	if f.Edge != nil {
		l.fields[coverKey{source, f.Edge.Inverse.QualifiedName}] = true
		f = f.Edge.Forward
	}
	l.fields[coverKey{source, f.QualifiedName}] = true
}

// IsLive reports whether a source gives a field only by reads.
func (l *LiveFields) IsLive(source string, f *schema.Field) bool {
	return l.fields[coverKey{source, f.QualifiedName}]
}

// HasRead reports whether a source has a read of some name, such as "Order.refunds".
func (l *LiveFields) HasRead(source, read string) bool { return l.reads[coverKey{source, read}] }

// SourceOf returns the highest-ranked source that gives a field only by reads, or nil.
func (l *LiveFields) SourceOf(f *schema.Field) *schema.Source {
	if i := slices.IndexFunc(f.Feeders, func(s *schema.Source) bool { return l.IsLive(s.Name, f) }); i >= 0 {
		return f.Feeders[i]
	}
	return nil
}
