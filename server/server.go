// Package server answers the API on one port, as gRPC and as HTTP/JSON, beside the console.
// It authenticates and admits each call, and hands it to the tenant that knows its token. All else is left to that tenant.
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

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/graph/schema"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/server/internal/admission"
)

const (
	greetingTimeout = 10 * time.Second // for a new connection's first bytes, and for HTTP headers
	transferTimeout = time.Minute      // for the body of an HTTP request or response
	idleTimeout     = 2 * time.Minute  // between HTTP requests
	callsGrace      = 20 * time.Second // for calls under way at a stop
	repliesGrace    = 2 * time.Second  // for their replies to leave

	// Calls mostly wait for a commit, so there are far more workers than cores.
	// A worker keeps its grown stack; each call beyond these gets a new goroutine.
	streamWorkers = 256
	// Fixed flow-control windows save the pings with which gRPC would size them. A call can
	// send streamWindow bytes before it is admitted; after that its window grows to fit the request.
	streamWindow = 64 << 10
	connWindow   = 4 << 20
	maxStreams   = 10_000 // on one connection
)

// A Tenant is what the server needs of a [tenant.Tenant], which documents each method.
type Tenant interface {
	Name() string
	Recognise(token string) *tenant.Caller
	Authenticate(ctx context.Context, token string) (*tenant.Caller, error)
	Senders() []*tenant.Sender
	ReceiveFromSlack(ctx context.Context, header http.Header, body []byte) error
	Authorize(ctx context.Context, caller *tenant.Caller, method string) error
	Call(context.Context, *tenant.Caller, tenant.Method, proto.Message) (proto.Message, error)
	ErrorFor(context.Context, *tenant.Caller, tenant.Method, error) error
	Ready(context.Context) error
	Metrics() []prometheus.Collector
	Schema(context.Context) (*schema.Schema, error)
}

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
	// server runs. A client's certificate only admits its connection: the token says who is calling.
	TLS func() *tls.Config
	// Plaintext takes calls without TLS from public addresses too.
	Plaintext bool
	// PublicURL is where people reach the server, such as "https://precept.example.com". It has no path, and may be empty.
	PublicURL string
	// Monitor serves the probes and every tenant's metrics to anyone who reaches it. It is closed with the server.
	Monitor net.Listener
	// Tracer gets a span for each call whose token is known.
	Tracer trace.Tracer
	// Pause delays the answer to a wrong token. With nil it sleeps.
	Pause func(context.Context, time.Duration)
}

type server struct {
	*guard
	routes map[string]*route // by path
	health *health.Server
	grpc   *grpc.Server
	http   *http.Server

	publicURL string
}

// Serve answers calls on l until ctx ends or l fails, and closes l. As it stops,
// health turns to NOT_SERVING, new calls are refused, and those under way have
// 20 seconds to finish before they are cancelled. When it returns, no call is running on a tenant.
func (o Options) Serve(ctx context.Context, l net.Listener, tenants ...Tenant) error {
	if o.TLS != nil {
		l = behindTLS(l, o.TLS)
	}
	s := newServer(o, tenants)
	s.isExposed = Exposed(l)
	p := newPort(l)
	monitor := newHTTP(s.monitorHandler())
	ended := make(chan error, 4)
	var serving sync.WaitGroup
	if o.Monitor != nil {
		serving.Go(func() { ended <- monitor.Serve(o.Monitor) })
	}
	serving.Go(func() { ended <- p.accept() })
	serving.Go(func() { ended <- s.grpc.Serve(p.grpc) })
	serving.Go(func() { ended <- s.http.Serve(p.http) })
	ctx, cancel := context.WithCancel(ctx)
	serving.Go(func() { s.watchStores(ctx) })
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
	s := &server{routes: map[string]*route{}, health: health.NewServer(), publicURL: o.PublicURL}
	s.guard = &guard{
		tenants:          tenants,
		gate:             gate,
		urgentGate:       admission.NewGate(urgentBudget, 0),
		openGate:         admission.NewGate(openBudget, 0),
		unverifiedGate:   admission.NewGate(unverifiedBudget, 0),
		metrics:          newMetrics(tenants, gate),
		tracer:           o.Tracer,
		allowsAnyAddress: o.TLS != nil || o.Plaintext,
		wrongTokens:      wrongTokens{pause: o.Pause},
	}
	s.grpc = grpc.NewServer(
		grpc.Creds(connCredentials{insecure.NewCredentials()}),
		grpc.MaxRecvMsgSize(maxMessage), grpc.ForceServerCodecV2(rawCodec{encoding.GetCodecV2(protocodec.Name)}),
		grpc.RPCDecompressor(noGzip{}), //nolint:staticcheck // it is supported throughout 1.x, and its successor acts on the whole process
		grpc.MaxConcurrentStreams(maxStreams), grpc.MaxHeaderListSize(maxHeaders), grpc.ConnectionTimeout(greetingTimeout),
		grpc.NumStreamWorkers(streamWorkers), grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connWindow),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: idleTimeout}), // so that the calls of a dead peer free their memory
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}))
	s.registerAPI()
	healthv1.RegisterHealthServer(openServices{s}, s.health)
	s.setHealth(healthv1.HealthCheckResponse_SERVING)
	reflection.Register(openServices{s})
	s.http = newHTTP(s.withConsole())
	s.http.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	return s
}

func newHTTP(h http.Handler) *http.Server {
	return &http.Server{
		Handler: h, MaxHeaderBytes: maxHeaders, ReadHeaderTimeout: greetingTimeout, ReadTimeout: transferTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
}

// stop keeps the port open while calls finish, so that a load balancer sees NOT_SERVING.
func (s *server) stop(p *port) error {
	drained := s.drain()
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
