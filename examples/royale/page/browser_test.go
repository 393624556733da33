//go:build e2e

package page_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/examples/royale"
	"github.com/repnode/repnode/examples/royale/bot"
	"github.com/repnode/repnode/examples/royale/page"
	"github.com/repnode/repnode/examples/royale/server"
	"github.com/repnode/repnode/internal/chromium"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/web"
)

// island is a royale in which each bot is a squad. The player lands beside the first, as its guest.
type island struct {
	bots      []string
	seed      uint64
	round     time.Duration        // by default so long that the zone hurts nobody
	endpoints func(*web.Endpoints) // changes what the page is told
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// open starts the match and shows its lobby. The page's exports are then window.royale.
func (i island) open(t *testing.T) *chromium.Page {
	quiet := slog.New(slog.DiscardHandler)
	n := must(node.New(node.Config{Logger: quiet}))
	must(server.New(n, server.Config{
		SquadSize: 1, Round: cmp.Or(i.round, time.Hour), Seed: i.seed, OnError: func(err error) { t.Error(err) },
	}))
	browsers := must(web.Listen(n, web.Config{Logger: quiet}))
	site := httptest.NewServer(page.Handler(func(name string) (string, error) {
		e := browsers.Endpoints()
		if i.endpoints != nil {
			i.endpoints(&e)
		}
		join, err := n.Invite(name, map[string]any{server.GuestClaim: true})
		return e.Join(join), err
	}))

	var running sync.WaitGroup
	t.Cleanup(func() {
		running.Wait()
		site.Close()
		assert.NoError(t, browsers.Close())
	})
	running.Go(func() { assert.NoError(t, n.Run(t.Context())) })
	for _, name := range i.bots {
		c := must(client.Dial(t.Context(), must(n.Invite(name, nil))))
		must(bot.New(c, 1))
		running.Go(func() { _ = c.Run(context.Background(), nil) }) // until the node tells it that it has shut down
	}

	p := chromium.Open(t, site.URL)
	chromium.Eval[bool](p, `!!(window.royale = await import("/royale.js"))`)
	return p
}

func join(p *chromium.Page, name, transport string) {
	p.Set("#name", name)
	if transport != "" {
		p.Set("#via", transport)
	}
	p.Click("#play")
	p.Wait("royale.game?.scene")
}

// whereIs returns where a fighter is drawn.
func whereIs(p *chromium.Page, name string) royale.Point {
	fighter := fmt.Sprintf("[royale.game.scene.self, ...royale.game.scene.others].find((f) => f.Name === %q)", name)
	p.Wait(fighter)
	at := chromium.Eval[map[string]float32](p, fighter+".Pos")
	return royale.Point{X: at["x"], Y: at["y"]}
}

func waitToMove(p *chromium.Page, name string, metres float32) {
	from := whereIs(p, name)
	p.Wait(fmt.Sprintf("[royale.game.scene.self, ...royale.game.scene.others].some((f) => f.Name === %q && Math.hypot(f.Pos.x - %v, f.Pos.y - %v) > %v)",
		name, from.X, from.Y, metres))
}

// runsUncorrected runs towards the middle, aiming elsewhere. A busy machine can make an input late, which is
// rightly corrected, so it has several tries at a stretch without that. If the node did not move the fighter
// as the page does, every tick of every stretch would be corrected.
func runsUncorrected(t *testing.T, p *chromium.Page, name string) {
	p.Point(chromium.Width/2+100, chromium.Height/2-37)
	for range 10 {
		from, keys, want := whereIs(p, name), []byte("sd"), royale.Point{X: 1, Y: 1}
		if from.Y > royale.IslandSize/2 {
			keys[0], want.Y = 'w', -1
		}
		if from.X > royale.IslandSize/2 {
			keys[1], want.X = 'a', -1
		}
		release := p.Hold(string(keys))
		waitToMove(p, name, 2)
		before := chromium.Eval[int](p, "royale.game.corrections")
		waitToMove(p, name, 10)
		corrections, to := chromium.Eval[int](p, "royale.game.corrections")-before, whereIs(p, name)
		release()
		if corrections == 0 {
			assert.InDelta(t, royale.Point{}.Bearing(want), from.Bearing(to), 0.3, "the way that it ran")
			return
		}
		t.Log(corrections, "corrections in a stretch")
	}
	t.Error("the prediction was always corrected")
}

func TestAPlayerJoinsMovesAndSeesABotMove(t *testing.T) {
	for transport, shown := range map[string]string{"webtransport": "WebTransport", "websocket": "WebSocket"} {
		t.Run(shown, func(t *testing.T) {
			p := island{bots: []string{"robin"}}.open(t)
			join(p, "ada", transport)
			p.WaitText("#transport", shown)
			waitToMove(p, "robin", 5)
			runsUncorrected(t, p, "ada")

			// Only the node spends ammunition, so it has had the inputs.
			ammo := p.Text("#ammo")
			p.Hold(" ")
			p.Wait("+ammo.textContent < " + ammo)
		})
	}
}

func TestAPlayerOpensADoorAndTakesWhatIsBehindIt(t *testing.T) {
	p := island{seed: 176}.open(t) // which lands the player at a door
	join(p, "ada", "")
	p.Wait("royale.game.scene.nearDoor")
	p.Screenshot("shut")
	p.Hold("e")()
	p.Wait("royale.game.scene.doors.some((door) => door.Open)")
	p.Wait("+ammo.textContent + +armour.textContent > 20")
	p.Screenshot("open")
}

func TestWebSocketStandsInForWebTransport(t *testing.T) {
	silent := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer silent.Close()
	for name, spoil := range map[string]func(*web.Endpoints){
		"UDP is blocked":             func(e *web.Endpoints) { e.WebTransport = "https://" + silent.LocalAddr().String() },
		"the certificate is unknown": func(e *web.Endpoints) { e.Certificates = e.Certificates[1:] },
	} {
		t.Run(name, func(t *testing.T) {
			p := island{bots: []string{"robin"}, endpoints: spoil}.open(t)
			join(p, "ada", "")
			p.WaitText("#transport", "WebSocket")
			waitToMove(p, "robin", 5)
		})
	}
}

// A page that sent one datagram a frame would fall behind by more than half a second each second.
func TestABusyPageKeepsUp(t *testing.T) {
	p := island{}.open(t)
	join(p, "ada", "webtransport")
	chromium.Eval[int](p, `(function busy() {
		window.busyFrames = (window.busyFrames ?? 0) + 1;
		for (const end = performance.now() + 70; performance.now() < end; );
		return requestAnimationFrame(busy);
	})()`)
	p.Wait("busyFrames > 50")
	p.Wait(`parseFloat(window["round-trip"].textContent) < 1000`)
}

func TestNamesStayText(t *testing.T) {
	const mine, other = `<img src=x onerror=hit=1>`, `</li><script>hit=1</script>&lt;`
	p := island{bots: []string{other, "<img src=y>"}, round: time.Second}.open(t)
	join(p, mine, "")
	for _, panel := range []string{"#squad", "#scores"} {
		p.WaitText(panel, mine)
		p.WaitText(panel, other)
	}
	p.WaitText("#feed", "<") // whomever the zone takes first
	p.Screenshot("feed")
	assert.Zero(t, chromium.Eval[int](p, `document.querySelectorAll("body img, body script").length + (window.hit ?? 0)`))
}

// Every pair of angles that an input can hold, from places all over the island and at its edges.
func TestThePageStepsAsGoDoes(t *testing.T) {
	const angles, tickRate = 1 << 10, 30
	p := island{}.open(t)
	got := chromium.Eval[[]uint32](p, fmt.Sprintf(`Array.from({ length: %[1]d }, (_, yaw) => {
		const angle = (i) => (i - %[1]d / 2) * (2 * Math.PI / %[1]d), result = new Float32Array(3);
		let hash = 0;
		for (let veer = 0; veer < %[1]d; veer++) {
			const body = { Pos: { x: (yaw * veer) %% 100001 * 0.01, y: (100000 - (veer * 977) %% 100001) * 0.01 }, Yaw: 0 };
			royale.step(body, { Yaw: angle(yaw), Veer: angle(veer), Run: true }, %[2]d, royale.rules);
			const values = [body.Pos.x, body.Pos.y, body.Yaw];
			result.set(values);
			if (values.some((value, i) => value !== result[i])) throw new Error("no float32: " + values);
			for (const bits of new Uint32Array(result.buffer)) hash = (Math.imul(hash, 31) + bits) >>> 0;
		}
		return hash;
	})`, angles, tickRate))

	angle := func(i int) float32 { return float32(float64(i-angles/2) * (2 * math.Pi / angles)) }
	for yaw := range angles {
		var hash uint32
		for veer := range angles {
			from := royale.Point{X: float32(float64(yaw*veer%100001) * 0.01), Y: float32(float64(100000-veer*977%100001) * 0.01)}
			to := royale.Step(royale.Body{Pos: from}, royale.Command{Yaw: angle(yaw), Veer: angle(veer), Run: true}, tickRate)
			for _, value := range []float32{to.Pos.X, to.Pos.Y, to.Yaw} {
				hash = hash*31 + math.Float32bits(value)
			}
		}
		require.Equal(t, hash, got[yaw], "yaw %d", yaw)
	}
}
