package console_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestAFormThatWasDrawnForSomeoneElseIsRefused(t *testing.T) {
	s := newShop(t)
	site := serve(t, s.Tenant)
	id := s.refund(60)
	first, second := site.as(s.grantRole("ann", "admin")), site.as(s.grantRole("bob", "admin"))
	proposal := s.propose("")
	before := s.revision()
	for page, target := range map[string]string{
		"reviews": "reviews/" + id, "decisions/" + id: "reviews/" + id, "proposals/" + proposal: "proposals/" + proposal,
		"switch?kind=tenant": "switch?kind=tenant", "mode?action=refund": "mode?action=refund", "backtest?edit=refunds@1": "backtest",
	} {
		if !strings.Contains(first.get(page).body, `name="drawn_for" value="ann in default"`) {
			t.Errorf("the form of %s does not name ann", page)
		}
		for _, drawnFor := range []string{"ann in default", "bob in another", ""} {
			second.post(target, "drawn_for", drawnFor, "answer", "approve").is(http.StatusConflict, "now signed in as bob", "nothing was done")
		}
	}
	if s.revision() != before {
		t.Error("something was written")
	}
}

func TestAfterAnAnswerEveryFormIsFoldedAway(t *testing.T) {
	s := newShop(t)
	id := s.refund(60)
	remy := serve(t, s.Tenant).as(s.grantRole("remy", "reviewer"))
	s.refund(61)
	for _, answer := range []string{"approve", "withdraw"} {
		for _, from := range []string{"reviews", "decisions/" + id} {
			next := remy.with("Referer", remy.origin+"/console/"+from).post("reviews/"+id, "answer", answer).header.Get("Location")
			body := remy.get(next).is(http.StatusOK).body
			if forms := strings.Count(body, `<form class="answer"`); forms == 0 || forms != strings.Count(body, `</summary><form class="answer"`) {
				t.Errorf("after %s from %s, %s has a form in the open", answer, from, next)
			}
		}
	}
	remy.get("decisions/"+id).is(http.StatusOK, "and withdrew that", "0 of 1 approval", "!Withdraw approval")
}

func TestACaseShowsTheRejectionOfASimilarRequest(t *testing.T) {
	s := newShop(t)
	remy := serve(t, s.Tenant).as(s.grantRole("remy", "reviewer"))
	remy.post("reviews/"+s.refund(60), "answer", "reject", "note", "<b>Not this order.</b>")
	for _, page := range []string{"reviews", "decisions/" + s.refund(59)} {
		remy.get(page).is(http.StatusOK, "remy rejected a similar request", "60.00 EUR", "<b>Not this order.</b>")
	}
}

func TestAStopThatHoldsNothingBackSaysSo(t *testing.T) {
	s := newShop(t)
	ann := serve(t, s.Tenant).as(s.grantRole("ann", "admin"))
	s.grantRole("remy", "reviewer")
	ann.post("switch?kind=agent&target=remy").is(http.StatusBadRequest, "precept revoke remy")
	ann.post("switch?kind=task&target=t-9").is(http.StatusOK, "no credential is known for the task")
	ann.follow(ann.post("switch?kind=agent&target=ours-bot")).is(http.StatusOK, "Done. ann stopped the agent ours-bot")
}

func TestObservingUnderApprovalLeadsToItsProposal(t *testing.T) {
	s := newShop(t)
	ann := serve(t, s.Tenant).as(s.grantRole("ann", "admin"))
	s.propose("")
	ann.get(ann.post("mode?action=refund&observe", "reason", "a trial").header.Get("Location")).is(http.StatusOK, "To observe refund: a trial", "until a second person approves")
}
