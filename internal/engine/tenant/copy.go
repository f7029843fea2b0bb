package tenant

import (
	"context"
	"errors"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/backup/archive"
)

// openCopy checks a store against the tenant's running copy, if it has one. It returns the store through which the tenant must write.
func openCopy(ctx context.Context, s store.Store, opts Options) (store.Store, *archive.Copier, error) {
	if opts.Backup.Archive == nil {
		return s, nil, nil
	}
	key, err := opts.CheckpointKey()
	if err != nil {
		return nil, nil, err
	}
	copier, err := archive.Open(ctx, s, opts.Backup, key, opts.Clock)
	return archive.Journaled(s), copier, err
}

// SyncCopy brings the running copy up to date now. The tenant does so every few seconds, and as it closes.
func (t *Tenant) SyncCopy(ctx context.Context) error {
	if t.copier == nil {
		return errors.New("the tenant has no running copy")
	}
	return t.copier.Sync(ctx)
}
