package node_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/schema"
)

func TestSubobjectsArriveInOrderWithTheirRootAndDieWithIt(t *testing.T) {
	g := newGame(t)
	pawns, scores := register[Pawn](g, core.Settings{}), register[Score](g, core.Settings{})
	root := pawns.spawn(Pawn{Pos: at(far)})
	a, b, c := scores.spawnIn(root, Score{1}), scores.spawnIn(root, Score{2}), scores.spawnIn(root, Score{3})
	ada := g.join("ada", lossy)
	children := mirror[Score](ada)
	mirrorWith(ada, client.Hooks[Pawn]{Spawn: func(schema.Handle, *Pawn) { require.Equal(t, 3, children.Len()) }})
	ada.sees()

	ada.lookFrom(far)
	ada.sees(root, a, b, c)
	require.Equal(t, []uint64{a.ID(), b.ID(), c.ID()}, children.spawns)

	g.ok(g.world.Destroy(a))
	d := scores.spawnIn(root, Score{4})
	ada.sees(root, b, c, d)
	info, _ := ada.Info(ada.own(root))
	require.Equal(t, []schema.Handle{ada.own(b), ada.own(c), ada.own(d)}, info.Children)

	g.ok(g.world.Destroy(root))
	ada.sees()
	require.False(t, g.world.Alive(b))
	require.Len(t, children.despawns, 4)
}

func TestRootAndSubobjectsAreShownAtOneTick(t *testing.T) {
	g := newGame(t)
	pawns, scores := register[Pawn](g, core.Settings{}), register[Score](g, core.Settings{})
	root := pawns.spawn(Pawn{})
	child := scores.spawnIn(root, Score{})
	ada := g.join("ada", lossy)
	roots, children := mirror[Pawn](ada), mirror[Score](ada)
	ada.sees(root, child)

	g.ticks(300, func(i int) {
		pawns.Get(root).Pos.X, scores.Get(child).Points = float32(i)/4, int32(i/5)
		require.Equal(t, int32(roots.get(root).Pos.X*4)/5, children.get(child).Points)
	})
	children.shows(child, Score{59})
}

func TestSubobjectSharesItsRootsPollingAndDormancy(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	root := register[Pawn](g, core.Settings{PollRate: 5}).spawn(Pawn{})
	child := scores.spawnIn(root, Score{})
	seen := mirror[Score](g.join("ada", lossy))
	polls := scores.polls()
	g.ticks(60, func(int) {})
	require.Equal(t, 10, polls[child])

	g.ok(g.world.Sleep(root))
	g.settle()
	polls = scores.polls()
	g.settle()
	require.Empty(t, polls)
	scores.Edit(child).Points = 1
	seen.shows(child, Score{1})
}

func TestSubobjectCanBeLimitedToSomePlayers(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	root := register[Pawn](g, core.Settings{}).spawn(Pawn{})
	ada, bob, eve := g.join("ada", lossy), g.join("bob", lossy), g.join("eve", lossy)
	owners, teams, listed := scores.spawnIn(root, Score{}), scores.spawnIn(root, Score{}), scores.spawnIn(root, Score{})
	team := g.group(g.world.NewExclusionGroup("team"))
	g.ok(g.world.SetOwner(root, ada.seat), g.world.SetOwnerOnly(owners, true))
	g.ok(team.Add(teams), team.Open(bob.seat), g.world.Restrict(listed, eve.seat))
	ada.sees(root, owners)
	bob.sees(root, teams)
	eve.sees(root, listed)
	require.Zero(t, eve.cost(func() { scores.Get(owners).Points, scores.Get(teams).Points = 1, 1 }))

	g.ok(g.world.SetOwner(root, bob.seat), team.Close(bob.seat), team.Open(eve.seat), g.world.Restrict(listed, ada.seat))
	ada.sees(root, listed)
	bob.sees(root, owners)
	eve.sees(root, teams)
}

func TestChainOfDependentsFollowsItsParent(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	rider, horse, cart := pawns.spawn(Pawn{}), pawns.spawn(Pawn{Pos: at(far)}), pawns.spawn(Pawn{Pos: at(2 * far)})
	g.ok(g.world.AddDependent(rider, horse, core.AnyOrder), g.world.AddDependent(horse, cart, core.AnyOrder))
	ada := g.join("ada", lossy)
	ada.sees(rider, horse, cart)
	ada.lookFrom(far)
	ada.sees(horse, cart)
	ada.lookFrom(0)
	ada.sees(rider, horse, cart)
	g.ok(g.world.RemoveDependent(horse, cart))
	ada.sees(rider, horse)
	g.ok(g.world.Destroy(rider))
	ada.sees()
}

func TestDependentStaysWhileAnyParentDoesAndItsFiltersAllow(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	a, b := pawns.spawn(Pawn{}), pawns.spawn(Pawn{})
	shared := register[Score](g, core.Settings{Route: core.Indirect}).spawn(Score{})
	g.ok(g.world.AddDependent(a, shared, core.AnyOrder), g.world.AddDependent(b, shared, core.AnyOrder))
	ada := g.join("ada", lossy)
	ada.sees(a, b, shared)
	pawns.Get(a).Pos = at(far)
	ada.sees(b, shared)
	g.ok(g.world.Restrict(shared))
	ada.sees(b)
}

func TestDependentsArriveInTheirOrder(t *testing.T) {
	for name, order := range map[string]core.Order{"before": core.Before, "after": core.After, "with": core.With} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t)
			murals := register[Mural](g, core.Settings{})
			all := murals.spawnMany(120, func(int) Mural { return Mural{Pixels: noise(1, 200)} })
			parents, dependents := all[:60], all[60:]
			for i := range parents {
				g.ok(g.world.AddDependent(parents[i], dependents[i], order))
			}
			ada := g.join("ada", lossy)
			seen := mirror[Mural](ada)
			ada.Link.Loss = 0.3
			g.Until(10*time.Second, func() bool {
				for i := range parents {
					require.True(t, order != core.With || ada.has(parents[i]) == ada.has(dependents[i]), "pair %d is split", i)
				}
				return seen.Len() == len(all)
			})
			ada.sees(all...)
			for i := 0; i < len(parents) && order != core.With; i++ {
				first := slices.Index(seen.spawns, dependents[i].ID()) < slices.Index(seen.spawns, parents[i].ID())
				require.Equal(t, order == core.Before, first, "pair %d", i)
			}
		})
	}
}

func TestParentWaitsForAHugeDependentThatGoesBeforeIt(t *testing.T) {
	g := newGame(t)
	parent := register[Score](g, core.Settings{}).spawn(Score{})
	huge := register[Mural](g, core.Settings{Route: core.Indirect}).spawn(Mural{Pixels: noise(1, 50_000)})
	g.ok(g.world.AddDependent(parent, huge, core.Before))
	ada := g.join("ada", lossy)
	g.until("the parent arrives", func() bool { return ada.has(parent) })
	require.True(t, ada.has(huge))
}

func TestGroupOpenedAfterATearOffShowsItsSubobject(t *testing.T) {
	g := newGame(t)
	scores, err := core.Register[Score](g.world, core.Settings{})
	g.ok(err)
	root, err := scores.Spawn(&Score{})
	g.ok(err)
	secret := &Score{}
	child, err := scores.SpawnIn(root, secret)
	group := g.group(g.world.NewExclusionGroup("secret"))
	g.ok(err, group.Add(child))
	p, last := g.join("ada", perfect), map[uint64]int32{}
	_, err = client.Mirror(p.Client.Client, client.Hooks[Score]{
		Despawn: func(h schema.Handle, s *Score, _ client.Departure) { last[h.ID()] = s.Points },
	})
	g.ok(err)
	p.sees(root)
	secret.Points = 7
	g.ok(g.world.TearOff(root), group.Open(p.seat))
	p.sees()
	require.Equal(t, map[uint64]int32{root.ID(): 0, child.ID(): 7}, last)
}
