// Package databases gives a test a new database on a real PostgreSQL or MySQL server.
//
// A test binary starts one server of each kind on loopback, when it first needs it. The server ends with
// the binary, however that ends. To stop or hang it for one test, use package tcpproxy.
package databases

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"
)

// Password is that of every user.
const Password = "sesame-4711"

// A DB is an empty database, which lasts until its test ends.
type DB struct {
	// URL connects as an administrator, whom no grant and no row-level security holds back.
	URL  string
	Name string
	// SQL is a pool of connections to URL.
	SQL *sql.DB

	t      testing.TB
	server *server
}

// startOrSkip skips a test whose server is not installed, unless it runs in CI.
func startOrSkip(t testing.TB, start func() (*server, error)) *server {
	t.Helper()
	s, err := start()
	if errors.Is(err, errNotInstalled) && os.Getenv("CI") != "true" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return s
}

// startFor starts a server that ends with a test.
func startFor(t testing.TB, start func() (*server, error)) *server {
	t.Helper()
	return startOrSkip(t, forTest(t, start))
}

func newDB(t testing.TB, start func() (*server, error)) *DB {
	t.Helper()
	s, name := startOrSkip(t, start), newName()
	if _, err := s.admin.Exec("create database " + name); err != nil {
		t.Fatal(err)
	}
	db := s.database(t, name)
	t.Cleanup(db.Drop)
	return db
}

func (s *server) database(t testing.TB, name string) *DB {
	db := &DB{URL: s.url(adminUser, name), Name: name, SQL: s.open(s, name), t: t, server: s}
	t.Cleanup(func() { _ = db.SQL.Close() })
	return db
}

func newName() string { return "t" + strings.ToLower(rand.Text()[:12]) }

// Exec runs SQL, and ends the test if that fails. With no arguments it may be several statements.
func (db *DB) Exec(statements string, args ...any) {
	db.t.Helper()
	if _, err := db.SQL.Exec(statements, args...); err != nil {
		db.t.Fatalf("%v\nin: %.500s", err, statements)
	}
}

// NewUser adds a user who may connect, and has no other right. It returns the name, and a URL that connects as that user.
func (db *DB) NewUser() (name, userURL string) {
	db.t.Helper()
	name = newName()
	db.Exec(strings.NewReplacer("USER", name, "PASSWORD", Password, "DATABASE", db.Name).Replace(db.server.createUser))
	return name, db.server.url(name, db.Name)
}

// Drop deletes the database now.
func (db *DB) Drop() {
	db.t.Helper()
	_ = db.SQL.Close()
	if err := db.server.drop(db.server.admin, db.Name); err != nil {
		db.t.Errorf("dropping the database: %v", err)
	}
}

func (s *server) url(user, database string) string {
	u := url.URL{Scheme: s.scheme, User: url.UserPassword(user, Password), Host: "127.0.0.1:" + s.port, Path: "/" + database}
	return u.String()
}
