package bridge

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

// goName matches what only a game in Go would know: MaxObjects, schema.Handle, a struct tag.
const goName = `\b[A-Z][a-z]+[A-Z][a-z]|\b(schema|bridge|core|rep)[.:]["A-Z]|\btag|slice`

func TestARefusalNamesTheObjectAndTheField(t *testing.T) {
	r, ada, _ := pair(t, Config{Node: node.Config{MaxObjects: 6, MaxObjectBytes: 2000}})
	r.settle(`spawn { class_name: "Note" objects: 30 }`, `spawn { class_name: "Note" objects: 31 roots: 30 }`, `set_dependent { parent: 1 dependent: 30 }`)
	r.begin()
	update := func(column string) string { return `update { objects: [1, 2] columns { field: ` + column + ` } }` }
	large := `"` + strings.Repeat("x", 2001) + `"`
	for _, c := range []struct {
		change string
		object uint32
		field  string
		text   string
	}{
		{update(`"Mana" uints: [1, 2]`), 1, "Mana", `change 2 (update), object 1, field "Mana": Unit has no such field, only "Pos", "Health",`},
		{update(`"Pos" floats: [1, 2, 3, 4]`), 2, "Pos", "the column has 4 floats, and needs 6: 3 for each of 2 rows"},
		{update(`"Health" ints: [1, 2]`), 1, "Health", "its values go in the column's uints"},
		{update(`"Health" uints: [1, 256]`), 2, "Health", "256 is not a value of type uint8"},
		{update(`"Health" uints: [1, 2] } columns { field: "Health" uints: [1, 2]`), 1, "Health", "two columns"},
		{update(`"Target" uints: [0, 99]`), 2, "Target", "it names object 99, which is not in the world"},
		{update(`"Name" strings: ["", ` + large + `]`), 2, "Name", "larger than limits.object_bytes (2000)"},
		{update(`"Items" lengths: [1, 1] elements { uints: [1, 70000] }`), 2, "Items", "70000 is not a value of type uint16"},
		{update(`"Items" lengths: [4000000000, 4000000000]`), 1, "Items", "elements need a column for every field"},
		{update(`"Items" lengths: [0, 2001] elements { uints: [` + strings.Repeat("1,", 2000) + `1] }`), 2, "Items", "2001 elements are larger than limits.object_bytes (2000)"},
		{`update { objects: [1, 99] }`, 99, "", "it is not in the world"},
		{`update { objects: [1, 30] }`, 30, "", "it is of class Note, and those before it are of Unit"},
		{`spawn { class_name: "Ghost" objects: 5 }`, 5, "", `no class is named "Ghost"; the Hello has "Hero", "Note", "Unit"`},
		{`send { type: "Stick" }`, 0, "", `without from_clients, the Hello has "Ping", "Say"`},
		{update(`"Items" uints: [1, 2]`), 1, "Items", "each row's length goes in the column's lengths, and the values in its elements"},
		{update(`"Items" lengths: [1, 1] elements { field: "Items" uints: [1, 2] }`), 1, "Items.Items", "their column takes no name"},
		{`new_group { name: ` + large + ` }`, 0, "", "a group's name can have"},
		{`spawn { class_name: "Note" objects: 2 }`, 2, "", "it is in the world already"},
		{`spawn { class_name: "Note" objects: [5, 6, 7] }`, 7, "", "limits.objects (6)"},
		{`spawn { class_name: "Note" objects: 5 roots: 31 }`, 5, "", "object 31 is a subobject; use its root, object 30"},
		{`spawn { class_name: "Unit" objects: 5 columns { field: "Name" strings: ` + large + ` } }`, 5, "Name", "limits.object_bytes"},
		{`end { objects: [30, 31] }`, 31, "", "has ended"},
		{`set_dependent { parent: 30 dependent: 1 }`, 1, "", "object 1 would depend on itself through object 30"},
		{`set_object { objects: 30 route: ROUTE_NEAR }`, 30, "", `ROUTE_NEAR needs a field with the option "position"`},
		{`set_object { objects: 1 owner: 9 }`, 1, "", "player 9 has never joined"},
		{`set_condition { object: 1 field: "Name" }`, 1, "Name", `with the option "switch"`},
		{`set_group { name: "none" add: 1 }`, 1, "", `no group is named "none"`},
		{`set_player { player: 1 control: 30 }`, 30, "", "has no position to follow"},
		{`send { type: "Ping" object: 1 columns { field: "Power" floats: 10 } }`, 1, "Power", "is out of range"},
		{`send { type: "Ping" columns { field: "Load" blobs: "` + large[600:] + ` } }`, 0, "Load", "one packet holds"},
		{`tick_rate: 241`, 0, "", "tick_rate is 241, and must be from 1 to 240"},
		{`set_object { objects: 31 cull: 5 }`, 31, "", "object 31: object 31 is a subobject"},
		{`end { objects: 31 how: ENDING_TEAR_OFF }`, 31, "", "object 31: object 31 is a subobject"},
		{`set_player { player: 1 byte_rate: 1 }`, 0, "", "a byte rate of 1 is below 4096"},
		{`set_player { player: 1 views {` + strings.Repeat("views {} ", 17) + `} }`, 0, "", "a player can have 16 views"},
		{`set_player { player: 1 views { views { at { x: nan } } } }`, 0, "", "its at {NaN 0 0} and direction {0 0 0} must be finite"},
		{`set_player { player: 1 views { views { range: -1 } } }`, 0, "", "its range -1"},
		{`set_player { player: 1 views { views { cone: 1 } } }`, 0, "", "its cone 1 must be above 0 and at most 2π, and goes with a direction"},
		{`send { type: "Say" columns { field: "Text" strings: ` + large + ` } }`, 0, "Text", "message Say is larger than limits.object_bytes (2000)"},
		{``, 0, "", "change 2: the change is empty"},
	} {
		got := r.offer(r.changes(health(1, 50), `send { type: "Say" }`, c.change)...)
		assert.Contains(t, got.GetText(), c.text)
		assert.NotRegexp(t, goName, got.GetText())
		assert.Equal(t, []any{uint32(2), c.object, c.field, r.last.Tick}, []any{got.GetChange(), got.GetObject(), got.GetField(), got.GetTick()}, c.text)
	}
	r.settle()
	_, a := ada.unit("a")
	assert.Equal(t, Unit{Name: "a"}, *a)
	assert.Empty(t, ada.heard)
	assert.Equal(t, 4, r.World().Len())
}

func TestMessagesOutOfOrder(t *testing.T) {
	r := newRig(t, Config{}, helloText)
	for text, want := range map[string]string{
		`commit { tick: 2 }`:             "out of order: the commit is of tick 2, and the next tick is 1",
		`hello { version: 1 }`:           "out of order: the game has said Hello already",
		`verdict { number: 1 }`:          "out of order: Admission 1 does not await a Verdict",
		`rewind { objects: 4 }`:          "object 4: it is not in the world",
		`record { file: "a" }`:           "the node has no directory for recordings",
		`invite {who{claims_json: "["}}`: "claims_json must be a JSON object",
		``:                               "the message has no body",
	} {
		assert.Contains(t, r.ask(text).GetRefusal().GetText(), want)
	}
	// A commit that was sent behind a refused one does not build on it.
	r.say(`commit { tick: 1 changes { detach: 1 } }`)
	r.say(`commit { tick: 2 }`)
	assert.NotNil(t, r.answer().GetEvents(), "a commit with no Begin counts as both")
	assert.EqualValues(t, 1, r.read().GetRefusal().GetObject())
	assert.Contains(t, r.answer().GetRefusal().GetText(), "out of order")
	assert.EqualValues(t, 1, r.World().Tick())
}

func TestTheLinkOutlivesMalformedAndOversizedMessages(t *testing.T) {
	r := newRig(t, Config{MaxBytes: 4096}, helloText)
	r.tick(unit(7, "a", 0, ""))
	name, err := proto.Marshal(parsed[pb.FromGame](t, `commit { tick: 2 changes { update { objects: 7 columns { field: "Name" strings: "????" } } } }`))
	require.NoError(t, err)
	for data, want := range map[string]string{
		"\xff\xff":                  "the FromGame is cut short, or is not Protocol Buffers",
		"\x98\x06\x01":              "this node's FromGame has no field with the number 99",
		"\x20\x01":                  "FromGame.commit has the wrong wire type",
		strings.Repeat("\x00", 5e3): "a message of 5000 bytes is over the limit of 4096, which is bridge.max_bytes",
		string(bytes.Replace(name, []byte("????"), []byte("\xff\xff\xff\xff"), 1)): `change 0 (update), object 7, field "Name": the Column is malformed`,
	} {
		r.writeBytes([]byte(data))
		assert.Contains(t, r.answer().GetRefusal().GetText(), want)
		r.tick()
	}
	_, err = r.Write(protowire.AppendVarint(nil, 1<<20))
	require.NoError(t, err)
	assert.Contains(t, r.answer().GetRefusal().GetText(), "over the limit", "on its length alone")
}

func TestAMessageOfCountlessEmptyOnesIsRefusedUnbuilt(t *testing.T) {
	commit := bytes.Repeat([]byte{3<<3 | 2, 0}, maxParts) // columns of a Spawn
	for _, number := range []protowire.Number{2, 2, 4} {
		commit = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), commit)
	}
	var err error
	assert.Less(t, testing.AllocsPerRun(1, func() { _, err = new(decoder).decode(commit) }), 100.0)
	assert.ErrorContains(t, err, "too many others inside it")
}

func TestACommitThatWouldOverrunAShardIsRefused(t *testing.T) {
	r, ada, _ := pair(t, Config{})
	r.begin()
	// The bridge is called, since these are more than the socket holds.
	commit := func(change string, times int) error {
		return r.bridge.commit(&pb.Commit{Tick: r.last.Tick, Changes: slices.Repeat(r.changes(change), times)})
	}
	assert.ErrorContains(t, commit(`send { type: "Say" player: 1 }`, 70_000), "a commit can send 32768 messages")
	assert.NoError(t, commit(`tick_rate: 40`, 70_000))
	r.settle()
	assert.NoError(t, ada.Err())
	assert.Empty(t, ada.heard)
	assert.Equal(t, 40, ada.TickRate())
}

func TestRepeatsInACommitCannotMultiplyItsMemory(t *testing.T) {
	r, _, _ := pair(t, Config{Node: node.Config{MaxObjects: 4}})
	r.begin()
	for _, churn := range [][]*pb.Change{r.changes(`attach { object: 1 }`), r.changes(unit(3, "c", 0, ""), `end { objects: 3 }`)} {
		assert.Contains(t, r.offer(slices.Repeat(churn, 9)...).GetText(), "a commit can spawn and attach 8 objects")
	}
	audience, err := r.bridge.tx.findPlayers(slices.Repeat([]uint32{2, 1}, 1000))
	require.NoError(t, err)
	assert.Len(t, audience, 2)
}

func TestAHelloIsRefusedByClassAndField(t *testing.T) {
	field := func(text string) string { return `classes { name: "C" fields { name: "F" ` + text + ` } }` }
	var wide string
	for i := range 17 {
		wide += fmt.Sprintf(`classes { name: "C%d" fields { name: "F" type: TYPE_STRUCT list: true fields { name: "G" type: TYPE_BOOL array: 4000 } } }`, i)
	}
	for hello, want := range map[string]string{
		field(``): `field "F": class C: TYPE_UNSPECIFIED is not a type`,
		field(`type: TYPE_BOOL options: "step=1"`): "class C: field F: option step does not apply to TYPE_BOOL",
		field(`type: TYPE_BOOL options: "onwer"`):  `class C: field F: unknown option "onwer"`,
		wide: "class C16: the Hello has more than 65536 fields",
		field(`type: TYPE_BOOL map_key: TYPE_FLOAT`):                                          "a map's key must be an integer",
		field(`type: TYPE_BOOL map_key: TYPE_BYTES`):                                          "a string or an object, not TYPE_BYTES",
		field(`type: TYPE_CUSTOM`):                                                            "a TYPE_CUSTOM needs its size",
		field(`type: TYPE_CUSTOM options: "bits=3,step=1"`):                                   "does not apply to TYPE_CUSTOM",
		field(`type: TYPE_OBJECT options: "step=1"`):                                          "does not apply to TYPE_OBJECT",
		field(`type: TYPE_BYTES options: "step=1"`):                                           "does not apply to TYPE_BYTES",
		field(`type: TYPE_UINT8 list: true options: "max=300"`):                               "is not a value of type uint8",
		field(`type: TYPE_BOOL array: 5000`):                                                  "use a list",
		`classes { name: "C" predicted: true poll_rate: 1 }`:                                  "a predicted class cannot have a poll_rate",
		field(`type: TYPE_STRUCT list: true`):                                                 "it must have fields of its own",
		field(`type: TYPE_STRUCT fields { name: "a,owner" type: TYPE_BOOL }`):                 "is not a name",
		field(`type: TYPE_STRUCT array: 9000 fields {name: "G" type: TYPE_BOOL array: 9000}`): "more than the limit of 4096 fields",
		`classes { name: "C" rewind_ms: 3000 }`:                                               "class C: its rewind_ms of 3s is not from 0 to 2s",
		`classes { name: "C" priority { near: nan } }`:                                        "class C: a priority of NaN",
		`messages { name: "M" fields { name: "F" type: TYPE_BOOL options: "owner" } }`:        "message M: field F: a condition",
		`input { name: "I" fields { name: "F" type: TYPE_STRING } }`:                          "input I: it must have no strings",
		`tick_rate: 1000`: "tick_rate is 1000",
	} {
		r, err := attach(t, Config{}, "version: 1 "+hello)
		require.ErrorContains(t, err, want)
		told := r.read().GetRefusal().GetText()
		assert.Contains(t, told, want)
		assert.NotRegexp(t, goName, told)
	}
}

func TestAMapWithAKeyTwiceIsRefused(t *testing.T) {
	for key, c := range map[string]struct{ list, a, b string }{
		"INT8": {"ints", "-1", "2"}, "UINT32": {"uints", "1", "2"}, "INT64": {"longs", "-1", "2"}, "UINT64": {"ulongs", "1", "2"},
		"STRING": {"strings", `"MaxObjects"`, `""`}, "OBJECT": {"uints", "1", "0"},
	} {
		field := `fields { name: "M" type: TYPE_BOOL map_key: TYPE_` + key + ` }`
		r := newRig(t, Config{}, `version: 1 classes { name: "C" `+field+` } messages { name: "S" `+field+` }`)
		column := func(lengths string, keys ...string) string {
			return fmt.Sprintf(`columns { field: "M" lengths: [%s] elements { field: "Value" bools: [true, false, true] } elements { field: "Key" %s: [%s] } }`,
				lengths, c.list, strings.Join(keys, ","))
		}
		r.tick(`spawn { class_name: "C" objects: [1, 2] ` + column("1, 2", c.a, c.a, c.b) + ` }`) // once in each row
		r.begin()
		for change, object := range map[string]uint32{
			`update { objects: [1, 2] ` + column("1, 2", c.b, c.a, c.a) + ` }`:                2,
			`spawn { class_name: "C" objects: [3, 4] ` + column("3, 0", c.a, c.b, c.a) + ` }`: 3,
			`send { type: "S" ` + column("3", c.a, c.b, c.a) + ` }`:                           0,
		} {
			got := r.offer(r.changes(change)...)
			assert.Contains(t, got.GetText(), `field "M": the map has the key `+c.a+" twice")
			assert.Equal(t, object, got.GetObject())
		}
	}
}

func TestAPlayerPastALimitLeavesWithItsKeyNamed(t *testing.T) {
	r := newRig(t, Config{Node: node.Config{MaxBacklog: 1024}}, helloText)
	r.join("ada")
	r.settle(`send { type: "Say" columns { field: "Text" strings: "` + strings.Repeat("x", 2000) + `" } }`)
	assert.Contains(t, r.next().GetLeft().GetText(), "more than limits.backlog (1024) bytes")
}
