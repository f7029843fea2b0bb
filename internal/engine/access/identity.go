// Package access knows who may do what: grants, task credentials, OIDC providers
// and kill switches. It follows the log, and checks what would be added to it.
// Writing entries is left to package commit.
package access

import (
	"errors"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// The roles.
const (
	Agent    = "agent"
	Executor = "executor"
	Ingester = "ingester"
	Author   = "author"
	Reviewer = "reviewer"
	Analyst  = "analyst"
	Admin    = "admin"
)

// Roles lists the roles.
func Roles() []string { return []string{Agent, Executor, Ingester, Author, Reviewer, Analyst, Admin} }

// wildcard stands for all actions, principals or sources.
const wildcard = "*"

var (
	// ErrRevoked is the error of a caller whose token has ended since it was recognised.
	ErrRevoked = errors.New("the token was revoked, or has run out")
	// ErrAmbiguousToken is wrapped by the error of a provider's valid token that does not show whose rights it has.
	ErrAmbiguousToken = errors.New("the token does not tell whether it is an agent's")
	// ErrForbidden is wrapped by the error of a caller who may not do what it asks.
	ErrForbidden = errors.New("not allowed")
)

// An Identity is who is calling, with their rights. It is never modified.
type Identity struct {
	*storedv1.Token
	// Grants are the revisions of the entries that it depends on, its own first. It ends when any of them does.
	Grants []uint64
	// PrincipalErr is set for a reviewer or an author whose provider should have said which principal they are, and did not.
	PrincipalErr error
	// StandIn is set for a reviewer whom a pack's cases make up, and who is therefore none of the staff.
	StandIn bool

	subject string   // "issuer|subject", for someone whom a provider vouches for
	logins  []string // their names at that provider, which may be personal, and so stay out of the log
}

// Root returns an admin that depends on no grant. A process calls its own tenant with it.
func Root() *Identity { return &Identity{Token: &storedv1.Token{Name: Admin, Roles: []string{Admin}}} }

// Is reports whether the identity has any of the roles. An admin has them all.
func (id *Identity) Is(roles ...string) bool {
	return slices.ContainsFunc(id.GetRoles(), func(r string) bool { return r == Admin || slices.Contains(roles, r) })
}

// ExpiresAt returns when the identity runs out.
func (id *Identity) ExpiresAt() value.Instant { return value.InstantOr(id.Expires, value.Forever) }

// MayAssert reports whether the identity may assert a source's facts.
func (id *Identity) MayAssert(source string) bool {
	return id.Is(Admin) || slices.Contains(id.GetSources(), source)
}

// Owns reports whether a decision was the agent's own, and within its task if it has one.
func (id *Identity) Owns(c *storedv1.Caller) bool {
	return c.GetAgent() == id.GetName() && (id.GetTask() == "" || id.GetTask() == c.GetTask())
}

// HasAction reports whether a grant has an action, by its name or by its effect.
func HasAction(t *storedv1.Token, a *schema.Action) bool {
	return hasAllActions(t) || slices.Contains(t.GetActions(), a.Name) || slices.Contains(t.GetEffects(), a.Effect)
}

func isAgent(t *storedv1.Token) bool { return slices.Contains(t.GetRoles(), Agent) }

func isAdmin(t *storedv1.Token) bool { return slices.Contains(t.GetRoles(), Admin) }

// canApprove reports whether a grant's holder can approve a case or a proposal.
func canApprove(t *storedv1.Token) bool { return (&Identity{Token: t}).Is(Reviewer, Author) }

func hasAllActions(t *storedv1.Token) bool {
	return isAdmin(t) || slices.Contains(t.GetActions(), wildcard)
}

func mayActForAnyone(t *storedv1.Token) bool { return isAdmin(t) || t.GetPrincipal() == wildcard }

func mayDryRun(t *storedv1.Token) bool { return isAdmin(t) || t.GetDryRun() }
