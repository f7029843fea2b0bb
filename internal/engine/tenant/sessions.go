package tenant

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/access/signin"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// SignInIssuers returns the providers with which people can sign in. It does no I/O, and so may be behind the log.
func (t *Tenant) SignInIssuers() []string { return t.writer.Access.SignInIssuers() }

// BeginSignIn returns the address at a provider to which to send a person.
func (t *Tenant) BeginSignIn(ctx context.Context, attempt signin.Attempt) (string, error) {
	issuer, err := t.issuerOf(ctx, attempt)
	if err != nil {
		return "", err
	}
	return attempt.AuthorizationURL(issuer.GetIssuer()), nil
}

// FinishSignIn returns the person whom a provider has sent back with a code, for [Tenant.StartSession].
func (t *Tenant) FinishSignIn(ctx context.Context, attempt signin.Attempt, code string) (*Caller, error) {
	issuer, err := t.issuerOf(ctx, attempt)
	if err != nil {
		return nil, err
	}
	claims, err := attempt.Redeem(ctx, issuer.GetIssuer(), code, &t.providers, t.ledger.Now)
	if err != nil {
		return nil, err
	}
	caller, err := t.callerFromClaims(ctx, issuer, claims, t.ledger.Now().Add(access.SessionTTL))
	switch {
	case err != nil:
		return nil, err
	case caller == nil:
		return nil, fmt.Errorf("%w: your provider knows you, but you have no role in the tenant %s; ask an admin for one, and tell them that you are %s|%v",
			access.ErrForbidden, t.Name(), attempt.Issuer, claims["sub"])
	case !caller.Is(access.RolesWithSessions()...):
		return nil, fmt.Errorf("%w: that account is an agent's, and only a person can sign in", access.ErrForbidden)
	}
	return caller, nil
}

func (t *Tenant) issuerOf(ctx context.Context, attempt signin.Attempt) (*record.Entry, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	issuer := t.writer.Access.Issuer(attempt.Issuer)
	if issuer == nil || issuer.GetIssuer().GetClient() == nil {
		return nil, signin.ErrNotOffered
	}
	return issuer, nil
}

// StartSession gives the caller a session.
func (t *Tenant) StartSession(ctx context.Context, caller *Caller, req *preceptv1.StartSessionRequest) (*preceptv1.StartSessionResponse, error) {
	e, token, err := t.writer.StartSession(ctx, caller, req.GetChallenge())
	if err != nil {
		return nil, err
	}
	return &preceptv1.StartSessionResponse{Session: t.sessionsOf(ctx, e)[0], Token: token}, nil
}

// EndSession signs the caller out.
func (t *Tenant) EndSession(ctx context.Context, caller *Caller, _ *preceptv1.EndSessionRequest) (*preceptv1.EndSessionResponse, error) {
	if caller.Session == 0 {
		return &preceptv1.EndSessionResponse{}, nil
	}
	e, err := t.writer.SignOut(ctx, caller)
	if err != nil {
		return nil, err
	}
	return &preceptv1.EndSessionResponse{Revision: e.GetRevision()}, nil
}

// namesSessions reports whether a revocation is of sessions, and not of a grant.
func (t *Tenant) namesSessions(req *preceptv1.RevokeGrantRequest) bool {
	return req.GetSessionsOnly() || strings.Contains(req.GetName(), "|") || t.writer.Access.Session(req.GetId(), t.ledger.Now()) != nil
}

func (t *Tenant) revokeSessions(ctx context.Context, caller *Caller, req *preceptv1.RevokeGrantRequest) (*preceptv1.RevokeGrantResponse, error) {
	ended, revocation, err := t.writer.RevokeSessions(ctx, caller, req.GetId(), req.GetName(), req.GetReason())
	if err != nil {
		return nil, err
	}
	person := revocation.GetRevocation().GetPerson()
	res := &preceptv1.RevokeGrantResponse{Grant: &preceptv1.Grant{Name: person}, Revision: revocation.GetRevision(), Sessions: t.sessionsOf(ctx, ended...)}
	if len(ended) == 0 {
		res.Warning = fmt.Sprintf("%s was not signed in; check that name against precept changes", input.Quote(person))
	}
	return res, nil
}

func (t *Tenant) sessionsOf(ctx context.Context, entries ...*record.Entry) (sessions []*preceptv1.Session) {
	nameOf := t.displayNames(ctx)
	for _, e := range entries {
		rights := e.GetSession().GetRights()
		sessions = append(sessions, &preceptv1.Session{
			Id: e.GetRevision(), Person: rights.GetName(), DisplayName: nameOf(rights.GetName()), Roles: rights.GetRoles(),
			StartedAt: timeOf(e), ExpiresAt: timestamppb.New(value.Instant(rights.GetExpires()).Time()), ForTerminal: e.GetSession().GetForTerminal(),
		})
	}
	return sessions
}
