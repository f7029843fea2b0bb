package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// The carrier and the bank were last loaded a month ago.
const lastKnown = `
{"node":"Order/1","props":{"delivered_on":"2026-01-05"},"source":"carrier","valid_from":"always","as_of":"2026-07-15"}
{"node":"Dispute/9","props":{"status":"open"},"source":"bank","as_of":"2026-07-15"}
{"edge":"disputes","from":"Dispute/9","to":"Order/1","source":"bank","as_of":"2026-07-15"}
{"covers":["*"],"source":"bank","valid_from":"always","as_of":"2026-07-15"}`

func TestWhatTheLastKnownValuesDenyStaysDenied(t *testing.T) {
	const (
		early     = `args.order.delivered_on < date("2026-02-01")`
		restricts = permitAll + "---\npolicy: late\nversion: 1\nvalid_to: 2026-02-01\nrestricts: [refund]\n"
		always    = permitAll + "---\npolicy: late\nversion: 1\nrestricts: [refund]\n"
	)
	for name, policies := range map[string]string{
		"a property":       requiring("!(" + early + ")"),
		"a member":         requiring(`!args.order.disputed_in.exists(d, d.status == "open")`),
		"an empty list":    requiring(`size(args.order.placed_by.screenings) > 0`),
		"a search":         requiring(`size(find("Dispute", "status", "open")) == 0`),
		"a lookup":         requiring(`!lookup("Dispute", "9").hasValue()`),
		"a guard":          always + rule("false") + "    when: " + early + "\n",
		"a scope":          always + "scope: " + early + "\n" + rule("false"),
		"a clock":          restricts + "clock: args.order.delivered_on\n" + rule("false"),
		"a permit's scope": permitAll + "scope: '!(" + early + ")'\n",
		"an override": requiring("false") + "---\npolicy: a\nversion: 1\namends: [refund]\nscope: '!(" + early + ")'\n" +
			rule("true") + "    overrides: [p#r]\n",
	} {
		t.Run(name, func(t *testing.T) {
			tt := shop(t, policies, lastKnown)
			tt.Expect(refundAt(t, "2026-07-15T12:00:00Z"), deny)
			res := tt.Expect(refund("1.00 EUR"), deny)
			if said := fmt.Sprint(res.GetTrace().GetSuppositions()); !strings.Contains(said, "last known") {
				t.Errorf("the trace says %s", said)
			}
			if _, err := tt.ExportDecision(t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: res.GetDecisionId()}); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAStaleDenialIsExplainedByItsLastKnownValues(t *testing.T) {
	tt := shop(t, requiring(`today <= args.order.delivered_on.addDays(30)`), lastKnown)
	res, err := tt.ExplainDecision(t.Context(), tenant.Admin(), &preceptv1.ExplainDecisionRequest{DecisionId: tt.Expect(refund("1.00 EUR"), deny).GetDecisionId()})
	if err != nil || !strings.Contains(fmt.Sprint(res.GetObstacles()), "2026-02-04") {
		t.Errorf("got %v, %v", res.GetObstacles(), err)
	}
}

func TestObservingLiftsNoStaleDenialThatAFloorMayShare(t *testing.T) {
	tt := shop(t, requiring(`size(args.order.disputed_in) == 0`)+"  - {id: floor, floor: true, require: args.order.delivered_on <= today}\n", lastKnown)
	tt.Observe(true, "refund")
	tt.Expect(refund("1.00 EUR"), deny, "p#floor")
}

func TestANodeKnownOnlyFromAStaleSourceNeedsAReview(t *testing.T) {
	tt := shop(t, permitAll, lastKnown)
	tt.Pack(`{actions: {concede: {effect: irreversible, args: {dispute: Dispute}}}}`, "{policy: conceding, version: 1, permits: [concede]}")
	req := &preceptv1.ValidateActionRequest{Action: "concede", ArgsJson: `{"dispute":"9"}`}
	req.ReviewId = tt.Expect(req, review, "STALE_ENTITY", "Dispute/9", "bank").GetReviewId()
	reviewer := tt.Grant(&preceptv1.Grant{Name: "reviewer", Roles: []string{"reviewer"}})
	if _, err := tt.AnswerReview(t.Context(), reviewer, &preceptv1.AnswerReviewRequest{ReviewId: req.GetReviewId(), Approve: true}); err != nil {
		t.Fatal(err)
	}
	tt.Expect(req, allow)
	tt.Facts(`{"covers":["*"],"source":"bank"}`)
	req.ReviewId = ""
	tt.Expect(req, allow)
}

func TestASourceWithNoFreshForIsStaleAfterThirtyDaysOfSilence(t *testing.T) {
	const order = `{"node":"Order/%d","props":{"total":"100.00 EUR"},"source":"erp","valid_from":"always"%s}`
	open := func(freshFor string) *tenanttest.Tenant {
		tt := tenanttest.New(t, now)
		_, err := tt.TryPack(map[string]string{
			"schema.yaml":     strings.Replace(tenanttest.RefundSchema, `["*"]`, `["*"]`+freshFor, 1),
			"policies/p.yaml": requiring("args.amount <= args.order.total"),
			"facts/f.jsonl":   fmt.Sprintf(order, 1, `,"as_of":"2020-01-01"`),
		})
		if err != nil {
			t.Fatal(err)
		}
		tt.Expect(tenanttest.Refund(1, 10), allow) // only the pack's facts are loaded
		tt.Facts(fmt.Sprintf(order, 2, `,"as_of":"2020-08-15"`))
		return tt
	}
	open(", fresh_for: ever").Expect(tenanttest.Refund(2, 10), allow)

	tt := open("")
	exports := func(res *preceptv1.ValidateActionResponse) {
		t.Helper()
		if _, err := tt.ExportDecision(t.Context(), tenant.Admin(), &preceptv1.ExportDecisionRequest{DecisionId: res.GetDecisionId()}); err != nil {
			t.Error(err)
		}
	}
	silent := tt.Expect(tenanttest.Refund(1, 10), review, "the last word from erp is stale")
	tt.Expect(tenanttest.Refund(2, 101), deny)
	tt.Facts(fmt.Sprintf(order, 3, ""))
	tt.Facts(fmt.Sprintf(order, 4, `,"as_of":"2021-01-01"`))
	exports(silent)
	exports(tt.Expect(tenanttest.Refund(2, 10), allow))
	tenanttest.Open(t, tt.Store, "2026-09-14T11:59:59Z").Expect(tenanttest.Refund(2, 10), allow)
	later := tenanttest.Open(t, tt.Store, "2026-09-14T12:00:00Z")
	later.Expect(tenanttest.Refund(3, 10), review, "stale")
	later.Replays(silent.GetDecisionId())
	if res, err := later.GetOverview(t.Context(), tenant.Admin(), &preceptv1.GetOverviewRequest{}); err != nil || !res.GetSources()[0].GetStale() {
		t.Errorf("the overview has %v, %v", res.GetSources(), err)
	}
}
