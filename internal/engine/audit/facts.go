package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// History returns a page of the facts about a node, and its fields at one valid time.
// An earlier view lacks all that its sources have said since, and so their freshness is judged at the time of that view.
// Only a revision that comes with a valid time is judged at that time, as a decision's view was.
func (a *Auditor) History(
	ctx context.Context, req *preceptv1.GetNodeHistoryRequest, at value.Instant,
) (*preceptv1.GetNodeHistoryResponse, error) {
	view := a.Graph.Head()
	if req.GetRevision() > view.Revision() {
		return nil, input.Errorf("revision: the log ends at %d", view.Revision())
	}
	view = view.At(cmp.Or(req.GetRevision(), view.Revision()))
	judgedAt := at
	if known := req.GetKnownAt(); known != nil {
		if !known.IsValid() {
			return nil, input.Errorf("known_at: it is not a time in the years 1 to 9999")
		}
		next, err := a.firstRevisionAt(ctx, value.InstantOf(known.AsTime())+1, view.Revision())
		if err != nil {
			return nil, err
		}
		view = view.At(next - 1)
		judgedAt = min(at, value.InstantOf(known.AsTime()))
	} else if req.GetAt() == nil && req.GetRevision() > 0 && view.Revision() < a.Graph.Head().Revision() {
		times, err := a.timesOf(ctx, view.Revision())
		if err != nil {
			return nil, err
		}
		judgedAt = value.InstantOf(times[view.Revision()].AsTime())
	}
	ref, err := view.Definitions().Schema.ParseRef(req.GetNode(), nil)
	if err != nil {
		return nil, input.Errorf("node: %v", err)
	}
	start, err := parsePageToken(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	res := &preceptv1.GetNodeHistoryResponse{Revision: view.Revision(), LiveSources: liveSourcesOf(view, view.Definitions().Schema.Nodes[ref.Type()])}
	if len(res.GetLiveSources()) > 0 && start == 0 {
		if view, res.LastRead, err = a.withLastRead(ctx, view, string(ref)); err != nil {
			return nil, err
		}
	}
	reader := a.readerOfChanges(ctx, view, judgedAt)
	node := reader.Node(ref)
	facts := node.History()
	switch {
	case reader.Err() != nil:
		return nil, reader.Err()
	case len(facts) > 0 || res.GetLastRead() != nil:
	case len(res.GetLiveSources()) > 0:
		return nil, fmt.Errorf("%s: %w; it is read live from %s, and no decision had read it at revision %d",
			ref, ErrNotFound, strings.Join(res.GetLiveSources(), " and "), view.Revision())
	default:
		return nil, fmt.Errorf("%s: %w; no fact is about it at revision %d", ref, ErrNotFound, view.Revision())
	}

	facts = facts[min(start, uint64(len(facts))):]
	if size := min(cmp.Or(int(req.GetPageSize()), MaxPage), MaxPage); len(facts) > size {
		facts = facts[:size]
		res.NextPageToken = strconv.FormatUint(start+uint64(size), 10)
	}
	var loads []uint64
	for _, f := range facts {
		loads = append(loads, f.Revision)
		res.Facts = append(res.Facts, factOf(&f, func(*storedv1.Fact, *storedv1.Prop) bool { return true }))
	}
	if res.LoadedAt, err = a.timesOf(ctx, slices.Compact(loads)...); err == nil && start == 0 {
		res.Fields, err = fieldsOf(reader, node.AtTime(at))
	}
	return res, err
}

func fieldsOf(reader *graph.Reader, node *graph.Node) (fields []*preceptv1.Reading, _ error) {
	wanted := []uint32{node.Existence().Index}
	for _, name := range slices.Sorted(maps.Keys(node.Type.Fields)) {
		wanted = append(wanted, node.Read(node.Type.Fields[name]).Index)
	}
	var reads storedv1.Decision
	if err := reader.RecordReads(&reads, &record.Arena{}); err != nil {
		return nil, err
	}
	all, err := Readings(reader, &reads)
	if err != nil {
		return nil, err
	}
	for _, index := range wanted {
		if read := reads.GetReads()[index]; read.GetState() == storedv1.State_STATE_UNANSWERED {
			all[index].Cause = "it is read live from " + read.GetDueTo() + ", which was not asked for it"
		}
		fields = append(fields, all[index])
	}
	return fields, nil
}

const maxFound = 20

// FindNodes finds the nodes whose id is query, or starts with it. A query such as "Order/10" keeps to one type.
func (a *Auditor) FindNodes(ctx context.Context, query string) (*preceptv1.FindNodesResponse, error) {
	reader := a.Graph.Head().Reader(ctx, value.Always)
	defer reader.Release()
	types := slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(reader.Schema().Nodes)), "Agent", "Task"))))
	id := strings.TrimSpace(query)
	named, rest, typed := strings.Cut(id, "/")
	if i := slices.IndexFunc(types, func(typ string) bool { return strings.EqualFold(typ, named) }); typed && i >= 0 {
		types, id = types[i:i+1], rest
	} else if id == "" {
		types = nil
	}
	res := &preceptv1.FindNodesResponse{}
	if id != "" && schema.CheckID(id) != nil {
		return res, nil
	}
	for _, typ := range types {
		ref := typ + "/" + id
		found, err := a.startingWith(ctx, reader, ref)
		if err != nil {
			return nil, err
		}
		decided, _, err := nodeIndex(ref).read(ctx, &search{store: a.Store}, store.Range{Reverse: true, Limit: 1})
		if err != nil {
			return nil, err
		}
		wasRead, err := a.isNamedByAnswer(ctx, ref)
		if err != nil {
			return nil, err
		} else if len(decided) > 0 || wasRead || slices.Contains(found, ref) {
			res.Exact = append(res.Exact, ref)
		}
		res.Similar = append(res.Similar, slices.DeleteFunc(found, func(node string) bool { return node == ref })...)
	}
	res.Similar = res.GetSimilar()[:min(len(res.GetSimilar()), max(0, maxFound-len(res.GetExact())))]
	return res, nil
}

// startingWith returns the first nodes whose ref has a prefix, and that a committed load has a fact about.
func (a *Auditor) startingWith(ctx context.Context, reader *graph.Reader, prefix string) (refs []string, _ error) {
	const factsEach = 10
	var nodes []*graph.Node
	from := record.FactPrefix + prefix
	for rec, err := range a.Store.Scan(ctx, store.Range{From: from, To: from + string(utf8.MaxRune), Limit: factsEach * maxFound}) {
		if err != nil {
			return nil, err
		}
		ref, _ := record.FactOf(rec.Key)
		if n := reader.Node(value.Ref(ref)); len(nodes) < maxFound && !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	reader.Prefetch(nodes)
	for _, n := range nodes {
		if len(n.History()) > 0 {
			refs = append(refs, string(n.Ref))
		}
	}
	return refs, reader.Err()
}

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
			Omitted: read.GetOmitted(), Changes: changeSummariesOf(read),
			State: cmp.Or(states[read.GetState()], preceptv1.ReadingState_READING_STATE_UNKNOWN), Cause: graph.Cause(read.GetState(), read.GetDueTo()),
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
		if r.GetQuery() == "" && r.GetValue() == "" { // a field of a node that an earlier ALLOW creates has its value, and no facts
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
	}
	switch {
	case !known:
		return ""
	case len(values) > 0:
		return values[0]
	case field == nil: // only a node that an earlier ALLOW creates is known without a fact
		return "exists"
	}
	return "(as its ALLOW set it)" // a read does not repeat a value that can be erased
}

// factOf returns a fact with those of its properties that are wanted.
func factOf(f *graph.Fact, wanted func(*storedv1.Fact, *storedv1.Prop) bool) *preceptv1.Fact {
	s := f.Stored()
	fact := &preceptv1.Fact{
		Node: s.GetNode(), Edge: s.GetEdge(), To: s.GetTo(), Key: s.GetKey(), Covers: s.GetCovers().GetNames(), Source: s.GetSource(),
		ValidFrom: timestampOf(f.From), ValidTo: timestampOf(f.To), AsOf: timestampOf(f.AsOf),
		Revision: f.LoadRevision(), Live: f.IsLive(), File: f.File(), Line: s.GetLine(), Ref: s.GetRef(), DecisionId: s.GetDecision(),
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
