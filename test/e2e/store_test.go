package e2e_test

import "testing"

// A storage is the flags that point a server at one tenant's records. A second server on it is a restart.
type storage []string

// newStorage returns an empty storage. Every server of the suite gets its own from here.
func newStorage(t *testing.T) storage {
	return storage{"--data", t.TempDir()}
}
