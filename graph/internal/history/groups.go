package history

import (
	"cmp"
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/internal/totals"
	"github.com/precept-graph/precept/graph/value"
)

// MaxGroups is the number of groups that a [Weigher] can put decisions in.
const MaxGroups = 6

// lastShown is how many of a group's latest decisions a [GroupTotal] has.
const lastShown = 3

// A Weigher puts a decision in a group, with an amount or a map of amounts, or nil. Group zero is not totalled.
type Weigher func(*Decision) (group int, amount any)

// A GroupTotal is the decisions of one group, added up.
type GroupTotal struct {
	Count int
	Last  []*Decision // the last few, newest first
	sums  map[string]totals.Sum
}

// Subtotals calls visit with a few amounts for each key, which add up as the group's amounts above zero and those below
// zero each do. The key of what is no map is empty. It reports false where an amount has too many digits for that.
func (g *GroupTotal) Subtotals(visit func(key string, amount any)) bool {
	for _, key := range slices.Sorted(maps.Keys(g.sums)) {
		amounts, ok := g.sums[key].Subtotals()
		if !ok {
			return false
		}
		for _, amount := range amounts {
			visit(key, amount)
		}
	}
	return true
}

// add adds an amount or a map of them or, with [totals.Sum.Minus], takes it away.
func (g *GroupTotal) add(amount any, op func(totals.Sum, totals.Term) totals.Sum) {
	if g.sums == nil {
		g.sums = map[string]totals.Sum{}
	}
	if m, isMap := amount.(*value.Map); isMap {
		for i, key := range m.Keys {
			g.sums[value.Text(key)] = op(g.sums[value.Text(key)], totals.Of(m.Values[i]))
		}
	} else if amount != nil {
		g.sums[""] = op(g.sums[""], totals.Of(amount))
	}
}

// A groupIndex keeps a history's decisions in groups, with each group's totals, for the weigher that was last used.
type groupIndex struct {
	key            any // stands for that weigher
	weights        []weight
	rows           [MaxGroups][]int // of each group, in order
	totals         [MaxGroups]GroupTotal
	updatesApplied int
}

type weight struct {
	group  int
	amount any
}

const weightSize = 32 // bytes, with its row's number

// updatedGroups returns an index that is up to date. Only a new key makes it go over all the rows.
func (t *decisionTotals) updatedGroups(key any, weigh Weigher) *groupIndex {
	if t.groups == nil || t.groups.key != key {
		if t.groups != nil {
			t.size -= weightSize * len(t.groups.weights)
		}
		t.groups = &groupIndex{key: key, updatesApplied: len(t.updates)}
	}
	x := t.groups
	for _, u := range t.updates[x.updatesApplied:] {
		if u.row < len(x.weights) {
			x.reweigh(u.row, t.rows[u.row].Decision, weigh)
		}
	}
	x.updatesApplied = len(t.updates)
	for i := len(x.weights); i < len(t.rows); i++ {
		x.weights = append(x.weights, weight{})
		x.reweigh(i, t.rows[i].Decision, weigh)
		t.size += weightSize
	}
	return x
}

func (x *groupIndex) reweigh(row int, d *Decision, weigh Weigher) {
	if old := x.weights[row]; old.group != 0 {
		at, _ := slices.BinarySearch(x.rows[old.group], row)
		x.rows[old.group] = slices.Delete(x.rows[old.group], at, at+1)
		x.totals[old.group].add(old.amount, totals.Sum.Minus)
	}
	var w weight
	w.group, w.amount = weigh(d)
	x.weights[row] = w
	if w.group != 0 {
		at, _ := slices.BinarySearch(x.rows[w.group], row)
		x.rows[w.group] = slices.Insert(x.rows[w.group], at, row)
		x.totals[w.group].add(w.amount, totals.Sum.Plus)
	}
}

// IsEmpty reports whether a list that was loaded is sure to have no decision.
func (l *List) IsEmpty() bool {
	l.history.mu.Lock()
	defer l.history.unlock()
	return len(l.totals.rows)+len(l.uncommitted)+len(l.extra) == 0
}

// Groups adds up the decisions of a list with no window, group by group. It takes the place of [List.Finish].
// Weighers with equal keys must weigh alike, and its time then does not grow with the list.
func (l *List) Groups(key any, weigh Weigher) (groups [MaxGroups]GroupTotal) {
	l.history.mu.Lock()
	defer l.history.unlock()
	weighListed := func(d *Decision) (int, any) {
		if l.filter.apply(d) == nil {
			return 0, nil
		}
		return weigh(d)
	}
	x := l.totals.updatedGroups(key, weighListed)
	l.end, _ = l.totals.find(l.query.LastDurable + 1)
	toRecheck := l.rowsToRecheck()
	for i := range groups {
		groups[i] = x.totalBefore(i, l.end, toRecheck, l.totals.rows)
	}

	add := func(d *Decision) {
		if group, amount := weighListed(d); group != 0 {
			g := &groups[group]
			g.Count++
			g.add(amount, totals.Sum.Plus)
			at, _ := slices.BinarySearchFunc(g.Last, d, func(a, b *Decision) int { return cmp.Compare(b.id.Revision, a.id.Revision) })
			g.Last = slices.Insert(g.Last, at, d)
			g.Last = g.Last[:min(len(g.Last), lastShown)]
		}
	}
	for _, i := range toRecheck {
		add(l.rowInView(i))
	}
	for _, d := range l.uncommitted {
		add(l.inView(d))
	}
	for _, d := range l.extra {
		add(d)
	}
	return groups
}

// totalBefore returns the total of a group's rows before end, without some of them.
func (x *groupIndex) totalBefore(group, end int, without []int, all []row) GroupTotal {
	rows := x.rows[group]
	if len(rows) == 0 {
		return GroupTotal{}
	}
	total := GroupTotal{Count: len(rows), sums: map[string]totals.Sum{}}
	for key, sum := range x.totals[group].sums {
		total.sums[key] = slices.Clone(sum)
	}
	firstLater, _ := slices.BinarySearch(rows, end)
	for _, i := range slices.Concat(without, rows[firstLater:]) {
		if x.weights[i].group == group {
			total.Count--
			total.add(x.weights[i].amount, totals.Sum.Minus)
		}
	}
	for _, i := range slices.Backward(rows[:firstLater]) {
		if len(total.Last) == lastShown {
			break
		} else if _, isLeftOut := slices.BinarySearch(without, i); !isLeftOut {
			total.Last = append(total.Last, all[i].Decision)
		}
	}
	return total
}

// A memo is what was last worked out from a whole history.
type memo struct {
	key           any
	rows, updates int // how many the history had
	result        any
}

// Memoize returns what compute does. It keeps that for the next list with an equal key and the very same decisions,
// unless it is nil. compute may use the list, and must depend on nothing else but the key.
func (l *List) Memoize(key any, compute func() any) any {
	l.history.mu.Lock()
	t := l.totals
	l.end, _ = t.find(l.query.LastDurable + 1)
	isWhole := l.end == len(t.rows) && len(l.rowsToRecheck())+len(l.uncommitted)+len(l.extra) == 0
	wanted, kept := memo{key: key, rows: len(t.rows), updates: len(t.updates)}, t.memo
	l.history.unlock()
	if isWhole && kept != nil && kept.key == key && kept.rows == wanted.rows && kept.updates == wanted.updates {
		return kept.result
	}
	wanted.result = compute()
	if isWhole && wanted.result != nil {
		l.history.mu.Lock()
		defer l.history.unlock()
		t.memo = &wanted
	}
	return wanted.result
}
