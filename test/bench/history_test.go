package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A history is a shop whose log grows. One request in a hundred is on its first order, and one batch in ten is a second agent's.
type history struct {
	*tenant.Tenant
	requests []*preceptv1.ValidateActionRequest
	agents   [2]*tenant.Caller
	decided  int
}

const historyBatch = 100

func (h *history) growTo(b *testing.B, n int) {
	inParallel(b, 8, (n-h.decided)/historyBatch, func(ctx context.Context, _, i int) error {
		batch := &preceptv1.ValidateActionsRequest{Requests: []*preceptv1.ValidateActionRequest{h.requests[0]}}
		for j := 1; j < historyBatch; j++ {
			batch.Requests = append(batch.Requests, h.requests[(h.decided+i*historyBatch+j)%len(h.requests)])
		}
		_, err := h.ValidateActions(ctx, h.agents[min(1, i%10)], batch)
		return err
	})
	h.decided = n
}

// BenchmarkHistory searches a log of a tenth as many decisions as there are orders, and then one of
// ten times as many. It ends with a backtest of the whole, beside the rate at which that log takes decisions over gRPC.
func BenchmarkHistory(b *testing.B) {
	h := &history{Tenant: newShop(b, onDisk(b), *orders), requests: requests(*orders)}
	for i, name := range []string{"rare", "busy"} {
		grant := &preceptv1.Grant{Name: name, Roles: []string{"agent"}, Actions: []string{"*"}, Principal: "*"}
		h.agents[i] = h.Recognise(must(h.CreateGrant(b.Context(), tenant.Admin(), &preceptv1.CreateGrantRequest{Grant: grant}))(b).GetToken())
	}
	conn := serve(b, h.Tenant)
	const window = "refunds.standard#window"
	deny, allow, smaller := preceptv1.Verdict_VERDICT_DENY, preceptv1.Verdict_VERDICT_ALLOW, map[string]time.Duration{}
	hot := "Order/" + strings.Split(h.requests[0].GetArgsJson(), `"`)[3]
	for _, size := range []int{max(historyBatch, *orders/10), 10 * *orders} {
		h.growTo(b, size*3/4)
		then := timestamppb.Now()
		h.growTo(b, size)
		for _, f := range []struct {
			name string
			*preceptv1.ListDecisionsRequest
		}{
			{"entity", &preceptv1.ListDecisionsRequest{Node: hot}},
			{"action+verdict", &preceptv1.ListDecisionsRequest{Action: "refund.issue", Verdict: deny}},
			{"agent+rule", &preceptv1.ListDecisionsRequest{Agent: "rare", Rule: window}},
			{"rule+time", &preceptv1.ListDecisionsRequest{Rule: window, Until: then}},
			{"source", &preceptv1.ListDecisionsRequest{ReliedOn: &preceptv1.Reliance{Source: "carrier"}}},
			{"no-match", &preceptv1.ListDecisionsRequest{Verdict: allow, Rule: window}},
		} {
			b.Run(fmt.Sprintf("page/%s/%d", f.name, size), func(b *testing.B) {
				rows := 0
				for b.Loop() {
					inParallel(b, 1, 1, func(ctx context.Context, _, _ int) error {
						res, err := preceptv1.NewAuditServiceClient(conn).ListDecisions(ctx, f.ListDecisionsRequest)
						rows = len(res.GetDecisions())
						return err
					})
				}
				b.ReportMetric(float64(rows), "rows")
				each := b.Elapsed() / time.Duration(b.N)
				if size < *orders {
					smaller[f.name] = each
				} else if smaller[f.name] > 0 {
					b.ReportMetric(float64(each)/float64(smaller[f.name]), "×smaller")
				}
			})
		}
	}

	policies := must(os.ReadFile("testdata/policies/refunds.yaml"))(b)
	draft := &preceptv1.BacktestRequest{Files: []*preceptv1.File{{Name: "policies/refunds.yaml", Text: strings.ReplaceAll(string(policies), "addDays(30)", "addDays(14)")}}}
	b.Run("backtest", func(b *testing.B) {
		start, served := time.Now(), *orders/2
		inParallel(b, 64, served, func(ctx context.Context, _, i int) error {
			_, err := preceptv1.NewDecisionServiceClient(conn).ValidateAction(ctx, h.requests[i])
			return err
		})
		servedRate := float64(served) / time.Since(start).Seconds()
		var report *preceptv1.FlipReport
		for b.Loop() {
			report = must(h.Backtest(b.Context(), tenant.Admin(), draft))(b).GetReport()
		}
		b.ReportMetric(float64(report.GetDecided())*float64(b.N)/b.Elapsed().Seconds(), "decisions/s")
		b.ReportMetric(servedRate, "served/s")
		b.ReportMetric(float64(report.GetFlipped()), "flips")
	})
}
