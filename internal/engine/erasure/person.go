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

// A personNodes is a person's nodes: those that were named, and those that edges lead to and nobody else shares.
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
	c := &personNodes{store: st, schema: s, nodes: map[string]bool{}, shared: map[string]bool{}, followed: map[*schema.Edge]bool{}}
	if len(nodes) > maxNodes {
		return nil, errTooMany
	}
	for _, text := range nodes {
		ref, err := s.ParseRef(text, nil)
		if err != nil {
			return nil, input.Errorf("node: %v", err)
		}
		c.named, c.nodes[string(ref)] = append(c.named, string(ref)), true
	}
	for _, path := range paths {
		if err := c.follow(ctx, path); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *personNodes) sorted() []string { return slices.Sorted(maps.Keys(c.nodes)) }

func (c *personNodes) typeOf(node string) *schema.Node { return c.schema.Nodes[value.Ref(node).Type()] }

func (c *personNodes) follow(ctx context.Context, path string) error {
	nodes, types := c.named, make([]*schema.Node, len(c.named))
	for i, node := range nodes {
		types[i] = c.typeOf(node)
	}
	for name := range strings.SplitSeq(path, ".") {
		var err error
		if types, err = c.targetTypes(types, name); err != nil {
			return input.Errorf("follow %s: %v", input.Quote(path), err)
		}
		var next []string
		for _, node := range nodes {
			if f := c.typeOf(node).Fields[name]; f != nil && f.Edge != nil {
				if next, err = c.addUnshared(ctx, next, node, f); err != nil {
					return err
				}
			}
		}
		slices.Sort(next)
		nodes = slices.Compact(next)
	}
	return nil
}

// targetTypes returns the types that an edge leads to from some others.
func (c *personNodes) targetTypes(from []*schema.Node, name string) (to []*schema.Node, _ error) {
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
			c.followed[f.Edge], to = true, append(to, f.Type.Leaf().Nodes...)
		}
	}
	if len(to) == 0 {
		return nil, fmt.Errorf("those nodes have no edge %s%s", input.Quote(name), input.Hint(name, edges))
	}
	return to, nil
}

// addUnshared adds to the circle, and to found, the far ends of a node's edges that no node outside it has such an edge with.
func (c *personNodes) addUnshared(ctx context.Context, found []string, node string, f *schema.Field) ([]string, error) {
	forward := f == f.Edge.Forward
	for far, err := range c.neighbours(ctx, node, f.Edge, forward) {
		if err != nil {
			return nil, err
		}
		ours := true
		for near, err := range c.neighbours(ctx, far, f.Edge, !forward) {
			if err != nil {
				return nil, err
			} else if ours = c.nodes[near]; !ours {
				break
			}
		}
		if !ours && !c.nodes[far] {
			c.shared[far] = true
		} else if c.nodes[far], found = true, append(found, far); len(c.nodes) > maxNodes {
			return nil, errTooMany
		}
	}
	return found, nil
}

// neighbours yields the other end of each fact of an edge from a node, or to it.
func (c *personNodes) neighbours(ctx context.Context, node string, edge *schema.Edge, forward bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		recs := c.store.Linked(ctx, record.LinkIncoming, record.NodeTarget(node), record.GroupRange(edge.Name))
		if forward {
			recs = c.store.Scan(ctx, record.NodeRange(node))
		}
		for rec, err := range recs {
			var f storedv1.Fact
			if err == nil && rec.Label == record.LabelFact {
				err = record.Decode(rec, &f)
			}
			end := f.GetNode()
			if forward {
				end = f.GetTo()
			}
			if (err != nil || f.GetEdge() == edge.Name && end != "") && !yield(end, err) {
				return
			}
		}
	}
}

// notes names the nodes that were left out as shared, and the edges that may be worth following.
func (c *personNodes) notes() (notes []string) {
	shared := slices.DeleteFunc(slices.Sorted(maps.Keys(c.shared)), func(node string) bool { return c.nodes[node] })
	if len(shared) > 0 {
		notes = append(notes, "left out, since others have had the same edge to them: "+listFirstFew(shared)+"; name any that should go")
	}
	for node := range c.nodes {
		t := c.typeOf(node)
		for _, f := range t.Fields {
			if f.Edge != nil && !c.followed[f.Edge] && slices.ContainsFunc(f.Type.Leaf().Nodes, c.mayBelong) {
				notes = append(notes, fmt.Sprintf("%s.%s leads to %s, whose personal values stay; follow it if they are this person's", t.Name, f.Name, f.Type.Leaf().Name))
			}
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// mayBelong reports whether a type has personal values, and is not one that agents act for.
func (c *personNodes) mayBelong(t *schema.Node) bool {
	return holdsPersonal(t.Fields) && !isPrincipal(c.schema, t.Name)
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

// listFirstFew lists the first few of some names.
func listFirstFew(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
