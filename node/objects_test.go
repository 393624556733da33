package node_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/schema"
)

func TestStaticObjectHasTheSameIDOnBothSides(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	const id = 1<<63 + 7
	placed, dynamic := scores.spawnStatic(id, Score{1}), scores.spawn(Score{2})
	ada := g.join("ada", lossy)
	ada.sees(placed, dynamic)

	require.Equal(t, placed, g.world.Static(id))
	h, gone := ada.Static(id)
	require.Equal(t, ada.own(placed), h)
	require.False(t, gone)
	info, _ := ada.Info(ada.own(dynamic))
	require.Equal(t, "Score", info.Class)
	require.Zero(t, info.Static)
}

func TestWorldsShareAProcess(t *testing.T) {
	var checks []func()
	for points := range int32(3) {
		g := newGame(t)
		h := register[Score](g, core.Settings{}).spawn(Score{points})
		seen := mirror[Score](g.join("ada", lossy))
		checks = append(checks, func() { seen.shows(h, Score{points}) })
	}
	for _, check := range checks {
		check()
	}
}

func TestWorldGrowsUnderLiveHandles(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	first := scores.spawn(Score{-1})
	value := scores.Get(first)
	ada := g.join("ada", lossy)
	seen := mirror[Score](ada)
	rest := scores.spawnMany(5000, func(i int) Score { return Score{int32(i)} })
	value.Points = -2

	ada.sees(append(rest, first)...)
	require.Same(t, value, scores.Get(first))
	require.Equal(t, &Score{-2}, seen.get(first))
	for i, h := range rest {
		require.Equal(t, &Score{int32(i)}, seen.get(h))
	}
}

func TestEachEndOfAnObject(t *testing.T) {
	for name, c := range map[string]struct {
		end     func(*core.World, core.Handle) error
		why     client.Departure
		flushes bool
	}{
		"Stop":            {(*core.World).Stop, client.OutOfScope, false},
		"Destroy":         {(*core.World).Destroy, client.Destroyed, false},
		"FlushAndDestroy": {(*core.World).FlushAndDestroy, client.Destroyed, true},
		"TearOff":         {(*core.World).TearOff, client.TornOff, true},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t)
			scores, notes := register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
			h := scores.spawn(Score{1})
			ada := g.join("ada", lossy)
			seen, heard := mirror[Score](ada), listen[Note](ada)
			ada.sees(h)

			scores.Get(h).Points = 2
			g.ok(notes.SendOn(ada.seat, h, Note{N: 1}), c.end(g.world, h))
			require.False(t, g.world.Alive(h))
			ada.sees()
			if c.flushes {
				require.Equal(t, []despawn[Score]{{h.ID(), c.why, Score{2}}}, seen.despawns)
				require.Len(t, heard.got, 1)
			} else {
				require.Equal(t, []despawn[Score]{{h.ID(), c.why, Score{1}}}, seen.despawns)
				require.Empty(t, heard.got)
				require.Equal(t, 1, g.count(perf.Cancelled))
			}
		})
	}
}

func TestObjectTornOffInItsFirstTickIsStillSeen(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	ada := g.join("ada", lossy)
	seen := mirror[Pawn](ada)
	g.settle()
	h := pawns.spawn(Pawn{Health: 9})
	g.ok(g.world.TearOff(h), g.world.TearOff(pawns.spawn(Pawn{Pos: at(far)})))
	ada.sees()
	require.Equal(t, []despawn[Pawn]{{h.ID(), client.TornOff, Pawn{Health: 9}}}, seen.despawns)
}

func TestDetachAndAttachSendOnlyDifferences(t *testing.T) {
	g := newGame(t)
	murals := register[Mural](g, core.Settings{})
	h := murals.spawn(Mural{1, noise(1, 500)})
	ada := g.join("ada", perfect)
	seen := mirror[Mural](ada)

	require.Zero(t, ada.cost(func() {
		pooled, err := murals.Detach(h)
		g.ok(err)
		*pooled = Mural{}
	}))
	require.Nil(t, murals.Get(h))
	seen.shows(h, Mural{1, noise(1, 500)})

	require.Less(t, ada.cost(func() { g.ok(murals.Attach(h, &Mural{2, noise(1, 500)})) }), 12)
	seen.shows(h, Mural{2, noise(1, 500)})
	require.Len(t, seen.spawns, 1)
}

func TestPlayerWhoWalksUpLearnsThatALevelObjectIsGone(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	destroyed, stopped := pawns.spawnStatic(7, Pawn{Pos: at(far)}), pawns.spawnStatic(8, Pawn{Pos: at(far)})
	ada := g.join("ada", lossy)
	var gone []uint64
	ada.OnGone(func(id uint64) { gone = append(gone, id) })
	g.ok(g.world.Destroy(destroyed), g.world.Stop(stopped))
	g.settle()
	require.Empty(t, gone, "it is too far away to know")

	for _, x := range []float32{far, 0, far} {
		ada.lookFrom(x)
		g.settle()
		require.Equal(t, []uint64{7}, gone)
	}
}

func TestFactoryMakesTheInstanceWithCreationDataAtHand(t *testing.T) {
	type Prop struct {
		Model string `rep:"initial"`
		Wear  uint8
		mesh  string
	}
	g := newGame(t)
	props := register[Prop](g, core.Settings{})
	h := props.spawnStatic(3, Prop{Model: "crate", Wear: 1})
	ada := g.join("ada", lossy)
	var made *Prop
	seen := mirrorWith(ada, client.Hooks[Prop]{Create: func(h schema.Handle, state *Prop) (*Prop, error) {
		info, _ := ada.Info(h)
		require.EqualValues(t, 3, info.Static)
		made = &Prop{mesh: state.Model + ".obj"}
		return made, nil
	}})
	seen.shows(h, Prop{"crate", 1, "crate.obj"})
	props.Get(h).Wear = 2
	seen.shows(h, Prop{"crate", 2, "crate.obj"})
	require.Same(t, made, seen.get(h))
}

func TestChangeHookHearsTheFieldsAndTheOldValues(t *testing.T) {
	type Hero struct {
		Level, Gold int32
		Gun         struct{ Ammo, Heat uint8 }
		Items       []int32
	}
	g := newGame(t)
	heroes := register[Hero](g, core.Settings{})
	h := heroes.spawn(Hero{Level: 1, Gold: 5, Items: []int32{1, 2}})
	seen := mirrorWith(g.join("ada", lossy), client.Hooks[Hero]{Change: func(_ schema.Handle, now, old *Hero, fields client.Fields) {
		require.Equal(t, []string{"Level", "Gun.Ammo", "Items"}, fields.Names())
		require.True(t, fields.Has("Gun"))
		require.False(t, fields.Has("Gold") || fields.Has("G"))
		require.Equal(t, &Hero{Level: 1, Gold: 5, Items: []int32{1, 2}}, old)
		require.Equal(t, heroes.Get(h), now)
	}})
	g.settle()
	hero := heroes.Get(h)
	hero.Level, hero.Gun.Ammo, hero.Items[1] = 2, 30, 3
	g.settle()
	require.Equal(t, 1, seen.changes[h.ID()])
}

func TestStateAndMessagesWaitForADeferredFactory(t *testing.T) {
	g := newGame(t)
	pawns, scores, notes := register[Pawn](g, core.Settings{}), register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
	slow, other := pawns.spawn(Pawn{Health: 1}), scores.spawn(Score{1})
	ada := g.join("ada", lossy)
	loading := client.ErrLater
	seen := mirrorWith(ada, client.Hooks[Pawn]{Create: func(_ schema.Handle, p *Pawn) (*Pawn, error) { return p, loading }})
	heard := listen[Note](ada)
	g.settle()

	pawns.Get(slow).Health = 2
	g.ok(notes.SendOn(ada.seat, slow, Note{N: 0}), notes.Send(ada.seat, Note{N: 1}))
	g.settle()
	require.True(t, ada.has(other))
	require.False(t, ada.has(slow))
	require.Empty(t, heard.got)

	loading = nil
	seen.shows(slow, Pawn{Health: 2})
	require.Equal(t, upTo(2), numbers(heard.got))
}

func TestNodeHearsOfAFactoryThatFails(t *testing.T) {
	for text, failure := range map[string]error{"no such model": errors.New("no such model"), "put it off": client.ErrLater} {
		t.Run(text, func(t *testing.T) {
			g := newGame(t)
			scores, notes := register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
			h := scores.spawn(Score{})
			ada := g.join("ada", lossy)
			seen := mirrorWith(ada, client.Hooks[Score]{Create: func(schema.Handle, *Score) (*Score, error) { return nil, failure }})
			heard, reports := listen[Note](ada), 0
			g.OnSpawnFailed(func(p *node.Player, object core.Handle, got string) {
				reports++
				require.Same(t, ada.seat, p)
				require.Equal(t, h, object)
				require.Contains(t, got, text)
			})
			g.ok(notes.SendOn(ada.seat, h, Note{N: 1}), notes.Send(ada.seat, Note{N: 2}))
			g.Run(client.DeferTime + 3*time.Second)

			require.Equal(t, 1, reports)
			require.Equal(t, []int32{2}, numbers(heard.got))
			require.EqualValues(t, 1, ada.Stats().Cancelled)
			g.ok(g.world.Destroy(h))
			ada.sees()
			require.Empty(t, seen.spawns)
			require.Empty(t, seen.despawns)
		})
	}
}

func TestObjectDestroyedWhileDeferredIsNeverShown(t *testing.T) {
	g := newGame(t)
	h := register[Score](g, core.Settings{}).spawn(Score{})
	ada := g.join("ada", lossy)
	loading := client.ErrLater
	seen := mirrorWith(ada, client.Hooks[Score]{Create: func(_ schema.Handle, s *Score) (*Score, error) { return s, loading }})
	g.settle()
	g.ok(g.world.Destroy(h))
	g.settle()
	loading = nil
	ada.sees()
	require.Empty(t, seen.spawns)
	require.Empty(t, seen.despawns)
}

func TestClassMirroredLateGetsTheObjectsThatCameBefore(t *testing.T) {
	g := newGame(t)
	root := register[Pawn](g, core.Settings{}).spawn(Pawn{Health: 3})
	child := register[Score](g, core.Settings{}).spawnIn(root, Score{4})
	ada := g.join("ada", lossy)
	ada.sees(root, child)
	mirror[Score](ada).shows(child, Score{4})
	mirror[Pawn](ada).shows(root, Pawn{Health: 3})
}

func TestReferenceResolvesWhenItsTargetArrives(t *testing.T) {
	type Squad struct{ Members []schema.Handle }
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	target := pawns.spawn(Pawn{Pos: at(far), Health: 5})
	squad := register[Squad](g, core.Settings{}).spawn(Squad{[]schema.Handle{target, {}}})
	ada := g.join("ada", lossy)
	var resolved []schema.Handle
	seen := mirrorWith(ada, client.Hooks[Squad]{Resolve: func(_ schema.Handle, _ *Squad, h schema.Handle) { resolved = append(resolved, h) }})
	members := mirror[Pawn](ada)

	ada.sees(squad)
	require.Nil(t, members.Get(seen.get(squad).Members[0]), "naming an object does not send it")
	require.True(t, seen.get(squad).Members[1].IsZero())
	require.Empty(t, resolved)

	ada.lookFrom(far)
	ada.sees(squad, target)
	require.Equal(t, seen.get(squad).Members[:1], resolved)
	require.EqualValues(t, 5, members.Get(resolved[0]).Health)
}

func TestReferenceInAMessageResolvesOnBothSides(t *testing.T) {
	g := newGame(t)
	target := register[Pawn](g, core.Settings{}).spawn(Pawn{Pos: at(far)})
	markers, replies := declare[Marker](g, node.Reliable), accept[Marker](g, node.Reliable)
	ada := g.join("ada", lossy)
	heard := listen[Marker](ada)
	g.ok(markers.Send(ada.seat, Marker{target}))
	g.settle()

	arrivals, named := 0, heard.got[0].Target
	ada.Await(named, func() { arrivals++ })
	ada.Await(named, func() { t.Error("a cancelled wait ran") })()
	g.settle()
	require.Zero(t, arrivals)
	ada.lookFrom(far)
	g.ok(send(ada, Marker{named}))
	ada.sees(target)
	require.Equal(t, 1, arrivals)
	require.Equal(t, []Marker{{target}}, replies.got)
}
