package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// preface opens every HTTP/2 connection, and so every gRPC one.
const preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

// A port divides one listener's connections between gRPC and HTTP/1.1, so that each keeps its own transport.
type port struct {
	listener   net.Listener
	grpc, http *connQueue
	lobby      lobby
	open       context.Context
	markClosed context.CancelFunc
}

func newPort(l net.Listener) *port {
	p := &port{listener: l, grpc: newConnQueue(l), http: newConnQueue(l)}
	p.open, p.markClosed = context.WithCancel(context.Background())
	return p
}

// accept runs until the listener is closed. It never waits for a client to speak.
func (p *port) accept() error {
	const pause = 100 * time.Millisecond
	var dispatching sync.WaitGroup
	defer dispatching.Wait()
	defer p.markClosed()
	for {
		conn, err := p.listener.Accept()
		switch {
		case err == nil:
			c := p.lobby.enter(conn)
			dispatching.Go(func() { p.dispatch(c) })
		case errors.Is(err, net.ErrClosed) || p.open.Err() != nil:
			return err
		default: // out of file descriptors, most likely, which is temporary
			slog.Warn("cannot accept a connection", "error", err)
			time.Sleep(pause)
		}
	}
}

func (p *port) close() error {
	p.markClosed()
	if err := p.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// dispatch hands a connection to the server of its protocol.
func (p *port) dispatch(c *conn) {
	hangUp := func() { _ = c.Close() } // no call is under way on it
	cancelHangUp := context.AfterFunc(p.open, hangUp)
	greeting, err := readGreeting(c.Conn)
	refusePlaintext(err)
	if !cancelHangUp() || err != nil {
		hangUp()
		return
	}
	c.peeked = greeting
	to := p.http
	if string(greeting) == preface {
		to = p.grpc
	}
	select {
	case to.conns <- c:
	case <-p.open.Done():
		hangUp()
	}
}

// readGreeting reads until it has the preface, or bytes that cannot be it. With TLS, its first read makes the handshake.
func readGreeting(conn net.Conn) ([]byte, error) {
	head := make([]byte, len(preface))
	n := 0
	err := conn.SetDeadline(time.Now().Add(greetingTimeout))
	for err == nil && n < len(preface) && strings.HasPrefix(preface, string(head[:n])) {
		var more int
		more, err = conn.Read(head[n:])
		n += more
	}
	return head[:n], errors.Join(err, conn.SetDeadline(time.Time{}))
}

// A connQueue is the listener of one protocol: it accepts the connections that the port hands it.
type connQueue struct {
	net.Listener // the port's, for its address
	conns        chan net.Conn
	open         context.Context
	markClosed   context.CancelFunc
}

func newConnQueue(port net.Listener) *connQueue {
	l := &connQueue{Listener: port, conns: make(chan net.Conn)}
	l.open, l.markClosed = context.WithCancel(context.Background())
	return l
}

func (l *connQueue) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *connQueue) Close() error {
	l.markClosed()
	return nil
}

func behindTLS(l net.Listener, current func() *tls.Config) net.Listener {
	return tls.NewListener(l, &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := current().Clone()
		// HTTP/2 is gRPC's here. Other clients offer both, and get the first; gRPC offers only the second.
		config.NextProtos = []string{"http/1.1", "h2"}
		return config, nil
	}})
}

// refusePlaintext answers an HTTP client whose handshake failed because it made none.
func refusePlaintext(handshake error) {
	if plain, ok := errors.AsType[tls.RecordHeaderError](handshake); ok && plain.Conn != nil {
		// It fails only when the client has gone.
		_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\nContent-Type: application/json\r\n\r\n"+
			`{"code":"INVALID_ARGUMENT","message":"this port speaks TLS; use https://"}`+"\n")
	}
}

// checkPlaintext refuses a call that came without TLS from the internet. From a private address it may have come through a
// TLS proxy, which the server cannot tell; from a public one, anyone on the way could read its token or forge its verdict.
func checkPlaintext(from net.Addr) error {
	if tcp, isTCP := from.(*net.TCPAddr); isTCP && isPublic(tcp.AddrPort().Addr().Unmap()) {
		return status.Error(codes.PermissionDenied, "this call came from a public address without TLS, so its token may have been read; "+
			"replace the token, and start the server with --tls-cert and --tls-key, or with --plaintext if the network itself is encrypted")
	}
	return nil
}

func isPublic(a netip.Addr) bool {
	// Clusters and VPNs also use the range that is set aside for carriers.
	return a.IsGlobalUnicast() && !a.IsPrivate() && !netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64}), 10).Contains(a)
}
