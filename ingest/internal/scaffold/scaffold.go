// Package scaffold drafts a pack: a small example, one around a built-in map, or one
// that fits a sample file or a database. Writing it to a folder is left to the command.
package scaffold

import (
	"cmp"
	"embed"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/mapping"
	"github.com/precept-graph/precept/internal/base/input"
)

//go:embed blank
var blank embed.FS

// Blank returns the example's files by path, and the name of its map.
func Blank() (files map[string]string, mapName string, err error) {
	folder, _ := fs.Sub(blank, "blank") // the path is valid
	files, err = readFiles(folder)
	return files, "orders", err
}

// ForBuiltin returns the files of the pack around a built-in map.
func ForBuiltin(name string) (map[string]string, error) {
	folder := mapping.BuiltinFolder(name)
	if folder == nil {
		return nil, input.Errorf("there is no built-in map %s%s", input.Quote(name), input.Hint(name, mapping.BuiltinNames()))
	}
	files, err := readFiles(folder)
	fitToMap(files, name)
	return files, err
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
func ForSample(job mapping.Job, mapName string) (files map[string]string, _ string, err error) {
	if mapName == "" {
		mapName = mapping.Recognise(job.File, job.Options)
	}
	if mapName != "" {
		files, err = ForBuiltin(mapName)
	} else {
		files, mapName, err = fromColumns(job.File, job.Options)
	}
	if err != nil {
		return nil, "", err
	}
	return files, mapName, addRequest(files, mapName, job)
}

type nodeLine struct {
	Node  value.Ref      `json:"node"`
	Props map[string]any `json:"props"`
}

type request struct {
	Action    string         `json:"action"`
	Args      map[string]any `json:"args"`
	Principal value.Ref      `json:"principal,omitzero"`
}

// addRequest adds to a pack's files a request about the first node that the sample gives.
func addRequest(files map[string]string, mapName string, job mapping.Job) error {
	name := "maps/" + mapName + ".yaml"
	m, err := mapping.Parse(input.File{Name: name, Text: files[name]})
	if err != nil {
		return err
	}
	lines, err := m.FirstLines(job)
	if err != nil {
		return err
	}
	var nodes []nodeLine
	for _, text := range lines {
		if n := (nodeLine{}); json.Unmarshal(text, &n) == nil && n.Node != "" {
			nodes = append(nodes, n)
		}
	}
	decl, err := schema.Parse("schema.yaml", files["schema.yaml"])
	if err != nil {
		return err
	}
	s, err := schema.New(decl)
	if err != nil {
		return err
	}
	for _, action := range decl.GetActions() {
		if r := requestFor(s, s.Actions[action.GetName().GetText()], nodes); r != nil {
			text, err := json.Marshal(r, json.Deterministic(true))
			files["requests.jsonl"] = string(text) + "\n"
			return err
		}
	}
	return nil
}

// requestFor returns nil where the nodes lack one that the action needs.
func requestFor(s *schema.Schema, a *schema.Action, nodes []nodeLine) *request {
	first := func(types ...*schema.Node) int {
		return slices.IndexFunc(nodes, func(n nodeLine) bool { return len(types) == 0 || schema.Union(types...).Admits(n.Node.Type()) })
	}
	i := first(a.Args.NodeTypes()...)
	if i < 0 {
		return nil
	}
	r := &request{Action: a.Name, Args: map[string]any{}}
	for _, arg := range a.Args.Fields {
		r.Args[arg.Name] = nodes[i].Node.ID()
		if arg.Type.Kind == schema.Money {
			r.Args[arg.Name] = cmp.Or(nodes[i].Props["total"], nodes[i].Props["amount"])
		}
	}
	if s.Principal != nil && first(s.Principal.Nodes...) >= 0 {
		r.Principal = nodes[first(s.Principal.Nodes...)].Node
	}
	return r
}
