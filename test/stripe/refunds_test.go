package stripe

import (
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (s *standIn) report(t *testing.T, allow, record string) {
	req := &preceptv1.ReportOutcomeRequest{DecisionId: allow, Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Record: record}
	if _, err := s.ReportOutcome(t.Context(), tenant.Admin(), req); err != nil {
		t.Fatal(err)
	}
}

func TestAnAgentsRefundCountsOnce(t *testing.T) {
	for name, run := range map[string]func(t *testing.T, s *standIn, allow string){
		"before it runs": func(*testing.T, *standIn, string) {},
		"by its record":  func(t *testing.T, s *standIn, allow string) { s.report(t, allow, s.create(4000, "succeeded", "{}")) },
		"by its metadata": func(_ *testing.T, s *standIn, allow string) {
			s.create(4000, "pending", `{"precept_decision":"`+allow+`"}`)
		},
		"by a success with no record, after the lag": func(t *testing.T, s *standIn, allow string) {
			s.create(4000, "succeeded", "{}")
			s.report(t, allow, "")
			s.expectLeft(20)
			s.Skip(6 * time.Second)
		},
		"with no report, after runs_within": func(_ *testing.T, s *standIn, _ string) {
			s.create(4000, "succeeded", "{}")
			s.expectLeft(20)
			s.Skip(11 * time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t)
			run(t, s, s.Expect(refund("ch_1", "40.00"), tenanttest.Allow).GetDecisionId())
			s.expectLeft(60)
		})
	}
}

func TestEveryRefundOfOneSecondCounts(t *testing.T) {
	s := newStandIn(t)
	s.create(3000, "succeeded", "{}")
	s.create(1000, "pending", "{}")
	s.create(5000, "failed", "{}")
	s.expectLeft(60)
	for range 200 { // three pages
		s.create(10, "succeeded", "{}")
	}
	s.expectLeft(40)
}

func TestTheChargeIsReadAsItIsNow(t *testing.T) {
	s := newStandIn(t)
	s.Expect(refund("ch_2", "1.00"), tenanttest.Deny, "UNKNOWN_ENTITY")
	forCustomer := refund("ch_1", "1.00")
	forCustomer.Principal = "Customer/cus_1"
	s.Expect(forCustomer, tenanttest.Allow)
	s.mu.Lock()
	s.disputed = true
	s.mu.Unlock()
	s.Expect(refund("ch_1", "1.00"), tenanttest.Deny, "#undisputed")
}
