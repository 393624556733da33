package node_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

// A packet in every tick would take more than this rate with its headers alone.
func TestSmallChangesAtAHighTickRateLeaveRoomForMessages(t *testing.T) {
	const rate, seconds = 12 << 10, 5
	g := newGameWith(t, node.Config{TickRate: node.MostTickRate, ByteRate: rate})
	scores, notes := register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
	h := scores.spawn(Score{})
	g.OnTick(func(time.Duration) { scores.Get(h).Points++ })
	ada := g.join("ada", perfect)
	heard := listen[Note](ada)
	g.settle()

	before := ada.Offered
	g.ok(notes.Send(ada.seat, Note{Data: noise(1, rate)}))
	g.Run(seconds * time.Second)
	require.Len(t, heard.got, 1)
	require.Less(t, ada.Offered-before, seconds*rate)
}

// At this rate most ticks have no budget.
func TestDefaultAndCustomPrioritiesGrowAlike(t *testing.T) {
	type Plaque Mural
	g := newGameWith(t, node.Config{TickRate: node.MostTickRate, ByteRate: 12 << 10})
	murals, plaques := register[Mural](g, core.Settings{}), register[Plaque](g, core.Settings{Priority: core.Fixed(4)})
	byDefault := murals.spawnMany(10, func(int) Mural { return Mural{} })
	custom := plaques.spawnMany(10, func(int) Plaque { return Plaque{} })
	ada := g.join("ada", perfect)
	seenMurals, seenPlaques := mirror[Mural](ada), mirror[Plaque](ada)
	g.ticks(1000, func(tick int) {
		pixels := noise(byte(tick), 200)
		for i := range custom {
			murals.Get(byDefault[i]).Pixels, plaques.Get(custom[i]).Pixels = pixels, pixels
		}
	})
	require.InEpsilon(t, seenPlaques.changes[custom[0].ID()], seenMurals.changes[byDefault[0].ID()], 0.25)
}
