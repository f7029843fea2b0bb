package server

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/server/internal/admission"
)

const (
	// authorization is the header, and the metadata key, that holds the bearer token.
	authorization = "authorization"
	// urgentRoom is the bytes that are set aside for urgent calls.
	urgentRoom = 32 << 20
)

// A guard stands between every call and the tenants, whichever transport brought it.
type guard struct {
	tenants      []Tenant
	gate, urgent *admission.Gate
	strange      atomic.Int32 // calls under way; see [guard.asStranger]
	metrics      *metrics
	tracer       trace.Tracer // nil for no traces
	exposed      bool         // other machines can reach the port
	fromAnywhere bool         // the port has TLS, or needs none
	guesses      guesses

	mu      sync.RWMutex
	closed  bool
	running sync.WaitGroup
}

// A route leads to one unary method.
type route struct {
	method  string // in full, as gRPC has it
	service any
	handle  grpc.MethodHandler // nil for AuthZEN
}

func routeOf(desc *grpc.ServiceDesc, m grpc.MethodDesc, service any) route {
	return route{"/" + desc.ServiceName + "/" + m.MethodName, service, m.Handler}
}

// isOpen reports whether a method needs no token. No such method reaches a tenant.
func isOpen(method string) bool {
	return strings.HasPrefix(method, "/grpc.health.v1.") || strings.HasPrefix(method, "/grpc.reflection.")
}

// invoke answers a call of a method. It reads the request only once the call is admitted,
// and checks the caller's rights after that, since a token may end while a request comes.
func (g *guard) invoke(ctx context.Context, to route, read func(context.Context, *call, proto.Message) error) (any, error) {
	return g.answer(ctx, to.method, func(ctx context.Context, c *call) (any, error) {
		return to.handle(to.service, ctx, func(req any) error {
			if err := read(ctx, c, req.(proto.Message)); err != nil {
				return err
			}
			return c.accept(ctx, req)
		}, nil)
	})
}

// answer finds who is calling, and runs their call if there is room for it. Asking whether they may is left to run.
func (g *guard) answer(ctx context.Context, method string, run func(context.Context, *call) (any, error)) (res any, err error) {
	c := &call{method: method, start: time.Now()}
	defer func() {
		if p := recover(); p != nil {
			slog.Error("a call panicked", "method", method, "panic", causeOf(p), "stack", string(debug.Stack()))
			err = status.Error(codes.Internal, "the server failed; its log has the cause")
		}
		c.pass.Release()
		if err != nil {
			res = nil
		}
		g.report(ctx, c, res, err)
	}()
	if isOpen(method) {
		err = g.asStranger(ctx, c, func() (err error) {
			res, err = run(ctx, c)
			return err
		})
		return res, err
	}
	err = g.within(method, func() (err error) {
		if err := g.admit(ctx, c); err != nil {
			return err
		}
		if res, err = run(context.WithValue(ctx, callKey{}, c), c); err != nil && c.shed == "" {
			return c.tenant.Refusal(ctx, c.caller, path.Base(method), err)
		}
		return err
	})
	return res, err
}

// causeOf words a panic for the log. Only the runtime's own are sure to hold no value from a request.
func causeOf(panicked any) string {
	if fault, ok := panicked.(runtime.Error); ok {
		return fault.Error()
	}
	return fmt.Sprintf("a %T", panicked)
}

// within runs what uses a tenant, unless the server is stopping, and gives its error a status.
func (g *guard) within(method string, use func() error) error {
	if !g.enter() {
		return status.Error(codes.Unavailable, "the server is stopping; try again")
	}
	defer g.running.Done()
	err := use()
	if _, has := status.FromError(err); has {
		return err
	}
	code := tenant.Code(err)
	if code == codes.Internal {
		slog.Error("a call failed", "method", method, "error", err)
	}
	return status.Error(code, strings.ToValidUTF8(err.Error(), "?"))
}

// admit finds who is calling, and gets them a pass. An agent's task credentials all count as the agent.
func (g *guard) admit(ctx context.Context, c *call) error {
	if err := g.authenticate(ctx, c); err != nil {
		return err
	}
	visitorOf(ctx).leave()
	g.startSpan(ctx, c)
	gate := g.gate
	if c.isUrgent() {
		gate = g.urgent
	}
	pass, refusal := gate.Admit(admission.Caller{Tenant: c.tenant.Name(), Name: c.caller.GetName()}, callWeight, c.start)
	c.pass = pass
	return c.refuse(refusal)
}

// authenticate finds the one tenant that knows a call's token.
func (g *guard) authenticate(ctx context.Context, c *call) error {
	var scheme, token string
	if values := metadata.ValueFromIncomingContext(ctx, authorization); len(values) == 1 {
		scheme, token, _ = strings.Cut(values[0], " ")
	}
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return status.Error(codes.Unauthenticated, `the call has no token; send one header "Authorization: Bearer TOKEN"`)
	}
	if !g.fromAnywhere {
		if err := checkPlaintext(visitorOf(ctx).conn.RemoteAddr()); err != nil {
			return err
		}
	}
	if g.exposed && Guessable(token) {
		g.slowDown(ctx)
		return status.Error(codes.Unauthenticated, "the token is not one of this server's, which other machines can reach, and so takes none that is easy to guess; "+TokenAdvice)
	}
	err := g.find(c, func(t Tenant) (*tenant.Caller, error) { return t.Recognise(token), nil })
	if c.caller == nil && err == nil {
		err = g.asStranger(ctx, c, func() error {
			return g.find(c, func(t Tenant) (*tenant.Caller, error) { return t.Authenticate(ctx, token) })
		})
	}
	if c.caller == nil && err == nil {
		g.slowDown(ctx)
		err = status.Error(codes.Unauthenticated, "the token is not one of this server's, or has ended")
	}
	return err
}

// find asks each tenant for the caller. One that cannot tell does not hold up the others' callers.
func (g *guard) find(c *call, ask func(Tenant) (*tenant.Caller, error)) (failure error) {
	for _, t := range g.tenants {
		switch caller, err := ask(t); {
		case caller != nil && c.caller != nil:
			c.tenant, c.caller = nil, nil
			return status.Error(codes.Unauthenticated, "two tenants have this token; give each its own")
		case caller != nil:
			c.tenant, c.caller = t, caller
		case err != nil:
			failure = err
		}
	}
	if c.caller != nil {
		return nil
	}
	return failure
}

// enter counts a call as running, unless the guard is closed.
func (g *guard) enter() bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if !g.closed {
		g.running.Add(1)
	}
	return !g.closed
}

// close refuses new calls, and returns a channel that is closed once none is running.
func (g *guard) close() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	drained := make(chan struct{})
	go func() {
		g.running.Wait()
		close(drained)
	}()
	return drained
}
