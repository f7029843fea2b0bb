package proxy_test

import (
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/precept-graph/precept/clients/sandbox/proxy"
)

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+password))
}

// sayIfReal tells whether the request has the real token anywhere.
func sayIfReal(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("redirect"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	_, password, _ := r.BasicAuth()
	_, _ = fmt.Fprintf(w, "real=%v", strings.Contains(fmt.Sprint(r.Header, r.URL, password), realToken))
}

func TestTheStandInIsReplacedOnlyForItsHost(t *testing.T) {
	f := newFixture(t).bind("API.example.com", "inner.example.com", "forged.test").start()
	f.host(publicAddress, sayIfReal)
	f.host("10.0.0.7", sayIfReal)
	f.setName("inner.example.com", "10.0.0.7")
	standIn := f.inside("GH_TOKEN")
	f.has(strings.Join(f.Environment(f.address, "/bundle"), " ")+string(f.CABundle()), "!"+realToken, "!UNSET_TOKEN", "!PRIVATE KEY")
	for _, header := range [][]string{{"Authorization", "Bearer " + standIn}, {"Authorization", basic(standIn)}, {"X-Api-Key", standIn}} {
		for address, want := range map[string]string{
			"https://api.example.com":  "real=true",
			"http://inner.example.com": "real=true",
			"http://api.example.com":   "real=false",
			"https://example.com":      "real=false",
			"http://example.com":       "real=false",
			"https://forged.test":      "certificate is valid for",
			"https://api.example.com?redirect=https://other.example.com": "real=false",
			"https://api.example.com?redirect=http://api.example.com":    "real=false",
		} {
			f.has(address+" "+f.get(address, header...), want)
		}
	}
	f.has(f.get("https://api.example.com/"+standIn+"?q="+standIn, "User-Agent", standIn), "real=false")
}

func TestAnEchoDoesNotGiveTheRealValue(t *testing.T) {
	f := newFixture(t).bind("api.example.com").start()
	f.host(publicAddress, func(w http.ResponseWriter, r *http.Request) {
		text := r.Header.Get("Authorization") + " " + realToken + " " + url.QueryEscape(realToken) + " " + strings.ReplaceAll(realToken, "/", `\/`)
		w.Header().Set("X-Echo", text)
		switch r.URL.Path {
		case "/bytes":
			w.Header().Set("Trailer", "X-Late")
			w.WriteHeader(http.StatusEarlyHints)
			for _, b := range []byte(text) {
				_, _ = w.Write([]byte{b})
				_ = http.NewResponseController(w).Flush()
			}
			w.Header().Set("X-Late", text)
		case "/gzip", "/br":
			w.Header().Set("Content-Encoding", r.URL.Path[1:])
			zipped := gzip.NewWriter(w)
			_, _ = io.WriteString(zipped, text)
			_ = zipped.Close()
		case "/status", "/malformed", "/101":
			c, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(c, map[string]string{"/status": "HTTP/1.1 200 ", "/101": "HTTP/1.1 101 ", "/malformed": "HTTP/1.1 200 OK\r\n"}[r.URL.Path]+text+"\r\n\r\n")
			_ = c.Close()
		default:
			_, _ = io.WriteString(w, text+r.Header.Get("Range"))
		}
	})
	standIn := f.inside("GH_TOKEN")
	for path, want := range map[string]string{"/": standIn, "/bytes": standIn, "/gzip": standIn, "/br": "502", "/status": "200", "/malformed": "502", "/101": "502"} {
		for _, sent := range []string{"token " + standIn, basic(standIn)} {
			got := f.get("https://api.example.com"+path, "Authorization", sent, "Range", "bytes=0-9")
			f.has(got, want, "!0123456789abcdef", "!"+basic(realToken)[30:50], "!bytes=0-9", "!unexpected EOF")
		}
	}
	hints := &httptrace.ClientTrace{Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
		f.has(fmt.Sprint(header), "!"+realToken)
		return nil
	}}
	f.open(httptrace.WithClientTrace(t.Context(), hints), "https://api.example.com/bytes", nil)
	_, _, stderr := f.seen()
	f.has(stderr+fmt.Sprint(f.log()), "!0123456789abcdef")
}

func TestStreamsAndWebSocketsFlow(t *testing.T) {
	f := newFixture(t).bind("api.example.com").start()
	f.host(publicAddress, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			_, _ = io.WriteString(w, "data: first\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done() // so the first event cannot have waited for the end
			return
		}
		c, rw, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(c, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		line, _ := rw.ReadString('\n')
		_, _ = io.WriteString(c, realToken+line)
		_ = c.Close()
	})
	for _, address := range []string{"https://api.example.com", "https://example.com", "http://example.com"} {
		res := f.open(t.Context(), address, nil)
		f.has(must(bufio.NewReader(res.Body).ReadString('\n')), "data: first")
	}
	res := f.open(t.Context(), "https://api.example.com", http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}})
	must(io.WriteString(res.Body.(io.Writer), " ping\n"))
	f.has(must(bufio.NewReader(res.Body).ReadString('\n')), f.inside("GH_TOKEN")+" ping")
}

func TestTheBundleHasTheCompanysAuthoritiesAndNoKey(t *testing.T) {
	f := newFixture(t)
	companys := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.host(publicAddress, sayHost).Raw})
	f.env["NODE_EXTRA_CA_CERTS"] = filepath.Join(t.TempDir(), "company.pem")
	check(os.WriteFile(f.env["NODE_EXTRA_CA_CERTS"], append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"}), companys...), 0o600))
	f.start()
	f.has(string(f.CABundle())+f.inside("GIT_SSL_CAINFO"), string(companys), "!PRIVATE KEY", "/bundle")
}

func TestABadCredentialIsAnError(t *testing.T) {
	f := newFixture(t)
	f.env = map[string]string{"SHORT": "abc", "LINES": "first line\nsecond line"}
	for want, c := range map[string]proxy.Credential{
		"no port or wildcard":    {Variable: "A", Hosts: []string{"*.example.com"}},
		"cannot be its variable": {Variable: "PRECEPT_TOKEN"},
		`"A=B"`:                  {Variable: "A=B"},
		"SHORT is no credential": {Variable: "SHORT"},
		"LINES is no credential": {Variable: "LINES"},
	} {
		f.config.Credentials = []proxy.Credential{c}
		_, err := proxy.New(f.config)
		f.has(fmt.Sprint(err), want)
	}
}
