package editor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	json "github.com/go-json-experiment/json/v1"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/seed"
)

// A validator has each schema, compiled, which also checks it against the draft.
type validator map[string]*jsonschema.Schema

func newValidator(t *testing.T) validator {
	schemas, err := Schemas()
	if err != nil {
		t.Fatal(err)
	}
	v, compiler := validator{}, jsonschema.NewCompiler()
	for name, text := range schemas {
		doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err == nil {
			err = compiler.AddResource(name, doc)
		}
		if err == nil {
			v[name], err = compiler.Compile(name)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return v
}

// asEditorSees reads YAML 1.2, in which a date is a string.
func asEditorSees(n *yaml.Node) any {
	switch n.Kind {
	case yaml.AliasNode:
		return asEditorSees(n.Alias)
	case yaml.MappingNode:
		m := map[string]any{}
		for pair := range slices.Chunk(n.Content, 2) {
			m[pair[0].Value] = asEditorSees(pair[1])
		}
		return m
	case yaml.SequenceNode:
		items := []any{}
		for _, item := range n.Content {
			items = append(items, asEditorSees(item))
		}
		return items
	default:
	}
	var v any
	if n.Tag == "!!timestamp" || n.Decode(&v) != nil {
		return n.Value
	}
	return v
}

// check validates each document or line of a pack's file, and returns how many there were.
func (v validator) check(file, text string) (n int, err error) {
	if strings.HasPrefix(file, "facts/") {
		for line := range strings.Lines(strings.TrimSpace(text)) {
			var doc any
			n++
			err = errors.Join(err, json.Unmarshal([]byte(line), &doc))
			err = errors.Join(err, v["fact.schema.json"].Validate(doc))
		}
		return n, err
	}
	for dec := yaml.NewDecoder(strings.NewReader(text)); schemaOf(file) != ""; n++ {
		var doc yaml.Node
		if decodeErr := dec.Decode(&doc); errors.Is(decodeErr, io.EOF) {
			break
		} else if decodeErr != nil {
			return n, decodeErr
		}
		err = errors.Join(err, v[schemaOf(file)].Validate(asEditorSees(doc.Content[0])))
	}
	return n, err
}

func TestEveryFileThatShipsIsValid(t *testing.T) {
	v, packs := newValidator(t), map[string]map[string]string{}
	for _, name := range seed.Names() {
		packs[name] = map[string]string{}
		if err := fs.WalkDir(seed.Pack(name), ".", func(file string, e fs.DirEntry, err error) error {
			if err == nil && !e.IsDir() {
				var text []byte
				text, err = fs.ReadFile(seed.Pack(name), file)
				packs[name][file] = string(text)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	starts := map[string]ingest.PackStarter{"blank": {}, "drafted": {
		Sample: new(ingest.TextFile("people.csv", "Email,Joined,Fee,Points\nann@x.example,2026-04-03,5.00 EUR,5\n")),
		Key:    func() ([]byte, error) { return []byte("a key that only tests use"), nil },
	}}
	for _, name := range ingest.BuiltinMaps() {
		starts[name] = ingest.PackStarter{Map: name}
	}
	for name, start := range starts {
		files, _, err := start.Draft()
		if err == nil {
			packs[name], err = WithSchemas(files)
		}
		if err != nil {
			t.Fatal(err)
		}
		for file, text := range packs[name] {
			link := regexp.MustCompile(`\A# yaml-language-server: \$schema=(.*)`).FindStringSubmatch(text)
			if path.Ext(file) == ".yaml" && (link == nil || packs[name][path.Join(path.Dir(file), link[1])] == "") {
				t.Errorf("%s: %s leads to no schema", name, file)
			}
		}
	}
	for name, files := range packs {
		for file, text := range files {
			if n, err := v.check(file, text); err != nil || n == 0 && path.Ext(file) == ".yaml" {
				t.Errorf("%s: %s: %d documents, %v", name, file, n, err)
			}
		}
	}
}

const (
	schemaFile, policyFile, mapFile, casesFile, factFile = "schema.yaml", "policies/p.yaml", "maps/m.yaml", "cases/c.yaml", "facts/f.jsonl"

	aPolicy = "policy: p, version: 1, permits: [go]"
	aMap    = "map: m, source: erp, columns: {id: }"
	aCase   = "name: c, action: go, expect: allow"
)

// precept returns what Precept itself makes of a sound pack in which one file has another text.
func precept(t *testing.T, file, text string) error {
	pack := fstest.MapFS{
		schemaFile: {Data: []byte(`{sources: {erp: {feeds: "*"}}, nodes: {A: }, actions: {go: {effect: read}}}`)},
		policyFile: {Data: []byte("{" + aPolicy + "}")},
	}
	pack[file] = &fstest.MapFile{Data: []byte(text)}
	_, err := cases.Run(t.Context(), pack, "*")
	return err
}

func TestTypicalMistakesFailBothWays(t *testing.T) {
	v := newValidator(t)
	for file, texts := range map[string][]string{
		schemaFile: {
			"{node: {}}", "{sources: {erp: {rank: 1}}}", "{sources: {erp: {feeds: A, fresh_for: 24}}}", "{nodes: {A: {x: {optional: true}}}}",
			"{nodes: {A: {x: {type: int, optional: yes}}}}", "{nodes: {A: {x: {type: int, nullable: true}}}}", "{nodes: {A b: }}",
			"{edges: {e: {from: A}}}", "{actions: {go: {effect: write}}}", "{actions: {go: {effect: read, args: [a]}}}",
			"{sources: {erp: {feeds: A, lag: soon}}}", "{actions: {go: {effect: read, runs_within: 10}}}",
			"{actions: {go: {effect: read, changes: {node: x}}}}", "{actions: {go: {effect: read, changes: [{node: x}]}}}",
			"{actions: {go: {effect: read, changes: [{create: A, add: {x: 1}}]}}}", "{actions: {go: {effect: read, changes: [{set: {x: 1}}]}}}",
		},
		policyFile: {
			"{policy: p, permits: [go]}", "{policy: p, version: 1}", "{policy: p, version: 2, permits: [go]}", "{policy: p, version: 0, permits: [go]}",
			"{" + aPolicy + ", restricts: [go]}", "{" + aPolicy + ", valid_from: 01/02/2026}", "{" + aPolicy + ", valid_to: 2026-01-01T10:00:00}",
			"{" + aPolicy + ", scope: }", "{" + aPolicy + ", rules: [{id: r}]}", "{" + aPolicy + ", rules: [{id: r, requires: x}]}",
			"{" + aPolicy + ", rules: [{id: r, require: true, else: allow}]}", "{" + aPolicy + ", rules: [{id: r, require: true, floor: true, else: review}]}",
			"{" + aPolicy + ", rules: [{id: r, require: true, overrides: [window]}]}", "{" + aPolicy + ", rules: [{id: r, require: [a]}]}", "{definitions: d}",
		},
		mapFile: {
			"{" + aMap + "}", "{" + aMap + ", facts: []}", "{" + aMap + ", facts: [{node: A/1}]}", "{" + aMap + ", facts: [{edge: e, from: {A: row.id}}]}",
			"{" + aMap + ", facts: [{node: {A: row.id}}], date_order: dym}", "{map: m, source: erp, columns: {id: {type: money}}, facts: [{node: {A: row.id}}]}",
			"{map: m, source: erp, columns: {id: {type: float}}, facts: [{node: {A: row.id}}]}",
		},
		casesFile: {
			"[{name: c, action: go}]", "[{name: c, action: go, expect: allowed}]", "[{" + aCase + ", at: yesterday}]", "[{" + aCase + ", args: {}, args_json: '{}'}]",
			"[{" + aCase + ", facts: [{node: A/1}]}]", "[{" + aCase + ", after: [{outcome: done}]}]", "[{" + aCase + ", after: [{given: allow}]}]",
		},
		factFile: {
			`{"node":"A/1"}`, `{"node":"1","source":"erp"}`, `{"source":"erp"}`, `{"node":"A/1","source":"erp","retract":"true"}`,
			`{"node":"A/1","source":"erp","valid_to":"always"}`, `{"node":"A/1","source":"erp","properties":{}}`,
			`{"node":"A/1","source":"erp","decision":"41"}`,
		},
	} {
		for _, text := range texts {
			if _, err := v.check(file, text); err == nil || precept(t, file, text) == nil {
				t.Errorf("%s: %s\n\tthe schema says %v\n\tPrecept says %v", file, text, err, precept(t, file, text))
			}
		}
	}
}

// TestTheSchemasHaveTheParsersKeys puts an unknown key into each kind of mapping, and so has its parser tell which it knows.
func TestTheSchemasHaveTheParsersKeys(t *testing.T) {
	inMap, inCase := "{"+aMap+", facts: [{%s}]}", "{"+aCase+", after: [{%s}]}"
	within := func(outer, inner string) string { return strings.Replace(outer, "%s", inner, 1) }
	places := map[string][2]string{
		"schema file": {schemaFile, "{%s}"}, "source": {schemaFile, "{sources: {s: {%s}}}"}, "property": {schemaFile, "{nodes: {A: {x: {%s}}}}"},
		"argument": {schemaFile, "{records: {A: {x: {%s}}}}"}, "edge": {schemaFile, "{edges: {e: {%s}}}"}, "action": {schemaFile, "{actions: {a: {%s}}}"},
		"action argument": {schemaFile, "{actions: {a: {effect: read, args: {x: {%s}}}}}"},
		"change":          {schemaFile, "{actions: {a: {effect: read, changes: [{%s}]}}}"},
		"edge property":   {schemaFile, "{edges: {e: {from: A, to: A, props: {x: {%s}}}}}"},
		"policy":          {policyFile, "{%s}"}, "shared definitions": {policyFile, "{definitions: d, %s}"}, "rule": {policyFile, "{" + aPolicy + ", rules: [{%s}]}"},
		"map file": {mapFile, "{%s}"}, "column": {mapFile, "{map: m, source: erp, facts: [], columns: {x: {%s}}}"}, "check": {mapFile, "{" + aMap + ", facts: [], checks: {%s}}"},
		"node template": {mapFile, within(inMap, "%s, node: {A: row.id}")}, "edge template": {mapFile, within(inMap, "%s, edge: e")},
		"covers template": {mapFile, within(inMap, "%s, covers: x")},
		"node line":       {factFile, `{%s, "node": "A/1"}`}, "edge line": {factFile, `{%s, "edge": "e"}`}, "covers line": {factFile, `{%s, "covers": "A"}`},
		"case": {casesFile, "{%s}"}, "earlier request": {casesFile, inCase}, "given decision": {casesFile, within(inCase, "%s, given: allow")},
		"outcome": {casesFile, within(inCase, "outcome: {%s}")}, "late outcome": {casesFile, within(inCase, "%s, outcome_of: a")},
	}
	var all map[string]struct {
		Properties map[string]struct{ Enum []string }
	}
	if err := yaml.Unmarshal(definitions, &all); err != nil {
		t.Fatal(err)
	}
	choices := func(place [2]string, member string) []string {
		err := precept(t, place[0], within(place[1], member))
		for _, e := range unjoin(err) {
			if e, ok := errors.AsType[*input.Error](e); ok && e.Choices != nil {
				return slices.Sorted(slices.Values(e.Choices))
			}
		}
		if _, listed, ok := strings.Cut(fmt.Sprint(err), "choose from "); ok {
			return slices.Sorted(strings.SplitSeq(listed, ", "))
		}
		return nil
	}
	for name, definition := range all {
		if len(definition.Properties) == 0 || name == "live read" { // whose keys turn on the kind of its source
			continue
		} else if places[name][0] == "" {
			t.Fatalf("say where a %s stands", name)
		}
		if keys, want := slices.Sorted(maps.Keys(definition.Properties)), choices(places[name], `"zzzzzz": 1`); !slices.Equal(keys, want) {
			t.Errorf("%s has the keys %v, and its parser %v", name, keys, want)
		}
		for key, p := range definition.Properties {
			if p.Enum == nil || key == "given" {
				continue
			}
			place := places[name]
			if name == "map file" {
				place[1] = "{" + aMap + ", facts: [{node: {A: row.id}}], %s}"
			}
			words := slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(strings.Join(p.Enum, " ")))))
			if want := choices(place, key+": zzzzzz"); !slices.Equal(words, want) {
				t.Errorf("%s: %s may be %v, and for its parser %v", name, key, words, want)
			}
		}
	}
}

func unjoin(err error) (all []error) {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	for _, e := range joined.Unwrap() {
		all = append(all, unjoin(e)...)
	}
	return all
}
