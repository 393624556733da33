package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

type Ship struct {
	Pos   schema.Vec3 `rep:"position"`
	Turn  schema.Quat
	Hull  uint8
	Cargo []uint16
}

// fleet returns a match in which a client mirrors a score and some moving ships.
func fleet(t *testing.T, hooks client.Hooks[Ship]) (*nodetest.Match, *core.Class[Ship], *client.Client) {
	match, c := connect(t)
	ships, err := core.Register[Ship](match.World(), core.Settings{Route: core.Always})
	require.NoError(t, err)
	for range 5 {
		_, err = ships.Spawn(&Ship{Turn: schema.Quat{W: 1}, Cargo: []uint16{1}})
		require.NoError(t, err)
	}
	match.OnTick(func(time.Duration) {
		for _, s := range ships.All() {
			s.Pos.X++
		}
	})
	mirror, err := client.Mirror(c, hooks)
	require.NoError(t, err)
	match.Run(time.Second / 2)
	require.Equal(t, 5, mirror.Len())
	return match, ships, c
}

func TestAnObjectInheritsNothingFromOneThatWent(t *testing.T) {
	var spawned []Ship
	match, ships, _ := fleet(t, client.Hooks[Ship]{Spawn: func(_ schema.Handle, s *Ship) { spawned = append(spawned, *s) }})
	for h := range ships.All() {
		require.NoError(t, match.World().Destroy(h))
	}
	match.Run(time.Second)
	_, err := ships.Spawn(&Ship{Hull: 7})
	require.NoError(t, err)
	match.Run(time.Second)
	require.Equal(t, []Ship{{Pos: schema.Vec3{X: 1}, Hull: 7}}, spawned[5:])
}

func TestMirroringMotionAllocatesNothing(t *testing.T) {
	for range 256 { // Go boxes the numbers of the first so many spaces for free
		rep.NewSpace()
	}
	changes := 0
	match, _, _ := fleet(t, client.Hooks[Ship]{Change: func(schema.Handle, *Ship, *Ship, client.Fields) { changes++ }})
	match.Run(5 * time.Second)
	changes = 0
	require.Zero(t, testing.AllocsPerRun(99, match.Step))
	require.Equal(t, 5*100, changes)
}
