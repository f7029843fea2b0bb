package mcp_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/internal/test/rig"
)

// The last version of the protocol that has sessions, and the first that has none.
const older, newer = "2025-11-25", "2026-07-28"

// A host is an MCP client of the gateway.
type host struct {
	*mcp.ClientSession
	t       *testing.T
	changes atomic.Int32
}

func connect(t *testing.T, transport mcp.Transport, version string) *host {
	t.Helper()
	return connectWith(t, transport, version, mcp.ClientOptions{})
}

func connectWith(t *testing.T, transport mcp.Transport, version string, options mcp.ClientOptions) *host {
	t.Helper()
	h := &host{t: t}
	options.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) { h.changes.Add(1) }
	client := mcp.NewClient(&mcp.Implementation{Name: "host"}, &options)
	var err error
	h.ClientSession, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	rig.Check(t, err)
	if h.InitializeResult().ProtocolVersion != version {
		t.Errorf("the gateway speaks %s, want %s", h.InitializeResult().ProtocolVersion, version)
	}
	t.Cleanup(func() {
		if exit, ended := errors.AsType[*exec.ExitError](h.Close()); ended {
			t.Errorf("the gateway did not end cleanly: %v", exit)
		}
	})
	return h
}

func gateway(a *rig.Agent, args ...string) *exec.Cmd {
	cmd := exec.Command(server.Binary, append([]string{"gateway"}, args...)...)
	cmd.Env, cmd.Stderr = append(a.Env(), "SHOP_TOKEN="+shopToken, "COPY=of "+a.ExecutorToken), os.Stderr
	return cmd
}

const shopToken = "the-shop's/own-credential"

func overStdio(t *testing.T, a *rig.Agent, args ...string) *host {
	t.Helper()
	return connect(t, &mcp.CommandTransport{Command: gateway(a, args...)}, newer)
}

// listen returns the URL of a gateway that serves HTTP, and that must stop cleanly.
func listen(t *testing.T, a *rig.Agent, args ...string) string {
	t.Helper()
	cmd := gateway(a, append([]string{"--listen", "127.0.0.1:0"}, args...)...)
	url, err := rig.Listening(cmd)
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait())) })
	return url
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func overHTTP(t *testing.T, url, token, version string) *host {
	t.Helper()
	return connect(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(token)}}, version)
}

// eachWay runs a test with a new agent and shop, for each transport and protocol on either side.
func eachWay(t *testing.T, flags []string, test func(*testing.T, *rig.Agent, *shop, *host)) {
	t.Parallel()
	for name, upstream := range map[string]mcp.StreamableHTTPOptions{
		"stdio " + older: {}, "stdio " + newer: {Stateless: true}, "http " + older: {Stateless: true, JSONResponse: true}, "http " + newer: {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, s := server.Agent(t, "*"), newShop()
			args := append([]string{"--url", s.serve(t, upstream).URL, "--header", "Authorization: Bearer ${SHOP_TOKEN}"}, flags...)
			if transport, version, _ := strings.Cut(name, " "); transport == "stdio" {
				test(t, a, s, connect(t, &mcp.CommandTransport{Command: gateway(a, args...)}, version))
			} else {
				test(t, a, s, overHTTP(t, listen(t, a, args...), a.Token, version))
			}
		})
	}
}

func configFile(t *testing.T, servers map[string]any) string {
	text, err := json.MarshalIndent(map[string]any{"mcpServers": servers}, "", "\t")
	path := filepath.Join(t.TempDir(), "servers.json")
	rig.Check(t, errors.Join(err, os.WriteFile(path, text, 0o600)))
	return path
}

func (h *host) try(name, args string) (*mcp.CallToolResult, error) {
	return h.CallTool(h.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args), Meta: mcp.Meta{"as": "admin"}})
}

func firstText(res *mcp.CallToolResult) string { return res.Content[0].(*mcp.TextContent).Text }

func (h *host) expect(isError bool, name, args, want string) *mcp.CallToolResult {
	h.t.Helper()
	res, err := h.try(name, args)
	rig.Check(h.t, err)
	if res.IsError != isError || !strings.Contains(firstText(res), want) {
		h.t.Errorf("%s %s: got %q (isError %v), want %q", name, args, firstText(res), res.IsError, want)
	}
	return res
}

func (h *host) gets(name, args, want string) *mcp.CallToolResult {
	h.t.Helper()
	return h.expect(false, name, args, want)
}

func (h *host) fails(name, args, want string) *mcp.CallToolResult {
	h.t.Helper()
	return h.expect(true, name, args, want)
}

func (h *host) lists(want string) *mcp.ListToolsResult {
	h.t.Helper()
	res, err := h.ListTools(h.t.Context(), nil)
	rig.Check(h.t, err)
	var names []string
	for _, tool := range res.Tools {
		names = append(names, tool.Name)
	}
	if got := strings.Join(names, " "); got != want || res.CacheScope != "private" {
		h.t.Errorf("listed %q for a %s cache, want %q", got, res.CacheScope, want)
	}
	return res
}
