package console_test

import (
	"slices"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestLiveReadsOnEachPage(t *testing.T) {
	bank := tenanttest.NewBank(t, "w1", "w2")
	s := &shop{Tenant: tenanttest.ReadingLive(t, bank.Files(), nil), t: t}
	s.Facts(`{"node":"Wallet/w2","props":{"balance":"7.00 EUR"},"as_of":"2020-01-01","source":"bank"}`)
	v := openAsAdmin(s)
	v.get("overview").is(200, "Live sources", "this server process", "Not asked yet", "Every source is read live", "!Stale")
	v.get("entity?id=Wallet/w1").is(404, "read live from bank, and no decision had read it")
	v.get("entity?id=Wallet/w2").is(200, "No decision has read it", "Loaded facts count for nothing", "which was not asked for it")

	// The last read of w1 gets the same answer as the first, which the log does not repeat.
	var ids []string
	for _, euros := range []int{100, 80, 100} {
		bank.SetBalance("w1", euros)
		ids = append(ids, s.Expect(tenanttest.Pay("w1", 500), tenanttest.Deny).GetDecisionId())
	}
	wallet := v.get("entity?id=Wallet/w1").is(200, "It is read live from bank", "balance 100.00 EUR bank , as read on", "!Timeline")
	wallet.link("decisions/" + ids[2])
	earlier := must(t, s.GetDecision, tenant.Admin(), &v1.GetDecisionRequest{DecisionId: ids[1]}).GetDecision()
	then := must(t, s.GetNodeHistory, tenant.Admin(), &v1.GetNodeHistoryRequest{Node: "Wallet/w1", Revision: earlier.GetRevision()})
	if then.GetLastRead().GetDecisionId() != ids[1] || then.GetFields()[1].GetValue() != "80.00 EUR" {
		t.Errorf("as known at %s: %v", ids[1], then)
	}

	ids = append(ids, s.Expect(tenanttest.Reward("w1", 5), tenanttest.Allow).GetDecisionId())
	v.get("decisions/"+ids[3]).is(200, "Read live", "Wallet.vouchers for Wallet/w1 GET /wallets/{id}/vouchers", "bank, live", "That takes a live read", "!erased")
	v.get("entity?id=Voucher/v-w1").is(200, "amount 5.00 EUR") // no decision is about it
	if found := must(t, s.FindNodes, tenant.Admin(), &v1.FindNodesRequest{Query: "v-w1"}).GetExact(); !slices.Equal(found, []string{"Voucher/v-w1"}) {
		t.Errorf("found %v", found)
	}
	v.get("overview").is(200, "bank http Answering just now", " ms ", "!Cannot read")

	bank.Down.Store(true)
	ids = append(ids, s.Expect(tenanttest.Pay("w1", 1), tenanttest.Review).GetDecisionId())
	v.get("decisions/"+ids[4]).is(200, "was held for review: Cannot read bank", "Worth a retry once the source answers",
		"!more reason", "!Facts that are missing", "!Cannot tell whether")
	v.get("overview").is(200, "Cannot read bank.", "Failing", "503")
	if rules := must(t, s.GetOverview, tenant.Admin(), &v1.GetOverviewRequest{}).GetRules(); rules[0].GetReview() > 0 {
		t.Errorf("the outage counts against a rule: %v", rules)
	}
	v.get("reviews?status=needs-facts").is(200, "Cannot read bank", "!Cannot tell whether")
	slices.Reverse(ids)
	if got := v.get("decisions?source=bank").is(200).decisions(); !slices.Equal(got, ids) {
		t.Errorf("the decisions that read the bank: got %v, want %v", got, ids)
	}
	v.crawl("overview", func(a answer) { a.is(a.status, "!cannot be drawn") })

	replica := &shop{Tenant: tenanttest.Open(t, s.Store, "2100-01-01"), t: t}
	serve(t, replica).as(replica.grantRole("chief", "admin")).get("overview").is(200, "Failing", "not started with a sources file")
}
