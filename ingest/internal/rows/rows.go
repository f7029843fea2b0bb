// Package rows reads tables and JSON, as people save them, into typed values. Where
// a file could be read in two ways it fails, and names the option that settles it. What a row
// means is left to package mapping.
package rows

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
)

// A File is a user's file, with what is needed to read it.
type File struct {
	Name string
	Open func() (io.ReadCloser, error) // it may be called more than once
	Options
	// Note is told of each thing that is skipped, such as a title or a footer. It may be nil.
	Note func(string)
}

// Options settle what a file does not say of itself. Each is as the user wrote it,
// and empty where it was not given. Its comment has its key in a map, and its flag.
type Options struct {
	Format     string // format, --format: csv, tsv, xlsx, json or jsonl
	Encoding   string // encoding, --encoding: such as windows-1252
	Delimiter  string // delimiter, --delimiter: one character, or "tab"
	Sheet      string // sheet, --sheet: a name
	Decimal    string // decimal, --decimal: point or comma
	Percent    string // percent, --percent: whether 25% is 25 (points) or 0.25 (fraction)
	DateOrder  string // date_order, --date-order: dmy, mdy or ymd
	FirstYear  string // first_year, --first-year: of the hundred that years of two digits are in
	Timezone   string // timezone, --timezone: of the times that have no offset
	SkipRows   string // skip_rows, --skip-rows: how many come before the header
	SkipFooter string // skip_footer, --skip-footer: how many come after the data

	Header []string // header: the columns of a table that has no header row
	Nulls  []string // nulls: the texts that stand for a blank
	Within string   // within: the path of the list of rows in a JSON object

	Envelope string // envelope: [Debezium], where each row comes within a change event
}

// A Column is one value that a map takes from each row.
type Column struct {
	Name string
	From []string // headers, or paths in JSON such as "data.object.id"; the first that is there is read

	// Kind is a scalar kind, or [schema.Record] for a JSON object with Fields.
	Kind   schema.Kind
	Fields []Column
	List   bool // it is a JSON array of Kind

	// Money takes its currency from one of these:
	Currency     string // a code
	CurrencyFrom string // the name of a string column beside it

	// Encoded says how a change event that has no schema sends the value. See [Encodings].
	Encoded string

	Optional bool // it may be blank
	Missing  Missing
	Personal bool // no message may quote it
}

// Missing is what it means that a file has no such header, or an object no such key.
type Missing uint8

// The meanings.
const (
	MissingFails Missing = iota
	MissingIsBlank
	MissingSaysNothing
)

// A Row is one record of a file.
type Row struct {
	Line int // where it starts; in a workbook, its row's number
	// Values has one for each column: a value as in package value, a [Record], a
	// []any of those, nil for a blank, [Unsaid], or an error.
	//
	// An error belongs to one cell, and matters only if the cell is used. It is an
	// [*input.Error] with the file and the line, and names the column.
	Values Record
	Change *Change // nil unless the file has an envelope
}

// A Record has a value for each of its columns, in their order.
type Record []any

// Unsaid is the value of a column that is missing, and so says nothing.
type Unsaid struct{}

// Read yields a file's rows. The file is valid only if they end without an error.
func (f File) Read(columns []Column) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		r, err := f.newReader(columns)
		if err == nil {
			err = r.run(func(row Row) error {
				if r.lookAheadErr != nil {
					return r.lookAheadErr
				}
				if !yield(row, nil) {
					return errStop
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStop) {
			yield(Row{}, err)
		}
	}
}

// errStop ends a pass whose rows are no longer wanted.
var errStop = errors.New("no more rows are wanted")

// A reader makes one pass over a file.
type reader struct {
	settings
	*conventions
	file         File
	declared     []Column
	columns      []*column
	isJSON       bool
	symbols      map[string][]string // by currency
	lookAheadErr error
}

func (f File) newReader(columns []Column) (*reader, error) {
	s, key, err := f.parse()
	if err != nil {
		return nil, &input.Error{File: f.Name, Message: key + ": " + err.Error()}
	}
	r := &reader{settings: s, conventions: newConventions(s), file: f, declared: columns, symbols: map[string][]string{}}
	r.columns, err = newColumns(columns, false)
	return r, err
}

// run passes each row to emit, until that fails.
func (r *reader) run(emit func(Row) error) error {
	return r.open(
		func(t *table) error { return t.read(emit) },
		func(s *jsonFile) error { return s.read(emit) },
	)
}

// open hands the file to the function for its format.
func (r *reader) open(asTable func(*table) error, asJSON func(*jsonFile) error) error {
	file, err := r.file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // nothing was written
	raw := bufio.NewReader(file)
	format, err := r.formatOf(raw)
	if err != nil {
		return err
	}
	var t *table
	if format == "xlsx" {
		t, err = r.openWorkbook(raw)
	} else {
		text := bufio.NewReader(input.Decode(raw, r.encoding))
		r.isJSON = r.file.Envelope != "" || format == "json" || format == "jsonl" || format == "" && startsJSON(text)
		if r.isJSON {
			return asJSON(r.openJSON(text))
		}
		t, err = r.openDelimited(text, format == "tsv")
	}
	if err != nil {
		return err
	}
	return asTable(t)
}

func (r *reader) errorf(line int, format string, args ...any) error {
	return &input.Error{File: r.file.Name, Line: line, Message: fmt.Sprintf(format, args...)}
}

func (r *reader) notef(line int, format string, args ...any) {
	if r.file.Note != nil {
		r.file.Note(r.errorf(line, format, args...).Error())
	}
}
