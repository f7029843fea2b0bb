package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A decision is linked to the nodes that its action named when it was made. Once the action names
// more, as by a new "about", a cap on those would miss it. This file finds such decisions again.

// maxUnplaced is how many ALLOWs whose nodes were unknown at their own time a list looks at again.
const maxUnplaced = 1000

// A Linker works out the nodes that an action's decisions are linked to, under the reader's schema.
type Linker interface {
	Action() *schema.Action
	// Gains reports whether it may link to nodes of a type that an earlier form of the action did not.
	Gains(earlier *schema.Action, nodeType string) bool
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
		if a.Name == linker.Action().Name && linker.Gains(a.Action, nodeType) {
			until = max(until, a.until)
		}
	}
	return min(until, r.view.decided())
}

// relink adds to the list the decisions that were made before their action linked to its node.
func (l *Priors) relink(linkers []Linker) {
	r := l.reader
	for _, linker := range linkers {
		until := r.unlinkedUntil(linker, l.node.Type())
		if until == 0 || r.Evaluator() < 4 || r.err != nil {
			continue
		}
		edge := value.Always
		if l.window > 0 && !r.view.graph.anyTimes {
			edge = l.edge.Add(-record.LongestPermit)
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
func (l *Priors) place(linker Linker, unplaced []unlinked) {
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
func (l *Priors) elsewhere(u unlinked) *Prior {
	other := Priors{reader: l.reader, node: u.via, selector: l.selector, stretch: l.stretch, late: l.late, refused: l.refused, upTo: l.upTo, leftOut: l.leftOut}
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
	aside := view.Under(r.schema).Reader(r.ctx, at)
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

// An unlinked is an earlier decision that lacks a link.
type unlinked struct {
	revision uint64
	time     value.Instant // of its entry
	via      value.Ref     // a node that it is linked to

	// Only of one whose nodes were unknown:
	principal string
	about     []string
}

// relinks holds the links to one type of node that an action's earlier decisions lack. Each is worked
// out on the decision's own view, so none goes out of date. It is filled as far as readers ask.
type relinks struct {
	item     *item
	schema   *schema.Schema // so that no other takes the address in its key
	nodeType string
	linker   Linker

	turn           chan struct{} // a lock that can be given up waiting for
	floor, ceiling uint64        // it has the decisions after the one revision, up to the other
	reach          value.Instant // no entry at or below the floor is this late
	byNode         map[value.Ref][]unlinked
	unplaced       []unlinked
}

// relinks returns them from the cache, where new ones begin at a revision.
func (r *Reader) relinks(linker Linker, nodeType string, revision uint64) *relinks {
	g, k := r.view.graph, key{relinked, linker.Action().Name, fmt.Sprintf("%s %p", nodeType, r.schema)}
	g.mu.Lock()
	defer g.mu.Unlock()
	if it := g.cache.use(k); it != nil {
		return it.value.(*relinks)
	}
	x := &relinks{
		schema: r.schema, nodeType: nodeType, linker: linker, turn: make(chan struct{}, 1),
		floor: revision, ceiling: revision, reach: value.Forever, byNode: map[value.Ref][]unlinked{},
	}
	x.item = g.cache.add(k, x)
	g.cache.grow(x.item, itemWeight+512)
	return x
}

// find returns, from a time on and up to a revision, the decisions that lack their link to a node, and the ALLOWs that may.
// What it has read of the store is kept even if the reader's time runs out.
func (x *relinks) find(r *Reader, node value.Ref, edge value.Instant, until uint64) (linked, unplaced []unlinked) {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-r.ctx.Done():
		r.err = r.ctx.Err()
		return nil, nil
	}
	if x.ceiling < until {
		x.scan(r, store.Range{From: record.Order(x.ceiling + 1), To: record.Order(until + 1)}, value.Always)
	}
	if edge < x.reach && r.err == nil {
		x.scan(r, store.Range{To: record.Order(x.floor + 1), Reverse: true}, edge)
	}
	wanted := func(all []unlinked) []unlinked {
		some := slices.DeleteFunc(slices.Clone(all), func(u unlinked) bool { return u.revision > until || u.time < edge })
		slices.SortFunc(some, func(a, b unlinked) int { return cmp.Compare(a.revision, b.revision) })
		return some
	}
	return wanted(x.byNode[node]), wanted(x.unplaced)
}

// scan takes in a range of the action's decisions, which starts at the floor or the ceiling. Backwards, it stops before a time.
func (x *relinks) scan(r *Reader, orders store.Range, edge value.Instant) {
	for e, err := range record.LinkedBriefs(r.ctx, r.view.graph.store, record.LinkAction, record.Action(x.item.target), orders) {
		if r.err = err; err != nil {
			return
		}
		at := value.Instant(e.GetTime())
		if at < edge {
			x.reach = at + 1
			return
		}
		if x.add(r, e); r.err != nil {
			return
		}
		if orders.Reverse {
			x.floor = e.GetRevision() - 1
		} else {
			x.ceiling = e.GetRevision()
		}
	}
	if orders.Reverse {
		x.reach = value.Always
	}
}

func (x *relinks) add(r *Reader, e *record.Entry) {
	d := e.GetDecision()
	if !record.Counts(d) && (!record.Attempt(d) || len(d.GetPolicies()) == 0) { // what no policy saw has no "about"
		return
	}
	u := unlinked{revision: e.GetRevision(), time: value.Instant(e.GetTime()), via: value.Ref("Agent/" + d.GetCaller().GetAgent())}
	for _, node := range d.GetAbout() {
		if !strings.HasPrefix(node, "Agent/") { // its list is likely the shorter
			u.via = value.Ref(node)
			break
		}
	}
	principal := d.GetRequest().GetPrincipal()
	own := r.view.graph.Head().At(u.revision - 1) // the reader's view may be older, and other readers get this answer too
	nodes, err := r.linkOn(own, value.Instant(d.GetNow()), x.linker, newPrior(e), principal, x.nodeType, false)
	if r.err != nil {
		return
	}
	weight := 0
	if err != nil && record.Counts(d) {
		u.principal, u.about = principal, d.GetAbout()
		x.unplaced, weight = append(x.unplaced, u), 256+64*len(u.about)
	}
	for _, node := range nodes {
		if !slices.Contains(d.GetAbout(), string(node)) {
			x.byNode[node], weight = append(x.byNode[node], u), weight+160+len(u.via)
		}
	}
	g := r.view.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cache.grow(x.item, weight)
}
