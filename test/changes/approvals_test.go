package changes

import (
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestObligationsAndApproversAreThoseOfEveryReading(t *testing.T) {
	b := newBank(t)
	b.allowed("withdraw", `"n":40`)
	b.rules(`{id: low, when: a.balance < 80, obligations: {warn: "true"}}`, `{id: high, when: a.balance > 80, obligations: {offer: "true"}}`)
	if res := b.expect(request("check", ""), allow); len(res.GetObligations()) != 2 {
		t.Errorf("got %v", res.GetObligations())
	}
	b.rules(`{id: low, require: a.balance > 80, else: review, approvers: risk}`, `{id: high, require: a.balance < 80, else: review, approvers: sales}`)
	b.expect(request("check", ""), review, "#low", "#high")
}

func TestTheFirstAllowVoidsTheSecondApproval(t *testing.T) {
	b := newBank(t)
	b.load(schema, policies+`---
{policy: limit, version: 1, restricts: [refund], rules: [{id: large, else: review,
  require: 'args.account.?refunded.orValue(money("0 EUR")) + args.amount <= money("300 EUR")'}]}`)
	earlier := b.allowed("refund", `"amount":"1.00 EUR"`)
	first, second := request("refund", `"amount":"400.00 EUR"`), request("refund", `"amount":"400.00 EUR"`)
	first.ReviewId, second.ReviewId = b.expect(first, review).GetReviewId(), b.expect(second, review).GetReviewId()
	b.approve(first.GetReviewId())
	b.approve(second.GetReviewId())
	b.report(earlier, succeeded, "") // which is no news to a reviewer
	b.expect(first, allow)
	b.expect(second, review, "APPROVAL_VOID")
}

// approved returns a request with the approval of its REVIEW.
func (b *bank) approved(action, args string) *preceptv1.ValidateActionRequest {
	b.t.Helper()
	req := request(action, args)
	req.ReviewId = b.expect(req, review).GetReviewId()
	b.approve(req.GetReviewId())
	return req
}

func TestTheFirstAllowVoidsTheSecondApprovalOfAnUnknownRule(t *testing.T) {
	b := newBank(t)
	b.load(schema, policies+`---
{policy: limit, version: 1, restricts: [deposit], rules: [{id: cap,
  require: 'args.account.refunded.amount > 0 ? args.account.balance + args.n <= 200 : args.account.balance + args.n <= 500'}]}`)
	first, second := b.approved("deposit", `"n":400`), b.approved("deposit", `"n":400`)
	b.expect(first, allow)
	b.expect(second, review, "APPROVAL_VOID")
}

func TestAnUndoingVoidsAnApproval(t *testing.T) {
	b := newBank(t)
	id := b.did("deposit", `"n":1000`)
	b.says("core", account(`"balance":1100`))
	b.rules(`{id: r, require: a.balance >= 5000, else: review}`)
	req := b.approved("check", "") // on a balance of 1100 or 2100
	b.report(id, undone, "")
	b.expect(req, review, "APPROVAL_VOID") // it is now 100 or 1100
}

func TestAnApprovalIsBoundToWhatEachReadingRead(t *testing.T) {
	b := newBank(t)
	b.allowed("mark", `"status":"frozen"`)
	b.rules(`{id: r, require: 'a.status.size() == 6 ? false : a.balance >= 200', else: review}`)
	req := b.approved("check", "")
	b.did("withdraw", `"n":100`)
	b.expect(req, review, "APPROVAL_VOID")
}

func TestARejectionStandsWhileASumIsInDoubt(t *testing.T) {
	b := newBank(t)
	b.allowed("post", `"n":40`)
	b.rules(`{id: r, require: '` + total + ` < 30', else: review}`)
	id := b.expect(request("check", ""), review).GetReviewId()
	_, err := b.AnswerReview(t.Context(), tenanttest.SecondAdmin(), &preceptv1.AnswerReviewRequest{ReviewId: id, Reject: true})
	b.must(err)
	b.expect(request("check", ""), deny)
}

func TestAnAmountThatCannotBeAddedMakesNoDenialMilder(t *testing.T) {
	b := newBank(t)
	b.did("withdraw", `"n":100`)
	b.expect(request("withdraw", `"n":50`), deny)
	b.allowed("deposit", `"n":9223372036854775807`)
	b.allowed("deposit", `"n":1`)
	b.expect(request("withdraw", `"n":50`), deny)

	const capped = `a.?refunded.orValue(money("0 EUR")) <= money("50 EUR")`
	b.did("refund", `"amount":"100.00 EUR"`)
	b.rule(capped, deny)
	b.allowed("refund", `"amount":"1.00 USD"`)
	b.rule(capped, deny)
}

func TestMorePendingRowsMakeNoDenialApprovable(t *testing.T) {
	const net = "a.entries.sum(e, e.amount > 50 ? e.amount : -e.amount) <= 90" // the small ones are credits
	b := newBank(t)
	b.allowed("post", `"n":100`)
	b.rule(net, deny)
	for range 6 {
		b.allowed("post", `"n":10`)
	}
	req := request("check", "")
	req.ReviewId = b.Ask(req).GetReviewId()
	if _, err := b.AnswerReview(t.Context(), tenanttest.SecondAdmin(), &preceptv1.AnswerReviewRequest{ReviewId: req.GetReviewId(), Approve: true}); err == nil {
		t.Errorf("it was approved, and then got %v", b.Ask(req).GetVerdict())
	}
}
