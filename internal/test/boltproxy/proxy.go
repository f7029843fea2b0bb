// Package boltproxy stands between a test's Precept and its Neo4j. It counts
// round trips, and cuts connections at their commits. It understands no other
// message, and no TLS.
package boltproxy

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/precept-graph/precept/internal/test/tcpproxy"
)

// commit is Bolt's COMMIT: one chunk of two bytes, and the end of the message.
const commit = "\x00\x02\xb0\x12\x00\x00"

// A Fault is what goes wrong with a commit. The zero value lets it through.
type Fault struct {
	// LoseCommit cuts the connection before the commit reaches Neo4j.
	LoseCommit bool
	// LoseReply cuts it once Neo4j has answered, before the answer reaches the client.
	LoseReply bool
	// Meanwhile, if it is set, runs after Neo4j's side is cut and before the client's.
	Meanwhile func()
}

// A Proxy forwards to one Neo4j until its test ends.
type Proxy struct {
	// URL is the Neo4j's, with the proxy's address and the scheme bolt, so that no client routes around it.
	URL string

	trips, lostCommits, lostReplies atomic.Int64

	mu    sync.Mutex
	fault func() Fault
}

// New returns a proxy on loopback to the Neo4j at a URL.
func New(t testing.TB, neo4jURL string) *Proxy {
	t.Helper()
	p := &Proxy{}
	u := tcpproxy.Listen(t, neo4jURL, p.serve)
	u.Scheme = "bolt"
	p.URL = u.String()
	return p
}

// AtCommit sets the function that chooses the fault of each commit from now on. It is called for one at a time, and may be nil.
func (p *Proxy) AtCommit(fault func() Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// RoundTrips returns how often a client has sent more after an answer from Neo4j.
func (p *Proxy) RoundTrips() int { return int(p.trips.Load()) }

// Lost returns how many commits were cut, and how many replies to others.
func (p *Proxy) Lost() (commits, replies int) {
	return int(p.lostCommits.Load()), int(p.lostReplies.Load())
}

func (p *Proxy) faultFor(sent []byte) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault == nil || !bytes.Equal(sent, []byte(commit)) { // a client sends it alone
		return Fault{}
	}
	return p.fault()
}

// replies passes Neo4j's side of a connection on to the client.
type replies struct {
	client         net.Conn
	answered, mute atomic.Bool
}

func (r *replies) Write(b []byte) (int, error) {
	r.answered.Store(true)
	if r.mute.Load() {
		return 0, io.ErrClosedPipe
	}
	return r.client.Write(b)
}

func (p *Proxy) serve(client, server net.Conn) {
	back := &replies{client: client}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(back, server)
		if !back.mute.Load() {
			_ = client.Close()
		}
	}()
	for buf := make([]byte, 1<<16); ; {
		n, err := client.Read(buf)
		if err != nil {
			return
		}
		if back.answered.Swap(false) {
			p.trips.Add(1)
		}
		fault := p.faultFor(buf[:n])
		back.mute.Store(fault.LoseCommit || fault.LoseReply)
		if fault.LoseCommit {
			p.lostCommits.Add(1)
		} else {
			if _, err := server.Write(buf[:n]); err != nil {
				return
			}
			if !fault.LoseReply {
				continue
			}
			<-ended // the muted reply ends the copy
			if back.answered.Load() {
				p.lostReplies.Add(1)
			}
		}
		_ = server.Close()
		if fault.Meanwhile != nil {
			fault.Meanwhile()
		}
		return
	}
}
