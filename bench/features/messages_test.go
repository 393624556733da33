package features

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// A burst of messages in one tick, on actors that all of a lobby see.
func BenchmarkMulticast(b *testing.B) {
	for _, kind := range []struct {
		name     string
		delivery node.Delivery
	}{{"unreliable", node.Unreliable}, {"reliable", node.Reliable}} {
		sizes(b, kind.name, []int{50, 2000}, func(r *rig, n int) {
			shots, heard := must(node.Declare[scene.Shot](r.node.Node, kind.delivery)), 0
			r.start(lobby, core.Settings{})
			for _, p := range r.peers {
				r.note(client.Handle(p.Client, func(schema.Handle, scene.Shot) { heard++ }))
			}
			r.settle()
			r.measure(theNode, "delivery", func() int {
				heard = 0
				r.tick(func() {
					for i := range n {
						r.note(shots.Multicast(r.bodies[i%len(r.bodies)], scene.Shot{Soldier: uint32(i)}))
					}
				})
				r.until(func(*peer) bool { return heard == n*len(r.peers) })
				return heard
			})
		})
	}
}

// Every player sends an input in each tick, for which the game rewinds some actors. The rest of the
// tick, with every actor moving and remembered, is timed too.
func BenchmarkInputsAndRewind(b *testing.B) {
	const targets = 8
	sizes(b, "players", []int{20, 200}, func(r *rig, n int) {
		rewound := 0
		r.note(node.HandleInput(r.node.Node, func(_ *node.Player, in node.Input[scene.Input]) {
			for i := range targets {
				h := r.bodies[(rewound+i)%len(r.bodies)]
				if then, ok := r.actors.Rewind(h, in.Seen); ok && in.Value.Buttons == 1 && then.Pos != r.actors.Get(h).Pos {
					rewound++
				}
			}
		}))
		r.hooks.Interpolate = true
		r.start(asMatch(10*n, n), core.Settings{Rewind: time.Second})
		for _, p := range r.peers {
			must(client.SendInputs(p.Client, func() scene.Input { return scene.Input{Aim: float32(r.now.Seconds()), Buttons: 1} }))
		}
		r.settle()
		r.measure(theNode, "player", func() int {
			rewound = 0
			r.move()
			return n
		})
		require.Equal(r, targets*n, rewound)
		r.converge()
	})
}
