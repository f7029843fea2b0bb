// Package server answers the API on one port, as gRPC and as HTTP/JSON, beside the console.
// It carries calls to the tenant that their token names; all else is left to that tenant.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/precept-graph/precept/server/internal/admission"
)

const (
	greetingTimeout = 10 * time.Second // for a new connection's first bytes, and for HTTP headers
	transferTimeout = time.Minute      // for the body of an HTTP request or response
	idleTimeout     = 2 * time.Minute  // between HTTP requests
	callsGrace      = 20 * time.Second // for calls under way at a stop
	repliesGrace    = 2 * time.Second  // for their replies to leave

	// Calls mostly wait for a commit, so many more than the cores are under way.
	// A worker keeps its grown stack; calls beyond these get a goroutine each.
	streamWorkers = 256
	// A fixed window spares the pings with which gRPC would size one. A stream's is
	// what it can send before it is admitted; after that it grows to the request.
	streamWindow = 64 << 10
	connWindow   = 4 << 20
	maxStreams   = 10_000 // on one connection
)

// The defaults of [Options].
const (
	DefaultRate     = 200_000
	DefaultInFlight = 256 << 20
)

// Options adjust a server. The zero value has the defaults.
type Options struct {
	// Rate is how many calls one caller may make a second. Each decision of a batch counts. Below zero is no limit.
	Rate int
	// InFlight is about how many bytes of memory the calls under way may take.
	InFlight int
	// TLS is asked for the configuration at each handshake, so a certificate can be renewed while the
	// server runs. A client's certificate only admits its connection: who calls is told by the token.
	TLS func() *tls.Config
	// Plaintext takes calls without TLS from public addresses too.
	Plaintext bool
	// Monitor serves the probes and every tenant's metrics to anyone who reaches it. It is closed with the server.
	Monitor net.Listener
	// Tracer gets a span for each call whose token is known.
	Tracer trace.Tracer
	// Pause holds back the answer to a wrong token. With nil it sleeps.
	Pause func(context.Context, time.Duration)
}

type server struct {
	guard  *guard
	health *health.Server
	grpc   *grpc.Server
	http   *http.Server
	routes *router
}

// Serve is [Options.Serve] with the defaults.
func Serve(ctx context.Context, l net.Listener, tenants ...Tenant) error {
	return Options{}.Serve(ctx, l, tenants...)
}

// Serve answers calls on l until ctx ends or l fails, and closes l. As it stops,
// health turns to NOT_SERVING, new calls are refused, and those under way have
// 20 seconds to finish before they are cancelled. When it returns, no call is running on a tenant.
func (o Options) Serve(ctx context.Context, l net.Listener, tenants ...Tenant) error {
	if o.TLS != nil {
		l = behindTLS(l, o.TLS)
	}
	s, p := newServer(o, tenants), newPort(l)
	s.guard.exposed, s.guard.fromAnywhere, s.guard.guesses.pause = Exposed(l), o.TLS != nil || o.Plaintext, o.Pause
	monitor := newHTTP(s.routes.monitor())
	ended := make(chan error, 4)
	var serving sync.WaitGroup
	if o.Monitor != nil {
		serving.Go(func() { ended <- monitor.Serve(o.Monitor) })
	}
	serving.Go(func() { ended <- p.accept() })
	serving.Go(func() { ended <- s.grpc.Serve(p.grpc) })
	serving.Go(func() { ended <- s.http.Serve(p.http) })
	ctx, cancel := context.WithCancel(ctx)
	serving.Go(func() { s.watch(ctx) })
	var err error
	select {
	case <-ctx.Done():
	case err = <-ended:
	}
	cancel()
	err = errors.Join(err, s.stop(p), monitor.Close())
	serving.Wait()
	return err
}

func newServer(o Options, tenants []Tenant) *server {
	gate := admission.NewGate(cmp.Or(o.InFlight, DefaultInFlight), cmp.Or(o.Rate, DefaultRate))
	g := &guard{tenants: tenants, gate: gate, urgent: admission.NewGate(urgentRoom, 0), metrics: newMetrics(tenants, gate), tracer: o.Tracer}
	s := &server{guard: g, health: health.NewServer()}
	s.grpc = grpc.NewServer(
		grpc.StreamInterceptor(g.stream), grpc.MaxConcurrentStreams(maxStreams), grpc.MaxHeaderListSize(maxHeaders), grpc.ConnectionTimeout(greetingTimeout),
		grpc.NumStreamWorkers(streamWorkers), grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connWindow),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: idleTimeout}), // so that a peer that is gone holds no room
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}))
	s.routes = &router{guard: g, health: s.health, methods: map[string]route{}}
	for _, r := range []grpc.ServiceRegistrar{guarded{s.grpc, g}, s.routes} {
		register(r)
		healthv1.RegisterHealthServer(r, s.health)
	}
	s.setHealth(healthv1.HealthCheckResponse_SERVING)
	reflection.Register(s.grpc)
	s.http = newHTTP(withConsole(s.routes))
	s.http.ConnContext = noteTLS
	return s
}

func newHTTP(h http.Handler) *http.Server {
	return &http.Server{
		Handler: h, MaxHeaderBytes: maxHeaders, ReadHeaderTimeout: greetingTimeout, ReadTimeout: transferTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
}

// stop keeps the port open while calls finish, so that a balancer hears NOT_SERVING.
func (s *server) stop(p *port) error {
	drained := s.guard.close()
	s.health.Shutdown()
	select {
	case <-drained:
	case <-time.After(callsGrace):
	}

	err := p.close()
	ctx, cancel := context.WithTimeout(context.Background(), repliesGrace)
	defer cancel()
	defer context.AfterFunc(ctx, s.grpc.Stop)() // an open stream, such as a health watch, never ends by itself
	var closing sync.WaitGroup
	closing.Go(s.grpc.GracefulStop)
	if s.http.Shutdown(ctx) != nil {
		err = errors.Join(err, s.http.Close())
	}
	closing.Wait()
	<-drained // closing a connection has cancelled its calls
	return err
}
