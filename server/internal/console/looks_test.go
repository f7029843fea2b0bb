package console_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

// personalShop has a refund whose trace has a personal fact, a case with a personal argument, and a decision with neither.
func personalShop(t *testing.T) (s *shop, readsFact, hasArgument, plain string) {
	s = newShop(t)
	plain = s.refund(1)
	const named = `{policy: named, version: 1, restricts: [refund], rules: [{id: r, require: 'args.order.placed_by.name != "Nobody"'}]}`
	policies := fmt.Sprintf(shopPolicy, 1, 50) + "---\n" + named
	s.Pack(shopSchema, policies)
	readsFact = s.refund(2)
	s.Pack(strings.Replace(shopSchema, "note: {type: string,", "note: {type: string, personal: true,", 1), policies)
	withNote := &v1.ValidateActionRequest{Action: "refund", ArgsJson: `{"order":"ours","amount":"60.00 EUR","note":"For Nora"}`}
	return s, readsFact, must(t, s.ValidateAction, s.agent, withNote).GetDecisionId(), plain
}

// looks returns the looks, oldest first.
func (s *shop) looks() (all []string) {
	for _, l := range slices.Backward(must(s.t, s.ListLooks, tenant.Admin(), &v1.ListLooksRequest{}).GetLooks()) {
		all = append(all, fmt.Sprint(l.GetActor(), " ", l.GetExport(), " ", slices.Concat(l.GetDecisionIds(), l.GetNodes())))
	}
	return all
}

func TestEachWayToAPersonalValueIsRecorded(t *testing.T) {
	s, readsFact, hasArgument, plain := personalShop(t)
	server := serve(t, s)
	n := 0
	opens := func(role, path string, want ...string) {
		t.Helper()
		n++
		name := fmt.Sprint("person-", n)
		v, before := server.as(s.grantRole(name, role)), len(s.looks())
		if shows := strings.Contains(v.get(path).is(200).body, "Nora"); shows && len(want) == 0 {
			t.Errorf("%s shows a personal value to the role %s", path, role)
		}
		for i := range want {
			want[i] = name + " " + want[i]
		}
		if got := s.looks()[before:]; !slices.Equal(got, want) {
			t.Errorf("%s as %s: got %q, want %q", path, role, got, want)
		}
	}
	opens("analyst", "decisions/"+plain)
	opens("analyst", "decisions/"+plain+"/evidence")
	opens("analyst", "decisions?verdict=allow")
	opens("author", "backtest?draft="+packed(t, neverPolicy))
	opens("analyst", "decisions/"+readsFact, "false ["+readsFact+"]")
	opens("analyst", "decisions/"+readsFact+"/evidence", "true ["+readsFact+"]")
	opens("analyst", "decisions", "false ["+hasArgument+"]")
	opens("analyst", "decisions.csv", "true ["+hasArgument+"]")
	opens("analyst", "backtest?draft="+packed(t, neverPolicy), "false ["+hasArgument+"]")
	const quoting = `{policy: q, version: 1, restricts: [refund], rules: [{id: r, require: 'args.amount != money("1 EUR")', because: "${args.order.placed_by.name}"}]}`
	opens("author", "backtest?draft="+packed(t, quoting))
	opens("analyst", "backtest?draft="+packed(t, quoting), "false ["+plain+"]")
	opens("analyst", "entity?id=Customer/ours-buyer", "false [Customer/ours-buyer]")
	opens("reviewer", "reviews", "false ["+hasArgument+"]")

	admin := openAsAdmin(s)
	admin.get("looks?decision="+readsFact).is(200, "person-5 View", "person-6 Export", "!person-7")
	admin.get("looks?by=person-12").is(200, "Customer/ours-buyer", "!person-5")
	admin.get("changes").is(200, "Who looked", "granted person-1")
}

func TestALookIsRecordedAgainLaterAndAnExportAlways(t *testing.T) {
	s, readsFact, _, _ := personalShop(t)
	ann := serve(t, s).as(s.grantRole("ann", "analyst"))
	for range 3 {
		ann.get("decisions/" + readsFact).is(200)
		ann.get("decisions.csv").is(200)
	}
	s.SetClock("2026-03-01T12:06:00Z")
	ann.get("decisions/" + readsFact).is(200)
	if got := s.looks(); len(got) != 5 {
		t.Errorf("got %q, want two views and three exports", got)
	}

	must(t, s.Erase, tenant.Admin(), &v1.EraseRequest{Node: "Customer/ours-buyer"})
	serve(t, s).as(s.grantRole("bob", "analyst")).get("decisions/"+readsFact).is(200, "!Nora")
	if got := s.looks(); len(got) != 5 {
		t.Errorf("an erased value was looked at: %q", got)
	}
}

func TestABackupHoldsItsOwnLook(t *testing.T) {
	s, _, _, _ := personalShop(t)
	export, _ := tenant.FindMethod("ExportRecords")
	page := func(by *tenant.Caller, token string) *v1.ExportRecordsResponse {
		res, err := s.Call(t.Context(), by, export, &v1.ExportRecordsRequest{PageToken: token})
		if err != nil {
			t.Fatal(err)
		}
		return res.(*v1.ExportRecordsResponse)
	}
	for backups := 1; backups <= 2; backups++ {
		head := page(tenant.Admin(), "").GetHead()
		page(tenant.Admin(), "3.") // a later page
		if now := must(t, s.ExportRecords, tenant.Admin(), nil).GetHead(); head.GetSize() != now.GetSize() || len(s.looks()) != backups {
			t.Errorf("the backup ends at %v and the log at %v, with the looks %q", head, now, s.looks())
		}
	}
	page(s.Recognise(s.grantRole("ann", "admin")), fmt.Sprint(s.revision(), "."))
	if got := s.looks(); len(got) != 3 {
		t.Errorf("a backup that skips its first page leaves %q", got)
	}
}
