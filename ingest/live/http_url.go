package live

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/net/http/httpguts"

	"github.com/precept-graph/precept/internal/base/input"
)

// idMark is where the key goes in a read's path.
const idMark = "{id}"

var errPlainCredentials = errors.New("its credentials would cross the internet unencrypted; use https://")

// configure reads the source's URL and headers.
func (a *api) configure() (err error) {
	a.base, err = url.Parse(a.source.URL)
	if err != nil || a.base.Scheme != "http" && a.base.Scheme != "https" || a.base.Hostname() == "" || a.base.Fragment != "" {
		return errors.New("the URL is not valid; write it such as https://api.example.com")
	}
	a.header = http.Header{"Accept": {"application/json"}, "Cache-Control": {"no-cache"}, "User-Agent": {"precept"}}
	hasCredentials := a.base.User != nil || a.base.RawQuery != ""
	if user := a.base.User; user != nil {
		password, _ := user.Password()
		a.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
		a.base.User = nil
	}
	for name, value := range a.source.Headers {
		value = strings.TrimSpace(value) // a secret that was read from a file ends with a newline
		if !httpguts.ValidHeaderFieldName(name) {
			return errors.New("a header's name is not valid; write each as Name: value")
		} else if !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the header %s has a line break or a control character; remove it", input.Quote(name))
		}
		a.header.Set(name, value)
		hasCredentials = hasCredentials || !slices.Contains([]string{"accept", "user-agent"}, strings.ToLower(name))
	}

	a.client = http.DefaultTransport.(*http.Transport).Clone()
	a.client.MaxIdleConns, a.client.MaxIdleConnsPerHost = a.source.Connections, a.source.Connections
	if hasCredentials && a.base.Scheme == "http" {
		if ip, err := netip.ParseAddr(a.base.Hostname()); err == nil && !isPrivate(ip) {
			return errPlainCredentials
		}
		// A name is judged by the address that it has when it is dialled. A proxy would hide that.
		a.client.Proxy, a.client.DialContext = nil, (&net.Dialer{Timeout: minConnectTime, Control: onlyPrivate}).DialContext
	}
	return nil
}

func onlyPrivate(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || !isPrivate(to.Addr()) {
		return errPlainCredentials
	}
	return nil
}

func isPrivate(ip netip.Addr) bool {
	shared := netip.MustParsePrefix("100.64.0.0/10") // as clusters and VPNs use it
	return ip.IsLoopback() || ip.IsPrivate() || shared.Contains(ip.Unmap())
}

// urlFor returns the URL of a query's first page.
func (a *api) urlFor(q Query) (*url.URL, error) {
	path, query, _ := strings.Cut(q.Read.Get, "?")
	if strings.Contains(path, idMark) && strings.Trim(q.Key, ".") == "" && len(q.Key) <= 2 {
		return nil, errors.New("the id is empty or only dots, which a path cannot hold") // servers resolve them, however they are escaped
	}
	escaped := strings.ReplaceAll(url.QueryEscape(q.Key), "+", "%20") // all but letters, digits and -_.~
	path = strings.TrimSuffix(a.base.EscapedPath(), "/") + strings.ReplaceAll(path, idMark, escaped)
	// A path with anything left to escape would be escaped afresh, and a key's %2F would become a slash.
	path = unescapedInPath.ReplaceAllStringFunc(path, url.PathEscape)
	address, err := url.Parse(a.base.Scheme + "://" + a.base.Host + path)
	if err != nil {
		return nil, errors.New("the path is not valid; correct it")
	}
	address.RawQuery = strings.ReplaceAll(query, idMark, escaped)
	return a.underBase(address)
}

var unescapedInPath = regexp.MustCompile(`[^\w.~/%!$&'()*+,;=:@-]`)

// underBase returns a URL with the parameters of the source's own. It refuses one on another origin, which would get the credentials.
func (a *api) underBase(address *url.URL) (*url.URL, error) {
	if origin(address) != origin(a.base) || address.User != nil {
		return nil, errors.New(`the next page is on another host, port or scheme, and is not followed; say how it pages with "next_page"`)
	}
	common := a.base.Query()
	for _, name := range slices.Sorted(maps.Keys(common)) {
		if !address.Query().Has(name) {
			address = withParam(address, name, common.Get(name))
		}
	}
	return address, nil
}

func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	return u.Scheme + " " + strings.ToLower(u.Hostname()) + " " + cmp.Or(u.Port(), defaultPort)
}

// withParam returns a URL with one parameter set. The others stay as they were written.
func withParam(u *url.URL, name, value string) *url.URL {
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return pair == "" || key == name
	})
	changed := *u
	changed.RawQuery = strings.Join(append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value)), "&")
	return &changed
}
