package core

import (
	"cmp"
	"fmt"
	"iter"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/schema"
)

// Spawn starts replicating a value. The game keeps the pointer and goes on writing through it.
func (c *Class[T]) Spawn(value *T) (Handle, error) { return c.spawnRoot(unsafe.Pointer(value)) }

func (c *class) spawnRoot(value unsafe.Pointer) (Handle, error) {
	if err := c.admit(value, 0); err != nil {
		return Handle{}, err
	}
	return c.world.draft.Handle(c.world.spawn(c, value)), nil
}

// SpawnStatic is Spawn for an object that clients have in their level under the same id, which
// must not be zero. If it is destroyed, players who come near later are told so.
func (c *Class[T]) SpawnStatic(id uint64, value *T) (Handle, error) {
	return c.spawnStatic(id, unsafe.Pointer(value))
}

// SpawnIn is Spawn for a subobject. It comes after the root's other subobjects, shares the root's
// owner, scope, polling and dormancy, arrives with it, and ends with it.
func (c *Class[T]) SpawnIn(root Handle, value *T) (Handle, error) {
	return c.spawnIn(root, unsafe.Pointer(value))
}

// admit checks that a value can be spawned, once so many other objects have made way.
func (c *class) admit(value unsafe.Pointer, leaving int) error {
	if c.world.replays {
		return c.world.checkRoom(leaving)
	}
	return cmp.Or(c.world.checkRoom(leaving), c.checkValue(value))
}

func (w *World) checkRoom(leaving int) error {
	if w.Len()-leaving >= w.config.MaxObjects {
		return fmt.Errorf("%w: the world has MaxObjects (%d) objects", ErrLimit, w.config.MaxObjects)
	}
	return nil
}

func (c *class) checkValue(value unsafe.Pointer) error {
	switch name, limit := c.binding.Layout.Name, c.world.config.MaxObjectBytes; {
	case value == nil:
		return fmt.Errorf("class %s: the value is nil", name)
	case !c.fits(value):
		return fmt.Errorf("%w: this %s is larger than MaxObjectBytes (%d)", ErrLimit, name, limit)
	default:
		return nil
	}
}

func (c *class) fits(value unsafe.Pointer) bool {
	limit := c.world.config.MaxObjectBytes
	return c.world.poller.Size(c.binding, value, limit) <= limit
}

// find is World.find for an object that must be of this class.
func (c *class) find(h Handle) (uint32, error) {
	index, err := c.world.find(h)
	if err == nil && c.world.blocks[index/64].class != c {
		err = fmt.Errorf("%v is of class %s, not %s", h, c.world.draft.Class(index).Layout.Name, c.binding.Layout.Name)
	}
	return index, err
}

func (c *class) value(h Handle) (index uint32, value unsafe.Pointer) {
	index, ok := c.world.lookUp(h)
	if !ok || c.world.blocks[index/64].class != c {
		return 0, nil
	}
	return index, c.world.blocks[index/64].values[index%64]
}

// Get returns an object's value, or nil if it is gone, detached or of another class.
func (c *Class[T]) Get(h Handle) *T {
	_, value := c.value(h)
	return (*T)(value)
}

// Edit is Get, and makes sure that what is written to the value in this tick is sent, even if the
// object is dormant or its class is in push mode.
func (c *Class[T]) Edit(h Handle) *T { return (*T)(c.edit(h)) }

func (c *class) edit(h Handle) unsafe.Pointer {
	index, value := c.value(h)
	if value != nil {
		c.world.schedule.idle.Remove(index)
	}
	return value
}

// Len returns the number of objects of the class.
func (c *class) Len() int { return c.count }

// All yields each object that has a value attached. Objects may be spawned and destroyed meanwhile.
func (c *Class[T]) All() iter.Seq2[Handle, *T] {
	return func(yield func(Handle, *T) bool) {
		for number := range c.blocks.All() {
			b := c.world.blocks[number]
			for row := range bitarray.Bits(b.attached) {
				if value := b.values[row]; value != nil && !yield(c.world.draft.Handle(64*number+uint32(row)), (*T)(value)) {
					return
				}
			}
		}
	}
}

// Detach takes an object's value back, for a pool. Clients keep its state as of now.
func (c *Class[T]) Detach(h Handle) (*T, error) {
	value, err := c.detach(h)
	return (*T)(value), err
}

func (c *class) detach(h Handle) (unsafe.Pointer, error) {
	c.world.runLastHooks(h, false)
	index, err := c.find(h)
	if err != nil {
		return nil, err
	}
	b := c.world.blocks[index/64]
	value := b.values[index%64]
	c.world.pollNow(index)
	b.attach(index, nil)
	return value, nil
}

// Attach gives an object a value in place of the one that it has or had. Only what differs is sent.
func (c *Class[T]) Attach(h Handle, value *T) error { return c.attach(h, unsafe.Pointer(value)) }

func (c *class) attach(h Handle, value unsafe.Pointer) error {
	index, err := c.find(h)
	if err = cmp.Or(err, c.checkValue(value)); err != nil {
		return err
	}
	c.world.blocks[index/64].attach(index, value)
	c.world.schedule.hurry(index)
	return nil
}

// BeforePoll sets a function to run on each object just before it is polled.
func (c *Class[T]) BeforePoll(hook func(Handle, *T)) {
	if c.beforePoll = nil; hook != nil {
		c.beforePoll = func(h Handle, value unsafe.Pointer) { hook(h, (*T)(value)) }
	}
}

// SetCondition says who is sent a field of one object. The field, or the struct or array with this
// name, must be tagged "switch".
func (c *class) SetCondition(h Handle, field string, when schema.Condition) error {
	index, err := c.find(h)
	if err != nil {
		return err
	}
	l, row := c.world.draft.Row(index)
	if when > schema.Nobody {
		return fmt.Errorf("%s.%s cannot be switched to the condition %v", l.Name, field, when)
	}
	found := false
	for i := range l.Fields {
		f := &l.Fields[i]
		if f.When != schema.Switch || !f.Under(field) {
			continue
		}
		if found = true; f.Condition(row) != when {
			f.SetCondition(row, when)
			c.world.draft.TouchRows(int(index/64), 1<<(index%64))
			c.world.announce(index, frame.Reissued)
		}
	}
	if !found {
		return fmt.Errorf(`class %s has no field %q that is tagged "switch"`, l.Name, field)
	}
	return nil
}
