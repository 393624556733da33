// Package schema turns tagged Go structs into classes of quantised fields.
//
// A game needs only the value types here and the rep tag:
//
//	type Player struct {
//		Pos    schema.Vec3 `rep:"position,step=0.01"`
//		Yaw    float32     `rep:"angle,bits=10"`
//		Health uint8
//		Ammo   uint16 `rep:"owner"`
//	}
//
// docs/state.md lists the types and tags. The rest of the package is what node and client are built
// on: a [Layout] describes a struct as it travels, [Rows] hold its quantised values, and a [Binding]
// moves values between Rows and a Go type. No value in Rows is ever a NaN, an infinity or outside
// its field's range.
package schema

import (
	"fmt"
	"sync/atomic"
)

// Vec2 is a vector. Any struct of just the floats X and Y is taken for one.
type Vec2 struct{ X, Y float32 }

// Vec3 is a vector. Any struct of just the floats X, Y and Z is taken for one.
type Vec3 struct{ X, Y, Z float32 }

// Quat is a rotation. It arrives normalised, and perhaps negated, which is the same rotation.
type Quat struct{ X, Y, Z, W float32 }

// Quantiser is a field type that packs itself. The field's bits tag says how many bits it uses.
type Quantiser interface {
	Quantise() uint64
	// Dequantise must accept any value of that many bits, and leave the zero value for 0.
	Dequantise(uint64)
}

// Handle names one object for ever: once the object is gone, its handle finds nothing. A handle is
// good in the world or the client that it came from. The zero Handle names no object.
type Handle struct {
	id           uint64
	space, index uint32
}

// ID returns the number by which the node and all its clients know the object.
func (h Handle) ID() uint64 { return h.id }

// IsZero reports whether h names no object.
func (h Handle) IsZero() bool { return h.id == 0 }

func (h Handle) String() string { return fmt.Sprintf("object %d", h.id) }

// Space issues the handles of one world or one client, and knows them from all others.
type Space uint32

var spaces atomic.Uint32

// NewSpace returns a Space that no other in this process equals.
func NewSpace() Space { return Space(spaces.Add(1)) }

// Handle returns the handle of the object with this id, stored at this index.
func (s Space) Handle(id uint64, index uint32) Handle {
	if id == 0 {
		return Handle{}
	}
	return Handle{id, uint32(s), index}
}

// Index returns where h's object was stored, if h is of this Space.
func (s Space) Index(h Handle) (index uint32, ok bool) { return h.index, h.space == uint32(s) }
