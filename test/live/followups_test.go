package live

import (
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (s *shop) redeem(req *preceptv1.ValidateActionRequest, allowed *preceptv1.ValidateActionResponse, want preceptv1.Verdict) {
	s.t.Helper()
	res, err := s.Redeem(s.t.Context(), tenant.Admin(), &preceptv1.RedeemRequest{Permit: allowed.GetPermit(), Action: req.GetAction(), ArgsJson: req.GetArgsJson()})
	s.must(err)
	if res.GetVerdict() != want {
		s.t.Errorf("redeeming gave %v %v, want %v", res.GetVerdict(), res.GetReasons(), want)
	}
	s.Replays(res.GetDecisionId())
}

func TestARedemptionReadsAgain(t *testing.T) {
	s, req := newShop(t, ""), refund(1, 10)
	req.WantPermit = true
	first, second, third := s.Expect(req, allow), s.Expect(req, allow), s.Expect(req, allow)
	s.db.Exec("update orders set total = 99")
	s.redeem(req, first, allow)
	s.proxy.Stop()
	s.redeem(req, second, review)
	s.proxy.Resume()
	s.db.Exec("update orders set status = 'cancelled'")
	s.redeem(req, third, deny)
}

func TestAnApprovalHoldsWhileTheRowsAreTheSame(t *testing.T) {
	for _, rule := range []string{"require: o.total < 0, else: review", `require: 'o.total < 0 || o.fact("total").source == "x"', else: review`, "require: o.total / 0 == 1"} {
		s := newShop(t, "")
		_, err := s.tryRule(rule)
		s.must(err)
		for _, changes := range []bool{false, true} {
			req := check(1)
			res := s.Expect(req, review)
			s.must(s.answer(res, true))
			req.ReviewId = res.GetReviewId()
			if !changes {
				s.exports(s.Expect(req, allow))
				continue
			}
			s.db.Exec("update orders set total = 101")
			s.Expect(req, review, "APPROVAL_VOID")
		}
	}
}

func TestAConfirmationHoldsWhileTheRowsAreTheSame(t *testing.T) {
	s := newShop(t, "")
	_, err := s.tryRule(`require: "false", else: confirm, because: "Pay ${o.total}?"`)
	s.must(err)
	host := s.Grant(&preceptv1.Grant{Name: "host", Roles: []string{"confirmer"}})
	confirmed := func() *preceptv1.ValidateActionRequest {
		req := check(1)
		req.Principal, req.WantPermit = "7", true
		req.ReviewId = s.Expect(req, review, "Pay 100?").GetReviewId()
		_, err := s.ConfirmReview(t.Context(), host, &preceptv1.ConfirmReviewRequest{ReviewId: req.GetReviewId(), Principal: "7"})
		s.must(err)
		return req
	}
	used, unused := confirmed(), confirmed()
	allowed := s.Expect(used, allow)
	s.exports(allowed)
	s.db.Exec("update orders set total = 101")
	s.redeem(used, allowed, review)
	s.Expect(unused, review, "APPROVAL_VOID", "Pay 101?")
}

func TestARejectionStandsUntilTheRowsChange(t *testing.T) {
	s := newShop(t, "")
	s.must(s.answer(s.Expect(refund(1, 95), review), false))
	s.Expect(refund(1, 95), deny, "REJECTED")
	s.db.Exec("update orders set total = 101")
	s.Expect(refund(1, 95), review)
}

func TestARefundThatItsToolInsertsCountsOnce(t *testing.T) {
	for _, record := range []string{"1", ""} {
		onEachDatabase(t, func(s *shop) {
			res := s.Expect(refund(1, 40), allow)
			s.Expect(dry(refund(1, 61)), deny)
			s.Expect(dry(refund(1, 60)), allow)
			s.db.Exec("insert into refunds values (1, 1, 40)")
			s.Expect(dry(refund(1, 61)), deny)
			s.succeeded(res, record)
			s.Expect(dry(refund(1, 61)), deny)
			s.exports(s.Expect(refund(1, 60), allow))
		})
	}
}

func TestAnAmountCountsOnceOnAReplicaThatHasNotHeardOfItsOutcome(t *testing.T) {
	s := newShop(t, "")
	other := s.replica(s.file)
	res := s.Expect(withdraw(40), allow)
	s.db.Exec("update customers set balance = 60")
	s.succeeded(res, "")
	other.Expect(dry(withdraw(60)), allow)
	other.Expect(dry(withdraw(61)), deny)
}

func TestAReadBooksOnlyWhatWasReportedBeforeItBegan(t *testing.T) {
	s := newShop(t, "  max_age: 1h")
	res := s.Expect(withdraw(40), allow)
	s.db.Exec("update customers set balance = 60")
	s.succeeded(res, "")
	s.Expect(dry(withdraw(61)), deny)
	s.Expect(dry(withdraw(60)), allow)
}

func TestOnlyWhatNobodyReportedIsUnsettled(t *testing.T) {
	s := newShop(t, "")
	done, open := s.Expect(withdraw(40), allow), s.Expect(refund(1, 10), allow)
	s.succeeded(done, "")
	res, err := s.ListUnsettled(t.Context(), tenant.Admin(), &preceptv1.ListUnsettledRequest{})
	s.must(err)
	if text := res.String(); !strings.Contains(text, open.GetDecisionId()) || strings.Contains(text, done.GetDecisionId()) {
		t.Errorf("got %v", res)
	}
}

func TestAnApprovalEndsWithAListThatAnUnknownRuleNeverReached(t *testing.T) {
	s, req := tags("", tagsRead).open(t), check(1)
	_, err := s.tryRule(`require: 'o.note.size() + o.tags.size() < 1'`)
	s.must(err)
	res := s.Expect(req, review)
	s.must(s.answer(res, true))
	req.ReviewId = res.GetReviewId()
	s.db.Exec("insert into tags values (1, 'fraud')")
	s.Expect(req, review, "APPROVAL_VOID")
}
