package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// An unlinkedDecision is an earlier decision that lacks a link.
type unlinkedDecision struct {
	revision uint64
	time     value.Instant // of its entry
	linkedTo value.Ref     // some node that it does have a link to

	// Only where its nodes were unknown:
	principal string
	about     []string
}

// missingLinks caches the links to one type of node that an action's earlier decisions lack. Each is worked
// out on the decision's own view, so none goes out of date. It is filled as far as readers ask.
type missingLinks struct {
	item     *cache.Item
	schema   *schema.Schema // kept alive, since its address is in the item's key
	nodeType string
	relinker Relinker

	lock        chan struct{} // a channel, so that a reader can give up waiting
	after, upTo uint64        // it has every decision with a revision in (after, upTo]
	since       value.Instant // and up to there, every one whose entry is from this time or later
	byNode      map[value.Ref][]unlinkedDecision
	unresolved  []unlinkedDecision // the ALLOWs whose nodes were unknown
}

// missingLinks returns them from the cache. New ones are empty, and are filled from a revision outwards.
func (r *Reader) missingLinks(relinker Relinker, nodeType string, revision uint64) *missingLinks {
	c := r.view.graph.cache
	k := cache.Key{Kind: cache.MissingLinks, Target: relinker.Action().Name, Name: fmt.Sprintf("%s %p", nodeType, r.schema)}
	c.Lock()
	defer c.Unlock()
	if it := c.Get(k); it != nil {
		return it.Value.(*missingLinks)
	}
	m := &missingLinks{
		schema: r.schema, nodeType: nodeType, relinker: relinker, lock: make(chan struct{}, 1),
		after: revision, upTo: revision, since: value.Forever, byNode: map[value.Ref][]unlinkedDecision{},
	}
	m.item = c.Add(k, m)
	c.Grow(m.item, cache.ItemSize+512)
	return m
}

// find returns, from a time on and up to a revision, the decisions that lack their link to a node, and the ALLOWs that may.
// What it has read of the store is kept even if the reader's time runs out.
func (m *missingLinks) find(r *Reader, node value.Ref, since value.Instant, until uint64) (unlinked, unresolved []unlinkedDecision) {
	select {
	case m.lock <- struct{}{}:
		defer func() { <-m.lock }()
	case <-r.ctx.Done():
		r.err = r.ctx.Err()
		return nil, nil
	}
	if m.upTo < until {
		m.scan(r, store.Range{From: record.Order(m.upTo + 1), To: record.Order(until + 1)}, value.Always)
	}
	if since < m.since && r.err == nil {
		m.scan(r, store.Range{To: record.Order(m.after + 1), Reverse: true}, since)
	}
	inRange := func(all []unlinkedDecision) []unlinkedDecision {
		some := slices.DeleteFunc(slices.Clone(all), func(u unlinkedDecision) bool { return u.revision > until || u.time < since })
		slices.SortFunc(some, func(a, b unlinkedDecision) int { return cmp.Compare(a.revision, b.revision) })
		return some
	}
	return inRange(m.byNode[node]), inRange(m.unresolved)
}

// scan takes in a range of the action's decisions, next to those that it has, from the store's index by action. That
// index's sort key, record.Order, is the revision. Going backwards, it stops before a time.
func (m *missingLinks) scan(r *Reader, revisions store.Range, since value.Instant) {
	withoutTraces := record.LinkedSummaries(r.ctx, r.view.graph.store, record.LinkAction, record.ActionTarget(m.item.Target), revisions)
	for e, err := range withoutTraces {
		if err != nil {
			r.err = err
			return
		} else if at := value.Instant(e.GetTime()); at < since {
			m.since = at + 1
			return
		}
		m.add(r, e)
		switch {
		case r.err != nil:
			return
		case revisions.Reverse:
			m.after = e.GetRevision() - 1
		default:
			m.upTo = e.GetRevision()
		}
	}
	if revisions.Reverse {
		m.since = value.Always
	}
}

func (m *missingLinks) add(r *Reader, e *record.Entry) {
	d := e.GetDecision()
	if !record.IsCountedAllow(d) && (!record.IsAttempt(d) || len(d.GetPolicies()) == 0) { // what no policy saw has no "about"
		return
	}
	u := unlinkedDecision{revision: e.GetRevision(), time: value.Instant(e.GetTime()), linkedTo: leastBusyNode(d)}
	g, principal := r.view.graph, d.GetRequest().GetPrincipal()
	ownView := g.Head().At(u.revision - 1).WithReadsOf(e) // the reader's view may be older, and other readers get this answer too
	nodes, err := r.runRelinker(ownView, value.Instant(d.GetNow()), m.relinker, history.NewDecision(e), principal, m.nodeType, false)
	if r.err != nil {
		return
	}
	size := 0
	if err != nil && record.IsCountedAllow(d) {
		u.principal, u.about = principal, d.GetAbout()
		m.unresolved = append(m.unresolved, u)
		size += 256 + 64*len(u.about)
	}
	for _, node := range nodes {
		if !slices.Contains(d.GetAbout(), string(node)) {
			m.byNode[node] = append(m.byNode[node], u)
			size += 160 + len(u.linkedTo)
		}
	}
	g.cache.Lock()
	defer g.cache.Unlock()
	g.cache.Grow(m.item, size)
}
