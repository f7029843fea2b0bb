package server

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/server/internal/admission"
)

const (
	// authorization is the header, and the metadata key, that holds the bearer token.
	authorization = "authorization"
	// urgentBudget is the bytes of memory that are set aside for an admin's urgent calls.
	urgentBudget = 32 << 20
	// openBudget is the same for the requests of health and reflection. A gate charges one call for at most a quarter of its budget.
	openBudget = 4 * maxMessage
)

// A guard authenticates, admits and reports every call, whichever transport brought it.
type guard struct {
	tenants          []Tenant
	gate             *admission.Gate
	urgentGate       *admission.Gate
	openGate         *admission.Gate
	unverifiedGate   *admission.Gate
	anonymousCalls   atomic.Int32 // under way; see [guard.asAnonymous]
	metrics          *metrics
	tracer           trace.Tracer // nil for no traces
	isExposed        bool         // other machines can reach the port
	allowsAnyAddress bool         // the port has TLS, or needs none
	wrongTokens      wrongTokens

	mu         sync.RWMutex
	isDraining bool
	running    sync.WaitGroup
}

// invoke answers a call of a unary method. It reads the request only once the call is admitted.
func (g *guard) invoke(ctx context.Context, to *route, read requestReader) (any, error) {
	return g.run(ctx, to, func(c *call) (any, error) { return to.handle(ctx, c, read) })
}

// run finds who is calling, and does their work if there is room for it. Authorizing the call is left to work.
func (g *guard) run(ctx context.Context, to *route, work func(*call) (any, error)) (any, error) {
	return g.runAs(ctx, to, g.authenticate, work)
}

// An authenticator sets a call's tenant and its caller, or fails.
type authenticator func(context.Context, *call) error

// runAs is [guard.run] with some way to tell who is calling.
func (g *guard) runAs(ctx context.Context, to *route, authenticate authenticator, work func(*call) (any, error)) (res any, err error) {
	c := &call{route: to, conn: connOf(ctx), start: time.Now()}
	defer func() {
		if p := recover(); p != nil {
			slog.Error("a call panicked", "method", to.path, "panic", describePanic(p), "stack", string(debug.Stack()))
			err = status.Error(codes.Internal, "the server failed; its log has the cause")
		}
		c.ticket.Release()
		if err != nil {
			res = nil
		}
		g.report(ctx, c, res, err)
	}()
	if to.isOpen {
		// Each connection counts as a caller. With no bytes and no rate, it is always admitted.
		c.ticket, _ = g.openGate.Admit(admission.Caller{Name: c.conn.RemoteAddr().String()}, 0, c.start)
		return g.asAnonymous(c, work)
	}
	return g.unlessDraining(to.path, func() (any, error) {
		if err := authenticate(ctx, c); err != nil {
			return nil, err
		} else if err := g.admit(ctx, c); err != nil {
			return nil, err
		}
		res, err := work(c)
		if err != nil && c.shedReason == "" {
			return nil, c.tenant.ErrorFor(ctx, c.caller, to.method, err)
		}
		return res, err
	})
}

// describePanic returns a panic's text for the log. Only the runtime's own panics are sure to hold no value from a request.
func describePanic(panicked any) string {
	if fault, ok := panicked.(runtime.Error); ok {
		return fault.Error()
	}
	return fmt.Sprintf("a %T", panicked)
}

// unlessDraining does work that uses a tenant, unless the server is stopping. It gives the work's error a gRPC status.
func (g *guard) unlessDraining(path string, work func() (any, error)) (any, error) {
	if !g.enter() {
		return nil, status.Error(codes.Unavailable, "the server is stopping; try again")
	}
	defer g.running.Done()
	res, err := work()
	if _, hasStatus := status.FromError(err); hasStatus {
		return res, err
	}
	code := tenant.Code(err)
	if code == codes.Internal {
		slog.Error("a call failed", "method", path, "error", err)
	}
	return nil, status.Error(code, strings.ToValidUTF8(err.Error(), "?"))
}

// admit gets a known caller a ticket. An agent's task credentials all count as the agent.
func (g *guard) admit(ctx context.Context, c *call) error {
	g.startSpan(ctx, c)
	gate := g.gate
	if c.method.Is(tenant.Urgent) && c.caller.Is(access.Admin) {
		gate = g.urgentGate
	}
	ticket, refusal := gate.Admit(admission.Caller{Tenant: c.tenant.Name(), Name: c.caller.GetName()}, callWeight, c.start)
	c.ticket = ticket
	return c.shed(refusal)
}

// authenticate finds the one tenant that knows a call's token.
func (g *guard) authenticate(ctx context.Context, c *call) error {
	var scheme, token string
	if values := metadata.ValueFromIncomingContext(ctx, authorization); len(values) == 1 {
		scheme, token, _ = strings.Cut(values[0], " ")
	}
	token = strings.TrimSpace(token)
	if token == "" || !strings.EqualFold(scheme, "Bearer") {
		return status.Error(codes.Unauthenticated, `the call has no token; send one header "Authorization: Bearer TOKEN"`)
	}
	if !g.allowsAnyAddress {
		if err := checkPlaintext(c.conn.RemoteAddr()); err != nil {
			return err
		}
	}
	if g.isExposed && Guessable(token) {
		g.wrongTokens.slowDown(ctx)
		return status.Error(codes.Unauthenticated, "the token is not one of this server's, which other machines can reach, "+
			"and so takes none that is easy to guess; "+TokenAdvice)
	}
	err := g.findCaller(c, func(t Tenant) (*tenant.Caller, error) { return t.Recognise(token), nil })
	if c.caller == nil && err == nil {
		// Looking further may take I/O, so until it succeeds the call counts as anonymous.
		_, err = g.asAnonymous(c, func(c *call) (any, error) {
			return nil, g.findCaller(c, func(t Tenant) (*tenant.Caller, error) { return t.Authenticate(ctx, token) })
		})
	}
	if c.caller == nil && err == nil {
		g.wrongTokens.slowDown(ctx)
		err = status.Error(codes.Unauthenticated, "the token is not one of this server's, or has ended")
	}
	if err == nil {
		c.conn.leaveLobby()
	}
	return err
}

// findCaller asks each tenant who the caller is. One tenant's failure does not keep out the callers of another.
func (g *guard) findCaller(c *call, ask func(Tenant) (*tenant.Caller, error)) (failure error) {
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

// enter counts a call as running, unless the guard is draining.
func (g *guard) enter() bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if !g.isDraining {
		g.running.Add(1)
	}
	return !g.isDraining
}

// drain refuses new calls, and returns a channel that is closed once none is running.
func (g *guard) drain() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isDraining = true
	drained := make(chan struct{})
	go func() {
		g.running.Wait()
		close(drained)
	}()
	return drained
}
