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
