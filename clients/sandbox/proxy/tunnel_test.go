package proxy_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/precept-graph/precept/clients/sandbox/proxy"
)

func (f *fixture) isCut(w wire) {
	f.t.Helper()
	if line, err := w.lines.ReadString('\n'); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		f.t.Errorf("the connection is still open: %q %v", line, err)
	}
}

func TestAnAllowedNameIsNoWayToAnother(t *testing.T) {
	f := newFixture(t).bind("api.example.com").start()
	f.host(publicAddress, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Host, "example.com") || r.Header.Get("Upgrade")+r.Header.Get("X-Forwarded-Host") != "" {
			t.Errorf("the host got a request for %s with %v", r.Host, r.Header)
		}
		sayHost(w, r)
	})
	for _, to := range []string{"example.com:443", "api.example.com:443"} {
		for _, name := range []string{"unlisted.test", ""} {
			w, _ := f.connect(to)
			err := tls.Client(w, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
			f.has(err.Error(), "access denied")
			f.has(f.lastLogged(), "DENY", "handshake names "+name)
		}
	}
	for _, address := range []string{"https://example.com", "https://api.example.com"} {
		f.has(f.get(address, "Host", "unlisted.test"), "403", "Host header names unlisted.test")
	}
	f.has(f.get("http://example.com", "Connection", "Upgrade", "Upgrade", "h2c", "X-Forwarded-Host", "unlisted.test"), "200 OK")
	f.has(f.send("GET http://example.com/ HTTP/1.1\r\nHost: unlisted.test\r\nConnection: close\r\n\r\n").rest(), "example.com/")

	w, _ := f.connect("example.com:443")
	must(io.WriteString(w, "\x80\x2e\x01\x03\x03")) // how a ClientHello starts in SSL 2
	f.has(w.rest(), "\x15\x03\x03")
	f.has(f.lastLogged(), "DENY", "ClientHello")

	w, _ = f.connect("example.com:80")
	must(io.WriteString(w, "GET /first HTTP/1.1\r\nHost: example.com\r\n\r\nGET /second HTTP/1.1\r\nHost: unlisted.test\r\n\r\n"))
	f.has(w.rest(), "example.com/first", "403", "!/second")
	for _, request := range []string{
		"GET http://unlisted.test/ HTTP/1.1\r\nHost: example.com\r\n\r\n", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
		"\r\nGET / HTTP/1.1\r\nHost: unlisted.test\r\n\r\n", "get / HTTP/1.1\r\nHost: unlisted.test\r\n\r\n",
	} {
		before := len(f.log())
		w, _ := f.connect("example.com:80")
		must(io.WriteString(w, request))
		f.has(w.rest(), "!200 OK")
		if len(f.log()) != before+1 {
			t.Errorf("%q is not in the log", request)
		}
	}

	f.echo("8080")
	w, _ = f.connect("example.com:8080")
	for _, piece := range []string{"GE", "T / HT"} { // each is echoed before the next is sent
		must(io.WriteString(w, piece))
		must(w.lines.ReadString(piece[len(piece)-1]))
	}
	must(io.WriteString(w, "TP/1.1\r\nHost: unlisted.test\r\n\r\n"))
	f.has(w.rest(), "!unlisted.test")
}

func TestTLSIsRelayedUnreadOnlyWhereThePackSays(t *testing.T) {
	f := newFixture(t).bind("unread.api.example.com").start()
	own := f.host(publicAddress, sayHost)
	for name, isRelayed := range map[string]bool{"example.com": false, "unread.example.com": true, "unread.api.example.com": false} {
		w, _ := f.connect(name + ":443")
		c := tls.Client(w, &tls.Config{ServerName: name, InsecureSkipVerify: true})
		check(c.Handshake())
		if c.ConnectionState().PeerCertificates[0].Equal(own) != isRelayed {
			t.Errorf("%s: want the host's own certificate: %t", name, isRelayed)
		}
	}
}

func TestAHostNeedsAnAuthorityThatIsTrustedOutside(t *testing.T) {
	f := newFixture(t)
	own := f.host(publicAddress, sayHost)
	f.config.Network.Roots = x509.NewCertPool()
	f.has(f.start().get("https://example.com"), "502", "unknown authority", "SSL_CERT_FILE")
	f.env["PIP_CERT"] = t.TempDir() + "/company.pem"
	check(os.WriteFile(f.env["PIP_CERT"], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Raw}), 0o600))
	f.has(f.start().get("https://example.com"), "200 OK")
}

func TestOtherProtocolsAreRelayedUntilClose(t *testing.T) {
	f := newFixture(t).start()
	f.echo("22")
	early := f.send("CONNECT example.com:22 HTTP/1.1\r\n\r\nSSH-2.0-test\nHTTP/ is no matter here")
	check(early.CloseWrite())
	f.has(early.rest(), "200", "hello\nSSH-2.0-test\nHTTP/ is no matter here")

	f.host(publicAddress, neverFinish)
	tunnel, _ := f.connect("example.com:22")
	f.has(tunnel.line(), "hello")
	stream := f.open(t.Context(), "http://example.com", nil)
	check(f.Close())
	f.isCut(tunnel)
	if _, err := io.ReadAll(stream.Body); err == nil {
		t.Error("a response that was cut looks whole")
	}
	f.has(f.get("http://example.com"), "!200")
}

func TestSlotsComeBack(t *testing.T) {
	f := newFixture(t).start()
	f.echo("22")
	for range 600 { // more than may be open at once
		w, status := f.connect("example.com:22")
		check(w.Close())
		if !strings.Contains(status, "200") {
			t.Fatal(status)
		}
	}
	f.has(f.send("GET http://example.com/ HTTP/1.1\r\nX: "+strings.Repeat("x", 80<<10)+"\r\n\r\n").line(), "431")
}

func TestTheCompanysProxyIsUsedAfterTheChecks(t *testing.T) {
	f := newFixture(t).bind("api.example.com")
	f.host(publicAddress, sayHost)
	company := must(proxy.New(f.config)) // a real proxy, to which the address below leads
	f.config.Network.Roots.AppendCertsFromPEM(company.CABundle())
	l := listen(t)
	go func() { _ = company.Serve(l) }()
	defer func() { _ = company.Close() }()
	f.setServer("10.9.9.9:3128", l)
	f.env["HTTPS_PROXY"], f.env["http_proxy"], f.env["NO_PROXY"] = "10.9.9.9:3128", "http://10.9.9.9:3128", "direct.example.com"
	f.start()
	dials := func() int {
		_, dialed, _ := f.seen()
		return strings.Count(strings.Join(dialed, " "), "10.9.9.9")
	}
	f.has(f.get("https://direct.example.com"), "200 OK")
	f.setName("inner.example.com", "10.0.0.8")
	f.has(f.get("https://inner.example.com"), "private address")
	f.has(f.get("https://unlisted.test"), "not listed")
	if dials() != 0 {
		t.Error("the company's proxy was used")
	}
	f.has(f.get("https://example.com/a"), "example.com/a")
	f.has(f.get("http://example.com/b"), "example.com/b")
	if dials() != 3 { // a tunnel's first connection is dropped once it turns out to carry TLS
		t.Error("the company's proxy was not used")
	}
}

func TestTheCompanysProxyGetsItsPasswordAndNamesThatDoNotResolve(t *testing.T) {
	f := newFixture(t)
	var got atomic.Value
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got.Store(r.RequestURI + " " + r.Header.Get("Proxy-Authorization"))
		w.WriteHeader(http.StatusForbidden)
	}))
	defer company.Close()
	f.setServer("10.9.9.9:3128", company.Listener)
	f.env["HTTPS_PROXY"] = "http://ann:hunter2@10.9.9.9:3128"
	f.setName("outside.test")
	f.has(f.start().get("https://outside.test"), "only the upstream proxy knows", "That address is not listed")
	if got.Load() != nil {
		t.Error("the company's proxy was given a name whose address nobody has checked")
	}
	f.tenant.Pack(schema, strings.NewReplacer("version: 1", "version: 2\nvalid_from: always", "10.0.0.7", "unknown").Replace(policy))
	f.has(f.start().get("https://outside.test"), "upstream proxy", "403", "!hunter2")
	f.has(got.Load().(string), "outside.test:443 Basic YW5uOmh1bnRlcjI=")
	f.has(strings.Join(f.Environment(f.address, ""), " "), "!hunter2")

	f.env = map[string]string{"HTTP_PROXY": "10.9.9.9:3128"}
	f.has(f.start().get("http://outside.test/a"), "403 Forbidden")
	f.has(got.Load().(string), "http://outside.test/a")
	f.has(f.get("https://outside.test"), "no address")

	f.env["HTTPS_PROXY"] = "socks5://ann:hunter2@10.9.9.9"
	_, err := proxy.New(f.config)
	f.has(err.Error(), "HTTPS_PROXY", "!hunter2")
}
