package backtest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func draft(policies string) *preceptv1.BacktestRequest {
	return &preceptv1.BacktestRequest{Files: []*preceptv1.File{{Name: "policies/draft.yaml", Text: policies}}}
}

func backtest(t *testing.T, tt *Tenant, req *preceptv1.BacktestRequest) *preceptv1.FlipReport {
	t.Helper()
	res, err := tt.Backtest(t.Context(), tenant.Admin(), req)
	if err != nil {
		t.Fatal(err)
	}
	return res.GetReport()
}

// summary returns a report's groups as text.
func summary(r *preceptv1.FlipReport) string {
	text := fmt.Sprintf("%d of %d", r.GetFlipped(), r.GetDecided())
	for _, g := range r.GetGroups() {
		text += fmt.Sprintf("; %s %s>%s %d", g.GetRule(), g.GetWas(), g.GetWouldBe(), g.GetCount())
		for _, s := range g.GetAtStake() {
			text += " " + s.GetArgument() + "=" + s.GetAmount()
		}
	}
	return strings.ReplaceAll(text, "VERDICT_", "")
}

func expectSummary(t *testing.T, r *preceptv1.FlipReport, want string) {
	t.Helper()
	if got := summary(r); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAShorterWindowFlipsJustWhatAPlainCalculationSays(t *testing.T) {
	const orders, requests = 150, 600
	random, start := rand.New(rand.NewPCG(6, 3)), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	dayOf := func(n int) string { return start.AddDate(0, 0, n).Format(time.DateOnly) }
	tt := New(t, dayOf(0))
	tt.Pack(ReturnsSchema, Returns(1, "2020-01-01", 30))
	deliveries, refunded, lines := make([]int, orders), make([]int, orders), []string{CoverAll}
	for i := range deliveries {
		deliveries[i] = random.IntN(40) - 20
		lines = append(lines, Delivered(i, dayOf(deliveries[i])))
	}
	tt.Facts(lines...)

	var want []string
	stake := 0
	for today := range 30 {
		tt.SetClock(dayOf(today))
		corrected := random.IntN(orders) // earlier decisions knew the old date
		deliveries[corrected] -= 9
		tt.Facts(Delivered(corrected, dayOf(deliveries[corrected])))
		batch, flips := &preceptv1.ValidateActionsRequest{}, map[int]bool{}
		for i := range requests / 30 {
			order, euros := random.IntN(orders), 1+random.IntN(60)
			batch.Requests = append(batch.Requests, Refund(order, euros))
			if age := today - deliveries[order]; age <= 30 && refunded[order]+euros <= 100 {
				refunded[order] += euros
				if age > 14 {
					flips[i], stake = true, stake+euros
				}
			}
		}
		res, err := tt.ValidateActions(t.Context(), tenant.Admin(), batch)
		if err != nil {
			t.Fatal(err)
		}
		for i, r := range res.GetResults() {
			if flips[i] {
				want = append(want, r.GetResponse().GetDecisionId())
			}
		}
	}
	if len(want) < 50 {
		t.Fatalf("only %d should flip", len(want))
	}

	for name, req := range map[string]*preceptv1.BacktestRequest{
		"a new version": draft(Returns(2, "2027-01-01", 14)), "an edit in place": draft(Returns(1, "2020-01-01", 14)),
	} {
		var got []string
		for req.PageSize = 40; len(got) == 0 || req.GetPageToken() != ""; {
			r := backtest(t, tt, req)
			if len(got) == 0 {
				expectSummary(t, r, fmt.Sprintf("%d of %d; returns#window ALLOW>DENY %[1]d amount=%[3]d.00 EUR", len(want), requests, stake))
			}
			for _, f := range r.GetFlips() {
				got = append(got, f.GetDecision().GetDecisionId())
			}
			req.PageToken = r.GetNextPageToken()
			if len(got) == 0 || !strings.Contains(r.GetMethod(), "history as it really was") {
				t.Fatalf("%s: %v", name, r)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	dated := draft(Returns(2, "2027-01-01", 14))
	dated.KeepDates = true
	expectSummary(t, backtest(t, tt, dated), "0 of 600")
}

func TestAFlipDoesNotChangeWhatLaterDecisionsCount(t *testing.T) {
	tt := New(t, "2026-03-20")
	tt.Pack(ReturnsSchema, Returns(1, "always", 14))
	tt.Facts(CoverAll, Delivered(1, "2026-03-01"))
	tt.Expect(Refund(1, 80), Deny)
	tt.Expect(Refund(1, 80), Deny)
	expectSummary(t, backtest(t, tt, draft(Returns(2, "always", 30))), "2 of 2; returns#window DENY>ALLOW 2 amount=160.00 EUR")
}

func TestAnEditHasNoSayBeforeItsOriginalWasLoaded(t *testing.T) {
	tt := New(t, "2026-03-20")
	tt.Pack(ReturnsSchema, Returns(1, "always", 30))
	tt.Facts(CoverAll, Delivered(1, "2026-03-01"), Delivered(2, "2026-03-10"))
	tt.Expect(Refund(1, 10), Allow)
	tt.Pack(ReturnsSchema, Returns(2, "2026-01-01", 14))
	tt.Expect(Refund(2, 20), Allow)
	expectSummary(t, backtest(t, tt, draft(Returns(2, "2026-01-01", 13))), "0 of 2")
	expectSummary(t, backtest(t, tt, draft(Returns(2, "2026-01-01", 7))), "1 of 2; returns#window ALLOW>DENY 1 amount=20.00 EUR")
	backdated := &preceptv1.BacktestRequest{Versions: []string{"returns@2"}, KeepDates: true}
	expectSummary(t, backtest(t, tt, backdated), "1 of 2; returns#window ALLOW>DENY 1 amount=10.00 EUR")
}

// The log is several steps long, so the windows slide, and outcomes arrive after the decisions that they release.
func TestADraftThatMeansTheSameFlipsNothing(t *testing.T) {
	policy := func(version int) string {
		return fmt.Sprintf(`{policy: pace, version: %d, valid_from: always, permits: [refund], rules: [
  {id: spend, require: 'prior(agent, "refund", duration("1h")).sum(d, d.args.amount) + args.amount <= money("500.00 EUR")'},
  {id: tries, require: 'attempts(args.order, "refund", duration("3h")).size() < 18', else: review}]}`, version)
	}
	random, tt := rand.New(rand.NewPCG(1, 1)), New(t, "2026-03-01")
	tt.Pack(ReturnsSchema, policy(1))
	tt.Facts(Delivered(0, "2026-03-01"), Delivered(1, "2026-03-01"), Delivered(2, "2026-03-01"), Delivered(3, "2026-03-01"))
	verdicts := map[preceptv1.Verdict]int{}
	for step := range 100 {
		tt.SetClock(time.Date(2026, 3, 1, 0, 25*step, 0, 0, time.UTC).Format(time.RFC3339))
		batch := &preceptv1.ValidateActionsRequest{}
		for range 10 {
			batch.Requests = append(batch.Requests, Refund(random.IntN(4), 1+random.IntN(99)))
		}
		res, err := tt.ValidateActions(t.Context(), tenant.Admin(), batch)
		for _, r := range res.GetResults() {
			verdicts[r.GetResponse().GetVerdict()]++
			if err == nil && r.GetResponse().GetVerdict() == Allow && random.IntN(3) == 0 {
				_, err = tt.ReportOutcome(t.Context(), tenant.Admin(), &preceptv1.ReportOutcomeRequest{
					DecisionId: r.GetResponse().GetDecisionId(), Status: preceptv1.OutcomeStatus_OUTCOME_STATUS_FAILED,
				})
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if min(verdicts[Allow], verdicts[Deny], verdicts[Review]) < 50 {
		t.Fatalf("the verdicts are %v", verdicts)
	}
	req := draft(policy(2))
	expectSummary(t, backtest(t, tt, req), "0 of 1000")
	req.Selection = &preceptv1.Selection{Since: Time(t, "2026-03-01T20:50:00Z")}
	expectSummary(t, backtest(t, tt, req), "0 of 500")
	expectSummary(t, lookBack(t, tt), fmt.Sprintf("0 of %d", verdicts[Allow]))
	for _, d := range ListAll(t, tt, &preceptv1.ListDecisionsRequest{Until: Time(t, "2026-03-01T01:00:00Z")}) { // far from the head
		if e := explain(t, tt, &preceptv1.ValidateActionResponse{DecisionId: d.GetDecisionId()}); e.GetInHindsight().GetVerdict() != d.GetVerdict() {
			t.Errorf("%v is explained as %v", d, e)
		}
	}
}

func TestAnApprovalStandsForTheRuleThatItWasGivenOn(t *testing.T) {
	policy := func(version int, more string) string {
		return fmt.Sprintf(`{policy: p, version: %d, valid_from: always, permits: [refund], rules: [
  {id: large, require: 'args.amount < money("50.00 EUR")', else: review}%s]}`, version, more)
	}
	tt := New(t, "2026-03-01")
	tt.Pack(ReturnsSchema, policy(1, ""))
	tt.Facts(Delivered(1, "2026-03-01"))
	req := Refund(1, 60)
	req.ReviewId = tt.Expect(req, Review).GetReviewId()
	reviewer := tt.Grant(&preceptv1.Grant{Name: "desk", Roles: []string{"reviewer"}})
	if _, err := tt.AnswerReview(t.Context(), reviewer, &preceptv1.AnswerReviewRequest{ReviewId: req.GetReviewId(), Approve: true}); err != nil {
		t.Fatal(err)
	}
	tt.Expect(req, Allow)
	expectSummary(t, backtest(t, tt, draft(policy(2, ""))), "0 of 2")
	expectSummary(t, backtest(t, tt, draft(policy(2, `, {id: new, require: "false", else: review}`))), "1 of 2; p#new ALLOW>REVIEW 1 amount=60.00 EUR")
}

func TestADraftMayNeedALaterSchema(t *testing.T) {
	tt := New(t, "2026-03-01")
	tt.Pack(ReturnsSchema, Returns(1, "always", 30))
	tt.Facts(CoverAll, Delivered(1, "2026-03-01"))
	tt.Expect(Refund(1, 10), Allow)
	withHolds := strings.Replace(ReturnsSchema, "total: money", "total: money\n    held: {type: bool, optional: true}", 1)
	req := draft(`{policy: holds, version: 1, restricts: [refund], rules: [{id: none, require: "!has(args.order.held)"}]}`)
	if _, err := tt.Backtest(t.Context(), tenant.Admin(), req); tenant.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "draft.yaml:1:") {
		t.Errorf("a field that the schema lacks gave %v", err)
	}
	const unknownThen = "1 of 1; holds#none ALLOW>REVIEW 1 amount=10.00 EUR"
	req.Files = append(req.Files, &preceptv1.File{Name: "schema.yaml", Text: withHolds})
	expectSummary(t, backtest(t, tt, req), unknownThen)

	// An argument that has become required since is not held against earlier requests.
	tt.Pack(strings.Replace(withHolds, "amount: money}", "amount: money, why: string}", 1), Returns(1, "always", 30))
	req.Files = req.GetFiles()[:1]
	expectSummary(t, backtest(t, tt, req), unknownThen)
	expectSummary(t, lookBack(t, tt), "0 of 1")
}

func TestABacktestPicksItsDecisionsAndHidesPersonalValuesFromAnAuthor(t *testing.T) {
	tt := New(t, "2026-03-20")
	tt.Pack(ReturnsSchema, Returns(1, "always", 30))
	tt.Facts(CoverAll, Delivered(1, "2026-03-01"), Delivered(2, "2026-03-01"))
	dry := Refund(1, 5)
	dry.DryRun = true
	for _, req := range []*preceptv1.ValidateActionRequest{Refund(1, 10), Refund(2, 20), dry} {
		tt.Expect(req, Allow)
	}
	tt.Pack(ReturnsSchema, Returns(2, "2027-01-01", 14))
	req := &preceptv1.BacktestRequest{Versions: []string{"returns@2"}, Selection: &preceptv1.Selection{Node: "Order/1"}}
	if r := backtest(t, tt, req); r.GetDryRuns() != 1 || r.GetFlips()[0].GetReasons()[0].GetMessage() != "It is too late for Buyer 1." {
		t.Error(r)
	}
	req.Selection.DryRuns = true
	expectSummary(t, backtest(t, tt, req), "2 of 2; returns#window ALLOW>DENY 2 amount=10.00 EUR")

	res, err := tt.Backtest(t.Context(), tt.Grant(&preceptv1.Grant{Name: "writer", Roles: []string{"author"}}), req)
	if text := res.String(); err != nil || strings.Contains(text, "Buyer") || !strings.Contains(text, "too late for (personal)") {
		t.Errorf("an author got %s, %v", text, err)
	}
	for want, bad := range map[string]*preceptv1.BacktestRequest{
		"set one of":          {},
		"changes nothing":     draft(Returns(2, "2027-01-01", 14)),
		"has no version 3":    {Versions: []string{"returns@3"}},
		`mean "returns"`:      {Versions: []string{"retruns"}},
		`no action "refnud"`:  {Versions: []string{"returns"}, Selection: &preceptv1.Selection{Action: "refnud"}},
		`about "Order/99"`:    {Versions: []string{"returns"}, Selection: &preceptv1.Selection{Node: "Order/99"}},
		"page_token":          {Versions: []string{"returns"}, PageToken: "1-999"},
		"until is before":     {Versions: []string{"returns"}, Selection: &preceptv1.Selection{Since: Time(t, "2026-02-01"), Until: Time(t, "2026-01-01")}},
		"is not a policy and": {Versions: []string{"returns@x"}},
	} {
		if _, err := tt.Backtest(t.Context(), tenant.Admin(), bad); tenant.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestADraftsSchemaCannotShowAnAuthorAPersonalArgument(t *testing.T) {
	const schema = `{records: {%s: {fee: {type: money, personal: %t}}}, actions: {act: {effect: read, args: {payee: %[1]s}}}}`
	tt := New(t, "2026-03-01")
	tt.Pack(fmt.Sprintf(schema, "Private", true), `{policy: p, version: 1, permits: [act]}`)
	tt.Expect(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"payee":{"fee":"77.77 EUR"}}`}, Allow)
	req := draft(`{policy: q, version: 1, restricts: [act], rules: [{id: r, require: "false", because: "${args.payee.fee}"}]}`)
	req.Files = append(req.Files, &preceptv1.File{Name: "schema.yaml", Text: fmt.Sprintf(schema, "Open", false)})
	res, err := tt.Backtest(t.Context(), tt.Grant(&preceptv1.Grant{Name: "writer", Roles: []string{"author"}}), req)
	if err != nil || res.GetReport().GetFlipped() != 1 || strings.Contains(res.String(), "77.77") {
		t.Errorf("got %v, %v", res, err)
	}
}

// Each would flip to ALLOW, and an erased value must not pass that off as no flip, or as one to REVIEW.
func TestWhatAnErasureLeavesInDoubtIsNotJudged(t *testing.T) {
	const schema = `
sources: {erp: {feeds: ["*"]}}
nodes: {Person: {name: {type: string, personal: true}}, Shop: {}}
edges: {owner: {from: Shop, to: Person, props: {share: {type: int, personal: true}}}}
actions:
  pay: {effect: read, args: {shop: Shop, n: int}}
  tip: {effect: irreversible, args: {shop: Shop, to: Person, n: {type: int, personal: true}}}`
	for _, personal := range []string{`args.shop.owner.all(p, p.name != "")`, `args.shop.edges("owner").all(e, e.share > 0)`, `prior(args.shop, "tip").sum(d, d.args.n) < 9`} {
		policy := func(version, most int) string {
			return fmt.Sprintf(`{policy: p, version: %d, valid_from: always, permits: [pay, tip], rules: [{id: personal, require: '%s'},
  {id: large, require: args.n < %d, else: review}, {id: huge, require: args.n < 2 * %[3]d}]}`, version, personal, most)
		}
		tt := New(t, "2026-03-01")
		tt.Pack(schema, policy(1, 10))
		tt.Facts(CoverAll, `{"node":"Person/1","props":{"name":"Alice"},"source":"erp"}`, `{"node":"Shop/1","source":"erp"}`,
			`{"edge":"owner","from":"Shop/1","to":"Person/1","props":{"share":5},"source":"erp"}`)
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "tip", ArgsJson: `{"shop":"1","to":"1","n":1}`}, Allow)
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"shop":"1","n":15}`}, Review)
		tt.Expect(&preceptv1.ValidateActionRequest{Action: "pay", ArgsJson: `{"shop":"1","n":25}`}, Deny)
		req := draft(policy(2, 100))
		req.Selection = &preceptv1.Selection{Action: "pay"}
		expectSummary(t, backtest(t, tt, req), "2 of 2; p#huge DENY>ALLOW 1; p#large REVIEW>ALLOW 1")
		if _, err := tt.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Node: "Person/1"}); err != nil {
			t.Fatal(err)
		}
		if r := backtest(t, tt, req); r.GetErased() != 2 {
			t.Errorf("%s: got %s, and %d not judged", personal, summary(r), r.GetErased())
		}
	}
}

func TestADraftThatLinksDecisionsAnewCountsTheEarlierOnes(t *testing.T) {
	const schema = `{sources: {erp: {feeds: ["*"]}}, nodes: {Order: {}, Shop: {}}, edges: {sold_by: {from: Order, to: Shop, one: true}},
  actions: {refund: {effect: irreversible, args: {order: Order, amount: money}%s}}}`
	tt := New(t, "2026-03-01")
	tt.Pack(fmt.Sprintf(schema, ""), `{policy: p, version: 1, permits: [refund]}`)
	tt.Facts(`{"node":"Order/1","source":"erp"}`, `{"node":"Shop/1","source":"erp"}`, `{"edge":"sold_by","from":"Order/1","to":"Shop/1","source":"erp"}`)
	tt.Expect(Refund(1, 10), Allow)
	tt.Expect(Refund(1, 10), Allow)
	req := draft(`{policy: once, version: 1, restricts: [refund], rules: [{id: r, require: 'prior(args.order.sold_by, "refund").size() == 0'}]}`)
	req.Files = append(req.Files, &preceptv1.File{Name: "schema.yaml", Text: fmt.Sprintf(schema, ", about: [args.order.sold_by]")})
	expectSummary(t, backtest(t, tt, req), "1 of 2; once#r ALLOW>DENY 1 amount=10.00 EUR")
}

func TestAProposalIsBacktestedBeforeItGoverns(t *testing.T) {
	tt := New(t, "2026-03-20")
	tt.Pack(ReturnsSchema, Returns(1, "always", 30))
	tt.Facts(CoverAll, Delivered(1, "2026-03-01"))
	tt.Expect(Refund(1, 10), Allow)
	if _, err := tt.SetPolicyApproval(t.Context(), tenant.Admin(), &preceptv1.SetPolicyApprovalRequest{Required: true}); err != nil {
		t.Fatal(err)
	}
	id := tt.Pack(ReturnsSchema, Returns(2, "always", 14)).GetProposalId()
	tt.Expect(Refund(1, 5), Allow)
	expectSummary(t, backtest(t, tt, &preceptv1.BacktestRequest{ProposalId: id}), "2 of 2; returns#window ALLOW>DENY 2 amount=15.00 EUR")
}

func TestTheFlipOfAnObservedDecisionKeepsItsObligations(t *testing.T) {
	tt := New(t, "2026-06-01")
	tt.Pack(RefundSchema, `{policy: refunds, version: 1, permits: [refund], rules: [
		{id: tell, obligations: {notify: '"finance"'}}, {id: never, require: "false"}]}`)
	tt.Facts(CoverAll, Order(1))
	tt.Observe(true, "refund")
	tt.Expect(Refund(1, 10), Allow)
	flips := backtest(t, tt, draft(`{policy: refunds, version: 2, valid_from: always, permits: [refund]}`)).GetFlips()
	if len(flips) != 1 || flips[0].GetDecision().GetVerdict() != Deny || len(flips[0].GetDecision().GetObligations()) != 1 {
		t.Errorf("the flips are %v", flips)
	}
}
