package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"
)

// preface opens every HTTP/2 connection, and so every gRPC one.
const preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

// A port sorts one listener's connections into gRPC and HTTP/1.1, so that each keeps its own transport.
type port struct {
	listener   net.Listener
	grpc, http *lane
	lobby      lobby
	open       context.Context
	shut       context.CancelFunc
}

func newPort(l net.Listener) *port {
	p := &port{listener: l, grpc: newLane(l.Addr()), http: newLane(l.Addr())}
	p.open, p.shut = context.WithCancel(context.Background())
	return p
}

// accept runs until the listener is closed. It never waits for a client to speak.
func (p *port) accept() error {
	const pause = 100 * time.Millisecond
	var sorting sync.WaitGroup
	defer sorting.Wait()
	defer p.shut()
	for {
		conn, err := p.listener.Accept()
		switch {
		case err == nil:
			v := p.lobby.enter(conn)
			sorting.Go(func() { p.sort(&rewound{Conn: conn, visitor: v}) })
		case errors.Is(err, net.ErrClosed) || p.open.Err() != nil:
			return err
		default: // out of file descriptors, most likely, which passes
			slog.Warn("cannot accept a connection", "error", err)
			time.Sleep(pause)
		}
	}
}

func (p *port) close() error {
	p.shut()
	if err := p.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (p *port) sort(conn *rewound) {
	hangUp := func() { _ = conn.Close() } // no call is under way on it
	spare := context.AfterFunc(p.open, hangUp)
	head, err := greeting(conn.Conn)
	refusePlaintext(err)
	if !spare() || err != nil {
		hangUp()
		return
	}
	to := p.http
	conn.head = head
	if string(head) == preface {
		to = p.grpc
	}
	select {
	case to.conns <- conn:
	case <-p.open.Done():
		hangUp()
	}
}

// greeting reads until it has the preface, or bytes that cannot be it. With TLS, its first read makes the handshake.
func greeting(conn net.Conn) ([]byte, error) {
	head, n := make([]byte, len(preface)), 0
	err := conn.SetDeadline(time.Now().Add(greetingTimeout))
	for err == nil && n < len(preface) && strings.HasPrefix(preface, string(head[:n])) {
		var more int
		more, err = conn.Read(head[n:])
		n += more
	}
	return head[:n], errors.Join(err, conn.SetDeadline(time.Time{}))
}

// A rewound connection gives its first bytes again.
type rewound struct {
	net.Conn
	head    []byte
	visitor *visitor
}

func (c *rewound) LocalAddr() net.Addr { return c.visitor }

func (c *rewound) Close() error {
	c.visitor.leave()
	return c.Conn.Close()
}

func (c *rewound) Read(into []byte) (int, error) {
	if len(c.head) == 0 {
		return c.Conn.Read(into)
	}
	n := copy(into, c.head)
	c.head = c.head[n:]
	return n, nil
}

// CloseWrite lets net/http get a refusal to a client that is still sending.
func (c *rewound) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// A lane is the listener of one protocol.
type lane struct {
	addr  net.Addr
	conns chan net.Conn
	open  context.Context
	shut  context.CancelFunc
}

func newLane(addr net.Addr) *lane {
	l := &lane{addr: addr, conns: make(chan net.Conn)}
	l.open, l.shut = context.WithCancel(context.Background())
	return l
}

func (l *lane) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *lane) Close() error {
	l.shut()
	return nil
}

func (l *lane) Addr() net.Addr { return l.addr }
