package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// History returns a page of the facts about a node, and its fields at one valid time.
func (a *Auditor) History(ctx context.Context, req *preceptv1.GetNodeHistoryRequest, at value.Instant) (*preceptv1.GetNodeHistoryResponse, error) {
	view := a.Graph.Head()
	if req.GetRevision() > view.Revision() {
		return nil, input.Errorf("revision: the log ends at %d", view.Revision())
	}
	view = view.At(cmp.Or(req.GetRevision(), view.Revision()))
	if known := req.GetKnownAt(); known != nil {
		if !known.IsValid() {
			return nil, input.Errorf("known_at: it is not a time in the years 1 to 9999")
		}
		next, err := a.firstRevisionAt(ctx, value.InstantOf(known.AsTime())+1, view.Revision())
		if err != nil {
			return nil, err
		}
		view = view.At(next - 1)
	}
	reader := view.Reader(ctx, at)
	ref, err := reader.Schema().ParseRef(req.GetNode(), nil)
	if err != nil {
		return nil, input.Errorf("node: %v", err)
	}
	start, err := parsePageToken(req.GetPageToken())
	if err != nil {
		return nil, err
	}
	node := reader.Node(ref)
	facts := node.History()
	if reader.Err() != nil {
		return nil, reader.Err()
	} else if len(facts) == 0 {
		return nil, fmt.Errorf("%s: %w; no fact is about it at revision %d", ref, ErrNotFound, view.Revision())
	}

	res := &preceptv1.GetNodeHistoryResponse{Revision: view.Revision()}
	facts = facts[min(start, uint64(len(facts))):]
	if size := min(cmp.Or(int(req.GetPageSize()), MaxPage), MaxPage); len(facts) > size {
		facts, res.NextPageToken = facts[:size], strconv.FormatUint(start+uint64(size), 10)
	}
	var loads []uint64
	for _, f := range facts {
		loads = append(loads, f.Revision)
		res.Facts = append(res.Facts, factOf(&f, func(*storedv1.Fact, *storedv1.Prop) bool { return true }))
	}
	if res.LoadedAt, err = a.timesOf(ctx, slices.Compact(loads)...); err == nil && start == 0 {
		res.Fields, err = fieldsOf(reader, node)
	}
	return res, err
}

func fieldsOf(reader *graph.Reader, node *graph.Node) ([]*preceptv1.Reading, error) {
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
	fields := make([]*preceptv1.Reading, len(wanted))
	for i, index := range wanted {
		fields[i] = all[index]
	}
	return fields, nil
}
