package tenanttest

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/graph/store/neo4j"
	"github.com/precept-graph/precept/graph/store/postgres"
	"github.com/precept-graph/precept/internal/base/record"
)

// The kinds of store that replicas can share, as PRECEPT_TEST_STORE names them.
const (
	PostgresKind = "postgres"
	Neo4jKind    = "neo4j"
)

// SharedKind returns the kind of store that this run of the tests puts every tenant on, or nothing for the embedded one.
func SharedKind() string { return os.Getenv("PRECEPT_TEST_STORE") }

// OnSharedStore reports whether this run of the tests puts every tenant on a database server, which is slower.
func OnSharedStore() bool { return SharedKind() != "" }

// NewStore returns an empty store of the kind that this run of the tests is for.
func NewStore(t testing.TB) store.Store {
	t.Helper()
	if OnSharedStore() {
		return Shared(t, SharedKind()).Tenant(NewName())
	}
	return InMemory(t)
}

// NewName returns the name of a tenant that no database has.
func NewName() string { return "t" + strings.ToLower(rand.Text()[:12]) }

// CloseAfter closes c when the test ends.
func CloseAfter(t testing.TB, c io.Closer) {
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
}

// InMemory returns an empty embedded store.
func InMemory(t testing.TB) store.Store {
	t.Helper()
	db, err := embedded.InMemory()
	if err != nil {
		t.Fatal(err)
	}
	CloseAfter(t, db)
	return db.Tenant("test")
}

// URLVariable returns the name of the environment variable with the URL of the tests' server of a kind.
func URLVariable(kind string) string { return "PRECEPT_TEST_" + strings.ToUpper(kind) }

// URL returns the URL of the server of a kind that the tests share.
func URL(t testing.TB, kind string) string {
	t.Helper()
	url := os.Getenv(URLVariable(kind))
	if url == "" {
		Lacking(t, "this needs a server; run it through test/"+kind+".sh with")
	}
	return url
}

// A Database holds tenants.
type Database interface {
	Tenant(name string) store.Store
	io.Closer
}

func open(ctx context.Context, url string) (Database, error) {
	if postgres.IsURL(url) {
		return postgres.Open(ctx, postgres.Config{URL: url, Model: record.Model()})
	}
	return neo4j.Open(ctx, neo4j.Config{URL: url, Model: record.Model()})
}

// Connect opens the database at a URL as another process would, until the test ends.
func Connect(t testing.TB, url string) Database {
	t.Helper()
	db, err := open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	CloseAfter(t, db)
	return db
}

// connected has, by URL, a function that returns a test process's one connection. Connecting is slow.
var connected sync.Map

// Shared returns the database of a kind that the tests share.
func Shared(t testing.TB, kind string) Database {
	t.Helper()
	url := URL(t, kind)
	once, _ := connected.LoadOrStore(url, sync.OnceValues(func() (Database, error) { return open(context.Background(), url) }))
	db, err := once.(func() (Database, error))()
	if err != nil {
		t.Fatal(err)
	}
	return db
}

// Neo4jURL returns the URL of the Neo4j that the tests share.
func Neo4jURL(t testing.TB) string { return URL(t, Neo4jKind) }

// Neo4j returns the Neo4j that the tests share.
func Neo4j(t testing.TB) Database { return Shared(t, Neo4jKind) }
