package postgres

import (
	"context"
	_ "embed" // the SQL files
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/precept-graph/precept/graph/store"
)

var (
	//go:embed tables.sql
	tablesSQL string
	//go:embed views.sql
	viewsSQL string
)

// migrations lead from an empty database to this release's tables. A release may only add to them.
// A database's layout is the number of them that it has had.
func migrations() []string { return []string{tablesSQL + viewsSQL} }

// A version is what a database says of the data in it, and of its tables.
type version struct{ format, layout int64 }

func (db *DB) checkVersion(v version) error {
	if known := len(migrations()); v.layout > int64(known) {
		return fmt.Errorf("%s has tables of version %d, and this release knows up to version %d; %w", db.where, v.layout, known, store.ErrNewerFormat)
	}
	return store.CheckFormat(db.where, uint64(v.format))
}

// migrationLock is the key of the advisory lock under which tables are made. It spells "precept".
const migrationLock = 0x70726563657074

// migrate brings the database up to this release. On one that is up to date it only reads.
func (db *DB) migrate(ctx context.Context) error {
	all := migrations()
	latest := version{store.Format, int64(len(all))}
	return db.retry(ctx, db.pool, func(ctx context.Context, conn *pgx.Conn) error {
		found, err := db.readVersion(ctx, conn)
		if err != nil || found == latest {
			return err
		}
		b := db.begin()
		b.Queue("select pg_advisory_xact_lock($1)", int64(migrationLock))
		if err := conn.SendBatch(ctx, b).Close(); err != nil {
			return err
		}
		if found, err = db.readVersion(ctx, conn); err != nil || found == latest { // another process was first
			return err
		}
		for _, script := range all[found.layout:] {
			if _, err := conn.Exec(ctx, script); err != nil {
				return err
			}
		}
		b = &pgx.Batch{}
		b.Queue("update precept_store.version set format = $1, layout = $2", latest.format, latest.layout)
		return commit(ctx, conn, b)
	})
}

// readVersion returns zeros for a database with no tables, and refuses one that this release cannot use.
func (db *DB) readVersion(ctx context.Context, conn *pgx.Conn) (v version, _ error) {
	var hasTables bool
	var encoding string
	// Without arguments to describe, each query is one round trip, and a pooler cannot part it.
	err := conn.QueryRow(ctx, `select current_setting('server_encoding'),
		exists (select from pg_catalog.pg_tables where schemaname = 'precept_store' and tablename = 'version')`,
		pgx.QueryExecModeExec).Scan(&encoding, &hasTables)
	if err == nil && hasTables {
		err = conn.QueryRow(ctx, "select format, layout from precept_store.version", pgx.QueryExecModeExec).Scan(&v.format, &v.layout)
	}
	if err != nil {
		return v, err
	} else if encoding != "UTF8" {
		return v, lastingError{fmt.Errorf("%s has the encoding %s; create a database with the encoding UTF8", db.where, encoding)}
	} else if err := db.checkVersion(v); err != nil {
		return v, lastingError{err}
	}
	return v, nil
}
