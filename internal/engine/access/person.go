package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

// Aliases returns every name that a person is known by. Two credentials that share one belong to the same person.
func (id *Identity) Aliases() []string { return aliases(id.GetName(), id.GetPrincipal(), id.subject) }

func aliases(name, principal, subject string) []string {
	if !strings.Contains(name, "|") { // a provider's subjects may differ by case alone
		name = strings.ToLower(name)
	}
	all := []string{name}
	if principal != "" {
		_, principalID, _ := strings.Cut(principal, "/")
		all = append(all, "principal "+principal, strings.ToLower(principalID)) // the grant "ana" may be User/ana's too
	}
	if subject != "" {
		all = append(all, subject)
	}
	return union(all, nil)
}

// IsVoter reports whether a vote is this person's, under whichever of their credentials.
func (id *Identity) IsVoter(vote *storedv1.Entry) bool {
	return id.hasAlias(slices.Concat(aliases(vote.GetActor(), vote.GetVote().GetPrincipal(), ""), vote.GetVote().GetAliases()))
}

// IsRequester reports whether this person made a request, or is the principal that it was made for.
// Someone who has no principal is taken to be the one whose id is their name, or their name at their provider.
func (id *Identity) IsRequester(agent string, principal value.Ref) bool {
	if id.hasAlias(aliases(agent, "", "")) {
		return true
	} else if id.GetPrincipal() != "" {
		return strings.EqualFold(id.GetPrincipal(), string(principal))
	}
	_, principalID, _ := strings.Cut(string(principal), "/")
	isPrincipal := func(name string) bool { return strings.EqualFold(name, principalID) }
	return principal != "" && (isPrincipal(id.GetName()) || slices.ContainsFunc(id.logins, isPrincipal))
}

func (id *Identity) hasAlias(names []string) bool {
	return slices.ContainsFunc(id.Aliases(), func(alias string) bool { return slices.Contains(names, alias) })
}

// CheckStaff refuses a reviewer who might be the request's own principal, if that principal may be one of the staff.
// The request's principal may be empty. A reviewer's principal that is not in the graph may be a misspelling of it.
func (id *Identity) CheckStaff(principal value.Ref, reader *graph.Reader) error {
	staff := reader.Schema().Staff
	typ, _, _ := strings.Cut(string(principal), "/")
	switch {
	case staff == nil || principal != "" && !staff.Admits(typ):
		return nil
	case id.GetPrincipal() == "":
		return fmt.Errorf("the schema says that a %s is staff, while %s is no principal; have an admin give the grant a --principal, or its provider a --principal-claim", staff.Name, id.GetName())
	case !reader.Node(value.Ref(id.GetPrincipal())).Exists():
		return fmt.Errorf("the principal of %s, %s, is not in the graph; load that person, or have an admin correct the grant", id.GetName(), id.GetPrincipal())
	}
	return nil
}
