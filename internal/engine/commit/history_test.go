package commit_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/graph"
	"github.com/precept-graph/precept/graph/value"
	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/decide"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

// In these tests an invoice is approved, and then paid. Only invoice 1 is sound.
const invoiceSchema = `
sources: {erp: {feeds: ["*"]}}
nodes: {Invoice: {sound: bool}, Vendor: {}}
edges: {from_vendor: {from: Invoice, to: Vendor, one: true}}
actions:
  approve: {effect: reversible, args: {invoice: Invoice, amount: {type: money, signed: true}}}
  pay: {effect: irreversible, args: {invoice: Invoice, amount: money}}
`

const approving = `{policy: approving, version: 1, permits: [approve], rules: [{id: sound, require: args.invoice.sound}]}
---
`

// invoiceFixture takes the policies that permit paying.
func invoiceFixture(t *testing.T, paying string) *fixture {
	tt := tenanttest.New(t, noon)
	tt.Pack(invoiceSchema, approving+paying)
	lines := []string{`{"node":"Vendor/a","source":"erp"}`, `{"node":"Vendor/b","source":"erp"}`}
	for i, vendor := range []string{"a", "a", "b", ""} {
		lines = append(lines, fmt.Sprintf(`{"node":"Invoice/%d","props":{"sound":%t},"source":"erp"}`, i+1, i == 0))
		if vendor != "" {
			lines = append(lines, fmt.Sprintf(`{"edge":"from_vendor","from":"Invoice/%d","to":"Vendor/%s","source":"erp"}`, i+1, vendor))
		}
	}
	tt.Facts(lines...)
	return fixtureOf(t, tt)
}

func paying(rule string) string {
	return `{policy: paying, version: 1, permits: [pay], rules: [{id: r, require: '` + rule + `'}]}`
}

func invoice(action string, id, euros int) *request {
	return &request{Action: action, ArgsJson: fmt.Sprintf(`{"invoice":"%d","amount":"%d.00 EUR"}`, id, euros)}
}

// expectExports checks that a decision's evidence bundle replays it.
func (d *fixture) expectExports(res *response) {
	d.t.Helper()
	_, err := d.ExportDecision(d.t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: res.GetDecisionId()})
	d.expectError(err, codes.OK, "")
}

func TestWhatOnlyObservingAllowedSatisfiesNoRule(t *testing.T) {
	for name, policies := range map[string]string{
		"prior":     paying(`size(prior(args.invoice, "approve")) > 0`),
		"completed": paying(`completed(args.invoice, "approve", duration("1h")).sum(d, d.args.amount) >= args.amount`),
		"any":       paying(`prior(args.invoice, "*").exists(d, d.action == "approve")`),
		"attempts":  paying(`attempts(args.invoice, "approve").exists(d, d.verdict == "ALLOW")`),
		"either":    paying(`size(prior(args.invoice, "approve")) > 0 || size(completed(args.invoice, "approve")) > 0`),
		"scope":     `{policy: paying, version: 1, permits: [pay], scope: 'size(prior(args.invoice, "approve")) > 0'}`,
		"override": paying("false") + `
---
{policy: approved, version: 1, amends: [pay], rules: [{id: r, when: 'size(prior(args.invoice, "approve")) > 0', require: "true", overrides: ["paying#r"]}]}`,
	} {
		for _, times := range []int{1, 3, 9} {
			t.Run(fmt.Sprint(name, times), func(t *testing.T) {
				d := invoiceFixture(t, policies)
				d.Observe(true, "approve")
				for i := range 2 * times {
					d.expectError(d.report(d.ask(d.bot, invoice("approve", 1+i%2, 10), allow).GetDecisionId(), succeeded), codes.OK, "")
				}
				d.ask(d.bot, invoice("pay", 2, 10), deny)
				d.Observe(false, "approve")
				res := d.reopened(noon).ask(tenant.Admin(), invoice("pay", 2, 10), deny)
				if said := fmt.Sprint(res.GetTrace().GetSuppositions()); !strings.Contains(said, "only observing") {
					t.Errorf("the trace says %s", said)
				}
				d.ask(d.bot, invoice("pay", 1, 10), allow) // whose approvals were right
			})
		}
	}
}

func TestObservedAllowsAreLeftOutInEveryCombination(t *testing.T) {
	for _, times := range []int{1, 6} {
		d := invoiceFixture(t, paying(`size(prior(args.invoice, "approve")) > size(prior(args.invoice, "pay"))`))
		d.ask(d.bot, invoice("approve", 1, 10), allow)
		d.Facts(`{"node":"Invoice/1","props":{"sound":false},"source":"erp"}`)
		d.Observe(true, "approve", "pay")
		first := d.ask(d.bot, invoice("pay", 1, 10), allow)
		for range times {
			d.ask(d.bot, invoice("pay", 1, 10), allow)
			d.ask(d.bot, invoice("approve", 1, 10), allow)
		}
		d.expectError(d.report(first.GetDecisionId(), failed), codes.OK, "")
		d.Observe(false, "approve", "pay")
		d.expectExports(d.ask(d.bot, invoice("pay", 1, 10), deny)) // the observed payments have spent the one true approval
	}
}

func TestAnObservedApprovalLiftsNoCapThatObservedPaymentsHaveFilled(t *testing.T) {
	const (
		approved = `size(prior(args.invoice, "approve")) > 0`
		capped   = `prior(args.invoice, "pay").sum(d, d.args.amount) + args.amount <= money("100 EUR")`
	)
	for name, policies := range map[string]string{
		"or": paying(approved + " || " + capped),
		"override": paying(capped) + `
---
{policy: approved, version: 1, amends: [pay], rules: [{id: r, when: '` + approved + `', require: "true", overrides: ["paying#r"]}]}`,
		"many lists": paying(strings.Join([]string{
			`size(prior(agent, "pay")) < 50`, `size(prior(agent, "approve")) < 50`, `size(prior(agent, "*")) < 50`,
			`size(prior(args.invoice, "*")) < 50`, "(" + approved + " || " + capped + ")",
		}, " && ")),
	} {
		for _, times := range []int{1, 6} {
			t.Run(fmt.Sprint(name, times), func(t *testing.T) {
				d := invoiceFixture(t, policies)
				d.Observe(true, "approve", "pay")
				for range times {
					d.ask(d.bot, invoice("approve", 2, 10), allow)
					d.ask(d.bot, invoice("pay", 2, 300), allow)
				}
				d.Observe(false, "approve", "pay")
				d.expectExports(d.ask(d.bot, invoice("pay", 2, 50), deny))
				d.reopened(noon).ask(d.bot, invoice("pay", 2, 50), deny)
				d.expectExports(d.ask(d.bot, invoice("pay", 1, 50), allow))
			})
		}
	}
}

func TestAnAllowThatOnlyObservingLetBeRedeemedSatisfiesNoRule(t *testing.T) {
	d := invoiceFixture(t, paying(`size(completed(args.invoice, "approve")) > 0`))
	approval, redeem := d.permit(d.bot, invoice("approve", 1, 10))
	d.Facts(`{"node":"Invoice/1","props":{"sound":false},"source":"erp"}`)
	d.Observe(true, "approve")
	d.redeem(redeem, allow)
	d.expectError(d.report(approval.GetDecisionId(), succeeded), codes.OK, "")
	d.expectExports(d.ask(d.bot, invoice("pay", 1, 10), deny))
	d.reopened(noon).ask(d.bot, invoice("pay", 1, 10), deny)
}

func TestEveryRuleThatAsksUnderSomeSuppositionMustBeApproved(t *testing.T) {
	d := invoiceFixture(t, `{policy: paying, version: 1, permits: [pay], rules: [
  {id: approved, require: 'size(prior(args.invoice, "approve")) > 0', else: review, approvers: legal, because: Nobody approved it.},
  {id: few, require: 'size(prior(args.invoice, "approve")) < 1', else: review, approvers: finance},
  {id: tell, when: 'size(prior(args.invoice, "approve")) == 0', obligations: {notify: '"legal"'}}]}`)
	d.Observe(true, "approve")
	d.ask(d.bot, invoice("approve", 2, 10), allow)
	req := invoice("pay", 2, 10)
	req.ReviewId = d.ask(d.bot, req, review, "paying#few", "Nobody approved it.").GetReviewId()
	for _, group := range []string{"legal", "finance"} {
		d.ask(d.bot, req, review)
		by := d.Grant(&preceptv1.Grant{Name: group, Roles: []string{"reviewer"}, Groups: []string{group}})
		_, err := d.AnswerReview(t.Context(), by, &preceptv1.AnswerReviewRequest{ReviewId: req.GetReviewId(), Approve: true})
		d.expectError(err, codes.OK, "")
	}
	if res := d.ask(d.bot, req, allow); len(res.GetObligations()) != 1 {
		t.Errorf("the obligations are %v", res.GetObligations())
	}
}

func TestACapHoldsOverWhenPermitsRun(t *testing.T) {
	for name, rule := range map[string]string{
		"window": `prior(agent, "pay", duration("1h")).sum(d, d.args.amount) + args.amount <= money("100 EUR")`,
		"any":    `size(prior(agent, "*", duration("1h"))) == 0`,
		"time":   `prior(agent, "pay").all(d, d.time < now - duration("1h"))`,
	} {
		t.Run(name, func(t *testing.T) {
			d := invoiceFixture(t, paying(rule))
			_, late := d.permit(d.bot, invoice("pay", 1, 100))
			d.SetClock("2026-06-01T12:04:00Z")
			d.redeem(late, allow)
			d.SetClock("2026-06-01T13:03:59Z")
			d.expectExports(d.ask(d.bot, invoice("pay", 1, 100), deny))
			d.reopened("2026-06-01T13:03:59Z").ask(d.bot, invoice("pay", 1, 100), deny)

			d.SetClock("2026-06-01T13:04:01Z")
			_, retried := d.permit(d.bot, invoice("pay", 1, 100))
			retried.IdempotencyKey = "lost"
			d.redeem(retried, allow)
			d.SetClock("2026-06-01T13:07:00Z")
			d.redeem(retried, allow)
			d.SetClock("2026-06-01T14:06:59Z")
			d.ask(d.bot, invoice("pay", 1, 100), deny)

			d.SetClock("2026-06-01T14:07:01Z")
			d.permit(d.bot, invoice("pay", 1, 100)) // which may be run on its signature, until 14:12:01
			d.SetClock("2026-06-01T15:12:00Z")
			d.ask(d.bot, invoice("pay", 1, 100), deny)
			d.SetClock("2026-06-01T15:12:02Z")
			d.ask(d.bot, invoice("pay", 1, 100), allow)
		})
	}
}

func TestALatePermitDoesNotStretchWhatItEarned(t *testing.T) {
	d := invoiceFixture(t, paying(`size(prior(args.invoice, "approve", duration("10m"))) > 0`))
	d.permit(d.bot, invoice("approve", 1, 10))
	d.SetClock("2026-06-01T12:10:01Z")
	d.ask(d.bot, invoice("pay", 1, 10), deny)
}

const vendorCap = `{policy: cap, version: 1, restricts: [pay], rules: [{id: daily, require:
  'prior(args.invoice.from_vendor, "pay", duration("24h")).sum(d, d.args.amount) + args.amount <= money("100 EUR")'}]}`

func withAbout() string {
	return strings.Replace(invoiceSchema, "amount: money}}", "amount: money}, about: [args.invoice.from_vendor]}", 1)
}

func TestAllowsFromBeforeAnAboutCountOnItsNodes(t *testing.T) {
	d := invoiceFixture(t, paying("true"))
	d.ask(d.bot, invoice("pay", 1, 500), allow)
	d.SetClock("2026-06-03T12:00:00Z")
	large := d.ask(d.bot, invoice("pay", 1, 300), allow)
	d.ask(d.bot, invoice("pay", 2, 30), allow)
	d.Facts(`{"edge":"from_vendor","from":"Invoice/2","to":"Vendor/b","source":"erp"}`) // too late for what was paid
	d.Pack(withAbout(), approving+paying("true")+"\n---\n"+vendorCap)

	d.expectExports(d.ask(d.bot, invoice("pay", 1, 100), deny))
	d.ask(d.bot, invoice("pay", 3, 100), allow)
	d.expectError(d.report(large.GetDecisionId(), undone), codes.OK, "")
	d.reopened("2026-06-03T12:00:00Z").ask(d.bot, invoice("pay", 1, 71), deny)
	d.expectExports(d.ask(d.bot, invoice("pay", 1, 70), allow))
	d.SetClock("2026-06-04T12:00:01Z")
	d.ask(d.bot, invoice("pay", 1, 100), allow)
}

// A backtest's workers come to the decisions in any order.
func TestWhatAnEarlierAllowWasAboutDoesNotDependOnWhoAskedFirst(t *testing.T) {
	const evening, later = "2026-06-01T20:00:00Z", "2026-06-09T12:00:00Z"
	d := invoiceFixture(t, paying("true"))
	beforeMove := d.ask(d.bot, invoice("pay", 1, 1), allow).GetRevision()
	d.SetClock(evening)
	d.Facts(`{"edge":"from_vendor","from":"Invoice/2","to":"Vendor/b","source":"erp"}`)
	d.ask(d.bot, invoice("pay", 2, 300), allow)
	afterPayment := d.ask(d.bot, invoice("approve", 1, 1), allow).GetRevision()
	head := d.Pack(withAbout(), approving+paying("true")+"\n---\n"+vendorCap).GetRevision()

	var log []*record.Entry
	for e, err := range record.ScanEntries(t.Context(), d.Store, 1, head) {
		d.expectError(err, codes.OK, "")
		log = append(log, e)
	}
	g := graph.New(d.Store, 1<<20)
	d.expectError(g.Apply(head, log), codes.OK, "")
	request := &storedv1.Request{Action: "pay", Args: &storedv1.Value{Text: invoice("pay", 3, 50).GetArgsJson()}}
	for _, c := range []struct {
		revision uint64
		at       string
		want     storedv1.Verdict
	}{
		{afterPayment, later, storedv1.Verdict_VERDICT_ALLOW},
		{beforeMove, noon, storedv1.Verdict_VERDICT_ALLOW},
		{afterPayment, evening, storedv1.Verdict_VERDICT_DENY},
	} {
		draft := g.Head().At(c.revision).WithSchema(g.Head().Definitions().Schema)
		reader := draft.Reader(t.Context(), value.InstantOf(tenanttest.Time(t, c.at).AsTime()))
		got, err := decide.Decide(reader, decide.Input{Policies: rules.NewSetCache().Of(g.Head()), Request: request, Caller: &storedv1.Caller{Agent: "bot", Actions: []string{"pay"}}})
		if err != nil || got.GetVerdict() != c.want {
			t.Errorf("at %s: got %s, %v; want %s", c.at, got.GetVerdict(), err, c.want)
		}
	}
}

func TestACapIsUnknownWhileNothingTellsWhatAnEarlierAllowWasAbout(t *testing.T) {
	d := invoiceFixture(t, paying("true"))
	orphan := d.ask(d.bot, invoice("pay", 4, 300), allow)
	d.Pack(withAbout(), approving+paying("true")+"\n---\n"+vendorCap)
	d.ask(d.bot, invoice("pay", 1, 100), review, orphan.GetDecisionId())
	d.ask(d.bot, invoice("pay", 1, 101), deny) // whatever that was about

	d.Facts(`{"edge":"from_vendor","from":"Invoice/4","to":"Vendor/b","source":"erp"}`)
	d.ask(d.bot, invoice("pay", 1, 100), allow)
	d.ask(d.bot, invoice("pay", 3, 100), deny)
}

func TestAllowsFromBeforeAnArgumentNamedANodeAreNotForgotten(t *testing.T) {
	const once = `{policy: once, version: 1, permits: [ship], rules: [{id: r, require: 'size(prior(args.vendor, "ship")) == 0'}]}`
	for before, want := range map[string]preceptv1.Verdict{"vendor": deny, "name": review} {
		d := invoiceFixture(t, paying("true"))
		d.Pack(`{actions: {ship: {effect: irreversible, args: {`+before+`: string}}}}`, `{policy: shipping, version: 1, permits: [ship]}`)
		d.ask(d.bot, &request{Action: "ship", ArgsJson: `{"` + before + `":"a"}`}, allow)
		d.Pack(`{actions: {ship: {effect: irreversible, args: {vendor: Vendor}}}}`, `{policy: shipping, version: 1, permits: [ship]}`+"\n---\n"+once)
		d.ask(d.bot, &request{Action: "ship", ArgsJson: `{"vendor":"a"}`}, want)
	}
}
