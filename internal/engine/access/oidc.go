package access

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/base/record"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
)

const (
	subjectClaim = "sub"
	maxURL       = 2000
)

// CheckURL refuses an address whose traffic a third party could read or forge.
func CheckURL(field, text string) error {
	u, err := url.Parse(text)
	if err != nil || len(text) > maxURL || u.Hostname() == "" || u.User != nil || !isSecure(u) {
		return input.Errorf("%s: give an https address with no password in it, or an http one on loopback", field)
	}
	return nil
}

func isSecure(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

// CheckIssuer checks a provider, or its removal.
func (s *State) CheckIssuer(i *storedv1.Issuer) error {
	switch {
	case i.GetJwksUrl() == "":
		s.mu.RLock()
		defer s.mu.RUnlock()
		return checkKnown("issuer", "provider", []string{i.GetIssuer()}, slices.Collect(maps.Keys(s.issuers)))
	case schema.CheckID(i.GetIssuer()) != nil || len(i.GetIssuer()) > schema.MaxID/2 || strings.Contains(i.GetIssuer(), "|"):
		return input.Errorf(`issuer: give the "iss" of the provider's tokens, such as https://login.example.com`)
	case schema.CheckID(i.GetAudience()) != nil:
		return input.Errorf(`audience: give the "aud" that tokens for this tenant have, or any of the provider's tokens would do`)
	case i.GetPrincipalClaim() != "" && schema.CheckID(i.GetPrincipalClaim()) != nil:
		return input.Errorf(`principal_claim: give the name of a claim, such as "employee_id", or leave it out`)
	}
	return CheckURL("jwks_url", i.GetJwksUrl())
}

func (s *State) checkOidc(t *storedv1.Token) error {
	match := t.GetOidc()
	if match == nil {
		return nil
	}
	match.Claim = cmp.Or(match.GetClaim(), subjectClaim)
	switch {
	case s.Issuer(match.GetIssuer()) == nil:
		return input.Errorf("oidc.issuer: %s is not trusted; set it first, with precept issuer", input.Quote(match.GetIssuer()))
	case schema.CheckID(match.GetValue()) != nil || schema.CheckID(match.GetClaim()) != nil:
		return input.Errorf("oidc.value: give the value that the claim %s must have", input.Quote(match.GetClaim()))
	case match.GetClaim() != subjectClaim && (len(t.GetEntities()) > 0 || t.GetPrincipal() != ""):
		return input.Errorf(`oidc.claim: entities and a principal are one subject's; match on "sub", or leave them out`)
	}
	return nil
}

// IsShared reports whether a grant is to a provider's group. Each of its members calls under a name of their own.
func IsShared(t *storedv1.Token) bool {
	return t.GetOidc() != nil && t.GetOidc().GetClaim() != subjectClaim
}

// Issuer returns the entry of a trusted provider, or nil.
func (s *State) Issuer(name string) *record.Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.inForce[s.issuers[name]]
}

// SignInIssuers returns the names of the providers with which people can sign in, in order.
func (s *State) SignInIssuers() []string {
	return slices.DeleteFunc(s.Issuers(), func(name string) bool {
		e := s.Issuer(name)
		return e == nil || e.GetIssuer().GetClient() == nil
	})
}

// Issuers returns the names of the trusted providers, in order.
func (s *State) Issuers() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.issuers)), func(name string) bool { return s.inForce[s.issuers[name]] == nil })
}

// isOidcName reports whether a name is the "issuer|subject" of someone who has no grant of their own.
func (s *State) isOidcName(name string) bool {
	issuer, subject, _ := strings.Cut(name, "|")
	return subject != "" && s.issuers[issuer] > 0 && !s.hadOwnGrant[name]
}

func oidcName(issuer, subject string) string { return issuer + "|" + subject }

// IdentityFromClaims returns whom the verified claims of a provider's token identify, or nil.
//
// A subject with a grant of its own has only that grant, even after it has ended: under a new name the subject would
// escape its stops and its caps. Any other subject has the rights of every grant that matches, and the name "issuer|subject".
func (s *State) IdentityFromClaims(issuer *record.Entry, token map[string]any, until value.Instant, reader *graph.Reader) (*Identity, error) {
	c := claims(token)
	provider := issuer.GetIssuer().GetIssuer()
	name := oidcName(provider, c.text(subjectClaim))
	id := &Identity{Token: &storedv1.Token{Name: name}, subject: name, logins: c.logins(), shownAs: c.displayName(name), nonce: c.text("nonce")}
	id.claimsReadAt = s.lastFollowed()
	matched := s.matchingGrants(provider, c, reader.Now())
	if i := slices.IndexFunc(matched, func(g *Identity) bool { return !IsShared(g.Token) }); i >= 0 {
		matched = matched[i : i+1]
		id.Name, id.Principal, id.Entities = matched[0].GetName(), matched[0].GetPrincipal(), matched[0].GetEntities()
	} else if agent, err := s.isAgentsToken(provider, c); err != nil {
		return nil, err
	} else if agent || slices.ContainsFunc(matched, func(g *Identity) bool { return isAgent(g.Token) }) {
		matched = slices.DeleteFunc(matched, func(g *Identity) bool { return !isAgent(g.Token) })
	}
	if len(matched) == 0 || c.text(subjectClaim) == "" || schema.CheckID(id.GetName()) != nil || s.isIssuedBeforeRevocation(id, c) {
		return nil, nil
	}
	for _, g := range matched {
		id.Roles = union(id.GetRoles(), g.GetRoles())
		id.Actions = union(id.GetActions(), g.GetActions())
		id.Effects = union(id.GetEffects(), g.GetEffects())
		id.Sources = union(id.GetSources(), g.GetSources())
		id.Groups = union(id.GetGroups(), g.GetGroups())
		id.DryRun = id.GetDryRun() || g.GetDryRun()
		id.Options = id.GetOptions() || g.GetOptions()
		id.Grants = append(id.Grants, g.Grants[0])
		until = min(until, g.ExpiresAt())
	}
	id.Grants = append(id.Grants, issuer.GetRevision())
	id.Expires = until.Stored()
	claim := issuer.GetIssuer().GetPrincipalClaim()
	if claim != "" && c.text(claim) != "" { // a session may outlast a schema that has no principals yet
		id.logins = append(id.logins, c.text(claim))
	}
	if claim != "" && id.GetPrincipal() == "" && canApprove(id.Token) && reader.Schema().Principal != nil {
		id.Principal, id.PrincipalErr = principalIn(c, claim, reader)
	}
	return id, nil
}

// A claimMatch says which tokens a grant is for: those of an issuer in which a claim has a value.
type claimMatch struct{ issuer, claim, value string }

func matchOf(t *storedv1.Token) claimMatch {
	return claimMatch{t.GetOidc().GetIssuer(), t.GetOidc().GetClaim(), t.GetOidc().GetValue()}
}

// isAgentsToken reports whether a token is in a group that was granted as an agent, so that it gets no other role.
// That grant may have ended: revoking it must not leave the agent with what everyone else at its provider has.
func (s *State) isAgentsToken(issuer string, c claims) (isAgents bool, _ error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for match, isAgentGroup := range s.isAgentGroup {
		if !isAgentGroup || match.issuer != issuer {
			continue
		} else if c.omits(match.claim) {
			return false, fmt.Errorf("%w, since it leaves out its claim %s; have the provider send only the values that this application uses, or give its subject a grant of its own",
				ErrAmbiguousToken, input.Quote(match.claim))
		}
		isAgents = isAgents || c.has(match.claim, match.value)
	}
	return isAgents, nil
}

// principalIn returns the principal that a claim names. It must be in the graph: an id in another
// spelling would match no request, and so let its owner approve their own.
func principalIn(c claims, claim string, reader *graph.Reader) (string, error) {
	text := c.text(claim)
	if text == "" || !c.verified(claim) {
		return "", fmt.Errorf("the token has no verified text in its claim %s; have the provider send it", input.Quote(claim))
	}
	ref, err := reader.Schema().ParseRef(text, reader.Schema().Principal)
	if err != nil || !reader.Node(ref).Exists() {
		return "", cmp.Or(reader.Err(), fmt.Errorf("the token's claim %s names no %s in the graph; load that person under the same id", input.Quote(claim), reader.Schema().Principal.Name))
	}
	return string(ref), nil
}

// matchingGrants returns the grants that some claims match, the newest first.
func (s *State) matchingGrants(issuer string, c claims, now value.Instant) (matched []*Identity) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	hadOwnGrant := s.hadOwnGrant[oidcName(issuer, c.text(subjectClaim))]
	for _, revision := range s.byName {
		match := matchOf(s.inForce[revision].GetToken())
		if match.issuer != issuer || hadOwnGrant && match.claim != subjectClaim || !c.has(match.claim, match.value) || !c.verified(match.claim) {
			continue
		}
		if g := s.identity(revision, now); g != nil {
			matched = append(matched, g)
		}
	}
	slices.SortFunc(matched, func(a, b *Identity) int { return cmp.Compare(b.Grants[0], a.Grants[0]) })
	return matched
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// claims are what a provider's token says, once its signature has been checked.
type claims map[string]any

// find returns a claim by its name, or else by its path, such as "realm_access.roles". A name may itself hold dots.
func (c claims) find(name string) any {
	if v, found := c[name]; found {
		return v
	}
	for i, r := range name {
		if inner, nested := c[name[:i]].(map[string]any); r == '.' && nested {
			if v := claims(inner).find(name[i+1:]); v != nil {
				return v
			}
		}
	}
	return nil
}

// text returns a claim that is text, or "".
func (c claims) text(name string) string {
	text, _ := c.find(name).(string)
	return text
}

// has reports whether a claim has a value or, as a list, holds it.
func (c claims) has(name, want string) bool {
	is := func(v any) bool { return asText(v) == want }
	if list, isList := c.find(name).([]any); isList {
		return slices.ContainsFunc(list, is)
	}
	isScopes := name == "scope" || name == "scp" // OAuth writes them as one text, with spaces between
	return is(c.find(name)) || isScopes && slices.Contains(strings.Split(c.text(name), " "), want)
}

// asText returns a value as a grant would name it, or "". A larger number may have lost digits as it was read.
func asText(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case bool:
		return strconv.FormatBool(v)
	case float64:
		if math.Abs(v) < 1<<53 {
			return strconv.FormatFloat(v, 'f', -1, 64)
		}
	}
	return ""
}

// verified is false for a claim that its holder may have typed in, such as someone else's email address.
func (c claims) verified(name string) bool {
	switch name {
	case "email", "emails":
		return !c.saysFalse("email_verified") && !c.saysFalse("xms_edov") && (!c.fromEntra() || c["xms_edov"] != nil)
	case "preferred_username", "unique_name": // a provider may fill these from the address
		return !strings.EqualFold(c.text(name), c.text("email")) || !c.saysFalse("email_verified") && !c.saysFalse("xms_edov")
	case "phone_number":
		return !c.saysFalse("phone_number_verified")
	}
	return true
}

// saysFalse reports whether a flag is present, and is anything but true.
func (c claims) saysFalse(flag string) bool {
	v, present := c[flag]
	return present && !strings.EqualFold(asText(v), "true") && asText(v) != "1"
}

// fromEntra reports whether the issuer is Microsoft Entra, which vouches for an address only by the optional claim xms_edov.
func (c claims) fromEntra() bool {
	u, err := url.Parse(c.text("iss"))
	domains := []string{
		"microsoftonline.com", "microsoftonline.us", "microsoftonline.cn", "sts.windows.net", "sts.chinacloudapi.cn", "ciamlogin.com",
	}
	return err == nil && slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+u.Hostname(), "."+domain) })
}

// omits reports whether the token says that a claim is kept elsewhere, as Entra does for someone in many groups.
func (c claims) omits(name string) bool {
	elsewhere, _ := c["_claim_names"].(map[string]any)
	for outer := range elsewhere {
		if name == outer || strings.HasPrefix(name, outer+".") {
			return true
		}
	}
	return name == "groups" && c["hasgroups"] != nil && !c.saysFalse("hasgroups")
}

// logins returns the names that the token's holder goes by at their provider.
func (c claims) logins() (names []string) {
	for _, name := range []string{subjectClaim, "oid", "email", "preferred_username", "upn"} {
		if c.text(name) != "" {
			names = append(names, c.text(name))
		}
	}
	return names
}
