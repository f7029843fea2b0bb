package rows

import (
	"errors"
	"io"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

const (
	maxColumns   = 16_384 // as in Excel
	maxFirstRows = 100    // rows among which the header is sought
)

// A record is one row of a table, whether or not it is data.
type record struct {
	line          int
	extraLines    int // how many lines it has after its first
	cells         []cell
	err           error // why it has no cells, which matters unless it is skipped
	afterBlankRow bool
}

// A recordSource returns the next record, whose cells last until it is called again, or io.EOF.
type recordSource func() (record, error)

func (rec record) clone() record {
	rec.cells = slices.Clone(rec.cells)
	return rec
}

// filledCells returns how many cells are not blank. It stops counting at limit.
func (rec record) filledCells(limit int) (n int) {
	for i := 0; i < len(rec.cells) && n < limit; i++ {
		if trim(rec.cells[i].text) != "" {
			n++
		}
	}
	return n
}

// firstFilled returns the index of the first cell that is not blank, or zero if there is none.
func (rec record) firstFilled() int {
	return max(0, slices.IndexFunc(rec.cells, func(c cell) bool { return trim(c.text) != "" }))
}

// usedWidth returns the number of cells up to the last that is not blank.
func (rec record) usedWidth() int {
	n := len(rec.cells)
	for n > 0 && trim(rec.cells[n-1].text) == "" {
		n--
	}
	return n
}

// A table is delimited text or a sheet, whose first rows have been read.
type table struct {
	*reader
	source       recordSource
	isSheet      bool // whose rows end at their last value
	lastLine     int  // that has been read
	skippedLines []int
	firstRows    []record
	header
}

// newTable reads the first rows, and finds the header. After an error, the table has the rows before it.
func (r *reader) newTable(s recordSource, isSheet bool) (*table, error) {
	t := &table{reader: r, source: s, isSheet: isSheet}
	defer t.findHeader()
	for len(t.firstRows) < maxFirstRows {
		rec, err := t.next()
		switch {
		case errors.Is(err, io.EOF):
			return t, nil
		case err != nil:
			return t, err
		case rec.line <= r.skipRows:
			t.skippedLines = append(t.skippedLines, rec.line)
		default:
			t.firstRows = append(t.firstRows, rec.clone())
		}
	}
	return t, nil
}

// next returns the next record that is not blank.
func (t *table) next() (record, error) {
	for {
		rec, err := t.source()
		if err != nil {
			return rec, err
		}
		if rec.filledCells(1) > 0 || rec.err != nil {
			rec.afterBlankRow = rec.line > t.lastLine+1
			t.lastLine = rec.line + rec.extraLines
			return rec, nil
		}
	}
}

func (t *table) read(emit func(Row) error) error {
	for _, c := range t.columns {
		if c.List || c.Kind == schema.Record {
			return t.errorf(0, "this is a table, and the map's column %s is a list or an object, which only JSON has", input.Quote(c.Name))
		}
	}
	return t.records(func(rec record) error {
		return emit(Row{Line: rec.line, Values: makeRecord(t.columns, func(c *column, currency any) any {
			switch {
			case c.position < 0:
				return t.missingValue(c, rec.line)
			case c.position >= len(rec.cells):
				return t.blankValue(c, rec.line)
			}
			return t.cellValue(cellAt{c, rec.line}, rec.cells[c.position], currency)
		})})
	})
}

// records passes each row of data to emit.
func (t *table) records(emit func(record) error) error {
	if err := t.bindColumns(); err != nil {
		return err
	}
	footer := &footerFilter{table: t, emit: emit}
	add := func(rec record) error {
		if repeats, err := t.repeatsHeader(rec); err != nil || repeats {
			return err
		}
		return footer.add(rec)
	}
	for _, rec := range t.firstRows[t.headerIndex+1:] {
		if err := add(rec); err != nil {
			return err
		}
	}
	for {
		rec, err := t.next()
		if errors.Is(err, io.EOF) {
			return footer.finish()
		}
		if err == nil {
			err = add(rec)
		}
		if err != nil {
			return err
		}
	}
}

// checkWidth refuses a row whose cells may not be under their headers.
func (t *table) checkWidth(rec record) error {
	switch n := len(rec.cells); {
	case rec.err != nil:
		return rec.err
	case t.headerIndex < 0 && rec.line == t.firstRows[0].line && (t.isLoneCell(rec) || n < t.width && !t.isSheet):
		return t.errorf(rec.line, "the row does not fill the %d columns of the map's header; if it is a title, %s",
			t.width, setAdvice("skip_rows", "the number of lines before the data"))
	case n < t.width && !t.isSheet:
		return t.errorf(rec.line, "the row has %d of the table's %d cells; it may be cut short, or if it is a footer, %s",
			n, t.width, setAdvice("skip_footer", "the number of rows after the data"))
	case n > t.width && !t.isSheet:
		return t.errorf(rec.line, "the row has %d cells, and the table has %d; put quotes around a cell that holds the delimiter", n, t.width)
	case n > len(t.names) && rec.usedWidth() > len(t.names):
		return t.errorf(rec.line, "cell %d is past the last header, so the row may have slipped; mend it, or give that column a header",
			rec.usedWidth())
	}
	return nil
}
