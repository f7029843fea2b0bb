package mapping

import (
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/rules"
)

// A Job is one file to convert.
type Job struct {
	File     rows.File         // its options are the map's to set
	Options  map[string]string // in place of the map's
	Source   string
	AsOf     *value.Instant // for the lines that get none from their row; may be nil
	Snapshot bool
	Hash     func(string) (string, error)
}

// Stats counts a file's rows.
type Stats struct {
	Rows            uint64
	RowsWithoutFact uint64
	// Unsaid has the types and edges of which some row gave no fact, for lack of a column.
	Unsaid []string
}

// A converter turns one file's rows into lines.
type converter struct {
	*Map
	Job
	visit func(input.Line) error

	run        *rules.RowRun
	line       jsonLine // that is being written
	recent     recentLines
	seed       maphash.Seed
	groups     map[uint64]group
	newestAsOf *value.Instant  // see [converter.noteDate]
	unsaid     map[string]bool // the topics that some row had no column for

	// Of the current row:
	row         input.Line
	cells       *value.Map
	item        any
	rowGaveFact bool
	rowUnsaid   []unsaidTopic
}

// A group is what is remembered of the rows that have one value of the map's "group".
type group struct {
	rows uint32
	same uint32 // a hash of the map's "same", or zero while it has been blank
}

// Convert calls visit with each line that a file gives. A line has the number of its row.
func (m *Map) Convert(job Job, visit func(input.Line) error) (stats Stats, err error) {
	if job.File.Options, err = OverrideOptions(m.options, job.Options); err != nil {
		return stats, err
	}
	if job.Snapshot && len(m.snapshot) == 0 {
		return stats, input.At(m.Name.GetPlace(), `the map has no "snapshot" key to say what a full export lists; add one, or leave out --snapshot`)
	}
	c := &converter{
		Map: m, Job: job, visit: visit, run: rules.NewRowRun(m.refusingNulls(job.Hash)), row: input.Line{File: job.File.Name},
		recent: newRecentLines(), seed: maphash.MakeSeed(), groups: map[uint64]group{}, unsaid: map[string]bool{},
	}
	for row, err := range job.File.Read(m.columns) {
		if err == nil {
			err = c.convert(row)
		}
		if err != nil {
			return stats, err
		}
		stats.Rows++
		if !c.rowGaveFact {
			stats.RowsWithoutFact++
		}
	}
	stats.Unsaid = c.unsaidNames()
	if !job.Snapshot {
		return stats, nil
	}
	l, err := c.snapshotLine()
	if err != nil {
		return stats, err
	}
	return stats, c.emit(l)
}

func (c *converter) convert(row rows.Row) error {
	c.row.Number = row.Line
	c.rowGaveFact, c.rowUnsaid = false, c.rowUnsaid[:0]
	c.cells = recordOf(c.columns, row.Values, false)
	c.run.SetRow(c.cells, 1)
	if wanted, err := c.evalCondition(c.when, true); err != nil || !wanted {
		return c.explainUnsaid(err)
	}
	if c.group != nil {
		position, err := c.joinGroup()
		if err != nil {
			return c.explainUnsaid(err)
		}
		c.run.SetRow(c.cells, position)
	}
	for _, check := range c.checks {
		if holds, err := c.evalCondition(check.require, true); err != nil {
			return c.explainUnsaid(err)
		} else if !holds {
			return c.row.Errorf("%s", check.because)
		}
	}
	for _, t := range c.facts {
		if err := c.emitTemplate(t); err != nil {
			return err
		}
	}
	return nil
}

// joinGroup adds the row to its group, and returns its position there.
func (c *converter) joinGroup() (position int64, err error) {
	name, err := c.eval(c.group)
	if err != nil {
		return 0, err
	}
	if name == nil {
		return 0, c.formulaErrorf(c.group, `the row's group is blank; fill it in, or pass over such rows with "when"`)
	}
	key := maphash.String(c.seed, value.Text(name))
	g := c.groups[key]
	same, err := c.eval(c.same)
	if err != nil {
		return 0, err
	}
	if same != nil {
		hash := uint32(maphash.String(c.seed, value.Text(same))) | 1
		if g.same != 0 && g.same != hash {
			return 0, c.formulaErrorf(c.same, "an earlier row of this group has another value, so two records share one name; give each its own")
		}
		g.same = hash
	}
	g.rows++
	c.groups[key] = g
	return int64(g.rows), nil
}

// explainUnsaid rewords the error of a formula that needs a missing column, where the map cannot do without it.
func (c *converter) explainUnsaid(err error) error {
	if errors.Is(err, rules.ErrUnsaid) {
		return c.row.Errorf(`the map's "when", "group", "same" or "checks" needs a column that the file lacks; ` +
			`add the column, or test it with said()`)
	}
	return err
}

// emitTemplate emits a template's line, or one for each of its items.
func (c *converter) emitTemplate(t *template) error {
	if t.each == nil {
		return c.skipIfUnsaid(t, c.emitLine(t))
	}
	list, err := c.eval(t.each)
	items, _ := list.([]any)
	for i := 0; err == nil && i < len(items); i++ {
		c.item = items[i]
		c.run.SetItem(c.item)
		err = c.skipIfUnsaid(t, c.emitLine(t))
	}
	return c.skipIfUnsaid(t, err)
}

func (c *converter) emit(l *jsonLine) error {
	c.rowGaveFact = true
	if len(l.text) >= input.MaxLine {
		return c.row.Errorf("the row gives a fact of more than %d bytes; leave the long column out of the map", input.MaxLine)
	}
	if c.recent.isRepeat(l) {
		return nil
	}
	c.row.Text = l.text
	return c.visit(c.row)
}

// eval returns a formula's value, or nil for a formula that was left out.
func (c *converter) eval(f *rules.Formula) (any, error) {
	if f == nil {
		return nil, nil
	}
	v, err := c.run.Eval(f)
	if _, placed := errors.AsType[*input.Error](err); err == nil || placed || errors.Is(err, rules.ErrUnsaid) {
		return v, err
	}
	return nil, c.formulaErrorf(f, "%v", err)
}

// formulaErrorf returns an error at the row, which also gives the formula's place.
func (c *converter) formulaErrorf(f *rules.Formula, format string, args ...any) error {
	return c.row.Errorf("%s (%s:%d:%d)", fmt.Sprintf(format, args...), f.Place.GetFile(), f.Place.GetLine(), f.Place.GetColumn())
}

// evalCondition evaluates a condition. otherwise is the value of one that was left out.
func (c *converter) evalCondition(f *rules.Formula, otherwise bool) (bool, error) {
	if f == nil {
		return otherwise, nil
	}
	v, err := c.eval(f)
	if v == nil && err == nil {
		return false, c.formulaErrorf(f, "a condition is blank, so neither true nor false; fill it in, or give the map a default with orValue()")
	}
	return v == true, err
}
