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

// Answer turns the rows that a source gave, as a JSON array, into facts that have no as_of.
// The first is a covers line for what was asked, since an answer is all that the source has of that.
func (r *LiveRead) Answer(q graph.Question, json []byte) ([]Fact, error) {
	keyFits := !bytes.Equal(json, live.KeyDoesNotFit())
	if !keyFits {
		json = []byte("[]")
	}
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
		} else if f.GetCovers() == nil || !f.GetRetract() { // there is no earlier covers line to take back
			facts = append(facts, f)
		}
	}
	if err := r.checkAnswers(q, facts[1:], stats); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	facts[0] = coversLine(q.Source, q.Subject, []string{r.Name}, r.covered(stats.UnsaidTopics))
	if r.isSearch() {
		facts[0].Node, facts[0].Key = "", q.Subject
	}
	// That a query was given a key which its column cannot hold, or a hash of the real key, says nothing of what there is.
	isHash := r.Conversion.Map.parsed.MayHash && KeyFingerprint(value.Ref(q.Subject).ID()) != ""
	if stats.Rows == 0 && (isHash || !keyFits && r.Field != nil) {
		facts[0].Covers.QualifiedNames = nil
	}
	return append(facts, r.coverMembers(q, facts[1:], stats.UnsaidTopics)...), nil
}

func coversLine(source, node string, names, qualifiedNames []string) Fact {
	return Fact{Fact: &storedv1.Fact{
		Source: source, Node: node, Dated: true, HoldsFromRead: true, Covers: &storedv1.Covers{Names: names, QualifiedNames: qualifiedNames},
	}}
}

// coverMembers returns a covers line for each row of a list that leaves out an optional field which the map gives others.
func (r *LiveRead) coverMembers(q graph.Question, facts []Fact, unsaid map[string]bool) (lines []Fact) {
	if r.Field == nil {
		return nil
	}
	var members []string
	given := map[[2]string]bool{} // by node and field
	for _, f := range facts {
		given[[2]string{f.GetNode(), f.GetEdge()}] = true
		for _, p := range f.GetProps() {
			given[[2]string{f.GetNode(), p.GetName()}] = given[[2]string{f.GetNode(), p.GetName()}] || f.GetEdge() == ""
		}
		if f.GetNode() != q.Subject && (f.GetTo() == q.Subject || slices.Contains(record.IndexedValues(f.Fact), q.Subject)) {
			members = append(members, f.GetNode())
		}
	}
	slices.Sort(members)
	for _, node := range slices.Compact(members) {
		var names, qualifiedNames []string
		for _, f := range r.singleFields(r.schema.Nodes[value.Ref(node).Type()], unsaid) {
			if f.Optional && !given[[2]string{node, f.Name}] {
				names, qualifiedNames = append(names, f.Name), append(qualifiedNames, f.QualifiedName)
			}
		}
		if names != nil {
			lines = append(lines, coversLine(q.Source, node, names, qualifiedNames))
		}
	}
	return lines
}

// singleFields returns a type's properties and "one" edges that the map gives, and that no row lacked a column for, in order of name.
func (r *LiveRead) singleFields(t *schema.Node, unsaid map[string]bool) (fields []*schema.Field) {
	for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
		if f := t.Fields[name]; !f.IsList() && r.writes(t, f) && !unsaid[f.QualifiedName] {
			fields = append(fields, f)
		}
	}
	return fields
}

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
	for _, f := range r.singleFields(r.Type, unsaid) {
		names = append(names, f.QualifiedName)
	}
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
