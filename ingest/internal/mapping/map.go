// Package mapping reads maps, and with them turns a file's rows into the lines of
// a fact file. Reading cells is left to package rows, and checking the lines to package ingest.
package mapping

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/ingest/internal/rows"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	"github.com/precept-graph/precept/rules"
)

// A Map says how the rows of one kind of file become facts. It is never modified.
type Map struct {
	Name   *storedv1.Text
	Source *storedv1.Text
	// Current says that a file is up to date when it is loaded, however old the dates of its rows.
	Current bool
	// MayHash says that it may make ids with hash().
	MayHash bool

	options  rows.Options
	notNulls []string // real ids that look like marks for no value
	columns  []rows.Column
	when     *rules.Formula // which rows count
	group    *rules.Formula
	same     *rules.Formula // what the rows of a group agree on
	checks   []check
	facts    []*template
	snapshot []*storedv1.Text // what a full export lists in full
}

// A check is something that must be true of every row.
type check struct {
	require *rules.Formula
	because string
}

var (
	mapName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`)
	identifier = regexp.MustCompile(`^[A-Za-z_]\w{0,99}$`)
)

// Parse reads the text of a map.
func Parse(f input.File) (*Map, error) {
	p := &parser{}
	docs := input.YAML(f, &p.problems)
	if len(docs) != 1 {
		return nil, cmp.Or[error](p.problems.Err(), &input.Error{File: f.Name, Message: "a map's file holds one map, as one YAML document"})
	}
	keys := docs[0].Fields("a map", slices.Concat(
		[]string{"map!", "source!", "columns!", "facts!", "missing", "let", "when", "group", "same", "checks", "snapshot"},
		[]string{"as_of", "current", "ref", "decision", "sequence", "envelope", "table"},
		[]string{"header", "nulls", "not_nulls", "within"}, optionKeys())...)
	if p.problems.Err() != nil {
		return nil, p.problems.Err()
	}
	m := &Map{Name: keys["map"].Text(), Source: keys["source"].Text(), snapshot: keys["snapshot"].Texts(), options: parseOptions(keys)}
	m.MayHash = strings.Contains(f.Text, "hash(")
	m.notNulls, m.Current = texts(keys["not_nulls"]), keys["current"].Bool()
	if !mapName.MatchString(m.Name.GetText()) {
		keys["map"].Errorf(`%s is not a name; use letters, digits and the marks "_.-"`, input.Quote(m.Name.GetText()))
	}
	m.columns = parseColumns(keys["columns"], parseMissing(keys["missing"], rows.MissingFails))
	if p.problems.Err() == nil {
		p.parseFormulas(m, keys)
	}
	if p.problems.Err() == nil {
		p.checkSnapshot(m)
		p.checkEnvelope(m, keys)
	}
	return m, p.problems.Err()
}

// A parser gathers the errors of one map.
type parser struct{ problems input.Problems }

func (p *parser) parseFormulas(m *Map, keys map[string]input.Node) {
	zone, err := value.Zone(cmp.Or(m.options.Timezone, "UTC"))
	if err != nil {
		p.problems.Add(err)
		return
	}
	scope := p.let(rules.NewFormulas(recordType(m.columns, false), zone), keys["let"])
	if scope == nil {
		return
	}
	m.when = p.formula(scope, keys["when"], "bool")
	m.group = p.formula(scope, keys["group"], idTypes...)
	m.same = p.formula(scope, keys["same"])
	if keys["same"].IsSet() && !keys["group"].IsSet() {
		keys["same"].Errorf(`"same" is what the rows of a group agree on; add "group"`)
	}
	for _, n := range keys["checks"].List() {
		c := n.Fields("a check", "require!", "because!")
		m.checks = append(m.checks, check{p.formula(scope, c["require"], "bool"), c["because"].String()})
	}
	asOf, ref := p.permanentFormula(scope, keys["as_of"], timeTypes...), p.permanentFormula(scope, keys["ref"], idTypes...)
	decision := p.permanentFormula(scope, keys["decision"], "string")
	sequence := p.permanentFormula(scope, keys["sequence"], "int")
	for _, n := range keys["facts"].List() {
		if t := p.parseTemplate(scope, n); t != nil {
			t.asOf, t.ref, t.decision = cmp.Or(t.asOf, asOf), cmp.Or(t.ref, ref), cmp.Or(t.decision, decision)
			t.sequence, t.table = sequence, cmp.Or(t.table, keys["table"].Text())
			m.facts = append(m.facts, t)
		}
	}
	// A covers line must know what the row's other facts left unsaid, so those come first.
	slices.SortStableFunc(m.facts, func(a, b *template) int { return cmp.Compare(min(len(a.covers), 1), min(len(b.covers), 1)) })
	if len(keys["facts"].List()) == 0 {
		keys["facts"].Errorf("a map needs at least one fact")
	}
}

// let returns a scope with the definitions of a mapping, or of a list of them. It returns nil after an error.
func (p *parser) let(scope *rules.Formulas, n input.Node) *rules.Formulas {
	var definitions []*storedv1.Definition
	for _, part := range n.List() {
		for key, body := range part.Entries() {
			definitions = append(definitions, &storedv1.Definition{Name: parseIdentifier(key), Value: body.Text()})
		}
	}
	scope, err := scope.Let(definitions)
	p.problems.Add(err)
	if err != nil {
		return nil
	}
	return scope
}

func parseIdentifier(key input.Node) *storedv1.Text {
	t := key.Text()
	if !identifier.MatchString(t.GetText()) {
		key.Errorf("%s is not a name; use letters, digits and underscores, and start with a letter", input.Quote(t.GetText()))
	}
	return t
}

// Dated reports whether each of the map's facts can take its as_of from the row.
func (m *Map) Dated() bool {
	return m.readsChanges() || !slices.ContainsFunc(m.facts, func(t *template) bool { return t.asOf == nil })
}

// SnapshotMayRedate reports whether a snapshot could give some of the map's lines another as_of than their own.
func (m *Map) SnapshotMayRedate(snapshot bool) bool {
	return (m.readsChanges() || slices.ContainsFunc(m.facts, func(t *template) bool { return t.asOf != nil })) &&
		(snapshot || slices.ContainsFunc(m.facts, func(t *template) bool { return t.snapshot }))
}

// loadOptions returns, by key, the options that one load may override.
func loadOptions(o *rows.Options) map[string]*string {
	return map[string]*string{
		"format": &o.Format, "encoding": &o.Encoding, "delimiter": &o.Delimiter, "sheet": &o.Sheet, "decimal": &o.Decimal,
		"date_order": &o.DateOrder, "timezone": &o.Timezone, "skip_rows": &o.SkipRows, "skip_footer": &o.SkipFooter,
		"percent": &o.Percent, "first_year": &o.FirstYear,
	}
}

func optionKeys() []string { return slices.Sorted(maps.Keys(loadOptions(&rows.Options{}))) }

func parseOptions(keys map[string]input.Node) rows.Options {
	o := rows.Options{Header: texts(keys["header"]), Nulls: texts(keys["nulls"]), Within: keys["within"].String()}
	o.Envelope = keys["envelope"].OneOf(rows.Debezium)
	for key, option := range loadOptions(&o) {
		*option = keys[key].String()
	}
	if key, err := o.Check(); err != nil {
		keys[key].Errorf("%v", err)
	}
	return o
}

func texts(n input.Node) (all []string) {
	for _, item := range n.List() {
		all = append(all, item.String())
	}
	return all
}

// OverrideOptions returns a map's options with those of one load in their place.
func OverrideOptions(o rows.Options, overrides map[string]string) (rows.Options, error) {
	options := loadOptions(&o)
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		if options[key] == nil {
			return o, input.Errorf("there is no option %s%s", input.Quote(key), input.Hint(key, optionKeys()))
		}
		*options[key] = overrides[key]
	}
	if key, err := o.Check(); err != nil {
		return o, input.Errorf("--%s: %v", strings.ReplaceAll(key, "_", "-"), err)
	}
	return o, nil
}
