package node_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

func TestPauseStopsStateButNotMessages(t *testing.T) {
	g := newGame(t)
	scores, notes := register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
	changed, destroyed := scores.spawn(Score{1}), scores.spawn(Score{})
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	seen, heard := mirror[Score](ada), listen[Note](ada)
	ada.sees(changed, destroyed)

	g.ok(ada.seat.SetPaused(true), g.world.Destroy(destroyed), notes.Broadcast(Note{}))
	scores.Get(changed).Points = 2
	spawned := scores.spawn(Score{})
	g.Run(2 * client.Timeout)
	bob.sees(changed, spawned)
	ada.sees(changed, destroyed)
	seen.shows(changed, Score{1})
	require.Len(t, heard.got, 1)

	g.ok(ada.seat.SetPaused(false))
	ada.sees(changed, spawned)
	seen.shows(changed, Score{2})
}

func TestGracefulCloseByTheNodeDeliversWhatIsReliable(t *testing.T) {
	for cause, closeIt := range map[node.Reason]func(*game, *player) error{
		{Cause: node.Kicked, Text: "be nice"}: func(g *game, p *player) error { return g.Kick(p.seat, "be nice") },
		{Cause: node.Shutdown}:                func(g *game, _ *player) error { return g.Close() },
	} {
		t.Run(cause.Cause.String(), func(t *testing.T) {
			g := newGame(t)
			scores, notes := register[Score](g, core.Settings{}), declare[Note](g, node.Reliable)
			ada := g.join("ada", lossy)
			heard := listen[Note](ada)
			h := scores.spawn(Score{})
			for i := range int32(20) {
				g.ok(notes.SendOn(ada.seat, h, Note{i, noise(1, 2000)}))
			}
			g.ok(closeIt(g, ada))
			require.Equal(t, cause.Text, ada.ends(cause.Cause))
			require.Equal(t, upTo(20), numbers(heard.got))
			g.settle()
			require.Equal(t, &cause, g.left["ada"])
			require.Zero(t, g.Stats().Players)
		})
	}
}

func TestGracefulCloseByTheClientDeliversWhatIsReliable(t *testing.T) {
	g := newGame(t)
	accepted := accept[Note](g, node.Reliable)
	ada := g.join("ada", lossy)
	for i := range int32(500) {
		g.ok(send(ada, Note{i, noise(1, 100)}))
	}
	g.ok(ada.Close())
	requireCause(t, send(ada, Note{}), client.Left)
	g.until("ada leaves", func() bool { return g.left["ada"] != nil })
	require.Equal(t, upTo(500), numbers(accepted.got))
	requireCause(t, g.left["ada"], node.Left)
}

func TestWhatALeaverOwnedPassesToNobody(t *testing.T) {
	g := newGame(t)
	h := register[Pawn](g, core.Settings{}).spawn(Pawn{Ammo: 5})
	ada := g.join("ada", lossy)
	g.ok(ada.seat.Control(h), ada.Close())
	g.until("ada leaves", func() bool { return g.left["ada"] != nil })
	require.Nil(t, g.world.Owner(h))
	mirror[Pawn](g.join("bob", lossy)).shows(h, Pawn{})
}

func TestSilenceTimesOutBothEnds(t *testing.T) {
	g := newGameWith(t, node.Config{Timeout: 3 * time.Second})
	ada := g.join("ada", perfect)
	g.settle()
	ada.Deaf, ada.Mute = true, true
	start := g.Now()
	require.InDelta(t, 3, g.took("the node gives up", func() bool { return g.left["ada"] != nil }).Seconds(), 0.2)
	requireCause(t, g.left["ada"], node.TimedOut)
	ada.ends(client.TimedOut)
	require.InDelta(t, client.Timeout.Seconds(), (g.Now() - start).Seconds(), 0.2)
}

func TestClientThatReachesNoNodeSaysWhatToCheck(t *testing.T) {
	ada := newGame(t).connect("ada", lossy)
	ada.Mute = true
	require.Contains(t, ada.ends(client.TimedOut), "no answer from")
}

func TestClientCatchesUpAfterAnOutage(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	all := pawns.spawnMany(200, func(int) Pawn { return Pawn{} })
	ada := g.join("ada", lossy)
	seen := mirror[Pawn](ada)
	g.ticks(240, func(i int) {
		ada.Deaf, ada.Mute = i >= 30 && i < 239, i >= 60 && i < 239
		for _, p := range pawns.All() {
			p.Pos, p.Health = at(float32(i)/4), uint8(i/50)
		}
	})
	ada.sees(all...)
	for _, h := range all {
		require.Equal(t, pawns.Get(h), seen.get(h))
	}
}

func TestConnectionOutlivesAStalledGame(t *testing.T) {
	g := newGame(t)
	ada := g.join("ada", lossy)
	for end := g.Now() + 3*client.Timeout; g.Now() < end; {
		g.Stall()
	}
	ada.sees()
	require.Empty(t, g.left)
}

func TestClientKeepsItsConnectionAtANewAddress(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	h := scores.spawn(Score{})
	ada := g.join("ada", lossy)
	seen := mirror[Score](ada)
	for points := range int32(3) {
		g.Move(ada.Client)
		scores.Get(h).Points = points
		seen.shows(h, Score{points})
	}
}

func TestFreshTokenTakesAPlayerOver(t *testing.T) {
	g := newGameWith(t, node.Config{MaxConnections: 1, Shards: 2})
	h := register[Pawn](g, core.Settings{}).spawn(Pawn{Ammo: 5})
	var events []string
	g.OnJoin(func(*node.Player) { events = append(events, "join") })
	g.OnRejoin(func(*node.Player) { events = append(events, "rejoin") })
	old := g.join("ada", lossy)
	g.ok(old.seat.Control(h))
	old.sees(h)

	mirror[Pawn](g.connect("ada", lossy)).shows(h, Pawn{Ammo: 5})
	old.ends(client.Replaced)
	require.Equal(t, []string{"join", "rejoin"}, events)
	require.Empty(t, g.left)
	require.Same(t, old.seat, g.world.Owner(h))
}

func TestClientPastMaxBacklogIsClosedAndOthersAreNot(t *testing.T) {
	g := newGameWith(t, node.Config{MaxBacklog: 50_000})
	notes := declare[Note](g, node.Reliable)
	slow, bob := g.join("slow", perfect), g.join("bob", lossy)
	heard := listen[Note](bob)
	g.ok(slow.seat.SetByteRate(core.MinByteRate))
	g.ticks(100, func(i int) { g.ok(notes.Broadcast(Note{int32(i), noise(1, 1000)})) })
	require.Contains(t, slow.ends(client.Overloaded), "MaxBacklog")
	bob.sees()
	require.Equal(t, upTo(100), numbers(heard.got))
	requireCause(t, g.left["slow"], node.Overloaded)
}
