//go:build e2e && linux

package soak

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// How old a mirror may grow, in ms. They leave room for a busy machine; the log has what was reached.
const usualAge, greatestAge = 1000, 5000

// crowd is the honest players of a node.
type crowd struct {
	*host
	players []*player
	named   atomic.Int32

	mu   sync.Mutex
	ages *hdrhistogram.Histogram
}

// newCrowd returns once so many players are playing.
func newCrowd(h *host, size int) *crowd {
	c := &crowd{host: h, players: make([]*player, size), ages: hdrhistogram.New(1, time.Hour.Milliseconds(), 3)}
	h.t.Cleanup(func() {
		c.each(func(_ int, p *player) {
			if p != nil {
				assert.NoError(h.t, p.leave())
			}
		})
	})
	for start := 0; start < size; start += roomSize { // few at once, for a busy machine
		var all sync.WaitGroup
		var failures [roomSize]error
		for i := range min(roomSize, size-start) {
			all.Go(func() { c.players[start+i], failures[i] = c.enter(c.newPlayer(start + i)) })
		}
		all.Wait()
		require.NoError(h.t, cmp.Or(failures[:]...))
	}
	c.play(c.players)
	c.forgetAges()
	return c
}

// each visits all places at once.
func (c *crowd) each(visit func(place int, p *player)) {
	var all sync.WaitGroup
	for i, p := range c.players {
		all.Go(func() { visit(i, p) })
	}
	all.Wait()
}

func (c *crowd) newPlayer(place int) *player {
	return c.ticket(fmt.Sprint("player-", c.named.Add(1)), place%c.settings.Rooms)
}

// ticket returns a player that has a token and an address, and has not joined.
func (c *crowd) ticket(name string, room int) *player {
	return &player{name: name, room: room, addr: newAddress(), join: c.invite(name, map[string]any{"room": room})}
}

func (c *crowd) enter(p *player) (*player, error) {
	if err := p.dial(c.t.Context(), c.addr, c.aged); err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	return p, nil
}

// refusesAgain checks that these players' tokens are spent.
func (c *crowd) refusesAgain(players []*player) {
	c.t.Helper()
	for _, p := range players {
		_, err := c.enter(&player{name: p.name, join: p.join, addr: newAddress()})
		require.ErrorContains(c.t, err, "already been used")
	}
}

func (c *crowd) aged(millis int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	check(c.ages.RecordValue(millis))
}

func (c *crowd) forgetAges() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ages.Reset()
}

// all waits until something is true of each of these players, none of whom may be dropped meanwhile.
func (c *crowd) all(players []*player, what string, done func(*player) bool) {
	c.t.Helper()
	for _, p := range players {
		c.until(p.name+" "+what, func() bool {
			if p.gone() {
				require.FailNow(c.t, "an honest player was dropped", "%s: %v", p.name, p.err)
			}
			return done(p)
		})
	}
}

// play waits until these players have state from after the call, and a new answer to a message.
func (c *crowd) play(players []*player) {
	c.t.Helper()
	now, pongs := millis(), map[*player]int32{}
	for _, p := range players {
		pongs[p] = p.pongs.Load()
		p.hurry.Store(true)
	}
	c.all(players, "plays", func(p *player) bool { return p.stamp.Load() > now && p.pongs.Load() > pongs[p] })
}

// stayedFresh checks the ages that mirrors have reached.
func (c *crowd) stayedFresh() {
	c.t.Helper()
	c.play(c.players) // a mirror's age is told only when it is replaced
	c.mu.Lock()
	defer c.mu.Unlock()
	c.t.Logf("age of mirrors: median %d ms, 99%% %d ms, most %d ms", c.ages.ValueAtPercentile(50), c.ages.ValueAtPercentile(99), c.ages.Max())
	assert.Positive(c.t, c.ages.TotalCount())
	assert.Less(c.t, c.ages.ValueAtPercentile(50), int64(usualAge), "the median age of mirrors, in ms")
	assert.Less(c.t, c.ages.Max(), int64(greatestAge), "the greatest age of a mirror, in ms")
}

// converge stops the game, and waits until every mirror equals the node's state.
func (c *crowd) converge() {
	c.t.Helper()
	c.play(c.players)
	c.until("all mirrors converge", func() bool {
		things := c.ask(freeze).Things // again each time, since players who are not of the crowd may leave
		return !slices.ContainsFunc(c.players, func(p *player) bool { return !p.mirrors(things) })
	})
}
