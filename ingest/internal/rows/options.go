package rows

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
)

// settings are [Options], parsed. Each is zero where it was not given, except skipFooter.
type settings struct {
	format, decimal, percent, dateOrder string

	encoding   encoding.Encoding
	delimiter  rune
	zone       *time.Location
	firstYear  int
	skipRows   int
	skipFooter int // -1 if it was not given
	nulls      []string
}

// Check returns an error for an option that is not valid, with its key.
func (o Options) Check() (key string, err error) {
	_, key, err = o.parse()
	return key, err
}

func (o Options) parse() (s settings, key string, err error) {
	s.skipFooter = -1
	for _, option := range []struct {
		key, text string
		parse     func(string) error
	}{
		{"format", o.Format, oneOf(&s.format, readableFormats...)},
		{"encoding", o.Encoding, s.parseEncoding},
		{"delimiter", o.Delimiter, s.parseDelimiter},
		{"decimal", o.Decimal, oneOf(&s.decimal, point, comma)},
		{"percent", o.Percent, oneOf(&s.percent, "points", "fraction")},
		{"date_order", o.DateOrder, oneOf(&s.dateOrder, dayFirst, monthFirst, yearFirst)},
		{"first_year", o.FirstYear, between(&s.firstYear, 1000, 9900)},
		{"timezone", o.Timezone, func(name string) (err error) { s.zone, err = value.Zone(name); return err }},
		{"skip_rows", o.SkipRows, between(&s.skipRows, 0, 1_000_000)},
		{"skip_footer", o.SkipFooter, between(&s.skipFooter, 0, maxFooter)},
	} {
		if option.text == "" {
			continue
		}
		if err := option.parse(option.text); err != nil {
			return s, option.key, err
		}
	}
	if o.Within != "" && slices.Contains(strings.Split(o.Within, "."), "") {
		return s, "within", fmt.Errorf("%s is not a path; write keys with points between, such as result.items", input.Quote(o.Within))
	}
	named := map[string]bool{}
	for _, name := range o.Header {
		if named[foldName(name)] && foldName(name) != "" {
			return s, "header", fmt.Errorf("two columns are named %s; rename one", input.Quote(name))
		}
		named[foldName(name)] = true
	}
	for _, null := range o.Nulls {
		s.nulls = append(s.nulls, trim(null))
	}
	return s, "", nil
}

func oneOf(to *string, choices ...string) func(string) error {
	return func(text string) error {
		if *to = strings.ToLower(text); !slices.Contains(choices, *to) {
			return fmt.Errorf("%s is not known; choose from %s", input.Quote(text), strings.Join(choices, ", "))
		}
		return nil
	}
}

func between(to *int, low, high int) func(string) error {
	return func(text string) (err error) {
		if *to, err = strconv.Atoi(text); err != nil || *to < low || *to > high {
			return fmt.Errorf("%s is not a whole number from %d to %d", input.Quote(text), low, high)
		}
		return nil
	}
}

func (s *settings) parseEncoding(name string) error {
	e, err := htmlindex.Get(name)
	if err != nil {
		e, _ = ianaindex.IANA.Encoding(name) // which has the code pages of DOS
	}
	if e == nil || e == encoding.Replacement {
		return fmt.Errorf("%s is not an encoding; write a name such as windows-1252, shift_jis or utf-16le", input.Quote(name))
	}
	if standard, _ := htmlindex.Name(e); standard != "utf-8" { // whose decoder would hide bad bytes
		s.encoding = e
	}
	return nil
}

func (s *settings) parseDelimiter(text string) error {
	if strings.EqualFold(text, "tab") || text == `\t` {
		text = "\t"
	}
	c, size := utf8.DecodeRuneInString(text)
	if size != len(text) || size == 0 || strings.ContainsRune("\"=\r\n\x00\x1a\ufffd", c) || unicode.IsLetter(c) || unicode.IsDigit(c) {
		return fmt.Errorf(`%s is not a delimiter; write one mark, such as ";", or tab`, input.Quote(text))
	}
	s.delimiter = c
	return nil
}

// setAdvice returns the advice to set an option, by its key or by its flag.
func setAdvice(key, to string) string {
	return fmt.Sprintf("set %s in the map, or --%s, to %s", key, strings.ReplaceAll(key, "_", "-"), to)
}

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
