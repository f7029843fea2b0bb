package commit_test

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func (d *fixture) found(node string) (ids []string) {
	for _, decision := range tenanttest.ListAll(d.t, d.Tenant, &preceptv1.ListDecisionsRequest{Node: node, PageSize: 2}) {
		ids = slices.Insert(ids, 0, decision.GetDecisionId())
	}
	return ids
}

func TestARefusedRequestIsFoundAndErasedByItsNodesAndCountsForNone(t *testing.T) {
	tt := tenanttest.New(t, noon).Refunds(1, 2)
	tt.Pack(tenanttest.RefundSchema, tenanttest.RefundPolicy+`---
{policy: first, version: 1, restricts: [refund], rules: [{id: try, require: 'attempts(args.order, "refund").size() == 0'}]}`)
	d := fixtureOf(t, tt)
	narrow := d.Grant(&preceptv1.Grant{Name: "narrow", Roles: []string{"agent"}, Actions: []string{"refund"}, Entities: []string{"Order/2"}})
	var want []string
	refused := func(by *tenant.Caller, action, args, code string) {
		want = append(want, d.ask(by, &request{Action: action, ArgsJson: args}, deny, code).GetDecisionId())
	}
	const valid = `{"order":"1","amount":"1.00 EUR"}`
	refused(narrow, "refund", valid, "NOT_GRANTED")
	refused(narrow, "note", `{"order":"1","text":"Order/2","n":2}`, "NOT_GRANTED")
	refused(d.bot, "refnd", valid, "UNKNOWN_ACTION")
	for _, args := range []string{`{"order":"1","amount":2}`, `{"order":1}`, `{"ordr":"Order/1"}`, `{"order":["1","Jane Doe, Main Street"]`} {
		refused(d.bot, "refund", args, "INVALID_ARGUMENTS")
	}
	d.setSwitch("agent", "bot", true)
	refused(d.bot, "refund", valid, "STOPPED")
	d.setSwitch("agent", "bot", false)
	unparsed := slices.Clone(want[1:])                                                // the first was read in full, and has nothing to erase
	want = append(want, d.ask(d.bot, tenanttest.Refund(1, 1), allow).GetDecisionId()) // its first attempt, as rules see it

	if got := d.found("Order/1"); !slices.Equal(got, want) {
		t.Errorf("found %v, want %v", got, want)
	}
	for _, node := range []string{"Order/2", "Order/Jane Doe, Main Street"} {
		if got := d.found(node); got != nil {
			t.Errorf("%s, which is in a personal value, a number or free text, finds %v", node, got)
		}
	}
	_, err := d.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Nodes: []string{"Order/1"}})
	d.expectError(err, codes.OK, "")
	for _, id := range unparsed {
		if args := d.recorded(id).GetArgsJson(); strings.Contains(args, "1") {
			t.Errorf("%s keeps %s", id, args)
		}
	}
	if res, err := d.VerifyLog(t.Context(), tenant.Admin(), &preceptv1.VerifyLogRequest{}); err != nil || len(res.GetFaults()) > 0 {
		t.Error(res, err)
	}
}

func TestATotalThatWouldTakeLongIsALowerBound(t *testing.T) {
	d := refundFixture(t)
	for range 3 {
		_, err := d.ValidateActions(t.Context(), d.bot, &preceptv1.ValidateActionsRequest{Requests: slices.Repeat([]*request{tenanttest.Refund(1, 200)}, 1000)})
		d.expectError(err, codes.OK, "")
	}
	total := func(on *preceptv1.Reliance) (uint64, bool) {
		res, err := d.ListDecisions(t.Context(), tenant.Admin(), &preceptv1.ListDecisionsRequest{Count: true, ReliedOn: on})
		d.expectError(err, codes.OK, "")
		return res.GetTotal(), res.GetTotalIsLowerBound()
	}
	if n, isBound := total(nil); n != 3000 || isBound {
		t.Error(n, isBound)
	}
	if n, isBound := total(&preceptv1.Reliance{Policy: "refunds"}); n < 2000 || n >= 3000 || !isBound {
		t.Error(n, isBound)
	}
}
