package sim

// The scene "kinds" has what the simulator's own lacks: each kind of field at its odd sizes, values
// that are off their steps, turning and teleporting, inputs and prediction, and all that a client sends.

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// Kinds is exported so that it can be embedded.
type Kinds struct {
	Spin  schema.Quat    `rep:"bits=10"`
	Limbs [3]schema.Vec3 `rep:"step=0.1,min=-100,max=100"`
	Over  schema.Vec3    `rep:"step=0.1"` // past the motion lanes, unlike the smaller one after it
	Yaw   float32        `rep:"angle,bits=7"`

	On      bool
	Small   int8
	Signed  int32
	Full    uint32
	Above   uint8 `rep:"min=10,max=20"`
	Long    int64
	ULong   uint64
	Single  float32
	Point   schema.Vec3
	Double  float64
	Halves  float64 `rep:"step=0.5"`
	Heading float64 `rep:"angle,degrees,bits=16"`
	Tint    tint    `rep:"bits=9"`
	Broad   broad   `rep:"bits=50"`
	Ref     schema.Handle
	Text    string
	Word    string `rep:"token"`
	Data    []byte
	Gun     struct {
		Ammo   uint16
		Sights [2]struct{ Zoom uint8 }
	}
	Grid  [][2]int16
	Deep  [][]string
	Bits  []bool
	Path  []schema.Vec2 `rep:"step=0.25"`
	Peers []schema.Handle
	Bag   map[int16]item
	Proto struct{ Polluted bool } `rep:"name=__proto__"`
	Maker uint8                   `rep:"name=constructor"`
}

const specimens = 4

type specimen struct {
	Kinds
	Pos  schema.Vec2 `rep:"position,step=0.01,snap=5"`
	Born string      `rep:"initial"`
	Skin uint8       `rep:"initial"`
}

type broad struct{ bits uint64 }

func (b *broad) Quantise() uint64    { return b.bits }
func (b *broad) Dequantise(q uint64) { b.bits = q }

// A message of every kind for each delivery.
type (
	kindsReliable   Kinds
	kindsBulk       Kinds
	kindsUnreliable Kinds
)

type walker struct {
	Pos schema.Vec2 `rep:"position,step=0.01"`
}

type stick struct {
	Push schema.Vec2 `rep:"step=0.1,min=-1,max=1"`
}

func (w *walker) step(in stick) {
	w.Pos.X += in.Push.X * 0.333
	w.Pos.Y += in.Push.Y * 0.333
}

// stickAt is off its steps, and out of range now and then.
func stickAt(tick uint64) stick {
	return stick{schema.Vec2{X: float32(tick/5%25)/10 - 1.23, Y: float32(tick/7%9)/10 - 0.37}}
}

// chance makes values at random.
type chance struct {
	*rand.Rand
	handles []schema.Handle
}

func (c chance) float(most float32) float32 { return (2*c.Float32() - 1) * most }
func (c chance) wide() uint64               { return uint64(int64(c.Uint64()) >> c.IntN(64)) }
func (c chance) vec(most float32) schema.Vec3 {
	return schema.Vec3{X: c.float(most), Y: c.float(most), Z: c.float(most)}
}

func (c chance) text() string {
	return []string{"", "__proto__", "\ufeffnaïve 🦊", "a\x00b", fmt.Sprint("word", c.IntN(9))}[c.IntN(5)]
}

func (c chance) kinds(entries int) (k Kinds) {
	k = Kinds{
		Spin:  schema.Quat{X: c.float(1), Y: c.float(1), Z: c.float(1), W: c.float(1)},
		Limbs: [3]schema.Vec3{c.vec(99), {}, c.vec(9)}, Over: c.vec(900), Yaw: c.float(9),
		On: c.IntN(2) == 0, Small: int8(c.wide()), Signed: int32(c.wide()), Full: uint32(c.wide()),
		Above: uint8(10 + c.IntN(11)), Long: int64(c.wide()), ULong: c.wide(),
		Single: c.float(1e20), Point: c.vec(10), Double: c.NormFloat64(), Halves: float64(c.IntN(4001)-2000) / 4,
		Heading: float64(c.float(700)), Tint: tint{uint8(c.IntN(32)), uint8(c.IntN(16))}, Broad: broad{c.wide() >> 14},
		Text: c.text(), Word: c.text(), Data: []byte(c.text()), Bits: make([]bool, c.IntN(4)*40), Maker: uint8(c.wide()),
	}
	if len(c.handles) > 0 {
		k.Ref, k.Peers = c.handles[c.IntN(len(c.handles))], c.handles[c.IntN(len(c.handles)):]
	}
	k.Gun.Ammo, k.Gun.Sights[c.IntN(2)].Zoom, k.Proto.Polluted = uint16(c.wide()), uint8(c.wide()), c.IntN(2) == 0
	for range c.IntN(4) {
		k.Grid = append(k.Grid, [2]int16{int16(c.IntN(2)), int16(c.wide())})
		k.Deep = append(k.Deep, strings.Fields(c.text()))
		k.Path = append(k.Path, schema.Vec2{X: c.float(9)})
	}
	k.Bag = map[int16]item{}
	for range c.IntN(entries + 1) {
		k.Bag[int16(c.IntN(9)-4)] = item{Kind: c.text(), Charms: make([]uint16, c.IntN(3))}
	}
	return k
}

// change sets one field anew, or to zero.
func (c chance) change(k *Kinds) {
	from := reflect.ValueOf([]Kinds{c.kinds(5), c.kinds(5), {}}[c.IntN(3)])
	i := c.IntN(from.NumField())
	reflect.ValueOf(k).Elem().Field(i).Set(from.Field(i))
}

func (k *specimen) move() {
	sin, cos := math.Sincos(float64(k.Yaw) / 2)
	k.Pos.X, k.Pos.Y, k.Yaw = k.Pos.X+float32(cos)/3, k.Pos.Y+float32(sin)/3, k.Yaw+0.3
	k.Spin = schema.Quat{X: 0.6 * float32(sin), Z: 0.8 * float32(sin), W: float32(cos)}
}

func captureKinds(t *testing.T, seed uint64, ticks int) (lines []line) {
	c := chance{Rand: rand.New(rand.NewPCG(seed, 1))}
	m, err := nodetest.New(nodetest.Config{Seed: seed, Frames: 2, FirstTick: 1<<16 - 60, Config: node.Config{Logger: slog.New(slog.DiscardHandler)}})
	require.NoError(t, err)
	things, err := core.Register[specimen](m.World(), core.Settings{Route: core.Always})
	require.NoError(t, err)
	walkers, err := core.Register[walker](m.World(), core.Settings{Predicted: true})
	require.NoError(t, err)
	news, err := node.Declare[kindsReliable](m.Node, node.Reliable)
	require.NoError(t, err)
	require.NoError(t, node.Handle(m.Node, node.Reliable, func(*node.Player, core.Handle, kindsReliable) {}))
	require.NoError(t, node.Handle(m.Node, node.Bulk, func(*node.Player, core.Handle, kindsBulk) {}))
	require.NoError(t, node.Handle(m.Node, node.Unreliable, func(*node.Player, core.Handle, kindsUnreliable) {}))
	var body core.Handle
	var ada *node.Player
	require.NoError(t, node.HandleInput(m.Node, func(_ *node.Player, in node.Input[stick]) { walkers.Get(body).step(in.Value) }))
	m.OnJoin(func(p *node.Player) {
		ada = p
		body, err = walkers.Spawn(&walker{})
		require.NoError(t, err)
		require.NoError(t, p.Control(body))
	})
	for range specimens {
		h, err := things.Spawn(&specimen{Kinds: c.kinds(5)})
		require.NoError(t, err)
		c.handles = append(c.handles, h)
	}
	m.OnTick(func(time.Duration) {
		tick := m.World().Tick()
		for i, h := range c.handles {
			// They move at each tick, at every third, after rests, and never.
			if tick%[specimens]uint64{1, 3, 11, math.MaxUint64}[i] == 0 {
				things.Get(h).move()
			}
			if c.IntN(4) == 0 {
				c.change(&things.Get(h).Kinds)
			}
			if c.IntN(60) == 0 { // which sends it whole
				things.Get(h).Born, things.Get(h).Skin = c.text(), uint8(c.wide())
				require.NoError(t, m.World().SetOwner(h, []*node.Player{ada, nil}[c.IntN(2)]))
			}
			if c.IntN(25) == 0 {
				things.Get(h).Pos.X += c.float(15) // a teleport, or nearly
			}
		}
		if c.IntN(40) == 0 {
			require.NoError(t, news.Broadcast(kindsReliable(c.kinds(5))))
		}
		if w := walkers.Get(body); w != nil && c.IntN(50) == 0 {
			w.Pos.X++ // which no client can predict
		}
	})

	link := []nodetest.Link{nodetest.Mobile, nodetest.WiFi, nodetest.Awful}[seed%3]
	link.Duplicate = 0.05
	player, err := m.Connect("ada", link)
	require.NoError(t, err)
	player.SetTap(tapInto(&lines))
	require.True(t, m.Until(time.Minute, player.Joined))
	var inputs *client.Inputs[stick]
	inputs, err = client.SendInputs(player.Client, func() stick { return stickAt(inputs.Tick() + 1) })
	require.NoError(t, err)
	for range ticks {
		m.Step()
	}
	return lines
}

func bindKinds(p *playback, seed uint64) {
	watch[specimen](p, "specimen")
	walkers := watch[walker](p, "walker")
	listen[kindsReliable](p)
	p.joined = func() {
		var inputs *client.Inputs[stick]
		inputs, err := client.SendInputs(p.Client, func() stick {
			tick := inputs.Tick() + 1
			p.line.Frame.Inputs = append(p.line.Frame.Inputs, []any{tick, dump(stickAt(tick))})
			return stickAt(tick)
		})
		require.NoError(p.t, err)
		me, err := client.Predict(walkers, inputs, (*walker).step)
		require.NoError(p.t, err)
		p.afterFrame = func() {
			for h := range walkers.All() {
				if w := me.Get(h); w != nil {
					p.line.Frame.Predicted = []any{h.ID(), dump(*w), me.Corrections()}
				}
			}
		}
	}

	c := chance{Rand: rand.New(rand.NewPCG(seed, 2))}
	for _, id := range []uint64{0, 1, 1<<31 + 5, 1<<40 + 7, 1<<53 - 1} {
		c.handles = append(c.handles, p.Resolve(id))
	}
	call := func(do func() error, words ...any) {
		p.calls = append(p.calls, func() []any {
			require.NoError(p.t, do())
			return words
		})
	}
	// A map has no order, so these have one entry at most.
	for _, k := range []Kinds{{}, {Bits: make([]bool, 500)}, {Data: make([]byte, 700)}, c.kinds(1), c.kinds(1), c.kinds(1), c.kinds(1)} {
		on := p.Resolve(specimens + 1) // the walker, which is spawned next
		call(func() error { return client.SendOn(p.Client, on, kindsReliable(k)) }, "send", "kindsReliable", on.ID(), dump(k))
		call(func() error { return client.Send(p.Client, kindsUnreliable(k)) }, "send", "kindsUnreliable", 0, dump(k))
	}
	long := Kinds{Text: strings.Repeat("long ", 600)}
	call(func() error { return client.Send(p.Client, kindsBulk(long)) }, "send", "kindsBulk", 0, dump(long))
	call(func() error { return p.SetLevelLoaded("caves ⛏", true) }, "level", "caves ⛏", true)
	call(func() error { return p.SetLevelLoaded("caves ⛏", false) }, "level", "caves ⛏", false)
	call(func() error { return p.SetView(schema.Vec3{X: 1.5, Y: -20}, 0.25) }, "view", 1.5, -20, 0, 0.25)
	call(func() error { return p.Seek(90 * time.Second) }, "seek", 90_000)
	call(func() error { return p.SetSpeed(2.5) }, "speed", 2.5)
}
