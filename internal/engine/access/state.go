package access

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// A State holds one tenant's grants, sessions, providers, kill switches, modes and webhooks. It is safe for concurrent use.
type State struct {
	mu       sync.RWMutex
	epoch    uint64 // counts the changes of kill switches and modes
	followed uint64 // the last revision that it has applied

	inForce   map[uint64]*record.Entry // grants and providers, by revision
	byHash    map[string]uint64        // the revision of each token's grant
	byName    map[string]uint64        // the revision of each grant that is not a task credential
	issuers   map[string]uint64        // the revision of each provider
	taskBytes map[string]int           // about how much memory each agent's task credentials take
	pruneAt   int                      // the size of inForce at which to prune it

	sessions      map[uint64]*record.Entry // by revision
	sessionByHash map[string]uint64

	// What must be remembered of grants that have ended.
	endedTokens  map[string]bool     // the hashes of the tokens that were revoked or replaced
	hadOwnGrant  map[string]bool     // the providers' subjects that have ever had a grant of their own
	isAgentGroup map[claimMatch]bool // whether the last grant to each of a provider's groups was an agent's
	heldSince    map[string]uint64   // for each name, the grant since which it has had one without a break
	// The entries by which an admin ended a person's sessions, by that person.
	sessionRevocations map[string][]*record.Entry
	// The revision that last ended all the sessions of a person or, under "issuer|", of all who have rights by that provider's groups.
	sessionsEndedAt map[string]uint64

	webhooks         map[string]*record.Entry
	lastStops        map[switchKey]*record.Entry
	stopped          map[switchKey]bool
	observed         map[string]*record.Entry // by action
	restoreRevision  uint64                   // of the stop that the last restore wrote
	approvalRequired bool
}

// NewState returns the state of an empty log.
func NewState() *State {
	return &State{
		inForce: map[uint64]*record.Entry{}, byHash: map[string]uint64{}, byName: map[string]uint64{}, issuers: map[string]uint64{},
		taskBytes: map[string]int{}, endedTokens: map[string]bool{}, hadOwnGrant: map[string]bool{}, isAgentGroup: map[claimMatch]bool{},
		sessions: map[uint64]*record.Entry{}, sessionByHash: map[string]uint64{}, sessionRevocations: map[string][]*record.Entry{},
		heldSince: map[string]uint64{}, webhooks: map[string]*record.Entry{}, observed: map[string]*record.Entry{},
		lastStops: map[switchKey]*record.Entry{}, stopped: map[switchKey]bool{}, sessionsEndedAt: map[string]uint64{},
	}
}

// Follow applies an entry of the log.
func (s *State) Follow(e *record.Entry) {
	if e.GetDecision() != nil || e.GetSettlement() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followed = max(s.followed, e.GetRevision())
	switch issuer, hook := e.GetIssuer(), e.GetWebhook(); {
	case e.GetToken() != nil:
		s.followGrant(e)
	case e.GetSession() != nil:
		s.followSession(e)
	case e.GetRevocation() != nil:
		s.end(e.GetRevocation().GetGrant())
		s.followEndOfSessions(e)
	case issuer != nil:
		s.end(s.issuers[issuer.GetIssuer()])
		if issuer.GetJwksUrl() != "" {
			s.inForce[e.GetRevision()] = e
			s.issuers[issuer.GetIssuer()] = e.GetRevision()
		}
	case hook != nil && hook.GetUrl() == "":
		delete(s.webhooks, hook.GetName())
	case hook != nil:
		s.webhooks[hook.GetName()] = e
	case e.GetSwitch() != nil:
		s.followSwitch(e)
	case e.GetMode() != nil:
		s.followMode(e)
	case e.GetProposal() != nil && e.GetProposal().Required != nil:
		s.approvalRequired = e.GetProposal().GetRequired()
	}
}

func (s *State) followGrant(e *record.Entry) {
	token := e.GetToken()
	if token.GetTask() == "" {
		if s.identity(s.byName[token.GetName()], value.Instant(e.GetTime())) == nil {
			s.heldSince[token.GetName()] = e.GetRevision()
		}
		s.end(s.byName[token.GetName()])
		s.byName[token.GetName()] = e.GetRevision()
	} else {
		s.taskBytes[token.GetName()] += bytesInMemory(token)
	}
	s.inForce[e.GetRevision()] = e
	if len(token.GetHash()) > 0 {
		s.byHash[string(token.GetHash())] = e.GetRevision()
	}
	if match := token.GetOidc(); match.GetClaim() == subjectClaim {
		s.hadOwnGrant[oidcName(match.GetIssuer(), match.GetValue())] = true
		s.endSessionsOf(oidcName(match.GetIssuer(), match.GetValue()), e)
	} else if match != nil {
		s.isAgentGroup[matchOf(token)] = isAgent(token)
		if isAgent(token) { // a session keeps no claims, so any of that provider's may be an agent's now
			s.sessionsEndedAt[oidcName(match.GetIssuer(), "")] = e.GetRevision()
			s.endSessions(func(session *record.Entry) bool {
				return strings.HasPrefix(session.GetActor(), oidcName(match.GetIssuer(), ""))
			})
		}
	}
	if len(s.inForce) >= s.pruneAt {
		s.prune(value.Instant(e.GetTime()))
	}
}

func (s *State) end(revision uint64) {
	e := s.inForce[revision]
	if e == nil {
		return
	}
	delete(s.inForce, revision)
	delete(s.byHash, string(e.GetToken().GetHash()))
	switch t := e.GetToken(); {
	case t == nil:
		delete(s.issuers, e.GetIssuer().GetIssuer())
	case t.GetTask() == "":
		delete(s.byName, t.GetName())
		s.endedTokens[string(t.GetHash())] = true
	default:
		s.taskBytes[t.GetName()] -= bytesInMemory(t)
	}
}

func bytesInMemory(t *storedv1.Token) int { return 500 + 16*len(t.GetEntities()) + proto.Size(t) }

// HasRoomForTask reports whether an agent may have one more task credential. Every replica keeps them all in memory.
func (s *State) HasRoomForTask(agent string, now value.Instant) bool {
	const maxBytes = 32 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taskBytes[agent] >= maxBytes {
		s.prune(now)
	}
	return s.taskBytes[agent] < maxBytes
}

// prune forgets the task credentials that have ended. It is due again once their number has doubled.
func (s *State) prune(now value.Instant) {
	for revision, e := range s.inForce {
		if e.GetToken().GetTask() != "" && s.identity(revision, now) == nil {
			s.end(revision)
		}
	}
	s.pruneAt = 2*len(s.inForce) + 64
}

// Epoch returns a number that changes whenever a kill switch or the mode of an action does.
func (s *State) Epoch() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.epoch
}

// Hash returns what the log holds of a bearer token.
func Hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// IdentityByToken returns whom a token identifies, or nil.
func (s *State) IdentityByToken(token string, now value.Instant) *Identity {
	if hash := sessionHashOf(token); hash != nil {
		return s.identityBySessionHash(hash, now)
	}
	hash := Hash(token)
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.identity(s.byHash[string(hash)], now)
}

// HasEnded reports whether a token was that of a grant which has been revoked or replaced.
func (s *State) HasEnded(token string) bool {
	hash := Hash(token)
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.endedTokens[string(hash)] && s.byHash[string(hash)] == 0
}

// IdentityByName returns the grant that has a name, or nil.
func (s *State) IdentityByName(name string, now value.Instant) *Identity {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.identity(s.byName[name], now)
}

// Grant returns the entry of a grant or a task credential that is in force, or nil.
func (s *State) Grant(id uint64, now value.Instant) *record.Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.identity(id, now) == nil {
		return nil
	}
	return s.inForce[id]
}

func (s *State) identity(revision uint64, now value.Instant) *Identity {
	e := s.inForce[revision]
	if e == nil || e.GetToken() == nil {
		return nil
	}
	id := &Identity{Token: e.GetToken(), Grants: append([]uint64{revision}, e.GetToken().GetParents()...)}
	if !s.allInForce(id.Grants, now) {
		return nil
	}
	return id
}

// AllInForce reports whether some grants are all in force.
func (s *State) AllInForce(grants []uint64, now value.Instant) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.allInForce(grants, now)
}

func (s *State) allInForce(grants []uint64, now value.Instant) bool {
	return !slices.ContainsFunc(grants, func(revision uint64) bool {
		e := s.inForce[revision]
		if e == nil {
			return s.sessions[revision] == nil || hasRunOut(s.sessions[revision], now)
		}
		return e.GetToken() != nil && value.InstantOr(e.GetToken().Expires, value.Forever) <= now
	})
}

// CheckInForce returns [ErrRevoked] for an identity that has ended.
func (s *State) CheckInForce(id *Identity, now value.Instant) error {
	if id.ExpiresAt() <= now || !s.AllInForce(id.restsOn(), now) || s.areClaimsOvertaken(id) {
		return ErrRevoked
	}
	return nil
}

// InForce returns the entries of the grants, task credentials, providers and stops that are in force, oldest first.
func (s *State) InForce(now value.Instant) (all []*record.Entry) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for revision, e := range s.inForce {
		if e.GetToken() == nil || s.identity(revision, now) != nil {
			all = append(all, e)
		}
	}
	for key, e := range s.lastStops {
		if s.stopped[key] {
			all = append(all, e)
		}
	}
	slices.SortFunc(all, oldestFirst)
	return all
}

// Webhooks returns the entries of the webhooks, oldest first.
func (s *State) Webhooks() []*record.Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.webhooks), oldestFirst)
}

func oldestFirst(a, b *record.Entry) int { return cmp.Compare(a.GetRevision(), b.GetRevision()) }
