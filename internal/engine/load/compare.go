package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A comparison visits each node that a staged load could change, once.
// It keeps no list of those that the load names, since they may be millions.
type comparison struct {
	*stagedLoad
	store   store.Store
	schema  *schema.Schema
	preview *graph.Preview
	visit   func(graph.NodePreview)

	snapshotTypes []string           // a snapshot may end any node of these
	reached       map[value.Ref]bool // the nodes that were visited because a snapshot of another node's edges may change them
}

// compare visits each node that a staged load could change. It first writes the rest of the load to the store.
func (l *Loader) compare(ctx context.Context, view graph.View, s *schema.Schema, st *stagedLoad, visit func(graph.NodePreview)) error {
	if err := st.spill(ctx, l.Store); err != nil {
		return err
	}
	c := &comparison{
		stagedLoad: st, store: l.Store, schema: s, preview: view.Preview(st.load, s, st.began),
		visit: visit, snapshotTypes: snapshotTypes(st.load, s), reached: map[value.Ref]bool{},
	}
	err := c.compareNamed(ctx)
	for i := 0; err == nil && i < len(c.snapshotTypes); i++ {
		err = c.compareRestOfType(ctx, c.snapshotTypes[i])
	}
	return err
}

func snapshotTypes(load *storedv1.Load, s *schema.Schema) (types []string) {
	for _, line := range load.GetCovers() {
		for _, topic := range line.GetCovers().GetQualifiedNames() {
			typ, _, _ := strings.Cut(topic, ".")
			switch e := s.Edges[topic]; {
			case !line.GetCovers().GetSnapshot():
			case e == nil:
				types = append(types, typ)
			default:
				for _, n := range e.From.Nodes {
					types = append(types, n.Name)
				}
			}
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// compareNamed visits the nodes that the load has lines about. Each is visited with the chunk that has its first line.
func (c *comparison) compareNamed(ctx context.Context) error {
	for n := range c.load.GetChunks() {
		chunk, err := readChunk(ctx, c.store, c.load, n)
		if err != nil {
			return err
		}
		var refs, reached []value.Ref
		first := map[value.Ref]uint32{}
		for _, key := range chunk.GetKeys() {
			node, seq := record.FactOf(key)
			if _, seen := first[value.Ref(node)]; !seen && node != "" {
				refs = append(refs, value.Ref(node))
				first[value.Ref(node)] = seq
			}
		}
		err = c.preview.Visit(ctx, refs, func(s graph.NodePreview) {
			if len(s.Staged) > 0 && s.Staged[0].Seq == first[s.Ref] {
				c.add(s)
				reached = c.appendIncoming(s, reached)
			}
		})
		if err != nil {
			return err
		} else if err := c.compareUnnamed(ctx, reached); err != nil {
			return err
		}
	}
	return nil
}

func readChunk(ctx context.Context, from store.Store, load *storedv1.Load, n uint32) (*storedv1.Chunk, error) {
	recs, err := from.Get(ctx, []string{record.ChunkKey(load.GetId(), n)})
	if err != nil {
		return nil, err
	} else if len(recs) == 0 {
		return nil, fmt.Errorf("the store has lost chunk %d of the load", n)
	}
	chunk := &storedv1.Chunk{}
	return chunk, record.Decode(recs[0], chunk)
}

// appendIncoming appends the nodes whose edges to s may be ended by a snapshot of s alone.
func (c *comparison) appendIncoming(s graph.NodePreview, reached []value.Ref) []value.Ref {
	for _, f := range s.Staged {
		for _, topic := range f.Covers().GetQualifiedNames() {
			name, inverse := strings.CutPrefix(topic, "<")
			unscanned := func(n *schema.Node) bool { return !slices.Contains(c.snapshotTypes, n.Name) }
			if !inverse || !f.Covers().GetSnapshot() || !slices.ContainsFunc(c.schema.Edges[name].From.Nodes, unscanned) {
				continue
			}
			for _, ref := range s.IncomingNodes(c.schema.Edges[name]) {
				if !slices.Contains(c.snapshotTypes, ref.Type()) {
					reached = append(reached, ref)
				}
			}
		}
	}
	return reached
}

// compareUnnamed visits those of some nodes that the load has no line about.
func (c *comparison) compareUnnamed(ctx context.Context, refs []value.Ref) error {
	return c.preview.Visit(ctx, refs, func(s graph.NodePreview) {
		if len(s.Staged) > 0 || c.reached[s.Ref] {
			return
		}
		c.add(s)
		if !slices.Contains(c.snapshotTypes, s.Ref.Type()) {
			c.reached[s.Ref] = true
		}
	})
}

// compareRestOfType visits the nodes of a type that the load has no line about.
func (c *comparison) compareRestOfType(ctx context.Context, typ string) error {
	for rest := store.Prefix(record.FactPrefix + typ + "/"); ; {
		var refs []value.Ref
		var last string
		rest.Limit = maxChunkFacts
		for rec, err := range c.store.Scan(ctx, rest) {
			if err != nil {
				return err
			}
			node, seq := record.FactOf(rec.Key)
			if node != last {
				refs = append(refs, value.Ref(node))
				last = node
			}
			// A fact of this load shows that its node has been visited, so the node need not be read again.
			if n := len(refs); n > 0 && string(refs[n-1]) == node && rec.Key == record.FactKey(node, c.load.GetId(), seq) {
				refs = refs[:n-1]
			}
		}
		if last == "" {
			return nil
		} else if err := c.compareUnnamed(ctx, refs); err != nil {
			return err
		}
		rest.From = record.NodeRange(last).To
	}
}

func (c *comparison) add(s graph.NodePreview) {
	c.progress.compared.Add(1)
	c.visit(s)
	c.pacer.step()
}

// A changeSummary counts what a load would change, by type, property or edge.
type changeSummary map[string]*change

type change struct {
	*preceptv1.Change
	lostPeriods     []string
	unlistedPeriods int
}

func (all changeSummary) add(d graph.Difference) {
	const maxExamples, maxPeriods = 3, 1000
	c := all[d.Name]
	if c == nil {
		c = &change{Change: &preceptv1.Change{Name: d.Name}}
		all[d.Name] = c
	}
	switch d.Effect {
	case graph.Unchanged:
		c.Unchanged++
	case graph.Added:
		c.Added++
	case graph.Changed:
		c.Changed++
	case graph.Ended:
		c.Ended++
	}
	if d.Text != "" && len(c.GetExamples()) < maxExamples {
		c.Examples = append(c.Examples, d.Text)
	}
	listed := min(len(d.Lost), maxPeriods-len(c.lostPeriods))
	c.lostPeriods = append(c.lostPeriods, d.Lost[:listed]...)
	c.unlistedPeriods += len(d.Lost) - listed
}

// list returns the changes in order of name, without the properties that stay as they are.
func (all changeSummary) list() (list []*preceptv1.Change) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c := all[name]
		c.Examples = append(c.Examples, c.lostPeriods...)
		if c.unlistedPeriods > 0 {
			c.Examples = append(c.Examples, fmt.Sprintf("and %d more periods", c.unlistedPeriods))
		}
		if !strings.Contains(name, ".") || c.GetAdded()+c.GetChanged()+c.GetEnded() > 0 {
			list = append(list, c.Change)
		}
	}
	return list
}

// ErrUnconfirmedSnapshot is the error of a snapshot that ends more than a tenth of something, and was not confirmed.
// An export that was filtered or cut short looks the same, and could end holds and listings.
var ErrUnconfirmedSnapshot = errors.New("if this is the full export, confirm it with --yes")

func checkSnapshotEndsFew(report *preceptv1.Load) error {
	var ends []string
	for _, c := range report.GetChanges() {
		if held := c.GetEnded() + c.GetChanged() + c.GetUnchanged(); 10*c.GetEnded() > held {
			ends = append(ends, fmt.Sprintf("%d of %d %s", c.GetEnded(), held, c.GetName()))
		}
	}
	if len(ends) == 0 {
		return nil
	}
	return fmt.Errorf("%s: the snapshot would end %s; %w", report.GetFile(), strings.Join(ends, ", "), ErrUnconfirmedSnapshot)
}
