package bridge

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/internal/fuzztest"
	"github.com/repnode/repnode/internal/rep"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/node/nodetest"
)

// What a step of FuzzBridge's script has a game do. Its data is Protocol Buffers, and the lengths around it are
// worked out, so that a mutation deep in a message does not just break the framing.
const (
	addClass  = iota // to the Hello, which has those of helloText
	addField         // to the last class that was added
	addHello         // any of its fields
	addChange        // to the next commit
	commitTick
	sayMessage
	sayBytes
	letJoin

	gameVerbs
)

// Whatever a game sends is done or refused, and its players' mirrors stay right.
func FuzzBridge(f *testing.F) {
	hello := encode[pb.Hello](f, helloText)
	for _, script := range gameSeeds(f) {
		require.NotZero(f, playGame(f, hello, script), "no commit of a seed passes")
		f.Add(script)
	}
	f.Add(fuzztest.Step(nil, sayBytes, protowire.AppendBytes(nil, inside(2, hello))))
	f.Fuzz(func(t *testing.T, script []byte) {
		// A few bytes can declare an array of thousands, and a few more spawn it.
		fuzztest.Bound(t, 128<<20+64<<10*len(script), func() { playGame(t, hello, script) })
	})
}

func encode[M any, P interface {
	*M
	proto.Message
}](t testing.TB, text string) []byte {
	data, err := proto.Marshal(parsed[M, P](t, text))
	require.NoError(t, err)
	return data
}

func inside(number protowire.Number, message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), message)
}

// scripted is a socket that has what the game has said so far, and then ends.
type scripted struct {
	net.Conn
	said bytes.Buffer
}

func (s *scripted) Read(p []byte) (int, error)     { return s.said.Read(p) }
func (*scripted) Write(p []byte) (int, error)      { return io.Discard.Write(p) }
func (*scripted) Close() error                     { return nil }
func (*scripted) SetDeadline(time.Time) error      { return nil }
func (*scripted) SetReadDeadline(time.Time) error  { return nil }
func (*scripted) SetWriteDeadline(time.Time) error { return nil }
func (s *scripted) say(message []byte)             { s.said.Write(protowire.AppendBytes(nil, message)) }

// helloOf gathers the steps that belong to the Hello. A script that starts with bytes has its own.
func helloOf(hello, script []byte) []byte {
	var class []byte
	hello = slices.Clone(hello)
	for verb, data := range fuzztest.Steps(fuzztest.Step(slices.Clone(script), addClass, nil), 1000) {
		switch verb % gameVerbs {
		case addClass:
			if len(class) > 0 {
				hello = append(hello, inside(3, class)...)
			}
			class = data
		case addField:
			class = append(class, inside(2, data)...)
		case addHello:
			hello = append(hello, data...)
		}
	}
	for verb, data := range fuzztest.Steps(script, 1) {
		if verb%gameVerbs == sayBytes {
			return data
		}
	}
	return protowire.AppendBytes(nil, inside(2, hello))
}

// playGame returns how many commits passed.
func playGame(t testing.TB, hello, script []byte) (commits uint64) {
	socket := new(scripted)
	socket.said.Write(helloOf(hello, script))
	game, err := Greet(socket, "")
	if err != nil {
		return 0
	}
	b := New(Config{MaxBytes: 4096, Node: node.Config{MaxObjects: 32, MaxConnections: 2, MaxObjectBytes: 4096, Logger: quiet}})
	m, err := nodetest.New(nodetest.Config{Config: b.NodeConfig()})
	require.NoError(t, err)
	defer func() { require.NoError(t, b.Close(nil)) }()
	if b.Attach(m.Node, game) != nil {
		return 0
	}
	g := &fuzzedGame{t: t, Match: m, bridge: b, socket: socket}
	for verb, data := range fuzztest.Steps(script, 100) {
		g.step(verb%gameVerbs, data)
	}
	for i := 0; i < 4 && g.player != nil; i++ {
		g.step(commitTick, nil)
	}
	require.Empty(t, m.Desyncs())
	if g.player != nil {
		reason, _ := errors.AsType[*client.Reason](g.player.Err())
		require.True(t, reason == nil || reason.Cause != client.Incompatible, "%v", reason)
	}
	return m.World().Tick() - 1
}

type fuzzedGame struct {
	*nodetest.Match
	t       testing.TB
	bridge  *Bridge
	socket  *scripted
	changes []byte
	player  *nodetest.Client
	over    bool
}

func (g *fuzzedGame) step(verb byte, data []byte) {
	switch verb {
	case addChange:
		g.changes = append(g.changes, inside(2, data)...)
	case commitTick:
		tick := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), g.World().Tick())
		g.socket.say(inside(4, slices.Concat(tick, g.changes, data)))
		g.changes = nil
	case sayMessage:
		g.socket.say(data)
	case sayBytes:
		g.socket.said.Write(data)
	case letJoin:
		g.join()
	}
	for c := g.bridge.conn; !g.over && g.socket.said.Len()+c.in.Buffered() > c.skip; g.Stall() {
		err := g.bridge.Next()
		_, lost := errors.AsType[*loss](err)
		g.over = err != nil
		require.True(g.t, err == nil || lost || errors.Is(err, ErrGoodbye), "%v", err)
	}
}

func (g *fuzzedGame) join() {
	if g.player != nil || g.bridge.door.admits { // the handshake would wait for a verdict, on this goroutine
		return
	}
	var err error
	g.player, err = g.Connect("ada", nodetest.Link{})
	require.NoError(g.t, err)
	for range 5 {
		g.step(commitTick, nil)
	}
	for p := range g.World().Players() {
		_ = g.SetChecksums(p, true) // the game may have kicked it already
	}
}

func gameSeeds(t testing.TB) [][]byte {
	commit := func(changes ...string) (script []byte) {
		for _, text := range changes {
			script = fuzztest.Step(script, addChange, encode[pb.Change](t, text))
		}
		return fuzztest.Step(script, commitTick, nil)
	}
	say := func(text string) []byte { return fuzztest.Step(nil, sayMessage, encode[pb.FromGame](t, "id: 1 "+text)) }
	field := func(text string) []byte { return fuzztest.Step(nil, addField, encode[pb.Field](t, text)) }
	join := fuzztest.Step(nil, letJoin, nil)
	spawn := commit(
		`spawn { class_name: "Unit" objects: [1, 2] static_ids: [7, 8] columns { field: "Name" strings: ["a", "b"] } columns { field: "Target" uints: [2, 0] } }`,
		`spawn { class_name: "Note" objects: [3, 4] roots: [1, 1] }`, `spawn { class_name: "Hero" objects: 5 }`)
	update := commit(`update { objects: [1, 2] columns { field: "Pos" floats: [1, 2, 3, 4, 5, 6] } columns { field: "Health" uints: [9, 200] }
		columns { field: "Items" lengths: [2, 0] elements { uints: [1, 2] } } columns { field: "Ammo" ints: [-1, 1] } columns { field: "Mark" bools: [true, false] } }`,
		`update { objects: 5 columns { field: "Pos" floats: [0.3, 1] } }`)
	return [][]byte{
		slices.Concat(spawn, update, say(`begin {}`), say(`rewind { moment: 1.5 objects: [1, 2] }`), say(`verdict { number: 1 }`), say(`record { file: "a" }`),
			say(`invite { who { name: "bob" claims_json: '{"a":1}' } }`), say(`goodbye { reason: "over" }`)),
		slices.Concat(spawn, commit(`detach: 2`, `end { objects: 3 }`, `tick_rate: 60`), commit(`attach { object: 2 columns { field: "Health" uints: 1 } }`),
			commit(`end { objects: [1, 5] how: ENDING_TEAR_OFF }`), fuzztest.Step(nil, sayBytes, []byte{2, 0x1a, 0})),
		slices.Concat(join, spawn, commit(`set_player { player: 1 control: 5 byte_rate: 9000 views { views { follow: 5 range: 2 direction { x: 1 } cone: 1 } } }`,
			`set_object { objects: [1, 2] owner: 1 route: ROUTE_NEAR cull: 50 poll_rate: 10 dormant: false force: true restrict_to { players: 1 } }`,
			`set_condition { object: 1 field: "Mark" condition: CONDITION_OWNER }`, `set_dependent { parent: 1 dependent: 2 order: ORDER_WITH }`), update,
			commit(`send { type: "Say" object: 1 player: 1 columns { field: "Text" strings: "hi" } }`, `end { objects: 1 how: ENDING_FLUSH_AND_DESTROY }`),
			say(`send_now { type: "Ping" columns { field: "Load" blobs: "x" } }`), commit(`kick { player: 1 reason: "bye" }`)),
		slices.Concat(join, spawn, commit(`new_group { name: "g" kind: GROUP_KIND_INCLUSION }`, `new_group { name: "h" kind: GROUP_KIND_GUARDED_LEVEL }`,
			`set_group { name: "g" add: [1, 2] open: 1 is_public: true }`, `set_group { name: "h" add: 5 remove: 2 close: 1 }`), update, commit(`delete_group: "g"`)),
		slices.Concat(fuzztest.Step(nil, addHello, encode[pb.Hello](t, `tick_rate: 20`)),
			fuzztest.Step(nil, addClass, encode[pb.Class](t, `name: "X" route: ROUTE_ALWAYS per_tick: 2 priority { near: 2 owner_boost: 2 outside_cone { far: 1 } }`)),
			field(`name: "A" type: TYPE_DOUBLE array: 3 options: "position"`), field(`name: "B" type: TYPE_INT64 map_key: TYPE_STRING`),
			field(`name: "C" type: TYPE_STRUCT list: true fields { name: "Q" type: TYPE_QUAT } fields { name: "K" type: TYPE_CUSTOM array: 1 options: "bits=40" }`),
			join, commit(`spawn { class_name: "X" objects: 1 }`), commit(`update { objects: 1 columns { field: "A" doubles: [1, 2, 3] }
				columns { field: "B" lengths: 1 elements { field: "Key" strings: "k" } elements { field: "Value" longs: -5 } }
				columns { field: "C" lengths: 1 elements { field: "Q" floats: [0, 0, 0, 1] } elements { field: "K[0]" ulongs: 77 } } }`)),
	}
}

func TestAHelloCannotAskForMuchMoreThanItsSize(t *testing.T) {
	nested, long := `name: "A" type: TYPE_BOOL array: 4000`, `name: "A" type: TYPE_BOOL array: 4000`
	for range 3 {
		nested = `name: "A" type: TYPE_STRUCT array: 4000 fields { name: "B" type: TYPE_STRUCT list: true fields {` + nested + `} }`
	}
	for range 50 {
		long = `name: "` + strings.Repeat("n", 200) + `" type: TYPE_STRUCT fields {` + long + `}`
	}
	var types strings.Builder
	for i := range rep.MaxTypes {
		fmt.Fprintf(&types, `classes { name: "%d" }`, i)
	}
	for hello, why := range map[string]string{
		`classes { name: "C" fields {` + nested + `} }`: "fields in all", `classes { name: "C" fields {` + long + `} }`: "fields in all",
		types.String(): "classes or messages",
	} {
		fuzztest.Bound(t, 128<<20, func() {
			_, err := attach(t, Config{}, "version: 1 "+hello)
			require.ErrorContains(t, err, why)
		})
	}
}

func TestRefusedCallersLeaveNoBuffersBehind(t *testing.T) {
	const callers = 200
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := heap()
	for range callers {
		_, err := Greet(new(scripted), "")
		require.Error(t, err)
	}
	require.Less(t, heap()-before, callers*readBytes/4)
}
