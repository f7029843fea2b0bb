package proxy_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/clients/sandbox/proxy"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server"
)

const (
	schema = `
actions:
  net.connect:
    effect: read
    args: {host: string, port: int, private_address: {type: string, optional: true}, refused: {type: string, optional: true}}
`
	policy = `
policy: net
version: 1
permits: [net.connect]
rules:
  - {id: refused, require: "!has(args.refused)", because: The proxy refused it.}
  - {id: listed, require: "!args.host.endsWith('unlisted.test')", because: "That host is not listed.\e[2J\r\nX-Injected: é"}
  - {id: private, require: "!has(args.private_address) || args.private_address in ['10.0.0.7', '127.0.0.1']", because: That address is not listed.}
  - {id: ask, require: "!args.host.startsWith('ask.')", else: review, because: It is new.}
  - {id: unread, when: "args.host.startsWith('unread.')", obligations: {unread_tls: "true"}}
  - {id: slow, when: "args.host == 'slow.test'", obligations: {throttle: "1"}}
`
	realToken = "ghp_real/Token+0123456789abcdefghijklmn"

	// No test dials these. The fixture's network leads them to servers on loopback.
	publicAddress, ownAddress = "93.184.216.34", "93.184.216.99"
)

// A fixture is a proxy with a real Precept, on a network that has only what a test puts there.
type fixture struct {
	*proxy.Proxy
	t           *testing.T
	tenant      *tenanttest.Tenant
	stopPrecept func()
	config      proxy.Config
	env         map[string]string // outside the sandbox
	address     string
	elapsed     atomic.Int64

	mu       sync.Mutex
	names    map[string][]string // a name that is not here has publicAddress
	servers  map[string]string   // the real address behind each made-up one
	resolved []string
	dialed   []string
	stderr   strings.Builder
}

// newFixture returns one whose proxy is yet to be started.
func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, tenant: tenanttest.New(t, "2026-06-01"), env: map[string]string{}, names: map[string][]string{}, servers: map[string]string{}}
	f.tenant.Pack(schema, policy)
	l := listen(t)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Options{}.Serve(ctx, l, f.tenant.Tenant) }()
	f.stopPrecept = sync.OnceFunc(func() { stop(); check(<-served) })
	t.Cleanup(f.stopPrecept)
	task := must(f.tenant.CreateTaskCredential(ctx, f.tenant.Agent("coder", "*"), &v1.CreateTaskCredentialRequest{Actions: []string{proxy.Action}}))
	client := must(precept.New(precept.Config{Server: l.Addr().String(), Token: task.GetToken()}))
	t.Cleanup(func() { _ = client.Close() })
	start := time.Now()
	f.config = proxy.Config{
		Client: client, Server: l.Addr().String(), Getenv: func(name string) string { return f.env[name] }, Stderr: f,
		Now: func() time.Time { return start.Add(time.Duration(f.elapsed.Load())) },
		Network: proxy.Network{
			Resolve: f.resolve, Dial: f.dial, Roots: x509.NewCertPool(),
			OwnAddresses: func() ([]netip.Addr, error) { return []netip.Addr{netip.MustParseAddr(ownAddress)}, nil },
		},
	}
	return f
}

func (f *fixture) start() *fixture {
	p := must(proxy.New(f.config))
	f.Proxy = p
	l := listen(f.t)
	f.address = l.Addr().String()
	served := make(chan error)
	go func() { served <- p.Serve(l) }()
	f.t.Cleanup(func() { _ = p.Close(); check(<-served) })
	return f
}

// bind makes realToken a credential for some hosts.
func (f *fixture) bind(hosts ...string) *fixture {
	f.env["GH_TOKEN"] = realToken
	f.config.Credentials = []proxy.Credential{{Variable: "GH_TOKEN", Hosts: hosts}, {Variable: "UNSET_TOKEN", Hosts: hosts}}
	return f
}

func (f *fixture) Write(b []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stderr.Write(b)
}

func (f *fixture) resolve(_ context.Context, name string) (found []netip.Addr, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.resolved = append(f.resolved, name)
	addresses, known := f.names[name]
	if !known {
		addresses = []string{publicAddress}
	}
	for _, addr := range addresses {
		found = append(found, netip.MustParseAddr(addr))
	}
	return found, nil
}

func (f *fixture) dial(_ context.Context, to netip.AddrPort) (net.Conn, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dialed = append(f.dialed, to.String())
	if f.servers[to.String()] == "" {
		return nil, errors.New("nothing listens there")
	}
	return net.Dial("tcp", f.servers[to.String()])
}

func (f *fixture) setName(name string, addresses ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.names[name] = addresses
}

func (f *fixture) setServer(at string, l net.Listener) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.servers[at] = l.Addr().String()
}

// seen returns the names that were resolved, the addresses that were dialed, and what the user was told.
func (f *fixture) seen() (resolved, dialed []string, stderr string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.resolved), slices.Clone(f.dialed), f.stderr.String()
}

// host serves HTTP on port 80 of an address, and HTTPS on 443 with a certificate for example.com and the names under it.
func (f *fixture) host(address string, h http.HandlerFunc) *x509.Certificate {
	plain, secure := httptest.NewServer(h), httptest.NewUnstartedServer(h)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	f.t.Cleanup(plain.Close)
	f.t.Cleanup(secure.Close)
	f.setServer(address+":80", plain.Listener)
	f.setServer(address+":443", secure.Listener)
	f.config.Network.Roots.AddCert(secure.Certificate())
	return secure.Certificate()
}

// echo serves a port of publicAddress that greets, and then sends back what it gets.
func (f *fixture) echo(port string) {
	l := listen(f.t)
	f.setServer(publicAddress+":"+port, l)
	go func() {
		for c, err := l.Accept(); err == nil; c, err = l.Accept() {
			go func() {
				_, _ = io.WriteString(c, "hello\n")
				_, _ = io.Copy(c, c)
				_ = c.Close()
			}()
		}
	}()
}

func sayHost(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Host+r.RequestURI) }

func neverFinish(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

// inside returns a variable of the sandbox's.
func (f *fixture) inside(name string) string {
	for _, pair := range f.Environment(f.address, "/bundle") {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}

// client returns one that works as a program in the sandbox would.
func (f *fixture) client() *http.Client {
	roots := f.config.Network.Roots.Clone()
	roots.AppendCertsFromPEM(f.CABundle())
	return &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(must(url.Parse(f.inside("HTTPS_PROXY")))), TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
	}}
}

// get returns all that a program learns from a request with some headers: the response, or the error.
func (f *fixture) get(address string, headers ...string) string {
	req := must(http.NewRequestWithContext(f.t.Context(), http.MethodGet, address, nil))
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	res, err := f.client().Do(req)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = res.Body.Close() }()
	body, err := io.ReadAll(res.Body)
	return fmt.Sprintln(res.Status, res.Header, string(body), res.Trailer, err)
}

// A response is one whose body is closed when the test ends.
type response struct{ *http.Response }

// open sends a request that must be answered, and leaves the body unread.
func (f *fixture) open(ctx context.Context, address string, header http.Header) response {
	req := must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil))
	maps.Copy(req.Header, header)
	res, err := f.client().Do(req)
	check(err)
	f.t.Cleanup(func() { _ = res.Body.Close() })
	return response{res}
}

// A wire is a connection to the proxy.
type wire struct {
	*net.TCPConn
	lines *bufio.Reader
}

func (f *fixture) send(text string) wire {
	c := must(net.Dial("tcp", f.address)).(*net.TCPConn)
	f.t.Cleanup(func() { _ = c.Close() })
	check(c.SetDeadline(time.Now().Add(time.Minute)))
	must(io.WriteString(c, text))
	return wire{c, bufio.NewReader(c)}
}

// connect sends a CONNECT, and returns its status line.
func (f *fixture) connect(to string) (wire, string) {
	w := f.send("CONNECT " + to + " HTTP/1.1\r\nHost: proxy\r\n\r\n")
	status := w.line()
	for line := status; len(line) > len("\r\n"); {
		line = w.line()
	}
	return w, status
}

func (w wire) line() string {
	line, _ := w.lines.ReadString('\n')
	return line
}

func (w wire) rest() string {
	rest, _ := io.ReadAll(w.lines)
	return string(rest)
}

// log returns the decisions, oldest first, each as its verdict and its arguments.
func (f *fixture) log() (lines []string) {
	for _, d := range must(f.tenant.ListDecisions(f.t.Context(), tenant.Admin(), &v1.ListDecisionsRequest{PageSize: 1000})).GetDecisions() {
		lines = append(lines, strings.TrimPrefix(d.GetVerdict().String(), "VERDICT_")+" "+d.GetArgsJson())
	}
	slices.Reverse(lines)
	return lines
}

func (f *fixture) lastLogged() string { return f.log()[len(f.log())-1] }

// has checks that a text holds each of some parts, and none of those that start with "!".
func (f *fixture) has(text string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if bare, negated := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == negated {
			f.t.Errorf("want %q in: %s", part, text)
		}
	}
}

func listen(t *testing.T) net.Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = l.Close() }) // a server may have closed it
	return l
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
