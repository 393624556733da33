package serve

import (
	"cmp"
	"time"

	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/node/agones"
)

// joinAgones names the match after the GameServer, or else one token would do for every node of a Fleet.
func (l *life) joinAgones() error {
	if l.agonesPort == "" {
		return nil
	}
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
