// Package sim is the seeded simulator: a real node and real clients on virtual time, played by a
// game that does everything at random, over links that lose, duplicate, reorder and delay.
//
// A naive model, which shares no code with the node, says what each client may have and must get.
// Every notice and every tick is checked against it; then the links heal, and the mirrors must catch
// up. The seed picks the features in play, the faults and every move, so a failure replays exactly.
package sim

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/perf"
)

// Guarantee is one of the promises that the simulator holds the node to.
type Guarantee string

// The guarantees, as docs/guarantees.md states them.
const (
	Converges    Guarantee = "converges"
	NeverTorn    Guarantee = "never torn, never backwards"
	NeverLeaks   Guarantee = "never leaks"
	ExactlyOnce  Guarantee = "reliable means exactly once, in order"
	NeverStarves Guarantee = "never starves"
	Isolated     Guarantee = "isolated"
	NoStale      Guarantee = "no stale handle"
	// Works covers the rest: a right call is not refused, and nobody is dropped without cause.
	Works Guarantee = "works"
)

// Violation is a broken guarantee.
type Violation struct {
	Seed      uint64
	Tick      uint64
	Guarantee Guarantee
	Detail    string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("seed %d, tick %d: %q is broken: %s", v.Seed, v.Tick, v.Guarantee, v.Detail)
}

// Tally counts what a run did, by name, so that a test can tell that it was not idle.
type Tally map[string]int

type sim struct {
	seed   uint64
	random *rand.Rand
	tally  Tally
	faults faults
	match  *nodetest.Match
	world  *core.World

	model
	size      size
	classes   []class
	spawned   []class // those in play
	notes     [3]func(to *node.Player, on core.Handle, now bool, n note) error
	moves     []move
	peers     []*peer
	foreign   core.Handle
	spectator *spectator
	serial    uint32
	pace      pace
	restless  bool // things that move change in other ways too

	curiosity *rand.Rand // nil if nothing is to be explained
	checksums bool

	// For tests that look on.
	onStart   func()
	onConnect func(*peer)
}

// size is the most that a seed's match holds.
type size struct{ things, peers int }

// sizes are mostly small: those cost little, and their moves meet on the same object more often.
var sizes = slices.Concat(slices.Repeat([]size{{8, 3}, {16, 4}, {16, 4}, {40, 4}}, 4), []size{{16, 16}, {80, 6}, {200, 3}})

// pace is how much the game does.
type pace uint8

const (
	wild pace = iota
	onlyMoving
	still
)

// patience is how long healed links get. The slowest rate needs most of it for huge objects.
const patience = 150 * time.Second

// Run plays one seed for so many faulty ticks, and then until it has converged.
func Run(seed uint64, ticks int) (Tally, error) { return newSim(seed).run(ticks) }

func newSim(seed uint64) *sim {
	return &sim{
		seed: seed, random: rand.New(rand.NewPCG(seed, 0)), tally: Tally{}, curiosity: rand.New(rand.NewPCG(seed, 1)), checksums: seed%2 == 0,
		onStart: func() {}, onConnect: func(*peer) {},
	}
}

func (s *sim) run(ticks int) (tally Tally, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Violation:
			err = failure
		default:
			err = fmt.Errorf("seed %d: panic: %v\n%s", s.seed, failure, debug.Stack())
		}
	}()
	s.start(uint16(-s.random.IntN(1 << s.random.IntN(7)))) // some channels carry few segments, and some many
	for range ticks {
		s.injectFaults()
		s.step(s.oneIn(60) && s.faults.stalls)
	}
	s.tally["faulty ticks"] = s.tally["ticks"]
	s.heal()

	s.pace = onlyMoving
	if s.oneIn(2) { // all compete for the link, and each must get its turn
		for _, t := range s.things {
			t.moving = true
		}
	}
	since, at := s.world.Tick(), s.match.Now()
	s.await(NeverStarves, func() string { return s.complaint(func(p *peer) string { return p.starved(since, at) }) })
	if s.faults.stalls { // the last changes are in frames that a shard skips
		s.faults.stalledUntil[0] = s.world.Tick() + 4
		s.step(false)
	}
	s.pace = still
	s.await(Converges, func() string { return s.complaint((*peer).divergence) })
	if s.spectator != nil {
		s.await(Converges, func() string { return s.spectator.divergence(s) })
	}
	s.tally["checksums"] = int(s.match.Stats().Counters[perf.Checksums])
	s.tally["bytes"] = int(s.match.Stats().Counters[perf.BytesOut])
	return s.tally, nil
}

func (s *sim) start(firstSegment uint16) {
	s.faults, s.size = pickFaults(s.random), pick(s, sizes)
	config := nodetest.Config{Seed: s.seed, FirstSegment: firstSegment, Config: node.Config{
		Shards: pick(s, []int{1, 1, 2, 3}), MaxConnections: 64, MaxBacklog: 64 << 20, ByteRate: pick(s, []int{16 << 10, 64 << 10, 1 << 20}),
		YUp: s.oneIn(4), CheckWrites: s.oneIn(4), Timeout: pick(s, []time.Duration{9 * time.Second, 30 * time.Second}), ResumeTime: time.Minute,
		Logger:  slog.New(slog.DiscardHandler),
		OnFault: func(err error) { s.fail(Works, "the node reported %v", err) },
	}}
	// Just below where the stamps in rows wrap, and the wire's ticks, inputs and packet numbers, which start from the tick.
	config.FirstTick = pick(s, []uint64{1, 1 << 16, 1 << 32})
	config.FirstTick -= s.random.Uint64N(min(config.FirstTick, 120))
	var err error
	s.match, err = nodetest.New(config)
	s.must(err)
	s.world, s.byteRate, s.history = s.match.World(), config.ByteRate, map[uint64]*snapshot{}
	s.match.Stalled = s.stalled
	s.match.OnTick(func(time.Duration) {
		s.play()
		s.inspect()
	})
	s.match.OnDesync(func(_ *node.Player, d node.Desync) { s.fail(NeverTorn, "%v", d) })
	s.registerClasses()
	s.declareMessages()
	s.handleBeats()
	s.greetPlayers()
	s.pickMoves()
	s.onStart()
	for range 4 + s.random.IntN(s.size.things) {
		s.spawn()
	}
	for range 1 + s.random.IntN(s.size.peers) {
		s.connect()
	}
}

func (s *sim) step(stall bool) {
	if stall {
		s.match.Stall()
	} else {
		s.match.Step()
		s.at(s.world.Tick() - 1)
		s.tally["ticks"]++
	}
	s.checkPeers()
}

// await steps until there is no complaint.
func (s *sim) await(g Guarantee, complaint func() string) {
	for end := s.match.Now() + patience; ; {
		for range 8 {
			s.endOutages()
			s.step(false)
		}
		if text := complaint(); text == "" {
			return
		} else if s.match.Now() > end {
			s.fail(g, "%s", text)
		}
	}
}

func (s *sim) complaint(of func(*peer) string) string {
	for _, p := range s.peers {
		if text := of(p); text != "" {
			return p.name + ": " + text
		}
	}
	return ""
}

func (s *sim) fail(g Guarantee, format string, args ...any) {
	v := &Violation{Seed: s.seed, Guarantee: g, Detail: fmt.Sprintf(format, args...)}
	if s.world != nil {
		v.Tick = s.world.Tick()
	}
	panic(v)
}

func (s *sim) must(err error) {
	if err != nil {
		s.fail(Works, "a right call failed: %v", err)
	}
}

func (s *sim) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// pick returns an element at random, or zero if there is none.
func pick[T any](s *sim, from []T) (none T) {
	if len(from) == 0 {
		return none
	}
	return from[s.random.IntN(len(from))]
}
