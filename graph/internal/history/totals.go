package history

import (
	"cmp"
	"slices"
	"sort"

	"github.com/precept-graph/precept/graph/internal/totals"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// decisionTotals is a table with a row for each decision of a [historyCache], in the order of the log, and a
// column of running totals for each thing that rules count or sum. Rows never move. The history's lock guards it.
type decisionTotals struct {
	folded    *foldedAllows // the decisions before the rows; may be nil
	rows      []row
	columns   []column
	updates   []rowUpdate // in the order of the log
	groups    *groupIndex // nil until [List.Groups] is called
	memo      *memo       // see [List.Memoize]
	timeIndex *timeIndex  // nil until a window has been read

	observed     []int           // the rows of the ALLOWs that only observing gave, in order
	latestStarts []value.Instant // for each block of rows, the latest time at which a permit in it may be used; may lack the last blocks

	parsedRows         int // how many rows a reader may have parsed the arguments of
	size, reportedSize int // bytes of all but the rows: now, and as the cache has it
}

// A row is a decision as its last update left it. The id is a copy, so that a search follows no pointer.
type row struct {
	*Decision
	id record.ID
}

// A rowUpdate says which row an update changed.
type rowUpdate struct {
	revision uint64
	row      int
}

func (t *decisionTotals) add(v event) {
	if v.update == nil {
		t.rows = append(t.rows, row{v.decision, v.decision.id})
		t.indexRow(len(t.rows) - 1)
	} else if i, found := t.find(v.update.allow); found { // else the decision is older than the cached ones
		t.rows[i].Decision = t.rows[i].after(v.update)
		t.updates = append(t.updates, rowUpdate{v.revision, i})
		t.indexRow(i)
	}
}

const rowsPerBlock = 32

// indexRow brings observed and latestStarts up to date with a row.
func (t *decisionTotals) indexRow(i int) {
	d := t.rows[i].Decision
	if d.OnlyObserved() {
		if at, listed := slices.BinarySearch(t.observed, i); !listed {
			t.observed = slices.Insert(t.observed, at, i)
			t.size += 16
		}
	}
	if d.permitExpires == d.Time {
		return
	}
	block := i / rowsPerBlock
	for len(t.latestStarts) <= block {
		t.latestStarts = append(t.latestStarts, value.Always)
	}
	t.latestStarts[block] = value.Always
	for _, other := range t.block(block) {
		if other.permitExpires > other.Time {
			t.latestStarts[block] = max(t.latestStarts[block], other.LatestStart())
		}
	}
}

func (t *decisionTotals) block(n int) []row {
	return t.rows[n*rowsPerBlock : min((n+1)*rowsPerBlock, len(t.rows))]
}

// mayStartSince returns the rows, before end, whose permits may be used at or after a time.
func (t *decisionTotals) mayStartSince(since value.Instant, end int) (rows []int) {
	for n := 0; n < len(t.latestStarts) && n*rowsPerBlock < end; n++ {
		if t.latestStarts[n] < since {
			continue
		}
		for offset, d := range t.block(n) {
			if i := n*rowsPerBlock + offset; i < end && d.LatestStart() >= since {
				rows = append(rows, i)
			}
		}
	}
	return rows
}

// find returns the row of the first decision at or after a revision, and whether it is at it.
func (t *decisionTotals) find(revision uint64) (int, bool) {
	if n := len(t.rows); n == 0 || t.rows[n-1].id.Revision < revision {
		return n, false
	}
	return slices.BinarySearchFunc(t.rows, revision, func(r row, revision uint64) int { return cmp.Compare(r.id.Revision, revision) })
}

// A timeIndex finds a time among the rows, whose times are a little out of order.
type timeIndex struct {
	runningMax []value.Instant // for each row, the latest time of the rows up to it
	suffixMins []int           // the rows that are dated before all later rows
}

// updatedTimeIndex returns one that has every row.
func (t *decisionTotals) updatedTimeIndex() *timeIndex {
	if t.timeIndex == nil {
		t.timeIndex = &timeIndex{}
	}
	x := t.timeIndex
	for i := len(x.runningMax); i < len(t.rows); i++ {
		at := t.rows[i].Time
		for len(x.suffixMins) > 0 && t.rows[x.suffixMins[len(x.suffixMins)-1]].Time >= at {
			x.suffixMins = x.suffixMins[:len(x.suffixMins)-1]
		}
		if i > 0 {
			at = max(at, x.runningMax[i-1])
		}
		x.runningMax, x.suffixMins = append(x.runningMax, at), append(x.suffixMins, i)
		t.size += 24
	}
	return x
}

// findTime returns the rows among which a time falls: every row before first is dated earlier, and none from end on is.
func (t *decisionTotals) findTime(at value.Instant) (first, end int) {
	if at == value.Always || len(t.rows) == 0 {
		return 0, 0
	}
	x := t.updatedTimeIndex()
	if t.rows[x.suffixMins[0]].Time >= at {
		return 0, 0
	}
	end = x.suffixMins[sort.Search(len(x.suffixMins), func(i int) bool { return t.rows[x.suffixMins[i]].Time >= at })-1] + 1
	if x.runningMax[end-1] < at {
		return end, end
	}
	first, _ = slices.BinarySearch(x.runningMax[:end], at)
	return first, end
}

// updatesAfter returns the updates that a view at a revision does not see.
func (t *decisionTotals) updatesAfter(revision uint64) []rowUpdate {
	i := len(t.updates)
	for i > 0 && t.updates[i-1].revision > revision {
		i--
	}
	return t.updates[i:]
}

// A columnKey says which decisions a column has, and what of each it adds up.
type columnKey struct {
	filter
	Measure
}

// termOf returns what a decision adds to the column. That is nothing where it is nil, or is filtered out.
func (k *columnKey) termOf(d *Decision, args argsGetter) totals.Term {
	if d = k.apply(d); d == nil {
		return totals.Term{}
	}
	return totals.Of(k.amountOf(d, args))
}

// A column has a term for each row.
type column struct {
	totals.Sequence
	updatesApplied int
	key            columnKey
}

const columnSize = 160 // bytes, while it is empty

// column returns a column that is up to date, and is valid until the next call. One that nobody reads costs no time.
func (t *decisionTotals) column(key columnKey) *column {
	i := 0
	for i < len(t.columns) && t.columns[i].key != key {
		i++
	}
	if i == len(t.columns) {
		t.columns = append(t.columns, column{key: key})
		t.size += columnSize
	}
	c := &t.columns[i]
	t.size -= c.Size()
	for _, u := range t.updates[c.updatesApplied:] {
		if u.row < c.Len() {
			c.Set(u.row, key.termOf(t.rows[u.row].Decision, (*Decision).argsOnce))
		}
	}
	c.updatesApplied = len(t.updates)
	for _, r := range t.rows[c.Len():] {
		c.Append(key.termOf(r.Decision, (*Decision).argsOnce))
	}
	t.size += c.Size()
	return c
}

// chargeParsedArgs adds the arguments of the rows before end to the size, since a reader that loops over them may keep them parsed.
func (t *decisionTotals) chargeParsedArgs(end int) {
	for ; t.parsedRows < end; t.parsedRows++ {
		t.size += 150 + 4*len(t.rows[t.parsedRows].argsJSON)
	}
}
