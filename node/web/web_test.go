package web

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/perf"
)

func TestPlayersOfAllTransportsShareAMatch(t *testing.T) {
	t.Parallel()
	m := start(t, Config{}, patience)
	var players []*player
	for i := range 3 {
		players = append(players,
			m.join(t, fmt.Sprint("wt", i), m.open(t, dialWebTransport)),
			m.join(t, fmt.Sprint("ws", i), m.open(t, dialWebSocket)),
			m.join(t, fmt.Sprint("udp", i), nil))
	}
	for _, p := range players {
		p.plays(t, m)
	}
	assert.Equal(t, len(players), m.stats.Load().Players)

	go func() { // as a game's main does
		m.end()
		_ = m.Close() // the clean-up checks the result
	}()
	for _, p := range players {
		var reason *client.Reason
		require.ErrorAs(t, p.Run(t.Context(), nil), &reason)
		assert.Equal(t, client.Shutdown, reason.Cause)
	}
}

func TestATokenIsSpentForEveryTransport(t *testing.T) {
	eachTransport(t, func(t *testing.T, dial dial) {
		m := start(t, Config{}, patience)
		join := must(m.Invite("ada", nil))
		first, err := client.Dial(t.Context(), join)
		require.NoError(t, err)
		defer first.Close()
		_, err = newSocket(m.open(t, dial)).dial(t.Context(), join)
		assert.ErrorContains(t, err, "already been used")
	})
}

func TestASessionMovesToAnotherConnection(t *testing.T) {
	t.Parallel()
	m := start(t, Config{}, patience)
	p := m.join(t, "ada", m.open(t, dialWebTransport))
	for _, dial := range []dial{dialWebSocket, dialWebSocket, dialWebTransport} {
		require.NoError(t, p.socket.line.Load().close())
		p.socket.use(m.open(t, dial))
		p.plays(t, m)
	}
	m.awaitOpen(t, 1)
}

func TestTheOperatorsCertificateServesBoth(t *testing.T) {
	eachTransport(t, func(t *testing.T, dial dial) {
		own := selfSigned(time.Now())
		m := start(t, Config{TLS: &tls.Config{Certificates: []tls.Certificate{*own}}}, patience)
		e := m.Endpoints()
		assert.Empty(t, e.Certificates)
		assert.Regexp(t, "^wss://", e.WebSocket)
		_, err := dial(t.Context(), e, nil)
		require.ErrorContains(t, err, "none of the hashes")

		e.Certificates = append(e.Certificates, sha256.Sum256(own.Certificate[0]))
		l, err := dial(t.Context(), e, nil)
		require.NoError(t, err)
		m.join(t, "ada", l).plays(t, m)
	})
}

func TestOnlyListedOriginsConnect(t *testing.T) {
	eachTransport(t, func(t *testing.T, dial dial) {
		log := must(os.Create(filepath.Join(t.TempDir(), "log")))
		defer log.Close()
		m := start(t, Config{Origins: []string{"https://game.example"}, Logger: slog.New(slog.NewTextHandler(log, nil))}, patience)
		e := m.Endpoints()
		l, err := dial(t.Context(), e, http.Header{"Origin": {"https://game.example"}})
		require.NoError(t, err)
		require.NoError(t, l.close())
		for _, origin := range []string{"https://other.example", "null", "http://" + parseURL(e.WebSocket).Host, "https://" + parseURL(e.WebTransport).Host} {
			_, err = dial(t.Context(), e, http.Header{"Origin": {origin}})
			assert.ErrorContains(t, err, "403", origin)
		}
		logged := string(must(os.ReadFile(log.Name())))
		assert.Contains(t, logged, "origin=https://other.example")
		assert.NotContains(t, logged, "origin=null", "strangers could fill the log")
	})
}

func TestABackendAsksForTheQuery(t *testing.T) {
	m := start(t, Config{}, patience)
	response, err := http.Get(strings.Replace(m.Endpoints().WebSocket, "ws", "http", 1))
	require.NoError(t, err)
	defer response.Body.Close()
	query := string(must(io.ReadAll(response.Body)))
	assert.Equal(t, m.Endpoints(), must(ParseEndpoints(query)))
	assert.True(t, strings.HasSuffix(must(m.Invite("ada", nil)), "?"+query))
}

// The reader takes a third of what the node sends. Were that queued, it would have seen only a third of
// the ticks at any time, and fall behind for ever.
func TestASlowReaderGetsFresherState(t *testing.T) {
	t.Parallel()
	m := start(t, Config{}, patience)
	slow, quick := m.join(t, "slow", m.open(t, dialWebSocket)), m.join(t, "quick", m.open(t, dialWebSocket))
	slow.plays(t, m)
	slow.socket.delay.Store(int64(100 * time.Millisecond))
	from := m.ticks.Load()
	slow.until(t, func() bool { return slow.ticks > from+120 })
	assert.Less(t, m.ticks.Load()-slow.ticks, uint32(90), "ticks behind; a queue would make it 240")
	assert.Positive(t, m.stats.Load().Counters[perf.SendFailed])
	quick.plays(t, m)

	slow.socket.delay.Store(0)
	slow.plays(t, m)
}
