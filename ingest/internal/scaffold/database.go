package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/ingest/internal/rows"
)

// A DatabasePack is a pack that reads a database live, with its sources file.
type DatabasePack struct {
	Files    map[string]string
	Variable string   // the environment variable in which the sources file expects the URL
	Notes    []string // what was left out, marked or guessed
}

// ForDatabase drafts a pack from the tables of the database at a URL. name is the pack's.
// The pack holds nothing of the URL, and of the rows only one id, in its request.
func ForDatabase(ctx context.Context, url, name string) (*DatabasePack, error) {
	db, err := openDatabase(url)
	if err != nil {
		return nil, err
	}
	defer db.system.Close()
	tables, err := db.tables(ctx)
	if err != nil {
		return nil, err
	}
	m := newModel(db.dialect, tables)
	source := rows.Identifier(name)
	if strings.HasPrefix(source, "column") {
		source = "db"
	}
	first := m.firstPolicy(source)
	if first == nil {
		const message = "the database has no table that the user may read and whose key is one column; check the URL's database and user"
		return nil, errors.New(strings.Join(append([]string{message}, m.notes...), "\n  "))
	}
	m.noteGuesses()
	pack := &DatabasePack{Variable: strings.ToUpper(source) + "_URL", Notes: m.notes}
	pack.Files = map[string]string{
		"schema.yaml":                      m.schemaFile(source) + first.actions,
		"sources.yaml":                     m.sourcesFile(source, pack.Variable),
		"policies/" + first.name + ".yaml": first.policy,
		"cases/" + first.name + ".yaml":    first.cases,
		"requests.jsonl":                   first.request(cmp.Or(db.firstID(ctx, first.subject), "1")),
	}
	for _, t := range slices.Concat(m.types, m.joins) {
		pack.Files["maps/"+t.mapName+".yaml"] = m.mapFile(source, t)
	}
	return pack, nil
}

func (m *model) noteGuesses() {
	var personal, local []string
	for _, t := range m.types {
		for _, f := range t.properties() {
			if f.personal {
				personal = append(personal, t.name+"."+f.name)
			}
		}
		if t.hasLocalTime() {
			local = append(local, t.mapName)
		}
	}
	if m.unindexed != nil {
		m.notef("Reading a list scans its whole table, until these columns have an index: %s.", strings.Join(m.unindexed, ", "))
	}
	if local != nil {
		m.notef("Times with no zone are read as UTC. If they are not, change the timezone in these maps: %s.", strings.Join(local, ", "))
	}
	if personal != nil {
		m.notef("Marked as personal, by their names alone: %s.", strings.Join(personal, ", "))
	}
}

func (t *nodeType) hasLocalTime() bool {
	return slices.ContainsFunc(t.fields, func(f *field) bool { return f.isLocal })
}

func (m *model) schemaFile(source string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "sources:\n  %s: {feeds: [\"*\"], lag: 0s}   # it is read live, and shows an action as soon as that is done\nnodes:\n", source)
	for _, t := range m.types {
		properties := t.properties()
		if len(properties) == 0 {
			fmt.Fprintf(&b, "  %s: {}\n", t.name)
			continue
		}
		fmt.Fprintf(&b, "  %s:\n", t.name)
		for _, f := range properties {
			keys := f.keys(f.Nullable == 1)
			if f.enum != nil {
				keys += `, enum: ["` + strings.Join(f.enum, `", "`) + `"]`
			}
			if keys == "type: "+f.typeName() {
				fmt.Fprintf(&b, "    %s: %s\n", f.name, f.typeName())
			} else {
				fmt.Fprintf(&b, "    %s: {%s}\n", f.name, keys)
			}
		}
	}
	if len(m.edges) > 0 {
		b.WriteString("edges:\n")
	}
	for _, e := range m.edges {
		one := ""
		if e.fromField == nil {
			one = ", one: true" + when(e.toField.Nullable == 1, ", optional: true")
		}
		fmt.Fprintf(&b, "  %s: {from: %s, to: %s%s, inverse: %s}\n", e.name, e.from.name, e.to.name, one, e.inverse)
	}
	return b.String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (f *field) typeName() string {
	if f.IsArray == 1 {
		return "list<" + f.typ + ">"
	}
	return f.typ
}

func (f *field) keys(optional bool) string {
	return "type: " + f.typeName() + when(optional, ", optional: true") + when(f.personal, ", personal: true")
}

// mayBeEmpty reports whether it is a text that is never NULL. A map reads an empty one as a blank.
func (f *field) mayBeEmpty() bool {
	return f.typeName() == "string" && f.Nullable == 0 && f.enum == nil && f.Type != "uuid"
}

func (m *model) mapFile(source string, t *nodeType) string {
	var b strings.Builder
	fmt.Fprintf(&b, "map: %s\nsource: %s\n", t.mapName, source)
	b.WriteString(when(t.hasLocalTime(), "timezone: UTC   # of the times that have no zone\n") + "columns:\n")
	for _, f := range t.fields {
		isKey := slices.Contains(t.id, f)
		keys := f.keys(f.Nullable == 1 || f.mayBeEmpty() && !isKey)
		if f.isLink || t.isID(f) {
			keys = "type: string" + when(f.Nullable == 1, ", optional: true")
		}
		fmt.Fprintf(&b, "  %s: {%s}\n", f.name, keys)
	}
	b.WriteString("facts:\n")
	node := fmt.Sprintf("{%s: %s}", t.name, t.idExpression())
	if !slices.Contains(m.joins, t) {
		properties := t.properties()
		b.WriteString("  - node: " + node + "\n" + when(len(properties) > 0, "    props:\n"))
		for _, f := range properties {
			if f.mayBeEmpty() && !slices.Contains(t.id, f) {
				fmt.Fprintf(&b, "      %s: row.?%[1]s.orValue(\"\")\n", f.name)
			} else {
				fmt.Fprintf(&b, "      %s: row.%[1]s\n", f.name)
			}
		}
	}
	for _, e := range m.edges {
		if e.rows != t {
			continue
		}
		from := node
		if e.fromField != nil {
			from = fmt.Sprintf("{%s: row.%s}", e.from.name, e.fromField.name)
		}
		fmt.Fprintf(&b, "  - edge: %s\n    from: %s\n    to: {%s: row.%s}\n", e.name, from, e.to.name, e.toField.name)
	}
	return b.String()
}

// idExpression joins the parts of a key with colons. Where a colon in a part could make two keys alike, it is escaped.
func (t *nodeType) idExpression() string {
	if len(t.id) == 1 {
		return "row." + t.id[0].name
	}
	texts := slices.DeleteFunc(slices.Clone(t.id), func(f *field) bool { return !f.mayBeEmpty() })
	var parts []string
	for _, f := range t.id {
		part := "row." + f.name
		if f.typ != "string" && !f.isLink {
			part = "string(" + part + ")"
		}
		parts = append(parts, part+when(len(texts) > 1 && f.mayBeEmpty(), `.replace("%", "%25").replace(":", "%3A")`))
	}
	return yamlString(strings.Join(parts, ` + ":" + `))
}

func (m *model) sourcesFile(source, variable string) string {
	var b strings.Builder
	b.WriteString("# How to read the database when a decision needs it. Give this file to --sources; loading the pack never sends it.\n")
	fmt.Fprintf(&b, "%s:\n  %s: ${%s}\n  read:\n", source, m.kind, variable)
	read := func(name string, from *nodeType, by *field) {
		var columns []string
		for _, f := range from.fields {
			columns = append(columns, f.SQL+when(f.name != f.Name, " as "+m.quote+f.name+m.quote))
		}
		query := fmt.Sprintf("select %s from %s where %s = %s", strings.Join(columns, ", "), from.table.SQL, by.SQL, m.parameter)
		fmt.Fprintf(&b, "    %s:\n      query: %s\n      map: %s\n", name, yamlString(query), from.mapName)
	}
	for _, t := range m.types {
		if len(t.id) == 1 {
			read(t.name, t, t.id[0])
		} else {
			fmt.Fprintf(&b, "    # The key of %s has several columns, so it is read only as a member of a list.\n", t.name)
		}
		for _, e := range t.out {
			if e.fromField != nil {
				read(t.name+"."+e.name, e.rows, e.fromField)
			}
		}
		for _, e := range t.in {
			read(t.name+"."+e.inverse, e.rows, e.toField)
		}
	}
	return b.String()
}
