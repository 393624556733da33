package scene

import (
	"math"
	"math/rand/v2"
)

// Movement is how the movers of a scene behave. Its values are named by Movements.
type Movement uint8

// The movements.
const (
	Steady    Movement = iota // evenly spread, on smooth curves
	Clustered                 // the same curves, but most keep to a few crowds
	StopAndGo                 // those on foot move as a keyboard and a mouse would move them
)

// Movements lists the name of each Movement.
func Movements() []string { return []string{"steady", "clustered", "stop-and-go"} }

func (m Movement) String() string { return Movements()[m] }

// Crowding is how many times denser than the world's mean a crowd is.
const Crowding = 10

// crowd is the disc round a point of interest, and the share of the movers that keep to it.
type crowd struct{ x, y, radius, share float64 }

func newCrowds(r *rand.Rand, side float64) (all []crowd) {
	for _, share := range []float64{0.4, 0.2, 0.1, 0.06, 0.04} {
		radius := side * math.Sqrt(share/Crowding/math.Pi)
		reach := side/2 - radius
		all = append(all, crowd{between(r, -reach, reach), between(r, -reach, reach), radius, share})
	}
	return all
}

// join puts a mover anywhere in one of the crowds, or leaves it to roam.
func (m *mover) join(r *rand.Rand, crowds []crowd) {
	lot := r.Float64()
	for i, c := range crowds {
		if lot -= c.share; lot < 0 {
			sin, cos := math.Sincos(between(r, -math.Pi, math.Pi))
			out := c.radius * math.Sqrt(r.Float64())
			m.crowd, m.x, m.y = &crowds[i], c.x+cos*out, c.y+sin*out
			m.actor.Pos = ground(m.x, m.y)
			return
		}
	}
}

// turnBack steers a mover that has strayed from its crowd towards the middle, as sharply as it can.
func (m *mover) turnBack() {
	if dx, dy := m.crowd.x-m.x, m.crowd.y-m.y; math.Hypot(dx, dy) > m.crowd.radius {
		m.turn = math.Copysign(m.gait.sharpest, math.Remainder(math.Atan2(dy, dx)-m.heading, 2*math.Pi))
	}
}

// fidget is a player's hands. Keys and mouse act at once, and apart from each other.
func (m *mover) fidget(r *rand.Rand) {
	if r.IntN(TickRate/2) == 0 {
		m.pickSpeed(r)
		switch m.strafe = 0; r.IntN(3) {
		case 0:
			m.speed = 0
		case 1:
			m.strafe = float64(1+r.IntN(7)) * math.Pi / 4
		}
	}
	if r.IntN(TickRate/3) == 0 {
		if m.turn = 0; r.IntN(2) == 0 {
			m.turn = between(r, -3, 3)
		}
	}
	if r.IntN(2*TickRate) == 0 {
		m.heading += between(r, -math.Pi, math.Pi)
	}
}
