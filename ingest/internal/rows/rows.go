// Package rows reads tables and JSON, as people save them, into typed values. Where
// a file could be read in two ways it fails, and names the option that settles it. What a row
// means is left to package mapping.
package rows

import (
	"io"

	"github.com/precept-graph/precept/graph/schema"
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
}

// A Record has a value for each of its columns, in their order.
type Record []any

// Unsaid is the value of a column that is missing, and so says nothing.
type Unsaid struct{}
