package node_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

// Colour packs itself into four bits a channel.
type Colour struct{ r, g, b uint8 }

func (c *Colour) Quantise() uint64 { return uint64(c.r>>4)<<8 | uint64(c.g>>4)<<4 | uint64(c.b>>4) }

func (c *Colour) Dequantise(q uint64) {
	*c = Colour{uint8(q>>8) << 4, uint8(q>>4) << 4, uint8(q) << 4}
}

func TestEveryKindOfFieldArrives(t *testing.T) {
	type Team uint8
	type Gun struct {
		Ammo uint8
		Name string
	}
	type Everything struct {
		Flag    bool
		Ranged  int  `rep:"min=-5,max=1000"`
		Team    Team `rep:"max=3"`
		Least   int64
		Most    uint64
		Exact   float64
		Stepped float32 `rep:"step=0.5"`
		Yaw     float32 `rep:"angle,degrees,bits=8"`
		Aim     schema.Vec3
		Flat    schema.Vec2 `rep:"step=0.25"`
		Turn    schema.Quat
		Text    string
		Raw     []byte
		Friend  schema.Handle
		Gun     Gun
		Slots   [2]Gun
		Tint    Colour `rep:"bits=12"`
		Local   int    `rep:"-"`
	}
	g := newGame(t)
	all := register[Everything](g, core.Settings{})
	h := all.spawn(Everything{})
	ada := g.join("ada", lossy)
	seen := mirror[Everything](ada)
	seen.shows(h, Everything{})

	sent := Everything{
		true, -5, 3, math.MinInt64, math.MaxUint64, math.Pi, 1.6, 90.3, schema.Vec3{X: 0.1, Y: -1e30, Z: 3},
		schema.Vec2{X: 1.3, Y: -2}, schema.Quat{W: 2}, "héllo\x00", []byte{0, 255}, h, Gun{7, "pistol"},
		[2]Gun{1: {9, "bow"}}, Colour{0x12, 0x34, 0xff}, 99,
	}
	want := sent
	want.Stepped, want.Yaw, want.Flat.X, want.Turn.W = 1.5, 90, 1.25, 1
	want.Friend, want.Tint, want.Local = ada.own(h), Colour{0x10, 0x30, 0xf0}, 0
	*all.Get(h) = sent
	seen.shows(h, want)
	*all.Get(h) = Everything{}
	seen.shows(h, Everything{})
	require.Empty(t, g.faults)
}

func TestClassWithHundredsOfFields(t *testing.T) {
	type Wide struct {
		Counts [500]uint16
		Levels [100]float32 `rep:"step=1"`
	}
	g := newGame(t)
	wides := register[Wide](g, core.Settings{})
	h := wides.spawn(Wide{})
	ada := g.join("ada", lossy)
	seen, value := mirror[Wide](ada), wides.Get(h)
	g.ticks(60, func(tick int) {
		for i := tick % 3; i < len(value.Counts); i += 3 {
			value.Counts[i], value.Levels[i%100] = uint16(i*tick), float32(tick-i)
		}
	})
	seen.shows(h, *value)

	ada.Link = perfect
	require.Less(t, ada.cost(func() { value.Counts[321]++ }), 16)
	seen.shows(h, *value)
}

func TestCollectionsSendOnlyTheElementsThatChanged(t *testing.T) {
	type Ledger struct {
		List []int32
		Map  map[string]int32
	}
	g := newGame(t)
	ledgers := register[Ledger](g, core.Settings{})
	h := ledgers.spawn(Ledger{upTo(1000), map[string]int32{}})
	value := ledgers.Get(h)
	for i := range int32(1000) {
		value.Map[fmt.Sprint("key ", i)] = i
	}
	ada := g.join("ada", perfect)
	seen := mirror[Ledger](ada)

	for i, change := range []func(){
		func() { value.List[500] = -1 },
		func() { value.List = append(value.List, 7) },
		func() { value.List = value.List[:900] },
		func() { value.Map["key 500"] = -1 },
		func() { delete(value.Map, "key 1") },
		func() { value.Map["new"] = 1 },
	} {
		require.Less(t, ada.cost(change), 24, "change %d", i)
		require.Equal(t, value, seen.get(h), "change %d", i)
	}
}

func TestChurningCollectionsAreNeverTorn(t *testing.T) {
	type Stock struct {
		Version int32
		Shelves map[uint8][]int32
	}
	g := newGame(t)
	stocks := register[Stock](g, core.Settings{})
	h := stocks.spawn(Stock{Shelves: map[uint8][]int32{0: {0}}})
	value, random := stocks.Get(h), rand.New(rand.NewPCG(*seed, 0))
	history := []map[uint8][]int32{maps.Clone(value.Shelves)}
	seen := mirrorWith(g.join("ada", lossy), client.Hooks[Stock]{Change: func(_ schema.Handle, now, old *Stock, _ client.Fields) {
		require.Greater(t, now.Version, old.Version)
		require.Equal(t, history[now.Version], now.Shelves)
	}})
	g.ticks(300, func(int) {
		value.Version++
		value.Shelves[1+uint8(random.IntN(8))] = upTo(1 + random.IntN(6))
		delete(value.Shelves, 1+uint8(random.IntN(8)))
		history = append(history, maps.Clone(value.Shelves))
	})
	seen.shows(h, *value)
}

type Sound struct {
	Name string `rep:"token"`
}

func TestTokenIsShortOnceKnown(t *testing.T) {
	g := newGame(t)
	sounds, played := register[Sound](g, core.Settings{}), declare[Sound](g, node.Reliable)
	ada := g.join("ada", perfect)
	seen, heard := mirror[Sound](ada), listen[Sound](ada)
	sound := Sound{strings.Repeat("footstep/", 20)}

	var h core.Handle
	require.Greater(t, ada.cost(func() { sounds.spawn(sound) }), len(sound.Name))
	require.Less(t, ada.cost(func() { h = sounds.spawn(sound) }), 12)
	require.Less(t, ada.cost(func() { g.ok(played.Broadcast(sound)) }), 12)
	seen.shows(h, sound)
	require.Equal(t, []Sound{sound}, heard.got)
}

func TestTextsPastAFullTokenTableAreSentInFull(t *testing.T) {
	g := newGame(t)
	sounds := register[Sound](g, core.Settings{})
	sound := func(i int) Sound { return Sound{fmt.Sprintf("sound %030d", i)} }
	all := sounds.spawnMany(wire.MaxTokens+100, sound)
	ada := g.join("ada", lossy)
	seen := mirror[Sound](ada)
	g.settle()
	ada.sees(all...)
	for i, h := range all {
		require.Equal(t, sound(i), *seen.get(h))
	}
	ada.Link = perfect
	for range 2 {
		require.Greater(t, ada.cost(func() { sounds.spawn(sound(-1)) }), len(sound(-1).Name))
	}
}

func TestConditionsSayWhoGetsAField(t *testing.T) {
	type Guarded struct {
		Everyone int32
		Owner    int32 `rep:"owner"`
		Others   int32 `rep:"others"`
		Replay   int32 `rep:"replay"`
		Live     int32 `rep:"live"`
		Initial  int32 `rep:"initial"`
	}
	g := newGame(t)
	guarded := register[Guarded](g, core.Settings{})
	ada, bob, eve := g.join("ada", lossy), g.join("bob", lossy), g.join("eve", lossy)
	owner, other, recorder := mirror[Guarded](ada), mirror[Guarded](bob), mirror[Guarded](eve)
	h := guarded.spawn(Guarded{1, 1, 1, 1, 1, 1})
	g.ok(g.world.SetOwner(h, ada.seat), eve.seat.SetReplay(true))
	for n := int32(1); n <= 2; n++ {
		*guarded.Get(h) = Guarded{n, n, n, n, n, n}
		owner.shows(h, Guarded{n, n, 0, 0, n, 1})
		other.shows(h, Guarded{n, 0, n, 0, n, 1})
		recorder.shows(h, Guarded{n, 0, n, n, 0, 1})
	}
	require.Zero(t, bob.cost(func() { *guarded.Get(h) = Guarded{2, 3, 2, 3, 2, 3} }), "fields that bob is not sent")

	g.ok(g.world.SetOwner(h, bob.seat), eve.seat.SetReplay(false))
	owner.shows(h, Guarded{2, 0, 2, 0, 2, 1})
	other.shows(h, Guarded{2, 3, 0, 0, 2, 1})
	recorder.shows(h, Guarded{2, 0, 2, 0, 2, 1})
	mirror[Guarded](g.join("late", lossy)).shows(h, Guarded{2, 0, 2, 0, 2, 3})
}

func TestConditionCanBeSwitchedAtRunTime(t *testing.T) {
	type Hand struct {
		Cards []int32 `rep:"switch"`
	}
	g := newGame(t)
	hands := register[Hand](g, core.Settings{Dormant: true})
	ada, bob := g.join("ada", lossy), g.join("bob", lossy)
	owner, other := mirror[Hand](ada), mirror[Hand](bob)
	full := Hand{upTo(5)}
	h := hands.spawn(full)
	g.ok(g.world.SetOwner(h, ada.seat))
	owner.shows(h, Hand{})

	for _, c := range []struct {
		when         schema.Condition
		owner, other Hand
	}{{schema.Owner, full, Hand{}}, {schema.Everyone, full, full}, {schema.Others, Hand{}, full}, {schema.Nobody, Hand{}, Hand{}}} {
		g.ok(hands.SetCondition(h, "Cards", c.when))
		owner.shows(h, c.owner)
		other.shows(h, c.other)
	}
}

// Counted says how often it has been quantised.
type Counted struct{ value, calls uint64 }

func (c *Counted) Quantise() uint64 {
	c.calls++
	return c.value
}

func (c *Counted) Dequantise(q uint64) { c.value = q }

func TestChangeIsQuantisedOnceForAllConnections(t *testing.T) {
	type Gauge struct {
		Level Counted `rep:"bits=8"`
	}
	g := newGameWith(t, node.Config{Shards: 2})
	gauges := register[Gauge](g, core.Settings{Push: true})
	h := gauges.spawn(Gauge{})
	var seen []*replica[Gauge]
	for i := range 4 {
		seen = append(seen, mirror[Gauge](g.join(fmt.Sprint("player ", i), lossy)))
	}
	gauges.Edit(h).Level = Counted{value: 9}
	for _, s := range seen {
		s.shows(h, Gauge{Counted{value: 9}})
	}
	require.EqualValues(t, 1, gauges.Get(h).Level.calls)
}

func TestSteadyMotionCostsAboutAByteAnObject(t *testing.T) {
	const objects, ticks = 100, 100
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	all := pawns.spawnMany(objects, func(i int) Pawn { return Pawn{Pos: at(float32(i)), Health: 100} })
	ada := g.join("ada", perfect)
	seen := mirror[Pawn](ada)
	cost := ada.cost(func() {
		g.ticks(ticks, func(int) {
			for _, p := range pawns.All() {
				p.Pos.X, p.Pos.Y = p.Pos.X-0.5, p.Pos.Y+0.75
			}
		})
	})
	require.Less(t, float64(cost)/(objects*ticks), 1.5)
	for _, h := range all {
		require.Equal(t, pawns.Get(h), seen.get(h))
	}
}

func TestHugeObjectIsAppliedWholeWhileItKeepsChanging(t *testing.T) {
	const size = 40_000
	g := newGame(t)
	murals := register[Mural](g, core.Settings{})
	h := murals.spawn(Mural{0, noise(0, size)})
	whole := func(_ schema.Handle, m *Mural) {
		require.True(t, slices.Equal(noise(byte(m.Version), size), m.Pixels), "version %d is torn", m.Version)
	}
	seen := mirrorWith(g.join("ada", lossy), client.Hooks[Mural]{Spawn: whole, Change: func(h schema.Handle, now, old *Mural, _ client.Fields) {
		whole(h, now)
		require.Greater(t, now.Version, old.Version)
	}})
	g.ticks(150, func(i int) { *murals.Get(h) = Mural{int32(i), noise(byte(i), size)} })
	require.Greater(t, seen.changes[h.ID()], 1, "a newer version must not keep an older one from finishing")
	g.until("the last version arrives", func() bool { return seen.get(h).Version == 149 })
}

func TestHugeObjectDoesNotHoldUpOthers(t *testing.T) {
	g := newGame(t)
	murals, scores := register[Mural](g, core.Settings{}), register[Score](g, core.Settings{})
	small := scores.spawn(Score{})
	ada := g.join("ada", perfect)
	seen := mirror[Score](ada)
	ada.sees(small)

	huge := murals.spawn(Mural{Pixels: noise(1, 1<<20-100)})
	for points := int32(1); points <= 60; points++ {
		scores.Get(small).Points = points
		g.Step()
		require.Equal(t, points, seen.get(small).Points)
	}
	require.False(t, ada.has(huge))
	ada.Link = lossy
	g.until("the huge object arrives", func() bool { return ada.has(huge) })
}
