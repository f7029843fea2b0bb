package tenant

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// execution returns what an executor needs to know of an ALLOW, or nil if there is nothing.
func (t *Tenant) execution(allow *record.Entry) *preceptv1.Execution {
	d := allow.GetDecision()
	if !record.IsCountedAllow(d) {
		return nil
	}
	action := t.graph.Head().Definitions().Schema.Actions[d.GetRequest().GetAction()]
	if action == nil || action.RecordPath == "" && len(action.Changes) == 0 && d.RunsBy == nil {
		return nil
	}
	e := &preceptv1.Execution{RecordPath: action.RecordPath, HasChanges: len(action.Changes) > 0}
	if d.RunsBy != nil {
		runsBy := value.Instant(d.GetRunsBy()).Time()
		e.RunsBy = timestamppb.New(runsBy)
		e.TimeLeft = durationpb.New(runsBy.Sub(t.ledger.Now().Time()))
	}
	return e
}

// executionOfRedemption is [Tenant.execution] for the ALLOW whose permit a redemption has spent.
func (t *Tenant) executionOfRedemption(ctx context.Context, redemption *record.Entry) (*preceptv1.Execution, error) {
	if !record.IsAllowedRedemption(redemption.GetDecision()) {
		return nil, nil
	}
	allow, err := t.findSummary(ctx, redemption.GetDecision().GetRedemption().GetId())
	if err != nil {
		return nil, err
	}
	return t.execution(allow), nil
}
