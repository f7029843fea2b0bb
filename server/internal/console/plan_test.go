package console_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

func TestAStepsPageSaysWhatItAssumed(t *testing.T) {
	s := emptyShop(t)
	s.Wallets("w1")
	step := s.Plan(tenanttest.Pay("w1", 60), tenanttest.Pay("w1", 60))[1]
	page := openAsAdmin(s).get("decisions/"+step.GetDecisionId()).is(200, "less 60.00 EUR done (step 1 of this plan)", "as if step 1 was done.")
	if slices.ContainsFunc(page.links(), func(link string) bool { return strings.Contains(link, "step-1") }) {
		t.Error("it links to a step as to a decision")
	}
}
