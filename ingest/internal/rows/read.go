package rows

import (
	"bufio"
	"errors"
	"fmt"
	"iter"

	"github.com/precept-graph/precept/internal/base/input"
)

// Read yields a file's rows. The file is sound only if they end without an error.
func (f File) Read(columns []Column) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		r, err := f.begin(columns)
		if err == nil {
			err = r.run(func(row Row) error {
				if r.failure != nil {
					return r.failure
				}
				if !yield(row, nil) {
					return errEnough
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(Row{}, err)
		}
	}
}

// errEnough ends a pass whose rows are no longer wanted.
var errEnough = errors.New("no more rows are wanted")

// A reading is one pass over a file.
type reading struct {
	file File
	settings
	columns []*column
	*evidence
	isJSON  bool
	symbols map[string][]string // by currency
	failure error               // that the look ahead met
}

func (f File) begin(columns []Column) (*reading, error) {
	s, key, err := f.parse()
	if err != nil {
		return nil, &input.Error{File: f.Name, Message: key + ": " + err.Error()}
	}
	r := &reading{file: f, settings: s, evidence: newEvidence(s)}
	r.columns, err = compile(columns, false)
	return r, err
}

// run passes each row to emit, until that fails.
func (r *reading) run(emit func(Row) error) error {
	return r.open(
		func(t *table) error { return t.read(emit) },
		func(s *stream) error { return s.read(emit) },
	)
}

// open hands the file to the function for its format.
func (r *reading) open(asTable func(*table) error, asJSON func(*stream) error) error {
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
		if r.isJSON = format == "json" || format == "jsonl" || format == "" && startsJSON(text); r.isJSON {
			return asJSON(r.openJSON(text))
		}
		t, err = r.openDelimited(text, format == "tsv")
	}
	if err != nil {
		return err
	}
	return asTable(t)
}

func (r *reading) errorf(line int, format string, args ...any) error {
	return &input.Error{File: r.file.Name, Line: line, Message: fmt.Sprintf(format, args...)}
}

func (r *reading) notef(line int, format string, args ...any) {
	if r.file.Note != nil {
		r.file.Note(r.errorf(line, format, args...).Error())
	}
}
