package access

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/precept-graph/precept/graph/schema"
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
// Only a provider knows its people's groups, so they have the rights of their newest session.
func (s *State) identityOfPerson(name string, now value.Instant) (*Identity, error) {
	grant := s.IdentityByName(name, now)
	switch {
	case grant == nil && !strings.Contains(name, "|"), grant != nil && (grant.GetSlackUser() != "" || IsShared(grant.Token)):
		return nil, fmt.Errorf("%s has no grant in force; ask an admin", name)
	case grant != nil && grant.GetOidc() == nil:
		return grant, nil
	}
	sessions := s.SessionsOf(name, now)
	if len(sessions) == 0 {
		return nil, errors.New("your rights come from your provider, and you are not signed in; sign in to the console first, and then answer again")
	}
	return identityOfSession(sessions[len(sessions)-1]), nil
}

// maxShownName is the most characters of a person's name that are shown.
const maxShownName = 60

// displayName returns how to show the holder of some claims, such as "Dana Wu (dana@example.com)", or "" if they have no name.
// People choose their own names, so the brackets have what they cannot choose: a verified address, or else a digest of their id.
func (c claims) displayName(id string) string {
	email := c.text("email")
	mailbox, _, _ := strings.Cut(email, "@")
	name := cmp.Or(plainName(c.text("name")), plainName(c.text("given_name")+" "+c.text("family_name")),
		plainName(c.text("preferred_username")), plainName(mailbox))
	switch {
	case name == "":
		return ""
	case c.verified("email") && (c["email_verified"] != nil || c["xms_edov"] != nil) && plainAddress.MatchString(email):
		return name + " (" + email + ")"
	}
	return fmt.Sprintf("%s (#%x)", name, Hash(id)[:5])
}

var plainAddress = regexp.MustCompile(`^[\w.+'-]{1,64}@[\w.-]{1,190}$`)

// plainName keeps only the letters, digits and marks of a name, so that it cannot imitate the brackets that follow it.
func plainName(name string) string {
	words := strings.FieldsFunc(schema.Visible(name), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune(".'’-_", r)
	})
	runes := []rune(strings.Join(words, " "))
	return strings.TrimSpace(string(runes[:min(len(runes), maxShownName)]))
}
