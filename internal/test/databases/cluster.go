package databases

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// This file does to PostgreSQL what its operators and its failures do.

// PrivatePostgres returns an empty database on a server of the test's own, which it may change and crash.
func PrivatePostgres(t testing.TB) *DB {
	t.Helper()
	return startFor(t, startEmptyPostgres).database(t, postgres.adminDatabase)
}

// Await waits until a query gives true.
func (db *DB) Await(query string, args ...any) {
	db.t.Helper()
	db.await(query, func() bool {
		var holds bool
		return db.SQL.QueryRow(query, args...).Scan(&holds) == nil && holds
	})
}

func (db *DB) await(what string, holds func() bool) {
	db.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			db.t.Fatalf("gave up waiting for: %s", what)
		}
	}
}

// Set changes a setting of a private server.
func (db *DB) Set(name, value string) {
	db.t.Helper()
	db.Exec(fmt.Sprintf("alter system set %s = '%s'", name, value))
	db.Exec("select pg_reload_conf()")
	db.Await("select current_setting($1) = $2", name, value)
}

// UseTLS gives a private server a key and a certificate, in PEM.
func (db *DB) UseTLS(key, certificate string) {
	db.t.Helper()
	for name, text := range map[string]string{"server.key": key, "server.crt": certificate} {
		path := db.server.dir + "/data/" + name
		err := os.WriteFile(path, []byte(text), 0o600)
		if err == nil && os.Getuid() == 0 {
			err = os.Chown(path, nobody, nobody)
		}
		if err != nil {
			db.t.Fatal(err)
		}
	}
	db.Set("ssl", "on")
}

// Crash ends a private server at once. It loses what it has not written to its log's files.
func (db *DB) Crash() {
	db.t.Helper()
	db.tellSupervisor()
	db.await("the server's end", func() bool {
		_, err := os.Stat(db.server.dir + "/data/postmaster.pid")
		return err != nil
	})
}

// Start starts a server again after Crash.
func (db *DB) Start() {
	db.t.Helper()
	db.tellSupervisor()
	if err := db.server.awaitStart(); err != nil {
		db.t.Fatal(err)
	}
	db.Await("select true") // which also rids the pool of broken connections
}

func (db *DB) tellSupervisor() {
	db.t.Helper()
	if _, err := io.WriteString(db.server.lifeline, "\n"); err != nil {
		db.t.Fatal(err)
	}
}

// SynchronousStandby is [DB.Standby] for a private server, whose commits then wait for it.
func (db *DB) SynchronousStandby() *DB {
	db.t.Helper()
	standby := db.Standby()
	standby.Set("wal_retrieve_retry_interval", "50ms")
	db.Set("synchronous_standby_names", "*")
	db.Await("select exists (select from pg_stat_replication where sync_state = 'sync')")
	return standby
}

// Promote makes a standby a primary.
func (db *DB) Promote() {
	db.t.Helper()
	db.Exec("select pg_promote()")
}

// URLWith returns a URL that names a standby's server too, after the database's own.
func (db *DB) URLWith(standby *DB) string {
	address := "127.0.0.1:" + db.server.port
	return strings.Replace(db.URL, address, address+",127.0.0.1:"+standby.server.port, 1)
}

// DumpInto copies the database into an empty one, with pg_dump and psql.
func (db *DB) DumpInto(other *DB) {
	db.t.Helper()
	run := func(stdin, name string, args ...string) string {
		program, err := findProgram(name)
		if err != nil {
			db.t.Fatal(err)
		}
		cmd := exec.Command(program, args...)
		cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), db.t.Output()
		out, err := cmd.Output()
		if err != nil {
			db.t.Fatalf("%s: %v", name, err)
		}
		return string(out)
	}
	run(run("", "pg_dump", db.URL), "psql", "--quiet", "--no-psqlrc", "--set=ON_ERROR_STOP=1", other.URL)
}

// pgBouncerConfig gives out its connections in turn, so that any reliance on a session shows.
const pgBouncerConfig = `[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = plain
auth_file = users
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
`

// PgBouncer starts a pooler in transaction mode with some connections to the server, and returns the database's URL through it.
func (db *DB) PgBouncer(connections int) string {
	db.t.Helper()
	return startFor(db.t, func() (*server, error) {
		program, err := findProgram("pgbouncer")
		if err != nil {
			return nil, err
		}
		s, err := newServer(postgres)
		if err != nil {
			return nil, err
		}
		s.killSignal = "KILL"
		config := fmt.Sprintf(pgBouncerConfig, db.server.port, s.port, connections)
		return s, s.start(fmt.Sprintf(`echo '%s' >config; echo '"%s" "%s"' >users`, config, adminUser, Password), program, "config")
	}).url(adminUser, db.Name)
}
