package serve

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/agones"
	"github.com/repnode/repnode/node/systemd"
)

// life is the process as whatever supervises it sees it: systemd, Agones, or somebody at a terminal.
type life struct {
	*Config
	ctx      context.Context // ends when the process is to stop
	stop     func()
	hurried  context.Context // ends when it is not to wait for its players either
	node     atomic.Pointer[node.Node]
	sidecar  *agones.Sidecar // nil outside Agones
	readying sync.WaitGroup
	unnotify func() // nil until the first node is listening
}

func newLife(ctx context.Context, c *Config) (l *life, err error) {
	if c.GOMAXPROCS != 0 {
		runtime.GOMAXPROCS(c.GOMAXPROCS)
	}
	l = &life{Config: c, hurried: context.Background()}
	if l.ctx, l.stop = context.WithCancel(ctx); c.Node.DrainTime > 0 {
		l.hurried = secondSignal()
	}
	if c.agonesPort == "" {
		return l, nil
	}
	return l, l.joinAgones()
}

// secondSignal returns a context that a second SIGINT or SIGTERM ends. A third has its usual effect.
func secondSignal() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		<-signals
		signal.Stop(signals)
		cancel()
	}()
	return ctx
}

// joinAgones names the match after the GameServer, or else one token would do for every node of a Fleet.
func (l *life) joinAgones() error {
	var told string
	sidecar, server, err := agones.Connect(l.ctx, agones.Config{
		Port: l.agonesPort, Alive: l.alive, Logger: l.Node.Logger,
		OnChange: func(g agones.GameServer) {
			if addr := g.Addr("players"); told != g.Status.State+addr {
				told = g.Status.State + addr
				l.Node.Logger.Info("Agones has the game server", "name", g.Meta.Name, "state", g.Status.State, "public_addr", addr)
			}
			if g.Ending() {
				l.stop()
			}
		},
	})
	if err != nil && l.ctx.Err() == nil {
		return err
	}
	l.sidecar, l.Once, l.Node.Match = sidecar, true, cmp.Or(l.Node.Match, server.Meta.Name)
	return nil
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

func (l *life) readyOnceServing(n *node.Node) {
	for look := time.Tick(20 * time.Millisecond); n.Status().State != node.Serving; {
		select {
		case <-look:
		case <-l.ctx.Done():
			return
		}
	}
	if err := l.sidecar.Ready(l.ctx); err != nil && l.ctx.Err() == nil {
		l.Node.Logger.Error("no matchmaker can find this node, so it stops", "error", err)
		l.stop()
	}
}

// alive leaves a stalled game to bridge.timeout, which tells the players, for as long as that should take.
func (l *life) alive() error {
	n := l.node.Load()
	if n == nil {
		return nil
	}
	err, timeout := n.Alive(), l.Bridge.Timeout
	if errors.Is(err, node.ErrStalled) && (timeout == 0 || n.Status().SinceTick < timeout+time.Second) {
		return nil
	}
	return err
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
