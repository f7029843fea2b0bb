package tenant

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/audit"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// defaultLookBack is how far back a blast radius counts.
const defaultLookBack = 30 * 24 * time.Hour

// ListChanges returns a page of the changes to who may do what, newest first.
func (t *Tenant) ListChanges(ctx context.Context, _ *Caller, req *preceptv1.ListChangesRequest) (*preceptv1.ListChangesResponse, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	return t.auditor.Changes(ctx, req)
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
