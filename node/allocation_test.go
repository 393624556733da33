package node_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// This counts the Manual node, its shards, the links and the clients together.
func TestSteadyTickAllocatesNothing(t *testing.T) {
	g := newGameWith(t, node.Config{Shards: 2})
	pawns, scores := register[Pawn](g, core.Settings{}), declare[Score](g, node.Reliable)
	all := pawns.spawnMany(100, func(int) Pawn { return Pawn{} })
	messages := 0
	g.ok(node.Handle(g.Node, node.Unreliable, func(*node.Player, core.Handle, Score) { messages++ }))
	var players []*player
	for i := range 4 {
		p := g.join(fmt.Sprint("player ", i), lossy)
		g.ok(p.seat.Control(all[i]), second(client.Mirror(p.Client.Client, client.Hooks[Pawn]{})))
		g.ok(client.Handle(p.Client.Client, func(schema.Handle, Score) { messages++ }))
		players = append(players, p)
	}
	var failed error
	g.OnTick(func(time.Duration) {
		tick := g.world.Tick()
		for h, p := range pawns.All() {
			*p = Pawn{at(float32((tick + h.ID()) % 100)), uint8(tick / 16), uint16(tick / 4)}
		}
		failed = errors.Join(failed, scores.Multicast(all[0], Score{1}))
		for _, p := range players {
			failed = errors.Join(failed, send(p, Score{1}))
		}
	})
	g.Run(15 * time.Second)

	messages = 0
	require.Zero(t, testing.AllocsPerRun(200, g.Step))
	require.Greater(t, messages, 1000)
	g.ok(failed)
}
