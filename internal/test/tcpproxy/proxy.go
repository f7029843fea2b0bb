// Package tcpproxy stands between a test's Precept and a server, so that the test can stop or hang the server's side.
// It understands no protocol.
package tcpproxy

import (
	"net"
	"net/url"
	"sync"
	"testing"
)

// Listen accepts connections on loopback until the test ends, and calls serve with each and a new one to the server at a URL.
// It closes both when serve returns. It returns the URL with its own address.
func Listen(t testing.TB, serverURL string, serve func(client, server net.Conn)) *url.URL {
	t.Helper()
	u, err := url.Parse(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	target := u.Host
	u.Host = l.Addr().String()
	connect := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		serve(client, server)
	}
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go connect(client)
		}
	}()
	return u
}

// A Proxy forwards to one server until its test ends.
type Proxy struct {
	// URL is the server's, with the proxy's address.
	URL string

	mu               sync.Mutex
	resumed          sync.Cond
	hanging, stopped bool
	clients          map[net.Conn]bool // true if the server spoke last
	trips            int
}

// New returns a proxy on loopback to the server at a URL.
func New(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	p := &Proxy{clients: map[net.Conn]bool{}}
	p.resumed.L = &p.mu
	p.URL = Listen(t, serverURL, p.serve).String()
	t.Cleanup(p.Stop)
	return p
}

// Hang holds back all bytes in both directions, also of new connections.
func (p *Proxy) Hang() { p.set(true, false) }

// Stop closes every connection, and each new one at once.
func (p *Proxy) Stop() { p.set(false, true) }

// Resume undoes Hang and Stop.
func (p *Proxy) Resume() { p.set(false, false) }

// RoundTrips returns how often a client has sent more after an answer from the server.
func (p *Proxy) RoundTrips() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trips
}

func (p *Proxy) set(hanging, stopped bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hanging, p.stopped = hanging, stopped
	if stopped {
		for client := range p.clients {
			_ = client.Close()
		}
		clear(p.clients)
	}
	p.resumed.Broadcast()
}

func (p *Proxy) serve(client, server net.Conn) {
	if !p.mayPass(client, false) {
		return
	}
	go p.forward(client, server, client)
	p.forward(client, client, server)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.clients, client)
}

func (p *Proxy) forward(client, from, to net.Conn) {
	defer func() { _ = to.Close() }()
	for buf := make([]byte, 1<<16); ; {
		n, err := from.Read(buf)
		if err != nil || !p.mayPass(client, to == client) {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}

// mayPass waits while the proxy hangs, and counts round trips.
func (p *Proxy) mayPass(client net.Conn, isAnswer bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !isAnswer && p.clients[client] {
		p.trips++
	}
	p.clients[client] = isAnswer
	for p.hanging {
		p.resumed.Wait()
	}
	return !p.stopped
}
