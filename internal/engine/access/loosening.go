package access

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// NeedsApproval returns the proposal to write in place of an entry, or nil if one admin may write the entry alone.
// If the tenant requires approval, it takes two people to observe an action, to grant a role that can approve, or to
// trust a provider, whose keys could vouch for an approver. A change that only takes rights away never needs approval.
func (s *State) NeedsApproval(e *storedv1.Entry) *storedv1.Loosening {
	s.mu.RLock()
	defer s.mu.RUnlock()
	l := &storedv1.Loosening{}
	switch t := e.GetToken(); {
	case !s.approvalRequired:
		return nil
	case t != nil && (canApprove(t) || !isAgent(t) && s.isAgentGroup[matchOf(t)]):
		l.Kind = &storedv1.Loosening_Token{Token: t}
	case e.GetIssuer().GetJwksUrl() != "":
		l.Kind = &storedv1.Loosening_Issuer{Issuer: e.GetIssuer()}
	case e.GetMode().GetObserve():
		l.Kind = &storedv1.Loosening_Mode{Mode: e.GetMode()}
	default:
		return nil
	}
	l.Replaces = s.replacedBy(l)
	return l
}

// replacedBy returns the revision of the grant or the provider that a change would replace, or zero.
func (s *State) replacedBy(l *storedv1.Loosening) uint64 {
	if l.GetToken() != nil {
		return s.byName[l.GetToken().GetName()]
	}
	return s.issuers[l.GetIssuer().GetIssuer()]
}

// CheckProposed says why a change that was proposed can no longer be made.
func (s *State) CheckProposed(l *storedv1.Loosening, in *schema.Schema, now value.Instant) error {
	s.mu.RLock()
	replaces := s.replacedBy(l)
	s.mu.RUnlock()
	switch t := l.GetToken(); {
	case replaces != l.GetReplaces():
		return errors.New("the grant or the provider of that name has changed since it was made")
	case t == nil:
		return nil
	case value.InstantOr(t.Expires, value.Forever) <= now:
		return errors.New("its grant would have run out by now")
	default:
		return s.CheckGrant(proto.CloneOf(t), in)
	}
}

// CountApprovers returns how many grants in force can approve a proposal. A grant to a provider's group counts as two.
func (s *State) CountApprovers(now value.Instant) (n int) {
	for _, e := range s.InForce(now) {
		switch t := e.GetToken(); {
		case !isAdmin(t) && !slices.Contains(t.GetRoles(), Author):
		case IsShared(t):
			n += 2
		default:
			n++
		}
	}
	return n
}
