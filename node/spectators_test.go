package node_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

func spectatorClaims(delaySeconds float64) map[string]any {
	return map[string]any{node.SpectatorClaim: true, node.DelayClaim: delaySeconds}
}

func (g *game) connectAs(name string, claims map[string]any, link nodetest.Link) *player {
	g.t.Helper()
	join, err := g.Invite(name, claims)
	g.ok(err)
	c, err := g.ConnectWith(join, link)
	g.ok(err)
	return &player{Client: c, g: g}
}

func (g *game) spectate(name string, delaySeconds float64, link nodetest.Link) *player {
	g.t.Helper()
	p := g.connectAs(name, spectatorClaims(delaySeconds), link)
	g.until(name+" joins", func() bool { return p.Joined() || p.Err() != nil })
	g.ok(p.Err())
	return p
}

func TestSpectatorSeesTheWholeWorldUntilItSetsAView(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	here, there, speck := pawns.spawn(Pawn{}), pawns.spawn(Pawn{Pos: at(far)}), pawns.spawn(Pawn{Pos: at(1e6)})
	score, weapon := register[Score](g, core.Settings{}).spawn(Score{}), pawns.spawn(Pawn{})
	g.ok(g.world.SetCull(speck, 1), g.world.SetRoute(weapon, core.Indirect), g.world.AddDependent(there, weapon, core.AnyOrder))
	eve := g.spectate("eve", 0, lossy)
	eve.sees(here, there, speck, score, weapon)
	g.ok(eve.SetView(at(far), 1))
	eve.sees(there, score, weapon)
	g.ok(eve.SetView(at(far), 20))
	eve.sees(here, there, score, weapon)
	pawns.Get(here).Pos = at(-10 * far)
	eve.sees(there, score, weapon)
	require.ErrorContains(t, eve.SetView(at(0), 0), "scale")
	require.ErrorContains(t, eve.SetView(at(nan), 1), "finite")
}

func TestSpectatorFollowsAChangeOfCullDistance(t *testing.T) {
	g := newGame(t)
	h := register[Pawn](g, core.Settings{}).spawn(Pawn{Pos: at(far)})
	eve := g.spectate("eve", 0, perfect)
	g.ok(eve.SetView(at(0), 1))
	eve.sees()
	g.ok(g.world.SetCull(h, 2*far))
	eve.sees(h)
}

func TestSpectatorGetsNothingPrivate(t *testing.T) {
	g := newGame(t)
	w, relics, notes := g.world, register[Relic](g, core.Settings{}), declare[Note](g, node.Reliable)
	ada := g.join("ada", perfect)
	hero, mine, listed, secret := relics.spawn(Relic{Owner: 1, Others: 2, Replay: 3, Live: 4, Offered: 5}), relics.spawn(Relic{}), relics.spawn(Relic{}), relics.spawn(Relic{})
	team := g.group(w.NewExclusionGroup("team"))
	g.ok(ada.seat.Control(hero), w.SetOwner(mine, ada.seat), w.SetOwnerOnly(mine, true), w.Restrict(listed, ada.seat), team.Add(secret), team.Open(ada.seat))

	// It has the owner's name, and the first id among spectators as the owner has among players.
	eve := g.spectate("ada", 0, lossy)
	seen, heard := mirror[Relic](eve), listen[Note](eve)
	seen.shows(hero, Relic{Others: 2, Live: 4})
	g.ok(notes.Broadcast(Note{N: 1}), notes.Send(ada.seat, Note{N: 2}), notes.Multicast(mine, Note{N: 3}), notes.Multicast(hero, Note{N: 4}))
	eve.sees(hero)
	require.Equal(t, []int32{1, 4}, numbers(heard.got))
	require.Equal(t, []uint64{hero.ID()}, seen.spawns)
	g.ok(team.SetPublic(true))
	eve.sees(hero, secret)
}

func TestSpectatorSeesARandomMatchAsAPlayerWould(t *testing.T) {
	s := newShoot(t, node.Config{MaxObjects: 16})
	s.ok(s.recording.Close(), s.witness.seat.SetReplay(false))
	eve := lookOn(s.spectate("eve", 0, perfect))
	s.settle()
	stir := s.stirAtRandom(rand.New(rand.NewPCG(*seed, 9)))
	s.ticks(300, func(i int) {
		require.Equal(t, s.witness.picture(), eve.picture(), "tick %d", i)
		stir(i)
	})
	s.settle()
	require.Equal(t, s.witness.heard(), eve.heard())
}

func TestNothingReachesASpectatorBeforeItsDelay(t *testing.T) {
	g := newGame(t)
	scores, notes := register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
	clock, millis := scores.spawn(Score{}), func() int32 { return int32(g.Now().Milliseconds()) }
	g.OnTick(func(time.Duration) {
		scores.Get(clock).Points = millis()
		g.ok(notes.Now().Broadcast(Note{N: millis()}))
	})
	ages := map[int32]int32{} // of the newest thing that has come, by delay
	watch := func(name string, delay int32) *player {
		p := g.connectAs(name, spectatorClaims(float64(delay)/1000), perfect)
		check := func(sent int32) {
			ages[delay] = millis() - sent
			require.GreaterOrEqual(t, ages[delay], delay, name)
		}
		mirrorWith(p, client.Hooks[Score]{
			Spawn:  func(_ schema.Handle, s *Score) { check(s.Points) },
			Change: func(_ schema.Handle, s, _ *Score, _ client.Fields) { check(s.Points) },
		})
		g.ok(client.Handle(p.Client.Client, func(_ schema.Handle, note Note) { check(note.N) }))
		return p
	}
	g.settle()
	first := watch("first", 0)
	watch("second", 500)
	watch("third", 1500)
	eve := watch("eve", 3000)
	g.settle()
	g.ok(eve.Seek(time.Hour), eve.SetSpeed(10))
	for _, rate := range []int{120, 2, 30} {
		g.ok(g.SetTickRate(rate))
		g.settle()
		require.Equal(t, rate, eve.TickRate())
	}
	require.Contains(t, watch("refused", 4000).ends(client.Refused), fmt.Sprintf("MaxDelays (%d)", node.MaxDelays))
	watch("latecomer", 3000)
	g.ok(first.Close())
	g.settle()
	watch("successor", 4000)
	g.Run(6 * time.Second)
	for _, delay := range []int32{0, 500, 1500, 3000, 4000} {
		require.InDelta(t, delay, ages[delay], 70)
	}
}

func TestSpectatorHasNoEffectOnTheMatch(t *testing.T) {
	type Stick struct{ X int8 }
	g := newGameWith(t, node.Config{MaxConnections: 1})
	accepted, inputs := accept[Note](g, node.Reliable), 0
	g.ok(node.HandleInput(g.Node, func(*node.Player, node.Input[Stick]) { inputs++ }))
	level := g.group(g.world.NewLevel("level", nil))
	ada := g.join("ada", perfect)
	g.OnJoin(func(*node.Player) { t.Error("OnJoin ran") })
	g.OnRejoin(func(*node.Player) { t.Error("OnRejoin ran") })

	for _, name := range []string{"ada", "eve"} {
		eve := g.spectate(name, 0, perfect)
		g.ok(send(eve, Note{N: 1}), eve.SetLevelLoaded("level", true))
		g.ok(second(client.SendInputs(eve.Client.Client, func() Stick { return Stick{1} })))
		g.settle()
		g.ok(eve.Err(), eve.Close())
		g.settle()
	}
	g.ok(send(ada, Note{N: 2}))
	ada.sees()
	require.Equal(t, []int32{2}, numbers(accepted.got))
	require.Zero(t, inputs)
	require.Empty(t, g.left)
	require.False(t, level.IsOpen(ada.seat))
}

func TestPlayerCannotSetAFreeView(t *testing.T) {
	g := newGame(t)
	register[Pawn](g, core.Settings{}).spawn(Pawn{Pos: at(far)})
	ada := g.join("ada", perfect)
	g.ok(ada.SetView(at(far), 1000))
	ada.sees()
}

func TestBadSpectatorClaimsAreRefusedByName(t *testing.T) {
	g := newGame(t)
	for _, bad := range []struct {
		claims map[string]any
		name   string
	}{
		{map[string]any{node.SpectatorClaim: "perhaps"}, node.SpectatorClaim},
		{map[string]any{node.SpectatorClaim: nil}, node.SpectatorClaim},
		{map[string]any{node.DelayClaim: 5}, node.DelayClaim},
		{map[string]any{node.SpectatorClaim: true, node.DelayClaim: "NaN"}, node.DelayClaim},
		{map[string]any{node.SpectatorClaim: true, node.DelayClaim: "5s"}, node.DelayClaim},
		{spectatorClaims(-1), node.DelayClaim},
		{spectatorClaims(node.MaxDelay.Seconds() + 1), node.DelayClaim},
	} {
		require.Contains(t, g.connectAs("eve", bad.claims, perfect).ends(client.Refused), bad.name+" claim", "%v", bad.claims)
	}
	joined := false
	g.OnJoin(func(*node.Player) { joined = true })
	g.connectAs("ada", map[string]any{node.SpectatorClaim: false}, perfect)
	g.until("one who is no spectator joins", func() bool { return joined })
}

func TestSpectatorsAreToldOfAShutdown(t *testing.T) {
	g := newGame(t)
	eve, late := g.spectate("eve", 0, lossy), g.spectate("late", 60, lossy)
	g.ok(g.Close())
	eve.ends(client.Shutdown)
	late.ends(client.Shutdown)
	g.connectAs("after", spectatorClaims(1), perfect).ends(client.Shutdown)
}

func TestSpectatorOverUDP(t *testing.T) {
	t.Parallel()
	s := newServer(t, node.Config{})
	pawns, err := core.Register[Pawn](s.World(), core.Settings{})
	require.NoError(t, err)
	pawn := &Pawn{at(far), 1, 9}
	h, err := pawns.Spawn(pawn)
	require.NoError(t, err)
	join, err := s.Invite("eve", spectatorClaims(0.5))
	require.NoError(t, err)
	eve, err := s.dial(join)
	require.NoError(t, err)
	seen, err := client.Mirror(eve, client.Hooks[Pawn]{})
	require.NoError(t, err)
	s.until("the pawn arrives", func() bool { return seen.Len() == 1 })

	pawn.Health = 2
	changed, got := s.World().Tick(), seen.Get(eve.Resolve(h.ID()))
	s.until("the change arrives", func() bool { return got.Health == 2 })
	require.Equal(t, Pawn{at(far), 2, 0}, *got)
	require.GreaterOrEqual(t, eve.Tick()-changed, uint64(node.DefaultTickRate/2))
	require.Empty(t, s.players)
	require.NoError(t, s.blocking(s.Close, s.update))
	poll(t, "the spectator is told", s.update, func() bool { return eve.Err() != nil })
	requireCause(t, eve.Err(), client.Shutdown)
}
