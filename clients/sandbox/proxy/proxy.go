// Package proxy is a sandbox's only way to the network. It asks Precept about each host and port, connects only to
// the address that was judged, and puts real credentials in place of the stand-ins that the sandbox holds.
// Keeping the sandbox from going around it is left to package sandbox.
package proxy

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	precept "github.com/precept-graph/precept/clients/go"
)

// Action is what the proxy asks Precept for.
const Action = "net.connect"

const (
	maxConnections = 512 // from the sandbox at once; further ones wait
	maxHeaderBytes = 64 << 10
	setupTimeout   = 30 * time.Second // for a request's headers, a handshake or a connection
	idleTimeout    = 90 * time.Second // between two requests; a tunnel or a response may be silent for ever
)

// A Config is what a proxy needs.
type Config struct {
	// Client asks with the session's task credential.
	Client *precept.Client
	// Server is Precept's host:port, which is refused whatever the pack says. The default is [precept.DefaultServer].
	Server string
	// Credentials are those of the session's obligations.
	Credentials []Credential
	// Getenv reads the environment outside the sandbox: the credentials, the company's own proxy, and its authorities.
	// The default is [os.Getenv].
	Getenv func(string) string
	// Stderr is told of each refusal once. It may be nil.
	Stderr io.Writer
	// Network and Now default to the machine's.
	Network Network
	Now     func() time.Time
}

// A Network is the world outside the sandbox.
type Network struct {
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	// OwnAddresses returns those of this machine.
	OwnAddresses func() ([]netip.Addr, error)
	// Roots are the authorities that a real host's certificate must come from. The default is the system's.
	// Those that the variables outside name are added.
	Roots *x509.CertPool
}

// A Proxy serves one session.
type Proxy struct {
	network  Network
	now      func() time.Time
	precept  target
	upstream func(*url.URL) (*url.URL, error) // the company's proxy for an address, or nil

	verdicts  *verdicts
	routes    *lru.Cache[target, *route]
	transfers transfers
	secrets   secrets
	authority *authority
	trusted   [][]byte              // the authorities for the sandbox, in DER
	roots     func() *x509.CertPool // those for real hosts, which are slow to parse
	notices   *notices

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	server  *http.Server
	tunnels *tunnelListener
	conns   *connSet
}

// New returns a proxy, which must be closed. It makes no connection.
func New(c Config) (_ *Proxy, err error) {
	if c.Getenv == nil {
		c.Getenv = os.Getenv
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	p := &Proxy{
		network: c.Network.withDefaults(), now: c.Now, verdicts: newVerdicts(c.Client, c.Now),
		notices: &notices{to: cmp.Or(c.Stderr, io.Discard), seen: map[string]bool{}}, conns: &connSet{open: map[*conn]bool{}},
		transfers: transfers{open: map[*transfer]bool{}},
	}
	p.precept = serverTarget(cmp.Or(c.Server, precept.DefaultServer))
	p.routes, _ = lru.NewWithEvict(maxRoutes, func(_ target, r *route) { r.transport.CloseIdleConnections() }) // it fails only for a size of 0
	if p.upstream, err = upstreamFrom(c.Getenv); err != nil {
		return nil, err
	}
	if p.secrets, err = readSecrets(c.Credentials, c.Getenv); err != nil {
		return nil, err
	}
	if p.authority, err = newAuthority(); err != nil {
		return nil, err
	}
	outside, err := readAuthorities(c.Getenv)
	if err != nil {
		return nil, err
	}
	p.trusted = append(slices.Clip(outside), p.authority.Leaf.Raw)
	p.roots = sync.OnceValue(func() *x509.CertPool { return rootsWith(p.network.Roots, outside) })
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.tunnels = newTunnelListener()
	p.server = &http.Server{
		Handler: http.HandlerFunc(p.serveRequest), ConnContext: withTunnel, BaseContext: func(net.Listener) context.Context { return p.ctx },
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: setupTimeout, IdleTimeout: idleTimeout,
		DisableGeneralOptionsHandler: true, ErrorLog: silentLog(),
	}
	go func() { _ = p.server.Serve(p.tunnels) }() // it ends only with Close
	go p.watch()
	return p, nil
}

// silentLog keeps net/http from writing what the sandbox or a host sent to the user's terminal.
func silentLog() *log.Logger { return log.New(io.Discard, "", 0) }

func (n Network) withDefaults() Network {
	if n.Resolve == nil {
		n.Resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	if n.Dial == nil {
		n.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		}
	}
	if n.OwnAddresses == nil {
		n.OwnAddresses = interfaceAddresses
	}
	return n
}

// Serve answers the sandbox's connections. It returns nil once the proxy is closed.
func (p *Proxy) Serve(l net.Listener) error {
	err := p.server.Serve(&boundedListener{Listener: l, conns: p.conns, slots: make(chan struct{}, maxConnections), closed: p.ctx.Done()})
	if errors.Is(err, http.ErrServerClosed) || p.ctx.Err() != nil {
		return nil
	}
	return err
}

// Close cuts every connection at once, and takes no more.
func (p *Proxy) Close() error {
	p.cancel()
	p.conns.close()
	return p.server.Close()
}

func (p *Proxy) serveRequest(w http.ResponseWriter, r *http.Request) {
	var err error
	if tunnel := tunnelOf(r); tunnel == nil && r.Method == http.MethodConnect {
		err = p.serveTunnel(w, r)
	} else {
		err = p.forward(w, r, tunnel)
	}
	if err != nil {
		p.answerFailure(w, r, err)
	}
}
