package node_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// scoreGame has one player, who notes each message and how each Score left.
type scoreGame struct {
	*game
	p      *player
	scores *core.Class[Score]
	notes  node.Message[Note]
	heard  []int32
	last   map[uint64]Score
	why    map[uint64]client.Departure
}

func newScoreGame(t *testing.T, settings core.Settings) *scoreGame {
	g := &scoreGame{game: newGame(t), last: map[uint64]Score{}, why: map[uint64]client.Departure{}}
	var err error
	g.scores, err = core.Register[Score](g.world, settings)
	g.ok(err)
	g.notes, err = node.Declare[Note](g.Node, node.Reliable)
	g.ok(err)
	g.p = g.join("ada", perfect)
	_, err = client.Mirror(g.p.Client.Client, client.Hooks[Score]{
		Despawn: func(h schema.Handle, s *Score, why client.Departure) { g.last[h.ID()], g.why[h.ID()] = *s, why },
	})
	g.ok(err, client.Handle(g.p.Client.Client, func(_ schema.Handle, n Note) { g.heard = append(g.heard, n.N) }))
	return g
}

func (g *scoreGame) spawn() core.Handle {
	h, err := g.scores.Spawn(&Score{})
	g.ok(err)
	return h
}

// skip has the shard miss the tick that is being made, and go on with the next.
func (g *scoreGame) skip(next func()) {
	g.Stalled = func(int) bool { return true }
	g.Step()
	next()
	g.Step()
	g.Stalled = nil
	g.settle()
}

func TestASkippedFrameLetsNoMessageThroughToWhoCameLater(t *testing.T) {
	g := newScoreGame(t, core.Settings{})
	parent, dependent, plain := g.spawn(), g.spawn(), g.spawn()
	g.ok(g.world.SetRoute(dependent, core.Indirect), g.world.AddDependent(parent, dependent, core.AnyOrder))
	g.ok(g.world.Restrict(parent), g.world.Restrict(plain))
	g.p.sees()
	g.ok(g.notes.Multicast(dependent, Note{N: 1}), g.notes.Now().Multicast(plain, Note{N: 2}))
	g.skip(func() { g.ok(g.world.Unrestrict(parent), g.world.Unrestrict(plain)) })
	g.p.sees(parent, dependent, plain)
	require.Empty(t, g.heard)
}

func TestASkippedFrameLetsNoLastStateThroughToWhoCameLater(t *testing.T) {
	g := newScoreGame(t, core.Settings{})
	h, group := g.spawn(), g.group(g.world.NewExclusionGroup("secret"))
	g.ok(group.Add(h))
	g.p.sees()
	g.ok(g.world.TearOff(h))
	g.skip(func() { g.ok(group.Open(g.p.seat)) })
	require.Empty(t, g.last)
}

func TestAMessageBringsItsObjectToAPausedPlayer(t *testing.T) {
	g := newScoreGame(t, core.Settings{})
	g.ok(g.p.seat.SetPaused(true))
	addressed, _ := g.spawn(), g.spawn()
	g.ok(g.notes.Multicast(addressed, Note{N: 1}), g.notes.Send(g.p.seat, Note{N: 2}))
	g.p.sees(addressed)
	require.Equal(t, []int32{1, 2}, g.heard)
}

func TestANewSubobjectDoesNotWaitForItsRootsPriority(t *testing.T) {
	g := newScoreGame(t, core.Settings{Priority: core.Fixed(0)})
	root := g.spawn()
	g.p.sees(root)
	child, err := g.scores.SpawnIn(root, &Score{})
	g.ok(err, g.notes.Multicast(child, Note{N: 1}))
	g.p.sees(root, child)
	require.Equal(t, []int32{1}, g.heard)
}

func TestATearOffOutlastsItsParentAndGroupAndRunsItsHook(t *testing.T) {
	g := newScoreGame(t, core.Settings{})
	parent, dependent, group := g.spawn(), g.spawn(), g.group(g.world.NewExclusionGroup("instance"))
	g.ok(g.world.SetRoute(dependent, core.Indirect), g.world.AddDependent(parent, dependent, core.AnyOrder))
	g.ok(group.Add(dependent), group.Open(g.p.seat))
	g.p.sees(parent, dependent)
	g.scores.BeforePoll(func(_ core.Handle, s *Score) { s.Points = 7 })
	g.ok(g.world.TearOff(parent), g.world.TearOff(dependent), group.Delete())
	g.p.sees()
	require.Equal(t, Score{7}, g.last[dependent.ID()])
	require.Equal(t, client.TornOff, g.why[dependent.ID()])
}

func TestSparseMessagesCountAgainstAClientsQuotaInFull(t *testing.T) {
	g, perTick := newGame(t), map[uint64]int{}
	g.ok(node.Handle(g.Node, node.Reliable, func(_ *node.Player, _ core.Handle, b Bag) { perTick[g.world.Tick()] += len(b.Items) }))
	p := g.join("ada", perfect)
	for range 20 {
		g.ok(client.Send(p.Client.Client, Bag{make([]int32, 16000)}))
	}
	g.Run(5 * time.Second)
	total := 0
	for _, n := range perTick {
		require.LessOrEqual(t, n, 3*16000)
		total += n
	}
	require.Equal(t, 20*16000, total)
}

func TestALongTimeoutCarriesAClientThroughALongOutage(t *testing.T) {
	g := newGameWith(t, node.Config{Timeout: time.Minute})
	p := g.join("ada", perfect)
	p.Deaf, p.Mute = true, true
	g.Run(30 * time.Second)
	p.Deaf, p.Mute = false, false
	p.sees()
}
