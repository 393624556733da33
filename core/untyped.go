package core

import (
	"errors"
	"unsafe"

	"github.com/repnode/repnode/internal/rep"
)

// untyped is a Class whose Go type was made at run time, as a bridge makes those of a game in another
// language. Each value must point to that type.
type untyped struct{ *class }

// RegisterUntyped is Register for the type of a binding.
func RegisterUntyped(w *World, b *rep.Binding, s Settings) (Untyped, error) {
	c, err := w.register(b, s)
	return Untyped{c}, err
}

// Spawn is Class.SpawnIn if there is a root, Class.SpawnStatic if there is a static id, and otherwise
// Class.Spawn.
func (c untyped) Spawn(value unsafe.Pointer, root Handle, static *uint64) (Handle, error) {
	switch {
	case root.IsZero() && static == nil:
		return c.spawnRoot(value)
	case root.IsZero():
		return c.spawnStatic(*static, value)
	case static == nil:
		return c.spawnIn(root, value)
	default:
		return Handle{}, errors.New("a subobject cannot have a static id")
	}
}

// Check returns the error that Spawn and Attach would for the value itself.
func (c untyped) Check(value unsafe.Pointer) error { return c.checkValue(value) }

// Edit is Class.Edit.
func (c untyped) Edit(h Handle) { c.edit(h) }

// Detach is Class.Detach.
func (c untyped) Detach(h Handle) error {
	_, err := c.detach(h)
	return err
}

// Attach is Class.Attach.
func (c untyped) Attach(h Handle, value unsafe.Pointer) error { return c.attach(h, value) }

// Rewind is Class.Rewind for the fields of fixed size.
func (c untyped) Rewind(h Handle, to Moment, into unsafe.Pointer) bool { return c.rewind(h, to, into) }
