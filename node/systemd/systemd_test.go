//go:build linux

package systemd_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/repnode/repnode/node/systemd"
)

func TestReadyThenTheWatchdogWhileAliveThenStopping(t *testing.T) {
	t.Chdir(t.TempDir())
	socket, err := net.ListenPacket("unixgram", "notify")
	require.NoError(t, err)
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", "notify")
	t.Setenv("WATCHDOG_USEC", "8000")
	t.Setenv("WATCHDOG_PID", "")
	read := func(within time.Duration) string {
		require.NoError(t, socket.SetReadDeadline(time.Now().Add(within)))
		data := make([]byte, 256)
		n, _, _ := socket.ReadFrom(data)
		return string(data[:max(n, 0)])
	}

	var asked atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop, err := systemd.Notify(ctx, systemd.Config{DrainTime: time.Minute, Logger: slog.New(slog.DiscardHandler), Alive: func() error {
		if asked.Add(1) > 2 {
			return errors.New("wedged")
		}
		return nil
	}})
	require.NoError(t, err)
	defer stop()
	for _, want := range []string{"READY=1", "WATCHDOG=1", "WATCHDOG=1"} {
		require.Equal(t, want, read(time.Minute))
	}
	require.Eventually(t, func() bool { return asked.Load() > 6 }, time.Minute, time.Millisecond)
	cancel()
	assert.Equal(t, "STOPPING=1\nEXTEND_TIMEOUT_USEC=90000000", read(time.Minute), "a wedged node fed no watchdog before this")
	asked.Store(0)
	assert.Equal(t, "WATCHDOG=1", read(time.Minute), "a node that drains is still watched")
}

func TestOutsideAUnitNothingHappensAndABadOneIsNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("NOTIFY_SOCKET", "")
	t.Setenv("WATCHDOG_USEC", "")
	stop, err := systemd.Notify(t.Context(), systemd.Config{})
	require.NoError(t, err)
	stop()

	require.NoError(t, os.Setenv("NOTIFY_SOCKET", "missing"))
	_, err = systemd.Notify(t.Context(), systemd.Config{})
	assert.ErrorContains(t, err, "NOTIFY_SOCKET")
	require.NoError(t, os.Setenv("WATCHDOG_USEC", "soon"))
	_, err = systemd.Notify(t.Context(), systemd.Config{})
	assert.ErrorContains(t, err, "WATCHDOG_USEC")
}
