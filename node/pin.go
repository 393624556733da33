package node

import (
	"fmt"

	"github.com/repnode/repnode/perf"
)

// checkCPUs tries them, since nothing else tells for sure.
func checkCPUs(name string, cpus []int) error {
	unpin, err := perf.Pin(cpus...)
	if err != nil {
		return fmt.Errorf("%s is %v, but %w", name, cpus, err)
	}
	unpin()
	return nil
}

// pinOwner runs at the first tick, since only then is it known which goroutine owns the world.
func (n *Node) pinOwner() {
	if n.live {
		n.pace.unpin = n.pin("OwnerCPUs", n.config.OwnerCPUs...)
	}
}

// pin goes on unpinned if it must. The CPUs were there when the node was made, and a match may be under way.
func (n *Node) pin(setting string, cpus ...int) (unpin func()) {
	unpin, err := perf.Pin(cpus...)
	if err != nil {
		n.config.Logger.Error("a goroutine could not be pinned", "setting", setting, "error", err)
		return func() {}
	}
	return unpin
}
