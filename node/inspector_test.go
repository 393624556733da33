package node_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// inspect asks from another goroutine, and ticks until there is an answer.
func inspect[T any](g *game, ask func(context.Context, node.Inspector) (T, error)) (answer T) {
	g.t.Helper()
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = ask(g.t.Context(), g.Inspector())
		done <- err
	}()
	for ; len(done) == 0; time.Sleep(100 * time.Microsecond) {
		g.Step()
	}
	g.ok(<-done)
	return answer
}

func (g *game) mapOf(area node.Area) *node.Map {
	return inspect(g, func(ctx context.Context, i node.Inspector) (*node.Map, error) { return i.Map(ctx, area) })
}

func TestAnswersStayBoundedInALargeWorld(t *testing.T) {
	const side = 224 // 50,176 objects
	g := newGameWith(t, node.Config{YUp: true})
	pawns, scores := register[Pawn](g, core.Settings{Dormant: true}), register[Score](g, core.Settings{})
	pawns.spawnMany(side*side, func(i int) Pawn { return Pawn{Pos: schema.Vec3{X: float32(i % side * 2), Z: float32(i / side * 2)}} })
	score, ada := scores.spawn(Score{}), g.join("ada", perfect)
	g.settle()

	whole := g.mapOf(node.Area{})
	assert.Equal(t, side*side, whole.Total)
	assert.LessOrEqual(t, len(whole.Objects), node.MaxMapped)
	assert.InEpsilon(t, whole.Total, len(whole.Objects)*whole.OneIn, 0.05)
	assert.Equal(t, whole.Objects, g.mapOf(node.Area{}).Objects, "the sample is to hold still")
	assert.Equal(t, score.ID(), whole.Unplaced[0].ID)
	assert.Equal(t, []node.MappedPlayer{{Name: "ada", Views: []core.Eye{{Range: 1}}}}, whole.Players)

	part := g.mapOf(node.Area{MinX: 120, MinY: 0, MaxX: 140, MaxY: 10})
	assert.Equal(t, []int{50, 50, 1}, []int{part.Total, len(part.Objects), part.OneIn})
	assert.True(t, part.Objects[0].Dormant)
	require.Len(t, part.Cells, 2)
	assert.Equal(t, []int{20, 30}, []int{part.Cells[0].Objects, part.Cells[1].Objects})
	assert.Equal(t, node.Area{MaxX: 128, MaxY: 128}, part.Cells[0].Area)

	scope := inspect(g, func(ctx context.Context, i node.Inspector) (*node.Scope, error) { return i.Scope(ctx, "ada") })
	assert.Equal(t, ada.Len(), scope.Total)
	assert.Greater(t, scope.Total, node.MaxScoped)
	assert.Len(t, scope.Objects, node.MaxScoped)
}

func TestSpendingAccountsForEveryByte(t *testing.T) {
	const overhead = 57 // of encryption, UDP and IP
	g := newGameWith(t, node.Config{Shards: 2})
	pawns, bags := register[Pawn](g, core.Settings{}), register[Bag](g, core.Settings{})
	notes := declare[Note](g, node.Unreliable)
	all := pawns.spawnMany(20, func(int) Pawn { return Pawn{} })
	bag := bags.spawnIn(all[0], Bag{Items: upTo(3)})
	ada := g.join("ada", perfect)
	for i := range 15 {
		g.join(fmt.Sprint("bot", i), perfect)
	}
	g.OnTick(func(time.Duration) {
		for _, p := range pawns.All() {
			p.Pos.X, p.Health = float32(g.world.Tick()%2), p.Health+1
		}
		bags.Get(bag).Items[1] ^= 1
		g.ok(notes.Broadcast(Note{Data: noise(1, 100)}))
	})
	g.Run(10 * time.Second)
	spending := func(player string) (rates map[string]float64, total float64) {
		rates = map[string]float64{}
		for _, e := range inspect(g, func(ctx context.Context, i node.Inspector) ([]node.Expense, error) { return i.Spending(ctx, player) }) {
			rates[e.Class+"/"+e.Item], total = e.Rate, total+e.Rate
		}
		return rates, total
	}
	before := ada.Stats()
	g.ticks(30, func(int) {})
	got := float64(ada.Stats().Bytes-before.Bytes) + overhead*float64(ada.Stats().Packets-before.Packets)

	rates, total := spending("ada")
	assert.InEpsilon(t, got, total, 0.02)
	assert.InDelta(t, 30*(overhead+4), rates["/"+"headers and encryption"], 30, "all else was recognised")
	assert.InDelta(t, 30*106, rates["/"+"unreliable messages"], 30*4)
	assert.InDelta(t, 30*20*9.5/8, rates["Pawn/Health"], 30*20*2/8, "8 bits, after a skip")
	assert.Positive(t, rates["Pawn/Pos"])
	assert.Positive(t, rates["Bag/Items"])
	assert.NotContains(t, rates, "Pawn/Ammo")

	_, everyone := spending("")
	assert.InEpsilon(t, 16*got, everyone, 0.05)
}

func TestAnInspectorGivesUpOnAStalledGame(t *testing.T) {
	g := newGame(t)
	for range 10 { // more than can be queued
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		_, err := g.Inspector().Map(ctx, node.Area{})
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	assert.Zero(t, g.mapOf(node.Area{}).Total)
}

func TestAnInspectorIsToldThatTheNodeHasClosed(t *testing.T) {
	g := newGame(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience/4)
	defer cancel()
	waiting := make(chan error, 1)
	go func() {
		_, err := g.Inspector().Map(ctx, node.Area{})
		waiting <- err
	}()
	g.ok(g.Close())
	_, err := g.Inspector().Explain(ctx, "ada", 1)
	require.ErrorIs(t, err, node.ErrClosed)
	require.ErrorIs(t, <-waiting, node.ErrClosed)
}

func TestSpendingThatIsGivenUpDoesNotPileUp(t *testing.T) {
	g := newGame(t)
	ada := g.join("ada", perfect)
	for range 10 {
		ctx, cancel := context.WithCancel(t.Context())
		var asker sync.WaitGroup
		asker.Go(func() { _, _ = g.Inspector().Spending(ctx, "") })
		time.Sleep(5 * time.Millisecond) // if it has not asked by then, less piles up
		g.Step()
		cancel()
		asker.Wait()
	}
	g.Step()
	room := 0
	for g.Explain(ada.seat, core.Handle{}, func(node.Explanation, error) {}) == nil {
		room++
	}
	assert.GreaterOrEqual(t, room, node.MaxInquiries-1)
}

func TestUDPAnswersAQuestionToAShardThatHasJustEmptied(t *testing.T) {
	for name, then := range map[string]func(*server){"ticking": (*server).tick, "closing": (*server).shutDown} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, node.Config{})
			ada := s.join("ada")
			s.hears(ada)
			_ = ada.Close()
			time.Sleep(500 * time.Millisecond) // the shard falls asleep, and the owner has yet to hear of it
			var answer error
			require.NoError(t, s.Explain(s.players["ada"], core.Handle{}, func(_ node.Explanation, err error) { answer = err }))
			poll(t, "there is an answer", func() { then(s) }, func() bool { return answer != nil })
			require.ErrorIs(t, answer, node.ErrNotConnected)
		})
	}
}
