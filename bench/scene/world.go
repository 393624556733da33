package scene

import (
	"math"
	"math/rand/v2"

	"github.com/repnode/repnode/schema"
)

// None stands for no player, no squad or no slot.
const None = -1

// Object is a slot of a World. Only its ID and what State points to change, so a slot that is used
// again costs no allocation.
type Object struct {
	ID    uint64 // 1, 2, 3… in the order of spawning; zero while the slot is empty
	State State
	Class Class
	Slot  int
	Root  int // the slot of a subobject's root

	Player int  // who owns it and views from it
	Squad  int  // whose players see it at any distance
	Secret bool // from all other players
}

// Player is one connection's part in a World.
type Player struct {
	Body  *Object
	Squad int
	Hits  uint32 // the Number of the last Hit

	// A player sees nothing until its body has appeared, and afterwards from where that last was.
	Placed bool
	Eye    schema.Vec3
}

// Event is something that a World does besides writing to states.
type Event uint8

// The events.
const (
	Spawned   Event = iota
	Destroyed       // it is told while the object is still as it was
	Edited          // a state that mostly rests was written to
	Fired           // a Shot is due on the object
	Struck          // a Hit is due to the object's player
)

// World is a scene at one tick.
type World struct {
	Spec    Spec
	Tick    int
	Objects []*Object
	Players []Player

	observe func(Event, *Object)
	random  *rand.Rand
	lastID  uint64
	movers  []mover
	crowds  []crowd
	loot    []*Object
	script  func() // the rest of a tick, if the scene has more
}

// New returns a scene at tick 0. Observe hears of each event as it happens, beginning with the spawn
// of all that is there from the start.
func New(spec Spec, observe func(Event, *Object)) *World {
	w := &World{Spec: spec, observe: observe, random: rand.New(rand.NewPCG(spec.Seed, 0))}
	if spec.Movement == Clustered {
		w.crowds = newCrowds(w.random, float64(spec.Side))
	}
	switch {
	case spec.Trace != nil:
		w.script = newPlayback(w).step
	case spec.Mixed:
		w.script = newBattle(w).step
	default:
		w.populate()
	}
	w.followBodies()
	return w
}

// Step runs one tick. It allocates nothing.
func (w *World) Step() {
	w.Tick++
	for i := range w.movers {
		m := &w.movers[i]
		m.step(w.random, float64(w.Spec.Side)/2)
		if w.random.IntN(50) == 0 {
			w.wound(m.actor)
		}
	}
	const lootPerEdit = 49_000 / 20
	for range (len(w.loot) + lootPerEdit - 1) / lootPerEdit {
		o := pick(w, w.loot)
		w.wound((*Actor)(o.State.(*Loot)))
		w.observe(Edited, o)
	}
	if w.script != nil {
		w.script()
	}
	w.followBodies()
}

func (w *World) populate() {
	s, movers := w.Spec, w.Spec.Objects
	if s.Loot {
		movers = max(s.Objects/50, s.Players())
	}
	for i := range movers {
		a, g := w.newActor(), running
		o := w.addSlot(a)
		if i < s.Players() {
			w.addPlayer(o)
		}
		switch {
		case s.Drop && i < s.Conns:
			a.Pos, g = ground(0, 0), scattering
		case s.Joiner && i == s.Conns:
			a.Pos = ground(0, 0) // an edge would leave it less to be sent
		}
		w.spawnMover(o, a, g)
	}
	w.scatterLoot(s.Objects - movers)
}

func (w *World) scatterLoot(count int) {
	for range count {
		w.loot = append(w.loot, w.spawn(w.addSlot((*Loot)(w.newActor()))))
	}
}

const fullHealth = 100

func (w *World) newActor() *Actor {
	return &Actor{Pos: w.anywhere(), Yaw: float32(between(w.random, -math.Pi, math.Pi)), Health: fullHealth}
}

func (w *World) anywhere() schema.Vec3 {
	edge := float64(w.Spec.Side) / 2
	return ground(between(w.random, -edge, edge), between(w.random, -edge, edge))
}

// wound gives an actor any other health from 1 to full.
func (w *World) wound(a *Actor) {
	a.Health = uint8((int(a.Health)+w.random.IntN(fullHealth-1))%fullHealth + 1)
}

func pick[T any](w *World, from []T) T { return from[w.random.IntN(len(from))] }

func (w *World) addSlot(state State) *Object {
	o := &Object{State: state, Class: state.Look().Class, Slot: len(w.Objects), Root: None, Player: None, Squad: None}
	w.Objects = append(w.Objects, o)
	return o
}

func (w *World) addPlayer(body *Object) {
	body.Player = len(w.Players)
	w.Players = append(w.Players, Player{Body: body, Squad: body.Squad})
}

func (w *World) spawn(o *Object) *Object {
	w.lastID++
	o.ID = w.lastID
	w.observe(Spawned, o)
	return o
}

func (w *World) spawnMover(o *Object, a *Actor, g gait) {
	m := newMover(w.random, a, g)
	m.jerky = w.Spec.Movement == StopAndGo && g == running
	if placed := a.Pos == ground(0, 0); w.crowds != nil && !placed { // as a drop's players and a joiner are
		m.join(w.random, w.crowds)
	}
	w.movers = append(w.movers, m)
	w.spawn(o)
}

func (w *World) destroy(o *Object) {
	w.observe(Destroyed, o)
	o.ID = 0
}

func (w *World) followBodies() {
	for i := range w.Players {
		if p := &w.Players[i]; p.Body.ID != 0 {
			p.Placed, p.Eye = true, p.Body.State.Look().Pos
		}
	}
}
