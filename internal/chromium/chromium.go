//go:build e2e

// Package chromium drives a page in headless Chromium, for tests behind the build tag e2e.
//
// It acts as a user does, with real key and mouse events. Whatever goes wrong fails the test, and so does
// an exception that the page does not catch. The browser is the one that $CHROMIUM names, or else
// chromium on the PATH.
package chromium

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

// The size of the viewport.
const (
	Width  = 1280
	Height = 720
)

// deadline is for each step, on a machine that may be loaded.
const deadline = 45 * time.Second

// Page is a tab, in a browser of its own that ends with the test.
type Page struct {
	t   testing.TB
	ctx context.Context
}

// Open starts a browser and loads a URL.
func Open(t testing.TB, url string) *Page {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	require.NoError(t, err, "install Chromium, or name it in $CHROMIUM")
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(deadline),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"), // it is to reach only the test
	)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, logged := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(logged)
		for m, err := range messages {
			switch {
			case err != nil:
				return
			case m.IsException():
				t.Errorf("the page threw: %v", m)
			default:
				t.Logf("console: %v", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		<-logged
	})
	p := &Page{t, ctx}
	run(p, "sizing the viewport", chromedp.EmulateViewport(Width, Height))
	run(p, "loading "+url, chromedp.Navigate(url))
	return p
}

func run[T any](p *Page, what string, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, deadline)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(p.t, err, what)
	return result
}

// Eval returns the value of a JavaScript expression, which may await, by way of JSON.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return run(p, expression, chromedp.Evaluate[T](fmt.Sprintf("(async () => (%s))()", expression), chromedp.EvalAwaitPromise))
}

// Wait waits until a JavaScript expression is truthy.
func (p *Page) Wait(expression string) {
	p.t.Helper()
	for end := time.Now().Add(deadline); !Eval[bool](p, "!!("+expression+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			require.FailNow(p.t, "it never came true: "+expression, "the page shows:\n%s", Eval[string](p, "document.body.innerText"))
		}
	}
}

// Text returns the text in an element.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	return run(p, "reading "+selector, chromedp.TextContent(chromedp.CSS(selector)))
}

// WaitText waits until an element's text contains some.
func (p *Page) WaitText(selector, text string) {
	p.t.Helper()
	p.Wait(fmt.Sprintf("document.querySelector(%q)?.textContent.includes(%q)", selector, text))
}

// Set gives a field or a menu a value.
func (p *Page) Set(selector, value string) {
	p.t.Helper()
	run(p, "setting "+selector, chromedp.SetValue(chromedp.CSS(selector), value))
}

// Click clicks on an element, once it is visible.
func (p *Page) Click(selector string) {
	p.t.Helper()
	run(p, "clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Point moves the mouse.
func (p *Page) Point(x, y float64) {
	p.t.Helper()
	run(p, "moving the mouse", chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

// Hold presses the keys of some characters, until release is called.
func (p *Page) Hold(keys string) (release func()) {
	p.t.Helper()
	send := func(kind input.DispatchKeyEventType) {
		p.t.Helper()
		for _, key := range keys {
			event := *kb.Encode(key)[0]
			event.Type = kind
			run(p, "pressing "+string(key), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
				_, err := chromedp.Call(ctx, input.DispatchKeyEvent, event)
				return err
			}))
		}
	}
	send(kb.KeyDown)
	return func() { send(kb.KeyUp) }
}

// Screenshot saves a PNG under the test's name and this one, if $SCREENSHOTS names a directory.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		file := filepath.Join(dir, strings.ReplaceAll(p.t.Name(), "/", "-")+"-"+name+".png")
		require.NoError(p.t, os.WriteFile(file, run(p, "taking a screenshot", chromedp.CaptureScreenshot()), 0o644))
	}
}
