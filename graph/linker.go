package graph

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A decision is linked to the nodes that its action named when it was made. Once the action names
// more, as by a new "about", a cap on those would miss it. This file finds such decisions again.

// maxUnplaced is how many ALLOWs whose nodes were unknown at their own time a list looks at again.
const maxUnplaced = 1000

// A Linker works out the nodes that an action's decisions are linked to, under the reader's schema.
type Linker interface {
	Action() *schema.Action
	// AddsLinksTo reports whether it may link to nodes of a type that an earlier form of the action did not.
	AddsLinksTo(earlier *schema.Action, nodeType string) bool
	// Link returns the nodes of a type for an earlier decision, or why they are unknown.
	Link(r *Reader, p *Prior, principal, nodeType string) ([]value.Ref, error)
}

// A pastAction is a form that an action had up to a revision, and that linked to other nodes than the next.
type pastAction struct {
	*schema.Action
	until uint64
}

// pastActions adds, to those of some definitions, the actions that a new schema links otherwise.
func (d *Definitions) pastActions(next *schema.Schema, revision uint64) []pastAction {
	past := slices.Clip(d.past)
	for name, a := range d.Schema.Actions {
		if now := next.Actions[name]; now == nil || !a.LinksLike(now) {
			past = append(past, pastAction{a, revision})
		}
	}
	return past
}

// unlinkedUntil returns the last revision at which a decision may lack a link that a linker gives, or zero.
func (r *Reader) unlinkedUntil(linker Linker, nodeType string) (until uint64) {
	d := r.view.Definitions()
	past := d.past
	if r.schema != d.Schema {
		past = d.pastActions(r.schema, r.view.revision)
	}
	for _, a := range past {
		if a.Name == linker.Action().Name && linker.AddsLinksTo(a.Action, nodeType) {
			until = max(until, a.until)
		}
	}
	return min(until, r.view.decided())
}

// relink adds to the list the decisions that were made before their action linked to its node.
func (l *PriorList) relink(linkers []Linker) {
	r := l.reader
	for _, linker := range linkers {
		until := r.unlinkedUntil(linker, l.node.Type())
		if until == 0 || r.Evaluator() < 4 || r.err != nil {
			continue
		}
		edge := value.Always
		if l.window > 0 && !r.view.graph.anyTimes {
			edge = l.edge.Add(-record.MaxPermitTTL)
		}
		linked, unplaced := r.relinks(linker, l.node.Type(), until).find(r, l.node, edge, until)
		for _, u := range linked {
			if p := l.elsewhere(u); p != nil {
				l.others = append(l.others, p)
			}
		}
		l.place(linker, unplaced)
	}
}

// place asks today's facts about the ALLOWs whose nodes were unknown at their own time. While
// one of them is still unknown so is the list; taken as last known, the list does without it.
func (l *PriorList) place(linker Linker, unplaced []unlinked) {
	r := l.reader
	doubt := func(format string, args ...any) {
		if !r.metStale() {
			l.Reading.doubt(storedv1.State_STATE_UNSETTLED, fmt.Sprintf(format, args...))
		}
	}
	if len(unplaced) > maxUnplaced {
		doubt("over %d ALLOWs were given before their action was linked to a %s, and nothing of their time tells which", maxUnplaced, l.node.Type())
		return
	}
	for _, u := range unplaced {
		p := l.elsewhere(u)
		if p == nil || slices.Contains(u.about, string(l.node)) {
			continue
		}
		if nodes, err := r.linkOn(r.view, r.now, linker, p, u.principal, l.node.Type(), true); err != nil {
			doubt("decision %s was made before its action was linked to a %s, and nothing tells which", p.id, l.node.Type())
		} else if slices.Contains(nodes, l.node) {
			l.others = append(l.others, p)
		}
	}
}

// elsewhere returns an unlinked decision as the list would have it, or nil. It finds what has become of it under another node.
func (l *PriorList) elsewhere(u unlinked) *Prior {
	other := PriorList{reader: l.reader, node: u.via, selector: l.selector, stretch: l.stretch, late: l.late, refused: l.refused, upTo: l.upTo, leftOut: l.leftOut}
	other.open()
	other.tally.mu.Lock()
	defer other.tally.unlock()
	if i, found := other.roll.find(u.revision); found {
		return other.seen(other.roll.rows[i].Prior)
	}
	return nil
}

// linkOn runs a linker on a view, with stale values as they were last known. It adds no reading.
func (r *Reader) linkOn(view View, at value.Instant, linker Linker, p *Prior, principal, nodeType string, depend bool) ([]value.Ref, error) {
	aside := view.WithSchema(r.schema).Reader(r.ctx, at)
	defer aside.Release()
	aside.supposing = &storedv1.Supposition{LastKnown: true}
	nodes, err := linker.Link(aside, p, principal, nodeType)
	if depend {
		r.stripes = append(r.stripes, aside.stripes...)
	}
	if r.err == nil {
		r.err = aside.err
	}
	return nodes, err
}
