package tenant

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A Caller is who makes a call, by their credential.
type Caller = access.Identity

// Admin returns the caller who may call everything.
func Admin() *Caller { return access.Root() }

// May reports whether some roles cover a method, such as "LoadPack". It tells what is worth
// offering a caller; only [Tenant.Authorize] lets a call through.
func May(roles []string, method string) bool {
	return (&Caller{Token: &storedv1.Token{Roles: roles}}).Is(methods[method].roles...)
}

// Authorize fails unless a caller may call a method, such as "LoadPack". It takes account of all that any replica has acknowledged.
func (t *Tenant) Authorize(ctx context.Context, caller *Caller, method string) error {
	m := methods[method]
	hasRole := caller.Is(m.roles...)
	if !hasRole || !m.Is(rechecksCaller) {
		if err := t.checkInForce(ctx, caller); err != nil {
			return err
		}
	}
	if !hasRole {
		needed := strings.Join(m.roles, " or ")
		if Admin().Is(m.roles...) {
			needed = strings.Join(slices.Concat(m.roles, []string{access.Admin}), " or ")
		}
		held := strings.Join(caller.GetRoles(), " and ")
		return fmt.Errorf("%w: %s is for the role %s, and %s has %s", access.ErrForbidden, method, needed, caller.GetName(), held)
	}
	if m.Is(openAfterRestore) {
		return nil
	}
	return t.writer.Access.CheckRestored(caller)
}

// ErrorFor returns the error to give a caller whose call has failed. A method that rechecks its caller may
// find fault with the request before it gets that far; a caller whose grant has ended is told only that.
func (t *Tenant) ErrorFor(ctx context.Context, caller *Caller, m Method, failure error) error {
	code := Code(failure)
	if m.Is(rechecksCaller) && (code == codes.InvalidArgument || code == codes.NotFound || code == codes.FailedPrecondition) {
		return cmp.Or(t.checkInForce(ctx, caller), failure)
	}
	return failure
}

// checkInForce catches up with the log, and fails if the caller's grant has ended by then.
func (t *Tenant) checkInForce(ctx context.Context, caller *Caller) error {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return err
	}
	return t.writer.Access.CheckInForce(caller, t.ledger.Now())
}

// Recognise returns whom a token identifies among the grants that this process knows of, or nil.
// It does no I/O, and so may be behind the log.
func (t *Tenant) Recognise(token string) *Caller {
	return t.writer.Access.IdentityByToken(token, t.ledger.Now())
}

// Authenticate is [Tenant.Recognise] for a token that another replica may just have made, or that is an OIDC provider's.
func (t *Tenant) Authenticate(ctx context.Context, token string) (*Caller, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	oidcToken := access.ParseOIDCToken(token)
	if caller := t.Recognise(token); caller != nil || oidcToken == nil {
		return caller, nil
	}
	issuer := t.writer.Access.Issuer(oidcToken.Issuer)
	if issuer == nil {
		return nil, nil
	}
	claims, until, err := t.providers.Verify(ctx, oidcToken, issuer.GetIssuer(), t.ledger.Now())
	if claims == nil {
		return nil, err
	}
	return t.callerFromClaims(ctx, issuer, claims, until)
}

// callerFromClaims returns whom a provider's verified claims identify until a time, or nil.
func (t *Tenant) callerFromClaims(ctx context.Context, issuer *record.Entry, claims map[string]any, until value.Instant) (caller *Caller, err error) {
	_, readErr := t.writer.Sources.Read(ctx, func(reader *graph.Reader) {
		caller, err = t.writer.Access.IdentityFromClaims(issuer, claims, until, reader)
	})
	if readErr != nil {
		return nil, readErr
	}
	return caller, err
}

// EnsureAdmin makes token the one named admin, in place of any other. If token is empty and there
// is no admin, it generates one and returns it, this once. A token that was revoked or replaced
// stays so, and is treated as empty.
func (t *Tenant) EnsureAdmin(ctx context.Context, token string) (generated string, err error) {
	return t.writer.EnsureAdmin(ctx, token)
}
