package bridge

import (
	"bufio"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/repnode/repnode/client"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/node/nodetest"
	"github.com/repnode/repnode/schema"
)

// The game of these tests, as it declares itself and as its Go clients know it.
const helloText = `version: 1
classes { name: "Unit" cull: 100 rewind_ms: 500
	fields { name: "Pos" type: TYPE_VEC3 options: "position,step=0.01" }
	fields { name: "Health" type: TYPE_UINT8 options: "max=100" }
	fields { name: "Name" type: TYPE_STRING }
	fields { name: "Target" type: TYPE_OBJECT }
	fields { name: "Items" type: TYPE_UINT16 list: true }
	fields { name: "Ammo" type: TYPE_INT32 options: "owner" }
	fields { name: "Mark" type: TYPE_BOOL options: "switch" } }
classes { name: "Note" push: true fields { name: "Value" type: TYPE_INT32 } }
classes { name: "Hero" predicted: true fields { name: "Pos" type: TYPE_VEC2 options: "position,step=0.5" } }
messages { name: "Say" fields { name: "Text" type: TYPE_STRING } fields { name: "About" type: TYPE_OBJECT } }
messages { name: "Say" from_clients: true fields { name: "Text" type: TYPE_STRING } fields { name: "About" type: TYPE_OBJECT } }
messages { name: "Ping" delivery: DELIVERY_UNRELIABLE fields { name: "Power" type: TYPE_FLOAT options: "step=1,max=9" } fields { name: "Load" type: TYPE_BYTES } }
input { name: "Stick" fields { name: "Push" type: TYPE_FLOAT options: "step=0.25,min=-1,max=1" } }
`

type (
	Unit struct {
		Pos    schema.Vec3 `rep:"position"`
		Health uint8
		Name   string
		Target schema.Handle
		Items  []uint16
		Ammo   int32
		Mark   bool
	}
	Note struct{ Value int32 }
	Say  struct {
		Text  string
		About schema.Handle
	}
	Stick struct{ Push float32 }
)

var quiet = slog.New(slog.DiscardHandler)

const patience = 30 * time.Second

func parsed[M any, P interface {
	*M
	proto.Message
}](t testing.TB, text string) P {
	t.Helper()
	m := P(new(M))
	require.NoError(t, prototext.Unmarshal([]byte(text), m))
	return m
}

// requireProto compares a message with its text form.
func requireProto[M any, P interface {
	*M
	proto.Message
}](t testing.TB, want string, got P) {
	t.Helper()
	require.JSONEq(t, protojson.Format(parsed[M, P](t, want)), protojson.Format(got))
}

// end is the game's end of a link.
type end struct {
	t testing.TB
	net.Conn
	in *bufio.Reader
}

func newEnd(t testing.TB, socket net.Conn, err error) *end {
	require.NoError(t, err)
	require.NoError(t, socket.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { _ = socket.Close() })
	return &end{t, socket, bufio.NewReader(socket)}
}

func dial(t testing.TB, l *Listener) *end {
	socket, err := net.Dial("unix", l.Addr().String())
	return newEnd(t, socket, err)
}

func (e *end) writeBytes(data []byte) {
	_, err := e.Write(protowire.AppendBytes(nil, data))
	require.NoError(e.t, err)
}

func (e *end) write(m *pb.FromGame) {
	data, err := proto.Marshal(m)
	require.NoError(e.t, err)
	e.writeBytes(data)
}

func (e *end) say(text string) { e.write(parsed[pb.FromGame](e.t, text)) }

func (e *end) read() *pb.FromNode {
	e.t.Helper()
	m := new(pb.FromNode)
	require.NoError(e.t, protodelim.UnmarshalFrom(e.in, m))
	return m
}

// socketPath is shorter than a TempDir, which can be too long for a socket.
func socketPath(t testing.TB) string {
	dir, err := os.MkdirTemp("", "")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return filepath.Join(dir, "s")
}

func listenUnix(t testing.TB) *Listener {
	l, err := ListenUnix(socketPath(t), 0o600, "", quiet)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	return l
}

// rig is a game, a real socket, a bridge, a node and its clients, all on one goroutine and virtual time.
type rig struct {
	*end
	*nodetest.Match
	bridge *Bridge
	last   *pb.Events
	events []*pb.Event
}

// attach returns a rig whose Hello has been answered, and the error of that.
func attach(t testing.TB, config Config, hello string) (*rig, error) {
	config.Node.Logger = quiet
	r, l := &rig{bridge: New(config)}, listenUnix(t)
	var err error
	r.Match, err = nodetest.New(nodetest.Config{Config: r.bridge.NodeConfig(), Seed: 1})
	require.NoError(t, err)
	r.end = dial(t, l)
	r.say("hello {" + hello + "}")
	game, err := l.Accept(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = r.Conn.Close()
		require.NoError(t, r.bridge.Close(nil))
	})
	return r, r.bridge.Attach(r.Node, game)
}

func newRig(t testing.TB, config Config, hello string) *rig {
	r, err := attach(t, config, hello)
	require.NoError(t, err)
	require.NotNil(t, r.read().GetWelcome())
	return r
}

// answer has the bridge take one message, and returns its answer.
func (r *rig) answer() *pb.FromNode {
	require.NoError(r.t, r.bridge.Next())
	return r.read()
}

func (r *rig) ask(text string) *pb.FromNode {
	r.say("id: 7 " + text)
	answer := r.answer()
	require.EqualValues(r.t, 7, answer.Id)
	return answer
}

func (r *rig) begin() {
	r.last = r.ask("begin {}").GetEvents()
	r.events = append(r.events, r.last.Events...)
}

// offer commits a tick that has begun, and returns its refusal if there is one.
func (r *rig) offer(changes ...*pb.Change) *pb.Refusal {
	r.write(&pb.FromGame{Id: 1, Body: &pb.FromGame_Commit{Commit: &pb.Commit{Tick: r.last.Tick, Changes: changes}}})
	return r.answer().GetRefusal()
}

func (r *rig) changes(texts ...string) (changes []*pb.Change) {
	for _, text := range texts {
		changes = append(changes, parsed[pb.Change](r.t, text))
	}
	return changes
}

// tick runs one with these changes, and lets its time pass.
func (r *rig) tick(changes ...string) {
	r.t.Helper()
	r.begin()
	require.Nil(r.t, r.offer(r.changes(changes...)...))
	r.Stall()
}

// settle is tick, and enough more for clients to have it all.
func (r *rig) settle(changes ...string) {
	r.t.Helper()
	r.tick(changes...)
	for range 8 {
		r.tick()
	}
}

// next returns the one event since the last call.
func (r *rig) next() *pb.Event {
	r.t.Helper()
	require.Len(r.t, r.events, 1)
	e := r.events[0]
	r.events = nil
	return e
}

type player struct {
	*nodetest.Client
	units *client.Class[Unit]
	notes *client.Class[Note]
	heard []Say
	gone  []client.Departure
}

func (r *rig) join(name string) *player {
	c, err := r.Connect(name, nodetest.Link{})
	require.NoError(r.t, err)
	p := &player{Client: c}
	p.units, err = client.Mirror(c.Client, client.Hooks[Unit]{
		Despawn: func(_ schema.Handle, _ *Unit, why client.Departure) { p.gone = append(p.gone, why) },
	})
	require.NoError(r.t, err)
	p.notes, err = client.Mirror(c.Client, client.Hooks[Note]{})
	require.NoError(r.t, err)
	require.NoError(r.t, client.Handle(c.Client, func(_ schema.Handle, m Say) { p.heard = append(p.heard, m) }))
	r.settle()
	require.Equal(r.t, name, r.next().GetJoined().GetName())
	return p
}

// unit returns the one with this name, or nil.
func (p *player) unit(name string) (schema.Handle, *Unit) {
	for h, u := range p.units.All() {
		if u.Name == name {
			return h, u
		}
	}
	return schema.Handle{}, nil
}

func (p *player) sees() (names []string) {
	for _, u := range p.units.All() {
		names = append(names, u.Name)
	}
	return names
}
