package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// Feel is how a match felt to its players, who steer by inputs, predict themselves, draw each other
// and shoot at what they draw.
type Feel struct {
	Inputs, Missing int
	Buffered        int           // the most ticks of inputs that waited at the node
	ClockError      time.Duration // the worst, once the clock has had a few seconds
	Corrections     int           // of a prediction whose inputs all arrived
	Excused         int           // corrections after a missing input
	Shots           int           // at a target that was drawn between consecutive ticks
	RewindError     float64       // the furthest that one of those was rewound from where it was drawn, in steps
	Frames, Starved int           // drawn; and with nothing newer to move towards
}

// Add takes in another match.
func (f *Feel) Add(g Feel) {
	*f = Feel{
		f.Inputs + g.Inputs, f.Missing + g.Missing, max(f.Buffered, g.Buffered), max(f.ClockError, g.ClockError),
		f.Corrections + g.Corrections, f.Excused + g.Excused, f.Shots + g.Shots, max(f.RewindError, g.RewindError),
		f.Frames + g.Frames, f.Starved + g.Starved,
	}
}

type runner struct {
	Pos   schema.Vec3 `rep:"position,step=0.01"`
	Yaw   float32     `rep:"angle,bits=10"`
	Speed float32     `rep:"step=0.05,owner"`
}

type steer struct {
	Turn   float32 `rep:"step=0.1,min=-3,max=3"`
	Run    bool
	Serial uint16
	Target schema.Handle
	Drawn  schema.Vec3 // where the target was, if it was between consecutive ticks
}

const (
	runnerStep = 0.01
	feelTick   = time.Second / node.DefaultTickRate
	// clockSettles is how long a clock has to be right.
	clockSettles = 3 * time.Second
)

func (r *runner) step(in steer) {
	const dt = 1.0 / node.DefaultTickRate
	if r.Speed *= 0.9; in.Run {
		r.Speed += 0.9
	}
	r.Yaw += in.Turn * dt
	sin, cos := math.Sincos(float64(r.Yaw))
	r.Pos.X += float32(cos) * r.Speed * dt
	r.Pos.Y += float32(sin) * r.Speed * dt
}

type arena struct {
	*nodetest.Match
	Feel
	runners *core.Class[runner]
	gamers  map[string]*gamer
	err     error
}

// gamer is one player, at both ends.
type gamer struct {
	*nodetest.Client
	arena  *arena
	random *rand.Rand
	seen   *client.Class[runner]

	body     core.Handle
	applied  uint16 // the serial of the last input that the game had
	gap      int    // missing inputs since
	missedAt uint64

	input  steer
	ticks  map[uint64]map[uint64]bool // by object: those of which a state arrived
	joined time.Duration
}

// PlayFeel plays a match of so many players, whose clients are updated so many times a tick.
func PlayFeel(seed uint64, link nodetest.Link, players, frames int, length time.Duration) (Feel, error) {
	m, err := nodetest.New(nodetest.Config{Seed: seed, Frames: frames})
	if err != nil {
		return Feel{}, err
	}
	a := &arena{Match: m, gamers: map[string]*gamer{}}
	a.runners, err = core.Register[runner](m.World(), core.Settings{Cull: 1e5, Predicted: true, Rewind: time.Second})
	a.note(errors.Join(err, node.HandleInput(m.Node, a.apply)))
	m.OnJoin(func(p *node.Player) {
		g := a.gamers[p.Name]
		g.body, err = a.runners.Spawn(&runner{})
		a.note(errors.Join(err, p.Control(g.body)))
	})
	for i := range players {
		g := &gamer{arena: a, random: rand.New(rand.NewPCG(seed, uint64(i))), ticks: map[uint64]map[uint64]bool{}}
		a.gamers[fmt.Sprint(i)] = g
		if g.Client, err = m.Connect(fmt.Sprint(i), link); err != nil {
			return Feel{}, err
		}
		g.OnFrame = g.frame
	}
	m.Until(length, func() bool { return a.err != nil })
	for _, g := range a.gamers {
		a.note(g.Err())
	}
	if a.err != nil {
		return a.Feel, fmt.Errorf("seed %d: %w", seed, a.err)
	}
	return a.Feel, nil
}

func (a *arena) note(err error) { a.err = cmp.Or(a.err, err) }

func (a *arena) apply(from *node.Player, in node.Input[steer]) {
	g := a.gamers[from.Name]
	a.Inputs++
	a.runners.Get(g.body).step(in.Value)
	if in.Missing > 0 {
		a.Missing++
		g.gap, g.missedAt = in.Missing, a.World().Tick()
		return
	}
	if skipped := in.Value.Serial - g.applied - 1; g.applied != 0 && int(skipped) > g.gap {
		a.note(fmt.Errorf("input %d of player %s came after %d and %d missing ones", in.Value.Serial, from.Name, g.applied, g.gap))
	}
	g.applied, g.gap, a.Buffered = in.Value.Serial, 0, max(a.Buffered, in.Buffered)
	if in.Value.Target.IsZero() {
		return
	}
	was, ok := a.runners.Rewind(in.Value.Target, in.Seen)
	if !ok {
		a.note(fmt.Errorf("%v could not be rewound", in.Value.Target))
	}
	off := math.Hypot(float64(was.Pos.X-in.Value.Drawn.X), float64(was.Pos.Y-in.Value.Drawn.Y))
	a.Shots, a.RewindError = a.Shots+1, max(a.RewindError, off/runnerStep)
}

func (g *gamer) start() {
	a := g.arena
	arrived := func(h schema.Handle) {
		if g.ticks[h.ID()] == nil {
			g.ticks[h.ID()] = map[uint64]bool{}
		}
		info, _ := g.Info(h)
		g.ticks[h.ID()][info.Tick] = true
	}
	var err error
	g.seen, err = client.Mirror(g.Client.Client, client.Hooks[runner]{
		Interpolate: true, Change: func(h schema.Handle, _, _ *runner, _ client.Fields) { arrived(h) },
	})
	inputs, inputsErr := client.SendInputs(g.Client.Client, g.sample)
	if a.note(errors.Join(err, inputsErr)); a.err != nil {
		return
	}
	prediction, err := client.Predict(g.seen, inputs, (*runner).step)
	if a.note(err); err != nil {
		return
	}
	var lastChecked uint64
	prediction.OnCorrection = func(h schema.Handle, _, _ *runner) {
		info, _ := g.Info(h)
		// An input that went missing is found out with the next state that arrives.
		if g.missedAt > lastChecked && g.missedAt+node.DefaultTickRate > info.Tick {
			a.Excused++
		} else {
			a.Corrections++
		}
		lastChecked = min(info.Tick, g.missedAt)
	}
	g.joined = a.Now()
}

// frame is what the gamer's client does after each update.
func (g *gamer) frame() {
	a := g.arena
	if g.seen == nil && g.Joined() {
		g.start()
	}
	if g.seen == nil || a.Now()-g.joined < clockSettles {
		return
	}
	clock := g.Clock()
	truth := 1 + float64(a.Now())/float64(feelTick)
	a.ClockError = max(a.ClockError, time.Duration(math.Abs(clock.Tick-truth)*float64(feelTick)))
	if a.Frames++; clock.Render > float64(g.Tick()) {
		a.Starved++
	}
}

func (g *gamer) sample() steer {
	in := &g.input
	if in.Serial++; g.random.IntN(10) == 0 {
		in.Turn, in.Run = 6*g.random.Float32()-3, g.random.IntN(8) > 0
	}
	in.Target, in.Drawn = schema.Handle{}, schema.Vec3{}
	from := uint64(g.Clock().Render)
	for h := range g.seen.All() {
		if ticks := g.ticks[h.ID()]; ticks[from] && ticks[from+1] && g.random.IntN(2) == 0 {
			drawn, _ := g.seen.At(h)
			in.Target, in.Drawn = h, drawn.Pos
		}
	}
	return *in
}
