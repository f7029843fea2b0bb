package ingest

import (
	"github.com/precept-graph/precept/ingest/internal/mapping"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/ingest/internal/scaffold"
)

// A Start is what a new pack starts from. The zero value gives a small example.
type Start struct {
	Map     string // a built-in one; where it is empty, the sample's is recognised or drafted
	Sample  *File
	Options map[string]string // how to read the sample
	Key     HashKey
}

// Draft returns the files of a new pack by their paths, and the name of its map.
func (s Start) Draft() (files map[string]string, mapName string, err error) {
	switch {
	case s.Sample != nil:
		file := rows.File{Name: s.Sample.Name, Open: s.Sample.Open}
		return scaffold.ForSample(mapping.Job{File: file, Options: s.Options, Hash: s.Key.hasher()}, s.Map)
	case s.Map != "":
		files, err = scaffold.ForBuiltin(s.Map)
		return files, s.Map, err
	}
	files, err = scaffold.Blank()
	return files, scaffold.BlankMap, err
}
