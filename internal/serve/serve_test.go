package serve

import (
	"bufio"
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

var quiet = slog.New(slog.DiscardHandler)

// start runs a node in the background, and returns where its result goes.
func start(t *testing.T, file string) (result chan error, stop func()) {
	t.Chdir(t.TempDir())
	c, err := load(t, file)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	result = make(chan error, 1)
	go func() { result <- Run(ctx, c, quiet) }()
	return result, stop
}

type game struct {
	net.Conn
	in *bufio.Reader
}

func (g game) read(t *testing.T) *pb.FromNode {
	m := new(pb.FromNode)
	require.NoError(t, protodelim.UnmarshalFrom(g.in, m))
	return m
}

func (g game) tell(t *testing.T, m *pb.FromGame) {
	_, err := protodelim.MarshalTo(g, m)
	require.NoError(t, err)
}

func (g game) ask(t *testing.T, m *pb.FromGame) *pb.FromNode {
	g.tell(t, m)
	return g.read(t)
}

func dial(t *testing.T) (g game) {
	require.Eventually(t, func() bool {
		g.Conn, _ = net.Dial("unix", "repnode.sock")
		return g.Conn != nil
	}, time.Minute, 5*time.Millisecond)
	t.Cleanup(func() { _ = g.Close() })
	require.NoError(t, g.SetDeadline(time.Now().Add(time.Minute)))
	g.in = bufio.NewReader(g)
	return g
}

func hello(t *testing.T, classes ...*pb.Class) (game, *pb.FromNode) {
	g := dial(t)
	return g, g.ask(t, &pb.FromGame{Body: &pb.FromGame_Hello{Hello: &pb.Hello{Version: pb.Version, Classes: classes}}})
}

func TestEachGameGetsAFreshNodeAtTheSameAddress(t *testing.T) {
	result, stop := start(t, "match = 'final'\n[web]\nenabled = true")
	crate := &pb.Class{Name: "Crate"}
	bad, answer := hello(t, crate, crate)
	assert.Contains(t, answer.GetRefusal().GetText(), "a class has this name already")
	require.NoError(t, bad.Close())

	first, answer := hello(t, crate)
	welcome := answer.GetWelcome()
	assert.Equal(t, "final", welcome.GetMatch())
	invitation := first.ask(t, &pb.FromGame{Body: &pb.FromGame_Invite{Invite: &pb.Invite{Who: &pb.Identity{Name: "ada"}}}})
	assert.Contains(t, welcome.GetBrowserQuery(), "ws=")
	assert.Contains(t, invitation.GetInvitation().GetJoin(), "?"+welcome.GetBrowserQuery())
	require.NotNil(t, first.ask(t, &pb.FromGame{Body: &pb.FromGame_Goodbye{Goodbye: &pb.Goodbye{}}}).GetGoodbye())
	require.NoError(t, first.Close())

	second, answer := hello(t, crate)
	assert.Equal(t, welcome.GetAddr(), answer.GetWelcome().GetAddr())
	stop()
	assert.Equal(t, "the node is shutting down", second.read(t).GetGoodbye().GetReason())
	require.NoError(t, second.Close())
	require.NoError(t, <-result)
	assert.NoFileExists(t, "repnode.sock")
}

func TestOnceFailsIfItsGameDies(t *testing.T) {
	result, _ := start(t, "once = true")
	g, _ := hello(t)
	require.NoError(t, g.Close())
	assert.EqualError(t, <-result, "the game server stopped unexpectedly")
}

func TestWhatCannotStartNamesItsKey(t *testing.T) {
	for file, want := range map[string]string{
		"\naddr = '127.0.0.1:port'":                            "node.toml:2: addr: ",
		"keys = '.'":                                           "node.toml:1: keys: ",
		"spent_file = 'node.toml'":                             "node.toml:1: spent_file: ",
		"recordings = 'node.toml/x'":                           "node.toml:1: recordings: ",
		"[bridge]\nsocket = 'node.toml'":                       "node.toml:2: bridge.socket: node.toml exists, and is not a socket",
		"[bridge]\nlisten = '127.0.0.1:0'":                     "node.toml:2: bridge.listen: TCP needs TLS",
		"[bridge]\nlisten = '127.0.0.1:0'\nsocket = 's'":       "bridge.socket, which node.toml:3 gives too",
		"[bridge]\ncert = 'c.pem'":                             "node.toml:2: bridge.cert: it needs bridge.cert_key",
		"[bridge]\ncert = 'c.pem'\ncert_key = 'k.pem'":         "node.toml:3: bridge.cert_key: open k.pem",
		"[web]\nenabled = true\norigins = ['example.com']":     "node.toml:3: web.origins: \"example.com\" must be a scheme and a host",
		"[web]\nwebsocket = '127.0.0.1:0'\n\nproxied = true\n": "node.toml:4: with web.proxied, web.websocket_url must be",
	} {
		result, _ := start(t, file)
		assert.ErrorContains(t, <-result, want)
	}
}
