package access

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

var slackUserPattern = regexp.MustCompile(`^[UW][A-Z0-9]{2,30}$`)

// checkSlackUser checks a grant that enrols a Slack user. It must say who they are, or they would count a second time in the console.
func (s *State) checkSlackUser(t *storedv1.Token, now value.Instant) error {
	user, person := t.GetSlackUser(), t.GetSameAs()
	switch other := s.enrolment(user, now); {
	case user == "" && person == "":
		return nil
	case !slackUserPattern.MatchString(user):
		return input.Errorf(`slack_user: give a Slack member ID, such as U024BE7LH; it is under "Copy member ID" in their profile`)
	case !slices.Equal(t.GetRoles(), []string{Reviewer}) || t.GetOidc() != nil:
		return input.Errorf("roles: a Slack user can only answer cases; give the role reviewer, and no other role or provider")
	case other != nil && other.GetName() != t.GetName():
		return input.Errorf("slack_user: %s is already enrolled, as %s; revoke that first", user, other.GetName())
	case person == "" && t.GetPrincipal() == "":
		return input.Errorf("same_as: say who this is, so that they count once: the name of their grant, or their ISSUER|SUB; or give their principal")
	case person == "":
		return nil
	case len(t.GetGroups()) > 0 || t.GetPrincipal() != "":
		return input.Errorf("same_as: the groups and the principal are those of %s; leave them out", input.Quote(person))
	case person == t.GetName() || !s.isPerson(person, now):
		return input.Errorf("same_as: %s is neither another grant of one reviewer, nor the ISSUER|SUB of a trusted provider", input.Quote(person))
	}
	return nil
}

// enrolment returns the grant that enrols a Slack user, or nil. Two proposals may both have been approved, and then the newer counts.
func (s *State) enrolment(user string, now value.Instant) (found *Identity) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, revision := range s.byName {
		if id := s.identity(revision, now); id != nil && user != "" && id.GetSlackUser() == user && (found == nil || revision > found.Grants[0]) {
			found = id
		}
	}
	return found
}

// isGrantedAnew reports whether a name's grant has ended since a revision, and another has been given that name.
func (s *State) isGrantedAnew(name string, since uint64) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.heldSince[name] > since
}

// IdentityBySlackUser returns the reviewer whom a Slack user is. Its error wraps [ErrForbidden], and is for that user to read.
func (s *State) IdentityBySlackUser(user string, now value.Instant) (*Identity, error) {
	enrolment := s.enrolment(user, now)
	if enrolment == nil {
		return nil, fmt.Errorf("%w: the Slack user %s is not enrolled; ask an admin to enrol you, or answer in the console", ErrForbidden, input.Quote(user))
	} else if enrolment.GetSameAs() == "" {
		return enrolment, nil
	} else if s.isGrantedAnew(enrolment.GetSameAs(), enrolment.Grants[0]) {
		return nil, fmt.Errorf("%w: the grant of %s that you were enrolled with has ended, and that name may now be someone else's; ask an admin to enrol you again",
			ErrForbidden, enrolment.GetSameAs())
	}
	person, err := s.identityOfPerson(enrolment.GetSameAs(), now)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrForbidden, err)
	} else if !person.Is(Reviewer) {
		return nil, fmt.Errorf("%w: %s is no longer a reviewer; ask an admin", ErrForbidden, person.GetName())
	}
	reviewer := *person
	reviewer.Token = &storedv1.Token{
		Name: person.GetName(), Roles: []string{Reviewer}, Groups: person.GetGroups(), Principal: person.GetPrincipal(),
		Expires: min(person.ExpiresAt(), enrolment.ExpiresAt()).Stored(),
	}
	reviewer.Grants = slices.Concat(person.Grants, enrolment.Grants)
	return &reviewer, nil
}
