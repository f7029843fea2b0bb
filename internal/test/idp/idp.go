// Package idp runs a real OpenID provider for a test, under TLS: the certified library oidc-provider, on Node.js.
package idp

import (
	"bufio"
	"bytes"
	"cmp"
	_ "embed"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/precept-graph/precept/internal/engine/access/signin"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

//go:embed provider.mjs
var script string

// The provider's clients.
const (
	PublicClient       = "precept"
	ConfidentialClient = "precept-confidential"
	ClientSecret       = "a-secret-that-only-tests-use"
)

// People are the claims of those whom a provider knows, by subject: name, email, email_verified, employee_id and groups.
type People map[string]map[string]any

// A Provider asks only for a subject, in the field "login". As the standard has it, its ID tokens lack the claims that UserInfo gives.
type Provider struct {
	Issuer string
	t      testing.TB
}

// Start runs a provider until the test ends. Its clients may send people back to consoles at some origins.
// Until then, http.DefaultTransport trusts httptest's certificate, so the test must not be a parallel one.
func Start(t testing.TB, people People, origins ...string) *Provider {
	t.Helper()
	tenanttest.Slow(t)
	library := filepath.Join(os.Getenv("PRECEPT_TEST_NODE_MODULES"), "oidc-provider", "lib", "index.js")
	if _, err := os.Stat(library); err != nil {
		tenanttest.Lacking(t, "this needs oidc-provider; set PRECEPT_TEST_NODE_MODULES to what test/browser/tools.sh prints")
	}
	front := httptest.NewUnstartedServer(nil)
	t.Cleanup(front.Close)
	p := &Provider{Issuer: "https://" + front.Listener.Addr().String(), t: t}
	var callbacks []string
	for _, origin := range origins {
		callbacks = append(callbacks, origin+signin.CallbackPath(p.Issuer))
	}
	settings, err := json.Marshal(map[string]any{"issuer": p.Issuer, "people": people, "clients": []map[string]any{
		{"client_id": PublicClient, "redirect_uris": callbacks, "token_endpoint_auth_method": "none"},
		{"client_id": ConfidentialClient, "redirect_uris": callbacks, "client_secret": ClientSecret},
	}})
	p.check(err)
	front.Config.Handler = Proxy(p.runNode(library, string(settings)))
	front.StartTLS()
	usual := http.DefaultTransport
	http.DefaultTransport = front.Client().Transport
	t.Cleanup(func() { http.DefaultTransport = usual })
	return p
}

// runNode returns the address at which the library listens.
func (p *Provider) runNode(library, settings string) func() string {
	node := exec.Command("node", "--input-type=module", "--eval", script)
	node.Env = append(os.Environ(), "LIBRARY="+library, "SETTINGS="+settings)
	var stderr bytes.Buffer
	node.Stderr = &stderr
	in, inErr := node.StdinPipe()
	out, outErr := node.StdoutPipe()
	p.check(cmp.Or(inErr, outErr, node.Start()))
	p.t.Cleanup(func() {
		if err := cmp.Or(in.Close(), node.Wait()); err != nil {
			p.t.Errorf("the provider: %v\n%s", err, &stderr)
		}
	})
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if port, found := strings.CutPrefix(lines.Text(), "port "); found {
			return func() string { return "127.0.0.1:" + port }
		}
	}
	p.t.Fatal("the provider ended before it listened")
	return nil
}

// Proxy passes each request on, without TLS, to the address that backend then gives, as a load balancer does.
func Proxy(backend func() string) http.Handler {
	return &httputil.ReverseProxy{Transport: &http.Transport{DisableKeepAlives: true}, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: backend()})
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}}
}

// Authorize follows an authorization request as a person in a new browser would, and returns the address that they are sent back to.
func (p *Provider) Authorize(address, subject string) string {
	p.t.Helper()
	jar, err := cookiejar.New(nil)
	p.check(err)
	browser := &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) error {
		if !strings.HasPrefix(next.URL.String(), p.Issuer+"/") {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	form, err := browser.Get(address)
	p.check(err)
	p.check(form.Body.Close())
	back, err := browser.PostForm(form.Request.URL.String(), url.Values{"login": {subject}})
	p.check(err)
	body, err := io.ReadAll(back.Body)
	p.check(cmp.Or(err, back.Body.Close()))
	if back.StatusCode != http.StatusSeeOther {
		p.t.Fatalf("the provider answers %s, and then %s: %s", form.Status, back.Status, body)
	}
	return back.Header.Get("Location")
}

func (p *Provider) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}
