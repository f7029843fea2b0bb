// Package graph answers what was true of a node, as known at a revision, at a
// valid time. It ranks sources, ages their words, and tells a known absence
// from an unknown. It only reads: writing the log is left to the ledger, and
// what the answers mean for an action to the rules.
package graph

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Graph is one tenant's graph. It lives in the store, behind a bounded cache.
type Graph struct {
	store store.Store
	head  atomic.Pointer[state]

	anyTimes bool   // a decision may be dated after its entry
	lender   *Graph // see [Replay]

	// mu orders a cache fill against the entries that would outdate it.
	mu        sync.Mutex
	cache     *cache
	covers    map[factID]*Fact // every covers line that has no "of"
	delivered uint64           // the revision up to which the tallies have been handed the entries

	readers  sync.Pool
	subjects subjects
	touched  touches // only the committer marks or reads its stripes
}

// A state is what every view needs, as of one revision. It is never modified.
type state struct {
	revision    uint64
	definitions []*Definitions // oldest first
	coverage    coverage
	lastLoad    uint64
	newest      map[string][]newestWord // by source, oldest first
}

// Definitions are a tenant's schema and policies from one revision on.
type Definitions struct {
	Revision uint64
	Schema   *schema.Schema
	Versions []Version
	Packs    []*storedv1.Pack // each that was loaded, oldest first

	past []pastAction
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
	g := &Graph{store: budget.Metered(s), cache: newCache(cacheBytes), covers: map[factID]*Fact{}}
	g.touched.seed = maphash.MakeSeed()
	g.head.Store(&state{definitions: []*Definitions{{Schema: empty}}})
	return g
}

// AllowFutureDecisions says that a decision may be dated later than its entry, as
// those of an offline tenant may. Call it before the graph is read.
func (g *Graph) AllowFutureDecisions() { g.anyTimes = true }

// Apply moves the graph to a later revision, whose entries are durable. At the
// start the standing entries are enough; from then on it needs every entry.
// Only the committer may call it.
func (g *Graph) Apply(revision uint64, entries []*record.Entry) error {
	next := *g.head.Load()
	next.revision = revision
	for _, e := range entries {
		if pack := e.GetPack(); pack != nil {
			if err := next.define(e.GetRevision(), pack); err != nil {
				return err
			}
		}
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	for _, e := range entries {
		g.touched.add(e)
		if load := e.GetLoad(); load != nil {
			g.followLoad(&next, e.GetRevision(), load)
		}
		if e.GetErasure() != nil {
			g.cache.dropWhere(func(kind) bool { return true }) // any of it may hold an erased value
		}
		g.cache.deliver(e)
	}
	g.delivered = revision
	g.head.Store(&next)
	return nil
}

func (s *state) define(revision uint64, pack *storedv1.Pack) error {
	last := s.latest()
	d := &Definitions{Revision: revision, Schema: last.Schema, Versions: slices.Clip(last.Versions), Packs: append(slices.Clip(last.Packs), pack), past: last.past}
	if pack.GetSchema() != nil {
		var err error
		if d.Schema, err = schema.New(pack.GetSchema()); err != nil {
			return fmt.Errorf("the schema at revision %d is damaged: %s", revision, err.Error())
		}
		d.past = last.pastActions(d.Schema, revision)
	}
	for _, p := range pack.GetPolicies() {
		d.Versions = append(d.Versions, Version{Policy: p, Revision: revision})
	}
	s.definitions = append(slices.Clip(s.definitions), d)
	return nil
}

func (s *state) latest() *Definitions { return s.definitions[len(s.definitions)-1] }

func (g *Graph) followLoad(next *state, revision uint64, l *storedv1.Load) {
	next.lastLoad = revision
	next.noteNewest(revision, l.GetNewest())
	if l.GetTouchesAll() {
		g.cache.dropWhere(func(k kind) bool { return k == facts || k == arrivals })
	}
	for _, t := range l.GetTouched() {
		g.cache.drop(g.cache.peek(touchKey(t)))
	}
	if len(l.GetCovers()) > 0 {
		next.coverage = next.coverage.clone()
	}
	for _, stored := range l.GetCovers() {
		f := newFact(stored, record.Encode(stored), &load{string(stored.GetLoad()), l.GetFile(), revision})
		g.covers[f.id()] = &f
		next.coverage.add(&f)
	}
}

// A View is the graph as it was known at one revision.
type View struct {
	graph    *Graph
	state    *state
	revision uint64
	pending  []*pending // past the state's revision

	before uint64         // see [View.WithDecisionsBefore]
	schema *schema.Schema // see [View.WithSchema]
}

// Head returns the latest view.
func (g *Graph) Head() View {
	s := g.head.Load()
	return View{graph: g, state: s, revision: s.revision}
}

// At returns the view at an earlier revision. A later one gives v itself.
func (v View) At(revision uint64) View {
	v.revision = min(v.revision, revision)
	return v
}

// Revision returns the last revision that the view sees.
func (v View) Revision() uint64 { return v.revision }

// LastLoad returns a number that changes whenever the head gains facts.
func (v View) LastLoad() uint64 { return v.state.lastLoad }

// Definitions returns the view's schema and policies.
func (v View) Definitions() *Definitions {
	all := v.state.definitions
	i, _ := slices.BinarySearchFunc(all, v.revision+1, func(d *Definitions, past uint64) int { return cmp.Compare(d.Revision, past) })
	return all[i-1]
}
