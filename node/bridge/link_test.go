package bridge

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/node"
	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/node/nodetest"
)

func TestPlayersStayThroughAStallAndAreToldOfADeath(t *testing.T) {
	r, ada, _ := pair(t, Config{})
	for range 30 * node.DefaultTickRate { // three times a client's time-out
		r.Stall()
	}
	r.settle(health(1, 7))
	_, a := ada.unit("a")
	require.NoError(t, ada.Err())
	assert.EqualValues(t, 7, a.Health)
	assert.Empty(t, r.events)

	_, err := r.Write([]byte{100, 1, 2}) // it dies in the middle of a message
	require.NoError(t, err)
	require.NoError(t, r.Conn.Close())
	require.NoError(t, r.bridge.Close(r.bridge.Next()))
	r.Run(time.Second)
	assert.EqualError(t, ada.Err(), "node shut down: the game server stopped unexpectedly")
}

// served is a bridge that runs in real time, on a node with a socket.
func served(t *testing.T, config Config, hello string) (game *end, result chan error) {
	config.Node.Logger = quiet
	b, l := New(config), listenUnix(t)
	n, err := node.New(b.NodeConfig())
	require.NoError(t, err)
	game = dial(t, l)
	game.say("hello { version: 1 " + hello + "}")
	conn, err := l.Accept(t.Context())
	require.NoError(t, err)
	result = make(chan error, 1)
	go func() { result <- b.Serve(t.Context(), n, conn) }()
	require.NotNil(t, game.read().GetWelcome())
	return game, result
}

func TestAGameThatDoesNotReadIsNotReadEither(t *testing.T) {
	game, result := served(t, Config{Timeout: time.Second}, "")
	game.say("commit { tick: 1 }")
	var begins []byte
	for range 1000 {
		begins = append(begins, 2, 3<<3|2, 0)
	}
	written := 0
	for ; written < 100*maxUnread; written += len(begins) {
		if _, err := game.Write(begins); err != nil {
			break
		}
	}
	// Each answer is larger than its question, and the rest is what the socket and the reader hold.
	assert.Less(t, written, 8*maxUnread)
	assert.EqualError(t, <-result, "the game server did not respond for 1s")
}

func TestASilentGameTimesOut(t *testing.T) {
	game, result := served(t, Config{Timeout: 50 * time.Millisecond}, "")
	game.say("commit { tick: 1 }")
	require.NotNil(t, game.read().GetEvents())
	assert.Equal(t, "the game server did not respond for 50ms", game.read().GetGoodbye().GetReason())
	require.NoError(t, game.Close())
	assert.Error(t, <-result)
}

func TestTheGameAdmitsPlayersAndSaysGoodbye(t *testing.T) {
	game, result := served(t, Config{}, "admits: true")
	enter := func(name, verdict string) (ended chan error) {
		game.say(`invite { who { name: "` + name + `" claims_json: '{"team":"red"}' } }`)
		join := game.read().GetInvitation().GetJoin()
		ended = make(chan error, 1)
		go func() {
			c, err := client.Dial(t.Context(), join)
			if err == nil {
				err = c.Run(t.Context(), nil)
			}
			ended <- err
		}()
		question := game.read().GetAdmission()
		requireProto(t, `name: "`+name+`" claims_json: '{"team":"red"}'`, question.GetWho())
		answer := parsed[pb.Verdict](t, verdict)
		answer.Number = question.Number
		game.write(&pb.FromGame{Body: &pb.FromGame_Verdict{Verdict: answer}})
		return ended
	}
	assert.ErrorContains(t, <-enter("eve", `reason: "you are banned"`), "you are banned")

	ada := enter("ada", "admit: true")
	for joined := false; !joined; time.Sleep(time.Millisecond) {
		game.say("begin {}")
		joined = len(game.read().GetEvents().GetEvents()) > 0
	}
	game.say(`goodbye { reason: "red wins" }`)
	require.NotNil(t, game.read().GetGoodbye())
	require.NoError(t, game.Close())
	assert.ErrorContains(t, <-ada, "node shut down: red wins")
	assert.NoError(t, <-result)
}

func TestNobodyIsAdmittedWithoutTheGamesWord(t *testing.T) {
	assert.ErrorIs(t, New(Config{}).NodeConfig().Admit(node.Claims{}), errNoGame)

	r := newRig(t, Config{}, "version: 1 admits: true")
	for _, name := range []string{"ada", "bob"} {
		c, err := r.Connect(name, nodetest.Link{})
		require.NoError(t, err)
		for range 10 {
			r.Stall()
		}
		assert.ErrorContains(t, c.Err(), errNoReply.Error())
	}
	assert.Equal(t, "ada", r.read().GetAdmission().GetWho().GetName())
	assert.NotNil(t, r.ask("verdict { number: 1 admit: true }").GetDone(), "bob was not asked about, and a late verdict is no error")
}

func TestOneGameAtATime(t *testing.T) {
	l := listenUnix(t)
	refused := func(text, want string) {
		game := dial(t, l)
		game.say(text)
		assert.Contains(t, game.read().GetRefusal().GetText(), want)
		_, err := game.in.ReadByte()
		assert.ErrorIs(t, err, io.EOF)
		require.NoError(t, game.Close())
	}
	dial(t, l) // one that says nothing keeps nobody out
	refused("begin {}", "the first message must be a Hello")
	refused("hello { version: 2 }", "this node speaks 1")
	for range 2 {
		game := dial(t, l)
		game.say("hello { version: 1 }")
		conn, err := l.Accept(t.Context())
		require.NoError(t, err)
		refused("hello { version: 1 }", "another game is attached")
		require.NoError(t, game.Close())
		conn.turnAway(io.EOF)
	}
}

func TestTheUnixSocket(t *testing.T) {
	path := socketPath(t)
	other, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	require.NoError(t, err)
	_, err = ListenUnix(path, 0o600, "", quiet)
	require.ErrorContains(t, err, "another program is listening")

	other.SetUnlinkOnClose(false)
	require.NoError(t, other.Close())
	l, err := ListenUnix(path, 0o660, "", quiet)
	require.NoError(t, err, "a stale socket is replaced")
	if info, err := os.Stat(path); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.EqualValues(t, 0o660, info.Mode().Perm())
	}
	_, err = ListenUnix(path, 0o600, "", quiet)
	require.ErrorContains(t, err, "another node is listening")
	require.NoError(t, dial(t, l).Close())
	require.NoError(t, l.Close())

	require.NoError(t, os.WriteFile(path, []byte("precious"), 0o600))
	_, err = ListenUnix(path, 0o600, "", quiet)
	require.ErrorContains(t, err, "is not a socket")
	assert.FileExists(t, path)

	for path, want := range map[string]string{path + strings.Repeat("s", 100): "can have", "@abstract": "no permissions"} {
		_, err = ListenUnix(path, 0o600, "", quiet)
		assert.ErrorContains(t, err, want)
	}
}

func TestTCPNeedsTLSAndTheKey(t *testing.T) {
	const key = "0123456789abcdef"
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback, and the trust in it
	defer lender.Close()
	_, err := ListenTLS("127.0.0.1:0", lender.TLS.Certificates[0], "short", quiet)
	require.ErrorIs(t, err, ErrWeakKey)
	l, err := ListenTLS("127.0.0.1:0", lender.TLS.Certificates[0], key, quiet)
	require.NoError(t, err)
	defer l.Close()
	hello := func(key string) *end {
		socket, err := tls.Dial("tcp", l.Addr().String(), lender.Client().Transport.(*http.Transport).TLSClientConfig)
		game := newEnd(t, socket, err)
		game.say(`hello { version: 1 key: "` + key + `" }`)
		return game
	}

	socket, err := net.Dial("tcp", l.Addr().String())
	plain := newEnd(t, socket, err)
	plain.say(`hello { version: 1 key: "` + key + `" }`)
	answer, _ := io.ReadAll(plain)
	assert.Empty(t, answer)
	assert.Contains(t, hello("wrong").read().GetRefusal().GetText(), "is not the node's bridge key")

	game := hello(key)
	conn, err := l.Accept(t.Context())
	require.NoError(t, err)
	b := New(Config{})
	m, err := nodetest.New(nodetest.Config{Config: b.NodeConfig()})
	require.NoError(t, err)
	require.NoError(t, b.Attach(m.Node, conn))
	assert.EqualValues(t, 1, game.read().GetWelcome().GetTick())
	require.NoError(t, game.Close())
	require.NoError(t, b.Close(nil))
}
