package history

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/precept-graph/precept/graph/internal/cache"
	"github.com/precept-graph/precept/graph/internal/totals"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// A Query says which earlier decisions a [List] has, and as of when.
type Query struct {
	Kind     Kind
	Node     value.Ref
	Action   string // or [AnyAction]
	Field    string // for [FieldChanges]; with Node, it is as in a ChangedField
	Window   Window
	Excluded []uint64 // the revisions of decisions to leave out

	LastDurable uint64         // the last durable revision that the view sees
	Uncommitted []*Uncommitted // the entries after it that the view sees
	// UseLiveCache lets a replay read [Index.Live]. One that tries out another schema must not: its totals would stay there.
	UseLiveCache bool
}

// A List is the answer to a [Query]. Its length and its sums take logarithmic time, and only [List.All] loops over it.
// To make one, call [List.Init], then [List.Load], and then [List.Finish].
type List struct {
	query  Query
	filter filter

	latePermits bool         // it is supposed that permits were used as late as they could be
	refused     []uint64     // the revisions of the observed ALLOWs that are supposed to have been refused
	uncertainty *Uncertainty // where it notes what a supposition could change

	needsDecisions bool // totals that are folded will not do

	history *historyCache
	totals  *decisionTotals
	// Its durable decisions are among the rows from first up to end. Those from surelyInWindow on need no look at their time.
	first, surelyInWindow, end int

	uncommitted        []*Decision          // as they were made
	uncommittedUpdates map[uint64][]*update // by the revision of their ALLOW
	extra              []*Decision          // those that are in the window only by their permits, and those from [List.Add]
	length             int
}

// Query returns what the list answers.
func (l *List) Query() *Query { return &l.query }

// Key returns the part of the graph that the list depends on.
func (l *List) Key() cache.Key {
	if l.query.Kind == FieldChanges {
		return cache.Key{Kind: cache.Changes, Target: string(l.query.Node), Name: l.query.Field}
	} else if l.query.Kind == AllAttempts || l.query.Action == AnyAction {
		return cache.Key{Kind: cache.Attempts, Target: string(l.query.Node)}
	}
	return cache.Key{Kind: cache.Allows, Target: string(l.query.Node), Name: l.query.Action}
}

// Load finds the decisions on the list's node. After an error, [List.SetEmpty] makes the list usable.
func (l *List) Load(ctx context.Context, x *Index) (err error) {
	if x.Live != nil && l.query.UseLiveCache {
		l.history = x.Live.peekComplete(l.Key())
	}
	window := l.query.Window
	if x.FutureDecisions {
		window = Window{Start: value.Always}
	}
	l.loadUncommitted()
	if l.history == nil {
		l.history = x.historyOf(l.Key(), func(copied *historyCache) bool { return copied.serves(l, window) })
	}
	l.totals, err = l.history.read(ctx, l, window)
	return err
}

// LoadDecisions must come before [List.All] on a list that is finished. After an error, [List.SetEmpty] makes the list usable.
func (l *List) LoadDecisions(ctx context.Context) error {
	l.needsDecisions = true
	if l.totals.folded == nil {
		return nil
	}
	l.leaveCopy()
	return l.reload(ctx)
}

// LoadMeasure is the same for [List.Subtotals].
func (l *List) LoadMeasure(ctx context.Context, m Measure) error {
	if !l.takesFolded(nil) {
		return nil
	}
	for {
		if f := l.totals.folded; f != nil && slices.Contains(f.measures, m) {
			return nil
		} else if f != nil {
			l.leaveCopy()
		}
		l.history.mu.Lock()
		l.history.sumBy(m)
		l.history.unlock()
		if l.totals.folded == nil {
			return nil
		} else if err := l.reload(ctx); err != nil {
			return err
		}
	}
}

// leaveCopy goes from a copy of a packed history to the cached one, so that what the list must now fetch is kept.
func (l *List) leaveCopy() {
	if l.history.item == nil {
		l.history = l.history.index.historyOf(l.Key(), func(*historyCache) bool { return false })
	}
}

// reload reads a list with no window again, which gives the same decisions in other totals.
func (l *List) reload(ctx context.Context) (err error) {
	if l.totals, err = l.history.read(ctx, l, l.query.Window); err != nil {
		return err
	}
	l.history.mu.Lock()
	defer l.history.unlock()
	l.end, _ = l.totals.find(l.query.LastDurable + 1)
	return nil
}

// SetEmpty takes the place of [List.Load] for a reader whose store has failed.
func (l *List) SetEmpty() {
	l.totals = &decisionTotals{}
	l.history = &historyCache{totals: l.totals}
	l.first, l.surelyInWindow, l.end = 0, 0, 0
}

func (l *List) loadUncommitted() {
	for _, u := range l.query.Uncommitted {
		if !u.isIn(&l.query) {
			continue
		}
		if u.event == (event{}) {
			u.event = newEvent(u.Entry)
		}
		if u.event.decision != nil {
			l.uncommitted = append(l.uncommitted, u.event.decision)
			continue
		}
		if l.uncommittedUpdates == nil {
			l.uncommittedUpdates = map[uint64][]*update{}
		}
		allow := u.event.update.allow
		l.uncommittedUpdates[allow] = append(l.uncommittedUpdates[allow], u.event.update)
	}
}

// ForNode returns a list like this one on another node. It has yet to be loaded.
func (l *List) ForNode(node value.Ref) *List {
	other := &List{query: l.query, filter: l.filter, latePermits: l.latePermits, refused: l.refused, uncertainty: l.uncertainty, needsDecisions: true}
	other.query.Node = node
	return other
}

// Find returns the durable decision at a revision as the list has it, or nil.
func (l *List) Find(revision uint64) *Decision {
	l.history.mu.Lock()
	defer l.history.unlock()
	if i, found := l.totals.find(revision); found {
		return l.rowInView(i)
	}
	return nil
}

// Add adds a decision that belongs in the list, but is not linked to its node. Call it before [List.Finish].
func (l *List) Add(d *Decision) { l.extra = append(l.extra, d) }

func (l *List) rowInView(i int) *Decision { return l.inView(l.totals.rows[i].Decision) }

// inView returns a decision as the list's view and supposition have it, or nil where the list lacks it.
func (l *List) inView(d *Decision) *Decision {
	window := l.query.Window
	beforeWindow := d.Time < window.Start
	if beforeWindow && (!window.MayHaveLatePermits || d.permitExpires < window.Start) || slices.Contains(l.query.Excluded, d.id.Revision) {
		return nil
	}
	for d.later != nil && d.later.revision > l.query.LastDurable {
		d = d.later.before
	}
	for _, u := range l.uncommittedUpdates[d.id.Revision] {
		d = d.after(u)
	}
	if slices.Contains(l.refused, d.id.Revision) && d.OnlyObserved() {
		d = d.asRefused()
	}
	if d = l.filter.apply(d); d == nil || !beforeWindow {
		return d
	} else if d.LatestStart() < window.Start {
		return nil
	}
	l.uncertainty.LatePermit = true
	if !l.latePermits {
		return nil
	}
	return d
}

// Finish counts the list. It returns the text for a trace: the count, and the last few ids.
func (l *List) Finish() string {
	l.history.mu.Lock()
	defer l.history.unlock()
	l.history.wasCounted = true
	l.end, _ = l.totals.find(l.query.LastDurable + 1)
	first, surelyInWindow := l.totals.findTime(l.query.Window.Start)
	l.first, l.surelyInWindow = min(first, l.end), min(surelyInWindow, l.end)
	l.addLatePermits()
	if l.query.Kind != AllAttempts { // observing changes only an attempt's verdict, which takes a loop to read
		l.noteObserved()
	}
	toRecheck := l.rowsToRecheck()
	if l.length = l.sum(make(totals.Sum, 0, 1), Measure{}, toRecheck).Count(); l.length == 0 {
		return "none"
	}

	text := append(strconv.AppendInt(make([]byte, 0, 96), int64(l.length), 10), ':')
	if l.length > idsInTrace {
		text = append(text, " …"...)
	}
	ids := make([]record.ID, idsInTrace)[:min(idsInTrace, l.length-len(l.extra))]
	l.fillLastIDs(ids, toRecheck)
	if len(l.extra) > 0 {
		for _, d := range l.extra {
			ids = append(ids, d.id)
		}
		slices.SortFunc(ids, func(a, b record.ID) int { return cmp.Compare(a.Revision, b.Revision) })
	}
	for _, id := range ids[max(0, len(ids)-idsInTrace):] {
		text = id.Append(append(text, ' '))
	}
	return string(text)
}

// rowsToRecheck returns, in order, the rows of the list for which the running totals may be wrong.
// The totals have the latest state of every decision, whatever its time; the list's view may have another.
func (l *List) rowsToRecheck() (rows []int) {
	addIf := func(i int, differs bool) {
		if differs && l.first <= i && i < l.end {
			rows = append(rows, i)
		}
	}
	for i := l.first; i < l.surelyInWindow; i++ {
		addIf(i, l.totals.rows[i].Time < l.query.Window.Start)
	}
	for _, u := range l.totals.updatesAfter(l.query.LastDurable) {
		addIf(u.row, true)
	}
	for _, revision := range l.query.Excluded {
		addIf(l.totals.find(revision))
	}
	for _, revision := range l.refused {
		addIf(l.totals.find(revision))
	}
	for revision := range l.uncommittedUpdates {
		addIf(l.totals.find(revision))
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// sum adds a measure of each of the list's decisions to s.
func (l *List) sum(s totals.Sum, m Measure, toRecheck []int) totals.Sum {
	key := columnKey{l.filter, m}
	if f := l.totals.folded; f != nil {
		s = f.addTo(s, m)
	}
	if l.first < l.end {
		c := l.totals.column(key)
		s = c.Sum(s, l.first, l.end)
		for _, i := range toRecheck {
			s = s.Minus(c.At(i)).Plus(key.termOf(l.rowInView(i), (*Decision).argsOnce))
		}
	}
	for _, d := range l.uncommitted {
		s = s.Plus(key.termOf(l.inView(d), (*Decision).Args))
	}
	for _, d := range l.extra {
		s = s.Plus(key.termOf(d, (*Decision).argsOnce))
	}
	return s
}

// fillLastIDs fills ids with those of the list's last decisions, apart from its extra ones. There must be that many.
func (l *List) fillLastIDs(ids []record.ID, toRecheck []int) {
	n := len(ids)
	for _, d := range slices.Backward(l.uncommitted) {
		if n > 0 && l.inView(d) != nil {
			n--
			ids[n] = d.id
		}
	}
	for i := l.end; n > 0 && i > 0; {
		// Go back to the next row that the column counts, or may be wrong about.
		i = l.totals.column(columnKey{filter: l.filter}).LastBefore(i)
		if last := len(toRecheck) - 1; last >= 0 && toRecheck[last] >= i {
			i, toRecheck = toRecheck[last], toRecheck[:last]
			if l.rowInView(i) == nil {
				continue
			}
		} else if i < 0 {
			break
		}
		n--
		ids[n] = l.totals.rows[i].id
	}
	if n > 0 {
		copy(ids, l.totals.folded.lastIDs[idsInTrace-n:])
	}
}

// Len returns the number of decisions.
func (l *List) Len() int { return l.length }

// Subtotals returns a few values that add up, in any order, to the sum of a measure over the list.
// It reports false where that takes a loop: one of the decisions has no such amount, or one with too many digits for 64 bits.
func (l *List) Subtotals(m Measure) ([]any, bool) {
	if l.length == 0 {
		return nil, true
	}
	l.history.mu.Lock()
	defer l.history.unlock()
	return l.sum(make(totals.Sum, 0, 4), m, l.rowsToRecheck()).Subtotals()
}

// All returns each [*Decision], in the order of the log.
func (l *List) All() []any {
	l.history.mu.Lock()
	defer l.history.unlock()
	l.totals.chargeParsedArgs(l.end)
	l.history.keepsDecisions = true
	all := make([]any, 0, l.length)
	for _, d := range l.decisions() {
		all = append(all, d)
	}
	if l.query.Kind == AllAttempts {
		l.noteObserved()
	}
	return all
}

// Decisions is [List.All] for a list with no window, which need not be finished.
func (l *List) Decisions() []*Decision {
	l.history.mu.Lock()
	defer l.history.unlock()
	l.end, _ = l.totals.find(l.query.LastDurable + 1)
	return l.decisions()
}

func (l *List) decisions() []*Decision {
	all := make([]*Decision, 0, l.length)
	add := func(d *Decision) {
		if d != nil {
			all = append(all, d)
		}
	}
	for i := l.first; i < l.end; i++ {
		add(l.rowInView(i))
	}
	for _, d := range l.uncommitted {
		add(l.inView(d))
	}
	for _, d := range l.extra {
		add(d)
	}
	if len(l.extra) > 0 {
		slices.SortFunc(all, func(a, b *Decision) int { return cmp.Compare(a.id.Revision, b.id.Revision) })
	}
	return all
}
