package authzen_test

import (
	"testing"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/server/internal/authzen"
)

// An answer says true no more often than the tenant said ALLOW, and an error is the caller's.
func FuzzEvaluations(f *testing.F) {
	tt := tenanttest.Open(f, tenanttest.InMemory(f), "2026-06-01").Refunds(1)
	s, err := tt.Schema(f.Context())
	if err != nil {
		f.Fatal(err)
	}
	const one = `"subject":{"type":"agent","id":"bot"},"action":{"name":"refund","properties":{"amount":"1.00 EUR"}},"resource":{"type":"order","id":"1"},"context":{"obligations":["a"]}`
	f.Add("{" + one + "}")
	f.Add("{" + one + `,"options":{"evaluations_semantic":"deny_on_first_deny"},"evaluations":[{},{"resource":{"type":"Order","id":"2","properties":{"amount":"1.00 EUR"}}},{"action":null}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		var allows int
		v := authzen.Evaluator{Agent: "bot", Schema: s, HTTPStatus: func(codes.Code) int { return 400 }}
		v.Decide = func(req *preceptv1.ValidateActionsRequest) (*preceptv1.ValidateActionsResponse, error) {
			for _, r := range req.GetRequests() {
				r.DryRun = true // so that no input depends on an earlier one
			}
			res, err := tt.ValidateActions(t.Context(), tenant.Admin(), req)
			for _, r := range res.GetResults() {
				if r.GetResponse().GetVerdict() == tenanttest.Allow {
					allows++
				}
			}
			return res, err
		}
		for _, answer := range []func([]byte) ([]byte, error){v.One, v.Many} {
			allows = 0
			text, err := answer([]byte(body))
			if tenant.Code(err) == codes.InvalidArgument || status.Code(err) == codes.InvalidArgument {
				continue
			}
			type decision struct {
				Decision bool `json:"decision"`
			}
			var got struct {
				Decision    bool       `json:"decision"`
				Evaluations []decision `json:"evaluations"`
			}
			if err != nil || json.Unmarshal(text, &got) != nil {
				t.Fatalf("%s gave %s, %v", body, text, err)
			}
			for _, d := range append(got.Evaluations, decision{got.Decision}) {
				if d.Decision {
					allows--
				}
			}
			if allows < 0 {
				t.Fatalf("%s gave %s", body, text)
			}
		}
	})
}
