package gateway

import (
	"context"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	precept "github.com/precept-graph/precept/clients/go"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A caller is the agent behind one request. Over stdio, who is nil.
type caller struct {
	*precept.Client
	who        *preceptv1.WhoAmIResponse
	requestCtx context.Context // ends when the host has gone, so that nobody would get the reply
}

const callerKey = "caller"

func (g *Gateway) callerOf(req mcp.Request) caller {
	extra := req.GetExtra()
	if extra == nil || extra.Header == nil {
		return caller{Client: g.Client, requestCtx: context.Background()}
	} else if extra.TokenInfo == nil { // over HTTP, nobody may fall back on the gateway's own token
		return caller{Client: g.Client.As(""), requestCtx: context.Background()}
	}
	return extra.TokenInfo.Extra[callerKey].(caller)
}

// name is the same for each token of one agent in one task, so that a renewed token keeps its session and its approvals.
func (c caller) name() string {
	grant := c.who.GetGrant()
	return fmt.Sprintf("%q", []string{c.who.GetTenant(), grant.GetName(), grant.GetTask(), grant.GetPrincipal()})
}

// list returns the tools whose actions the caller was granted.
func (g *Gateway) list(ctx context.Context, c caller, version string) (_ mcp.Result, err error) {
	if c.who == nil {
		if c.who, err = c.WhoAmI(ctx); err != nil {
			return nil, fmt.Errorf("no tool is listed, since Precept could not say which were granted: %w", err)
		}
	}
	tools := slices.DeleteFunc(g.upstreams.Tools(), func(t *mcp.Tool) bool { return !slices.Contains(c.who.GetActions(), t.Name) })
	for i, t := range tools {
		tools[i] = toolFor(version, t)
	}
	return &mcp.ListToolsResult{Tools: tools, Cacheable: mcp.Cacheable{CacheScope: "private"}}, nil
}
