package browser_test

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/idp"
	"github.com/precept-graph/precept/internal/test/rig"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

const companyPolicy = `policy: refunds
version: 1
permits: [refund]
rules:
  - id: large
    require: args.amount <= money("50.00 EUR")
    else: review
    because: A large refund needs a second look.
`

// A screen is a window's size, with how many replicas a journey in it is spread over.
type screen struct {
	name          string
	width, height int64
	replicas      int
}

var screens = []screen{{"phone", 390, 844, 1}, {"laptop", 1440, 900, 1}, {"laptop on three replicas", 1440, 900, 3}}

// A company has a real provider, and replicas of one tenant behind a TLS proxy that sends each request to the next of them.
// Dana and Eli are reviewers and authors there, by their group. The tenant has the order 1.
type company struct {
	*tenanttest.Tenant
	t        *testing.T
	screen   screen
	console  string   // its address, through the proxy
	replicas []string // each one's own host and port
	provider *idp.Provider
}

func newCompany(t *testing.T, s screen) *company {
	adminOf(t, "refunds") // which skips the test where there is no browser
	c := &company{t: t, screen: s}
	store := tenanttest.NewStore(t)
	var all []*tenanttest.Tenant
	for range s.replicas {
		c.Tenant = tenanttest.OpenWith(t, store, "2026-01-01", func(o *tenant.Options) { o.Clock = nil })
		all, c.replicas = append(all, c.Tenant), append(c.replicas, serveInProcess(t, c.Tenant))
	}
	var requests atomic.Int64
	proxy := httptest.NewTLSServer(idp.Proxy(func() string { return c.replicas[int(requests.Add(1))%len(c.replicas)] }))
	t.Cleanup(proxy.Close)
	c.console = proxy.URL + "/console/"
	c.provider = idp.Start(t, idp.People{
		"dana": {"name": "Dana Wu", "email": "dana@example.com", "email_verified": true, "groups": []string{"staff"}},
		"eli":  {"name": "Eli Roth", "email": "eli@example.com", "email_verified": true, "groups": []string{"staff"}},
		"gus":  {"name": "Gus Guest"},
	}, proxy.URL, "http://"+c.replicas[0])
	allowOrigins(proxy.URL, c.provider.Issuer, "http://"+c.replicas[0])

	c.Pack(tenanttest.RefundSchema, companyPolicy)
	c.Facts(tenanttest.CoverAll, tenanttest.Order(1))
	_, err := c.SetIssuer(t.Context(), tenant.Admin(), &v1.SetIssuerRequest{Issuer: &v1.Issuer{Issuer: c.provider.Issuer, ClientId: idp.PublicClient}})
	rig.Check(t, err)
	c.Grant(&v1.Grant{Name: "staff", Roles: []string{"reviewer", "author"}, Oidc: &v1.OidcMatch{Issuer: c.provider.Issuer, Claim: "groups", Value: "staff"}})
	for _, replica := range all { // the sign-in page waits only briefly for the store
		rig.Check(t, replica.Ready(t.Context()))
	}
	return c
}

func serveInProcess(t *testing.T, replica server.Tenant) (address string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	ended := make(chan error, 1)
	go func() { ended <- server.Options{}.Serve(t.Context(), l, replica) }()
	t.Cleanup(func() { rig.Check(t, <-ended) })
	return l.Addr().String()
}

// newTab returns a tab of the company's screen size, which takes the test's own certificates.
func (c *company) newTab() tab {
	b := newTab(c.t)
	b.do(chromedp.EmulateViewport(c.screen.width, c.screen.height), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
		return err
	}))
	return b
}

// signIn returns a new tab in which someone has come to a page of the console by way of the provider.
func (c *company) signIn(subject, path string) tab {
	c.t.Helper()
	b := c.newTab()
	b.open(c.console + path)
	if status := b.throughProvider(subject); status != 200 {
		c.t.Fatalf("signing in led to status %d: %s", status, b.text("main"))
	}
	return b
}

// throughProvider goes from the sign-in page to the provider and back, and returns the status of the page that follows.
func (b tab) throughProvider(subject string) int {
	b.t.Helper()
	b.click("[data-provider]")
	b.write("[name=login]", subject)
	return b.load(press("button"))
}

// isAccessible checks the page with axe, and that it fits the window.
func (b tab) isAccessible() {
	b.t.Helper()
	axe, err := os.ReadFile(filepath.Join(os.Getenv("PRECEPT_TEST_NODE_MODULES"), "axe-core", "axe.min.js"))
	rig.Check(b.t, err)
	b.do(chromedp.Evaluate[chromedp.Void](string(axe)))
	for _, finding := range run(b, chromedp.Evaluate[[]string](fmt.Sprintf(seriousFindings, ""), chromedp.EvalAwaitPromise)) {
		b.t.Errorf("%s: %s", b.text("h1"), finding)
	}
	b.expectTrue(`document.documentElement.scrollWidth <= innerWidth`)
}

func (c *company) sessions() []*v1.Session {
	res, err := c.GetAccess(c.t.Context(), tenant.Admin(), nil)
	rig.Check(c.t, err)
	return res.GetSessions()
}

func TestAReviewerSignsInAnswersWithdrawsAndSignsOut(t *testing.T) {
	for _, s := range screens {
		t.Run(s.name, func(t *testing.T) {
			c := newCompany(t, s)
			id := c.Expect(tenanttest.Refund(1, 60), tenanttest.Review).GetReviewId()
			b := c.newTab()
			b.open(c.console + "reviews")
			b.isAccessible()
			b.screenshot("sign-in-with-" + s.name)
			b.throughProvider("dana")
			b.shows(".account", "Dana Wu")
			b.isAccessible()

			b.click("[value=approve]")
			b.shows(".notice", id+" is approved")
			b.click(".notice a")
			b.shows("#case", "Dana Wu (dana@example.com) approved")
			b.isAccessible()
			b.click("#case [value=withdraw]")
			b.shows("#case", "withdrew that", "0 of 1")

			if len(c.sessions()) != 1 {
				t.Errorf("the sessions are %v", c.sessions())
			}
			b.click("[aria-label='Sign out']")
			b.open(c.console + "reviews")
			b.shows("h1", "Sign in")
			if len(c.sessions()) != 0 {
				t.Errorf("signing out leaves %v", c.sessions())
			}
		})
	}
}

// A terminal runs the binary as a person with no token, in a home folder of their own.
type terminal struct {
	t   *testing.T
	env []string
}

func (term terminal) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(term.t.Context(), rig.Binary(term.t), args...)
	cmd.Env = term.env
	return cmd
}

func (term terminal) expect(want string, args ...string) {
	term.t.Helper()
	if out, _ := term.command(args...).CombinedOutput(); !strings.Contains(string(out), want) {
		term.t.Errorf("precept %v lacks %q: %s", args, want, out)
	}
}

// login runs precept login, and has finish do a person's part with its link and its input.
func (term terminal) login(finish func(link string, keyboard io.Writer)) {
	term.t.Helper()
	cmd := term.command("login", "--no-browser")
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StderrPipe()
	rig.Check(term.t, cmp.Or(inErr, outErr, cmd.Start()))
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if link := strings.TrimSpace(lines.Text()); isAbsolute(link) {
			_, port, _ := strings.Cut(link, "port=")
			allowOrigins("http://127.0.0.1:" + port)
			finish(link, in)
		}
	}
	rig.Check(term.t, cmd.Wait())
}

func TestATerminalSignsInThroughTheBrowser(t *testing.T) {
	c := newCompany(t, screen{"phone", 390, 844, 2})
	home := t.TempDir()
	term := terminal{t, []string{"HOME=" + home, "PRECEPT_SERVER=" + c.replicas[0]}}
	term.expect("or run `precept login`", "whoami")

	guest := c.newTab()
	guest.open(c.console)
	guest.throughProvider("gus")
	guest.shows("main", "no role", c.provider.Issuer+"|gus")
	guest.isAccessible()

	term.login(func(link string, keyboard io.Writer) { // as over SSH
		b := c.newTab()
		b.open(link)
		b.throughProvider("eli")
		b.isAccessible()
		_, err := fmt.Fprintf(keyboard, "a wrong code\nanother\n%s\n", run(b, chromedp.Evaluate[string](`document.querySelector("#code").value`)))
		rig.Check(t, err)
	})
	term.expect("Eli Roth (eli@example.com), in the tenant", "whoami")
	term.login(func(link string, _ io.Writer) {
		b := c.newTab()
		b.open(link)
		b.throughProvider("dana")
		b.click("#finish")
		b.shows("body", "Your terminal is signed in")
	})
	if sessions := c.sessions(); len(sessions) != 1 || !sessions[0].GetForTerminal() {
		t.Errorf("the sessions are %v", sessions)
	}
	stored, err := filepath.Glob(filepath.Join(home, ".config", "precept", "sessions", "*", ".credentials.json"))
	if err != nil || len(stored) != 1 {
		t.Fatal(stored, err)
	}
	if info, err := os.Stat(stored[0]); err != nil || info.Mode() != 0o600 {
		t.Errorf("the session's file is %v, %v", info, err)
	}

	id := c.Expect(tenanttest.Refund(1, 60), tenanttest.Review).GetReviewId()
	term.expect("Dana Wu (dana@example.com) approved", "review", "approve", id)
	term.expect(c.provider.Issuer+"|dana", "review", "show", id, "--json")
	requests := rig.Folder(t, map[string]string{"r.jsonl": `{"action":"refund","args":{"order":"1","amount":"1.00 EUR"}}`})
	term.expect("never uses your `precept login`", "check", filepath.Join(requests, "r.jsonl"))
	term.expect("there is no token", "whoami", "--server", c.replicas[1])
	term.expect("there is no token", "whoami", "--tls")
	terminal{t, append(term.env, "PRECEPT_TOKEN=")}.expect("there is no token", "whoami")

	term.expect("signed out", "logout")
	term.expect("there is no token", "whoami")
	if len(c.sessions()) != 0 {
		t.Errorf("precept logout leaves %v", c.sessions())
	}

	b := c.signIn("dana", "reviews")
	adminToken, err := c.EnsureAdmin(t.Context(), "")
	rig.Check(t, err)
	term.expect("Dana Wu (dana@example.com)", "access", "--token", adminToken)
	term.expect("revoked session", "revoke", c.provider.Issuer+"|dana", "--token", adminToken)
	b.open(c.console + "reviews")
	b.shows("main", "Your session has ended")
	term.expect("/console/callback/127.0.0.1", "issuer", c.provider.Issuer, "--client-id", idp.PublicClient, "--token", adminToken)
}
