// Package access knows who may do what: grants, task credentials, sessions, OIDC providers
// and kill switches. It follows the log, and checks what would be added to it.
// Writing entries is left to package commit.
package access

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// The roles.
const (
	Agent     = "agent"
	Executor  = "executor"
	Confirmer = "confirmer"
	Ingester  = "ingester"
	Author    = "author"
	Reviewer  = "reviewer"
	Analyst   = "analyst"
	Admin     = "admin"
)

// Roles lists the roles.
func Roles() []string {
	return []string{Agent, Executor, Confirmer, Ingester, Author, Reviewer, Analyst, Admin}
}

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
	// Session is the revision of the session that it calls in, or zero. It is not among the Grants, which
	// approvals and proposals rest on, since those outlast a sign-out.
	Session uint64
	// PrincipalErr is set for a reviewer or an author whose provider should have said which principal they are, and did not.
	PrincipalErr error
	// IsTestReviewer is set for a reviewer whom a pack's cases make up, and who is therefore none of the staff.
	IsTestReviewer bool

	subject string   // "issuer|subject", for someone whom a provider vouches for
	logins  []string // their names at that provider, which may be personal, and so are never hashed into the log
	shownAs string   // their name for others to read, which no check may use
	nonce   string   // of the ID token that they came with
	// claimsReadAt is how far the log had been followed when their claims were given these rights.
	claimsReadAt uint64
}

// restsOn returns the revisions that a permit or a task credential of the identity's ends with.
func (id *Identity) restsOn() []uint64 {
	if id.Session == 0 {
		return id.Grants
	}
	return append(slices.Clone(id.Grants), id.Session)
}

// Root returns an admin that depends on no grant. A process calls its own tenant with it.
func Root() *Identity { return &Identity{Token: &storedv1.Token{Name: Admin, Roles: []string{Admin}}} }

// Is reports whether the identity has any of the roles. An admin has them all
// but the confirmer's, which vouches for what a principal said, and so must be granted by name.
func (id *Identity) Is(roles ...string) bool {
	adminWillDo := len(roles) != 1 || roles[0] != Confirmer
	return slices.ContainsFunc(id.GetRoles(), func(r string) bool { return r == Admin && adminWillDo || slices.Contains(roles, r) })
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

// Aliases returns every name that a person is known by. Two credentials that share one belong to the same person.
func (id *Identity) Aliases() []string { return aliases(id.GetName(), id.GetPrincipal(), id.subject) }

func aliases(name, principal, subject string) []string {
	if !strings.Contains(name, "|") { // a provider's subjects may differ by case alone
		name = strings.ToLower(name)
	}
	all := []string{name}
	if principal != "" {
		_, principalID, _ := strings.Cut(principal, "/")
		all = append(all, "principal "+principal, strings.ToLower(principalID)) // the grant "ana" may be User/ana's too
	}
	if subject != "" {
		all = append(all, subject)
	}
	return union(all, nil)
}

// IsVoter reports whether a vote is this person's, under whichever of their credentials.
func (id *Identity) IsVoter(vote *storedv1.Entry) bool {
	return id.hasAlias(slices.Concat(aliases(vote.GetActor(), vote.GetVote().GetPrincipal(), ""), vote.GetVote().GetAliases()))
}

// IsRequester reports whether this person made a request, or is the principal that it was made for.
// Someone who has no principal is taken to be the one whose id is their name, or their name at their provider.
func (id *Identity) IsRequester(agent string, principal value.Ref) bool {
	if id.hasAlias(aliases(agent, "", "")) {
		return true
	} else if id.GetPrincipal() != "" {
		return strings.EqualFold(id.GetPrincipal(), string(principal))
	}
	_, principalID, _ := strings.Cut(string(principal), "/")
	isPrincipal := func(name string) bool { return strings.EqualFold(name, principalID) }
	return principal != "" && (isPrincipal(id.GetName()) || slices.ContainsFunc(id.logins, isPrincipal))
}

func (id *Identity) hasAlias(names []string) bool {
	return slices.ContainsFunc(id.Aliases(), func(alias string) bool { return slices.Contains(names, alias) })
}

// CheckStaff refuses a reviewer who might be the request's own principal, if that principal may be one of the staff.
// The request's principal may be empty. A reviewer's principal that is not in the graph may be a misspelling of it.
func (id *Identity) CheckStaff(principal value.Ref, reader *graph.Reader) error {
	staff := reader.Schema().Staff
	typ, _, _ := strings.Cut(string(principal), "/")
	switch {
	case staff == nil || principal != "" && !staff.Admits(typ):
		return nil
	case id.GetPrincipal() == "":
		return fmt.Errorf("the schema says that a %s is staff, while %s is no principal; have an admin give the grant a --principal, or its provider a --principal-claim", staff.Name, id.GetName())
	case !reader.Node(value.Ref(id.GetPrincipal())).Exists():
		return fmt.Errorf("the principal of %s, %s, is not in the graph; load that person, or have an admin correct the grant", id.GetName(), id.GetPrincipal())
	}
	return nil
}

// Refusal returns a reason that denies a request before any policy is evaluated.
func Refusal(code storedv1.Code, format string, args ...any) *storedv1.Reason {
	return &storedv1.Reason{Code: code, Message: &storedv1.Value{Text: fmt.Sprintf(format, args...)}}
}

// ActingFor returns the principal of a request: the one that it names, or else the one of the caller's grant.
func (id *Identity) ActingFor(named string) string {
	if named == "" && !mayActForAnyone(id.Token) {
		return id.GetPrincipal()
	}
	return named
}

// Caller returns all that a decision needs to know about who makes a request, so that a replay needs no State.
func (s *State) Caller(id *Identity, r *storedv1.Request, in *schema.Schema) *storedv1.Caller {
	c := &storedv1.Caller{Agent: id.GetName(), Task: id.GetTask(), Grants: id.restsOn(), Entities: id.GetEntities()}
	if a := in.Actions[r.GetAction()]; a != nil && s.mayPropose(id, a) {
		c.Actions = []string{a.Name}
		c.ActionIsObserved = s.Observes(a.Name)
	}
	c.Refusal = s.StopReason(c, r.GetAction(), 0)
	switch {
	case c.GetRefusal() != nil:
	case r.GetDryRun() && !mayDryRun(id.Token):
		c.Refusal = Refusal(storedv1.Code_CODE_NOT_GRANTED, "The caller was not granted dry runs.")
	case !mayActFor(id.Token, r.GetPrincipal(), in):
		c.Refusal = Refusal(storedv1.Code_CODE_NOT_GRANTED, "The caller was not granted that principal; leave it out.")
	}
	return c
}

// Actions returns the names of the actions that an identity may propose, sorted.
func (s *State) Actions(id *Identity, in *schema.Schema) (names []string) {
	for name, a := range in.Actions {
		if s.mayPropose(id, a) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// mayPropose checks a task credential's parents too, since the action's effect may have changed since it was made.
func (s *State) mayPropose(id *Identity, a *schema.Action) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return HasAction(id.Token, a) && !slices.ContainsFunc(id.GetParents(), func(revision uint64) bool {
		parent := s.inForce[revision]
		return parent == nil || parent.GetToken().GetName() == id.GetName() && !HasAction(parent.GetToken(), a)
	})
}

// MayActFor reports whether the identity may make requests for a principal, which may be empty.
func (id *Identity) MayActFor(principal string, in *schema.Schema) bool {
	return mayActFor(id.Token, principal, in)
}

func mayActFor(t *storedv1.Token, principal string, in *schema.Schema) bool {
	if mayActForAnyone(t) || principal == t.GetPrincipal() {
		return true
	}
	ref, err := in.ParseRef(principal, in.Principal)
	return err == nil && ref == value.Ref(t.GetPrincipal())
}
