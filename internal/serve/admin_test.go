package serve

import (
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/repnode/repnode/node/bridge/bridgepb"
)

func TestTheAdminPortOutlastsEachGame(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	result, stop := start(t, "[admin]\naddr = '"+free.Addr().String()+"'")
	answers := func(path string, status int) func() bool {
		return func() bool {
			response, err := http.Get("http://" + free.Addr().String() + path)
			return err == nil && response.Body.Close() == nil && response.StatusCode == status
		}
	}
	require.Eventually(t, answers("/healthz", http.StatusOK), time.Minute, 5*time.Millisecond)
	for range 2 {
		require.Eventually(t, answers("/readyz", http.StatusServiceUnavailable), time.Minute, 5*time.Millisecond)
		assert.True(t, answers("/metrics", http.StatusOK)())
		g, _ := hello(t)
		require.Eventually(t, func() bool {
			tick := g.ask(t, &pb.FromGame{Body: &pb.FromGame_Begin{Begin: &pb.Begin{}}}).GetEvents().GetTick()
			g.ask(t, &pb.FromGame{Id: 1, Body: &pb.FromGame_Commit{Commit: &pb.Commit{Tick: tick}}})
			return answers("/readyz", http.StatusOK)()
		}, time.Minute, 5*time.Millisecond)
		require.NoError(t, g.Close())
	}
	stop()
	require.NoError(t, <-result)
}

func TestTheAdminPortIsNotOpenedUnsafely(t *testing.T) {
	for file, want := range map[string]string{
		"addr = ':0'":                        "admin.addr: it is not loopback, and the port shows hidden game state: give admin.token",
		"addr = '127.0.0.1:0'\ntoken = 'hi'": "admin.token: a token must be at least 16 characters",
	} {
		result, stop := start(t, "[admin]\n"+file)
		assert.ErrorContains(t, <-result, want)
		stop()
	}
}
