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

// host runs a match as the command does, and returns the URL that it prints.
func host(t *testing.T, m Match) (url string, stop func()) {
	ctx, stop := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- m.Run(ctx, out)
		_ = out.Close()
	}()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	for lines, found := bufio.NewScanner(printed), false; !found; _, url, found = strings.Cut(lines.Text(), "Play at ") {
		require.True(t, lines.Scan(), "no URL was printed")
	}
	go io.Copy(io.Discard, printed) //nolint:errcheck // it ends with the match
	return url, stop
}

func TestTheDemoIsPlayedAtItsURL(t *testing.T) {
	url, stop := host(t, Match{Bots: 7, Actors: 100})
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
