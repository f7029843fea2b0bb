package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A switchKey names what one kill switch stops, such as {"agent", "refund-bot"}.
type switchKey struct{ kind, target string }

// The kinds of kill switch.
const (
	ByTenant = record.TenantSwitch
	ByAgent  = "agent"
	ByTask   = "task"
	ByAction = "action"
)

// StopReason returns the refusal by a kill switch that stops a caller's action, or nil. If since is above zero,
// a stop that came after that revision counts too, even if it has been lifted.
func (s *State) StopReason(c *storedv1.Caller, action string, since uint64) *storedv1.Reason {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.lastStops) == 0 {
		return nil
	}
	keys := []switchKey{{ByTenant, ""}, {ByAgent, c.GetAgent()}, {ByTask, c.GetTask()}, {ByAction, action}}
	for _, revision := range c.GetGrants() { // stopping a grant to a provider's group stops its members
		if grant := s.inForce[revision]; grant != nil && IsShared(grant.GetToken()) {
			keys = append(keys, switchKey{ByAgent, grant.GetToken().GetName()})
		}
	}
	for _, key := range keys {
		switch e := s.lastStops[key]; {
		case e == nil:
		case e == s.restoreStop():
			return Refusal(storedv1.Code_CODE_STOPPED, "The tenant was stopped at revision %d. %s", e.GetRevision(), e.GetSwitch().GetReason())
		case s.stopped[key] || since > 0 && e.GetRevision() > since:
			return Refusal(storedv1.Code_CODE_STOPPED, "The %s was stopped at revision %d.", key.kind, e.GetRevision())
		}
	}
	return nil
}

// followSwitch applies a stop or a resume. A later stop of the tenant does not replace the one that a restore wrote.
func (s *State) followSwitch(e *record.Entry) {
	sw := e.GetSwitch()
	key := switchKey{sw.GetKind(), sw.GetTarget()}
	if sw.GetStop() && (sw.GetRestored() || key.kind != ByTenant || s.restoreStop() == nil) {
		s.lastStops[key] = e
	}
	s.stopped[key] = sw.GetStop()
	s.epoch++
	if !sw.GetRestored() {
		return
	}
	s.restoreRevision = e.GetRevision()
	// People sign out, and agents revoke their own task credentials, so no operator could know which to revoke again.
	s.endSessions(func(*record.Entry) bool { return true })
	for revision, grant := range s.inForce {
		if grant.GetToken().GetTask() != "" {
			s.end(revision)
		}
	}
}

// CheckSwitch checks a kill switch. A misspelt one would stop nothing, and nobody would notice.
// A task may be stopped ahead of its first credential.
func (s *State) CheckSwitch(sw *storedv1.Switch, in *schema.Schema) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch {
	case !sw.GetStop() && !s.stopped[switchKey{sw.GetKind(), sw.GetTarget()}]:
		return input.Errorf("the %s is not stopped; see which are with precept access", strings.TrimSpace(sw.GetKind()+" "+sw.GetTarget()))
	case !sw.GetStop(), sw.GetKind() == ByTenant && sw.GetTarget() == "":
		return nil
	case sw.GetKind() == ByTenant:
		return input.Errorf("target: the token picks the tenant; leave it out")
	case sw.GetKind() == ByAgent:
		return s.checkAgent(sw.GetTarget())
	case sw.GetKind() == ByAction:
		return checkKnown("target", "action", []string{sw.GetTarget()}, slices.Collect(maps.Keys(in.Actions)))
	case sw.GetKind() == ByTask:
		return checkLabel("target", sw.GetTarget())
	}
	return checkKnown("kind", "kind of switch", []string{sw.GetKind()}, []string{ByAgent, ByTask, ByAction, ByTenant})
}

// checkAgent refuses the name of someone who makes no requests, since a stop blocks only requests.
func (s *State) checkAgent(name string) error {
	agents := []string{Admin}
	issuer, _, _ := strings.Cut(name, "|")
	for agent, revision := range s.byName {
		t := s.inForce[revision].GetToken()
		if !isAgent(t) && !isAdmin(t) {
			continue
		} else if s.isOidcName(name) && IsShared(t) && t.GetOidc().GetIssuer() == issuer {
			return nil
		}
		agents = append(agents, agent)
	}
	switch grant := s.inForce[s.byName[name]]; {
	case slices.Contains(agents, name):
		return nil
	case grant != nil:
		return input.Errorf("target: %s is no agent, and a stop would leave them the role %s; end their grant with precept revoke %[1]s", name, strings.Join(grant.GetToken().GetRoles(), " and "))
	case s.isOidcName(name):
		return input.Errorf("target: no group of that provider's is an agent, and a stop holds back only an agent's requests; end a grant with precept revoke")
	}
	return input.Errorf("target: there is no agent %s%s", input.Quote(name), cmp.Or(input.Hint(name, agents), "; precept access lists them"))
}

func (s *State) followMode(e *record.Entry) {
	s.epoch++
	for _, action := range e.GetMode().GetActions() {
		delete(s.observed, action)
		if e.GetMode().GetObserve() {
			s.observed[action] = e
		}
	}
}

// Observes reports whether an action is being observed.
func (s *State) Observes(action string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.observed[action] != nil
}

// Observed returns the actions that are being observed, each with the entry that says so.
func (s *State) Observed() map[string]*record.Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return maps.Clone(s.observed)
}

// CheckMode refuses a mode for no action, or for one that the schema lacks.
func CheckMode(m *storedv1.Mode, in *schema.Schema) error {
	if len(m.GetActions()) == 0 {
		return input.Errorf("actions: name at least one")
	}
	return checkKnown("actions", "action", m.GetActions(), slices.Collect(maps.Keys(in.Actions)))
}

// BeforeRestore reports whether the entry at a revision came from a backup. What followed it after the backup is not known.
func (s *State) BeforeRestore(revision uint64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return revision < s.restoreRevision
}

// RestoreStop returns the stop that a restore wrote, or nil if there is none or the tenant has been resumed.
func (s *State) RestoreStop() *record.Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.restoreStop()
}

func (s *State) restoreStop() *record.Entry {
	key := switchKey{ByTenant, ""}
	if e := s.lastStops[key]; s.stopped[key] && e.GetSwitch().GetRestored() {
		return e
	}
	return nil
}

// CheckRestored refuses a credential that came from a backup, until the tenant is resumed, since it may have been
// revoked after the backup. The token named admin is let through: whoever starts the server can replace that one.
func (s *State) CheckRestored(id *Identity) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	stop := s.restoreStop()
	if stop == nil || len(id.Grants) == 0 || slices.Min(id.Grants) > s.restoreRevision || slices.Equal(id.Grants, []uint64{s.byName[Admin]}) {
		return nil
	}
	return fmt.Errorf("%w: the tenant is stopped, and takes no token from its backup but the one named admin, which PRECEPT_ADMIN_TOKEN sets at a start. %s",
		ErrForbidden, stop.GetSwitch().GetReason())
}

// HasAdmin reports whether anyone can act as an admin.
func (s *State) HasAdmin(now value.Instant) bool {
	return slices.ContainsFunc(s.InForce(now), func(e *record.Entry) bool {
		return isAdmin(e.GetToken()) && s.CheckRestored(&Identity{Grants: []uint64{e.GetRevision()}}) == nil
	})
}
