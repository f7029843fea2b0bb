package tenant

import (
	"cmp"
	"context"

	"github.com/precept-graph/precept/internal/audit"
	"github.com/precept-graph/precept/internal/backup"
	"github.com/precept-graph/precept/internal/input"
	"github.com/precept-graph/precept/internal/record"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// Each read catches up with the log first, so that it sees whatever any replica has acknowledged.

// GetNodeHistory returns the facts about a node, and its fields at one view.
func (t *Tenant) GetNodeHistory(ctx context.Context, _ *Caller, req *preceptv1.GetNodeHistoryRequest) (*preceptv1.GetNodeHistoryResponse, error) {
	at, err := instantOf("at", req.GetAt())
	if err = cmp.Or(err, t.ledger.CatchUp(ctx)); err != nil {
		return nil, err
	}
	return t.auditor.History(ctx, req, *cmp.Or(at, new(t.ledger.Now())))
}

func (t *Tenant) find(ctx context.Context, id string) (*record.Entry, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return t.auditor.Find(ctx, id)
}

// GetDecision returns a recorded decision with its trace.
func (t *Tenant) GetDecision(ctx context.Context, _ *Caller, req *preceptv1.GetDecisionRequest) (*preceptv1.GetDecisionResponse, error) {
	e, err := t.find(ctx, req.GetDecisionId())
	if err != nil {
		return nil, err
	}
	d, err := t.auditor.Describe(ctx, e)
	if err != nil {
		return nil, err
	}
	return &preceptv1.GetDecisionResponse{Decision: d}, nil
}

// ReplayDecision decides a recorded request again, and compares.
func (t *Tenant) ReplayDecision(ctx context.Context, _ *Caller, req *preceptv1.ReplayDecisionRequest) (*preceptv1.ReplayDecisionResponse, error) {
	e, err := t.find(ctx, req.GetDecisionId())
	if err != nil {
		return nil, err
	}
	return t.auditor.Replay(ctx, e)
}

// ListDecisions returns a page of decisions, newest first.
func (t *Tenant) ListDecisions(ctx context.Context, _ *Caller, req *preceptv1.ListDecisionsRequest) (*preceptv1.ListDecisionsResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return t.auditor.List(ctx, req)
}

// VerifyLog checks the whole log against its Merkle tree.
func (t *Tenant) VerifyLog(ctx context.Context, _ *Caller, req *preceptv1.VerifyLogRequest) (*preceptv1.VerifyLogResponse, error) {
	if req.GetEarlier() != nil && req.GetEarlier().GetSize() == 0 {
		return nil, input.Errorf("earlier: a head of no entries proves nothing; give its size")
	}
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return audit.Verify(ctx, t.store, t.graph.Head().Revision(), req.GetEarlier())
}

// ExportRecords returns a page of a backup.
func (t *Tenant) ExportRecords(ctx context.Context, _ *Caller, req *preceptv1.ExportRecordsRequest) (*preceptv1.ExportRecordsResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return backup.Page(ctx, t.store, t.graph.Head().Revision(), req.GetPageToken())
}
