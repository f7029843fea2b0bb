package databases

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
)

var postgres = product{
	scheme: "postgres", adminDatabase: "postgres", killSignal: "QUIT",
	createUser: "create user USER password 'PASSWORD'",
	open: func(s *server, database string) *sql.DB {
		db, _ := sql.Open("pgx", s.url(adminUser, database)) // it fails only for an unknown driver
		return db
	},
	drop: func(admin *sql.DB, database string) error {
		_, err := admin.Exec("drop database if exists " + database + " with (force)")
		return err
	},
}

var sharedPostgres = sync.OnceValues(startEmptyPostgres)

func startEmptyPostgres() (*server, error) {
	return startPostgres(`echo "$PGPASSWORD" >password
"$bin/initdb" --no-sync --pgdata=data --encoding=UTF8 --locale=C --auth=password --pwfile=password --username=` + adminUser)
}

// Postgres returns a new database on PostgreSQL.
func Postgres(t testing.TB) *DB {
	t.Helper()
	return newDB(t, sharedPostgres)
}

// Standby starts a standby of a PostgreSQL database's server, and returns the database as it is there.
func (db *DB) Standby() *DB {
	db.t.Helper()
	return startFor(db.t, func() (*server, error) {
		return startPostgres(`"$bin/pg_basebackup" --no-sync --pgdata=data --checkpoint=fast --write-recovery-conf --host=127.0.0.1 ` +
			"--username=" + adminUser + " --port=" + db.server.port)
	}).database(db.t, db.Name)
}

func startPostgres(prepare string) (*server, error) {
	program, err := findProgram("postgres")
	if err != nil {
		return nil, err
	}
	s, err := newServer(postgres)
	if err != nil {
		return nil, err
	}
	return s, s.start(fmt.Sprintf("bin=%q\n%s", filepath.Dir(program), prepare), program, "-D", "data", "-p", s.port,
		"--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--max_connections=200", "--shared_buffers=64MB",
		"--fsync=off", "--synchronous_commit=off", "--full_page_writes=off")
}
