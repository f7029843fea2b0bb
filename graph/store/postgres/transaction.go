package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/precept-graph/precept/graph/store"
)

// limits are how long things may take.
type limits struct {
	attempt  time.Duration // one transaction, here and in the server
	idle     time.Duration // a pause within a transaction, after which the server takes the lock from a frozen process
	lockWait time.Duration // one wait for a lock; a waiter then gives its connection back, since the holder may need it from a pooler
	outage   time.Duration // trying a database that does not answer
}

func defaultLimits() limits {
	return limits{attempt: 15 * time.Second, idle: 10 * time.Second, lockWait: 2 * time.Second, outage: 3 * time.Second}
}

// A lastingError is not one of reaching the database, and is passed on as it is.
type lastingError struct{ error }

// retry calls attempt with a connection until it succeeds, fails for good, or has been failing for too long.
func (db *DB) retry(ctx context.Context, pool *pgxpool.Pool, attempt func(context.Context, *pgx.Conn) error) error {
	var firstFailure time.Time
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, db.limits.outage/20) {
		err := db.try(ctx, pool, attempt)
		if lasting, ok := errors.AsType[lastingError](err); ok {
			return lasting.error
		} else if err == nil {
			return nil
		} else if ctx.Err() != nil {
			break
		} else if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		if time.Since(firstFailure) >= db.patienceFor(err) {
			return fmt.Errorf("%w: %s: %w", store.ErrUnavailable, db.where, db.explain(err))
		}
		time.Sleep(pause)
	}
	return ctx.Err()
}

// try makes one attempt, and rolls back what that did not commit.
func (db *DB) try(caller context.Context, pool *pgxpool.Pool, attempt func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(caller, db.limits.attempt)
	defer cancel()
	held, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer held.Release() // which closes a connection that is still in a transaction
	conn := held.Conn()
	err = attempt(ctx, conn)
	if codeOf(err) == codeReadOnly || err != nil && conn.IsClosed() && caller.Err() == nil {
		pool.Reset() // the other connections are to the same server
	} else if !conn.IsClosed() && conn.PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, "rollback")
	}
	return err
}

// PostgreSQL's codes for errors. One of two characters is a class.
const (
	codeConnection   = "08"
	codeReadOnly     = "25006"
	codeTransaction  = "25" // with the two time limits of a transaction
	codeLogin        = "28"
	codeConflict     = "40"
	codeNoRight      = "42501"
	codeTooManyUsers = "53300"
	codeLockWait     = "55P03"
	codeIntervention = "57"
)

func codeOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// patienceFor returns how long a failure is retried.
func (db *DB) patienceFor(err error) time.Duration {
	code := codeOf(err)
	switch class := code[:min(2, len(code))]; {
	case code == codeLockWait, class == codeConflict:
		return db.limits.attempt
	case code == "", code == codeTooManyUsers, class == codeConnection, class == codeTransaction, class == codeIntervention:
		return db.limits.outage
	}
	return 0
}

// explain keeps our own time limit from passing for the caller's, and says how to fix what an operator can.
func (db *DB) explain(err error) error {
	switch code := codeOf(err); {
	case strings.HasPrefix(code, codeLogin):
		return fmt.Errorf("%w; check the user and the password", err)
	case code == codeNoRight:
		return fmt.Errorf("%w; only a user who may create schemas can make the tables, and any other needs the rights in docs/operators/postgresql.md", err)
	case code == codeReadOnly, strings.Contains(err.Error(), "standby mode"):
		return fmt.Errorf("%w; give the URL of the primary", err)
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("no answer in time; the server is out of reach, or waits for a synchronous standby")
	}
	return err
}

// begin returns a batch that starts a transaction that writes. Its settings
// overrule the database's, and end with it. PostgreSQL has transaction_timeout from version 17 on.
func (db *DB) begin() *pgx.Batch {
	inMillis := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	b := &pgx.Batch{}
	b.Queue("begin isolation level read committed")
	b.Queue(`select
		case when current_setting('synchronous_commit') <> 'remote_apply' then set_config('synchronous_commit', 'on', true) end,
		set_config('client_min_messages', 'warning', true),
		set_config('idle_in_transaction_session_timeout', $1, true),
		set_config('lock_timeout', $2, true),
		case when current_setting('transaction_timeout', true) is not null then set_config('transaction_timeout', $3, true) end`,
		inMillis(db.limits.idle), inMillis(db.limits.lockWait), inMillis(db.limits.attempt))
	return b
}

// errUnreplicated is for a commit that was made on the primary, and that its synchronous standby may lack.
var errUnreplicated = errors.New("the wait for the synchronous standby was cancelled")

// noteUnreplicated notices the warning that is the only sign of that. Its text depends on the server's language.
func noteUnreplicated(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.File == "syncrep.c" {
		conn.CustomData()[unreplicatedKey] = true
	}
}

const unreplicatedKey = "unreplicated"

// commit sends the rest of a transaction and its commit in one round trip. If the transaction
// wrote anything, then it and every commit that it could see are durable once commit returns nil.
func commit(ctx context.Context, conn *pgx.Conn, b *pgx.Batch) error {
	notes := conn.PgConn().CustomData()
	delete(notes, unreplicatedKey)
	b.Queue("commit")
	if err := conn.SendBatch(ctx, b).Close(); err != nil {
		return err
	} else if notes[unreplicatedKey] != nil {
		return errUnreplicated
	}
	return nil
}

// scanInto makes a query of a batch copy its one row into some pointers.
func scanInto(q *pgx.QueuedQuery, pointers ...any) {
	q.QueryRow(func(row pgx.Row) error { return row.Scan(pointers...) })
}
