package tenant

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/access"
)

// A Caller is who makes a call, by their credential.
type Caller = access.Identity

// Admin returns the caller who may call everything.
func Admin() *Caller { return access.Root() }

// rolesFor returns the roles that may call a method of the API, beside the admin.
func rolesFor(method string) []string {
	switch method {
	case "ValidateAction", "ValidateActions", "CreateTaskCredential", "RevokeGrant":
		return []string{access.Agent}
	case "Redeem":
		return []string{access.Executor}
	case "ReportOutcome":
		return []string{access.Executor, access.Reviewer}
	case "LoadFacts", "LoadEvent", "GetLoadProgress":
		return []string{access.Ingester}
	case "UploadChunk":
		return []string{access.Ingester, access.Author}
	case "LoadPack", "AnswerProposal":
		return []string{access.Author}
	case "AnswerReview":
		return []string{access.Reviewer}
	case "ListPolicies", "DiffPolicy", "Backtest":
		return []string{access.Author, access.Analyst}
	case "ListReviews", "ExplainDecision":
		return []string{access.Reviewer, access.Analyst}
	case "GetReview", "GetDecision":
		return []string{access.Agent, access.Reviewer, access.Analyst}
	case "GetNodeHistory", "ListDecisions", "ReplayDecision", "VerifyLog", "ListChanges", "GetBlastRadius",
		"LookBack", "GetOverview", "FindNodes", "GetCheckpoint", "ExportDecision", "ReadMetrics":
		return []string{access.Analyst}
	case "WhoAmI", "GetKeys":
		return access.Roles()
	}
	return nil
}

// checksItself reports whether a method looks at its caller again under the log's lock, before it answers.
func checksItself(method string) bool {
	return method == "ValidateAction" || method == "ValidateActions" || method == "Redeem" || method == "ReportOutcome"
}

// Authorize fails unless a caller may call a method, such as "LoadPack", now: whatever any replica has acknowledged counts.
func (t *Tenant) Authorize(ctx context.Context, caller *Caller, method string) error {
	roles := rolesFor(method)
	if !caller.Is(roles...) || !checksItself(method) {
		if err := t.current(ctx, caller); err != nil {
			return err
		}
	}
	if !caller.Is(roles...) {
		return fmt.Errorf("%w: %s is for the role %s, and %s has %s", access.ErrForbidden,
			method, strings.Join(append(roles, access.Admin), " or "), caller.GetName(), strings.Join(caller.GetRoles(), " and "))
	} else if openAfterRestore(method) {
		return nil
	}
	return t.control.Access.CheckRestored(caller)
}

// openAfterRestore reports whether a backup's tokens may call a method before the tenant is resumed.
// With these an agent learns that it is stopped, and a second person approves what is proposed again.
func openAfterRestore(method string) bool {
	switch method {
	case "ValidateAction", "ValidateActions", "Redeem", "WhoAmI", "GetKeys", "AnswerProposal":
		return true
	}
	return false
}

// Refusal returns the error to give a caller whose call has failed. A method that checks its caller itself may
// find fault with the request before it gets that far; a caller who has ended is told only that.
func (t *Tenant) Refusal(ctx context.Context, caller *Caller, method string, failure error) error {
	if code := Code(failure); checksItself(method) && (code == codes.InvalidArgument || code == codes.NotFound || code == codes.FailedPrecondition) {
		return cmp.Or(t.current(ctx, caller), failure)
	}
	return failure
}

// current catches up with the log, and fails if the caller has ended by then.
func (t *Tenant) current(ctx context.Context, caller *Caller) error {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return err
	}
	return t.control.Access.CheckInForce(caller, t.ledger.Now())
}

// Recognise returns whom a token identifies among the grants that this process knows of, or nil.
func (t *Tenant) Recognise(token string) *Caller {
	return t.control.Access.IdentityByToken(token, t.ledger.Now())
}

// Authenticate is [Tenant.Recognise] for a token that another replica may just have made, or that is an OIDC provider's.
func (t *Tenant) Authenticate(ctx context.Context, token string) (*Caller, error) {
	if err := t.ledger.CatchUp(ctx); err != nil {
		return nil, err
	}
	assertion := access.ParseOIDCToken(token)
	if caller := t.Recognise(token); caller != nil || assertion == nil {
		return caller, nil
	}
	issuer := t.control.Access.Issuer(assertion.Issuer)
	if issuer == nil {
		return nil, nil
	}
	claims, until, err := t.providers.Verify(ctx, assertion, issuer.GetIssuer(), t.ledger.Now())
	if claims == nil {
		return nil, err
	}
	reader := t.graph.Head().Reader(ctx, t.ledger.Now())
	defer reader.Release()
	return t.control.Access.IdentityFromClaims(issuer, claims, until, reader)
}

// EnsureAdmin makes given the token named admin, in place of any other. Where given
// is empty and there is no admin, it makes one and returns its token, this once.
// A token that was revoked or replaced stays so, and is taken for none.
func (t *Tenant) EnsureAdmin(ctx context.Context, given string) (made string, err error) {
	return t.control.EnsureAdmin(ctx, given)
}
