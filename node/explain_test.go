package node_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
)

// explain returns the answer as of the next tick.
func (p *player) explain(h core.Handle) (e node.Explanation) {
	p.g.t.Helper()
	p.g.ok(p.g.Explain(p.seat, h, func(answer node.Explanation, err error) {
		p.g.ok(err)
		e = answer
	}))
	p.g.until("it is explained", func() bool { return e.Tick != 0 })
	return e
}

func TestEachReasonIsExplained(t *testing.T) {
	type scene struct {
		*game
		pawns class[Pawn]
		ada   *player
		h     core.Handle
	}
	member := func(s scene, group *core.Group, open bool) {
		if s.ok(group.Add(s.h)); open {
			s.ok(group.Open(s.ada.seat))
		}
	}
	for _, c := range []struct {
		why  node.Why
		x    float32
		set  func(scene)
		says string
	}{
		{node.Gone, 0, func(s scene) { s.ok(s.world.Destroy(s.h)) }, "There is no such object"},
		{node.NeverRouted, 0, func(s scene) { s.ok(s.world.SetRoute(s.h, core.Never)) }, "Its route is Never"},
		{node.OwnerOnly, 0, func(s scene) { s.ok(s.world.SetOwnerOnly(s.h, true)) }, "to its owner only"},
		{node.Restricted, 0, func(s scene) { s.ok(s.world.Restrict(s.h, s.join("bob", perfect).seat)) }, "a list of players"},
		{node.Excluded, 0, func(s scene) { member(s, s.group(s.world.NewExclusionGroup("red\n")), false) }, `"red\n", which is closed`},
		{node.Excluded, 0, func(s scene) { member(s, s.group(s.world.NewLevel("cave", nil)), false) }, `level "cave"`},
		{node.TooFar, 200, func(scene) {}, "It is 200 from a view that reaches 150, and no group"},
		{node.TooFar, 152, func(scene) {}, "It is 152 from"},
		{node.TooFar, 0, func(s scene) { s.ok(s.ada.seat.SetViews()) }, "The player has no view"},
		{node.TooFar, 200, func(s scene) { member(s, s.group(s.world.NewInclusionGroup("squad")), false) }, `groups ["squad"] are closed`},
		{node.Unclaimed, 0, func(s scene) { s.ok(s.world.SetRoute(s.h, core.Indirect)) }, "Its route is Indirect"},
		{node.Filtered, 0, func(s scene) {
			s.pawns.SetFilter(filterFunc(func(_ core.Onlooker, batch []core.Candidate) { batch[0].Hidden = true }))
		}, "its class's filter hides it"},
		{node.Near, 400, func(s scene) { s.ok(s.ada.seat.SetViews(core.View{At: at(200)}, core.View{Range: 4})) }, "It is 400 from a view that reaches 600."},
		{node.Lingering, 140, func(s scene) { s.pawns.Get(s.h).Pos = at(152) }, "hysteresis keeps it"},
		{node.AlwaysRouted, far, func(s scene) { s.ok(s.world.SetRoute(s.h, core.Always)) }, "Its route is Always"},
		{node.Included, far, func(s scene) { member(s, s.group(s.world.NewInclusionGroup("squad")), true) }, `"squad", which is open`},
		{node.WithParent, far, func(s scene) { s.ok(s.world.AddDependent(s.pawns.spawn(Pawn{}), s.h, core.Before)) }, "It depends on object 2,"},
		{node.CustomNode, far, func(s scene) { s.world.SetNode("radar", radar{s.ada.seat.ID(), []core.Handle{s.h}}) }, "A custom node gives it"},
	} {
		t.Run(c.why.String(), func(t *testing.T) {
			s := scene{game: newGame(t)}
			s.pawns = register[Pawn](s.game, core.Settings{})
			s.h, s.ada = s.pawns.spawn(Pawn{Pos: at(c.x)}), s.join("ada", perfect)
			s.settle()
			c.set(s)
			s.settle()
			e := s.ada.explain(s.h)
			assert.Equal(t, c.why, e.Why)
			assert.Equal(t, c.why.InScope(), e.InScope)
			assert.Equal(t, s.ada.has(s.h), e.InScope)
			assert.Contains(t, e.String(), c.says)
		})
	}
}

func TestASubobjectIsExplainedByItselfOrByItsRoot(t *testing.T) {
	g := newGame(t)
	pawns, scores := register[Pawn](g, core.Settings{}), register[Score](g, core.Settings{})
	root, ada := pawns.spawn(Pawn{}), g.join("ada", perfect)
	open, secret := scores.spawnIn(root, Score{}), scores.spawnIn(root, Score{})
	g.ok(g.world.SetOwnerOnly(secret, true))

	assert.Contains(t, ada.explain(open).String(), "is in the scope of \"ada\" at tick")
	assert.Contains(t, ada.explain(open).String(), "goes with its root, object 1,")
	e := ada.explain(secret)
	assert.Equal(t, []any{node.OwnerOnly, false, node.Absent}, []any{e.Why, e.InScope, e.Progress})
	assert.Equal(t, []string{"Ammo"}, ada.explain(root).Withheld)
	ada.lookFrom(far)
	assert.Equal(t, node.TooFar, ada.explain(open).Why)
}

func TestAChangeIsFollowedUntilItIsAcknowledged(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{Dormant: true})
	h, ada := pawns.spawn(Pawn{}), g.join("ada", nodetest.Link{RoundTrip: 300 * time.Millisecond})
	assert.Equal(t, node.Joining, ada.explain(h).Progress)
	g.settle()
	first := ada.explain(h)
	assert.Equal(t, node.Current, first.Progress)
	assert.Contains(t, first.String(), "It is dormant")

	g.ok(ada.seat.SetPaused(true))
	pawns.Edit(h).Health++
	changed := g.world.Tick()
	marks := func(progress node.Progress, sent, acknowledged uint64) {
		t.Helper()
		e := ada.explain(h)
		assert.Equal(t, []any{progress, changed, sent, acknowledged}, []any{e.Progress, e.Changed, e.Sent, e.Acknowledged})
	}
	marks(node.Paused, first.Sent, first.Sent)
	g.ok(ada.seat.SetPaused(false))
	sent := g.world.Tick()
	marks(node.InFlight, sent, first.Sent)
	g.settle()
	marks(node.Current, sent, sent)

	ada.lookFrom(far)
	assert.Equal(t, node.Leaving, ada.explain(h).Progress)
	g.settle()
	assert.Equal(t, node.Absent, ada.explain(h).Progress)
}

func TestEachWaitIsExplained(t *testing.T) {
	for want, c := range map[node.Progress]struct {
		node.Config
		core.Settings
		mute bool
	}{
		node.LowPriority:  {Settings: core.Settings{Priority: core.Fixed(0.125)}},
		node.OverPerTick:  {Settings: core.Settings{PerTick: 2}},
		node.OverByteRate: {Config: node.Config{ByteRate: core.MinByteRate}},
		node.Unanswered:   {Config: node.Config{Timeout: 2 * time.Minute}, mute: true},
	} {
		t.Run(want.String(), func(t *testing.T) {
			g := newGameWith(t, c.Config)
			scores := register[Score](g, c.Settings)
			all, ada := scores.spawnMany(200, func(int) Score { return Score{} }), g.join("ada", perfect)
			g.Run(5 * time.Second)
			g.OnTick(func(time.Duration) {
				for _, s := range scores.All() {
					s.Points++
				}
			})
			if ada.Mute = c.mute; c.mute {
				g.Run(110 * time.Second)
			}
			g.Run(time.Second)
			e := ada.explain(all[100])
			for tries := 0; e.Progress == node.InFlight && tries < 3; tries++ { // it had its turn just then
				e = ada.explain(all[100])
			}
			require.Equal(t, want, e.Progress, "%v", e)
			assert.Less(t, e.Sent, e.Changed)
			if want == node.LowPriority {
				assert.Contains(t, e.String(), "its priority is 0.125 a tick, and has added up to 0.")
			}
		})
	}
}

func TestALargeObjectIsExplainedAsTransferring(t *testing.T) {
	g := newGame(t)
	murals := register[Mural](g, core.Settings{})
	ada := g.join("ada", perfect)
	g.settle()
	e := ada.explain(murals.spawn(Mural{Pixels: noise(1, 200_000)}))
	assert.Equal(t, []any{node.Transferring, e.Tick, uint64(0)}, []any{e.Progress, e.Sent, e.Acknowledged})
}

func TestQuestionsAreBoundedAndAlwaysAnswered(t *testing.T) {
	g := newGame(t)
	ada, failures := g.join("ada", perfect), 0
	g.settle()
	note := func(_ node.Explanation, err error) {
		assert.ErrorIs(t, err, node.ErrNotConnected)
		failures++
	}
	for range node.MaxInquiries {
		g.ok(g.Explain(ada.seat, core.Handle{}, note))
	}
	require.ErrorIs(t, g.Explain(ada.seat, core.Handle{}, note), core.ErrLimit)
	g.ok(g.Kick(ada.seat, ""))
	require.ErrorIs(t, g.Explain(ada.seat, core.Handle{}, note), node.ErrNotConnected)
	g.settle()
	assert.Equal(t, node.MaxInquiries, failures)
}
