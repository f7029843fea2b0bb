package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/ingest/internal/mapping"
	"github.com/precept-graph/precept/ingest/internal/rows"
)

const (
	schemaDraft = `sources:                                # who may assert what
  export: {feeds: [%[1]s]}
nodes:
  %[1]s:                                # the types are guesses from the first rows; check them
%[3]sactions:
  %[2]s.update:
    effect: reversible
    args: {record: %[1]s}
`
	mapDraft = `map: %s
source: export
%scolumns:
%sfacts:
  - node: {%s: %s}
%ssnapshot: [%[4]s]
`
	policyDraft = `policy: %[1]s
version: 1                              # a version never changes once a server has it; raise this with each edit
valid_from: always
permits: [%[1]s.update]
rules:
  - id: unwritten
    require: "false"                    # say here what must be true of args.record
    else: review
    because: No rule has been written for this action yet.
`
	caseDraft = `- name: Until a rule is written, a person decides
  facts:
    - {node: %s/1, source: export}
  action: %[2]s.update
  args: {record: 1}
  expect: review
  reasons: [%[2]s#unwritten]
`
)

// fromColumns drafts a pack with one node type, which has a property for each of a file's columns.
func fromColumns(file rows.File, options map[string]string) (files map[string]string, mapName string, err error) {
	if file.Options, err = mapping.OverrideOptions(rows.Options{}, options); err != nil {
		return nil, "", err
	}
	columns, err := file.Sample()
	if err != nil {
		return nil, "", err
	}
	typ := typeName(file.Name)
	name, key := strings.ToLower(typ), idColumn(columns)
	var keys, fields, read, props strings.Builder
	for _, option := range slices.Sorted(maps.Keys(options)) {
		fmt.Fprintf(&keys, "%s: %q\n", option, options[option])
	}
	if file.Timezone == "" && slices.ContainsFunc(columns, func(c rows.Column) bool { return c.Kind == schema.Timestamp }) {
		keys.WriteString("# timezone: UTC                         # of the times that have no offset\n")
	}
	id := "row." + columns[key].Name
	for i, c := range columns {
		if i == key {
			c.Kind, c.Optional = schema.String, false
			if c.Personal {
				id = "hash(" + id + ")"
			}
		}
		fmt.Fprintf(&read, "  %s: {from: %s, %s}\n", c.Name, strconv.Quote(c.From[0]), columnKeys(c, c.Missing == rows.MissingIsBlank))
		if i != key || c.Personal {
			property := c.Name + ":"
			if c.Name == "id" {
				property = "own_id:"
			}
			fmt.Fprintf(&fields, "    %s {%s}\n", property, columnKeys(c, false))
			fmt.Fprintf(&props, "      %s row.%s\n", property, c.Name)
		}
	}
	written := ""
	if props.Len() > 0 {
		written = "    props:\n" + props.String()
	}
	return map[string]string{
		"schema.yaml":                fmt.Sprintf(schemaDraft, typ, name, fields.String()),
		"maps/" + name + ".yaml":     fmt.Sprintf(mapDraft, name, keys.String(), read.String(), typ, id, written),
		"policies/" + name + ".yaml": fmt.Sprintf(policyDraft, name),
		"cases/" + name + ".yaml":    fmt.Sprintf(caseDraft, typ, name),
	}, name, nil
}

// columnKeys returns the YAML keys that describe a column.
func columnKeys(c rows.Column, missingIsBlank bool) string {
	text := "type: " + mapping.TypeName(c.Kind)
	if c.Optional {
		text += ", optional: true"
	}
	if c.Personal {
		text += ", personal: true"
	}
	if missingIsBlank {
		text += ", missing: blank"
	}
	return text
}

// idColumn returns the first column that is named like an id and is never blank, or else the first.
func idColumn(columns []rows.Column) int {
	for _, pattern := range []string{`^id$`, `(^|_)(id|key|number|no|code|ref|sku|email)$`} {
		named := regexp.MustCompile(pattern)
		if i := slices.IndexFunc(columns, func(c rows.Column) bool { return !c.Optional && named.MatchString(c.Name) }); i >= 0 {
			return i
		}
	}
	return 0
}

// typeName names a type after a file: Invoice for invoices-2026.csv.
func typeName(file string) string {
	base := path.Base(strings.ReplaceAll(file, `\`, "/"))
	word := strings.ToLower(regexp.MustCompile(`[A-Za-z]{3,40}`).FindString(strings.TrimSuffix(base, path.Ext(base))))
	return camelCase(cmp.Or(strings.TrimPrefix(singular(word), "stdin"), "record"))
}
