package node_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// Relic has a field of every kind.
type Relic struct {
	Pos     schema.Vec3 `rep:"position,step=0.25"`
	Flag    bool
	Ranged  int `rep:"min=-5,max=1000"`
	Least   int64
	Most    uint64
	Aim     schema.Vec3
	Exact   float64
	Yaw     float32 `rep:"angle,bits=8"`
	Turn    schema.Quat
	Tint    Colour `rep:"bits=12"`
	Friend  schema.Handle
	Text    string
	Word    string `rep:"token"`
	Raw     []byte
	Grid    [][]int16
	Stock   map[string]int32
	Owner   int32 `rep:"owner"`
	Others  int32 `rep:"others"`
	Replay  int32 `rep:"replay"`
	Live    int32 `rep:"live"`
	Offered int32 `rep:"switch"`
}

// Cry is a message with a reference and a token.
type Cry struct {
	N    int32
	Word string `rep:"token"`
	At   schema.Handle
}

func randomRelic(r *rand.Rand, friend core.Handle) Relic {
	x := func() float32 { return r.Float32()*200 - 100 }
	v := Relic{
		schema.Vec3{X: x(), Y: x(), Z: x()}, r.IntN(2) == 0, r.IntN(1000) - 5, -r.Int64(), r.Uint64(), schema.Vec3{X: x(), Z: x()},
		r.NormFloat64(), x(), schema.Quat{X: x(), Y: x(), Z: x(), W: x()}, Colour{uint8(r.Uint32()), 16, 32}, friend,
		strings.Repeat("é", r.IntN(4)), fmt.Sprint("word", r.IntN(3)), noise(byte(r.Uint32()), r.IntN(9)), nil, map[string]int32{},
		r.Int32(), r.Int32(), r.Int32(), r.Int32(), r.Int32(),
	}
	for range r.IntN(4) {
		v.Grid, v.Stock[fmt.Sprint(r.IntN(5))] = append(v.Grid, slices.Repeat([]int16{int16(r.Uint32())}, r.IntN(3))), r.Int32()
	}
	return v
}

// matchID takes off what seeks add to an id.
func matchID(h schema.Handle) uint64 { return h.ID() % replay.MaxID }

// onlooker is a client that can describe all that it has, in a form that is the same for any client.
type onlooker struct {
	*player
	relics *replica[Relic]
	cries  *inbox[Cry]
	gone   []uint64
}

func lookOn(p *player) *onlooker {
	o := &onlooker{player: p, relics: mirror[Relic](p), cries: listen[Cry](p)}
	p.OnGone(func(id uint64) { o.gone = append(o.gone, id) })
	return o
}

func (o *onlooker) picture() map[uint64]string {
	all := map[uint64]string{0: fmt.Sprint(o.Len(), " objects and markers")}
	for h, value := range o.relics.All() {
		v := *value
		v.Friend = rep.Space(0).Resolve(matchID(v.Friend))
		info, _ := o.Info(h)
		text := fmt.Sprintf("%+v static %d owned %t root %d children", v, info.Static, info.Owned, matchID(info.Root))
		for _, child := range info.Children {
			text += fmt.Sprint(" ", matchID(child))
		}
		all[matchID(h)] = text
	}
	return all
}

func (o *onlooker) heard() (all []string) {
	for i, cry := range o.cries.got {
		all = append(all, fmt.Sprint(cry.N, " ", cry.Word, " ", cry.At.ID(), " on ", o.cries.on[i]))
	}
	return all
}

func (o *onlooker) departures() map[uint64][]string {
	all := map[uint64][]string{}
	for _, d := range o.relics.despawns {
		all[d.id] = append(all[d.id], fmt.Sprint(d.why, " ", d.last.Ranged))
	}
	return all
}

// shoot is a match that is being recorded. Its witness is a player who is sent by a shard what the
// recording should hold, so the recorder is checked against code that it shares nothing with.
type shoot struct {
	*game
	relics    class[Relic]
	cries     node.Message[Cry]
	witness   *onlooker
	path      string
	recording *node.Recording
	start     time.Duration
	times     []time.Duration
	pictures  []map[uint64]string
}

func newShoot(t *testing.T, config node.Config) *shoot {
	s := &shoot{game: newGameWith(t, config)}
	s.relics, s.cries = register[Relic](s.game, core.Settings{Cull: 1000}), declare[Cry](s.game, node.Reliable)
	s.witness = lookOn(s.join("witness", perfect))
	s.ok(s.witness.seat.SetReplay(true))
	s.settle()
	s.recording, s.path = s.record()
	s.start = s.Now()
	return s
}

func (g *game) record() (*node.Recording, string) {
	path := filepath.Join(g.t.TempDir(), "match")
	r, err := g.Record(path)
	g.ok(err)
	return r, path
}

// roll runs ticks, and keeps the witness's picture of each.
func (s *shoot) roll(ticks int, before func(i int)) {
	for i := range ticks {
		if before != nil {
			before(i)
		}
		s.times = append(s.times, s.Now()-s.start)
		s.Step()
		s.pictures = append(s.pictures, s.witness.picture())
	}
}

func (s *shoot) pictureAt(at time.Duration) map[uint64]string {
	next, _ := slices.BinarySearch(s.times, at+1)
	return s.pictures[next-1]
}

// cinema is a node that plays a recording.
type cinema struct {
	*game
	*node.Playback
}

func newCinema(t *testing.T, path string) cinema {
	g := newGame(t)
	p, err := g.Play(path)
	g.ok(err)
	t.Cleanup(func() { g.ok(g.Err(), g.Close()) })
	return cinema{g, p}
}

func (s *shoot) premiere() cinema {
	s.ok(s.recording.Close(), s.witness.Err())
	require.Empty(s.t, s.faults)
	return newCinema(s.t, s.path)
}

// admit returns a viewer who has the first tick, with the replay paused.
func (c cinema) admit(link nodetest.Link) *onlooker {
	c.ok(c.SetSpeed(0))
	viewer := lookOn(c.connect("viewer", link))
	c.until("the viewer joins", viewer.Joined)
	c.settle()
	return viewer
}

func (c cinema) playOut() {
	c.until("the replay ends", func() bool { return c.Position() == c.Length() })
	c.settle()
}

// shootEverything records some 25 s, and so two keyframes.
func shootEverything(t *testing.T) *shoot {
	s, r := newShoot(t, node.Config{}), rand.New(rand.NewPCG(*seed, 0))
	w, relics := s.world, s.relics
	hero := relics.spawn(randomRelic(r, core.Handle{}))
	relic := func() Relic { return randomRelic(r, hero) }
	door, shy, flushed, torn, stopped := relics.spawnStatic(7, relic()), relics.spawn(relic()), relics.spawn(relic()), relics.spawn(relic()), relics.spawn(relic())
	first, last := relics.spawnIn(hero, relic()), relics.spawnIn(hero, relic())
	relics.spawnIn(shy, relic())
	for _, event := range []func() error{
		func() error { return s.cries.Broadcast(Cry{1, "hello", hero}) },
		func() error { *relics.Get(hero) = relic(); return s.cries.Multicast(hero, Cry{2, "hello", door}) },
		func() error { return relics.SetCondition(hero, "Offered", schema.Others) },
		func() error { *relics.Get(last) = relic(); return s.cries.Multicast(last, Cry{N: 3}) },
		func() error { return w.SetOwnerOnly(first, true) },
		func() error { return w.SetOwnerOnly(first, false) },
		func() error { return w.Destroy(door) },
		func() error { return w.SetRoute(shy, core.Never) },
		func() error { return s.SetTickRate(20) },
		func() error { *relics.Get(shy) = relic(); return s.cries.Multicast(shy, Cry{N: -1}) },
		func() error { return w.Destroy(last) },
		func() error { return w.SetRoute(shy, core.Near) },
		func() error {
			relics.Get(flushed).Ranged = 111
			s.ok(s.cries.Multicast(flushed, Cry{N: 4}))
			return w.FlushAndDestroy(flushed)
		},
		func() error { relics.Get(torn).Ranged = 222; return w.TearOff(torn) },
		func() error { return s.SetTickRate(60) },
		func() error { return w.Stop(stopped) },
		func() error { *relics.Get(hero) = Relic{}; return relics.SetCondition(hero, "Offered", schema.Owner) },
	} {
		s.roll(s.TickRate()*14/10, func(int) { relics.Get(hero).Pos.X += 0.25 })
		s.ok(event())
	}
	s.roll(30, nil)
	return s
}

func TestReplay(t *testing.T) {
	s := shootEverything(t)
	s.ok(s.recording.Close())
	length := s.times[len(s.times)-1]

	t.Run("shows each tick and event as the match did", func(t *testing.T) {
		c := newCinema(t, s.path)
		viewer := c.admit(perfect)
		require.Equal(t, length, c.Length())
		c.ok(c.SetSpeed(1))
		for i, want := range s.pictures {
			require.Equal(t, s.times[i], c.Position())
			require.Equal(t, want, viewer.picture(), "tick %d", i)
			c.Step()
		}
		c.settle()
		require.Len(t, s.witness.heard(), 4)
		require.Equal(t, s.witness.heard(), viewer.heard())
		require.Equal(t, s.witness.departures(), viewer.departures())
		require.Equal(t, []uint64{7}, viewer.gone)
		require.Equal(t, 60, viewer.TickRate())
	})

	t.Run("seeks", func(t *testing.T) {
		c := newCinema(t, s.path)
		viewer := c.admit(lossy)
		for _, ms := range []time.Duration{15_000, 3000, 22_500, 10_100, 0, 9900, 7500, 3_600_000, 12_000} {
			to := min(ms*time.Millisecond, length)
			c.ok(viewer.Seek(ms * time.Millisecond))
			c.Run(3 * time.Second)
			require.Equal(t, to, c.Position())
			require.Equal(t, s.pictureAt(to), viewer.picture(), "at %v", to)
			_, gone := viewer.Static(7)
			require.Equal(t, to > 9800*time.Millisecond, gone, "at %v", to)
		}
		require.Empty(t, viewer.heard(), "what is sought past is not sent")
		c.ok(viewer.SetSpeed(1))
		c.playOut()
		require.Equal(t, s.pictureAt(length), viewer.picture())
		require.Equal(t, []Cry{{N: 4}}, viewer.cries.got)
	})

	for _, speed := range []float64{0.5, 4, node.MaxSpeed} {
		t.Run(fmt.Sprint("plays at ", speed), func(t *testing.T) {
			c := newCinema(t, s.path)
			viewer := c.admit(lossy)
			c.ok(viewer.SetSpeed(speed))
			c.until("it starts", func() bool { return c.Position() > 0 })
			took := c.took("it ends", func() bool { return c.Position() == length })
			require.InDelta(t, length.Seconds()/speed, took.Seconds(), 0.1)
			c.settle()
			require.Equal(t, s.pictureAt(length), viewer.picture())
		})
	}

	t.Run("waits for a viewer, and pauses", func(t *testing.T) {
		c := newCinema(t, s.path)
		c.settle()
		require.Zero(t, c.Position())
		viewer := lookOn(c.connect("viewer", lossy))
		c.Run(5 * time.Second)
		c.ok(viewer.SetSpeed(0))
		c.settle()
		paused := c.Position()
		c.settle()
		require.Greater(t, paused, 3*time.Second)
		require.Equal(t, paused, c.Position())
		require.Zero(t, c.Speed())
		require.Equal(t, s.pictureAt(paused), viewer.picture())
	})

	t.Run("refuses bad calls", func(t *testing.T) {
		c := newCinema(t, s.path)
		viewer := c.admit(perfect)
		for _, speed := range []float64{-1, math.NaN(), 1001} {
			require.ErrorContains(t, c.SetSpeed(speed), "speed")
			require.ErrorContains(t, viewer.SetSpeed(speed), "speed")
		}
		require.ErrorContains(t, second(c.Play(s.path)), "no classes")
		require.ErrorContains(t, second(newGame(t).Play(s.path+"-missing")), "match-missing")
	})
}

// stirAtRandom returns a function that does a few things, any that a game can, to the relics.
func (s *shoot) stirAtRandom(r *rand.Rand) func(int) {
	w, relics := s.world, s.relics
	secret, squad := s.group(w.NewExclusionGroup("secret")), s.group(w.NewInclusionGroup("squad"))
	// A message that waits for its object is cancelled if that leaves scope, so two quiet ticks follow each.
	all, cries, quiet := []core.Handle{relics.spawn(Relic{})}, int32(0), 2
	pick := func() core.Handle { return all[r.IntN(len(all))] }
	add := func(h core.Handle, err error) error {
		if err == nil {
			all = append(all, h)
		}
		return err
	}
	fresh := func() *Relic { return new(randomRelic(r, pick())) }
	publish := func(g *core.Group, public bool) error {
		if s.ok(g.SetPublic(public)); public {
			return g.Open(s.witness.seat)
		}
		return g.Close(s.witness.seat)
	}
	moves := []func(h core.Handle, yes bool) error{
		func(core.Handle, bool) error { return add(relics.Spawn(fresh())) },
		func(core.Handle, bool) error { return add(relics.SpawnStatic(1+r.Uint64N(4), fresh())) },
		func(h core.Handle, _ bool) error { return add(relics.SpawnIn(h, fresh())) },
		func(h core.Handle, _ bool) error { return relics.Attach(h, fresh()) },
		func(h core.Handle, _ bool) error {
			return relics.SetCondition(h, "Offered", schema.Condition(r.IntN(6)))
		},
		func(h core.Handle, _ bool) error {
			cries, quiet = cries+1, 2
			return s.cries.Multicast(h, Cry{N: cries})
		},
		func(h core.Handle, _ bool) error { return w.SetRoute(h, core.Route(1+r.IntN(4))) },
		func(h core.Handle, _ bool) error { return w.AddDependent(h, pick(), core.AnyOrder) },
		func(h core.Handle, yes bool) error { return w.SetOwnerOnly(h, yes && r.IntN(2) == 0) },
		func(h core.Handle, _ bool) error {
			return []func(core.Handle) error{secret.Add, secret.Remove, squad.Add, squad.Remove}[r.IntN(4)](h)
		},
		func(h core.Handle, _ bool) error {
			return []func(core.Handle) error{w.Destroy, w.FlushAndDestroy, w.TearOff, w.Stop}[r.IntN(4)](h)
		},
	}
	return func(int) {
		if quiet--; quiet >= 0 {
			return
		}
		// This comes first, since opening a group for a player does nothing for a member that has ended.
		if r.IntN(8) == 0 {
			s.ok(publish([]*core.Group{secret, squad}[r.IntN(2)], r.IntN(2) == 0))
		}
		for range r.IntN(4) {
			if all = slices.DeleteFunc(all, func(h core.Handle) bool { return !w.Alive(h) }); len(all) == 0 {
				all = append(all, relics.spawn(Relic{}))
			}
			_ = moves[r.IntN(len(moves))](pick(), r.IntN(2) == 0) // one that is refused changes nothing
		}
		if v := relics.Get(all[0]); v != nil {
			v.Pos.Y = -v.Pos.Y + 1
		}
	}
}

// The world is often at MaxObjects, where a copy of it must still have room.
func TestRandomMatchReplays(t *testing.T) {
	for stream := range uint64(3) {
		s, r := newShoot(t, node.Config{MaxObjects: 16, TickRate: 20}), rand.New(rand.NewPCG(*seed, stream))
		// A client keeps a flushed object until it has acknowledged it, so seeks go to the ends of lulls.
		const busy, lull, rounds = 20, 5, 12
		stir := s.stirAtRandom(r)
		for range rounds {
			s.roll(busy, stir)
			s.roll(lull, nil)
		}
		c := s.premiere()
		viewer := c.admit(perfect)
		c.ok(c.SetSpeed(1))
		for i, want := range s.pictures {
			require.Equal(t, want, viewer.picture(), "stream %d, tick %d", stream, i)
			c.Step()
		}
		require.Equal(t, s.witness.heard(), viewer.heard(), "stream %d", stream)
		c.ok(c.SetSpeed(0))
		for range 4 {
			to := s.times[(1+r.IntN(rounds))*(busy+lull)-1]
			c.Seek(to)
			c.Run(time.Second)
			require.Equal(t, s.pictureAt(to), viewer.picture(), "stream %d, at %v", stream, to)
		}
		c.Seek(0)
		c.ok(c.SetSpeed(7))
		c.Run(time.Second)
		c.playOut()
		require.Equal(t, s.pictureAt(c.Length()), viewer.picture(), "stream %d", stream)
	}
}

func TestReplayGivesAnInitialFieldAsItIsWhenFirstSeen(t *testing.T) {
	type Crate struct {
		Seal int32 `rep:"initial"`
	}
	g := newGame(t)
	crates := register[Crate](g, core.Settings{})
	h := crates.spawn(Crate{1})
	recording, path := g.record()
	g.settle()
	crates.Get(h).Seal = 2
	g.settle()
	g.ok(recording.Close())

	c := newCinema(t, path)
	early := mirror[Crate](c.connect("early", perfect))
	c.playOut()
	early.shows(h, Crate{1})
	mirror[Crate](c.connect("late", perfect)).shows(h, Crate{2})
}

func TestPatchedClientPlaysAnOldRecording(t *testing.T) {
	type Patched struct {
		Shield uint16
		Health uint32
		Pos    schema.Vec3 `rep:"position,step=0.01"`
	}
	g := newGame(t)
	h := register[Pawn](g, core.Settings{}).spawn(Pawn{at(2.5), 80, 9})
	register[Score](g, core.Settings{}).spawn(Score{3})
	notes := declare[Note](g, node.Reliable)
	accept[Score](g, node.Reliable)
	recording, path := g.record()
	g.settle()
	g.ok(notes.Broadcast(Note{N: 1}))
	g.settle()
	g.ok(recording.Close())

	c := newCinema(t, path)
	viewer := c.connect("viewer", lossy)
	pawns, bags, cries := mirrorWith(viewer, client.Hooks[Patched]{Name: "Pawn"}), mirror[Bag](viewer), listen[Cry](viewer)
	c.until("the viewer joins", viewer.Joined)
	c.ok(send(viewer, Score{1}))
	c.playOut()
	pawns.shows(h, Patched{Health: 80, Pos: at(2.5)})
	require.Zero(t, bags.Len())
	require.Empty(t, cries.got)
}
