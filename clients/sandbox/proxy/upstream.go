package proxy

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// upstreamFrom reads the variables that name the company's own proxy. One that cannot be used is an error, not a direct connection.
func upstreamFrom(getenv func(string) string) (func(*url.URL) (*url.URL, error), error) {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		address := either(name)
		if address == "" {
			continue
		} else if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		if u, err := url.Parse(address); err != nil || defaultPort(u.Scheme) == "" || u.Hostname() == "" {
			return nil, fmt.Errorf("%s is not the address of an HTTP proxy; write it like http://proxy.example.com:3128, or unset it", name) // its value may hold a password
		}
	}
	config := httpproxy.Config{HTTPSProxy: either("HTTPS_PROXY"), HTTPProxy: either("HTTP_PROXY"), NoProxy: either("NO_PROXY")}
	return config.ProxyFunc(), nil
}

// defaultPort returns "" for any scheme but http and https.
func defaultPort(scheme string) string {
	return map[string]string{"http": "80", "https": "443"}[scheme]
}

// upstreamFor returns the company's proxy for a target, or nil.
func (p *Proxy) upstreamFor(scheme string, to target) *url.URL {
	upstream, _ := p.upstream(&url.URL{Scheme: scheme, Host: to.String()}) // it fails only in a CGI program
	return upstream
}

// dialUpstream connects to the company's proxy, which the user has chosen, and so needs no verdict.
func (p *Proxy) dialUpstream(ctx context.Context, upstream *url.URL) (net.Conn, error) {
	at, err := parseTarget(upstream.Host, defaultPort(upstream.Scheme))
	if err != nil {
		return nil, upstreamError(err)
	}
	addresses, err := p.resolve(at.host, resolveTimeout)
	if err != nil {
		return nil, upstreamError(err)
	}
	c, err := p.dial(ctx, addresses, at.port)
	if err == nil && upstream.Scheme == "https" {
		c, err = p.startTLS(ctx, c, at.host)
	}
	if err != nil {
		return nil, upstreamError(err)
	}
	return c, nil
}

func upstreamError(err error) error { return fmt.Errorf("the upstream proxy: %w", err) }

// tunnelThrough has the company's proxy connect to a route's target. It gives a public host by name, which that proxy's own
// rules need, and a private one by the address that was judged.
func (p *Proxy) tunnelThrough(ctx context.Context, upstream *url.URL, r *route) (net.Conn, error) {
	c, err := p.dialUpstream(ctx, upstream)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { hangUp(c) })()
	to := r.target
	if r.isPrivate {
		to.host = r.addresses[0].String()
	}
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	reader := bufio.NewReader(io.LimitReader(c, maxHeaderBytes))
	if err := requestTunnel(c, reader, req); err != nil {
		hangUp(c)
		return nil, upstreamError(err)
	}
	return withUnread(c, buffered(reader)), nil
}

func requestTunnel(c net.Conn, reader *bufio.Reader, req *http.Request) error {
	if err := req.Write(c); err != nil {
		return err
	}
	res, err := http.ReadResponse(reader, req) //nolint:bodyclose // its body is the tunnel
	if err == nil && res.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %.200s", res.Status)
	}
	return err
}
