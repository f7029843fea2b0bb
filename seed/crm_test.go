package seed_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// change is a dry run that is based on the version of its record that the pack has.
func change(user, action, args string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{
		Action: action, ArgsJson: `{"if_modified_at":"2026-05-01T09:00:00Z",` + args + `}`, Principal: "User/" + user, DryRun: true,
	}
}

func TestTheCRMReadmesDiscountIsDecidedAlikeAtAnyDate(t *testing.T) {
	for _, now := range []string{"2026-01-01", "2026-06-01", "2126-01-01"} {
		tt, _ := load(t, "crm", now)
		const args = `"opportunity":"acme-plant","discount":20`
		tt.Expect(change("mia", "opportunity.update", args), tenanttest.Allow)
		tt.Expect(change("ana", "opportunity.update", args), tenanttest.Review, "crm.opportunity#discount", "15%")
		tt.Expect(change("sam", "opportunity.update", args), tenanttest.Deny, "crm.opportunity#team")
	}
}

func TestASupersededContractNamesTheCurrentOne(t *testing.T) {
	tt, _ := load(t, "crm", "2025-12-01")
	edit := change("mia", "contract.update", `"contract":"100","po_number":"PO-1"`)
	tt.Expect(edit, tenanttest.Deny, "The current one is C-100/1.")
	tt.SetClock("2026-05-20")
	tt.Expect(edit, tenanttest.Deny, "The current one is C-100/2.")
}

func TestAStaleReadIsNotToldTheVersion(t *testing.T) {
	tt, _ := load(t, "crm", "2026-05-20")
	tt.Facts(`{"node":"Account/acme","props":{"modified_at":"2026-05-19T14:00:00Z"},"source":"salesforce"}`)
	res := tt.Expect(change("ana", "account.update", `"account":"acme","name":"A"`), tenanttest.Deny, "#stale-read")
	for _, r := range res.GetReasons() {
		if said := r.GetMessage() + r.GetRemedy(); strings.Contains(said, "2026-05-19") {
			t.Errorf("%s gives the version away: %s", r.GetRule(), said)
		}
	}
}

func TestNothingLiftsALegalHold(t *testing.T) {
	tt, _ := load(t, "crm", "2026-05-20")
	res := tt.Expect(change("vic", "account.delete", `"account":"elm"`), tenanttest.Deny, "crm.account.delete#legal-hold")
	if !slices.ContainsFunc(res.GetReasons(), (*preceptv1.Reason).GetFloor) {
		t.Errorf("no reason is a floor: %v", res.GetReasons())
	}
	_, err := tt.TryPack(map[string]string{
		"schema.yaml":       "principal: User",
		"policies/ceo.yaml": `{policy: ceo, version: 1, amends: [account.delete], rules: [{id: r, overrides: ["crm.account.delete#legal-hold"], require: "true"}]}`,
	})
	if err == nil || !strings.Contains(err.Error(), "nothing overrides a floor") {
		t.Errorf("an override of the hold gave %v", err)
	}
}

func TestTheCRMCannotGrantOrClearAnything(t *testing.T) {
	tt, _ := load(t, "crm", "2026-05-20")
	for _, line := range []string{
		`{"edge":"has_role","from":"User/ana","to":"Role/executive","source":"salesforce"}`,
		`{"edge":"delegates_to","from":"User/ana","to":"User/sam","source":"salesforce"}`,
		`{"edge":"preserves","from":"LegalHold/7","to":"Account/dunmore","retract":true,"source":"salesforce"}`,
		`{"node":"LegalReview/1","props":{"status":"approved"},"source":"salesforce"}`,
	} {
		if _, err := tt.TryFacts(line); err == nil || !strings.Contains(err.Error(), "does not feed") {
			t.Errorf("%s gave %v", line, err)
		}
	}
}
