package node_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

type (
	Drone struct {
		Pos    schema.Vec3 `rep:"position,step=0.01,snap=5"`
		Yaw    float32     `rep:"angle,degrees,bits=12"`
		Turn   schema.Quat `rep:"bits=16"`
		Health uint8
	}
	Stick struct {
		Push   float32 `rep:"step=0.001,min=-1,max=1"`
		Serial int32
	}
)

func fly(d *Drone, in Stick) { d.Pos.X += in.Push / 3 }

const tickLength = time.Second / node.DefaultTickRate

// flight is a match with one drone, and a pilot whose client is updated eight times a tick.
type flight struct {
	*game
	pilot  *player
	drones *core.Class[Drone]
	seen   *client.Class[Drone]
	drone  *Drone
	handle core.Handle
	inputs []node.Input[Stick]
}

func newFlight(t *testing.T, link nodetest.Link) *flight {
	m, err := nodetest.New(nodetest.Config{Seed: *seed, Frames: 8})
	require.NoError(t, err)
	f := &flight{game: &game{Match: m, t: t, world: m.World()}, drone: &Drone{Turn: schema.Quat{W: 1}}}
	f.drones, err = core.Register[Drone](f.world, core.Settings{Cull: 1e6, Predicted: true, Rewind: 500 * time.Millisecond})
	f.ok(err, node.HandleInput(m.Node, func(_ *node.Player, in node.Input[Stick]) {
		f.inputs = append(f.inputs, in)
		fly(f.drone, in.Value)
	}))
	f.pilot = f.join("ada", link)
	f.handle, err = f.drones.Spawn(f.drone)
	f.ok(err, f.pilot.seat.Control(f.handle))
	f.seen, err = client.Mirror(f.pilot.Client.Client, client.Hooks[Drone]{Interpolate: true})
	f.ok(err)
	f.Run(5 * time.Second)
	return f
}

func (f *flight) steer(sample func() Stick) *client.Inputs[Stick] {
	inputs, err := client.SendInputs(f.pilot.Client.Client, sample)
	f.ok(err)
	return inputs
}

// film returns what the pilot draws in each frame while the game runs some ticks, and for a while after.
func (f *flight) film(ticks int, play func(i int)) (frames []Drone) {
	f.pilot.OnFrame = func() {
		drawn, ok := f.seen.At(f.pilot.own(f.handle))
		require.True(f.t, ok)
		frames = append(frames, drawn)
	}
	f.ticks(ticks, play)
	f.Run(time.Second)
	f.pilot.OnFrame = nil
	return frames
}

func TestEachInputIsHandedOverOnceAndInOrder(t *testing.T) {
	f, serial := newFlight(t, nodetest.Link{RoundTrip: 100 * time.Millisecond, Jitter: 40 * time.Millisecond, Duplicate: 0.5}), int32(0)
	f.steer(func() Stick { serial++; return Stick{Push: 7, Serial: serial} })
	f.until("the first input", func() bool { return len(f.inputs) > 0 })
	f.ticks(200, func(int) {})
	require.Len(t, f.inputs, 201, "one for each tick, however many copies came")
	for i, in := range f.inputs {
		require.Equal(t, Stick{Push: 1, Serial: f.inputs[0].Value.Serial + int32(i)}, in.Value, "clamped, too")
		require.Zero(t, in.Missing)
	}
}

func TestAClientWhoseClockRacesGainsNoSpeed(t *testing.T) {
	f := newFlight(t, perfect)
	f.steer(func() Stick { return Stick{Push: 0.3} })
	f.settle()
	f.pilot.Pace = 3
	from := f.drone.Pos.X
	f.ticks(90, func(int) {})
	require.LessOrEqual(t, f.drone.Pos.X-from, float32(90*0.1+0.01))
}

func TestTheGameIsToldOfMissingInputs(t *testing.T) {
	f := newFlight(t, perfect)
	f.steer(func() Stick { return Stick{Push: 0.5} })
	f.settle()
	f.pilot.Mute = true
	f.until("an input is missed", func() bool { return f.inputs[len(f.inputs)-1].Missing == 1 })
	require.InDelta(t, 0.5, f.inputs[len(f.inputs)-1].Value.Push, 0, "the last one stands in")
	f.ticks(19, func(int) {})
	require.Equal(t, 20, f.inputs[len(f.inputs)-1].Missing)
	require.Zero(t, f.inputs[len(f.inputs)-1].Value, "but not for long")
	require.Equal(t, 20, f.count(perf.MissingInputs))
	f.pilot.Mute = false
	f.until("inputs are back", func() bool { return f.inputs[len(f.inputs)-1].Missing == 0 })
}

func TestAnInputIsUsedIfItArrivesJustBeforeItsTick(t *testing.T) {
	for early, missing := range map[time.Duration]int{2 * time.Millisecond: 0, -2 * time.Millisecond: 1} {
		f, last, tick := newFlight(t, perfect), false, uint64(0)
		var inputs *client.Inputs[Stick]
		inputs = f.steer(func() Stick {
			if last && tick == 0 {
				tick = inputs.Tick() + 1
				f.pilot.Link.RoundTrip = 2 * (time.Duration(tick-1)*tickLength - early - f.Now())
				f.pilot.OnFrame = func() { f.pilot.Mute = true } // so that no copy follows
			}
			return Stick{}
		})
		f.settle()
		last = true
		f.until("its tick has run", func() bool { return tick != 0 && f.world.Tick() > tick })
		require.Equal(t, missing, f.inputs[len(f.inputs)-1].Missing, "%v early", early)
	}
}

func TestInputsAreRefusedByName(t *testing.T) {
	g := newGame(t)
	require.ErrorContains(t, node.HandleInput(g.Node, func(*node.Player, node.Input[Note]) {}), "input Note: it must have no strings or collections")
	g.ok(node.HandleInput(g.Node, func(*node.Player, node.Input[Stick]) {}))
	require.ErrorContains(t, node.HandleInput(g.Node, func(*node.Player, node.Input[Score]) {}), "already")
	_, err := core.Register[Drone](g.world, core.Settings{})
	g.ok(err)
	c := g.join("ada", perfect).Client.Client
	require.ErrorContains(t, client.Send(c, Stick{}), "use SendInputs")
	_, err = client.SendInputs(c, func() Score { return Score{} })
	require.ErrorContains(t, err, "Score")
	inputs, err := client.SendInputs(c, func() Stick { return Stick{} })
	g.ok(err)
	drones, err := client.Mirror(c, client.Hooks[Drone]{})
	g.ok(err)
	_, err = client.Predict(drones, inputs, fly)
	require.ErrorContains(t, err, "class Drone is not one that the node has registered as Predicted")
}

func TestAGameThatUsesNoClockPaysNothing(t *testing.T) {
	g := newGame(t)
	p := g.join("ada", perfect)
	require.Zero(t, p.cost(func() {}))
	require.Positive(t, p.cost(func() { p.Clock() }))
}

func TestTheClockMeasuresTheLinkAndFollowsItSmoothly(t *testing.T) {
	f := newFlight(t, nodetest.Mobile)
	f.Run(30 * time.Second)
	clock := f.pilot.Clock()
	require.InDelta(t, 150, clock.RoundTrip.Seconds()*1000, 6)
	require.InDelta(t, 10, clock.Jitter.Seconds()*1000, 4)
	require.InDelta(t, 0.05, clock.Loss, 0.025)
	delay := clock.Tick - clock.Render

	f.pilot.OnFrame = func() {
		now := f.pilot.Clock()
		require.InDelta(t, 1.0/8, now.Tick-clock.Tick, 0.06/8)
		require.InDelta(t, 1.0/8, now.Render-clock.Render, 0.3/8)
		clock = now
	}
	f.pilot.Link = nodetest.LAN
	f.Run(30 * time.Second)
	require.Less(t, clock.RoundTrip, 5*time.Millisecond)
	require.Less(t, clock.Tick-clock.Render, delay-2, "the delay has adapted")
}

func TestTheClockRecoversFromAStallAndANewTickRate(t *testing.T) {
	f := newFlight(t, nodetest.WiFi)
	f.steer(func() Stick { return Stick{} })
	for _, upset := range []func(){
		func() {
			for range 60 {
				f.Stall()
			}
		},
		func() { f.ok(f.SetTickRate(60)) },
	} {
		upset()
		f.Run(4 * time.Second)
		missing := f.count(perf.MissingInputs)
		f.Run(2 * time.Second)
		require.InDelta(t, float64(f.world.Tick()), f.pilot.Clock().Tick, 0.4)
		require.Equal(t, missing, f.count(perf.MissingInputs))
	}
}

func TestMovementIsDrawnSmoothlyOverABadLink(t *testing.T) {
	f := newFlight(t, nodetest.Mobile)
	frames := f.film(300, func(int) { f.drone.Pos.X += 0.4 })
	jerks := 0
	for i := 100; i < 2300; i++ {
		step := frames[i].Pos.X - frames[i-1].Pos.X
		require.GreaterOrEqual(t, step, float32(0))
		if math.Abs(float64(step)-0.05) > 0.02 {
			jerks++
		}
	}
	require.Less(t, jerks, 2200/15)
	require.InDelta(t, 120, frames[len(frames)-1].Pos.X, 0.01, "it comes to rest where the node has it")
}

func TestAnglesAndRotationsTakeTheShortWay(t *testing.T) {
	f := newFlight(t, perfect)
	about := func(degrees float64) schema.Quat {
		sin, cos := math.Sincos(degrees * math.Pi / 360)
		return schema.Quat{Z: float32(sin), W: float32(cos)}
	}
	// Between these two the largest part changes, and so does the sign in which they are sent.
	f.drone.Yaw, f.drone.Turn = 170, about(-80)
	f.settle()
	between := 0
	for _, d := range f.film(1, func(int) { f.drone.Yaw, f.drone.Turn = -170, about(-100) }) {
		require.GreaterOrEqual(t, math.Abs(float64(d.Yaw)), 169.9)
		turned := 360 / math.Pi * math.Atan(float64(d.Turn.Z/d.Turn.W))
		require.InDelta(t, -90, turned, 10.1)
		if math.Abs(turned+90) < 9 && math.Abs(float64(d.Yaw)) > 171 {
			between++
		}
	}
	require.Greater(t, between, 4)
}

func TestATeleportSnaps(t *testing.T) {
	f := newFlight(t, perfect)
	for _, d := range f.film(1, func(int) { f.drone.Pos.X = 6 }) {
		require.Contains(t, []float32{0, 6}, d.Pos.X)
	}
}

func TestAnObjectThatRestsDoesNotDrift(t *testing.T) {
	f := newFlight(t, nodetest.Broadband)
	var moved uint64
	f.pilot.OnFrame = func() {
		drawn, _ := f.seen.At(f.pilot.own(f.handle))
		switch render := f.pilot.Clock().Render; {
		case moved == 0 || render <= float64(moved-1):
			require.Equal(t, Drone{Turn: schema.Quat{W: 1}}, drawn)
		case render >= float64(moved):
			require.Equal(t, Drone{Pos: at(1), Turn: schema.Quat{W: 1}, Health: 9}, drawn)
		}
	}
	f.settle()
	f.drone.Pos.X, f.drone.Health, moved = 1, 9, f.world.Tick()
	f.settle()
}

func TestAPredictionIsAheadAndIsCorrectedOnlyWhenDisturbed(t *testing.T) {
	f, push := newFlight(t, nodetest.Link{RoundTrip: 200 * time.Millisecond}), float32(0.4567)
	predicted, err := client.Predict(f.seen, f.steer(func() Stick { return Stick{Push: push} }), fly)
	f.ok(err)
	own, jump := f.pilot.own(f.handle), float32(0)
	predicted.OnCorrection = func(_ schema.Handle, was, now *Drone) { jump = now.Pos.X - was.Pos.X }
	f.settle()
	require.Greater(t, predicted.Get(own).Pos.X, f.drone.Pos.X)
	require.Zero(t, predicted.Corrections())

	f.drone.Pos.X -= 3
	f.settle()
	require.Equal(t, 1, predicted.Corrections())
	require.InDelta(t, -3, jump, 0.001, "the inputs since were replayed")

	// A wall that only the node knows of: its state does not change, and that is news too.
	wall := f.drone.Pos.X
	f.OnTick(func(time.Duration) { f.drone.Pos.X = wall })
	f.settle()
	push = 0
	f.settle()
	require.InDelta(t, wall, predicted.Get(own).Pos.X, 0)

	f.ok(f.world.SetOwner(f.handle, nil))
	f.settle()
	require.Nil(t, predicted.Get(own))
}

func TestRewindIsHeldToItsBound(t *testing.T) {
	f := newFlight(t, perfect)
	f.ticks(100, func(int) { f.drone.Pos.X = float32(f.world.Tick()) })
	now := core.Moment(f.world.Tick())
	for claim, want := range map[core.Moment]core.Moment{
		now - 3.25: now - 3.25, now - 15: now - 15, now - 16: now - 15, -1e300: now - 15,
		core.Moment(math.NaN()): now - 15, now + 50: now - 1,
	} {
		was, ok := f.drones.Rewind(f.handle, claim)
		require.True(t, ok)
		require.InDelta(t, float64(want), was.Pos.X, 0.001, "claiming %v at %v", claim, now)
	}
	young, err := f.drones.Spawn(&Drone{Pos: at(7)})
	f.ok(err, f.world.Destroy(f.handle))
	_, ok := f.drones.Rewind(f.handle, now-1)
	require.False(t, ok)
	f.Step()
	was, _ := f.drones.Rewind(young, now-10)
	require.Equal(t, at(7), was.Pos, "no further back than its spawn")
}
