package live

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// A pgRead is what a connection has learnt of a read.
type pgRead struct {
	read      *Read
	statement *pgconn.StatementDescription
	layout    *layout
	values    pgValues
	tables    []string // the oids of those that it reads
	labels    []string // of its parameter, if that is an enum
}

const (
	// Parsing a query locks the tables that it names, also through views. Their partitions are locked only later.
	pgTablesLocked = `with recursive t(oid) as (
		select relation from pg_catalog.pg_locks where pid = pg_backend_pid() and locktype = 'relation' and relation >= 16384
		union select inhrelid from pg_catalog.pg_inherits join t on inhparent = t.oid)
	select oid from t join pg_catalog.pg_class using (oid) where relkind in ('r', 'p')`
	pgElementTypes = `select a.oid, coalesce(nullif(e.typbasetype, 0), e.oid) from pg_catalog.pg_type a
	join pg_catalog.pg_type e on e.typarray = a.oid where a.oid = any($1::oid[]) and e.typdelim = ','`
	pgLabels     = "select enumlabel from pg_catalog.pg_enum where enumtypid = $1"
	pgMoneyScale = "select scale(0::money::numeric)"
)

// readFor returns a query's read, and whether its key is a value of the parameter's type.
// Only the server says that it is not, and of the type as it is now: a wrong "no" would be a wrong "no rows".
func (s *pgSession) readFor(ctx context.Context, q Query) (r *pgRead, fits bool, err error) {
	if r = s.reads[q.Read]; r != nil && r.surelyTakes(q.Key) {
		return r, true, nil
	}
	if r == nil {
		r, err = s.describe(ctx, q.Read)
	} else {
		err = s.checkUnchanged(ctx, r)
	}
	if err != nil || r.surelyTakes(q.Key) {
		return r, true, err
	}
	probe := pgStep{sql: "select $1 is null", params: [][]byte{[]byte(q.Key)}, paramTypes: r.statement.ParamOIDs, read: q.Read}
	err = s.run(ctx, pgStep{sql: "savepoint key"}, probe, pgStep{sql: "release key"})
	if errors.Is(err, errBadValue) {
		return r, false, s.run(ctx, pgStep{sql: "rollback to key"}, pgStep{sql: "release key"})
	}
	return r, true, err
}

// parse asks the server for a read's types.
func (s *pgSession) parse(ctx context.Context, read *Read) (*pgconn.StatementDescription, error) {
	if err := s.run(ctx); err != nil { // parsing applies row-level security, so the transaction comes first
		return nil, err
	}
	statement, err := s.conn.Prepare(ctx, "", read.Query, nil)
	if err != nil {
		return nil, &readError{read, postgresParseError(ctx, err, read.Query)}
	} else if n := len(statement.ParamOIDs); n != 1 {
		return nil, &readError{read, fmt.Errorf("the query has %d parameters; write $1 where the id goes, and no other", n)}
	}
	return statement, nil
}

func (s *pgSession) checkUnchanged(ctx context.Context, r *pgRead) error {
	now, err := s.parse(ctx, r.read)
	if err == nil && !slices.Equal(now.ParamOIDs, r.statement.ParamOIDs) {
		return errStale
	}
	return err
}

func (s *pgSession) describe(ctx context.Context, read *Read) (*pgRead, error) {
	statement, err := s.parse(ctx, read)
	if err != nil {
		return nil, err
	}
	var columns, types []string
	for _, field := range statement.Fields {
		columns, types = append(columns, field.Name), append(types, oidText(field.DataTypeOID))
	}
	r := &pgRead{read: read, statement: statement, values: pgValues{types: s.types, elements: map[uint32]uint32{}}}
	if r.layout, err = newLayout(read.Query, columns); err != nil {
		return nil, &readError{read, err}
	}
	collect := func(into *[]string) func(*pgconn.ResultReader) error {
		return func(rows *pgconn.ResultReader) error {
			*into = append(*into, string(rows.Values()[0]))
			return nil
		}
	}
	err = s.run(ctx,
		pgStep{sql: pgTablesLocked, onRow: collect(&r.tables)},
		pgStep{sql: pgLabels, params: [][]byte{[]byte(oidText(statement.ParamOIDs[0]))}, onRow: collect(&r.labels)},
		pgStep{sql: pgElementTypes, params: [][]byte{pgArray(types)}, onRow: r.values.learnElement},
		pgStep{sql: pgMoneyScale, onRow: r.values.learnMoneyScale})
	if err == nil {
		err = s.keepPrepared(ctx, pgBegin, s.setUp, pgVerify, read.Query)
	}
	if err != nil {
		return nil, err
	}
	s.reads[read] = r
	return r, nil
}

var plainUUID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// surelyTakes reports whether a key is plainly a value of the parameter's type, so that the server need not be asked.
func (r *pgRead) surelyTakes(key string) bool {
	isInt := func(bits int) bool {
		_, err := strconv.ParseInt(key, 10, bits)
		return err == nil
	}
	switch r.statement.ParamOIDs[0] {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID:
		return utf8.ValidString(key) && !strings.Contains(key, "\x00")
	case pgtype.Int2OID:
		return isInt(16)
	case pgtype.Int4OID:
		return isInt(32)
	case pgtype.Int8OID, pgtype.NumericOID:
		return isInt(64)
	case pgtype.UUIDOID:
		return plainUUID.MatchString(key)
	case pgtype.BoolOID:
		return key == "true" || key == "false"
	case pgtype.DateOID:
		day, err := time.Parse(time.DateOnly, key)
		return err == nil && day.Year() > 0
	}
	return slices.Contains(r.labels, key)
}

// step returns the step that adds the rows for a key to an answer. A nil key is NULL.
func (r *pgRead) step(key []byte, into *answer) pgStep {
	sameColumn := func(a, b pgconn.FieldDescription) bool { return a.Name == b.Name && a.DataTypeOID == b.DataTypeOID }
	onRow := func(rows *pgconn.ResultReader) error {
		fields, values := rows.FieldDescriptions(), rows.Values()
		if len(into.rows) == 0 && !slices.EqualFunc(fields, r.statement.Fields, sameColumn) {
			return errStale
		}
		return r.layout.addRow(into, func(out []byte, i int) ([]byte, error) { return r.values.append(out, fields[i].DataTypeOID, values[i]) })
	}
	return pgStep{sql: r.read.Query, params: [][]byte{key}, paramTypes: r.statement.ParamOIDs, read: r.read, onRow: onRow}
}
