package node_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/perf"
)

func TestReliableMessagesArriveOnceAndInOrderBothWays(t *testing.T) {
	for _, delivery := range []node.Delivery{node.Reliable, node.Bulk} {
		t.Run(delivery.String(), func(t *testing.T) {
			g := newGame(t)
			notes, accepted := declare[Note](g, delivery), accept[Note](g, delivery)
			ada := g.join("ada", lossy)
			heard := listen[Note](ada)
			ada.Link.Loss, ada.Link.Duplicate = 0.3, 0.3
			const n = 200
			g.ticks(n, func(i int) {
				note := Note{int32(i), noise(1, i*i%1500)}
				g.ok(notes.Send(ada.seat, note), send(ada, note))
			})
			g.until("all arrive", func() bool { return len(heard.got) >= n && len(accepted.got) >= n })
			g.settle()
			require.Equal(t, upTo(n), numbers(heard.got))
			require.Equal(t, heard.got, accepted.got)
			require.Equal(t, "ada", accepted.from[0])
		})
	}
}

func TestMessagesOfDifferentTypesKeepTheirChannelsOrder(t *testing.T) {
	g := newGame(t)
	notes, scores := declare[Note](g, node.Reliable), declare[Score](g, node.Reliable)
	ada := g.join("ada", lossy)
	first, second := listen[Note](ada), listen[Score](ada)
	g.ok(notes.Broadcast(Note{Data: noise(1, 30_000)}), scores.Broadcast(Score{1}))
	g.until("the second arrives", func() bool { return len(second.got) == 1 })
	require.Len(t, first.got, 1)
}

func TestUnreliableMessagesArriveAtMostOnceBothWays(t *testing.T) {
	g := newGame(t)
	notes, accepted := declare[Note](g, node.Unreliable), accept[Note](g, node.Unreliable)
	ada := g.join("ada", lossy)
	heard := listen[Note](ada)
	ada.Link.Duplicate = 0.5
	g.settle()
	g.ticks(300, func(i int) { g.ok(notes.Send(ada.seat, Note{N: int32(i)}), send(ada, Note{N: int32(i)})) })
	g.settle()
	for _, got := range [][]int32{numbers(heard.got), numbers(accepted.got)} {
		require.InDelta(t, 270, len(got), 25)
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(got))), len(got))
	}
}

func TestWhoGetsAMessage(t *testing.T) {
	g := newGameWith(t, node.Config{Shards: 2})
	h, notes := register[Pawn](g, core.Settings{}).spawn(Pawn{}), declare[Note](g, node.Reliable)
	ada, bob, eve := g.join("ada", lossy), g.join("bob", lossy), g.join("eve", lossy)
	adas, bobs, eves := listen[Note](ada), listen[Note](bob), listen[Note](eve)
	eve.lookFrom(far)

	g.ok(notes.Send(ada.seat, Note{N: 1}), notes.Broadcast(Note{N: 2}), notes.Multicast(h, Note{N: 3}))
	g.ok(notes.SendOn(bob.seat, h, Note{N: 4}), notes.SendOn(eve.seat, h, Note{N: 5}))
	g.settle()
	require.Equal(t, []int32{1, 2, 3}, numbers(adas.got))
	require.Equal(t, []int32{2, 3, 4}, numbers(bobs.got))
	require.Equal(t, []uint64{0, h.ID(), h.ID()}, bobs.on)
	require.Equal(t, []int32{2}, numbers(eves.got))
}

func TestMessageOnASubobjectGoesToThoseWhoSeeIt(t *testing.T) {
	g := newGame(t)
	root := register[Pawn](g, core.Settings{}).spawn(Pawn{})
	scores, notes := register[Score](g, core.Settings{OwnerOnly: true}), declare[Note](g, node.Reliable)
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	adas, bobs := listen[Note](ada), listen[Note](bob)
	g.ok(g.world.SetOwner(root, ada.seat))
	g.settle()

	child := scores.spawnIn(root, Score{})
	g.ok(notes.Multicast(child, Note{}))
	g.settle()
	require.Equal(t, []uint64{child.ID()}, adas.on)
	require.Empty(t, bobs.got)
}

func TestClientSendsOnlyOnWhatItOwns(t *testing.T) {
	g := newGame(t)
	scores, accepted := register[Score](g, core.Settings{}), accept[Note](g, node.Reliable)
	mine, other := scores.spawn(Score{}), scores.spawn(Score{})
	child := scores.spawnIn(mine, Score{})
	ada := g.join("ada", lossy)
	g.ok(g.world.SetOwner(mine, ada.seat))
	g.settle()

	g.ok(sendOn(ada, mine, Note{}), sendOn(ada, child, Note{}), send(ada, Note{}))
	require.ErrorContains(t, sendOn(ada, other, Note{}), "does not own")
	g.settle()
	require.Equal(t, []uint64{mine.ID(), child.ID(), 0}, accepted.on)

	// The client does not know yet that it has lost the object.
	g.ok(g.world.SetOwner(mine, nil), sendOn(ada, mine, Note{}))
	g.settle()
	require.Len(t, accepted.got, 3)
	require.Equal(t, 1, g.count(perf.NotOwner))
	g.ok(ada.Err())
}

func TestLargestMessagesAreSplitBothWays(t *testing.T) {
	g := newGameWith(t, node.Config{ByteRate: 1 << 20})
	notes, accepted := declare[Note](g, node.Bulk), accept[Note](g, node.Reliable)
	ada := g.join("ada", lossy)
	heard := listen[Note](ada)
	down, up := Note{1, noise(1, 1<<20-12)}, Note{2, noise(2, 64<<10-12)}
	g.ok(notes.Send(ada.seat, down), send(ada, up))
	g.until("both arrive", func() bool { return len(heard.got) == 1 && len(accepted.got) == 1 })
	require.True(t, slices.Equal(down.Data, heard.got[0].Data))
	require.True(t, slices.Equal(up.Data, accepted.got[0].Data))
}

func TestBulkDoesNotHoldUpReliableMessagesOrState(t *testing.T) {
	g := newGame(t)
	scores, files, hits := register[Score](g, core.Settings{}), declare[Mural](g, node.Bulk), declare[Note](g, node.Reliable)
	h := scores.spawn(Score{})
	ada := g.join("ada", perfect)
	seen, gotFiles, gotHits := mirror[Score](ada), listen[Mural](ada), listen[Note](ada)
	g.settle()

	g.ok(files.Send(ada.seat, Mural{Pixels: noise(1, 500_000)}))
	g.ticks(30, func(i int) {
		require.Len(t, gotHits.got, i)
		require.EqualValues(t, i, seen.get(h).Points)
		scores.Get(h).Points++
		g.ok(hits.Send(ada.seat, Note{}))
	})
	require.Empty(t, gotFiles.got)
	require.Less(t, g.took("the file arrives", func() bool { return len(gotFiles.got) == 1 }), 2*time.Second)
}

func TestStalledShardDoesNotSlowLaterResends(t *testing.T) {
	g := newGame(t)
	notes := declare[Note](g, node.Reliable)
	ada := g.join("ada", nodetest.Link{RoundTrip: 80 * time.Millisecond})
	heard := listen[Note](ada)
	g.settle()
	g.ok(notes.Send(ada.seat, Note{N: 0}))
	g.Step()
	g.Stalled = func(int) bool { return true }
	g.Run(2 * time.Second)
	g.Stalled = nil
	g.settle()

	g.ok(notes.Send(ada.seat, Note{N: 1}))
	g.ticks(2, func(i int) { ada.Deaf = i == 0 })
	require.Less(t, g.took("it is sent again", func() bool { return len(heard.got) == 2 }), 500*time.Millisecond)
}

func TestMessageSentNowDoesNotWaitForTheTick(t *testing.T) {
	for _, delivery := range []node.Delivery{node.Reliable, node.Unreliable} {
		t.Run(delivery.String(), func(t *testing.T) {
			g := newGame(t)
			h, notes := register[Score](g, core.Settings{}).spawn(Score{}), declare[Note](g, delivery)
			ada := g.join("ada", perfect)
			heard := listen[Note](ada)
			g.settle()

			g.ok(notes.Now().Send(ada.seat, Note{N: 0}), notes.Now().Multicast(h, Note{N: 1}))
			g.Stall()
			require.Equal(t, upTo(2), numbers(heard.got))
			g.ok(notes.Send(ada.seat, Note{N: 2}))
			g.Stall()
			require.Len(t, heard.got, 2)
			g.Step()
			require.Equal(t, upTo(3), numbers(heard.got))
		})
	}
}

func TestMessageWhoseObjectLeavesScopeIsCancelledAndLaterOnesProceed(t *testing.T) {
	g := newGame(t)
	pawns, notes := register[Pawn](g, core.Settings{}), declare[Note](g, node.Reliable)
	ada := g.join("ada", lossy)
	heard := listen[Note](ada)
	g.settle()

	ada.Deaf = true
	g.ok(notes.SendOn(ada.seat, pawns.spawn(Pawn{}), Note{N: 1}), notes.Send(ada.seat, Note{N: 2}))
	g.Step()
	ada.lookFrom(far)
	g.Step()
	ada.Deaf = false
	ada.sees()
	require.Equal(t, []int32{2}, numbers(heard.got))
	require.Equal(t, 1, g.count(perf.Cancelled))
}

func TestBurstFromAClientReachesTheGameAFewEachTick(t *testing.T) {
	const n = 2000
	g := newGame(t)
	accepted := accept[Note](g, node.Reliable)
	ada := g.join("ada", lossy)
	for i := range int32(n) {
		g.ok(send(ada, Note{N: i}))
	}
	had := 0
	g.until("all arrive", func() bool {
		require.LessOrEqual(t, len(accepted.got)-had, 128)
		had = len(accepted.got)
		return had == n
	})
	require.Equal(t, upTo(n), numbers(accepted.got))
}
