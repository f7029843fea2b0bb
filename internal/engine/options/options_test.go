package options_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/base/record"
	"github.com/precept-graph/precept/internal/engine/access"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

type request = preceptv1.ListOptionsRequest

const shopSchema = `
sources: {erp: {feeds: ["*"], lag: 1h, fresh_for: ever}}
principal: Customer
records: {Line: {card: Card, n: int}}
nodes:
  Customer: {limit: {type: money, personal: true}, pin: string}
  Order: {total: money, refunded: money, open: bool}
  Card:
edges:
  placed_by: {from: Order, to: Customer, one: true, inverse: orders}
  paid_with: {from: Order, to: Card}
actions:
  refund:
    effect: irreversible
    args: {order: Order, amount: money, note: {type: string, optional: true, personal: true}%s}
    changes: [{node: args.order, add: {refunded: args.amount}}]
`

const (
	withinTotal = `{id: total, require: args.order.refunded + args.amount <= args.order.total, because: "${args.amount} is too much."}`
	isOpen      = `{id: open, require: args.order.open, because: "No refund of ${args.amount} on a closed order.", remedy: "Offer\ncredit."}`
	supervisor  = `{id: limit, require: args.amount <= money("75 EUR"), else: review, approvers: supervisors}`
)

// newShop returns a customer with the orders 1, of 100.00 EUR, and 2, which is closed. moreArgs are further arguments of a refund.
func newShop(t *testing.T, moreArgs string, rules ...string) *tenanttest.Tenant {
	tt := tenanttest.New(t, "2026-06-01")
	tt.Pack(fmt.Sprintf(shopSchema, moreArgs), "{policy: p, version: 1, permits: [refund], rules: ["+strings.Join(rules, ", ")+"]}")
	tt.Facts(`{"covers":["*"],"source":"erp"}`, `{"node":"Customer/7","props":{"limit":"63.00 EUR","pin":"4711"},"source":"erp"}`,
		`{"node":"Customer/8","source":"erp"}`, `{"node":"Card/visa","source":"erp"}`, `{"edge":"paid_with","from":"Order/1","to":"Card/visa","source":"erp"}`,
		orderOf("1", true), orderOf("2", false))
	return tt
}

func orderOf(id string, open bool) string {
	return fmt.Sprintf(`{"node":"Order/%s","props":{"total":"100.00 EUR","refunded":"0.00 EUR","open":%t},"source":"erp"}
{"edge":"placed_by","from":"Order/%[1]s","to":"Customer/7","source":"erp"}`, id, open)
}

func list(t *testing.T, tt *tenanttest.Tenant, caller *tenant.Caller, req *request) []*preceptv1.Option {
	t.Helper()
	res, err := tt.ListOptions(t.Context(), caller, req)
	if err != nil {
		t.Fatal(err)
	}
	return res.GetOptions()
}

func expectLines(t *testing.T, options []*preceptv1.Option, want ...string) {
	t.Helper()
	var got []string
	for _, o := range options {
		got = append(got, o.GetText())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func TestRangesFollowWhatWasAllowedAndCountForNothing(t *testing.T) {
	tt := newShop(t, "", withinTotal, isOpen, supervisor)
	const closed = `refund {"order":"2"}: Not possible. No refund of … on a closed order. Offer credit.`
	for range 2 {
		expectLines(t, list(t, tt, tenant.Admin(), &request{Principal: "7"}), `refund {"order":"1"}: Open. amount: up to 75.00 EUR is allowed; `+
			`over 75.00 EUR and up to 100.00 EUR needs approval by supervisors; anything else is denied.`, closed)
	}
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "refund", ArgsJson: `{"order":"1","amount":"40.00 EUR"}`}, tenanttest.Allow)
	expectLines(t, list(t, tt, tenant.Admin(), &request{Principal: "7"}),
		`refund {"order":"1"}: Open. amount: up to 60.00 EUR is allowed; anything else is denied.`, closed)
}

func TestEachKindOfArgument(t *testing.T) {
	for _, c := range []struct{ args, require, want string }{
		{"why: {type: string, enum: [late, broken, other]}", `args.why != "other"`, `Open. why: "late" or "broken" is allowed; anything else is denied.`},
		{"why: string", `args.why in ["late", "a\"b"]`, `Open. why: "late" or "a\"b" is allowed; anything else is denied.`},
		{"why: string", `args.why != "fraud"`, `Open. why: "fraud" is denied; anything else is allowed.`},
		{"why: string", `args.why.matches("^T-[0-9]+$")`, `Cannot tell yet. That depends on why.`},
		{"why: {type: string, optional: true}", `has(args.why)`, `Open. That depends on why.`},
		{"pin: string", `args.pin == principal.pin`, `Open. That depends on pin.`},
		{"rush: bool", `!args.rush`, `Open. rush: false is allowed; anything else is denied.`},
		{"n: int", `args.n > 0 && 3 * args.n < 10`, `Open. n: from 1 and up to 3 is allowed; anything else is denied.`},
		{"n: int", `args.n == 2 || args.n > 9`, `Open. n: exactly 2 is allowed; from 10 is allowed; anything else is denied.`},
		{"n: int", `args.n > 5 && args.n < 6`, `Not possible. This does not hold: args.n > 5 && args.n < 6`},
		{"share: decimal", `args.share < decimal("0.2")`, `Open. share: below 0.2 is allowed; anything else is denied.`},
		{"day: date", `args.day <= today.addDays(14)`, `Open. day: up to 2026-06-15 is allowed; anything else is denied.`},
		{"at: timestamp", `args.at < now + duration("1h")`, `Open. at: before 2026-06-01T01:00:00Z is allowed; anything else is denied.`},
		{"hold: duration", `args.hold <= duration("90m")`, `Open. hold: up to 1h30m0s is allowed; anything else is denied.`},
		{"hold: duration", `args.hold > duration("0s") && size(prior(args.order, "refund", args.hold)) == 0`, `Open. That depends on hold.`},
		{"fee: money", `args.fee <= args.order.refunded`, `Open. fee: only 0.00 EUR is allowed; anything else is denied.`},
		{"a: int, b: bool", `args.a <= (args.b ? 5 : 9)`, `Open. That depends on a and b.`},
		{"a: int, b: int", `args.a + args.b == 7`, `Open. That depends on a and b.`},
		{"tags: list<string>", `size(args.tags) == 3`, `Open. That depends on tags.`},
		{"cards: {type: list<Card>, candidates: args.order.paid_with}", `size(args.cards) > 0 && args.cards[0] in args.order.paid_with`, `Open. That depends on cards.`},
	} {
		tt := newShop(t, ", "+c.args, fmt.Sprintf("{id: r, require: '%s'}", c.require))
		expectLines(t, list(t, tt, tenant.Admin(), &request{Principal: "7", Action: "refund", ArgsJson: `{"order":"1"}`}), `refund {"order":"1"}: `+c.want)
	}
}

func TestNothingConfidentialOrPersonalShows(t *testing.T) {
	for _, rule := range []string{
		`{id: secret, require: args.amount <= money("63 EUR"), confidential: true, because: Over 63}`,
		`{id: secret, when: args.amount > money("63 EUR"), require: "false", confidential: true}`,
		`{id: r, require: args.amount <= principal.limit}`,
		`{id: r, require: args.amount - principal.limit <= money("0 EUR")}`,
	} {
		tt := newShop(t, "", withinTotal, isOpen, rule)
		options := list(t, tt, tenant.Admin(), &request{Principal: "7"})
		expectLines(t, options[:1], `refund {"order":"1"}: Cannot tell yet. That depends on amount.`)
		for _, amount := range []string{`"63.00 EUR"`, `"63.01 EUR"`} { // nor can it be found by trying
			args := `{"amount":` + amount + `,"order":"1"}`
			expectLines(t, list(t, tt, tenant.Admin(), &request{Principal: "7", Action: "refund", ArgsJson: args}),
				"refund "+args+": Cannot tell in advance. Only requesting the action will tell.")
		}
		if all := fmt.Sprint(options); strings.Contains(all, "63") || strings.Contains(all, "secret") || options[1].GetOutlook() != preceptv1.Outlook_OUTLOOK_CLOSED {
			t.Errorf("%s: %s", rule, all)
		}
	}
	tt := newShop(t, "", `{id: secret, require: args.order.open, confidential: true, because: Fraud}`,
		`{id: r, require: args.order.open, because: "Your limit is ${principal.limit}."}`)
	expectLines(t, list(t, tt, tenant.Admin(), &request{Principal: "7"})[1:], `refund {"order":"2"}: Not possible. Your limit is (personal). This action cannot go ahead.`)
}

// lineFor returns what is said of a refund on order 1, with some more arguments given.
func lineFor(t *testing.T, tt *tenanttest.Tenant, moreArgs string) string {
	t.Helper()
	o := list(t, tt, tenant.Admin(), &request{Principal: "7", Action: "refund", ArgsJson: `{"order":"1"` + moreArgs + `}`})[0]
	_, line, _ := strings.Cut(o.GetText(), "}: ")
	return line + fmt.Sprint(o.GetDependsOn())
}

func TestTryingValuesFindsOutNothing(t *testing.T) {
	for _, c := range []struct{ args, rule, below, above string }{
		{"", `require: args.amount.round(0) <= principal.limit`, `"amount":"63 EUR"`, `"amount":"64 EUR"`},
		{"", `require: args.amount <= principal.limit`, `"amount":"1 EUR"`, `"amount":"1 USD"`},
		{", code: string", `require: args.code.trim() == string(principal.limit)`, `"code":"63.00 EUR"`, `"code":"x"`},
		{", b: bool", `require: 'args.b == (principal.limit > money("1 EUR"))'`, `"b":true`, `"b":false`},
		{", n: int", `require: args.amount <= money("63 EUR") || args.n > 0, confidential: true`, `"n":1,"amount":"63 EUR"`, `"n":1,"amount":"64 EUR"`},
		{", line: Line", `require: args.line.n <= 63, confidential: true`, `"line":{"card":"visa","n":63}`, `"line":{"card":"visa","n":64}`},
	} {
		t.Run(c.rule, func(t *testing.T) {
			tt := newShop(t, c.args, "{id: r, "+c.rule+"}")
			if below, above := lineFor(t, tt, ","+c.below), lineFor(t, tt, ","+c.above); below != above {
				t.Errorf("%s\n%s", below, above)
			}
		})
	}
}

func TestAnotherCurrencyClosesNothingThatIsOpen(t *testing.T) {
	for _, rules := range [][]string{
		{withinTotal, `{id: r, require: args.amount <= money("75 USD"), else: review}`},
		{`{id: a, require: args.b}`, `{id: r, require: args.amount <= money("63 EUR"), confidential: true}`},
		{`{id: a, require: args.amount.currency != "EUR"}`, `{id: r, require: args.amount <= money("5 EUR") || args.b}`, `{id: c, require: "false", else: review}`},
		{`{id: a, require: args.amount.currency != "EUR"}`, `{id: r, require: args.amount.amount.round(0) > 5 || args.amount < money("3 EUR")}`},
	} {
		if line := lineFor(t, newShop(t, ", b: bool", rules...), ""); strings.HasPrefix(line, "Not possible") {
			t.Error(rules, line)
		}
	}
}

func TestAMessageShowsNoCurrencyThatWasOnlyTried(t *testing.T) {
	tt := newShop(t, "", `{id: r, require: "false", because: "Not in ${args.amount.currency}."}`)
	if line := lineFor(t, tt, ""); !strings.Contains(line, "Not in ….") {
		t.Error(line)
	}
}

func TestNoReasonQuotesAFactThatWasTried(t *testing.T) {
	tt := newShop(t, ", code: string", `{id: r, require: 'args.code == principal.pin && {"a": 1}[args.code] > 0'}`)
	if all := fmt.Sprint(list(t, tt, tenant.Admin(), &request{Principal: "7"})); strings.Contains(all, "4711") || !strings.Contains(all, "NEEDS_REVIEW") {
		t.Error(all)
	}
}

func TestALongListOfTextsIsNotTriedOneByOne(t *testing.T) {
	tt := newShop(t, ", code: string", `{id: r, require: 'args.code in lists.range(5000).map(i, string(i))'}`)
	if line := lineFor(t, tt, ""); !strings.Contains(line, "That depends on code.") {
		t.Error(line)
	}
}

func TestACancelledCallEnds(t *testing.T) {
	tt := newShop(t, "", withinTotal)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := tt.ListOptions(ctx, tenant.Admin(), &request{Principal: "7"}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestAnAgentSeesOnlyWhatItsGrantCovers(t *testing.T) {
	tt := newShop(t, "", isOpen)
	grant := func(name string, options bool, entities ...string) *tenant.Caller {
		return tt.Grant(&preceptv1.Grant{Name: name, Roles: []string{"agent"}, Actions: []string{"refund"}, Principal: "7", Options: options, Entities: entities})
	}
	narrow := grant("narrow", true, "Order/1")
	expectLines(t, list(t, tt, narrow, &request{}), `refund {"order":"1"}: Open.`)
	expectLines(t, list(t, tt, narrow, &request{Action: "refund", ArgsJson: `{"order":"2"}`}), `refund {"order":"2"}: Not possible. The caller was not granted Order/2.`)
	for caller, req := range map[*tenant.Caller]*request{grant("plain", false): {}, narrow: {Principal: "8"}} {
		if _, err := tt.ListOptions(t.Context(), caller, req); !errors.Is(err, access.ErrForbidden) {
			t.Errorf("%s: %v", caller.GetName(), err)
		}
	}
	task := &preceptv1.CreateTaskCredentialRequest{Actions: []string{"refund"}, Options: true}
	if _, err := tt.CreateTaskCredential(t.Context(), grant("other", false), task); !errors.Is(err, access.ErrForbidden) {
		t.Errorf("a task gained options: %v", err)
	}
	stop := &preceptv1.SetSwitchRequest{Switch: &preceptv1.Switch{Kind: "agent", Target: "narrow", Stop: true}}
	if _, err := tt.SetSwitch(t.Context(), tenant.Admin(), stop); err != nil {
		t.Fatal(err)
	}
	if got := list(t, tt, narrow, &request{}); len(got) != 1 || got[0].GetOutlook() != preceptv1.Outlook_OUTLOOK_CLOSED || len(got[0].GetArgs().GetFields()) > 0 {
		t.Errorf("a stopped agent got %v", got)
	}
}

func TestCandidatesComeFromThePrincipalOrTheSchema(t *testing.T) {
	tt := newShop(t, ", card: {type: Card, candidates: args.order.paid_with}", isOpen)
	expectLines(t, list(t, tt, tenant.Admin(), &request{Principal: "7"}), `refund {"card":"visa","order":"1"}: Open.`,
		`refund {"order":"2"}: Cannot tell yet. That depends on card.`)
	expectLines(t, list(t, tt, tenant.Admin(), &request{Principal: "8"}), `refund {}: Cannot tell yet. That depends on card and order.`)
	for args, want := range map[string]string{
		", n: {type: int, candidates: principal.orders}": "only an argument that names nodes", ", c: {type: Card, candidates: principal.orders}": "must be a list of Card",
	} {
		if _, err := tenanttest.New(t, "2026-06-01").TryPack(map[string]string{"schema.yaml": fmt.Sprintf(shopSchema, args), "policies/p.yaml": "{policy: p, version: 1, permits: [refund]}"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestPagesHoldEachOptionOnce(t *testing.T) {
	tt := newShop(t, ", other: Order", isOpen)
	tt.Facts(orderOf("3", true), orderOf("a/b", true))
	var want, got []string
	for _, o := range list(t, tt, tenant.Admin(), &request{Principal: "7"}) {
		want = append(want, o.GetText())
	}
	for req := (&request{Principal: "7", PageSize: 3}); ; {
		res, err := tt.ListOptions(t.Context(), tenant.Admin(), req)
		if err != nil || len(res.GetOptions()) > 3 {
			t.Fatal(res, err)
		}
		for _, o := range res.GetOptions() {
			got = append(got, o.GetText())
		}
		req.PageToken = res.GetNextPageToken()
		if req.GetPageToken() == "" {
			break
		}
	}
	if len(want) != 16 || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARejectedRequestIsClosed(t *testing.T) {
	tt := newShop(t, "", supervisor)
	const args = `{"amount":"80.00 EUR","note":"x","order":"1"}`
	req := &request{Principal: "7", Action: "refund", ArgsJson: args}
	expectLines(t, list(t, tt, tenant.Admin(), req), "refund "+args+": It needs approval by supervisors.")
	id := tt.Expect(&preceptv1.ValidateActionRequest{Action: "refund", ArgsJson: args, Principal: "7"}, tenanttest.Review).GetReviewId()
	reviewer := tt.Grant(&preceptv1.Grant{Name: "dana", Roles: []string{"reviewer"}, Groups: []string{"supervisors"}})
	if _, err := tt.AnswerReview(t.Context(), reviewer, &preceptv1.AnswerReviewRequest{ReviewId: id, Reject: true}); err != nil {
		t.Fatal(err)
	}
	expectLines(t, list(t, tt, tenant.Admin(), req), "refund "+args+": Not possible. A reviewer rejected this request, in case "+id+".")
}

func TestACallIsOneEntryWithNoPersonalValue(t *testing.T) {
	tt := newShop(t, "", withinTotal)
	before, _ := tt.ListOptions(t.Context(), tenant.Admin(), &request{Principal: "7"})
	res, err := tt.ListOptions(t.Context(), tenant.Admin(), &request{Principal: "7", Action: "refund", ArgsJson: `{"note":"Ann Lee"}`})
	if err != nil || res.GetRevision() != before.GetRevision()+1 {
		t.Fatal(res, err)
	}
	e, err := record.GetSummary(t.Context(), tt.Store, res.GetRevision())
	if logged := fmt.Sprint(e.GetOptions()); err != nil || strings.Contains(logged, "Ann") || !strings.Contains(logged, "amount up to 100.00 EUR: ALLOW") {
		t.Error(logged, err)
	}
	replica := tenanttest.Open(t, tt.Store, "2026-06-01")
	if verified, err := replica.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{}); err != nil || len(verified.GetFaults()) > 0 {
		t.Error(verified, err)
	}
}

func TestBadRequestsSayWhatToDo(t *testing.T) {
	tt := newShop(t, "", isOpen)
	for want, req := range map[string]*request{
		"name it": {ArgsJson: `{"order":"1"}`}, `did you mean "refund"`: {Action: "refunds"}, "page_token": {PageToken: "!"},
		`there is no field "ordr"`: {Action: "refund", ArgsJson: `{"ordr":"1"}`}, "Customer/9 was not found": {Principal: "9"},
	} {
		if _, err := tt.ListOptions(t.Context(), tenant.Admin(), req); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: %v", req, err)
		}
	}
}

func TestALiveSourceIsReadNow(t *testing.T) {
	bank := tenanttest.NewBank(t, "w1")
	tt := tenanttest.ReadingLive(t, bank.Files(), nil)
	req := &request{Action: tenanttest.Pay("w1", 1).GetAction(), ArgsJson: `{"wallet":"w1"}`}
	for _, euros := range []int{100, 80} {
		bank.SetBalance("w1", euros)
		if o := list(t, tt, tenant.Admin(), req)[0]; len(o.GetRanges()) != 1 || o.GetRanges()[0].GetUpTo() != fmt.Sprint(euros, ".00 EUR") {
			t.Error(o)
		}
	}
	bank.Down.Store(true)
	expectLines(t, list(t, tt, tenant.Admin(), req), req.GetAction()+` {"wallet":"w1"}: It must wait for facts that are missing.`)
}
