package rows

import (
	"bufio"
	"errors"
	"fmt"
	"iter"

	"github.com/precept-graph/precept/internal/base/input"
)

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
		r.isJSON = format == "json" || format == "jsonl" || format == "" && startsJSON(text)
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
