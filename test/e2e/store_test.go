package e2e_test

import (
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// A storage is the flags that point a server at one tenant's records. A second
// server on it is a restart or, on a shared store, a replica.
type storage []string

// newStorage returns an empty storage of the kind that this run of the tests is for.
func newStorage(t *testing.T) storage {
	if tenanttest.OnSharedStore() {
		return onShared(t)
	}
	return embedded(t)
}

func embedded(t *testing.T) storage { return storage{"--data", t.TempDir()} }

// at returns a new tenant of the database at a URL.
func at(url string) storage { return storage{"--store", url, "--tenant", tenanttest.NewName()} }

func onNeo4j(t *testing.T) storage { return at(tenanttest.Neo4jURL(t)) }

// sharedURL is for the tests whose names start with TestShared. They run on each store that replicas can share.
func sharedURL(t *testing.T) string {
	if !tenanttest.OnSharedStore() {
		t.Skip("this needs a store that replicas can share; test/on-postgres.sh and test/on-neo4j.sh run it")
	}
	return tenanttest.URL(t, tenanttest.SharedKind())
}

func onShared(t *testing.T) storage { return at(sharedURL(t)) }
