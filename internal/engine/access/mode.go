package access

import (
	"maps"
	"slices"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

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
