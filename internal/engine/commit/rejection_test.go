package commit_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// largeRefunds returns a fixture at which refunds above a tenth of an order need a reviewer, and that reviewer.
func largeRefunds(t *testing.T) (*fixture, *tenant.Caller) {
	d := refundFixture(t)
	d.Pack(tenanttest.RefundSchema+"principal: Order\n", tenanttest.RefundPolicy+`---
{policy: large, version: 1, restricts: [refund], rules: [{id: r, require: args.amount * 10 <= args.order.total, else: review}]}`)
	return d, d.Grant(&preceptv1.Grant{Name: "reviewer", Roles: []string{"reviewer"}})
}

func (d *fixture) vote(by *tenant.Caller, res *response, req *preceptv1.AnswerReviewRequest) *preceptv1.Review {
	d.t.Helper()
	req.ReviewId = res.GetReviewId()
	answered, err := d.AnswerReview(d.t.Context(), by, req)
	d.expectError(err, codes.OK, "")
	return answered.GetReview()
}

func TestARejectedRequestStaysRejectedWhileItsFactsAreTheSame(t *testing.T) {
	d, reviewer := largeRefunds(t)
	first := d.ask(d.bot, keyed(tenanttest.Refund(1, 50), "k"), review)
	d.vote(reviewer, first, &preceptv1.AnswerReviewRequest{Reject: true})

	task, _ := d.task(d.bot, &taskRequest{Actions: []string{"refund"}, Principal: "Order/2"})
	d.ask(task, tenanttest.Refund(1, 50), review) // for another principal
	d.ask(d.bot, tenanttest.Refund(1, 49), review)
	d.ask(d.bot, tenanttest.Refund(1, 1), allow)
	d.Facts(tenanttest.Order(1), tenanttest.Hold(2))
	d.Observe(true, "refund")
	for _, d := range []*fixture{d, d.reopened(noon)} {
		d.ask(d.bot, tenanttest.Refund(1, 50), deny, "REJECTED", first.GetReviewId())
		d.ask(d.bot, keyed(tenanttest.Refund(1, 50), "k"), deny, "REJECTED")
		d.ask(d.bot, &request{Action: "refund", ArgsJson: `{"amount":"50 EUR","order":"Order/1"}`}, deny, "REJECTED")
		d.Observe(false, "refund")
	}
	d.ask(d.Agent("other", "*"), tenanttest.Refund(1, 50), deny, "REJECTED")

	d.Pack(`sources: {erp: {feeds: ["*"], fresh_for: 1h}}`, "{policy: notes, version: 1, permits: [note]}")
	d.SetClock("2026-06-01T14:00:00Z")
	d.ask(d.bot, tenanttest.Refund(1, 50), deny, "REJECTED") // going stale changes no fact
	d.Facts(tenanttest.CoverAll, `{"node":"Order/1","props":{"total":"200.00 EUR"},"source":"erp"}`)
	d.ask(d.bot, tenanttest.Refund(1, 50), review)
}

func TestOfTwoCasesForOneRequestTheLaterAnswerStands(t *testing.T) {
	for _, approvedLast := range []bool{false, true} {
		d, reviewer := largeRefunds(t)
		req := tenanttest.Refund(1, 50)
		one, twin := d.ask(d.bot, req, review), d.ask(d.bot, req, review)
		want := allow
		if !approvedLast {
			want = deny
			d.vote(reviewer, one, &preceptv1.AnswerReviewRequest{Approve: true})
		}
		d.vote(reviewer, twin, &preceptv1.AnswerReviewRequest{Reject: true})
		d.vote(reviewer, one, &preceptv1.AnswerReviewRequest{Approve: true})
		req.ReviewId = one.GetReviewId()
		d.ask(d.bot, req, want)
	}
}

func TestAWithdrawnRejectionLetsTheAgentAskAgain(t *testing.T) {
	d, reviewer := largeRefunds(t)
	req := tenanttest.Refund(1, 50)
	res := d.ask(d.bot, req, review)
	d.vote(reviewer, res, &preceptv1.AnswerReviewRequest{Approve: true})
	d.vote(reviewer, res, &preceptv1.AnswerReviewRequest{Reject: true})
	d.ask(d.bot, req, deny, "REJECTED")
	if k := d.vote(reviewer, res, &preceptv1.AnswerReviewRequest{Withdraw: true}); k.GetStatus() != preceptv1.ReviewStatus_REVIEW_STATUS_EXPIRED {
		t.Errorf("the case is %s", k.GetStatus())
	}
	req.ReviewId = res.GetReviewId()
	d.ask(d.bot, req, review, "APPROVAL_VOID")
}

func TestAnAllowEndsWithTheGrantOfItsApprover(t *testing.T) {
	for _, wantPermit := range []bool{false, true} {
		d, reviewer := largeRefunds(t)
		req := keyed(tenanttest.Refund(1, 50), "k")
		res := d.ask(d.bot, req, review)
		d.vote(reviewer, res, &preceptv1.AnswerReviewRequest{Approve: true})
		req.ReviewId, req.WantPermit = res.GetReviewId(), wantPermit
		res = d.ask(d.bot, req, allow)
		d.ask(d.bot, req, allow)
		d.revoke("reviewer")
		d.ask(d.bot, req, deny, "grant has ended")
		if wantPermit {
			d.redeem(&preceptv1.RedeemRequest{Permit: res.GetPermit(), Action: "refund", ArgsJson: req.GetArgsJson()}, deny, "PERMIT_REFUSED", "grant has ended")
		}
	}
}
