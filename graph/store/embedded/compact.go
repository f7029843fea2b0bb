package embedded

import (
	"context"

	"github.com/cockroachdb/pebble/v2"
)

// compact compacts a range of keys, unless ctx has ended. Once begun it is not cancelled,
// since Pebble panics if a compaction is cancelled just after it has been picked to run next.
func compact(ctx context.Context, p *pebble.DB, start, end []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.Compact(context.WithoutCancel(ctx), start, end, false)
}
