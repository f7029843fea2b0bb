package commit

import (
	"context"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// RecordLook writes that a caller is about to be given personal values.
func (w *Writer) RecordLook(ctx context.Context, by *access.Identity, look *storedv1.Look) error {
	_, err := w.commit(ctx, by, ledger.Write{}, func(b *ledger.Batch) (*record.Entry, error) {
		return addEntry(b, by.GetName(), &storedv1.Entry{Kind: &storedv1.Entry_Look{Look: look}})
	})
	return err
}
