package rows

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/precept-graph/precept/internal/base/input"
)

// A header is what is known of a table's columns.
type header struct {
	headerIndex int      // in firstRows, or -1 if the options give the header
	names       []string // up to the last that is not blank
	matches     int      // how well it suits the map: the columns found or, if the options give it, the rows of its width
	usualWidth  int      // the commonest number of cells in a row
	usualRows   int      // how many of firstRows have that many, if it is more than one

	width     int              // of each row of data
	nameCount int              // how many names are not blank
	positions map[string][]int // by folded name
	folded    []byte           // scratch
}

// foldName returns a column's name without its letter case, spaces, hyphens and underscores.
func foldName(name string) string { return string(appendFolded(nil, name)) }

func appendFolded(b []byte, name string) []byte {
	if !isPrintableASCII(name) {
		name = strings.Map(func(c rune) rune {
			if isPadding(c) {
				return -1
			}
			return unicode.ToLower(c)
		}, norm.NFKC.String(name))
	}
	for i := range len(name) {
		switch c := name[i]; {
		case c >= 'A' && c <= 'Z':
			b = append(b, c|0x20)
		case c != ' ' && c != '_' && c != '-':
			b = append(b, c)
		}
	}
	return b
}

// findHeader picks the first row that has the most of the map's columns or, if
// none has any, the first that fills most of the table's width.
func (t *table) findHeader() {
	widths, widest := map[int]int{}, 0
	for _, rec := range t.firstRows {
		widest = max(widest, rec.filledCells(maxColumns))
		widths[len(rec.cells)]++
		if len(rec.cells) > 1 && widths[len(rec.cells)] > t.usualRows {
			t.usualWidth, t.usualRows = len(rec.cells), widths[len(rec.cells)]
		}
	}
	if names := t.file.Header; len(names) > 0 {
		t.headerIndex, t.names = -1, names
		for _, rec := range t.firstRows {
			if rec.usedWidth() <= len(names) && (len(rec.cells) >= len(names) || t.isSheet) {
				t.matches++
			}
		}
		return
	}
	t.headerIndex = max(0, slices.IndexFunc(t.firstRows, func(rec record) bool { return 3*rec.filledCells(maxColumns) > 2*widest }))
	wanted := map[string][]*column{}
	for _, c := range t.columns {
		for _, from := range c.From {
			wanted[foldName(from)] = append(wanted[foldName(from)], c)
		}
	}
	for i, rec := range t.firstRows {
		found := map[*column]bool{}
		for _, cell := range rec.cells {
			t.folded = appendFolded(t.folded[:0], cell.text)
			for _, c := range wanted[string(t.folded)] {
				found[c] = true
			}
		}
		if len(found) > t.matches {
			t.headerIndex, t.matches = i, len(found)
		}
	}
	if len(t.firstRows) > 0 {
		for _, c := range t.firstRows[t.headerIndex].cells[:t.firstRows[t.headerIndex].usedWidth()] {
			t.names = append(t.names, trim(c.text))
		}
	}
}

// bindColumns gives each column its position, and skips what comes before the header.
func (t *table) bindColumns() error {
	if len(t.firstRows) == 0 && len(t.skippedLines) > 0 {
		return t.errorf(0, "nothing comes after the %d lines that are skipped; %s",
			t.skipRows, setAdvice("skip_rows", "the number before the header"))
	}
	if len(t.firstRows) == 0 {
		return t.emptyFileError()
	}
	t.positions = map[string][]int{}
	for i, name := range t.names {
		if name = foldName(name); name != "" {
			t.positions[name] = append(t.positions[name], i)
			t.nameCount++
		}
	}
	var missing []*column
	for _, c := range t.columns {
		c.setLabel("column " + input.Quote(c.From[0]))
		i := slices.IndexFunc(c.From, func(from string) bool { return t.positions[foldName(from)] != nil })
		if i < 0 {
			if c.Missing == MissingFails {
				missing = append(missing, c)
			}
			continue
		}
		at := t.positions[foldName(c.From[i])]
		if len(at) > 1 {
			return t.errorf(t.headerLine(), "columns %d and %d are both %s; rename or remove one", at[0]+1, at[1]+1, input.Quote(c.From[i]))
		}
		c.position = at[0]
		c.setLabel("column " + input.Quote(t.names[c.position]))
	}
	if t.headerIndex >= 0 && t.matches == 0 && len(missing) == 0 {
		missing = t.columns // each may be missing, but a file with none of them is the wrong file
	}
	if len(missing) > 0 {
		return t.missingColumnsError(missing)
	}
	t.setWidth()
	return t.skipTitles()
}

func (t *table) headerLine() int {
	if t.headerIndex < 0 {
		return 0
	}
	return t.firstRows[t.headerIndex].line
}

// setWidth sets how many cells a row of data has. The rows may all have more or fewer empty cells at their
// end than the header. One row alone may not, since that is how an unquoted delimiter shows.
func (t *table) setWidth() {
	t.width = len(t.names)
	if t.headerIndex >= 0 {
		t.width = len(t.firstRows[t.headerIndex].cells)
	}
	data := t.firstRows[t.headerIndex+1:]
	if len(data) > 1 && !slices.ContainsFunc(data, func(rec record) bool { return len(rec.cells) == t.width }) {
		if n := len(data[0].cells); n >= len(t.names) && n == len(data[1].cells) {
			t.width = n
		}
	}
}

func (t *table) skipTitles() error {
	for _, line := range t.skippedLines {
		t.notef(line, "passed over, as skip_rows says")
	}
	for _, rec := range t.firstRows[:max(0, t.headerIndex)] {
		if n := rec.filledCells(maxColumns); n > 1 && 2*n > t.nameCount {
			return t.errorf(rec.line, "this row comes before the header on line %d, and is too full to be a title; if it is not data, %s",
				t.headerLine(), setAdvice("skip_rows", fmt.Sprint(t.headerLine()-1)))
		}
		t.notef(rec.line, "passed over a title above the header")
	}
	return nil
}

func (t *table) missingColumnsError(columns []*column) error {
	if t.matches == 0 && t.firstRows[0].err != nil {
		return t.firstRows[0].err
	}
	const maxListed = 30
	var wanted []string
	for _, c := range columns[:min(len(columns), maxListed)] {
		wanted = append(wanted, c.From[0])
	}
	message := "there is no column " + quoteAll(wanted)
	mayBePersonalData := t.headerIndex >= 0 && t.matches == 0 && slices.ContainsFunc(t.columns, func(c *column) bool { return c.Personal })
	if !mayBePersonalData {
		var found, unused []string
		for i, name := range t.names {
			if name != "" && len(found) < maxListed {
				found = append(found, name)
			}
			if name != "" && !slices.ContainsFunc(t.columns, func(c *column) bool { return c.position == i }) {
				unused = append(unused, name)
			}
		}
		message += "; the headers are " + quoteAll(found)
		if t.nameCount > maxListed {
			message += fmt.Sprintf(" and %d more", t.nameCount-maxListed)
		}
		if hint := input.Hint(columns[0].From[0], unused); strings.HasSuffix(hint, "?") {
			return t.errorf(t.headerLine(), "%s%s", message, hint)
		}
	}
	if t.matches == 0 {
		message += "; if the file has no header row, list its columns as header in the map"
		if t.nameCount == 1 && !t.isSheet {
			message += "; if it has another delimiter, " + setAdvice("delimiter", "that")
		}
	}
	return t.errorf(t.headerLine(), "%s", message)
}

// repeatsHeader reports whether a row is the header again, as when two files were joined.
// It is an error if only most of it is, since the columns may then have moved.
func (t *table) repeatsHeader(rec record) (bool, error) {
	same, known, others := 0, 0, 0 // the cells that are a header's name in its own column, in any column, and in none
	for i, c := range rec.cells {
		if t.folded = appendFolded(t.folded[:0], c.text); len(t.folded) == 0 {
			continue
		}
		at := t.positions[string(t.folded)]
		if slices.Contains(at, i) {
			same++
		}
		if at != nil {
			known++
			continue
		}
		others++
		if others > known+1 {
			return false, nil
		}
	}
	isHeader := same > 0 && same == t.nameCount && others == 0 && known == same
	switch {
	case isHeader && (t.nameCount > 1 || slices.Contains(t.names, trim(rec.cells[rec.usedWidth()-1].text))):
		t.notef(rec.line, "passed over a repeat of the header")
		return true, nil
	case known > 1 && known > others && 2*known > t.nameCount:
		return false, t.errorf(rec.line, "this is a second header, with other columns than the first; load each table from a file of its own")
	}
	return false, nil
}
