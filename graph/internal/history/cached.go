package history

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

const (
	historyCacheSize = 280 // bytes, while it is empty
	// margin is how far before a window's start a history is kept, since readers come a little out of order.
	margin = 2 * time.Second
	// minToTrim is the number of events below which a history keeps them all.
	minToTrim = 16
)

// A historyCache is the events of one key, from some revision up to the head of the log.
//
// It starts empty, at the head, and is fetched backwards as far as readers ask. So an entry is
// either handed to it by the committer, or was durable before it began, and no fetch can miss one.
//
// The committer only fills the inbox, and so never waits for a reader's work. A history
// that has been evicted still serves the views of those who hold it.
type historyCache struct {
	index *Index
	item  *cache.Item // nil for a copy of a packed history, which one list has to itself
	inbox []event     // newer than events; the cache's lock guards it
	reads int         // since it was last looked at for packing; likewise

	mu        sync.Mutex    // taken before the cache's
	fetchDone chan struct{} // nil except during a fetch, at whose end it is closed
	events    []event
	totals    *decisionTotals // of the events
	upTo      uint64          // the revision up to which it has taken in its inbox
	reach

	longestWindow     time.Duration // that it was read with
	readWithoutWindow bool
	trimAt            int // the number of events at which to look for ones that no window needs

	keepsDecisions bool      // it may not fold them; see folded.go
	wasCounted     bool      // a list was finished on it, and so has had its chance to name a measure
	measures       []Measure // that it is summed by

	unreportedSize int // bytes that the cache has not been told of
}

// A reach says how far back a history's events go.
type reach struct {
	after       uint64        // it has every event with a later revision
	decidedFrom value.Instant // it has every decision that is dated at this time or later
	permitsFrom value.Instant // and every one whose permit may be used at this time or later
}

// leaveOut shortens the reach by its oldest events, of which there must be some.
func (r *reach) leaveOut(oldest []event) {
	for _, v := range oldest {
		r.permitsFrom = max(r.permitsFrom, v.countsUntil()+1)
	}
	last := oldest[len(oldest)-1]
	r.after, r.decidedFrom = last.revision, last.time+1
}

// unlock releases the history, and tells the cache how much it has grown.
func (h *historyCache) unlock() {
	defer h.mu.Unlock()
	h.unreportedSize += h.totals.size - h.totals.reportedSize
	h.totals.reportedSize = h.totals.size
	if h.unreportedSize == 0 {
		return
	}
	h.index.Cache.Lock()
	defer h.index.Cache.Unlock()
	h.index.Cache.Grow(h.item, h.unreportedSize)
	h.unreportedSize = 0
}

// A Window is the stretch of time whose decisions a list has.
type Window struct {
	Start              value.Instant // [value.Always] where all are wanted
	Length             time.Duration // zero where all are wanted
	MayHaveLatePermits bool          // also look at earlier decisions whose permits may be used in it; they count only if supposed late
}

// covers reports whether the history reaches back far enough.
func (h *historyCache) covers(w Window) bool {
	return w.Start >= h.decidedFrom && (!w.MayHaveLatePermits || w.Start >= h.permitsFrom)
}

// serves reports whether a list can be read from the history as it is. The history must have no events.
func (h *historyCache) serves(l *List, w Window) bool {
	if folded := h.totals.folded; folded != nil {
		return l.takesFolded(folded)
	}
	return h.covers(w)
}

// read returns totals that have a window's decisions, as far as a list's view goes.
func (h *historyCache) read(ctx context.Context, l *List, w Window) (*decisionTotals, error) {
	for {
		if totals := h.readCached(l, w); totals != nil {
			return totals, nil
		}
		if err := h.fetchOlder(ctx, w); err != nil {
			return nil, err
		}
	}
}

// readCached is [historyCache.read] without the store. It returns nil where that is needed.
func (h *historyCache) readCached(l *List, w Window) *decisionTotals {
	h.mu.Lock()
	defer h.unlock()
	h.longestWindow = max(h.longestWindow, w.Length)
	h.readWithoutWindow = h.readWithoutWindow || w.Length == 0
	revision := l.query.LastDurable
	h.keepsDecisions = h.keepsDecisions || !l.takesFolded(nil)
	if h.upTo < revision && (h.covers(w) || h.totals.folded != nil) {
		h.takeInbox(revision)
		h.trim(w.Start)
	}
	if !l.takesFolded(h.totals.folded) {
		h.keepsDecisions = true
		h.unfold()
	}
	if !h.covers(w) && h.totals.folded == nil {
		return nil
	}
	return h.totals
}

// takeInbox adds the events that the committer has handed over. revision is that of the reader at hand.
func (h *historyCache) takeInbox(revision uint64) {
	h.index.Cache.Lock()
	inbox, latest := h.inbox, h.index.latest
	h.inbox, h.upTo = nil, h.index.Revision
	h.index.Cache.Unlock()

	if h.totals.folded.isChangedByAny(inbox) {
		h.keepsDecisions = true
		h.unfold()
	}
	if len(h.events) == 0 {
		h.events = inbox
	} else {
		h.events = append(h.events, inbox...)
	}
	if h.fold(revision, latest) {
		return
	}
	for _, v := range inbox {
		h.totals.add(v)
	}
}

// trim drops the events that every window has slid past, once they are the
// greater part. Otherwise one busy agent's history would come to fill the cache.
func (h *historyCache) trim(windowStart value.Instant) {
	if h.readWithoutWindow || len(h.events) < max(h.trimAt, minToTrim) {
		return
	}
	keepFrom := min(windowStart, h.events[len(h.events)-1].time.Add(-h.longestWindow)).Add(-margin)
	if first := slices.IndexFunc(h.events, func(v event) bool { return v.countsUntil() >= keepFrom }); first > len(h.events)/2 {
		h.dropOldest(first, nil)
	}
	h.trimAt = 2 * len(h.events)
}

// dropOldest drops the first n events. folded, which may be nil, has the totals of those and of all before them.
func (h *historyCache) dropOldest(n int, folded *foldedAllows) {
	for _, v := range h.events[:n] {
		h.unreportedSize -= v.size()
	}
	h.leaveOut(h.events[:n])
	h.rebuild(append([]event(nil), h.events[n:]...), folded)
}

// rebuild makes new totals. The old ones stay as they are, for the lists that were read from them.
func (h *historyCache) rebuild(events []event, folded *foldedAllows) {
	old := h.totals
	h.unreportedSize -= old.reportedSize
	h.events, h.totals = events, &decisionTotals{folded: folded, rows: make([]row, 0, len(events)), size: folded.size()}
	for _, v := range events {
		h.totals.add(v)
	}
	if old.parsedRows > 0 { // their arguments stay parsed
		end, _ := h.totals.find(old.rows[old.parsedRows-1].id.Revision + 1)
		h.totals.chargeParsedArgs(end)
	}
}

// fetchOlder fetches back to the start of a window, or else waits for the fetch that is under way.
// Meanwhile the history serves those for whom it reaches back far enough.
func (h *historyCache) fetchOlder(ctx context.Context, w Window) error {
	h.mu.Lock()
	after, cached, covered, otherFetch := h.after, len(h.events), h.covers(w) || h.totals.folded != nil, h.fetchDone
	if !covered && otherFetch == nil {
		h.fetchDone = make(chan struct{})
		defer h.endFetch()
	}
	h.mu.Unlock()
	start := w.Start
	switch {
	case covered:
		return nil
	case otherFetch != nil:
		select {
		case <-otherFetch:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	case start != value.Always && w.MayHaveLatePermits:
		start = start.Add(-margin - record.MaxPermitTTL)
	case start != value.Always:
		start = start.Add(-margin)
	}

	var older []event
	var tooOld *record.Entry // the newest that is not fetched
	for e, err := range h.entriesBackFrom(ctx, after) {
		if err != nil {
			return err
		}
		// No decision is dated after its entry, and entries' times never decrease. Each fetch rebuilds the
		// totals, so it adds at least half as many events as are cached, as a growing slice does.
		if value.Instant(e.GetTime()) < start && len(older) >= cached/2 {
			tooOld = e
			break
		} else if ChangesHistory(e) {
			older = append(older, newEvent(e))
		}
	}
	slices.Reverse(older)

	h.mu.Lock()
	defer h.unlock()
	if h.after == after { // else it was trimmed meanwhile, which would leave a gap
		h.prepend(older, tooOld)
	}
	return nil
}

// prepend adds the events that come straight before the cached ones. tooOld is the entry before them, or nil.
func (h *historyCache) prepend(older []event, tooOld *record.Entry) {
	h.after, h.decidedFrom, h.permitsFrom = 0, value.Always, value.Always
	if tooOld != nil {
		at := value.Instant(tooOld.GetTime())
		h.after, h.decidedFrom, h.permitsFrom = tooOld.GetRevision(), at+1, at.Add(record.MaxPermitTTL)+1
	}
	for _, v := range older {
		h.unreportedSize += v.size()
	}
	if len(older) > 0 {
		h.rebuild(append(older, h.events...), nil)
	}
	h.trimAt = 2 * len(h.events)
}

func (h *historyCache) endFetch() {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.fetchDone)
	h.fetchDone = nil
}

// entriesBackFrom yields the key's entries, without their traces, from a revision back to the first.
func (h *historyCache) entriesBackFrom(ctx context.Context, revision uint64) iter.Seq2[*record.Entry, error] {
	link, orders := record.LinkAbout, store.Range{} // the store's index of all decisions on a node
	target := record.NodeTarget(h.item.Target)
	switch h.item.Kind {
	case cache.Allows: // of the ALLOWs that count against its caps, by action
		link, orders = record.LinkCounts, record.OrdersWithPrefix(h.item.Name)
	case cache.Changes: // of the ALLOWs that change it, by field
		link, orders = record.LinkChanges, record.OrdersWithPrefix(h.item.Name)
		target = record.ChangesTarget(h.item.Target, h.item.Name)
	default:
	}
	orders.To, orders.Reverse = orders.From+record.Order(revision+1), true
	return record.LinkedSummaries(ctx, h.index.Store, link, target, orders)
}
