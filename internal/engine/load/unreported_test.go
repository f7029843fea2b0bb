package load_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

var walletsWithoutPayChanges = strings.Replace(WalletSchema, "changes: [{node: args.wallet, subtract: {balance: args.amount}}]", "", 1)

func unreportedWarning(warnings []string) string {
	return strings.Join(slices.DeleteFunc(warnings, func(w string) bool { return !strings.Contains(w, "precept unsettled") }), "\n")
}

func TestGainingChangesListsTheAllowsThatNobodyReported(t *testing.T) {
	tt := New(t, now)
	tt.Pack(walletsWithoutPayChanges, WalletPolicy)
	tt.Facts(Wallet(1))
	var ids []string
	for range 8 {
		ids = append(ids, tt.Expect(Pay(1, 10), Allow).GetDecisionId())
	}
	tt.Expect(Pay(1, 200), Deny)
	tt.Expect(Reward(1, 5), Allow)
	tt.Settle(ids[0], "SUCCEEDED")
	tt.Settle(ids[1], "FAILED")

	files := []*preceptv1.File{{Name: "schema.yaml", Text: WalletSchema}, {Name: "policies/p.yaml", Text: WalletPolicy}}
	diff, err := tt.DiffPolicy(t.Context(), tenant.Admin(), &preceptv1.DiffPolicyRequest{Files: files})
	if err != nil {
		t.Fatal(err)
	}
	backtest, err := tt.Backtest(t.Context(), tenant.Admin(), &preceptv1.BacktestRequest{Files: files})
	if err != nil {
		t.Fatal(err)
	}
	want := "nobody reported 6 of them (" + strings.Join(ids[2:7], ", ") + ", …); once the pack is loaded, precept unsettled --action pay"
	for _, warnings := range [][]string{diff.GetWarnings(), backtest.GetWarnings(), tt.Pack(WalletSchema, WalletPolicy).GetWarnings()} {
		if got := unreportedWarning(warnings); !strings.Contains(got, want) || strings.Contains(got, "reward") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	listed, err := tt.ListUnsettled(t.Context(), tenant.Admin(), &preceptv1.ListUnsettledRequest{Action: "pay", Wait: preceptv1.Wait_WAIT_UNREPORTED})
	if err != nil || len(listed.GetAllows()) != 6 || listed.GetAllows()[0].GetDecision().GetChanges()[0].GetEffect() != "less 10.00 EUR" {
		t.Errorf("got %v, %v", listed, err)
	}
	if got := unreportedWarning(tt.Pack(WalletSchema+"\nprincipal: Wallet", WalletPolicy).GetWarnings()); got != "" {
		t.Errorf("a schema with the same changes gives %q", got)
	}
}

func TestAWarningSaysWhenItSearchedOnlyTheLatestDecisions(t *testing.T) {
	tt := New(t, now)
	tt.Pack(walletsWithoutPayChanges, WalletPolicy)
	tt.Facts(Wallet(1))
	tt.Expect(Pay(1, 10), Allow)
	denied := &preceptv1.ValidateActionsRequest{Requests: slices.Repeat([]*preceptv1.ValidateActionRequest{{Action: "pay", OmitTrace: true}}, 1000)}
	if _, err := tt.ValidateActions(t.Context(), tenant.Admin(), denied); err != nil {
		t.Fatal(err)
	}
	if got := unreportedWarning(tt.Pack(WalletSchema, WalletPolicy).GetWarnings()); !strings.Contains(got, "only its last 1000 decisions were searched") {
		t.Errorf("got %q", got)
	}
}

func TestWhatAnActionChangesNeedsApproval(t *testing.T) {
	tt := New(t, now).Wallets()
	if _, err := tt.SetPolicyApproval(t.Context(), tenant.Admin(), &preceptv1.SetPolicyApprovalRequest{Required: true}); err != nil {
		t.Fatal(err)
	}
	for _, schema := range []string{
		walletsWithoutPayChanges, strings.Replace(WalletSchema, "lag: 1h", "lag: 0s", 1), WalletSchema + "    runs_within: 1s", WalletSchema + "    record: id",
	} {
		if !tt.Pack(schema, WalletPolicy).GetNeedsApproval() {
			t.Errorf("this was loaded with no approval: %s", schema)
		}
	}
}

func TestAnUnreportedAllowThatChangesNothingIsNotListed(t *testing.T) {
	tt := New(t, now)
	tt.Pack(walletsWithoutPayChanges, WalletPolicy)
	tt.Facts(Wallet(1))
	tt.Expect(Pay(1, 1), Allow)
	large := tt.Expect(Pay(1, 10), Allow).GetDecisionId()
	onlyLarge := strings.Replace(WalletSchema, "subtract:", `when: 'args.amount > money("5.00 EUR")', subtract:`, 1)
	if got := unreportedWarning(tt.Pack(onlyLarge, WalletPolicy).GetWarnings()); !strings.Contains(got, "1 of them ("+large+")") {
		t.Errorf("got %q", got)
	}
}
