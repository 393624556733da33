package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/repnode/repnode/perf"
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
			n.awaitEmpty(drained)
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

// ErrStalled is what Alive's error matches if it is the game that has stopped, and not a shard.
var ErrStalled = errors.New("the game has stopped ticking")

// Alive returns an error if a shard is stuck, or the game has begun to tick and stopped. It is for a watchdog,
// which should be more patient than its second or so. Any goroutine may call it.
func (n *Node) Alive() error {
	for i, w := range n.workers {
		if since := time.Duration(w.steppingSince.Load()); since != 0 && perf.Now()-since > time.Second {
			return fmt.Errorf("shard %d has been stuck for %v", i, (perf.Now() - since).Round(time.Millisecond))
		}
	}
	if s := n.Status(); s.Stalled() {
		return fmt.Errorf("%w, for %v", ErrStalled, s.SinceTick.Round(time.Millisecond))
	}
	return nil
}
