package backup

import (
	"context"
	"fmt"
	"time"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// stopReason is what the server's log, the console and each STOPPED verdict say of a restored tenant.
const stopReason = "It was restored from a backup that ends at %s. Repeat the revocations, stops, erasures and loads that came after that, " +
	"and allow for the later ALLOWs, which no cap counts. Then run: precept resume tenant"

// finish voids the permits of a log of some size, and stops its tenant. The same write takes the
// mark away, so no server ever opens the tenant without the stop.
func (c restoreLock) finish(ctx context.Context, size uint64, now time.Time) error {
	tree, last, err := ledger.ReadTree(ctx, c.store, size)
	if err != nil {
		return err
	}
	var ends int64
	if last != nil {
		ends = last.GetTime()
	}
	reason := fmt.Sprintf(stopReason, time.UnixMicro(ends).UTC().Format(time.RFC3339))
	var sheaf record.WriteBatch
	for _, e := range []*storedv1.Entry{
		{Actor: access.Host, Kind: &storedv1.Entry_Rotation{Rotation: &storedv1.Rotation{Void: true}}},
		{Actor: access.Host, Kind: &storedv1.Entry_Switch{Switch: &storedv1.Switch{Kind: access.ByTenant, Stop: true, Restored: true, Reason: reason}}},
	} {
		draft, err := record.Prepare(e)
		if err != nil {
			return err
		}
		draft.AppendTo(&sheaf, tree.Size()+1, max(ends, now.UnixMicro()), tree.Append)
	}
	return c.write(ctx, tree.Size(), sheaf.Records)
}
