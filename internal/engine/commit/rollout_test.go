package commit_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestAnObservedActionRunsAndCounts(t *testing.T) {
	d := refundFixture(t)
	d.Observe(true, "refund")
	d.ask(d.bot, tenanttest.Refund(1, 60), allow)
	over := d.reopened(noon).ask(d.bot, keyed(tenanttest.Refund(1, 60), "k"), allow)
	if over.GetObserved() != nil || len(over.GetReasons()) > 0 {
		t.Errorf("the agent was told %v", over)
	}
	if again := d.ask(d.bot, keyed(tenanttest.Refund(1, 60), "k"), allow); again.GetDecisionId() != over.GetDecisionId() {
		t.Errorf("the retry is another decision")
	}
	recorded := d.recorded(over.GetDecisionId())
	if o := recorded.GetObserved(); o.GetVerdict() != deny || o.GetReasons()[0].GetMessage() != "Refunds to Buyer 1 would pass 100.00 EUR." ||
		!recorded.GetTrace().GetPolicies()[0].GetRules()[0].GetDecisive() {
		t.Errorf("it is recorded as %v", recorded)
	}
	d.Observe(false, "refund")
	d.ask(d.bot, tenanttest.Refund(1, 1), deny, "would pass")
	d.expectError(d.report(over.GetDecisionId(), failed), codes.OK, "")
	d.expectLeft(40)
}

func TestWhatStillStopsAnObservedAction(t *testing.T) {
	d := refundFixture(t)
	d.Observe(true, "refund", "note")
	d.ask(d.bot, &request{Action: "note", ArgsJson: `{"order":"1","text":"","n":1}`}, allow) // which no policy permits
	d.ask(d.bot, tenanttest.Refund("unheard-of", 1), allow)
	d.ask(d.bot, &request{Action: "refund", ArgsJson: `{"order":"1"}`}, deny, "INVALID_ARGUMENTS")
	d.ask(d.Agent("clerk", "note"), tenanttest.Refund(1, 1), deny, "NOT_GRANTED")
	d.setSwitch("action", "refund", true)
	d.ask(d.bot, tenanttest.Refund(1, 1), deny, "STOPPED")
	d.setSwitch("action", "refund", false)

	d.Pack(tenanttest.RefundSchema, `{policy: law, version: 1, restricts: [refund], rules: [{id: most, floor: true, require: args.amount <= money("500.00 EUR")}]}`)
	d.ask(d.bot, tenanttest.Refund(1, 500), allow)
	d.ask(d.bot, tenanttest.Refund(1, 501), deny, "law#most")
	d.ask(d.bot, tenanttest.Refund("unheard-of", 1), deny, "UNKNOWN_ENTITY") // the floor could not be asked

	d.Pack(`{nodes: {Payer: {}}, edges: {paid_by: {from: Order, to: Payer, one: true}}, actions: {ship: {effect: irreversible, args: {order: Order}, about: [args.order.paid_by]}}}`,
		`{policy: shipping, version: 1, permits: [ship]}`)
	d.Observe(true, "ship")
	d.ask(d.bot, &request{Action: "ship", ArgsJson: `{"order":"1"}`}, review, "ABOUT_UNKNOWN") // no cap on its payer would count it
	d.ask(d.bot, &request{Action: "ship", ArgsJson: `{"order":"unheard-of"}`}, deny, "UNKNOWN_ENTITY")

	_, err := d.SetMode(t.Context(), tenant.Admin(), &preceptv1.SetModeRequest{Actions: []string{"refnud"}, Observe: true})
	d.expectError(err, codes.InvalidArgument, `did you mean "refund"`)
}

func TestAPermitIsRedeemedUnderTheModeOfItsTime(t *testing.T) {
	d := refundFixture(t)
	d.Observe(true, "refund")
	_, first := d.permit(d.bot, tenanttest.Refund(1, 200))
	_, second := d.permit(d.bot, tenanttest.Refund(2, 200))
	d.redeem(first, allow)
	d.reopened(noon).Observe(false, "refund")
	d.redeem(second, deny, "would pass")
}

const inShadow = `
policy: refunds
version: 2
valid_from: always
shadow: true
permits: [refund]
rules:
  - id: pace
    require: prior(args.order, "refund", duration("2s")).size() == 0
    because: ${args.order.buyer} has just had one.
`

func TestAVersionInShadowIsRecordedAndNotEnforced(t *testing.T) {
	d := refundFixture(t)
	d.Pack(tenanttest.RefundSchema, inShadow)
	first, _ := d.permit(d.bot, tenanttest.Refund(1, 10))
	if lasts := first.GetPermitExpiresAt().AsTime().Sub(tenanttest.Time(t, noon).AsTime()); lasts != 5*time.Minute {
		t.Errorf("a window in shadow cut the permit to %v", lasts)
	}
	stricter, looser := d.ask(d.bot, tenanttest.Refund(1, 10), allow), d.ask(d.bot, tenanttest.Refund(2, 101), deny)
	if stricter.GetShadow() != nil || d.recorded(first.GetDecisionId()).GetShadow().GetDiffers() || d.recorded(looser.GetDecisionId()).GetShadow().GetVerdict() != allow {
		t.Errorf("got %v", stricter)
	}
	recorded := d.recorded(stricter.GetDecisionId())
	if s := recorded.GetShadow(); s.GetVerdict() != deny || s.GetReasons()[0].GetMessage() != "Buyer 1 has just had one." ||
		s.GetTrace().GetPolicies()[0].GetVersion() != 2 || strings.Contains(recorded.GetTrace().String(), "2s") {
		t.Errorf("it is recorded as %v", recorded)
	}

	promoted := strings.Replace(inShadow, "shadow: true\n", "", 1)
	_, err := d.TryPack(map[string]string{"schema.yaml": tenanttest.RefundSchema, "policies/p.yaml": promoted})
	d.expectError(err, codes.InvalidArgument, "to enforce it, give it a higher version")
	d.Pack(tenanttest.RefundSchema, strings.Replace(promoted, "version: 2", "version: 3", 1))
	if res := d.Expect(tenanttest.Refund(1, 10), deny, "refunds#pace"); res.GetShadow() != nil {
		t.Errorf("a version that is superseded is still heard: %v", res.GetShadow())
	}
	d.Replays(stricter.GetDecisionId())
}
