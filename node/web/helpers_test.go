package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/quic-go/webtransport-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

const deadline = 30 * time.Second

var quiet = slog.New(slog.DiscardHandler)

type (
	counter struct{ Ticks uint32 }
	call    struct{ Text string }
	echo    struct{ Text string }
)

// match is a running node with one object, which counts its ticks. It echoes what it is called.
type match struct {
	*Server
	ticks atomic.Uint32
	stats atomic.Pointer[node.Stats]
	end   func() // closes the node
}

func newNode(t *testing.T, config node.Config) *node.Node {
	config.Logger = quiet
	n, err := node.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, n.Close()) })
	return n
}

func start(t *testing.T, config Config, patience time.Duration) *match {
	n, m := newNode(t, node.Config{Shards: 2}), new(match)
	counters := must(core.Register[counter](n.World(), core.Settings{}))
	c, echoes := counters.Get(must(counters.Spawn(new(counter)))), must(node.Declare[echo](n, node.Reliable))
	require.NoError(t, node.Handle(n, node.Reliable, func(p *node.Player, _ core.Handle, m call) {
		assert.NoError(t, echoes.Send(p, echo(m)))
	}))
	n.OnTick(func(time.Duration) {
		c.Ticks = m.ticks.Add(1)
		m.stats.Store(new(n.Stats()))
	})
	config.Logger = cmp.Or(config.Logger, quiet)
	var err error
	m.Server, err = listen(n, config, patience)
	require.NoError(t, err)

	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		assert.NoError(t, n.Run(ctx))
	}()
	m.end = func() { stop(); <-ended }
	t.Cleanup(func() {
		m.end()
		assert.NoError(t, m.Close())
		m.awaitOpen(t, 0)
		assert.Zero(t, m.lobby.waiting)
		assert.Empty(t, m.lobby.sources)
	})
	return m
}

func (m *match) awaitOpen(t *testing.T, want int) {
	t.Helper()
	require.Eventually(t, func() bool {
		m.lobby.mu.Lock()
		defer m.lobby.mu.Unlock()
		return m.lobby.open == want
	}, deadline, time.Millisecond)
}

// line is the client's end of either transport.
type line struct {
	receive func() ([]byte, error)
	send    func([]byte) error
	close   func() error
}

type dial func(ctx context.Context, e Endpoints, header http.Header) (*line, error)

var transports = map[string]dial{"WebTransport": dialWebTransport, "WebSocket": dialWebSocket}

func eachTransport(t *testing.T, test func(*testing.T, dial)) {
	for name, dial := range transports {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, dial)
		})
	}
}

// byHash checks a certificate as a browser does with serverCertificateHashes.
func byHash(e Endpoints) *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		if !slices.Contains(e.Certificates, sha256.Sum256(state.PeerCertificates[0].Raw)) {
			return errors.New("the certificate has none of the hashes")
		}
		return nil
	}}
}

func dialWebTransport(ctx context.Context, e Endpoints, header http.Header) (*line, error) {
	_, session, err := (&webtransport.Transport{TLSClientConfig: byHash(e)}).Dial(ctx, e.WebTransport, header) //nolint:bodyclose // it is the session
	if err != nil {
		return nil, err
	}
	return &line{datagrams{session}.read, session.SendDatagram, func() error { return session.CloseWithError(0, "") }}, nil
}

func dialWebSocket(ctx context.Context, e Endpoints, header http.Header) (*line, error) {
	conn, _, err := websocket.Dial(ctx, e.WebSocket, &websocket.DialOptions{ //nolint:bodyclose // Dial does
		HTTPHeader: header, HTTPClient: &http.Client{Transport: &http.Transport{TLSClientConfig: byHash(e)}},
	})
	if err != nil {
		return nil, err
	}
	m := &messages{conn: conn}
	return &line{m.read, m.write, conn.CloseNow}, nil
}

func (m *match) open(t *testing.T, dial dial) *line {
	l, err := dial(t.Context(), m.Endpoints(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.close() })
	return l
}

// awaitEnd waits until the node has closed the line.
func (l *line) awaitEnd(t *testing.T) {
	t.Helper()
	late := time.AfterFunc(deadline, func() { _ = l.close() })
	for err := error(nil); err == nil; {
		_, err = l.receive()
	}
	require.True(t, late.Stop(), "the node kept the connection")
}

// socket is what a Go client takes for UDP. Its line can be changed under it.
type socket struct {
	net.Conn
	line    atomic.Pointer[line]
	arrived chan []byte
	open    context.Context
	close   context.CancelFunc
	delay   atomic.Int64 // before each read of the line
}

func newSocket(l *line) *socket {
	s := &socket{arrived: make(chan []byte)}
	s.open, s.close = context.WithCancel(context.Background())
	s.use(l)
	return s
}

func (s *socket) use(l *line) {
	s.line.Store(l)
	go func() {
		for datagram, err := l.receive(); err == nil; datagram, err = l.receive() {
			select {
			case s.arrived <- slices.Clone(datagram):
			case <-s.open.Done():
				return
			}
			time.Sleep(time.Duration(s.delay.Load()))
		}
	}()
}

func (s *socket) Read(buffer []byte) (int, error) {
	select {
	case datagram := <-s.arrived:
		return copy(buffer, datagram), nil
	case <-s.open.Done():
		return 0, net.ErrClosed
	case <-time.After(100 * time.Millisecond):
		return 0, os.ErrDeadlineExceeded
	}
}

func (s *socket) Write(datagram []byte) (int, error) {
	return len(datagram), s.line.Load().send(datagram)
}
func (s *socket) SetReadDeadline(time.Time) error { return nil }
func (s *socket) Close() error                    { s.close(); return nil }

func (s *socket) dial(ctx context.Context, join string) (*client.Client, error) {
	return client.Dialer{Open: func(context.Context, string, string) (net.Conn, error) { return s, nil }}.Dial(ctx, join)
}

type player struct {
	*client.Client
	socket *socket
	ticks  uint32
	heard  []string
}

// join joins by a line, or by UDP if there is none.
func (m *match) join(t *testing.T, name string, l *line) *player {
	p, dial := new(player), client.Dial
	if l != nil {
		p.socket = newSocket(l)
		dial = p.socket.dial
	}
	var err error
	p.Client, err = dial(t.Context(), must(m.Invite(name, nil)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = p.Close() })
	must(client.Mirror(p.Client, client.Hooks[counter]{
		Change: func(_ schema.Handle, c, _ *counter, _ client.Fields) { p.ticks = c.Ticks },
	}))
	require.NoError(t, client.Handle(p.Client, func(_ schema.Handle, m echo) { p.heard = append(p.heard, m.Text) }))
	return p
}

func (p *player) until(t *testing.T, done func() bool) {
	t.Helper()
	for end := time.Now().Add(deadline); !done(); time.Sleep(2 * time.Millisecond) {
		require.NoError(t, p.Update())
		require.True(t, time.Now().Before(end), "it never happened")
	}
}

// plays checks that new state arrives, and that a message of many full datagrams goes there and back.
func (p *player) plays(t *testing.T, m *match) {
	t.Helper()
	text, now := strings.Repeat("ping ", 2000), m.ticks.Load()
	p.heard = nil
	require.NoError(t, client.Send(p.Client, call{text}))
	p.until(t, func() bool { return p.ticks > now && len(p.heard) > 0 })
	require.Equal(t, []string{text}, p.heard)
}
