package core

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/schema"
)

// spawn adds a root with its class's settings.
func (w *World) spawn(c *class, value unsafe.Pointer) uint32 {
	index := w.create(c, value)
	e := w.entries.At(index)
	e.dormant, e.pollRate = c.settings.Dormant, c.settings.PollRate
	w.reschedule(index, w.schedule.nextTurn(w.period(e.pollRate)))
	w.rescope(index)
	w.announce(index, frame.Placed)
	if c.active > c.count/2 { // it will most likely move as the others do
		w.setActive(index, true)
		w.blocks[index/64].stirred |= 1 << (index % 64)
	}
	return index
}

// create adds an object that is not yet scheduled or in any scope.
func (w *World) create(c *class, value unsafe.Pointer) uint32 {
	index := w.allocate(c)
	w.lastID++
	o := w.draft.EditObject(index)
	*o = frame.Object{
		ID: w.lastID, Born: w.Tick(), Links: o.Links, Root: index,
		Cull: c.settings.Cull, Route: c.settings.Route, OwnerOnly: c.settings.OwnerOnly,
	}
	*w.entries.At(index) = entry{changedAt: w.Tick()}
	w.ids.Put(o.ID, index)
	w.blocks[index/64].attach(index, value)
	w.draft.TouchRows(int(index/64), 1<<(index%64))
	w.schedule.hurry(index)
	if c.count++; c.settings.Rewind > 0 {
		w.unsaved.Add(index / 64)
	}
	return index
}

// gone is the class of the marker that a destroyed static object leaves. It is seen by whoever would
// have seen the object.
type gone struct {
	At schema.Vec3 `rep:"position,step=0.25,nobody"`
}

func (c *class) spawnStatic(id uint64, value unsafe.Pointer) (Handle, error) {
	w, markers := c.world, 0
	old, taken := w.statics[id]
	switch {
	case id == 0:
		return Handle{}, errors.New("a static id cannot be zero")
	case taken && w.draft.Class(old) != w.markers.shared:
		return Handle{}, fmt.Errorf("static id %d belongs to %v", id, w.draft.Handle(old))
	case taken:
		markers = 1
	}
	if err := c.admit(value, markers); err != nil {
		return Handle{}, err
	}
	if taken {
		w.end(old, frame.Stopped)
	}
	index := w.spawn(c, value)
	w.draft.Object(index).Static, w.statics[id] = id, index
	return w.draft.Handle(index), nil
}

// Static returns the object with this static id, or the zero Handle.
func (w *World) Static(id uint64) Handle {
	if index, ok := w.statics[id]; ok && w.Alive(w.draft.Handle(index)) {
		return w.draft.Handle(index)
	}
	return Handle{}
}

// Destroy ends an object and its subobjects. Messages to it that have not left are cancelled.
func (w *World) Destroy(h Handle) error {
	index, err := w.find(h)
	if err == nil {
		w.end(index, frame.Destroyed)
	}
	return err
}

// FlushAndDestroy is Destroy, but those who see the object get its last state and messages first.
func (w *World) FlushAndDestroy(h Handle) error {
	return w.endRoot(h, frame.Flushed, "FlushAndDestroy")
}

// TearOff is FlushAndDestroy, but those who see the object are told to keep their copy.
func (w *World) TearOff(h Handle) error { return w.endRoot(h, frame.TornOff, "TearOff") }

// Stop ends an object's replication without saying that it was destroyed: to clients it has left
// scope, and a static object stays in their level.
func (w *World) Stop(h Handle) error { return w.endRoot(h, frame.Stopped, "Stop") }

func (w *World) endRoot(h Handle, fate frame.Fate, call string) error {
	if fate >= frame.Flushed {
		w.runLastHooks(h, true)
	}
	index, err := w.findRoot(h, call)
	if err == nil {
		w.end(index, fate)
	}
	return err
}

// end takes a root or a subobject out of the world. Its own links stay as they are, because shards
// ask once more who may see it.
func (w *World) end(index uint32, fate frame.Fate) {
	o := w.draft.Object(index)
	if o.Root != index {
		w.unparent(index)
		w.retire(index, fate)
		return
	}
	for _, child := range o.Tied().Children {
		w.retire(child, fate)
	}
	w.retire(index, fate)
	if w.draft.Active.Has(index) {
		w.setActive(index, false)
	}
	w.untie(index)
	w.unfollow(index)
	// All must look at it again, but its rules stand, so that messages from before its end still go.
	w.announce(index, frame.Rescoped|frame.Ended)
	if delete(w.statics, o.Static); o.Static != 0 && fate != frame.Stopped && !w.replays {
		w.leaveMarker(index)
	}
}

func (w *World) retire(index uint32, fate frame.Fate) {
	b, o := w.blocks[index/64], w.draft.EditObject(index)
	if fate >= frame.Flushed || o.Static != 0 || w.entries.At(index).followed {
		w.pollNow(index) // its last state or place matters
	}
	o.Fate, o.Ended = fate, w.Tick()
	b.attach(index, nil)
	b.class.count--
	w.ids.Delete(o.ID)
	w.schedule.remove(index, &w.entries.At(index).turn)
	for _, group := range o.Tied().Groups {
		w.draft.EditGroup(group).Members.Remove(index)
	}
	*w.ended.Push() = retired{index, w.Tick()}
}

func (w *World) leaveMarker(of uint32) {
	at, _ := w.draft.Position(of)
	index := w.spawn(w.markers.class, unsafe.Pointer(&gone{At: at}))
	was, marker := w.draft.Object(of), w.draft.Object(index)
	marker.Static, marker.Owner, marker.OwnerOnly, marker.Cull, marker.Route = was.Static, was.Owner, was.OwnerOnly, was.Cull, was.Route
	w.statics[was.Static] = index
	links, own := was.Tied(), w.draft.EditLinks(index)
	own.Restricted, own.Allowed = links.Restricted, append(own.Allowed, links.Allowed...)
	for _, group := range links.Groups {
		w.groups[group].add(index)
	}
	// Its class may get a filter at any time, which will want to read it.
	own.Remains, w.entries.At(of).marked = w.draft.Handle(of), true
}
