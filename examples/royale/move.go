package royale

import (
	"math"

	"github.com/repnode/repnode/schema"
)

// Speed is how far a body runs in a second.
const Speed = 7

// Body is all the state of something that moves.
type Body struct {
	Pos Point   `rep:"position,step=0.01"`
	Yaw float32 `rep:"angle,bits=10"`
}

// Step returns a body as it is one tick later. It depends on its arguments alone, so a client
// predicts its own fighter with it. The browser's is in page/src/move.ts, and must give the same bits.
func Step(b Body, c Command, tickRate int) Body {
	if b.Yaw = c.Yaw; c.Run {
		b.Pos = b.Pos.Ahead(c.Yaw+c.Veer, Speed/float32(tickRate)).Ashore()
	}
	return b
}

// Point is a place on the ground.
type Point schema.Vec2

// Ahead returns the point at a distance from p, in the direction of yaw.
func (p Point) Ahead(yaw, distance float32) Point {
	sin, cos := math.Sincos(float64(yaw))
	// Converting a product keeps Go from fusing it with the sum, which only some CPUs would.
	return Point{p.X + float32(distance*float32(cos)), p.Y + float32(distance*float32(sin))}
}

// Distance returns how far q is from p.
func (p Point) Distance(q Point) float32 {
	return float32(math.Hypot(float64(q.X-p.X), float64(q.Y-p.Y)))
}

// Bearing returns the yaw with which a body at p faces q.
func (p Point) Bearing(q Point) float32 {
	return float32(math.Atan2(float64(q.Y-p.Y), float64(q.X-p.X)))
}
