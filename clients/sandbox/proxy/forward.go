package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
)

// forward sends one request on to its host, and streams the response back. tunnel is nil if the request came in none.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, tunnel *tunnelConn) error {
	to, scheme, err := p.targetOf(r, tunnel)
	if err != nil {
		return err
	}
	route, err := p.routeTo(to)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer p.transfers.add(route, cancel)()
	r = r.WithContext(ctx)
	var transport http.RoundTripper = route.transport
	if bound := p.secrets.boundTo(to.host); len(bound) > 0 {
		if scheme == "http" && (!route.isPrivate || p.upstreamFor(scheme, to) != nil) {
			bound = nil // others could read them on the way
		}
		transport = &credentialTransport{r.Context(), route.transport, bound, p.secrets}
	}
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		r.Header.Del("Upgrade") // after one to HTTP/2, requests could name any host unseen
	}
	w.Header()["Content-Type"] = nil // or net/http would guess one that the host did not send
	(&httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: silentLog(),
		Rewrite: func(req *httputil.ProxyRequest) {
			req.Out.URL.Scheme, req.Out.URL.Host, req.Out.URL.RawQuery = scheme, to.String(), r.URL.RawQuery
			req.Out.Host = strings.TrimSuffix(to.String(), ":"+defaultPort(scheme))
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) {
			if errors.Is(cause, context.Canceled) {
				panic(http.ErrAbortHandler) // which closes the connection, since the program or the session has gone
			}
			err = unreachable(to, cause)
		},
	}).ServeHTTP(w, r)
	if ctx.Err() != nil {
		panic(http.ErrAbortHandler) // a host may end its response neatly when it is cut, and that must not look whole
	}
	return err
}

// targetOf returns where a request is for. In a tunnel, that must be the tunnel's own target.
// Outside one the URL says, and net/http has dropped the Host header, as RFC 9112 tells a proxy to.
func (p *Proxy) targetOf(r *http.Request, tunnel *tunnelConn) (_ target, scheme string, _ error) {
	scheme = r.URL.Scheme
	port := defaultPort(scheme)
	if tunnel != nil {
		scheme, port = tunnel.scheme, strconv.Itoa(int(tunnel.to.port))
	}
	to, err := parseTarget(r.Host, port)
	switch {
	case port == "" || r.URL.Opaque != "":
		err = errors.New("this is a proxy, which takes CONNECT, or a request for a whole http or https URL")
	case tunnel != nil && to != tunnel.to:
		err = fmt.Errorf("a request's Host header names %.253s", cmp.Or(r.Host, "no host"))
	case r.Method == http.MethodConnect || r.Method == http.MethodTrace: // one leads on to other hosts, and the other echoes credentials
		err = fmt.Errorf("%s is not passed on", r.Method)
	}
	if err == nil {
		return to, scheme, nil
	} else if tunnel != nil {
		to = tunnel.to
	}
	return target{}, "", p.verdicts.refuse(p.ctx, cmp.Or(to, target{host: cmp.Or(r.Host, "(none)")}), err.Error())
}
