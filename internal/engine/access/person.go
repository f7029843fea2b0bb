package access

import (
	"fmt"

	"github.com/precept-graph/precept/graph/value"
)

// isPerson reports whether a name is that of one reviewer's grant, or the "issuer|subject" of someone at a trusted provider.
func (s *State) isPerson(name string, now value.Instant) bool {
	if grant := s.IdentityByName(name, now); grant != nil {
		return grant.Is(Reviewer) && !IsShared(grant.Token) && grant.GetSlackUser() == ""
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.isOidcName(name)
}

// identityOfPerson returns the rights that a person has now, for a call that comes with none of their own credentials.
func (s *State) identityOfPerson(name string, now value.Instant) (*Identity, error) {
	if grant := s.IdentityByName(name, now); grant != nil && grant.GetOidc() == nil && grant.GetSlackUser() == "" {
		return grant, nil
	}
	return nil, fmt.Errorf("%s has no grant in force; ask an admin", name)
}
