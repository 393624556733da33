package bridge

import (
	"time"

	"github.com/repnode/repnode/perf"
)

// Busy returns how long ago the node last waited for the game to write or read, or zero if it is waiting now. By
// that a watchdog can tell a node that is stuck from one whose game has paused. Any goroutine may call it.
func (c *Conn) Busy() time.Duration {
	if since := c.busySince.Load(); since != 0 {
		return perf.Now() - time.Duration(since)
	}
	return 0
}

func (c *Conn) rest() { c.busySince.Store(0) }
func (c *Conn) work() { c.busySince.Store(int64(perf.Now())) }
