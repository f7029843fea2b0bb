package mcp_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/internal/test/rig"
)

// agentWithoutPrecept starts a test's agent, whose Precept is at an address, and returns the flags of a gateway that is quick to give up.
func agentWithoutPrecept(t *testing.T, address string) (*rig.Agent, []string) {
	a, s := server.Agent(t, "*"), newShop()
	a.Server = address
	t.Cleanup(func() { s.got(t) })
	return a, []string{"--timeout", "200ms", "--wait", "1ms", "--url", s.serve(t, mcp.StreamableHTTPOptions{Stateless: true}).URL}
}

func TestWithNoPreceptNothingRuns(t *testing.T) {
	t.Parallel()
	for name, impostor := range rig.Impostors() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, flags := agentWithoutPrecept(t, impostor(t))
			h := overStdio(t, a, flags...)
			h.fails("pay", `{"amount":1}`, "Precept could not decide, so pay did not run")
			if res, err := h.ListTools(t.Context(), nil); err == nil {
				t.Errorf("listed %v", res.Tools)
			}
			res, err := (&http.Client{Transport: bearer(a.Token)}).Post(listen(t, a, flags...), "application/json", strings.NewReader("{}"))
			rig.Check(t, err)
			body, _ := io.ReadAll(res.Body)
			rig.Check(t, res.Body.Close())
			if res.StatusCode != http.StatusServiceUnavailable {
				t.Errorf("got %s %s", res.Status, body)
			}
		})
	}
}

func TestWithAFaultAtAnyStepNothingRuns(t *testing.T) {
	t.Parallel()
	for method, args := range map[string]string{"ValidateAction": `{"amount":1}`, "GetReview": `{"amount":60}`, "Redeem": `{"amount":1}`} {
		for name, fault := range rig.Faults() {
			t.Run(method+" "+name, func(t *testing.T) {
				t.Parallel()
				a, flags := agentWithoutPrecept(t, server.Faulty(t, method, fault))
				if got := firstText(overStdio(t, a, flags...).fails("pay", args, "Precept could not decide, so pay did not run")); strings.Contains(got, a.Token) || strings.Contains(got, a.ExecutorToken) {
					t.Errorf("the refusal has a token: %s", got)
				}
			})
		}
	}
}
