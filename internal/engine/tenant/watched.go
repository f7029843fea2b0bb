package tenant

import (
	"context"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/engine/ledger"
)

// A watchedStore halts the ledger when the store says that it has lost entries or has a newer format.
// A store may say so only once, and the webhooks or the running copy may be the ones to hear it.
type watchedStore struct {
	store.Store
	ledger *ledger.Ledger // nil until it is open, and till then any error fails the start
}

func (s *watchedStore) Head(ctx context.Context) (uint64, error) {
	head, err := s.Store.Head(ctx)
	return head, s.watch(err)
}

func (s *watchedStore) Append(ctx context.Context, build func(uint64) ([]store.Record, uint64, error)) error {
	return s.watch(s.Store.Append(ctx, build))
}

func (s *watchedStore) watch(err error) error {
	if err == nil || s.ledger == nil {
		return err
	}
	return s.ledger.HaltOn(err)
}
