package mapping

import (
	"errors"

	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
)

// FirstLines returns the first lines that a file gives.
func (m *Map) FirstLines(job Job) (lines [][]byte, err error) {
	const enough = 200
	errEnough := errors.New("enough")
	_, err = m.Convert(job, func(l input.Line) error {
		if lines = append(lines, append([]byte(nil), l.Text...)); len(lines) == enough {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return lines, err
}

// Recognise returns the name of the built-in map that has the most columns of a file, or "".
// Any table may have an id and a name, so that must be most of the map's.
func Recognise(file rows.File, options map[string]string) (best string) {
	file.Note = nil
	most := 59 // percent
	for _, name := range BuiltinNames() {
		m, _, err := Builtin(name)
		if err != nil {
			continue
		}
		lines, err := m.FirstLines(Job{File: file, Options: options, Hash: func(string) (string, error) { return "hash", nil }})
		if err != nil || len(lines) == 0 {
			continue
		}
		if share := m.percentOfColumns(file, options); share > most {
			best, most = name, share
		}
	}
	return best
}

func (m *Map) percentOfColumns(file rows.File, options map[string]string) (percent int) {
	file.Options, _ = OverrideOptions(m.options, options) // they have been used before
	for row, err := range file.Read(m.columns) {
		if err != nil {
			return 0
		}
		for _, cell := range row.Values {
			if _, unsaid := cell.(rows.Unsaid); !unsaid {
				percent += 100
			}
		}
		break
	}
	return percent / len(m.columns)
}
