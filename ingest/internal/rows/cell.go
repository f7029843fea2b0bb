package rows

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// A cell is one scalar of a file, before it is given a kind.
type cell struct {
	text string
	form cellForm
}

// A cellForm is what the file itself says that a cell is.
type cellForm uint8

const (
	formText   cellForm = iota // text, as a person or a program spelt it
	formNumber                 // a number, with a decimal point and no grouping
	formDate                   // a workbook's date, in ISO 8601
	formLost                   // a workbook's cell whose value is lost; its text says how
	formMerged                 // a workbook's cell that is merged with one above, and has no text
)

// A cellAt says where a cell is.
type cellAt struct {
	*column
	line int
}

// cellValue returns what a [Row] holds for a cell.
func (r *reader) cellValue(at cellAt, c cell, currency any) any {
	if c.form == formMerged {
		return r.errorf(at.line, "%s is merged with the cell above; unmerge them, and fill in each row", at.label)
	}
	if c.form == formLost && !slices.Contains(r.nulls, c.text) {
		return r.errorf(at.line, "%s %s", at.label, explainLoss(c.text))
	}
	c.text = trim(c.text)
	if !r.isJSON {
		c.text = stripTextGuard(c.text)
	}
	if c.text == "" || slices.Contains(r.nulls, c.text) {
		return r.blankValue(at.column, at.line)
	}
	v, err := r.parse(at, c, currency)
	if err == nil {
		return v
	}
	if other, ok := errors.AsType[*input.Error](err); ok { // the fault is in another cell, such as the currency's
		return other
	}
	subject := input.Quote(c.text)
	if at.Personal {
		subject = "the value"
	}
	if at.Kind != schema.String && IsNullMark(c.text) {
		return r.errorf(at.line, "%s: %s is not a value; if it stands for a blank, list it under nulls in the map", at.label, subject)
	}
	return r.errorf(at.line, "%s: %s %v", at.label, subject, err)
}

// parse reads a cell that is not blank. Its error finishes a sentence about the
// cell, and repeats none of it, since it may be personal.
func (r *reader) parse(at cellAt, c cell, currency any) (any, error) {
	switch at.Kind {
	case schema.Bool:
		return parseBool(c.text)
	case schema.Int:
		return r.parseInt(at, c)
	case schema.Decimal:
		return r.parseDecimal(at, c)
	case schema.Money:
		return r.parseMoney(at, c, currency)
	case schema.Date:
		return r.parseDate(at, c)
	case schema.Timestamp:
		return r.parseTimestamp(at, c)
	case schema.Duration:
		return r.parseDuration(at, c)
	}
	return r.parseText(c)
}

func (r *reader) parseText(c cell) (string, error) {
	s := c.text
	switch {
	case r.isJSON:
	case c.form == formNumber:
		s, _, _ = strings.Cut(s, " ") // without the currency of its format
	case c.form == formText && isRoundedNumber(s):
		return "", errors.New("is a long number that a spreadsheet has rounded; export the file again, with this column as text")
	case isErrorCode(s):
		return "", errors.New("is a spreadsheet's error; mend it, or if it stands for a blank, list it under nulls in the map")
	}
	if isPrintableASCII(s) {
		return s, nil
	}
	if strings.ContainsAny(s, "\x00\x1a\ufffd") {
		return "", errors.New("has a character that was lost in decoding; export the file again, or " + setAdvice("encoding", "what it is in"))
	}
	return norm.NFC.String(strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\u00a0", " ")), nil
}

func parseBool(s string) (bool, error) {
	switch s = toASCII(s); {
	case equalsAnyFold(s, "true", "t", "yes", "y", "1", "1.0", "on"):
		return true, nil
	case equalsAnyFold(s, "false", "f", "no", "n", "0", "0.0", "off"):
		return false, nil
	}
	return false, errors.New("is not true or false; write one of those, yes or no, or 1 or 0")
}

// IsNullMark reports whether a text is one that people or programs write for "no value", such as N/A.
func IsNullMark(s string) bool {
	return s != "" && isErrorCode(s) || equalsAnyFold(s, "n/a", "na", "n.a.", "<na>", "null", "(null)", "<null>", "[null]", "nil", "<nil>", "none",
		"(none)", "nan", "nat", "undefined", "unknown", "tbd", "(blank)", "(empty)", `\N`, "-0-", "-", "--", "---", "–", "—", "?")
}

func isErrorCode(s string) bool {
	return s[0] == '#' && (len(s) > 4 && strings.Trim(s, "#") == "" ||
		slices.Contains([]string{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"}, s))
}

// stripTextGuard removes what keeps a spreadsheet from changing a cell: ="0012" and
// '0012. An apostrophe before a word, as in 't Hooft or '90s, is part of it.
func stripTextGuard(s string) string {
	switch {
	case len(s) < 2:
	case s[0] == '=' && s[1] == '"' && len(s) > 2 && strings.IndexByte(s[2:], '"') == len(s)-3:
		return trim(s[2 : len(s)-1])
	case s[0] == '\'' && !strings.Contains(s[1:], "'") &&
		(strings.IndexByte("=+-@", s[1]) >= 0 || isDigit(s[1]) && !strings.ContainsFunc(s, unicode.IsLower)):
		return s[1:]
	}
	return s
}

// trim removes padding, visible or not.
func trim(s string) string {
	if s == "" || s[0] > ' ' && s[0] < utf8.RuneSelf && s[len(s)-1] > ' ' && s[len(s)-1] < utf8.RuneSelf {
		return s
	}
	if s = strings.TrimFunc(s, isPadding); s == "\x1a" { // the end of a DOS file, which a spreadsheet keeps as a cell
		return ""
	}
	return s
}

func isPadding(c rune) bool {
	const tags = 0xe0000 // they end a flag's emoji
	return unicode.IsSpace(c) || c == 0 || c < tags && unicode.Is(unicode.Cf, c)
}

// toASCII replaces full-width characters, and typographic dashes, spaces and apostrophes, with their plain forms.
func toASCII(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	return strings.Map(func(c rune) rune {
		switch {
		case c >= '！' && c <= '～':
			return c - '！' + '!'
		case c == '−' || c == '–' || c == '‐' || c == '‑':
			return '-'
		case c == '￥':
			return '¥'
		case c == '’':
			return '\''
		case unicode.Is(unicode.Zs, c):
			return ' '
		}
		return c
	}, s)
}

// isPrintableASCII reports whether s is all ASCII, with no control character.
func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// equalsAnyFold reports whether s is one of the words, in any case.
func equalsAnyFold(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(s) == len(word) && strings.EqualFold(s, word) })
}

// A column is a [Column] with what one pass over a file knows of it.
type column struct {
	Column
	fields []*column

	currency      int // the index of the column CurrencyFrom, or -1
	currencyLabel string
	label         string // as messages name it
	blankMessage  string // made once, because some files have many blanks

	position int        // in a table, or -1
	paths    []jsonPath // in JSON

	hasDateCells, hasDateTexts bool // so far, in a workbook
}

func newColumns(columns []Column, personal bool) ([]*column, error) {
	compiled := make([]*column, len(columns))
	for i, declared := range columns {
		c := &column{Column: declared, currency: -1, position: -1}
		c.Personal = c.Personal || personal
		if len(c.From) == 0 {
			c.From = []string{c.Name}
		}
		if c.Kind > schema.Duration && c.Kind != schema.Record {
			return nil, fmt.Errorf("column %s is of a kind that no file holds", c.Name)
		}
		if c.Kind == schema.Money && c.CurrencyFrom != "" {
			c.currency = slices.IndexFunc(columns, func(o Column) bool { return o.Name == c.CurrencyFrom && o.Kind == schema.String && !o.List })
			if c.currency < 0 {
				return nil, fmt.Errorf("column %s has no string column %s beside it", c.Name, c.CurrencyFrom)
			}
			c.currencyLabel = input.Quote(slices.Concat(columns[c.currency].From, []string{c.CurrencyFrom})[0])
		}
		var err error
		if c.fields, err = newColumns(c.Fields, c.Personal); err != nil {
			return nil, err
		}
		compiled[i] = c
	}
	return compiled, nil
}

func (c *column) setLabel(label string) {
	c.label = label
	c.blankMessage = label + " is blank, and the map needs a value there"
}

// makeRecord makes a record of the values that get returns. Money comes last, and is
// given the value of the column that holds its currency.
func makeRecord(columns []*column, get func(c *column, currency any) any) Record {
	values := make(Record, len(columns))
	for i, c := range columns {
		if c.currency < 0 {
			values[i] = get(c, nil)
		}
	}
	for i, c := range columns {
		if c.currency >= 0 {
			values[i] = get(c, values[c.currency])
		}
	}
	return values
}

func (r *reader) blankValue(c *column, line int) any {
	if c.Optional {
		return nil
	}
	return &input.Error{File: r.file.Name, Line: line, Message: c.blankMessage}
}

func (r *reader) missingValue(c *column, line int) any {
	switch c.Missing {
	case MissingIsBlank:
		return r.blankValue(c, line)
	case MissingSaysNothing:
		return Unsaid{}
	}
	return r.errorf(line, "%s is missing", c.label)
}
