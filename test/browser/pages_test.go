package browser_test

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

var (
	shots  = flag.String("shots", "", "write a picture of each page into this `folder`: light, dark and narrow")
	readme = flag.Bool("readme", false, "write the README's picture again")
)

// A pageCase is a page to look at, and who opens it.
type pageCase struct {
	name, token, path string
	status            int
	then              string // a button that leads on to the page
}

// pagesToCheck returns every kind of page, in the states that look most different.
func pagesToCheck(t *testing.T) []pageCase {
	shop, sales, bank := adminOf(t, "refunds"), adminOf(t, "crm"), adminOf(t, "kyc")
	denied, order := shop.lateRefund()
	page := func(d *v1.Decision) string { return "decisions/" + d.GetDecisionId() }
	approved := shop.find(&v1.ListDecisionsRequest{Verdict: tenanttest.Allow}, func(d *v1.Decision) bool { return len(d.GetLifted()) > 0 })
	waiting := "decisions/" + shop.openCase("90002")
	withUnknown := shop.find(&v1.ListDecisionsRequest{Verdict: tenanttest.Review}, func(d *v1.Decision) bool {
		return d.GetReasons()[0].GetCode() == v1.ReasonCode_REASON_CODE_RULE_UNKNOWN
	})
	regretted := call(shop, shop.LookBack, &v1.LookBackRequest{PageSize: 1}).GetReport().GetFlips()[0].GetDecision()
	sanctioned := bank.find(&v1.ListDecisionsRequest{Verdict: tenanttest.Deny}, nil)
	call(shop, shop.AnswerReview, &v1.AnswerReviewRequest{ReviewId: shop.openCase("90003"), Reject: true, Note: "The parcel never came back."})
	similar := shop.openCase("90004")
	reviewer := shop
	reviewer.token = shop.grant("day-desk", "reviewer", "supervisors", "finance")
	call(reviewer, shop.AnswerReview, &v1.AnswerReviewRequest{ReviewId: similar, Approve: true})
	proposal, off := propose(shop)
	call(sales, sales.SetSwitch, &v1.SetSwitchRequest{Switch: &v1.Switch{Kind: "task", Target: "renewals-7", Stop: true, Reason: "It mailed one customer twice."}})
	then := denied.GetRecordedAt().AsTime().AddDate(0, 0, -40).Format("2006-01-02")
	till := adminOf(t, "airline")
	_, overdue := till.leaveUnsettled("w1")
	return append(livePages(t), []pageCase{
		{"unsettled", till.token, "unsettled?action=pay", 200, ""},
		{"unsettled-empty", till.token, "unsettled?agent=nobody", 200, ""},
		{"decision-with-changes", till.token, "decisions/" + overdue + "?all=1", 200, ""},
		{"entity-with-changes", till.token, "entity?id=Wallet/w1", 200, ""},
		{"sign-in", "", "sign-in", 200, ""},
		{"overview", shop.token, "overview", 200, ""},
		{"decisions", shop.token, "decisions", 200, ""},
		{"decisions-of-an-order", shop.token, "decisions?source=carrier&entity=" + order, 200, ""},
		{"decisions-choice", shop.token, "decisions?entity=500", 200, ""},
		{"decisions-bad-filter", shop.token, "decisions?since=soon", 400, ""},
		{"decision-denied", shop.token, page(denied), 200, ""},
		{"decision-approved", shop.token, page(approved), 200, ""},
		{"decision-waiting", shop.token, waiting, 200, ""},
		{"decision-in-doubt", shop.token, page(withUnknown), 200, ""},
		{"decision-regretted", shop.token, page(regretted), 200, ""},
		{"entity", shop.token, "entity?id=Order/" + order, 200, ".timeline .known a"},
		{"entity-customer", shop.token, "entity?id=Customer/7&at=" + then, 200, ""},
		{"reviews", shop.token, "reviews", 200, ""},
		{"reviews-approved", shop.token, "reviews?status=approved", 200, ""},
		{"policies", shop.token, "policies", 200, ""},
		{"policy", shop.token, "policies/refunds.standard", 200, ""},
		{"proposal", shop.token, "proposals/" + url.PathEscape(proposal), 200, ""},
		{"proposal-of-a-setting", shop.token, "proposals/" + url.PathEscape(off), 200, ""},
		{"reviews-answered", reviewer.token, "reviews?answered=" + url.QueryEscape(similar), 200, ""},
		{"decision-to-withdraw", reviewer.token, "decisions/" + similar, 200, ""},
		{"backtest-draft", shop.token, "backtest?edit=refunds.standard@2", 200, ""},
		{"backtest", shop.token, "backtest?proposal=" + url.QueryEscape(proposal), 200, ""},
		{"look-back", shop.token, "look-back", 200, ""},
		{"rollout-shadow", shop.token, "rollout", 200, ""},
		{"rollout-observed", sales.token, "rollout", 200, ""},
		{"decision-in-shadow", shop.token, page(shop.find(&v1.ListDecisionsRequest{Rollout: v1.Rollout_ROLLOUT_SHADOW}, nil)), 200, ""},
		{"decision-observed", sales.token, page(sales.find(&v1.ListDecisionsRequest{Rollout: v1.Rollout_ROLLOUT_OBSERVED}, nil)), 200, ""},
		{"switch", shop.token, "switch?kind=tenant", 200, ""},
		{"not-found", shop.token, "decisions/1-00000000", 404, ""},
		{"overview-stopped", sales.token, "overview?days=7", 200, ""},
		{"decision-owners", bank.token, page(sanctioned), 200, ""},
		{"overview-empty", shared.tokens["retail"], "overview", 200, ""},
		{"as-reviewer", shop.grant("night-desk", "reviewer"), waiting, 200, ""},
		{"as-executor", shop.grant("payments", "executor"), "", 200, ""},
	}...)
}

// propose has an author shorten the return window in a tenant that requires approval. It returns that proposal,
// and the one that then turned approval off again, so that the other tests can make grants.
func propose(shop admin) (pack, off string) {
	author := shop
	author.token = shop.grant("pricing", "author")
	call(shop, shop.SetPolicyApproval, &v1.SetPolicyApprovalRequest{Required: true})
	schema, err := os.ReadFile("../../seed/refunds/schema.yaml")
	if err != nil {
		shop.t.Fatal(err)
	}
	draft := strings.Replace(shorterWindow(shop), "version: 2", "version: 3", 1)
	pack = call(author, shop.LoadPack, &v1.LoadPackRequest{Files: []*v1.File{{Name: "schema.yaml", Data: schema}, {Name: "policies/window.yaml", Text: draft}}}).GetProposalId()
	off = call(shop, shop.SetPolicyApproval, &v1.SetPolicyApprovalRequest{}).GetProposalId()
	call(author, shop.AnswerProposal, &v1.AnswerProposalRequest{ProposalId: off, Approve: true})
	return pack, off
}

// shorterWindow returns the standard policy with ten days in place of fourteen.
func shorterWindow(shop admin) string {
	for _, version := range call(shop, shop.ListPolicies, &v1.ListPoliciesRequest{}).GetVersions() {
		if version.GetPolicy() == "refunds.standard" && strings.Contains(version.GetYaml(), "addDays(14)") {
			return strings.Replace(version.GetYaml(), "addDays(14)", "addDays(10)", 1)
		}
	}
	shop.t.Fatal("the demo has no window of 14 days")
	return ""
}

// seriousFindings takes the rules to run.
const seriousFindings = `axe.run({resultTypes: ["violations"], %s}).then(r => r.violations
	.filter(v => v.impact === "serious" || v.impact === "critical")
	.map(v => v.id + ": " + v.nodes.slice(0, 3).map(n => n.target + ": " + n.failureSummary).join("\n")))`

func TestEveryPageIsAccessibleAndFitsAPhone(t *testing.T) {
	pages := pagesToCheck(t)
	axe, err := os.ReadFile(filepath.Join(os.Getenv("PRECEPT_TEST_NODE_MODULES"), "axe-core", "axe.min.js"))
	if err != nil {
		tenanttest.Lacking(t, "this needs axe-core; set PRECEPT_TEST_NODE_MODULES to what test/browser/tools.sh prints")
	}
	tabs := map[string]tab{"": newTab(t)}
	for _, s := range pages {
		if _, has := tabs[s.token]; !has {
			start := ""
			if isAbsolute(s.path) {
				start = s.path
			}
			tabs[s.token] = newTab(t).signIn(s.token, start)
		}
		t.Run(s.name, func(t *testing.T) {
			b := tabs[s.token]
			b.t = t
			b.do(chromedp.EmulateViewport(1280, 900))
			if status := b.open(s.path); status != s.status {
				t.Fatalf("got status %d, want %d: %s", status, s.status, b.text("main"))
			} else if s.then != "" {
				b.click(s.then)
			}
			b.expectTrue(`document.querySelectorAll("h1").length === 1 && !document.querySelector("[style]")`)
			b.do(chromedp.Evaluate[chromedp.Void](string(axe)))
			for scheme, rules := range map[string]string{"light": "", "dark": `runOnly: ["color-contrast", "link-in-text-block"]`} { // the two differ only in colour
				b.prefer(scheme)
				b.screenshot(s.name + "-" + scheme)
				for _, finding := range run(b, chromedp.Evaluate[[]string](fmt.Sprintf(seriousFindings, rules), chromedp.EvalAwaitPromise)) {
					t.Errorf("%s: %s", scheme, finding)
				}
			}
			b.prefer("light")
			b.do(chromedp.EmulateViewport(390, 844))
			b.screenshot(s.name + "-narrow")
			b.expectTrue(`document.documentElement.scrollWidth <= innerWidth`)
		})
	}
}

func (b tab) screenshot(name string) {
	if *shots != "" {
		b.save(filepath.Join(*shots, name+".png"), chromedp.FullScreenshot(100))
	}
}

func (b tab) save(path string, picture chromedp.Action[[]byte]) {
	if err := os.WriteFile(path, run(b, picture), 0o644); err != nil {
		b.t.Fatal(err)
	}
}
