package tenant

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/budget"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/audit"
	"github.com/precept-graph/precept/internal/engine/backup"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// afterCatchUp catches up with the log, and then reads. Every read catches up first, to see whatever any replica has acknowledged.
func afterCatchUp[Q, R any](ctx context.Context, t *Tenant, read func(context.Context, Q) (*R, error), query Q) (*R, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return read(ctx, query)
}

// GetNodeHistory returns the facts about a node, and its fields at one view.
func (t *Tenant) GetNodeHistory(ctx context.Context, caller *Caller, req *preceptv1.GetNodeHistoryRequest) (*preceptv1.GetNodeHistoryResponse, error) {
	return budget.Answer(ctx, &t.auditor.Large, caller.GetName(), func(ctx context.Context) (*preceptv1.GetNodeHistoryResponse, error) {
		at, err := instantOf("at", req.GetAt())
		if err = cmp.Or(err, t.ledger.CatchUp(ctx)); err != nil {
			return nil, err
		}
		return t.auditor.History(ctx, req, *cmp.Or(at, new(t.ledger.Now())))
	})
}

// withDecision finds a decision and answers with it, both within the caller's budget for large reads.
func withDecision[R any](ctx context.Context, t *Tenant, caller *Caller, id string, answer func(context.Context, *record.Entry) (*R, error)) (*R, error) {
	return budget.Answer(ctx, &t.auditor.Large, caller.GetName(), func(ctx context.Context) (*R, error) {
		e, err := afterCatchUp(ctx, t, t.auditor.Find, id)
		if err != nil {
			return nil, err
		}
		return answer(ctx, e)
	})
}

// findSummary returns a decision's summary. It catches up with the log only for one that this process has not seen yet.
func (t *Tenant) findSummary(ctx context.Context, id string) (*record.Entry, error) {
	if revision, _ := record.RevisionOf(id); revision > t.graph.Head().Revision() {
		if err := t.ledger.CatchUp(ctx); err != nil {
			return nil, err
		}
	}
	return t.auditor.FindSummary(ctx, id)
}

// GetDecision returns a recorded decision. An analyst gets any with its trace, and a reviewer
// one that asked for review. To an agent only its own exist, and have no trace.
func (t *Tenant) GetDecision(ctx context.Context, caller *Caller, req *preceptv1.GetDecisionRequest) (*preceptv1.GetDecisionResponse, error) {
	return withDecision(ctx, t, caller, req.GetDecisionId(), func(ctx context.Context, e *record.Entry) (*preceptv1.GetDecisionResponse, error) {
		var d *preceptv1.Decision
		var err error
		switch stored := e.GetDecision(); {
		case maySeeTrace(caller, stored):
			if d, err = t.auditor.Describe(ctx, e); err == nil {
				err = t.auditor.AddChangeStates(ctx, e, d, t.ledger.Now())
			}
			if err != nil {
				return nil, err
			}
		case isAgent(caller) && caller.Owns(stored.GetCaller()) && stored.GetRedemption() == nil:
			d = t.auditor.ForAgent(e)
		default:
			return nil, audit.NoDecision(req.GetDecisionId())
		}
		return &preceptv1.GetDecisionResponse{Decision: d}, t.auditor.AddFollowUps(ctx, e, d)
	})
}

// ReplayDecision decides a recorded request again, and compares.
func (t *Tenant) ReplayDecision(ctx context.Context, caller *Caller, req *preceptv1.ReplayDecisionRequest) (*preceptv1.ReplayDecisionResponse, error) {
	return withDecision(ctx, t, caller, req.GetDecisionId(), t.auditor.Replay)
}

// ListDecisions returns a page of decisions, newest first.
func (t *Tenant) ListDecisions(ctx context.Context, _ *Caller, req *preceptv1.ListDecisionsRequest) (*preceptv1.ListDecisionsResponse, error) {
	return afterCatchUp(ctx, t, t.auditor.List, req)
}

// ListUnsettled returns a page of the ALLOWs whose changes are neither booked nor released, oldest first.
func (t *Tenant) ListUnsettled(ctx context.Context, _ *Caller, req *preceptv1.ListUnsettledRequest) (*preceptv1.ListUnsettledResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return t.auditor.Unsettled(ctx, req, t.ledger.Now())
}

// VerifyLog checks the whole log against its Merkle tree.
func (t *Tenant) VerifyLog(ctx context.Context, _ *Caller, req *preceptv1.VerifyLogRequest) (*preceptv1.VerifyLogResponse, error) {
	if req.GetEarlier() != nil && req.GetEarlier().GetSize() == 0 {
		return nil, input.Errorf("earlier: a head of no entries proves nothing; give its size")
	}
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	res, err := audit.Verify(ctx, t.store, t.graph.Head().Revision(), req.GetEarlier())
	if err == nil && len(res.GetFaults()) == 0 {
		err = audit.VerifyIndexes(ctx, t.store, res)
	}
	return res, err
}

// ExportRecords returns a page of a backup.
func (t *Tenant) ExportRecords(ctx context.Context, _ *Caller, req *preceptv1.ExportRecordsRequest) (*preceptv1.ExportRecordsResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return backup.Page(ctx, t.store, t.graph.Head().Revision(), req.GetPageToken())
}

// Schema returns the latest schema.
func (t *Tenant) Schema(ctx context.Context) (*schema.Schema, error) {
	err := t.ledger.CatchUp(ctx)
	return t.graph.Head().Definitions().Schema, err
}

// defaultLookBack is how far back a blast radius counts.
const defaultLookBack = 30 * 24 * time.Hour

// ListChanges returns a page of the changes to who may do what, newest first.
func (t *Tenant) ListChanges(ctx context.Context, _ *Caller, req *preceptv1.ListChangesRequest) (*preceptv1.ListChangesResponse, error) {
	return afterCatchUp(ctx, t, t.auditor.Changes, req)
}

// GetBlastRadius reports what each agent has and never used, and what it asked for and lacked.
// An admin has every action, and is listed once it has asked for one.
func (t *Tenant) GetBlastRadius(ctx context.Context, _ *Caller, req *preceptv1.GetBlastRadiusRequest) (*preceptv1.GetBlastRadiusResponse, error) {
	since, err := instantOf("since", req.GetSince())
	if err = cmp.Or(err, t.ledger.CatchUp(ctx)); err != nil {
		return nil, err
	}
	now := t.ledger.Now()
	holders := map[string]audit.Holder{}
	for _, e := range t.writer.Access.InForce(now) {
		if g := e.GetToken(); g.GetTask() == "" && (&Caller{Token: g}).Is(access.Agent) {
			holders[g.GetName()] = audit.Holder{
				HasAction: func(a *schema.Action) bool { return access.HasAction(g, a) },
				Shared:    access.IsShared(g), IfActive: !slices.Contains(g.GetRoles(), access.Agent),
			}
		}
	}
	return t.auditor.BlastRadius(ctx, holders, req.GetAgent(), *cmp.Or(since, new(now.Add(-defaultLookBack))))
}
