package load

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// moves gathers a load's lines that have "moves". Such a line does not say where its edge
// was before, so the load looks that up, and adds a retraction of each older place.
type moves struct {
	edges    []movingEdge // in the order of the file
	lines    map[movingEdge][]placement
	readSets []graph.ReadSet // of the searches for their keys; a later load that touches one is a conflict
}

// maxConflictCheckedEdges is the most moving edges for which a load, such as an event, is made again after a conflict.
// A read set is coarse, so that of a larger load would conflict with any traffic.
const maxConflictCheckedEdges = 100

// A movingEdge is one edge, wherever its ends are.
type movingEdge struct{ source, edge, key string }

// A placement is what one line says of where an edge is.
type placement struct {
	from, to    string
	asOf, start value.Instant
	ref         string
	sequence    string
	line        uint32 // zero in an earlier load

	dated, retract, moves bool
}

func placementOf(f *storedv1.Fact) placement {
	return placement{
		from: f.GetNode(), to: f.GetTo(), asOf: value.Instant(f.GetAsOf()), start: value.InstantOr(f.ValidFrom, value.Always),
		ref: f.GetRef(), sequence: f.GetSequence(), dated: f.GetDated(), retract: f.GetRetract(), moves: f.GetMoves(),
	}
}

func (m *moves) add(f *storedv1.Fact) {
	if !f.GetMoves() {
		return
	}
	if m.lines == nil {
		m.lines = map[movingEdge][]placement{}
	}
	e := movingEdge{f.GetSource(), f.GetEdge(), f.GetKey()}
	p := placementOf(f)
	if m.lines[e] == nil {
		m.edges = append(m.edges, e)
	}
	p.line = f.GetLine()
	m.lines[e] = append(m.lines[e], p)
}

// endings yields the retractions that the load's moves call for.
func (m *moves) endings(ctx context.Context, view graph.View, file string) iter.Seq2[ingest.Fact, error] {
	return func(yield func(ingest.Fact, error) bool) {
		for _, e := range m.edges {
			earlier, err := m.storedPlacements(ctx, view, e)
			var retractions []*storedv1.Fact
			if err == nil {
				retractions, err = e.retractions(file, slices.Concat(earlier, m.lines[e]))
			}
			if err != nil {
				yield(ingest.Fact{}, err)
				return
			}
			for _, f := range retractions {
				if !yield(ingest.Fact{Fact: f}, nil) {
					return
				}
			}
		}
	}
}

// storedPlacements returns what earlier loads said about an edge. A line without "moves" is not indexed
// by its key, so an edge with a new key is looked for at the ends that this load gives.
func (m *moves) storedPlacements(ctx context.Context, view graph.View, e movingEdge) (all []placement, _ error) {
	reader := view.Reader(ctx, value.Forever)
	defer reader.Release()
	nodes := reader.NodesWithEdgeKey(e.key)
	if len(m.edges) <= maxConflictCheckedEdges {
		m.readSets = append(m.readSets, reader.ReadSet())
	}
	if len(nodes) == 0 {
		for _, p := range m.lines[e] {
			nodes = append(nodes, reader.Node(value.Ref(p.from)))
			nodes = append(nodes, reader.NodesWithEdgeTo(value.Ref(p.to), e.edge)...)
		}
	}
	slices.SortFunc(nodes, func(a, b *graph.Node) int { return cmp.Compare(a.Ref, b.Ref) })
	for _, n := range slices.Compact(nodes) {
		for _, f := range n.History() {
			if f.Key() == e.key && f.Source == e.source && f.Stored().GetEdge() == e.edge {
				all = append(all, placementOf(f.Stored()))
			}
		}
	}
	return all, reader.Err()
}

// retractions ends each place of the edge from the start of each later line that moves it, whichever was loaded first.
func (e movingEdge) retractions(file string, all []placement) (retractions []*storedv1.Fact, _ error) {
	for _, move := range all {
		for _, old := range all {
			switch order := cmp.Or(cmp.Compare(old.asOf, move.asOf), graph.CompareSequences(old.sequence, move.sequence)); {
			case !move.moves || old.retract || old.from == move.from && old.to == move.to:
				continue // there is nothing to end
			case order > 0, move.line == 0 && (old.line == 0 || order == 0):
				continue // the place is newer than the move, or an earlier load has already ended it
			case order == 0 && old.line > 0 && (move.retract || old.start > move.start):
				continue // this file gives the place with the same as_of, and the move is a retraction or starts before it
			case order == 0 && old.line > 0 && old.start == move.start:
				return nil, &input.Error{File: file, Line: int(max(old.line, move.line)), Message: fmt.Sprintf(
					"this line and line %d give the %s edge %s different ends from the same start; remove one, or give it a later as_of",
					min(old.line, move.line), e.edge, input.Quote(e.key))}
			}
			f := &storedv1.Fact{
				Line: cmp.Or(move.line, old.line), Source: e.source, Ref: move.ref, Edge: e.edge, Key: e.key, Node: old.from, To: old.to,
				AsOf: int64(move.asOf), Sequence: move.sequence, Dated: move.dated, ValidFrom: move.start.Stored(), Retract: true,
			}
			if !slices.ContainsFunc(retractions, func(other *storedv1.Fact) bool { return proto.Equal(f, other) }) {
				retractions = append(retractions, f)
			}
		}
	}
	return retractions, nil
}
