package mcp_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/precept-graph/precept/internal/test/rig"
)

// A payment is a charge of 100.00 USD at a made-up Stripe, which refunds 40.00 USD of it when its tool is called.
type payment struct {
	t        *testing.T
	id       string
	began    int64
	metadata chan string // of its refund
}

func (p payment) event(second int64, object string) string {
	return fmt.Sprintf(`{"object":"event","id":"evt_%s_%d","created":%d,"data":{"object":%s}}`, p.id, len(object), p.began+second, object)
}

func (p payment) charge(refunded int) string {
	return fmt.Sprintf(`{"object":"charge","id":%q,"created":%d,"currency":"usd","amount":10000,"amount_captured":10000,"amount_refunded":%d,`+
		`"status":"succeeded","captured":true,"disputed":false}`, p.id, p.began, refunded)
}

func (p payment) refund(metadata string) string {
	return fmt.Sprintf(`{"object":"refund","id":"re_%s","charge":%[1]q,"created":%d,"currency":"usd","amount":4000,"status":"succeeded","metadata":%s}`,
		p.id, p.began+30, metadata)
}

func (p payment) serve(keepsDecision bool) string {
	s := &shop{Server: mcp.NewServer(&mcp.Implementation{Name: "stripe"}, nil)}
	tool := &mcp.Tool{Name: "refund.issue", InputSchema: json.RawMessage(`{"type":"object"}`)}
	s.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		metadata := "{}"
		if keepsDecision {
			metadata = fmt.Sprintf(`{"precept_decision":%q}`, req.Params.Meta["precept/decision_id"])
		}
		p.metadata <- metadata
		return text("%s", p.refund(metadata)), nil
	})
	return s.serve(p.t, mcp.StreamableHTTPOptions{Stateless: true}).URL
}

func (p payment) args(amount string) string {
	return fmt.Sprintf(`{"charge":%q,"amount":"%s USD"}`, p.id, amount)
}

func asAdmin(t *testing.T, args ...string) {
	t.Helper()
	if out, err := server.Command(args...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
}

func TestTheStripeStarterCountsARefundOnce(t *testing.T) {
	t.Parallel()
	pack := filepath.Join(t.TempDir(), "stripe")
	rig.Check(t, exec.Command(server.Binary, "init", pack, "--map", "stripe-api").Run())
	asAdmin(t, "load", pack)
	for _, c := range []struct{ reports, chargeFirst bool }{{true, true}, {true, false}, {false, true}, {false, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			a := server.Agent(t, "refund.issue")
			p := payment{t, "ch_" + a.Name, time.Now().Add(-time.Minute).Unix(), make(chan string, 2)}
			if !c.reports { // the tool then names the decision in the refund's metadata
				a.ExecutorToken = ""
			}
			h := overStdio(t, a, "--url", p.serve(!c.reports))
			send := func(event string) {
				file := filepath.Join(t.TempDir(), "event.json")
				rig.Check(t, os.WriteFile(file, []byte(event), 0o600))
				asAdmin(t, "load", file, "--map", "stripe-api")
			}
			send(p.event(0, p.charge(0)))
			h.gets("refund.issue", p.args("40.00"), "re_"+p.id)
			events := []string{p.event(30, p.refund(<-p.metadata)), p.event(30, p.charge(4000))}
			if c.chargeFirst {
				events[0], events[1] = events[1], events[0]
			}
			for _, event := range events {
				h.fails("refund.issue", p.args("60.01"), "Precept denied")
				send(event)
			}
			h.fails("refund.issue", p.args("60.01"), "At most 60.00 USD is left")
			h.gets("refund.issue", p.args("60.00"), "succeeded")
		})
	}
}
