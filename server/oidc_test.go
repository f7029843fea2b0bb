package server_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestWhichOIDCTokensAreTaken(t *testing.T) {
	p := newProvider(t)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	p.change(func() { p.keys["rsa"] = key })
	for name, token := range map[string]string{
		"ES256":                  p.token(nil),
		"RS256":                  p.sign(jose.RS256, "rsa", key, nil),
		"no key id":              p.sign(jose.RS256, "", key, nil),
		"several audiences":      p.token(jwtClaims{"aud": []string{"mail", "shop"}}),
		"a clock slightly ahead": p.token(jwtClaims{"nbf": p.now().Unix() + 30, "iat": p.now().Unix() + 30}),
	} {
		p.byGRPC(token, tenanttest.Refund("ours", 1)).is(t, name, codes.OK, "VERDICT_ALLOW")
		p.byHTTP(token, &v1.WhoAmIRequest{}).is(t, name, codes.OK, `"name":"bot"`)
		p.byHTTP(token, &v1.GetAccessRequest{}).is(t, name, codes.PermissionDenied)
	}
	good, other := strings.Split(p.token(nil), "."), strings.Split(p.token(jwtClaims{"sub": "s2"}), ".")
	for name, token := range map[string]string{
		"another audience":          p.token(jwtClaims{"aud": "mail"}),
		"no audience":               p.token(jwtClaims{"aud": nil}),
		"another issuer":            p.token(jwtClaims{"iss": issuer + "/"}),
		"no issuer":                 p.token(jwtClaims{"iss": nil}),
		"another subject":           p.token(jwtClaims{"sub": "s2"}),
		"no subject":                p.token(jwtClaims{"sub": nil}),
		"a list of subjects":        p.token(jwtClaims{"sub": []string{"s1"}}),
		"expired":                   p.token(jwtClaims{"exp": p.now().Unix()}),
		"no end":                    p.token(jwtClaims{"exp": nil}),
		"not yet valid":             p.token(jwtClaims{"nbf": p.now().Unix() + 120}),
		"another key under its id":  p.sign(jose.ES256, "ec", newEC(t), nil),
		"another key with no id":    p.sign(jose.ES256, "", newEC(t), nil),
		"an unknown key":            p.sign(jose.ES256, "new", newEC(t), nil),
		"not its key's algorithm":   p.sign(jose.PS256, "rsa", key, nil),
		"none":                      base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","kid":"ec","typ":"JWT"}`)) + "." + good[1] + ".",
		"HS256 with the public key": p.sign(jose.HS256, "rsa", x509.MarshalPKCS1PublicKey(&key.PublicKey), nil),
		"another token's signature": good[0] + "." + good[1] + "." + other[2],
		"a permit":                  p.allowed().GetPermit(),
	} {
		p.byGRPC(token, tenanttest.Refund("ours", 1)).is(t, name, codes.Unauthenticated)
		p.byHTTP(token, &v1.WhoAmIRequest{}).is(t, name, codes.Unauthenticated)
	}
	p.change(func() {
		if p.fetches != 1 {
			t.Errorf("the keys were fetched %d times", p.fetches)
		}
	})
}

func TestAProviderRotatesItsKeys(t *testing.T) {
	p := newProvider(t)
	next := newEC(t)
	old := p.token(nil)
	renewed := p.sign(jose.ES256, "next", next, nil)
	p.who(old).is(t, "the first key", codes.OK)
	p.change(func() { p.keys["next"] = next })
	p.advanceClock(10 * time.Second)
	p.who(renewed).is(t, "a new key", codes.OK)
	p.change(func() { delete(p.keys, "ec") })
	p.advanceClock(5 * time.Minute)
	p.who(old).is(t, "a withdrawn key", codes.Unauthenticated)
	p.who(renewed).is(t, "the key that is left", codes.OK)
}

func TestAProviderIsAway(t *testing.T) {
	for name, instead := range map[string]http.HandlerFunc{
		"an error":     http.NotFound,
		"a redirect":   http.RedirectHandler("/keys", http.StatusFound).ServeHTTP,
		"another page": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"issuer":"x"}`)) },
		"hanging up":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		p := newProvider(t)
		token := p.token(nil)
		p.who(token).is(t, name+", before", codes.OK)
		p.change(func() { p.instead = instead })
		p.advanceClock(4 * time.Minute)
		p.who(p.sign(jose.ES256, "next", newEC(t), nil)).is(t, name+", a key that may be new", codes.Unavailable)
		p.who(token).is(t, name+", with the keys in hand", codes.OK)
		p.advanceClock(time.Minute)
		got := p.who(token)
		got.is(t, name, codes.Unavailable)
		if strings.Contains(got.text, "127.0.0.1") {
			t.Errorf("%s: a stranger is told the provider's address: %s", name, got.text)
		}
		p.who(p.tokens["agent"]).is(t, name+", a token of its own", codes.OK)
		p.change(func() { p.instead = nil })
		p.advanceClock(10 * time.Second)
		p.who(token).is(t, name+", afterwards", codes.OK)
	}
}

func TestAKnownKeyDoesNotWaitForAFetch(t *testing.T) {
	p := newProvider(t)
	token := p.token(nil)
	unknown := p.sign(jose.ES256, "next", newEC(t), nil)
	p.who(token).is(t, "before", codes.OK)
	asked, release, answered := make(chan struct{}), make(chan struct{}), make(chan answer)
	p.change(func() {
		p.instead = func(w http.ResponseWriter, _ *http.Request) {
			close(asked)
			<-release
			_, _ = w.Write([]byte(`{"keys":[]}`))
		}
	})
	p.advanceClock(time.Minute)
	go func() { answered <- p.who(unknown) }()
	<-asked
	p.who(token).is(t, "meanwhile", codes.OK)
	close(release)
	(<-answered).is(t, "the fetch, which has not timed out", codes.Unauthenticated)
}

func (p *provider) group(name, claim, value, role string, actions ...string) {
	p.grant(&v1.Grant{Name: name, Roles: []string{role}, Actions: actions, Oidc: &v1.OidcMatch{Issuer: issuer, Claim: claim, Value: value}})
}

func TestOIDCGroups(t *testing.T) {
	p := newProvider(t)
	p.group("refunders", "groups", "refunds", "agent", "refund")
	p.group("notetakers", "groups", "notes", "agent", "note")
	p.group("admins", "groups", "root", "admin")
	p.group("ann", "email", "ann@example.com", "analyst")
	in := func(subject string, groups ...string) string {
		return p.token(jwtClaims{"sub": subject, "groups": groups})
	}
	p.who(in("s2", "refunds", "notes")).is(t, "two groups", codes.OK, `"name":"`+issuer+`|s2"`, `"actions":["note","refund"]`)
	p.who(in("s2", "root")).is(t, "an admin", codes.OK, `"roles":["admin"]`)
	p.who(in("s2", "notes", "root")).is(t, "an agent has no other role", codes.OK, `"roles":["agent"]`)
	p.who(in("s1", "notes", "root")).is(t, "a subject's grant is all that it has", codes.OK, `"name":"bot","roles":["agent"],"actions":["refund"]`)
	p.who(in("s2", "refund", "Refunds")).is(t, "other groups", codes.Unauthenticated)
	p.who(in("", "refunds")).is(t, "no subject", codes.Unauthenticated)
	for verified, want := range map[any]codes.Code{true: codes.OK, nil: codes.OK, false: codes.Unauthenticated, "false": codes.Unauthenticated} {
		p.who(p.token(jwtClaims{"sub": "s3", "email": "ann@example.com", "email_verified": verified})).is(t, "an email", want)
	}

	refund := tenanttest.Refund("ours", 1)
	p.byGRPC(in("s2", "refunds"), refund).is(t, "a member", codes.OK, "VERDICT_ALLOW")
	p.byGRPC(in("s3", "notes"), refund).is(t, "a member of another group", codes.OK, "NOT_GRANTED")
	p.group("refunders", "groups", "refunds", "agent", "refund", "note")
	for agent, want := range map[string][]string{
		issuer + "|s2": {`"used":[{"action":"refund"`, `"unused":[{"action":"note"`},
		"refunders":    {`"used":[{"action":"refund"`, `"unused":[{"action":"note"`},
		issuer + "|s3": {`"unused":[{"action":"note"`, `"lacked":[{"action":"refund"`},
	} {
		p.byGRPC(p.tokens["analyst"], &v1.GetBlastRadiusRequest{Agent: agent}).is(t, "the blast radius of "+agent, codes.OK, want...)
	}

	stop := func(agent string) answer {
		return p.byGRPC(p.tokens["admin"], &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "agent", Target: agent, Stop: true}})
	}
	stop(issuer+"|s1").is(t, "a stop that would miss its subject, whose name is bot", codes.InvalidArgument)
	stop(issuer+"|s2").is(t, "stopping a member", codes.OK)
	p.byGRPC(in("s2", "refunds"), refund).is(t, "a stopped member", codes.OK, "STOPPED")
	p.byGRPC(in("s4", "refunds"), refund).is(t, "another member", codes.OK, "VERDICT_ALLOW")
	must(t, p.replica.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "bot"})
	p.byGRPC(in("s1", "refunds"), refund).is(t, "a member whose own grant was revoked", codes.Unauthenticated)
	stop("refunders").is(t, "stopping a group", codes.OK)
	p.byGRPC(in("s4", "refunds"), refund).is(t, "a member of a stopped group", codes.OK, "STOPPED")
	must(t, p.replica.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "refunders"})
	p.byGRPC(in("s4", "refunds"), refund).is(t, "a member of a revoked group", codes.Unauthenticated)
}

func TestAGroupsReviewerDoesNotApproveWhatWasAskedForThem(t *testing.T) {
	p := newProvider(t)
	pack := shopPack()
	pack.GetFiles()[0].Text = strings.Replace(shopSchema, "nodes: {", "principal: User\nnodes: {User: {name: string}, ", 1)
	must(t, p.LoadPack, tenant.Admin(), pack)
	must(t, p.SetIssuer, tenant.Admin(), &v1.SetIssuerRequest{Issuer: &v1.Issuer{Issuer: issuer, JwksUrl: p.url, Audience: "shop", PrincipalClaim: "email"}})
	p.group("desk", "groups", "desk", "reviewer")
	p.group("admins", "groups", "root", "admin")
	users := `{"source":"erp","node":"User/ann@example.com"}` + "\n" + `{"source":"erp","node":"User/bob@example.com"}`
	must(t, p.LoadFacts, tenant.Admin(), &v1.LoadFactsRequest{File: &v1.File{Name: "users.jsonl", Text: users}})
	refund := tenanttest.Refund("ours", 60)
	refund.Principal = "ann@example.com"
	forAnn := must(t, p.shop.ValidateAction, tenant.Admin(), refund).GetReviewId()
	as := func(group string, email, verified any) string {
		return p.token(jwtClaims{"sub": "s2", "groups": group, "email": email, "email_verified": verified})
	}
	for what, c := range map[string]struct{ token, want string }{
		"her own":                           {as("desk", "ann@example.com", true), "their own"},
		"her own, with its type":            {as("desk", "User/ann@example.com", nil), "their own"},
		"her own, as an admin":              {as("root", "ann@example.com", nil), "their own"},
		"her own, in another spelling":      {as("desk", "ann@example.org", nil), "names no User"},
		"a node of another type":            {as("desk", "Order/ours", nil), "names no User"},
		"no claim":                          {as("desk", nil, nil), "no verified text"},
		"a number":                          {as("desk", 7, nil), "no verified text"},
		"an address that was only typed in": {as("desk", "bob@example.com", false), "no verified text"},
	} {
		p.byGRPC(c.token, &v1.AnswerReviewRequest{ReviewId: forAnn, Approve: true}).is(t, what, codes.PermissionDenied, c.want)
	}
	p.byGRPC(as("desk", "bob@example.com", true), &v1.AnswerReviewRequest{ReviewId: forAnn, Approve: true}).is(t, "another person", codes.OK, "APPROVED")
	stranger := as("desk", nil, nil)
	forNobody := p.opened()
	p.byGRPC(stranger, &v1.AnswerReviewRequest{ReviewId: forNobody, Approve: true}).is(t, "one who might count twice", codes.PermissionDenied)
	p.byGRPC(stranger, &v1.AnswerReviewRequest{ReviewId: forNobody, Reject: true}).is(t, "a rejection", codes.OK, "REJECTED")
}

func TestATaskCredentialEndsWithItsOIDCToken(t *testing.T) {
	for name, end := range map[string]func(*provider){
		"the token runs out":   func(p *provider) { p.advanceClock(time.Hour) },
		"the grant is revoked": func(p *provider) { must(t, p.replica.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "bot"}) },
		"the provider is removed": func(p *provider) {
			must(t, p.replica.SetIssuer, tenant.Admin(), &v1.SetIssuerRequest{Issuer: &v1.Issuer{Issuer: issuer}})
		},
	} {
		p := newProvider(t)
		refund := tenanttest.Refund("ours", 1)
		token := p.token(nil)
		p.byGRPC(token, &v1.CreateTaskCredentialRequest{Actions: []string{"note"}}).is(t, "a wider one", codes.PermissionDenied)
		task, err := v1.NewAccessServiceClient(p.conn).CreateTaskCredential(p.as(token),
			&v1.CreateTaskCredentialRequest{Actions: []string{"refund"}, Ttl: durationpb.New(2 * time.Hour)})
		if err != nil {
			t.Fatal(err)
		}
		p.byGRPC(task.GetToken(), refund).is(t, "before "+name, codes.OK, "VERDICT_ALLOW")
		end(p)
		p.byGRPC(task.GetToken(), refund).is(t, name+", the credential", codes.Unauthenticated)
		p.byGRPC(token, refund).is(t, name+", the token", codes.Unauthenticated)
	}
}

func TestTheAudiencePicksTheTenant(t *testing.T) {
	p := newProvider(t)
	p.trust(p.theirs, "shop2")
	p.who(p.token(jwtClaims{"aud": "shop2"})).is(t, "a tenant that has not granted it", codes.Unauthenticated)
	p.theirs.grant(&v1.Grant{Name: "boss", Roles: []string{"admin"}, Oidc: &v1.OidcMatch{Issuer: issuer, Value: "s1"}})
	p.who(p.token(nil)).is(t, "the first", codes.OK, `"tenant":"shop"`, `"name":"bot"`)
	p.who(p.token(jwtClaims{"aud": "shop2"})).is(t, "the second", codes.OK, `"tenant":"shop2"`, `"name":"boss"`)
	p.who(p.token(jwtClaims{"aud": []string{"shop", "shop2"}})).is(t, "both", codes.Unauthenticated, "two tenants")
}

func TestAGrantMatchesNestedClaimsAndOneOfSeveralScopes(t *testing.T) {
	type object = map[string]any
	p := newProvider(t)
	for i, c := range []struct {
		claim, value string
		has, lacks   jwtClaims
	}{
		{"realm_access.roles", "desk", object{"realm_access": object{"roles": []string{"a", "desk"}}}, object{"realm_access": object{"other": "desk"}, "roles": "desk"}},
		{"resource_access.my.app.roles", "desk", object{"resource_access": object{"my.app": object{"roles": "desk"}}}, object{"resource_access": object{"app": object{"roles": "desk"}}}},
		{"https://example.com/roles", "desk", object{"https://example.com/roles": []string{"desk"}}, object{"roles": "desk"}},
		{"scp", "read", object{"scp": "openid read mail"}, object{"scp": "reader un.read"}},
		{"scope", "audit", object{"scope": "audit openid"}, object{"scope": "auditor"}},
		{"team", "legal", object{"team": "legal"}, object{"team": "not legal"}},
		{"auditor", "true", object{"auditor": true}, object{"auditor": false}},
		{"unit", "1200", object{"unit": []int{7, 1200}}, object{"unit": 120}},
	} {
		p.group(fmt.Sprint("g", i), c.claim, c.value, "analyst")
		c.has["sub"], c.lacks["sub"] = "s2", "s2"
		p.who(p.token(c.has)).is(t, c.claim, codes.OK)
		p.who(p.token(c.lacks)).is(t, "not "+c.claim, codes.Unauthenticated)
	}
}

func TestAnAddressThatEntraDoesNotVouchForMatchesNothing(t *testing.T) {
	const entra, ann = "https://login.microsoftonline.com/t1/v2.0", "ann@example.com"
	p := newProvider(t)
	must(t, p.SetIssuer, tenant.Admin(), &v1.SetIssuerRequest{Issuer: &v1.Issuer{Issuer: entra, JwksUrl: p.url, Audience: "shop"}})
	p.grant(&v1.Grant{Name: "ann", Roles: []string{"admin"}, Oidc: &v1.OidcMatch{Issuer: entra, Claim: "email", Value: ann}})
	p.group("ann-by-name", "preferred_username", ann, "admin")
	for verified, want := range map[any]codes.Code{true: codes.OK, "1": codes.OK, nil: codes.Unauthenticated, false: codes.Unauthenticated, "0": codes.Unauthenticated} {
		p.who(p.token(jwtClaims{"iss": entra, "email": ann, "xms_edov": verified})).is(t, fmt.Sprint("xms_edov ", verified), want)
	}
	p.who(p.token(jwtClaims{"iss": entra, "email": ann, "xms_edov": false, "email_verified": true})).is(t, "flags that disagree", codes.Unauthenticated)
	p.who(p.token(jwtClaims{"sub": "s2", "email": ann, "preferred_username": ann, "xms_edov": false})).is(t, "the address as a name", codes.Unauthenticated)
}

func TestAnAgentNeverFallsBackToAPersonsRole(t *testing.T) {
	p := newProvider(t)
	p.group("bots", "groups", "bots", "agent", "refund")
	p.group("everyone", "tid", "t1", "reviewer")
	with := func(claim string, value any) string {
		return p.token(jwtClaims{"sub": "s2", "tid": "t1", claim: value})
	}
	p.who(with("groups", []string{"sales"})).is(t, "a person", codes.OK, `"roles":["reviewer"]`)
	p.who(with("groups", []string{"bots"})).is(t, "an agent", codes.OK, `"roles":["agent"]`)
	p.who(with("_claim_names", map[string]string{"groups": "src1"})).is(t, "too many groups", codes.Unauthenticated, "leaves out its claim")
	p.who(with("hasgroups", true)).is(t, "groups that are left out", codes.Unauthenticated, "leaves out its claim")
	p.who(with("_claim_names", map[string]string{"address": "src1"})).is(t, "another claim that is left out", codes.OK)
	p.who(p.token(jwtClaims{"hasgroups": true})).is(t, "a subject with a grant of its own", codes.OK, `"name":"bot"`)

	must(t, p.replica.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "bots"})
	p.who(with("groups", []string{"bots"})).is(t, "a revoked agent", codes.Unauthenticated)
	p.group("people-after-all", "groups", "bots", "reviewer")
	p.who(with("groups", []string{"bots"})).is(t, "a group that was granted anew", codes.OK, `"roles":["reviewer"]`)
}

func TestAProvidersPeopleAreKnownWithoutAPrincipalClaim(t *testing.T) {
	p := newProvider(t)
	pack := shopPack()
	pack.GetFiles()[0].Text = strings.Replace(shopSchema, "nodes: {", "principal: User\nnodes: {User: {}, ", 1)
	must(t, p.LoadPack, tenant.Admin(), pack)
	must(t, p.LoadFacts, tenant.Admin(), &v1.LoadFactsRequest{File: &v1.File{Name: "users.jsonl", Text: `{"source":"erp","node":"User/ann@example.com"}`}})
	p.group("desk", "groups", "desk", "reviewer")
	refund := tenanttest.Refund("ours", 60)
	refund.Principal = "ann@example.com"
	approve := &v1.AnswerReviewRequest{ReviewId: must(t, p.shop.ValidateAction, tenant.Admin(), refund).GetReviewId(), Approve: true}
	for _, claim := range []string{"sub", "email", "upn"} {
		p.byGRPC(p.token(jwtClaims{"groups": "desk", "sub": "s2", claim: "Ann@example.com"}), approve).is(t, claim, codes.PermissionDenied, "their own")
	}

	// With the claim, an author for whom it names nobody approves no proposal.
	must(t, p.SetIssuer, tenant.Admin(), &v1.SetIssuerRequest{Issuer: &v1.Issuer{Issuer: issuer, JwksUrl: p.url, Audience: "shop", PrincipalClaim: "email"}})
	p.group("authors", "groups", "authors", "author")
	answer := &v1.AnswerProposalRequest{ProposalId: p.proposed(), Approve: true}
	p.byGRPC(p.token(jwtClaims{"groups": "authors", "sub": "s2"}), answer).is(t, "an unknown author", codes.PermissionDenied, "only a known person")
	p.byGRPC(p.token(jwtClaims{"groups": "authors", "sub": "s2", "email": "ann@example.com"}), answer).is(t, "a known one", codes.OK)
}
