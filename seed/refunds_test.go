package seed_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/precept-graph/precept/internal/cli/cases"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/seed"
)

// refund asks for 40.00 EUR.
func refund(order, principal string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{
		Action: "refund.issue", ArgsJson: `{"order":"` + order + `","amount":"40.00 EUR"}`, Principal: principal,
	}
}

func TestTheReadmesLiveRefundIsAllowedAtAnyDate(t *testing.T) {
	for _, now := range []string{"2026-01-01", "2026-06-01", "2031-02-28", "2126-01-01"} {
		tt, _ := load(t, "refunds", now)
		req := refund("1501", "Customer/15")
		tt.Expect(req, tenanttest.Allow)
		tt.Expect(req, tenanttest.Allow)
		tt.Expect(req, tenanttest.Deny, "refunds.cap#within-total", "100.00 EUR")
	}
}

func TestAnOrderWithOnlyRequiredFactsIsDecided(t *testing.T) {
	tt, _ := load(t, "refunds", "2026-04-02")
	tt.Facts(
		`{"node":"Customer/x","props":{"name":"X","country":"US"},"valid_from":"always","source":"erp"}`,
		`{"node":"Order/x","props":{"total":"120.00 EUR","placed_at":"2026-03-01T10:00:00Z","delivered_on":"2026-03-03"},"source":"erp"}`,
		`{"edge":"placed_by","from":"Order/x","to":"Customer/x","source":"erp"}`,
	)
	tt.Expect(refund("x", "Customer/x"), tenanttest.Allow)
	tt.SetClock("2026-04-03")
	tt.Expect(refund("x", "Customer/x"), tenanttest.Deny, "closed on 2026-04-02")
}

func TestTheDemoShowsAnAllowAndThreeWrongRefunds(t *testing.T) {
	results, err := cases.Run(t.Context(), seed.Pack("refunds"), "demo.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var got []preceptv1.Verdict
	for _, r := range results {
		got = append(got, r.Response.GetVerdict())
	}
	if want := []preceptv1.Verdict{tenanttest.Allow, tenanttest.Deny, tenanttest.Deny, tenanttest.Deny}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTracesSayWhatDidNotGovern(t *testing.T) {
	tt, _ := load(t, "refunds", "2026-12-01")
	for _, c := range []struct {
		order, principal, policy string
		version                  uint32
		status                   preceptv1.PolicyStatus
		loser                    string // the source whose delivery date was outranked
	}{
		{"1001", "Customer/7", "refunds.plus", 1, preceptv1.PolicyStatus_POLICY_STATUS_OUT_OF_SCOPE, "erp"},
		{"1301", "Customer/13", "refunds.eu", 2, preceptv1.PolicyStatus_POLICY_STATUS_OUT_OF_SCOPE, ""},
		{"1101", "Customer/11", "refunds.limit", 3, preceptv1.PolicyStatus_POLICY_STATUS_SUPERSEDED, ""},
		{"1101", "Customer/11", "refunds.standard", 2, preceptv1.PolicyStatus_POLICY_STATUS_NOT_YET_IN_FORCE, ""},
	} {
		res := tt.Expect(refund(c.order, c.principal), tenanttest.Deny, "refunds.standard#window")
		if !slices.ContainsFunc(res.GetTrace().GetPolicies(), func(p *preceptv1.PolicyTrace) bool {
			return p.GetPolicy() == c.policy && p.GetVersion() == c.version && p.GetStatus() == c.status
		}) {
			t.Errorf("order %s: the trace does not show %s v%d as %s", c.order, c.policy, c.version, c.status)
		}
		if c.loser != "" && !slices.Contains(losers(res), c.loser) {
			t.Errorf("order %s: the outranked sources are %v, want %s", c.order, losers(res), c.loser)
		}
	}
}

func TestAContractsWindowNamesTheTermsThatDecided(t *testing.T) {
	tt, _ := load(t, "refunds", "2026-12-01")
	tt.Expect(refund("1201", "Customer/12"), tenanttest.Deny, "Contract 88 gave this order 60 days")
	tt.Expect(refund("1202", "Customer/12"), tenanttest.Deny, "Amendment 1 to contract 88 gave this order 45 days")
}

func TestEveryMemberStateHasACalendar(t *testing.T) {
	tt, _ := load(t, "refunds", "2026-03-23T12:00:00Z")
	for country := range strings.FieldsSeq("AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK") {
		tt.Facts(`{"node":"Customer/11","props":{"country":"` + country + `"},"valid_from":"always","source":"erp"}`)
		req := refund("1102", "Customer/11")
		req.DryRun = true
		tt.Expect(req, tenanttest.Deny, "refunds.standard#final-sale")
		req.At = timestamppb.New(time.Date(2026, time.March, 17, 12, 0, 0, 0, time.UTC))
		tt.Expect(req, tenanttest.Allow)
	}
}

func losers(res *preceptv1.ValidateActionResponse) (sources []string) {
	for rule := range rulesOf(res) {
		for _, reading := range rule.GetFacts() {
			for _, e := range reading.GetEvidence() {
				if e.GetRole() == preceptv1.EvidenceRole_EVIDENCE_ROLE_LOSER {
					sources = append(sources, e.GetFact().GetSource())
				}
			}
		}
	}
	return sources
}
