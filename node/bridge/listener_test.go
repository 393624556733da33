package bridge

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
	"github.com/repnode/repnode/node/nodetest"
)

// piped returns the game's end of a link, on virtual time, and where the error of its greeting goes.
func piped(t *testing.T, greet func(net.Conn) (*Conn, error)) (*end, chan error) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = near.Close() })
	result := make(chan error, 1)
	go func() {
		c, err := greet(far)
		if err == nil {
			c.turnAway(io.EOF)
		}
		result <- err
	}()
	return &end{t, near, bufio.NewReader(near)}, result
}

func TestAHelloThatIsFramedWronglyIsToldHow(t *testing.T) {
	m := parsed[pb.FromGame](t, "hello {"+helloText+"}")
	whole, err := proto.Marshal(m)
	require.NoError(t, err)
	bare, err := proto.Marshal(m.GetHello())
	require.NoError(t, err)
	for name, data := range map[string][]byte{
		"no length":   whole,
		"fixed width": append(binary.BigEndian.AppendUint32(nil, uint32(len(whole))), whole...),
		"no FromGame": protowire.AppendBytes(nil, bare),
		"text":        []byte("hello { version: 1 }"), // which is waited out
	} {
		synctest.Test(t, func(t *testing.T) {
			game, result := piped(t, func(socket net.Conn) (*Conn, error) { return Greet(socket, "") })
			_, err := game.Write(data)
			require.NoError(t, err)
			assert.Contains(t, game.read().GetRefusal().GetText(), "a Hello inside a FromGame, in binary, after its length as a varint", name)
			assert.Error(t, <-result)
		})
	}
}

func TestAGameThatRestartsAtOnceIsNotTakenForASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &Listener{seat: make(chan struct{}, 1)}
		l.seat <- struct{}{}
		game, result := piped(t, func(socket net.Conn) (*Conn, error) { return l.greet(t.Context(), socket) })
		game.say("hello { version: 1 }")
		synctest.Wait()
		<-l.seat // only now is the end of the last link read
		assert.NoError(t, <-result)
	})
}

func TestSilentConnectionsKeepNoGameWaiting(t *testing.T) {
	l := listenUnix(t)
	oldest := dial(t, l)
	for range maxGreeting {
		dial(t, l)
	}
	game := dial(t, l)
	game.say("hello { version: 1 }")
	ctx, cancel := context.WithTimeout(t.Context(), helloTime-partingTime)
	defer cancel()
	conn, err := l.Accept(ctx)
	require.NoError(t, err)
	_, err = oldest.in.ReadByte()
	assert.ErrorIs(t, err, io.EOF)

	for range maxGreeting { // nor do they push out one that has attached
		dial(t, l)
	}
	second := dial(t, l)
	second.say("hello { version: 1 }")
	require.NotNil(t, second.read().GetRefusal())
	game.say("begin {}")
	_, err = conn.read(DefaultMaxBytes)
	assert.NoError(t, err)
	require.NoError(t, game.Close())
	conn.turnAway(io.EOF)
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
