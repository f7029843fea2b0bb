package graph

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A decision is linked to the nodes that its action was about when it was made. Suppose that a refund is later made to be
// about the order's customer too. A new cap on that customer would miss the earlier refunds. This file finds them again.

// maxUnresolved is how many earlier ALLOWs, whose nodes were unknown at their own time, a list looks at again.
const maxUnresolved = 1000

// A Relinker works out again the nodes that an action's earlier decisions are about, under the reader's schema.
type Relinker interface {
	Action() *schema.Action
	// AddsLinksTo reports whether it may link to nodes of a type that an earlier form of the action did not.
	AddsLinksTo(earlier *schema.Action, nodeType string) bool
	// Link returns the nodes of a type for an earlier decision, or why they are unknown.
	Link(r *Reader, p *Prior, principal, nodeType string) ([]value.Ref, error)
}

// A formerAction is how an action was defined until a new schema, at some revision, changed the nodes that it is about.
type formerAction struct {
	*schema.Action
	until uint64
}

// formerActionsUnder returns the former actions once a new schema is loaded at a revision.
func (d *Definitions) formerActionsUnder(next *schema.Schema, revision uint64) []formerAction {
	former := slices.Clip(d.formerActions)
	for name, a := range d.Schema.Actions {
		if now := next.Actions[name]; now == nil || !a.LinksLike(now) {
			former = append(former, formerAction{a, revision})
		}
	}
	return former
}

// unlinkedUntil returns the last revision at which a decision may lack a link that a relinker gives, or zero.
func (r *Reader) unlinkedUntil(relinker Relinker, nodeType string) (until uint64) {
	d := r.view.Definitions()
	former := d.formerActions
	if r.schema != d.Schema {
		former = d.formerActionsUnder(r.schema, r.view.revision)
	}
	for _, a := range former {
		if a.Name == relinker.Action().Name && relinker.AddsLinksTo(a.Action, nodeType) {
			until = max(until, a.until)
		}
	}
	return min(until, r.view.lastDurableDecision())
}

// addUnlinked adds to a list the decisions that were made before their action was linked to its node.
func (r *Reader) addUnlinked(l *PriorList, relinker Relinker) {
	query := l.list.Query()
	until := r.unlinkedUntil(relinker, query.Node.Type())
	if until == 0 || r.ReplaysFirstRelease() || r.err != nil {
		return
	}
	since := value.Always
	if query.Window.Length > 0 && !r.view.graph.history.FutureDecisions {
		since = query.Window.Start.Add(-record.MaxPermitTTL)
	}
	unlinked, unresolved := r.missingLinks(relinker, query.Node.Type(), until).find(r, query.Node, since, until)
	for _, u := range unlinked {
		if p := r.findUnlinked(l, u); p != nil {
			l.list.Add(p)
		}
	}
	r.addUnresolved(l, relinker, unresolved)
}

// addUnresolved asks today's facts about the ALLOWs whose nodes were unknown at their own time. While
// one of them is still unknown, so is the list. Like a stale value, the list without it is what was last known.
func (r *Reader) addUnresolved(l *PriorList, relinker Relinker, unresolved []unlinkedDecision) {
	node := l.list.Query().Node
	markUnknown := func(format string, args ...any) {
		if !r.noteStaleAndUseLastKnown() {
			l.Reading.markUnknown(storedv1.State_STATE_UNKNOWN_OTHER, fmt.Sprintf(format, args...))
		}
	}
	if len(unresolved) > maxUnresolved {
		markUnknown("over %d ALLOWs were given before their action was linked to a %s, and nothing of their time tells which", maxUnresolved, node.Type())
		return
	}
	for _, u := range unresolved {
		p := r.findUnlinked(l, u)
		if p == nil || slices.Contains(u.about, string(node)) {
			continue
		}
		if nodes, err := r.runRelinker(r.view, r.now, relinker, p, u.principal, node.Type(), true); err != nil {
			markUnknown("decision %s was made before its action was linked to a %s, and nothing tells which", p.ID(), node.Type())
		} else if slices.Contains(nodes, node) {
			l.list.Add(p)
		}
	}
}

// findUnlinked returns a decision as a list would have it, or nil. It finds its outcome in the history of a node that it is linked to.
func (r *Reader) findUnlinked(l *PriorList, u unlinkedDecision) *Prior {
	other := l.list.ForNode(u.linkedTo)
	r.loadHistory(other)
	return other.Find(u.revision)
}

// runRelinker runs a relinker on a view, with stale values as they were last known. It adds no reading.
func (r *Reader) runRelinker(view View, at value.Instant, relinker Relinker, p *Prior, principal, nodeType string, addToReadSet bool) ([]value.Ref, error) {
	other := view.WithSchema(r.schema).Reader(r.ctx, at)
	defer other.Release()
	other.supposition, other.deriver = lastKnown(), r.deriver
	nodes, err := relinker.Link(other, p, principal, nodeType)
	if addToReadSet {
		r.readParts = append(r.readParts, other.readParts...)
		r.takeUnanswered(other)
	}
	if r.err == nil {
		r.err = other.err
	}
	return nodes, err
}
