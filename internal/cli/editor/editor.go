// Package editor has the JSON Schemas of a pack's files, and the comments that lead an editor to them.
// They check the shape of one file. Whether a pack is sound is left to precept lint.
package editor

import (
	_ "embed" // the definitions
	"maps"
	"path"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// Folder is where a pack keeps its JSON Schemas.
const Folder = "schemas"

//go:embed definitions.yaml
var definitions []byte

// roots gives the definition at the root of each schema, by the schema's file name.
var roots = map[string]string{
	"schema.schema.json": "schema file", "policy.schema.json": "policy file", "map.schema.json": "map file",
	"cases.schema.json": "cases file", "fact.schema.json": "fact line", "sources.schema.json": "sources file",
}

// Schemas returns the text of each JSON Schema by its file name. Each stands alone.
func Schemas() (map[string]string, error) {
	var all map[string]any
	if err := yaml.Unmarshal(definitions, &all); err != nil {
		return nil, err
	}
	files := map[string]string{}
	for file, root := range roots {
		used := map[string]any{}
		schema := map[string]any{"$schema": "http://json-schema.org/draft-07/schema#", "definitions": used}
		maps.Copy(schema, resolve(all[root], all, used).(map[string]any))
		text, err := json.Marshal(schema, json.Deterministic(true), jsontext.WithIndent("  "))
		if err != nil {
			return nil, err
		}
		files[file] = string(text) + "\n"
	}
	return files, nil
}

// resolve returns a part of a schema with pointers in place of the names after "$ref", and adds what they name to used.
func resolve(part any, all, used map[string]any) any {
	switch part := part.(type) {
	case []any:
		items := make([]any, len(part))
		for i, item := range part {
			items[i] = resolve(item, all, used)
		}
		return items
	case map[string]any:
		if name, isRef := part["$ref"].(string); isRef {
			key := strings.ReplaceAll(name, " ", "_")
			if used[key] == nil {
				used[key] = true // it may refer to itself
				used[key] = resolve(all[name], all, used)
			}
			return map[string]any{"$ref": "#/definitions/" + key}
		}
		members := map[string]any{}
		for key, member := range part {
			members[key] = resolve(member, all, used)
		}
		return members
	}
	return part
}

// schemaOf returns the name of the JSON Schema of a pack's YAML file, or "".
func schemaOf(file string) string {
	if path.Ext(file) != ".yaml" {
		return ""
	}
	folder, _, _ := strings.Cut(file, "/")
	return map[string]string{
		"schema.yaml": "schema.schema.json", "policies": "policy.schema.json", "maps": "map.schema.json", "cases": "cases.schema.json",
		"sources.yaml": "sources.schema.json",
	}[folder]
}

var documentStart = regexp.MustCompile(`(?m)^---\n`)

// Linked returns the text of a pack's file with a comment in each YAML document that names its JSON Schema.
func Linked(file, text string) string {
	if schemaOf(file) == "" {
		return text
	}
	comment := "# yaml-language-server: $schema=" + strings.Repeat("../", strings.Count(file, "/")) + Folder + "/" + schemaOf(file) + "\n"
	return comment + documentStart.ReplaceAllLiteralString(text, "---\n"+comment)
}

// WithSchemas returns a pack's files with its JSON Schemas, and linked to them.
func WithSchemas(files map[string]string) (map[string]string, error) {
	schemas, err := Schemas()
	if err != nil {
		return nil, err
	}
	all := map[string]string{}
	for file, text := range files {
		all[file] = Linked(file, text)
	}
	for file, text := range schemas {
		all[Folder+"/"+file] = text
	}
	return all, nil
}
