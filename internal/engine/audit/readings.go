package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Readings joins a decision's reads to their facts.
func Readings(reader *graph.Reader, d *storedv1.Decision) ([]*preceptv1.Reading, error) {
	cited, err := reader.CitedFacts(d)
	if err != nil {
		return nil, err
	}
	states := map[storedv1.State]preceptv1.ReadingState{ // any other is unknown
		storedv1.State_STATE_KNOWN:  preceptv1.ReadingState_READING_STATE_KNOWN,
		storedv1.State_STATE_ABSENT: preceptv1.ReadingState_READING_STATE_ABSENT,
	}
	readings := make([]*preceptv1.Reading, len(d.GetReads()))
	for i, read := range d.GetReads() {
		r := &preceptv1.Reading{
			Field: read.GetField(), Query: read.GetQuery(), Value: read.GetResult(),
			Omitted: read.GetOmitted(),
			State:   cmp.Or(states[read.GetState()], preceptv1.ReadingState_READING_STATE_UNKNOWN), Cause: graph.Cause(read.GetState(), read.GetDueTo()),
		}
		for _, p := range read.GetPaths() {
			r.Paths = append(r.Paths, &preceptv1.Path{Text: p.GetText(), Evidence: p.GetEvidence()})
		}
		if int(read.GetNode()) < len(d.GetNodes()) {
			r.Node = d.GetNodes()[read.GetNode()]
		}
		if read.At != nil {
			r.At = timestampOf(value.Instant(read.GetAt()))
		}
		var field *schema.Field
		if n := reader.Schema().Nodes[value.Ref(r.GetNode()).Type()]; n != nil {
			field = n.Fields[r.GetField()]
		}
		wasRead := func(f *storedv1.Fact, p *storedv1.Prop) bool { return f.GetEdge() != "" || p.GetName() == r.GetField() }
		for _, e := range cited[i] {
			r.Evidence = append(r.Evidence, &preceptv1.Evidence{Role: preceptv1.EvidenceRole(e.Role), Fact: factOf(e.Fact, wasRead)})
		}
		if r.GetQuery() == "" {
			r.Value = readValue(field, read.GetState() == storedv1.State_STATE_KNOWN, cited[i])
		}
		readings[i] = r
	}
	return readings, nil
}

// readValue returns the value that a read's winning facts give. field is nil for a node's existence.
func readValue(field *schema.Field, known bool, evidence []graph.Evidence) string {
	var values []string
	for _, e := range evidence {
		switch {
		case e.Role != storedv1.Role_ROLE_WINNER:
		case field == nil:
			values = append(values, "exists")
		case field.Edge == nil:
			values = append(values, value.Text(e.Fact.Value(field.Name)))
		case field == field.Edge.Forward:
			values = append(values, e.Fact.Stored().GetTo())
		default:
			values = append(values, e.Fact.Node)
		}
	}
	if field != nil && field.Edge != nil && field.Type.Kind == schema.List {
		return "[" + strings.Join(slices.Compact(values), ", ") + "]"
	} else if known && len(values) > 0 {
		return values[0]
	}
	return ""
}

// factOf returns a fact with those of its properties that are wanted.
func factOf(f *graph.Fact, wanted func(*storedv1.Fact, *storedv1.Prop) bool) *preceptv1.Fact {
	s := f.Stored()
	fact := &preceptv1.Fact{
		Node: s.GetNode(), Edge: s.GetEdge(), To: s.GetTo(), Key: s.GetKey(), Covers: s.GetCovers().GetNames(), Source: s.GetSource(),
		ValidFrom: timestampOf(f.From), ValidTo: timestampOf(f.To), AsOf: timestampOf(f.AsOf),
		Revision: f.Revision, File: f.File(), Line: s.GetLine(), Ref: s.GetRef(),
		Retract: s.GetRetract(), Correction: s.GetCorrection(), Snapshot: s.GetCovers().GetSnapshot(), Dated: s.GetDated(),
	}
	for _, p := range s.GetProps() {
		if !wanted(s, p) {
			continue
		}
		prop := &preceptv1.Property{Name: p.GetName(), Json: p.GetJson(), Personal: p.GetSeal() != nil}
		if v := f.Value(p.GetName()); prop.GetPersonal() && v != any(value.Erased{}) {
			prop.Json = value.JSON(v)
		}
		fact.Props = append(fact.Props, prop)
	}
	return fact
}
