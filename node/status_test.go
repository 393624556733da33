package node_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

func TestANodeIsReadyWhileItTicksAndAdmits(t *testing.T) {
	g := newGameWith(t, node.Config{MaxConnections: 1})
	assert.EqualError(t, g.Status().Ready(), "the node is starting")
	g.Step()
	assert.NoError(t, g.Status().Ready())

	stalled := g.Status()
	stalled.SinceTick = 2 * time.Second
	assert.EqualError(t, stalled.Ready(), "the game has not ticked for 2s")
	stalled.TickRate = 1
	assert.NoError(t, stalled.Ready(), "at this rate that is only two ticks")

	g.join("ada", perfect)
	assert.EqualError(t, g.Status().Ready(), "the node has MaxConnections (1) players")
	g.ok(g.Close())
	g.Step()
	assert.EqualError(t, g.Status().Ready(), "the node is closing")
}

func TestStatsMissNoTickWhoeverReadsThem(t *testing.T) {
	const ticks = 3 * perf.LogTicks
	g := newGame(t)
	g.ticks(ticks, func(int) {})
	require.Equal(t, ticks, g.Stats().Ticks)

	var reader sync.WaitGroup
	reader.Go(func() {
		for g.Stats().Ticks < ticks+perf.LogTicks {
			g.Samples(0, func(perf.Sample) {})
		}
	})
	g.ticks(perf.LogTicks, func(int) {})
	reader.Wait()

	kept := 0
	assert.EqualValues(t, ticks+perf.LogTicks, g.Samples(0, func(perf.Sample) { kept++ }))
	assert.Equal(t, perf.LogTicks, kept)
}
