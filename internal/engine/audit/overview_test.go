package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestTheOverviewCountsEachAttemptOnceAndNamesStaleSources(t *testing.T) {
	tt := New(t, "2026-06-01")
	tt.Pack(strings.Replace(RefundSchema, `feeds: ["*"]`, `feeds: ["*"], fresh_for: 60h`, 1), RefundPolicy)
	tt.Facts(CoverAll, Order(1))
	expect := func(days uint32, want string) {
		t.Helper()
		res, err := tt.GetOverview(t.Context(), tenant.Admin(), &preceptv1.GetOverviewRequest{Days: days})
		var got string
		for _, rows := range [][]*preceptv1.VerdictCounts{res.GetDays(), res.GetActions(), res.GetRules()} {
			for _, r := range rows {
				got += fmt.Sprintf("%s %d/%d/%d; ", strings.TrimPrefix(r.GetName(), "2026-"), r.GetAllow(), r.GetDeny(), r.GetReview())
			}
		}
		if got += fmt.Sprint("stale: ", res.GetSources()[0].GetStale()); err != nil || got != want {
			t.Errorf("got  %s, %v\nwant %s", got, err, want)
		}
	}
	tt.Expect(Refund(1, 60), Allow)
	tt.SetClock("2026-06-02T23:59:59Z")
	tt.Expect(Refund(1, 60), Deny)
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "refund", DryRun: true}, Deny)
	expect(1, "06-02 0/1/0; refund 0/1/0; refunds#within-total 0/1/0; stale: false")
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "made up"}, Deny)
	expect(1, "06-02 0/2/0; refund 0/1/0; UNKNOWN_ACTION 0/1/0; refunds#within-total 0/1/0; stale: false")
	tt.SetClock("2026-06-03T13:00:00Z")
	expect(3, "06-01 1/0/0; 06-02 0/2/0; 06-03 0/0/0; refund 1/1/0; UNKNOWN_ACTION 0/1/0; refunds#within-total 0/1/0; stale: true")
	expect(1, "06-03 0/0/0; stale: true")
}
