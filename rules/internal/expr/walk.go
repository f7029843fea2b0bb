package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// The rewriter turns a traversal's start and its edges' names into the selection of a field with this prefix.
// The checker takes it for a list of the nodes that can be reached, but its value is just the start.
const routePrefix = "@route:"

func routeField(names ...string) string { return routePrefix + strings.Join(names, "\x00") }

// A route is the edges that a traversal follows. A node whose type has none of them ends it.
type route struct {
	names  []string
	fields []*schema.Field // that it may read
	nodes  *schema.Type    // that it can reach
}

// routeMember resolves a route from a type of node.
func (st *schemaTypes) routeMember(owner, field string) (*member, error) {
	start := st.byName[owner].nodes
	if start == nil {
		return nil, fmt.Errorf("a traversal starts at a node, not at %s", readableTypes(owner))
	}
	rt := &route{names: strings.Split(strings.TrimPrefix(field, routePrefix), "\x00")}
	var edges []string
	for _, n := range start.Nodes {
		for name, f := range n.Fields {
			if f.Edge != nil {
				edges = append(edges, name)
			}
		}
	}
	for _, name := range rt.names {
		if !slices.Contains(edges, name) {
			return nil, fmt.Errorf("%s has no edge %q%s", start.Name, name, input.Hint(name, edges))
		}
	}
	var reached []*schema.Node
	for queue := slices.Clone(start.Nodes); len(queue) > 0; queue = queue[1:] {
		for _, name := range rt.names {
			f := queue[0].Fields[name]
			if f == nil {
				continue
			}
			if f.Edge == nil {
				return nil, fmt.Errorf("this can reach a %s, whose %q is a property and no edge; rename one of the two", queue[0].Name, name)
			}
			if err := checkSetByCreates(f); err != nil {
				return nil, err
			}
			rt.fields = append(rt.fields, f)
			for _, n := range f.Type.Leaf().Nodes {
				if !slices.Contains(reached, n) {
					reached = append(reached, n)
					queue = append(queue, n)
				}
			}
		}
	}
	rt.nodes = schema.Union(reached...)
	return &member{typ: cel.ListType(st.typeOf(rt.nodes)), route: rt, get: func(_ *Interpreter, of any) any { return of }}, nil
}

// routeOf returns the route that a checked expression selects.
func (ec *exprCompiler) routeOf(e ast.Expr) *route {
	from := ec.ast.GetType(e.AsSelect().Operand().ID())
	m := ec.objects.of(from).member(e.AsSelect().FieldName())
	if m == nil {
		failf("a traversal starts at a node, not at %s", typeName(from))
	}
	return m.route
}

// checkGoal refuses a node that the route could never reach.
func (ec *exprCompiler) checkGoal(rt *route, goal code) {
	switch nodes := ec.objects.of(goal.typ).nodes; {
	case nodes == nil:
		failf("this needs a node to look for, not %s", typeName(goal.typ))
	case !slices.ContainsFunc(nodes.Nodes, func(n *schema.Node) bool { return rt.nodes.Admits(n.Name) }):
		failf("%q leads to %s, never to %s; name another edge, or its inverse", rt.names[0], rt.nodes.Name, nodes.Name)
	}
}

const (
	maxWalkSteps         = 30_000_000 // steps of one traversal, with any inside it
	maxDecisionWalkSteps = 90_000_000 // steps of all the traversals of one decision
	maxTracedFacts       = 500        // facts that one traversal reads and still records in full
	maxPaths             = 12         // that one traversal records
	maxHops              = 40         // of a path that is recorded in full
)

// A walk is one traversal under way. It bounds the work, and what is left in the trace.
type walk struct {
	*Interpreter
	firstRead    int // in reads
	firstReading int // of the reader
	firstStep    int // in walkSteps
	facts        int // read so far
}

func (r *Interpreter) startWalk() *walk {
	return &walk{Interpreter: r, firstRead: len(r.reads), firstReading: r.reader.ReadingCount(), firstStep: r.walkSteps}
}

// charge counts a traversal's work, and returns an unknown once there has been too much.
func (w *walk) charge(steps int) *unknown {
	w.walkSteps += steps
	switch {
	case w.walkSteps-w.firstStep > maxWalkSteps:
		return unknownf("the traversal reached its limit of %d steps", maxWalkSteps)
	case w.walkSteps > maxDecisionWalkSteps:
		return unknownf("the decision's traversals reached their limit of %d steps", maxDecisionWalkSteps)
	}
	return w.reportSteps(steps)
}

// stepsLeft returns how much more can be charged.
func (w *walk) stepsLeft() int {
	return min(w.firstStep+maxWalkSteps, maxDecisionWalkSteps) - w.walkSteps
}

// read reads a node's edges of one name. It returns no reading where the node's type has none.
func (w *walk) read(n *graph.Node, name string) (*graph.Reading, *unknown) {
	f := n.Type.Fields[name]
	if f == nil {
		return nil, nil
	}
	reading := n.Read(f)
	w.reads = append(w.reads, reading.Index)
	w.facts += max(1, len(reading.Evidence))
	if doubt := reading.Doubt(); doubt != nil { // a walk goes on only once that is settled
		w.doubt = cmp.Or(w.doubt, doubt)
		return nil, unknownf("%s", reading.Problem())
	}
	return reading, w.charge(2 * readSteps * (1 + len(reading.Evidence)))
}

// knownEdges returns those of a reading's edges that are known to hold.
func knownEdges(reading *graph.Reading) []*graph.Edge {
	if reading.KnownPresent() && reading.Field.Type.Kind != schema.List {
		return []*graph.Edge{reading.Edge()}
	}
	return reading.Edges
}

// farEnd returns the end of an edge that a reading led to.
func farEnd(reading *graph.Reading, e *graph.Edge) *graph.Node {
	if reading.Field == e.Kind.Forward {
		return e.To
	}
	return e.From
}

// recordResult puts what the walk found into the trace. If the result is not known, it returns why.
// Of a large walk's reads it keeps only the decisive ones.
func (w *walk) recordResult(traced graph.Traversal, decisive []uint32) *unknown {
	if w.facts > maxTracedFacts {
		w.reader.DropFromTraceUnlessCited(w.firstReading)
		w.reads = append(w.reads[:w.firstRead], decisive...)
		traced.Omitted = w.facts
	}
	reading := w.reader.RecordTraversal(traced)
	if limit := w.recordRead(reading); limit != nil || traced.WhyUnknown == "" {
		return limit
	}
	return unknownReading(reading)
}

// recordLimit records a walk that was stopped by a limit.
func (w *walk) recordLimit(query string, limit *unknown) *unknown {
	return w.recordResult(graph.Traversal{Query: query, WhyUnknown: limit.message}, nil)
}

// indexIfSmall returns a reading's index, unless it cites too many facts for the trace of a large walk.
func indexIfSmall(reading *graph.Reading) []uint32 {
	if reading == nil || len(reading.Evidence) > maxTracedFacts {
		return nil
	}
	return []uint32{reading.Index}
}

// subjectText returns a node as the subject of a query, with its time where that is not the decision's.
func (r *Interpreter) subjectText(n *graph.Node) string {
	if n.At != r.reader.Now() {
		return fmt.Sprintf("%s.at(%s)", n.Ref, n.At)
	}
	return string(n.Ref)
}

// A hop is one step of a path, along one edge or several parallel ones.
type hop struct {
	label string
	to    *graph.Node
	edges []*graph.Edge
}

// pathOf writes out a path of some hops. It leaves out the middle of a very long one.
func pathOf(start *graph.Node, hops int, hopAt func(int) hop) graph.Path {
	const maxParallel = 10
	var text strings.Builder
	var edges []*graph.Edge
	text.WriteString(string(start.Ref))
	for i := 0; i < hops; i++ {
		if hops > maxHops && i == maxHops/4 {
			left := hops - maxHops/2
			i += left - 1
			fmt.Fprintf(&text, " ─(%d edges)→ %s", left, hopAt(i).to.Ref)
			continue
		}
		h := hopAt(i)
		fmt.Fprintf(&text, " ─%s→ %s", h.label, h.to.Ref)
		edges = append(edges, h.edges[:min(len(h.edges), maxParallel)]...)
	}
	return graph.Path{Text: text.String(), Edges: edges}
}
