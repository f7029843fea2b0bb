// Package gateway is an MCP server that stands in front of others, and passes on
// a tool call only when Precept has allowed it. Nothing but tools passes through it.
//
// Asking, redeeming and reporting are left to the Go client, and the protocol to the MCP SDK.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	precept "github.com/precept-graph/precept/clients/go"
)

// shutdownGrace is how long the calls that are under way have to finish, once the gateway is told to stop.
const shutdownGrace = 20 * time.Second

// Options say how calls are put to Precept.
type Options struct {
	// Client has the executor's token, and for stdio the agent's.
	Client *precept.Client
	// Executor asks with the executor's token, to learn the tenant's OIDC providers. It is nil where there is none.
	Executor *precept.Client
	// Principal is whom each call is for. The default is the token's.
	Principal string
	// Wait is how long a call is held for its review.
	Wait time.Duration
	// HideClosed leaves out of a list each tool whose options are all CLOSED.
	HideClosed bool
	// Secret signs the questions to the customer on stdio. A later process with the same one takes their answers. The default is a random one.
	Secret string
}

// A Gateway guards some upstreams.
type Gateway struct {
	Options
	upstreams *Upstreams
	server    *mcp.Server
	approvals *approvals
	hidden    *hiddenTools
	issuers   issuerCache

	accepting     context.Context // ends when no more calls may start
	stopAccepting context.CancelFunc
	calls         sync.RWMutex // each call holds it for reading, so drain can wait for them all
}

// New returns a gateway, and from then on keeps its upstreams connected, until they are closed.
func New(upstreams *Upstreams, o Options) *Gateway {
	o.Secret = cmp.Or(o.Secret, rand.Text())
	g := &Gateway{Options: o, upstreams: upstreams, approvals: newApprovals(), hidden: newHiddenTools()}
	g.accepting, g.stopAccepting = context.WithCancel(context.Background())
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}
	g.server = mcp.NewServer(identity(), &mcp.ServerOptions{Capabilities: capabilities})
	g.server.AddReceivingMiddleware(g.intercept)
	g.announceTools()
	upstreams.keepConnected(g.announceTools)
	return g
}

func identity() *mcp.Implementation {
	info := &mcp.Implementation{Name: "precept-gateway", Version: "unknown"}
	if build, known := debug.ReadBuildInfo(); known && build.Main.Version != "" {
		info.Version = build.Main.Version
	}
	return info
}

// The SDK would show every caller one list, and refuse an unknown tool before Precept had recorded
// the attempt. So it is given a single tool, which nobody sees, and every call is sent to that.
const catchAllTool = "any"

type nameKey struct{}

// announceTools tells the clients that the list has changed, which the SDK does when a tool is added.
func (g *Gateway) announceTools() {
	tool := &mcp.Tool{Name: catchAllTool, InputSchema: map[string]any{"type": "object"}}
	g.server.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		name, _ := ctx.Value(nameKey{}).(string)
		return resultFor(req.ProtocolVersion(), g.answer(ctx, name, req)), nil
	})
}

func (g *Gateway) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		switch req := req.(type) {
		case *mcp.ListToolsRequest:
			return g.list(ctx, g.callerOf(req), req.ProtocolVersion())
		case *mcp.CallToolRequest:
			ctx = context.WithValue(ctx, nameKey{}, req.Params.Name)
			req.Params.Name = catchAllTool
		}
		return next(ctx, method, req)
	}
}

// ServeOne serves one client, as the agent whose token the gateway has, until that client leaves or the context ends.
func (g *Gateway) ServeOne(ctx context.Context, t mcp.Transport) error {
	session, err := g.server.Connect(context.WithoutCancel(ctx), t, nil)
	if err != nil {
		return err
	}
	disconnected := make(chan error, 1)
	go func() { disconnected <- session.Wait() }()
	select {
	case err = <-disconnected:
	case <-ctx.Done():
		if g.drain() {
			_ = session.Close() // which sends the last replies; the client may have gone already
		}
	}
	if errors.Is(err, mcp.ErrConnectionClosed) {
		return nil
	}
	return err
}

// drain refuses the calls that have not been allowed yet, and reports whether the others finished in time.
func (g *Gateway) drain() bool {
	g.stopAccepting()
	idle := make(chan struct{})
	go func() {
		g.calls.Lock()
		defer g.calls.Unlock()
		close(idle)
	}()
	select {
	case <-idle:
		return true
	case <-time.After(shutdownGrace):
		slog.Warn("stopping with calls under way; they still count, and have no outcome")
		return false
	}
}
