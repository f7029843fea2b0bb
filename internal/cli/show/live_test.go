package show_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// explained returns a decision's brief tree and its explanation, without ids, times and the driver's words.
func explained(t *testing.T, tt *tenanttest.Tenant, id string) string {
	t.Helper()
	res, err := tt.GetDecision(t.Context(), tenant.Admin(), &preceptv1.GetDecisionRequest{DecisionId: id})
	if err != nil {
		t.Fatal(err)
	}
	explanation, err := tt.ExplainDecision(t.Context(), tenant.Admin(), &preceptv1.ExplainDecisionRequest{DecisionId: id})
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Join(append(show.Tree(res.GetDecision(), false), show.Explanation(explanation)...), "\n")
	return "\n" + regexp.MustCompile(`\d+-[0-9a-f]{8}|\d{4}-[\d-]+(T[\d:.]+Z)?|Wallet: .* 503 [\w ]+`).ReplaceAllString(text, "…")
}

func TestATreeNamesEachLiveReadAndLeadsWithAFailure(t *testing.T) {
	bank := tenanttest.NewBank(t, "w1")
	tt := tenanttest.ReadingLive(t, bank.Files(), nil)
	if got, want := explained(t, tt, tt.Ask(tenanttest.Reward("w1", 5)).GetDecisionId()), `
ALLOW  reward  wallet=w1  amount=5.00 EUR
│  arguments are claims · by admin · at … · decision …
├─ ✓ rewards v1 #small
│    Wallet/w1.vouchers = [Voucher/v-w1]   bank, live
│    Voucher/v-w1.amount = 5.00 EUR   bank, live
├─ • read bank live at …
│    Wallet/w1: GET /wallets/{id}
│    Wallet/w1.vouchers: GET /wallets/{id}/vouchers
└─ → changes
     new Voucher: amount set to 5.00 EUR   pending
     new Voucher: voucher_of set to Wallet/w1   pending
admin’s reward of 5.00 EUR on Wallet/w1 was allowed: rewards v1 permitted it, and 1 rule held.

in hindsight: ALLOW
today: that takes a live read; to find out, ask again as a dry run`; got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
	bank.Down.Store(true)
	if got, want := explained(t, tt, tt.Ask(tenanttest.Pay("w1", 5)).GetDecisionId()), `
REVIEW  pay  wallet=w1  amount=5.00 EUR
│  arguments are claims · by admin · at … · decision …
├─ ? SOURCE_UNAVAILABLE: Cannot read bank: ….
│    worth a retry once the source answers
├─ ? 1 rule could not be judged
└─ → opened a case: precept review show …
admin’s pay of 5.00 EUR on Wallet/w1 was held for review: Cannot read bank: ….

in hindsight: REVIEW
  Cannot read bank: ….
today: that takes a live read; to find out, ask again as a dry run`; got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestAnIncompleteListIsUnknownOnlyWhereARuleNeededItWhole(t *testing.T) {
	for list, want := range map[string]string{
		`known("vouchers")`: "Wallet/w1.vouchers = [] as far as is known\n",
		`vouchers`:          "Wallet/w1.vouchers is unknown: no covers line",
	} {
		tt := tenanttest.New(t, "2026-03-01")
		tt.Pack(tenanttest.WalletSchema, strings.Replace(tenanttest.WalletPolicy, "wallet.vouchers", "wallet."+list, 1))
		tt.Facts(strings.Split(tenanttest.Wallet("w1"), "\n")[0])
		if got := explained(t, tt, tt.Ask(tenanttest.Reward("w1", 5)).GetDecisionId()); !strings.Contains(got, want) {
			t.Errorf("%s: got%s\nwant %q", list, got, want)
		}
	}
}
