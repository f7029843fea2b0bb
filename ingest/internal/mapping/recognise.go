package mapping

import (
	"errors"
	"slices"

	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
)

// FirstLines returns the first lines that a file gives.
func (m *Map) FirstLines(job Job) (lines [][]byte, err error) {
	const maxLines = 200
	errEnough := errors.New("enough")
	_, err = m.Convert(job, func(l input.Line) error {
		lines = append(lines, slices.Clone(l.Text))
		if len(lines) == maxLines {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return lines, err
}

// Recognise returns the name of the built-in map that finds the largest part of its columns in a file, or "".
// Any table may have an id and a name, so that part must be at least 60%.
func Recognise(file rows.File, options map[string]string) (best string) {
	file.Note = nil
	bestPercent := 59
	for _, name := range BuiltinNames() {
		m, _, err := Builtin(name)
		if err != nil {
			continue
		}
		lines, err := m.FirstLines(Job{File: file, Options: options, Hash: func(string) (string, error) { return "hash", nil }})
		if err != nil || len(lines) == 0 {
			continue
		}
		if percent := m.percentOfColumns(file, options); percent > bestPercent {
			best, bestPercent = name, percent
		}
	}
	return best
}

// percentOfColumns returns how many of the map's columns the file's first row has, in percent.
func (m *Map) percentOfColumns(file rows.File, options map[string]string) (percent int) {
	file.Options, _ = OverrideOptions(m.options, options) // Recognise has already checked them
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
