package backup

import (
	"context"
	"fmt"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/ledger"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Copy is [Restore] from a store that no server has open, such as what is left of a damaged one.
func Copy(ctx context.Context, to store.Store, name string, from store.Store, now time.Time) (*preceptv1.TreeHead, error) {
	var size uint64
	err := from.Append(ctx, func(head uint64) ([]store.Record, uint64, error) {
		size = head
		return nil, head, nil
	})
	if err != nil {
		return nil, err
	} else if size == 0 || size >= ledger.RestoreMarker {
		return nil, fmt.Errorf("%s has no log of that tenant; check --tenant, or use a backup", name)
	}
	return restore(ctx, to, name, now, func(yield func(*preceptv1.ExportRecordsResponse, error) bool) {
		for token := ""; ; {
			page, err := Page(ctx, from, size, token)
			token = page.GetNextPageToken()
			if !yield(page, err) || token == "" {
				return
			}
		}
	})
}
