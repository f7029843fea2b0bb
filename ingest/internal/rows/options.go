package rows

import (
	"fmt"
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
