package plans

import (
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

const (
	allow  = tenanttest.Allow
	deny   = tenanttest.Deny
	review = tenanttest.Review
	today  = "2026-03-01T12:00:00Z"
)

type steps = []*v1.ValidateActionRequest

func TestEachStepSeesThoseBeforeIt(t *testing.T) {
	refunds := tenanttest.New(t, today).Refunds(1)
	refund := tenanttest.Refund(1, 60)
	refunds.ExpectPlan(steps{refund, refund, refund, tenanttest.Refund(1, 40)}, allow, deny, deny, allow)
	refunds.Expect(tenanttest.Refund(1, 100), allow)

	wallets := tenanttest.New(t, today).Wallets(1)
	pay := tenanttest.Pay(1, 60)
	wallets.ExpectPlan(steps{pay, pay, tenanttest.Reward(1, 30), tenanttest.Reward(1, 5)}, allow, deny, allow, deny)
	wallets.Expect(tenanttest.Pay(1, 100), allow)
}
