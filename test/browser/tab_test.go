package browser_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// stepTimeout bounds one step, so that a selector that matches nothing fails its test and does not hang it.
const stepTimeout = time.Minute

func findChromium() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func startChromium(path string) (_ context.Context, quit func(), _ error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // it does not start as root otherwise
	allocator, end := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeFirst := chromedp.NewContext(allocator)
	return ctx, func() { closeFirst(); end() }, chromedp.Do(ctx)
}

// A tab has cookies of its own. Its test fails on a breach of the content security policy, a
// script's error, a dialog, or a request to anywhere but the console.
type tab struct {
	t   *testing.T
	ctx context.Context
	// faults returns those since it was last called.
	faults func() []string
}

func newTab(t *testing.T) tab {
	t.Helper()
	needDemo(t)
	ctx, closeTab := chromedp.NewContext(shared.chromium, chromedp.WithNewBrowserContext())
	var mu sync.Mutex
	var faults []string
	b := tab{t, ctx, func() (taken []string) {
		mu.Lock()
		defer mu.Unlock()
		taken, faults = faults, nil
		return taken
	}}
	t.Cleanup(func() {
		closeTab()
		for _, fault := range b.faults() {
			t.Error(fault)
		}
	})
	if err := chromedp.Listen(ctx, func(event any) {
		if fault := faultIn(event); fault != "" {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, fault)
		}
	}); err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.EmulateViewport(1440, 900))
	return b
}

func faultIn(event any) string {
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		// Chromium draws its own date picker from a data: address.
		if url := e.Request.URL; !isOfOurServers(url) && !strings.HasPrefix(url, "data:") {
			return "a request went to " + url
		}
	case *cdplog.EventEntryAdded:
		if e.Entry.Source == "security" || e.Entry.Level == "error" && e.Entry.Source != "network" {
			return "the browser says: " + e.Entry.Text
		}
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("a script failed: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *page.EventJavascriptDialogOpening:
		return "a dialog opened: " + e.Message
	}
	return ""
}

func run[T any](b tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, stepTimeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

// load takes steps that lead to another page, and returns its status.
func (b tab) load(steps ...chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	return int(run(b, func(ctx context.Context, _ *chromedp.Target) (*network.Response, error) {
		return chromedp.RunResponse(ctx, steps...)
	}).Status)
}

func (b tab) open(path string) int {
	b.t.Helper()
	if !isAbsolute(path) {
		path = shared.origin + "/console/" + path
	}
	return b.load(chromedp.Navigate(path))
}

// click presses the mouse on a link or a button, and waits for the page that it leads to.
func (b tab) click(selector string) {
	b.t.Helper()
	if status := b.load(press(selector)); status != 200 {
		b.t.Fatalf("%s led to status %d: %s", selector, status, b.text("main"))
	}
}

// signIn goes to a page by way of the form.
func (b tab) signIn(token, path string) tab {
	b.t.Helper()
	b.open(path)
	b.write("[name=token]", token)
	b.click("main button")
	return b
}

// shows checks that an element holds some texts.
func (b tab) shows(selector string, texts ...string) {
	b.t.Helper()
	got := strings.Join(strings.Fields(b.text(selector)), " ")
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.t.Errorf("%s lacks %q: %.600s", selector, text, got)
		}
	}
}

func (b tab) expectTrue(script string) {
	b.t.Helper()
	if !run(b, chromedp.Evaluate[bool](script)) {
		b.t.Errorf("it is not so that %s", script)
	}
}

// prefer sets the system's own choice between "light" and "dark".
func (b tab) prefer(scheme string) {
	b.t.Helper()
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		return err
	}))
}
