package access

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Host is the actor of what a process does by itself. No grant may have its name.
const Host = record.HostActor

const maxListed = 1000 // in all the lists of one grant

var (
	namePattern  = regexp.MustCompile(`^[A-Za-z0-9][\w.@-]{0,99}$`)
	labelPattern = regexp.MustCompile(`^\w[\w.:/@-]{0,199}$`) // of a task or a group
)

// CheckName refuses a text that cannot name a grant or a webhook.
func CheckName(name string) error {
	if !namePattern.MatchString(name) || name == Host || strings.Trim(name, "0123456789") == "" { // digits alone are a grant's id
		return input.Errorf(`name: %s is not one; use up to 100 letters, digits and the marks "_.@-", and not digits alone or %q`,
			input.Quote(name), Host)
	}
	return nil
}

func checkLabel(field, label string) error {
	if !labelPattern.MatchString(label) {
		return input.Errorf(`%s: %s is not a name; use up to 200 letters, digits and the marks "_.:/@-"`, field, input.Quote(label))
	}
	return nil
}

// checkKnown refuses a name that is not among the known ones.
func checkKnown(field, what string, names, known []string) error {
	isWildcard := func(name string) bool { return name == wildcard }
	for _, name := range names {
		if !slices.Contains(known, name) {
			return input.Errorf("%s: there is no %s %s%s", field, what, input.Quote(name),
				cmp.Or(input.Hint(name, slices.DeleteFunc(known, isWildcard)), "; load the pack that declares it first"))
		}
	}
	return nil
}

// CheckGroup refuses a text that cannot name a group of reviewers.
func CheckGroup(name string) error { return checkLabel("groups", name) }

// CheckGrant checks a new grant, and writes out its principal in full: "7" becomes "Customer/7".
func (s *State) CheckGrant(t *storedv1.Token, in *schema.Schema, now value.Instant) error {
	err := cmp.Or(CheckName(t.GetName()), checkKnown("roles", "role", t.GetRoles(), Roles()), checkRoles(t), checkScope(t, in),
		checkKnown("sources", "source", t.GetSources(), slices.Collect(maps.Keys(in.Sources))), s.checkOidc(t), s.checkSlackUser(t, now))
	for _, group := range t.GetGroups() {
		err = cmp.Or(err, CheckGroup(group))
	}
	return err
}

// checkRoles refuses rights that a grant's roles would never use, and roles that would have none.
func checkRoles(t *storedv1.Token) error {
	has := func(role string) bool { return slices.Contains(t.GetRoles(), role) }
	proposes := len(t.GetActions())+len(t.GetEffects()) > 0
	switch {
	case len(t.GetRoles()) == 0:
		return input.Errorf("roles: give at least one of %s", strings.Join(Roles(), ", "))
	case has(Agent) && slices.ContainsFunc(t.GetRoles(), func(r string) bool { return r != Agent }):
		return input.Errorf("roles: an agent can have no other role, or it could undo its own limits; give that role a token of its own")
	case has(Agent) && !proposes:
		return input.Errorf(`actions: an agent needs actions or effects; "*" is all actions`)
	case !has(Agent) && (proposes || len(t.GetEntities()) > 0 || t.GetDryRun() || t.GetOptions() || t.GetPrincipal() == wildcard):
		return input.Errorf(`roles: actions, effects, entities, dry runs, options and the principal "*" are for an agent; leave them out`)
	case has(Ingester) != (len(t.GetSources()) > 0):
		return input.Errorf("sources: an ingester needs sources, and only an ingester has them")
	case len(t.GetGroups()) > 0 && !has(Reviewer) && !has(Admin):
		return input.Errorf("groups: only a reviewer is in groups; add that role")
	case t.GetPrincipal() != "" && !has(Agent) && !canApprove(t):
		return input.Errorf("principal: only an agent, a reviewer, an author or an admin has one; leave it out")
	}
	return nil
}

// checkScope checks what a grant lets an agent propose, and for whom.
func checkScope(t *storedv1.Token, in *schema.Schema) error {
	listed := len(slices.Concat(t.GetRoles(), t.GetActions(), t.GetEffects(), t.GetEntities(), t.GetSources(), t.GetGroups()))
	if listed > maxListed {
		return input.Errorf(`the grant lists %d things, and may list %d; use effects, or entities such as "Order/*"`, listed, maxListed)
	}
	err := cmp.Or(checkKnown("actions", "action", t.GetActions(), append(slices.Collect(maps.Keys(in.Actions)), wildcard)),
		checkKnown("effects", "effect", t.GetEffects(), schema.Effects()))
	if err != nil {
		return err
	}
	for _, entity := range t.GetEntities() {
		_, err := in.ParseRef(entity, nil)
		if err = cmp.Or(err, schema.CheckNoInvisibleChars(entity)); err != nil {
			return input.Errorf("entities: %v", err)
		}
	}
	if t.GetPrincipal() == "" || t.GetPrincipal() == wildcard {
		return nil
	} else if in.Principal == nil {
		return input.Errorf("principal: the schema names no principal type; leave it out")
	}
	principal, err := in.ParseRef(t.GetPrincipal(), in.Principal)
	t.Principal = string(principal)
	if err = cmp.Or(err, schema.CheckNoInvisibleChars(t.GetPrincipal())); err != nil {
		return input.Errorf("principal: %v", err)
	}
	return nil
}

// maxParents bounds how often a task credential is delegated further.
const maxParents = 32

// Narrow fills in a task credential that is made from parent, and refuses it if it could do anything that parent cannot.
// The credential keeps the agent's name, so that the agent's caps still count it.
func Narrow(parent *Identity, t *storedv1.Token, in *schema.Schema) error {
	t.Name, t.Roles, t.Parents = parent.GetName(), []string{Agent}, parent.restsOn()
	t.Principal = parent.ActingFor(t.GetPrincipal())
	t.Expires = new(min(t.GetExpires(), int64(parent.ExpiresAt())))
	if len(t.GetEntities()) == 0 {
		t.Entities = parent.GetEntities()
	}
	switch {
	case len(t.GetActions())+len(t.GetEffects()) > 0:
	case parent.GetTask() == "":
		return input.Errorf("actions: name the actions, or the effects, that the task needs")
	default:
		t.Actions, t.Effects = parent.GetActions(), parent.GetEffects()
	}
	switch {
	case t.GetPrincipal() == wildcard:
		return input.Errorf("principal: a task is for one principal; name it")
	case len(t.GetParents()) > maxParents:
		return input.Errorf("the credential has been handed on %d times; make the next from an earlier one", maxParents)
	}
	if err := cmp.Or(checkLabel("task", t.GetTask()), checkScope(t, in)); err != nil {
		return err
	} else if extra := extraRight(parent, t, in); extra != "" {
		return fmt.Errorf("%w: a task credential can only narrow the one that it is made from, which lacks %s", ErrForbidden, extra)
	}
	return nil
}

// extraRight names a right that t has and its parent lacks, or returns "".
func extraRight(parent *Identity, t *storedv1.Token, in *schema.Schema) string {
	for _, name := range t.GetActions() {
		if !hasAllActions(parent.Token) && (name == wildcard || !HasAction(parent.Token, in.Actions[name])) {
			return "the action " + name
		}
	}
	for _, effect := range t.GetEffects() {
		if !hasAllActions(parent.Token) && !slices.Contains(parent.GetEffects(), effect) {
			return "the effect " + effect
		}
	}
	for _, entity := range t.GetEntities() {
		if !decide.GrantCovers(parent.GetEntities(), entity) {
			return entity
		}
	}
	switch {
	case parent.GetTask() != "" && t.GetTask() != parent.GetTask():
		return "the task " + t.GetTask()
	case !mayActFor(parent.Token, t.GetPrincipal(), in):
		return "the principal " + t.GetPrincipal()
	case t.GetDryRun() && !mayDryRun(parent.Token):
		return "dry runs"
	case t.GetOptions() && !isAdmin(parent.Token) && !parent.GetOptions():
		return "options"
	}
	return ""
}

// NeedsApproval returns the proposal to write in place of an entry, or nil if one admin may write the entry alone.
// If the tenant requires approval, it takes two people to observe an action, to grant a role that can approve or confirm, or to
// trust a provider, whose keys could vouch for an approver. A change that only takes rights away never needs approval.
func (s *State) NeedsApproval(e *storedv1.Entry) *storedv1.Loosening {
	s.mu.RLock()
	defer s.mu.RUnlock()
	l := &storedv1.Loosening{}
	switch t := e.GetToken(); {
	case !s.approvalRequired:
		return nil
	case t != nil && (canApprove(t) || slices.Contains(t.GetRoles(), Confirmer) || !isAgent(t) && s.isAgentGroup[matchOf(t)]):
		l.Kind = &storedv1.Loosening_Token{Token: t}
	case e.GetIssuer().GetJwksUrl() != "":
		l.Kind = &storedv1.Loosening_Issuer{Issuer: e.GetIssuer()}
	case e.GetMode().GetObserve():
		l.Kind = &storedv1.Loosening_Mode{Mode: e.GetMode()}
	default:
		return nil
	}
	l.Replaces = s.replacedBy(l)
	return l
}

// replacedBy returns the revision of the grant or the provider that a change would replace, or zero.
func (s *State) replacedBy(l *storedv1.Loosening) uint64 {
	if l.GetToken() != nil {
		return s.byName[l.GetToken().GetName()]
	}
	return s.issuers[l.GetIssuer().GetIssuer()]
}

// CheckProposed says why a change that was proposed can no longer be made.
func (s *State) CheckProposed(l *storedv1.Loosening, in *schema.Schema, now value.Instant) error {
	s.mu.RLock()
	replaces := s.replacedBy(l)
	s.mu.RUnlock()
	switch t := l.GetToken(); {
	case replaces != l.GetReplaces():
		return errors.New("the grant or the provider of that name has changed since it was made")
	case t == nil:
		return nil
	case value.InstantOr(t.Expires, value.Forever) <= now:
		return errors.New("its grant would have run out by now")
	default:
		return s.CheckGrant(proto.CloneOf(t), in, now)
	}
}

// CountApprovers returns how many grants in force can approve a proposal. A grant to a provider's group counts as two.
func (s *State) CountApprovers(now value.Instant) (n int) {
	for _, e := range s.InForce(now) {
		switch t := e.GetToken(); {
		case !isAdmin(t) && !slices.Contains(t.GetRoles(), Author):
		case IsShared(t):
			n += 2
		default:
			n++
		}
	}
	return n
}
