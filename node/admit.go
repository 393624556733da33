package node

import (
	"errors"

	"github.com/repnode/repnode/internal/crash"
	"github.com/repnode/repnode/perf"
)

// askAdmit runs the game's hook for the handshake. It gives the hook a goroutine, so that one which is stuck cannot hang
// Close, and the player is still answered if it panics.
func (n *Node) askAdmit(hook func(Claims) error, claims Claims) error {
	if !n.live {
		return hook(claims)
	}
	n.board.admittingSince.Store(int64(perf.Now()))
	defer n.board.admittingSince.Store(0)
	verdict := make(chan error, 1)
	if n.running.Err() == nil { // or the last call may not have returned
		go crash.Guard(func() { verdict <- hook(claims) })
	}
	select {
	case err := <-verdict:
		return err
	case <-n.running.Done():
		if crash.Begun() {
			return errors.New(crashed.Text)
		}
		return errDraining
	}
}
