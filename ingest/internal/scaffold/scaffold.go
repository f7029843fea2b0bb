// Package scaffold drafts a pack: a small example, one around a built-in map, or one
// that fits a sample file. Writing it to a folder is left to the command.
package scaffold

import (
	"embed"
	"io/fs"

	"github.com/precept-graph/precept/ingest/internal/mapping"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
)

//go:embed blank
var blank embed.FS

// requestsFile is the file of a draft that has a request to try.
const requestsFile = "requests.jsonl"

// A Draft is a pack's files.
type Draft struct {
	Files map[string]string // by path
	Map   string            // the name of the map that reads the sample
}

// Blank returns the example.
func Blank() (*Draft, error) {
	folder, err := fs.Sub(blank, "blank")
	if err != nil {
		return nil, err
	}
	return copyOf(folder, "orders")
}

// ForBuiltin returns the pack around a built-in map.
func ForBuiltin(name string) (*Draft, error) {
	folder := mapping.BuiltinFolder(name)
	if folder == nil {
		return nil, input.Errorf("there is no built-in map %s%s", input.Quote(name), input.Hint(name, mapping.BuiltinNames()))
	}
	return copyOf(folder, name)
}

func copyOf(folder fs.FS, mapName string) (*Draft, error) {
	d := &Draft{Files: map[string]string{}, Map: mapName}
	return d, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, path)
		d.Files[path] = string(text)
		return err
	})
}

// ForSample returns a pack that reads a sample: with the named built-in map, else with one
// that is recognised, else with one that is drafted from its columns. The pack holds
// nothing of the sample but its headers, and the request's id and amount.
func ForSample(job mapping.Job, builtin string) (d *Draft, err error) {
	if builtin == "" {
		builtin = mapping.Recognise(job.File, job.Options)
	}
	if builtin != "" {
		d, err = ForBuiltin(builtin)
	} else if job.File.Options, err = mapping.OverrideOptions(rows.Options{}, job.Options); err == nil {
		d, err = fromColumns(job.File, job.Options)
	}
	if err != nil {
		return nil, err
	}
	return d, d.addRequest(job)
}
