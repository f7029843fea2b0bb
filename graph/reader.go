package graph

import (
	"cmp"
	"context"
	"time"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/internal/history"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/slab"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Reader reads one view on behalf of one decision, and remembers what it read. It is not safe for concurrent use.
//
// Where the store fails, or its context's budget is spent, a reader goes on as if nothing were known, and [Reader.Err] says so.
type Reader struct {
	ctx              context.Context
	view             View
	schema           *schema.Schema
	now              value.Instant
	evaluatorVersion uint32 // zero for the latest
	idsOnly          bool   // it only finds which nodes there are, and fetches no facts
	err              error

	unreportedWork int // units that the budget has not been told of

	// What it has been asked, so that it answers each question once.
	nodes      []*Node
	nodeIndex  map[nodeAt]*Node // once there are too many nodes to search
	queries    []*Reading       // searches, and lists of earlier decisions
	priorLists []*PriorList     // of those queries

	// What it has read.
	readings        []*Reading
	droppable       [][2]int // ranges of readings; see [Reader.DropFromTraceUnlessCited]
	keepAllInTrace  bool
	readParts       []uint32 // see [ReadSet]
	latestAsOfLoads []uint64 // see [Reader.LatestAsOfLoads]
	shortestWindow  time.Duration

	heartbeatLines   map[factID]*Fact // those that it has fetched
	heartbeatMatters bool             // see [Reader.noteHeartbeatMatters]

	excluded      []uint64              // see [Reader.ExcludeDecisions]
	supposition   *storedv1.Supposition // nil where nothing is supposed
	supposedLists []*PriorList          // those that were read under a supposition
	sawStale      bool
	uncertainty   history.Uncertainty // the earlier ALLOWs that may or may not count

	changeReader
	live *liveReader // nil where no source is read live

	arena readerArena
}

// A readerArena is the memory of what a reader hands out.
type readerArena struct {
	nodes      slab.Of[Node]
	readings   slab.Of[Reading]
	priorLists slab.Of[PriorList]
	facts      factsArena
}

// Reader returns a reader whose valid time is now. Facts are fresh or stale by that time too.
func (v View) Reader(ctx context.Context, now value.Instant) *Reader {
	r, reused := v.graph.readers.Get().(*Reader)
	if !reused {
		r = &Reader{}
	}
	r.ctx, r.view, r.now = ctx, v, now
	r.schema = cmp.Or(v.schema, v.Definitions().Schema)
	if v.step != nil {
		r.fetchEarlierSteps()
	}
	if sources := v.LiveSources(); sources != nil {
		r.startLive(sources)
	}
	return r
}

// Release lets another reader reuse this one's memory. Its nodes, facts and readings may not be
// used afterwards; its [ReadSet], and what it recorded, may. Calling it is optional.
func (r *Reader) Release() {
	pool := &r.view.graph.readers
	r.arena.nodes.Reset()
	r.arena.readings.Reset()
	r.arena.priorLists.Reset()
	r.arena.facts.reset()
	*r = Reader{
		nodes: emptied(r.nodes), readings: emptied(r.readings), queries: emptied(r.queries), priorLists: emptied(r.priorLists),
		readParts: r.readParts[:0], latestAsOfLoads: r.latestAsOfLoads[:0], arena: r.arena,
	}
	pool.Put(r)
}

// emptied returns a slice with no items and the same capacity, which keeps none of the old items alive.
func emptied[T any](items []*T) []*T {
	clear(items)
	return items[:0]
}

// Schema returns the view's schema.
func (r *Reader) Schema() *schema.Schema { return r.schema }

// Now returns the reader's time.
func (r *Reader) Now() value.Instant { return r.now }

// Err returns the first failure of the store, the budget or the context. No reading can be trusted after one.
func (r *Reader) Err() error { return r.err }

// unitsPerNode is about what a node in a list costs to read, in the units of package budget.
const unitsPerNode = 3

// Spend counts work against the budget of the reader's context, and reports whether the work may go on.
// The zero Reader has no budget. It serves expressions that read no graph, such as those that convert an export's rows.
func (r *Reader) Spend(units int) bool {
	const reportEvery = 128
	r.unreportedWork += units
	if r.unreportedWork >= reportEvery && r.err == nil && r.ctx != nil {
		r.err = budget.Spend(r.ctx, r.unreportedWork)
		r.unreportedWork = 0
	}
	return r.err == nil
}
