package console_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestUnsettledChangesOnEachPage(t *testing.T) {
	s := emptyShop(t)
	s.Wallets("w1", "w2")
	allow := func(req *v1.ValidateActionRequest) string { return s.Expect(req, tenanttest.Allow).GetDecisionId() }
	unreported, overdue, voucher := allow(tenanttest.Pay("w1", 40)), allow(tenanttest.Pay("w2", 15)), allow(tenanttest.Reward("w1", 25))
	renamed := allow(&v1.ValidateActionRequest{Action: "rename", ArgsJson: fmt.Sprintf(`{"wallet":"w2","holder":%s}`, inJSON(hostile))})
	s.Settle(overdue, "SUCCEEDED")
	s.SetClock("2026-03-01T15:00:00Z")
	short, second := s.Expect(tenanttest.Pay("w1", 70), tenanttest.Deny), s.Expect(tenanttest.Reward("w1", 1), tenanttest.Deny)
	s.Facts(`{"node":"Wallet/w3","source":"bank","decision":"` + overdue + `"}`)
	v := openAsAdmin(s)

	for query, want := range map[string][]string{
		"":                          {unreported, overdue, voucher, renamed},
		"wait=overdue":              {overdue},
		"wait=unreported&entity=w1": {unreported, voucher},
		"action=reward":             {voucher},
		"since=2026-03-02":          nil,
	} {
		if got := v.get("unsettled?" + query).is(200).decisions(); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", query, got, want)
		}
	}
	list := v.get(v.get("overview").link("unsettled")).is(200, "3 hours ago", "balance less 40.00 EUR Pending", "New Voucher: amount set to 25.00 EUR",
		"precept outcome "+unreported+" succeeded", "Done Overdue", "Once bank shows it", "<script>x()")
	if obeyed.MatchString(list.body) || strings.Count(list.body, "<script") != 1 {
		t.Error("a change's text is markup")
	}
	v.get("unsettled?wait=soon").is(400, "unreported, reported or overdue")
	v.get("unsettled?action=pai").is(400, `did you mean "pay"`)
	v.get("unsettled?entity=w").is(200, "Wallet/w1", "Wallet/w2")

	seen := "100.00 EUR from bank, less 40.00 EUR pending (decision " + unreported
	v.get("decisions/"+short.GetDecisionId()).is(200, seen)
	v.get("entity?id=Wallet/w1").is(200, seen)
	v.get("entity?id=Wallet/w3").is(200, "from decision "+overdue)
	v.get("decisions/"+unreported).is(200, "What it changes", "less 40.00 EUR Pending")
	created := v.get("decisions/"+second.GetDecisionId()).is(200, "Voucher/("+voucher+").amount 25.00 EUR")
	for _, link := range created.links() {
		if strings.Contains(link, "entity?id=Voucher") {
			t.Errorf("%s leads to a node that is not there", link)
		}
	}
}
