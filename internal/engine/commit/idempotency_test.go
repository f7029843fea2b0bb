package commit_test

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestAKeyIsBoundToOneAgentsRequest(t *testing.T) {
	tt, req := New(t, "2026-06-01").Refunds(), Refund(1, 40)
	req.IdempotencyKey = "k"
	tt.Expect(req, Deny, "UNKNOWN_ENTITY")
	tt.Facts(Order(1))
	req.DryRun = true
	tt.Expect(req, Allow)
	req.DryRun = false
	first := tt.Expect(req, Allow)

	req.ArgsJson = ` { "amount": "40.00 \u0045UR", "order": "1" }`
	if again := Open(t, tt.Store, "2026-06-02").Expect(req, Allow); again.GetDecisionId() != first.GetDecisionId() {
		t.Errorf("the retry got %s, not %s", again.GetDecisionId(), first.GetDecisionId())
	}
	other, err := tt.ValidateAction(t.Context(), tt.Agent("other", "*"), req)
	if err != nil || other.GetDecisionId() == first.GetDecisionId() {
		t.Errorf("another agent's key gave %v, %v", other, err)
	}
	req.ArgsJson = Refund(1, 41).GetArgsJson()
	if res, err := tt.ValidateAction(t.Context(), tenant.Admin(), req); res != nil || tenant.Code(err) != codes.AlreadyExists {
		t.Errorf("the key on another request gave %v, %v", res, err)
	}
}

func TestARepeatIsMarkedAndADoneActionIsNotAllowedAgain(t *testing.T) {
	d := refundFixture(t)
	first := d.ask(d.bot, keyed(Refund(1, 40), "k"), allow)
	if again := d.ask(d.bot, keyed(Refund(1, 40), "k"), allow); first.GetRepeated() || !again.GetRepeated() {
		t.Errorf("got %v, and then %v", first, again)
	}
	d.expectError(d.report(first.GetDecisionId(), succeeded), codes.OK, "")
	d.reopened(noon).ask(d.bot, keyed(Refund(1, 40), "k"), deny, "ALREADY_DONE", first.GetDecisionId())
	d.expectLeft(60)

	_, redeem := d.permit(d.bot, Refund(2, 40))
	redeem.IdempotencyKey = "attempt"
	if spent, again := d.redeem(redeem, allow), d.redeem(redeem, allow); spent.GetRepeated() || !again.GetRepeated() {
		t.Errorf("got %v, and then %v", spent, again)
	}
}

func TestAKeyThatOnlyObservingAllowedIsDecidedAnewOnceEnforced(t *testing.T) {
	d := refundFixture(t)
	d.Facts(Hold(1), Hold(2))
	d.Observe(true, "refund")
	d.ask(d.bot, keyed(Refund(1, 10), "held"), allow)
	d.ask(d.bot, keyed(Refund(2, 10), "freed"), allow)
	d.Observe(false, "refund")
	d.Facts(`{"node":"Order/2","props":{"held":false},"source":"erp"}`)

	denied := d.ask(d.bot, keyed(Refund(1, 10), "held"), deny, "refunds#hold")
	if again := d.ask(d.bot, keyed(Refund(1, 10), "held"), deny); denied.GetRepeated() || again.GetDecisionId() != denied.GetDecisionId() {
		t.Errorf("got %v, and then %v", denied, again)
	}
	for range 3 {
		if res := d.ask(d.bot, keyed(Refund(2, 10), "freed"), allow); !res.GetRepeated() {
			t.Errorf("an action that may have run got %v", res)
		}
	}
	d.ask(d.bot, Refund(2, 81), deny) // the observed ALLOW and the new one both count, once each
	d.ask(d.bot, Refund(2, 80), allow)
}

func TestARepeatNamesTheAttemptThatFirstGotIt(t *testing.T) {
	d := refundFixture(t)
	d.Facts(Hold(1))
	firstOf := func(attempt string) string {
		req := keyed(Refund(1, 10), "k")
		req.AttemptId = attempt
		return d.ask(d.bot, req, allow).GetAttemptId()
	}
	d.Observe(true, "refund")
	got := firstOf("a") + firstOf("b") + firstOf("a")
	d.Observe(false, "refund")
	d.Facts(`{"node":"Order/1","props":{"held":false},"source":"erp"}`)
	if got += firstOf("c") + firstOf("c") + firstOf("a"); got != "aaaaac" {
		t.Errorf("got %s", got)
	}
}

func TestAKeyWhosePermitWasSpentUnderObservingGetsNoOther(t *testing.T) {
	d := refundFixture(t)
	d.Facts(Hold(1))
	d.Observe(true, "refund")
	_, redeem := d.permit(d.bot, keyed(Refund(1, 10), "k"))
	d.redeem(redeem, allow)
	d.Observe(false, "refund")
	d.Facts(`{"node":"Order/1","props":{"held":false},"source":"erp"}`)
	d.ask(d.bot, keyed(Refund(1, 10), "k"), deny, "PERMIT_REFUSED", "already redeemed")
}

func TestAKeyThatIsDecidedAnewNeverHasTwoPermitsThatCanRun(t *testing.T) {
	for _, mode := range []string{"optional", "required"} {
		d := refundFixture(t)
		d.Pack(strings.Replace(RefundSchema, "amount: money}}", "amount: money}, redeem: "+mode+"}", 1), RefundPolicy)
		d.Facts(Hold(1))
		d.Observe(true, "refund")
		_, old := d.permit(d.bot, keyed(Refund(1, 10), "k"))
		d.Observe(false, "refund")
		d.Facts(`{"node":"Order/1","props":{"held":false},"source":"erp"}`)
		_, anew := d.permit(d.bot, keyed(Refund(1, 10), "k"))
		d.redeem(old, deny, "decided anew")
		if mode == "required" {
			d.redeem(anew, allow)
		} else if anew.GetPermit() != "" {
			t.Error("there is a second permit, though the first may have been run on its signature")
		}
	}
}
