package web

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"runtime/pprof"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/perf"
)

func TestAConnectionLastsOnlyWhileItHasASession(t *testing.T) {
	eachTransport(t, func(t *testing.T, dial dial) {
		m := start(t, Config{}, 3*time.Second)
		p := m.join(t, "ada", m.open(t, dial))
		m.open(t, dial).awaitEnd(t)
		p.plays(t, m)
		require.NoError(t, p.Close())
		m.awaitOpen(t, 0)
	})
}

func TestAConnectionThatSendsNoRequestIsClosed(t *testing.T) {
	m := start(t, Config{}, 100*time.Millisecond)
	conn := must(net.Dial("tcp", parseURL(m.Endpoints().WebSocket).Host))
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(deadline)))
	_, err := conn.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
}

// It is not parallel, since it looks at all goroutines.
func TestCloseLeavesNothingOfPeersThatAreStuck(t *testing.T) {
	own := selfSigned(time.Now())
	m := start(t, Config{TLS: &tls.Config{Certificates: []tls.Certificate{*own}}}, time.Hour)
	e := m.Endpoints()
	e.Certificates = append(e.Certificates, sha256.Sum256(own.Certificate[0]))
	noHandshake := must(net.Dial("tcp", parseURL(e.WebSocket).Host))
	defer noHandshake.Close()
	for name, dial := range transports {
		silent, deaf := must(dial(t.Context(), e, nil)), must(dial(t.Context(), e, nil))
		t.Cleanup(func() { _, _ = silent.close(), deaf.close() })
		p := m.join(t, name, deaf)
		p.plays(t, m)
		require.NoError(t, p.socket.Close()) // nothing reads its line now
	}
	m.awaitOpen(t, 5)

	ours := regexp.MustCompile(`web\.\(\*(Server|seat|window)\)`)
	running := func() bool {
		var stacks bytes.Buffer
		assert.NoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		return ours.Match(stacks.Bytes())
	}
	require.True(t, running())
	require.NoError(t, m.Close())
	require.Eventually(t, func() bool { return !running() }, deadline, 10*time.Millisecond)
}

func TestJunkBeforeAdmissionEndsAConnection(t *testing.T) {
	eachTransport(t, func(t *testing.T, dial dial) {
		m := start(t, Config{}, time.Hour)
		l := m.open(t, dial)
		go func() {
			for i := 0; i < 20*maxUnadmitted && l.send([]byte("junk")) == nil; i++ {
				time.Sleep(time.Millisecond)
			}
		}()
		l.awaitEnd(t)
		require.Eventually(t, func() bool { return m.stats.Load().Counters[perf.Malformed] == maxUnadmitted }, deadline, time.Millisecond)
	})
}

func TestWhatIsNoDatagramEndsAWebSocket(t *testing.T) {
	m := start(t, Config{}, time.Hour)
	for kind, size := range map[websocket.MessageType]int{websocket.MessageText: 40, websocket.MessageBinary: 1201} {
		conn, _, err := websocket.Dial(t.Context(), m.Endpoints().WebSocket, nil) //nolint:bodyclose // Dial does
		require.NoError(t, err)
		require.NoError(t, conn.Write(t.Context(), kind, make([]byte, size)))
		(&line{receive: (&messages{conn: conn}).read, close: conn.CloseNow}).awaitEnd(t)
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	eachTransport(t, func(t *testing.T, dial dial) {
		m := start(t, Config{MaxConnections: 2}, time.Hour)
		p, waiting := m.join(t, "ada", m.open(t, dialWebSocket)), m.open(t, dialWebTransport)
		_, err := dial(t.Context(), m.Endpoints(), nil)
		require.Error(t, err)
		p.plays(t, m)

		require.NoError(t, waiting.close())
		m.awaitOpen(t, 1)
		m.join(t, "bob", m.open(t, dial)).plays(t, m)
	})
}

func TestTheLobbyBoundsThoseWhoWait(t *testing.T) {
	ctx, l := t.Context(), newLobby(mostConnections, time.Hour)
	var last *seat
	for i := range maxWaitingPerSource {
		last = must(l.enter(ctx, netip.MustParseAddr(fmt.Sprint("2001:db8::", i))))
	}
	neighbour := netip.MustParseAddr("2001:db8::ffff")
	_, err := l.enter(ctx, neighbour)
	require.ErrorIs(t, err, errCrowded)
	last.serve(perf.Now())
	must(l.enter(ctx, neighbour))

	for range maxWaiting - maxWaitingPerSource {
		must(l.enter(ctx, netip.Addr{}))
	}
	_, err = l.enter(ctx, netip.MustParseAddr("192.0.2.1"))
	assert.ErrorIs(t, err, errFull)
}

func TestBehindAProxyEachClientIsItsOwnSource(t *testing.T) {
	port := must(net.Listen("tcp", "127.0.0.1:0"))
	require.NoError(t, port.Close())
	addr := port.Addr().String()
	m := start(t, Config{WebSocket: addr, WebSocketURL: "ws://" + addr + "/play", Proxied: true}, time.Hour)
	from := func(client string) dial {
		return func(ctx context.Context, e Endpoints, _ http.Header) (*line, error) {
			return dialWebSocket(ctx, e, http.Header{"X-Forwarded-For": {client}})
		}
	}
	for i := range maxWaitingPerSource {
		m.open(t, from(fmt.Sprintf("198.51.100.%d, 192.0.2.1", i)))
	}
	_, err := from("192.0.2.1")(t.Context(), m.Endpoints(), nil)
	require.ErrorContains(t, err, "429")
	_, err = from("")(t.Context(), m.Endpoints(), nil)
	require.ErrorContains(t, err, "400")
	m.join(t, "ada", m.open(t, from("192.0.2.2"))).plays(t, m)
}

func TestOnlyAProxyIsBelieved(t *testing.T) {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr, r.Header["X-Forwarded-For"] = "127.0.0.1:5", []string{"198.51.100.1", "198.51.100.2, 2001:db8::1"}
	assert.Equal(t, "127.0.0.1:5", must(new(Server).clientOf(r)).String())
	assert.Equal(t, "[2001:db8::1]:5", must((&Server{config: Config{Proxied: true}}).clientOf(r)).String())
}

func TestTheOutboxKeepsTheNewest(t *testing.T) {
	o, dropped := newOutbox(), 0
	for i := range outboxRoom + 2 {
		dropped += o.put(0, []byte{byte(i)})
	}
	assert.Equal(t, 2, dropped)
	assert.Equal(t, []byte{2}, o.take(nil))

	assert.Zero(t, o.put(staleAfter, []byte("recent")))
	assert.Equal(t, outboxRoom-1, o.put(staleAfter+1, []byte("new")))
	assert.Equal(t, "recent", string(o.take(nil)))
	assert.Equal(t, "new", string(o.take(nil)))
	assert.True(t, o.empty())
}
