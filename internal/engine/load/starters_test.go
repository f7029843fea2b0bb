package load_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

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

func TestAStripeRefundCountsWithoutItsChargesEvent(t *testing.T) {
	paid := func(refunded int) string {
		return charge{id: "ch_1", status: "succeeded", captured: 10000, refunded: 100 * refunded}.String()
	}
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
		"one that then failed": {[]string{stripeEvent(0, paid(0)), refund(5, "a", "pending", 70), refund(9, "a", "failed", 70)}, 100},
	} {
		t.Run(name, func(t *testing.T) {
			tt := starter(t, "stripe-api")
			send(t, tt, "stripe-api", c.events...)
			expectLeft(tt, "charge", "ch_1", c.left)
		})
	}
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
