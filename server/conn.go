package server

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
)

// A conn is an accepted connection, with what the server knows about it.
type conn struct {
	net.Conn
	peeked []byte // what was read to tell its protocol, which Read returns again
	meter  meter

	accepted       time.Time
	lobby          *lobby
	placeInLobby   *list.Element
	hasLeftLobby   atomic.Bool
	anonymousCalls atomic.Int32 // under way
}

func (c *conn) Read(into []byte) (int, error) {
	if len(c.peeked) == 0 {
		n, err := c.Conn.Read(into)
		c.meter.count(n)
		return n, err
	}
	n := copy(into, c.peeked)
	c.peeked = c.peeked[n:]
	return n, nil
}

func (c *conn) Close() error {
	c.leaveLobby()
	return c.Conn.Close()
}

// CloseWrite lets net/http get a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// tlsState returns nil for a connection without TLS. net/http cannot see it through a conn.
func (c *conn) tlsState() *tls.ConnectionState {
	if secure, ok := c.Conn.(*tls.Conn); ok {
		return new(secure.ConnectionState())
	}
	return nil
}

// connKey is the key of a connection in the context of an HTTP request.
type connKey struct{}

// connOf returns the connection that a call came on, by either protocol.
func connOf(ctx context.Context) *conn {
	if p, ok := peer.FromContext(ctx); ok {
		return p.AuthInfo.(*conn)
	}
	return ctx.Value(connKey{}).(*conn)
}

// connCredentials make each connection the AuthInfo of its gRPC calls. Any TLS handshake was made by the listener.
type connCredentials struct {
	credentials.TransportCredentials
}

func (connCredentials) ServerHandshake(c net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return c, c.(*conn), nil
}

// AuthType makes a conn a [credentials.AuthInfo].
func (*conn) AuthType() string { return "connection" }
