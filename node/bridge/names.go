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
	pages     map[uint32]*page
	byHandle  map[uint64]uint32 // from the id that clients know
	mostBytes int               // of one, or of a message
}

// page has the objects of neighbouring ids, with all that an update needs of them. A game's ids mostly come
// in runs, so a long update seldom has to hash or to wait for memory; scattered ids cost a page each.
type page struct {
	values  [pageSize]unsafe.Pointer
	classes [pageSize]*class
	objects [pageSize]*object
}

const pageSize = 16

func (t *objects) init() { t.pages, t.byHandle = map[uint32]*page{}, map[uint64]uint32{} }

// put adds an object, or notes its new value.
func (t *objects) put(o *object) {
	p, i := t.pages[o.id/pageSize], o.id%pageSize
	if p == nil {
		p = new(page)
		t.pages[o.id/pageSize] = p
	}
	p.values[i], p.classes[i], p.objects[i], t.byHandle[o.handle.ID()] = o.value, o.class, o, o.id
}

func (t *objects) remove(o *object) {
	p, i := t.pages[o.id/pageSize], o.id%pageSize
	if p.values[i], p.classes[i], p.objects[i] = nil, nil, nil; *p == (page{}) {
		delete(t.pages, o.id/pageSize)
	}
	delete(t.byHandle, o.handle.ID())
}

// get returns an object, or nil.
func (t *objects) get(id uint32) *object {
	if p := t.pages[id/pageSize]; p != nil {
		return p.objects[id%pageSize]
	}
	return nil
}

func (t *objects) find(id uint32) (*object, error) {
	if o := t.get(id); o != nil {
		return o, nil
	}
	if id == 0 {
		return nil, refusef("0 names no object")
	}
	return nil, refusef("it is not in the world: it was never spawned, or has ended").of(id)
}

// values fills rows with the values of some objects, which must all have one and be of one class.
func (t *objects) values(ids []uint32, to rows) (*class, error) {
	first, err := t.find(ids[0])
	if err != nil {
		return nil, err
	}
	c, number := first.class, ids[0]/pageSize
	p := t.pages[number]
	for i, id := range ids {
		if id/pageSize != number {
			number = id / pageSize
			p = t.pages[number]
		}
		if p == nil || p.classes[id%pageSize] != c || p.values[id%pageSize] == nil {
			return nil, t.unwritable(id, c)
		}
		to[i] = p.values[id%pageSize]
	}
	return c, nil
}

func (t *objects) unwritable(id uint32, c *class) error {
	switch o, err := t.find(id); {
	case err != nil:
		return err
	case o.class != c:
		return o.notOf(c)
	default:
		return refusef("it is detached").of(id)
	}
}

// handle returns an object's handle, or the zero Handle.
func (t *objects) handle(id uint32) core.Handle {
	if o := t.get(id); o != nil {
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
