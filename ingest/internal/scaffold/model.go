package scaffold

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
)

// A model is the graph that a database's tables make.
type model struct {
	*dialect
	types []*nodeType // in order of their tables' names
	joins []*nodeType // tables that only link two others, and so are an edge each and no type
	edges []*edge
	notes []string // what was left out or guessed, for the user

	unindexed []string // the foreign keys with no index
}

// A nodeType is a table whose rows are nodes.
type nodeType struct {
	table      *table
	name       string // Order
	noun       string // order
	mapName    string // orders
	fields     []*field
	id         []*field
	out, in    []*edge
	fieldNames names
}

// A field is a column that is read.
type field struct {
	*column
	name     string // in the query's result, the map and the schema
	typ      string // of a list, its items'
	enum     []string
	personal bool
	isLocal  bool // a timestamp with no zone
	isLink   bool // it gives an edge, and no property
}

// An edge comes from a foreign key, or from a table of two.
type edge struct {
	name, inverse string
	from, to      *nodeType
	rows          *nodeType // the table that it is read from
	fromField     *field    // nil unless that is a join table
	toField       *field
}

func (m *model) notef(format string, args ...any) {
	m.notes = append(m.notes, fmt.Sprintf(format, args...))
}

func newModel(d *dialect, tables []*table) *model {
	m := &model{dialect: d}
	typeNames, mapNames := names{"Agent": true, "Task": true}, names{} // the language gives those two a meaning
	otherSchemas := map[string]bool{}
	for _, t := range tables {
		name := tableName(t)
		switch {
		case t.Schema != "":
			otherSchemas[t.Schema] = true
		case bookkeeping.MatchString(name):
		case t.Kind != "table":
			m.notef("%s is left out: it is a %s. To use it, add a type, a map and a read by hand.", shown(t.Name), t.Kind)
		default:
			if typ := m.newType(t); typ != nil {
				typ.noun, typ.mapName = singular(name), mapNames.take(name)
				typ.name = typeNames.take(camelCase(typ.noun), camelCase(typ.noun)+"Record")
				m.types = append(m.types, typ)
			}
		}
	}
	for _, schema := range slices.Sorted(maps.Keys(otherSchemas)) {
		m.notef("The schema %s is left out. To draft from it, name it in the URL's search_path, as in ?search_path=one,other.", shown(schema))
	}
	m.addEdges()
	return m
}

// shown returns a name from the database for a message.
func shown(name string) string {
	if regexp.MustCompile(`^\w+$`).MatchString(name) {
		return name
	}
	return input.Quote(name)
}

// newType returns nil for a table whose rows cannot be told apart.
func (m *model) newType(t *table) *nodeType {
	if !slices.ContainsFunc(t.columns, func(c *column) bool { return c.Readable == 1 }) {
		m.notef("%s is left out: the user may not read it.", shown(t.Name))
		return nil
	}
	typ := &nodeType{table: t, fieldNames: names{}}
	var leftOut []string
	for _, c := range t.columns {
		if f, why := m.newField(t, c); f != nil {
			typ.fields = append(typ.fields, f)
		} else {
			leftOut = append(leftOut, fmt.Sprintf("%s (%s)", shown(c.Name), why))
		}
	}
	if typ.id = typ.chooseID(); typ.id == nil {
		m.notef("%s is left out: it has no primary or unique key that can be an id. That takes readable numbers, dates or text, and nothing personal.", shown(t.Name))
		return nil
	}
	for _, f := range typ.fields {
		if f.name == "id" && (len(typ.id) > 1 || typ.id[0] != f) {
			f.name = "own_id"
		}
		f.name = typ.fieldNames.take(f.name)
	}
	typ.fieldNames["id"] = true
	if leftOut != nil {
		m.notef("%s: left out %s.", shown(t.Name), strings.Join(leftOut, ", "))
	}
	if t.Filtered == 1 {
		m.notef("%s has row-level security, so reading it fails until the user has BYPASSRLS.", shown(t.Name))
	}
	return typ
}

var sqlString = regexp.MustCompile(`'(?:[^']|'')*'`)

// newField returns a column's field, or why it has none.
func (m *model) newField(t *table, c *column) (f *field, why string) {
	f = &field{column: c, name: rows.Identifier(c.Name), typ: m.dialect.types[c.Type]}
	switch {
	case c.Readable == 0:
		return nil, "not readable"
	case f.typ == "":
		return nil, c.Type
	case f.typ != "bool" && secretColumn.MatchString(f.name):
		return nil, "looks secret"
	case f.typ == localTime:
		f.typ, f.isLocal = "timestamp", true
	}
	for _, label := range sqlString.FindAllString(c.Labels, -1) {
		f.enum = append(f.enum, strings.ReplaceAll(label[1:len(label)-1], "''", "'"))
	}
	if slices.ContainsFunc(f.enum, func(label string) bool { return !plainLabel.MatchString(label) }) {
		f.enum = nil // a map would not read it just as it is written
	}
	isOpaque := c.Type == "uuid" || c.Type == "enum"
	f.personal = c.Type == "inet" || !isOpaque && !referenceSuffix.MatchString(f.name) && looksPersonal(t, f.name, f.typ) || isIdentityNumber.MatchString(f.name)
	return f, ""
}

var (
	plainLabel       = regexp.MustCompile(`^[\pL\d]([\pL\d _'./-]*[\pL\d])?$`)
	referenceSuffix  = regexp.MustCompile(`_(id|uuid|fk)$`)
	isIdentityNumber = regexp.MustCompile(`(^|_)(ssn|(tax|national|passport)_id)$`)
)

// chooseID returns the fields of the primary key, or else of a unique one, or else of the two foreign keys that are all that it has.
func (t *nodeType) chooseID() []*field {
	var candidates [][]string
	var references []string
	for _, kind := range []string{"primary", "unique"} {
		for _, k := range t.table.keys {
			if k.Kind == kind {
				candidates = append(candidates, k.columns)
			} else if k.Kind == "foreign" && kind == "primary" && len(k.columns) == 1 {
				references = append(references, k.Column)
			}
		}
	}
	if len(t.table.columns) == 2 && len(references) == 2 {
		candidates = append(candidates, references)
	}
	for _, columns := range candidates {
		var id []*field
		for _, name := range columns {
			if f := t.fieldOf(name); f != nil && f.canBeID() {
				id = append(id, f)
			}
		}
		if len(id) == len(columns) {
			return id
		}
	}
	return nil
}

// canBeID refuses what is personal, since an id cannot be erased, and what has several spellings.
func (f *field) canBeID() bool {
	isExact := f.typ == "int" || f.typ == "string" || f.typ == "date" || f.Type == "numeric" || f.Type == "decimal"
	return isExact && !f.personal && f.IsArray == 0 && f.Nullable == 0
}

func (t *nodeType) fieldOf(columnName string) *field {
	if i := slices.IndexFunc(t.fields, func(f *field) bool { return f.Name == columnName }); i >= 0 {
		return t.fields[i]
	}
	return nil
}

// properties returns the fields that are neither the whole id nor an edge.
func (t *nodeType) properties() []*field {
	return slices.DeleteFunc(slices.Clone(t.fields), func(f *field) bool { return f.isLink || t.isID(f) })
}

func (t *nodeType) isID(f *field) bool { return len(t.id) == 1 && t.id[0] == f }
