package client

import (
	"fmt"
	"math"
	"time"

	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/schema"
)

// These are for spectators and viewers of a replay. A node ignores them from a player.

// SetView moves the free view to a point, and multiplies every cull distance by scale. Until it is
// called, the view takes in the whole world.
func (c *Client) SetView(at schema.Vec3, scale float32) error {
	if !(scale >= 1e-3 && scale <= 1e3) {
		return fmt.Errorf("a view's scale of %v is not between 0.001 and 1000", scale)
	}
	if !(math.Hypot(math.Hypot(float64(at.X), float64(at.Y)), float64(at.Z)) < 1e18) {
		return fmt.Errorf("a view's point %v must be finite", at)
	}
	return c.note(wire.ViewControl, wire.Note{Text: fmt.Sprint(at.X, at.Y, at.Z, scale)})
}

// Seek takes a replay to a time from its start, for all who watch it.
func (c *Client) Seek(to time.Duration) error {
	return c.note(wire.SeekControl, wire.Note{Number: uint64(max(to, 0).Milliseconds())})
}

// SetSpeed sets how many seconds of a replay pass in a second, for all who watch it. Zero pauses it.
// The node plays no faster than node.MaxSpeed.
func (c *Client) SetSpeed(speed float64) error {
	if !(speed >= 0 && speed <= 1000) {
		return fmt.Errorf("a speed of %v is not between 0 and 1000", speed)
	}
	return c.note(wire.SpeedControl, wire.Note{Number: uint64(math.Round(speed * 1000))})
}
