package serve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/agones"
	"github.com/repnode/repnode/node/bridge"
	"github.com/repnode/repnode/node/systemd"
)

// life is the process as whatever supervises it sees it: systemd, Agones, or somebody at a terminal.
type life struct {
	*Config
	ctx      context.Context // ends when the process is to stop
	stop     func()
	hurried  context.Context // ends when it is not to wait for its players either
	unhook   func()          // stops listening for that
	node     atomic.Pointer[node.Node]
	game     atomic.Pointer[bridge.Conn] // the last to attach
	sidecar  *agones.Sidecar             // nil outside Agones
	readying sync.WaitGroup
	unnotify func() // nil until the first node is listening
}

func newLife(ctx context.Context, c *Config) *life {
	if c.GOMAXPROCS != 0 {
		runtime.GOMAXPROCS(c.GOMAXPROCS)
	}
	l := &life{Config: c}
	l.ctx, l.stop = context.WithCancel(ctx)
	l.hurried, l.unhook = secondSignal()
	return l
}

// secondSignal returns a context that a second SIGINT or SIGTERM ends, so that it costs neither players their
// last messages nor a recording its end. A third has its usual effect.
func secondSignal() (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer cancel()
		defer signal.Stop(signals)
		for range 2 {
			select {
			case <-signals:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

// listening takes each node as it is made. The first makes the process ready for its game, which is what
// systemd starts next; Agones hands out players, so it is told only once the game is ticking.
func (l *life) listening(n *node.Node) (err error) {
	if l.node.Swap(n) != nil {
		return nil
	}
	if l.sidecar != nil {
		l.readying.Go(func() { l.readyOnceServing(n) })
	}
	l.unnotify, err = systemd.Notify(l.ctx, systemd.Config{Alive: l.alive, DrainTime: l.Node.DrainTime, Logger: l.Node.Logger})
	return err
}

// alive minds ticks that have stopped only if it is not the game that is being waited for. That one is left to
// bridge.timeout, which tells the players.
func (l *life) alive() error {
	n, game := l.node.Load(), l.game.Load()
	if n == nil {
		return nil
	}
	err := n.Alive()
	if !errors.Is(err, node.ErrStalled) || game == nil {
		return err
	}
	if busy := game.Busy(); busy > time.Second {
		return fmt.Errorf("the world's owner has been stuck for %v", busy.Round(time.Millisecond))
	}
	return nil
}

// drained returns the context of a node's match, which outlasts the process's by the drain.
func (l *life) drained(n *node.Node) (context.Context, func()) {
	ctx, cancel := n.AfterDrain(l.ctx)
	forget := context.AfterFunc(l.hurried, cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}

// end runs after the last node has closed. A sidecar that has gone by then is no failure of the match.
func (l *life) end() {
	defer l.unhook()
	l.stop()
	if l.readying.Wait(); l.unnotify != nil {
		l.unnotify()
	}
	if l.sidecar == nil {
		return
	}
	if err := l.sidecar.Close(); err != nil {
		l.Node.Logger.Warn("Agones was not told that the match is over", "error", err)
	}
}
