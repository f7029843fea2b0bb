package graph

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// An ALLOW stores the changes that its action had when it was made. Suppose that a refund is later made to add to its
// order's total. That total would miss the earlier refunds. This file derives their changes, each on its own view.

// A ChangeDeriver works out the changes of an earlier ALLOW, under the reader's schema.
type ChangeDeriver interface {
	// DeriveChanges returns a change with no value, or no node either, where that is unknown.
	DeriveChanges(r *Reader, p *Prior, principal string) []*storedv1.Change
}

// changesSinceUnder returns [Definitions.changesSince] once a new schema is loaded at a revision.
func (d *Definitions) changesSinceUnder(next *schema.Schema, revision uint64) map[string]uint64 {
	since := map[string]uint64{}
	maps.Copy(since, d.changesSince)
	for name, a := range d.Schema.Actions {
		if now := next.Actions[name]; now == nil || !changesAlike(d.Schema, next, a, now) {
			since[name] = revision
		}
	}
	return since
}

// changesAlike reports whether an action's ALLOWs under one schema store all that they would under another.
func changesAlike(before, after *schema.Schema, was, is *schema.Action) bool {
	for name, n := range after.Nodes {
		for _, f := range n.Fields {
			if old := before.Nodes[name]; f.SearchMayChange && old != nil && old.Fields[f.Name] != nil && !old.Fields[f.Name].Indexed {
				return false
			}
		}
	}
	return was != nil && was.ChangesLike(is)
}

// derivedUntil returns the last revision at which an ALLOW may lack some of its changes, or zero.
func (r *Reader) derivedUntil() uint64 {
	if r.derivedUpTo != nil {
		return *r.derivedUpTo
	}
	d, until := r.view.Definitions(), uint64(0)
	since := d.changesSince
	if r.schema != d.Schema {
		since = d.changesSinceUnder(r.schema, r.view.revision)
	}
	for name, revision := range since {
		if a := r.schema.Actions[name]; a != nil && len(a.Changes) > 0 {
			until = max(until, revision)
		}
	}
	r.derivedUpTo = new(min(until, r.view.lastDurableDecision()))
	return *r.derivedUpTo
}

// A derivedAllow is an earlier ALLOW with the changes that it did not store.
type derivedAllow struct {
	revision uint64
	action   string
	linkedTo value.Ref // a node in whose history its outcome is found
	changes  []*history.Change
}

// derivedChanges caches those for one schema. None goes out of date. It is filled from the start of the log, as far as readers ask.
type derivedChanges struct {
	item   *cache.Item
	schema *schema.Schema // kept alive, since its address is in the item's key

	lock     chan struct{} // a channel, so that a reader can give up waiting
	upTo     uint64
	byField  map[[2]string][]*derivedAllow // by the target and the name of a ChangedField
	unplaced map[string][]*derivedAllow    // by a field's name: those with a change to it whose node or value is unknown
}

// withDerived calls read with an index that has all the ALLOWs that the reader needs, unless it needs none.
func (r *Reader) withDerived(read func(*derivedChanges) []*derivedAllow) []*derivedAllow {
	until := r.derivedUntil()
	if until == 0 || r.err != nil {
		return nil
	}
	x := r.deriving
	if x == nil {
		x = r.derivedChanges()
		select {
		case x.lock <- struct{}{}:
			defer func() { <-x.lock }()
		case <-r.ctx.Done():
			r.err = r.ctx.Err()
			return nil
		}
		x.fill(r, until)
	}
	return upToRevision(read(x), until, func(a *derivedAllow) uint64 { return a.revision })
}

func (r *Reader) derivedChanges() *derivedChanges {
	c, k := r.view.graph.cache, cache.Key{Kind: cache.DerivedChanges, Target: fmt.Sprintf("%p", r.schema)}
	c.Lock()
	defer c.Unlock()
	if it := c.Get(k); it != nil {
		r.derived = it.Value.(*derivedChanges)
	} else if r.derived == nil {
		r.derived = &derivedChanges{
			schema: r.schema, lock: make(chan struct{}, 1), byField: map[[2]string][]*derivedAllow{}, unplaced: map[string][]*derivedAllow{},
		}
		r.derived.item = c.Add(k, r.derived)
		c.Grow(r.derived.item, cache.ItemSize+512)
	}
	return r.derived
}

// fill takes in the ALLOWs up to a revision. It goes in the log's order, since one's changes may read those before it.
// What it has read is kept even if the reader's time runs out.
func (x *derivedChanges) fill(r *Reader, until uint64) {
	if x.upTo >= until {
		return
	}
	unread := store.Range{From: record.Order(x.upTo + 1), To: record.Order(until + 1)}
	var lists []iter.Seq2[*record.Entry, error]
	for name, a := range x.schema.Actions {
		if len(a.Changes) > 0 {
			lists = append(lists, record.LinkedSummaries(r.ctx, r.view.graph.store, record.LinkAction, record.ActionTarget(name), unread))
		}
	}
	for e, err := range record.InLogOrder(lists) {
		r.err = err
		if err == nil && record.IsCountedAllow(e.GetDecision()) {
			x.add(r, e)
		}
		if r.err != nil {
			return
		}
		x.upTo = e.GetRevision()
	}
	x.upTo = until
}

func (x *derivedChanges) add(r *Reader, e *record.Entry) {
	d := e.GetDecision()
	changes := r.derive(e, x)
	if r.err != nil || len(changes) == 0 {
		return
	}
	allow := &derivedAllow{e.GetRevision(), d.GetRequest().GetAction(), leastBusyNode(d), history.NewChanges(changes)}
	stored, size := record.ChangedFields(d.GetChanges()), 0
	for _, f := range record.ChangedFields(changes) {
		if !slices.ContainsFunc(stored, func(old *storedv1.ChangedField) bool { return record.SameField(old, f) }) {
			key := [2]string{f.GetTarget(), f.GetName()}
			x.byField[key] = append(x.byField[key], allow)
			size += 96 + len(f.GetTarget())
		}
	}
	for _, c := range changes {
		isStored := slices.ContainsFunc(d.GetChanges(), func(old *storedv1.Change) bool { return old.GetField() == c.GetField() })
		if all := x.unplaced[c.GetField()]; c.GetValue() == nil && !isStored && (len(all) == 0 || all[len(all)-1] != allow) {
			x.unplaced[c.GetField()] = append(all, allow)
		}
		size += 400 + len(c.GetValue().GetText())
	}
	r.view.graph.cache.Lock()
	defer r.view.graph.cache.Unlock()
	r.view.graph.cache.Grow(x.item, size)
}

// derive returns the changes of an ALLOW under the reader's schema, or nil if it stored just those.
// filling is the index that the caller is filling, if any. Stale values are taken as they were last known.
func (r *Reader) derive(e *record.Entry, filling *derivedChanges) []*storedv1.Change {
	d := e.GetDecision()
	ownView := r.view.graph.Head().At(e.GetRevision() - 1) // the reader's view may be older, and other readers get this answer too
	then, name := ownView.Definitions().Schema, d.GetRequest().GetAction()
	if is := r.schema.Actions[name]; is == nil || changesAlike(then, r.schema, then.Actions[name], is) {
		return nil
	}
	other := ownView.WithReadsOf(e).WithSchema(r.schema).Reader(r.ctx, value.Instant(d.GetNow()))
	defer other.Release()
	other.supposition, other.deriver, other.deriving = lastKnown(), r.deriver, filling
	changes := r.deriver.DeriveChanges(other, history.NewDecision(e), d.GetRequest().GetPrincipal())
	if r.err == nil {
		r.err = other.err
	}
	return changes
}

// leastBusyNode returns a node that a decision is linked to. Any other is likely to have fewer decisions than its agent.
func leastBusyNode(d *storedv1.Decision) value.Ref {
	for _, node := range d.GetAbout() {
		if !strings.HasPrefix(node, "Agent/") {
			return value.Ref(node)
		}
	}
	return value.Ref("Agent/" + d.GetCaller().GetAgent())
}

// allowsOn loads the ALLOWs of an action on a node that still count or were undone, with their outcomes.
func (r *Reader) allowsOn(node value.Ref, action string) *history.List {
	l := &history.List{}
	l.Init(r.historyQuery(history.AllowsOrUndone, node, action, ""), nil, &history.Uncertainty{})
	r.loadHistory(l)
	return l
}

// withOutcomes returns those of some ALLOWs that still count or were undone.
func (r *Reader) withOutcomes(allows []*derivedAllow) (all []*Prior) {
	if len(allows) == 0 || !r.Spend(len(allows)) {
		return nil
	}
	lists := map[[2]string]*history.List{}
	for _, a := range allows {
		key := [2]string{string(a.linkedTo), a.action}
		if lists[key] == nil {
			lists[key] = r.allowsOn(a.linkedTo, a.action)
		}
		if d := lists[key].Find(a.revision); d != nil {
			all = append(all, d.WithChanges(a.changes))
		}
	}
	return all
}

// derivedChangesTo returns the ALLOWs that change a field, and did not store that.
func (r *Reader) derivedChangesTo(target, name string) []*Prior {
	return r.withOutcomes(r.withDerived(func(x *derivedChanges) []*derivedAllow { return x.byField[[2]string{target, name}] }))
}

// unplacedChanges returns the ALLOWs that may change a field of any node or, for a list of nodes by that field, give it any value.
func (r *Reader) unplacedChanges(f *schema.Field, forList bool) []*Prior {
	all := r.withDerived(func(x *derivedChanges) []*derivedAllow { return x.unplaced[f.Name] })
	return r.withOutcomes(slices.DeleteFunc(slices.Clone(all), func(a *derivedAllow) bool {
		return !slices.ContainsFunc(a.changes, func(c *history.Change) bool {
			mayBeAnyNode := c.GetNode() == "" && c.GetOperation() != storedv1.Operation_OPERATION_CREATE
			return c.GetField() == f.Name && c.GetValue() == nil && (forList || mayBeAnyNode)
		})
	}))
}

// whyUnplaced says why a field is unknown if its books may lack one of some unplaced changes, and is else empty.
func (r *Reader) whyUnplaced(at value.Instant, b books, unplaced []*Prior) string {
	for _, d := range unplaced {
		if isUnbooked(r.stateAt(at, b, d)) {
			r.unplacedRead = append(r.unplacedRead, d.Revision())
			return whyNoValue(d, nil)
		}
	}
	return ""
}
