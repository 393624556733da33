//go:build e2e

package admin_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/chromium"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/admin"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/perf"
)

func enter(page *chromium.Page, selector, text string) {
	page.Set(selector, text)
	chromium.Eval[bool](page, fmt.Sprintf(`document.querySelector(%q).dispatchEvent(new Event("input"))`, selector))
}

func TestThePageSaysWhyAnObjectIsOrIsNotSent(t *testing.T) {
	const markup = `<img src=x onerror="throw 1">`
	m := newMatch(t, admin.Config{Token: token})
	centre, mover, far, hidden := m.spawn(0, 0), m.spawn(50, 50), m.spawn(120, 0), m.spawn(0, 30)
	team, err := m.World().NewExclusionGroup(markup)
	require.NoError(t, err)
	require.NoError(t, team.Add(hidden))
	m.OnTick(func(time.Duration) { m.pawns.Get(mover).Pos.X = float32(m.World().Tick() % 50) })
	m.join("ada", nodetest.Link{})
	player := m.join(markup, nodetest.Link{RoundTrip: 80 * time.Millisecond})
	m.play()

	page := chromium.Open(t, m.URL())
	page.WaitText("#state", "the admin token is missing or wrong")
	enter(page, "#token", token)
	page.Click("#unlock button")
	page.WaitText("#state", "ready")
	page.WaitText("#map-note", "4 objects here")
	page.WaitText("#phases", "gather")

	page.WaitText("#players", markup)
	enter(page, "#filter", "IMG")
	page.Wait(`document.querySelectorAll("#players button").length == 1`)
	page.Click("#players button")
	page.WaitText("#scope-total", "2 objects")

	page.Click("#map") // in its middle, where the player looks from
	page.WaitText("#why", fmt.Sprintf(`Object %d of class "Pawn" is in the scope of`, centre.ID()))
	page.Click(fmt.Sprintf(`#scope button[value="%d"]`, mover.ID()))
	page.WaitText("#why", "has been sent, and is not acknowledged yet")
	enter(page, "#object", fmt.Sprint(far.ID()))
	page.WaitText("#why", "It is 120 from a view that reaches 100")
	enter(page, "#object", fmt.Sprint(hidden.ID()))
	page.WaitText("#why", fmt.Sprintf("exclusion group or level %q, which is closed", markup))
	m.do(func() { require.NoError(t, team.Open(player)) })
	page.WaitText("#why", "is in the scope of")
	page.WaitText("#scope-total", "3 objects")
	page.WaitText("#bytes-total", markup)
	page.WaitText("#bytes", "Pos")
	assert.Zero(t, chromium.Eval[int](page, "document.images.length"), "a name became markup")
	assert.Equal(t, "TypeError", chromium.Eval[string](page, `(() => { try { document.body.innerHTML = "<b>" } catch (e) { return e.name } })()`))

	page.Click("#checksums")
	assert.Eventually(t, func() bool { return m.Stats().Counters[perf.Checksums] > 0 }, time.Minute, 10*time.Millisecond)

	m.do(func() { page.WaitText("#state", "the game has not ticked for") })
	page.WaitText("#state", "ready")
	m.do(func() { require.NoError(t, m.Kick(player, "")) })
	page.WaitText("#why", "is not connected")
}

func TestThePageDrawsASampleOfALargeWorld(t *testing.T) {
	m := newMatchOf(t, node.Config{}, admin.Config{})
	for i := range 50_000 {
		require.NoError(t, m.World().Sleep(m.spawn(float32(i%250*40), float32(i/250*50))))
	}
	m.join("ada", nodetest.Link{})
	m.play()
	page := chromium.Open(t, m.URL())
	page.WaitText("#map-note", "50,000 objects here, one in 16 drawn")
	page.Screenshot("whole")
	page.Click("#players button")
	page.Wait(`/^\d\d objects here$/.test(document.querySelector("#map-note").textContent)`)
}
