package scaffold

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/ingest/live"
)

// A table is what a database's catalog says of a table or a view.
type table struct {
	Ref      string `json:"ref"` // how the catalog's other queries name it
	Name     string `json:"name"`
	SQL      string `json:"sql_name"`
	Schema   string `json:"other_schema"` // empty if the URL's user looks there by default
	Kind     string `json:"kind"`         // "table", "view", or else what it is
	Filtered int    `json:"filtered"`     // 1 if row-level security applies to the user

	columns []*column
	keys    []*key
}

type column struct {
	Name     string `json:"name"`
	SQL      string `json:"sql_name"`
	Type     string `json:"type"` // of an array, its elements'
	IsArray  int    `json:"is_array"`
	Nullable int    `json:"nullable"`
	Readable int    `json:"readable"`
	Labels   string `json:"labels"` // of an enum, as SQL strings
}

// A key is an index, or a foreign key. The catalog gives a row for each of its columns, in order.
type key struct {
	Name         string `json:"name"`
	Kind         string `json:"kind"` // "primary", "unique", "index" or "foreign"
	Column       string `json:"column_name"`
	Target       string `json:"target"` // a table's Ref
	TargetColumn string `json:"target_column"`

	columns []string
}

// A database is a connection to the one that a pack is drafted from. It only ever reads.
type database struct {
	*dialect
	system live.System
}

const catalogTimeout = 30 * time.Second

func openDatabase(url string) (*database, error) {
	scheme, _, _ := strings.Cut(url, "://")
	d := dialects[scheme]
	if d == nil {
		return nil, errors.New("--from takes a file, or a URL that starts with postgres:// or mysql://; export anything else as CSV, TSV, XLSX, JSON or JSONL")
	}
	source := &live.Source{Name: "--from", Kind: d.kind, URL: url, Timeout: catalogTimeout, Connections: 1}
	system, err := live.Open(source, func() time.Duration { return time.Hour }) // a standby has the same tables
	return &database{d, system}, err
}

// query runs a query for each of some keys, and returns the rows of each.
func query[Row any](ctx context.Context, db *database, sql string, keys ...string) ([][]Row, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	read, queries := &live.Read{Name: "its catalog", Query: sql}, make([]live.Query, len(keys))
	for i, key := range keys {
		queries[i] = live.Query{Read: read, Key: key}
	}
	snapshot := db.system.Begin()
	defer snapshot.Close()
	answers, err := snapshot.Fetch(ctx, queries)
	rows := make([][]Row, len(answers))
	for i := 0; i < len(answers) && err == nil; i++ {
		err = json.Unmarshal(answers[i], &rows[i])
	}
	if err != nil {
		return nil, fmt.Errorf("reading the database: %w", err)
	}
	return rows, nil
}

// tables returns all tables and views, with the columns and keys of those in the default schemas.
func (db *database) tables(ctx context.Context) ([]*table, error) {
	all, err := query[*table](ctx, db, db.tablesQuery, "1")
	if err != nil {
		return nil, err
	}
	var wanted []*table
	var refs []string
	for _, t := range all[0] {
		if t.Schema == "" {
			wanted, refs = append(wanted, t), append(refs, t.Ref)
		}
	}
	columns, err := query[*column](ctx, db, db.columnsQuery, refs...)
	if err != nil {
		return nil, err
	}
	keys, err := query[*key](ctx, db, db.keysQuery, refs...)
	if err != nil {
		return nil, err
	}
	for i, t := range wanted {
		t.columns = columns[i]
		for _, k := range keys[i] {
			if n := len(t.keys); n == 0 || t.keys[n-1].Name != k.Name || t.keys[n-1].Kind != k.Kind {
				t.keys = append(t.keys, k)
			}
			last := t.keys[len(t.keys)-1]
			last.columns = append(last.columns, k.Column)
		}
	}
	return all[0], nil
}

// firstID returns the id of one of a type's rows, or "" if it has none or they cannot be read.
func (db *database) firstID(ctx context.Context, t *nodeType) string {
	sql := fmt.Sprintf("select concat(%s, '') as id from %s where %s = '1' order by %[1]s limit 1", t.id[0].SQL, t.table.SQL, db.parameter)
	rows, err := query[map[string]string](ctx, db, sql, "1")
	if err != nil || len(rows[0]) == 0 {
		return ""
	}
	return strings.TrimSpace(rows[0][0]["id"])
}
