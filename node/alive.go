package node

import (
	"errors"
	"fmt"
	"time"

	"github.com/repnode/repnode/perf"
)

// ErrStalled is what Alive's error matches if it is the game that has stopped, and not a shard or a hook.
var ErrStalled = errors.New("the game has stopped ticking")

// Alive returns an error if a shard or Config.Admit is stuck, or the game has begun to tick and stopped. It is for a
// watchdog, which should be more patient than its few seconds. Any goroutine may call it.
func (n *Node) Alive() error {
	for i, w := range n.workers {
		if since := time.Duration(w.steppingSince.Load()); since != 0 && perf.Now()-since > time.Second {
			return fmt.Errorf("shard %d has been stuck for %v", i, (perf.Now() - since).Round(time.Millisecond))
		}
	}
	s := n.Status()
	if err := s.stuckAdmit(); err != nil {
		return err
	}
	if s.Stalled() {
		return fmt.Errorf("%w, for %v", ErrStalled, s.SinceTick.Round(time.Millisecond))
	}
	return nil
}
