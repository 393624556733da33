package bridge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/schema"
)

func unit(id int, name string, x float32, more string) string {
	return fmt.Sprintf(`spawn { class_name: "Unit" objects: %d columns { field: "Name" strings: %q }
		columns { field: "Pos" floats: [%v, 0, 0] } %s }`, id, name, x, more)
}

func health(id, value int) string {
	return fmt.Sprintf(`update { objects: %d columns { field: "Health" uints: %d } }`, id, value)
}

// pair is a match in which ada controls unit 1, "a", and bob unit 2, "b", close by.
func pair(t testing.TB, config Config) (r *rig, ada, bob *player) {
	r = newRig(t, config, helloText)
	ada, bob = r.join("ada"), r.join("bob")
	r.settle(unit(1, "a", 0, ""), unit(2, "b", 5, ""), `set_player { player: 1 control: 1 }`, `set_player { player: 2 control: 2 }`)
	return r, ada, bob
}

type nibble uint8

func (n *nibble) Quantise() uint64    { return uint64(*n) }
func (n *nibble) Dequantise(q uint64) { *n = nibble(q) }

type Slot struct {
	Count int8
	Tags  []string
}

type Everything struct {
	B        bool
	I8       int8
	I16      int16
	I64      int64
	U32      uint32
	U64      uint64
	Yaw      float32
	V        schema.Vec2
	Q        schema.Quat
	D        float64
	DV       struct{ X, Y, Z float64 }
	Token    string
	Blob     []byte
	Own      nibble `rep:"bits=4"`
	Gun      struct{ Ammo [2]uint16 }
	Slots    []Slot
	Scores   map[string]int32
	ByNumber map[uint8]Slot
}

const everythingFields = `fields: [
	{name: "B" type: TYPE_BOOL}, {name: "I8" type: TYPE_INT8}, {name: "I16" type: TYPE_INT16}, {name: "I64" type: TYPE_INT64},
	{name: "U32" type: TYPE_UINT32}, {name: "U64" type: TYPE_UINT64}, {name: "Yaw" type: TYPE_FLOAT options: "angle,degrees,bits=2"},
	{name: "V" type: TYPE_VEC2}, {name: "Q" type: TYPE_QUAT}, {name: "D" type: TYPE_DOUBLE}, {name: "DV" type: TYPE_DOUBLE_VEC3},
	{name: "Token" type: TYPE_STRING options: "token"}, {name: "Blob" type: TYPE_BYTES}, {name: "Own" type: TYPE_CUSTOM options: "bits=4"},
	{name: "Gun" type: TYPE_STRUCT fields {name: "Ammo" type: TYPE_UINT16 array: 2}},
	{name: "Slots" type: TYPE_STRUCT list: true fields: [{name: "Count" type: TYPE_INT8}, {name: "Tags" type: TYPE_STRING list: true}]},
	{name: "Scores" type: TYPE_INT32 map_key: TYPE_STRING},
	{name: "ByNumber" type: TYPE_STRUCT map_key: TYPE_UINT8 fields: [{name: "Count" type: TYPE_INT8}, {name: "Tags" type: TYPE_STRING list: true}]}]`

const everythingColumns = `columns: [
	{field: "B" bools: true}, {field: "I8" ints: -8}, {field: "I16" ints: -1600}, {field: "I64" longs: -9000000000},
	{field: "U32" uints: 4000000000}, {field: "U64" ulongs: 18000000000000000000}, {field: "Yaw" floats: 90},
	{field: "V" floats: [1, 2]}, {field: "Q" floats: [0, 0, 0, 1]}, {field: "D" doubles: 0.1}, {field: "DV" doubles: [0.1, 0.2, 0.3]},
	{field: "Token" strings: "née"}, {field: "Blob" blobs: "\377\000"}, {field: "Own" ulongs: 11},
	{field: "Gun.Ammo[0]" uints: 7}, {field: "Gun.Ammo[1]" uints: 9},
	{field: "Slots" lengths: 2 elements: [{field: "Count" ints: [1, 2]}, {field: "Tags" lengths: [0, 2] elements {strings: ["x", "y"]}}]},
	{field: "Scores" lengths: 1 elements: [{field: "Key" strings: "ada"}, {field: "Value" ints: -3}]},
	{field: "ByNumber" lengths: 1 elements: [{field: "Key" uints: 4}, {field: "Value.Count" ints: 5}, {field: "Value.Tags" lengths: 1 elements {strings: "z"}}]}]`

func TestEveryTypeCrossesBothWays(t *testing.T) {
	want := Everything{
		B: true, I8: -8, I16: -1600, I64: -9e9, U32: 4e9, U64: 18e18, Yaw: 90, V: schema.Vec2{X: 1, Y: 2}, Q: schema.Quat{W: 1}, D: 0.1,
		DV: struct{ X, Y, Z float64 }{0.1, 0.2, 0.3}, Token: "née", Blob: []byte{255, 0}, Own: 11, Gun: struct{ Ammo [2]uint16 }{[2]uint16{7, 9}},
		Slots: []Slot{{1, nil}, {2, []string{"x", "y"}}}, Scores: map[string]int32{"ada": -3}, ByNumber: map[uint8]Slot{4: {5, []string{"z"}}},
	}
	r := newRig(t, Config{}, helloText+`classes { name: "Everything" `+everythingFields+`}
		messages { name: "Everything" from_clients: true `+everythingFields+`}`)
	ada := r.join("ada")
	all, err := client.Mirror(ada.Client.Client, client.Hooks[Everything]{})
	require.NoError(t, err)
	r.settle(`spawn { class_name: "Everything" objects: 1 `+everythingColumns+`}`, `spawn { class_name: "Everything" objects: 2 }`)
	r.settle(`update { objects: 2 ` + everythingColumns + `}`)
	require.Equal(t, 2, all.Len())
	for _, got := range all.All() {
		assert.Equal(t, want, *got)
	}
	for range 2 { // the second in the memory of the first
		require.NoError(t, client.Send(ada.Client.Client, want))
		r.settle()
		requireProto(t, `player: 1 message { type: "Everything" `+everythingColumns+`}`, r.next())
	}
}

func TestObjectsEndInEachWay(t *testing.T) {
	r, ada, _ := pair(t, Config{})
	for how, want := range map[string]client.Departure{
		"DESTROY": client.Destroyed, "FLUSH_AND_DESTROY": client.Destroyed, "TEAR_OFF": client.TornOff, "STOP": client.OutOfScope,
	} {
		r.settle(unit(3, "c", 1, ""))
		_, c := ada.unit("c")
		ada.gone = nil
		r.settle(health(3, 42), `end { objects: 3 how: ENDING_`+how+`}`)
		assert.Equal(t, []client.Departure{want}, ada.gone, how)
		assert.Equal(t, how == "FLUSH_AND_DESTROY" || how == "TEAR_OFF", c.Health == 42, how)
	}
}

func TestStaticObjectsSubobjectsAndPooling(t *testing.T) {
	r, ada, _ := pair(t, Config{})
	r.settle(unit(3, "door", 1, "static_ids: 77"), `spawn { class_name: "Note" objects: [4, 5] roots: [3, 3] columns { field: "Value" ints: [4, 5] } }`)
	door, state := ada.unit("door")
	found, _ := ada.Static(77)
	assert.Equal(t, door, found)
	assert.Equal(t, 2, ada.notes.Len())

	r.settle(health(3, 9), `detach: 3`)
	assert.EqualValues(t, 9, state.Health)
	r.settle(`attach { object: 3 columns { field: "Name" strings: "gate" } }`)
	assert.Equal(t, Unit{Name: "gate"}, *ada.units.Get(door))

	r.settle(`end { objects: 3 }`, `spawn { class_name: "Note" objects: 4 }`) // the subobject's id is free at once
	_, gone := ada.Static(77)
	assert.True(t, gone)
	assert.Equal(t, 1, ada.notes.Len())
}

func TestReferencesAndConditions(t *testing.T) {
	r, ada, bob := pair(t, Config{})
	r.settle(unit(3, "c", 1, ""), `update { objects: [1, 2] columns: [{field: "Target" uints: [3, 0]}, {field: "Ammo" ints: [30, 31]}, {field: "Mark" bools: [true, true]}] }`,
		`set_condition { object: 1 field: "Mark" condition: CONDITION_OTHERS }`)
	c, _ := ada.unit("c")
	_, own := ada.unit("a")
	_, other := bob.unit("a")
	assert.Equal(t, Unit{Name: "a", Target: c, Ammo: 30}, *own)
	assert.True(t, other.Mark)
	assert.Zero(t, other.Ammo)
	r.settle(`set_object { objects: 1 owner: 2 }`)
	assert.EqualValues(t, 30, other.Ammo)
}

func TestScope(t *testing.T) {
	r, ada, _ := pair(t, Config{})
	r.settle(`end { objects: 2 }`, unit(3, "near", 10, ""), unit(4, "far", 300, ""))
	for _, step := range []struct {
		changes []string
		sees    string
	}{
		{nil, "near"},
		{[]string{`set_object { objects: 4 cull: 400 }`}, "near far"},
		{[]string{`set_object { objects: 4 cull: 100 }`, `set_object { objects: 3 route: ROUTE_NEVER }`}, ""},
		{[]string{`set_object { objects: [3, 4] route: ROUTE_ALWAYS }`}, "near far"},
		{[]string{`set_object { objects: [3, 4] route: ROUTE_NEAR }`, `set_object { objects: 3 owner_only: true }`}, ""},
		{[]string{`set_object { objects: 3 owner: 1 }`}, "near"},
		{[]string{`set_object { objects: 3 owner_only: false restrict_to { players: 2 } }`}, ""},
		{[]string{`set_object { objects: 3 unrestrict: true }`, `set_dependent { parent: 3 dependent: 4 order: ORDER_WITH }`}, "near far"},
		{[]string{`set_dependent { parent: 3 dependent: 4 remove: true }`}, "near"},
		{[]string{`set_player { player: 1 views { views { follow: 1 range: 4 } } }`}, "near far"},
		{[]string{`set_player { player: 1 views { views { at { x: -95 } direction { x: 1 } cone: 1 } views { at { x: 290 } } } }`}, "far"},
		{[]string{`set_player { player: 1 control: 1 }`, `new_group { name: "team" }`, `set_group { name: "team" add: 3 }`}, ""},
		{[]string{`set_group { name: "team" open: 1 }`}, "near"},
		{[]string{`new_group { name: "squad" kind: GROUP_KIND_INCLUSION }`, `set_group { name: "squad" add: 4 open: 1 }`, `set_group { name: "team" close: 1 }`}, "far"},
		{[]string{`set_group { name: "squad" remove: 4 }`, `delete_group: "team"`}, "near"},
	} {
		r.settle(step.changes...)
		assert.ElementsMatch(t, strings.Fields("a "+step.sees), ada.sees(), "after %v", step.changes)
	}
}

func TestLevels(t *testing.T) {
	r, ada, bob := pair(t, Config{})
	r.settle(unit(3, "cave", 1, ""), unit(4, "vault", 1, ""),
		`new_group { name: "cave" kind: GROUP_KIND_LEVEL }`, `set_group { name: "cave" add: 3 }`,
		`new_group { name: "vault" kind: GROUP_KIND_GUARDED_LEVEL }`, `set_group { name: "vault" add: 4 open: 2 }`)
	for _, level := range []string{"cave", "vault"} {
		require.NoError(t, ada.SetLevelLoaded(level, true))
		r.settle()
		requireProto(t, `player: 1 level_loaded: "`+level+`"`, r.next())
	}
	assert.ElementsMatch(t, []string{"a", "b", "cave"}, ada.sees(), "the game has not agreed")
	assert.ElementsMatch(t, []string{"a", "b"}, bob.sees(), "the client has not loaded it")
	r.settle(`set_group { name: "vault" open: 1 }`)
	assert.Contains(t, ada.sees(), "vault")
	require.NoError(t, ada.SetLevelLoaded("vault", false))
	r.settle()
	assert.NotContains(t, ada.sees(), "vault")
}

func TestPollingDormancyAndPausing(t *testing.T) {
	r, ada, bob := pair(t, Config{})
	_, seen := ada.unit("a")
	r.settle(`set_object { objects: 1 dormant: true }`)
	r.settle(health(1, 1))
	assert.EqualValues(t, 1, seen.Health, "a write always gets out")

	r.settle(`set_object { objects: 1 dormant: false poll_rate: 0.01 }`)
	r.settle(health(1, 2))
	assert.EqualValues(t, 1, seen.Health)
	r.settle(`set_object { objects: 1 force: true }`, `set_player { player: 2 paused: true byte_rate: 5000 }`, `tick_rate: 60`)
	_, held := bob.unit("a")
	assert.EqualValues(t, 2, seen.Health)
	assert.EqualValues(t, 1, held.Health)
	assert.Equal(t, 60, ada.TickRate())
}

func TestPriority(t *testing.T) {
	priority, err := priorityOf(parsed[pb.Priority](t, `near: 4 far: 2 owner_boost: 10 outside_cone { near: 1 far: 1 }`))
	require.NoError(t, err)
	assert.EqualValues(t, 3, priority(core.Sight{Distance: 0.5, InCone: true}))
	assert.EqualValues(t, 11, priority(core.Sight{Distance: 0.5, Owned: true}))

	r := newRig(t, Config{}, strings.Replace(helloText, "push: true", "priority { near: 0.25 far: 0.25 }", 1))
	ada := r.join("ada")
	r.settle(`spawn { class_name: "Note" objects: 1 }`)
	before := ada.Stats().Updates
	for i := range 40 {
		r.tick(fmt.Sprintf(`update { objects: 1 columns { field: "Value" ints: %d } }`, i+1))
	}
	assert.InDelta(t, 10, ada.Stats().Updates-before, 1)
}

func TestAnOwnerBoostAloneStarvesNobody(t *testing.T) {
	r := newRig(t, Config{}, strings.Replace(helloText, "cull: 100", "priority { owner_boost: 3 } route: ROUTE_ALWAYS", 1))
	ada := r.join("ada")
	r.settle(unit(1, "a", 0, ""))
	r.settle(health(1, 7))
	_, a := ada.unit("a")
	assert.EqualValues(t, 7, a.Health)
}

func TestMessages(t *testing.T) {
	r, ada, bob := pair(t, Config{})
	say := func(text, more string) string {
		return fmt.Sprintf(`{ type: "Say" columns { field: "Text" strings: %q } %s }`, text, more)
	}
	r.settle(unit(3, "c", 1, ""), `set_object { objects: 3 restrict_to { players: 1 } }`,
		"send"+say("all", ""), "send"+say("bob", "player: 2"), "send"+say("seers", `object: 3 columns { field: "About" uints: 3 }`))
	c, _ := ada.unit("c")
	assert.Equal(t, []Say{{Text: "all"}, {"seers", c}}, ada.heard)
	assert.Equal(t, []Say{{Text: "all"}, {Text: "bob"}}, bob.heard)

	require.NotNil(t, r.ask("send_now"+say("now", "player: 2")).GetDone())
	r.Stall()
	assert.Equal(t, Say{Text: "now"}, bob.heard[len(bob.heard)-1], "with no tick")

	a, _ := ada.unit("a")
	require.NoError(t, client.SendOn(ada.Client.Client, a, Say{"a\xffb", c}))
	r.settle()
	requireProto(t, `player: 1 message { type: "Say" object: 1 columns: [{field: "Text" strings: "a\uFFFDb"}, {field: "About" uints: 3}] }`, r.next())
}

func TestInputsPredictionAndRewind(t *testing.T) {
	r, ada, _ := pair(t, Config{})
	_, err := client.SendInputs(ada.Client.Client, func() Stick { return Stick{0.3} })
	require.NoError(t, err)
	move := func(x uint64) string {
		return fmt.Sprintf(`update { objects: 2 columns { field: "Pos" floats: [%d, 0, 0] } }`, x)
	}
	for range 60 {
		r.tick(move(r.last.Tick + 1))
	}
	in := r.last.Inputs
	require.Equal(t, []uint32{1}, in.Players)
	assert.Equal(t, []uint32{0}, in.Missing)
	requireProto(t, `field: "Push" floats: 0.25`, in.Columns[0])

	assert.Less(t, in.Seen[0], float64(r.last.Tick))
	past := r.ask(fmt.Sprintf(`rewind { moment: %v objects: 2 }`, in.Seen[0])).GetRewound()
	assert.InDelta(t, in.Seen[0], past.Columns[0].Floats[0], 0.01, "it was at x = tick")

	r.tick(`spawn { class_name: "Hero" objects: 9 columns { field: "Pos" floats: [0.4, 0] } }`)
	r.tick(`update { objects: 9 columns { field: "Pos" floats: [1.3, 2.1] } }`)
	requireProto(t, `objects: 9 columns { field: "Pos" floats: [0.5, 0] }`, r.last.Quantised[0])
	r.tick()
	requireProto(t, `objects: 9 columns { field: "Pos" floats: [1.5, 2] }`, r.last.Quantised[0])
	r.tick(`update { objects: 9 columns { field: "Pos" floats: [3, 3] } }`, `end { objects: 9 }`, `spawn { class_name: "Note" objects: 9 }`)
	r.tick()
	assert.Empty(t, r.last.Quantised, "9 is another object by now")
}

func TestBadValuesAreHeldOrClampedAsInAnEmbeddedGame(t *testing.T) {
	r, ada, _ := pair(t, Config{})
	_, b := ada.unit("b")
	r.settle(`update { objects: 2 columns { field: "Pos" floats: [nan, 0, 0] } }`)
	requireProto(t, `fault { class_name: "Unit" field: "Pos" text: "Unit.Pos is NaN or infinite" }`, r.next())
	r.settle(health(2, 200))
	assert.Equal(t, "Health", r.next().GetFault().GetField())
	assert.Equal(t, Unit{Name: "b", Pos: schema.Vec3{X: 5}, Health: 100}, *b)
}

func TestKickResumeAndFailedSpawns(t *testing.T) {
	r, ada, bob := pair(t, Config{Node: node.Config{Timeout: time.Second, ResumeTime: time.Minute}})
	r.settle(`kick { player: 2 reason: "cheating" }`)
	assert.EqualError(t, bob.Err(), "kicked: cheating")
	requireProto(t, `player: 2 left { cause: CAUSE_KICKED text: "kicked: cheating" }`, r.next())
	r.settle(`kick { player: 2 }`, `set_player { player: 2 control: 1 }`, `send { type: "Say" player: 2 }`, `set_object { objects: 2 owner: 2 }`)
	assert.Empty(t, ada.heard, "naming one who has left does nothing")

	await := func() *pb.Event {
		for i := 0; len(r.events) == 0 && i < 300; i++ {
			r.tick()
		}
		return r.next()
	}
	ada.Deaf, ada.Mute = true, true
	requireProto(t, `player: 1 dropped {}`, await())
	ada.Deaf, ada.Mute = false, false
	requireProto(t, `player: 1 rejoined { name: "ada" claims_json: "{}" }`, await())

	type Hero struct{}
	_, err := client.Mirror(ada.Client.Client, client.Hooks[Hero]{
		Create: func(schema.Handle, *Hero) (*Hero, error) { return nil, errors.New("no mesh") },
	})
	require.NoError(t, err)
	r.tick(`spawn { class_name: "Hero" objects: 9 }`)
	requireProto(t, `player: 1 spawn_failed { object: 9 text: "no mesh" }`, await())
}

func TestRecording(t *testing.T) {
	dir := t.TempDir()
	r, _, _ := pair(t, Config{Recordings: dir})
	require.NotNil(t, r.ask(`record { file: "final.rec" }`).GetDone())
	assert.Contains(t, r.ask(`record { file: "final.rec" }`).GetRefusal().GetText(), "exists")
	assert.Contains(t, r.ask(`record { file: "../final.rec" }`).GetRefusal().GetText(), "not the plain name of a file")
	r.settle(unit(3, "filmed", 1, ""))
	require.NotNil(t, r.ask(`record {}`).GetDone())
	r.settle(unit(4, "missed", 1, ""))

	file, err := replay.Open(filepath.Join(dir, "final.rec"))
	require.NoError(t, err)
	defer file.Close()
	var events strings.Builder
	require.NoError(t, file.WriteJSON(&events))
	assert.Contains(t, events.String(), "filmed")
	assert.NotContains(t, events.String(), "missed")
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestATickOfUpdatesAllocatesNothing(t *testing.T) {
	r := newRig(t, Config{}, helloText)
	r.settle(unit(1, "a", 0, ""), unit(300, "b", 0, ""))
	commit := parsed[pb.FromGame](t, `commit { changes { update { objects: [1, 300]
		columns: [{field: "Pos" floats: [1, 2, 3, 4, 5, 6]}, {field: "Health" uints: [1, 2]}, {field: "Ammo" ints: [-1, 900]}] } } }`)
	const ticks = 50 // whose answers the socket has room for
	for i := range uint64(ticks + 1) {
		commit.GetCommit().Tick = r.last.Tick + 1 + i
		r.say("begin {}")
		r.write(commit)
	}
	var err error
	assert.Zero(t, testing.AllocsPerRun(ticks, func() { err = errors.Join(err, r.bridge.Next(), r.bridge.Next()) }))
	require.NoError(t, err)
	assert.Equal(t, commit.GetCommit().Tick+1, r.World().Tick())
}
