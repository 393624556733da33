package agones_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node/agones"
	"github.com/repnode/repnode/node/agones/agonestest"
)

var quiet = slog.New(slog.DiscardHandler)

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, time.Minute, time.Millisecond, what)
}

// lines is a log that can be waited for.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func TestAGameServersLifeWithASidecarThatStartsLateAndRestarts(t *testing.T) {
	stand, log := agonestest.New(t), make(lines, 1)
	var latest atomic.Pointer[agones.GameServer]
	var refusals atomic.Int64
	var wedged atomic.Bool
	config := agones.Config{
		Port: stand.Port, HealthInterval: time.Millisecond, Logger: slog.New(slog.NewTextHandler(log, nil)),
		OnChange: func(g agones.GameServer) { latest.Store(&g) },
		Alive: func() error {
			if wedged.Load() {
				refusals.Add(1)
				return errors.New("wedged")
			}
			return nil
		},
	}
	var sidecar *agones.Sidecar
	var server agones.GameServer
	connected := make(chan error)
	go func() {
		var err error
		sidecar, server, err = agones.Connect(t.Context(), config)
		connected <- err
	}()
	require.Contains(t, <-log, "waiting for the Agones sidecar")
	stand.Start()
	require.NoError(t, <-connected)
	assert.Equal(t, []any{agonestest.Name, agonestest.Addr, "", "duel", false, false},
		[]any{server.Meta.Name, server.Addr("players"), server.Addr("other"), server.Meta.Labels["mode"], server.Allocated(), server.Ending()})

	require.NoError(t, sidecar.Ready(t.Context()))
	eventually(t, "ready", func() bool { return latest.Load() != nil && latest.Load().Status.State == "Ready" })
	stand.Stop()
	stand.Allocate()
	stand.Start()
	eventually(t, "the allocation that came while the sidecar was away", func() bool { return latest.Load().Allocated() })

	pings := stand.Posts("/health")
	eventually(t, "pings", func() bool { return stand.Posts("/health") > pings+2 })
	wedged.Store(true)
	eventually(t, "a refusal", func() bool { return refusals.Load() > 0 })
	pings = stand.Posts("/health")
	eventually(t, "more", func() bool { return refusals.Load() > 10 })
	assert.Equal(t, pings, stand.Posts("/health"), "a wedged node sends no ping")

	stand.Delete()
	eventually(t, "deleted", func() bool { return latest.Load().Ending() })
	require.NoError(t, sidecar.Close())
	assert.Equal(t, 1, stand.Posts("/shutdown"))
}

func TestWhatIsNoSidecarIsNamed(t *testing.T) {
	serving := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		at, err := url.Parse(server.URL)
		require.NoError(t, err)
		return at.Port()
	}
	elsewhere := serving(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for want, port := range map[string]string{
		`is "http", and must be a port`:  "http",
		`is "0", and must be a port`:     "0",
		`is "65536", and must be a port`: "65536",
		"GET /gameserver: dial":          agonestest.New(t).Port,
		"it answered 404":                serving(http.NotFound),
		"it answered 302":                serving(http.RedirectHandler("http://127.0.0.1:"+elsewhere, http.StatusFound).ServeHTTP),
		"invalid character":              serving(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) }),
	} {
		_, _, err := agones.Connect(t.Context(), agones.Config{Port: port, Patience: time.Millisecond, Logger: quiet})
		assert.ErrorContains(t, err, agones.PortVariable)
		assert.ErrorContains(t, err, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := agones.Connect(ctx, agones.Config{Port: agonestest.New(t).Port, Logger: quiet})
	assert.ErrorIs(t, err, context.Canceled)
}
