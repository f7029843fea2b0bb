package graph

import (
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A createdNode is a node that an earlier ALLOW creates. It stands in for the real one until a source has booked that.
type createdNode struct {
	by   *Prior
	name string // in that ALLOW's changes, such as "Refund/1"
}

// IsCreatedByChange reports whether the node only stands in for one that an earlier ALLOW creates.
func (n *Node) IsCreatedByChange() bool { return n.created != nil }

// createdNode returns the stand-in for a node that an ALLOW creates. Its id is the decision's, as in "Refund/(6-8c41a2b3)".
func (r *Reader) createdNode(d *Prior, name string, at value.Instant) *Node {
	typ, number, _ := strings.Cut(name, "/")
	id := d.ID()
	if number != "1" {
		id += " " + number
	}
	n := r.nodeAt(value.Ref(typ+"/("+id+")"), at)
	n.created, n.fetched = &createdNode{d, name}, &noFacts
	return n
}

// changeOf returns the change that gives a created node's field its value, or nil.
func (c *createdNode) changeOf(field string) *history.Change {
	for _, change := range c.by.Changes() {
		if change.GetOperation() == storedv1.Operation_OPERATION_CREATE && change.GetNode() == c.name && change.GetField() == field {
			return change
		}
	}
	return nil
}

func (n *Node) readCreatedExistence(out *Reading) {
	if n.At < min(n.created.by.Time, n.reader.now) {
		out.state = storedv1.State_STATE_ABSENT
	} else {
		n.presence = present
	}
}

func (n *Node) readCreated(f *schema.Field, out *Reading) {
	change := n.created.changeOf(f.Name)
	if change == nil {
		out.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, "the ALLOW that creates it does not set it, and no source has booked it yet")
		return
	}
	switch v := change.ValueOf(n.reader.schema, f); v {
	case nil:
		out.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, whyNoValue(n.created.by, v))
	case value.Erased{}:
		out.markUnknown(storedv1.State_STATE_ERASED, "")
	default:
		n.setValue(out, v)
		if !record.NeedsSeal(change.GetValue()) && !f.HoldsPersonal() && out.KnownPresent() {
			out.result = value.Text(v)
		}
	}
}

// hasNegativeAmount reports whether the node is a created one with an amount below zero.
func (n *Node) hasNegativeAmount() bool {
	for _, f := range n.Type.Fields {
		if n.created == nil || !f.Type.IsAmount() {
			continue
		} else if change := n.created.changeOf(f.Name); change != nil && value.IsNegative(change.ValueOf(n.reader.schema, f)) {
			return true
		}
	}
	return false
}

// addCreated adds the nodes that some ALLOWs create in the list, unless the sources have booked them.
// candidates are the nodes that a source ever put in it.
func (c *listChanges) addCreated(decisions []*Prior, candidates []*Node) {
	r := c.reader
	byDecision := map[string][]*Node{}
	for _, n := range candidates {
		for id := range n.facts().byDecision {
			byDecision[id] = append(byDecision[id], n)
		}
	}
	var open []*Prior
	var reported []*Node
	firstToReport := map[string]*Prior{} // one record books one ALLOW, even if two report it
	for _, d := range decisions {
		if id := d.ProducedID(); firstToReport[id] == nil {
			firstToReport[id] = d
		}
		if names := c.createdBy(d); len(names) > 0 && isUnbooked(r.stateAt(c.at, c.books, d)) {
			open = append(open, d)
			reported = append(reported, r.reportedNodes(d, names, c.at)...)
		}
	}
	r.Prefetch(reported)

	bookedFor := map[*Node]*Prior{}
	for _, d := range open {
		names := c.createdBy(d)
		found := slices.DeleteFunc(slices.Clone(byDecision[d.ID()]), func(n *Node) bool { return len(n.factsNaming(d)) == 0 })
		for _, n := range r.reportedNodes(d, names, c.at) {
			if firstToReport[d.ProducedID()] == d && !n.hasOtherEdges(d, names) {
				found = append(found, n)
			}
		}
		var real []*Node
		for _, n := range found {
			if bookedFor[n] == nil && n.isNewSince(d, c.field) {
				bookedFor[n] = d
				real = append(real, n)
			}
		}
		c.addCreatedBy(d, names, real)
	}
}

// createdBy returns the names of the nodes that an ALLOW creates in the list.
func (c *listChanges) createdBy(d *Prior) (names []string) {
	for _, change := range d.Changes() {
		if change.GetOperation() == storedv1.Operation_OPERATION_CREATE && c.bearsOn(change) {
			names = append(names, change.GetNode())
		}
	}
	return names
}

// reportedNodes returns the node that an ALLOW's outcome names as its record, as each type of some created nodes.
func (r *Reader) reportedNodes(d *Prior, names []string, at value.Instant) (nodes []*Node) {
	for _, name := range names {
		if ref, err := r.schema.ParseRef(d.ProducedID(), schema.Union(r.schema.Nodes[value.Ref(name).Type()])); err == nil {
			nodes = append(nodes, r.nodeAt(ref, at))
		}
	}
	return slices.Compact(nodes)
}

// hasOtherEdges reports whether the sources link the node elsewhere than an ALLOW links each of some nodes that it creates.
func (n *Node) hasOtherEdges(d *Prior, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(d.Changes(), func(c *history.Change) bool {
			f := n.Type.Fields[c.GetField()]
			if c.GetOperation() != storedv1.Operation_OPERATION_CREATE || c.GetNode() != name || c.GetTo() == "" || f == nil {
				return false
			}
			asserted := n.sourceValues(f, n.facts().field(f.Name), nil).values
			return len(asserted) > 0 && asserted[0].value != any(value.Ref(c.GetTo()))
		})
	})
}

// isNewSince reports whether the sources give one of the node's fields a value, and knew nothing of the node before an ALLOW.
// A node that has ended is not: an export that is dated by the day can seem to be ended by an older one.
func (n *Node) isNewSince(d *Prior, f *schema.Field) bool {
	facts, values := n.History(), n.sourceValues(f, n.facts().field(f.Name), nil).values
	if len(values) > 0 && values[0].isLive {
		return n.Exists() && !n.wasReadBy(d)
	}
	return len(values) > 0 && len(facts) > 0 && facts[0].Revision > d.Revision() && n.Exists()
}

// wasReadBy reports whether a live source's answer to an earlier ALLOW had the node.
func (n *Node) wasReadBy(d *Prior) bool {
	r := n.reader
	if r.err != nil || d.Revision() > r.view.state.revision { // no tool can have run for an ALLOW that is not yet durable
		return true
	}
	var e *record.Entry
	if e, r.err = record.GetSummary(r.ctx, r.view.graph.store, d.Revision()); e == nil {
		return true
	}
	return slices.ContainsFunc(r.withAnswers(readsOf(e.GetDecision())), func(read SourceRead) bool {
		return slices.ContainsFunc(read.Answers, func(a *Answer) bool { return a != nil && slices.Contains(a.members, string(n.Ref)) })
	})
}

// addCreatedBy adds the nodes that one ALLOW creates. real are those of the sources' nodes that are known to be them.
func (c *listChanges) addCreatedBy(d *Prior, names []string, real []*Node) {
	state := c.reader.stateAt(c.at, c.books, d)
	if d.Report().Status == undone && state != pending {
		c.doubtUndone(d, real, len(real) >= len(names))
		return
	} else if len(real) >= len(names) {
		return
	} else if len(real) > 0 && state == done {
		state = unclear
	}
	for _, name := range names {
		n := c.reader.createdNode(d, name, c.at)
		c.members[n] = value.Maybe
		if state == done {
			c.members[n] = value.Yes
		}
	}
	c.unbooked = append(c.unbooked, listChange{d, state, "with new " + value.Ref(names[0]).Type() + " records"})
}

// doubtUndone puts in doubt the members that may be those of an ALLOW that was undone: the real
// ones if all are known, and else each that the sources first had after the ALLOW.
func (c *listChanges) doubtUndone(d *Prior, real []*Node, allKnown bool) {
	for _, member := range c.sourceMembers() {
		if n := member.(*Node); slices.Contains(real, n) || !allKnown && n.isNewSince(d, c.field) {
			c.members[n] = value.Maybe
			c.unbooked = append(c.unbooked, listChange{d, unclear, "without " + string(n.Ref)})
		}
	}
}
