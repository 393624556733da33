package bots

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/pool"
)

// model is the bots' own copy of the scene, and its recent past.
type model struct {
	world       *scene.World
	start, stop uint64   // as in Order
	slots       []int32  // by id
	moments     []moment // a ring, by the scene's tick

	// Loot changes only with an event. Copying it all each tick would leave the node's ticks far from
	// back to back, with nothing of the node in any cache.
	restless []*scene.Object
	edits    pool.Queue[edit] // that some moment lacks
}

// moment is the scene at one of its ticks.
type moment struct {
	tick    int
	objects []record // by slot
	players []scene.Player
}

type edit struct {
	object *scene.Object
	tick   int
}

type record struct {
	id   uint64
	look scene.Look
}

func newModel(spec scene.Spec, longestDelay time.Duration) *model {
	// The margin is for bots with sockets, which a busy machine can hold up.
	const margin = 2 * time.Second
	m := &model{
		start: math.MaxUint64, stop: math.MaxUint64,
		slots: []int32{scene.None}, moments: make([]moment, (longestDelay+margin)/scene.TickLength),
	}
	m.world = scene.New(spec, func(e scene.Event, o *scene.Object) {
		if e == scene.Spawned {
			m.slots = append(m.slots, int32(o.Slot))
		}
		if _, loot := o.State.(*scene.Loot); loot && m.world != nil {
			*m.edits.Push() = edit{o, m.world.Tick}
		}
	})
	m.restless = slices.DeleteFunc(slices.Clone(m.world.Objects), func(o *scene.Object) bool {
		_, loot := o.State.(*scene.Loot)
		return loot
	})
	all := make([]record, len(m.world.Objects))
	for i, o := range m.world.Objects {
		all[i] = record{o.ID, o.State.Look()}
	}
	for i := range m.moments {
		m.moments[i] = moment{tick: -1, objects: slices.Clone(all)}
	}
	m.remember()
	return m
}

func (m *model) remember() {
	w := m.world
	now := &m.moments[w.Tick%len(m.moments)]
	now.tick, now.players = w.Tick, append(now.players[:0], w.Players...)
	for _, o := range m.restless {
		now.objects[o.Slot] = record{o.ID, o.State.Look()}
	}
	for m.edits.Len() > 0 && m.edits.At(0).tick <= w.Tick-len(m.moments) {
		m.edits.Pop(1)
	}
	for i := range m.edits.Len() {
		o := m.edits.At(i).object
		now.objects[o.Slot] = record{o.ID, o.State.Look()}
	}
}

// at returns the scene as it was at one of the node's ticks, and runs it that far if need be.
func (m *model) at(nodeTick uint64) (*moment, error) {
	tick := 0
	if nodeTick >= m.start {
		tick = int(min(nodeTick+1, m.stop) - m.start)
	}
	for m.world.Tick < tick {
		m.world.Step()
		m.remember()
	}
	then := &m.moments[tick%len(m.moments)]
	if then.tick != tick {
		return nil, fmt.Errorf("a state of tick %d came %d ticks late, which is too late to check", tick, m.world.Tick-tick)
	}
	return then, nil
}

// compare returns an error unless a player was right to be shown that state of an object at a moment.
func (m *model) compare(then *moment, player int, id uint64, got scene.Look) error {
	if id == 0 || id >= uint64(len(m.slots)) || then.objects[m.slots[id]].id != id {
		return fmt.Errorf("it has object %d at tick %d, when there was none", id, then.tick)
	}
	slot := int(m.slots[id])
	want := then.objects[slot].look
	if want.Private != 0 && m.world.Objects[slot].Player != player {
		want.Private = 0
	}
	if !alike(got, want) {
		return fmt.Errorf("it has object %d at tick %d as %+v, and the scene has %+v", id, then.tick, got, want)
	}
	return nil
}

// rounding is the most that a float32 is off by, as a share of its size, twice over.
const rounding = 1.0 / (1 << 23)

// alike reports whether got is want, to within half a step of quantisation.
func alike(got, want scene.Look) bool {
	near := func(got, want float32) bool {
		return math.Abs(float64(got)-float64(want)) <= 0.5/scene.StepsPerMetre+math.Abs(float64(got))*rounding+1e-9
	}
	turns := (float64(got.Yaw) - float64(want.Yaw)) / (2 * math.Pi)
	continuous := near(got.Pos.X, want.Pos.X) && near(got.Pos.Y, want.Pos.Y) && near(got.Pos.Z, want.Pos.Z) &&
		math.Abs(turns-math.RoundToEven(turns)) <= 0.5/scene.StepsPerTurn+rounding
	got.Pos, got.Yaw = want.Pos, want.Yaw
	return continuous && got == want
}
