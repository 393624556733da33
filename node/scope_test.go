package node_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

func TestClassChoosesItsRoute(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	near := pawns.spawn(Pawn{})
	pawns.spawn(Pawn{Pos: at(far)})
	placeless := register[Score](g, core.Settings{}).spawn(Score{})
	always := register[Pawn](g, core.Settings{Name: "Always", Route: core.Always}).spawn(Pawn{Pos: at(far)})
	register[Pawn](g, core.Settings{Name: "Indirect", Route: core.Indirect}).spawn(Pawn{})
	register[Pawn](g, core.Settings{Name: "Never", Route: core.Never}).spawn(Pawn{})
	private := register[Bag](g, core.Settings{OwnerOnly: true}).spawn(Bag{})
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	g.ok(g.world.SetOwner(private, ada.seat))
	ada.sees(near, placeless, always, private)
	bob.sees(near, placeless, always)
}

func TestObjectOverridesItsClass(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{Dormant: true})
	near, distant := pawns.spawn(Pawn{}), pawns.spawn(Pawn{Pos: at(far)})
	ada := g.join("ada", lossy)
	ada.sees(near)
	g.ok(g.world.SetRoute(near, core.Never), g.world.SetRoute(distant, core.Always))
	ada.sees(distant)
	g.ok(g.world.SetRoute(near, core.Near), g.world.SetRoute(distant, core.Near))
	ada.sees(near)
	g.ok(g.world.SetOwnerOnly(near, true), g.world.SetCull(distant, 2*far))
	ada.sees(distant)
	g.ok(g.world.SetOwnerOnly(near, false), g.world.SetCull(distant, 1))
	ada.sees(near)
}

func TestGridFollowsMovingAndDormantObjects(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	mover, sleeper := pawns.spawn(Pawn{Pos: at(600)}), pawns.spawn(Pawn{Pos: at(600)})
	g.ok(g.world.Sleep(sleeper))
	ada := g.join("ada", lossy)
	seen := mirror[Pawn](ada)
	g.ticks(121, func(i int) { pawns.Get(mover).Pos = at(float32(600 - 10*i)) })
	ada.sees()
	require.Equal(t, []uint64{mover.ID()}, seen.spawns)
	require.Equal(t, client.OutOfScope, seen.despawns[0].why)

	pawns.Edit(sleeper).Pos = at(0)
	ada.sees(sleeper)
	pawns.Edit(sleeper).Pos = at(far)
	ada.sees()
}

func TestCullDistanceIsASphereAnywhereInTheWorld(t *testing.T) {
	for _, yUp := range []bool{false, true} {
		g := newGameWith(t, node.Config{YUp: yUp})
		pawns := register[Pawn](g, core.Settings{Cull: 100})
		ada := g.join("ada", lossy)
		for _, x := range []float32{0, -1e6, 3e6} {
			spawn := func(dx, y, z float32) core.Handle { return pawns.spawn(Pawn{Pos: schema.Vec3{X: x + dx, Y: y, Z: z}}) }
			inside := []core.Handle{spawn(99, 0, 0), spawn(-70, 70, 0), spawn(0, 0, -99), spawn(57, 57, 57)}
			_ = []core.Handle{spawn(101, 0, 0), spawn(-72, 72, 0), spawn(0, 0, -101), spawn(59, 59, 59)}
			ada.lookFrom(x)
			ada.sees(inside...)
		}
	}
}

func TestViews(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	home, away := pawns.spawn(Pawn{}), pawns.spawn(Pawn{Pos: at(far)})
	ada := g.join("ada", lossy)

	g.ok(ada.seat.SetViews())
	ada.sees()
	g.ok(ada.seat.SetViews(core.View{}, core.View{At: at(far)}))
	ada.sees(home, away)
	g.ok(ada.seat.SetViews(core.View{Direction: at(-1), Cone: 0.1, Range: 11}))
	ada.sees(home, away)
	g.ok(ada.seat.SetViews(core.View{At: at(50), Range: 0.25}))
	ada.sees()
}

func TestViewFollowsAnObjectAndStaysWhereItEnded(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	home, away, hero := pawns.spawn(Pawn{}), pawns.spawn(Pawn{Pos: at(far)}), pawns.spawn(Pawn{})
	ada := g.join("ada", lossy)
	g.ok(ada.seat.Control(hero))
	ada.sees(hero, home)
	info, _ := ada.Info(ada.own(hero))
	require.True(t, info.Owned)

	pawns.Get(hero).Pos = at(far)
	ada.sees(hero, away)
	g.ok(g.world.Destroy(hero))
	ada.sees(away)
	pawns.spawn(Pawn{})
	ada.sees(away)
}

func TestHysteresisHoldsAnObjectPastItsCullDistance(t *testing.T) {
	g := newGameWith(t, node.Config{Hysteresis: 0.2})
	pawns := register[Pawn](g, core.Settings{Cull: 100})
	h := pawns.spawn(Pawn{})
	ada := g.join("ada", lossy)
	for _, c := range []struct {
		x    float32
		seen bool
	}{{0, true}, {119, true}, {121, false}, {101, false}, {99, true}} {
		pawns.Get(h).Pos = at(c.x)
		g.settle()
		require.Equal(t, c.seen, ada.has(h), "at %v", c.x)
	}
}

func TestWithdrawnPermissionActsAtOnce(t *testing.T) {
	for name, withdraw := range map[string]func(*core.World, core.Handle) error{
		"list":       func(w *core.World, h core.Handle) error { return w.Restrict(h) },
		"owner only": func(w *core.World, h core.Handle) error { return w.SetOwnerOnly(h, true) },
		"group":      func(w *core.World, h core.Handle) error { return w.Group("closed").Add(h) },
		"route":      func(w *core.World, h core.Handle) error { return w.SetRoute(h, core.Never) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t)
			pawns := register[Pawn](g, core.Settings{Priority: core.Fixed(0.1)})
			g.group(g.world.NewExclusionGroup("closed"))
			h := pawns.spawn(Pawn{Health: 1})
			ada := g.join("ada", perfect)
			seen := mirror[Pawn](ada)
			ada.sees(h)

			pawns.Get(h).Health = 2
			g.ok(withdraw(g.world, h))
			g.Step()
			require.Equal(t, []despawn[Pawn]{{h.ID(), client.OutOfScope, Pawn{Health: 1}}}, seen.despawns)
		})
	}
}

func TestConnectionList(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	h := scores.spawn(Score{})
	g.ok(g.world.Restrict(h, ada.seat))
	ada.sees(h)
	bob.sees()

	g.ok(ada.Close())
	g.settle()
	g.join("eve", lossy).sees()
	g.ok(g.world.Unrestrict(h))
	bob.sees(h)
}

func TestExclusionGroupHidesUntilOpened(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	trap, distant := pawns.spawn(Pawn{}), pawns.spawn(Pawn{Pos: at(far)})
	red := g.group(g.world.NewExclusionGroup("red"))
	g.ok(red.Add(trap), red.Add(distant))
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	g.ok(g.world.Group("red").Open(ada.seat))
	ada.sees(trap)
	bob.sees()

	g.ok(red.Close(ada.seat), red.Open(bob.seat))
	ada.sees()
	bob.sees(trap)
	g.ok(red.Remove(trap))
	ada.sees(trap)
	g.ok(red.Add(trap))
	ada.sees()
	g.ok(red.Delete())
	ada.sees(trap)
}

func TestInclusionGroupShowsAtAnyRangeUnlessExcluded(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	near, mate := pawns.spawn(Pawn{}), pawns.spawn(Pawn{Pos: at(far)})
	squad, instance := g.group(g.world.NewInclusionGroup("squad")), g.group(g.world.NewExclusionGroup("instance"))
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	g.ok(squad.Add(near), squad.Add(mate), squad.Open(ada.seat))
	ada.sees(near, mate)
	bob.sees(near)

	g.ok(instance.Add(mate))
	ada.sees(near)
	g.ok(instance.Open(ada.seat))
	ada.sees(near, mate)
	g.ok(squad.Close(ada.seat))
	ada.sees(near)
}

func TestLevelOpensWhenLoadedAndAgreed(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	chest, secret := scores.spawn(Score{}), scores.spawn(Score{})
	cave := g.group(g.world.NewLevel("cave", func(p *node.Player) bool { return p.Name == "ada" }))
	g.ok(cave.Add(chest), g.group(g.world.NewExclusionGroup("team")).Add(secret))
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	ada.sees()

	g.ok(ada.SetLevelLoaded("cave", true), bob.SetLevelLoaded("cave", true))
	g.ok(ada.SetLevelLoaded("team", true), ada.SetLevelLoaded("nowhere", true))
	ada.sees(chest)
	bob.sees()
	g.ok(ada.SetLevelLoaded("cave", false))
	ada.sees()

	g.ok(ada.SetLevelLoaded("cave", true))
	ada.sees(chest)
	g.join("ada", lossy).sees()
}

// radar shows one player some objects.
type radar struct {
	player core.PlayerID
	blips  []core.Handle
}

func (r radar) Gather(from core.Onlooker, into []core.Handle) []core.Handle {
	if from.Player != r.player {
		return into
	}
	return append(into, r.blips...)
}

func TestCustomNodeAddsObjectsForAPlayer(t *testing.T) {
	g := newGame(t)
	all := register[Pawn](g, core.Settings{}).spawnMany(3, func(int) Pawn { return Pawn{Pos: at(far)} })
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	g.world.SetNode("radar", radar{ada.seat.ID(), all})
	ada.sees(all...)
	bob.sees()

	g.ok(g.world.Destroy(all[0]), g.world.Restrict(all[1]))
	ada.sees(all[2])
	g.world.SetNode("radar", nil)
	ada.sees()
}

type filterFunc func(core.Onlooker, []core.Candidate)

func (f filterFunc) Hide(from core.Onlooker, batch []core.Candidate) { f(from, batch) }

func TestCustomFilterVetoesCandidatesInBatches(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	front, behind := pawns.spawn(Pawn{Pos: at(10)}), pawns.spawn(Pawn{Pos: at(30)})
	pawns.spawn(Pawn{Pos: at(far)})
	const wall = 20
	pawns.SetFilter(filterFunc(func(from core.Onlooker, batch []core.Candidate) {
		require.Len(t, batch, 2, "only those that would be in scope")
		for i, c := range batch {
			batch[i].Hidden = c.Position.X > wall != (from.Eyes[0].X > wall)
		}
	}))
	ada := g.join("ada", lossy)
	seen := mirror[Pawn](ada)
	ada.sees(front)
	require.Equal(t, []uint64{front.ID()}, seen.spawns, "a hidden object is not shown even for a tick")

	ada.lookFrom(40)
	ada.sees(behind)
	pawns.SetFilter(nil)
	ada.sees(front, behind)
}

func TestCustomFilterReadsPublishedStateAndNotTheGames(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{Push: true})
	h := pawns.spawn(Pawn{Health: 1})
	pawns.SetFilter(filterFunc(func(from core.Onlooker, batch []core.Candidate) {
		for i, c := range batch {
			var p Pawn
			require.True(t, pawns.Peek(from, c.Object, &p))
			batch[i].Hidden = p.Health == 0 && c.Owner != from.Player
		}
	}))
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	g.ok(g.world.SetOwner(h, ada.seat))
	pawns.Get(h).Health = 0
	bob.sees(h)
	pawns.Edit(h)
	bob.sees()
	ada.sees(h)
}
