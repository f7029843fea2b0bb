package access

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/engine/decide"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// maxParents bounds how often a task credential is delegated further.
const maxParents = 32

// TaskOf returns the task of a credential that is made from parent.
func TaskOf(parent *Identity, named string) string {
	return cmp.Or(named, parent.GetTask(), strings.ToLower(rand.Text()))
}

// Narrow fills in a task credential that is made from parent, and refuses it if it could do anything that parent cannot.
// The credential keeps the agent's name, so that the agent's caps still count it.
func Narrow(parent *Identity, t *storedv1.Token, in *schema.Schema) error {
	t.Name, t.Roles, t.Parents = parent.GetName(), []string{Agent}, parent.Grants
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
	}
	return ""
}
