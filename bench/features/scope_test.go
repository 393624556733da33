package features

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/schema"
)

// storm spawns objects in one tick, in sight of a lobby, and destroys them in another.
func storm(r *rig, n int) (spawn, destroy func()) {
	class := must(core.Register[scene.Projectile](r.world, core.Settings{}))
	r.start(lobby, core.Settings{})
	mirrors, values, handles := mirror[scene.Projectile](r), make([]scene.Projectile, n), make([]core.Handle, n)
	for i := range values {
		values[i].Pos = schema.Vec3{X: float32(i%100)/2 - 25, Y: float32(i/100)/2 - 25}
	}
	each := func(call func(i int), want int) func() {
		return func() {
			r.tick(func() {
				for i := range n {
					call(i)
				}
			})
			r.until(func(p *peer) bool { return mirrors[p].Len() == want })
			r.tick(nil) // for the acks
		}
	}
	return each(func(i int) { handles[i] = must(class.Spawn(&values[i])) }, n),
		each(func(i int) { r.note(r.world.Destroy(handles[i])) }, 0)
}

func BenchmarkSpawnStorm(b *testing.B) {
	sizes(b, "objects", []int{100, 5000}, func(r *rig, n int) {
		spawn, destroy := storm(r, n)
		r.measure(theNode, "pair", func() int {
			spawn()
			r.untimed(destroy)
			return n * len(r.peers)
		})
	})
}

func BenchmarkDestroyStorm(b *testing.B) {
	sizes(b, "objects", []int{100, 5000}, func(r *rig, n int) {
		spawn, destroy := storm(r, n)
		r.measure(theNode, "pair", func() int {
			r.untimed(spawn)
			destroy()
			return n * len(r.peers)
		})
	})
}

// Players join a world of 1,000 actors in one tick. It is timed until each has been sent its first.
func BenchmarkJoin(b *testing.B) {
	sizes(b, "players", []int{10, 100}, func(r *rig, n int) {
		r.start(asMatch(1000, 0), core.Settings{})
		r.measure(theNode, "player", func() int {
			r.connect(n)
			r.untimed(func() {
				r.converge()
				for _, p := range r.peers {
					p.player = nil
					r.note(p.Close())
				}
				r.until(func(*peer) bool { return r.node.Stats().Players == 0 })
				r.peers = nil
			})
			return n
		})
	})
}

// All actors change places in every tick, the players' too.
func BenchmarkTeleport(b *testing.B) {
	sizes(b, "objects", []int{500, 4000}, func(r *rig, n int) {
		r.start(asMatch(n, n/10), core.Settings{})
		random := rand.New(rand.NewPCG(1, 0))
		r.measure(theNode, "pair", func() int {
			random.Shuffle(n, func(i, j int) {
				a, b := r.actors.Get(r.bodies[i]), r.actors.Get(r.bodies[j])
				a.Pos, b.Pos = b.Pos, a.Pos
			})
			r.tick(nil)
			return r.pairs()
		})
		r.converge()
	})
}

// Each of 100 players has one group of four objects open, and changes to another in every tick.
func BenchmarkGroups(b *testing.B) {
	const members = 4
	for _, kind := range []struct {
		name  string
		route core.Route
		make  func(*core.World, string) (*core.Group, error)
	}{{"inclusion", core.Indirect, (*core.World).NewInclusionGroup}, {"exclusion", core.Always, (*core.World).NewExclusionGroup}} {
		sizes(b, kind.name, []int{10, 1000}, func(r *rig, n int) {
			class := must(core.Register[scene.Weapon](r.world, core.Settings{Route: kind.route, Push: true}))
			r.start(asMatch(100, 100), core.Settings{})
			mirrors, groups, turn := mirror[scene.Weapon](r), make([]*core.Group, n), 0
			for i := range groups {
				groups[i] = must(kind.make(r.world, fmt.Sprint(i)))
				for range members {
					r.note(groups[i].Add(must(class.Spawn(&scene.Weapon{Model: uint8(i)}))))
				}
			}
			r.measure(theNode, "switch", func() int {
				r.tick(func() {
					for i, p := range r.peers {
						r.note(groups[(7*i+turn)%n].Close(p.player))
						r.note(groups[(7*i+turn+1)%n].Open(p.player))
					}
				})
				turn++
				return len(r.peers)
			})
			r.settle()
			require.Equal(r, members, mirrors[r.peers[0]].Len())
			for _, w := range mirrors[r.peers[0]].All() {
				require.Equal(r, uint8(turn%n), w.Model)
			}
		})
	}
}

// oddOnes is a filter that costs next to nothing itself.
type oddOnes struct{}

func (oddOnes) Hide(from core.Onlooker, batch []core.Candidate) {
	for i, c := range batch {
		batch[i].Hidden = c.Object.ID()%2 == 1 && c.Owner != from.Player
	}
}

func BenchmarkCustomFilter(b *testing.B) {
	sizes(b, "objects", []int{500, 4000}, func(r *rig, n int) {
		r.start(scene.Size{Objects: n, Conns: 50, Side: 2000, Radius: 250}, core.Settings{})
		r.converge()
		all := r.pairs()
		r.actors.SetFilter(oddOnes{})
		r.measure(theNode, "pair", r.move)
		require.InEpsilon(r, all/2, r.pairs(), 0.25)
	})
}

// fixedList is a custom node that gives every player the same objects.
type fixedList []core.Handle

func (l fixedList) Gather(_ core.Onlooker, into []core.Handle) []core.Handle {
	return append(into, l...)
}

func BenchmarkCustomNode(b *testing.B) {
	sizes(b, "objects", []int{50, 2000}, func(r *rig, n int) {
		class := must(core.Register[scene.Weapon](r.world, core.Settings{Route: core.Indirect, Push: true}))
		r.start(asMatch(50, 50), core.Settings{})
		mirrors, list := mirror[scene.Weapon](r), make(fixedList, n)
		for i := range list {
			list[i] = must(class.Spawn(new(scene.Weapon)))
		}
		r.world.SetNode("list", list)
		r.until(func(p *peer) bool { return mirrors[p].Len() == n })
		r.measure(theNode, "pair", func() int {
			r.tick(nil)
			return n * len(r.peers)
		})
	})
}

// The scene hotspot, with bytes for a fraction of its changes.
func BenchmarkTightBudget(b *testing.B) {
	sizes(b, "objects", []int{1000, 4000}, func(r *rig, n int) {
		const byteRate = 8000
		r.start(scene.Size{Objects: n, Conns: 25, Side: 400, Radius: 150}, core.Settings{})
		r.converge()
		for _, p := range r.peers {
			r.note(p.player.SetByteRate(byteRate))
		}
		first, since := r.peers[0].Stats(), r.now
		r.measure(theNode, "pair", r.move)
		require.InEpsilon(r, byteRate, float64(r.peers[0].Stats().Bytes-first.Bytes)/(r.now-since).Seconds(), 0.4)
		r.converge()
	})
}
