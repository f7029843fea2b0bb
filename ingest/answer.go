package ingest

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/mapping"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/ingest/live"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A LiveRead is a read of a sources file, with its names resolved.
type LiveRead struct {
	*live.Read
	Conversion
	Type  *schema.Node
	Field *schema.Field // the list or the indexed property; nil where it reads a node

	schema *schema.Schema
}

// ResolveRead checks a read against a schema, and against the map in its conversion.
func ResolveRead(s *schema.Schema, read *live.Read, c Conversion) (*LiveRead, error) {
	typ, name, isOfField := strings.Cut(read.Name, ".")
	r := &LiveRead{Read: read, Conversion: c, Type: s.Nodes[typ], schema: s}
	if r.Type == nil {
		return nil, input.At(read.Place, "the schema has no node type %s%s", input.Quote(typ), input.HintFromKeys(typ, s.Nodes))
	}
	gives, topic := r.Type.Existence, typ+".id"
	if isOfField {
		r.Field = r.Type.Fields[name]
		switch f := r.Field; {
		case f == nil:
			return nil, input.At(read.Place, "%v", r.Type.NoField(name))
		case f.Indexed:
			gives, topic = f, f.QualifiedName
		case f.Edge != nil && f.Type.Kind == schema.List:
			gives, topic = f, f.Edge.Name
		default:
			return nil, input.At(read.Place, "%s is neither a list nor an indexed property; have the read %s give it", read.Name, typ)
		}
	}
	switch {
	case gives.Feeder(c.source()) == nil:
		return nil, input.At(read.Place, "%s does not feed %s; add that to its feeds in the schema", c.source(), strings.TrimSuffix(topic, ".id"))
	case !c.Map.parsed.Writes(topic):
		return nil, input.At(read.Map.GetPlace(), "the map %s gives no %s, which this read is for; add that to its facts, or name another map",
			c.Map.Name(), strings.TrimSuffix(topic, ".id"))
	}
	return r, c.CheckSchema(s)
}

// CheckColumns fails if a query with some columns lacks one that the read's map needs.
func (r *LiveRead) CheckColumns(names []string) error {
	missing := r.Conversion.Map.parsed.MissingColumns(names)
	if len(missing) == 0 {
		return nil
	}
	return input.At(r.Place, "the map %s needs the column %s, and the query of %s has none; select it%s",
		r.Conversion.Map.Name(), input.Quote(missing[0]), r.Name, input.Hint(missing[0], names))
}

// MayCoverLists reports whether the read is of a node, and its map can say that a list of that node is complete.
func (r *LiveRead) MayCoverLists() bool {
	return r.Field == nil && r.Conversion.Map.parsed.HasCoversLineOf(r.Type.Name)
}

// Answer turns the rows that a source gave, as a JSON array, into facts that have no as_of.
// The first is a covers line for what was asked, since an answer is all that the source has of that.
func (r *LiveRead) Answer(q graph.Question, json []byte) ([]Fact, error) {
	var stats mapping.Stats
	file := &FactFile{File: File{Name: "the answer to " + r.Name}, Digest: []byte{}}
	file.lines = func(visit func(input.Line) error) (err error) {
		stats, err = r.Conversion.Map.parsed.Convert(mapping.Job{
			File:    rows.File{Name: file.Name, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(json)), nil }},
			Options: map[string]string{"format": "json"}, Source: q.Source, Hash: r.Key.hasher(),
		}, visit)
		return err
	}
	facts := []Fact{{}}
	for f, err := range file.Facts(r.schema, Times{ofAnswer: true}) {
		if err != nil {
			return nil, err
		}
		facts = append(facts, f)
	}
	if err := r.checkAnswers(q, facts[1:], stats); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	facts[0].Fact = &storedv1.Fact{
		Source: q.Source, Node: q.Subject, Dated: true, HoldsFromRead: true,
		Covers: &storedv1.Covers{Names: []string{r.Name}, QualifiedNames: r.covered(stats.UnsaidTopics)},
	}
	if r.isSearch() {
		facts[0].Node, facts[0].Key = "", q.Subject
	}
	return facts, nil
}

func (r *LiveRead) isSearch() bool { return r.Field != nil && r.Field.Indexed }

// removeDates leaves a line only the times that its row states.
func (l line) removeDates() {
	l.AsOf, l.Dated, l.UndatedExport, l.OwnAsOf = 0, true, false, nil
	if !l.hasValidFrom {
		l.ValidFrom, l.HoldsFromRead = nil, true
	}
}

// covered returns the qualified names of what an answer is complete on.
func (r *LiveRead) covered(unsaid map[string]bool) []string {
	switch {
	case r.isSearch():
		return []string{r.Type.Name, r.Field.QualifiedName}
	case r.Field != nil:
		return []string{r.Field.QualifiedName}
	}
	names := []string{r.Type.Name}
	for _, f := range r.Type.Fields {
		isList := f.Edge != nil && f.Type.Kind == schema.List
		if !isList && r.Conversion.Map.parsed.Writes(f.QualifiedName) && !unsaid[f.QualifiedName] {
			names = append(names, f.QualifiedName)
		}
	}
	slices.Sort(names)
	return names
}

// checkAnswers refuses rows that are about something else than was asked for, since they would pass for "there is none".
// That happens where a query is wrong, or a database takes "007" for 7, or "abc" for "ABC".
func (r *LiveRead) checkAnswers(q graph.Question, facts []Fact, stats mapping.Stats) error {
	isOfSubject := func(f Fact) bool { return f.GetNode() == q.Subject }
	isOfAnother := func(f Fact) bool { return value.Ref(f.GetNode()).Type() == r.Type.Name && !isOfSubject(f) }
	topics := []string{r.Type.Name + ".id"}
	switch {
	case r.isSearch():
		topics = append(topics, r.Field.QualifiedName)
		isOfAnother = func(f Fact) bool {
			hasProperty := slices.ContainsFunc(f.GetProps(), func(p *storedv1.Prop) bool { return p.GetName() == r.Field.Name })
			return value.Ref(f.GetNode()).Type() == r.Type.Name && hasProperty && !slices.Contains(record.IndexedValues(f.Fact), q.Subject)
		}
	case r.Field != nil:
		topics = []string{r.Field.Edge.Name}
		isOfAnother = func(f Fact) bool {
			end := f.GetTo()
			if r.Field == r.Field.Edge.Forward {
				end = f.GetNode()
			}
			return f.GetEdge() == r.Field.Edge.Name && end != q.Subject
		}
	case slices.ContainsFunc(facts, isOfSubject): // the others are the nodes that its row mentions
		return nil
	}
	switch {
	case slices.ContainsFunc(facts, isOfAnother):
		return fmt.Errorf("a row is of another %s than was asked for; have the read match the id exactly", r.Type.Name)
	case slices.ContainsFunc(topics, func(topic string) bool { return stats.UnsaidTopics[topic] }):
		return fmt.Errorf("a row lacks a column for %s", strings.Join(slices.Sorted(maps.Keys(stats.UnsaidTopics)), ", "))
	case r.Get != "" && (stats.RowsWithoutFact > 0 || r.Field == nil && stats.Rows > 0): // it may be an error, or anything else
		return fmt.Errorf(`the map %s makes no fact of an object; to say that a record is gone, use "retract"`, r.Conversion.Map.Name())
	}
	return nil
}
