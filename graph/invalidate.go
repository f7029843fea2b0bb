package graph

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A small load lists what it touches in its entry, and the committer removes that from the cache. A large one lists it in
// pages in the store, which would take the committer too long. Readers work through those afterwards, a page at a
// time. Until the last is done, nobody takes facts from the cache or adds any, so nothing outdated is ever read.

// largeLoads are those that are in the log, and whose touched parts may still be in the cache.
type largeLoads struct {
	store   store.Store // unmetered, since a page is no part of what a reader asked for
	working sync.Mutex  // held by whoever is on a page
	any     atomic.Bool // whether there are some; it changes under the cache's lock
	left    []pagesLeft // oldest first; the cache's lock guards it
}

// pagesLeft says that a load's first pages, up to count, are still to be done.
type pagesLeft struct {
	load  []byte
	count uint32
}

// maxLargeLoads is how many may wait, in a process that has no readers. Past that, all facts are removed instead.
const maxLargeLoads = 256

func isChangedByLoads(k cache.Kind) bool { return k == cache.Facts || k == cache.ReverseIndex }

// mayBeOutdated reports whether the cache must not be used for a part just now. The caller holds its lock.
func (g *Graph) mayBeOutdated(k cache.Key) bool {
	return len(g.largeLoads.left) > 0 && isChangedByLoads(k.Kind)
}

// invalidate takes in a load that has just been committed. The caller holds the cache's lock.
func (g *Graph) invalidate(l *storedv1.Load) {
	isStarting := g.head.Load().revision == 0 // so it has cached nothing that is worth keeping
	switch {
	case !l.GetTouchesTooManyToList():
		g.removeTouched(l.GetTouched())
	case l.GetTouchedPages() == 0 || isStarting || len(g.largeLoads.left) == maxLargeLoads:
		g.removeAllFacts()
	default:
		g.largeLoads.set(append(g.largeLoads.left, pagesLeft{l.GetId(), l.GetTouchedPages()}))
	}
}

func (l *largeLoads) set(left []pagesLeft) {
	l.left = left
	l.any.Store(len(left) > 0)
}

func (g *Graph) removeTouched(touched []*storedv1.Touch) {
	for _, t := range touched {
		g.cache.RemoveKey(touchedKey(t))
	}
}

func (g *Graph) removeAllFacts() {
	g.cache.RemoveKinds(isChangedByLoads)
	g.largeLoads.set(nil)
}

// helpInvalidate does one page, unless there is none or another reader is on one.
func (g *Graph) helpInvalidate(ctx context.Context) {
	if g.largeLoads.any.Load() && g.largeLoads.working.TryLock() {
		defer g.largeLoads.working.Unlock()
		g.invalidatePage(ctx)
	}
}

// FinishInvalidating removes from the cache what large loads have changed, so that readers need not.
// It calls rest after each page. If the store fails, it leaves the remaining pages to the readers.
func (g *Graph) FinishInvalidating(ctx context.Context, rest func()) {
	if !g.largeLoads.any.Load() {
		return
	}
	g.largeLoads.working.Lock()
	defer g.largeLoads.working.Unlock()
	for g.invalidatePage(ctx) {
		rest()
	}
}

// invalidatePage does one page, and reports whether it did. A page that is gone or damaged could have listed anything.
func (g *Graph) invalidatePage(ctx context.Context) bool {
	loads := &g.largeLoads
	g.cache.Lock()
	left := loads.left
	g.cache.Unlock()
	if len(left) == 0 {
		return false
	}
	oldest := &left[0] // only the holder of the working lock changes it
	recs, err := loads.store.Get(ctx, []string{record.TouchedKey(oldest.load, oldest.count-1)})
	if err != nil {
		return false
	}
	var page storedv1.TouchedPage
	isWhole := len(recs) == 1 && record.Decode(recs[0], &page) == nil

	g.cache.Lock()
	defer g.cache.Unlock()
	switch {
	case len(loads.left) == 0 || string(loads.left[0].load) != string(oldest.load): // all facts were removed meanwhile
	case !isWhole:
		g.removeAllFacts()
	default:
		g.removeTouched(page.GetTouched())
		loads.left[0].count--
		if loads.left[0].count == 0 {
			loads.set(loads.left[1:])
		}
	}
	return true
}
