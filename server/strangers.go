package server

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/peer"

	"github.com/precept-graph/precept/server/internal/admission"
)

const (
	// maxStrangers is of connections on which no token has been accepted yet.
	maxStrangers = 1024
	// strangersGrace is the least time that one has before it makes way for another.
	strangersGrace = 250 * time.Millisecond

	// maxStrangeCalls is of calls that need no token, or whose token is being looked into. Past
	// it a connection may still have one, or [knownCalls] if a token has been accepted on it.
	maxStrangeCalls = 1024
	knownCalls      = 64

	crowded admission.Reason = "strangers"
)

// A lobby holds the connections of strangers. When it is full the oldest is closed, so
// that those who never give a token can neither fill memory nor keep out those who will.
type lobby struct {
	mu      sync.Mutex
	waiting list.List // of *visitor, oldest first
}

// A visitor is a connection. It poses as its own local address, which both transports hand to each call.
type visitor struct {
	net.Addr
	lobby   *lobby
	conn    net.Conn
	arrived time.Time
	place   *list.Element

	known atomic.Bool  // it has left the lobby
	calls atomic.Int32 // that are strange, and under way
}

// enter may wait, for less than [strangersGrace]. One goroutine calls it.
func (l *lobby) enter(conn net.Conn) *visitor {
	if oldest := l.oldest(); oldest != nil {
		time.Sleep(time.Until(oldest.arrived.Add(strangersGrace)))
		if oldest.leave() {
			go func() { _ = oldest.conn.Close() }() // with TLS that writes, and so may wait
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	v := &visitor{Addr: conn.LocalAddr(), lobby: l, conn: conn, arrived: time.Now()}
	v.place = l.waiting.PushBack(v)
	return v
}

// oldest returns nil unless the lobby is full.
func (l *lobby) oldest() *visitor {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Len() < maxStrangers {
		return nil
	}
	return l.waiting.Front().Value.(*visitor)
}

// leave reports whether the visitor was still in the lobby.
func (v *visitor) leave() bool {
	if v.known.Load() || v.known.Swap(true) {
		return false
	}
	v.lobby.mu.Lock()
	defer v.lobby.mu.Unlock()
	v.lobby.waiting.Remove(v.place)
	return true
}

// visitorOf returns the connection that a call came on.
func visitorOf(ctx context.Context) *visitor {
	if p, ok := peer.FromContext(ctx); ok {
		return p.LocalAddr.(*visitor)
	}
	return ctx.Value(http.LocalAddrContextKey).(*visitor)
}

// asStranger does some work for a caller who is not known, if there is room.
func (g *guard) asStranger(ctx context.Context, c *call, work func() error) error {
	v := visitorOf(ctx)
	all, own := g.strange.Add(1), v.calls.Add(1)
	defer g.strange.Add(-1)
	defer v.calls.Add(-1)
	if all > maxStrangeCalls && own > 1 && (own > knownCalls || !v.known.Load()) {
		return c.refuse(&admission.Refusal{Reason: crowded, After: strangersGrace})
	}
	return work()
}
