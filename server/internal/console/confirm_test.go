package console_test

import (
	"net/http"
	"testing"

	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestStaffAreNotAskedWhatOnlyThePrincipalCanAnswer(t *testing.T) {
	s := emptyShop(t)
	s.Pack(shopSchema+"principal: Customer\n", `{policy: refunds, version: 1, permits: [refund], rules: [
  {id: agreed, require: "false", else: confirm, because: "Send <b>${args.amount}</b>?"},
  {id: large, require: args.amount <= money("50.00 EUR"), else: review}]}`)
	s.Facts(orderLine("ours", "100.00", "always"), `{"node":"Customer/7","valid_from":"always","source":"erp"}`)
	agent, host := s.Agent("bot", "refund"), s.Recognise(s.grantRole("host", "confirmer"))
	ask := func(amount, reviewID string) string {
		req := &v1.ValidateActionRequest{Action: "refund", Principal: "Customer/7", ArgsJson: `{"order":"ours","amount":"` + amount + `"}`, ReviewId: reviewID}
		return must(t, s.ValidateAction, agent, req).GetDecisionId()
	}
	remy := serve(t, s.Tenant).as(s.grantRole("remy", "reviewer"))

	small := ask("10.00 EUR", "")
	remy.get("reviews").is(http.StatusOK, "Nothing is waiting")
	remy.get("decisions/"+small).is(http.StatusOK, "Customer/7 is asked to confirm", "Only the principal can answer this", "!Approve", "!Reject")

	large := ask("60.00 EUR", "")
	remy.get("reviews").is(http.StatusOK, "0 of 1 approval · not confirmed", "Approve")
	remy.post("reviews/"+large, "answer", "approve")
	remy.get("reviews?answered="+large).is(http.StatusOK, "still waits for its principal to confirm", "Nothing is waiting")
	must(t, s.ConfirmReview, host, &v1.ConfirmReviewRequest{ReviewId: large, Principal: "7"})
	remy.get("decisions/"+large).is(http.StatusOK, "Customer/7 confirmed", "as host relayed")
	remy.get("decisions/"+ask("60.00 EUR", large)).is(http.StatusOK, "Approved by remy", "Confirmed by Customer/7", "as host relayed", "Send <b>60.00 EUR</b>?")

	must(t, s.ConfirmReview, host, &v1.ConfirmReviewRequest{ReviewId: small, Principal: "7"})
	ana := serve(t, s.Tenant).as(s.grantRole("ana", "analyst"))
	ana.get("decisions/"+ask("10.00 EUR", small)).is(http.StatusOK, "Asked the principal, who confirmed", "!approved", "!Approved")
	ana.get("decisions").is(http.StatusOK, "Confirmed by the principal", "Approved by remy")
}
