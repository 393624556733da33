package node

import (
	"log/slog"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/internal/secure"
	"github.com/repnode/repnode/perf"
)

// Package web has the tests with real clients.

var tunnelClient = netip.MustParseAddrPort("127.0.0.1:1")

// openTunnel returns a tunnel, and an outlet as a shard has.
func openTunnel(t *testing.T, send func([]byte) int) (*Node, *Tunnel, *outlet) {
	n, err := New(Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	tunnel, err := n.OpenTunnel(tunnelClient, send)
	require.NoError(t, err)
	out := n.udp.newOutlet(n.router)
	t.Cleanup(func() {
		out.close()
		assert.NoError(t, n.Close())
	})
	return n, tunnel, out
}

func TestAStuckTunnelHoldsUpNoSender(t *testing.T) {
	_, tunnel, out := openTunnel(t, func([]byte) int {
		<-t.Context().Done()
		return 0
	})
	failed := 0
	for range outletRoom + 5 {
		failed += out.send([]Datagram{{Path: tunnel.path, Data: []byte("state")}})
	}
	assert.Equal(t, 5, failed)
}

func TestSendingToATunnelAllocatesNothing(t *testing.T) {
	sent := make(chan int)
	_, tunnel, out := openTunnel(t, func(datagram []byte) int {
		sent <- len(datagram)
		return 0
	})
	batch, total := []Datagram{{Path: tunnel.path, Data: make([]byte, 200)}}, 0
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		out.send(batch)
		total += <-sent
	}))
	assert.Equal(t, 101*200, total)
}

func TestWhatATunnelCannotCarryIsCounted(t *testing.T) {
	n, tunnel, out := openTunnel(t, func([]byte) int { return 0 })
	tunnel.Deliver(make([]byte, secure.MaxDatagram+1))
	assert.EqualValues(t, 1, n.tally.Read()[perf.Malformed])

	tunnel.Close()
	out.send([]Datagram{{Path: tunnel.path}})
	assert.Eventually(t, func() bool { return n.tally.Read()[perf.SendFailed] == 1 }, 30*time.Second, time.Millisecond)
}

func TestATunnelNeedsASocketAndAnAddress(t *testing.T) {
	n, _, _ := openTunnel(t, nil)
	_, err := n.OpenTunnel(netip.AddrPort{}, nil)
	require.ErrorContains(t, err, "address")
	manual, err := NewManual(ManualConfig{})
	require.NoError(t, err)
	_, err = manual.OpenTunnel(tunnelClient, nil)
	assert.ErrorContains(t, err, "manual")
}
