package tenanttest

import (
	"fmt"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// A small pack whose actions have a change of each kind.
const (
	WalletSchema = `
sources: {bank: {feeds: [Wallet, Voucher, voucher_of], lag: 1h}}
nodes:
  Wallet: {balance: money, holder: {type: string, personal: true}}
  Voucher: {amount: money}
edges: {voucher_of: {from: Voucher, to: Wallet, one: true, inverse: vouchers}}
actions:
  pay:
    effect: irreversible
    args: {wallet: Wallet, amount: money}
    changes: [{node: args.wallet, subtract: {balance: args.amount}}]
  reward:
    effect: irreversible
    args: {wallet: Wallet, amount: money}
    changes: [{create: Voucher, set: {amount: args.amount, voucher_of: args.wallet}}]
  rename:
    effect: reversible
    args: {wallet: Wallet, holder: {type: string, personal: true}}
    changes: [{node: args.wallet, set: {holder: args.holder}}]
`
	WalletPolicy = `
{policy: payments, version: 1, permits: [pay], rules: [{id: funds, require: args.amount <= args.wallet.balance}]}
---
{policy: rewards, version: 1, permits: [reward], rules: [{id: small, require: 'args.wallet.vouchers.all(v, v.amount <= money("20.00 EUR"))'}]}
---
{policy: names, version: 1, permits: [rename]}
`
)

// Wallet returns the lines of a wallet that has 100.00 EUR, and no vouchers.
func Wallet(id any) string {
	return fmt.Sprintf(`{"node":"Wallet/%[1]v","props":{"balance":"100.00 EUR","holder":"Holder %[1]v"},"valid_from":"always","source":"bank"}
{"covers":"vouchers","of":"Wallet/%[1]v","valid_from":"always","source":"bank"}`, id)
}

// Pay returns a request to pay whole euros from a wallet.
func Pay(id any, euros int) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: fmt.Sprintf(`{"wallet":"%v","amount":"%d.00 EUR"}`, id, euros)}
}

// Reward returns a request to give a wallet a voucher of whole euros.
func Reward(id any, euros int) *preceptv1.ValidateActionRequest {
	req := Pay(id, euros)
	req.Action = "reward"
	return req
}

// Wallets loads the pack, and the wallets with these ids.
func (tt *Tenant) Wallets(ids ...any) *Tenant {
	tt.t.Helper()
	tt.Pack(WalletSchema, WalletPolicy)
	for _, id := range ids {
		tt.Facts(Wallet(id))
	}
	return tt
}

// Settle reports the outcome of an ALLOW, such as "SUCCEEDED".
func (tt *Tenant) Settle(id, status string) {
	tt.t.Helper()
	req := &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: preceptv1.OutcomeStatus(preceptv1.OutcomeStatus_value["OUTCOME_STATUS_"+status])}
	if _, err := tt.ReportOutcome(tt.t.Context(), tenant.Admin(), req); err != nil {
		tt.t.Fatal(err)
	}
}
