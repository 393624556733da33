package main

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"os"

	"github.com/repnode/repnode/bench"
	"github.com/repnode/repnode/bench/scene"
)

// stage is a scene as every library is given it.
type stage struct {
	scene.Spec
	options bench.Options // that make repnode play it
	warmUp  int           // the last tick that is not measured
	slots   int
}

func newStage(o bench.Options) (stage, error) {
	spec, warmUp, err := o.Plays()
	if err != nil {
		return stage{}, err
	}
	if spec.Loot || spec.Mixed {
		return stage{}, errors.New(spec.Name + " has dormancy or other features that the peers lack: choose a scene of plain movers, such as match")
	}
	return stage{spec, o, warmUp, len(newWorld(spec).Objects)}, nil
}

func newWorld(spec scene.Spec) *scene.World {
	return scene.New(spec, func(scene.Event, *scene.Object) {})
}

// checked returns the clients whose mirrors are checked at every tick. They are few so that keeping
// their packets does not push a peer out of the caches.
func (s stage) checked() []int {
	clients := make([]int, min(s.Conns, 16))
	for i := range clients {
		clients[i] = i * s.Conns / len(clients)
	}
	return clients
}

// perClientTick spreads a sum over the clients and the measured ticks.
func (s stage) perClientTick(sum int) float64 {
	return float64(sum) / float64(s.Conns) / float64(s.Ticks-s.warmUp)
}

// frame is the game's state at one tick, in columns by slot. js/scene.js has its twin.
type frame struct {
	id, health   []uint32 // the id of an empty slot is zero
	x, y, z, yaw []float32
	eyes         []float32 // x, y and z of each client; NaN until it has a view
}

// frames plays the scene from tick 0, into one frame.
func (s stage) frames() iter.Seq2[int, *frame] {
	return func(yield func(int, *frame) bool) {
		floats := func() []float32 { return make([]float32, s.slots) }
		f := &frame{make([]uint32, s.slots), make([]uint32, s.slots), floats(), floats(), floats(), floats(), nil}
		for w := newWorld(s.Spec); w.Tick <= s.Ticks; w.Step() {
			if f.copy(w); !yield(w.Tick, f) {
				return
			}
		}
	}
}

func (f *frame) copy(w *scene.World) {
	for slot, o := range w.Objects {
		look := o.State.Look()
		f.id[slot], f.health[slot], f.yaw[slot] = uint32(o.ID), uint32(look.Health), look.Yaw
		f.x[slot], f.y[slot], f.z[slot] = look.Pos.X, look.Pos.Y, look.Pos.Z
	}
	f.eyes = f.eyes[:0]
	for _, p := range w.Players {
		if !p.Placed {
			p.Eye.X = float32(math.NaN())
			p.Eye.Y, p.Eye.Z = p.Eye.X, p.Eye.X
		}
		f.eyes = append(f.eyes, p.Eye.X, p.Eye.Y, p.Eye.Z)
	}
}

// saveFrames writes the columns of each tick, one after another.
func (s stage) saveFrames(path string) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	out := bufio.NewWriter(file)
	for _, f := range s.frames() {
		for _, column := range []any{f.id, f.health, f.x, f.y, f.z, f.yaw, f.eyes} {
			if err := binary.Write(out, binary.NativeEndian, column); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}
