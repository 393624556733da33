package sim

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
)

// Memory shows only over thousands of ticks, and only in a heap that nothing else uses. So these matches have one
// bad client beside a good one, in a world whose objects come and go in one way or another.

// badClients each do their harm before a tick.
var badClients = map[string]func(c *nodetest.Client, seat *node.Player, tick int) error{
	"silent": func(c *nodetest.Client, _ *node.Player, _ int) error { c.Mute = true; return nil },
	"deaf":   func(c *nodetest.Client, _ *node.Player, _ int) error { c.Deaf = true; return nil },
	"slow":   func(c *nodetest.Client, _ *node.Player, _ int) error { c.Link.ByteRate = 2000; return nil },
	"paused": func(_ *nodetest.Client, seat *node.Player, _ int) error { return seat.SetPaused(true) },
	"seldom heard": func(c *nodetest.Client, _ *node.Player, tick int) error {
		c.Mute = tick%200 != 0
		return nil
	},
	"flooding": func(c *nodetest.Client, _ *node.Player, _ int) (err error) {
		for i := 0; i <= messagesPerTick && err == nil; i++ {
			err = client.Send(c.Client, flood{})
		}
		if errors.Is(err, client.ErrLimit) {
			return nil
		}
		return err
	},
}

const (
	// messagesPerTick is the most that the game is handed from one client: a shard's quota for two of its ticks,
	// which need not line up with the game's.
	messagesPerTick = 2 * 64

	churnObjects, churnPerTick = 40, 10
	churnBacklog               = 512 << 10
	// mostGrowth is a fixed allowance, mostly for the packets in flight and the slots that they name. A slot kept for
	// each object that has ended would pass it.
	mostGrowth = 3 << 20
)

var churnTicks = 1500

// churn is such a match.
type churn struct {
	*nodetest.Match
	t       *testing.T
	random  *rand.Rand
	objects *core.Class[lean]
	alive   []core.Handle
	seats   map[string]*node.Player
	why     *node.Reason // the bad client left

	asked, handed int // in this tick, for the bad client: priorities and messages
}

// newChurn ends objects in one way. With none, they stay and are sent messages.
func newChurn(t *testing.T, end func(*core.World, core.Handle) error) *churn {
	m, err := nodetest.New(nodetest.Config{Seed: *firstSeed, Config: node.Config{
		MaxBacklog: churnBacklog, Timeout: 2 * time.Minute, Logger: slog.New(slog.DiscardHandler),
	}})
	require.NoError(t, err)
	c := &churn{Match: m, t: t, random: rand.New(rand.NewPCG(*firstSeed, 5)), seats: map[string]*node.Player{}, alive: make([]core.Handle, churnObjects)}
	c.objects, err = core.Register[lean](m.World(), core.Settings{Route: core.Always, Priority: func(s core.Sight) float32 {
		if bad := c.seats["bad"]; bad != nil && s.Player == bad.ID() {
			c.asked++
		}
		return 1
	}})
	require.NoError(t, err)
	notes, err := node.Declare[reliable](m.Node, node.Reliable)
	require.NoError(t, err)
	shouts, err := node.Declare[unreliable](m.Node, node.Unreliable)
	require.NoError(t, err)
	require.NoError(t, node.Handle(m.Node, node.Reliable, func(*node.Player, core.Handle, flood) { c.handed++ }))
	m.OnJoin(func(p *node.Player) { c.seats[p.Name] = p })
	m.OnLeave(func(_ *node.Player, why *node.Reason) { c.why = why })
	spawn := func(h *core.Handle) {
		*h, err = c.objects.Spawn(&lean{})
		require.NoError(t, err)
	}
	for i := range c.alive {
		spawn(&c.alive[i])
	}
	m.OnTick(func(time.Duration) {
		for _, v := range c.objects.All() {
			v.Pos.X++
		}
		if end == nil {
			h := c.alive[c.random.IntN(churnObjects)]
			require.NoError(t, errors.Join(notes.Multicast(h, reliable{Pad: make([]byte, 4000)}), shouts.Broadcast(unreliable{})))
			return
		}
		for range churnPerTick {
			h := &c.alive[c.random.IntN(churnObjects)]
			require.NoError(t, end(m.World(), *h))
			spawn(h)
		}
	})
	return c
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// play returns the most that the heap grew by, with both clients' own memory, once the bad one began.
func (c *churn) play(harm func(*nodetest.Client, *node.Player, int) error, ticks int) (grew int) {
	t := c.t
	good, err := c.Connect("good", nodetest.Link{})
	require.NoError(t, err)
	bad, err := c.Connect("bad", nodetest.Link{})
	require.NoError(t, err)
	c.Run(time.Second)
	before := heap()
	for tick := 0; tick < ticks && c.why == nil; tick++ {
		if bad.Err() == nil {
			require.NoError(t, harm(bad, c.seats["bad"], tick))
		}
		c.asked, c.handed = 0, 0
		c.Step()
		if info, _ := good.Info(good.Resolve(c.alive[tick%churnObjects].ID())); info.Tick != c.World().Tick()-1 {
			t.Fatalf("%q is broken: at tick %d the good client has tick %d", Isolated, c.World().Tick()-1, info.Tick)
		}
		if c.asked > churnObjects || c.handed > messagesPerTick {
			t.Fatalf("%q is broken: one tick took %d priorities and %d messages", Isolated, c.asked, c.handed)
		}
		if tick%100 == 99 {
			grew = max(grew, heap()-before)
		}
	}
	require.NoError(t, good.Err())
	return grew
}

func TestABadClientCostsBoundedMemoryAndWork(t *testing.T) {
	for name, harm := range badClients {
		for world, end := range map[string]func(*core.World, core.Handle) error{
			"destroyed": (*core.World).Destroy, "torn off": (*core.World).TearOff, "messages": nil,
		} {
			t.Run(name+"/"+world, func(t *testing.T) {
				c := newChurn(t, end)
				grew := c.play(harm, churnTicks)
				t.Logf("the heap grew by %d KiB in %v; closed: %v", grew>>10, c.Now().Round(time.Second), c.why)
				if grew > mostGrowth {
					t.Fatalf("%q is broken: the heap grew by %d bytes", Isolated, grew)
				}
				if c.why != nil && c.why.Cause != node.TimedOut {
					require.Contains(t, c.why.Text, "MaxBacklog")
				}
			})
		}
	}
}
