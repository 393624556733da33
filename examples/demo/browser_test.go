//go:build e2e

package demo

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/chromium"
)

// host runs a match as the command does, and returns the URL that it prints after some words.
func host(t *testing.T, m Match, words string) (url string, stop func()) {
	ctx, stop := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- m.Run(ctx, out)
		_ = out.Close()
	}()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	for lines, found := bufio.NewScanner(printed), false; !found; _, url, found = strings.Cut(lines.Text(), words) {
		require.True(t, lines.Scan(), "no URL was printed")
	}
	go io.Copy(io.Discard, printed) //nolint:errcheck // it ends with the match
	return url, stop
}

func TestTheDemoIsPlayedAtItsURL(t *testing.T) {
	url, stop := host(t, Match{Bots: 7, Actors: 100}, "Play at ")
	p := chromium.Open(t, url)
	p.Wait("!play.disabled")
	p.Screenshot("lobby")
	p.Set("#name", "bot-1")
	p.Click("#play")
	p.WaitText("#problem", "a bot has that name")

	p.Set("#name", "ada")
	p.Click("#play")
	p.WaitText("#transport", "WebTransport")
	p.WaitText("#squad", "bot-")
	p.WaitText("#scores", "ada")
	p.Wait(`/^[1-9][\d,]* B\/s$/.test(bytes.textContent) && parseFloat(window["round-trip"].textContent) > 0`)
	p.Screenshot("playing")

	stop()
	p.WaitText("#problem", "shut down")
}

// docs/inspector.png is this test's screenshot.
func TestTheDemoIsInspectedAtItsURL(t *testing.T) {
	url, _ := host(t, Match{Bots: 100, Actors: 1000, Seed: 1}, "Inspect at ")
	p := chromium.Open(t, url)
	p.WaitText("#players", "bot-100")
	p.WaitText("#bytes-total", "all players")
	p.Wait(`parseInt(document.querySelector("#totals dd").textContent.replace(",", "")) > 360`)
	p.Screenshot("world")

	p.Click(`#players button[value="bot-2"]`)
	p.Click("#checksums")
	p.WaitText("#bytes-total", "bot-2")
	p.Wait(`/checksums[1-9][\d,]{3,}desyncs0$/.test(totals.textContent)`)
	// A link to something just out of its sight.
	p.Wait(`await (async () => {
		const get = async (path) => (await fetch("api/" + path)).json();
		const [map, scope] = [await get("map"), await get("scope?player=bot-2")];
		const eye = map.players.find((p) => p.name == "bot-2").views?.[0].at;
		const far = (o) => Math.abs(Math.hypot(o.at.X - eye.X, o.at.Y - eye.Y) - 1.2 * map.classes[o.class].cull);
		const out = map.objects.filter((o) => eye && !o.dormant && !scope.objects.some((s) => s.id == o.id));
		return out.length && (location.hash = "player=bot-2&object=" + out.sort((a, b) => far(a) - far(b))[0].id);
	})()`)
	p.WaitText("#why", `the scope of "bot-2"`)
	p.Screenshot("why")
}
