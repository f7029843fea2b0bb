package rows

import (
	"fmt"
	"maps"
	"slices"
)

// The ways to write numbers and dates, as the options spell them.
const (
	point, comma                    = "point", "comma"
	dayFirst, monthFirst, yearFirst = "dmy", "mdy", "ymd"
)

// A convention is a choice that a file's writer made once, such as the decimal mark. Some cells show it, and others are ambiguous.
type convention struct {
	key, choices string            // of its option
	option       string            // the way that the option gives, if any
	ambiguity    string            // what to say of an ambiguous cell
	firstCells   map[string]cellAt // by way, the first cell that was read so
	proven       bool              // a cell has shown its way, and was not just assumed to have it
}

// conventions are what the cells of a file show. Only text in the columns that are read as
// numbers or dates counts. A delimiter, a currency or a cell stored as a number shows
// nothing of how text was typed; nor does 13.04.2026 show what 03/04/2026 is.
type conventions struct {
	decimalMark convention
	dateOrders  map[byte]*convention // by the separator between day and month
	lookedAhead bool                 // the whole file has been scanned, or is being
}

func newConventions(s settings) *conventions {
	return &conventions{dateOrders: map[byte]*convention{}, decimalMark: convention{
		key: "decimal", choices: "point or comma", option: s.decimal, firstCells: map[string]cellAt{},
		ambiguity: "could have decimals or thousands after its mark",
	}}
}

func (r *reader) dateConvention(mark byte) *convention {
	if r.dateOrders[mark] == nil {
		r.dateOrders[mark] = &convention{
			key: "date_order", choices: "dmy or mdy", option: r.dateOrder, firstCells: map[string]cellAt{},
			ambiguity: "could have the day or the month first",
		}
	}
	return r.dateOrders[mark]
}

// prove records a cell that can be read in only one way. It is an error if the option or another cell has the other way.
func (c *convention) prove(way string, at cellAt) error {
	if c.option != "" {
		if way != c.option {
			return fmt.Errorf("is written with %s %s, not %s; mend it, or %s", c.key, way, c.option, setAdvice(c.key, way))
		}
		return nil
	}
	c.proven = true
	return c.assume(way, at)
}

// assume records the way that a cell was read in, which other cells must not contradict.
func (c *convention) assume(way string, at cellAt) error {
	if _, ok := c.firstCells[way]; !ok {
		c.firstCells[way] = at
	}
	if len(c.firstCells) > 1 {
		return fmt.Errorf("is in a file that %s", c.conflict())
	}
	return nil
}

func (c *convention) conflict() string {
	ways := slices.Sorted(maps.Keys(c.firstCells))
	a, b := c.firstCells[ways[0]], c.firstCells[ways[1]]
	return fmt.Sprintf("has both %s %s (line %d, %s) and %s (line %d, %s); write them alike, and %s",
		c.key, ways[0], a.line, a.label, ways[1], b.line, b.label, setAdvice(c.key, c.choices))
}

// resolve returns the way to read an ambiguous cell. Without the option, that takes
// one pass over the whole file, since the first cell to show a way may be the odd one out.
func (r *reader) resolve(c *convention) (string, error) {
	if c.option != "" {
		return c.option, nil
	}
	if !r.lookedAhead {
		r.lookedAhead = true
		r.lookAheadErr = r.lookAhead()
	}
	if len(c.firstCells) > 1 {
		return "", fmt.Errorf("%s, and the file %s", c.ambiguity, c.conflict())
	}
	for way := range c.firstCells {
		if c.proven {
			return way, nil
		}
	}
	return "", fmt.Errorf("%s, and no other cell shows which; %s", c.ambiguity, setAdvice(c.key, c.choices))
}

func (r *reader) lookAhead() error {
	quiet := r.file
	quiet.Note = nil
	ahead, err := quiet.newReader(r.declared)
	if err != nil {
		return err
	}
	ahead.conventions = r.conventions
	return ahead.run(func(Row) error { return nil })
}
