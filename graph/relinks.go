package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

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
	for e, err := range record.LinkedSummaries(r.ctx, r.view.graph.store, record.LinkAction, record.ActionTarget(x.item.target), orders) {
		r.err = err
		if err != nil {
			return
		}
		at := value.Instant(e.GetTime())
		if at < edge {
			x.reach = at + 1
			return
		}
		x.add(r, e)
		if r.err != nil {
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
	if !record.IsCountedAllow(d) && (!record.IsAttempt(d) || len(d.GetPolicies()) == 0) { // what no policy saw has no "about"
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
	if err != nil && record.IsCountedAllow(d) {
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
