//go:build e2e && linux

package limits

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/bridge"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

const hello = `hello { version: 1
	classes { name: "Dot" route: ROUTE_NEVER fields { name: "On" type: TYPE_BOOL } }
	classes { name: "Blob" fields { name: "Data" type: TYPE_BYTES } }
	classes { name: "Bag" fields { name: "Items" type: TYPE_UINT64 list: true } }
	messages { name: "Blob" fields { name: "Data" type: TYPE_BYTES } } }`

// game is the far end of a bridge.
type game struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func (g *game) read() *pb.FromNode {
	m := new(pb.FromNode)
	require.NoError(g.t, protodelim.UnmarshalFrom(g.in, m))
	return m
}

func (g *game) ask(m *pb.FromGame) *pb.FromNode {
	m.Id = 1
	require.NoError(g.t, second(protodelim.MarshalTo(g, m)))
	return g.read()
}

// commit returns the text of its refusal, if there is one.
func (g *game) commit(changes ...*pb.Change) string {
	tick := g.ask(&pb.FromGame{Body: &pb.FromGame_Begin{Begin: new(pb.Begin)}}).GetEvents().GetTick()
	return g.ask(&pb.FromGame{Body: &pb.FromGame_Commit{Commit: &pb.Commit{Tick: tick, Changes: changes}}}).GetRefusal().GetText()
}

func spawning(class string, first, count int, columns ...*pb.Column) *pb.Change {
	s := &pb.Spawn{ClassName: class, Columns: columns}
	for i := range count {
		s.Objects = append(s.Objects, uint32(first+i))
	}
	return &pb.Change{What: &pb.Change_Spawn{Spawn: s}}
}

func serveBridge(s *server) {
	b := bridge.New(bridge.Config{Node: s.complete(node.Config{ByteRate: 32 * mib})})
	n, err := node.New(b.NodeConfig())
	require.NoError(s.t, err)
	games, err := bridge.ListenUnix(filepath.Join(os.Getenv(keysVariable), "s"), 0o600, "", slog.New(slog.DiscardHandler))
	require.NoError(s.t, err)
	fmt.Println("=", games.Addr())
	link, err := games.Accept(s.t.Context())
	require.NoError(s.t, err)
	require.NoError(s.t, b.Serve(s.t.Context(), n, link))
}

func TestBridge(t *testing.T) {
	c := start(t, 512*mib, serveBridge)
	socket, err := net.Dial("unix", c.first)
	require.NoError(t, err)
	defer socket.Close()
	g, greeting := &game{Conn: socket, t: t, in: bufio.NewReader(socket)}, new(pb.FromGame)
	require.NoError(t, prototext.Unmarshal([]byte(hello), greeting))
	c.first = g.ask(greeting).GetWelcome().GetAddr()

	require.NoError(t, second(g.Write(protowire.AppendVarint(nil, gib))))
	require.Contains(t, g.read().GetRefusal().GetText(), "bridge.max_bytes")
	zeros, err := os.Open("/dev/zero")
	require.NoError(t, err)
	defer zeros.Close()
	require.NoError(t, second(io.CopyN(g, zeros, gib)))

	data := func(size int) *pb.Column { return &pb.Column{Field: "Data", Blobs: [][]byte{blob(size).Data}} }
	const items = bridge.DefaultMaxBytes - 100 // a byte each on the link, and eight in the world
	bag := &pb.Column{Field: "Items", Lengths: []uint32{items}, Elements: []*pb.Column{{Ulongs: make([]uint64, items)}}}
	for _, change := range []*pb.Change{
		spawning("Blob", 1, 1, data(mib+1)), spawning("Bag", 1, 1, bag),
		{What: &pb.Change_Send{Send: &pb.Send{Type: "Blob", Columns: []*pb.Column{data(mib + 1)}}}},
	} {
		require.Contains(t, g.commit(change), "larger than limits.object_bytes (1048576)")
	}
	require.Empty(t, g.commit(spawning("Dot", 2, node.DefaultObjects-1), spawning("Blob", 1, 1, data(mib))))
	require.Contains(t, g.commit(spawning("Dot", node.DefaultObjects+1, 1)), "limits.objects (65536)")

	joined := make(chan *player, 1)
	go func() {
		p, err := c.dial(0)
		assert.NoError(t, err)
		joined <- p
	}()
	for len(joined) == 0 {
		require.Empty(t, g.commit())
	}
	p := <-joined
	require.NotNil(t, p.Client)
	mirror, err := client.Mirror(p.Client, client.Hooks[Blob]{})
	require.NoError(t, err)
	party := &party{t, []*player{p}, func() {
		time.Sleep(2 * time.Millisecond)
		require.Empty(t, g.commit())
		require.NoError(t, p.Update())
	}}
	party.until(func(*player) string {
		for _, got := range mirror.All() {
			require.Equal(t, blob(mib), *got)
			return ""
		}
		return "it has no object"
	})
	g.ask(&pb.FromGame{Body: &pb.FromGame_Goodbye{Goodbye: new(pb.Goodbye)}})
	require.ErrorContains(t, p.Run(t.Context(), nil), "node shut down")
}
