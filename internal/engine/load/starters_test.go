package load_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// expectLeft checks that just so many euros of an order or a charge can be refunded.
func expectLeft(tt *Tenant, kind, id string, euros int) {
	refund := func(cents string) *preceptv1.ValidateActionRequest {
		return &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: fmt.Sprintf(`{%q:%q,"amount":"%d.%s EUR"}`, kind, id, euros, cents), DryRun: true}
	}
	tt.Expect(refund("00"), Allow)
	tt.Expect(refund("01"), Deny, "#within-")
}

// paid returns a charge of 100 euros.
func paid(refunded int) string {
	return charge{id: "ch_1", status: "succeeded", captured: 10000, refunded: 100 * refunded}.String()
}

func TestAStripeRefundCountsWithoutItsChargesEvent(t *testing.T) {
	refund := func(second int, id, status string, euros int) string {
		return stripeEvent(second, strings.Replace(outcome("refund", id, "ch_1", status, 100*euros), fmt.Sprint(lateMay), fmt.Sprint(lateMay+second), 1))
	}
	for name, c := range map[string]struct {
		events []string
		left   int
	}{
		"alone":                {[]string{stripeEvent(0, paid(0)), refund(5, "a", "succeeded", 70)}, 30},
		"first, in one second": {[]string{refund(0, "a", "pending", 70), stripeEvent(0, paid(0))}, 30},
		"two":                  {[]string{stripeEvent(0, paid(0)), refund(5, "a", "succeeded", 30), refund(6, "b", "pending", 30)}, 40},
		"with the charge's":    {[]string{refund(5, "a", "succeeded", 70), stripeEvent(5, paid(70))}, 30},
		"after an untold one":  {[]string{stripeEvent(5, paid(30)), refund(9, "b", "succeeded", 20)}, 50},
		"after a bare charge":  {[]string{paid(30), refund(9, "b", "succeeded", 20)}, 50},
		"bare, both":           {[]string{paid(50), refundObject(9, "b", 40, "{}")}, 10},
		"bare, and the same":   {[]string{paid(40), refundObject(9, "b", 40, "{}")}, 60},
		"one that then failed": {[]string{stripeEvent(0, paid(0)), refund(5, "a", "pending", 70), refund(9, "a", "failed", 70)}, 100},
	} {
		t.Run(name, func(t *testing.T) {
			tt := starter(t, "stripe-api")
			send(t, tt, "stripe-api", c.events...)
			expectLeft(tt, "charge", "ch_1", c.left)
		})
	}
}

// totalEvent is the event of a refund, at second 5, that took the charge's total from some euros to others.
func totalEvent(from, to int) string {
	return strings.Replace(chargeEvent(5, to), `"data":{`, fmt.Sprintf(`"data":{"previous_attributes":{"amount_refunded":%d},`, 100*from), 1)
}

func TestTwoStripeRefundsOfOneSecondBothCount(t *testing.T) {
	large, small := refundEvent(5, "re_40", 40), refundEvent(5, "re_10", 10)
	for name, c := range map[string]struct {
		events []string
		left   int
	}{
		"one's total and the other's refund": {[]string{chargeEvent(5, 40), small}, 50},
		"with the total before":              {[]string{totalEvent(0, 40), small}, 50},
		"after an earlier total":             {[]string{chargeEvent(2, 30), chargeEvent(5, 70), small}, 20},
		"as large as an untold total":        {[]string{totalEvent(30, 40), large}, 20},
		"one, after untold ones":             {[]string{totalEvent(30, 40), small}, 60},
		"two others of the same sum":         {[]string{totalEvent(0, 50), large, small}, 0},
		"all their events":                   {[]string{totalEvent(7, 47), totalEvent(47, 57), large, small}, 43},
	} {
		t.Run(name, func(t *testing.T) {
			for _, order := range permutations(c.events) {
				tt := starter(t, "stripe-api")
				send(t, tt, "stripe-api", order...)
				expectLeft(tt, "charge", "ch_1", c.left)
			}
		})
	}
}

func TestTheGreaterOfTwoStripeTotalsWinsByACent(t *testing.T) {
	total := func(cents int) string {
		return strings.Replace(stripeEvent(5, charge{id: "ch_1", status: "succeeded", captured: 10000, refunded: cents}.String()), `"amount":10000`, `"amount":100000000`, 1)
	}
	tt := starter(t, "stripe-api")
	send(t, tt, "stripe-api", total(4000), total(3999))
	expectLeft(tt, "charge", "ch_1", 60)
}

func TestAStripeAppealFollowsTheReview(t *testing.T) {
	tt := New(t, now)
	for i, pair := range [][2]string{{"under_review", "appeal_needs_response"}, {"appeal_needs_response", "appeal_under_review"}, {"appeal_under_review", "won"}} {
		id := fmt.Sprint("dp_", i)
		send(t, tt, "stripe-api", stripeEvent(5, outcome("dispute", id, "ch_1", pair[1], 100)), stripeEvent(5, outcome("dispute", id, "ch_1", pair[0], 100)))
		expectFields(t, tt, "Dispute/"+id, "status="+pair[1])
	}
}

func TestOnlyWhatWasPaidOfAShopifyOrderComesBack(t *testing.T) {
	tt := starter(t, "shopify-orders")
	for row, left := range map[string]int{"40,60,refunded": 0, ",60,refunded": 0, "40,20,partially_refunded": 40, "0,20,partially_refunded": 80, "-10,0,paid": 100} {
		file(t, tt, "shopify-orders", "Name,Created at,Currency,Total,Outstanding Balance,Refunded Amount,Financial Status\n#1,2026-05-30T10:00:00Z,EUR,100,"+row)
		expectLeft(tt, "order", "#1", left)
	}
}

func statement(id, kind, status string, day int, details string) string {
	return fmt.Sprintf(`{"recordId":%q,"recordType":%q,"recordStatus":%q,"statementDate":"2026-01-%02d","recordDetails":{%s}}`, id, kind, status, day, details)
}

func holding(id, status string, day int, party, subject, share string) string {
	return statement(id, "relationship", status, day,
		fmt.Sprintf(`"subject":%q,"interestedParty":%q,"interests":[{"type":"shareholding","startDate":"2026-01-01","share":{%s}}]`, subject, party, share))
}

func TestAPlaceholderIsNoName(t *testing.T) {
	tt := starter(t, "bods")
	send(t, tt, "bods", statement("co", "entity", "new", 1, `"name":"Co"`), holding("r", "new", 1, "p", "co", `"exact":100`))
	tt.Facts(`{"covers":["owners"],"of":"Party/co","source":"registry"}`)
	onboard := &preceptv1.ValidateActionRequest{Action: "customer.onboard", ArgsJson: `{"customer":"co"}`}
	for day, c := range []struct {
		status, kind string
		want         preceptv1.Verdict
	}{{"new", "anonymousPerson", Review}, {"updated", "knownPerson", Allow}, {"updated", "unknownPerson", Review}} {
		send(t, tt, "bods", statement("p", "person", c.status, day+1, `"personType":"`+c.kind+`","names":[{"fullName":"A. N. Other"}]`))
		tt.Expect(onboard, c.want)
	}
	send(t, tt, "bods", statement("e", "entity", "new", 1, `"name":"Withheld","entityType":{"type":"anonymousEntity"}`))
	expectFields(t, tt, "Party/e", "name=?")
}

func TestABandsExclusiveEndIsOutsideIt(t *testing.T) {
	for _, c := range []struct {
		share, threshold string
		want             preceptv1.Verdict
	}{
		{`"exclusiveMinimum":50,"exclusiveMaximum":75`, "more_than: 50", Deny},
		{`"minimum":50,"exclusiveMaximum":75`, "more_than: 50", Review},
		{`"exclusiveMinimum":25,"exclusiveMaximum":50`, "at_least: 50", Allow},
		{`"exclusiveMinimum":25,"maximum":50`, "at_least: 50", Review},
	} {
		tt := New(t, now)
		schema, err := os.ReadFile("../../../ingest/internal/mapping/builtin/bods/schema.yaml")
		if err != nil {
			t.Fatal(err)
		}
		tt.Pack(string(schema), `{policy: listed, version: 1, permits: [customer.onboard], rules: [{id: owned, else: deny, because: It is owned.,
  require: '!args.customer.controlledBy(p, p.id == "p", {shares: "owners", pooled: true, ultimate: p.kind == "person", `+c.threshold+`})'}]}`)
		send(t, tt, "bods", statement("co", "entity", "new", 1, ""), statement("p", "person", "new", 1, ""), holding("r", "new", 1, "p", "co", c.share))
		tt.Facts(`{"covers":["owners"],"of":"Party/co","source":"registry"}`)
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "customer.onboard", ArgsJson: `{"customer":"co"}`}, c.want)
	}
}

func TestAnUpdateThatMovesARelationshipEndsTheOldEdge(t *testing.T) {
	for name, moved := range map[string][2]string{"party": {"q", "co"}, "subject": {"p", "inc"}, "both": {"q", "inc"}} {
		first, update := holding("r", "new", 2, "p", "co", `"exact":60`), holding("r", "updated", 10, moved[0], moved[1], `"exact":60`)
		back := holding("r", "updated", 20, "p", "co", `"exact":60`)
		for _, loads := range [][]string{{first, update, back}, {back, update, first}, {update, back, first}, {"[" + update + "," + back + "," + first + "]"}} {
			tt := New(t, now)
			for _, id := range []string{"p", "q", "co", "inc", "other"} {
				send(t, tt, "bods", statement(id, "entity", "new", 1, ""))
			}
			send(t, tt, "bods", append(loads, holding("s", "new", 2, "other", "co", `"exact":40`))...)
			for day, want := range map[string][2]string{"05": {"p", "co"}, "15": moved, "25": {"p", "co"}} {
				var got []string
				for _, party := range []string{"p", "q"} {
					for _, field := range fields(t, tt, "Party/"+party, "2026-01-"+day) {
						if strings.Contains(field, "Party/") {
							got = append(got, party+" "+field)
						}
					}
				}
				if at := fmt.Sprintf("=[Party/%s]?", want[1]); !slices.Equal(got, []string{want[0] + " interest_in" + at, want[0] + " owns" + at}) {
					t.Errorf("%s moves; on day %s: %q", name, day, got)
				}
			}
			expectFields(t, tt, "Party/other", "owns=[Party/co]?")
			send(t, tt, "bods", statement("s", "relationship", "updated", 30, `"subject":{"reason":"unknown"},"interestedParty":"other"`))
			expectFields(t, tt, "Party/other", "owns=[Party/unspecified-s]?")
		}
	}
}

func TestAMoveThatArrivesWithItsFirstStatementEndsTheOldEdge(t *testing.T) {
	tt := New(t, now)
	send(t, tt, "bods", statement("co", "entity", "new", 1, ""))
	for i := range 10 {
		id := fmt.Sprint("p", i)
		send(t, tt, "bods", statement(id, "person", "new", 1, ""))
		var both sync.WaitGroup
		for _, payload := range []string{holding(id, "new", 2, id, "co", ""), holding(id, "updated", 3, "next", "co", "")} {
			both.Go(func() {
				if _, err := tryEvent(t, tt, "bods", payload); err != nil {
					t.Error(err)
				}
			})
		}
		both.Wait()
		expectFields(t, tt, "Party/"+id, "owns=[]?")
	}
}

// A stripeStory is a tenant with the Stripe starter, whose charge of 100 an agent has just been allowed to refund 40 of.
type stripeStory struct {
	*Tenant
	t     *testing.T
	allow string
}

const allowedAt = 100 // seconds after lateMay

func newStripeStory(t *testing.T) stripeStory {
	s := stripeStory{Tenant: starterAt(t, "stripe-api", "2026-05-20T00:00:01Z"), t: t}
	send(t, s.Tenant, "stripe-api", chargeEvent(0, 0))
	s.waitUntil(allowedAt)
	s.allow = s.Expect(refundOfCharge(40, false), Allow).GetDecisionId()
	s.waitUntil(allowedAt + 10)
	return s
}

func (s stripeStory) waitUntil(second int) {
	s.SetClock(time.Unix(int64(lateMay+second), 0).UTC().Format(time.RFC3339))
}

func (s stripeStory) report(record string) {
	req := &preceptv1.ReportOutcomeRequest{DecisionId: s.allow, Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED, Record: record}
	if _, err := s.ReportOutcome(s.t.Context(), tenant.Admin(), req); err != nil {
		s.t.Fatal(err)
	}
}

func refundOfCharge(euros int, dryRun bool) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "refund.issue", ArgsJson: fmt.Sprintf(`{"charge":"ch_1","amount":"%d.00 EUR"}`, euros), DryRun: dryRun}
}

func chargeEvent(second, refunded int) string {
	return stripeEvent(second, paid(refunded))
}

func refundObject(second int, id string, euros int, metadata string) string {
	return fmt.Sprintf(`{"object":"refund","id":%q,"charge":"ch_1","created":%d,"currency":"eur","amount":%d,"status":"succeeded","metadata":%s}`,
		id, lateMay+second, 100*euros, metadata)
}

func refundEvent(second int, id string, euros int) string {
	return stripeEvent(second, refundObject(second, id, euros, "{}"))
}

func permutations(items []string) (all [][]string) {
	if len(items) < 2 {
		return [][]string{items}
	}
	for i, first := range items {
		for _, rest := range permutations(slices.Delete(slices.Clone(items), i, i+1)) {
			all = append(all, append([]string{first}, rest...))
		}
	}
	return all
}

func TestAnAgentsStripeRefundAddsToAnothersInEveryOrder(t *testing.T) {
	const ours = allowedAt + 1
	for _, theirs := range []int{10, 40} {
		others := []string{chargeEvent(50, theirs), chargeEvent(ours, theirs+40)}
		left := 60 - theirs
		for _, order := range permutations([]string{others[0], others[1], refundEvent(ours, "re_1", 40), "report"}) {
			s, most := newStripeStory(t), 60
			for _, step := range order {
				if step == "report" {
					s.report("re_1")
				} else {
					send(t, s.Tenant, "stripe-api", step)
				}
				if slices.Contains(others, step) {
					most = left
				}
				s.Expect(refundOfCharge(most+1, true), Deny, "#within-amount")
			}
			expectLeft(s.Tenant, "charge", "ch_1", left)
		}
	}
}

func TestAStripeRefundThatNobodyReportedComesRight(t *testing.T) {
	const late = allowedAt + 70*60
	export := func(s stripeStory, refunded int, asOf string) {
		file(s.t, s.Tenant, "stripe-payments", fmt.Sprintf("id,Created (UTC),Amount,Amount Refunded,Currency,Status,Captured,Dispute Status\n"+
			"ch_1,%s,100,%d,eur,Paid,true,", time.Unix(lateMay, 0).UTC().Format(time.DateTime), refunded), "--as-of", asOf)
	}
	events := func(all ...string) func(stripeStory) {
		return func(s stripeStory) { send(s.t, s.Tenant, "stripe-api", all...) }
	}
	ran := []string{chargeEvent(allowedAt+1, 40), refundEvent(allowedAt+1, "re_1", 40)}
	named := func(s stripeStory) string {
		return refundObject(allowedAt+1, "re_1", 40, `{"precept_decision":"`+s.allow+`"}`)
	}
	for name, c := range map[string]struct {
		then func(stripeStory)
		left int
	}{
		"not yet":            {events(append(ran, chargeEvent(late-1, 40))...), 20},
		"by a later event":   {events(append(ran, chargeEvent(late, 40))...), 60},
		"one that never ran": {events(chargeEvent(late, 0)), 100},
		"by a later export":  {func(s stripeStory) { export(s, 40, "2026-05-31T09:00:00Z") }, 60},
		"by a record, later": {func(s stripeStory) { events(ran...)(s); s.report(""); s.report("re_1") }, 60},
		"by its metadata":    {func(s stripeStory) { events(ran[0], stripeEvent(allowedAt+1, named(s)))(s) }, 60},
		"by other metadata":  {events(ran[0], stripeEvent(allowedAt+1, refundObject(allowedAt+1, "re_1", 40, `{"precept_decision":{"a":1}}`))), 20},
		"by a charge's list": {func(s stripeStory) {
			whole := charge{id: "ch_1", status: "succeeded", captured: 10000, refunded: 4000, more: `,"refunds":{"has_more":false,"data":[` + named(s) + `]}`}
			events(stripeEvent(allowedAt+1, whole.String()))(s)
		}, 60},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStripeStory(t)
			s.SetClock(now)
			c.then(s)
			expectLeft(s.Tenant, "charge", "ch_1", c.left)
		})
	}
}

// In Tokyo, an export of 2 June can be older than a refund that is made at 20:00 UTC on 1 June.
func TestABareDateOnAStripeTotalEndsNoRefundOfThatDay(t *testing.T) {
	tt := starter(t, "stripe-api")
	send(t, tt, "stripe-api", chargeEvent(0, 0))
	tt.SetClock("2026-06-01T20:00:00Z")
	tt.Expect(refundOfCharge(40, false), Allow)
	tt.SetClock("2026-06-02T01:00:00Z")
	tt.Facts(`{"node":"Charge/ch_1","props":{"refunded":"0.00 EUR"},"valid_from":"2026-01-01","as_of":"2026-06-02","source":"stripe"}`)
	expectLeft(tt, "charge", "ch_1", 60)
}

func TestManyUnreportedStripeRefundsLeaveTheRest(t *testing.T) {
	s := newStripeStory(t)
	for range 12 {
		s.Expect(refundOfCharge(1, false), Allow)
	}
	expectLeft(s.Tenant, "charge", "ch_1", 48)
	s.Expect(refundOfCharge(49, true), Deny, "already refunded 0.00 EUR of the 100.00 EUR paid, and agents have requested 52.00 EUR more")
}

func TestABuiltInMapLeavesATenantsChanges(t *testing.T) {
	tt := New(t, now)
	tt.Pack(`
sources: {stripe: {feeds: [Charge], lag: 5m}}
nodes: {Charge: {refunded: money}}
actions:
  refund.issue:
    effect: irreversible
    args: {charge: Charge, amount: money}
    changes: [{node: args.charge, add: {refunded: args.amount}}]
`, `
policy: refunds
version: 1
permits: [refund.issue]
rules: [{id: within-amount, require: args.charge.refunded + args.amount <= money("100 EUR")}]
`)
	send(t, tt, "stripe-api", chargeEvent(0, 10))
	tt.Expect(refundOfCharge(40, false), Allow)
	expectLeft(tt, "charge", "ch_1", 50)
}
