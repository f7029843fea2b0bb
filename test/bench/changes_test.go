package bench

import (
	"fmt"
	"testing"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/ledger"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

const accountSchema = `
sources: {bank: {feeds: ["*"], lag: 1h}}
nodes: {Account: {balance: money, tier: int}}
actions:
  withdraw:
    effect: irreversible
    args: {account: Account, amount: money}
    changes: [{node: args.account, subtract: {balance: args.amount}}]
  promote:
    effect: reversible
    args: {account: Account, tier: int}
    changes: [{node: args.account, set: {tier: args.tier}}]
  use_perk: {effect: read, args: {account: Account, tier: int}}
`

const accountPolicies = `
{policy: funds, version: 1, permits: [withdraw], rules: [{id: funds, require: args.account.balance >= args.amount}]}
---
{policy: tiers, version: 1, permits: [promote]}
---
{policy: perks, version: 1, permits: [use_perk], rules: [{id: tier, require: args.account.tier < 5}]}
`

// BenchmarkChanges is a whole warm decision, in process, that reads a field with 10 unsettled changes, and with a tenth of -orders.
// Every third was reported done. The denial is of an amount that the balance covers only without the pending withdrawals.
func BenchmarkChanges(b *testing.B) {
	for _, n := range []int{10, *orders / 10} {
		g, l := newAccount(b, n)
		for _, c := range []struct {
			name, action, args string
			want               storedv1.Verdict
		}{
			{"sum-allow", "withdraw", `"amount":"0.50 EUR"`, storedv1.Verdict_VERDICT_ALLOW},
			{"sum-deny", "withdraw", fmt.Sprintf(`"amount":"%d EUR"`, 1_000_000-n), storedv1.Verdict_VERDICT_DENY},
			{"set", "use_perk", `"tier":1`, storedv1.Verdict_VERDICT_ALLOW},
			{"set-just-changed", "use_perk", `"tier":1`, storedv1.Verdict_VERDICT_ALLOW},
		} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				in := decide.Input{
					Policies: rules.NewSetCache().Of(g.Head()), Caller: &storedv1.Caller{Agent: "bot", Actions: []string{"*"}},
					Request: &storedv1.Request{Action: c.action, Args: &storedv1.Value{Text: `{"account":"1",` + c.args + "}"}},
				}
				one := func() {
					reader := g.Head().Reader(b.Context(), l.Now())
					defer reader.Release()
					if c.name == "set-just-changed" { // a view that lacks the last change shares no result
						reader = g.Head().At(g.Head().Revision()-2).Reader(b.Context(), l.Now())
					}
					if d, err := decide.Decide(reader, in); err != nil || d.GetVerdict() != c.want {
						b.Fatal(d, err)
					}
				}
				one()
				b.ReportAllocs()
				for b.Loop() {
					one()
				}
			})
		}
	}
}

// newAccount returns a graph in which an account's balance has n unsettled changes, and so has its tier.
func newAccount(b *testing.B, n int) (*graph.Graph, *ledger.Ledger) {
	const now = "2026-06-01T10:00:00Z"
	s := tenanttest.InMemory(b)
	t := tenanttest.Open(b, s, now)
	t.Pack(accountSchema, accountPolicies)
	t.Facts(`{"node":"Account/1","source":"bank","as_of":"` + now + `","props":{"balance":"1000000 EUR","tier":0}}`)
	for i := range n {
		for _, req := range []*preceptv1.ValidateActionRequest{
			{Action: "withdraw", ArgsJson: fmt.Sprintf(`{"account":"1","amount":"1.%02d EUR"}`, 1+i%99), OmitTrace: true},
			{Action: "promote", ArgsJson: fmt.Sprintf(`{"account":"1","tier":%d}`, i%4), OmitTrace: true},
		} {
			id := must(t.ValidateAction(b.Context(), tenant.Admin(), req))(b).GetDecisionId()
			if i%3 == 0 {
				must(t.ReportOutcome(b.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{DecisionId: id, Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED}))(b)
			}
		}
	}
	g := graph.New(s, cacheBytes)
	l := must(ledger.Open(b.Context(), s, g, tenanttest.Time(b, now).AsTime))(b)
	b.Cleanup(l.Close)
	return g, l
}
