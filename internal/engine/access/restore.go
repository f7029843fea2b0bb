package access

import (
	"fmt"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
)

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
