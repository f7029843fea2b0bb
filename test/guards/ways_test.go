package guards

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

type credit struct {
	Sale   string `json:"sale"`
	Amount int    `json:"amount"`
}

type receipt struct {
	ID string `json:"id"`
}

// A way guards a tool. The function that it returns makes one call under an idempotency key, and fails with what the model is told.
type way func(t *testing.T, s *rig.Server, a *rig.Agent, tool func(credit) receipt) func(key string, c credit) error

// A guard that waited this long for an approval would outlast the test's own timeout.
const patience = time.Hour

func goGuard(t *testing.T, _ *rig.Server, a *rig.Agent, tool func(credit) receipt) func(string, credit) error {
	guarded := precept.Guard(a.Client(), "credit", func(_ context.Context, c credit) (receipt, error) { return tool(c), nil }, precept.Wait(patience))
	return func(key string, c credit) error {
		_, err := guarded(t.Context(), c, precept.CallID(key))
		return err
	}
}

func gateway(t *testing.T, s *rig.Server, a *rig.Agent, tool func(credit) receipt) func(string, credit) error {
	upstream := mcp.NewServer(&mcp.Implementation{Name: "till"}, nil)
	mcp.AddTool(upstream, &mcp.Tool{Name: "credit"}, func(_ context.Context, _ *mcp.CallToolRequest, c credit) (*mcp.CallToolResult, receipt, error) {
		return nil, tool(c), nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(web.Close)
	cmd := exec.Command(s.Binary, "gateway", "--url", web.URL, "--wait", patience.String())
	cmd.Env, cmd.Stderr = a.Env(), os.Stderr
	host, err := mcp.NewClient(&mcp.Implementation{Name: "host"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	rig.Check(t, err)
	t.Cleanup(func() { _ = host.Close() })
	return func(key string, c credit) error {
		res, err := host.CallTool(t.Context(), &mcp.CallToolParams{Name: "credit", Arguments: c, Meta: mcp.Meta{"precept/call_id": key}})
		if err == nil && res.IsError {
			err = errors.New(res.Content[0].(*mcp.TextContent).Text)
		}
		return err
	}
}

// authZEN plays a gateway that runs the tool on true, and then reports its record.
func authZEN(t *testing.T, s *rig.Server, a *rig.Agent, tool func(credit) receipt) func(string, credit) error {
	return func(key string, c credit) error {
		body := fmt.Sprintf(`{"subject":{"type":"user","id":"1"},"action":{"name":"credit","properties":{"amount":%d}},`+
			`"resource":{"type":"Sale","id":%q},"context":{"idempotency_key":%q}}`, c.Amount, c.Sale, key)
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.Address+"/access/v1/evaluation", strings.NewReader(body))
		rig.Check(t, err)
		req.Header = http.Header{"Authorization": {"Bearer " + a.Token}, "Content-Type": {"application/json"}}
		res, err := http.DefaultClient.Do(req)
		rig.Check(t, err)
		text, err := io.ReadAll(res.Body)
		var answer struct {
			Decision bool
			Context  struct {
				ID string `json:"decision_id"`
			}
		}
		rig.Check(t, errors.Join(err, res.Body.Close(), json.Unmarshal(text, &answer)))
		if !answer.Decision {
			return errors.New(string(text))
		}
		return a.Client().Report(t.Context(), answer.Context.ID, precept.Outcome{Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Record: tool(c).ID})
	}
}
