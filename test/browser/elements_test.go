package browser_test

import (
	"context"
	"fmt"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Elements are found by scripts in the page. chromedp's own selectors and Poll use its copy of the
// document, which on a busy machine can still be the last page's when the next one has loaded.

// once waits until a script gives something true, and returns what a function makes of that.
func once[T any](script, function string) chromedp.Action[T] {
	return chromedp.Evaluate[T](fmt.Sprintf(`(async () => {
		for (;;) {
			const found = %s;
			if (found) return (%s)(found);
			await new Promise((wake) => setTimeout(wake, 10));
		}
	})()`, script, function), chromedp.EvalAwaitPromise)
}

func element(selector string) string { return fmt.Sprintf(`document.querySelector(%q)`, selector) }

func visibleElement(selector string) string {
	return fmt.Sprintf(`(%[1]s?.checkVisibility() && %[1]s)`, element(selector))
}

// press presses the mouse in the middle of an element.
func press(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		at, err := once[[2]float64](visibleElement(selector), `(element) => {
			element.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
			const box = element.getClientRects()[0];
			return [box.x + box.width / 2, box.y + box.height / 2];
		}`)(ctx, target)
		if err != nil {
			return err
		}
		return chromedp.Do(ctx, chromedp.MouseClickXY(at[0], at[1]))
	})
}

func focus(selector string) chromedp.Action[chromedp.Void] {
	return once[chromedp.Void](visibleElement(selector), `(element) => element.focus()`)
}

// waitUntil waits for a script to give true.
func (b tab) waitUntil(script string) {
	b.t.Helper()
	b.do(once[chromedp.Void](script, `() => {}`))
}

func (b tab) write(selector, text string) {
	b.t.Helper()
	b.do(focus(selector), chromedp.KeyEvent(text))
}

func (b tab) text(selector string) string {
	b.t.Helper()
	return run(b, once[string](element(selector), `(element) => element.textContent`))
}

func (b tab) upload(selector, file string) {
	b.t.Helper()
	input := run(b, once[*runtime.RemoteObject](element(selector), `(element) => element`))
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, dom.SetFileInputFiles, dom.SetFileInputFilesParams{Files: []string{file}, ObjectID: input.ObjectID})
		return err
	}))
}
