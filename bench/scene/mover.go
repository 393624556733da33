package scene

import (
	"math"
	"math/rand/v2"

	"github.com/repnode/repnode/schema"
)

// gait is a way of moving. Speeds are in metres a second, and turn rates in radians.
type gait struct{ slowest, fastest, sharpest float64 }

var (
	running    = gait{3, 9, 1}
	driving    = gait{10, 25, 0.5}
	scattering = gait{60, 60, 0}
)

const projectileSpeed = 120

// mover steers an actor.
type mover struct {
	actor *Actor
	gait  gait
	crowd *crowd // that it keeps to, if any
	jerky bool   // it moves as StopAndGo says

	strafe                     float64 // the angle from its heading to its path
	x, y, heading, speed, turn float64 // finer than the actor's, whose rounding would roughen the path
}

func newMover(r *rand.Rand, a *Actor, g gait) mover {
	m := mover{actor: a, gait: g, x: float64(a.Pos.X), y: float64(a.Pos.Y), heading: float64(a.Yaw)}
	m.pickTurn(r)
	m.pickSpeed(r)
	return m
}

func (m *mover) pickTurn(r *rand.Rand)  { m.turn = between(r, -m.gait.sharpest, m.gait.sharpest) }
func (m *mover) pickSpeed(r *rand.Rand) { m.speed = between(r, m.gait.slowest, m.gait.fastest) }

func (m *mover) steer(r *rand.Rand) {
	if m.jerky {
		m.fidget(r)
		return
	}
	if r.IntN(TickRate) == 0 {
		m.pickTurn(r)
	}
	if r.IntN(3*TickRate) == 0 {
		m.pickSpeed(r)
	}
	if m.crowd != nil {
		m.turnBack()
	}
}

// step moves on by a tick, and bounces off the edge, which is that far from the origin.
func (m *mover) step(r *rand.Rand, edge float64) {
	m.steer(r)
	m.heading += m.turn / TickRate
	sin, cos := math.Sincos(m.heading + m.strafe)
	m.x += cos * m.speed / TickRate
	m.y += sin * m.speed / TickRate
	if math.Abs(m.x) > edge {
		m.x, m.heading, m.strafe = math.Copysign(2*edge, m.x)-m.x, math.Pi-m.heading, -m.strafe
	}
	if math.Abs(m.y) > edge {
		m.y, m.heading, m.strafe = math.Copysign(2*edge, m.y)-m.y, -m.heading, -m.strafe
	}
	m.heading = math.Remainder(m.heading, 2*math.Pi)
	m.actor.Pos, m.actor.Yaw = ground(m.x, m.y), float32(m.heading)
}

func (p *Projectile) fly() {
	sin, cos := math.Sincos(float64(p.Yaw))
	p.Pos.X += float32(cos * projectileSpeed / TickRate)
	p.Pos.Y += float32(sin * projectileSpeed / TickRate)
}

func ground(x, y float64) schema.Vec3 {
	return schema.Vec3{X: float32(x), Y: float32(y), Z: float32(5 * math.Sin(x/50) * math.Cos(y/50))}
}

func between(r *rand.Rand, least, most float64) float64 { return least + (most-least)*r.Float64() }
