package sim

// The scene "edges" is where the last bit of a float decides: values between two steps, objects at just their cull
// distance, and claims that compete for a narrow link.

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

type mote struct {
	Pos  schema.Vec3 `rep:"position,step=0.01"`
	Yaw  float32     `rep:"angle,bits=11"`
	Spin schema.Quat `rep:"bits=14"`
}

type pilot struct {
	Pos schema.Vec3 `rep:"position,step=0.01"`
	Hit schema.Vec3 // what the node found when it rewound a mote
	Aim schema.Quat `rep:"bits=16"`
}

func (p *pilot) step(in stick) {
	p.Pos.X += float32(in.Push.X * 0.333)
	p.Pos.Y += float32(in.Push.Y * 0.333)
}

// awkward returns a float that is hard to quantise.
func (c chance) awkward() float64 {
	sign := float64(1 - 2*c.IntN(2))
	if c.IntN(3) == 0 {
		return sign * []float64{
			0, math.NaN(), math.Inf(1), math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat32, math.MaxFloat32, math.MaxFloat64,
			math.Pi, 180, 100.05, 1 << 24, 1 << 30, 1 << 31, 1 << 63, 1e15,
		}[c.IntN(15)]
	}
	step := []float64{0.01, 0.1, 0.25, 0.5, 2 * math.Pi / 128, 360.0 / (1 << 16)}[c.IntN(6)]
	return sign * step * (float64(c.IntN(1<<c.IntN(20))) + 0.5)
}

// trouble makes awkward about one in so many of a value's floats.
func (c chance) trouble(v reflect.Value, oneIn int) {
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		if c.IntN(oneIn) == 0 {
			v.SetFloat(c.awkward())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			c.trouble(v.Field(i), oneIn)
		}
	case reflect.Array, reflect.Slice:
		for i := range v.Len() {
			c.trouble(v.Index(i), oneIn)
		}
	default:
	}
}

// nudge moves a positive float by up to two of its last bit.
func (c chance) nudge(x float32) float32 {
	return math.Float32frombits(math.Float32bits(x) + c.Uint32N(5) - 2)
}

func plus(a, b schema.Vec3) schema.Vec3 {
	return schema.Vec3{X: a.X + float32(b.X), Y: a.Y + float32(b.Y), Z: a.Z + float32(b.Z)}
}

// distance is from an eye to where a position is published.
func distance(eye, at schema.Vec3) float32 {
	square := func(eye, at float32) float64 {
		d := float64(float32(math.RoundToEven(float64(at)*100)/100) - eye)
		return float64(d * d)
	}
	return float32(math.Sqrt(square(eye.X, at.X) + square(eye.Y, at.Y) + square(eye.Z, at.Z)))
}

type edges struct {
	*witness
	chance
	match  *nodetest.Match
	centre schema.Vec3
	views  []core.View // one of each player, which stays where it is

	specimens *core.Class[specimen]
	pilots    *core.Class[pilot]
	classes   [3]*core.Class[mote]
	motes     []core.Handle
}

func (e *edges) ok(err error) { require.NoError(e.t, err) }

func witnessEdges(w *witness, seed uint64, ticks int) {
	e := &edges{witness: w, chance: chance{Rand: rand.New(rand.NewPCG(seed, 3))}}
	e.centre = e.vec([]float32{1, 3e3, 1e5, 2e7}[seed%4])
	var err error
	e.match, err = nodetest.New(nodetest.Config{Seed: seed, Frames: 2, FirstTick: []uint64{1, 1<<16 - 20}[seed%2], Config: node.Config{
		Shards: 2, YUp: seed%3 == 1, Logger: slog.New(slog.DiscardHandler), OnFault: func(err error) { w.see(err) },
	}})
	e.ok(err)
	e.populate()
	w.watch(e.match)
	e.match.OnJoin(e.join)
	e.match.OnTick(e.tick)
	e.ok(node.HandleInput(e.match.Node, e.steer))
	var clients []*nodetest.Client
	for i, link := range []nodetest.Link{nodetest.LAN, nodetest.WiFi, nodetest.Mobile} {
		clients = append(clients, e.connect(fmt.Sprint(i), link))
	}
	for range ticks {
		e.match.Step()
	}
	for _, c := range clients {
		e.ok(c.Err())
	}
}

func (e *edges) populate() {
	world := e.match.World()
	var err error
	e.specimens, err = core.Register[specimen](world, core.Settings{Route: core.Always})
	e.ok(err)
	e.pilots, err = core.Register[pilot](world, core.Settings{Predicted: true})
	e.ok(err)
	for i, priority := range []core.Priority{nil, core.ByDistance(3.3, 0.3), core.InCone(core.ByDistance(5.1, 1.7), core.Fixed(0.7))} {
		e.classes[i], err = core.Register[mote](world, core.Settings{Name: fmt.Sprint("mote", i), Cull: 70, Priority: priority, Rewind: time.Second})
		e.ok(err)
	}
	for range specimens {
		h, err := e.specimens.Spawn(&specimen{})
		e.ok(err)
		e.handles = append(e.handles, h)
	}
	for i := range 150 {
		h, err := e.classes[i%3].Spawn(&mote{Pos: plus(e.centre, e.vec(80))})
		e.ok(err)
		e.motes = append(e.motes, h)
	}
}

func (e *edges) join(p *node.Player) {
	h, err := e.pilots.Spawn(&pilot{Pos: e.centre})
	e.ok(err)
	p.Data = h
	view := core.View{At: plus(e.centre, e.vec(30)), Range: 1 + e.Float32()/2, Direction: e.vec(7), Cone: 0.1 + float32(6*e.Float32())}
	e.views = append(e.views, view)
	e.ok(e.match.World().SetOwner(h, p))
	e.ok(p.SetViews(view, core.View{Follow: h, Range: 0.3}, core.View{At: e.vec(1e17)}))
	e.ok(p.SetByteRate([]int{0, 9 << 10, 14 << 10}[len(e.views)%3]))
}

func (e *edges) steer(from *node.Player, in node.Input[stick]) {
	p := e.pilots.Get(from.Data.(core.Handle))
	p.step(in.Value)
	was, _ := e.classes[0].Rewind(e.motes[0], in.Seen)
	p.Hit, p.Aim = was.Pos, was.Spin
}

func (e *edges) tick(time.Duration) {
	k := e.specimens.Get(e.handles[e.IntN(specimens)])
	k.Kinds = e.kinds(3)
	k.Double = e.awkward() // which kinds drew with the help of a logarithm
	e.trouble(reflect.ValueOf(k).Elem(), 3)
	for i, h := range e.motes {
		m := e.classes[i%3].Get(h)
		if i%5 < 3 { // the others rest
			m.Pos, m.Yaw = plus(m.Pos, e.vec(0.7)), m.Yaw+float32(e.float(0.4))
			m.Spin = schema.Quat{X: m.Spin.X + float32(e.float(0.3)), Y: e.Float32(), Z: m.Spin.X, W: m.Spin.Y}
		}
		if len(e.views) > 0 && e.IntN(6) == 0 {
			view, surface := e.views[i%len(e.views)], []float32{1, 1 + node.DefaultHysteresis}[e.IntN(2)]
			e.ok(e.match.World().SetCull(h, e.nudge(max(distance(view.At, m.Pos), 1)/view.Range/surface)))
		}
	}
}

func (e *edges) connect(name string, link nodetest.Link) *nodetest.Client {
	c, err := e.match.Connect(name, link)
	e.ok(err)
	e.tap(c)
	draws := []func(){drawn(e, c, "specimen", func(w *witness, k specimen) {
		if e.IntN(4) == 0 {
			w.see(k)
		}
	})}
	for i := range e.classes {
		draws = append(draws, drawn(e, c, fmt.Sprint("mote", i), seeFlat[mote]))
	}
	pilots, err := client.Mirror(c.Client, client.Hooks[pilot]{})
	e.ok(err)
	var me *client.Prediction[pilot, stick]
	c.OnFrame = func() {
		if me == nil && c.Joined() {
			inputs, err := client.SendInputs(c.Client, func() stick { return stick{schema.Vec2{X: e.float(1.2), Y: float32(e.awkward())}} })
			e.ok(err)
			me, err = client.Predict(pilots, inputs, (*pilot).step)
			e.ok(err)
		}
		e.see(c.Clock())
		for h := range pilots.All() {
			e.see(pilots.Get(h), me.Get(h))
		}
		draws[e.IntN(len(draws))]()
	}
	return c
}

// drawn mirrors a class, and returns a function that has the witness see it, as decoded and as drawn.
func drawn[T any](e *edges, c *nodetest.Client, name string, see func(*witness, T)) func() {
	class, err := client.Mirror(c.Client, client.Hooks[T]{Name: name, Interpolate: true})
	e.ok(err)
	return func() {
		for h, newest := range class.All() {
			between, _ := class.At(h)
			see(e.witness, *newest)
			see(e.witness, between)
		}
	}
}
