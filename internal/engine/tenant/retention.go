package tenant

import (
	"context"

	"github.com/precept-graph/precept/internal/engine/erasure"
	"github.com/precept-graph/precept/internal/engine/ledger"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// SetRetention says how long decisions keep their personal values and their free text.
func (t *Tenant) SetRetention(ctx context.Context, caller *Caller, req *preceptv1.SetRetentionRequest) (*preceptv1.SetRetentionResponse, error) {
	period, err := erasure.ParsePeriod(req.GetPeriod())
	if err != nil {
		return nil, err
	}
	res := &preceptv1.SetRetentionResponse{Period: period.String()}
	if res.Decisions, res.Votes, err = t.eraser.CountExpired(ctx, period); err != nil || req.GetDryRun() {
		return res, err
	}
	setting := &storedv1.Entry{Kind: &storedv1.Entry_Retention{Retention: &storedv1.Retention{Days: uint32(period)}}}
	res.Revision, _, err = t.commitSetting(ctx, caller, setting, func(*ledger.Batch) error { return nil })
	return res, err
}

// GetRetention returns the retention period, and how far erasing has come.
func (t *Tenant) GetRetention(ctx context.Context, _ *Caller, _ *preceptv1.GetRetentionRequest) (*preceptv1.GetRetentionResponse, error) {
	erased, err := t.eraser.ErasedThrough(ctx) // which catches up with the log
	period, revision := t.eraser.Retention.Period()
	return &preceptv1.GetRetentionResponse{Period: period.String(), Revision: revision, ErasedThrough: erased}, err
}

// EraseExpired erases the values that have outlived the retention period, if that is due. The tenant calls it as it opens, and each minute.
func (t *Tenant) EraseExpired(ctx context.Context) error { return t.eraser.EraseExpired(ctx) }
