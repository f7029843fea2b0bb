package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/console"
)

const (
	everyRole = "agent executor ingester author reviewer analyst admin"
	anyone    = "anyone" // with a session, or with none
)

// A rule says who may use a route, and what they get.
type rule struct {
	roles  string
	status int
	// outside is the status for those roles in another tenant, which has only the same schema.
	outside int
	// request returns a path with real ids of the shop, and then the names and values of a form.
	request func(*shop) []string
}

func always(request ...string) func(*shop) []string { return func(*shop) []string { return request } }

// rules is the specification of who may open what. It is written out, and not taken from the code.
func rules() map[string]rule {
	const analysts, readers = "analyst admin", "author analyst admin"
	return map[string]rule{
		"GET /console/static/{file}":    {anyone, 200, 200, always("static/base.css")},
		"GET /console/sign-in":          {anyone, 200, 200, always("sign-in")},
		"POST /console/sign-in":         {anyone, 401, 401, always("sign-in", "token", "made-up")},
		"GET /console/sign-in/provider": {anyone, 400, 400, always("sign-in/provider?tenant=default&issuer=https://idp.invalid")},
		"GET /console/callback/{host}":  {anyone, 400, 400, always("callback/idp.invalid?state=x&code=y")},
		"POST /console/sign-out":        {anyone, 303, 303, always("sign-out")},
		"GET /console/{$}":              {everyRole, 0, 0, always("")},
		"/console/":                     {everyRole, 404, 404, always("nothing")},

		"GET /console/overview": {analysts, 200, 200, always("overview")},
		"GET /console/switch":   {"admin", 200, 200, always("switch?kind=tenant")},
		"POST /console/switch":  {"admin", 303, 400, always("switch?kind=agent&target=ours-agent", "reason", "A drill")},

		"GET /console/rollout": {analysts, 200, 200, always("rollout")},
		"GET /console/mode":    {"admin", 200, 200, always("mode?action=refund&observe=1")},
		"POST /console/mode":   {"admin", 303, 303, always("mode?action=refund&observe=1", "reason", "A first day")},

		"GET /console/search":        {analysts, 303, 303, func(s *shop) []string { return []string{"search?q=" + s.refund(1)} }},
		"GET /console/decisions":     {analysts, 200, 200, always("decisions")},
		"GET /console/task":          {analysts, 200, 200, always("task?id=t1")},
		"GET /console/unsettled":     {analysts, 200, 200, always("unsettled")},
		"GET /console/decisions.csv": {analysts, 200, 200, always("decisions.csv")},
		"GET /console/decisions/{id}": {"agent reviewer analyst admin", 200, 404, func(s *shop) []string {
			return []string{"decisions/" + s.refund(60)}
		}},
		"GET /console/decisions/{id}/evidence": {analysts, 200, 404, func(s *shop) []string { return []string{"decisions/" + s.refund(1) + "/evidence"} }},
		"GET /console/entity":                  {analysts, 200, 404, always("entity?id=Order/ours")},

		"GET /console/reviews":       {"reviewer analyst admin", 200, 200, func(s *shop) []string { return []string{"reviews?answered=" + s.refund(60)} }},
		"POST /console/reviews/{id}": {"reviewer admin", 303, 404, func(s *shop) []string { return []string{"reviews/" + s.refund(60), "answer", "approve"} }},

		"GET /console/policies":        {readers, 200, 200, always("policies")},
		"GET /console/policies/{name}": {readers, 200, 404, always("policies/refunds")},
		"GET /console/proposals/{id}":  {readers, 200, 404, func(s *shop) []string { return []string{"proposals/" + s.propose("")} }},
		"POST /console/proposals/{id}": {"author admin", 303, 404, func(s *shop) []string { return []string{"proposals/" + s.propose(""), "answer", "approve"} }},
		"GET /console/backtest":        {readers, 200, 400, always("backtest?version=refunds@1")},
		"POST /console/backtest":       {readers, 303, 303, always("backtest", "text", fmt.Sprintf(shopPolicy, 1, 5))},
		"GET /console/draft/names":     {readers, 200, 200, always("draft/names")},
		"POST /console/draft/check":    {readers, 200, 200, always("draft/check", "text", "policy: [")},
		"POST /console/draft/download": {readers, 200, 200, func(s *shop) []string { return []string{"draft/download", "draft", packed(s.t, neverPolicy)} }},
		"POST /console/draft/propose":  {"author admin", 303, 303, func(s *shop) []string { return []string{"draft/propose", "draft", packed(s.t, neverPolicy)} }},
		"GET /console/changes":         {analysts, 200, 200, always("changes")},
		"GET /console/looks":           {"admin", 200, 200, always("looks")},
		"GET /console/look-back":       {analysts, 200, 200, always("look-back?since=2026-01-01")},
	}
}

func TestEveryRouteAsEveryUser(t *testing.T) {
	table := rules()
	for _, pattern := range console.Patterns() {
		r, listed := table[pattern]
		delete(table, pattern)
		if !listed {
			t.Errorf("the table lacks %s; say who may open it", pattern)
			continue
		}
		t.Run(pattern, func(t *testing.T) { tryAll(t, strings.HasPrefix(pattern, "POST"), r) })
	}
	for pattern := range table {
		t.Errorf("the table has %s, and the console does not", pattern)
	}
}

func tryAll(t *testing.T, posts bool, r rule) {
	ours := newShop(t)
	theirs := emptyShop(t)
	theirs.Pack(shopSchema, "{policy: theirs, version: 1, permits: [refund]}")
	ours.refund(1)
	ours.agent = ours.Recognise(ours.grantRole("ours-agent", "agent"))
	replica := tenanttest.Open(t, ours.Store, "2026-03-01T12:00:00Z")
	noSession := serve(t, ours, theirs)
	send := func(who string, v browser, request []string) (a answer) {
		if posts {
			a = v.post(request[0], request[1:]...)
		} else {
			a = v.get(request[0])
		}
		a.what += " " + who
		checkHeaders(a)
		return a
	}
	// expectNoAccess sends a request that must neither change the shop nor learn of it.
	expectNoAccess := func(who string, v browser, request []string) answer {
		before := ours.revision()
		a := send(who, v, request)
		if ours.revision() != before {
			t.Errorf("%s: it wrote to the shop's log", a.what)
		}
		for _, mark := range []string{"ours-bot", "ours-buyer", "ours-proposer", "0.00 EUR", "1.00 EUR", "Nora"} {
			if strings.Contains(a.body, mark) {
				t.Errorf("%s: it shows %s", a.what, mark)
			}
		}
		return a
	}
	gets := func(a answer, status int) {
		if to := a.header.Get("Location"); status == 0 && a.status != 200 && a.status != 303 || r.roles != anyone && strings.Contains(to, "sign-in") {
			t.Errorf("%s: got %d %s", a.what, a.status, to)
		} else if status != 0 {
			a.is(status)
		}
	}
	expectSignIn := func(a answer) {
		if r.roles == anyone {
			a.is(r.status)
		} else if a.status == http.StatusUnauthorized { // the form had a note or a reason, which is shown again
			a.is(a.status, "Nothing was recorded").link("/console/sign-in")
		} else if to := a.header.Get("Location"); a.status != http.StatusSeeOther || !strings.HasPrefix(to, "/console/sign-in") {
			t.Errorf("%s: got %d %s, want the sign-in form", a.what, a.status, to)
		}
	}

	expectSignIn(expectNoAccess("with no session", noSession, r.request(ours)))
	expectSignIn(expectNoAccess("with the API's header", noSession.with("Authorization", "Bearer "+ours.grantRole("header", "admin")), r.request(ours)))
	for role := range strings.FieldsSeq(everyRole) {
		token := ours.grantRole("ours-"+role, role)
		if role == "agent" {
			ours.agent = ours.Recognise(token)
		}
		request := r.request(ours)
		insider := noSession.as(token)
		outsider := noSession.as(theirs.grantRole(role, role))
		if posts {
			expectNoAccess("as "+role+", from another site", insider.with("Sec-Fetch-Site", "cross-site"), request).is(403, "another site")
			expectNoAccess("as "+role+", from a neighbour", insider.with("Sec-Fetch-Site", "same-site"), request).is(403, "another site")
			expectNoAccess("as "+role+", from another origin", insider.with("Origin", "http://127.0.0.1:1"), request).is(403, "another site")
		}
		gone := noSession.as(ours.grantRole("gone", role))
		must(t, replica.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "gone"})
		expectSignIn(expectNoAccess("as "+role+", revoked on another replica", gone, request))
		if r.roles == anyone || slices.Contains(strings.Fields(r.roles), role) {
			gets(expectNoAccess("as another tenant's "+role, outsider, request), r.outside)
			gets(send("as "+role, insider, request), r.status) // so the request was a real one, and is not used up
		} else {
			expectNoAccess("as another tenant's "+role, outsider, request).is(403)
			expectNoAccess("as "+role, insider, request).is(403)
		}
	}
}

func checkHeaders(a answer) {
	a.t.Helper()
	policy := a.header.Get("Content-Security-Policy")
	for _, directive := range []string{"default-src 'none'", "script-src 'self';", "style-src 'self';", "form-action 'self'", "base-uri 'none'", "frame-ancestors 'none'"} {
		if !strings.Contains(policy, directive) || strings.Contains(policy, "unsafe") {
			a.t.Errorf("%s: the policy %q lacks %q, or is unsafe", a.what, policy, directive)
		}
	}
	if a.header.Get("Cache-Control") != "no-store" || a.header.Get("X-Content-Type-Options") != "nosniff" {
		a.t.Errorf("%s: got the headers %v", a.what, a.header)
	}
}

func TestEachRoleIsOfferedOnlyWhatItCanOpen(t *testing.T) {
	s := newShop(t)
	allowed, denied, held := s.refund(30), s.refund(200), s.refund(60)
	s.refund(70) // for which the last is a precedent
	s.propose("")
	site := serve(t, s)
	for role, sections := range map[string]string{
		"admin": "Overview Decisions Reviews Unsettled Policies Rollout Backtest Look-back Changes", "analyst": "Overview Decisions Reviews Unsettled Policies Rollout Backtest Look-back Changes",
		"reviewer": "Reviews", "author": "Policies Backtest", "executor": "",
	} {
		v := site.as(s.grantRole("a-"+role, role))
		v.get("nothing").is(404, strings.Join(strings.Fields("/ " + sections + " a-" + role)[1:], " "))
		pages := v.crawl("", func(a answer) {
			if a.status != 200 && a.status != 303 || strings.Contains(a.body, `role="alert"`) {
				t.Errorf("%s is led to %s: %d %.400s", role, a.what, a.status, a.text())
			}
		})
		if pages < 4+3*len(strings.Fields(sections)) {
			t.Errorf("%s reaches only %d addresses", role, pages)
		}
	}

	reviewer := site.as(s.grantRole("r", "reviewer"))
	reviewer.get("decisions/"+held).is(200, "Approve", "What would change it", "!Evidence", "!Replayed")
	reviewer.get("decisions/" + denied).is(404)
	reviewer.get("decisions/" + allowed).is(404)
	site.as(s.grantRole("a", "analyst")).get("decisions/"+held).is(200, "It waits for a reviewer", "!Reject", "Evidence", "Exactly as recorded")
	site.as(s.grantRole("a", "analyst")).get("overview").is(200, "An admin can stop", "!Stop everything")
	site.as(s.grantRole("other", "agent")).get("decisions/" + held).is(404)
	site.as(s.grantRole("feed", "ingester")).get("").is(200, "has no pages here", "Sources erp")
}
