package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	maxRoutes    = 128
	maxAddresses = 16 // of one name, that are asked about or tried
	// Behind a company's proxy, outside names may not resolve at all.
	resolveTimeout, resolveTimeoutWithUpstream = 15 * time.Second, 2 * time.Second
	// nextAddressAfter is how long one address is tried alone, as in RFC 8305.
	nextAddressAfter = 300 * time.Millisecond
)

// A route is the way to a target that was judged.
type route struct {
	target
	// addresses are public ones, or one private one that the pack lists. There are none if only the company's proxy can resolve the name.
	addresses  []netip.Addr
	isPrivate  bool
	allowances []*allowance // for the name, and then for any private address
	until      time.Time    // the name is resolved again even while an approval lasts
	// transport keeps connections to those addresses alone.
	transport *http.Transport
}

func (r *route) holdsAt(now time.Time) bool {
	return now.Before(r.until) && !slices.ContainsFunc(r.allowances, func(a *allowance) bool { return !a.holdsAt(now) })
}

// routeTo returns the way to a target, or why there is none. Precept is asked before the name is resolved, since a query can carry data out.
func (p *Proxy) routeTo(to target) (_ *route, err error) {
	if r, found := p.routes.Get(to); found && r.holdsAt(p.now()) {
		return r, nil
	} else if to == p.precept {
		return nil, p.refusePrecept(to)
	}
	allowed, err := p.verdicts.allow(p.ctx, question{Host: to.host, Port: to.port})
	if err != nil {
		return nil, err
	}
	r := &route{target: to, allowances: []*allowance{allowed}, until: p.now().Add(allowLifetime)}
	timeout := resolveTimeout
	hasUpstream := p.upstreamFor("https", to) != nil || p.upstreamFor("http", to) != nil
	if hasUpstream {
		timeout = resolveTimeoutWithUpstream
	}
	if r.addresses, err = p.resolve(to.host, timeout); err != nil && !hasUpstream {
		return nil, unreachable(to, err)
	}
	if err := p.judgeAddresses(r); err != nil {
		return nil, err
	}
	r.transport = p.newTransport(r)
	p.routes.Add(to, r)
	return r, nil
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func (p *Proxy) refusePrecept(to target) error {
	return p.verdicts.refuse(p.ctx, to, "that is Precept's own server")
}

// resolve returns a host's addresses, those of IPv4 first. There is at least one, or an error.
func (p *Proxy) resolve(host string, timeout time.Duration) (addresses []netip.Addr, _ error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	} else if strings.HasSuffix("."+host, ".localhost") { // by RFC 6761, whatever a resolver or a company's proxy makes of it
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}, nil
	}
	ctx, cancel := context.WithTimeout(p.ctx, timeout)
	defer cancel()
	found, err := p.network.Resolve(ctx, host)
	if len(found) == 0 {
		return nil, cmp.Or(err, errors.New("the name has no address"))
	}
	for _, addr := range found {
		addresses = append(addresses, addr.Unmap().WithZone(""))
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return addresses, nil
}

// judgeAddresses checks every address of a route. If any is private, the route keeps only the first such that the pack allows.
func (p *Proxy) judgeAddresses(r *route) error {
	if len(r.addresses) == 0 {
		return p.allowAddress(r, unknownAddress)
	}
	own, err := p.network.OwnAddresses()
	if err != nil {
		return unreachable(r.target, err)
	} else if p.leadsToPrecept(r, own) {
		return p.refusePrecept(r.target)
	}
	private := slices.DeleteFunc(slices.Clone(r.addresses), func(addr netip.Addr) bool { return isPublic(addr, own) })
	var firstDenial error
	for _, addr := range private[:min(len(private), maxAddresses)] {
		err := p.allowAddress(r, addr.String())
		if err == nil {
			r.addresses, r.isPrivate = []netip.Addr{addr}, true
			return nil
		} else if !isDenial(err) {
			return err
		}
		firstDenial = cmp.Or(firstDenial, err)
	}
	return firstDenial
}

func (p *Proxy) allowAddress(r *route, address string) error {
	allowed, err := p.verdicts.allow(p.ctx, question{Host: r.host, Port: r.port, PrivateAddress: address})
	if err == nil {
		r.allowances = append(r.allowances, allowed)
	}
	return err
}

// leadsToPrecept reports whether a route is another name for Precept's server. One on this machine may listen on any of its addresses.
func (p *Proxy) leadsToPrecept(r *route, own []netip.Addr) bool {
	if r.port != p.precept.port {
		return false
	}
	servers, err := p.resolve(p.precept.host, resolveTimeoutWithUpstream)
	return slices.ContainsFunc(r.addresses, func(addr netip.Addr) bool {
		if err != nil { // it might be any of them, unless the server is one that only the company's proxy can find
			return p.upstreamFor("https", p.precept) == nil
		}
		return slices.ContainsFunc(servers, func(server netip.Addr) bool {
			return destination(server) == destination(addr) || isThisMachine(server, own) && isThisMachine(addr, own)
		})
	})
}

// connect opens a connection along a route.
func (p *Proxy) connect(ctx context.Context, r *route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if upstream := p.upstreamFor("https", r.target); upstream != nil {
		return p.tunnelThrough(ctx, upstream, r)
	}
	return p.dial(ctx, r.addresses, r.port)
}

// dial returns the first connection that any of the addresses accepts. It tries the next when one fails, or is slow.
func (p *Proxy) dial(ctx context.Context, addresses []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	addresses = addresses[:min(len(addresses), maxAddresses)]
	connected, failed := make(chan net.Conn), make(chan error, len(addresses))
	try := func(addr netip.Addr) {
		c, err := p.network.Dial(ctx, netip.AddrPortFrom(addr, port))
		if err != nil {
			failed <- err
			return
		}
		select {
		case connected <- c:
		case <-ctx.Done():
			hangUp(c)
		}
	}
	var firstErr error
	for started, failures := 0, 0; failures < len(addresses); {
		if started < len(addresses) {
			go try(addresses[started])
			started++
		}
		select {
		case c := <-connected:
			return p.conns.add(c, func() {}), nil
		case err := <-failed:
			firstErr = cmp.Or(firstErr, err)
			failures++
		case <-time.After(nextAddressAfter):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, cmp.Or(firstErr, errors.New("the name has no address"))
}

// newTransport returns what sends requests along a route. It changes none of them, and follows no redirect.
func (p *Proxy) newTransport(r *route) *http.Transport {
	t := &http.Transport{
		DisableCompression: true, MaxResponseHeaderBytes: 4 * maxHeaderBytes, MaxIdleConnsPerHost: 64, IdleConnTimeout: setupTimeout,
		ExpectContinueTimeout: time.Second,
		DialContext:           func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dial(ctx, r.addresses, r.port) },
		DialTLSContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			c, err := p.connect(ctx, r)
			if err != nil {
				return nil, err
			}
			secured, err := p.startTLS(ctx, c, r.host)
			if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
				err = fmt.Errorf("%w; name its authority in SSL_CERT_FILE outside the sandbox, or give the host %s", err, unreadTLS)
			}
			return secured, err
		},
	}
	// A company's proxy gets plain HTTP as requests, since most allow tunnels only to port 443.
	if upstream := p.upstreamFor("http", r.target); upstream != nil {
		t.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dialUpstream(ctx, upstream) }
		t.Proxy = func(req *http.Request) (*url.URL, error) {
			if req.URL.Scheme == "https" {
				return nil, nil
			}
			return &url.URL{Scheme: "http", Host: upstream.Host, User: upstream.User}, nil // dialUpstream adds any TLS
		}
	}
	return t
}

// startTLS verifies that the other end of a connection is a host. It closes the connection if that fails.
func (p *Proxy) startTLS(ctx context.Context, c net.Conn, host string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	secured := tls.Client(c, &tls.Config{ServerName: host, RootCAs: p.roots(), MinVersion: tls.VersionTLS12})
	if err := secured.HandshakeContext(ctx); err != nil {
		hangUp(c)
		return nil, err
	}
	return secured, nil
}
