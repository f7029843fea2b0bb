package mapping

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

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
	// UnsaidTopics has each topic for which some row lacked a column.
	UnsaidTopics map[string]bool
}

// A converter turns one file's rows into lines.
type converter struct {
	*Map
	Job
	visit func(input.Line) error

	interpreter *rules.RowInterpreter
	line        jsonLine // that is being written
	seeds       [2]maphash.Seed
	recent      map[[2]uint64]struct{} // the last lines, by their hashes under both seeds
	groups      map[uint64]group
	newestAsOf  *value.Instant  // see [converter.noteDate]
	unsaid      map[string]bool // the topics that some row had no column for

	// Of the current row:
	row         input.Line
	cells       *value.Map
	change      *rows.Change // nil unless the map has an envelope
	item        any
	rowGaveFact bool
	rowUnsaid   []unsaidTopic
	err         error // the first, after which every formula is nil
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
		Map: m, Job: job, visit: visit, interpreter: rules.NewRowInterpreter(m.refusingNulls(job.Hash)), row: input.Line{File: job.File.Name},
		seeds:  [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		recent: map[[2]uint64]struct{}{}, groups: map[uint64]group{}, unsaid: map[string]bool{},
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
	stats.Unsaid, stats.UnsaidTopics = c.unsaidNames(), c.unsaid
	if !job.Snapshot {
		return stats, nil
	}
	return stats, c.emitSnapshot()
}

func (c *converter) convert(row rows.Row) error {
	c.row.Number, c.change = row.Line, row.Change
	c.rowGaveFact, c.rowUnsaid = false, c.rowUnsaid[:0]
	c.cells = recordOf(c.columns, row.Values, false)
	c.interpreter.SetRow(c.cells, 1)
	if c.change != nil && c.change.Op != rows.Written {
		return c.convertRemoval()
	}
	wanted := slices.ContainsFunc(c.facts, c.applies) && c.holds(c.when, true)
	if wanted && c.group != nil {
		c.interpreter.SetRow(c.cells, c.joinGroup())
	}
	for _, check := range c.checks {
		if wanted && !c.holds(check.require, true) && c.err == nil {
			return c.row.Errorf("%s", check.because)
		}
	}
	if errors.Is(c.err, rules.ErrUnsaid) {
		return c.row.Errorf(`the map's "when", "group", "same" or "checks" needs a column that the file lacks; ` +
			`add the column, or test it with said()`)
	}
	for i := 0; wanted && c.err == nil && i < len(c.facts); i++ {
		if c.applies(c.facts[i]) {
			c.emitTemplate(c.facts[i])
		}
	}
	return c.err
}

// joinGroup adds the row to its group, and returns its position there.
func (c *converter) joinGroup() (position int64) {
	name := c.eval(c.group)
	if name == nil {
		c.failf(c.group, `the row's group is blank; fill it in, or pass over such rows with "when"`)
		return 0
	}
	key := maphash.String(c.seeds[0], value.Text(name))
	g := c.groups[key]
	if same := c.eval(c.same); same != nil {
		hash := uint32(maphash.String(c.seeds[0], value.Text(same))) | 1
		if g.same != 0 && g.same != hash {
			c.failf(c.same, "an earlier row of this group has another value, so two records share one name; give each its own")
		}
		g.same = hash
	}
	g.rows++
	c.groups[key] = g
	return int64(g.rows)
}

// emitTemplate emits a template's line, or one for each of its items.
func (c *converter) emitTemplate(t *template) {
	if t.each == nil {
		c.emitLine(t)
	}
	items, _ := c.eval(t.each).([]any)
	c.skipIfUnsaid(t)
	for i := 0; c.err == nil && i < len(items); i++ {
		c.item = items[i]
		c.interpreter.SetItem(c.item)
		c.emitLine(t)
		c.skipIfUnsaid(t)
	}
}

// emit ends a line with its source and its as_of, and passes it on unless it is a repeat.
func (c *converter) emit(l *jsonLine, asOf any) error {
	l.add("source", c.Job.Source)
	if asOf == nil && c.AsOf != nil {
		asOf = c.AsOf.Time()
	}
	l.addFlag("export", asOf == nil)
	l.addIfSet("as_of", asOf)
	l.close()
	c.rowGaveFact = true
	if len(l.text) >= input.MaxLine {
		return c.row.Errorf("the row gives a fact of more than %d bytes; leave the long column out of the map", input.MaxLine)
	}
	if c.isRepeat(l) {
		return nil
	}
	c.row.Text = l.text
	return c.visit(c.row)
}

// eval returns a formula's value. That is nil for a blank, for a formula that was left out, and after an error.
func (c *converter) eval(f *rules.Formula) any {
	if f == nil || c.err != nil {
		return nil
	}
	v, err := c.interpreter.Eval(f)
	if _, hasPlace := errors.AsType[*input.Error](err); hasPlace || errors.Is(err, rules.ErrUnsaid) {
		c.err = err
	} else if err != nil {
		c.failf(f, "%v", err)
	}
	return v
}

// failf records an error at the row, unless it has one. The message also gives the formula's place.
func (c *converter) failf(f *rules.Formula, format string, args ...any) {
	if c.err == nil {
		c.err = c.row.Errorf("%s (%s:%d:%d)", fmt.Sprintf(format, args...), f.Place.GetFile(), f.Place.GetLine(), f.Place.GetColumn())
	}
}

// holds evaluates a condition. otherwise is the value of one that was left out.
func (c *converter) holds(f *rules.Formula, otherwise bool) bool {
	if f == nil {
		return otherwise
	}
	v := c.eval(f)
	if v == nil {
		c.failf(f, "a condition is blank, so neither true nor false; fill it in, or give the map a default with orValue()")
	}
	return v == true
}
