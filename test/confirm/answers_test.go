package confirm_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAYesGivesOneAllow(t *testing.T) {
	s := newShop(t, askPrice)
	asked := s.expect(buy(""), review, "Pay 10.00 EUR to Acme with card (personal)?")
	id := asked.GetReviewId()
	if r := asked.GetReasons()[0]; !r.GetConfirm() || r.GetNeedsFacts() {
		t.Errorf("the reason: %v", r)
	}
	r := s.caseFor(s.host, id)
	if c := r.GetConfirmation(); c.GetText() != priceText || c.GetPrincipal() != "Customer/7" || c.GetAnswer() != nil || r.GetDecision() != nil {
		t.Errorf("the confirmer got %v", r)
	}
	if again := s.expect(buy(id), review); again.GetReviewId() != id {
		t.Errorf("asking before the answer opened %s", again.GetReviewId())
	}
	for range 2 {
		r, err := s.tryReply(s.host, &v1.ConfirmReviewRequest{ReviewId: id, Principal: "7", Text: priceText})
		if err != nil || r.GetStatus() != approved || r.GetConfirmation().GetAnswer().GetReviewer() != "host" {
			t.Fatal(r, err)
		}
	}
	s.SetClock("2026-03-02T09:00:00Z") // which moves the dates that the action sets
	allowed := s.expect(buy(id), allow)
	if d := s.decision(tenant.Admin(), allowed.GetDecisionId()); d.GetConfirmedBy() != "host" || d.GetConfirmedText() != priceText || len(d.GetApprovers()) > 0 {
		t.Errorf("the trace: %v", d)
	}
	told := fmt.Sprint(asked, allowed, s.caseFor(s.agent, id), s.decision(s.agent, id), s.decision(s.agent, allowed.GetDecisionId()))
	if strings.Contains(told, "4242-1111") {
		t.Errorf("the agent learnt the card: %s", told)
	}
	s.expect(buy(id), review, "has been used")
}

func TestOnlyAConfirmerRelaysThePrincipalsYes(t *testing.T) {
	s := newShop(t, askPrice)
	id := s.opened()
	for _, by := range []*tenant.Caller{s.agent, s.financier, tenant.Admin()} {
		_, err := s.tryReply(by, &v1.ConfirmReviewRequest{ReviewId: id, Principal: "7"})
		wantError(t, err, codes.PermissionDenied, "is for the role confirmer, and")
	}
	for _, by := range []*tenant.Caller{s.financier, tenant.Admin()} {
		_, err := s.AnswerReview(t.Context(), by, &v1.AnswerReviewRequest{ReviewId: id, Approve: true})
		wantError(t, err, codes.PermissionDenied, "for its principal to confirm")
	}
	_, err := s.tryReply(s.host, &v1.ConfirmReviewRequest{ReviewId: id, Principal: "8"})
	wantError(t, err, codes.PermissionDenied, `not for "8"`)
	_, err = s.tryReply(s.host, &v1.ConfirmReviewRequest{ReviewId: id})
	wantError(t, err, codes.InvalidArgument, "say who answered")
	_, err = s.tryReply(s.host, &v1.ConfirmReviewRequest{ReviewId: id, Principal: "7", Text: "Pay 1.00 EUR?"})
	wantError(t, err, codes.InvalidArgument, "text: it is not that of case")
	if r := s.caseFor(s.host, id); r.GetStatus() != open || len(s.queue()) > 0 {
		t.Errorf("the case is %v, and the reviewers' queue has %v", r, s.queue())
	}

	_, err = s.CreateGrant(t.Context(), tenant.Admin(), &v1.CreateGrantRequest{
		Grant: &v1.Grant{Name: "both", Roles: []string{"agent", "confirmer"}, Actions: []string{"*"}},
	})
	wantError(t, err, codes.InvalidArgument, "an agent can have no other role")
	s.agent = s.Grant(&v1.Grant{Name: "root", Roles: []string{"admin", "confirmer"}})
	_, err = s.tryReply(s.agent, &v1.ConfirmReviewRequest{ReviewId: s.opened(), Principal: "7"})
	wantError(t, err, codes.PermissionDenied, "their own request")
}

func TestAConfirmerSeesNoOtherCase(t *testing.T) {
	s := newShop(t, askFinance)
	id := s.opened()
	_, err := s.GetReview(t.Context(), s.host, &v1.GetReviewRequest{ReviewId: id})
	wantError(t, err, codes.NotFound, id)
	both := s.Grant(&v1.Grant{Name: "both", Roles: []string{"reviewer", "confirmer"}})
	_, err = s.tryReply(both, &v1.ConfirmReviewRequest{ReviewId: id, Principal: "7"})
	wantError(t, err, codes.FailedPrecondition, "a reviewer answers it")
}

func TestACaseWithBothNeedsBoth(t *testing.T) {
	t.Run("the principal first", func(t *testing.T) {
		s := newShop(t, askPrice, askFinance)
		id := s.opened()
		s.reply(id, true, open)
		s.expect(buy(id), review)
		if len(s.queue()) != 1 {
			t.Errorf("the queue has %v", s.queue())
		}
		s.answer(id, true, approved)
		s.expect(buy(id), allow)
	})
	t.Run("the reviewer first", func(t *testing.T) {
		s := newShop(t, askPrice, askFinance)
		id := s.opened()
		s.answer(id, true, open)
		s.expect(buy(id), review)
		if len(s.queue()) > 0 {
			t.Errorf("the queue has %v", s.queue())
		}
		s.reply(id, true, approved)
		s.expect(buy(id), allow)
	})
	t.Run("another rule is unknown", func(t *testing.T) {
		s := newShop(t, askPrice, `{id: tax, require: args.item.tax < args.item.price}`)
		id := s.opened()
		s.reply(id, true, open)
		s.answer(id, true, approved)
	})
}

func TestALaterYesDoesNotOutweighAReviewersRejection(t *testing.T) {
	s := newShop(t, askPrice, askFinance)
	first, second := s.opened(), s.opened()
	s.answer(first, true, open)
	s.answer(second, false, rejected)
	s.reply(first, true, approved)
	s.expect(buy(first), deny, "A reviewer rejected")
}

func TestADeclineEndsTheCase(t *testing.T) {
	s := newShop(t, askPrice)
	twin, id := s.confirmed(), s.confirmed()
	s.reply(id, false, rejected)
	s.reply(id, false, rejected)
	_, err := s.tryReply(s.host, &v1.ConfirmReviewRequest{ReviewId: id, Principal: "7"})
	wantError(t, err, codes.FailedPrecondition, "was rejected")
	for _, offered := range []string{id, twin, ""} {
		s.expect(buy(offered), deny, "The principal declined")
	}

	s.SetClock("2026-03-01T10:10:00Z")
	s.expect(buy(id), deny, "The principal declined")
	s.expect(buy(twin), deny, "The principal declined")
	s.expect(buy(s.confirmed()), allow)
}

func TestANewPriceMayBeOfferedAfterADecline(t *testing.T) {
	s := newShop(t, askPrice)
	s.reply(s.opened(), false, rejected)
	s.setItem(`"price":"8.00 EUR"`)
	s.expect(buy(s.confirmed()), allow)
}

func TestAYesRunsOut(t *testing.T) {
	s := newShop(t, askPrice)
	id := s.confirmed()
	s.SetClock("2026-03-02T10:00:01Z")
	if r := s.caseFor(s.host, id); r.GetStatus() != expired {
		t.Errorf("the case: %v", r)
	}
	s.expect(buy(id), review, "has run out")
}

func TestAYesEndsWithItsConfirmersGrant(t *testing.T) {
	s := newShop(t, askPrice)
	unused, req := s.confirmed(), buy(s.confirmed())
	req.WantPermit = true
	permit := s.expect(req, allow).GetPermit()
	if _, err := s.RevokeGrant(t.Context(), tenant.Admin(), &v1.RevokeGrantRequest{Name: "host"}); err != nil {
		t.Fatal(err)
	}
	s.expect(buy(unused), review)
	res, err := s.Redeem(t.Context(), tenant.Admin(), &v1.RedeemRequest{Permit: permit, Action: "buy", ArgsJson: req.GetArgsJson()})
	if err != nil || res.GetVerdict() != deny {
		t.Errorf("the redemption: %v, %v", res, err)
	}
}

func TestTheSchemaMustHaveAPrincipal(t *testing.T) {
	_, err := tenanttest.New(t, "2026-03-01").TryPack(map[string]string{
		"schema.yaml":     "actions: {buy: {effect: irreversible}}",
		"policies/p.yaml": `{policy: p, version: 1, permits: [buy], rules: [{id: r, require: "false", else: confirm, because: Agreed}]}`,
	})
	wantError(t, err, codes.InvalidArgument, `policies/p.yaml:1:54: "else: confirm" asks the principal, and the schema names none`)
}
