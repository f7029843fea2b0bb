// Package ingest reads packs and users' files, and gives facts that fit the
// schema. Storing them is left to others.
package ingest

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest/internal/mapping"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/ingest/internal/scaffold"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A File is a user's file, which can be read more than once.
type File struct {
	Name string
	Open func() (io.ReadCloser, error)
}

// TextFile returns a file that holds a text.
func TextFile(name, text string) File {
	return File{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }}
}

func (f File) read() (input.File, error) {
	r, err := f.Open()
	if err != nil {
		return input.File{}, err
	}
	text, err := input.ReadFile(f.Name, r)
	return text, errors.Join(err, r.Close())
}

// A fileKind is what a file is to its pack.
type fileKind uint8

const (
	otherFile fileKind = iota
	schemaFile
	policyFile
	factsFile
	mapFile
)

// kindOf tells a file's kind from its path. A file among the policies or the
// facts that would be skipped is an error, since it may be the one that says no.
func kindOf(name string) (fileKind, error) {
	lower := strings.ToLower(name)
	folder, _, nested := strings.Cut(lower, "/")
	ext := path.Ext(lower)
	yaml := ext == ".yaml" || ext == ".yml"
	switch {
	case !nested && yaml && strings.TrimSuffix(lower, ext) == "schema":
		return schemaFile, nil
	case !nested || strings.Contains(lower, "/.") || strings.HasSuffix(lower, "~") || ext == ".md":
	case folder == "policies" && yaml:
		return policyFile, nil
	case folder == "policies":
		return otherFile, &input.Error{File: name, Message: "a policy file's name ends with .yaml; rename it, or move it out of policies/"}
	case folder == "maps" && yaml:
		return mapFile, nil
	case folder == "facts" && (ext == ".jsonl" || ext == ".ndjson"):
		return factsFile, nil
	case folder == "facts":
		return otherFile, &input.Error{File: name, Message: "a fact file's name ends with .jsonl; rename it, or move it out of facts/"}
	}
	return otherFile, nil
}

// PackFiles returns the schema, the policy files, the maps and the fact files of the pack in a folder.
func PackFiles(dir fs.FS) ([]File, error) {
	var files []File
	var walk func(folder string, depth int) error
	walk = func(folder string, depth int) error {
		entries, err := fs.ReadDir(dir, folder)
		for i := 0; err == nil && i < len(entries); i++ {
			name := path.Join(folder, entries[i].Name())
			if strings.HasPrefix(entries[i].Name(), ".") {
				continue
			}
			// Stat follows a link, so that a linked folder of policies is not skipped.
			if info, statErr := fs.Stat(dir, name); statErr == nil && info.IsDir() {
				if depth > 0 || slices.Contains([]string{"policies", "facts", "maps"}, strings.ToLower(name)) {
					err = walk(name, depth+1)
				}
				continue
			}
			var kind fileKind
			if kind, err = kindOf(name); kind != otherFile {
				files = append(files, File{Name: name, Open: func() (io.ReadCloser, error) { return dir.Open(name) }})
			}
		}
		return err
	}
	err := walk(".", 0)
	return files, err
}

// A Pack is a pack's files, with all but the facts read.
type Pack struct {
	Schema     *storedv1.Schema
	SchemaMark *storedv1.FileMark
	Policies   []*storedv1.Policy
	Maps       []*Map
	Facts      []File // in order of name
	Warnings   []string
	CutShort   map[*storedv1.Policy]error // see [rules.Parse]
}

// ParsePack reads a pack's schema, policies and maps, each by itself. Whether they fit
// each other depends on the tenant that they are loaded into.
func ParsePack(files []File) (*Pack, error) {
	pack := &Pack{}
	var problems input.Problems
	var policyFiles []input.File
	files = slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	for i, f := range files {
		kind, err := kindOf(f.Name)
		var text input.File
		switch {
		case err != nil:
		case kind == otherFile:
			err = &input.Error{File: f.Name, Message: "a pack's files are schema.yaml, policies/*.yaml, maps/*.yaml and facts/*.jsonl"}
		case i > 0 && files[i-1].Name == f.Name || kind == schemaFile && pack.SchemaMark != nil:
			err = &input.Error{File: f.Name, Message: "the pack has this file twice; remove one"}
		case kind == factsFile:
			pack.Facts = append(pack.Facts, f)
		case kind == mapFile:
			err = pack.addMap(f)
		default:
			text, err = f.read()
		}
		if err == nil && kind == schemaFile {
			digest := sha256.Sum256([]byte(strings.ReplaceAll(text.Text, "\r\n", "\n")))
			pack.SchemaMark = &storedv1.FileMark{Name: f.Name, Digest: digest[:]}
			pack.Schema, err = schema.Parse(text.Name, text.Text)
		} else if err == nil && kind == policyFile {
			policyFiles = append(policyFiles, text)
		}
		problems.Add(err)
	}
	var err error
	pack.Policies, pack.CutShort, pack.Warnings, err = rules.Parse(policyFiles)
	problems.Add(err)
	switch {
	case problems.Err() != nil:
	case pack.SchemaMark == nil:
		problems.Add(input.Errorf("the pack has no schema.yaml; name the folder that holds it"))
	case len(pack.Policies) == 0:
		problems.Add(input.Errorf("the pack has no policy; write one in policies/*.yaml"))
	}
	return pack, problems.Err()
}

func (p *Pack) addMap(f File) error {
	m, err := ParseMap(f)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(p.Maps, func(other *Map) bool { return other.Name() == m.Name() }); i >= 0 {
		return input.At(m.parsed.Name.GetPlace(), "%s also has a map named %s; rename one", p.Maps[i].Stored.GetFile(), m.Name())
	}
	p.Maps = append(p.Maps, m)
	return nil
}

// A PackStarter is what a new pack starts from. The zero value gives a small example.
type PackStarter struct {
	Map     string // a built-in one; where it is empty, the sample's is recognised or drafted
	Sample  *File
	Options map[string]string // how to read the sample
	Key     HashKey
}

// Draft returns the files of a new pack by their paths, and the name of its map.
func (s PackStarter) Draft() (files map[string]string, mapName string, err error) {
	switch {
	case s.Sample != nil:
		file := rows.File{Name: s.Sample.Name, Open: s.Sample.Open}
		return scaffold.ForSample(mapping.Job{File: file, Options: s.Options, Hash: s.Key.hasher()}, s.Map)
	case s.Map != "":
		files, err = scaffold.ForBuiltin(s.Map)
		return files, s.Map, err
	}
	return scaffold.Blank()
}

// A DatabasePack is a new pack that reads a database live.
type DatabasePack = scaffold.DatabasePack

// DraftFromDatabase drafts a pack with some name, and its sources file, from the tables of the database at a URL. No error quotes the URL.
func DraftFromDatabase(ctx context.Context, url, name string) (*DatabasePack, error) {
	return scaffold.ForDatabase(ctx, url, name)
}
