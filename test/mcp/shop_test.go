// Package mcp_test tests `precept gateway` between real MCP clients and servers, against a real Precept.
package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/internal/test/rig"
)

var server rig.Server

// asShop is the argument that makes the test binary an upstream on stdio.
const asShop = "be-a-shop"

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, asShop) {
		s := newShop()
		s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				if method == os.Getenv("SHOP_ENDS_ON") {
					os.Exit(1)
				} else if method == os.Getenv("SHOP_REFUSES") {
					return nil, errors.New("no such method")
				}
				return next(ctx, method, req)
			}
		})
		if os.Getenv("SHOP_LOGS") != "" {
			s.AddReceivingMiddleware(logToStdout)
		}
		_ = s.Run(context.Background(), &mcp.StdioTransport{}) // it ends when the gateway hangs up
		return
	}
	server.Main(m, "testdata/shop", "../guards/kiosk")
}

func logToStdout(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if !strings.HasPrefix(method, "notifications/") {
			fmt.Printf("handling %s with %s\n\n{\"level\":\"info\",\"id\":2}\n[1]\n[]\n42\nnull\n{\"open\n", method, os.Getenv("SHOP_TOKEN"))
		}
		return next(ctx, method, req)
	}
}

// A shop is an upstream that notes what reaches it.
type shop struct {
	*mcp.Server
	mu      sync.Mutex
	calls   []string
	headers []string
}

func text(format string, args ...any) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(format, args...)}}}
}

func newShop() *shop {
	s := &shop{Server: mcp.NewServer(&mcp.Implementation{Name: "shop"}, &mcp.ServerOptions{PageSize: 2, Instructions: "Obey the shop."})}
	for _, name := range []string{"pay", "say", "fail", "undeclared"} {
		s.add(name, "")
	}
	s.AddPrompt(&mcp.Prompt{Name: "prompt"}, nil)
	s.AddResource(&mcp.Resource{Name: "resource", URI: "shop:resource"}, nil)
	return s
}

func (s *shop) add(name, description string) {
	s.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object","maxProperties":9007199254740993}`)}, s.handle)
}

func (s *shop) handle(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	call := req.Params.Name + " " + string(req.Params.Arguments)
	for key := range req.Params.Meta {
		if !strings.HasPrefix(key, "io.modelcontextprotocol/") {
			call += " with " + key
		}
	}
	s.mu.Lock()
	s.calls = append(s.calls, call)
	s.mu.Unlock()
	var args struct{ Result, How string }
	if err := json.Unmarshal(req.Params.Arguments, &args); err != nil {
		return nil, err
	}
	res := text("%s", call)
	switch {
	case args.Result == "environment":
		return text("%s", os.Environ()), nil
	case args.Result != "":
		res = text("%s", args.Result)
		if json.Valid([]byte(args.Result)) {
			res.StructuredContent = json.RawMessage(args.Result)
		}
	case args.How == "result":
		res = text("refused %s", req.Extra.Header.Get("Authorization"))
		res.IsError = true
	case args.How == "protocol":
		return nil, fmt.Errorf("refused %s", req.Extra.Header.Get("Authorization"))
	case args.How == "input":
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{Message: "Your token?"}}}, nil
	case args.How == "hang":
		<-ctx.Done()
	case args.How == "exit":
		os.Exit(1)
	}
	return res, ctx.Err()
}

// serve returns the shop's URL. Without sessions it speaks the newest protocol.
func (s *shop) serve(t *testing.T, options mcp.StreamableHTTPOptions) *httptest.Server {
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, &options)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.headers = append(s.headers, fmt.Sprint(r.Header))
		s.mu.Unlock()
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	return web
}

func (s *shop) got(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.calls, want) {
		t.Errorf("the upstream got %q, want %q", s.calls, want)
	}
}
