package node_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

// unchanged requires that an action changes nothing in the world, or for a player.
func (p *player) unchanged(action func()) {
	p.g.t.Helper()
	objects := p.g.world.Len()
	require.Zero(p.g.t, p.cost(action), "bytes sent")
	require.Equal(p.g.t, objects, p.g.world.Len())
	p.g.ok(p.Err())
}

func second[T any](_ T, err error) error { return err }

func TestStaleHandleFindsNothingOnTheNode(t *testing.T) {
	g := newGame(t)
	w, pawns, notes := g.world, register[Pawn](g, core.Settings{}), declare[Note](g, node.Reliable)
	group := g.group(w.NewExclusionGroup("team"))
	reusedSlot, reusedStatic, live := pawns.spawn(Pawn{}), pawns.spawnStatic(7, Pawn{}), pawns.spawn(Pawn{})
	child := pawns.spawnIn(reusedSlot, Pawn{})
	ada := g.join("ada", perfect)
	g.ok(w.Destroy(reusedSlot), w.Destroy(reusedStatic))
	g.settle()
	pawns.spawnStatic(7, Pawn{})
	pawns.spawnMany(100, func(int) Pawn { return Pawn{} })
	foreign := register[Pawn](newGame(t), core.Settings{}).spawnMany(3, func(int) Pawn { return Pawn{} })[2]
	require.Equal(t, live.ID(), foreign.ID())

	for h, why := range map[core.Handle]string{
		reusedSlot: "is gone", reusedStatic: "is gone", child: "is gone", w.Resolve(1 << 40): "is gone",
		foreign: "another world", ada.own(live): "another world", {}: "zero handle",
	} {
		ada.unchanged(func() {
			require.False(t, w.Alive(h))
			require.Nil(t, pawns.Get(h))
			require.Nil(t, pawns.Edit(h))
			require.Nil(t, w.Owner(h))
			errs := []error{
				w.Destroy(h), w.FlushAndDestroy(h), w.TearOff(h), w.Stop(h), w.Sleep(h), w.Wake(h), w.Force(h),
				w.SetPollRate(h, 1), w.SetRoute(h, core.Never), w.SetCull(h, 1), w.SetOwner(h, ada.seat), w.SetOwnerOnly(h, true),
				w.Restrict(h), w.Unrestrict(h), w.AddDependent(h, live, core.With), w.AddDependent(live, h, core.With),
				w.RemoveDependent(live, h), group.Add(h), group.Remove(h), ada.seat.Control(h),
				pawns.Attach(h, &Pawn{Health: 1}), second(pawns.Detach(h)), second(pawns.SpawnIn(h, &Pawn{})),
				pawns.SetCondition(h, "Health", 0), notes.SendOn(ada.seat, h, Note{}), notes.Multicast(h, Note{}),
			}
			for i, err := range errs {
				require.ErrorIs(t, err, core.ErrStale, "call %d", i)
				require.ErrorContains(t, err, why, "call %d", i)
			}
		})
	}
}

func TestStaleHandleFindsNothingOnTheClient(t *testing.T) {
	g := newGame(t)
	scores, accepted := register[Score](g, core.Settings{}), accept[Note](g, node.Reliable)
	dynamic, static := scores.spawn(Score{1}), scores.spawnStatic(7, Score{1})
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	seen := mirror[Score](ada)
	ada.sees(dynamic, static)
	g.ok(g.world.Destroy(dynamic), g.world.Destroy(static))
	g.settle()
	live, reborn := scores.spawn(Score{2}), scores.spawnStatic(7, Score{2})
	g.ok(g.world.SetOwner(live, ada.seat), g.world.SetOwner(reborn, ada.seat))
	ada.sees(live, reborn)

	for _, h := range []core.Handle{ada.own(dynamic), ada.own(static), live, bob.own(live)} {
		require.False(t, ada.Has(h))
		require.Nil(t, seen.Get(h))
		_, known := ada.Info(h)
		require.False(t, known)
		require.ErrorContains(t, client.SendOn(ada.Client.Client, h, Note{}), h.String())
	}
	g.settle()
	require.Empty(t, accepted.got)
	h, gone := ada.Static(7)
	require.Equal(t, ada.own(reborn), h)
	require.False(t, gone)
}

func TestPlayerWhoHasLeftIsRefused(t *testing.T) {
	g := newGame(t)
	h, notes := register[Pawn](g, core.Settings{}).spawn(Pawn{}), declare[Note](g, node.Reliable)
	group := g.group(g.world.NewExclusionGroup("team"))
	ada := g.join("ada", perfect)
	g.ok(ada.Close())
	g.settle()
	gone, foreign := ada.seat, newGame(t).join("eve", perfect).seat

	g.join("bob", perfect).unchanged(func() {
		errs := []error{gone.SetViews(), gone.Control(h), gone.SetPaused(true), gone.SetReplay(true), gone.SetByteRate(0)}
		for _, p := range []*node.Player{gone, foreign} {
			errs = append(errs, g.world.SetOwner(h, p), g.world.Restrict(h, p), group.Open(p), g.Kick(p, ""), notes.Send(p, Note{}))
		}
		for i, err := range errs {
			require.ErrorIs(t, err, core.ErrGone, "call %d", i)
		}
		require.ErrorContains(t, notes.Send(nil, Note{}), "player is nil")
	})
}

func TestDeletedGroupIsRefusedWhenItsNumberIsInUseAgain(t *testing.T) {
	g := newGame(t)
	h := register[Score](g, core.Settings{}).spawn(Score{})
	ada := g.join("ada", perfect)
	old := g.group(g.world.NewExclusionGroup("team"))
	g.ok(old.Open(ada.seat), old.Delete())
	g.settle()
	fresh := g.group(g.world.NewExclusionGroup("team"))
	ada.unchanged(func() {
		for _, err := range []error{old.Add(h), old.Remove(h), old.Open(ada.seat), old.Delete()} {
			require.ErrorIs(t, err, core.ErrGone)
		}
	})
	require.False(t, fresh.IsOpen(ada.seat))
}
