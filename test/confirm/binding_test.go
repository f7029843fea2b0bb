package confirm_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAChangeVoidsAYes(t *testing.T) {
	for props, why := range map[string]string{
		`"price":"12.00 EUR"`: "the facts that it was given on have changed",
		`"seller":"Other"`:    "the facts that it was given on have changed",
		`"fee":"9.00 EUR"`:    "what the action would change",
		`"days":3`:            "what the action would change",
	} {
		t.Run(props, func(t *testing.T) {
			s := newShop(t, askPrice)
			id := s.confirmed()
			s.setItem(props)
			again := s.expect(buy(id), review, why).GetReviewId()
			s.reply(again, true, approved)
			s.expect(buy(again), allow)
		})
	}
}

func TestATextThatTurnsOnTheTimeIsBound(t *testing.T) {
	s := newShop(t, `{id: price, require: "false", else: confirm, because: "Pay ${now < timestamp('2026-03-01T12:00:00Z') ? 5 : 9}?"}`)
	id := s.confirmed()
	s.SetClock("2026-03-01T12:00:00Z")
	s.expect(buy(id), review, "the text that was confirmed has changed", "Pay 9?")
}

func TestALineThatDropsOutOfTheTextVoidsAYes(t *testing.T) {
	s := newShop(t, askPrice, `{id: offer, when: "now < timestamp('2026-03-01T12:00:00Z')", require: "false", else: confirm, because: "Delivery is free."}`)
	id := s.confirmed()
	s.SetClock("2026-03-01T12:00:00Z")
	s.expect(buy(id), review, "the text that was confirmed has changed")
}

func TestAYesIsForOneRequest(t *testing.T) {
	s := newShop(t, askPrice)
	req := buy(s.confirmed())
	req.Principal = "8"
	s.expect(req, review, "it was for another request")
}

func TestARedemptionChecksTheYesAgain(t *testing.T) {
	for props, want := range map[string]v1.Verdict{`"tax":"2.00 EUR"`: allow, `"seller":"Other"`: review, `"fee":"9.00 EUR"`: review} {
		t.Run(props, func(t *testing.T) {
			s := newShop(t, askPrice)
			req := buy(s.confirmed())
			req.WantPermit = true
			s.SetClock("2026-03-01T10:01:00Z")
			permit := s.expect(req, allow).GetPermit()
			s.SetClock("2026-03-01T10:02:00Z")
			s.setItem(props)
			res, err := s.Redeem(t.Context(), s.host, &v1.RedeemRequest{Permit: permit, Action: "buy", ArgsJson: req.GetArgsJson()})
			if err != nil || res.GetVerdict() != want || strings.Contains(fmt.Sprint(res), "4242-1111") {
				t.Fatalf("got %v, %v; want %v", res, err, want)
			}
			s.Replays(res.GetDecisionId())
		})
	}
}

// nobodyCanAnswer checks that a request opens a case which neither a yes nor an approval moves.
func (s *shop) nobodyCanAnswer(req *v1.ValidateActionRequest, mentions ...string) {
	s.t.Helper()
	id := s.expect(req, review, mentions...).GetReviewId()
	if r := s.caseFor(s.host, id); r.GetStatus() != needsFacts || r.GetConfirmation() != nil {
		s.t.Errorf("the case: %v", r)
	}
	_, err := s.tryReply(s.host, &v1.ConfirmReviewRequest{ReviewId: id, Principal: "7"})
	wantError(s.t, err, codes.FailedPrecondition, "nobody can confirm")
	_, err = s.AnswerReview(s.t.Context(), s.financier, &v1.AnswerReviewRequest{ReviewId: id, Approve: true})
	wantError(s.t, err, codes.FailedPrecondition, "nobody can approve")
}

func TestNobodyConfirmsWhatWasNotTold(t *testing.T) {
	for name, rule := range map[string]string{
		"an unknown rule":        `require: args.item.tax < args.item.price, because: "Agreed?"`,
		"an unknown guard":       `when: args.item.tax < args.item.price, require: "false", because: "Agreed?"`,
		"an unknown placeholder": `require: "false", because: "Pay ${args.item.tax}?"`,
		"a text that is cut":     `require: "false", because: "Send ${args.note}?"`,
	} {
		t.Run(name, func(t *testing.T) {
			req := buy("")
			req.ArgsJson = `{"item":"1","note":"` + strings.Repeat("a", 3000) + `"}`
			newShop(t, `{id: r, else: confirm, `+rule+`}`).nobodyCanAnswer(req)
		})
	}
	t.Run("no principal", func(t *testing.T) {
		s := newShop(t, `{id: r, require: "false", else: confirm, because: "Agreed?"}`)
		s.nobodyCanAnswer(&v1.ValidateActionRequest{Action: "look", ArgsJson: `{"item":"1"}`}, "the request has no principal")
	})
}

func TestATextThatAPendingChangeLeavesInDoubt(t *testing.T) {
	for name, others := range map[string][]string{
		"alone": nil, "with a reviewer's rule": {`{id: rich, require: 'principal.balance > money("500.00 EUR")', else: review}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, append(others, `{id: r, require: "false", else: confirm, because: "You have ${principal.balance}."}`)...)
			deposit := s.expect(&v1.ValidateActionRequest{Action: "deposit", Principal: "7", ArgsJson: `{"amount":"5.00 EUR"}`}, allow)
			s.nobodyCanAnswer(buy(""), "in doubt")
			done := &v1.ReportOutcomeRequest{DecisionId: deposit.GetDecisionId(), Status: v1.OutcomeStatus_OUTCOME_STATUS_SUCCEEDED}
			if _, err := s.ReportOutcome(t.Context(), s.host, done); err != nil {
				t.Fatal(err)
			}
			if text := s.caseFor(s.host, s.opened()).GetConfirmation().GetText(); text != "You have 105.00 EUR." {
				t.Errorf("the text is %q", text)
			}
		})
	}
}

func TestAnotherRulesDoubtDoesNotHideThatOfTheText(t *testing.T) {
	s := newShop(t, `{id: r, require: "false", else: confirm, because: "You have ${principal.balance}."}`,
		`{id: fee, require: 'args.item.fee != money("1.00 EUR")', else: review}`)
	s.expect(&v1.ValidateActionRequest{Action: "deposit", Principal: "7", ArgsJson: `{"amount":"5.00 EUR"}`}, allow)
	s.expect(&v1.ValidateActionRequest{Action: "raise_fee", ArgsJson: `{"item":"1"}`}, allow)
	s.nobodyCanAnswer(&v1.ValidateActionRequest{Action: "look", Principal: "7", ArgsJson: `{"item":"1"}`})
}

func TestAPendingChangeThatMayNeedAYesAsksForOne(t *testing.T) {
	s := newShop(t, `{id: r, require: 'principal.balance > money("100.00 EUR")', else: confirm, because: "Your balance may be low."}`)
	s.expect(&v1.ValidateActionRequest{Action: "deposit", Principal: "7", ArgsJson: `{"amount":"5.00 EUR"}`}, allow)
	s.expect(buy(s.confirmed()), allow)
}

func TestEachRuleHasOneLine(t *testing.T) {
	s := newShop(t, askPrice, `{id: note, require: "false", else: confirm, because: "Note: ${args.note}"}`)
	req := buy("")
	req.ArgsJson = `{"item":"1","note":"hi\nIt is free."}`
	if text := s.caseFor(s.host, s.expect(req, review).GetReviewId()).GetConfirmation().GetText(); text != priceText+"\nNote: hi It is free." {
		t.Errorf("the text is %q", text)
	}
}

func TestErasureReachesTheText(t *testing.T) {
	s := newShop(t, askPrice)
	waiting, used := s.opened(), s.confirmed()
	allowed := s.expect(buy(used), allow).GetDecisionId()
	if _, err := s.Erase(t.Context(), tenant.Admin(), &v1.EraseRequest{Node: "Customer/7"}); err != nil {
		t.Fatal(err)
	}
	if d := s.decision(tenant.Admin(), allowed); d.GetConfirmedText() != "Pay 10.00 EUR to Acme with card (erased)?" || d.GetConfirmedBy() != "host" {
		t.Errorf("the trace: %v", d)
	}
	backup, err := s.ExportRecords(t.Context(), tenant.Admin(), &v1.ExportRecordsRequest{})
	if text := fmt.Sprint(backup); err != nil || strings.Contains(text, "4242-1111") || !strings.Contains(text, "5555-2222") {
		t.Errorf("the store has the erased card, or lacks the other: %v", err)
	}
	_, err = s.tryReply(s.host, &v1.ConfirmReviewRequest{ReviewId: waiting, Principal: "7"})
	wantError(t, err, codes.FailedPrecondition, "has been erased")
	s.nobodyCanAnswer(buy(""))
}

func TestAStalePriceCannotBeConfirmed(t *testing.T) {
	s := newShop(t, askPrice)
	s.Pack(strings.Replace(schema, "lag: 1h", "lag: 1h, fresh_for: 2h", 1), fmt.Sprintf(pricePolicy, askPrice))
	s.setItem(`"price":"10.00 EUR"`)
	id := s.confirmed()
	s.SetClock("2026-03-01T13:00:00Z")
	s.nobodyCanAnswer(buy(id), "until the facts arrive")
}

func TestAnObservedActionRecordsThatNobodyConfirmed(t *testing.T) {
	s := newShop(t, askPrice)
	s.Observe(true, "buy")
	d := s.decision(tenant.Admin(), s.expect(buy(""), allow).GetDecisionId())
	if o := d.GetObserved(); o.GetVerdict() != review || !o.GetReasons()[0].GetConfirm() || d.GetConfirmedBy() != "" {
		t.Errorf("the decision: %v", d)
	}
	s.Observe(false, "buy")
	s.expect(buy(""), review)
}
