package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/precept-graph/precept/internal/engine/tenant/tenanttest"
)

const editorRoot = `document.querySelector(".code-editor").shadowRoot`

// typeInEditor selects the first place of a text in the editor, and types over it.
func (b tab) typeInEditor(over, keys string) {
	b.t.Helper()
	b.waitUntil(`document.querySelector(".code-editor")`)
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`{
		const root = %s, over = %q, texts = document.createTreeWalker(root.querySelector(".cm-content"), NodeFilter.SHOW_TEXT);
		root.querySelector(".cm-content").focus();
		const places = []; // a node and an offset for each character, since a mark may cut a word in two
		while (texts.nextNode()) for (let i = 0; i < texts.currentNode.length; i++) places.push([texts.currentNode, i]);
		const at = places.map(([node, i]) => node.data[i]).join("").indexOf(over), last = places[at + over.length - 1];
		if (over) root.getSelection().setBaseAndExtent(...places[at], last[0], last[1] + 1);
		document.dispatchEvent(new Event("selectionchange"));
	}`, editorRoot, over)), chromedp.KeyEvent(keys))
}

// awaitCheck waits until the editor's marks and its status are those of all that has been typed.
func (b tab) awaitCheck() {
	b.t.Helper()
	b.waitUntil(`document.querySelector("#draft-status:not([aria-busy])")`)
}

// backtest runs the draft. It first waits for the check, whose answer may move the button.
func (b tab) backtest() {
	b.t.Helper()
	b.awaitCheck()
	b.click("#draft .primary")
}

func (b tab) draftHolds(text string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`document.querySelector(".code-editor") && document.querySelector("textarea").value.includes(%q)`, text))
}

// offers waits until the editor's list of completions has a name.
func (b tab) offers(name string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf(`[...%s.querySelectorAll(".cm-completionLabel")].some((label) => label.textContent === %q)`, editorRoot, name))
}

func TestTheEditorMarksAMistakeOnItsLineAndCompletesFromTheSchema(t *testing.T) {
	b := newTab(t).signIn(adminOf(t, "refunds").grant("Eda", "author"), "backtest?edit=refunds.standard")
	b.typeInEditor("delivered_on", "delivered_at")
	b.awaitCheck()
	b.waitUntil(editorRoot + `.querySelector(".cm-lintRange-error")?.closest(".cm-line").textContent.includes("deadline: args.order.delivered_at")`)
	b.expectTrue(editorRoot + `.querySelector(".cm-lint-marker-error") !== null && ` + editorRoot + `.querySelector(".cm-lineNumbers").textContent.includes("123")`)
	b.shows("#draft-status", `did you mean "delivered_on"`)

	b.typeInEditor("delivered_at", "placed_by.bus")
	b.offers("business")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Backspace, len("placed_by.bus")) + "deliv"))
	b.offers("delivered_on")
	b.do(chromedp.KeyEvent("ered_on"))
	b.waitUntil(`document.querySelector("#draft-status").textContent === "No mistake was found."`)

	for keys, name := range map[string]string{
		"vali": "valid_from", "permits: [ref": "refund.issue", "scope: principal.orders.exists(o, o.tot": "total", "clock: now.addD": "addDays",
		"rules:\n  - requ": "require",
	} {
		b.do(chromedp.Evaluate[chromedp.Void](`sessionStorage.clear()`))
		b.open("backtest")
		b.typeInEditor("", strings.ReplaceAll(keys, "\n", kb.Enter))
		b.offers(name)
	}
}

func TestWhatWasTypedOutlivesALinkAndASession(t *testing.T) {
	shop := adminOf(t, "refunds")
	token := shop.grant("Kay", "author")
	b := newTab(t).signIn(token, "backtest?edit=refunds.standard")
	b.typeInEditor("final sale", "last/chance")
	b.click(`nav a[href$=policies]`)
	b.open("backtest?edit=refunds.standard")
	b.draftHolds("last/chance")

	b.click(`[action$=sign-out] button`)
	b.signIn(shop.grant("Other", "author"), "backtest")
	b.waitUntil(`document.querySelector(".code-editor") && document.querySelector("textarea").value === ""`)
	b.click(`[action$=sign-out] button`)
	b.signIn(token, "backtest")
	b.draftHolds("last/chance")

	b.awaitCheck()
	b.do(press("#draft-restored button"))
	b.open("backtest?edit=refunds.standard")
	b.draftHolds("final sale")
}

func TestOneAuthorProposesAPolicyAndAnotherApprovesIt(t *testing.T) {
	for _, s := range screens {
		t.Run(s.name, func(t *testing.T) {
			c := newCompany(t, s)
			c.Expect(tenanttest.Refund(1, 30), tenanttest.Allow)
			dana := c.signIn("dana", "policies/refunds")
			dana.click(".head a[href*=edit]")
			dana.typeInEditor("amount", "amont")
			dana.awaitCheck()
			dana.waitUntil(editorRoot + `.querySelector(".cm-lint-marker-error")`)
			dana.isAccessible()
			dana.screenshot("editor-" + s.name)
			dana.typeInEditor("amont", "amount")
			dana.typeInEditor("50.00", "20.00")
			dana.backtest()
			dana.shows("#flipped", "1")
			dana.isAccessible()
			dana.screenshot("flips-" + s.name)

			dana.click("#propose button")
			dana.shows("main", "refunds v2", "Dana Wu", "nobody approves their own")
			dana.expectTrue(`!document.querySelector("[value=approve]")`)
			c.Expect(tenanttest.Refund(1, 30), tenanttest.Allow)

			eli := c.signIn("eli", "policies")
			eli.click("a[href*=proposals]")
			eli.isAccessible()
			eli.click("[value=approve]")
			eli.shows("main", "Eli Roth (eli@example.com) approved it")
			c.Expect(tenanttest.Refund(1, 30), tenanttest.Review)
		})
	}
}
