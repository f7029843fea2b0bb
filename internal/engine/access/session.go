package access

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	// SessionTTL is the most that a session lasts.
	SessionTTL = 8 * time.Hour
	// maxSessions limits one person's sessions, since every replica keeps them in memory.
	maxSessions = 200

	// A session's token is CODE.VERIFIER, and the log has a hash of the code and the verifier's challenge, as in PKCE.
	// So a code can go to a terminal by way of a browser, and is of no use to whoever sees it there.
	sessionPrefix = "precept_session_"
)

var challengePattern = regexp.MustCompile(`^[\w-]{43}$`)

// RolesWithSessions lists the roles that may have a session: all but the agent's.
func RolesWithSessions() []string {
	return slices.DeleteFunc(Roles(), func(role string) bool { return role == Agent })
}

// CheckChallenge refuses a text that is not the S256 challenge of a verifier.
func CheckChallenge(challenge string) error {
	if !challengePattern.MatchString(challenge) {
		return input.Errorf("challenge: give the 43 characters of an S256 challenge; if you copied a link, copy all of it")
	}
	return nil
}

func sessionHash(code, challenge string) []byte { return Hash(code + "." + challenge) }

// sessionHashOf returns what the log holds of a session's token, or nil for any other token.
func sessionHashOf(token string) []byte {
	if !strings.HasPrefix(token, sessionPrefix) {
		return nil
	}
	code, verifier, found := strings.Cut(token, ".")
	if !found {
		return nil
	}
	return sessionHash(code, oauth2.S256ChallengeFromVerifier(verifier))
}

// NewSession returns a session for a person, with its token. With a terminal's challenge, the token lacks that terminal's verifier.
func (s *State) NewSession(id *Identity, challenge string, now value.Instant) (_ *storedv1.Session, token string, _ error) {
	switch {
	case isAgent(id.Token):
		return nil, "", fmt.Errorf("%w: %s is an agent, and a session is for a person", ErrForbidden, id.GetName())
	case id.Session != 0:
		return nil, "", fmt.Errorf("%w: a session cannot start another; sign in again", ErrForbidden)
	case len(s.SessionsOf(id.GetName(), now)) >= maxSessions:
		return nil, "", fmt.Errorf("%w: %s has %d sessions; sign out of some, or have an admin revoke them", ErrForbidden, id.GetName(), maxSessions)
	}
	session := &storedv1.Session{
		Subject: id.subject, Profile: record.EncodeProfile(id.shownAs, id.logins), ForTerminal: challenge != "",
		Rights: &storedv1.Token{
			Name: id.GetName(), Roles: id.GetRoles(), Groups: id.GetGroups(), Sources: id.GetSources(), Principal: id.GetPrincipal(),
			Parents: id.Grants, Expires: min(id.ExpiresAt(), now.Add(SessionTTL)).Stored(),
		},
	}
	if id.PrincipalErr != nil {
		session.WhyNoPrincipal = id.PrincipalErr.Error()
	}
	token = sessionPrefix + rand.Text()
	if session.GetForTerminal() {
		session.Hash = sessionHash(token, challenge)
		return session, token, CheckChallenge(challenge)
	}
	token += "." + rand.Text()
	session.Hash = sessionHashOf(token)
	return session, token, nil
}

// NonceKey returns the key under which the identity's ID token is marked as used, or "" if it came with none.
func (id *Identity) NonceKey() string {
	if id.nonce == "" {
		return ""
	}
	return record.NonceKey(id.subject, id.nonce)
}

func (s *State) followSession(e *record.Entry) {
	s.endSessions(func(other *record.Entry) bool { return hasRunOut(other, value.Instant(e.GetTime())) })
	if _, _, ok := record.ProfileOf(e); ok { // without their logins, a person could approve their own request
		s.sessions[e.GetRevision()] = e
		s.sessionByHash[string(e.GetSession().GetHash())] = e.GetRevision()
	}
}

// followEndOfSessions applies a revocation, which may be of a grant and so end none.
func (s *State) followEndOfSessions(e *record.Entry) {
	r := e.GetRevocation()
	if r.GetPerson() != "" {
		s.sessionRevocations[r.GetPerson()] = append(s.sessionRevocations[r.GetPerson()], e)
	}
	if r.GetGrant() == 0 {
		s.endSessionsOf(r.GetPerson(), e)
	} else if session := s.sessions[r.GetGrant()]; session != nil {
		s.endSession(session)
	}
}

func (s *State) endSession(e *record.Entry) {
	delete(s.sessions, e.GetRevision())
	delete(s.sessionByHash, string(e.GetSession().GetHash()))
}

func (s *State) endSessions(ends func(*record.Entry) bool) {
	for _, e := range s.sessions {
		if ends(e) {
			s.endSession(e)
		}
	}
}

func (s *State) endSessionsOf(person string, cause *record.Entry) {
	s.sessionsEndedAt[person] = cause.GetRevision()
	s.endSessions(func(session *record.Entry) bool { return isSessionOf(session, person) })
}

func (s *State) lastFollowed() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.followed
}

// areClaimsOvertaken reports whether someone's sessions have been ended since their provider's token was read.
// The call that came with it must end too, or it could start a session, or give an approval, with the rights that were taken away.
func (s *State) areClaimsOvertaken(id *Identity) bool {
	if id.claimsReadAt == 0 {
		return false
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	endedAt := max(s.sessionsEndedAt[id.subject], s.sessionsEndedAt[id.GetName()])
	if issuer, _, isByGroups := strings.Cut(id.GetName(), "|"); isByGroups && !isAgent(id.Token) {
		endedAt = max(endedAt, s.sessionsEndedAt[oidcName(issuer, "")])
	}
	return endedAt > id.claimsReadAt
}

func hasRunOut(session *record.Entry, now value.Instant) bool {
	return value.Instant(session.GetSession().GetRights().GetExpires()) <= now
}

// isSessionOf takes a grant's name, or an "issuer|subject".
func isSessionOf(session *record.Entry, person string) bool {
	return person != "" && (session.GetActor() == person || session.GetSession().GetSubject() == person)
}

// Session returns the entry of a session that is in force, or nil.
func (s *State) Session(id uint64, now value.Instant) *record.Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.session(id, now)
}

func (s *State) session(id uint64, now value.Instant) *record.Entry {
	e := s.sessions[id]
	if e == nil || hasRunOut(e, now) || !s.allInForce(e.GetSession().GetRights().GetParents(), now) {
		return nil
	}
	return e
}

// Sessions returns the entries of the sessions that are in force, oldest first.
func (s *State) Sessions(now value.Instant) (all []*record.Entry) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for id := range s.sessions {
		if e := s.session(id, now); e != nil {
			all = append(all, e)
		}
	}
	slices.SortFunc(all, oldestFirst)
	return all
}

// SessionsOf is [State.Sessions] for one person, by their grant's name or their "issuer|subject".
func (s *State) SessionsOf(person string, now value.Instant) []*record.Entry {
	return slices.DeleteFunc(s.Sessions(now), func(e *record.Entry) bool { return !isSessionOf(e, person) })
}

func (s *State) identityBySessionHash(hash []byte, now value.Instant) *Identity {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if e := s.session(s.sessionByHash[string(hash)], now); e != nil {
		return identityOfSession(e)
	}
	return nil
}

func identityOfSession(e *record.Entry) *Identity {
	session := e.GetSession()
	id := &Identity{Token: session.GetRights(), Grants: session.GetRights().GetParents(), Session: e.GetRevision(), subject: session.GetSubject()}
	_, id.logins, _ = record.ProfileOf(e)
	if session.GetWhyNoPrincipal() != "" {
		id.PrincipalErr = errors.New(session.GetWhyNoPrincipal())
	}
	return id
}

// CheckPerson refuses a name that is neither that of one holder's grant, nor the "issuer|subject" of a trusted provider.
func (s *State) CheckPerson(name string, now value.Instant) error {
	issuer, subject, _ := strings.Cut(name, "|")
	switch grant := s.IdentityByName(name, now); {
	case grant != nil && IsShared(grant.Token):
		return input.Errorf("name: %s is a group's grant; revoke the grant itself, or name one person", name)
	case grant == nil && (s.Issuer(issuer) == nil || schema.CheckID(subject) != nil):
		return input.Errorf("name: %s is neither a grant nor the ISSUER|SUB of a trusted provider; precept access lists who is signed in", input.Quote(name))
	}
	return nil
}

// StillCounts reports whether an approval or a proposal still has its author's rights behind it. It has not if one of their
// grants has ended, or if an admin has since revoked all their sessions, or one that had begun by then. Signing out changes nothing.
func (s *State) StillCounts(e *record.Entry, now value.Instant) bool {
	grants, names := e.GetVote().GetGrants(), e.GetVote().GetAliases()
	if p := e.GetProposal(); p != nil {
		grants, names = p.GetGrants(), p.GetAliases()
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	voids := func(r *record.Entry) bool {
		return r.GetRevocation().GetGrant() < e.GetRevision() && e.GetRevision() < r.GetRevision()
	}
	isRevoked := func(person string) bool { return slices.ContainsFunc(s.sessionRevocations[person], voids) }
	return s.allInForce(grants, now) && !isRevoked(e.GetActor()) && !slices.ContainsFunc(names, isRevoked)
}

// isIssuedBeforeRevocation reports whether a provider's token may date from before an admin revoked all its holder's sessions, under either name.
func (s *State) isIssuedBeforeRevocation(id *Identity, c claims) bool {
	issued, _ := c["iat"].(float64) // one with no date counts as old
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.ContainsFunc(slices.Concat(s.sessionRevocations[id.subject], s.sessionRevocations[id.GetName()]), func(r *record.Entry) bool {
		return r.GetRevocation().GetGrant() == 0 && issued < float64(value.Instant(r.GetTime()).Time().Unix())
	})
}
