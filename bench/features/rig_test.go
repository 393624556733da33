package features

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// side is whose work is timed.
type side uint8

const (
	neither side = iota
	theNode      // the game's calls, the tick and the shard; not routing or handshakes, which have goroutines of their own
	theClients
)

// rig is a node of one shard, and its clients, on virtual time.
type rig struct {
	*testing.B
	node  *node.Manual
	world *core.World
	now   time.Duration
	peers []*peer
	link  nodetest.Link
	hooks client.Hooks[scene.Actor]

	scene  *scene.World // which stands still unless a benchmark steps it
	actors *core.Class[scene.Actor]
	bodies []core.Handle // by slot, the players' first

	timed          side
	spent, longest time.Duration // in this operation; in one of its ticks
	err            error         // the first
}

// peer is a player and its client.
type peer struct {
	*client.Manual
	player   *node.Player
	actors   *client.Class[scene.Actor]
	up, down *nodetest.Wire
	born     time.Duration
}

// sizes runs a benchmark at each size, on a rig of its own.
func sizes(b *testing.B, name string, each []int, run func(r *rig, n int)) {
	for _, n := range each {
		b.Run(fmt.Sprint(name, "=", n), func(b *testing.B) { run(newRig(b), n) })
	}
}

func newRig(b *testing.B) *rig {
	r := &rig{B: b, link: nodetest.Link{RoundTrip: 60 * time.Millisecond}}
	var err error
	r.node, err = node.NewManual(node.ManualConfig{
		Config: node.Config{Shards: 1, ByteRate: node.MostByteRate},
		Send: func(_ int, batch []node.Datagram) {
			for _, d := range batch {
				if number := int(d.Path.Remote.Port()); number < len(r.peers) {
					r.peers[number].down.Send(r.link, r.now, d.Data)
				}
			}
		},
	})
	require.NoError(b, err)
	r.world = r.node.World()
	r.node.OnJoin(func(p *node.Player) {
		number, err := strconv.Atoi(p.Name)
		r.peers[number].player = p
		r.note(cmp.Or(err, p.Control(r.bodies[number])))
	})
	return r
}

// note is for errors in timed code, where an assertion would cost more than the call.
func (r *rig) note(err error) { r.err = cmp.Or(r.err, err) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// lobby is a few players who all see each other.
var lobby = scene.Size{Objects: 16, Conns: 16, Side: 100, Radius: 250}

// asMatch is a world of so many actors, as dense as that of the scene match.
func asMatch(objects, conns int) scene.Size {
	return scene.Size{Objects: objects, Conns: conns, Side: 2000 * sqrt(float32(objects)/1000), Radius: 250}
}

// start spawns a scene's actors and lets its players in. Other classes are registered before it.
func (r *rig) start(size scene.Size, settings core.Settings) {
	settings.Cull = size.Radius
	r.actors = must(core.Register[scene.Actor](r.world, settings))
	r.scene = scene.New(scene.Spec{Size: size, Seed: 1}, func(_ scene.Event, o *scene.Object) {
		r.bodies = append(r.bodies, must(r.actors.Spawn(o.State.(*scene.Actor))))
	})
	r.connect(size.Conns)
}

// connect adds players, and ticks until each has its own actor.
func (r *rig) connect(players int) {
	for range players {
		number := len(r.peers)
		p := &peer{up: nodetest.NewWire(1, uint64(number)), down: nodetest.NewWire(2, uint64(number)), born: r.now}
		p.Manual = must(client.NewManual(must(r.node.Invite(strconv.Itoa(number), nil)), func(datagram []byte) {
			p.up.Send(r.link, r.now, datagram)
		}))
		p.actors = must(client.Mirror(p.Client, r.hooks))
		r.peers = append(r.peers, p)
	}
	r.until(func(p *peer) bool { return p.actors.Len() > 0 })
}

// address is another for each connection ever made, since handshakes from one are rate limited.
func (p *peer) address(number int) netip.AddrPort {
	var ip [4]byte
	binary.BigEndian.PutUint32(ip[:], 127<<24|uint32(p.born/scene.TickLength)<<10&0xffffff|uint32(number))
	return netip.AddrPortFrom(netip.AddrFrom4(ip), uint16(number))
}

// tick runs the game's calls, if any, the node's tick, and a frame of each client.
func (r *rig) tick(game func()) {
	r.now += scene.TickLength
	for number, p := range r.peers {
		p.up.Deliver(r.now, func(_ time.Duration, datagram []byte) {
			r.node.Deliver(r.now, node.Datagram{Path: node.Path{Remote: p.address(number)}, Data: datagram})
		})
	}
	r.node.SetTime(r.now)
	r.time(theNode, func() {
		if r.node.StepShard(0, r.now); game != nil {
			game()
		}
		r.note(r.node.Step())
		r.node.StepShard(0, r.now)
	})
	r.time(theClients, func() {
		for _, p := range r.peers {
			p.down.Deliver(r.now, func(_ time.Duration, datagram []byte) { p.Deliver(r.now-p.born, datagram) })
			if err := p.Step(r.now - p.born); err != nil && p.player != nil {
				r.note(err)
			}
		}
	})
	require.NoError(r, r.err)
}

func (r *rig) time(whose side, work func()) {
	if whose != r.timed {
		work()
		return
	}
	r.StartTimer()
	start := time.Now()
	work()
	took := time.Since(start)
	r.StopTimer()
	r.spent, r.longest = r.spent+took, max(r.longest, took)
}

func (r *rig) untimed(work func()) {
	timed := r.timed
	r.timed = neither
	work()
	r.timed = timed
}

// until ticks until something holds for every client.
func (r *rig) until(holds func(*peer) bool) {
	for ticks := 0; slices.ContainsFunc(r.peers, func(p *peer) bool { return !holds(p) }); ticks++ {
		require.Less(r, ticks, 60*scene.TickRate, "the work did not reach every client")
		r.tick(nil)
	}
}

// settle ticks for a second.
func (r *rig) settle() {
	for range scene.TickRate {
		r.tick(nil)
	}
}

// measure times an operation, which returns its units of work, once it has run for a second of ticks.
// Besides the mean, it reports the medians of the time for a unit and of an operation's longest tick.
func (r *rig) measure(whose side, unit string, operation func() (units int)) {
	for warm := r.now + time.Second; r.now < warm; {
		operation()
	}
	var perUnit, longest []float64
	for r.ReportAllocs(); r.Loop(); r.StartTimer() {
		r.StopTimer()
		r.timed, r.spent, r.longest = whose, 0, 0
		units := operation()
		perUnit, longest = append(perUnit, float64(r.spent)/float64(units)), append(longest, float64(r.longest))
	}
	r.timed = neither
	r.ReportMetric(median(perUnit), "ns/"+unit)
	r.ReportMetric(median(longest), "ns/worst-tick")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// mirror has every client mirror a class, and returns each one's.
func mirror[T any](r *rig) map[*peer]*client.Class[T] {
	classes := map[*peer]*client.Class[T]{}
	for _, p := range r.peers {
		classes[p] = must(client.Mirror(p.Client, client.Hooks[T]{}))
	}
	return classes
}

// converge ticks until each client has its own actor and those around it where they are.
func (r *rig) converge() {
	r.until(func(p *peer) bool {
		eye := r.actors.Get(r.bodies[slices.Index(r.peers, p)]).Pos
		for h, a := range r.actors.All() {
			if distance(eye, a.Pos) < r.scene.Spec.Radius-1 {
				if got := p.actors.Get(p.Resolve(h.ID())); got == nil || distance(got.Pos, a.Pos) > 0.02 {
					return false
				}
			}
		}
		return true
	})
}

func distance(a, b schema.Vec3) float32 {
	x, y, z := a.X-b.X, a.Y-b.Y, a.Z-b.Z
	return sqrt(x*x + y*y + z*z)
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// pairs returns the actors in all mirrors.
func (r *rig) pairs() (n int) {
	for _, p := range r.peers {
		n += p.actors.Len()
	}
	return n
}

// move is an operation: a tick of the scene, whose units are the actors in all mirrors.
func (r *rig) move() int {
	r.scene.Step()
	r.tick(nil)
	return r.pairs()
}
