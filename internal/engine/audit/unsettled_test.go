package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/precept-graph/precept/internal/engine/tenant"
	. "github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// unsettled returns every page of a list.
func unsettled(t *testing.T, tt *Tenant, req *preceptv1.ListUnsettledRequest) (pages [][]*preceptv1.UnsettledAllow) {
	t.Helper()
	for req.PageToken = ""; len(pages) == 0 || req.GetPageToken() != ""; {
		res, err := tt.ListUnsettled(t.Context(), tenant.Admin(), req)
		if err != nil {
			t.Fatal(err)
		}
		pages, req.PageToken = append(pages, res.GetAllows()), res.GetNextPageToken()
	}
	return pages
}

func idsOf(allows []*preceptv1.UnsettledAllow) (ids []string) {
	for _, allow := range allows {
		ids = append(ids, allow.GetDecision().GetDecisionId())
	}
	return ids
}

func TestUnsettledAllowsAreListedOldestFirst(t *testing.T) {
	tt := New(t, "2026-06-01T08:00:00Z").Wallets(1, 2, 3)
	allow := func(req *preceptv1.ValidateActionRequest) string { return tt.Expect(req, Allow).GetDecisionId() }
	unreported, voucher, overdue, failed, booked := allow(Pay(1, 40)), allow(Reward(2, 5)), allow(Pay(2, 10)), allow(Pay(1, 1)), allow(Pay(3, 30))
	tt.Expect(Pay(1, 90), Deny)
	dry := Pay(1, 1)
	dry.DryRun = true
	tt.Expect(dry, Allow)
	tt.Settle(overdue, "SUCCEEDED")
	tt.Settle(failed, "FAILED")
	tt.SetClock("2026-06-01T10:00:00Z")
	tt.Facts(`{"node":"Wallet/3","props":{"balance":"70.00 EUR"},"source":"bank","decision":"` + booked + `"}`)
	reported := allow(Pay(1, 2))
	tt.Settle(reported, "SUCCEEDED")

	for _, c := range []struct {
		req  *preceptv1.ListUnsettledRequest
		want []string
	}{
		{&preceptv1.ListUnsettledRequest{}, []string{unreported, voucher, overdue, reported}},
		{&preceptv1.ListUnsettledRequest{Wait: preceptv1.Wait_WAIT_UNREPORTED}, []string{unreported, voucher}},
		{&preceptv1.ListUnsettledRequest{Wait: preceptv1.Wait_WAIT_REPORTED}, []string{reported}},
		{&preceptv1.ListUnsettledRequest{Wait: preceptv1.Wait_WAIT_OVERDUE}, []string{overdue}},
		{&preceptv1.ListUnsettledRequest{Action: "reward"}, []string{voucher}},
		{&preceptv1.ListUnsettledRequest{Node: "Wallet/2"}, []string{voucher, overdue}},
		{&preceptv1.ListUnsettledRequest{Node: "Voucher/1"}, nil},
		{&preceptv1.ListUnsettledRequest{Agent: "other"}, nil},
		{&preceptv1.ListUnsettledRequest{Since: Time(t, "2026-06-01T09:00:00Z")}, []string{reported}},
		{&preceptv1.ListUnsettledRequest{Until: Time(t, "2026-06-01T09:00:00Z"), Action: "pay"}, []string{unreported, overdue}},
		{&preceptv1.ListUnsettledRequest{Since: Time(t, "2026-07-01")}, nil},
	} {
		c.req.PageSize = 3
		pages := unsettled(t, tt, c.req)
		if got := idsOf(slices.Concat(pages...)); !slices.Equal(got, c.want) || len(pages) != max(1, (len(c.want)+2)/3) {
			t.Errorf("%v: got %v in %d pages, want %v", c.req, got, len(pages), c.want)
		}
	}

	all := unsettled(t, tt, &preceptv1.ListUnsettledRequest{})[0]
	for i, want := range []string{
		"precept outcome ID succeeded; precept outcome ID failed",
		"precept outcome ID succeeded --record RECORD_ID; precept outcome ID failed",
		"precept load FILE --map MAP --as-of EXPORT_TIME; precept outcome ID undone",
		"precept load FILE --map MAP --as-of EXPORT_TIME",
	} {
		var commands []string
		for _, step := range all[i].GetSteps() {
			commands = append(commands, strings.ReplaceAll(step.GetCommand(), all[i].GetDecision().GetDecisionId(), "ID"))
		}
		if got := strings.Join(commands, "; "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if age := all[0].GetAge().AsDuration(); age != 2*time.Hour {
		t.Errorf("the first is %v old", age)
	}

	for _, req := range []*preceptv1.ListUnsettledRequest{{Action: "pai"}, {Node: "1"}, {Wait: 9}, {PageToken: "x"}} {
		if _, err := tt.ListUnsettled(t.Context(), tenant.Admin(), req); tenant.Code(err) != codes.InvalidArgument {
			t.Errorf("%v: got %v", req, err)
		}
	}
}

func TestASuccessThatTheSourceNeverShowsStaysListed(t *testing.T) {
	tt := New(t, "2026-06-01T08:00:00Z").Wallets(1, 2)
	lost, shown := tt.Expect(Pay(1, 40), Allow).GetDecisionId(), tt.Expect(Pay(2, 40), Allow).GetDecisionId()
	tt.Settle(lost, "SUCCEEDED")
	tt.Settle(shown, "SUCCEEDED")
	tt.SetClock("2026-06-01T10:00:00Z")
	tt.Facts(`{"node":"Wallet/1","props":{"balance":"100.00 EUR"},"source":"bank","as_of":"2026-06-01T09:30:00Z"}`,
		`{"node":"Wallet/2","props":{"balance":"60.00 EUR"},"source":"bank","as_of":"2026-06-01T09:30:00Z"}`)
	got := unsettled(t, tt, &preceptv1.ListUnsettledRequest{Wait: preceptv1.Wait_WAIT_OVERDUE})[0]
	if !slices.Equal(idsOf(got), []string{lost}) || got[0].GetSteps()[0].GetWhen() != "once bank shows it" {
		t.Errorf("got %v", got)
	}
}

func TestASearchForUnsettledAllowsIsBounded(t *testing.T) {
	tt := New(t, "2026-06-01T08:00:00Z").Wallets(1)
	for range 3 {
		denied := &preceptv1.ValidateActionsRequest{Requests: slices.Repeat([]*preceptv1.ValidateActionRequest{{Action: "pay", OmitTrace: true}}, 850)}
		if _, err := tt.ValidateActions(t.Context(), tenant.Admin(), denied); err != nil {
			t.Fatal(err)
		}
	}
	last := tt.Expect(Pay(1, 40), Allow).GetDecisionId()
	if pages := unsettled(t, tt, &preceptv1.ListUnsettledRequest{}); len(pages) != 2 || !slices.Equal(idsOf(pages[1]), []string{last}) {
		t.Errorf("got %v", pages)
	}
}

func TestAChangesPersonalValueIsHiddenFromItsAgentAndCanBeErased(t *testing.T) {
	tt := New(t, "2026-06-01T08:00:00Z").Wallets(1)
	bot := tt.Agent("bot", "*")
	res, err := tt.ValidateAction(t.Context(), bot, &preceptv1.ValidateActionRequest{Action: "rename", ArgsJson: `{"wallet":"1","holder":"Nora"}`})
	if err != nil {
		t.Fatal(err)
	}
	seenBy := func(caller *tenant.Caller) string {
		got, err := tt.GetDecision(t.Context(), caller, &preceptv1.GetDecisionRequest{DecisionId: res.GetDecisionId()})
		if err != nil {
			t.Fatal(err)
		}
		return got.String()
	}
	if text := seenBy(tenant.Admin()); !strings.Contains(text, "set to Nora") || !strings.Contains(text, "CHANGE_STATE_PENDING") {
		t.Errorf("an analyst sees %s", text)
	}
	if text := seenBy(bot); strings.Contains(text, "Nora") {
		t.Errorf("the agent sees %s", text)
	}
	if _, err := tt.Erase(t.Context(), tenant.Admin(), &preceptv1.EraseRequest{Node: "Wallet/1", Reason: "ticket 7"}); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{seenBy(tenant.Admin()), fmt.Sprint(unsettled(t, tt, &preceptv1.ListUnsettledRequest{}))} {
		if strings.Contains(text, "Nora") || !strings.Contains(text, "set to (erased)") {
			t.Errorf("after the erasure: %s", text)
		}
	}
}

func TestUnsettledAllowsAreFoundAcrossChangesOfTheSchema(t *testing.T) {
	tt := New(t, "2026-06-01T08:00:00Z")
	payFrom := func(changes string) string {
		tt.Pack(strings.Replace(WalletSchema, "[{node: args.wallet, subtract: {balance: args.amount}}]", changes, 1)+`
  charge: {effect: irreversible, args: {wallet: Wallet}, changes: [{node: args.wallet, subtract: {balance: 'money("1.00 EUR")'}}]}`, WalletPolicy)
		tt.Facts(Wallet(1), Wallet("fees"))
		return tt.Expect(Pay(1, 5), Allow).GetDecisionId()
	}
	before, after := payFrom("[]"), payFrom(`[{node: 'lookup("Wallet", "fees")', add: {balance: args.amount}}]`)
	expect := func(req *preceptv1.ListUnsettledRequest, want ...string) {
		t.Helper()
		if got := idsOf(slices.Concat(unsettled(t, tt, req)...)); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", req, got, want)
		}
	}
	expect(&preceptv1.ListUnsettledRequest{Node: "Wallet/fees", PageSize: 1}, before, after)
	expect(&preceptv1.ListUnsettledRequest{Node: "Wallet/fees", Action: "reward"})
	payFrom("[]")
	expect(&preceptv1.ListUnsettledRequest{}, after) // it keeps the change that it stored
}
