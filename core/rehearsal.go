package core

import (
	"iter"
	"unsafe"

	"github.com/repnode/repnode/internal/frame"
)

// rehearsal is a stand-in for a world, which accepts and refuses the same calls and is never published.
// One who must make several calls or none makes them here first, and so has no rule of the world to
// repeat and nothing in it to undo. Once calls have passed here that the world will not get, it is spent.
//
// It has only what decides whether a call is refused: classes, objects, their roots, static ids and
// dependents, and groups. Its objects have the caller's names for ids, so its errors speak of those.
type rehearsal struct {
	*World
	// Player stands for any player who is in the match.
	Player *Player

	of    *World
	ended int // of those that have, how many Ended has yielded
}

// unnamed is added to the world's last id to make the rehearsal's. The two then rise in step, and the
// markers of destroyed static objects get ids that no name can be.
const unnamed = 1 << 32

// Rehearse returns a rehearsal of the world as it is between ticks. It costs as much as spawning every
// object. Name returns the caller's name for one, which must not be zero.
func Rehearse(w *World, name func(Handle) uint32) *Rehearsal {
	config := w.config
	config.OnFault = func(error) {}
	h := NewHost(config)
	r := &Rehearsal{World: h.World, Player: h.Join(""), of: w}
	for _, c := range w.classes[len(r.classes):] {
		settings := c.settings
		settings.Predicted, settings.Rewind = false, 0 // it must never write to a value
		must(r.addClass(c.binding, settings))
	}
	for _, g := range w.named {
		must(r.newGroup(g.name, w.draft.Groups[g.number].Includes))
	}
	r.copyObjects(name)
	r.lastID = unnamed + w.lastID
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic("core: a rehearsal refuses what its world has: " + err.Error())
	}
	return value
}

func (r *rehearsal) copyObjects(name func(Handle) uint32) {
	from, copies := &r.of.draft, map[uint32]uint32{}
	prepare := func(index uint32) *class {
		c := r.classes[from.Class(index).Number]
		if r.lastID = unnamed + from.Object(index).ID - 1; c != r.markers.class {
			r.lastID = uint64(name(from.Handle(index))) - 1
		}
		return c
	}
	r.replays = true // so that objects need no values
	for index := range uint32(64 * len(from.Blocks)) {
		o := from.Object(index)
		if o.ID == 0 || o.Fate != frame.Alive || o.Root != index {
			continue
		}
		root := r.spawn(prepare(index), nil)
		if copies[index] = root; o.Static != 0 {
			r.draft.Object(root).Static, r.statics[o.Static] = o.Static, root
		}
		for _, child := range o.Tied().Children {
			must(prepare(child).spawnIn(r.draft.Handle(root), nil))
		}
	}
	r.replays = false
	for index, parent := range copies {
		for _, d := range from.Object(index).Tied().Dependents {
			down, up := r.draft.EditLinks(parent), r.draft.EditLinks(copies[d.Other])
			down.Dependents = append(down.Dependents, frame.Dependency{Other: copies[d.Other]})
			up.Parents = append(up.Parents, frame.Dependency{Other: parent})
		}
	}
}

// Class returns the rehearsal's counterpart of one of the world's classes.
func (r *rehearsal) Class(c Untyped) Untyped { return Untyped{r.classes[c.shared.Number]} }

// Spawn is Untyped.Spawn for one of the world's classes, under a name that no live object has. It returns
// the handle that the world is going to give the object, which until then serves only in a field or
// a message.
func (r *rehearsal) Spawn(name uint32, c Untyped, value unsafe.Pointer, root Handle, static *uint64) (Handle, error) {
	last := r.lastID
	r.lastID = uint64(name) - 1
	_, err := r.Class(c).Spawn(value, root, static)
	if r.lastID = last; err != nil {
		return Handle{}, err
	}
	r.lastID++
	return r.of.Resolve(r.lastID - unnamed), nil
}

// Ended yields the names of the objects that have ended since it was last called, subobjects too.
func (r *rehearsal) Ended() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for queue := &r.World.ended; r.ended < queue.Len(); {
			id := r.draft.Object(queue.At(r.ended).number).ID
			if r.ended++; id < unnamed && !yield(uint32(id)) {
				return
			}
		}
	}
}

// Settle ends a tick whose calls the world has had too.
func (r *rehearsal) Settle() {
	r.freeDependents()
	r.forget(r.Tick())
	r.draft.Tick++
	r.ended = 0
}
