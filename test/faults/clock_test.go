package faults

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	"github.com/precept-graph/precept/internal/test/rig"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestTimePassesWhileTheHostsClockIsBehindTheLog(t *testing.T) {
	boot := time.Now() // which, unlike a date, has a monotonic reading
	before := tenanttest.New(t, boot.Add(time.Hour).Format(time.RFC3339)).Refunds(1)
	req := tenanttest.Refund(1, 10)
	req.WantPermit = true
	early, late := before.Expect(req, allow), before.Expect(req, allow)

	var passed atomic.Int64
	tt, err := tenant.Open(t.Context(), before.Store, tenant.Options{Clock: func() time.Time { return boot.Add(time.Duration(passed.Load())) }})
	rig.Check(t, err)
	tenanttest.CloseAfter(t, tt)
	redeem := func(after time.Duration, res *preceptv1.ValidateActionResponse, want preceptv1.Verdict) {
		passed.Store(int64(after))
		got, err := tt.Redeem(t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: res.GetPermit(), Action: req.GetAction(), ArgsJson: req.GetArgsJson()})
		if err != nil || got.GetVerdict() != want {
			t.Errorf("a permit of five minutes, after %s: got %v, %v", after, got, err)
		}
	}
	redeem(4*time.Minute, early, allow)
	redeem(6*time.Minute, late, deny)

	for _, c := range []struct{ after, ahead time.Duration }{{8 * time.Hour, 30 * time.Minute}, {16 * time.Hour, 0}, {20 * time.Hour, 0}} {
		passed.Store(int64(c.after))
		res, err := tt.ValidateAction(t.Context(), tenant.Admin(), tenanttest.Refund(1, 1))
		rig.Check(t, err)
		d, err := tt.GetDecision(t.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: res.GetDecisionId()})
		if ahead := d.GetDecision().GetRecordedAt().AsTime().Sub(boot.Add(c.after)); err != nil || ahead.Round(time.Minute) != c.ahead {
			t.Errorf("after %s the log is %s ahead of the host, want %s: %v", c.after, ahead, c.ahead, err)
		}
	}
}
