package bridge

import (
	"unsafe"

	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
)

// object is one of the game's objects.
type object struct {
	value  unsafe.Pointer // nil while it is detached
	class  *class
	handle core.Handle
	id     uint32
}

func (o *object) notOf(c *class) error {
	return refusef("it is of class %s, and those before it are of %s", o.class.name(), c.name()).of(o.id)
}

// objects are those that are alive: during a commit's rehearsal, as of the change that it has got to.
type objects struct {
	byID     map[uint32]*object
	byHandle map[uint64]uint32 // from the id that clients know
}

func (t *objects) init() { t.byID, t.byHandle = map[uint32]*object{}, map[uint64]uint32{} }

func (t *objects) add(o *object) { t.byID[o.id], t.byHandle[o.handle.ID()] = o, o.id }

func (t *objects) remove(o *object) {
	delete(t.byID, o.id)
	delete(t.byHandle, o.handle.ID())
}

func (t *objects) find(id uint32) (*object, error) {
	if o := t.byID[id]; o != nil {
		return o, nil
	}
	if id == 0 {
		return nil, refusef("0 names no object")
	}
	return nil, refusef("it is not in the world: it was never spawned, or has ended").of(id)
}

// handle returns an object's handle, or the zero Handle.
func (t *objects) handle(id uint32) core.Handle {
	if o := t.byID[id]; o != nil {
		return o.handle
	}
	return core.Handle{}
}

// id returns the game's id of an object, or zero.
func (t *objects) id(h core.Handle) uint32 { return t.byHandle[h.ID()] }

// players are those who are in the match, by their core.PlayerID.
type players struct {
	present map[uint32]*node.Player
	last    uint32
}

// find returns nil for one who has left.
func (t *players) find(id uint32) (*node.Player, error) {
	if id == 0 || id > t.last {
		return nil, refusef("player %d has never joined", id)
	}
	return t.present[id], nil
}
