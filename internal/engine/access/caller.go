package access

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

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
	c := &storedv1.Caller{Agent: id.GetName(), Task: id.GetTask(), Grants: id.Grants, Entities: id.GetEntities()}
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

func mayActFor(t *storedv1.Token, principal string, in *schema.Schema) bool {
	if mayActForAnyone(t) || principal == t.GetPrincipal() {
		return true
	}
	ref, err := in.ParseRef(principal, in.Principal)
	return err == nil && ref == value.Ref(t.GetPrincipal())
}
