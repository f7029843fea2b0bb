package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

const bank = `
sources: {core: {feeds: ["*"], lag: 1h}}
nodes:
  Account: {balance: decimal, limit: decimal, spent: {type: decimal, optional: true}, tier: string}
  Payment: {amount: decimal, state: {type: string, indexed: true}, made: timestamp}
edges:
  paid_from: {from: Payment, to: Account, one: true, inverse: payments}
actions:
  note: {effect: read, args: {account: Account, amount: decimal}}
  pay:
    effect: irreversible
    args: {account: Account, amount: decimal}
    record: id
    changes:
      - {node: args.account, subtract: {balance: args.amount}, add: {spent: args.amount}, set: {tier: '"used"'}}
      - {create: Payment, set: {amount: args.amount, state: '"open"', paid_from: args.account}}
`

func warningsOf(t *testing.T, tt *tenanttest.Tenant, schema, policies string) string {
	t.Helper()
	res, err := tt.TryPack(map[string]string{"schema.yaml": schema, "policies/p.yaml": policies})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(res.GetWarnings(), "\n")
}

func payPolicy(version int, rule string) string {
	return fmt.Sprintf(`policy: p
version: %d
valid_from: always
permits: [pay]
let:
  account: args.account
  paid: prior(account, "pay").sum(d, d.args.amount)
rules:
  - id: r
    require: >
      %s
`, version, rule)
}

func TestARuleThatCountsAnActionBothWaysIsFlagged(t *testing.T) {
	for rule, field := range map[string]string{
		`paid + args.amount <= account.balance`:                                                  "Account.balance",
		`account.balance - completed(account, action.name).sum(d, d.args.amount) > 0`:            "Account.balance",
		`account.?spent.orValue(decimal(0)) + paid < 100`:                                        "Account.spent",
		`account.payments.sum(p, p.amount) + paid < 100`:                                         "Account.payments",
		`size(account.known("payments")) + size(prior(account, "*")) < 3`:                        "Account.payments",
		`(account.payments.map(p, p.amount) + [paid]).sum() < 100`:                               "Account.payments",
		`cel.bind(n, size(prior(agent, "pay")), n + size(find("Payment", "state", "open")) < 3)`: "the search for Payment",

		`args.amount <= account.balance && size(prior(account, "pay", duration("1h"))) < 5`: "",
		`args.amount <= account.balance && paid + args.amount <= account.limit`:             "",
		`paid < (account.tier == "used" ? 100 : 500)`:                                       "",
		`paid < account.at(today).balance`:                                                  "",
		`math.greatest(paid, account.spent) + args.amount < 100`:                            "",
		`prior(account, "note").sum(d, d.args.amount) < account.balance`:                    "",
		`size(attempts(account, "pay")) < account.balance`:                                  "",
		`prior(account, "pay").all(d, account.payments.exists(p, p.made >= d.time))`:        "",
		`account.payments.all(p, p.paid_from.limit > paid)`:                                 "",
	} {
		got := warningsOf(t, tenanttest.New(t, "2026-06-01"), bank, payPolicy(1, rule))
		want := "p v1 #r counts pay twice: as earlier decisions, and in " + field + ","
		if field == "" && got != "" || field != "" && (!strings.HasPrefix(got, "policies/p.yaml:11:") || !strings.Contains(got, want)) {
			t.Errorf("%s: got %q, want a warning of %q", rule, got, field)
		}
	}
}

func TestNewChangesFlagALoadedRuleUntilItIsSuperseded(t *testing.T) {
	tt, old := tenanttest.New(t, "2026-06-01"), payPolicy(1, `paid + args.amount <= account.balance`)
	withoutChanges, _, _ := strings.Cut(bank, "    changes:")
	if got := warningsOf(t, tt, withoutChanges, old); got != "" {
		t.Errorf("with no changes: %s", got)
	}
	if got := warningsOf(t, tt, bank, old); !strings.Contains(got, "p v1 #r counts pay twice") {
		t.Errorf("with changes: %q", got)
	}
	if got := warningsOf(t, tt, bank, old+"---\n"+payPolicy(2, `args.amount <= account.balance`)); got != "" {
		t.Errorf("once it is superseded: %s", got)
	}
}

func TestATotalThatIsSetFromItselfIsFlagged(t *testing.T) {
	for value, isFlagged := range map[string]bool{"args.account.limit - args.amount": true, "args.account.balance - args.amount": false, "0": false} {
		schema := strings.Replace(bank, `tier: '"used"'`, "limit: "+value, 1)
		if got := warningsOf(t, tenanttest.New(t, "2026-06-01"), schema, payPolicy(1, "true")); strings.Contains(got, "limit is set from its own") != isFlagged {
			t.Errorf("%s: %q", value, got)
		}
	}
}
