// Package graph answers what was true of a node at some valid time, as it was known at some revision of the
// log. It ranks sources, tells when their facts are stale, and tells "there is none" from "it is not known".
// It only reads. The ledger writes the log, and the rules say what the answers mean for an action.
//
// A [Graph] follows the log. A [View] is the graph at one revision. A [Reader] reads a view for one decision, and
// keeps a [Reading] of each thing that it was asked. Those become the decision's trace, and its [ReadSet] tells
// the committer whether a later entry could have changed the verdict.
//
// To read a field, a reader goes through these files:
//
//  1. fetch.go gets all the facts about the node, from the cache or the store. nodefacts.go sorts them by field and source,
//     and packed.go keeps them small.
//  2. nodefacts.go finds what each source last asserted for that time.
//  3. coverage.go and freshness.go tell whether a snapshot has ended that, and whether it is stale.
//  4. rank.go takes the value of the highest-ranked source; list.go takes the union of all sources' edges or, where
//     the schema says "merge: rank", only those of the highest rank once it has covered the list.
//
// An earlier ALLOW may change the field too, as a refund adds to what was refunded, before any source shows that:
//
//  5. booking.go tells whether the source's facts hold such a change yet. If they do, it is "booked".
//  6. fieldchanges.go and listchanges.go put the others on top of what the sources say.
//  7. doubt.go lets the reader try each thing that the field may be, where a change may or may not have happened.
//
// A live source is read when a decision needs it. livesources.go tells which fields come from one, livequestions.go which
// answers a field needs, livereads.go which it has, and livefacts.go puts the facts of those answers (liveanswer.go) in place of loaded ones.
//
// invalidate.go removes from the cache what a load has changed.
// heartbeat.go keeps the covers lines that a source repeats, and heartbeatread.go finds the one that a view needs.
// derived.go works out the changes of ALLOWs from before their action had any.
// priors.go reads earlier decisions, and relinker.go finds those from before a change of schema.
// plan.go lets a step of a plan read the steps before it as if they had been run.
// supposition.go reads under what-ifs, such as LastKnown: that a stale value still holds.
// unchanged.go tells whether facts have changed since a reviewer approved or rejected a request.
// preview.go, difference.go and overwrite.go show what a load would change.
//
// Some terms, from docs/concepts.md and docs/authors/facts.md:
//
//   - A fact has a valid time, when it holds in the world, and an as_of, when its source knew it.
//     Within one source the later as_of wins. Between sources the higher rank does.
//   - A load is one file of facts. A pack is an author's folder, with a schema, policies, and perhaps facts too.
//   - An export is a dump from a source's own system. An undated one does not say when it was made.
//   - A source "feeds" the fields that the schema lets it assert.
//   - A covers line is a source's statement that it has sent all it knows of some fields, for all nodes or for one.
//     Only then does a missing fact mean that there is no value.
//   - A snapshot is a covers line that also ends whatever its load leaves out.
//   - A heartbeat is a load whose covers lines for all nodes only repeat earlier ones, with a later as_of.
//   - An attempt is an earlier decision with any verdict, other than a dry run or the redemption of a permit.
//   - An outcome is a report of what became of an ALLOW, such as that its action failed. Its entry is a "settlement".
//   - A value is "stale", and reads as unknown, where its source has not confirmed it lately. A value from an
//     undated export that a dated fact contradicts is treated alike.
//   - A "one" edge has a single target, like a property. Any other edge is a list.
package graph

import (
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Graph is one tenant's graph. It lives in the store, behind a bounded cache.
type Graph struct {
	store   store.Store
	head    atomic.Pointer[state]
	history history.Index // of earlier decisions
	live    *Graph        // for a [Replay], the graph that serves today's requests

	// The cache's lock also orders a fetch against the entries that would make it out of date.
	cache        *cache.Cache
	globalCovers map[factID]*Fact // the covers lines for all nodes, apart from heartbeats; the cache's lock guards it
	largeLoads   largeLoads

	readers   sync.Pool
	fieldKeys *keyInterner // a replay shares them, since it reads the live graph's packed facts
	changes   changeTracker
}

// A state is what every view needs, as of one revision. It is never modified.
type state struct {
	revision    uint64
	definitions []*Definitions // oldest first
	coverage    coverage       // the covers lines for all nodes, apart from heartbeats
	heartbeats  heartbeats
	lastLoad    uint64
	lastErasure uint64
	liveSources []*LiveSources          // oldest first
	latestAsOfs map[string][]latestAsOf // by source, oldest first
}

// Definitions are a tenant's schema and policies from one revision on.
type Definitions struct {
	Revision uint64
	Schema   *schema.Schema
	Versions []Version
	Packs    []*storedv1.Pack // each that was loaded, oldest first

	formerActions []formerAction    // how actions were defined before a schema changed which nodes they are about
	changesSince  map[string]uint64 // the revision from which an action has had its changes, if it had others or none before
}

// A Version is a policy version, with the revision at which it was loaded.
type Version struct {
	*storedv1.Policy
	Revision uint64
}

// Policies returns every version of every policy, in the order of loading.
func (d *Definitions) Policies() []*storedv1.Policy {
	policies := make([]*storedv1.Policy, len(d.Versions))
	for i, v := range d.Versions {
		policies[i] = v.Policy
	}
	return policies
}

// New returns a graph at revision zero, which caches about cacheBytes of the store.
func New(s store.Store, cacheBytes int) *Graph {
	empty, _ := schema.New(&storedv1.Schema{}) // it has no names to fail on
	g := &Graph{store: budget.Metered(s), cache: cache.New(cacheBytes), globalCovers: map[factID]*Fact{}, fieldKeys: &keyInterner{}}
	g.history = history.Index{Store: g.store, Cache: g.cache}
	g.largeLoads.store = s
	g.changes.seed = maphash.MakeSeed()
	g.head.Store(&state{definitions: []*Definitions{{Schema: empty}}})
	return g
}

// AllowFutureDecisions says that a decision may be dated later than its entry, as
// in a test of a pack, which may ask about any date. Call it before the graph is read.
func (g *Graph) AllowFutureDecisions() { g.history.FutureDecisions = true }

// CacheSize returns about how many bytes the cache holds, and how many it may.
func (g *Graph) CacheSize() (bytes, maxBytes int) {
	g.cache.Lock()
	defer g.cache.Unlock()
	return g.cache.Size()
}

// Apply moves the graph to a later revision, whose entries are durable. The first call needs only the config
// entries and the last heartbeat of each run; later calls need every entry. Only the committer may call it.
func (g *Graph) Apply(revision uint64, entries []*record.Entry) error {
	next := *g.head.Load()
	next.revision = revision
	for _, e := range entries {
		if pack := e.GetPack(); pack != nil {
			if err := next.applyPack(e.GetRevision(), pack); err != nil {
				return err
			}
		}
	}

	g.cache.Lock()
	defer g.cache.Unlock()
	for _, e := range entries {
		g.changes.addDurable(e)
		if load := e.GetLoad(); load != nil {
			g.applyLoad(&next, e.GetRevision(), load)
		}
		if live := e.GetLiveSources(); live != nil {
			next.liveSources = append(slices.Clip(next.liveSources), NewLiveSources(live, e.GetRevision()))
		}
		if e.GetErasure() != nil {
			next.lastErasure = e.GetRevision()
			g.cache.RemoveKinds(func(cache.Kind) bool { return true }) // any of it may hold an erased value
		}
		g.history.Apply(e)
	}
	g.history.Revision = revision
	g.head.Store(&next)
	return nil
}

func (s *state) applyPack(revision uint64, pack *storedv1.Pack) error {
	last := s.latestDefinitions()
	d := &Definitions{
		Revision: revision, Schema: last.Schema, formerActions: last.formerActions, changesSince: last.changesSince,
		Versions: slices.Clip(last.Versions), Packs: append(slices.Clip(last.Packs), pack),
	}
	if pack.GetSchema() != nil {
		var err error
		if d.Schema, err = schema.New(pack.GetSchema()); err != nil {
			return fmt.Errorf("the schema at revision %d is damaged: %s", revision, err.Error())
		}
		d.formerActions = last.formerActionsUnder(d.Schema, revision)
		d.changesSince = last.changesSinceUnder(d.Schema, revision)
	}
	for _, p := range pack.GetPolicies() {
		d.Versions = append(d.Versions, Version{Policy: p, Revision: revision})
	}
	s.definitions = append(slices.Clip(s.definitions), d)
	return nil
}

func (s *state) latestDefinitions() *Definitions { return s.definitions[len(s.definitions)-1] }

func (g *Graph) applyLoad(next *state, revision uint64, l *storedv1.Load) {
	next.lastLoad = revision
	next.addLatestAsOfs(revision, l)
	g.invalidate(l)
	if record.IsHeartbeat(l) {
		next.heartbeats = next.heartbeats.with(l, revision)
		return
	} else if len(l.GetCovers()) > 0 {
		next.coverage = next.coverage.clone()
	}
	for _, stored := range l.GetCovers() {
		f := globalLine(stored, l, revision)
		g.globalCovers[f.id()] = f
		next.coverage.add(f)
	}
}
