package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/perf"
)

// audited is a match with moving ships, resting scores and a subobject.
type audited struct {
	*nodetest.Match
	client           *nodetest.Client
	player           *node.Player
	ship, root, part core.Handle
	scores           []core.Handle
	found            []node.Desync
}

func newAudited(t *testing.T, link nodetest.Link, count int) *audited {
	must := func(h core.Handle, err error) core.Handle {
		require.NoError(t, err)
		return h
	}
	match, err := nodetest.New(nodetest.Config{Seed: 1})
	require.NoError(t, err)
	a := &audited{Match: match}
	ships, err := core.Register[Ship](a.World(), core.Settings{Route: core.Always})
	require.NoError(t, err)
	scores, err := core.Register[Score](a.World(), core.Settings{})
	require.NoError(t, err)
	a.ship = must(ships.Spawn(&Ship{Cargo: []uint16{1}}))
	for range count {
		a.scores = append(a.scores, must(scores.Spawn(&Score{1})))
	}
	a.root = a.scores[0]
	a.part = must(scores.SpawnIn(a.root, &Score{2}))
	a.OnTick(func(time.Duration) { ships.Get(a.ship).Pos.X++ })
	a.OnJoin(func(p *node.Player) { a.player = p })
	a.OnDesync(func(_ *node.Player, d node.Desync) { a.found = append(a.found, d) })
	a.client, err = a.Connect("ada", link)
	require.NoError(t, err)
	require.True(t, a.Until(time.Minute, func() bool { return a.client.Len() == count+2 }))
	a.Run(time.Second)
	return a
}

func (a *audited) compared() uint64 { return a.Stats().Counters[perf.Checksums] }

func TestChecksumsNameTheObjectAndTheTick(t *testing.T) {
	for name, damage := range map[string]func(*audited) (core.Handle, string){
		"moving":    func(a *audited) (core.Handle, string) { a.client.Damage(a.ship.ID()); return a.ship, "Ship" },
		"resting":   func(a *audited) (core.Handle, string) { a.client.Damage(a.root.ID()); return a.root, "Score" },
		"subobject": func(a *audited) (core.Handle, string) { a.client.Damage(a.part.ID()); return a.root, "Score" },
		"missing":   func(a *audited) (core.Handle, string) { a.client.Lose(a.root.ID()); return a.root, "Score" },
	} {
		t.Run(name, func(t *testing.T) {
			a := newAudited(t, nodetest.Link{}, 10)
			require.NoError(t, a.SetChecksums(a.player, true))
			a.Run(time.Second)
			require.Empty(t, a.found)

			object, class := damage(a)
			want := node.Desync{Player: "ada", Object: object.ID(), Class: class, Tick: a.World().Tick()}
			a.Run(time.Second)
			require.NotEmpty(t, a.found)
			if name == "moving" { // codes extrapolate from older ticks, so the damage comes and goes
				assert.InDelta(t, want.Tick, a.found[0].Tick, 4)
				want.Tick, a.found = a.found[0].Tick, a.found[:1]
			}
			assert.Equal(t, []node.Desync{want}, a.found, "it is to be reported once")
			assert.Equal(t, want, a.Desyncs()[0])
		})
	}
}

func TestChecksumsFindOldDamageInALargeScopeOverABadLink(t *testing.T) {
	a := newAudited(t, nodetest.Link{RoundTrip: 150 * time.Millisecond, Jitter: 80 * time.Millisecond, Loss: 0.2, Duplicate: 0.1}, 1000)
	last := a.scores[len(a.scores)-1]
	a.client.Damage(last.ID())
	a.Run(time.Second)
	require.Zero(t, a.compared(), "they are off by default")

	require.NoError(t, a.SetChecksums(a.player, true))
	a.Run(20 * time.Second)
	require.Len(t, a.found, 1)
	assert.Equal(t, last.ID(), a.found[0].Object)

	require.NoError(t, a.SetChecksums(a.player, false))
	a.Step()
	compared := a.compared()
	a.Run(time.Second)
	assert.Equal(t, compared, a.compared())
}
