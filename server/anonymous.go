package server

import (
	"container/list"
	"net"
	"sync"
	"time"

	"github.com/precept-graph/precept/server/internal/admission"
)

const (
	// maxAnonymousConns limits the connections on which no token has been accepted yet.
	maxAnonymousConns = 1024
	// anonymousGrace is how long such a connection is safe from being closed to make way for another.
	anonymousGrace = 250 * time.Millisecond

	// maxAnonymousCalls limits the calls that need no token, or whose token is still being checked. Past
	// the limit a connection may still have one, or maxCallsOfKnownConn if a token has been accepted on it.
	maxAnonymousCalls   = 1024
	maxCallsOfKnownConn = 64

	tooManyAnonymous admission.Reason = "strangers"
)

// A lobby holds the connections on which no token has been accepted yet. When it is full the oldest is closed,
// so that those who never give a token can neither fill memory nor keep out those who will.
type lobby struct {
	mu      sync.Mutex
	waiting list.List // of *conn, oldest first
}

// enter adds a new connection. It may wait, for less than [anonymousGrace]. Only one goroutine calls it.
func (l *lobby) enter(accepted net.Conn) *conn {
	if oldest := l.oldestIfFull(); oldest != nil {
		time.Sleep(time.Until(oldest.accepted.Add(anonymousGrace)))
		if oldest.leaveLobby() {
			go func() { _ = oldest.Close() }() // closing a TLS connection writes, and so may block
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	c := &conn{Conn: accepted, lobby: l, accepted: time.Now()}
	c.placeInLobby = l.waiting.PushBack(c)
	return c
}

func (l *lobby) oldestIfFull() *conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting.Len() < maxAnonymousConns {
		return nil
	}
	return l.waiting.Front().Value.(*conn)
}

// leaveLobby reports whether the connection was still in the lobby.
func (c *conn) leaveLobby() bool {
	if c.hasLeftLobby.Load() || c.hasLeftLobby.Swap(true) {
		return false
	}
	c.lobby.mu.Lock()
	defer c.lobby.mu.Unlock()
	c.lobby.waiting.Remove(c.placeInLobby)
	return true
}

// asAnonymous does some work for a caller who is not known, unless there are too many such calls.
func (g *guard) asAnonymous(c *call, work func(*call) (any, error)) (any, error) {
	total := g.anonymousCalls.Add(1)
	defer g.anonymousCalls.Add(-1)
	onConn := c.conn.anonymousCalls.Add(1)
	defer c.conn.anonymousCalls.Add(-1)
	if total > maxAnonymousCalls && onConn > 1 && (onConn > maxCallsOfKnownConn || !c.conn.hasLeftLobby.Load()) {
		return nil, c.shed(&admission.Refusal{Reason: tooManyAnonymous, After: anonymousGrace})
	}
	return work(c)
}
