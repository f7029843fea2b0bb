package graph

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/precept-graph/precept/graph/internal/totals"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// PriorList is a list of earlier decisions as one reader sees it. Its length and
// its totals take logarithmic time, and only [PriorList.All] goes over it.
type PriorList struct {
	Reading *Reading

	reader *Reader
	node   value.Ref
	selector
	stretch
	late    bool       // a decision is in the window if its permit may have run there
	refused []uint64   // the revisions of observed ALLOWs that are taken as refused
	given   *PriorList // the list with its observed ALLOWs, where it takes them all as refused
	upTo    uint64     // the last durable revision that the view sees
	leftOut []uint64
	pending []*Prior                 // the decisions after upTo, as they were made
	settled map[uint64][]*settlement // the settlements after upTo, by decision
	length  int

	tally *tally
	roll  *roll
	// The list's durable decisions are among the roll's from first up to end.
	// Those from sure on are known to be in the window.
	first, sure, end int
	// Its other decisions, as they are seen: those that are only in
	// the window by their permits, and those that were not linked to its node.
	others []*Prior
}

// ExcludeDecisions hides the decisions at some revisions from the lists that the reader has not yet read.
func (r *Reader) ExcludeDecisions(revisions ...uint64) { r.leftOut = append(r.leftOut, revisions...) }

// ShortestWindow returns the shortest window within which the reader has counted ALLOWs, or zero.
func (r *Reader) ShortestWindow() time.Duration { return r.window }

// KeepingShortestWindow makes readings that are recorded like any other, and do not bear on [Reader.ShortestWindow].
func (r *Reader) KeepingShortestWindow(read func()) {
	window := r.window
	read()
	r.window = window
}

// Priors reads the decisions on an action that are linked to a node, or that its linker would link
// there. A window above zero leaves out those that are older than that. One dated after the
// reader's time counts, so no clock can hide it.
func (r *Reader) Priors(listing HistoryKind, node value.Ref, action string, window time.Duration, linkers ...Linker) *PriorList {
	within, edge := "", value.Always
	if window > 0 {
		within, edge = ", "+window.String(), r.now.Add(-window)
	}
	if window > 0 && listing == CountedAllows && (r.window == 0 || window < r.window) {
		r.window = window
	}
	query := string(listing) + "(" + string(node) + ", " + action + within + ")"
	if i := slices.IndexFunc(r.lists, func(l *PriorList) bool { return l.Reading.query == query }); i >= 0 {
		return r.lists[i]
	}
	l := r.listSlab.New()
	l.reader, l.node, l.upTo, l.leftOut = r, node, r.view.decided(), r.leftOut
	l.selector = selector{listing: listing, action: action}
	l.stretch = stretch{edge: edge, window: max(window, 0), permits: window > 0 && listing != AllAttempts && r.Evaluator() >= 4}
	l.Reading = r.ask(query)
	if r.asked(query) != nil {
		r.lists = append(r.lists, l)
	}
	l.suppose(r.supposing)
	if l.enforced {
		l.given = l.asGiven(linkers)
	}
	l.open()
	l.relink(linkers)
	l.Reading.result = l.survey()
	return l
}

// open finds the roll of the list's node, and the entries that are not yet durable.
func (l *PriorList) open() {
	r, k, wanted := l.reader, l.key(l.node), l.stretch
	l.tally, r.stripes = r.tally(k), append(r.stripes, r.view.graph.touched.stripe(k))
	if r.view.graph.anyTimes {
		wanted = stretch{edge: value.Always}
	}
	if r.err == nil {
		l.roll, r.err = l.tally.read(r.ctx, l.upTo, wanted)
	}
	if r.err != nil {
		l.roll = &roll{}
	}
	l.takePending(r.view, l.node)
}

func (l *PriorList) takePending(v View, node value.Ref) {
	for _, p := range v.pending {
		nodes, action, _ := subjectOf(p.entry)
		if p.entry.GetRevision() > v.revision || l.action != AnyAction && l.action != action || !slices.Contains(nodes, string(node)) {
			continue
		}
		if p.event == (event{}) {
			p.event = newEvent(p.entry)
		}
		if p.prior != nil {
			l.pending = append(l.pending, p.prior)
			continue
		}
		if l.settled == nil {
			l.settled = map[uint64][]*settlement{}
		}
		l.settled[p.settlement.decision] = append(l.settled[p.settlement.decision], p.settlement)
	}
}

// seen returns a decision as the view has it, or nil where the list lacks it.
func (l *PriorList) seen(p *Prior) *Prior {
	old := p.Time < l.edge
	if old && (!l.permits || p.expires < l.edge) || slices.Contains(l.leftOut, p.id.Revision) {
		return nil
	}
	for p.outcome != nil && p.outcome.since > l.upTo {
		p = p.outcome.earlier
	}
	for _, s := range l.settled[p.id.Revision] {
		p = p.after(s)
	}
	if slices.Contains(l.refused, p.id.Revision) && p.onlyObserved() {
		p = p.ifEnforced()
	}
	if p = l.pick(p); p == nil || !old {
		return p
	}
	if p.ranBy() < l.edge {
		return nil
	}
	l.reader.doubts.late = true
	if !l.late {
		return nil
	}
	return p
}

// survey finds the list's place in the roll, counts it, and returns it in brief.
func (l *PriorList) survey() string {
	l.tally.mu.Lock()
	defer l.tally.unlock()
	l.end, _ = l.roll.find(l.upTo + 1)
	first, sure := l.roll.around(l.edge)
	l.first, l.sure = min(first, l.end), min(sure, l.end)
	l.takeLate()
	if l.listing != AllAttempts { // observing changes only the verdict of an attempt, which is read once the list is gone over
		l.noteObserved()
	}
	exceptions := l.exceptions()
	if l.length = l.sum(make(totals.Sum, 0, 1), Measure{}, exceptions).Count(); l.length == 0 {
		return "none"
	}
	const shown = 3
	text := append(strconv.AppendInt(make([]byte, 0, 96), int64(l.length), 10), ':')
	if l.length > shown {
		text = append(text, " …"...)
	}
	ids := make([]record.ID, shown)[:min(shown, l.length-len(l.others))]
	l.last(ids, exceptions)
	if len(l.others) > 0 {
		for _, p := range l.others {
			ids = append(ids, p.id)
		}
		slices.SortFunc(ids, func(a, b record.ID) int { return cmp.Compare(a.Revision, b.Revision) })
	}
	for _, id := range ids[max(0, len(ids)-shown):] {
		text = id.Append(append(text, ' '))
	}
	return string(text)
}

// exceptions returns, in order, the positions from first to end at which the
// view may differ from the roll's columns, which have the latest of every decision, whatever its time.
func (l *PriorList) exceptions() (positions []int) {
	note := func(i int, found bool) {
		if found && l.first <= i && i < l.end {
			positions = append(positions, i)
		}
	}
	for i := l.first; i < l.sure; i++ {
		note(i, l.roll.rows[i].Time < l.edge)
	}
	for _, c := range l.roll.changedAfter(l.upTo) {
		note(c.position, true)
	}
	for _, revision := range l.leftOut {
		note(l.roll.find(revision))
	}
	for _, revision := range l.refused {
		note(l.roll.find(revision))
	}
	for revision := range l.settled {
		note(l.roll.find(revision))
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// sum adds a measure of each of the list's decisions to s.
func (l *PriorList) sum(s totals.Sum, m Measure, exceptions []int) totals.Sum {
	h := heading{l.selector, m}
	if l.first < l.end {
		c := l.roll.column(h)
		s = c.Sum(s, l.first, l.end)
		for _, i := range exceptions {
			s = s.Minus(c.At(i)).Plus(h.term(l.seen(l.roll.rows[i].Prior), (*Prior).peekArgs))
		}
	}
	for _, p := range l.pending {
		s = s.Plus(h.term(l.seen(p), (*Prior).Args))
	}
	for _, p := range l.others {
		s = s.Plus(h.term(p, (*Prior).peekArgs))
	}
	return s
}

// last fills ids with those of the list's last decisions, its others apart. There must be that many.
func (l *PriorList) last(ids []record.ID, exceptions []int) {
	n := len(ids)
	for _, p := range slices.Backward(l.pending) {
		if n > 0 && l.seen(p) != nil {
			n--
			ids[n] = p.id
		}
	}
	if n == 0 {
		return
	}
	counts := l.roll.column(heading{selector: l.selector})
	for i := l.end; n > 0; {
		// Skip to the next that the column has, or may be wrong about.
		i = counts.Before(i)
		if k := len(exceptions) - 1; k >= 0 && exceptions[k] >= i {
			i, exceptions = exceptions[k], exceptions[:k]
			if l.seen(l.roll.rows[i].Prior) == nil {
				continue
			}
		}
		n--
		ids[n] = l.roll.rows[i].id
	}
}

// Len returns the number of decisions.
func (l *PriorList) Len() int { return l.length }

// Subtotals returns a few values that add up, in any order, to the sum of a
// measure over the list. It reports false where the list must be gone over:
// one of its decisions has no such amount, or a very long one.
func (l *PriorList) Subtotals(m Measure) ([]any, bool) {
	if l.length == 0 {
		return nil, true
	}
	l.tally.mu.Lock()
	defer l.tally.unlock()
	return l.sum(make(totals.Sum, 0, 4), m, l.exceptions()).Subtotals()
}

// All returns each [*Prior] in the order of the log, and keeps them as the reading's value.
func (l *PriorList) All() []any {
	if all, made := l.Reading.Value.([]any); made {
		return all
	} else if l.given != nil && l.listing == AllAttempts {
		l.given.All() // which tells the reader of the observed ones
	}
	l.tally.mu.Lock()
	defer l.tally.unlock()
	l.roll.spreadTo(l.end)
	all := make([]any, 0, l.length)
	take := func(p *Prior) {
		if p = l.seen(p); p != nil {
			all = append(all, p)
		}
	}
	for _, row := range l.roll.rows[l.first:l.end] {
		take(row.Prior)
	}
	for _, p := range l.pending {
		take(p)
	}
	if len(l.others) > 0 {
		for _, p := range l.others {
			all = append(all, p)
		}
		slices.SortFunc(all, func(a, b any) int { return cmp.Compare(a.(*Prior).id.Revision, b.(*Prior).id.Revision) })
	}
	if l.listing == AllAttempts {
		l.noteObserved()
	}
	l.Reading.Value = all
	return all
}
