package serve

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/repnode/repnode/node/bridge"
)

// mostCPUs is as many as Linux's usual mask has.
const mostCPUs = 1024

// goName is how package node's errors begin. Here the key is named instead.
var goName = regexp.MustCompile(`^\w+`)

// checkGiven refuses a zero that package node would take for no setting, and so for its default.
func (c *Config) checkGiven(s setting) error {
	if count, isCount := s.value.(*int); isCount && *count == 0 || s.value == &c.Node.Timeout && c.Node.Timeout == 0 {
		return errors.New("it is 0, and must be more: leave it out for the default")
	}
	return nil
}

// checkRanges runs after each value is set, so whatever it finds is that value's fault.
func (c *Config) checkRanges() error {
	const leastBytes = 1024
	switch b := &c.Bridge; {
	case b.Socket == "":
		return errors.New("it cannot be empty")
	case b.SocketMode != 0o600 && b.SocketMode != 0o660:
		return fmt.Errorf("it is %#o, and must be 0600 or 0660: whoever can connect controls the match", uint32(b.SocketMode))
	case b.MaxBytes < leastBytes || b.MaxBytes > bridge.MostBytes:
		return fmt.Errorf("it is %d, and must be from %d to %d", b.MaxBytes, leastBytes, bridge.MostBytes)
	case c.Admin.GatherBudget < 0:
		return errors.New("it cannot be negative")
	case b.Timeout != 0 && b.Timeout < time.Second:
		return fmt.Errorf("it is %v, and must be at least 1s, or 0s for never", b.Timeout)
	case c.GOMAXPROCS < 0 || c.GOMAXPROCS > mostCPUs:
		return fmt.Errorf("it is %d, and must be from 1 to %d", c.GOMAXPROCS, mostCPUs)
	case c.Log.Format != "text" && c.Log.Format != "json":
		return fmt.Errorf("it is %.80q, and must be text or json", c.Log.Format)
	}
	if err := c.Node.Check(); err != nil {
		return errors.New(goName.ReplaceAllString(err.Error(), "it"))
	}
	return nil
}
