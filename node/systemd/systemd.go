// Package systemd tells systemd how a node is doing, for a unit of Type=notify. Outside such a unit it does
// nothing, so a game can always call it. docs/operations.md has the unit.
//
// The watchdog is fed only while the node is alive, so a wedged tick or shard gets the process restarted.
package systemd

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/internal/logs"
)

// Config is what systemd is told.
type Config struct {
	// Alive returns why the watchdog is not to be fed. It is usually the node's method of that name.
	Alive func() error
	// DrainTime is the node's. systemd is asked to wait that long and more, whatever TimeoutStopSec says.
	DrainTime time.Duration
	Logger    *slog.Logger // by default slog's
}

// closeTime is ample for closing a node that has drained.
const closeTime = 30 * time.Second

// Notify says that the service is ready, and that it is stopping once ctx ends. It feeds the watchdog until
// stop is called, which is when the node has closed.
func Notify(ctx context.Context, c Config) (stop func(), err error) {
	watchdog, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		return nil, fmt.Errorf("systemd's watchdog: %w", err)
	}
	if listens, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return nil, fmt.Errorf("NOTIFY_SOCKET: %w", err)
	} else if !listens {
		return func() {}, nil
	}
	c.Logger = logs.Limit(cmp.Or(c.Logger, slog.Default()))
	var running sync.WaitGroup
	stopped := make(chan struct{})
	feed := time.Tick(watchdog / 4) // never, without a watchdog
	running.Go(func() { crash.Guard(func() { c.report(ctx.Done(), stopped, feed) }) })
	return sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	}), nil
}

func (c Config) report(stopping, stopped <-chan struct{}, feed <-chan time.Time) {
	for {
		select {
		case <-stopped:
			return
		case <-stopping:
			stopping = nil
			c.send(fmt.Sprintf("%s\nEXTEND_TIMEOUT_USEC=%d", daemon.SdNotifyStopping, (c.DrainTime + closeTime).Microseconds()))
		case <-feed:
			if err := c.Alive(); err != nil {
				c.Logger.Error("the watchdog is not being fed", "error", err)
			} else {
				c.send(daemon.SdNotifyWatchdog)
			}
		}
	}
}

func (c Config) send(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		c.Logger.Warn("systemd could not be notified", "error", err)
	}
}
