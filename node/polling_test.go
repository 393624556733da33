package node_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

func TestPollRateIsPerClassOrObjectAndOutlivesATickRate(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{PollRate: 10})
	usual, slow, eager := scores.spawn(Score{}), scores.spawn(Score{}), scores.spawn(Score{})
	g.ok(g.world.SetPollRate(slow, 2), g.world.SetPollRate(eager, 0))
	ada := g.join("ada", lossy)
	seen := mirror[Score](ada)

	for _, rate := range []int{30, 120, 10} {
		g.ok(g.SetTickRate(rate))
		polls := scores.polls()
		g.ticks(rate, func(int) {})
		require.Equal(t, map[core.Handle]int{usual: 10, slow: 2, eager: rate}, polls)

		scores.Get(slow).Points = int32(rate)
		seen.shows(slow, Score{int32(rate)})
		require.Equal(t, rate, ada.TickRate())
	}
}

func TestPollsAreStaggeredOverTicks(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{PollRate: 3})
	scores.spawnMany(100, func(int) Score { return Score{} })
	g.Step()
	for range 20 {
		polls := scores.polls()
		g.Step()
		require.Len(t, polls, 10)
	}
}

func TestPushClassIsPolledOnlyAfterEdit(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{Push: true})
	h := scores.spawn(Score{1})
	seen := mirror[Score](g.join("ada", lossy))
	polls := scores.polls()

	scores.Get(h).Points = 2
	seen.shows(h, Score{1})
	require.Empty(t, polls)
	scores.Edit(h).Points = 3
	seen.shows(h, Score{3})
	require.Equal(t, 1, polls[h])
}

func TestForceSkipsTheWaitForAPollAndForPriority(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{PollRate: 0.01, Priority: core.Fixed(0.001)})
	h := scores.spawn(Score{1})
	seen := mirror[Score](g.join("ada", perfect))
	seen.shows(h, Score{1})
	scores.Get(h).Points = 2
	seen.shows(h, Score{1})

	g.ok(g.world.Force(h))
	g.Step()
	require.Equal(t, &Score{2}, seen.get(h))
}

func TestWhatAHookWritesBeforeAPollIsSentInThatTick(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	h := scores.spawn(Score{})
	scores.BeforePoll(func(_ core.Handle, s *Score) { s.Points = int32(g.world.Tick()) })
	ada := g.join("ada", perfect)
	seen := mirror[Score](ada)
	g.settle()
	require.EqualValues(t, ada.Tick(), seen.get(h).Points)
}

func TestDormantObjectsCostNoPollsAndNoBytes(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{Dormant: true})
	all := pawns.spawnMany(1000, func(i int) Pawn { return Pawn{Pos: at(float32(i % 100))} })
	ada := g.join("ada", perfect)
	ada.sees(all...)
	polls := pawns.polls()
	require.Zero(t, ada.cost(func() {}))
	require.Empty(t, polls)
}

func TestObjectsThatComeToRestCostNoBytes(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	all := pawns.spawnMany(300, func(int) Pawn { return Pawn{} })
	ada := g.join("ada", perfect)
	g.ticks(30, func(i int) {
		for _, p := range pawns.All() {
			p.Pos = at(float32(i))
		}
	})
	ada.sees(all...)
	require.Zero(t, ada.cost(func() {}))
}

func TestSleepWakeAndFlushOnce(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	h := scores.spawn(Score{})
	value, seen := scores.Get(h), mirror[Score](g.join("ada", lossy))

	value.Points = 1
	g.ok(g.world.Sleep(h))
	seen.shows(h, Score{1})
	value.Points = 2
	seen.shows(h, Score{1})

	g.ok(g.world.Force(h))
	seen.shows(h, Score{2})
	value.Points = 3
	seen.shows(h, Score{2})

	g.ok(g.world.Wake(h))
	seen.shows(h, Score{3})
	value.Points = 4
	seen.shows(h, Score{4})
}

func TestEditAlwaysGetsOut(t *testing.T) {
	for name, settings := range map[string]core.Settings{
		"dormant":               {Dormant: true},
		"dormant, pushed, slow": {Dormant: true, Push: true, PollRate: 1},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t)
			scores := register[Score](g, settings)
			h := scores.spawn(Score{})
			seen := mirror[Score](g.join("ada", lossy))
			for i, then := range []func(core.Handle) error{g.world.Sleep, g.world.Wake, g.world.Sleep, g.world.Force} {
				scores.Edit(h).Points = int32(i + 1)
				g.ok(then(h))
				seen.shows(h, Score{int32(i + 1)})
			}
		})
	}
}

func TestCheckWritesFindsRawWrites(t *testing.T) {
	for name, settings := range map[string]core.Settings{"dormant": {Dormant: true}, "push": {Push: true}} {
		t.Run(name, func(t *testing.T) {
			g := newGameWith(t, node.Config{CheckWrites: true})
			scores := register[Score](g, settings)
			h := scores.spawn(Score{})
			g.settle()
			scores.Edit(h).Points = 1
			g.settle()
			require.Empty(t, g.faults)

			scores.Get(h).Points = 2
			g.settle()
			require.Len(t, g.faults, 1)
			require.ErrorContains(t, g.faults[0], "class Score was changed without Edit")
		})
	}
}
