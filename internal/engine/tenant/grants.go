package tenant

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	defaultTaskTTL = 15 * time.Minute
	maxTaskTTL     = 24 * time.Hour
	maxGrantTTL    = 100 * 365 * 24 * time.Hour
)

// CreateGrant makes a token, or gives rights to an OIDC provider's tokens.
func (t *Tenant) CreateGrant(ctx context.Context, caller *Caller, req *preceptv1.CreateGrantRequest) (*preceptv1.CreateGrantResponse, error) {
	g := req.GetGrant()
	ttl, err := durationOf("ttl", req.GetTtl(), maxGrantTTL)
	if err != nil {
		return nil, err
	} else if g.GetId() != 0 || g.GetExpiresAt() != nil || g.GetTask() != "" || g.GetParent() != 0 {
		return nil, input.Errorf("grant: the server sets id, expires_at, task and parent; give a ttl, or call CreateTaskCredential")
	}
	grant := &storedv1.Token{
		Name: g.GetName(), Roles: g.GetRoles(), Actions: g.GetActions(), Effects: g.GetEffects(), Entities: g.GetEntities(),
		Principal: g.GetPrincipal(), DryRun: g.GetDryRun(), Options: g.GetOptions(), Sources: g.GetSources(), Groups: g.GetGroups(),
		SlackUser: g.GetSlackUser(), SameAs: g.GetSameAs(),
	}
	if m := g.GetOidc(); m != nil {
		grant.Oidc = &storedv1.Oidc{Issuer: m.GetIssuer(), Claim: m.GetClaim(), Value: m.GetValue()}
	}
	e, token, err := t.writer.Grant(ctx, caller, grant, ttl, req.GetReplace())
	if err != nil {
		return nil, err
	} else if e.GetProposal() != nil {
		return &preceptv1.CreateGrantResponse{Grant: rightsOf(grant), Token: token, ProposalId: e.ID()}, nil
	}
	return &preceptv1.CreateGrantResponse{Grant: grantOf(e), Token: token}, nil
}

// CreateTaskCredential makes a short-lived token for one task.
func (t *Tenant) CreateTaskCredential(ctx context.Context, caller *Caller, req *preceptv1.CreateTaskCredentialRequest) (*preceptv1.CreateTaskCredentialResponse, error) {
	ttl, err := durationOf("ttl", req.GetTtl(), maxTaskTTL)
	if err != nil {
		return nil, err
	}
	e, token, err := t.writer.Delegate(ctx, caller, req.GetAgent(), &storedv1.Token{
		Task: req.GetTask(), Principal: req.GetPrincipal(), Actions: req.GetActions(), Effects: req.GetEffects(),
		Entities: req.GetEntities(), DryRun: req.GetDryRun(), Options: req.GetOptions(),
	}, cmp.Or(ttl, defaultTaskTTL))
	if err != nil {
		return nil, err
	}
	return &preceptv1.CreateTaskCredentialResponse{Grant: grantOf(e), Token: token}, nil
}

// RevokeGrant ends a grant, and all that were made from it.
func (t *Tenant) RevokeGrant(ctx context.Context, caller *Caller, req *preceptv1.RevokeGrantRequest) (*preceptv1.RevokeGrantResponse, error) {
	if (req.GetId() == 0) == (req.GetName() == "") {
		return nil, input.Errorf("set one of id and name")
	} else if err := checkNote("reason", req.GetReason()); err != nil {
		return nil, err
	} else if caller.Is(access.Admin) && t.namesSessions(req) {
		return t.revokeSessions(ctx, caller, req)
	}
	grant, revocation, err := t.writer.Revoke(ctx, caller, req.GetId(), req.GetName(), req.GetReason())
	if err != nil {
		return nil, err
	}
	return &preceptv1.RevokeGrantResponse{Grant: grantOf(grant), Revision: revocation.GetRevision()}, nil
}

// WhoAmI returns the caller's rights.
func (t *Tenant) WhoAmI(ctx context.Context, caller *Caller, req *preceptv1.WhoAmIRequest) (*preceptv1.WhoAmIResponse, error) {
	g := rightsOf(caller.Token)
	if len(caller.Grants) > 0 {
		g.Id = caller.Grants[0]
	}
	actions := t.writer.Access.Actions(caller, t.graph.Head().Definitions().Schema)
	res := &preceptv1.WhoAmIResponse{Grant: g, Tenant: t.Name(), Actions: actions, Issuers: t.writer.Access.Issuers()}
	if e := t.writer.Access.Session(caller.Session, t.ledger.Now()); e != nil {
		res.Session = t.sessionsOf(ctx, e)[0]
	}
	if req.GetAction() != "" {
		res.StopReason = new(t.stopReason(caller, req.GetAction()))
	}
	current, err := t.currentAllows(ctx, caller, req.GetDecisionIds())
	if err != nil {
		return nil, err
	}
	res.CurrentDecisionIds = current
	return res, nil
}

func grantOf(e *record.Entry) *preceptv1.Grant {
	g := rightsOf(e.GetToken())
	g.Id = e.GetRevision()
	g.CreatedBy = e.GetActor()
	g.CreatedAt = timeOf(e)
	return g
}

func rightsOf(t *storedv1.Token) *preceptv1.Grant {
	g := &preceptv1.Grant{
		Name: t.GetName(), Roles: t.GetRoles(), Actions: t.GetActions(), Effects: t.GetEffects(), Entities: t.GetEntities(),
		Principal: t.GetPrincipal(), DryRun: t.GetDryRun(), Options: t.GetOptions(), Sources: t.GetSources(), Groups: t.GetGroups(), Task: t.GetTask(),
		SlackUser: t.GetSlackUser(), SameAs: t.GetSameAs(),
	}
	if m := t.GetOidc(); m != nil {
		g.Oidc = &preceptv1.OidcMatch{Issuer: m.GetIssuer(), Claim: m.GetClaim(), Value: m.GetValue()}
	}
	if t.Expires != nil {
		g.ExpiresAt = timestamppb.New(value.Instant(t.GetExpires()).Time())
	}
	if len(t.GetParents()) > 0 {
		g.Parent = t.GetParents()[0]
	}
	return g
}

func timeOf(e *record.Entry) *timestamppb.Timestamp {
	return timestamppb.New(value.Instant(e.GetTime()).Time())
}
