package live

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

const (
	pgBegin = "begin isolation level repeatable read, read only"

	// pgSetUp runs in every transaction, since behind a pooler a session's settings are not ours.
	// With row_security off, a query that a policy would filter fails.
	pgSetUp = `select pg_is_in_recovery(), set_config('row_security', 'off', true), set_config('intervalstyle', 'postgres', true),
	set_config('statement_timeout', '%d', true), set_config('idle_in_transaction_session_timeout', '%d', true)`

	// pgVerify runs after the queries, for their tables. A table that TRUNCATE or ALTER TABLE has rewritten since the snapshot
	// looks empty in it. Then pg_class, as the snapshot sees it, names another file than the table has now.
	// A table that a subscription fills is a replica, though its server is none.
	// The subqueries hide the parameter from the planner, which would otherwise plan this anew for each call.
	pgVerify = `select
	exists (select from pg_catalog.pg_class where oid = any((select $1::oid[])::oid[]) and relfilenode <> pg_relation_filenode(oid)),
	exists (select from pg_catalog.pg_subscription_rel where srrelid = any((select $1::oid[])::oid[]))`
)

func postgresConnector(s *Source) (connector, error) {
	config, err := pgx.ParseConfig(s.URL)
	if err != nil {
		return nil, errors.New("the URL is not valid, or names a file that cannot be read; " +
			"write postgres://user:password@host:5432/database, with any special character of the password percent-encoded")
	}
	config.RuntimeParams["client_encoding"], config.RuntimeParams["datestyle"] = "UTF8", "ISO"
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "precept"
	}
	config.MaxProtocolMessageBodyLen = 2 * MaxAnswerBytes
	// These limits only back up the caller's deadline, for when the server does not hear that it has passed.
	limit := max(s.Timeout, minConnectTime).Milliseconds()
	setUp := fmt.Sprintf(pgSetUp, limit, 2*limit)
	return func(ctx context.Context) (session, error) {
		conn, err := pgconn.ConnectConfig(ctx, config.Config.Copy())
		if err != nil {
			return nil, postgresError(ctx, err)
		}
		return &pgSession{
			conn: conn, setUp: setUp, usesNames: config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement,
			prepared: map[string]*pgconn.StatementDescription{}, reads: map[*Read]*pgRead{}, types: pgtype.NewMap(),
		}, nil
	}, nil
}

type pgSession struct {
	conn      *pgconn.PgConn
	types     *pgtype.Map
	setUp     string
	usesNames bool // statements stay prepared on the server, which a pooler may not allow
	prepared  map[string]*pgconn.StatementDescription
	reads     map[*Read]*pgRead

	begun, standby bool
}

// A pgStep is one statement of a round trip.
type pgStep struct {
	sql        string
	params     [][]byte
	paramTypes []uint32
	read       *Read                                 // whose failure its failure is, if anyone's
	onRow      func(rows *pgconn.ResultReader) error // may be nil
}

func (s *pgSession) fetch(ctx context.Context, queries []Query) ([][]byte, error) {
	reads := make([]*pgRead, len(queries))
	rows, answers := make([]answer, len(queries)), make([][]byte, len(queries))
	var steps []pgStep
	var tables []string
	for i, q := range queries {
		r, fits, err := s.readFor(ctx, q)
		if err != nil {
			return nil, err
		}
		reads[i] = r
		tables = append(tables, r.tables...)
		if fits {
			steps = append(steps, r.step([]byte(q.Key), &rows[i]))
		} else {
			answers[i] = KeyDoesNotFit()
		}
	}
	if err := s.run(ctx, append(steps, s.verify(tables))...); err != nil {
		return nil, err
	}
	for i, r := range reads {
		if answers[i] == nil {
			answers[i] = r.layout.array(&rows[i])
		}
	}
	return answers, nil
}

func (s *pgSession) try(ctx context.Context, read *Read) ([]string, error) {
	r, err := s.describe(ctx, read)
	if err != nil {
		return nil, err
	}
	return r.layout.columns, s.run(ctx, r.step(nil, &answer{}), s.verify(r.tables))
}

func (s *pgSession) verify(tables []string) pgStep {
	slices.Sort(tables)
	return pgStep{sql: pgVerify, params: [][]byte{pgArray(slices.Compact(tables))}, onRow: func(rows *pgconn.ResultReader) error {
		s.standby = s.standby || isTrue(rows.Values()[1])
		if isTrue(rows.Values()[0]) {
			return errStale
		}
		return nil
	}}
}

// run sends some steps in one round trip, with those that begin the transaction if it has not begun.
func (s *pgSession) run(ctx context.Context, steps ...pgStep) error {
	if !s.begun {
		s.begun = true
		steps = append([]pgStep{{sql: pgBegin}, {sql: s.setUp, onRow: func(rows *pgconn.ResultReader) error {
			s.standby = isTrue(rows.Values()[0])
			return nil
		}}}, steps...)
	}
	if len(steps) == 0 {
		return nil
	}
	var batch pgconn.Batch
	for _, step := range steps {
		if statement := s.prepared[step.sql]; statement != nil {
			batch.ExecStatement(statement, step.params, nil, nil)
		} else {
			batch.ExecParams(step.sql, step.params, step.paramTypes, nil, nil)
		}
	}
	results := s.conn.ExecBatch(ctx, &batch)
	for _, step := range steps {
		if err := step.receive(ctx, results); err != nil && step.read != nil {
			return &readError{step.read, err}
		} else if err != nil {
			return err
		}
	}
	return postgresError(ctx, results.Close())
}

// receive reads a step's rows. Where it refuses one, it leaves the rest unread, and the connection is not used again.
func (step pgStep) receive(ctx context.Context, results *pgconn.MultiResultReader) error {
	if !results.NextResult() {
		if err := results.Close(); err != nil {
			return postgresError(ctx, err)
		}
		return errConnectionLost
	}
	rows := results.ResultReader()
	for rows.NextRow() {
		if step.onRow == nil {
			continue
		} else if err := step.onRow(rows); err != nil {
			return err
		}
	}
	if _, err := rows.Close(); err != nil {
		_ = results.Close() // it repeats the error
		return postgresError(ctx, err)
	}
	return nil
}

// keepPrepared prepares statements on the server, if the URL allows that. A name comes from
// the text, so that it cannot stand for another query on a connection that a pooler shares.
func (s *pgSession) keepPrepared(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if !s.usesNames || s.prepared[sql] != nil {
			continue
		}
		digest := sha256.Sum256([]byte(sql))
		statement, err := s.conn.Prepare(ctx, fmt.Sprintf("precept_%x", digest[:16]), sql, nil)
		if err != nil {
			return postgresError(ctx, err)
		}
		s.prepared[sql] = statement
	}
	return nil
}

func (s *pgSession) checkPrimary() error {
	if s.standby {
		return errStandby
	}
	return nil
}

func (s *pgSession) end(ctx context.Context, failed bool) error {
	sql := "rollback"
	if failed && len(s.prepared) > 0 {
		sql = "rollback and chain; deallocate all; rollback" // in one transaction, so that a pooler keeps to one server
	}
	if failed {
		clear(s.prepared)
		clear(s.reads)
	}
	s.begun, s.standby = false, false
	return s.conn.Exec(ctx, sql).Close()
}

func (s *pgSession) ping(ctx context.Context) error { return s.conn.Ping(ctx) }

func (s *pgSession) close(ctx context.Context) {
	if s.conn.IsBusy() {
		_ = s.conn.CancelRequest(ctx) // failing that, statement_timeout ends it
	}
	_ = s.conn.Close(ctx)
	select {
	case <-s.conn.CleanupDone(): // after a deadline, pgconn cancels the query by itself
	case <-ctx.Done():
	}
}

func isTrue(value []byte) bool { return string(value) == "t" }

func oidText(oid uint32) string { return strconv.FormatUint(uint64(oid), 10) }

// pgArray writes an array of values that need no quotes.
func pgArray(values []string) []byte { return []byte("{" + strings.Join(values, ",") + "}") }
