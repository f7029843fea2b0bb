package mcp_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/precept-graph/precept/internal/test/rig"
)

func TestACommandsLogLinesOnStdoutAreSkippedAndLogged(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	cmd := gateway(server.Agent(t, "*"), "--", os.Args[0], asShop)
	cmd.Env, cmd.Stderr = append(cmd.Env, "SHOP_LOGS=1"), &log
	h := connect(t, &mcp.CommandTransport{Command: cmd}, newer)
	h.lists("fail pay say")
	h.gets("pay", `{"amount":1}`, "pay")
	rig.Check(t, h.Close())
	if !strings.Contains(log.String(), "handling tools/call with (secret)") {
		t.Errorf("the log has %s", &log)
	}
}

func TestEachClientGetsItsOwnProtocolsShapes(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, _ *rig.Agent, s *shop, h *host) {
		rig.Eventually(t, "the list has the new schemas", func() bool {
			s.AddTool(&mcp.Tool{
				Name: "say", Description: "new", InputSchema: json.RawMessage(`{"type":"object","properties":{"result":true}}`), OutputSchema: json.RawMessage(`{"type":"array"}`),
			}, s.handle)
			return h.lists("fail pay say").Tools[2].Description == "new"
		})
		tool, res := h.lists("fail pay say").Tools[2], h.gets("say", `{"result":"[1, 2]"}`, "[1, 2]")
		got := fmt.Sprint(tool.InputSchema, tool.OutputSchema, res.StructuredContent, len(res.Content))
		want := map[string]string{
			older: "map[properties:map[result:map[]] type:object] <nil> <nil> 1",
			newer: "map[properties:map[result:true] type:object] map[type:array] [1 2] 1",
		}[h.InitializeResult().ProtocolVersion]
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

// paged returns an upstream whose pages are found by the JSON of their cursors, which the SDK's server cannot tell from none.
func paged(t *testing.T, pages map[string]string) string {
	s := newShop()
	rest := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var req struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor json.RawMessage }
		}
		if json.Unmarshal(body, &req) != nil || req.Method != "tools/list" {
			r.Body = io.NopCloser(bytes.NewReader(body))
			rest.ServeHTTP(w, r)
			return
		}
		answer := `"error":{"code":-32602,"message":"no such cursor"}`
		if name, next, found := strings.Cut(pages[string(req.Params.Cursor)], " "); found {
			answer = fmt.Sprintf(`"result":{"tools":[{"name":%q,"inputSchema":{"type":"object"}}],"nextCursor":%s}`, name, next)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, req.ID, answer)
	}))
	t.Cleanup(web.Close)
	return web.URL
}

func TestAnEmptyCursorIsFollowed(t *testing.T) {
	t.Parallel()
	for _, pages := range []map[string]string{
		{``: `pay ""`, `""`: `say null`},
		{``: `pay "2"`, `"2"`: `say ""`, `""`: `pay "2"`}, // it means the end, and starts over
		{``: `pay "2"`, `"2"`: `say ""`},                  // it means the end, and is refused
	} {
		overStdio(t, server.Agent(t, "*"), "--url", paged(t, pages)).lists("pay say")
	}
}

func TestAHostFindsWhereToSignIn(t *testing.T) {
	t.Parallel()
	const issuer = "https://login.example.com" // only named: no token of its own comes, so its keys are never fetched
	rig.Check(t, server.Command("issuer", issuer, "--jwks-url", issuer+"/keys", "--audience", "tests").Run())
	url := listen(t, server.Agent(t, "*"), "--", os.Args[0], asShop)
	res, err := http.Post(url, "application/json", nil)
	rig.Check(t, err)
	challenges, err := oauthex.ParseWWWAuthenticate(res.Header.Values("WWW-Authenticate"))
	rig.Check(t, errors.Join(err, res.Body.Close()))
	origin := strings.TrimSuffix(url, "/mcp")
	for at, resource := range map[string]string{challenges[0].Params["resource_metadata"]: url, origin + "/.well-known/oauth-protected-resource": origin} {
		metadata, err := oauthex.GetProtectedResourceMetadata(t.Context(), at, resource, nil)
		rig.Check(t, err)
		if fmt.Sprint(metadata.AuthorizationServers) != "["+issuer+"]" {
			t.Errorf("%s has %v", at, metadata)
		}
	}
}

func TestACallThatAHostSendsAgainMayHaveRun(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, a *rig.Agent, s *shop, h *host) {
		for _, want := range []string{"refused", "it may have run"} {
			res, err := h.CallTool(t.Context(), &mcp.CallToolParams{Name: "fail", Arguments: json.RawMessage(`{"how":"result"}`), Meta: mcp.Meta{"precept/call_id": "1"}})
			rig.Check(t, err)
			if !strings.Contains(firstText(res), want) {
				t.Errorf("got %q, want %q", firstText(res), want)
			}
		}
		s.got(t, `fail {"how":"result"}`)
		a.Expect("ALLOW")
	})
}
