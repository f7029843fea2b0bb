package tenanttest

import (
	"crypto/rand"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/store/embedded"
	"github.com/precept-graph/precept/graph/store/neo4j"
	"github.com/precept-graph/precept/internal/base/record"
)

// OnNeo4j reports whether this run of the tests is the one that puts every tenant on Neo4j.
func OnNeo4j() bool { return os.Getenv("PRECEPT_TEST_STORE") == "neo4j" }

// NewStore returns an empty store of the kind that this run of the tests is for.
func NewStore(t testing.TB) store.Store {
	t.Helper()
	if OnNeo4j() {
		return Neo4j(t).Tenant(NewName())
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

// Neo4jURL returns the URL of the Neo4j that the tests share.
func Neo4jURL(t testing.TB) string {
	t.Helper()
	url := os.Getenv("PRECEPT_TEST_NEO4J")
	if url == "" {
		Lacking(t, "this needs Neo4j, and so Java; run it through test/neo4j.sh with")
	}
	return url
}

// shared is the one connection to Neo4j of a test process. Connecting is slow, since it checks every index.
var shared struct {
	sync.Once
	db  *neo4j.DB
	err error
}

// Neo4j returns the Neo4j that the tests share.
func Neo4j(t testing.TB) *neo4j.DB {
	t.Helper()
	url := Neo4jURL(t)
	shared.Do(func() { shared.db, shared.err = neo4j.Open(t.Context(), neo4j.Config{URL: url, Model: record.Model()}) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.db
}
