package graph

import (
	"cmp"
	"slices"
	"sort"

	"github.com/precept-graph/precept/graph/internal/totals"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

// A roll is a tally's decisions in the order of the log, with running totals
// over them. A position in it never changes. Its tally's lock guards it.
type roll struct {
	rows    []row
	columns []column
	changes []amendment // one for each settlement, in order
	dates   *timeline   // once a window has been read
	spread  int         // how many of the rows a reader may have parsed the arguments of

	observed []int           // the positions of the ALLOWs that only observing gave, in order
	permits  []value.Instant // for each block of rows, the latest time at which a permit in it may run; may lack the last blocks

	weight, weighed int // of all but the rows: now, and as the cache has it
}

// A row is a decision as the last settlement left it. Counting and adding never follow its pointer.
type row struct {
	*Prior
	id record.ID
}

// An amendment is a settlement's place in the log, and that of its decision in the roll.
type amendment struct {
	revision uint64
	position int
}

func (r *roll) add(v event) {
	if s := v.settlement; s == nil {
		r.rows = append(r.rows, row{v.prior, v.prior.id})
		r.index(len(r.rows) - 1)
	} else if i, found := r.find(s.decision); found { // else the decision is beyond the tally's reach
		r.rows[i].Prior = r.rows[i].after(s)
		r.changes = append(r.changes, amendment{s.revision, i})
		r.index(i)
	}
}

const permitBlock = 32 // rows

// index brings the lists of observed ALLOWs and of permits up to date with a row.
func (r *roll) index(i int) {
	p := r.rows[i].Prior
	if p.onlyObserved() {
		if at, listed := slices.BinarySearch(r.observed, i); !listed {
			r.observed, r.weight = slices.Insert(r.observed, at, i), r.weight+16
		}
	}
	if p.expires == p.Time {
		return
	}
	block := i / permitBlock
	for len(r.permits) <= block {
		r.permits = append(r.permits, value.Always)
	}
	r.permits[block] = value.Always
	for _, other := range r.block(block) {
		if other.expires > other.Time {
			r.permits[block] = max(r.permits[block], other.ranBy())
		}
	}
}

func (r *roll) block(n int) []row {
	return r.rows[n*permitBlock : min((n+1)*permitBlock, len(r.rows))]
}

// runningSince appends the positions, before end, of the rows whose permits may run at or after a time.
func (r *roll) runningSince(positions []int, edge value.Instant, end int) []int {
	for n := 0; n < len(r.permits) && n*permitBlock < end; n++ {
		if r.permits[n] < edge {
			continue
		}
		for i, p := range r.block(n) {
			if at := n*permitBlock + i; at < end && p.ranBy() >= edge {
				positions = append(positions, at)
			}
		}
	}
	return positions
}

// find returns the position of the first decision at or after a revision, and whether it is at it.
func (r *roll) find(revision uint64) (int, bool) {
	if n := len(r.rows); n == 0 || r.rows[n-1].id.Revision < revision {
		return n, false
	}
	return slices.BinarySearchFunc(r.rows, revision, func(l row, revision uint64) int { return cmp.Compare(l.id.Revision, revision) })
}

// A timeline finds a time among a roll's decisions, which come a little out of order.
type timeline struct {
	latest []value.Instant // for each row, of the decisions up to it
	lows   []int           // the positions of the decisions that are dated before all later ones
}

// timeline returns one that is up to date.
func (r *roll) timeline() *timeline {
	if r.dates == nil {
		r.dates = &timeline{}
	}
	t := r.dates
	for i := len(t.latest); i < len(r.rows); i++ {
		at := r.rows[i].Time
		for len(t.lows) > 0 && r.rows[t.lows[len(t.lows)-1]].Time >= at {
			t.lows = t.lows[:len(t.lows)-1]
		}
		if i > 0 {
			at = max(at, t.latest[i-1])
		}
		t.latest, t.lows, r.weight = append(t.latest, at), append(t.lows, i), r.weight+24
	}
	return t
}

// around returns the stretch in which a time falls: every decision before first
// is dated earlier, and none from past on is.
func (r *roll) around(edge value.Instant) (first, past int) {
	if edge == value.Always || len(r.rows) == 0 {
		return 0, 0
	}
	t := r.timeline()
	if r.rows[t.lows[0]].Time >= edge {
		return 0, 0
	}
	past = t.lows[sort.Search(len(t.lows), func(i int) bool { return r.rows[t.lows[i]].Time >= edge })-1] + 1
	if t.latest[past-1] < edge {
		return past, past
	}
	first, _ = slices.BinarySearch(t.latest[:past], edge)
	return first, past
}

// changedAfter returns the changes that a view at a revision does not see.
func (r *roll) changedAfter(revision uint64) []amendment {
	i := len(r.changes)
	for i > 0 && r.changes[i-1].revision > revision {
		i--
	}
	return r.changes[i:]
}

// A heading says which decisions a column has, and what of each it adds up.
type heading struct {
	selector
	Measure
}

// term returns a decision's term, which is a gap where it is nil or is not selected.
func (h *heading) term(p *Prior, args argsReader) totals.Term {
	if p = h.pick(p); p == nil {
		return totals.Term{}
	}
	return totals.Of(h.of(p, args))
}

// A column has a term for each row.
type column struct {
	totals.Sequence
	changes int // how many of the roll's it has taken in
	heading
}

const columnWeight = 160

// column returns a column that is up to date, and is good until the next call. One that nobody reads costs no time.
func (r *roll) column(h heading) *column {
	i := 0
	for i < len(r.columns) && r.columns[i].heading != h {
		i++
	}
	if i == len(r.columns) {
		r.columns, r.weight = append(r.columns, column{heading: h}), r.weight+columnWeight
	}
	c := &r.columns[i]
	r.weight -= c.Weight()
	for _, a := range r.changes[c.changes:] {
		if a.position < c.Len() {
			c.Set(a.position, h.term(r.rows[a.position].Prior, (*Prior).peekArgs))
		}
	}
	for _, l := range r.rows[c.Len():] {
		c.Append(h.term(l.Prior, (*Prior).peekArgs))
	}
	c.changes, r.weight = len(r.changes), r.weight+c.Weight()
	return c
}

// spreadTo weighs the arguments of the rows up to a position, since a reader that goes over them may keep them parsed.
func (r *roll) spreadTo(end int) {
	for ; r.spread < end; r.spread++ {
		r.weight += 150 + 4*len(r.rows[r.spread].json)
	}
}

// reweigh returns what the roll has gained since it was last called.
func (r *roll) reweigh() (gain int) {
	gain, r.weighed = r.weight-r.weighed, r.weight
	return gain
}
