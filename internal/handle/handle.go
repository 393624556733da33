// Package handle is the inside of a schema.Handle, which the engine can make and open and a game cannot.
package handle

// Parts is what a handle is made of.
type Parts struct {
	id           uint64
	space, index uint32
}

// New returns the parts of a handle.
func New(id uint64, space, index uint32) Parts { return Parts{id, space, index} }

// ID returns the object's id.
func (p Parts) ID() uint64 { return p.id }

// In returns where the object was stored, if it is of this space.
func (p Parts) In(space uint32) (index uint32, ok bool) { return p.index, p.space == space }
