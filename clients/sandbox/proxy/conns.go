package proxy

import (
	"maps"
	"net"
	"sync"
)

// A connSet holds the open connections, to the sandbox and to hosts, so that all can be cut at once.
type connSet struct {
	mu     sync.Mutex
	open   map[*conn]bool
	closed bool
}

// A conn is a connection that leaves its set when it is closed.
type conn struct {
	net.Conn
	release func()
}

// add returns the connection to use in place of c, which is closed already if the set is. onClose is called once.
func (s *connSet) add(c net.Conn, onClose func()) net.Conn {
	tracked := &conn{Conn: c}
	tracked.release = sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, tracked)
		onClose()
	})
	s.mu.Lock()
	s.open[tracked] = true
	closed := s.closed
	s.mu.Unlock()
	if closed {
		hangUp(tracked)
	}
	return tracked
}

// close cuts the connections that are open now, and any later ones.
func (s *connSet) close() {
	s.mu.Lock()
	s.closed = true
	open := maps.Clone(s.open)
	s.mu.Unlock()
	for c := range open {
		cut(c)
	}
}

// cut closes a connection, and drops what the kernel has yet to send on it.
func cut(c net.Conn) {
	if tracked, ok := c.(*conn); ok {
		if tcp, ok := tracked.Conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0)
		}
	}
	hangUp(c)
}

func (c *conn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

func (c *conn) CloseWrite() error { return closeWrite(c.Conn) }

// closeWrite tells the other end that nothing more will come, and leaves it free to answer where the connection allows that.
func closeWrite(c net.Conn) error {
	if half, ok := c.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return c.Close()
}

// hangUp closes a connection that nothing more is wanted of.
func hangUp(c net.Conn) { _ = c.Close() }

// A boundedListener accepts a connection only while it has a free slot.
type boundedListener struct {
	net.Listener
	conns  *connSet
	slots  chan struct{}
	closed <-chan struct{}
}

func (l *boundedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	release := func() { <-l.slots }
	c, err := l.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return l.conns.add(c, release), nil
}
