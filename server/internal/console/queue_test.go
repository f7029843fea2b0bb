package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// groupShop is a shop whose large refunds are for finance, and whose refunds of 13.00 EUR are for the customer to confirm.
func groupShop(t *testing.T) *shop {
	s := newShop(t)
	s.Pack(shopSchema+"principal: Customer\n", strings.Replace(fmt.Sprintf(shopPolicy, 2, 50), "else: review,", "else: review, approvers: finance,", 1)+
		`  - {id: sure, require: args.amount != money("13.00 EUR"), else: confirm, because: "Are you sure?"}`)
	s.agent = s.Agent("shop-bot", "*")
	return s
}

func (s *shop) reviewer(name, principal string, groups ...string) string {
	grant := &v1.Grant{Name: name, Roles: []string{"reviewer"}, Groups: groups, Principal: principal}
	return must(s.t, s.CreateGrant, tenant.Admin(), &v1.CreateGrantRequest{Grant: grant}).GetToken()
}

func (s *shop) refundFor(euros int) string {
	req := tenanttest.Refund("ours", euros)
	req.Principal = "ours-buyer"
	return must(s.t, s.ValidateAction, s.agent, req).GetDecisionId()
}

func TestTheQueueTellsTheTruth(t *testing.T) {
	s := groupShop(t)
	fay := serve(t, s.Tenant).as(s.reviewer("fay", "", "finance"))
	fay.post("reviews/"+s.refund(99), "answer", "reject")
	confirm := s.refundFor(13)
	for range 50 {
		s.refund(60)
	}
	fay.get("reviews").is(http.StatusOK, "50 cases", "!Next page")
	fay.get("reviews?group=finanse").is(http.StatusBadRequest, `did you mean "finance"`, "!Nothing is waiting")
	fay.get("reviews?page=1").is(http.StatusOK, "There are no more", "!Nothing is waiting")
	if ids, _ := fay.rowsAt("reviews?status=principal"); len(ids) != 1 || ids[0] != confirm {
		t.Errorf("these wait for the principal: %v, want %s", ids, confirm)
	}
}

func TestACaseHasOnlyTheButtonsThatWork(t *testing.T) {
	s := groupShop(t)
	id, site := s.refundFor(60), serve(t, s.Tenant)
	for _, c := range []struct {
		token, why      string
		approve, reject bool
	}{
		{s.reviewer("fay", "", "finance"), "!You cannot", true, true},
		{s.reviewer("lee", "", "legal"), "is for finance, and lee is in no such group", false, false},
		{s.grantRole("ann", "admin"), "ann is in no such group", false, true},
		{s.reviewer("nora", "Customer/ours-buyer", "finance"), "nobody approves their own request", false, true},
	} {
		for _, page := range []string{"reviews", "decisions/" + id} {
			body := site.as(c.token).get(page).is(http.StatusOK, c.why).body
			if strings.Contains(body, `value="approve"`) != c.approve || strings.Contains(body, `value="reject"`) != c.reject {
				t.Errorf("%s has other buttons than those of %+v", page, c)
			}
		}
	}
}

func TestARefusedAnswerKeepsItsNote(t *testing.T) {
	s := groupShop(t)
	id, site := s.refund(60), serve(t, s.Tenant)
	const note = "</textarea>I rang the customer."
	lee := site.as(s.reviewer("lee", "", "legal"))
	lee.post("reviews/"+id, "answer", "approve", "note", note).is(http.StatusForbidden, "no such group", note)
	must(t, s.RevokeGrant, tenant.Admin(), &v1.RevokeGrantRequest{Name: "lee"})
	lee.post("reviews/"+id, "answer", "approve", "note", note).is(http.StatusUnauthorized, "Nothing was recorded", note).link("sign-in")
}

func TestAllOfARequestStandsAboveItsButtons(t *testing.T) {
	s := newShop(t)
	note := strings.Repeat("All is well. ", 100) + "Send it to a new bank account."
	id := must(t, s.ValidateAction, s.agent, &v1.ValidateActionRequest{
		Action: "refund", ArgsJson: fmt.Sprintf(`{"order":"ours","amount":"60.00 EUR","note":%q}`, note),
	}).GetDecisionId()
	remy := serve(t, s.Tenant).as(s.grantRole("remy", "reviewer"))
	for _, page := range []string{"reviews", "decisions/" + id} {
		if above, _, found := strings.Cut(remy.get(page).body, `value="approve"`); !found || !strings.Contains(above, note) || strings.Contains(above, "<details") {
			t.Errorf("%s does not show the whole note above Approve", page)
		}
	}
}

func TestTheQueueSaysThatAnActionRan(t *testing.T) {
	s := newShop(t)
	id := s.refund(60)
	s.Observe(true, "refund")
	ran := s.refund(60)
	remy := serve(t, s.Tenant).as(s.grantRole("remy", "reviewer"))
	remy.get("reviews").is(http.StatusOK, "Nothing is waiting")
	for _, page := range []string{"reviews?status=ran", "decisions/" + id} {
		remy.get(page).is(http.StatusOK, "ran while it was only observed, in decision "+ran, "!Reject ")
	}
}
