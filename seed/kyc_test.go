package seed_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

func onboard(customer, branch string) *preceptv1.ValidateActionRequest {
	return &preceptv1.ValidateActionRequest{Action: "customer.onboard", ArgsJson: `{"customer":"` + customer + `"}`, Principal: "Branch/" + branch}
}

func pathsOf(res *preceptv1.ValidateActionResponse, rule string) (paths []string) {
	for r := range rulesOf(res) {
		for _, reading := range r.GetFacts() {
			for _, p := range reading.GetPaths() {
				if r.GetRule() == rule {
					paths = append(paths, p.GetText())
				}
			}
		}
	}
	return paths
}

func TestAListingThatIsLoadedLateLeavesTheRecordAndChangesADryRun(t *testing.T) {
	const monday, tuesday, wednesday = "2026-03-02", "2026-03-03T09:00:00Z", "2026-03-04T09:00:00Z"
	tt, _ := load(t, "kyc", tuesday)
	approval := tt.Expect(onboard("bakery", "new-york"), tenanttest.Allow)

	tt.SetClock(wednesday)
	tt.Facts(
		`{"node":"Listing/ofac-example-p","props":{"name":"Verified person P","kind":"person"},"valid_from":"`+monday+`","source":"ofac"}`,
		`{"edge":"matches","from":"p","to":"ofac-example-p","valid_from":"`+monday+`","source":"screening"}`,
	)
	tt.Replays(approval.GetDecisionId())

	again := onboard("bakery", "new-york")
	again.DryRun, again.At = true, tenanttest.Time(t, tuesday)
	res := tt.Expect(again, tenanttest.Deny, "sanctions.ofac#blocked")
	if got, want := pathsOf(res, "sanctions.ofac#blocked"), []string{"Party/p ─80%→ Party/bakery"}; !slices.Equal(got, want) {
		t.Errorf("got the paths %q, want %q", got, want)
	}
}

func TestAnUnknownOnASanctionsFloorIsMarkedAsAFloorAndEndsWithTheFact(t *testing.T) {
	tt, _ := load(t, "kyc", "2026-03-03T09:00:00Z")
	for _, props := range []string{`,"props":{"share_min":25,"share_max":75}`, ""} {
		tt.Facts(`{"edge":"owns","from":"y","to":"mining","source":"registry"` + props + "}")
		res := tt.Expect(onboard("mining", "new-york"), tenanttest.Review, "the holding Party/y")
		if !slices.ContainsFunc(res.GetReasons(), func(r *preceptv1.Reason) bool { return r.GetRule() == "sanctions.ofac#blocked" && r.GetFloor() }) {
			t.Errorf("no reason is a floor's: %v", res.GetReasons())
		}
	}
	tt.Facts(`{"edge":"owns","from":"y","to":"mining","props":{"share":30},"source":"registry"}`)
	tt.Expect(onboard("mining", "new-york"), tenanttest.Allow)
}

func TestTheReadmesCustomerIsBlockedAtAnyDateAndNoneIsAllowedOnAStaleList(t *testing.T) {
	tt, _ := load(t, "kyc", "2031-02-28")
	res := tt.Expect(onboard("freight", "new-york"), tenanttest.Deny, "sanctions.ofac#blocked")
	if got, want := pathsOf(res, "sanctions.ofac#blocked"), []string{"Party/x ─50%→ Party/holding ─50%→ Party/freight"}; !slices.Equal(got, want) {
		t.Errorf("got the paths %q, want %q", got, want)
	}
	if strings.Contains(res.String(), "Listed person") {
		t.Errorf("the trace has a name: %v", res)
	}
	tt.Expect(onboard("freight", "london"), tenanttest.Review, "kyc.screening#lists-current")
	tt.Facts(`{"node":"SanctionsList/uk","props":{"checked_at":"2031-02-28T00:00:00Z"},"source":"uk"}`)
	tt.Expect(onboard("freight", "london"), tenanttest.Allow)
}

// The rules that ask about control inside another question must not walk the group once for each company in it.
func TestADeepGroupIsDecidedUnderEachRegime(t *testing.T) {
	tenanttest.Slow(t)
	const depth = 1500
	tt, _ := load(t, "kyc", "2027-08-02T09:00:00Z")
	var facts []string
	line := func(source, format string, args ...any) {
		facts = append(facts, fmt.Sprintf(`{"source":%q,%s}`, source, fmt.Sprintf(format, args...)))
	}
	line("registry", `"covers":["*"]`)
	line("screening", `"covers":["*"]`)
	for _, list := range []string{"ofac", "uk"} {
		line(list, `"node":"SanctionsList/%s","props":{"checked_at":"2027-08-02T06:00:00Z"}`, list)
	}
	held := "a"
	for i := range depth {
		line("bank", `"node":"Party/%d","props":{"kind":"entity","verified":true,"screened_at":"2027-08-01T00:00:00Z"}`, i)
		line("registry", `"edge":"owns","from":"%d","to":%q,"props":{"share":100}`, i, held)
		held = fmt.Sprint(i)
	}
	line("registry", `"edge":"owns","from":"p","to":%q,"props":{"share":80}`, held)
	line("registry", `"edge":"owns","from":"u","to":%q,"props":{"share":20}`, held)
	tt.Facts(facts...)
	for _, branch := range []string{"new-york", "london", "frankfurt"} {
		tt.Expect(onboard("a", branch), tenanttest.Allow)
	}
}
