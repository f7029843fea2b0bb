// Package backupurl opens the running copies that a command line names, with the key from the environment.
package backupurl

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/precept-graph/precept/internal/engine/backup/archive"
	"github.com/precept-graph/precept/internal/engine/backup/bucket"
	"github.com/precept-graph/precept/server"
)

const minKeyLength = 32

// Copies are those of all the tenants at one location.
type Copies struct {
	bucket bucket.Bucket
	key    []byte
}

// Open takes a folder or a URL, and what to call that in an error. No key is ever made up, since it would be lost with the machine.
func Open(what, location string) (*Copies, error) {
	const advice = "make one with `openssl rand -hex 32`, and keep it where it outlives this machine"
	key := strings.TrimSpace(os.Getenv(archive.KeyVariable))
	if key == "" {
		return nil, fmt.Errorf("%s needs its key in %s; for a new copy, %s", what, archive.KeyVariable, advice)
	} else if len(key) < minKeyLength || server.Guessable(key) {
		return nil, fmt.Errorf("%s could be guessed: it needs at least %d random characters; %s", archive.KeyVariable, minKeyLength, advice)
	}
	b, err := bucket.Open(location)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	return &Copies{b, []byte(key)}, nil
}

// Of returns one tenant's archive.
func (c *Copies) Of(tenant string) *archive.Archive { return archive.New(c.bucket, tenant, c.key) }

// IsCopy reports whether a location is a URL, or a folder with a running copy in it.
func IsCopy(ctx context.Context, location string) bool {
	if bucket.IsURL(location) {
		return true
	}
	folder, err := bucket.Open(location)
	if err != nil {
		return false
	}
	tenants, _ := archive.Tenants(ctx, folder) // what cannot be listed is reported as a file
	return len(tenants) > 0
}
