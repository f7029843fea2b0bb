package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// expectRadius checks a report, in which each action is followed by how many of its requests were allowed.
func expectRadius(t *testing.T, tt *tenanttest.Tenant, req *preceptv1.GetBlastRadiusRequest, want ...string) {
	t.Helper()
	list := func(uses []*preceptv1.ActionUse) (items []string) {
		for _, u := range uses {
			items = append(items, fmt.Sprintf("%s %d/%d", u.GetAction(), u.GetAllowed(), u.GetRequests()))
		}
		return items
	}
	var got []string
	for _, a := range call(t, tt.GetBlastRadius, tenant.Admin(), req).GetAgents() {
		got = append(got, fmt.Sprint(a.GetAgent(), " used", list(a.GetUsed()), " unused", list(a.GetUnused()), " lacked", list(a.GetLacked())))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestBlastRadius(t *testing.T) {
	tt, note := tenanttest.New(t, "2026-01-01").Refunds(1), &preceptv1.ValidateActionRequest{Action: "note"}
	if _, err := tt.EnsureAdmin(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	bot := tt.Grant(&preceptv1.Grant{Name: "bot", Roles: []string{"agent"}, Actions: []string{"*"}, DryRun: true})
	clerk := tt.Grant(&preceptv1.Grant{Name: "clerk", Roles: []string{"agent"}, Effects: []string{"reversible"}})
	tt.Grant(&preceptv1.Grant{Name: "ann", Roles: []string{"analyst"}})
	call(t, tt.ValidateAction, bot, note)

	tt.SetClock("2026-03-01")
	tt.Facts(tenanttest.CoverAll)
	permitted := tenanttest.Refund(1, 60)
	permitted.WantPermit = true
	permit := call(t, tt.ValidateAction, bot, permitted).GetPermit()
	call(t, tt.Redeem, tenant.Admin(), &preceptv1.RedeemRequest{Permit: permit, Action: "refund", ArgsJson: permitted.GetArgsJson()})
	call(t, tt.ValidateAction, bot, &preceptv1.ValidateActionRequest{Action: "note", DryRun: true})
	call(t, tt.ValidateAction, clerk, tenanttest.Refund(1, 1))
	call(t, tt.ValidateAction, clerk, &preceptv1.ValidateActionRequest{Action: "wipe"})
	tt.SetClock("2026-03-02")
	task := tt.Recognise(call(t, tt.CreateTaskCredential, bot, &preceptv1.CreateTaskCredentialRequest{Actions: []string{"refund"}}).GetToken())
	call(t, tt.ValidateAction, task, tenanttest.Refund(1, 60))
	call(t, tt.ValidateAction, task, note)

	const ofBot = "bot used[refund 1/2] unused[note 0/0] lacked[note 0/1]"
	expectRadius(t, tt, nil, ofBot, "clerk used[] unused[note 0/0] lacked[refund 0/1 wipe 0/1]")
	expectRadius(t, tt, &preceptv1.GetBlastRadiusRequest{Agent: "bot"}, ofBot)
	expectRadius(t, tt, &preceptv1.GetBlastRadiusRequest{Agent: "bot", Since: tenanttest.Time(t, "2026-01-01")}, "bot used[note 0/1 refund 1/2] unused[] lacked[note 0/1]")
	if use := call(t, tt.GetBlastRadius, tenant.Admin(), nil).GetAgents()[0].GetUsed()[0]; use.GetEffect() != "irreversible" || use.GetLastAt().AsTime().Day() != 2 {
		t.Errorf("got %v", use)
	}
	if _, err := tt.GetBlastRadius(t.Context(), tenant.Admin(), &preceptv1.GetBlastRadiusRequest{Agent: "clerc"}); tenant.Code(err) != codes.NotFound {
		t.Errorf("a misspelt agent: got %v", err)
	}

	// A new action is had by its effect, a revoked agent is gone, and an admin that asks is listed.
	tt.Pack(tenanttest.RefundSchema+"  tag: {effect: reversible, args: {order: Order}}\n", tenanttest.RefundPolicy)
	call(t, tt.RevokeGrant, tenant.Admin(), &preceptv1.RevokeGrantRequest{Name: "bot"})
	tt.Ask(tenanttest.Refund(1, 1))
	expectRadius(t, tt, &preceptv1.GetBlastRadiusRequest{Since: tenanttest.Time(t, "2026-03-02")},
		"admin used[refund 1/1] unused[note 0/0 tag 0/0] lacked[]", "clerk used[] unused[note 0/0 tag 0/0] lacked[]")
}

func TestMadeUpActionsDoNotCrowdOutRealOnes(t *testing.T) {
	tt := tenanttest.New(t, "2026-01-01").Refunds(1)
	batch := &preceptv1.ValidateActionsRequest{Requests: []*preceptv1.ValidateActionRequest{tenanttest.Refund(1, 1)}}
	for i := range 250 {
		batch.Requests = append(batch.Requests, &preceptv1.ValidateActionRequest{Action: fmt.Sprint("made.up", i)})
	}
	call(t, tt.ValidateActions, tt.Agent("bot", "note"), batch)
	lacked := call(t, tt.GetBlastRadius, tenant.Admin(), nil).GetAgents()[0].GetLacked()
	if len(lacked) != 102 || lacked[0].GetAction() != "(others)" || lacked[0].GetRequests() != 150 || lacked[101].GetAction() != "refund" {
		t.Errorf("got %d actions, from %v to %v", len(lacked), lacked[0], lacked[len(lacked)-1])
	}
}
