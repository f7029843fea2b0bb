package browser_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
	v1 "github.com/precept-graph/precept/proto/precept/v1"
)

func TestFromAnOrderToTheFactThatDeniedItsRefundInThreeClicks(t *testing.T) {
	shop := adminOf(t, "refunds")
	denied, order := shop.lateRefund()
	var delivered string
	for _, r := range call(shop, shop.GetNodeHistory, &v1.GetNodeHistoryRequest{Node: "Order/" + order}).GetFields() {
		if r.GetField() == "delivered_on" {
			delivered = r.GetValue()
		}
	}
	b := newTab(t).signIn(shop.grant("ana", "analyst"), "")
	row := fmt.Sprintf("[data-decision=%q]", denied.GetDecisionId())

	b.write("#search", order)
	b.click(".search button")
	b.click(row)
	b.shows("h1", "denied", "return window closed")
	b.shows("#today", "deny")
	b.shows("#why", "today <= deadline")
	if *readme {
		b.prefer("light")
		b.do(chromedp.EmulateViewport(1440, 960), chromedp.MouseEvent("mouseMoved", 0, 0))
		b.save("../../docs/images/console.png", chromedp.CaptureScreenshot())
	}
	b.click("#causes .fact.deny")

	b.shows("h1", order)
	b.shows("tr:target", "delivered_on "+delivered, "carrier")
	b.expectTrue(`(r => r.top >= 0 && r.bottom <= innerHeight)(document.querySelector("tr:target").getBoundingClientRect())`)

	b.click("tr:target td:last-child a") // and back, to those that relied on it
	b.shows(row, order)
}

func TestAReviewerApprovesACase(t *testing.T) {
	shop := adminOf(t, "refunds")
	id := shop.openCase("90001")
	card := fmt.Sprintf("[data-case=%q] ", id)
	b := newTab(t).signIn(shop.grant("Remy", "reviewer", "supervisors", "finance"), "")
	b.shows("h1", "Reviews")

	b.write(card+"[name=note]", "The parcel is back."+kb.Enter) // which must answer nothing
	b.click(card + "[value=approve]")
	b.shows(".notice", id+" is approved")
	got := call(shop, shop.GetReview, &v1.GetReviewRequest{ReviewId: id}).GetReview()
	if last := got.GetAnswers()[len(got.GetAnswers())-1]; got.GetStatus() != v1.ReviewStatus_REVIEW_STATUS_APPROVED || last.GetReviewer() != "Remy" || last.GetNote() != "The parcel is back." {
		t.Errorf("the case is %v, with %v", got.GetStatus(), got.GetAnswers())
	}
	b.click(".notice a")
	b.shows("#case", "Remy approved", "The parcel is back.")
	b.click("#case [value=withdraw]")
	b.shows("#case", "withdrew that", "0 of 1")
}

func TestADoubleTapGivesOneAnswer(t *testing.T) {
	shop := adminOf(t, "refunds")
	below, top := shop.openCase("90011"), shop.openCase("90012")
	b := newTab(t).signIn(shop.grant("Tam", "reviewer", "supervisors", "finance"), "")
	at := run(b, chromedp.Evaluate[[2]float64](`(r => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector("[value=approve]").getBoundingClientRect())`))
	b.load(chromedp.MouseClickXY(at[0], at[1]))
	b.expectTrue(`[...document.querySelectorAll(".answer button")].every(button => !button.checkVisibility())`)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	for id, want := range map[string]int{top: 1, below: 0} {
		if got := call(shop, shop.GetReview, &v1.GetReviewRequest{ReviewId: id}).GetReview().GetAnswers(); len(got) != want {
			t.Errorf("the case %s has the answers %v", id, got)
		}
	}

	b.open("reviews?answered=" + top)
	card := fmt.Sprintf("[data-case=%q] ", below)
	b.do(press(card + "summary"))
	b.click(card + "[value=reject]")
	b.shows(".notice", below+" is rejected")
}

func TestAnAuthorReadsABacktest(t *testing.T) {
	shop := adminOf(t, "refunds")
	draft := shorterWindow(shop)
	want := call(shop, shop.Backtest, &v1.BacktestRequest{Files: []*v1.File{{Name: "policies/a.yaml", Text: draft}}}).GetReport()
	if want.GetFlipped() == 0 {
		t.Fatal("a shorter window flips nothing in the demo")
	}
	reads := func(b tab) {
		t.Helper()
		if got := strings.ReplaceAll(b.text("#flipped"), ",", ""); got != fmt.Sprint(want.GetFlipped()) {
			t.Errorf("the page has %s flips, and the API %d", got, want.GetFlipped())
		}
		b.shows("#method", want.GetMethod())
		b.shows("#groups", "refunds.standard#window", want.GetGroups()[0].GetAtStake()[0].GetAmount())
	}
	author := shop.grant("Abe", "author")
	b := newTab(t).signIn(author, "policies/refunds.standard?version=2")
	b.shows("#diff", "addDays(30)", "addDays(14)")
	b.click(".head a[href*=edit]")
	b.typeInEditor("14)", "10)") // the draft has today's date too
	b.backtest()
	reads(b)

	// The address is all that a colleague needs.
	reads(newTab(t).signIn(shop.grant("Ann", "analyst"), strings.TrimPrefix(run(b, chromedp.Location()), shared.origin+"/console/")))

	file := filepath.Join(t.TempDir(), "window.yml")
	if err := os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(draft, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	b.open("backtest")
	b.upload("[type=file]", file)
	b.backtest()
	reads(b)
}

func TestTheKeyboardAloneIsEnough(t *testing.T) {
	shop := adminOf(t, "refunds")
	denied, _ := shop.lateRefund()
	b := newTab(t).signIn(shop.token, "policies")
	b.do(chromedp.KeyEvent(kb.Tab))
	b.expectTrue(`document.activeElement.matches(".skip") && document.activeElement.getBoundingClientRect().top >= 0 && getComputedStyle(document.activeElement).outlineStyle === "solid"`)
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Tab))
	b.expectTrue(`document.activeElement.matches("main a")`)
	b.do(slash(), chromedp.KeyEvent(denied.GetDecisionId()))
	b.load(chromedp.KeyEvent(kb.Enter))
	b.shows(".eyebrow", denied.GetDecisionId())
	b.do(focus("#causes .box[href]"))
	b.load(chromedp.KeyEvent(kb.Enter))
	b.shows(".line:target", "id: window")
}

// slash presses the key as a keyboard does. KeyEvent sends its character apart, and a page cannot hold that back.
func slash() chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
		return err
	})
}

func TestTheThemeFollowsTheSystemUntilItIsChosen(t *testing.T) {
	const dark = `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`
	retail := adminOf(t, "retail")
	b := newTab(t).signIn(retail.token, "")
	b.prefer("dark")
	b.expectTrue(dark)
	b.do(press("#theme"))
	b.expectTrue("!(" + dark + ")")
	b.open("policies")
	b.expectTrue("!(" + dark + ")")
	b.do(press("#theme"))
	b.expectTrue(dark)
	b.prefer("light")
	b.expectTrue("!(" + dark + ")")
}

func TestTheListIsLiveAndHostileTextStaysText(t *testing.T) {
	const attack = `</title></svg><script>alert(1)</script><img src=//elsewhere.invalid onerror=alert(1)>`
	airline := adminOf(t, "airline")
	b := newTab(t).signIn(airline.grant("Alex", "analyst"), "decisions")
	id := call(airline, airline.ValidateAction, &v1.ValidateActionRequest{Action: attack, ArgsJson: fmt.Sprintf(`{"note":%q}`, attack), Principal: "User/" + attack}).GetDecisionId()
	row := fmt.Sprintf("[data-decision=%q]", id)
	b.shows(row, attack[:40]) // it waits for the row
	b.click(row + " .row-link")
	b.shows(".details", attack)
	b.expectTrue(`document.scripts.length === 1 && document.querySelectorAll("main img").length === 0`)

	b.open("decisions")
	call(airline, airline.RevokeGrant, &v1.RevokeGrantRequest{Name: "Alex"})
	b.load(chromedp.MouseEvent("mouseMoved", 0, 0))
	b.shows("main", "Your session has ended")
}

func TestThePolicyStopsAnInlineScript(t *testing.T) {
	adminOf(t, "retail")
	b := newTab(t)
	b.open("sign-in")
	run(b, chromedp.Evaluate[bool](`new Promise(done => {
		document.addEventListener("securitypolicyviolation", () => done(true));
		document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"}));
	})`, chromedp.EvalAwaitPromise))
	b.expectTrue("!window.ran")
	if faults := b.faults(); len(faults) != 1 || !strings.Contains(faults[0], "Content Security Policy") { // as any other test would have noticed
		t.Errorf("the tab noted %q", faults)
	}
}

func TestTheKillSwitchAsksFirst(t *testing.T) {
	airline := adminOf(t, "airline")
	stopped := func() bool {
		res := call(airline, airline.ValidateAction, &v1.ValidateActionRequest{Action: "send_certificate", ArgsJson: `{"user_id":"emil","amount":150}`, Principal: "User/emil"})
		return res.GetVerdict() == tenanttest.Deny && res.GetReasons()[0].GetCode() == v1.ReasonCode_REASON_CODE_STOPPED
	}
	b := newTab(t).signIn(airline.token, "")
	b.click("#switch .danger")
	if stopped() {
		t.Fatal("it stopped before it was confirmed")
	}
	b.write("[name=reason]", "A drill")
	b.click(".confirm button")
	if !stopped() {
		t.Error("it did not stop")
	}
	b.shows(".notice.deny", "Everything is stopped", "A drill")
	b.click(".notice.deny a")
	b.write("[name=reason]", "Over")
	b.click(".confirm button")
	if stopped() {
		t.Error("it did not resume")
	}
	b.shows(".notice.allow", "resumed the tenant: Over")
	b.shows("#history", "A drill", "Over")
}

func TestFromTheOverviewToAChangeThatNobodyReported(t *testing.T) {
	till := adminOf(t, "airline")
	unreported, overdue := till.leaveUnsettled("w2")
	card := func(id string) string { return fmt.Sprintf("[data-decision=%q] ", id) }
	b := newTab(t).signIn(till.grant("ana", "analyst"), "overview")

	b.click("#sources header a")
	b.write("[name=entity]", "w2")
	b.click(".filters button")
	b.shows(card(unreported), "Wallet/w2.balance less 40.00 EUR", "Pending", "precept outcome "+unreported+" failed")

	b.click(".tabs a:last-child")
	b.shows(card(overdue), "Never booked", "less 15.00 EUR")
	b.expectTrue(`document.querySelectorAll("[data-decision]").length === 1`)

	b.click(card(overdue) + "h2 a")
	b.shows("#changes", "Wallet/w2.balance less 15.00 EUR", "Overdue")
	b.shows("#trace", "100.00 EUR from backend, less 40.00 EUR pending (decision "+unreported+")")
}

func TestOnAPhoneTheButtonsAreLargeAndApartAndANoteOutlivesItsSession(t *testing.T) {
	shop := adminOf(t, "refunds")
	page := "decisions/" + shop.openCase("90021")
	b := newTab(t).signIn(shop.grant("Pia", "reviewer", "supervisors", "finance"), page)
	b.do(chromedp.EmulateViewport(390, 844))
	b.expectTrue(`(([args, reject, approve]) => args.bottom < reject.top && Math.min(reject.height, approve.height) >= 44 && approve.left - reject.right >= 16)(
		[".arguments", "[value=reject]", "[value=approve]"].map(part => document.querySelector("#case " + part).getBoundingClientRect()))`)

	b.write("[name=note]", "I rang the carrier.")
	call(shop, shop.RevokeGrant, &v1.RevokeGrantRequest{Name: "Pia"})
	b.load(press("[value=approve]"))
	b.shows("#unsent", "Nothing was recorded", "I rang the carrier.")
	b.signIn(shop.grant("Pia", "reviewer", "supervisors", "finance"), page)
	b.click("[value=approve]")
	b.shows("#case", "Pia approved", "I rang the carrier.")
	b.expectTrue(`document.querySelector("[name=note]").value === ""`)
}
