package console_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

func (a answer) cookie() *http.Cookie {
	a.t.Helper()
	c, err := http.ParseSetCookie(a.header.Get("Set-Cookie"))
	if err != nil {
		a.t.Fatalf("%s: %d with no cookie: %v", a.what, a.status, err)
	}
	return c
}

func TestASessionHoldsOnEveryReplicaUntilItsTokenEnds(t *testing.T) {
	s := newShop(t)
	first, second := serve(t, s), serve(t, tenanttest.Open(t, s.Store, "2026-03-01T12:00:00Z"))
	const wanted = "/console/decisions?entity=ours&verdict=deny"
	first.get("/").leadsTo("/console/")
	form := "/console/sign-in?next=" + url.QueryEscape(wanted)
	if !strings.Contains(first.get(first.get(wanted).leadsTo(form).header.Get("Location")).body, `action="`+form+`"`) {
		t.Error("the form forgets the page that was asked for")
	}

	token := s.grantRole("ana", "analyst")
	c := first.post(form, "token", " "+token+"\n").leadsTo(wanted).cookie()
	if strings.Contains(c.Value, token) || !c.HttpOnly || c.SameSite != http.SameSiteLaxMode || c.Path != "/console/" || c.Secure || c.MaxAge != 8*60*60 {
		t.Errorf("got the cookie %v", c)
	}
	second.as(c.Value).get(wanted).is(200, "ana")
	second.with("Cookie", "precept_session="+c.Value+"; precept_session="+s.grantRole("planted", "admin")).get(wanted).is(303)
	if out := second.as(c.Value).post("sign-out").leadsTo("/console/sign-in").cookie(); out.MaxAge >= 0 || out.Value != "" {
		t.Errorf("signing out sets %v", out)
	}
	first.as(c.Value).get("").leadsTo("/console/sign-in?ended=1")

	c = first.post(form, "token", token).cookie()
	must(t, s.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "ana"})
	if ended := second.as(c.Value).get("").leadsTo("/console/sign-in?ended=1").cookie(); ended.MaxAge >= 0 {
		t.Errorf("an ended session keeps %v", ended)
	}
}

func TestTheCookieNeverOpensTheAPI(t *testing.T) {
	s := newShop(t)
	v := serve(t, s).as(s.grantRole("boss", "admin"))
	v.get("overview").is(200)
	for _, path := range []string{v1.AccessService_WhoAmI_FullMethodName, v1.AuditService_ListDecisions_FullMethodName, "/events/orders"} {
		v.send(http.MethodPost, path, strings.NewReader("{}")).is(401, "the call has no token")
	}
}

func TestSignInLeadsNowhereElse(t *testing.T) {
	s := newShop(t)
	v := serve(t, s)
	token := s.grantRole("ana", "analyst")
	for _, next := range []string{
		"https://example.invalid/console/", "//example.invalid/console/", `/\example.invalid`, "/console/../healthz", "/console/..//example.invalid",
		"/console/%2e%2e/healthz", `/console/..\..\/example.invalid`, "/console/.\t./x", "/console/x\r\nSet-Cookie: a=b", "javascript:alert(1)", "/consoles", "",
	} {
		v.post("sign-in?next="+url.QueryEscape(next), "token", token).leadsTo("/console/")
	}
}

func TestSignInRefusesWhatCannotWork(t *testing.T) {
	s := newShop(t)
	v := serve(t, s)
	for _, a := range []answer{
		v.post("sign-in").is(401, "not one of this server's"),
		v.post("sign-in", "token", "\xff\x00<b>").is(401, "not one of this server's"),
		v.post("sign-in", "token", strings.Repeat("x", 5000)).is(401, "not one of this server's"),
		v.post("sign-in", "token", s.grantRole("bot", "agent")).is(200, "This token is for a program"),
		v.post("sign-in?challenge=cut-short", "token", s.grantRole("ana", "analyst")).is(400, "copy all of it"),
		v.post("sign-in", "token", strings.Repeat("x", 70_000)).is(413),
		v.with("Sec-Fetch-Site", "cross-site").post("sign-in", "token", s.grantRole("planted", "admin")).is(403, "another site"),
	} {
		if set := a.header.Get("Set-Cookie"); set != "" {
			t.Errorf("a refusal sets %s", set)
		}
	}
}

func TestAnyAdminTokenFitsTheCookie(t *testing.T) {
	const token = `a "chosen" one; with+signs%`
	s := emptyShop(t)
	if _, err := s.EnsureAdmin(t.Context(), token); err != nil {
		t.Fatal(err)
	}
	v := serve(t, s)
	v.as(v.post("sign-in", "token", token).cookie().Value).get("overview").is(200, "No decisions in this time")
}

func TestTheCookieIsSecureWhereTheConnectionIs(t *testing.T) {
	s := newShop(t)
	token := s.grantRole("ana", "analyst")
	certified := httptest.NewTLSServer(nil) // only for its certificate, and a client that trusts it
	certified.Close()
	direct := serveWith(t, "https", certified.Client().Transport, func(ctx context.Context, l net.Listener) error {
		return server.Options{TLS: func() *tls.Config { return certified.TLS }}.Serve(ctx, l, s)
	})
	proxied := serve(t, s).with("Sec-Fetch-Site", "same-origin")
	for name, v := range map[string]browser{
		"TLS": direct, "a proxy's header": proxied.with("X-Forwarded-Proto", "https"), "the browser's origin": proxied.with("Origin", "https://precept.example"),
	} {
		c := v.post("sign-in", "token", token).cookie()
		v.as(c.Value).get("decisions").is(200)
		if !c.Secure {
			t.Errorf("%s: the cookie is not secure", name)
		}
	}
}
