package commit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// LapsePermits releases each ALLOW whose permit had to be redeemed, and has run out
// unspent. Any replica may call it at any time, from one goroutine.
func (c *Writer) LapsePermits(ctx context.Context) error {
	const page = 256
	now := c.Ledger.Now()
	for {
		var due []store.Record
		for rec, err := range c.Store.Scan(ctx, store.Range{From: max(c.lapseCursor, record.DuePrefix), To: record.DueKey(int64(now)+1, 0), Limit: page}) {
			if err != nil {
				return err
			}
			due = append(due, rec)
		}
		if err := c.lapse(ctx, due); err != nil {
			return err
		} else if len(due) < page {
			// Starting here next time spares walking over what was deleted. A permit that is being written now runs out later than this.
			c.lapseCursor = record.DueKey(int64(now.Add(-time.Minute)), 0)
			return nil
		}
	}
}

func (c *Writer) lapse(ctx context.Context, due []store.Record) error {
	if len(due) == 0 {
		return nil
	}
	var proposals []ledger.Write
	var keys []string
	for _, rec := range due {
		var p storedv1.Pointer
		if err := record.Decode(rec, &p); err != nil {
			return err
		}
		keys = append(keys, rec.Key)
		if c.Access.BeforeRestore(p.GetRevision()) { // it may have been spent after the backup, so it goes on counting
			continue
		}
		allow, err := c.entrySummary(ctx, p.GetRevision())
		if err != nil {
			return err
		}
		ready, err := prepareSettlement(access.Host, allow, &storedv1.Settlement{Status: storedv1.OutcomeStatus_OUTCOME_STATUS_LAPSED, At: allow.GetDecision().GetPermit().GetExpires()})
		if err != nil {
			return err
		}
		stages := append(outcomeKeys(allow), record.MilestoneKey(allow.GetRevision(), record.PermitRedeemed))
		proposals = append(proposals, ledger.Write{PointerKeys: stages, Build: func(b *ledger.Batch) error {
			if !slices.ContainsFunc(stages, func(key string) bool { return b.Pointer(key) > 0 }) {
				ready.addTo(b)
			}
			return nil
		}})
	}
	if err := errors.Join(c.Ledger.Commit(ctx, proposals...)...); err != nil {
		return err
	}
	return c.Store.Purge(ctx, keys)
}
