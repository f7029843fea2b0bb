package mcp_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/internal/test/rig"
)

func TestAChangedListIsPassedOn(t *testing.T) {
	eachWay(t, nil, func(t *testing.T, _ *rig.Agent, s *shop, h *host) {
		s.RemoveTools("fail")
		description := "It uses " + shopToken
		rig.Eventually(t, "the host hears of a change", func() bool {
			description += "." // a change may come before a stream has opened
			s.add("later", description)
			time.Sleep(100 * time.Millisecond)
			return h.changes.Load() > 0
		})
		if got := h.lists("later pay say").Tools[0].Description; !strings.HasPrefix(got, "It uses (secret).") {
			t.Errorf("got %q", got)
		}
		h.gets("later", `{}`, "later")
	})
}

func TestANameNeverReachesAnotherUpstream(t *testing.T) {
	t.Parallel()
	a, plain, b := server.Agent(t, "*"), newShop(), newShop()
	plain.add("b_pay", "")
	h := overStdio(t, a, "--config", configFile(t, map[string]any{
		"plain": map[string]any{"url": plain.serve(t, mcp.StreamableHTTPOptions{}).URL, "prefix": ""},
		"b":     map[string]any{"type": "http", "url": b.serve(t, mcp.StreamableHTTPOptions{Stateless: true}).URL, "prefix": "b_"},
	}))
	h.lists("b_pay fail pay say")
	h.gets("pay", `{"amount":1}`, "pay")
	h.gets("b_pay", `{"amount":2}`, "pay")
	b.RemoveTools("pay")
	rig.Eventually(t, "the host hears of the change", func() bool { return h.changes.Load() > 0 })
	h.lists("fail pay say")
	h.fails("b_pay", `{"amount":3}`, "no server behind the gateway has such a tool")
	plain.got(t, `pay {"amount":1}`)
	b.got(t, `pay {"amount":2}`)
}

func TestACommandGetsNoTokenOfPrecepts(t *testing.T) {
	t.Parallel()
	a := server.Agent(t, "*")
	file := configFile(t, map[string]any{"shop": map[string]any{"command": os.Args[0], "args": []string{asShop}, "prefix": "", "env": map[string]string{"OWN": "${SHOP_TOKEN}"}}})
	for has, args := range map[string][]string{"SHOP_TOKEN=(secret)": {"--", os.Args[0], asShop}, "OWN=(secret)": {"--config", file}} {
		env := firstText(overStdio(t, a, args...).gets("say", `{"result":"environment"}`, has))
		if strings.Contains(env, "PRECEPT_") || strings.Contains(env, "COPY=") || !strings.Contains(env, "PATH=") || strings.Contains(env, "OWN=") == strings.Contains(env, "SHOP_TOKEN=") {
			t.Errorf("with %s the command has the wrong variables", args[0])
		}
	}
}

func TestACommandMaySpeakOnlyTheOlderOrTheNewerProtocol(t *testing.T) {
	t.Parallel()
	for name, method := range map[string]string{"SHOP_ENDS_ON": "server/discover", "SHOP_REFUSES": "initialize"} {
		file := configFile(t, map[string]any{"shop": map[string]any{"command": os.Args[0], "args": []string{asShop}, "prefix": "", "env": map[string]string{name: method}}})
		overStdio(t, server.Agent(t, "*"), "--config", file).gets("pay", `{"amount":1}`, "pay")
	}
}

func TestTheGatewayEndsWithItsHostThoughACallHangs(t *testing.T) {
	t.Parallel()
	a := server.Agent(t, "*")
	cmd := gateway(a, "--", os.Args[0], asShop)
	in, _ := cmd.StdinPipe()
	rig.Check(t, cmd.Start())
	_, err := io.WriteString(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"host","version":"1"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"fail","arguments":{"how":"hang"}}}
`)
	rig.Eventually(t, "the call is redeemed", func() bool { all := a.Decisions(); return len(all) > 0 && all[0].GetRedemption() != "" })
	rig.Check(t, errors.Join(err, in.Close(), cmd.Wait()))
}

func TestACommandThatDiesIsStartedAgainAndItsCallIsNot(t *testing.T) {
	t.Parallel()
	a := server.Agent(t, "*")
	h := overStdio(t, a, "--", os.Args[0], asShop)
	h.fails("fail", `{"how":"exit"}`, "fail failed, and may have had an effect: its server did not answer")
	a.Expect("ALLOW")
	rig.Eventually(t, "it is back", func() bool {
		res, err := h.try("pay", `{"amount":1}`)
		return err == nil && !res.IsError
	})
}

func TestACallThatNeverReachesItsServerIsReleased(t *testing.T) {
	t.Parallel()
	a := server.Agent(t, "*")
	var current atomic.Pointer[mcp.StreamableHTTPHandler]
	restart := func() {
		s := newShop()
		current.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, nil))
	}
	restart()
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet { // with no stream to break, only a call can find the server gone
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else {
			current.Load().ServeHTTP(w, r)
		}
	}))
	web.Config.SetKeepAlivesEnabled(false)
	web.Start()
	defer web.Close()
	h := overStdio(t, a, "--url", web.URL+"?api_key=${SHOP_TOKEN}")
	restart()
	h.fails("pay", `{"amount":1}`, "pay did not run: its server is not answering")
	h.gets("pay", `{"amount":1}`, "pay")
	web.Close()
	h.fails("pay", `{"amount":1}`, "pay did not run: its server is not answering")
	a.Expect("ALLOW FAILED, ALLOW SUCCEEDED, ALLOW FAILED")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	elsewhere := newShop()
	web := httptest.NewServer(http.RedirectHandler(elsewhere.serve(t, mcp.StreamableHTTPOptions{}).URL, http.StatusTemporaryRedirect))
	defer web.Close()
	cmd := gateway(server.Agent(t, "*"), "--url", web.URL, "--header", "X-Key: ${SHOP_TOKEN}")
	cmd.Stderr = nil
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "Temporary Redirect") || len(elsewhere.headers) > 0 {
		t.Errorf("got %s, %v, and elsewhere %v", out, err, elsewhere.headers)
	}
}
