package backtest_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func explain(t *testing.T, tt *Tenant, res *preceptv1.ValidateActionResponse) *preceptv1.ExplainDecisionResponse {
	t.Helper()
	explained, err := tt.ExplainDecision(t.Context(), tenant.Admin(), &preceptv1.ExplainDecisionRequest{DecisionId: res.GetDecisionId()})
	if err != nil {
		t.Fatal(err)
	}
	return explained
}

func values(operands []*preceptv1.Operand) string {
	var texts []string
	for _, o := range operands {
		texts = append(texts, map[bool]string{true: "?"}[o.GetUnknown()]+o.GetValue()+values(o.GetTerms()))
	}
	if texts == nil {
		return ""
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

func obstacles(res *preceptv1.ExplainDecisionResponse) string {
	var texts []string
	for _, o := range res.GetObstacles() {
		for _, c := range o.GetComparisons() {
			texts = append(texts, c.GetResult()+" "+c.GetText()+values(c.GetOperands()))
		}
		for _, m := range o.GetMissing() {
			texts = append(texts, fmt.Sprint("missing ", m.GetNode(), ".", m.GetField(), m.GetSources()))
		}
	}
	return strings.Join(texts, "; ")
}

func TestTheTestsThatStoodAgainstARequestAreShownWithTheirValues(t *testing.T) {
	const schema = `{sources: {erp: {feeds: ["*"]}}, nodes: {Order: {n: int, lacking: int, tags: "list<string>"}},
  actions: {act: {effect: read, args: {order: Order, n: int}}}}`
	for policy, want := range map[string]string{
		`rules: [{id: r, require: "args.n <= args.order.n"}]`:                                "false args.n <= args.order.n(7, 5)",
		`let: {sum: args.order.n + args.n - 1}, rules: [{id: r, require: "sum < 10"}]`:       "false sum < 10(11(5, 7, 1), 10)",
		`rules: [{id: r, require: "args.n > 0 && (args.n == 1 || args.n in [2, 3])"}]`:       "false args.n == 1(7, 1); false args.n in [2, 3](7, [2, 3])",
		`let: {big: args.n > 6}, rules: [{id: r, require: "!big"}]`:                          "true args.n > 6(7, 6)",
		`rules: [{id: r, require: "args.n < 0 ? true : args.n < 2"}]`:                        "false args.n < 2(7, 2)",
		`rules: [{id: r, require: "args.n < 0 ? args.n < 2 : false"}]`:                       "false args.n < 0(7, 0)",
		`rules: [{id: r, require: "lists.range(5000).all(i, i != 4000 + args.n)"}]`:          "false i != 4000 + args.n(4007, 4007(4000, 7))",
		`rules: [{id: r, require: "args.order.tags.exists(t, t == 'x')"}]`:                   `false args.order.tags.exists(t, t == "x")([])`,
		`rules: [{id: r, when: "args.n > 6", require: "false"}]`:                             "true args.n > 6(7, 6)",
		`rules: [{id: r, require: "args.n < args.order.lacking"}]`:                           "unknown args.n < args.order.lacking(7, ?); missing Order/1.lacking[erp]",
		`rules: [{id: r, when: "args.order.lacking > 0", require: "args.n < 2"}]`:            "false args.n < 2(7, 2); unknown args.order.lacking > 0(?); missing Order/1.lacking[erp]",
		`scope: args.order.n == 6`:                                                           "false args.order.n == 6(5, 6)",
		`scope: args.order.lacking == 6`:                                                     "unknown args.order.lacking == 6(?); missing Order/1.lacking[erp]",
		`rules: [{id: r, require: "cel.bind(twice, 2 * args.n, twice < args.order.n * 2)"}]`: "false twice < args.order.n * 2(14, 10)",
	} {
		tt := New(t, "2026-06-01")
		tt.Pack(schema, `{policy: p, version: 1, permits: [act], `+policy+`}`)
		tt.Facts(`{"node":"Order/1","props":{"n":5,"tags":[]},"valid_from":"always","source":"erp"}`)
		res := tt.Ask(&preceptv1.ValidateActionRequest{Action: "act", ArgsJson: `{"order":"1","n":7}`})
		tt.Facts(`{"node":"Order/1","props":{"n":50,"lacking":50},"valid_from":"always","source":"erp"}`) // which it did not know
		if got := obstacles(explain(t, tt, res)); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", policy, got, want)
		}
	}
}

func TestADecisionIsPutInASentenceAndDecidedForToday(t *testing.T) {
	tt := New(t, "2026-06-01").Refunds(1, 2, 3)
	first, second, third := tt.Expect(Refund(1, 60), Allow), tt.Expect(Refund(2, 60), Allow), tt.Expect(Refund(3, 60), Allow)
	over, unknown := tt.Expect(Refund(1, 60), Deny), tt.Expect(Refund(9, 60), Deny)
	tt.SetClock("2026-06-02")
	tt.Facts(HeldFrom("2", "2026-05-01"), HeldFrom("3", "2026-06-02"), Order(9))
	for res, want := range map[*preceptv1.ValidateActionResponse]string{
		first:   "ALLOW ALLOW admin’s refund of 60.00 EUR on Order/1 was allowed: refunds v1 permitted it, and 2 rules held.",
		second:  "DENY DENY admin’s refund of 60.00 EUR on Order/2 was allowed",
		third:   "ALLOW DENY ",
		over:    "DENY DENY admin’s refund of 60.00 EUR on Order/1 was denied: Refunds to Buyer 1 would pass 100.00 EUR.",
		unknown: "ALLOW ALLOW admin’s refund of 60.00 EUR on Order/9 was denied: Order/9 is not in the graph at this time.",
	} {
		e := explain(t, tt, res)
		if got := strings.ReplaceAll(fmt.Sprint(e.GetInHindsight().GetVerdict(), e.GetToday().GetVerdict(), " ", e.GetSentence()), "VERDICT_", ""); !strings.HasPrefix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	tt.Facts(`{"node":"Order/4","source":"erp"}`)
	const doubt = "held for review: Order/4.total is unknown, since no source has asserted it for that time."
	if got := explain(t, tt, tt.Expect(Refund(4, 1), Review)).GetSentence(); !strings.HasSuffix(got, doubt) {
		t.Error(got)
	}
	if got := obstacles(explain(t, tt, unknown)); got != "missing Order/9.[erp]" {
		t.Error(got)
	}
}

func TestPrecedentsSayHowTheirReviewsEnded(t *testing.T) {
	tt := New(t, "2026-06-01")
	tt.Pack(RefundSchema, `{policy: p, version: 1, permits: [refund], rules: [{id: large, require: 'args.amount < money("50.00 EUR")', else: review}]}`)
	tt.Facts(Order(1))
	reviewer := tt.Grant(&preceptv1.Grant{Name: "desk", Roles: []string{"reviewer"}})
	allowed := tt.Expect(Refund(1, 1), Allow)
	var asked []*preceptv1.ValidateActionResponse
	for i := range 9 {
		asked = append(asked, tt.Expect(Refund(1, 50+i), Review))
		if i < 2 || i == 8 {
			answer := &preceptv1.AnswerReviewRequest{ReviewId: asked[i].GetReviewId(), Approve: i == 0, Reject: i != 0, Note: fmt.Sprint("note ", i)}
			if _, err := tt.AnswerReview(t.Context(), reviewer, answer); err != nil {
				t.Fatal(err)
			}
		}
	}
	var got string
	for _, p := range explain(t, tt, asked[7]).GetObstacles()[0].GetPrecedents() {
		got += fmt.Sprint(p.GetDecision().GetArgsJson()[23:25], " ", strings.TrimPrefix(p.GetStatus().String(), "REVIEW_STATUS_"), len(p.GetAnswers()), ", ")
	}
	if want := "51 REJECTED1, 50 APPROVED1, 56 OPEN0, 55 OPEN0, 54 OPEN0, "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := tt.ExplainDecision(t.Context(), reviewer, &preceptv1.ExplainDecisionRequest{DecisionId: allowed.GetDecisionId()}); tenant.Code(err) != codes.NotFound {
		t.Errorf("a reviewer, of a decision that opened no case, got %v", err)
	}
}
