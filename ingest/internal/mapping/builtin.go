package mapping

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// builtin has a folder for each outside system, laid out as a pack: its maps, the
// schema that they need, and a policy and a request to start from.
//
//go:embed builtin
var builtin embed.FS

// BuiltinNames lists the built-in maps.
func BuiltinNames() (names []string) {
	files, _ := fs.Glob(builtin, "builtin/*/maps/*.yaml") // the pattern is valid
	for _, file := range files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
	}
	return slices.Sorted(slices.Values(names))
}

// BuiltinFolder returns the folder that holds a built-in map, or nil.
func BuiltinFolder(name string) fs.FS {
	if !slices.Contains(BuiltinNames(), name) {
		return nil
	}
	files, _ := fs.Glob(builtin, "builtin/*/maps/"+name+".yaml") // the pattern is valid
	folder, _ := fs.Sub(builtin, path.Dir(path.Dir(files[0])))   // and so is the path
	return folder
}

// Builtin returns a built-in map with the schema that it needs, or nil for an unknown name.
func Builtin(name string) (*Map, *storedv1.Schema, error) {
	folder := BuiltinFolder(name)
	if folder == nil {
		return nil, nil, nil
	}
	mapText, mapErr := fs.ReadFile(folder, "maps/"+name+".yaml")
	schemaText, schemaErr := fs.ReadFile(folder, "schema.yaml")
	m, parseErr := Parse(input.File{Name: name, Text: string(mapText)})
	needs, err := schema.Parse("the schema of "+name, string(schemaText))
	return m, needs, cmp.Or(mapErr, schemaErr, parseErr, err)
}

// MissingSchema returns what a schema lacks of the one that a built-in map needs, for one source, or nil.
// It redefines nothing, and a source that already exists gains only what is new.
func MissingSchema(needs *storedv1.Schema, have *schema.Schema, source string) *storedv1.Schema {
	added, feeds := &storedv1.Schema{}, &storedv1.Source{Name: &storedv1.Text{Text: source}}
	feed := func(topic string, at *storedv1.Text, isNew bool) {
		if isNew || have.Sources[source] == nil {
			feeds.Feeds = append(feeds.Feeds, &storedv1.Text{Text: topic, Place: at.GetPlace()})
		}
	}
	for _, decl := range needs.GetNodes() {
		name := decl.GetName().GetText()
		node, lacks := have.Nodes[name], &storedv1.Struct{Name: decl.GetName()}
		feed(name+".id", decl.GetName(), node == nil)
		for _, f := range decl.GetFields() {
			isNew := node == nil || node.Fields[f.GetName().GetText()] == nil
			feed(name+"."+f.GetName().GetText(), f.GetName(), isNew)
			if isNew {
				lacks.Fields = append(lacks.Fields, f)
			}
		}
		if node == nil || len(lacks.GetFields()) > 0 {
			added.Nodes = append(added.Nodes, lacks)
		}
	}
	for _, decl := range needs.GetEdges() {
		isNew := have.Edges[decl.GetName().GetText()] == nil
		feed(decl.GetName().GetText(), decl.GetName(), isNew)
		if isNew {
			added.Edges = append(added.Edges, decl)
		}
	}
	if len(feeds.GetFeeds()) == 0 {
		return nil
	}
	if have.Sources[source] == nil { // it may feed a field that an action of the tenant changes
		feeds.Lag = needs.GetSources()[0].Lag
	}
	added.Sources = []*storedv1.Source{feeds}
	return proto.CloneOf(added)
}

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
			switch cell.(type) {
			case rows.Unsaid, error: // a JSON row that lacks a column has an error in its place
			default:
				percent += 100
			}
		}
		break
	}
	return percent / len(m.columns)
}
