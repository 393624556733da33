package node_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// The types of the game that FuzzNode plays.
type (
	arenaPawn struct {
		Pos  schema.Vec3 `rep:"position"`
		Ammo uint8       `rep:"owner"`
		Name string      `rep:"token"`
		Log  string
	}
	arenaStick struct {
		X    float32 `rep:"step=0.1,min=-1,max=1"`
		Fire bool
	}
	arenaOrder struct {
		Text  string `rep:"token"`
		At    core.Handle
		Count int64
		Path  []schema.Vec2
		Stock map[string][]int16
	}
	arenaUpload struct{ Data []byte }
	arenaWave   struct{ Turn schema.Quat }
)

// evesPawn is the id of the second player's object.
const evesPawn = 10

// arena is a small game that uses all that a client's packets can touch, and trusts what the node hands it.
type arena struct {
	*node.Manual
	t        testing.TB
	now      time.Duration
	ticks    int
	clients  []*rawClient
	overhear func(datagram []byte)
	heard    map[string]bool // kinds of thing that reached the game
	pawns    *core.Class[arenaPawn]
	echo     node.Message[arenaOrder]
}

func newArena(t testing.TB, config node.Config) *arena {
	a := &arena{t: t, heard: map[string]bool{}, overhear: func([]byte) {}}
	config.OnFault = func(err error) { t.Fatal(err) }
	a.Manual = must(node.NewManual(node.ManualConfig{Config: config, Send: a.send}))
	a.pawns = must(core.Register[arenaPawn](a.World(), core.Settings{Predicted: true, Rewind: time.Second / 4}))
	a.echo = must(node.Declare[arenaOrder](a.Node, node.Reliable))
	a.handle()
	a.populate()
	a.OnJoin(func(p *node.Player) {
		p.Data = must(a.pawns.Spawn(&arenaPawn{Ammo: 9, Name: p.Name}))
		require.NoError(t, errors.Join(p.Control(p.Data.(core.Handle)), a.SetChecksums(p, p.Name != "ada")))
	})
	a.OnLeave(func(p *node.Player, why *node.Reason) {
		require.NotEqual(t, "ada", p.Name, "the honest player left: %v", why)
		require.NoError(t, a.World().Destroy(p.Data.(core.Handle)))
	})
	a.OnSpawnFailed(func(_ *node.Player, h core.Handle, _ string) { a.pawns.Get(h) })
	require.NoError(t, a.Step())
	return a
}

func (a *arena) handle() {
	require.NoError(a.t, errors.Join(
		node.Handle(a.Node, node.Reliable, func(from *node.Player, on core.Handle, order arenaOrder) {
			require.True(a.t, on.IsZero() || on == from.Data, "a message on another's object")
			a.pawns.Get(order.At)
			a.heard["order"], order.At = true, on
			require.NoError(a.t, a.echo.Send(from, order))
		}),
		node.Handle(a.Node, node.Bulk, func(*node.Player, core.Handle, arenaUpload) { a.heard["upload"] = true }),
		node.Handle(a.Node, node.Unreliable, func(*node.Player, core.Handle, arenaWave) { a.heard["wave"] = true }),
		node.HandleInput(a.Node, func(from *node.Player, in node.Input[arenaStick]) {
			require.LessOrEqual(a.t, math.Abs(float64(in.Value.X)), 1.0)
			a.heard["input"] = true
			a.pawns.Get(from.Data.(core.Handle)).Pos.X += in.Value.X
			a.pawns.Rewind(from.Data.(core.Handle), in.Seen)
		}),
	))
}

// populate adds things that move, leave scope, end, and need more than a packet.
func (a *arena) populate() {
	w := a.World()
	var all [evesPawn - 2]core.Handle
	for i := range all[1:] {
		all[i+1] = must(a.pawns.Spawn(&arenaPawn{Name: "wolf"}))
	}
	all[0] = must(a.pawns.SpawnIn(all[1], &arenaPawn{}))
	cave := must(w.NewLevel("cave", func(*node.Player) bool { a.heard["level"] = true; return true }))
	require.NoError(a.t, errors.Join(cave.Add(all[2]), w.AddDependent(all[3], all[4], core.Before)))
	a.OnTick(func(time.Duration) {
		for i, h := range all[:5] {
			a.pawns.Get(h).Pos.Y = float32(i * (a.ticks % 10) * 7)
		}
		switch a.ticks % 16 {
		case 5:
			a.pawns.Get(all[5]).Log = strings.Repeat("x", 1200+a.ticks)
		case 7:
			require.NoError(a.t, errors.Join(a.echo.Multicast(all[6], arenaOrder{Text: "bye"}), w.FlushAndDestroy(all[6])))
			all[6] = must(a.pawns.Spawn(&arenaPawn{}))
		}
	})
}

func (a *arena) send(_ int, batch []node.Datagram) {
	for _, d := range batch {
		require.True(a.t, len(d.Data) <= secure.MaxDatagram)
		a.overhear(d.Data)
		for _, c := range a.clients {
			c.hear(d.Data)
		}
	}
}

// tick runs one tick, with the honest player's ack before it.
func (a *arena) tick(stalled bool) {
	step := func() {
		for shard := 0; shard < a.Shards() && !stalled; shard++ {
			a.StepShard(shard, a.now)
		}
	}
	a.ticks, a.now = a.ticks+1, a.now+time.Second/node.DefaultTickRate
	a.clients[0].say(a, nothing)
	step()
	require.NoError(a.t, a.Step())
	step()
}

// must is for calls that only a mistake in the test can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
