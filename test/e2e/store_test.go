package e2e_test

import (
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

// A storage is the flags that point a server at one tenant's records. A second
// server on it is a restart or, on Neo4j, a replica.
type storage []string

// newStorage returns an empty storage of the kind that this run of the tests is for.
func newStorage(t *testing.T) storage {
	if tenanttest.OnNeo4j() {
		return onNeo4j(t)
	}
	return embedded(t)
}

func embedded(t *testing.T) storage { return storage{"--data", t.TempDir()} }

func onNeo4j(t *testing.T) storage {
	return storage{"--store", tenanttest.Neo4jURL(t), "--tenant", tenanttest.NewName()}
}
