package demo_test

import (
	"strings"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/cli/demo"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAMonthHasEveryVerdictAndEachIsExplained(t *testing.T) {
	tenanttest.Slow(t)
	for pack, hindsight := range map[string]bool{"refunds": true, "crm": false, "kyc": true} {
		t.Run(pack, func(t *testing.T) {
			t.Parallel()
			ctx, admin, now := t.Context(), tenant.Admin(), time.Date(2026, 9, 16, 18, 0, 0, 0, time.UTC)
			tt, token, err := demo.Open(ctx, pack, tenant.Options{Clock: func() time.Time { return now }})
			if err != nil {
				t.Fatal(err)
			}
			tenanttest.CloseAfter(t, tt)
			for _, verdict := range []preceptv1.Verdict{tenanttest.Allow, tenanttest.Deny, tenanttest.Review} {
				list, err := tt.ListDecisions(ctx, admin, &preceptv1.ListDecisionsRequest{Verdict: verdict, PageSize: 12})
				if err != nil || len(list.GetDecisions()) < 3 {
					t.Fatalf("%s: %v, %v", verdict, list, err)
				}
				for _, d := range list.GetDecisions() {
					res, err := tt.ExplainDecision(ctx, admin, &preceptv1.ExplainDecisionRequest{DecisionId: d.GetDecisionId()})
					if err != nil || strings.Contains(res.String(), "@") {
						t.Errorf("%v, %v", res, err)
					}
					for _, o := range res.GetObstacles() {
						if len(o.GetComparisons()) == 0 {
							t.Errorf("%s: %s has no test to blame", d.GetDecisionId(), o.GetRule())
						}
					}
				}
			}
			open, err := tt.ListReviews(ctx, admin, &preceptv1.ListReviewsRequest{})
			if err != nil || len(open.GetReviews()) == 0 && pack == "refunds" {
				t.Fatalf("the open cases are %v, %v", open, err)
			}
			for _, k := range open.GetReviews() {
				if _, err := tt.AnswerReview(ctx, tt.Recognise(token), &preceptv1.AnswerReviewRequest{ReviewId: k.GetReviewId(), Approve: true}); err != nil {
					t.Errorf("the visitor cannot approve: %v", err)
				}
			}
			res, err := tt.LookBack(ctx, admin, &preceptv1.LookBackRequest{})
			if r := res.GetReport(); err != nil || r.GetDecided() < 150 || r.GetErased() > 0 || (r.GetFlipped() > 0) != hindsight {
				t.Errorf("a look-back gave %v, %v", r, err)
			}
		})
	}
}
