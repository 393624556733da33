package node_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// stir changes every pawn in each of some ticks, and returns how many changes of each were seen.
func stir(pawns class[Pawn], seen *replica[Pawn], ticks int) func(core.Handle) int {
	pawns.g.settle()
	clear(seen.changes)
	pawns.g.ticks(ticks, func(int) {
		for _, p := range pawns.All() {
			p.Health++
		}
	})
	return func(h core.Handle) int { return seen.changes[h.ID()] }
}

func TestPrioritySetsTheSendRate(t *testing.T) {
	slow, fast := core.Fixed(0.25), core.Fixed(1)
	for name, c := range map[string]struct {
		priority             core.Priority
		ahead, behind, owned int // changes in 100 ticks
	}{
		"default":     {priority: nil, ahead: 100, behind: 100, owned: 100},
		"fixed":       {priority: slow, ahead: 25, behind: 25, owned: 25},
		"by distance": {priority: core.ByDistance(1, 0), ahead: 50, behind: 10, owned: 20},
		"owner boost": {priority: core.OwnerBoost(core.ByDistance(1, 0), 1), ahead: 50, behind: 10, owned: 100},
		"in cone":     {priority: core.InCone(fast, slow), ahead: 100, behind: 25, owned: 25},
		"own":         {priority: func(s core.Sight) float32 { return s.Position.Y / 160 }, ahead: 0, behind: 0, owned: 50},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t)
			pawns := register[Pawn](g, core.Settings{Cull: 100, Priority: c.priority})
			ahead, behind, owned := pawns.spawn(Pawn{Pos: at(50)}), pawns.spawn(Pawn{Pos: at(-90)}), pawns.spawn(Pawn{Pos: schema.Vec3{Y: 80}})
			ada := g.join("ada", perfect)
			g.ok(g.world.SetOwner(owned, ada.seat), ada.seat.SetViews(core.View{Direction: at(1), Cone: math.Pi / 2}))
			changes := stir(pawns, mirror[Pawn](ada), 100)
			require.Equal(t, []int{c.ahead, c.behind, c.owned}, []int{changes(ahead), changes(behind), changes(owned)})
		})
	}
}

func TestLowPriorityStillSendsTheLastChange(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{Priority: core.Fixed(0.1)})
	h := pawns.spawn(Pawn{})
	seen := mirror[Pawn](g.join("ada", lossy))
	stir(pawns, seen, 33)
	g.until("the last change arrives", func() bool { return seen.get(h).Health == 33 })
}

func TestPerTickTakesAClassInTurns(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{PerTick: 3})
	all := pawns.spawnMany(30, func(int) Pawn { return Pawn{} })
	changes := stir(pawns, mirror[Pawn](g.join("ada", perfect)), 100)
	for _, h := range all {
		require.Equal(t, 10, changes(h))
	}
}

func TestJoinerGetsTheNearestFirst(t *testing.T) {
	const n = 1000
	g := newGameWith(t, node.Config{ByteRate: 8 << 10})
	pawns := register[Pawn](g, core.Settings{Cull: n})
	pawns.spawnMany(n, func(i int) Pawn { return Pawn{Pos: at(float32(i * 617 % n))} })
	ada := g.join("ada", perfect)
	seen := mirror[Pawn](ada)
	g.until("all arrive", func() bool { return seen.Len() == n })
	var distances []float32
	for _, id := range seen.spawns {
		distances = append(distances, seen.Get(ada.Resolve(id)).Pos.X)
	}
	require.True(t, slices.IsSorted(distances), "%v", distances)
}

// crowd is more change in each tick than any link in these tests carries.
type crowd struct {
	class[Mural]
	all []core.Handle
}

func newCrowd(g *game, priority core.Priority) crowd {
	c := crowd{class: register[Mural](g, core.Settings{Priority: priority})}
	c.all = c.spawnMany(100, func(int) Mural { return Mural{Pixels: make([]byte, 100)} })
	g.OnTick(func(time.Duration) {
		for _, m := range c.All() {
			m.Version++
			m.Pixels[0]++
		}
	})
	return c
}

// rate returns the bytes a second that the node sends the player over a span.
func (p *player) rate(span time.Duration) int {
	before := p.Offered
	p.g.Run(span)
	return int(float64(p.Offered-before) / span.Seconds())
}

func TestByteRateHolds(t *testing.T) {
	g := newGameWith(t, node.Config{ByteRate: 50_000})
	newCrowd(g, nil)
	ada := g.join("ada", perfect)
	for _, c := range []struct{ set, want int }{{0, 50_000}, {core.MinByteRate, core.MinByteRate}, {100_000, 100_000}, {0, 50_000}} {
		g.ok(ada.seat.SetByteRate(c.set))
		g.Run(time.Second)
		rate := ada.rate(2 * time.Second)
		require.LessOrEqual(t, rate, c.want)
		require.Greater(t, rate, c.want*3/4)
	}
}

func TestRateBacksOffOnANarrowLinkAndRecovers(t *testing.T) {
	const limit, narrow = 200_000, 30_000
	g := newGameWith(t, node.Config{ByteRate: limit})
	c := newCrowd(g, nil)
	ada := g.join("ada", nodetest.Link{RoundTrip: 60 * time.Millisecond, Loss: 0.02})
	seen := mirror[Mural](ada)
	g.settle()
	require.Greater(t, ada.rate(time.Second), limit*3/4)

	ada.Link.ByteRate = narrow
	g.Run(5 * time.Second)
	require.InDelta(t, narrow*0.85, ada.rate(5*time.Second), narrow*0.25)
	require.Equal(t, len(c.all), seen.Len())

	ada.Link.ByteRate = 0
	g.Run(9 * time.Second) // of which it takes about six to get past where it met a queue
	require.Greater(t, ada.rate(time.Second), limit*3/4)
}

func TestNarrowLinksQueueStaysShortOnceTheRateHasBackedOff(t *testing.T) {
	g := newGame(t)
	newCrowd(g, nil)
	ada := g.join("ada", nodetest.Link{RoundTrip: 60 * time.Millisecond, ByteRate: 30_000})
	g.Run(10 * time.Second)
	var lag uint64
	g.ticks(300, func(int) { lag = max(lag, g.world.Tick()-ada.Tick()) })
	require.Less(t, lag, uint64(node.DefaultTickRate/2), "the most ticks that the client was behind")
}

func TestRandomLossIsNotTakenForCongestion(t *testing.T) {
	const limit = 100_000
	g := newGameWith(t, node.Config{ByteRate: limit})
	newCrowd(g, nil)
	ada := g.join("ada", nodetest.Link{RoundTrip: 60 * time.Millisecond, Loss: 0.25})
	g.Run(40 * time.Second)
	require.Greater(t, ada.rate(5*time.Second), limit/2)
}

func TestHigherPriorityGetsMoreAndNothingStarves(t *testing.T) {
	g := newGameWith(t, node.Config{ByteRate: 30_000})
	c := newCrowd(g, func(s core.Sight) float32 { return float32(1 + 9*(s.Object.ID()%2)) })
	seen := mirror[Mural](g.join("ada", perfect))
	g.settle()
	clear(seen.changes)
	g.Run(10 * time.Second)

	var totals [2]int
	for _, h := range c.all {
		// About 2,500 changes fit, and the priorities add up to 550.
		require.GreaterOrEqual(t, seen.changes[h.ID()], 4, "%v is starved", h)
		totals[h.ID()%2] += seen.changes[h.ID()]
	}
	require.InDelta(t, 10, float64(totals[1])/float64(totals[0]), 2)
}

func TestStateMessagesAndHugeObjectsShareAFullLink(t *testing.T) {
	type Chunk struct{ Data []byte }
	g := newGameWith(t, node.Config{ByteRate: 30_000})
	c, bags := newCrowd(g, nil), register[Bag](g, core.Settings{})
	notes, chunks := declare[Note](g, node.Reliable), declare[Chunk](g, node.Bulk)
	ada := g.join("ada", perfect)
	seen, heard, bulk := mirror[Mural](ada), listen[Note](ada), listen[Chunk](ada)
	g.settle()
	clear(seen.changes)

	huge := bags.spawn(Bag{upTo(3000)})
	g.ok(chunks.Send(ada.seat, Chunk{noise(1, 10_000)}))
	g.ticks(240, func(int) { g.ok(notes.Send(ada.seat, Note{Data: noise(1, 1500)})) })
	require.NotEmpty(t, heard.got)
	require.Len(t, bulk.got, 1)
	require.True(t, ada.has(huge))
	require.Len(t, seen.changes, len(c.all))
}

func TestStateKeepsAQuarterOfALinkThatMessagesWouldFill(t *testing.T) {
	const rate, seconds, changeSize = 30_000, 8, 110
	g := newGameWith(t, node.Config{ByteRate: rate})
	newCrowd(g, nil)
	notes, files := declare[Note](g, node.Reliable), declare[Mural](g, node.Bulk)
	ada := g.join("ada", perfect)
	g.settle()

	before := ada.Stats().Updates
	g.ok(notes.Send(ada.seat, Note{Data: noise(1, 500_000)}), files.Send(ada.seat, Mural{Pixels: noise(1, 500_000)}))
	g.Run(seconds * time.Second)
	require.Greater(t, float64(ada.Stats().Updates-before)*changeSize/(rate*seconds), 0.2, "the share of state, headers aside")
}
