package node_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
	"github.com/repnode/repnode/shard"
)

var nan, inf = float32(math.NaN()), float32(math.Inf(1))

func requireLimit(t *testing.T, err error, name string) {
	t.Helper()
	require.ErrorIs(t, err, core.ErrLimit)
	require.ErrorContains(t, err, name)
}

func TestWrongConfigIsRefusedByName(t *testing.T) {
	keys := newKeys(t)
	for name, configs := range map[string][]node.Config{
		"TickRate":        {{TickRate: -1}, {TickRate: node.MostTickRate + 1}},
		"Shards":          {{Shards: -1}, {Shards: node.MostShards + 1}},
		"MaxObjects":      {{MaxObjects: -1}, {MaxObjects: node.MostObjects + 1}},
		"MaxConnections":  {{MaxConnections: -1}, {MaxConnections: node.MostConnections + 1}},
		"MaxObjectBytes":  {{MaxObjectBytes: 1}, {MaxObjectBytes: math.MaxInt}},
		"MaxMessageBytes": {{MaxMessageBytes: -1}, {MaxMessageBytes: rep.MaxLimitBytes + 1}},
		"MaxBacklog":      {{MaxBacklog: 1}, {MaxBacklog: math.MaxInt}},
		"ByteRate":        {{ByteRate: core.MinByteRate - 1}, {ByteRate: node.MostByteRate + 1}},
		"Timeout":         {{Timeout: 10}, {Timeout: time.Hour}},
		"Hysteresis":      {{Hysteresis: 1.5}, {Hysteresis: nan}},
		"node.key":        {{Addr: "127.0.0.1:0", Keys: &node.Keys{TokenKeys: keys.TokenKeys}}},
		"token.pub":       {{Addr: "127.0.0.1:0", Keys: &node.Keys{Node: keys.Node}}},
		"127.0.0.1":       {{Addr: "127.0.0.1"}, {Addr: "127.0.0.1:65536"}},
	} {
		for _, config := range configs {
			n, err := node.New(config)
			require.ErrorContains(t, err, name)
			require.Nil(t, n)
		}
	}
}

func TestWrongCallNamesItsCauseAndChangesNothing(t *testing.T) {
	type Late struct{}
	g := newGame(t)
	w, pawns, scores := g.world, register[Pawn](g, core.Settings{}), register[Score](g, core.Settings{})
	pawn, score := pawns.spawnStatic(7, Pawn{}), scores.spawn(Score{})
	child, squad := scores.spawnIn(pawn, Score{}), g.group(w.NewInclusionGroup("squad"))
	ada := g.join("ada", perfect)

	ada.unchanged(func() {
		for _, c := range []struct {
			err error
			why string
		}{
			{second(pawns.Spawn(nil)), "value is nil"},
			{pawns.Attach(pawn, nil), "value is nil"},
			{pawns.Attach(score, &Pawn{}), "is of class Score, not Pawn"},
			{second(pawns.SpawnStatic(0, &Pawn{})), "cannot be zero"},
			{second(pawns.SpawnStatic(7, &Pawn{})), "static id 7"},
			{second(scores.SpawnIn(child, &Score{})), "needs a live root"},
			{w.TearOff(child), "is a subobject"},
			{w.SetOwner(child, ada.seat), "is a subobject"},
			{w.Sleep(child), "is a subobject"},
			{squad.Add(child), "is a subobject"},
			{w.AddDependent(score, child, core.With), "is a subobject"},
			{w.AddDependent(score, pawn, 99), "not an order"},
			{w.SetRoute(pawn, 99), "not a route"},
			{w.SetRoute(score, core.Near), `"position"`},
			{w.SetCull(pawn, -1), "cull distance"},
			{w.SetCull(pawn, nan), "cull distance"},
			{w.SetPollRate(pawn, math.NaN()), "poll rate"},
			{pawns.SetCondition(pawn, "Ammo", schema.Everyone), `"Ammo" that is tagged "switch"`},
			{pawns.SetCondition(pawn, "Ammo", schema.Initial), "condition initial"},
			{second(w.NewExclusionGroup("squad")), `"squad" already`},
			{ada.seat.SetViews(core.View{At: at(far)}, core.View{At: at(nan)}), "view 1"},
			{ada.seat.SetViews(core.View{At: at(inf)}), "finite"},
			{ada.seat.SetViews(core.View{Range: -1}), "Range"},
			{ada.seat.SetViews(core.View{Cone: 1}), "Direction"},
			{ada.seat.Control(score), "no position"},
			{ada.seat.SetByteRate(1), "MinByteRate"},
			{g.SetTickRate(0), "TickRate"},
			{g.SetTickRate(node.MostTickRate + 1), "TickRate"},
			{second(core.Register[Late](w, core.Settings{})), "before the first tick"},
			{second(node.Declare[Late](g.Node, node.Reliable)), "before the first tick"},
			{node.Message[Late]{}.Broadcast(Late{}), "not declared"},
		} {
			require.ErrorContains(t, c.err, c.why)
		}
	})
}

func TestWrongMessageTypeIsRefusedAndLeavesNoTrace(t *testing.T) {
	g := newGame(t)
	notes := declare[Note](g, node.Reliable)
	require.ErrorContains(t, second(node.Declare[Note](g.Node, node.Bulk)), "declared already")
	require.ErrorContains(t, second(node.Declare[Score](g.Node, 9)), "not a delivery")
	require.ErrorContains(t, second(node.Declare[int](g.Node, node.Reliable)), "not a named struct")
	require.ErrorContains(t, second(node.Declare[Pawn](g.Node, node.Reliable)), "Pawn: field Pos")
	require.ErrorContains(t, node.Handle[Score](g.Node, node.Reliable, nil), "handler is nil")

	declare[Score](g, node.Reliable)
	heard := listen[Note](g.join("ada", lossy))
	g.ok(notes.Broadcast(Note{}))
	g.settle()
	require.Len(t, heard.got, 1)
}

func TestDependencyCycleIsRefused(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	a, b, c := pawns.spawn(Pawn{Pos: at(far)}), pawns.spawn(Pawn{Pos: at(far)}), pawns.spawn(Pawn{})
	g.ok(g.world.AddDependent(a, b, core.After), g.world.AddDependent(b, c, core.After), g.world.AddDependent(a, c, core.After))
	ada := g.join("ada", perfect)
	ada.unchanged(func() {
		for _, dependent := range []core.Handle{a, b, c} {
			require.ErrorIs(t, g.world.AddDependent(c, dependent, core.After), core.ErrCycle)
		}
	})
	ada.sees(c)
}

func TestMaxObjects(t *testing.T) {
	g := newGameWith(t, node.Config{MaxObjects: 3})
	scores := register[Score](g, core.Settings{})
	all := scores.spawnMany(3, func(int) Score { return Score{} })
	ada := g.join("ada", perfect)
	ada.unchanged(func() {
		requireLimit(t, second(scores.Spawn(&Score{})), "MaxObjects")
		requireLimit(t, second(scores.SpawnStatic(1, &Score{})), "MaxObjects")
		requireLimit(t, second(scores.SpawnIn(all[0], &Score{})), "MaxObjects")
	})
	g.ok(g.world.Destroy(all[0]))
	ada.sees(all[1], all[2], scores.spawn(Score{}))
}

func TestMaxObjectBytesAndMaxMessageBytes(t *testing.T) {
	g := newGameWith(t, node.Config{MaxObjectBytes: 2000, MaxMessageBytes: 100})
	murals, notes := register[Mural](g, core.Settings{}), declare[Note](g, node.Reliable)
	accepted, h := accept[Note](g, node.Reliable), murals.spawn(Mural{Version: 1})
	ada := g.join("ada", perfect)
	seen := mirror[Mural](ada)
	ada.unchanged(func() {
		requireLimit(t, second(murals.Spawn(&Mural{Pixels: noise(1, 2000)})), "MaxObjectBytes")
		requireLimit(t, murals.Attach(h, &Mural{Pixels: noise(1, 2000)}), "MaxObjectBytes")
		requireLimit(t, notes.Broadcast(Note{Data: noise(1, 2000)}), "MaxObjectBytes")
		requireLimit(t, send(ada, Note{Data: noise(1, 100)}), "MaxMessageBytes")
		*murals.Get(h) = Mural{2, noise(1, 2000)}
	})
	require.Empty(t, accepted.got)
	require.Len(t, g.faults, 1)
	require.ErrorContains(t, g.faults[0], "class Mural has grown past the limit MaxObjectBytes")

	murals.Get(h).Pixels = noise(1, 1900)
	seen.shows(h, Mural{2, noise(1, 1900)})
}

func TestASliceOfEmptyStructsCannotOverflowItsSize(t *testing.T) {
	type Void struct{ Items []struct{} }
	voids := register[Void](newGame(t), core.Settings{})
	requireLimit(t, second(voids.Spawn(&Void{make([]struct{}, math.MaxInt)})), "MaxObjectBytes")
}

func TestLimitsOnSubobjectsViewsAndGroups(t *testing.T) {
	g := newGame(t)
	scores := register[Score](g, core.Settings{})
	all := []core.Handle{scores.spawn(Score{})}
	for range wire.MaxSubobjects {
		all = append(all, scores.spawnIn(all[0], Score{}))
	}
	ada := g.join("ada", lossy)
	g.ok(ada.seat.SetViews(make([]core.View, core.MaxViews)...))
	requireLimit(t, second(scores.SpawnIn(all[0], &Score{})), "subobjects")
	requireLimit(t, ada.seat.SetViews(make([]core.View, core.MaxViews+1)...), "MaxViews")
	requireLimit(t, second(g.world.NewLevel(strings.Repeat("x", wire.MaxLevelName+1), nil)), "name")
	g.settle()
	ada.sees(all...)
}

func TestClientRefusesALevelNameThatIsTooLong(t *testing.T) {
	g := newGame(t)
	longest := strings.Repeat("x", wire.MaxLevelName)
	level := g.group(g.world.NewLevel(longest, nil))
	ada := g.join("ada", lossy)
	err := ada.SetLevelLoaded(longest+"y", true)
	g.settle()
	require.False(t, level.IsOpen(ada.seat), "another level was opened")
	require.ErrorIs(t, err, client.ErrLimit)
}

func TestClientsQueuesAreBounded(t *testing.T) {
	g := newGame(t)
	accept[Note](g, node.Reliable)
	accept[Score](g, node.Unreliable)
	ada := g.join("ada", perfect)
	fill := func(most int, send func() error) (err error) {
		for i := 0; i < most && err == nil; i++ {
			err = send()
		}
		return err
	}
	requireLimit(t, fill(200, func() error { return send(ada, Note{Data: make([]byte, 60_000)}) }), "reliable messages are waiting")
	requireLimit(t, fill(2000, func() error { return send(ada, Score{}) }), "unreliable messages are waiting")
	g.Step()
	g.ok(ada.Err())
}

func TestMoreMessagesThanAShardTakesCloseTheConnectionWithAReason(t *testing.T) {
	g := newGame(t)
	scores := declare[Score](g, node.Reliable)
	ada := g.join("ada", perfect)
	for range shard.OrderRoom + 1 {
		g.ok(scores.Send(ada.seat, Score{}))
	}
	require.NotEmpty(t, ada.ends(client.Overloaded))
}

// Probe has a field for each way in which a value can be wrong.
type Probe struct {
	Pos    schema.Vec3 `rep:"position,step=1"`
	Exact  float64
	Yaw    float32 `rep:"angle,degrees,bits=2"`
	Turn   schema.Quat
	Fuel   float32 `rep:"step=1,min=0,max=100"`
	Level  int     `rep:"min=1,max=9"`
	Trail  []float32
	Target schema.Handle
}

func TestBadValueIsHeldOrClampedAndReported(t *testing.T) {
	good := func() Probe { return Probe{at(1), 2, 90, schema.Quat{W: 1}, 50, 5, []float32{3}, schema.Handle{}} }
	held := func(*Probe) {}
	for i, c := range []struct {
		field      string
		problem    rep.Problem
		spoil, got func(*Probe)
	}{
		{"Pos", rep.NotFinite, func(p *Probe) { p.Pos = schema.Vec3{X: 9, Y: nan} }, held},
		{"Exact", rep.NotFinite, func(p *Probe) { p.Exact = math.Inf(-1) }, held},
		{"Yaw", rep.NotFinite, func(p *Probe) { p.Yaw = inf }, held},
		{"Turn", rep.NotFinite, func(p *Probe) { p.Turn.X = nan }, held},
		{"Trail", rep.NotFinite, func(p *Probe) { p.Trail[0] = nan }, held},
		{"Target", rep.ForeignHandle, func(p *Probe) { p.Target = rep.NewSpace().Resolve(1) }, held},
		{"Pos", rep.OutOfRange, func(p *Probe) { p.Pos.X = -1e30 }, func(p *Probe) { p.Pos.X = -math.MaxInt32 }},
		{"Fuel", rep.OutOfRange, func(p *Probe) { p.Fuel = 101 }, func(p *Probe) { p.Fuel = 100 }},
		{"Level", rep.OutOfRange, func(p *Probe) { p.Level = -3 }, func(p *Probe) { p.Level = 1 }},
	} {
		t.Run(fmt.Sprint(i, c.field), func(t *testing.T) {
			g := newGame(t)
			probes := register[Probe](g, core.Settings{Route: core.Always})
			h := probes.spawn(good())
			seen := mirror[Probe](g.join("ada", lossy))
			want := good()
			c.spoil(probes.Get(h))
			c.got(&want)
			seen.shows(h, want)
			require.Equal(t, []error{&core.Fault{Class: "Probe", Field: c.field, Problem: string(c.problem)}}, g.faults)
			require.Greater(t, g.Stats().Faults, uint64(1), "each poll counts, though one is reported")

			*probes.Get(h) = good()
			seen.shows(h, good())
		})
	}
}

func TestObjectSpawnedWithNaNDoesNotInheritItsSlotsLastValue(t *testing.T) {
	g := newGame(t)
	pawns := register[Pawn](g, core.Settings{})
	pawns.spawn(Pawn{})
	old := pawns.spawn(Pawn{Pos: at(9)})
	seen := mirror[Pawn](g.join("ada", lossy))
	g.ok(g.world.Destroy(old))
	g.settle()
	seen.shows(pawns.spawn(Pawn{Pos: at(nan), Health: 1}), Pawn{Health: 1})
}

func TestMessageWithABadValueIsRefusedAtTheCall(t *testing.T) {
	type Shot struct {
		Aim   schema.Vec3
		Power uint8 `rep:"max=3"`
	}
	g := newGame(t)
	shots, accepted := declare[Shot](g, node.Reliable), accept[Shot](g, node.Reliable)
	ada := g.join("ada", perfect)
	ada.unchanged(func() {
		for why, shot := range map[string]Shot{"Aim is NaN": {Aim: at(nan)}, "Power is out of range": {Power: 4}} {
			require.ErrorContains(t, shots.Broadcast(shot), "Shot was not sent: its field "+why)
			require.ErrorContains(t, send(ada, shot), "Shot was not sent: its field "+why)
		}
	})
	require.Empty(t, accepted.got)
}
