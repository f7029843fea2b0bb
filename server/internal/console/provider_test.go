package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/idp"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

var providerLink = regexp.MustCompile(`data-provider href="([^"]*)">([^<]*)`)

func tenantTrusting(t *testing.T, name string, issuers ...*v1.Issuer) *tenanttest.Tenant {
	tt := tenanttest.OpenWith(t, tenanttest.NewStore(t), "2026-01-01", func(o *tenant.Options) { o.Name, o.Clock = name, nil }).Refunds()
	for i, issuer := range issuers {
		must(t, tt.SetIssuer, tenant.Admin(), &v1.SetIssuerRequest{Issuer: issuer})
		group := func(value string) *v1.OidcMatch {
			return &v1.OidcMatch{Issuer: issuer.GetIssuer(), Claim: "groups", Value: value}
		}
		tt.Grant(&v1.Grant{Name: fmt.Sprint("staff", i), Roles: []string{"analyst"}, Oidc: group("staff")})
		tt.Grant(&v1.Grant{Name: fmt.Sprint("bots", i), Roles: []string{"agent"}, Actions: []string{"*"}, Oidc: group("bots")})
	}
	return tt
}

// A callback is the request with which a browser comes back from a provider.
type callback struct {
	browser
	path string
}

// visit follows a link to a provider, and signs in there.
func (v browser) visit(p *idp.Provider, link, subject string) callback {
	v.t.Helper()
	begun := v.get(link).is(303)
	c := begun.cookie()
	back, err := url.Parse(p.Authorize(begun.header.Get("Location"), subject))
	if err != nil || !c.HttpOnly || !c.Secure {
		v.t.Fatal(c, err)
	}
	return callback{v.with("Cookie", c.Name+"="+c.Value), back.RequestURI()}
}

func (a answer) session() *http.Cookie {
	for _, c := range (&http.Response{Header: a.header}).Cookies() {
		if c.Name == "precept_session" {
			return c
		}
	}
	return nil
}

func TestSigningInThroughRealProviders(t *testing.T) {
	people := idp.People{
		"dana": {"name": "Dana <b>Wu", "email": "dana@example.com", "email_verified": true, "groups": []string{"staff"}},
		"bot":  {"groups": []string{"staff", "bots"}}, "guest": {},
	}
	const origin = "https://precept.example"
	first, second := idp.Start(t, people, origin), idp.Start(t, people, origin)
	secretFile := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secretFile, []byte(idp.ClientSecret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PRECEPT_OIDC_SECRET_CORP_FILE", secretFile)
	t.Setenv("PRECEPT_OIDC_SECRET_CORP_ISSUER", second.Issuer)
	eu := tenantTrusting(t, "eu", &v1.Issuer{Issuer: first.Issuer, ClientId: idp.PublicClient},
		&v1.Issuer{Issuer: second.Issuer, ClientId: idp.ConfidentialClient, SecretName: "CORP"})
	us := tenantTrusting(t, "us", &v1.Issuer{Issuer: first.Issuer, ClientId: idp.PublicClient})
	v := serve(t, eu, us).behindProxy("precept.example")

	links := map[string]string{}
	for _, tenant := range []string{"eu", "us"} {
		for _, match := range providerLink.FindAllStringSubmatch(v.get("sign-in?next=/console/decisions&tenant="+strings.ToUpper(tenant)).body, -1) {
			links[match[2]+" to "+tenant] = html.UnescapeString(match[1])
		}
	}
	v.get("sign-in?tenant=%3Cb%3E").is(200, "No tenant named “<b>”")
	if body := v.get("sign-in").is(200, "your tenant’s name").body; providerLink.MatchString(body) || len(links) != 3 {
		t.Errorf("with no tenant named the page has providers, or the tenants have others than their own: %v", links)
	}
	linkTo := func(p *idp.Provider, tenant string) string {
		if tenant == "us" { // whose one provider needs no port to tell it from another
			return links["Sign in with 127.0.0.1 to us"]
		}
		return links["Sign in with "+strings.TrimPrefix(p.Issuer, "https://")+" to "+tenant]
	}
	for _, c := range []struct {
		p      *idp.Provider
		tenant string
	}{{first, "eu"}, {second, "eu"}, {first, "us"}} {
		back := v.visit(c.p, linkTo(c.p, c.tenant), "dana")
		session := back.get(back.path).leadsTo("/console/decisions").session()
		v.as(session.Value).get("decisions").is(200, "Dana b Wu (dana@example.com)", "Precept "+c.tenant)
		if replayed := back.get(back.path).is(400, "already used"); replayed.session() != nil || !session.Secure {
			t.Errorf("got the cookies %v and %v", session, replayed.session())
		}
	}

	link := linkTo(first, "eu")
	refused := func(v browser, path string, status int, texts ...string) {
		t.Helper()
		if a := v.get(path).is(status, append(texts, "Sign in to the console")...); a.session() != nil {
			t.Errorf("%s starts a session", a.what)
		}
	}
	for subject, want := range map[string]string{"guest": first.Issuer + "|guest", "bot": "only a person", "nobody": "access_denied: <b>no such person"} {
		back := v.visit(first, link, subject)
		refused(back.browser, back.path, 403, want)
	}
	back, other := v.visit(first, link, "dana"), v.visit(first, link, "dana")
	state := regexp.MustCompile(`state=[^&]*`)
	refused(v, back.path, 400, "another browser")
	refused(other.browser, back.path, 400, "another browser")
	refused(other.browser, state.ReplaceAllString(back.path, state.FindString(other.path)), 400, "too old") // its code, with another's verifier
	refused(other.browser, strings.Replace(other.path, "callback/127.0.0.1", "callback/idp.invalid", 1), 400, "another provider")
	refused(other.browser, strings.Replace(other.path, "iss=https", "iss=http", 1), 400, "another provider")
	refused(v, strings.Replace(link, "tenant=eu", "tenant=none", 1), 400, "nobody can sign in")

	for want, issuer := range map[string]*v1.Issuer{
		"no such secret for this issuer": {Issuer: first.Issuer, ClientId: "x", SecretName: "CORP"},
		"never the secret itself":        {Issuer: second.Issuer, ClientId: "x", SecretName: "CORP_FILE"},
		"calls itself":                   {Issuer: first.Issuer + "/", ClientId: "x"},
		"cannot read":                    {Issuer: first.Issuer + "/nowhere", ClientId: "x"},
		"client_id: give":                {Issuer: first.Issuer, Scopes: []string{"groups"}},
	} {
		if _, err := us.SetIssuer(t.Context(), tenant.Admin(), &v1.SetIssuerRequest{Issuer: issuer}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if strings.Contains(fmt.Sprint(must(t, eu.ExportRecords, tenant.Admin(), nil)), idp.ClientSecret) {
		t.Error("the client's secret is in the store")
	}
	t.Setenv("PRECEPT_OIDC_SECRET_CORP", "a wrong one")
	back = v.visit(second, linkTo(second, "eu"), "dana")
	refused(back.browser, back.path, 503, "could not finish")
}

// behindProxy returns a browser whose requests come as a proxy that terminates TLS for a host would pass them on.
func (v browser) behindProxy(host string) browser {
	client := *v.client
	client.Transport = hostRewriter{host, client.Transport}
	v.client = &client
	return v.with("X-Forwarded-Proto", "https")
}

type hostRewriter struct {
	host string
	next http.RoundTripper
}

func (h hostRewriter) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Host = h.host
	return h.next.RoundTrip(r)
}
