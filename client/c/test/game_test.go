//go:build e2e && linux

package test

import (
	"context"
	"log/slog"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// These are the types of testdata/game.h.
type (
	// Kinds has a field of each kind. It is a class, and a message both ways.
	Kinds struct {
		Flag   bool
		I8     int8
		I16    int16
		I32    int32
		I64    int64
		U8     uint8
		U16    uint16
		U32    uint32
		U64    uint64
		Exact  float32
		Double float64
		Yaw    float32 `rep:"angle,degrees"`
		Flat   schema.Vec2
		Pos    schema.Vec3 `rep:"step=0.25"`
		Wide2  schema.Vec2
		Wide3  schema.Vec3
		Turn   schema.Quat
		Target schema.Handle
		Colour Colour `rep:"bits=40"`
		Name   string
		Skin   string `rep:"token"`
		Blob   []byte
		Gun    struct{ Ammo uint16 }
		Slots  [2]uint8
		Scores []int32
		Items  []Item
		Stock  map[string]uint16
		Newer  int32 // which C does not know
	}
	Item struct {
		Label string
		Marks []Mark
	}
	Mark   uint8
	Colour struct{ RGB uint64 }

	Body struct {
		Pos schema.Vec2 `rep:"position,step=0.01"`
	}
	Stick struct {
		X, Y float32 `rep:"step=0.1,min=-1,max=1"`
	}
	// Train is at 1 for each tick of the node.
	Train struct {
		Pos    schema.Vec2 `rep:"position,step=0.01"`
		Missed uint32      // inputs
	}
	Crate struct {
		Number int32
		Next   schema.Handle
	}
	// Order is how a C program has the node do something. The node sends it back when it has.
	Order struct{ Text string }
)

func (c Colour) Quantise() uint64     { return c.RGB }
func (c *Colour) Dequantise(q uint64) { c.RGB = q }

func sample(target schema.Handle) Kinds {
	return Kinds{
		Flag: true, I8: -128, I16: -32768, I32: math.MinInt32, I64: math.MinInt64, U8: 255, U16: 65535, U32: math.MaxUint32, U64: math.MaxUint64,
		Exact: 0.1, Double: 0.1, Yaw: -90, Flat: schema.Vec2{X: 1, Y: 2}, Pos: schema.Vec3{X: 1.25, Y: -2.5, Z: 3},
		Wide2: schema.Vec2{X: 4, Y: 5}, Wide3: schema.Vec3{X: 6, Y: 7, Z: 8}, Turn: schema.Quat{Z: 1}, Target: target, Colour: Colour{1<<39 | 1<<31},
		Name: "Zoë", Skin: "desert", Blob: []byte{1, 0, 2}, Gun: struct{ Ammo uint16 }{30}, Slots: [2]uint8{0, 7}, Scores: []int32{-1, 0, 1},
		Items: []Item{{"rope", []Mark{1, 2}}, {"", nil}}, Stock: map[string]uint16{"apples": 3, "pears": 4},
	}
}

// game is a node on loopback.
type game struct {
	*node.Node
	t      testing.TB
	kinds  *core.Class[Kinds]
	bodies *core.Class[Body]
	crates *core.Class[Crate]
	orders node.Message[Order]
	order  func(p *node.Player, text string)
	stop   func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ok is for the node's goroutine, which cannot stop the test.
func (g *game) ok(err error) { assert.NoError(g.t, err) }

func newNode(t testing.TB, config node.Config) *game {
	config.Logger = slog.New(slog.DiscardHandler)
	n, err := node.New(config)
	require.NoError(t, err)
	return &game{Node: n, t: t}
}

func newGame(t testing.TB, config node.Config) *game {
	g := newNode(t, config)
	w := g.World()
	g.kinds = must(core.Register[Kinds](w, core.Settings{}))
	g.bodies = must(core.Register[Body](w, core.Settings{Predicted: true, Route: core.Always}))
	g.crates = must(core.Register[Crate](w, core.Settings{}))
	train := new(Train)
	must(must(core.Register[Train](w, core.Settings{Route: core.Always})).Spawn(train))
	g.OnTick(func(time.Duration) { train.Pos.X = float32(w.Tick()) })

	g.OnJoin(func(p *node.Player) {
		body := must(g.bodies.Spawn(new(Body)))
		p.Data = body
		g.ok(p.Control(body))
	})
	g.ok(node.HandleInput(g.Node, func(p *node.Player, in node.Input[Stick]) {
		body := g.bodies.Get(p.Data.(core.Handle))
		body.Pos.X += in.Value.X / 3
		body.Pos.Y += in.Value.Y / 3
		train.Missed += uint32(min(in.Missing, 1))
	}))
	g.orders = must(node.Declare[Order](g.Node, node.Reliable))
	g.ok(node.Handle(g.Node, node.Reliable, func(p *node.Player, _ core.Handle, order Order) {
		g.order(p, order.Text)
		_ = g.orders.Send(p, order) // the order may have been to end the connection
	}))
	echo := must(node.Declare[Kinds](g.Node, node.Bulk))
	g.ok(node.Handle(g.Node, node.Reliable, func(p *node.Player, on core.Handle, m Kinds) {
		assert.Equal(t, sample(on), m)
		g.ok(echo.SendOn(p, on, m))
	}))
	return g
}

// start runs the node until stop or the end of the test, and returns a join string.
func (g *game) start() string {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		g.ok(g.Run(ctx))
	}()
	g.stop = func() {
		cancel()
		<-done
	}
	g.t.Cleanup(g.stop)
	return must(g.Invite("ada", nil))
}
