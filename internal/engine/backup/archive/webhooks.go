package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/backup/bucket"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// copyWebhooks writes how far the webhooks have got, if that has changed. It is no part of the log, and so has a file
// of its own. Should a slower replica write an older state over it, a restored tenant only sends some events again.
func (c *Copier) copyWebhooks(ctx context.Context) error {
	var state storedv1.CopiedRecords
	for rec, err := range c.store.Scan(ctx, store.Prefix(record.DeliveryPrefix)) {
		if err != nil {
			return err
		}
		state.Records = append(state.Records, copied(rec))
	}
	hash := sha256.Sum256(record.Encode(&state))
	if bytes.Equal(hash[:], c.webhooks) || c.webhooks == nil && len(state.GetRecords()) == 0 {
		return nil
	}
	a, name := c.Archive, c.end.Load().webhooksFile()
	_, version, err := a.bucket.Read(ctx, a.path(name))
	if errors.Is(err, bucket.ErrNotFound) {
		err = a.create(ctx, name, &state)
	} else if err == nil {
		err = a.replace(ctx, name, version, &state)
	}
	if errors.Is(err, bucket.ErrChanged) { // another replica has just written it
		return nil
	} else if err != nil {
		return err
	}
	c.webhooks = hash[:]
	return a.bucket.DropOldVersions(ctx, a.path(name))
}

// readWebhooks returns the webhooks' records as a log of some size should have them.
func (a *Archive) readWebhooks(ctx context.Context, p place, size uint64) (recs []*storedv1.CopiedRecord, _ error) {
	var state storedv1.CopiedRecords
	if _, err := a.read(ctx, p.webhooksFile(), &state); err != nil && !errors.Is(err, bucket.ErrNotFound) {
		return nil, err
	}
	for _, r := range state.GetRecords() {
		rec, belongs, err := record.DeliveryAsOf(stored(r), size)
		if err != nil {
			return nil, err
		} else if belongs {
			recs = append(recs, copied(rec))
		}
	}
	return recs, nil
}
