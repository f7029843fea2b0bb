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

// BlankMap is the name of the example's map.
const BlankMap = "orders"

// Blank returns the example's files, by path.
func Blank() (map[string]string, error) {
	folder, err := fs.Sub(blank, "blank")
	if err != nil {
		return nil, err
	}
	return readFiles(folder)
}

// ForBuiltin returns the files of the pack around a built-in map.
func ForBuiltin(name string) (map[string]string, error) {
	folder := mapping.BuiltinFolder(name)
	if folder == nil {
		return nil, input.Errorf("there is no built-in map %s%s", input.Quote(name), input.Hint(name, mapping.BuiltinNames()))
	}
	return readFiles(folder)
}

func readFiles(folder fs.FS) (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, path)
		files[path] = string(text)
		return err
	})
}

// ForSample returns a pack that reads a sample: with the named built-in map, else with one
// that is recognised, else with one that is drafted from its columns. The pack holds
// nothing of the sample but its headers, and the request's id and amount.
func ForSample(job mapping.Job, builtin string) (files map[string]string, mapName string, err error) {
	mapName = builtin
	if mapName == "" {
		mapName = mapping.Recognise(job.File, job.Options)
	}
	if mapName != "" {
		files, err = ForBuiltin(mapName)
	} else if job.File.Options, err = mapping.OverrideOptions(rows.Options{}, job.Options); err == nil {
		files, mapName, err = fromColumns(job.File, job.Options)
	}
	if err != nil {
		return nil, "", err
	}
	return files, mapName, addRequest(files, mapName, job)
}
