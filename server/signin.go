package server

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/access/signin"
	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/console"
)

// listTimeout is how long the sign-in page waits for the store.
const listTimeout = 2 * time.Second

// A signInTenant is a [Tenant] in which people can sign in through a provider. [tenant.Tenant] documents each method.
type signInTenant interface {
	Tenant
	SignInIssuers() []string
	BeginSignIn(context.Context, signin.Attempt) (string, error)
	FinishSignIn(ctx context.Context, attempt signin.Attempt, code string) (*tenant.Caller, error)
}

// providers does for the console the steps of a sign-in, which come before there is a token to call the API with.
type providers struct{ *server }

func (p providers) PublicURL() string { return p.publicURL }

func (p providers) List(ctx context.Context) (all []console.Provider) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	for _, served := range p.tenants {
		if t, ok := served.(signInTenant); ok {
			_, _ = p.anonymously(ctx, func() (any, error) { return nil, t.Ready(ctx) }) // without the store, what this replica knows will do
			for _, issuer := range t.SignInIssuers() {
				all = append(all, console.Provider{Tenant: t.Name(), Issuer: issuer})
			}
		}
	}
	return all
}

func (p providers) Begin(ctx context.Context, tenantName string, attempt signin.Attempt) (address string, err error) {
	_, err = p.anonymously(ctx, func() (any, error) {
		t, err := p.tenantFor(ctx, tenantName)
		if err == nil {
			address, err = t.BeginSignIn(ctx, attempt)
		}
		return nil, forAnonymous(err)
	})
	return address, err
}

// Finish is a call of StartSession in which the provider's code takes the place of a token.
func (p providers) Finish(ctx context.Context, tenantName string, attempt signin.Attempt, code, challenge string) (*preceptv1.StartSessionResponse, error) {
	authenticate := func(ctx context.Context, c *call) error {
		t, err := p.tenantFor(ctx, tenantName)
		if err != nil {
			return err
		}
		caller, err := p.asAnonymous(c, func(*call) (any, error) { return t.FinishSignIn(ctx, attempt, code) })
		if err != nil {
			p.wrongTokens.slowDown(ctx)
			return forAnonymous(err)
		}
		c.tenant, c.caller = t, caller.(*tenant.Caller)
		c.conn.leaveLobby()
		return nil
	}
	res, err := p.runAs(ctx, p.routes[preceptv1.AccessService_StartSession_FullMethodName], authenticate, func(c *call) (any, error) {
		if err := c.authorize(ctx); err != nil {
			return nil, err
		}
		return c.tenant.Call(ctx, c.caller, c.method, &preceptv1.StartSessionRequest{Challenge: challenge})
	})
	if err != nil {
		return nil, err
	}
	return res.(*preceptv1.StartSessionResponse), nil
}

// tenantFor returns the tenant of a sign-in, unless the connection is one on which no session's token may be sent.
func (p providers) tenantFor(ctx context.Context, name string) (signInTenant, error) {
	if !p.allowsAnyAddress {
		if err := checkPlaintext(connOf(ctx).RemoteAddr()); err != nil {
			return nil, err
		}
	}
	for _, served := range p.tenants {
		if t, ok := served.(signInTenant); ok && t.Name() == name {
			return t, nil
		}
	}
	return nil, signin.ErrNotOffered
}

func (p providers) anonymously(ctx context.Context, work func() (any, error)) (any, error) {
	return p.unlessDraining(console.Path+"sign-in", func() (any, error) {
		return p.asAnonymous(&call{conn: connOf(ctx)}, func(*call) (any, error) { return work() })
	})
}

// forAnonymous words a failure of the provider or the store for someone who has not signed in.
func forAnonymous(err error) error {
	if errors.Is(err, signin.ErrUnavailable) {
		return status.Error(codes.Unavailable, err.Error())
	} else if tenant.Code(err) == codes.Unavailable {
		return status.Error(codes.Unavailable, "the server cannot sign anyone in just now; try again")
	}
	return err
}
