package backtest_test

import (
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func lookBack(t *testing.T, tt *Tenant) *preceptv1.FlipReport {
	t.Helper()
	res, err := tt.LookBack(t.Context(), tenant.Admin(), &preceptv1.LookBackRequest{})
	if err != nil {
		t.Fatal(err)
	}
	return res.GetReport()
}

func TestALookBackFindsWhatWasTrueThenAndLoadedLater(t *testing.T) {
	tt := New(t, "2026-03-03").Refunds(1, 2, 3)
	late := tt.Expect(Refund(1, 60), Allow)
	tt.Expect(Refund(2, 60), Allow)
	tt.Expect(Refund(3, 60), Allow)
	tt.Expect(Refund(3, 40), Allow) // neither counts against itself, nor the later against the earlier
	tt.Expect(Refund(3, 40), Deny)
	expectSummary(t, lookBack(t, tt), "0 of 4")

	tt.SetClock("2026-03-04")
	load := tt.Facts(HeldFrom("1", "2026-03-02"), HeldFrom("2", "2026-03-04"))
	tt.Pack(RefundSchema, `{policy: later, version: 1, restricts: [refund], rules: [{id: never, require: "false"}]}`)
	r := lookBack(t, tt)
	expectSummary(t, r, "1 of 4; refunds#hold ALLOW>DENY 1 amount=60.00 EUR")
	if f := r.GetFlips()[0]; f.GetDecision().GetDecisionId() != late.GetDecisionId() || len(f.GetLearnt()) != 1 || f.GetLearnt()[0].GetRevision() != load.GetRevision() {
		t.Error(f)
	}
	tt.Replays(late.GetDecisionId())
}

func TestALookBackHearsASourceThatWasConnectedSince(t *testing.T) {
	tt := New(t, "2026-03-20")
	tt.Pack(ReturnsSchema, Returns(1, "always", 14))
	tt.Facts(CoverAll, Delivered(1, "2026-03-10"))
	tt.Expect(Refund(1, 30), Allow)
	tt.SetClock("2026-04-01")
	tt.Pack(strings.Replace(ReturnsSchema, "sources: {", "sources: {carrier: {rank: 9, feeds: [Order.delivered_on]}, ", 1), Returns(1, "always", 14))
	tt.Facts(`{"node":"Order/1","props":{"delivered_on":"2026-03-02"},"valid_from":"2026-03-02","source":"carrier"}`)
	expectSummary(t, lookBack(t, tt), "1 of 1; returns#window ALLOW>DENY 1 amount=30.00 EUR")
}

func TestALookBackListsARedeemedActionOnce(t *testing.T) {
	tt := New(t, "2026-03-03T10:00:00Z").Refunds(1, 2)
	var redemptions []*preceptv1.RedeemRequest
	for order := 1; order <= 2; order++ {
		req := Refund(order, 10*order)
		req.WantPermit = true
		redemptions = append(redemptions, &preceptv1.RedeemRequest{Permit: tt.Expect(req, Allow).GetPermit(), Action: "refund", ArgsJson: req.GetArgsJson()})
	}
	tt.SetClock("2026-03-03T10:02:00Z")
	for _, req := range redemptions {
		if res, err := tt.Redeem(t.Context(), tenant.Admin(), req); err != nil || res.GetVerdict() != Allow {
			t.Fatal(res, err)
		}
	}
	tt.Facts(HeldFrom("1", "2026-03-01"), HeldFrom("2", "2026-03-03T10:01:00Z"))
	r := lookBack(t, tt)
	expectSummary(t, r, "2 of 4; refunds#hold ALLOW>DENY 2 amount=30.00 EUR")
	if r.GetFlips()[0].GetDecision().GetRedeems() != "" || r.GetFlips()[1].GetDecision().GetRedeems() == "" {
		t.Error(r.GetFlips())
	}
	res, err := tt.LookBack(t.Context(), tenant.Admin(), &preceptv1.LookBackRequest{Selection: &preceptv1.Selection{Since: Time(t, "2026-03-03T10:01:00Z")}})
	expectSummary(t, res.GetReport(), "2 of 2; refunds#hold ALLOW>DENY 2 amount=30.00 EUR")
	if err != nil {
		t.Error(err)
	}
}
