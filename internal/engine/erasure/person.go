package erasure

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const maxNodes = 5000

var errTooMany = input.Errorf("nodes: that is more than %d nodes; erase fewer at a time", maxNodes)

// personNodes are a person's nodes: those that were named, and those that edges lead to and nobody else shares.
// An edge counts if any fact ever had it, since a value that no longer holds is as personal as one that does.
type personNodes struct {
	store    store.Store
	schema   *schema.Schema
	named    []string
	nodes    map[string]bool
	shared   map[string]bool
	followed map[*schema.Edge]bool
}

func findPersonNodes(ctx context.Context, st store.Store, s *schema.Schema, nodes, paths []string) (*personNodes, error) {
	p := &personNodes{store: st, schema: s, nodes: map[string]bool{}, shared: map[string]bool{}, followed: map[*schema.Edge]bool{}}
	if len(nodes) > maxNodes {
		return nil, errTooMany
	}
	for _, text := range nodes {
		ref, err := s.ParseRef(text, nil)
		if err != nil {
			return nil, input.Errorf("node: %v", err)
		}
		p.named = append(p.named, string(ref))
		p.nodes[string(ref)] = true
	}
	for _, path := range paths {
		if err := p.follow(ctx, path); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *personNodes) typeOf(node string) *schema.Node { return p.schema.Nodes[value.Ref(node).Type()] }

func (p *personNodes) follow(ctx context.Context, path string) error {
	nodes := p.named
	types := make([]*schema.Node, len(nodes))
	for i, node := range nodes {
		types[i] = p.typeOf(node)
	}
	for name := range strings.SplitSeq(path, ".") {
		var err error
		if types, err = p.targetTypes(types, name); err != nil {
			return input.Errorf("follow %s: %v", input.Quote(path), err)
		}
		var next []string
		for _, node := range nodes {
			if f := p.typeOf(node).Fields[name]; f != nil && f.Edge != nil {
				if next, err = p.addUnshared(ctx, next, node, f); err != nil {
					return err
				}
			}
		}
		slices.Sort(next)
		nodes = slices.Compact(next)
	}
	return nil
}

// targetTypes returns the types that the edge of a name leads to from some others, and notes the edge as followed.
func (p *personNodes) targetTypes(from []*schema.Node, name string) (to []*schema.Node, _ error) {
	var edges []string
	for i, t := range from {
		if slices.Contains(from[:i], t) {
			continue
		}
		for _, f := range t.Fields {
			if f.Edge != nil {
				edges = append(edges, f.Name)
			}
		}
		if f := t.Fields[name]; f != nil && f.Edge != nil {
			p.followed[f.Edge] = true
			to = append(to, f.Type.Leaf().Nodes...)
		}
	}
	if len(to) == 0 {
		return nil, fmt.Errorf("those nodes have no edge %s%s", input.Quote(name), input.Hint(name, edges))
	}
	return to, nil
}

// addUnshared adds a node's neighbours over one edge to the person's nodes, and to found. It leaves out
// a neighbour that also has that edge with someone else's node.
func (p *personNodes) addUnshared(ctx context.Context, found []string, node string, f *schema.Field) ([]string, error) {
	forward := f == f.Edge.Forward
	for far, err := range p.neighbours(ctx, node, f.Edge, forward) {
		if err != nil {
			return nil, err
		}
		isShared := false
		for near, err := range p.neighbours(ctx, far, f.Edge, !forward) {
			if err != nil {
				return nil, err
			} else if isShared = !p.nodes[near]; isShared {
				break
			}
		}
		if isShared && !p.nodes[far] {
			p.shared[far] = true
			continue
		}
		p.nodes[far] = true
		found = append(found, far)
		if len(p.nodes) > maxNodes {
			return nil, errTooMany
		}
	}
	return found, nil
}

// neighbours yields the other end of each fact of an edge from a node, or to it.
func (p *personNodes) neighbours(ctx context.Context, node string, edge *schema.Edge, forward bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		recs := p.store.Linked(ctx, record.LinkIncoming, record.NodeTarget(node), record.OrdersWithPrefix(edge.Name))
		if forward {
			recs = p.store.Scan(ctx, record.NodeRange(node))
		}
		answered := p.store.Linked(ctx, record.LinkAnswered, record.NodeTarget(node), store.Range{})
		for _, recs := range []iter.Seq2[store.Record, error]{recs, answered} {
			for rec, err := range recs {
				var f storedv1.Fact
				if err == nil && rec.Label == record.LabelFact {
					err = record.Decode(rec, &f)
				}
				near, far := f.GetTo(), f.GetNode()
				if forward {
					near, far = far, near
				}
				if (err != nil || f.GetEdge() == edge.Name && near == node && far != "") && !yield(far, err) {
					return
				}
			}
		}
	}
}

// notes names the nodes that were left out as shared, and the edges that may be worth following.
func (p *personNodes) notes() (notes []string) {
	shared := slices.DeleteFunc(slices.Sorted(maps.Keys(p.shared)), func(node string) bool { return p.nodes[node] })
	if len(shared) > 0 {
		notes = append(notes, "left out, since others have had the same edge to them: "+listFirstFew(shared)+"; name any that should go")
	}
	for node := range p.nodes {
		t := p.typeOf(node)
		for _, f := range t.Fields {
			if f.Edge != nil && !p.followed[f.Edge] && slices.ContainsFunc(f.Type.Leaf().Nodes, p.mayBelong) {
				notes = append(notes, fmt.Sprintf("%s.%s leads to %s, whose personal values stay; follow it if they are this person's",
					t.Name, f.Name, f.Type.Leaf().Name))
			}
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// mayBelong reports whether a type has personal values, and is not one that agents act for.
func (p *personNodes) mayBelong(t *schema.Node) bool {
	return holdsPersonal(t.Fields) && !isPrincipal(p.schema, t.Name)
}

func isPrincipal(s *schema.Schema, typ string) bool {
	return s.Principal != nil && s.Principal.Admits(typ)
}

func holdsPersonal(fields map[string]*schema.Field) bool {
	for _, f := range fields {
		if f.Edge == nil && f.HoldsPersonal() {
			return true
		}
	}
	return false
}

// listFirstFew joins some names, and cuts a long list short.
func listFirstFew(names []string) string {
	const maxListed = 20
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}
