package ingest_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/precept-graph/precept/ingest"
)

func folder(names ...string) fstest.MapFS {
	dir := fstest.MapFS{}
	for _, name := range names {
		dir[name] = &fstest.MapFile{}
	}
	return dir
}

func namesOf(files []ingest.File) string {
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	return strings.Join(names, " ")
}

func TestWhichFilesOfAFolderAreRead(t *testing.T) {
	dir := folder(
		"schema.yaml", "policies/a.yaml", "policies/B.YML", "policies/eu/c.yaml", "facts/a.jsonl", "facts/b.ndjson", "shared/d.yaml",
		"README.md", "notes.yaml", "cases/a.yaml", "maps/a.yaml", ".git/schema.yaml",
		"policies/README.md", "policies/.a.yaml.swp", "policies/a.yaml~", "facts/.old/a.jsonl",
	)
	dir["policies/linked"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../shared")}
	files, err := ingest.PackFiles(dir)
	want := "facts/a.jsonl facts/b.ndjson maps/a.yaml policies/B.YML policies/a.yaml policies/eu/c.yaml policies/linked/d.yaml schema.yaml"
	if got := namesOf(files); err != nil || got != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestASourcesFileIsNoPartOfItsPack(t *testing.T) {
	files, err := ingest.PackFiles(folder("schema.yaml", "sources.yaml"))
	if got := namesOf(files); err != nil || got != "schema.yaml" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestNoPolicyOrFactFileIsPassedOver(t *testing.T) {
	for _, name := range []string{"policies/a.json", "policies/a.yaml.txt", "policies/eu/a", "facts/a.csv", "facts/a.json"} {
		if _, err := ingest.PackFiles(folder("schema.yaml", name)); err == nil || !strings.HasPrefix(err.Error(), name+": ") {
			t.Errorf("%s: got %v, want an error that names it", name, err)
		}
	}
}

func TestParsePack(t *testing.T) {
	schema, policy := ingest.TextFile("schema.yaml", shop), ingest.TextFile("policies/a.yaml", "policy: p\nversion: 1\npermits: [act]\n")
	pack, err := ingest.ParsePack([]ingest.File{ingest.TextFile("facts/b.jsonl", ""), schema, ingest.TextFile("facts/a.jsonl", ""), policy})
	if err != nil || len(pack.Policies) != 1 || len(pack.Schema.GetNodes()) != 2 || namesOf(pack.Facts) != "facts/a.jsonl facts/b.jsonl" {
		t.Errorf("got %v and %v", pack, err)
	}
	for want, files := range map[string][]ingest.File{
		"the pack has no schema.yaml":                       {policy},
		"the pack has no policy":                            {schema},
		"policies/a.yaml: the pack has this file twice":     {schema, policy, policy},
		"schema.yml: the pack has this file twice":          {schema, policy, ingest.TextFile("schema.yml", shop)},
		"b.yaml: a pack's files are":                        {schema, policy, ingest.TextFile("b.yaml", "")},
		"policies/b.yaml:2: these bytes are not UTF-8":      {schema, policy, ingest.TextFile("policies/b.yaml", "\n# \xe9 \n")},
		"policies/b.yaml: the file is larger than":          {schema, policy, ingest.TextFile("policies/b.yaml", strings.Repeat("#\n", 1<<20))},
		"schema.yaml:1:1: a schema has no key \"policies\"": {ingest.TextFile("schema.yaml", "policies: {}"), policy},
	} {
		if _, err := ingest.ParsePack(files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", namesOf(files), err, want)
		}
	}
}
