package console_test

import (
	"context"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

const (
	shopSchema = `
sources: {erp: {feeds: ["*"]}}
nodes:
  Order: {total: money, label: {type: string, optional: true}}
  Customer: {name: {type: string, personal: true, optional: true}}
edges: {placed_by: {from: Order, to: Customer, one: true, inverse: orders}}
actions: {refund: {effect: irreversible, args: {order: Order, amount: money, note: {type: string, optional: true}}}}
`
	// In shopPolicy, a refund above the order's total is denied, and one above some amount needs review.
	shopPolicy = `
policy: refunds
version: %d
valid_from: always
permits: [refund]
rules:
  - {id: total, require: args.amount <= args.order.total, because: "Only ${args.order.total} was paid."}
  - {id: large, require: args.amount <= money("%d.00 EUR"), else: review, because: It is large.}
`
)

// A shop is a tenant with the order "ours" of 100.00 EUR.
type shop struct {
	*tenanttest.Tenant
	t       *testing.T
	agent   *tenant.Caller
	version int
}

func newShop(t *testing.T) *shop {
	s := emptyShop(t)
	s.Pack(shopSchema, fmt.Sprintf(shopPolicy, 1, 50))
	s.Facts(tenanttest.CoverAll, `{"node":"Customer/ours-buyer","props":{"name":"Nora"},"valid_from":"always","source":"erp"}`, orderLine("ours", "100.00", "always"),
		`{"edge":"placed_by","from":"Order/ours","to":"Customer/ours-buyer","valid_from":"always","source":"erp"}`)
	s.agent = s.Recognise(s.grantRole("ours-bot", "agent"))
	s.version = 1
	return s
}

func emptyShop(t *testing.T) *shop {
	return &shop{Tenant: tenanttest.New(t, "2026-03-01T12:00:00Z"), t: t}
}

func orderLine(id, total, from string) string {
	return fmt.Sprintf(`{"node":"Order/%s","props":{"total":"%s EUR"},"valid_from":%q,"source":"erp"}`, id, total, from)
}

// must makes a call that must succeed, with no server between.
func must[Req, Res any](t *testing.T, method func(context.Context, *tenant.Caller, Req) (Res, error), by *tenant.Caller, req Req) Res {
	t.Helper()
	res, err := method(t.Context(), by, req)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// grantRole returns a token with one role.
func (s *shop) grantRole(name, role string) string {
	s.t.Helper()
	g := &v1.Grant{Name: name, Roles: []string{role}}
	switch role {
	case "agent":
		g.Actions = []string{"*"}
	case "ingester":
		g.Sources = []string{"erp"}
	}
	res := must(s.t, s.CreateGrant, tenant.Admin(), &v1.CreateGrantRequest{Grant: g, Replace: true})
	s.Approve(res.GetProposalId())
	return res.GetToken()
}

// refund asks for whole euros, and returns the decision's id.
func (s *shop) refund(euros int) string {
	s.t.Helper()
	return must(s.t, s.ValidateAction, s.agent, tenanttest.Refund("ours", euros)).GetDecisionId()
}

// propose has an author propose a policy file, or else the next version with a limit of 20.00.
func (s *shop) propose(policy string) string {
	s.t.Helper()
	if !must(s.t, s.ListPolicies, tenant.Admin(), &v1.ListPoliciesRequest{}).GetApprovalRequired() {
		must(s.t, s.SetPolicyApproval, tenant.Admin(), &v1.SetPolicyApprovalRequest{Required: true})
	}
	s.version++
	if policy == "" {
		policy = fmt.Sprintf(shopPolicy, s.version, 20)
	}
	return must(s.t, s.LoadPack, s.Recognise(s.grantRole(fmt.Sprint("ours-proposer-", s.version), "author")), &v1.LoadPackRequest{Files: []*v1.File{
		{Name: "schema.yaml", Text: shopSchema}, {Name: "policies/next.yaml", Text: policy},
	}}).GetProposalId()
}

func (s *shop) revision() uint64 {
	return must(s.t, s.GetOverview, tenant.Admin(), &v1.GetOverviewRequest{Days: 1}).GetRevision()
}

// A browser sends what a browser would, and follows no redirect.
type browser struct {
	t      *testing.T
	client *http.Client
	origin string
	header http.Header
}

func serve(t *testing.T, tenants ...server.Tenant) browser {
	return serveWith(t, "http", &http.Transport{}, func(ctx context.Context, l net.Listener) error {
		return server.Options{Pause: func(context.Context, time.Duration) {}}.Serve(ctx, l, tenants...)
	})
}

func serveWith(t *testing.T, scheme string, transport http.RoundTripper, run func(context.Context, net.Listener) error) browser {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- run(t.Context(), l) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return browser{t, client, scheme + "://" + l.Addr().String(), http.Header{}}
}

func (v browser) with(name, value string) browser {
	v.header = v.header.Clone()
	v.header.Set(name, value)
	return v
}

func (v browser) as(token string) browser { return v.with("Cookie", "precept_session="+token) }

type answer struct {
	t      *testing.T
	what   string
	status int
	header http.Header
	body   string
}

func (v browser) start(method, path string, body io.Reader) *http.Response {
	v.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = "/console/" + path
	}
	req, err := http.NewRequestWithContext(v.t.Context(), method, v.origin+path, body)
	if err != nil {
		v.t.Fatal(err)
	}
	req.Header = v.header
	res, err := v.client.Do(req)
	if err != nil {
		v.t.Fatal(err)
	}
	return res
}

func (v browser) send(method, path string, body io.Reader) answer {
	v.t.Helper()
	res := v.start(method, path, body)
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return answer{v.t, method + " " + path, res.StatusCode, res.Header, string(text)}
}

func (v browser) get(path string) answer {
	v.t.Helper()
	return v.send(http.MethodGet, path, nil)
}

// follow opens the page that an answer leads to.
func (v browser) follow(a answer) answer {
	v.t.Helper()
	return v.get(a.is(http.StatusSeeOther).header.Get("Location"))
}

// signer returns whom the pages are drawn for, or "" with no session.
func (v browser) signer() string {
	shown := regexp.MustCompile(`(?s)title="Tenant">([^<]*)<.*<strong title="([^"]*)"`).FindStringSubmatch(v.get("nowhere").body)
	if shown == nil {
		return ""
	}
	return html.UnescapeString(shown[2] + " in " + shown[1])
}

// post sends a form of names and values, from a page that was drawn for the visitor.
func (v browser) post(path string, pairs ...string) answer {
	v.t.Helper()
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Add(pairs[i], pairs[i+1])
	}
	if !form.Has("drawn_for") {
		form.Set("drawn_for", v.signer())
	}
	return v.with("Content-Type", "application/x-www-form-urlencoded").send(http.MethodPost, path, strings.NewReader(form.Encode()))
}

var (
	tags  = regexp.MustCompile(`<[^>]*>`)
	hrefs = regexp.MustCompile(`href="(/console/[^"]*)"`)
)

// text returns what a reader sees.
func (a answer) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(a.body, " "))), " ")
}

func (a answer) links() (links []string) {
	for _, m := range hrefs.FindAllStringSubmatch(a.body, -1) {
		links = append(links, html.UnescapeString(m[1]))
	}
	return links
}

// link returns the first address that holds a text.
func (a answer) link(holding string) string {
	a.t.Helper()
	for _, link := range a.links() {
		if strings.Contains(link, holding) {
			return link
		}
	}
	a.t.Fatalf("%s has no link with %q", a.what, holding)
	return ""
}

// is checks the status, and that a reader sees some texts. One that starts with "!" must be absent.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	ok := a.status == status
	seen := a.text()
	for _, text := range texts {
		unwanted, negated := strings.CutPrefix(text, "!")
		ok = ok && strings.Contains(seen, unwanted) != negated
	}
	if !ok {
		a.t.Errorf("%.200s: got %d %.1500s; want %d with %q", a.what, a.status, seen, status, texts)
	}
	return a
}

func (a answer) leadsTo(address string) answer {
	a.t.Helper()
	if got := a.header.Get("Location"); a.status != http.StatusSeeOther || got != address {
		a.t.Errorf("%s: got %d to %q, want 303 to %q", a.what, a.status, got, address)
	}
	return a
}

// crawl visits every page that links lead to from one, and returns their number.
func (v browser) crawl(from string, look func(answer)) int {
	v.t.Helper()
	seen := map[string]bool{}
	queue := []string{from}
	for ; len(queue) > 0; queue = queue[1:] {
		address, _, _ := strings.Cut(queue[0], "#")
		// One of each kind will do: the days of a chart, and the views of an entity, are very many.
		kind := regexp.MustCompile(`(since|until|at|revision|fact|fact_line|days)=[^&]*`).ReplaceAllString(address, "$1")
		if seen[kind] {
			continue
		}
		seen[kind] = true
		a := v.get(address)
		look(a)
		queue = append(queue, a.links()...)
		if a.status == http.StatusSeeOther {
			queue = append(queue, a.header.Get("Location"))
		}
	}
	return len(seen)
}
