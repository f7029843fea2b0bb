package proxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// serveTunnel answers a CONNECT. What it does then depends on the program's first bytes:
//
//   - TLS must name the host that was judged. The proxy ends it, and serves the HTTP in it, unless the pack says to relay it unread.
//   - HTTP is served request by request, so that each Host header is checked. Node's fetch sends plain HTTP this way.
//   - Anything else, such as SSH, is relayed.
func (p *Proxy) serveTunnel(w http.ResponseWriter, r *http.Request) error {
	to, err := parseTarget(r.RequestURI, "")
	if err != nil {
		return p.verdicts.refuse(p.ctx, target{host: r.RequestURI}, err.Error())
	}
	route, err := p.routeTo(to)
	if err != nil {
		return p.refuseTunnel(w, r, to, err)
	}
	host, err := p.connect(p.ctx, route)
	if err != nil {
		return p.refuseTunnel(w, r, to, unreachable(to, err))
	}
	defer hangUp(host)
	c, err := openTunnel(w)
	if err != nil {
		return err
	}
	defer p.transfers.add(route, func() { cut(host); hangUp(c) })()
	t := &tunnel{to: to, program: c, host: host, hostDone: make(chan struct{})}
	t.relaysTLS = route.allowances[0].unreadTLS && len(p.secrets.boundTo(to.host)) == 0
	go t.relayFromHost() // at once, since in some protocols the host speaks first
	if inner := p.carry(t); inner != nil {
		p.tunnels.offer(inner)
	} else {
		hangUp(c)
	}
	return nil
}

// openTunnel takes over a program's connection, and tells it to go on.
func openTunnel(w http.ResponseWriter) (net.Conn, error) {
	c, rw, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	_, _ = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n") // if the program has gone, the next read says so
	return withUnread(c, buffered(rw.Reader)), nil
}

// A tunnel joins a program's connection to a host's.
type tunnel struct {
	to            target
	program, host net.Conn
	relaysTLS     bool
	hostDone      chan struct{} // closed when the host has no more to send
	detached      atomic.Bool   // the program's connection is to outlive the host's
}

// carry relays a tunnel to its end, or returns the connection on which to serve the requests in it.
func (p *Proxy) carry(t *tunnel) *tunnelConn {
	first, from := peek(t.program)
	switch {
	case startsTLS(first, t.to.port):
		hello, err := checkClientHello(from, t.to)
		if err != nil {
			p.explain(p.verdicts.refuse(p.ctx, t.to, err.Error()))
			_, _ = io.WriteString(t.program, accessDeniedAlert)
			return nil
		} else if !t.relaysTLS {
			t.detach()
			return p.serveInTLS(withUnread(from, hello), t.to)
		}
		_ = t.relayToHost(withUnread(from, hello)) // either end may break off
	case startsRequest.Match(first):
		t.detach()
		return &tunnelConn{from, t.to, "http"}
	default:
		if err := t.relayToHost(&notHTTP{Reader: from}); errors.Is(err, errDisguisedHTTP) {
			p.explain(p.verdicts.refuse(p.ctx, t.to, err.Error()))
		}
	}
	return nil
}

func (t *tunnel) relayFromHost() {
	defer close(t.hostDone)
	_, err := io.Copy(t.program, t.host)
	switch {
	case t.detached.Load():
	case err != nil:
		hangUp(t.program)
	default:
		_ = closeWrite(t.program)
	}
}

// relayToHost returns once both ends have finished, or either has failed.
func (t *tunnel) relayToHost(from io.Reader) error {
	if _, err := io.Copy(t.host, from); err != nil {
		return err
	}
	err := closeWrite(t.host)
	<-t.hostDone
	return err
}

// detach drops the connection to the host, on which nothing has been sent.
func (t *tunnel) detach() {
	t.detached.Store(true)
	hangUp(t.host)
	<-t.hostDone
}

// serveInTLS returns the connection on which to serve the requests in a program's TLS, or nil.
func (p *Proxy) serveInTLS(c net.Conn, to target) *tunnelConn {
	secured, err := p.endTLS(c, to)
	if err != nil {
		p.explain(fmt.Errorf("a program broke off TLS with the proxy, which stands in for %s; it must speak HTTP/1.1 and trust the authorities "+
			"in $SSL_CERT_FILE, or the host needs %s and no credential", to, unreadTLS))
		return nil
	}
	return &tunnelConn{secured, to, "https"}
}

// endTLS answers a program's handshake as the host, with the session's authority.
func (p *Proxy) endTLS(c net.Conn, to target) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(p.ctx, setupTimeout)
	defer cancel()
	secured := tls.Server(c, &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.authority.certificateFor(to.host) },
	})
	return secured, secured.HandshakeContext(ctx)
}

// A tunnelConn carries HTTP requests for the one target of its tunnel.
type tunnelConn struct {
	net.Conn
	to     target
	scheme string
}

type tunnelKey struct{}

func withTunnel(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, tunnelKey{}, c)
}

// tunnelOf returns the tunnel that a request came in, or nil.
func tunnelOf(r *http.Request) *tunnelConn {
	t, _ := r.Context().Value(tunnelKey{}).(*tunnelConn)
	return t
}

// A tunnelListener hands tunnels back to the HTTP server.
type tunnelListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newTunnelListener() *tunnelListener {
	return &tunnelListener{conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *tunnelListener) offer(c net.Conn) {
	select {
	case l.conns <- c:
	case <-l.closed:
		hangUp(c)
	}
}

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnelListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *tunnelListener) Addr() net.Addr { return &net.UnixAddr{Name: "tunnels"} }

// An unreadConn gives some bytes again that were read from its connection.
type unreadConn struct {
	net.Conn
	unread []byte
}

func withUnread(c net.Conn, unread []byte) net.Conn { return &unreadConn{c, unread} }

func (c *unreadConn) Read(b []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(b)
	}
	n := copy(b, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *unreadConn) CloseWrite() error { return closeWrite(c.Conn) }

// peek returns the first bytes that come on a connection, and a connection that gives them again.
func peek(c net.Conn) (first []byte, _ net.Conn) {
	first = make([]byte, 4096)
	n, _ := c.Read(first) // a failure comes again on the next read
	return first[:n], withUnread(c, first[:n])
}

// buffered returns what a reader has read ahead.
func buffered(r *bufio.Reader) []byte {
	ahead, _ := r.Peek(r.Buffered())
	return bytes.Clone(ahead)
}
