package audit

import (
	"context"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Outcome returns a settlement as the API gives it.
func Outcome(e *record.Entry) *preceptv1.Outcome {
	s := e.GetSettlement()
	return &preceptv1.Outcome{
		Status: preceptv1.OutcomeStatus(s.GetStatus()), ReportedBy: e.GetActor(), At: timestampOf(value.Instant(s.GetAt())),
		ResultDigest: s.GetDigest(), Cost: s.GetCost(), Record: s.GetRecord(), Revision: e.GetRevision(),
	}
}

// AddFollowUps adds to a decision what has become of it.
func (a *Auditor) AddFollowUps(ctx context.Context, e *record.Entry, d *preceptv1.Decision) error {
	if !record.IsCountedAllow(e.GetDecision()) {
		return nil
	}
	spent, err := a.Store.Get(ctx, []string{record.MilestoneKey(e.GetRevision(), record.PermitRedeemed)})
	var by storedv1.Pointer
	if err == nil && len(spent) > 0 {
		err = record.Decode(spent[0], &by)
	}
	if err != nil {
		return err
	}
	for later, err := range record.FollowUps(ctx, a.Store, e.GetRevision()) {
		switch {
		case err != nil:
			return err
		case later.GetSettlement() != nil:
			d.Outcomes = append(d.Outcomes, Outcome(later))
		case later.GetRevision() == by.GetRevision():
			d.Redemption = later.ID()
		}
	}
	return nil
}
