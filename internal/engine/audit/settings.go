package audit

import (
	"context"
	"slices"

	"github.com/precept-graph/precept/graph/store"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// maxHistory is how many changes of the kill switches, and of the modes, an overview lists.
const maxHistory = 100

// A settingHistory has the revisions of the latest changes of the kill switches and of the modes, oldest first.
// It does not keep their entries, whose reasons may be erased.
type settingHistory struct {
	readTo          uint64
	switches, modes []uint64
}

// addSettingHistory adds to an overview who stopped, resumed, observed or enforced what, and why. The caller holds the activity's lock.
func (a *Auditor) addSettingHistory(ctx context.Context, res *preceptv1.GetOverviewResponse) (err error) {
	h := &a.activity.settings
	keep := func(revisions []uint64, e *record.Entry) []uint64 {
		return append(revisions[max(0, len(revisions)+1-maxHistory):], e.GetRevision())
	}
	unread := store.Range{From: record.Order(h.readTo + 1), To: record.Order(res.GetRevision() + 1)}
	for e, err := range record.LinkedEntries(ctx, a.Store, record.LinkConfig, record.TenantTarget, unread) {
		switch {
		case err != nil:
			return err
		case e.GetSwitch() != nil:
			h.switches = keep(h.switches, e)
		case e.GetMode() != nil:
			h.modes = keep(h.modes, e)
		}
		h.readTo = e.GetRevision()
	}
	if res.SwitchHistory, err = a.changesAt(ctx, h.switches); err != nil {
		return err
	}
	res.ModeHistory, err = a.changesAt(ctx, h.modes)
	return err
}

// changesAt describes the entries at some revisions, newest first.
func (a *Auditor) changesAt(ctx context.Context, revisions []uint64) (changes []*preceptv1.AccessChange, _ error) {
	if len(revisions) == 0 {
		return nil, nil
	}
	var ranges []store.Range
	for _, revision := range revisions {
		ranges = append(ranges, record.EntryRange(revision, revision))
	}
	for e, err := range record.OpenEntries(ctx, a.Store, a.Store.Scan(ctx, ranges...)) {
		if err != nil {
			return nil, err
		}
		kind, summary := describeChange(e, nil)
		changes = append(changes, &preceptv1.AccessChange{
			Revision: e.GetRevision(), RecordedAt: timestampOf(value.Instant(e.GetTime())), Actor: e.GetActor(), Kind: kind, Summary: summary,
		})
	}
	slices.Reverse(changes)
	return changes, nil
}
