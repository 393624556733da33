package node

import (
	"context"
	"errors"
	"time"

	"github.com/repnode/repnode/internal/crash"
)

var errDraining = errors.New("the node is shutting down, and admits nobody new")

// Drain stops admissions for good, while the match goes on. Players who are in it can still resume and rejoin.
// Any goroutine may call it.
func (n *Node) Drain() { n.board.reach(Draining) }

// turnsAway reports whether a player is one too many for a node that is draining. Any goroutine may call it.
func (n *Node) turnsAway(player string) bool {
	_, present := n.byName.Load(player)
	return !present && n.Status().State == Draining
}

// AfterDrain is the part of Run that a game with its own loop needs in order to stop well. When ctx ends, as on
// SIGTERM, the node drains; the context that is returned ends once no player is left or Config.DrainTime has
// passed. The game ticks until then, and calls Close. Cancel cuts the wait short.
func (n *Node) AfterDrain(ctx context.Context) (drained context.Context, cancel context.CancelFunc) {
	if n.config.DrainTime == 0 {
		return context.WithCancel(ctx)
	}
	drained, cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer cancel()
		select {
		case <-ctx.Done():
			crash.Guard(func() { n.awaitEmpty(drained) })
		case <-drained.Done():
		}
	}()
	return drained, cancel
}

func (n *Node) awaitEmpty(ctx context.Context) {
	const lookEvery = 20 * time.Millisecond
	n.Drain()
	n.config.Logger.Info("draining", "players", n.byName.Size(), "deadline", n.config.DrainTime)
	for look, deadline := time.Tick(lookEvery), time.After(n.config.DrainTime); n.byName.Size() > 0; {
		select {
		case <-look:
		case <-ctx.Done():
			return
		case <-deadline:
			n.config.Logger.Warn("the drain's time is up", "players", n.byName.Size())
			return
		}
	}
}
